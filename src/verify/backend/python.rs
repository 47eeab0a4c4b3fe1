//! Kernels written in Python. What one is, Triton or an extension or anything else, shows when it is imported.

use serde::Deserialize;

use super::{Launch, Started};
use crate::error::Result;
use crate::fixture::Backend;
use crate::verify::driver::BUILD_LIMIT;
use crate::verify::driver::protocol::{KernelToLoad, PythonRequest};
use crate::verify::driver::worker::{Device, Worker};
use crate::verify::machine::Machine;
use crate::verify::stop::Stop;
use crate::verify::toolchain::Tool;
use crate::verify::{Kernel, Problem, PythonProblem, Ran};

/// Importing a large library from a cold disk can take this long, whatever the limit on a call.
const IMPORT_LIMIT: std::time::Duration = std::time::Duration::from_mins(1);

#[derive(Deserialize)]
struct Loaded {
    fills: bool,
    is_on_gpu: bool,
    triton: Triton,
}

/// What becomes of the file's Triton kernels.
#[derive(PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Triton {
    Unused,
    Compiled,
    Interpreted,
}

pub(in crate::verify) fn start<'a>(
    launch: Launch<'a, '_>,
    problem: &Problem,
) -> Result<Started<'a>, Stop> {
    let Launch {
        machine, kernel, ..
    } = launch;
    let worker = worker(machine, kernel).map_err(Stop::Skipped)?;
    let request = describe(machine, kernel, problem)?;
    let files: Vec<_> = request.problem.iter().chain([&request.kernel]).collect();
    let mut driver = if launch.wrapper.is_empty() {
        let limit = launch.timeout.max(IMPORT_LIMIT);
        worker.fork(machine, launch.errand, &files, limit)?
    } else {
        worker.spawn_under(machine, launch.wrapper, &files, BUILD_LIMIT)?
    };
    // Importing the file already runs its code.
    driver.memory.restrict(launch);
    let loaded: Loaded = driver.ask(&PythonRequest::LoadKernel(&request))?;
    driver.timeout = launch.timeout;
    Ok(Started {
        driver,
        ran: if loaded.triton == Triton::Interpreted {
            Ran::Interpreted
        } else {
            Ran::Native
        },
        is_on_gpu: loaded.is_on_gpu,
        compiles_triton: loaded.triton == Triton::Compiled,
        fills: loaded.fills,
        built: Vec::new(),
    })
}

/// All that a driver needs in order to import a kernel.
pub(in crate::verify) fn describe(
    machine: &Machine,
    kernel: &Kernel,
    problem: &Problem,
) -> Result<KernelToLoad, Stop> {
    let path_of = |tool| -> Result<String> {
        Ok(machine
            .toolchains
            .find(tool)?
            .to_string_lossy()
            .into_owned())
    };
    let ascend_python = match kernel.spec.backend {
        Backend::Ascend => Some(path_of(Tool::AscendPython).map_err(Stop::Skipped)?),
        _ => None,
    };
    let has_gpu = worker(machine, kernel)
        .map_err(Stop::Skipped)?
        .abilities
        .gpu;
    Ok(KernelToLoad {
        kernel: kernel.user_file()?,
        problem: problem.python().map(PythonProblem::user_file).transpose()?,
        role: kernel.purpose,
        device: if has_gpu && kernel.is_for_gpu() {
            "cuda"
        } else {
            "cpu"
        },
        nvcc: path_of(Tool::Nvcc).ok(),
        ascend_python,
    })
}

fn worker<'a>(machine: &'a Machine, kernel: &Kernel) -> Result<&'a Worker> {
    match kernel.spec.backend {
        // An NVIDIA GPU is of no use to a kernel for Ascend.
        Backend::Ascend => machine.worker(Device::StandIn),
        _ => machine.python(),
    }
}
