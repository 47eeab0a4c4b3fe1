//! Operators, by precedence.

use super::Parser;
use super::name::Place;
use super::specifiers::is_builtin_type;
use crate::analysis::cpp::syntax::token::{Marks, TokenKind};
use crate::analysis::cpp::syntax::tree::{CallExpr, Expr, ExprKind, TypeName};

impl<'a> Parser<'a> {
    pub(super) fn finish(&self, start: usize, kind: ExprKind<'a>) -> Expr<'a> {
        Expr {
            kind,
            range: self.range_since(start),
            marks: self.token_at(start).marks,
        }
    }

    pub(super) fn expression(&mut self) -> Option<Expr<'a>> {
        let start = self.position;
        let first = self.assignment()?;
        if !self.at(",") {
            return Some(first);
        }
        let mut operands = vec![first];
        while self.eat(",") {
            operands.push(self.assignment()?);
        }
        Some(self.finish(start, ExprKind::Other(self.keep_all(&operands))))
    }

    /// An expression with no comma at its top.
    pub(super) fn assignment(&mut self) -> Option<Expr<'a>> {
        let depth = self.depth;
        let expression = self.choice_or_assignment();
        self.depth = depth;
        expression
    }

    fn choice_or_assignment(&mut self) -> Option<Expr<'a>> {
        let start = self.position;
        let left = self.binary(0)?;
        let operator = self.peek().text;
        let kind = match operator {
            "?" => {
                self.advance();
                let then = self.nested(Self::expression)?;
                self.expect(":")?;
                // These group from the right, and so recurse as deeply as the chain is long.
                let otherwise = self.nested(Self::assignment)?;
                ExprKind::Choice {
                    condition: self.keep(left),
                    then: self.keep(then),
                    otherwise: self.keep(otherwise),
                }
            }
            "=" | "+=" | "-=" | "*=" | "/=" | "%=" | "&=" | "|=" | "^=" | "<<=" | ">>=" => {
                self.advance();
                let value = self.nested(Self::assignment)?;
                ExprKind::Assign {
                    operator,
                    target: self.keep(left),
                    value: Some(self.keep(value)),
                }
            }
            _ => return Some(left),
        };
        Some(self.finish(start, kind))
    }

    /// The operators that bind more tightly than `weakest`.
    fn binary(&mut self, weakest: u8) -> Option<Expr<'a>> {
        let start = self.position;
        let depth = self.depth;
        let mut left = self.unary()?;
        loop {
            let operator = match self.peek().text {
                "and" => "&&",
                "or" => "||",
                symbol => symbol,
            };
            let strength = precedence(operator);
            if strength <= weakest || self.at_launch_end() {
                self.depth = depth;
                return Some(left);
            }
            self.advance();
            // A chain of operators is read in a loop, but makes a tree as deep as it is long.
            self.descend()?;
            let right = self.binary(strength)?;
            let kind = ExprKind::Binary {
                operator,
                left: self.keep(left),
                right: self.keep(right),
            };
            left = self.finish(start, kind);
        }
    }

    /// Some formatters write a launch as `<< <grid, block>> >`.
    fn at_launch_end(&self) -> bool {
        self.at(">>") && self.ahead(1).text == ">"
    }

    pub(super) fn unary(&mut self) -> Option<Expr<'a>> {
        let start = self.position;
        let operator = match self.peek().text {
            "not" => "!",
            symbol => symbol,
        };
        let kind = match operator {
            "-" | "+" | "!" | "~" | "*" | "&" => ExprKind::Unary {
                operator,
                operand: self.operand_after_sign()?,
            },
            "++" | "--" => ExprKind::Assign {
                operator,
                target: self.operand_after_sign()?,
                value: None,
            },
            "(" => match self.attempt(Self::cast_type) {
                Some(to) => {
                    let operand = self.nested(Self::unary)?;
                    ExprKind::Cast {
                        to: self.keep(to),
                        operand: self.keep(operand),
                    }
                }
                None => return self.postfix(),
            },
            _ => return self.postfix(),
        };
        Some(self.finish(start, kind))
    }

    fn operand_after_sign(&mut self) -> Option<&'a Expr<'a>> {
        self.advance();
        let operand = self.nested(Self::unary)?;
        Some(self.keep(operand))
    }

    /// The type in parentheses at the cursor, if they are a cast.
    fn cast_type(&mut self) -> Option<TypeName<'a>> {
        self.advance();
        let first = self.peek().text;
        let mut to = self.type_name()?;
        let is_derived = to.pointers > 0 || to.is_reference;
        // `(float (*)[4])` is a cast to a type that no check follows.
        let is_array_pointer = self.at_parenthesized_declarator();
        if is_array_pointer {
            to = TypeName::default();
            while self.skip_brackets().is_some() {}
        }
        self.expect(")")?;

        let is_surely_type = is_derived
            || is_array_pointer
            || is_builtin_type(first)
            || matches!(first, "const" | "typename" | "struct");
        let next = self.peek();
        let is_cast = match next.text {
            // `(n) - 1` subtracts, and `(size_t) - 1` casts. The suffix is reserved for types.
            "-" | "+" | "*" | "&" | "++" | "--" => is_surely_type || to.name.last.ends_with("_t"),
            // `(T)(x)` is read as the call `T(x)`, which means the same.
            "(" => is_surely_type,
            "!" | "~" | "{" | "::" => true,
            "and" | "or" => false,
            _ => matches!(
                next.kind,
                TokenKind::Word | TokenKind::Number | TokenKind::Quoted
            ),
        };
        if is_cast { Some(to) } else { None }
    }

    fn postfix(&mut self) -> Option<Expr<'a>> {
        let start = self.position;
        let depth = self.depth;
        let mut expression = self.operand()?;
        loop {
            let kind = match self.peek().text {
                "(" => self.call(expression, None)?,
                "<<<" => self.launch(expression)?,
                // No operand starts with `<`, so this cannot be a shift.
                "<<" if self.ahead(1).text == "<" => self.launch(expression)?,
                "[" => {
                    let index = self.in_brackets(Self::expression)?;
                    ExprKind::Index {
                        base: self.keep(expression),
                        index: self.keep(index),
                    }
                }
                "." | "->" => self.member(expression)?,
                "++" | "--" => ExprKind::Assign {
                    operator: self.advance().text,
                    target: self.keep(expression),
                    value: None,
                },
                _ => break,
            };
            self.descend()?;
            expression = self.finish(start, kind);
        }
        self.depth = depth;
        Some(expression)
    }

    fn member(&mut self, mut object: Expr<'a>) -> Option<ExprKind<'a>> {
        // `p->x` is `(*p).x`, so that later passes see the memory that it touches.
        if self.advance().text == "->" {
            object.kind = ExprKind::Unary {
                operator: "*",
                operand: self.keep(object),
            };
        }
        let name = self.name(Place::Expression)?;
        Some(ExprKind::Member {
            object: self.keep(object),
            name: self.keep(name),
        })
    }

    fn launch(&mut self, kernel: Expr<'a>) -> Option<ExprKind<'a>> {
        if self.advance().text == "<<" {
            self.advance();
        }
        let mut configuration = vec![self.nested(Self::assignment)?];
        while self.eat(",") {
            configuration.push(self.nested(Self::assignment)?);
        }
        if !self.eat(">>>") {
            self.expect(">>")?;
            self.expect(">")?;
        }
        self.call(kernel, Some(self.keep_all(&configuration)))
    }

    pub(super) fn call(
        &mut self,
        callee: Expr<'a>,
        configuration: Option<&'a [Expr<'a>]>,
    ) -> Option<ExprKind<'a>> {
        let start = self.position;
        let arguments = self.entries()?;
        // Only a launch is counted, and looking through every nested call would be quadratic.
        let is_count_unsure = configuration.is_some()
            && (self.is_conditional_since(start) || arguments.iter().any(may_be_several));
        Some(ExprKind::Call(self.keep(CallExpr {
            callee,
            configuration,
            arguments,
            is_count_unsure,
        })))
    }
}

fn may_be_several(argument: &Expr) -> bool {
    match argument.kind {
        // `f<a && b, c>(x)` reads as two arguments, of which the first starts with a comparison.
        ExprKind::Binary {
            operator: "&&" | "||",
            left: first,
            ..
        }
        | ExprKind::Choice {
            condition: first, ..
        } => may_be_several(first),
        ExprKind::Binary { operator: "<", .. } | ExprKind::Pack(_) => true,
        _ => argument.marks.contains(Marks::UNEXPANDED),
    }
}

/// How tightly a binary operator binds, or zero for any other token.
fn precedence(operator: &str) -> u8 {
    match operator {
        "||" => 1,
        "&&" => 2,
        "|" => 3,
        "^" => 4,
        "&" => 5,
        "==" | "!=" => 6,
        "<" | "<=" | ">" | ">=" => 7,
        "<<" | ">>" => 8,
        "+" | "-" => 9,
        "*" | "/" | "%" => 10,
        _ => 0,
    }
}
