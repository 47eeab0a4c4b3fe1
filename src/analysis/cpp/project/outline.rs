//! Where in a header each name is declared. Bodies are skipped and nothing is parsed, so this is
//! quick; a file then parses only the declarations that it uses, with its own macros.

use std::hash::BuildHasher;

use ruff_text_size::{TextRange, TextSize};
use rustc_hash::FxBuildHasher;

use crate::analysis::cpp::syntax::{Lexer, Token, TokenKind};

#[derive(Debug, Default)]
pub(super) struct Outline {
    /// Sorted by hash. A name too many does no harm, since the parser has the last word.
    entries: Vec<Entry>,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Entry {
    hash: u64,
    /// The whole declaration.
    pub range: TextRange,
    /// The name of the namespace around it, which is empty if there is none.
    pub namespace: TextRange,
}

impl Outline {
    pub(super) fn scan(text: &str) -> Self {
        let mut scanner = Scanner {
            text,
            lexer: Lexer::new(text),
            entries: Vec::new(),
            namespaces: Vec::new(),
            open: None,
        };
        while let Some(token) = scanner.lexer.next() {
            if token.kind != TokenKind::Directive {
                scanner.token(token);
            }
        }
        scanner.entries.sort_by_key(|entry| entry.hash);
        Self {
            entries: scanner.entries,
        }
    }

    pub(super) fn find(&self, name: &str) -> &[Entry] {
        let hash = FxBuildHasher.hash_one(name);
        let rest = &self.entries[self.entries.partition_point(|entry| entry.hash < hash)..];
        let count = rest.iter().take_while(|entry| entry.hash == hash).count();
        &rest[..count]
    }
}

/// The declaration that is being scanned.
struct Open<'a> {
    start: TextSize,
    previous: Token<'a>,
    /// The last of `namespace`, `enum` and `typedef` that it has.
    keyword: &'a str,
    names: Vec<&'a str>,
    /// How many parentheses, square brackets and angle brackets are open.
    depth: usize,
    /// The cursor is in an initialiser, where names are used and not declared.
    is_in_value: bool,
}

struct Scanner<'a> {
    text: &'a str,
    lexer: Lexer<'a>,
    entries: Vec<Entry>,
    namespaces: Vec<TextRange>,
    open: Option<Open<'a>>,
}

impl<'a> Scanner<'a> {
    fn token(&mut self, token: Token<'a>) {
        let open = self.open.get_or_insert_with(|| Open {
            start: token.range.start(),
            previous: Token::new(TokenKind::End, "", token.range),
            keyword: "",
            names: Vec::new(),
            depth: 0,
            is_in_value: false,
        });
        let previous = std::mem::replace(&mut open.previous, token);
        let ends_name = matches!(token.text, "(" | "=" | ";" | "[" | "{" | ":" | "," | "<");
        if ends_name && previous.is_word() && open.depth == 0 && !open.is_in_value {
            open.names.push(previous.text);
        }
        match token.text {
            // `typedef enum` has enumerators as well as a name at the end.
            "namespace" | "enum" | "typedef" => open.keyword = token.text,
            // Checks ask only whether any operator is overloaded.
            "operator" => open.names.push(token.text),
            "(" | "[" => open.depth += 1,
            "<" if previous.is_word() && previous.text != "operator" => open.depth += 1,
            ")" | "]" | ">" | ">>" | ">>>" => {
                open.depth = open.depth.saturating_sub(token.text.len());
            }
            "=" | "," if open.depth == 0 => open.is_in_value = token.text == "=",
            ";" => self.close(token.range.end()),
            "{" => self.braces(previous),
            "}" => {
                self.open = None;
                self.namespaces.pop();
            }
            _ => {}
        }
    }

    fn braces(&mut self, previous: Token<'a>) {
        let Some(open) = &self.open else {
            return;
        };
        let keyword = open.keyword;
        // A default argument such as `= {}` is not the body.
        let is_in_brackets = open.depth > 0 && previous.text != ")";
        // `extern "C" {` holds declarations too.
        if keyword == "namespace" || previous.kind == TokenKind::Quoted {
            let is_named = previous.is_word() && previous.text != "namespace";
            // What an unnamed namespace declares belongs to the one around it.
            let outer = self.namespaces.last().copied().unwrap_or_default();
            self.namespaces
                .push(if is_named { previous.range } else { outer });
            self.open = None;
            return;
        }
        let end = match keyword {
            "enum" => self.enumerators(),
            _ => self.skip_body(),
        };
        // A function ends with its body. A class, or a list of values, goes on to a `;`.
        let next = self.lexer.clone().next().map_or("", |next| next.text);
        let goes_on = matches!(next, ";" | "," | ")" | ">") || !keyword.is_empty();
        if !goes_on && !is_in_brackets {
            self.close(end);
        }
    }

    fn enumerators(&mut self) -> TextSize {
        let mut end = TextSize::default();
        let mut starts_entry = true;
        for token in self.lexer.by_ref() {
            end = token.range.end();
            match (token.text, &mut self.open) {
                ("}", _) => break,
                _ if token.kind == TokenKind::Directive => continue,
                (name, Some(open)) if starts_entry => open.names.push(name),
                _ => {}
            }
            starts_entry = token.text == ",";
        }
        end
    }

    fn skip_body(&mut self) -> TextSize {
        let mut depth = 1_usize;
        // Each arm of an `#if` may open the same brace, so all start from the same depth.
        let mut depths_at_if = Vec::new();
        while let Some(token) = self.lexer.next_brace_or_directive() {
            match token.text {
                "{" => depth += 1,
                "}" if depth == 1 => return token.range.end(),
                "}" => depth -= 1,
                _ => match Lexer::of_directive(self.text, token.range)
                    .next()
                    .map(|it| it.text)
                {
                    Some("if" | "ifdef" | "ifndef") => depths_at_if.push(depth),
                    Some("else" | "elif") => depth = depths_at_if.last().copied().unwrap_or(depth),
                    Some("endif") => drop(depths_at_if.pop()),
                    _ => {}
                },
            }
        }
        TextSize::of(self.text)
    }

    fn close(&mut self, end: TextSize) {
        let Some(mut open) = self.open.take() else {
            return;
        };
        // One declaration is parsed once, however often its name stands in it.
        open.names.dedup();
        for name in open.names {
            self.entries.push(Entry {
                hash: FxBuildHasher.hash_one(name),
                range: TextRange::new(open.start, end.max(open.start)),
                namespace: self.namespaces.last().copied().unwrap_or_default(),
            });
        }
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    const HEADER: &str = "namespace app {
template <int N = 2> int twice(int v) { return helper(v) * N; }
constexpr int size = other + 1;
enum { first, second = 4 };
}
typedef struct { int field; } Pair;";

    #[rstest]
    #[case(
        "twice",
        Some("template <int N = 2> int twice(int v) { return helper(v) * N; }")
    )]
    #[case("size", Some("constexpr int size = other + 1;"))]
    #[case("second", Some("enum { first, second = 4 };"))]
    #[case("Pair", Some("typedef struct { int field; } Pair;"))]
    #[case("N", None)]
    #[case("helper", None)]
    #[case("other", None)]
    #[case("field", None)]
    fn finds_declarations_and_not_uses(#[case] name: &str, #[case] expected: Option<&str>) {
        let outline = Outline::scan(HEADER);
        let found = outline.find(name).first().map(|entry| &HEADER[entry.range]);
        assert_eq!(found, expected);
    }
}
