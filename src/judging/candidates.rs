//! Judges a user's kernels against one problem.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::{Mode, judge_each, nothing_to_sanitize};
use crate::diagnostic::Diagnostic;
use crate::error::{Error, Result};
use crate::fixture::{Backend, Dims, Dtype};
use crate::lint::{self, Linter};
use crate::verify::{Judge, Kernel, Problem, Ran, Status, Verdict};
use crate::workspace::Workspace;
use crate::{fs, text};

/// A verdict points to the linter; `skills lint` has the full list.
const FINDING_LIMIT: usize = 5;

/// The kernels to judge, and what to judge them by.
#[derive(Debug)]
pub(crate) struct Candidates {
    pub files: Vec<PathBuf>,
    pub problem: String,
    /// By default, what each file suggests.
    pub backend: Option<Backend>,
    /// By default, the first type of the fixture's own kernel.
    pub dtypes: Vec<Dtype>,
    /// For the C++ or CUDA compiler.
    pub flags: Vec<String>,
    /// Changes to the sizes that kernels are timed at.
    pub dims: Dims,
}

/// Candidates that have been read and linted, and are ready to run.
#[derive(Debug)]
pub(crate) struct Verification {
    problem: Problem,
    candidates: Vec<Candidate>,
    dims: Dims,
    /// What the user should know about how the problem was chosen.
    pub notes: Vec<String>,
}

#[derive(Debug)]
struct Candidate {
    kernel: Kernel,
    findings: Vec<String>,
}

#[derive(Debug, Serialize)]
pub(crate) struct CandidateVerdict {
    pub candidate: String,
    pub backend: Backend,
    #[serde(flatten)]
    pub verdict: Verdict,
}

impl Candidates {
    /// Reads the problem and the kernels. Nothing is built or run yet.
    pub(crate) fn read(self, workspace: &Workspace) -> Result<Verification> {
        let mut lookup = super::lookup(workspace)?;
        let problem = lookup.problem(&self.problem)?;
        if let Some(fixture) = problem.origin() {
            lookup.notes.extend(fixture.notes());
        }
        self.check_dtypes(&problem)?;
        let linter = workspace.linter(lint::Options::default())?;
        let mut candidates = Vec::new();
        for file in &self.files {
            candidates.push(self.read_one(file, &problem, &linter)?);
        }
        // In a mixed list, the flags go to the kernels that can take them.
        let takes_flags = candidates
            .iter()
            .any(|candidate| candidate.kernel.takes_flags());
        if !self.flags.is_empty() && !takes_flags {
            return Err(Error::invalid(
                "`--flag` has no effect here: no candidate is a C++ or CUDA file",
            )
            .hint("leave it out; `load_inline` takes `extra_cflags` and `extra_cuda_cflags`"));
        }
        Ok(Verification {
            problem,
            candidates,
            dims: self.dims,
            notes: lookup.notes,
        })
    }

    fn check_dtypes(&self, problem: &Problem) -> Result<()> {
        if self.dtypes.is_empty() {
            return Ok(());
        }
        match problem {
            Problem::Fixture(fixture) if fixture.has_working_type() => Ok(()),
            Problem::Fixture(_) => Err(Error::invalid(
                "`--dtype` has no effect here: the fixture fixes every tensor's type",
            )
            .hint("leave it out")),
            Problem::Model { .. } => Err(Error::invalid(
                "`--dtype` has no effect on a PyTorch problem",
            )
            .hint("change the types in its `get_inputs` and `Model`")),
        }
    }

    fn read_one(&self, file: &Path, problem: &Problem, linter: &Linter) -> Result<Candidate> {
        let source = fs::read_text(file)?;
        let mut kernel = Kernel::candidate(file, source, self.backend, problem)?;
        // The user's flags come last, so that they override ours.
        kernel.spec.flags.extend_from_slice(&self.flags);
        if !self.dtypes.is_empty() {
            kernel.spec.dtypes.clone_from(&self.dtypes);
        }
        // The linter sees some faults, such as races, that a run may happen not to show.
        let findings = super::lint(linter, &kernel);
        Ok(Candidate {
            findings: findings.iter().take(FINDING_LIMIT).map(describe).collect(),
            kernel,
        })
    }
}

impl Verification {
    /// Judges every candidate, and reports each verdict as soon as it is final.
    pub(crate) fn run(
        &self,
        judge: &Judge,
        mode: Mode,
        report: impl Fn(&CandidateVerdict) -> Result<()> + Sync,
    ) -> Result<Vec<CandidateVerdict>> {
        let uses_gpu = self
            .candidates
            .iter()
            .any(|candidate| candidate.kernel.is_for_gpu());
        if judge.sanitizes() && !uses_gpu {
            return Err(nothing_to_sanitize());
        }
        let examination = judge.examine(&self.problem);
        examination.check_sizes(&self.dims)?;
        // A thread that is making a suite may take up another candidate meanwhile, which would wait for
        // that same suite for ever. So the suites are made first.
        for candidate in &self.candidates {
            examination.prepare(&candidate.kernel)?;
        }
        if mode == Mode::Check {
            return judge_each(&self.candidates, |candidate| {
                let verdict = examination.check(&candidate.kernel)?;
                let verdict = candidate.conclude(verdict);
                report(&verdict)?;
                Ok(verdict)
            });
        }

        let checked = judge_each(&self.candidates, |candidate| {
            examination.check(&candidate.kernel)
        })?;
        // Timing needs the machine to itself, so it starts only when every check is done.
        let mut verdicts = Vec::new();
        for (candidate, verdict) in self.candidates.iter().zip(checked) {
            let verdict = examination.time(&candidate.kernel, &self.dims, verdict)?;
            let verdict = candidate.conclude(verdict);
            report(&verdict)?;
            verdicts.push(verdict);
        }
        Ok(verdicts)
    }
}

impl Candidate {
    fn conclude(&self, mut verdict: Verdict) -> CandidateVerdict {
        verdict.notes.extend_from_slice(&self.findings);
        if verdict.status == Status::Passed && verdict.ran == Ran::Interpreted {
            let note =
                "the interpreter runs one program at a time, so it shows no race between them";
            verdict.notes.push(note.to_owned());
        }
        CandidateVerdict {
            candidate: self.kernel.path.to_string_lossy().into_owned(),
            backend: self.kernel.spec.backend,
            verdict,
        }
    }
}

fn describe(finding: &Diagnostic) -> String {
    format!(
        "{}:{}:{}: {}[{}] {}",
        finding.path.display(),
        finding.line,
        finding.column,
        finding.severity.name(),
        finding.rule,
        text::one_line(&finding.message, usize::MAX)
    )
}
