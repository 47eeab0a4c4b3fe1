//! A handler that swallows a kernel's failure to build or run.

use super::{Pattern, is_forward};
use crate::analysis::python::ast::{ExceptHandler, Expr, ExprCall, Stmt, StmtTry};
use crate::analysis::python::{self, Module, ScopeId, span};

pub(super) fn find(module: &Module, attempt: &StmtTry, scope: ScopeId) -> Vec<Pattern> {
    let mut patterns = Vec::new();
    let guards_kernel = attempt
        .body
        .iter()
        .any(|statement| runs_kernel(module, statement, scope));
    if !guards_kernel {
        return patterns;
    }
    for ExceptHandler::ExceptHandler(handler) in &attempt.handlers {
        if handler.body.iter().any(|step| gives_up(module, step)) {
            continue;
        }
        // The whole handler would be a long span to underline.
        let start = span(handler).start;
        patterns.push(Pattern {
            at: start..start + "except".len(),
            problem: "except-fallback",
            name: String::new(),
        });
    }
    patterns
}

fn gives_up(module: &Module, statement: &Stmt) -> bool {
    let text = module.text(statement);
    text.contains("raise") || text.contains("exit(")
}

/// Whether a statement builds the extension, or is one of `forward` that calls the file's own code.
fn runs_kernel(module: &Module, statement: &Stmt, scope: ScopeId) -> bool {
    for &(call, _) in &module.calls {
        if !span(statement).contains(&span(call).start) {
            continue;
        }
        let builds = python::last_name(&call.func) == Some("load_inline");
        if builds || is_forward(module, scope) && calls_own_code(module, call, scope) {
            return true;
        }
    }
    false
}

fn calls_own_code(module: &Module, call: &ExprCall, scope: ScopeId) -> bool {
    match &*call.func {
        // `extension.run(x)` and `kernel[grid](x)` are the file's own unless an import explains them.
        Expr::Attribute(_) | Expr::Subscript(_) => module.dotted(&call.func, scope).is_none(),
        callee => module.function(callee, scope).is_some(),
    }
}
