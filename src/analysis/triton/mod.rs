//! The analysis of a Python file that uses Triton.
//!
//! It checks each launch, and then interprets each jit function as the compiler's front end would,
//! on values of which only part is known. What is unknown never gives a site.

mod api;
mod constant;
mod dtype;
mod grid;
mod host;
mod interpreter;
mod kernel;
mod launch;
mod names;
mod platform;
mod shape;
mod signature;
mod specialization;
mod tensor;
mod tuning;
mod value;
mod wrong_side;

use rustc_hash::FxHashMap;

use self::interpreter::Runner;
use self::kernel::{Kernel, Kernels};
use self::launch::Launch;
pub(super) use self::platform::{infer_target, judged};
use self::specialization::Specialization;
use super::Sites;
use super::python::ast::Expr;
use super::python::{FunctionId, Module, ScopeRef};

/// How many ways of launching one kernel are interpreted. A test file may have hundreds.
const SPECIALIZATION_LIMIT: usize = 16;

/// The ways in which a file launches each kernel.
type Launched<'a> = FxHashMap<FunctionId, Vec<Specialization<'a>>>;

pub(super) fn analyze(module: &Module, sites: &mut Sites) {
    let file = ScopeRef::top_level(module);
    names::check_imports(module, sites);

    let kernels = Kernels::default();
    let defined: Vec<_> = file
        .functions()
        .filter_map(|function| kernels.get(function))
        .collect();
    for kernel in &defined {
        kernel.check(sites);
    }
    let launched = check_host_calls(file, &kernels, sites);

    let mut runner = Runner::new(&kernels, sites);
    for kernel in &defined {
        for specialization in launched.get(&kernel.function.id()).into_iter().flatten() {
            runner.run_kernel(kernel, specialization);
        }
    }
    // Callers tend to follow their helpers, so going backwards meets most helpers through a call,
    // which tells what their arguments are.
    for kernel in defined.iter().rev() {
        if !runner.has_run(kernel) {
            run_unlaunched(kernel, &mut runner);
        }
    }
}

/// Checks launches and other calls from the host.
fn check_host_calls<'a>(
    file: ScopeRef<'a>,
    kernels: &Kernels<'a>,
    sites: &mut Sites,
) -> Launched<'a> {
    let mut launched = Launched::default();
    for &(call, scope) in &file.module.calls {
        let scope = file.at(scope);
        let Expr::Subscript(subscript) = &*call.func else {
            wrong_side::check_host_call(&call.func, scope, kernels, sites);
            continue;
        };
        let Some(kernel) = kernels.named(&subscript.value, scope) else {
            continue;
        };
        let launch = Launch {
            kernel: &kernel,
            call,
            grid: &subscript.slice,
            scope,
        };
        let known = launched.entry(kernel.function.id()).or_default();
        for specialization in launch.check(sites) {
            if known.len() < SPECIALIZATION_LIMIT && !known.contains(&specialization) {
                known.push(specialization);
            }
        }
    }
    launched
}

fn run_unlaunched<'a>(kernel: &Kernel<'a>, runner: &mut Runner<'_, 'a, '_>) {
    // A kernel's parameters are scalars and pointers; a helper's may be anything.
    if !kernel.is_launched_elsewhere() {
        runner.run_helper(kernel);
        return;
    }
    for specialization in Specialization::unlaunched(kernel) {
        runner.run_kernel(kernel, &specialization);
    }
}
