//! The back ends. Each builds a kernel and starts its driver, and judges nothing.

pub(super) mod build;
pub(super) mod extension;
pub(super) mod glsl;
pub(super) mod inputs;
pub(super) mod native;
pub(super) mod python;
pub(super) mod shader_driver;
pub(super) mod vulkan;

use std::ffi::OsString;
use std::time::Duration;

use super::driver::Driver;
use super::machine::Machine;
use super::sandbox::{Access, Guest};
use super::{Kernel, Ran};

/// What every back end needs in order to start a kernel.
#[derive(Clone, Copy)]
pub(super) struct Launch<'a, 'k> {
    pub machine: &'a Machine,
    pub kernel: &'k Kernel,
    pub timeout: Duration,
    /// A tool to run it under, with its arguments.
    pub wrapper: &'k [OsString],
    pub errand: Errand,
}

/// What a driver is started for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Errand {
    /// To run a kernel or a baseline as its user would.
    Judged,
    /// To run a CUDA kernel with warps that leave each barrier at different times.
    Staggered,
    /// To compile a Triton kernel ahead of its checks.
    Scout,
    /// To work out answers.
    Reference,
}

impl Errand {
    /// What the driver has in its environment.
    pub(super) fn variables(self) -> &'static [(&'static str, &'static str)] {
        match self {
            // It is timed, and watched for streams that run ahead, so its streams must not share a queue.
            Self::Judged => &[],
            // A GPU makes contexts one at a time, and on an H100 one with a single queue takes two fifths as long.
            Self::Staggered | Self::Scout | Self::Reference => {
                &[("CUDA_DEVICE_MAX_CONNECTIONS", "1")]
            }
        }
    }
}

impl Launch<'_, '_> {
    /// What the driver of a compiled kernel may do.
    fn access(self) -> Access {
        if self.wrapper.is_empty() {
            Access::of(Guest::Native)
        } else {
            Access::of(Guest::Tool)
        }
    }
}

/// A kernel whose driver is waiting for requests.
pub(super) struct Started<'a> {
    pub driver: Driver<'a>,
    pub ran: Ran,
    pub is_on_gpu: bool,
    pub compiles_triton: bool,
    /// Whether it gets its outputs as arguments. Otherwise it returns them.
    pub fills: bool,
    /// What must stay on the disk while it runs.
    pub built: Vec<build::Built>,
}
