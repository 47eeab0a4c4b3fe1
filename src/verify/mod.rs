//! The one judge, behind `test`, `verify` and `optimize`.
//!
//! A driver, in a child process, only holds tensors and calls a kernel when it is asked to. The answers stay here, and
//! so does every decision: which sizes and inputs, how far off is too far, and whose fault a failure is.

mod answer;
mod backend;
mod baselines;
mod battery;
mod buffers;
mod check;
mod doctor;
mod driver;
mod examination;
mod fallback;
mod fault;
mod keep;
mod kernel;
mod kind;
mod lookup;
mod machine;
mod memo;
mod problem;
mod remote;
mod runner;
mod sandbox;
mod sanitize;
mod signature;
mod sizes;
mod speed;
mod stop;
mod tensor;
mod timing;
mod toolchain;
mod trial;
mod turns;
mod verdict;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub(crate) use self::backend::shader_driver::{
    COMMAND as VULKAN_COMMAND, run as run_vulkan_driver,
};
use self::backend::{Errand, Launch};
pub(crate) use self::baselines::BaselineName;
pub(crate) use self::battery::Bench;
use self::battery::{Battery, start_staggered};
pub(crate) use self::examination::Examination;
pub(crate) use self::kernel::{Kernel, NamedFile};
use self::kind::Kind;
pub(crate) use self::lookup::{Lookup, load_folder};
use self::machine::Machine;
use self::problem::Form;
pub(crate) use self::problem::{Problem, PythonProblem};
use self::remote::{Entry, Question, Remote};
pub(crate) use self::remote::{Place, serve};
pub(crate) use self::sandbox::Sandbox;
use self::sanitize::{Sanitizer, Subject};
#[cfg(test)]
pub(crate) use self::speed::samples;
pub(crate) use self::speed::{Bound, Breakdown, Counters, Finding, KernelLaunch};
use self::stop::Stop;
pub(crate) use self::timing::{Pass, Timing};
use self::turns::side_by_side;
pub(crate) use self::verdict::{Ran, Status, Verdict};
use crate::config::UserConfig;
use crate::error::{Error, Result};
use crate::fixture::{Backend, Dtype, Precision};
use crate::process::Cancellation;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Options {
    pub fixed_shapes: bool,
    /// Also run GPU kernels under memcheck and racecheck.
    pub sanitize: bool,
    /// How long one call of a kernel may take. Compiling and autotuning do not count.
    pub timeout: Duration,
    pub precision: Option<Precision>,
    /// Where failing calls are saved.
    pub keep: Option<PathBuf>,
    pub sandbox: Sandbox,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            fixed_shapes: false,
            sanitize: false,
            timeout: Duration::from_mins(1),
            precision: None,
            keep: None,
            sandbox: Sandbox::On,
        }
    }
}

/// One kernel to judge.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Job<'a> {
    pub kernel: &'a Kernel,
    /// With none, it is only checked.
    pub bench: Option<&'a Bench>,
}

/// Is told, in a few words, each time that the judge starts on something that may take seconds.
type Progress = Box<dyn Fn(&str) + Send + Sync>;

pub(crate) struct Judge {
    /// Declared before `machine`, in whose scratch folder it has files.
    remote: Option<Remote>,
    machine: Machine,
    options: Options,
    progress: Progress,
    /// With whether each has been given.
    warnings: Mutex<BTreeMap<String, bool>>,
}

impl Judge {
    pub(crate) fn new(config: UserConfig, options: Options) -> Result<Self> {
        let judge = Self {
            remote: None,
            machine: Machine::new(config, options.sandbox)?,
            options,
            progress: Box::new(|_| {}),
            warnings: Mutex::default(),
        };
        if let Some(shortfall) = judge.options.sandbox.shortfall() {
            judge.warn(shortfall);
        }
        Ok(judge)
    }

    pub(crate) fn with_progress(mut self, progress: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.progress = Box::new(progress);
        self
    }

    pub(crate) fn examine<'a>(&'a self, problem: &'a Problem) -> Examination<'a> {
        Examination::new(self, problem)
    }

    pub(crate) fn sanitizes(&self) -> bool {
        self.options.sanitize
    }

    /// Ends this judge's builds and runs when it is cancelled.
    pub(crate) fn cancellation(&self) -> &Cancellation {
        &self.machine.cancellation
    }

    fn report(&self, activity: &str) {
        (self.progress)(activity);
    }

    fn launch<'a>(&'a self, kernel: &'a Kernel) -> Launch<'a, 'a> {
        Launch {
            machine: &self.machine,
            kernel,
            timeout: self.options.timeout,
            wrapper: &[],
            errand: Errand::Judged,
        }
    }
}

impl Examination<'_> {
    /// Puts a kernel through every check. Several may be judged at once, each from a thread of its own that is not
    /// rayon's. They take turns at the machine by themselves.
    pub(crate) fn judge(&self, job: Job) -> Result<Verdict> {
        if let Some(remote) = &self.judge.remote {
            let entry = Entry::new(self.problem, job.kernel, job.bench);
            return remote.ask(self.judge, Question::Verdict(entry.into()));
        }
        let dtypes = job.kernel.working_types(self.problem);
        let parts = side_by_side(&dtypes, |&dtype| {
            let mut part = Verdict::pending();
            let result = std::thread::scope(|scope| {
                scope.spawn(|| self.prepare(job, dtype));
                self.judge_in(job, dtype, &mut part)
            });
            (part, result)
        });
        let mut verdict = Verdict::pending();
        let result = parts.into_iter().try_for_each(|(part, result)| {
            verdict.append(part);
            result
        });
        if let Err(stop) = result {
            // A broken problem is the first thing to mend, and may be why the kernel did not import.
            if let Err(Stop::Broken(error)) = self.source() {
                return Err(error);
            }
            verdict.stop(stop)?;
            if job.bench.is_some() && verdict.ran == Ran::Compiled {
                self.ask_compiler(job.kernel, dtypes[0], &mut verdict);
            }
        }
        Ok(verdict)
    }

    /// Starts on the problem while the kernel is being built. Its faults are left for the checks to report.
    fn prepare(&self, job: Job, dtype: Option<Dtype>) -> Result<(), Stop> {
        let source = self.source()?;
        let form = Form {
            dtype,
            has_backward: job.kernel.is_python() && source.has_backward(),
        };
        self.sample(form)?;
        // Otherwise the kernel may not run at all, or only at small sizes.
        if !self.judge.machine.toolchains.has_gpu() || !job.kernel.is_for_gpu() {
            return Ok(());
        }
        let mut dims = source.stated().clone();
        let mut kind = Kind::Given;
        // A fixture's own dims are small, and its reference takes longest at the size that is timed.
        if let Some(bench) = job.bench
            && self.problem.as_fixture().is_some()
        {
            dims = bench.shapes(job.kernel, source)?.swap_remove(0);
            kind = Kind::Signed;
        }
        let _room = self.reserve(&dims)?;
        let _turn = self.judge.machine.share();
        self.trial(form, &dims, kind).map(drop)
    }

    fn judge_in(&self, job: Job, dtype: Option<Dtype>, verdict: &mut Verdict) -> Result<(), Stop> {
        self.check_architecture(job.kernel)?;
        let _seat = self.judge.machine.seat();
        let battery = std::thread::scope(|scope| {
            let staggered = scope.spawn(|| start_staggered(self, job.kernel, dtype));
            let mut battery = Battery::start(self, job.kernel, dtype, verdict)?;
            if let Some(scouts) = battery.hire_scouts() {
                scope.spawn(move || scouts.run());
            }
            battery.check_stated()?;
            if let Ok(Some(runner)) = staggered.join() {
                battery.staggered = Some(runner);
            }
            battery.check_rest(job.bench)?;
            Ok::<_, Stop>(battery)
        })?;
        if self.judge.options.sanitize {
            self.sanitize(battery)?;
        }
        Ok(())
    }

    fn sanitize(&self, battery: Battery) -> Result<(), Stop> {
        let Battery {
            runner, verdict, ..
        } = battery;
        if !runner.started.is_on_gpu {
            verdict.note("not sanitized, because it did not run on an NVIDIA GPU");
            return Ok(());
        }
        let subject = Subject {
            examination: self,
            kernel: battery.kernel,
            dtype: runner.form.dtype,
            overwrites: runner.overwrites,
            trials: battery.passed,
        };
        drop(runner);
        Sanitizer::Memory.run(&subject)?;
        Sanitizer::Races.run(&subject)?;
        verdict.note("clean under memcheck and racecheck");
        Ok(())
    }

    fn check_architecture(&self, kernel: &Kernel) -> Result<(), Stop> {
        let architectures = self.judge.machine.toolchains.architectures();
        if let (Some(least), Some(here)) = (kernel.spec.architecture, architectures.first())
            && *here < least
            && kernel.spec.backend != Backend::Ascend
        {
            let message = format!("the kernel needs {least}, and the GPU here is {here}");
            return Err(Stop::Skipped(Error::tool(message)));
        }
        Ok(())
    }
}
