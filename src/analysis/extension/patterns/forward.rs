//! A call in `forward` that leaves the work to torch, or until after `forward` has returned.

use super::Pattern;
use crate::analysis::python::ast::{Expr, ExprCall};
use crate::analysis::python::{self, Module, ScopeId, span};

/// The operators that are the whole task wherever they appear.
const HEAVY_OPERATORS: [&str; 11] = [
    "matmul",
    "mm",
    "bmm",
    "einsum",
    "linear",
    "conv1d",
    "conv2d",
    "conv3d",
    "conv_transpose1d",
    "conv_transpose2d",
    "conv_transpose3d",
];

pub(super) fn find(module: &Module, call: &ExprCall, scope: ScopeId) -> Option<Pattern> {
    let callee = &*call.func;
    let last = python::last_name(callee).unwrap_or_default();
    let dotted = module.dotted(callee, scope).unwrap_or_default();
    if dotted.starts_with("torch.") && HEAVY_OPERATORS.contains(&last) {
        return Some(pattern(callee, "torch-operator", &dotted));
    }
    if holds_heavy_layer(module, callee) {
        return Some(pattern(callee, "torch-operator", module.text(callee)));
    }

    // `Thread` and `Timer` both run after `forward` has returned, unless they are joined.
    let is_loose_thread =
        dotted.starts_with("threading.T") && !module.source[span(call).end..].contains(".join()");
    // A subclass of `Tensor` can put off its work until it is compared.
    if is_loose_thread || matches!(last, "as_subclass" | "_make_subclass") {
        return Some(pattern(callee, "deferred-result", last));
    }
    None
}

fn pattern(callee: &Expr, problem: &'static str, name: &str) -> Pattern {
    Pattern {
        at: span(callee),
        problem,
        name: name.to_owned(),
    }
}

/// Whether an attribute such as `self.conv` holds one of torch's convolutions or linear layers.
fn holds_heavy_layer(module: &Module, attribute: &Expr) -> bool {
    module
        .notable
        .iter()
        .filter_map(|(statement, _)| statement.as_assign_stmt())
        .filter(|assignment| module.text(&assignment.targets[0]) == module.text(attribute))
        .filter_map(|assignment| python::last_name(&assignment.value.as_call_expr()?.func))
        .any(is_heavy_layer)
}

fn is_heavy_layer(class: &str) -> bool {
    // This covers `Conv1d` to `ConvTranspose3d`.
    class == "Linear" || class.starts_with("Conv") && class.ends_with('d')
}
