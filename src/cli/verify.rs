//! `skills verify`

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;

use super::judging::{self, Judging, in_parallel};
use super::{Status, output, variable};
use crate::config::Project;
use crate::error::Result;
use crate::fixture::{Backend, Dtype};
use crate::fs;
use crate::lint::{self, Linter, RuleSet};
use crate::registry::Registry;
use crate::verify::{self, Kernel, Problem, Ran, Verdict};

/// Judge your own kernels against a problem
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  skills verify softmax.cpp --problem reduce/softmax\n  skills verify a.py b.py --problem problem.py --bench"
)]
pub(super) struct Arguments {
    #[arg(required = true, value_name = "CANDIDATE")]
    candidates: Vec<PathBuf>,
    /// A KernelBench file, or a fixture such as `reduce/softmax`
    #[arg(long)]
    problem: String,
    /// What runs the kernel; by default, what its file suggests
    #[arg(long, value_enum)]
    backend: Option<Backend>,
    /// Check only the problem's own shape
    #[arg(long)]
    fixed_shapes: bool,
    /// The working types to check a fixture in
    #[arg(long, value_enum, value_delimiter = ',')]
    dtype: Vec<Dtype>,
    /// A size for `--bench`
    #[arg(long = "var", value_name = "DIM=SIZE", value_parser = variable, requires = "bench")]
    variables: Vec<(String, String)>,
    /// One more flag for the C++ or CUDA compiler
    #[arg(long = "flag", value_name = "FLAG", allow_hyphen_values = true)]
    flags: Vec<String>,
    #[command(flatten)]
    judging: Judging,
}

#[derive(Serialize)]
struct Row {
    candidate: String,
    backend: Backend,
    #[serde(flatten)]
    verdict: Verdict,
}

pub(super) fn run(arguments: &Arguments) -> Result<Status> {
    let project = Project::find()?;
    let problem = Problem::find(&arguments.problem, &Registry::new(&project, &[])?)?;
    let rules = RuleSet::load(&Registry::for_rules(&project, &[])?);
    let linter = Linter::new(
        &rules,
        &project.config.lint,
        &project.root,
        lint::Options::default(),
    )?;
    let read = |path: &PathBuf| {
        let mut kernel =
            Kernel::candidate(path, fs::read_text(path)?, arguments.backend, &problem)?;
        kernel.spec.flags.extend(arguments.flags.iter().cloned());
        if !arguments.dtype.is_empty() {
            kernel.spec.dtypes.clone_from(&arguments.dtype);
        }
        Ok(kernel)
    };
    let kernels = arguments
        .candidates
        .iter()
        .map(read)
        .collect::<Result<Vec<_>>>()?;
    let (judging, dims) = (&arguments.judging, judging::dims(&arguments.variables)?);
    let judge = judging.judge(arguments.fixed_shapes)?;
    let examination = judge.examine(&problem);
    // The linter sees some faults, such as races, that a run may happen not to show.
    let findings = |kernel: &Kernel| {
        let target = linter.stated_or(kernel.spec.backend.target());
        let findings = linter
            .with(lint::Options {
                target,
                advice: false,
            })
            .check(&kernel.path, &kernel.text);
        (
            kernel.path.clone(),
            findings
                .iter()
                .take(5)
                .map(|finding| super::report::concise(finding).trim_end().to_owned())
                .collect::<Vec<_>>(),
        )
    };
    let findings: BTreeMap<_, _> = kernels.iter().map(findings).collect();
    let row = |kernel: &Kernel, mut verdict: Verdict| {
        verdict.notes.extend(findings[&kernel.path].iter().cloned());
        if verdict.status == verify::Status::Passed && verdict.ran == Ran::Interpreted {
            verdict.notes.push(
                "the interpreter runs one program at a time, so it shows no race between them"
                    .into(),
            );
        }
        let candidate = kernel.path.to_string_lossy().into_owned();
        judging.show(&candidate, &verdict).map(|()| Row {
            candidate,
            backend: kernel.spec.backend,
            verdict,
        })
    };
    let rows: Vec<Row> = if judging.bench {
        let verdicts = in_parallel(&kernels, |kernel| examination.check(kernel))?;
        kernels
            .iter()
            .zip(verdicts)
            .map(|(kernel, verdict)| row(kernel, examination.time(kernel, &dims, verdict)?))
            .collect::<Result<_>>()?
    } else {
        in_parallel(&kernels, |kernel| row(kernel, examination.check(kernel)?))?
    };
    if judging.json {
        output::json(&rows)?;
    }
    let status = |row: &Row| match row.verdict.status {
        verify::Status::Passed => Status::Clean,
        verify::Status::Failed => Status::Findings,
        verify::Status::Skipped => Status::Failed,
    };
    Ok(rows.iter().map(status).max().unwrap_or(Status::Clean))
}
