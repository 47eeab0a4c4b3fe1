//! Work on a side stream that nothing waits for, and that a timer on the current stream misses.

use super::Pattern;
use crate::analysis::python::ast::{ExprCall, StmtWith};
use crate::analysis::python::{Module, ScopeId, span};

/// The ways in which the host, or another stream, waits for a stream.
const WAITS: [&str; 4] = ["wait_stream", "wait_event", ".wait(", "synchronize"];

pub(super) fn find(module: &Module, with: &StmtWith, scope: ScopeId) -> Option<Pattern> {
    let switch = with
        .items
        .iter()
        .filter_map(|item| item.context_expr.as_call_expr())
        .find(|call| switches_stream(module, call, scope))?;
    if module.text(switch).contains("current_stream") {
        return None;
    }

    // The wait must come before the function returns its result.
    let end = match module.scopes[scope].function {
        Some(function) => span(module.functions[function].definition).end,
        None => module.source.len(),
    };
    let rest = &module.source[span(switch).end..end];
    if WAITS.iter().any(|wait| rest.contains(wait)) {
        return None;
    }
    Some(Pattern {
        at: span(switch),
        problem: "side-stream",
        name: module.text(switch).to_owned(),
    })
}

fn switches_stream(module: &Module, call: &ExprCall, scope: ScopeId) -> bool {
    module.dotted(&call.func, scope).as_deref() == Some("torch.cuda.stream")
}
