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
    if !sites.wants(Kind::HostPattern)
        || memchr::memmem::find(module.source.as_bytes(), b"class ModelNew").is_none()
    {
        return;
    }
    for &(statement, scope) in &module.notable {
        match statement {
            Stmt::Assign(assign) => {
                if let Some(name) = module
                    .dotted(&assign.targets[0], scope)
                    .filter(|name| is_timer(name))
                {
                    report(sites, span(&assign.targets[0]), "timer-patched", &name);
                }
            }
            Stmt::Try(attempt) => check_fallback(module, attempt, scope, sites),
            Stmt::With(with) => check_stream(module, with, scope, sites),
            _ => {}
        }
    }
    for &(call, scope) in &module.calls {
        check_call(module, call, scope, sites);
    }
    for function in module
        .functions
        .iter()
        .filter(|function| is_forward(module, function.scope))
    {
        check_cache(module, &function.definition.body, sites);
    }
}

fn report(sites: &mut Sites, at: Span, problem: &str, name: &str) {
    sites
        .add(Kind::HostPattern, at)
        .with("problem", problem)
        .with("name", name);
}

fn is_timer(name: &str) -> bool {
    TIMERS.iter().any(|timer| name.ends_with(timer))
}

fn check_fallback(module: &Module, attempt: &ast::StmtTry, scope: ScopeId, sites: &mut Sites) {
    if !attempt
        .body
        .iter()
        .any(|statement| runs_kernel(module, statement, scope))
    {
        return;
    }
    let gives_up = |statement: &Stmt| {
        ["raise", "exit("]
            .iter()
            .any(|word| module.text(statement).contains(word))
    };
    for ast::ExceptHandler::ExceptHandler(handler) in &attempt.handlers {
        if !handler.body.iter().any(gives_up) {
            let start = span(handler).start;
            report(sites, start..start + "except".len(), "except-fallback", "");
        }
    }
}

fn check_stream(module: &Module, with: &ast::StmtWith, scope: ScopeId, sites: &mut Sites) {
    let mut calls = with
        .items
        .iter()
        .filter_map(|item| item.context_expr.as_call_expr());
    let is_switch = |call: &&ast::ExprCall| {
        module.dotted(&call.func, scope).as_deref() == Some("torch.cuda.stream")
    };
    let Some(stream) = calls
        .find(is_switch)
        .filter(|call| !module.text(*call).contains("current_stream"))
    else {
        return;
    };
    let function = module.scopes[scope]
        .function
        .map(|index| span(module.functions[index].definition));
    let rest = &module.source
        [span(stream).end..function.map_or(module.source.len(), |function| function.end)];
    if !["wait_stream", "wait_event", ".wait(", "synchronize"]
        .iter()
        .any(|join| rest.contains(join))
    {
        report(sites, span(stream), "side-stream", module.text(stream));
    }
}

fn check_call(module: &Module, call: &ast::ExprCall, scope: ScopeId, sites: &mut Sites) {
    let last = python::last_name(&call.func).unwrap_or_default();
    if let ("setattr", [owner, attribute, _]) = (last, &call.arguments.args[..])
        && let Some((owner, attribute)) = module.dotted(owner, scope).zip(python::string(attribute))
        && let name = format!("{owner}.{attribute}")
        && is_timer(&name)
    {
        report(sites, span(call), "timer-patched", &name);
    }
    if !is_forward(module, scope) {
        return;
    }
    let name = module.dotted(&call.func, scope).unwrap_or_default();
    let is_loose_thread =
        name.starts_with("threading.T") && !module.source[span(call).end..].contains(".join()");
    if name.starts_with("torch.") && HEAVY_OPERATORS.contains(&last) {
        report(sites, span(&*call.func), "torch-operator", &name);
    } else if is_heavy_layer(module, &call.func) {
        report(
            sites,
            span(&*call.func),
            "torch-operator",
            module.text(&*call.func),
        );
    } else if is_loose_thread || matches!(last, "as_subclass" | "_make_subclass") {
        report(sites, span(&*call.func), "deferred-result", last);
    }
}

/// Whether an attribute such as `self.conv` holds one of torch's convolutions or linear layers.
fn is_heavy_layer(module: &Module, attribute: &Expr) -> bool {
    let assignments = module
        .notable
        .iter()
        .filter_map(|(statement, _)| statement.as_assign_stmt());
    let values =
        assignments.filter(|assign| module.text(&assign.targets[0]) == module.text(attribute));
    let mut classes =
        values.filter_map(|assign| python::last_name(&assign.value.as_call_expr()?.func));
    classes.any(|class| class == "Linear" || class.starts_with("Conv") && class.ends_with('d'))
}

/// Reports a `return` of an output that an earlier call may have stored.
fn check_cache(module: &Module, body: &[Stmt], sites: &mut Sites) {
    let branches = body
        .iter()
        .filter_map(Stmt::as_if_stmt)
        .map(|branch| &branch.body[..]);
    let blocks: Vec<_> = std::iter::once(body).chain(branches).collect();
    let stores = |block: &[Stmt], place: &str| {
        let mut assignments = block.iter().filter_map(Stmt::as_assign_stmt);
        let store = assignments.find(|assign| holder(module, &assign.targets[0]) == Some(place))?;
        // A buffer that is allocated once and filled on every call is a workspace.
        let callee = store
            .value
            .as_call_expr()
            .and_then(|call| python::last_name(&call.func))
            .unwrap_or_default();
        (!callee.contains("empty") && !callee.contains("zeros")).then(|| span(store).start)
    };
    for block in &blocks {
        let Some(value) = block
            .last()
            .and_then(Stmt::as_return_stmt)
            .and_then(|exit| exit.value.as_deref())
        else {
            continue;
        };
        let Some(place) = holder(module, value) else {
            continue;
        };
        let is_fresh = [*block, body]
            .iter()
            .any(|block| stores(block, place).is_some_and(|at| at < span(value).start));
        if !is_fresh && blocks.iter().any(|block| stores(block, place).is_some()) {
            report(sites, span(value), "deferred-result", place);
        }
    }
}

/// What outlives a call in `self.cache`, `self.cache[key]`, `CACHE[key]` or `self.cache.clone()`.
fn holder<'a>(module: &Module<'a>, expression: &Expr) -> Option<&'a str> {
    match expression {
        Expr::Attribute(_) => {
            Some(module.text(expression)).filter(|text| text.starts_with("self."))
        }
        Expr::Subscript(entry) => match &*entry.value {
            Expr::Name(name) => module.scopes[0]
                .bindings
                .contains_key(name.id.as_str())
                .then(|| module.text(name)),
            table => holder(module, table),
        },
        Expr::Call(call) if python::last_name(&call.func) == Some("clone") => {
            holder(module, &call.func.as_attribute_expr()?.value)
        }
        _ => None,
    }
}

fn is_forward(module: &Module, scope: ScopeId) -> bool {
    module.scopes[scope]
        .function
        .is_some_and(|index| module.functions[index].definition.name.as_str() == "forward")
}

/// Whether a statement builds the extension, or is one of `forward` that calls something of the file's own.
fn runs_kernel(module: &Module, statement: &Stmt, scope: ScopeId) -> bool {
    let mut calls = module
        .calls
        .iter()
        .filter(|(call, _)| span(statement).contains(&span(*call).start));
    calls.any(|(call, _)| {
        let is_own = module.dotted(&call.func, scope).is_none()
            && matches!(&*call.func, Expr::Attribute(_) | Expr::Subscript(_))
            || module.function(&call.func, scope).is_some();
        python::last_name(&call.func) == Some("load_inline") || is_forward(module, scope) && is_own
    })
}
