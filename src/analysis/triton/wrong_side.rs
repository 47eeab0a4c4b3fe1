//! Calls from the host to what works only on the device.

use super::host;
use super::kernel::Kernels;
use super::value::Value;
use crate::analysis::python::ast::Expr;
use crate::analysis::python::{self, FunctionRef, ScopeRef, span};
use crate::analysis::{Kind, Sites};

/// The functions of `triton.language` that people call from the host by mistake.
const DEVICE_FUNCTIONS: [&str; 8] = [
    "arange",
    "cdiv",
    "dot",
    "load",
    "program_id",
    "store",
    "sum",
    "zeros",
];

/// Checks a call that has no `[grid]`, and stands outside every jit function.
pub(super) fn check_host_call<'a>(
    callee: &'a Expr,
    scope: ScopeRef<'a>,
    kernels: &Kernels<'a>,
    sites: &mut Sites,
) {
    let problem = match kernels.named(callee, scope) {
        // An unknown decorator may have made the kernel callable.
        Some(kernel) if kernel.tuning.is_wrapped => return,
        Some(_) => "kernel-without-launch",
        None if is_device_function(callee, scope) => "language-on-host",
        None => return,
    };
    let is_on_host = match scope.owner() {
        // The top level of an excerpt may be the body of a kernel.
        None => !scope.module.is_open,
        Some(function) if shows_host_work(function) => true,
        // A function with a decorator that we do not know may be compiled after all.
        Some(function) => {
            problem == "kernel-without-launch" && function.definition().decorator_list.is_empty()
        }
    };
    if is_on_host {
        sites
            .add(Kind::WrongSide, span(callee))
            .with("problem", problem)
            .with("name", scope.text(callee));
    }
}

fn is_device_function<'a>(callee: &'a Expr, scope: ScopeRef<'a>) -> bool {
    // The name is tested first, since this runs for every call in the file.
    python::last_name(callee).is_some_and(|name| DEVICE_FUNCTIONS.contains(&name))
        && matches!(host::evaluate(callee, scope), Value::Language(_))
}

/// Whether a function uses torch or launches a kernel, which no device code does.
fn shows_host_work(function: FunctionRef) -> bool {
    function.holds("torch.") || function.holds("](")
}
