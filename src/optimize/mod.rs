//! The search for a faster kernel. It only composes `render`, `lint` and `verify`; the writing is the user's agent's.

mod attempt;
mod learn;
mod problem;
mod run;
mod strategy;

use std::sync::mpsc;
use std::time::{Duration, Instant};

use self::attempt::Workshop;
pub use self::learn::learn;
pub use self::run::{Attempt, FORMAT, FrozenProblem, Run, Settings, State, Status};
pub use self::strategy::Strategy;
use crate::config::{Project, UserConfig};
use crate::error::{Error, Result};
use crate::lint::{self, Linter, RuleSet};
use crate::registry::Registry;
use crate::search::Index;
use crate::verify::{self, Judge, Ran};
use crate::{fs, process};

/// This many attempts in a row without code from the agent end the run.
const AGENT_FAILURE_LIMIT: usize = 3;

impl Settings {
    /// A judge for these settings, unless the back end cannot run natively here.
    pub fn judge(&self) -> Result<Judge> {
        let options = verify::Options {
            fixed_shapes: self.fixed_shapes,
            sanitize: false,
            timeout: Duration::from_secs(self.kernel_seconds),
        };
        let judge = Judge::new(UserConfig::load()?, options)?;
        match judge.readiness(self.backend) {
            ready if ready.ran == Ran::Native => Ok(judge),
            ready => {
                let problem = format!(
                    "`{}` does not run natively here (ran: {}), so its times would mean nothing",
                    self.backend, ready.ran
                );
                Err(Error::new(problem).hint(format!(
                    "choose another `--backend`, or a machine with the hardware ({})",
                    ready.detail
                )))
            }
        }
    }
}

/// Goes on with a run until it ends, and reports each attempt as it finishes.
pub fn search(
    run: &Run,
    judge: &Judge,
    project: &Project,
    report: impl Fn(&Attempt),
) -> Result<()> {
    let _claim = run.claim()?;
    _ = std::fs::remove_file(run.stop_file());
    run.set_state(State::Running, None)?;
    match work(run, judge, project, report) {
        Ok(state) => run.set_state(state, None),
        Err(error) => run
            .set_state(State::Failed, Some(&error.to_string()))
            .and(Err(error)),
    }
}

fn work(run: &Run, judge: &Judge, project: &Project, report: impl Fn(&Attempt)) -> Result<State> {
    let (settings, start, scratch) = (&run.settings, Instant::now(), process::scratch()?);
    let problem = settings.problem.thaw(scratch.path())?;
    let (examination, rules) = (
        judge.examine(&problem),
        RuleSet::load(&Registry::for_rules(project, &[])?),
    );
    let workshop = Workshop {
        run,
        cancellation: judge.cancellation(),
        index: &Index::open(&Registry::new(project, &[])?)?,
        linter: &Linter::new(
            &rules,
            &project.config.lint,
            &project.root,
            lint::Options::default(),
        )?,
        statement: problem::statement(&examination, settings.backend)?,
        examination: &examination,
        machine: std::sync::RwLock::default(),
    };
    let mut done = run.attempts()?;
    let keep_best = |done: &[Attempt]| {
        run::best(done).map_or(Ok(()), |best| {
            fs::write_atomically(&run.best_file(), &fs_err::read(run.source(best.child_id))?)
        })
    };
    keep_best(&done)?;
    let finish = |done: &mut Vec<Attempt>, mut attempt: Attempt| {
        attempt.step = done.iter().filter(|other| other.child_id > 0).count()
            + usize::from(attempt.child_id > 0);
        attempt.improved =
            run::best(done).map_or(attempt.time_ms.is_some(), |best| attempt.beats(best));
        // The file comes first, so that a best that the log names is always on disk.
        keep_best(std::slice::from_ref(&attempt))?;
        run.append(&attempt)?;
        report(&attempt);
        done.push(attempt);
        Ok::<_, Error>(())
    };
    if let Some(seed) = settings.seed.as_ref().filter(|_| done.is_empty()) {
        finish(&mut done, workshop.evaluate(Attempt::default(), seed, &[])?)?;
    }

    let (sender, receiver) = mpsc::channel();
    let (mut under_way, mut failures) = (Vec::<Attempt>::new(), 0);
    let mut id = done
        .iter()
        .map(|attempt| attempt.child_id)
        .max()
        .unwrap_or(0);
    std::thread::scope(|scope| {
        let mut supervise = || loop {
            if run.stop_file().exists() {
                return Ok(State::Stopped);
            }
            if settings
                .max_seconds
                .is_some_and(|limit| start.elapsed().as_secs() >= limit)
            {
                return Ok(State::Finished);
            }
            let has_room = under_way.len() < settings.concurrency
                && done.iter().filter(|attempt| attempt.child_id > 0).count() + under_way.len()
                    < settings.max_attempts;
            if let Some((attempt, inspirations)) = has_room
                .then(|| settings.strategy.next(&done, &under_way, id + 1))
                .flatten()
            {
                id += 1;
                under_way.push(attempt.clone());
                let (sender, workshop, done) = (sender.clone(), &workshop, done.clone());
                let thread = std::thread::Builder::new().stack_size(crate::analysis::STACK_SIZE);
                thread.spawn_scoped(scope, move || {
                    drop(sender.send(workshop.attempt(attempt, &inspirations, &done)))
                })?;
            } else if under_way.is_empty() {
                return Ok(State::Finished);
            } else if let Ok(attempt) = receiver.recv_timeout(Duration::from_millis(50)) {
                let attempt: Attempt = attempt?;
                under_way.retain(|other| other.child_id != attempt.child_id);
                failures = if attempt.agent_failed {
                    failures + 1
                } else {
                    0
                };
                let reason = attempt.reason.clone().unwrap_or_default();
                finish(&mut done, attempt)?;
                if failures == AGENT_FAILURE_LIMIT {
                    return Err(Error::new(format!(
                        "{failures} attempts in a row gave no kernel; {reason}"
                    ))
                    .hint("mend the agent, then run `skills optimize resume`"));
                }
            }
        };
        let ending = supervise();
        judge.cancellation().cancel();
        ending
    })
}
