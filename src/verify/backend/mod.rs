//! The back ends. Each builds a kernel, runs a plan in a child process, and judges nothing.

pub(super) mod build;
mod extension;
pub(super) mod glsl;
mod inputs;
pub(super) mod native;
pub(super) mod python;
pub(super) mod vulkan;
pub(super) mod worker;

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use super::plan::Plan;
use super::suite::Case;
use super::{Judge, Kernel, Ran};
use crate::error::{Error, Result};
use crate::fixture::{Backend, Fixture};
use crate::fs::MIB;
use crate::process;

const BUILD_LIMIT: Duration = Duration::from_mins(10);

/// About what nvcc's intermediate files take. A compiler removes those when it fails, so a disk that
/// filled up has some room again by the time we look.
const ROOM_TO_BUILD: u64 = 16 * MIB;

/// Why a kernel did not get as far as running.
#[derive(Debug, Clone)]
pub(super) enum Stop {
    /// A toolchain is missing.
    Skipped(Error),
    /// The compiler's complaint.
    Rejected(String),
    /// It builds, and cannot run here; the text says why.
    Compiled(String),
    /// We could not do our job.
    Broken(Error),
}

impl<E: Into<Error>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Broken(error.into())
    }
}

impl Stop {
    /// For a build in `folder` that has failed. It is the kernel's fault only if there was room.
    fn after_failed_build(complaint: String, folder: &Path) -> Self {
        if !is_nearly_full(folder) {
            return Self::Rejected(complaint);
        }
        let message = format!(
            "a build failed with the temporary folder nearly full, so the kernel was not judged:\n\
             {complaint}"
        );
        Error::io(message)
            .hint("free some space, or set `TMPDIR` to another folder")
            .into()
    }

    pub(super) fn into_error(self) -> Error {
        match self {
            Self::Skipped(error) | Self::Broken(error) => error,
            Self::Rejected(message) => Error::invalid(format!("it does not compile:\n{message}")),
            Self::Compiled(reason) => Error::tool(reason),
        }
    }
}

fn is_nearly_full(folder: &Path) -> bool {
    let Ok(disk) = rustix::fs::statvfs(folder) else {
        return false;
    };
    // Some network file systems report no size at all.
    disk.f_blocks > 0 && disk.f_bavail.saturating_mul(disk.f_frsize) < ROOM_TO_BUILD
}

/// How a plan went. What the kernel computed is in the plan's folder.
pub(super) struct Execution {
    pub ran: Ran,
    /// How the process ended, if not well.
    pub crash: Option<String>,
    /// It ended at an assertion of the kernel's own.
    pub has_asserted: bool,
}

/// Builds a kernel for the cases, and runs the plan under `wrapper`, if there is one.
pub(super) fn execute(
    judge: &Judge,
    kernel: &Kernel,
    fixture: Option<&Fixture>,
    case: &Case,
    plan: &Plan,
    wrapper: &[String],
) -> Result<Execution, Stop> {
    match (kernel.spec.backend, fixture) {
        _ if kernel.is_python() => python::execute(judge, kernel, plan, wrapper),
        (Backend::Glsl, Some(fixture)) => glsl::execute(judge, kernel, fixture, plan),
        (Backend::Glsl, None) => Err(Error::invalid(
            "a shader needs a fixture to say how it is dispatched",
        )
        .hint("use `--problem glsl-kernels/softmax` or another")
        .into()),
        _ => {
            let interface = native::Interface {
                entry: &kernel.entry(),
                scalar: case.dtype(),
                slots: &case.slots,
                dims: &case.dims,
            };
            let program = native::build(judge, kernel, &interface)?;
            Ok(Execution {
                ran: program.ran,
                crash: program.run(judge, plan, wrapper)?,
                has_asserted: false,
            })
        }
    }
}

/// The part of a compiler's output that starts at its first error.
fn complaint(log: &str) -> Option<String> {
    let lines: Vec<_> = log.lines().filter(|line| !line.trim().is_empty()).collect();
    let is_error = |line: &&str| {
        ["error:", "error ", "ERROR:", "undefined reference"]
            .iter()
            .any(|mark| line.contains(mark))
            && !line.contains("-W")
    };
    let shown = lines
        .iter()
        .skip(lines.iter().position(is_error).unwrap_or(0))
        .take(20);
    Some(
        shown
            .map(|line| &line[..line.floor_char_boundary(400)])
            .collect::<Vec<_>>()
            .join("\n"),
    )
    .filter(|text| !text.is_empty())
}

/// Runs a driver in the plan's folder, and says how it ended if not well.
fn drive(
    judge: &Judge,
    words: &[String],
    folder: &Path,
    configure: impl FnOnce(&mut Command),
) -> Result<Option<String>> {
    let mut command = super::toolchain::confined(Path::new(&words[0]), folder);
    configure(command.args(&words[1..]));
    let log = folder.join("log");
    Ok(describe(
        process::run(
            &mut command,
            &log,
            judge.options.timeout,
            &judge.cancellation,
        )?,
        &log,
    ))
}

fn describe(ending: process::Ending, log: &Path) -> Option<String> {
    match (ending, process::tail(log)) {
        _ if ending.is_success() => None,
        (process::Ending::Exited(_), output) if !output.is_empty() => {
            Some(format!("{ending}:\n{output}"))
        }
        _ => Some(ending.to_string()),
    }
}
