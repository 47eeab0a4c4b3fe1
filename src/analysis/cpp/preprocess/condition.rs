//! The condition of an `#if`, in a logic of three values.

use bumpalo::Bump;
use ruff_text_size::TextRange;

use super::expand::{Lookup, expand};
use crate::analysis::cpp::literal::{Number, fold};
use crate::analysis::cpp::syntax::{
    Expr, ExprKind, Lexer, Token, TokenKind, closing, parse_expression, spell,
};

/// The condition on a directive's line.
pub(crate) struct Condition<'a> {
    /// The directive's keyword, such as `ifdef`.
    keyword: &'a str,
    tokens: Vec<Token<'a>>,
}

/// A condition as something that is assumed, so that two of them can be compared.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Assumption<'a> {
    pub text: &'a str,
    pub holds: bool,
}

impl<'a> Condition<'a> {
    pub(crate) fn read(text: &'a str, line: TextRange) -> Self {
        let mut lexer = Lexer::of_directive(text, line);
        Self {
            keyword: lexer.next().map_or("", |keyword| keyword.text),
            tokens: lexer.collect(),
        }
    }

    pub(crate) fn evaluate(
        &self,
        arena: &'a Bump,
        is_defined: &dyn Fn(&str) -> Option<bool>,
        lookup: Lookup<'_, 'a>,
    ) -> Option<bool> {
        match self.keyword {
            "else" => return Some(true),
            "ifdef" | "elifdef" => return is_defined(self.tokens.first()?.text),
            "ifndef" | "elifndef" => return Some(!is_defined(self.tokens.first()?.text)?),
            _ => {}
        }
        // The operand of `defined` must not be expanded, so it is answered first.
        let mut tokens = Vec::new();
        let mut rest = &self.tokens[..];
        while let [first, after @ ..] = rest {
            rest = after;
            let Some((name, after)) = defined_operand(first, after) else {
                tokens.push(*first);
                continue;
            };
            rest = after;
            tokens.push(match is_defined(name) {
                Some(true) => Token::new(TokenKind::Number, "1", first.range),
                Some(false) => Token::new(TokenKind::Number, "0", first.range),
                // The word `defined` stays, as a name with no value.
                None => *first,
            });
        }
        let expanded = expand(arena, &tokens, lookup).tokens;
        let expression = parse_expression(arena, arena.alloc_slice_copy(&expanded))?;
        Some(value(&expression)? != 0)
    }

    /// What is assumed where the condition holds. An `#else` assumes nothing of its own.
    pub(crate) fn assumption(&self, arena: &'a Bump) -> Option<Assumption<'a>> {
        let mut holds = !self.keyword.ends_with("ndef");
        let mut tokens = &self.tokens[..];
        // `#ifndef X`, `#if !defined(X)` and `#if !X` are meant alike.
        while let [first, rest @ ..] = tokens {
            let is_wrapped = first.text == "(" && closing(tokens, 0) == Some(rest.len());
            if is_wrapped {
                tokens = &rest[..rest.len() - 1];
            } else if matches!(first.text, "!" | "defined") && is_one_operand(rest) {
                holds ^= first.text == "!";
                tokens = rest;
            } else {
                let text = spell(arena, tokens);
                return Some(Assumption { text, holds });
            }
        }
        None
    }
}

fn is_one_operand(tokens: &[Token]) -> bool {
    match tokens {
        [_] => true,
        [first, rest @ ..] if first.text == "defined" => is_one_operand(rest),
        _ => closing(tokens, 0).is_some_and(|close| close + 1 == tokens.len()),
    }
}

/// The name after `defined`, and the tokens that follow it.
fn defined_operand<'t, 'a>(
    first: &Token,
    after: &'t [Token<'a>],
) -> Option<(&'a str, &'t [Token<'a>])> {
    match after {
        _ if first.text != "defined" => None,
        [open, name, _, rest @ ..] if open.text == "(" => Some((name.text, rest)),
        [name, rest @ ..] => Some((name.text, rest)),
        [] => None,
    }
}

fn value(expression: &Expr) -> Option<i64> {
    match expression.kind {
        ExprKind::Number(text) => Number::parse(text).value,
        ExprKind::Unary {
            operator: "!",
            operand,
        } => Some((value(operand)? == 0).into()),
        ExprKind::Binary {
            operator: operator @ ("&&" | "||"),
            left,
            right,
        } => {
            // One side can settle the outcome, whatever the other is.
            let settling = operator == "||";
            let sides = [left, right].map(|side| Some(value(side)? != 0));
            if sides.contains(&Some(settling)) {
                return Some(settling.into());
            }
            Some(sides[0].and(sides[1])?.into())
        }
        ExprKind::Binary {
            operator,
            left,
            right,
        } => fold(value(left)?, operator, value(right)?),
        // A compiler takes an undefined name for 0, but the build may well define it.
        _ => None,
    }
}
