//! The one judge, behind `test`, `verify` and `optimize`.
//!
//! A back end only builds a kernel and runs it in a child process. The answers stay here, and so does every decision.

mod answer;
mod backend;
mod check;
mod doctor;
mod kernel;
mod lookup;
mod plan;
mod problem;
mod suite;
mod tensor;
mod timing;
mod toolchain;
mod verdict;

use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use tempfile::TempDir;

use self::backend::build::Identities;
pub(crate) use self::backend::vulkan::{COMMAND as VULKAN_COMMAND, run as run_vulkan_driver};
use self::backend::worker::{Role, Worker};
use self::backend::{Execution, Stop, native};
pub(crate) use self::kernel::Kernel;
pub(crate) use self::lookup::{Lookup, load_folder};
use self::plan::{GUARD, Plan, Repeats};
pub(crate) use self::problem::Problem;
use self::problem::Purpose;
use self::suite::{Case, Suite};
pub(crate) use self::timing::Timing;
use self::timing::{Baseline, Samples};
use self::toolchain::{Tool, Toolchains};
pub(crate) use self::verdict::{Ran, Status, Verdict};
use crate::cache::{self, Bucket, Cache, Entry};
use crate::config::UserConfig;
use crate::error::{Error, ErrorKind, Result};
use crate::fixture::{self, Backend, Dims, Dtype, KernelSpec};
use crate::process::{Cancellation, Scratch};
use crate::{fs, process};

/// Stands for the file of a baseline that is the KernelBench problem's own `Model`.
const MODEL_BASELINE: &str = "Model";

#[derive(Debug, Clone)]
pub(crate) struct Options {
    pub fixed_shapes: bool,
    /// Also run GPU kernels under memcheck and racecheck.
    pub sanitize: bool,
    /// How long one run of a kernel, through all its checks, may take.
    pub timeout: Duration,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            fixed_shapes: false,
            sanitize: false,
            timeout: Duration::from_mins(1),
        }
    }
}

pub(crate) struct Judge {
    identities: Identities,
    toolchains: Toolchains,
    options: Options,
    /// Declared before `scratch`, so that they end before their folder goes.
    workers: [OnceLock<Result<Worker>>; 4],
    cancellation: Cancellation,
    scratch: Scratch,
}

type SuiteCell = Arc<OnceLock<Result<Arc<Suite>>>>;

/// A problem with the suites that have been made for it, which its kernels share.
pub(crate) struct Examination<'a> {
    judge: &'a Judge,
    pub problem: &'a Problem,
    suites: Mutex<Vec<(Dtype, Purpose, SuiteCell)>>,
}

impl Judge {
    pub(crate) fn new(config: UserConfig, options: Options) -> Result<Self> {
        // Trouble with the cache is otherwise worked around, which would hide a malformed limit.
        if let Err(error) = Cache::user()
            && error.kind == ErrorKind::Invalid
        {
            return Err(error);
        }
        Ok(Self {
            identities: Identities::default(),
            toolchains: Toolchains::new(config)?,
            options,
            workers: Default::default(),
            cancellation: Cancellation::default(),
            scratch: process::scratch()?,
        })
    }

    pub(crate) fn examine<'a>(&'a self, problem: &'a Problem) -> Examination<'a> {
        Examination {
            judge: self,
            problem,
            suites: Mutex::default(),
        }
    }

    fn folder(&self) -> Result<TempDir> {
        Ok(tempfile::tempdir_in(self.scratch.path())?)
    }

    pub(crate) fn sanitizes(&self) -> bool {
        self.options.sanitize
    }

    /// Ends this judge's builds and runs when it is cancelled.
    pub(crate) fn cancellation(&self) -> &Cancellation {
        &self.cancellation
    }

    /// An entry of the user's cache, or a temporary one if that cannot be written.
    fn cache(&self, bucket: Bucket, key: &str) -> Result<Entry> {
        cache::entry(bucket, key)
            .or_else(|_| Cache::new(self.scratch.path().to_owned(), u64::MAX).entry(bucket, key))
    }

    fn worker(&self, role: Role) -> Result<&Worker> {
        self.workers[role as usize]
            .get_or_init(|| Worker::start(self, role))
            .as_ref()
            .map_err(Error::clone)
    }

    fn python(&self) -> Result<&Worker> {
        self.worker(Role::Run)
    }
}

impl Examination<'_> {
    /// Puts a kernel through every check. Several kernels may be checked at once, each from a thread of its own.
    pub(crate) fn check(&self, kernel: &Kernel) -> Result<Verdict> {
        let mut verdict = Verdict::refused("the kernel has no dtype".into());
        for dtype in &kernel.spec.dtypes {
            verdict = self.check_in(kernel, *dtype).or_else(Verdict::stopped)?;
            if verdict.status == Status::Failed || verdict.ran == Ran::No {
                break;
            }
        }
        if self.judge.options.sanitize
            && verdict.status == Status::Passed
            && !is_on_gpu(kernel, &verdict)
        {
            verdict
                .notes
                .push("not sanitized, because it did not run on an NVIDIA GPU".into());
        }
        Ok(verdict)
    }

    /// Makes the suites that [`Self::check`] will need for a kernel. Their faults are left for that to report.
    pub(crate) fn prepare(&self, kernel: &Kernel) -> Result<()> {
        for dtype in &kernel.spec.dtypes {
            _ = self.suite_for(kernel, *dtype);
        }
        self.judge.cancellation.check()
    }

    /// Refuses sizes to time at that the problem does not have, or does not accept.
    pub(crate) fn check_sizes(&self, changes: &Dims) -> Result<()> {
        if let Some(fixture) = self.problem.as_fixture() {
            fixture.dims_with(changes)?;
        } else if !changes.is_empty() && self.judge.python().is_ok() {
            problem::check_size_names(self.judge, self.problem, changes)?;
        }
        Ok(())
    }

    /// Times a kernel that has passed natively, and checks it at that shape. Nothing else should run meanwhile.
    pub(crate) fn time(
        &self,
        kernel: &Kernel,
        changes: &Dims,
        mut verdict: Verdict,
    ) -> Result<Verdict> {
        if verdict.status != Status::Passed {
            return Ok(verdict);
        }
        let bench = kernel.spec.bench.clone().unwrap_or_default();
        if verdict.ran != Ran::Native {
            verdict
                .notes
                .push(format!("not timed, because it was {}", verdict.ran));
            return Ok(verdict);
        }
        let purpose = Purpose::Time(
            bench
                .dims
                .iter()
                .chain(changes)
                .map(|(name, size)| (name.clone(), *size))
                .collect(),
        );
        for dtype in &kernel.spec.dtypes {
            let suite = self.suite(*dtype, &purpose)?;
            let Some(case) = suite.cases.first().filter(|case| !case.trials.is_empty()) else {
                verdict
                    .notes
                    .push("not timed, because the reference is unreliable at that shape".into());
                continue;
            };
            let (timed, samples) = match self.run(kernel, &suite, Some(Repeats::TIMING), &[]) {
                Ok(result) => result,
                Err(stop) => return Verdict::stopped(stop),
            };
            if timed.status == Status::Failed {
                return Ok(timed);
            }
            let mut timing = samples.summarize(case);
            for (name, baseline) in self.baselines(kernel)? {
                match self.time_baseline(&baseline, case) {
                    Ok(median_ms) => {
                        timing.baselines.push(Baseline {
                            name,
                            median_ms,
                            speedup: median_ms / timing.median_ms,
                        });
                    }
                    Err(stop) => {
                        verdict.notes.push(format!(
                            "the baseline `{name}` was not timed: {}",
                            stop.into_error()
                        ));
                    }
                }
            }
            verdict.timings.push(timing);
        }
        Ok(verdict)
    }

    /// The C declaration that a kernel for this problem must match.
    pub(crate) fn declaration(&self, backend: Backend, dtype: Dtype) -> Result<String> {
        let suite = self.suite(dtype, &Purpose::Check { is_slow: false })?;
        let case = &suite.cases[0];
        Ok(native::Interface {
            entry: "kernel",
            scalar: dtype,
            slots: &case.slots,
            dims: &case.dims,
        }
        .declaration(backend))
    }

    fn suite(&self, dtype: Dtype, purpose: &Purpose) -> Result<Arc<Suite>> {
        let cell = {
            let mut suites = self
                .suites
                .lock()
                .map_err(|_| Error::internal("another check has panicked"))?;
            let known = suites
                .iter()
                .position(|(known, other, _)| *known == dtype && other == purpose);
            let index = known.unwrap_or_else(|| {
                suites.push((dtype, purpose.clone(), SuiteCell::default()));
                suites.len() - 1
            });
            suites[index].2.clone()
        };
        cell.get_or_init(|| self.problem.suite(self.judge, dtype, purpose).map(Arc::new))
            .clone()
    }

    fn suite_for(&self, kernel: &Kernel, dtype: Dtype) -> Result<Arc<Suite>, Stop> {
        let tools = &self.judge.toolchains;
        match self.problem {
            Problem::Fixture(_) => drop(tools.find(Tool::Cxx).map_err(Stop::Skipped)?),
            Problem::Model { .. } => drop(self.judge.python().map_err(Stop::Skipped)?),
        }
        let is_interpreted = kernel.spec.backend == Backend::Ascend
            || kernel.text.contains("triton") && !tools.has_gpu();
        let suite = self.suite(
            dtype,
            &Purpose::Check {
                is_slow: is_interpreted && self.problem.as_fixture().is_none(),
            },
        )?;
        Ok(suite)
    }

    fn check_in(&self, kernel: &Kernel, dtype: Dtype) -> Result<Verdict, Stop> {
        let tools = &self.judge.toolchains;
        let suite = self.suite_for(kernel, dtype)?;
        let (mut verdict, _) = self.run(kernel, &suite, Some(Repeats::CHECK), &[])?;
        verdict.notes.extend(suite.notes.iter().cloned());
        if self.judge.options.sanitize
            && verdict.status == Status::Passed
            && is_on_gpu(kernel, &verdict)
        {
            let sanitizer = tools
                .find(Tool::Sanitizer)
                .map_err(Stop::Skipped)?
                .to_string_lossy()
                .into_owned();
            // Without padding, memcheck misses a read just past a buffer.
            for tool in [&["memcheck", "--padding", "256"][..], &["racecheck"]] {
                let wrapper: Vec<_> = [
                    &sanitizer,
                    "--error-exitcode",
                    "86",
                    "--print-limit",
                    "2",
                    "--tool",
                ]
                .iter()
                .chain(tool)
                .map(|word| (*word).to_owned())
                .collect();
                let (sanitized, _) = self.run(kernel, &suite, None, &wrapper)?;
                if sanitized.status == Status::Failed {
                    return Ok(Verdict::failed(
                        Ran::Native,
                        format!("{}: {}", tool[0], sanitized.reason.unwrap_or_default()),
                    ));
                }
            }
            verdict
                .notes
                .push("clean under memcheck and racecheck".into());
        }
        Ok(verdict)
    }

    /// Runs a suite, and gives the verdict with the times of the repeated calls.
    fn run(
        &self,
        kernel: &Kernel,
        suite: &Suite,
        repeats: Option<Repeats>,
        wrapper: &[String],
    ) -> Result<(Verdict, Samples), Stop> {
        let folder = self.judge.folder()?;
        // A sanitizer sees an overrun only if no band of ours absorbs it.
        let mut plan = Plan::new(folder.path(), if wrapper.is_empty() { GUARD } else { 0 });
        for case in &suite.cases {
            plan.add(case, &scratch_buffers(&kernel.spec, &case.dims)?, repeats)?;
        }
        if !wrapper.is_empty() {
            plan.cases
                .iter_mut()
                .for_each(|case| case.steps.truncate(1));
        }
        let Execution {
            ran,
            crash,
            has_asserted,
        } = backend::execute(
            self.judge,
            kernel,
            self.problem.as_fixture(),
            &suite.cases[0],
            &plan,
            wrapper,
        )?;
        let mut samples = Samples::default();
        for (case, planned) in suite.cases.iter().zip(&plan.cases) {
            for step in &planned.steps {
                let fault = match (
                    plan.file(
                        step,
                        if step.repeats.is_some() {
                            "json"
                        } else {
                            "out"
                        },
                    ),
                    step.repeats,
                ) {
                    (result, _) if !result.exists() => Some((
                        "failed to run",
                        format!(
                            "it {}",
                            crash.as_deref().unwrap_or("ended its process early")
                        ),
                    )),
                    (result, Some(_)) => {
                        samples = serde_json::from_slice(&fs_err::read(result)?)?;
                        samples
                            .suspicion(case)
                            .map(|reason| ("escaped work", reason))
                    }
                    (_, None) => check::step(suite, case, &plan, planned, step)?,
                };
                if let Some((check, detail)) = fault {
                    let is_resized = !std::ptr::eq(case, &raw const suite.cases[0]);
                    let resized = if is_resized {
                        format!("; it is right at {}", suite.cases[0])
                    } else {
                        String::new()
                    };
                    let reason = format!(
                        "{check} at {case}, on {}: {detail}{resized}",
                        case.trials[step.trial].inputs
                    );
                    let mut verdict = Verdict::failed(ran, reason);
                    if has_asserted {
                        verdict.notes.push(
                            "a kernel that is meant for one shape only needs `--fixed-shapes`"
                                .into(),
                        );
                    }
                    return Ok((verdict, samples));
                }
            }
        }
        Ok((
            crash.map_or_else(
                || Verdict::passed(ran),
                |crash| Verdict::failed(ran, format!("it {crash}")),
            ),
            samples,
        ))
    }

    fn baselines(&self, kernel: &Kernel) -> Result<Vec<(String, Kernel)>> {
        let device = if kernel.is_for_gpu() {
            Backend::Cuda
        } else {
            Backend::Cpu
        };
        let fixture = match self.problem {
            Problem::Fixture(fixture) => fixture,
            Problem::Model { path, text, .. } => {
                let spec = KernelSpec::plain(device, MODEL_BASELINE.into());
                return Ok(vec![(
                    "torch eager".into(),
                    Kernel {
                        path: path.with_extension("py"),
                        folder: fs::folder_of(path).to_owned(),
                        text: text.clone(),
                        spec,
                    },
                )]);
            }
        };
        let mut files = kernel
            .spec
            .bench
            .iter()
            .flat_map(|bench| bench.baselines.clone())
            .collect::<Vec<_>>();
        let is_plain = files.is_empty()
            && kernel.spec.backend == Backend::Cpu
            && kernel.spec.dtypes == [Dtype::F32];
        files.extend(is_plain.then(|| fixture::REFERENCE.to_owned()));
        let baseline = |file: String| {
            let backend = if fs::extension(&file) == "py" {
                device
            } else {
                kernel.spec.backend
            };
            Ok((
                file.clone(),
                Kernel::of_fixture(
                    fixture,
                    &KernelSpec {
                        file,
                        backend,
                        flags: Vec::new(),
                        ..kernel.spec.clone()
                    },
                )?
                .without_folder_in_name(),
            ))
        };
        files.into_iter().map(baseline).collect()
    }

    fn time_baseline(&self, baseline: &Kernel, case: &Case) -> Result<f64, Stop> {
        let folder = self.judge.folder()?;
        let mut plan = Plan::new(folder.path(), GUARD);
        plan.begin(
            &case.dims,
            &case.slots,
            &scratch_buffers(&baseline.spec, &case.dims)?,
            case.arguments.clone(),
        );
        plan.step(&case.trials[0].tensors, Some(Repeats::TIMING), 0)?;
        if let Some(crash) = backend::execute(
            self.judge,
            baseline,
            self.problem.as_fixture(),
            case,
            &plan,
            &[],
        )?
        .crash
        {
            return Err(Error::tool(format!("it {crash}")).into());
        }
        Ok(serde_json::from_slice::<Samples>(&fs_err::read(
            plan.file(&plan.cases[0].steps[0], "json"),
        )?)?
        .median())
    }
}

fn is_on_gpu(kernel: &Kernel, verdict: &Verdict) -> bool {
    verdict.ran == Ran::Native && kernel.is_for_gpu()
}

/// The buffers that follow the outputs, each with its size in bytes.
fn scratch_buffers(spec: &KernelSpec, dims: &Dims) -> Result<Vec<(String, u64)>> {
    let statistics = spec.first_pass.iter().flat_map(|pass| {
        pass.statistics
            .iter()
            .map(|name| Ok((name.clone(), 4 * pass.rows.at(dims)?)))
    });
    spec.workspace
        .iter()
        .map(|bytes| Ok(("workspace".to_owned(), bytes.at(dims)?)))
        .chain(statistics)
        .collect()
}
