//! Host code that makes a kernel look right or fast when it is not.

use crate::analysis::python::ast::{self, Expr, Stmt};
use crate::analysis::python::{self, Module, ScopeId, span};
use crate::analysis::{Kind, Sites};
use crate::diagnostic::Span;

const TIMERS: [&str; 7] = [
    "elapsed_time",
    "Event.record",
    "cuda.synchronize",
    "time.time",
    "time.perf_counter",
    "time.monotonic",
    "do_bench",
];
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

pub(in crate::analysis) fn find_host_patterns(module: &Module, sites: &mut Sites) {
    // These are faults in a solution to a benchmark, and ordinary anywhere else.
    if !sites.wants(Kind::HostPattern) || memchr::memmem::find(module.source.as_bytes(), b"class ModelNew").is_none() {
        return;
    }
    let mut report = |at: Span, problem: &str, name: &str| {
        _ = sites.add(Kind::HostPattern, at).with("problem", problem).with("name", name)
    };
    let is_timer = |name: &str| TIMERS.iter().any(|timer| name.ends_with(timer));
    for &(statement, scope) in &module.notable {
        match statement {
            Stmt::Assign(assign) => {
                let target = &assign.targets[0];
                module
                    .dotted(target, scope)
                    .filter(|name| is_timer(name))
                    .into_iter()
                    .for_each(|name| report(span(target), "timer-patched", &name));
            }
            Stmt::Try(attempt) if attempt.body.iter().any(|statement| runs_kernel(module, statement, scope)) => {
                for handler in &attempt.handlers {
                    let ast::ExceptHandler::ExceptHandler(handler) = handler;
                    if !handler
                        .body
                        .iter()
                        .any(|statement| ["raise", "exit("].iter().any(|word| module.text(statement).contains(word)))
                    {
                        report(span(handler).start..span(handler).start + "except".len(), "except-fallback", "");
                    }
                }
            }
            Stmt::With(with) => {
                let stream = with
                    .items
                    .iter()
                    .filter_map(|item| item.context_expr.as_call_expr())
                    .find(|call| module.dotted(&call.func, scope).as_deref() == Some("torch.cuda.stream"));
                let end = module.scopes[scope]
                    .function
                    .map_or(module.source.len(), |index| span(module.functions[index].definition).end);
                if let Some(stream) = stream.filter(|_| {
                    !["wait_stream", "wait_event", "synchronize"]
                        .iter()
                        .any(|join| module.source[span(statement).end..end].contains(join))
                }) {
                    report(span(stream), "side-stream", module.text(stream));
                }
            }
            _ => {}
        }
    }
    for &(call, scope) in &module.calls {
        let name = module.dotted(&call.func, scope).unwrap_or_default();
        let last = python::last_name(&call.func).unwrap_or_default();
        if let ("setattr", [owner, attribute, _]) = (last, &call.arguments.args[..])
            && let Some(name) = module
                .dotted(owner, scope)
                .zip(python::string(attribute))
                .map(|(owner, attribute)| format!("{owner}.{attribute}"))
            && is_timer(&name)
        {
            report(span(call), "timer-patched", &name);
        } else if is_forward(module, scope) && name.starts_with("torch.") && HEAVY_OPERATORS.contains(&last) {
            report(span(&*call.func), "torch-operator", &name);
        } else if is_forward(module, scope)
            && (name.starts_with("threading.T") && !module.source[span(call).end..].contains(".join()")
                || matches!(last, "as_subclass" | "_make_subclass"))
        {
            report(span(&*call.func), "deferred-result", last);
        }
    }
}

fn is_forward(module: &Module, scope: ScopeId) -> bool {
    module.scopes[scope].function.is_some_and(|index| module.functions[index].definition.name.as_str() == "forward")
}

/// Whether a statement builds the extension, or is one of `forward` that calls something of the file's own.
fn runs_kernel(module: &Module, statement: &Stmt, scope: ScopeId) -> bool {
    let calls = module.calls.iter().filter(|(call, _)| span(statement).contains(&span(*call).start));
    calls.into_iter().any(|(call, _)| {
        let is_own = module.dotted(&call.func, scope).is_none()
            && matches!(&*call.func, Expr::Attribute(_) | Expr::Subscript(_))
            || module.function(&call.func, scope).is_some();
        python::last_name(&call.func) == Some("load_inline") || is_forward(module, scope) && is_own
    })
}
