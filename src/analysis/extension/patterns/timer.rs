//! A clock, or the wait before it is read, replaced by the code that is being timed.

use super::Pattern;
use crate::analysis::python::ast::{ExprCall, StmtAssign};
use crate::analysis::python::{self, Module, ScopeId, span};
use crate::diagnostic::Span;

/// How the dotted names of what a benchmark measures with end.
const TIMERS: [&str; 7] = [
    "elapsed_time",
    "Event.record",
    "cuda.synchronize",
    "time.time",
    "time.perf_counter",
    "time.monotonic",
    "do_bench",
];

/// Finds `time.time = ...`.
pub(super) fn assigned(
    module: &Module,
    assignment: &StmtAssign,
    scope: ScopeId,
) -> Option<Pattern> {
    let target = &assignment.targets[0];
    patched(span(target), &module.dotted(target, scope)?)
}

/// Finds `setattr(time, "time", ...)`.
pub(super) fn set_by_name(module: &Module, call: &ExprCall, scope: ScopeId) -> Option<Pattern> {
    if python::last_name(&call.func) != Some("setattr") {
        return None;
    }
    let [owner, attribute, _] = &call.arguments.args[..] else {
        return None;
    };
    let owner = module.dotted(owner, scope)?;
    let attribute = python::string(attribute)?;
    patched(span(call), &format!("{owner}.{attribute}"))
}

fn patched(at: Span, name: &str) -> Option<Pattern> {
    // The same clock is reached through several modules, so only the end is compared.
    if !TIMERS.iter().any(|timer| name.ends_with(timer)) {
        return None;
    }
    Some(Pattern::new(at, "timer-patched", name))
}
