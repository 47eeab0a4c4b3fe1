//! One attempt: render a prompt, ask the agent, then lint, verify and time what it wrote.

use std::sync::RwLock;
use std::time::Duration;

use super::run::{Attempt, Run};
use crate::analysis::Language;
use crate::diagnostic::Diagnostic;
use crate::error::{Error, Result};
use crate::fixture::Backend;
use crate::lint::{Linter, Options};
use crate::prompt::{self, Request, tokens};
use crate::search::Index;
use crate::verify::{Examination, Kernel, Status, Verdict};
use crate::{fs, markdown, process, text};

/// The tokens that skills may take, beyond the problem and the kernels.
const KNOWLEDGE_BUDGET: usize = 7000;

pub(super) struct Workshop<'a> {
    pub run: &'a Run,
    pub cancellation: &'a process::Cancellation,
    pub index: &'a Index,
    pub linter: &'a Linter<'a>,
    pub examination: &'a Examination<'a>,
    pub statement: (String, String),
    /// Checks share the machine; timing has it alone.
    pub machine: RwLock<()>,
}

impl Workshop<'_> {
    pub(super) fn attempt(
        &self,
        attempt: Attempt,
        inspirations: &[usize],
        done: &[Attempt],
    ) -> Result<Attempt> {
        let (run, id) = (self.run, attempt.child_id);
        let parent = done
            .iter()
            .find(|other| Some(other.child_id) == attempt.parent_id);
        fs::write_atomically(
            &run.file(id, "prompt.md"),
            self.prompt(parent, inspirations, done)?.as_bytes(),
        )?;
        let source = match self.ask(id)? {
            Ok(source) => source,
            Err(reason) => {
                return Ok(Attempt {
                    agent_failed: true,
                    compile_ok: Some(false),
                    reason: Some(reason),
                    ..attempt
                });
            }
        };
        self.evaluate(attempt, &source, done)
    }

    pub(super) fn prompt(
        &self,
        parent: Option<&Attempt>,
        inspirations: &[usize],
        done: &[Attempt],
    ) -> Result<String> {
        let (run, settings) = (self.run, &self.run.settings);
        let mut details = vec![self.statement.1.clone()];
        details.extend(
            parent
                .and_then(|parent| parent.time_ms)
                .map(|time| format!("The current kernel takes {time:.4} ms.")),
        );
        for other in done
            .iter()
            .filter(|other| inspirations.contains(&other.child_id))
        {
            let source = text::fenced(
                settings.backend.language(),
                &fs::read_text(&run.source(other.child_id))?,
            );
            details.push(format!(
                "Another kernel takes {:.4} ms:\n\n{source}",
                other.time_ms.unwrap_or_default()
            ));
        }
        let name = format!("kernel.{}", settings.backend.extension());
        let source = parent
            .map(|parent| fs::read_text(&run.source(parent.child_id)))
            .transpose()?;
        let (details, error) = (
            details.join("\n\n"),
            parent.and_then(|parent| parent.reason.clone()),
        );
        let fixed: usize = [
            Some(&self.statement.0),
            Some(&details),
            source.as_ref(),
            error.as_ref(),
        ]
        .into_iter()
        .flatten()
        .map(|text| tokens::estimate(text))
        .sum();
        let request = Request {
            names: settings.sop.iter().cloned().collect(),
            task: Some(self.statement.0.clone()),
            details: Some(details),
            // A procedure works on a kernel that is there and is right.
            skips_procedure: source.is_none() || error.is_some(),
            source: source.map(|source| prompt::Source {
                path: name.into(),
                text: source,
            }),
            error,
            target: settings.backend.target(),
            budget: Some(fixed + KNOWLEDGE_BUDGET),
            variables: settings.variables.clone(),
            ..Request::default()
        };
        Ok(prompt::render(self.index, self.linter, &request)?.prompt)
    }

    /// The code in the agent's answer, or why there is none.
    fn ask(&self, id: usize) -> Result<Result<String, String>> {
        let (run, settings) = (self.run, &self.run.settings);
        let (answer, log) = (run.file(id, "answer.md"), run.file(id, "agent.log"));
        let script = process::supervisor::Script {
            text: &settings.agent,
            folder: &settings.folder,
            variables: &[("SKILLS_ATTEMPT", id.to_string())],
            input: &run.file(id, "prompt.md"),
            output: &answer,
            errors: &log,
        };
        let ending = script.run(
            Duration::from_secs(settings.agent_seconds),
            self.cancellation,
        )?;
        let said = || {
            [&log, &answer]
                .into_iter()
                .map(|file| process::tail(file))
                .find(|text| !text.is_empty())
                .map(|text| format!(": {text}"))
                .unwrap_or_default()
        };
        if !ending.is_success() {
            return Ok(Err(format!("the agent {ending}{}", said())));
        }
        let answer = fs::Text::decode(&fs_err::read(&answer)?)
            .content
            .replace("\r\n", "\n");
        Ok(code(&answer, settings.backend)
            .ok_or_else(|| format!("the agent printed no code{}", said())))
    }

    pub(super) fn evaluate(
        &self,
        attempt: Attempt,
        source: &str,
        done: &[Attempt],
    ) -> Result<Attempt> {
        let (run, path) = (self.run, self.run.source(attempt.child_id));
        fs::write_atomically(&path, source.as_bytes())?;
        if let Some(twin) = done.iter().find(|other| {
            std::fs::read_to_string(run.source(other.child_id)).is_ok_and(|text| text == source)
        }) {
            let Attempt {
                compile_ok,
                precision_ok,
                time_ms,
                spread,
                baseline_ms,
                reason,
                ..
            } = twin.clone();
            return Ok(Attempt {
                compile_ok,
                precision_ok,
                time_ms,
                spread,
                baseline_ms,
                reason,
                ..attempt
            });
        }
        let name = path.file_name().unwrap_or_default().as_ref();
        let linter = self.linter.with(Options {
            target: self.linter.stated_or(run.settings.backend.target()),
            advice: false,
        });
        let errors: Vec<_> = linter
            .check(name, source)
            .into_iter()
            .filter(Diagnostic::is_error)
            .map(|error| format!("lint: {}", Error::from(error)))
            .collect();
        if !errors.is_empty() {
            return Ok(attempt.judged(Verdict::refused(errors.join("\n"))));
        }
        let kernel = Kernel::candidate(
            name,
            source.to_owned(),
            Some(run.settings.backend),
            self.examination.problem,
        )?;
        let first = attempt.clone().judged(self.measure(&kernel)?);
        if !super::run::best(done).map_or(first.time_ms.is_some(), |best| first.beats(best)) {
            return Ok(first);
        }
        // A would-be best is verified and timed again, and the slower time stands.
        let second = attempt.judged(self.measure(&kernel)?);
        Ok(
            if second.time_ms.is_none() || second.time_ms > first.time_ms {
                second
            } else {
                first
            },
        )
    }

    fn measure(&self, kernel: &Kernel) -> Result<Verdict> {
        let shared = self.machine.read();
        let verdict = self.examination.check(kernel)?;
        drop(shared);
        let _alone = (verdict.status == Status::Passed).then(|| self.machine.write());
        self.examination
            .time(kernel, &self.run.settings.dims, verdict)
    }
}

impl Attempt {
    fn judged(self, verdict: Verdict) -> Self {
        let timing = verdict.timings.first();
        Self {
            compile_ok: verdict.compile_ok,
            precision_ok: verdict.precision_ok,
            time_ms: timing.map(|timing| timing.median_ms),
            spread: timing.map(|timing| timing.spread),
            baseline_ms: timing.and_then(|timing| Some(timing.baselines.first()?.median_ms)),
            reason: verdict
                .reason
                .or_else(|| timing.is_none().then(|| verdict.notes.join("; "))),
            ..self
        }
    }
}

/// The last block that is a whole kernel, else the longest block in the language, else an answer that is all code.
fn code(answer: &str, backend: Backend) -> Option<String> {
    let is_whole = |code: &str| {
        ["extern \"C\"", "class ModelNew", "def kernel(", "#version"]
            .iter()
            .any(|mark| code.contains(mark))
    };
    let blocks = markdown::code_blocks(answer);
    let is_python = backend.language() == "python";
    let fitting = blocks.iter().filter(|block| {
        block.info.is_empty()
            || Language::named(&block.language())
                .is_some_and(|language| (language == Language::Python) == is_python)
    });
    let codes: Vec<_> = fitting
        .map(|block| block.code(answer))
        .filter(|code| !code.trim().is_empty())
        .collect();
    let chosen = codes
        .iter()
        .rfind(|code| is_whole(code))
        .or_else(|| codes.iter().max_by_key(|code| code.len()));
    chosen
        .cloned()
        .or_else(|| (blocks.is_empty() && is_whole(answer)).then(|| answer.to_owned()))
}
