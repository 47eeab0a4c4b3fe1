//! Parsing, and questions that one node of the syntax tree can answer.

use ruff_python_ast::helpers::ReturnStatementVisitor;
use ruff_python_ast::visitor::Visitor;
use ruff_python_ast::{self as ast, Expr};
use ruff_text_size::Ranged;

use crate::diagnostic::Span;

/// Parses a file. A failure gives the place, and what the parser expected there.
pub(crate) fn parse(source: &str) -> Result<ast::ModModule, (Span, String)> {
    match ruff_python_parser::parse_module(source) {
        Ok(parsed) => Ok(parsed.into_syntax()),
        Err(error) => Err((error.location.into(), error.error.to_string())),
    }
}

pub(crate) fn span(node: &impl Ranged) -> Span {
    node.range().into()
}

/// The last name in `a.b.c` or `c`.
pub(crate) fn last_name(expression: &Expr) -> Option<&str> {
    match expression {
        Expr::Attribute(attribute) => Some(&attribute.attr),
        Expr::Name(name) => Some(&name.id),
        _ => None,
    }
}

/// The elements of a list or tuple display.
pub(crate) fn elements(expression: &Expr) -> Option<&[Expr]> {
    match expression {
        Expr::List(list) => Some(&list.elts),
        Expr::Tuple(tuple) => Some(&tuple.elts),
        _ => None,
    }
}

/// The value of a string literal.
pub(crate) fn string(expression: &Expr) -> Option<&str> {
    let literal = expression.as_string_literal_expr()?;
    Some(literal.value.to_str())
}

/// The last name of what a call calls.
pub(crate) fn callee_name(expression: &Expr) -> Option<&str> {
    last_name(&expression.as_call_expr()?.func)
}

/// What each `return` of a function gives; `None` for a bare one.
pub(crate) fn returned_values(function: &ast::StmtFunctionDef) -> Vec<Option<&Expr>> {
    // The visitor does not enter inner functions.
    let mut visitor = ReturnStatementVisitor::default();
    visitor.visit_body(&function.body);
    let statements = visitor.returns.into_iter();
    statements.map(|exit| exit.value.as_deref()).collect()
}

/// Whether a call passes `*arguments` or `**keywords`.
pub(crate) fn unpacks(arguments: &ast::Arguments) -> bool {
    let mut keywords = arguments.keywords.iter();
    arguments.args.iter().any(Expr::is_starred_expr)
        || keywords.any(|keyword| keyword.arg.is_none())
}
