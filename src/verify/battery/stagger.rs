//! Tries a CUDA kernel with its warps out of step, so that a missing barrier gives a wrong value.

use super::Battery;
use crate::fixture::{Backend, Dtype};
use crate::verify::Kernel;
use crate::verify::backend::{Errand, Launch};
use crate::verify::examination::Examination;
use crate::verify::runner::{Manner, Runner};
use crate::verify::sizes::Cost;
use crate::verify::stop::Stop;

/// Starts the second build, if the kernel has one. Its failure says nothing about the kernel as it is written.
pub(in crate::verify) fn start_staggered<'a>(
    examination: &'a Examination,
    kernel: &'a Kernel,
    dtype: Option<Dtype>,
) -> Option<Runner<'a>> {
    let judge = examination.judge;
    if kernel.spec.backend != Backend::Cuda
        || kernel.is_python()
        || !judge.machine.toolchains.has_gpu()
    {
        return None;
    }
    let launch = Launch {
        errand: Errand::Staggered,
        ..judge.launch(kernel)
    };
    Runner::start(examination, launch, dtype).ok()
}

impl Battery<'_, '_> {
    /// Gives the second build the small trials that the first has passed.
    pub(super) fn check_staggered(&self, mut runner: Runner) -> Result<(), Stop> {
        let _turn = self.examination.judge.machine.share();
        for trial in &self.passed {
            if !self
                .examination
                .cost(&trial.signature.dims)?
                .fits(Cost::LARGE)
            {
                continue;
            }
            let tolerance = self.examination.tolerance(trial).loosened();
            // Only a wrong result counts. The added code can take a kernel past a limit, such as its registers'.
            match runner.check(trial, &tolerance, Manner::Plain) {
                Ok(()) => {}
                Err(Stop::Wrong(mut fault)) => {
                    let cause = "it is wrong when its warps leave a barrier at different times, so one is missing";
                    fault.explain("race", cause);
                    return Err(runner.blame(Stop::Wrong(fault), trial));
                }
                Err(_) => break,
            }
        }
        Ok(())
    }
}
