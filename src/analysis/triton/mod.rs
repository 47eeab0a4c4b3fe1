//! An abstract interpreter for `@triton.jit` functions. It follows what the compiler's front end does, on values of
//! which only part is known: constness, value, element type, shape and pointer-ness.

mod api;
mod buffer;
mod call;
mod expression;
mod host;
mod interpreter;
mod kernel;
mod language;
mod launch;
mod memory;
mod operator;
mod signature;
mod statement;
mod types;
mod value;

use memchr::memmem;

use self::interpreter::Interpreter;
use self::kernel::Kernel;
use self::launch::{Launch, Specialization};
use self::value::Value;
use super::python::ast::Expr;
use super::python::{self, Certainty, Module, span};
use super::{Judged, Kind, Site, Sites};
use crate::diagnostic::Span;
use crate::target::{StatedTarget, Target};

/// A test file may launch one kernel in hundreds of ways.
const SPECIALIZATION_LIMIT: usize = 16;

pub(super) fn infer_target(source: &str) -> Option<Target> {
    let mentions = |words: &[&str]| {
        words
            .iter()
            .any(|word| memmem::find(source.as_bytes(), word.as_bytes()).is_some())
    };
    let is_ascend = mentions(&["npu", "cann", "ascend"])
        && mentions(&[
            "import torch_npu",
            "\"npu",
            "'npu",
            ".npu(",
            "torch.npu",
            "extra.cann",
            "extra.ascend",
            "backends.ascend",
        ]);
    let is_gpu = mentions(&["\"cuda", "'cuda", ".cuda(", ".is_cuda", "extra.cuda"]);
    match (is_ascend, is_gpu) {
        (true, false) => Some(Target::Ascend),
        (false, true) => Some(Target::Triton),
        // A port often keeps a stray `cuda`, but nothing imports `torch_npu` at its top by accident.
        (true, true)
            if source
                .lines()
                .any(|line| line.starts_with("import torch_npu")) =>
        {
            Some(Target::Ascend)
        }
        _ => None,
    }
}

pub(super) fn judged(source: &str, stated: Option<&StatedTarget>) -> Judged {
    match stated.filter(|stated| matches!(stated.target, Target::Triton | Target::Ascend)) {
        Some(stated) => stated.platforms.into(),
        None => match infer_target(source) {
            Some(target) => target.platforms().into(),
            None => Judged {
                on: Target::Triton.platforms(),
                errors_also_on: Target::Ascend.platforms(),
            },
        },
    }
}

pub(super) fn analyze(module: &Module, sites: &mut Sites) {
    check_imports(module, sites);
    let kernels: Vec<_> = module
        .functions
        .iter()
        .map(|function| Kernel::read(module, function, sites))
        .collect();
    let launched = check_host_calls(module, &kernels, sites);

    let mut interpreter = Interpreter::new(module, &kernels, sites);
    for (index, specializations) in launched.iter().enumerate() {
        for specialization in specializations {
            interpreter.run_kernel(index, specialization);
        }
    }
    // Callers tend to follow their helpers, so going backwards meets most helpers through a call first.
    for (index, kernel) in kernels.iter().enumerate().rev() {
        let Some(kernel) = kernel.as_ref().filter(|_| !interpreter.has_run(index)) else {
            continue;
        };
        if is_launched_elsewhere(module, kernel) {
            for specialization in Specialization::unlaunched(module, kernel) {
                interpreter.run_kernel(index, &specialization);
            }
        } else {
            interpreter.run_helper(index);
        }
    }
}

/// Checks launches and other calls from the host, and gives the ways in which each function is launched.
fn check_host_calls<'a>(
    module: &Module<'a>,
    kernels: &[Option<Kernel<'a>>],
    sites: &mut Sites,
) -> Vec<Vec<Specialization<'a>>> {
    let mut launched = vec![Vec::new(); kernels.len()];
    for &(call, scope) in &module.calls {
        let (callee, grid) = match &*call.func {
            Expr::Subscript(subscript) => (&*subscript.value, Some(&*subscript.slice)),
            callee => (callee, None),
        };
        let kernel = module
            .function(callee, scope)
            .and_then(|index| Some((index, kernels[index].as_ref()?)));
        match (kernel, grid) {
            (Some((index, kernel)), Some(grid)) => {
                for specialization in (Launch {
                    module,
                    kernel,
                    call,
                    grid,
                    scope,
                })
                .check(sites)
                {
                    if launched[index].len() < SPECIALIZATION_LIMIT
                        && !launched[index].contains(&specialization)
                    {
                        launched[index].push(specialization);
                    }
                }
            }
            (Some((_, kernel)), None) if !kernel.tuning.is_wrapped => {
                wrong_side(module, sites, callee, scope, "kernel-without-launch");
            }
            (None, None) if is_device_function(module, callee, scope) => {
                wrong_side(module, sites, callee, scope, "language-on-host");
            }
            _ => {}
        }
    }
    launched
}

/// Whether a function that this file never launches has the marks of a kernel, whose parameters are scalars.
fn is_launched_elsewhere(module: &Module, kernel: &Kernel) -> bool {
    let text = module.text(kernel.definition);
    let returns_value = text.lines().any(|line| {
        line.trim_start()
            .strip_prefix("return ")
            .is_some_and(|rest| !rest.trim_start().starts_with('#'))
    });
    let is_tuned = kernel.definition.decorator_list.len() > 1 && !kernel.tuning.is_wrapped;
    let has_marks = text.contains("program_id(") || kernel.name().ends_with("kernel");
    is_tuned || has_marks && !returns_value && !module.called.contains(kernel.name())
}

fn is_device_function<'a>(module: &Module<'a>, callee: &'a Expr, scope: python::ScopeId) -> bool {
    let is_common = matches!(
        python::last_name(callee),
        Some("arange" | "cdiv" | "load" | "store" | "zeros" | "program_id" | "dot" | "sum")
    );
    is_common && matches!(host::evaluate(module, callee, scope), Value::Language(_))
}

fn wrong_side(
    module: &Module,
    sites: &mut Sites,
    callee: &Expr,
    scope: python::ScopeId,
    problem: &'static str,
) {
    // A function with a decorator that we do not know may be compiled after all, and so may one that is never called.
    let function = module.scopes[scope].function;
    let is_host = function.is_none_or(|index| {
        let is_plain = module.functions[index].definition.decorator_list.is_empty();
        module.holds(function, "torch.")
            || module.holds(function, "](")
            || is_plain && problem == "kernel-without-launch"
    });
    if is_host && !(module.is_open && function.is_none()) {
        sites
            .add(Kind::WrongSide, span(callee))
            .with("problem", problem)
            .with("name", module.text(callee));
    }
}

fn check_imports(module: &Module, sites: &mut Sites) {
    for (path, at, certainty) in &module.imports {
        let Some(name) = path
            .strip_prefix("triton.language.")
            .filter(|_| *certainty == Certainty::Always)
        else {
            continue;
        };
        let parent = name
            .rsplit_once('.')
            .map_or(Some(&api::ROOT), |(parent, _)| api::find(parent));
        if parent.is_some_and(api::Member::is_listed)
            && !name.ends_with('*')
            && let Some(site) = check_name(sites, name, at.clone())
        {
            site.with("imported", true);
        }
        if let Some(library) = name.strip_prefix("extra.") {
            sites
                .add(Kind::Foreign, at.clone())
                .with("name", library)
                .with("imported", true);
        }
    }
}

/// Reports a name under `triton.language` on the compilers that lack it.
fn check_name<'s>(sites: &'s mut Sites, name: &str, at: Span) -> Option<&'s mut Site> {
    let missing = !api::platforms_with(name);
    let relevant = missing & sites.judged.on;
    if relevant.is_empty() {
        return None;
    }
    let spelled = |name: Option<&str>| name.map(|name| format!("tl.{name}")).unwrap_or_default();
    let elsewhere = api::elsewhere(name, relevant);
    let site = sites
        .add(Kind::UnknownName, at)
        .only_on(missing)
        .with("name", spelled(Some(name)))
        .with("last", api::last(name));
    // A name that some version has is no typo.
    let similar = if elsewhere.is_some() || api::find(name).is_some() {
        None
    } else {
        api::similar(name, relevant)
    };
    Some(
        site.with("suggestion", spelled(similar))
            .with("elsewhere", spelled(elsewhere)),
    )
}
