//! Kernels written in Python: Triton, Triton-Ascend, and torch extensions.
//!
//! Without a GPU, Triton is interpreted. The interpreter accepts code that the compiler rejects, so every launch is
//! recorded, and then really compiled.

use serde::Deserialize;
use serde_json::{Value, json};

use super::extension::ExtensionFolder;
use super::worker::Role;
use super::{Execution, Stop, complaint};
use crate::fixture::Backend;
use crate::verify::plan::Plan;
use crate::verify::toolchain::Tool;
use crate::verify::{Judge, Kernel, Ran};

/// What the driver writes to `outcome.json`, however the run ends.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Outcome {
    /// The file does not import, or a compiler refused it.
    rejected: Option<String>,
    raised: Option<String>,
    /// What it raised was an `AssertionError`.
    asserted: bool,
    /// Why its results cannot be had, or trusted, on this machine.
    unrunnable: Option<String>,
    lacks_nvcc: bool,
    launches: Vec<Value>,
}

pub(super) fn execute(
    judge: &Judge,
    kernel: &Kernel,
    plan: &Plan,
    wrapper: &[String],
) -> Result<Execution, Stop> {
    let backend = kernel.spec.backend;
    let is_triton = kernel.text.contains("triton");
    let role = if backend == Backend::Ascend {
        Role::LowerForAscend
    } else {
        Role::Lower
    };
    let worker = judge.python().map_err(Stop::Skipped)?;
    if is_triton && worker.abilities.triton.is_none() {
        return Err(Stop::Skipped(
            Tool::Python.lacking("the Python in use has no `triton`"),
        ));
    }
    // With a GPU, Triton is imported as a compiler, and cannot interpret an Ascend kernel.
    let is_interpreted = is_triton && (!worker.abilities.gpu || backend == Backend::Ascend);
    let worker = if is_interpreted && worker.abilities.gpu {
        judge.worker(Role::Interpret).map_err(Stop::Skipped)?
    } else {
        worker
    };
    let wants_gpu = matches!(backend, Backend::Cuda | Backend::Triton)
        || backend == Backend::Torch && kernel.needs_gpu();

    // The driver keeps builds on this same condition.
    let extensions = if kernel.text.contains("cpp_extension") {
        Some(ExtensionFolder::open(judge, worker, kernel)?)
    } else {
        None
    };
    let builds = extensions
        .as_ref()
        .map(ExtensionFolder::path)
        .unwrap_or_default();
    let job = json!({
        "module": "candidate", "name": kernel.path.to_string_lossy(), "text": kernel.text, "plan": plan, "builds": builds.to_string_lossy(),
        "device": if wants_gpu && worker.abilities.gpu { "cuda" } else { "cpu" }, "interpreted": is_interpreted,
        "ascend": backend == Backend::Ascend,
        "class": if kernel.spec.file == crate::verify::MODEL_BASELINE { "Model" } else { "ModelNew" },
        "imports": std::path::absolute(&kernel.folder)?.to_string_lossy(),
        "nvcc": judge.toolchains.find(Tool::Nvcc).ok(),
    });
    let crash = std::thread::scope(|scope| {
        // The compiler starts up while the interpreter runs.
        is_interpreted.then(|| scope.spawn(|| drop(judge.worker(role))));
        if wrapper.is_empty() {
            worker.run(judge, &job, &plan.folder)
        } else {
            worker.run_wrapped(judge, &job, &plan.folder, wrapper)
        }
    })?;
    if let Some(extensions) = extensions {
        extensions.finish();
    }
    let outcome = read_outcome(plan);
    if outcome.lacks_nvcc {
        return Err(Stop::Skipped(Tool::Nvcc.lacking("`nvcc` was not found")));
    }
    if let Some(message) = outcome.rejected {
        let message = complaint(&message).unwrap_or(message);
        return Err(Stop::after_failed_build(message, &plan.folder));
    }
    if is_interpreted && !outcome.launches.is_empty() {
        let job = json!({"module": "lowering", "name": kernel.path.to_string_lossy(), "text": kernel.text, "launches": outcome.launches});
        let crash = judge
            .worker(role)
            .map_err(Stop::Skipped)?
            .run(judge, &job, &plan.folder)?;
        if let Some(message) = read_outcome(plan)
            .rejected
            .or(crash.map(|crash| format!("the compiler {crash}")))
        {
            return Err(Stop::after_failed_build(message, &plan.folder));
        }
    }
    match outcome.unrunnable {
        Some(reason) if outcome.raised.is_none() => Err(Stop::Compiled(reason)),
        _ => Ok(Execution {
            ran: if is_interpreted {
                Ran::Interpreted
            } else {
                Ran::Native
            },
            crash: outcome
                .raised
                .map(|error| format!("raised {error}"))
                .or(crash),
            has_asserted: outcome.asserted,
        }),
    }
}

fn read_outcome(plan: &Plan) -> Outcome {
    std::fs::read(plan.folder.join("outcome.json"))
        .ok()
        .and_then(|bytes| serde_json::from_slice(&bytes).ok())
        .unwrap_or_default()
}
