//! Questions about all that is in a piece of Python, asked of its tree and never of its text.

use crate::analysis::python;
use crate::analysis::python::ast::visitor::{self, Visitor};
use crate::analysis::python::ast::{Expr, Stmt};

/// Every statement and expression in some statements, however deeply it is nested.
#[derive(Default)]
pub(super) struct Contents<'a> {
    pub statements: Vec<&'a Stmt>,
    pub expressions: Vec<&'a Expr>,
}

impl<'a> Contents<'a> {
    pub(super) fn of(body: &'a [Stmt]) -> Self {
        let mut contents = Self::default();
        contents.visit_body(body);
        contents
    }

    /// The calls whose callee's last name is one of these.
    pub(super) fn calls(&self, names: &[&str]) -> impl Iterator<Item = &'a Expr> {
        self.expressions.iter().copied().filter(|expression| {
            let callee = expression
                .as_call_expr()
                .and_then(|call| python::last_name(&call.func));
            callee.is_some_and(|name| names.contains(&name))
        })
    }
}

impl<'a> Visitor<'a> for Contents<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        self.statements.push(statement);
        visitor::walk_stmt(self, statement);
    }

    fn visit_expr(&mut self, expression: &'a Expr) {
        self.expressions.push(expression);
        visitor::walk_expr(self, expression);
    }
}

/// A chain of attributes such as `self.cache`, spelt without regard to spacing.
pub(super) fn path(expression: &Expr) -> Option<String> {
    match expression {
        Expr::Name(name) => Some(name.id.to_string()),
        Expr::Attribute(attribute) => {
            Some(format!("{}.{}", path(&attribute.value)?, attribute.attr))
        }
        _ => None,
    }
}
