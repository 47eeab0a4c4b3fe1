//! The formats in which `lint` and `validate` print diagnostics.

mod annotated;
mod github;
mod sarif;

use std::path::{Path, PathBuf};

use super::{Status, output};
use crate::config;
use crate::diagnostic::{Diagnostic, Severity};
use crate::error::Result;
use crate::fs;
use crate::lint::RuleSet;
use crate::text::{count, one_line};

#[derive(Debug, clap::Args)]
pub(super) struct Reporting {
    /// Fail on warnings too
    #[arg(long)]
    pub strict: bool,
    /// Also report speed and style
    #[arg(long)]
    pub advice: bool,
    /// How to print the findings
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// The same as `--format json`
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Format {
    Text,
    Concise,
    Json,
    Sarif,
    Github,
}

impl Reporting {
    pub(super) fn format(&self) -> Format {
        if self.json { Format::Json } else { self.format }
    }

    /// Prints the findings, and then a summary that ends with `subject`, such as "3 skills".
    pub(super) fn print(
        &self,
        findings: &[Diagnostic],
        subject: &str,
        is_strict: bool,
    ) -> Result<Status> {
        self.print_findings(findings, &RuleSet::default())?;
        self.print_summary(findings, subject);
        Ok(status(findings, least_failing(self.strict || is_strict)))
    }

    /// `rules` describe themselves in the formats that list them.
    pub(super) fn print_findings(&self, findings: &[Diagnostic], rules: &RuleSet) -> Result<()> {
        match self.format() {
            Format::Text => output::raw(annotated::render(findings).as_bytes()),
            Format::Concise => output::text(findings.iter().map(concise).collect::<String>()),
            Format::Github => output::text(github::render(findings, &Repository::around_here()?)),
            Format::Json => output::json(&findings),
            Format::Sarif => {
                output::json(&sarif::log(findings, rules, &Repository::around_here()?))
            }
        }
    }

    pub(super) fn print_summary(&self, findings: &[Diagnostic], subject: &str) {
        // The other formats are read by programs, which count for themselves.
        if !matches!(self.format(), Format::Text | Format::Concise) {
            return;
        }
        let errors = count(total(findings, Severity::Error), "error");
        let warnings = count(total(findings, Severity::Warning), "warning");
        let summary = format!("{errors}, {warnings} in {subject}");
        match findings
            .iter()
            .filter(|finding| finding.fix.is_some())
            .count()
        {
            0 => output::note(summary),
            fixable => output::note(format!("{summary}; `--fix` mends {fixable}")),
        }
    }
}

/// The least severity that makes a command fail.
pub(super) fn least_failing(is_strict: bool) -> Severity {
    if is_strict {
        Severity::Warning
    } else {
        Severity::Error
    }
}

pub(super) fn status(findings: &[Diagnostic], least_failing: Severity) -> Status {
    Status::findings_if(
        findings
            .iter()
            .any(|finding| finding.severity >= least_failing),
    )
}

/// A finding on one line, as compilers print theirs.
pub(super) fn concise(finding: &Diagnostic) -> String {
    format!(
        "{}:{}:{}: {}[{}] {}\n",
        finding.path.display(),
        finding.line,
        finding.column,
        finding.severity.name(),
        finding.rule,
        one_line(&finding.message, usize::MAX)
    )
}

fn total(findings: &[Diagnostic], severity: Severity) -> usize {
    findings
        .iter()
        .filter(|finding| finding.severity == severity)
        .count()
}

fn message_with_help(finding: &Diagnostic) -> String {
    match &finding.help {
        Some(help) => format!("{}\n{help}", finding.message),
        None => finding.message.clone(),
    }
}

/// A code host finds a file by its path from the top of the repository, wherever the command ran.
struct Repository {
    current: PathBuf,
    top: PathBuf,
}

impl Repository {
    fn around_here() -> Result<Self> {
        let current = std::env::current_dir()?;
        let top = config::repository_root(&current)
            .unwrap_or(&current)
            .to_owned();
        Ok(Self { current, top })
    }

    /// The path from the top, or an absolute one for a file outside.
    fn locate(&self, path: &Path) -> PathBuf {
        let absolute = fs::normalize(&self.current.join(path));
        absolute
            .strip_prefix(&self.top)
            .unwrap_or(&absolute)
            .to_owned()
    }
}
