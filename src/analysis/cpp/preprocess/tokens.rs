//! The tokens that the parser sees: without directives and dead arms, and with macros expanded.
//!
//! If each arm of an undecided `#if` holds whole statements, all are kept, between markers.
//! Otherwise only one arm makes sense at a time, and the file is read twice.

use ruff_text_size::TextRange;

use super::expand::{Invocation, expand};
use super::macros::{Macros, Position, SourceId};
use crate::analysis::cpp::syntax::{Lexer, Marks, Token, TokenKind, spell};

/// The arm to keep where only one can be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Preference {
    First,
    Last,
}

pub(crate) struct Preprocessed<'a> {
    pub tokens: &'a [Token<'a>],
    pub invocations: Vec<Invocation<'a>>,
    /// Some arm was left out that the other preference would keep.
    pub has_other_reading: bool,
}

pub(crate) fn preprocess<'a>(
    macros: &Macros<'a>,
    source: SourceId,
    range: TextRange,
    preference: Preference,
) -> Preprocessed<'a> {
    let mut selector = Selector {
        macros,
        source,
        preference,
        tokens: Vec::new(),
        groups: Vec::new(),
        has_other_reading: false,
    };
    selector.read(Lexer::within(macros.source(source).text, range));
    let expanded = expand(macros.arena, &selector.tokens, &|name, offset| {
        macros.meaning(name, Position { source, offset })
    });

    let mut tokens = expanded.tokens;
    replace_pragma_operators(&mut tokens);
    if source != SourceId::MAIN {
        // An offset into a header means nothing in the file that is being linted.
        for token in &mut tokens {
            token.marks |= Marks::FOREIGN;
            token.range = TextRange::default();
            token.used_at = TextRange::default();
        }
    }
    Preprocessed {
        tokens: macros.arena.alloc_slice_copy(&tokens),
        invocations: expanded.invocations,
        has_other_reading: selector.has_other_reading,
    }
}

/// Chooses the tokens of the arms that may be compiled.
struct Selector<'m, 'a> {
    macros: &'m Macros<'a>,
    source: SourceId,
    preference: Preference,
    tokens: Vec<Token<'a>>,
    /// For each open group, the positions of the markers of its undecided arms.
    groups: Vec<Vec<usize>>,
    has_other_reading: bool,
}

impl<'a> Selector<'_, 'a> {
    fn read(&mut self, mut lexer: Lexer<'a>) {
        let text = self.macros.source(self.source).text;
        while let Some(token) = lexer.next() {
            if token.kind != TokenKind::Directive {
                self.tokens.push(token);
                continue;
            }
            let mut words = Lexer::of_directive(text, token.range);
            match words.next().map_or("", |keyword| keyword.text) {
                "if" | "ifdef" | "ifndef" => {
                    self.groups.push(Vec::new());
                    self.enter_arm(token, &mut lexer);
                }
                "elif" | "elifdef" | "elifndef" | "else" => self.enter_arm(token, &mut lexer),
                "endif" => self.close_group(token.range),
                "pragma" => self.pragma(token, words),
                _ => {}
            }
        }
    }

    fn enter_arm(&mut self, line: Token<'a>, lexer: &mut Lexer<'a>) {
        let directives = self.macros.source(self.source).directives;
        let Some(arm) = directives.arm_at(line.range.start()) else {
            return;
        };
        // A declaration that is cut out of a header may start in the middle of a group.
        if self.groups.is_empty() {
            self.groups.push(Vec::new());
        }
        match (
            self.macros.is_taken(self.source, arm),
            self.groups.last_mut(),
        ) {
            // A dead arm need not even be made of tokens.
            (Some(false), _) => lexer.skip_to(directives.arms[arm].end),
            (None, Some(markers)) => {
                // The first undecided arm may be an `#elif`, if those before it are dead.
                let marker = if markers.is_empty() { "#if" } else { "#else" };
                markers.push(self.tokens.len());
                self.tokens
                    .push(Token::new(TokenKind::Arm, marker, line.range));
            }
            _ => {}
        }
    }

    fn close_group(&mut self, line: TextRange) {
        let mut markers = self.groups.pop().unwrap_or_default();
        let Some(&start) = markers.first() else {
            return;
        };
        markers.push(self.tokens.len());
        let arms: Vec<_> = markers
            .windows(2)
            .map(|pair| pair[0] + 1..pair[1])
            .collect();
        // A group of directives alone must not disturb the statement that it stands in.
        if arms.iter().all(std::ops::Range::is_empty) {
            self.tokens.truncate(start);
            return;
        }
        let is_whole = starts_statement(&self.tokens[..start])
            && arms
                .iter()
                .all(|arm| is_whole_statements(&self.tokens[arm.clone()]));
        if is_whole {
            self.tokens.push(Token::new(TokenKind::Arm, "#endif", line));
            return;
        }

        // With a single arm, the other reading would only have less in it.
        self.has_other_reading |= arms.len() > 1;
        let kept = match self.preference {
            Preference::First => arms[0].clone(),
            Preference::Last => arms[arms.len() - 1].clone(),
        };
        self.tokens.truncate(kept.end);
        self.tokens.drain(start..kept.start);
        // The token before is marked too, since the arm that is kept may be empty.
        for token in &mut self.tokens[start.saturating_sub(1)..] {
            token.marks |= Marks::CONDITIONAL;
        }
    }

    fn pragma(&mut self, line: Token<'a>, words: Lexer<'a>) {
        let words: Vec<_> = words.collect();
        // Other pragmas, such as `unroll`, do not change what a statement means.
        if words.first().is_some_and(|first| first.text == "omp") {
            let text = spell(self.macros.arena, &words);
            self.tokens
                .push(Token::new(TokenKind::OpenMp, text, line.range));
        }
    }
}

fn starts_statement(before: &[Token]) -> bool {
    before.last().is_none_or(|last| {
        last.kind == TokenKind::Arm || matches!(last.text, ";" | "{" | "}" | ":")
    })
}

fn is_whole_statements(arm: &[Token]) -> bool {
    let (Some(first), Some(last)) = (arm.first(), arm.last()) else {
        return true;
    };
    let mut depth = 0_isize;
    for token in arm {
        match token.text {
            "(" | "{" => depth += 1,
            ")" | "}" if depth == 0 => return false,
            ")" | "}" => depth -= 1,
            _ => {}
        }
    }
    let is_finished = last.kind == TokenKind::Arm || matches!(last.text, ";" | "}");
    // An arm that starts with `else` belongs to the statement before the `#if`.
    depth == 0 && is_finished && !matches!(first.text, "else" | "catch" | ",")
}

/// Treats `_Pragma("...")`, which is how a macro writes a pragma, as the directive itself.
fn replace_pragma_operators(tokens: &mut Vec<Token>) {
    let mut written = 0;
    let mut position = 0;
    while let Some(&token) = tokens.get(position) {
        if let [operator, _, string, close, ..] = tokens[position..]
            && operator.text == "_Pragma"
            && close.text == ")"
        {
            position += 4;
            let text = string.text.trim_matches('"').trim_start();
            if !text.starts_with("omp ") {
                continue;
            }
            tokens[written] = Token {
                kind: TokenKind::OpenMp,
                text,
                ..operator
            };
        } else {
            position += 1;
            tokens[written] = token;
        }
        written += 1;
    }
    tokens.truncate(written);
}
