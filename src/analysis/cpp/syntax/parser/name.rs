//! Names, and the one real ambiguity of the grammar: whether `<` opens template arguments.

use super::Parser;
use crate::analysis::cpp::syntax::token::{TokenKind, spell};
use crate::analysis::cpp::syntax::tree::Name;

/// Real templates nest a dozen deep. The limit keeps `a < b, c < d, ...` from being quadratic.
const TEMPLATE_DEPTH_LIMIT: usize = 64;

/// Where a name stands, which decides how readily `<` is taken for a bracket.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    Type,
    Expression,
}

impl<'a> Parser<'a> {
    pub(super) fn at_name(&self) -> bool {
        let token = self.peek();
        token.is_word() && !is_reserved(token.text) || token.text == "::"
    }

    pub(super) fn name(&mut self, place: Place) -> Option<Name<'a>> {
        let written_start = self.position;
        // `::f` and `f` are the same function to every check.
        self.eat("::");
        let start = self.position;
        loop {
            self.eat("template");
            let part = self.position;
            self.name_part()?;
            let end = self.position;
            let has_template = self.skip_template_arguments(place);
            // `Class::*` is a pointer to a member, and no longer a name.
            if self.at("::") && self.ahead(1).text != "*" {
                self.advance();
                continue;
            }

            let mut template = "";
            if has_template {
                let arguments = spell(self.arena, &self.tokens[end + 1..self.position]);
                template = arguments.strip_suffix('>').unwrap_or(arguments);
            }
            return Some(Name {
                text: spell(self.arena, &self.tokens[start..end]),
                last: spell(self.arena, &self.tokens[part..end]),
                template,
                range: self.range_since(written_start),
                marks: self.token_at(part).marks,
            });
        }
    }

    fn name_part(&mut self) -> Option<()> {
        // A destructor's name.
        self.eat("~");
        let word = self.advance();
        match word.text {
            "operator" => self.operator_symbol(),
            "decltype" | "typeof" | "__typeof__" | "__typeof" => self.skip_brackets().map(drop),
            text if word.is_word() && !is_reserved(text) => Some(()),
            _ => None,
        }
    }

    fn operator_symbol(&mut self) -> Option<()> {
        // The first parentheses of `operator()` are its name, and not its parameters.
        if self.at("(") {
            return self.skip_brackets().map(drop);
        }
        while !matches!(self.peek().text, "(" | ";" | "") {
            self.advance();
        }
        Some(())
    }

    pub(super) fn skip_template_arguments(&mut self, place: Place) -> bool {
        if !self.at("<") {
            return false;
        }
        let Some(end) = self.template_end(place) else {
            return false;
        };
        self.position = end;
        true
    }

    /// The position after the `>` that closes the `<` at the cursor, if it is a bracket.
    fn template_end(&self, place: Place) -> Option<usize> {
        let mut depth = 0_usize;
        let mut has_logic = false;
        let mut position = self.position;
        loop {
            let token = self.tokens.get(position)?;
            match token.text {
                // Only a name takes arguments: in `4 < n` the sign is a comparison.
                "<" if depth == 0 || self.token_at(position - 1).is_word() => depth += 1,
                ">" | ">>" | ">>>" => depth = depth.checked_sub(token.text.len())?,
                "(" | "[" | "{" => position = self.closing(position)?,
                ")" | "]" | "}" | ";" | "<<<" => return None,
                "&&" | "||" | "?" => has_logic = true,
                _ => {}
            }
            position += 1;
            if depth == 0 {
                break;
            }
            if depth > TEMPLATE_DEPTH_LIMIT {
                return None;
            }
        }

        let next = self.token_at(position);
        let is_bracket = match next.text {
            _ if place == Place::Type => true,
            // None of these can start the right side of a comparison.
            "::" | "{" | "<<<" | ")" | "," | ";" | "" => true,
            // `i < n && j > (m)` is far more common than logic among a function's arguments.
            "(" => !has_logic,
            "-" | "+" | "*" | "&" | "!" | "~" | "++" | "--" => false,
            _ => next.kind == TokenKind::Punctuation,
        };
        if is_bracket { Some(position) } else { None }
    }
}

/// Whether a word starts a statement or an operation, and so is never a name.
fn is_reserved(word: &str) -> bool {
    matches!(
        word,
        "if" | "else"
            | "for"
            | "while"
            | "do"
            | "switch"
            | "case"
            | "default"
            | "return"
            | "break"
            | "continue"
            | "goto"
            | "throw"
            | "try"
            | "catch"
            | "new"
            | "delete"
            | "sizeof"
            | "using"
            | "namespace"
            | "template"
            | "requires"
            | "static_assert"
            | "asm"
            | "__asm__"
            | "and"
            | "or"
            | "not"
    )
}
