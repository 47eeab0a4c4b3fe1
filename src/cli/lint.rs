//! `skills lint`

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::report::{self, Format, Reporting};
use super::{Status, output};
use crate::diagnostic::{Diagnostic, Severity};
use crate::error::{Error, Result};
use crate::fs::TEXT_LIMIT;
use crate::lint::{Fixing, KernelCoverage, Report};
use crate::target::StatedTarget;
use crate::text::count;
use crate::workspace::{BaselineUse, LintOptions, Workspace};

const EXAMPLES: &str = "Examples:
  skills lint
  skills lint kernel.py --target ascend@3.2
  skills lint answer.md --format json";

/// Check kernels against the rules of the skills
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub(super) struct Arguments {
    /// Files or folders; `-` reads standard input
    #[arg(default_value = ".")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    rules: RuleChoice,
    /// Apply the fixes that are certain
    #[arg(long, conflicts_with = "diff")]
    fix: bool,
    /// Show those fixes, and write nothing
    #[arg(long, conflicts_with_all = ["json", "format", "statistics", "coverage", "write_baseline"])]
    diff: bool,
    /// Run only these rules or skills
    #[arg(long, value_delimiter = ',', value_name = "RULE")]
    select: Vec<String>,
    /// Leave out these rules or skills
    #[arg(long, value_delimiter = ',', value_name = "RULE")]
    ignore: Vec<String>,
    /// Hide the findings that this file records
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Record today's findings in this file
    #[arg(long, value_name = "FILE", conflicts_with = "baseline")]
    write_baseline: Option<PathBuf>,
    /// Show only the findings that fail the command
    #[arg(long, short, conflicts_with = "advice")]
    quiet: bool,
    /// Count the findings of each rule instead of showing them
    #[arg(long)]
    statistics: bool,
    /// List the kernels that were read, and those passed over, instead of the findings
    #[arg(long, conflicts_with = "statistics")]
    coverage: bool,
    /// The name of the file that standard input stands for
    #[arg(long, value_name = "PATH")]
    stdin_filename: Option<PathBuf>,
    #[command(flatten)]
    reporting: Reporting,
}

#[derive(Debug, clap::Args)]
pub(super) struct RuleChoice {
    /// `cuda`, `hip`, `cpu`, `triton`, `ascend` or `glsl`, with a version or a chip if you like
    #[arg(long)]
    pub target: Option<StatedTarget>,
    /// Add the rules of the skills under this folder
    #[arg(long, value_name = "DIR")]
    from: Vec<PathBuf>,
}

impl RuleChoice {
    pub(super) fn workspace(&self) -> Result<Workspace> {
        Ok(super::workspace()?.with_skills_from(&self.from))
    }
}

pub(super) fn run(arguments: &Arguments) -> Result<Status> {
    let workspace = arguments.rules.workspace()?;
    let is_strict = arguments.reporting.strict || workspace.project().config.lint.strict;
    let least_failing = report::least_failing(is_strict);
    let report = match arguments.stdin_name() {
        Some(name) if arguments.fix => {
            return fix_stdin(&workspace, name, arguments, least_failing);
        }
        Some(name) => {
            workspace
                .lint_bytes(name, &read_stdin()?, &arguments.options())?
                .report
        }
        None => workspace.lint(&arguments.paths, &arguments.options())?,
    };
    for note in &report.notes {
        output::warning(note);
    }
    if arguments.diff {
        return print_diffs(&report);
    }
    if !report.diffs.is_empty() {
        output::note(format!("fixed {}", count(report.diffs.len(), "file")));
    }
    print(&workspace, &report, arguments, least_failing)?;
    arguments
        .reporting
        .print_summary(&report.findings, &subject(&report));
    Ok(status(&report, least_failing))
}

impl Arguments {
    /// The name to give standard input, if that is what to lint.
    fn stdin_name(&self) -> Option<&Path> {
        // Editors pass the name and no `-`, as they do to other linters.
        let is_named = self.stdin_filename.is_some() && self.paths == [Path::new(".")];
        if !is_named && self.paths != [Path::new("-")] {
            return None;
        }
        Some(self.stdin_filename.as_deref().unwrap_or("<stdin>".as_ref()))
    }

    fn options(&self) -> LintOptions {
        let fixing = match (self.fix, self.diff) {
            (true, _) => Fixing::Write,
            (_, true) => Fixing::Diff,
            _ => Fixing::Off,
        };
        let baseline = match (&self.write_baseline, &self.baseline) {
            (Some(file), _) => BaselineUse::Write(file.clone()),
            (_, Some(file)) => BaselineUse::Read(file.clone()),
            _ => BaselineUse::Configured,
        };
        LintOptions {
            target: self.rules.target.clone(),
            advice: self.reporting.advice,
            select: self.select.clone(),
            ignore: self.ignore.clone(),
            fixing,
            baseline,
        }
    }
}

fn read_stdin() -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    // One byte past the limit is enough for the linter to refuse it.
    std::io::stdin()
        .take(TEXT_LIMIT + 1)
        .read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Works as a filter: the text goes to stdout, so the findings go to stderr.
fn fix_stdin(
    workspace: &Workspace,
    name: &Path,
    arguments: &Arguments,
    least_failing: Severity,
) -> Result<Status> {
    let bytes = read_stdin()?;
    let checked = workspace.lint_bytes(name, &bytes, &arguments.options())?;
    output::file(&checked.fixed.unwrap_or(bytes))?;
    for finding in &checked.report.findings {
        output::note(report::concise(finding).trim_end());
    }
    Ok(status(&checked.report, least_failing))
}

fn status(report: &Report, least_failing: Severity) -> Status {
    if report.crashed_on.is_empty() {
        report::status(&report.findings, least_failing)
    } else {
        Status::Failed
    }
}

fn print_diffs(report: &Report) -> Result<Status> {
    // The diffs are printable already, and must keep their line ends.
    output::raw(report.diffs.concat().as_bytes())?;
    Ok(Status::findings_if(!report.diffs.is_empty()))
}

fn print(
    workspace: &Workspace,
    report: &Report,
    arguments: &Arguments,
    least_failing: Severity,
) -> Result<()> {
    let format = arguments.reporting.format();
    let is_table = arguments.coverage || arguments.statistics;
    if is_table && matches!(format, Format::Sarif | Format::Github) {
        let error = Error::invalid("`--coverage` and `--statistics` print only text or JSON");
        return Err(error.hint("leave out `--format`, or use `--json`"));
    }
    if arguments.coverage {
        return print_coverage(&report.kernels, format);
    }
    let mut failing = Vec::new();
    let mut shown = &report.findings;
    if arguments.quiet {
        for finding in &report.findings {
            if finding.severity >= least_failing || report.crashed_on.contains(&finding.path) {
                failing.push(finding.clone());
            }
        }
        shown = &failing;
    }
    if arguments.statistics {
        return print_statistics(shown, format);
    }
    arguments
        .reporting
        .print_findings(shown, workspace.rules()?)
}

fn print_coverage(kernels: &[KernelCoverage], format: Format) -> Result<()> {
    if format == Format::Json {
        return output::json(&kernels);
    }
    let mut rows = Vec::new();
    for kernel in kernels {
        let outcome = match &kernel.reason {
            Some(reason) => format!("passed over: {reason}"),
            None => "read".to_owned(),
        };
        let place = format!("{}:{}", kernel.path.display(), kernel.line);
        rows.push([place, kernel.kernel.clone(), outcome]);
    }
    output::table(&rows)
}

#[derive(Serialize)]
struct Tally<'a> {
    rule: &'a str,
    severity: Severity,
    count: usize,
}

fn print_statistics(findings: &[Diagnostic], format: Format) -> Result<()> {
    let mut counts = BTreeMap::new();
    for finding in findings {
        *counts
            .entry((finding.rule.as_str(), finding.severity))
            .or_default() += 1;
    }
    let mut tallies: Vec<_> = counts
        .into_iter()
        .map(|((rule, severity), count)| Tally {
            rule,
            severity,
            count,
        })
        .collect();
    tallies.sort_by_key(|tally| Reverse((tally.severity, tally.count)));
    if format == Format::Json {
        return output::json(&tallies);
    }
    let mut rows = Vec::new();
    for Tally {
        rule,
        severity,
        count,
    } in tallies
    {
        rows.push([
            count.to_string(),
            severity.name().to_owned(),
            rule.to_owned(),
        ]);
    }
    output::table(&rows)
}

/// What the run covered, so that "0 errors" cannot hide that nothing was read.
fn subject(report: &Report) -> String {
    let read = report.kernels.iter().filter(|kernel| kernel.read).count();
    let mut parts = vec![
        count(report.files, "file"),
        format!("{} read", count(read, "kernel")),
    ];
    if read < report.kernels.len() {
        let passed_over = report.kernels.len() - read;
        parts.push(format!("{passed_over} passed over (`--coverage` says why)"));
    }
    if report.hidden > 0 {
        parts.push(format!(
            "{} in the baseline",
            count(report.hidden, "finding")
        ));
    }
    parts.join("; ")
}
