//! `skills optimize`

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use super::{Status, output, variable};
use crate::config::{Project, UserConfig};
use crate::error::{Error, Result};
use crate::fixture::Backend;
use crate::optimize::{self, Attempt, FrozenProblem, Run, Settings, State, Strategy};
use crate::registry::Registry;
use crate::verify::{Judge, Kernel, Problem};
use crate::{fs, process, sop, text};

/// Search for a faster kernel with your own agent
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  skills optimize start --problem split-k/matmul --agent 'claude -p' --background"
)]
pub(super) struct Arguments {
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Start a run
    #[command(
        after_help = "Example:\n  skills optimize start --problem reduce/softmax --from-kernel softmax.cpp --agent 'claude -p'"
    )]
    Start(Box<Start>),
    /// Show a run's tree of attempts, and its best kernel
    #[command(after_help = "Example:\n  skills optimize status --json")]
    Status(Which),
    /// Stop a run; its finished attempts stay
    #[command(after_help = "Example:\n  skills optimize stop")]
    Stop(Which),
    /// Go on with a run that was stopped or killed, or give it more attempts
    #[command(after_help = "Example:\n  skills optimize resume --max-attempts 40")]
    Resume(Resume),
    /// Draft a skill from a run
    #[command(after_help = "Example:\n  skills optimize learn --name fast-matmul")]
    Learn {
        #[command(flatten)]
        which: Which,
        /// The skill's name, or the path of its new folder
        #[arg(long)]
        name: Option<PathBuf>,
    },
}

#[derive(Debug, clap::Args)]
struct Which {
    /// A run's folder or number; the newest by default
    run: Option<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Debug, clap::Args)]
struct Start {
    /// A KernelBench file, or a fixture such as `reduce/softmax`
    #[arg(long)]
    problem: String,
    /// A shell command that reads a prompt and prints an answer
    #[arg(long, value_name = "COMMAND", env = "SKILLS_AGENT")]
    agent: Option<String>,
    /// A kernel to start from
    #[arg(long, value_name = "FILE")]
    from_kernel: Option<PathBuf>,
    /// By default that of `--from-kernel`, else `cpu`
    #[arg(long, value_enum)]
    backend: Option<Backend>,
    /// A skill whose procedure the agent is to follow
    #[arg(long, value_name = "NAME")]
    sop: Option<String>,
    /// A size to time at, or an input of the procedure
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = variable)]
    variables: Vec<(String, String)>,
    /// Check only the problem's own shape
    #[arg(long)]
    fixed_shapes: bool,
    /// How parents are chosen
    #[arg(long, value_parser = ["adaptive", "evolve"], default_value = "adaptive")]
    strategy: String,
    /// How many answers to ask the agent for
    #[arg(long, default_value_t = 20, value_name = "N")]
    max_attempts: usize,
    /// End the run after this long
    #[arg(long, value_name = "SECONDS")]
    max_time: Option<u64>,
    /// How many agents run at once
    #[arg(long, default_value = "2", value_name = "N")]
    concurrency: NonZeroUsize,
    /// How long the agent may take for one answer
    #[arg(long, default_value_t = 900, value_name = "SECONDS")]
    agent_timeout: u64,
    /// How long one run of a kernel may take
    #[arg(
        long,
        default_value_t = 60,
        value_name = "SECONDS",
        env = "SKILLS_TIMEOUT"
    )]
    timeout: u64,
    /// Evolve: attempts in a round
    #[arg(long, default_value = "4", value_name = "N")]
    round_size: NonZeroUsize,
    /// Evolve: populations that breed apart
    #[arg(long, default_value = "2", value_name = "N")]
    islands: NonZeroUsize,
    /// Evolve: how many of the fastest kernels breed everywhere, and migrate
    #[arg(long, default_value = "3", value_name = "N")]
    elites: NonZeroUsize,
    /// Evolve: rounds between migrations
    #[arg(long, default_value = "2", value_name = "N")]
    migration_interval: NonZeroUsize,
    /// The run's folder; by default the next number in `.skills/runs`
    #[arg(long, value_name = "DIR")]
    run: Option<PathBuf>,
    /// Return at once, and leave the run going
    #[arg(long)]
    background: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Debug, clap::Args)]
struct Resume {
    #[command(flatten)]
    which: Which,
    /// Another agent
    #[arg(long, value_name = "COMMAND")]
    agent: Option<String>,
    /// Another limit on the attempts of the whole run
    #[arg(long, value_name = "N")]
    max_attempts: Option<usize>,
    /// Return at once, and leave the run going
    #[arg(long)]
    background: bool,
    /// This is the process that `--background` started
    #[arg(long, hide = true)]
    detached: bool,
}

pub(super) fn run(arguments: &Arguments) -> Result<Status> {
    super::clean_up_on_interrupt();
    match &arguments.action {
        Action::Start(start) => {
            let settings = start.settings()?;
            let judge = settings.judge()?;
            proceed(
                &Run::create(start.run.as_deref(), settings)?,
                (!start.background).then_some(judge),
                start.json,
            )
        }
        Action::Resume(resume) => {
            let mut run = Run::open(resume.which.run.as_deref())?;
            if run.is_running() {
                return Err(Error::new("the run is already going")
                    .hint("`skills optimize status` shows it"));
            }
            resume.detached.then(rustix::process::setsid);
            run.settings.agent = resume.agent.clone().unwrap_or(run.settings.agent);
            run.settings.max_attempts = resume.max_attempts.unwrap_or(run.settings.max_attempts);
            run.save()?;
            proceed(
                &run,
                (!resume.background)
                    .then(|| run.settings.judge())
                    .transpose()?,
                resume.which.json,
            )
        }
        Action::Status(which) => {
            show(&Run::open(which.run.as_deref())?, which.json).map(|_| Status::Clean)
        }
        Action::Stop(which) => {
            let run = Run::open(which.run.as_deref())?;
            while run.is_running() {
                fs_err::write(run.stop_file(), "")?;
                std::thread::sleep(Duration::from_millis(50));
            }
            show(&run, which.json).map(|_| Status::Clean)
        }
        Action::Learn { which, name } => {
            let run = Run::open(which.run.as_deref())?;
            let folder = name.clone().unwrap_or_else(|| {
                format!("fast-{}-{}", run.subject(), run.settings.backend).into()
            });
            let files = optimize::learn(&run, &folder)?;
            if which.json {
                output::json(&serde_json::json!({"path": folder, "files": files}))
            } else {
                output::text(folder.display())
            }?;
            output::note(format!(
                "this is a draft: say in its SKILL.md why the change won, then run `skills test ./{}`",
                folder.display()
            ));
            Ok(Status::Clean)
        }
    }
}

impl Start {
    fn settings(&self) -> Result<Settings> {
        let project = Project::find()?;
        let registry = Registry::new(&project, &[])?;
        let problem = Problem::find(&self.problem, &registry)?;
        let seed = self
            .from_kernel
            .as_ref()
            .map(|path| Kernel::candidate(path, fs::read_text(path)?, self.backend, &problem))
            .transpose()?;
        let agent = self.agent.clone().or(UserConfig::load()?.agent);
        let procedure = |name: &String| {
            let sop = sop::Sop::load(&registry.load().find(name)?.location)
                .map_err(|problem| *problem)?;
            sop.ok_or_else(|| {
                Error::new(format!("`{name}` has no procedure"))
                    .hint("a procedure is a `sop.yaml` beside the SKILL.md")
            })
        };
        let inputs = self
            .sop
            .as_ref()
            .map(procedure)
            .transpose()?
            .map(|sop| sop.inputs)
            .unwrap_or_default();
        let (variables, sizes): (Vec<_>, Vec<_>) = self
            .variables
            .iter()
            .cloned()
            .partition(|(name, _)| inputs.contains_key(name));
        let dims = super::judging::dims(&sizes)?;
        problem
            .as_fixture()
            .map(|fixture| fixture.dims_with(&dims))
            .transpose()?;
        let [round_size, islands, elites, migration_interval] = [
            self.round_size,
            self.islands,
            self.elites,
            self.migration_interval,
        ]
        .map(usize::from);
        Ok(Settings {
            format: optimize::FORMAT,
            problem: FrozenProblem::of(&self.problem, &problem)?,
            backend: seed
                .as_ref()
                .map(|seed| seed.spec.backend)
                .or(self.backend)
                .unwrap_or(Backend::Cpu),
            seed: seed.map(|seed| seed.text),
            agent: agent.ok_or_else(|| {
                Error::new("no agent was given")
                    .hint("pass a command such as `--agent 'claude -p'`")
            })?,
            folder: project.current,
            sop: self.sop.clone(),
            variables: variables.into_iter().collect(),
            dims,
            fixed_shapes: self.fixed_shapes,
            strategy: if self.strategy == "evolve" {
                Strategy::Evolve {
                    round_size,
                    islands,
                    elites,
                    migration_interval,
                }
            } else {
                Strategy::Adaptive
            },
            max_attempts: self.max_attempts,
            max_seconds: self.max_time,
            concurrency: self.concurrency.into(),
            agent_seconds: self.agent_timeout,
            kernel_seconds: self.timeout,
        })
    }
}

/// Searches here with a judge, or without one in a process of its own.
fn proceed(run: &Run, judge: Option<Judge>, is_json: bool) -> Result<Status> {
    output::note(format!(
        "run {}, with the agent `{}`",
        run.folder.display(),
        run.settings.agent
    ));
    if let Some(judge) = judge {
        optimize::search(run, &judge, &Project::find()?, |attempt| {
            output::note(describe(attempt))
        })?;
        return Ok(Status::findings_if(show(run, is_json)?.best.is_none()));
    }
    let path = run.folder.join("run.log");
    let log = fs_err::File::create(&path)?.into_file();
    let mut command = Command::new(std::env::current_exe()?);
    let mut child = command
        .args(["optimize", "resume", "--detached"])
        .arg(&run.folder)
        .stdin(Stdio::null())
        .stdout(log.try_clone()?)
        .stderr(log)
        .spawn()?;
    while !run.is_running() {
        match child.try_wait()?.map(|status| status.code()) {
            Some(Some(0 | 1)) => break,
            Some(_) => {
                return Err(Error::new(format!(
                    "the run did not start: {}",
                    process::tail(&path)
                )));
            }
            None => std::thread::sleep(Duration::from_millis(10)),
        }
    }
    show(run, is_json).map(|_| Status::Clean)
}

fn show(run: &Run, is_json: bool) -> Result<optimize::Status> {
    let status = run.status()?;
    if is_json {
        return output::json(&status).map(|()| status);
    }
    let state = format!("{:?}", status.state).to_lowercase();
    let mut lines = vec![format!(
        "{state}: {} of {} attempts",
        status.attempts.len(),
        run.settings.max_attempts
    )];
    let all: Vec<_> = status.seed.iter().chain(&status.attempts).collect();
    let children = |parent| {
        all.iter()
            .rev()
            .filter(move |attempt| attempt.parent_id == parent)
    };
    let mut pending: Vec<_> = children(None).map(|attempt| (1, attempt)).collect();
    while let Some((depth, attempt)) = pending.pop() {
        lines.push(format!("{}{}", "  ".repeat(depth), describe(attempt)));
        pending.extend(children(Some(attempt.child_id)).map(|child| (depth + 1, child)));
    }
    lines.extend(status.best.iter().map(|best| {
        let speedup = best
            .speedup
            .map(|speedup| format!(", {speedup:.2}x"))
            .unwrap_or_default();
        format!(
            "best: #{}, {:.4} ms{speedup}, in {}",
            best.child_id,
            best.time_ms,
            best.path.display()
        )
    }));
    lines.extend(status.error.clone());
    lines.extend(
        (status.state == State::Interrupted)
            .then(|| "`skills optimize resume` goes on with it".into()),
    );
    output::text(lines.join("\n")).map(|()| status)
}

fn describe(attempt: &Attempt) -> String {
    match attempt.time_ms {
        Some(time) => format!(
            "#{} {time:.4} ms{}",
            attempt.child_id,
            if attempt.improved { " *" } else { "" }
        ),
        None => format!(
            "#{} failed: {}",
            attempt.child_id,
            text::one_line(attempt.reason.as_deref().unwrap_or_default(), 100)
        ),
    }
}

#[derive(Debug, clap::Args)]
pub(super) struct Supervise {
    input: PathBuf,
    script: String,
}

#[expect(
    clippy::exit,
    reason = "the status is the agent's, not one of our three"
)]
pub(super) fn supervise(arguments: &Supervise) -> Result<Status> {
    let status = process::supervisor::serve(&arguments.input, &arguments.script)?;
    std::process::exit(status)
}
