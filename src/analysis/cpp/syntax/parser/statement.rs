//! Statements. One that does not parse is skipped by itself.

use super::Parser;
use super::specifiers::Specifiers;
use crate::analysis::cpp::syntax::token::{Marks, TokenKind, is_capitals};
use crate::analysis::cpp::syntax::tree::{Expr, ExprKind, If, Jump, Loop, Scope, Stmt, StmtKind};

/// What stands in the parentheses of an `if`, a `while` or a `switch`.
struct Condition<'a> {
    setup: Option<Stmt<'a>>,
    test: Expr<'a>,
}

impl<'a> Parser<'a> {
    pub(super) fn statement(&mut self) -> Stmt<'a> {
        self.skip_hints();
        let start = self.position;
        let kind = match self.nested(Self::statement_kind) {
            Some(kind) => kind,
            None => StmtKind::Unread(self.skip_unread(start)),
        };
        self.finish_statement(start, kind)
    }

    fn finish_statement(&self, start: usize, kind: StmtKind<'a>) -> Stmt<'a> {
        Stmt {
            kind,
            range: self.range_since(start),
            first: self.token_at(start),
        }
    }

    /// Steps over `[[likely]]`, and over an unknown macro such as `UNROLL` before a loop.
    fn skip_hints(&mut self) {
        loop {
            let word = self.peek();
            let is_macro = word.marks.contains(Marks::UNEXPANDED) || is_capitals(word.text);
            let is_before_loop = matches!(self.ahead(1).text, "for" | "while" | "do" | "if");
            if is_before_loop && word.is_word() && is_macro {
                self.advance();
            } else if !self.at("[") || self.ahead(1).text != "[" || self.skip_brackets().is_none() {
                return;
            }
        }
    }

    pub(super) fn block(&mut self) -> Option<Stmt<'a>> {
        let start = self.position;
        let statements = self.in_brackets(|parser| {
            let mut statements = Vec::new();
            while !parser.is_done() {
                statements.push(parser.statement());
            }
            Some(parser.keep_all(&statements))
        })?;
        Some(self.finish_statement(start, StmtKind::Block(statements)))
    }

    fn statement_kind(&mut self) -> Option<StmtKind<'a>> {
        let start = self.position;
        if self.at("{") {
            return Some(self.block()?.kind);
        }
        let first = self.advance();
        match first.text {
            _ if first.kind == TokenKind::OpenMp => Some(self.under_directive(first.text)),
            ";" => Some(StmtKind::Empty),
            "#if" => self.arms(),
            "if" => self.branch(),
            "for" => self.for_loop(),
            "while" => self.while_loop(),
            "do" => self.do_loop(),
            "switch" => self.switch(),
            "case" | "default" => self.case(),
            "return" => self.jump(Jump::Return),
            "break" => self.jump(Jump::Break),
            "continue" => self.jump(Jump::Continue),
            "throw" => self.jump(Jump::Throw),
            "goto" => {
                self.advance();
                self.jump(Jump::Goto)
            }
            // The block runs as any other does, and each handler is a statement after it.
            "try" => Some(self.block()?.kind),
            "catch" => self.handler(),
            "using" => Some(StmtKind::Declaration(self.using()?)),
            "asm" | "__asm" | "__asm__" => Some(StmtKind::Assembly(self.skip_unread(start))),
            "static_assert" | "namespace" => {
                self.skip_unread(start);
                Some(StmtKind::Empty)
            }
            _ if first.is_word() && self.eat(":") => Some(StmtKind::Label),
            _ => {
                self.position = start;
                self.simple_statement()
            }
        }
    }

    fn simple_statement(&mut self) -> Option<StmtKind<'a>> {
        let kind = self.declaration_or_expression()?;
        if self.eat(";") {
            return Some(kind);
        }
        // Only a macro can do without its `;`.
        let StmtKind::Expression(head) = kind else {
            return None;
        };
        match head.kind {
            ExprKind::Call(_) | ExprKind::Name(_) if self.at("{") => {
                let body = self.block()?;
                Some(StmtKind::Governed {
                    head: Some(head),
                    body: self.keep(body),
                })
            }
            // It may be the head of a loop or a branch, or a whole statement.
            ExprKind::Call(_) if self.peek().is_word() && !self.at("else") => {
                let body = self.statement();
                Some(StmtKind::Governed {
                    head: Some(head),
                    body: self.keep(body),
                })
            }
            _ => None,
        }
    }

    fn declaration_or_expression(&mut self) -> Option<StmtKind<'a>> {
        if let Some(specifiers) = self.declaration_start() {
            return self.local_declaration(specifiers);
        }
        let expression = self.expression()?;
        Some(StmtKind::Expression(self.keep(expression)))
    }

    fn local_declaration(&mut self, mut specifiers: Specifiers<'a>) -> Option<StmtKind<'a>> {
        let mut declared = Vec::new();
        if self.at_definition() {
            // A scope of its own keeps the members of a local class out of everyone's sight.
            let function = self.keep(Scope {
                name: "",
                parent: None,
                is_class: true,
                template: &[],
            });
            declared = self.definition(&mut specifiers, &[], Some(function))?;
        }
        if !self.at(";") {
            declared.extend(self.declarators(specifiers)?);
        }
        Some(StmtKind::Declaration(self.keep_all(&declared)))
    }

    fn arms(&mut self) -> Option<StmtKind<'a>> {
        let mut arms = Vec::new();
        loop {
            let mut statements = Vec::new();
            while !self.is_done() && !matches!(self.peek().text, "#else" | "#endif") {
                statements.push(self.statement());
            }
            arms.push(self.keep_all(&statements));
            if !self.eat("#else") {
                self.expect("#endif")?;
                return Some(StmtKind::Arms(self.keep_all(&arms)));
            }
        }
    }

    fn under_directive(&mut self, directive: &str) -> StmtKind<'a> {
        let construct = directive.split([' ', '(']).nth(1).unwrap_or_default();
        // These apply to no statement, so the next one is not under them.
        let stands_alone = matches!(
            construct,
            "barrier" | "flush" | "taskwait" | "taskyield" | "threadprivate" | "declare" | "cancel"
        );
        if stands_alone || self.is_done() {
            return StmtKind::Empty;
        }
        let body = self.statement();
        StmtKind::OpenMp(self.keep(body))
    }

    fn condition(&mut self) -> Option<Condition<'a>> {
        if !self.at("(") {
            return None;
        }
        self.in_brackets(|parser| {
            let start = parser.position;
            // `if (a * b)` and `if (a & b)` declare nothing.
            let has_setup = parser.tokens[start..]
                .iter()
                .any(|token| matches!(token.text, "=" | ";"));
            if !has_setup {
                let test = parser.expression()?;
                return Some(Condition { setup: None, test });
            }
            let kind = parser.declaration_or_expression()?;
            let setup = Some(parser.finish_statement(start, kind));
            match kind {
                _ if parser.eat(";") => Some(Condition {
                    setup,
                    test: parser.expression()?,
                }),
                StmtKind::Expression(&test) => Some(Condition { setup: None, test }),
                _ => Some(Condition {
                    setup,
                    test: parser.finish(start, ExprKind::Other(&[])),
                }),
            }
        })
    }

    fn branch(&mut self) -> Option<StmtKind<'a>> {
        // A word before the parenthesis can only be `constexpr`, or a macro for it.
        let is_constexpr = self.peek().is_word();
        if is_constexpr {
            self.advance();
        }
        let condition = self.condition_or_unknown()?;
        let then = self.statement();
        let mut otherwise = None;
        if self.eat("else") {
            otherwise = Some(self.statement());
        }
        Some(StmtKind::If(self.keep(If {
            is_constexpr,
            setup: condition.setup,
            condition: condition.test,
            then,
            otherwise,
        })))
    }

    /// A condition that does not parse must not cost the statements under it.
    fn condition_or_unknown(&mut self) -> Option<Condition<'a>> {
        let start = self.position;
        if let Some(condition) = self.attempt(Self::condition) {
            return Some(condition);
        }
        let unread = StmtKind::Unread(self.skip_brackets()?);
        Some(Condition {
            setup: Some(self.finish_statement(start, unread)),
            test: self.finish(start, ExprKind::Other(&[])),
        })
    }

    fn while_loop(&mut self) -> Option<StmtKind<'a>> {
        let condition = self.condition_or_unknown()?;
        let body = self.statement();
        Some(StmtKind::Loop(self.keep(Loop {
            setup: condition.setup,
            condition: Some(condition.test),
            step: None,
            body,
        })))
    }

    fn do_loop(&mut self) -> Option<StmtKind<'a>> {
        let body = self.statement();
        self.expect("while")?;
        let condition = self.condition_or_unknown()?;
        // A macro's `do { ... } while (0)` is sometimes used with no `;`.
        self.eat(";");
        Some(StmtKind::Loop(self.keep(Loop {
            setup: condition.setup,
            condition: Some(condition.test),
            step: None,
            body,
        })))
    }

    fn for_loop(&mut self) -> Option<StmtKind<'a>> {
        let start = self.position;
        let mut repeated = Loop {
            setup: None,
            condition: None,
            step: None,
            body: self.finish_statement(start, StmtKind::Empty),
        };
        let head =
            self.attempt(|parser| parser.in_brackets(|parser| parser.for_head(&mut repeated)));
        if head.is_none() {
            let unread = StmtKind::Unread(self.skip_brackets()?);
            repeated.setup = Some(self.finish_statement(start, unread));
            repeated.condition = Some(self.finish(start, ExprKind::Other(&[])));
        }
        repeated.body = self.statement();
        Some(StmtKind::Loop(self.keep(repeated)))
    }

    fn for_head(&mut self, repeated: &mut Loop<'a>) -> Option<()> {
        let start = self.position;
        if !self.at(";") {
            let setup = self.declaration_or_expression()?;
            repeated.setup = Some(self.finish_statement(start, setup));
        }
        if self.eat(":") {
            // How long a loop over a range runs is not something that we follow.
            let range = self.expression()?;
            let operands = self.keep_all(&[range]);
            repeated.condition = Some(self.finish(start, ExprKind::Other(operands)));
            return Some(());
        }
        self.expect(";")?;
        if !self.at(";") {
            repeated.condition = Some(self.expression()?);
        }
        self.expect(";")?;
        if !self.is_done() {
            repeated.step = Some(self.expression()?);
        }
        Some(())
    }

    fn switch(&mut self) -> Option<StmtKind<'a>> {
        let condition = self.condition()?;
        if condition.setup.is_some() {
            return None;
        }
        let body = self.statement();
        Some(StmtKind::Switch {
            subject: self.keep(condition.test),
            body: self.keep(body),
        })
    }

    fn case(&mut self) -> Option<StmtKind<'a>> {
        // Which value a case is for matters to no check.
        while !self.eat(":") {
            if matches!(self.advance().text, ";" | "") {
                return None;
            }
        }
        Some(StmtKind::Case)
    }

    fn jump(&mut self, jump: Jump) -> Option<StmtKind<'a>> {
        let mut value = None;
        if !self.at(";") {
            let expression = self.expression()?;
            value = Some(self.keep(expression));
        }
        self.expect(";")?;
        Some(StmtKind::Jump { jump, value })
    }

    fn handler(&mut self) -> Option<StmtKind<'a>> {
        let start = self.position;
        let caught = self.parameters()?.declarators;
        let declaration = StmtKind::Declaration(self.keep_all(&caught));
        // What is caught is in scope only in the handler.
        let statements = [self.finish_statement(start, declaration), self.block()?];
        let block = StmtKind::Block(self.keep_all(&statements));
        Some(StmtKind::Governed {
            head: None,
            body: self.keep(self.finish_statement(start, block)),
        })
    }
}
