//! `skills lint`

use std::io::Read;
use std::path::PathBuf;

use super::report::Reporting;
use super::{Status, output};
use crate::config::Project;
use crate::error::Result;
use crate::fs::Text;
use crate::lint::{Fixing, Linter, Options, RuleSet};
use crate::registry::Registry;
use crate::target::StatedTarget;
use crate::text::count;

/// Check kernels against the rules of the skills
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  skills lint\n  skills lint kernel.py --target ascend@3.2\n  skills lint answer.md --format json"
)]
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
    #[arg(long)]
    diff: bool,
    /// Run only these rules or skills
    #[arg(long, value_delimiter = ',', value_name = "RULE")]
    select: Vec<String>,
    /// Leave out these rules or skills
    #[arg(long, value_delimiter = ',', value_name = "RULE")]
    ignore: Vec<String>,
    /// The name of the file that standard input stands for
    #[arg(long, value_name = "PATH", default_value = "<stdin>")]
    stdin_filename: PathBuf,
    #[command(flatten)]
    reporting: Reporting,
}

#[derive(Debug, clap::Args)]
pub(super) struct RuleChoice {
    /// `cuda`, `cpu`, `triton`, `ascend` or `glsl`, with a version if you like: `ascend@3.2`
    #[arg(long)]
    pub target: Option<StatedTarget>,
    /// Add the rules of the skills under this folder
    #[arg(long, value_name = "DIR")]
    from: Vec<PathBuf>,
}

impl RuleChoice {
    pub(super) fn load(&self, project: &Project) -> Result<RuleSet> {
        Ok(RuleSet::load(&Registry::for_rules(project, &self.from)?))
    }
}

pub(super) fn run(arguments: &Arguments) -> Result<Status> {
    let mut project = super::workspace()?.project().clone();
    let rules = arguments.rules.load(&project)?;
    let config = &mut project.config.lint;
    if !arguments.select.is_empty() {
        config.select.clone_from(&arguments.select);
    }
    config.ignore.extend(arguments.ignore.iter().cloned());
    let options = Options {
        target: arguments.rules.target.clone(),
        advice: arguments.reporting.advice,
    };
    let linter = Linter::new(&rules, config, &project.root, options)?;
    let fixing = match (arguments.fix, arguments.diff) {
        (true, _) => Fixing::Write,
        (_, true) => Fixing::Diff,
        _ => Fixing::Off,
    };

    let mut report = if arguments.paths == [PathBuf::from("-")] {
        let mut bytes = Vec::new();
        std::io::stdin().read_to_end(&mut bytes)?;
        let (report, fixed) =
            linter.check_text(&arguments.stdin_filename, &Text::decode(&bytes), fixing)?;
        if fixing == Fixing::Write {
            output::raw(&fixed.unwrap_or(bytes))?;
            report
                .findings
                .iter()
                .for_each(|finding| output::note(super::report::concise(finding).trim_end()));
            return Ok(Status::findings_if(
                report
                    .findings
                    .iter()
                    .any(crate::diagnostic::Diagnostic::is_error),
            ));
        }
        report
    } else {
        linter.check_paths(&arguments.paths, fixing)?
    };
    if fixing == Fixing::Diff {
        output::raw(report.diffs.concat().as_bytes())?;
        return Ok(Status::findings_if(!report.diffs.is_empty()));
    }
    if !report.diffs.is_empty() {
        output::note(format!("fixed {}", count(report.diffs.len(), "file")));
    }
    // A rule that does not load would otherwise stop protecting the project without anyone noticing.
    report.findings.splice(0..0, rules.problems.iter().cloned());
    arguments.reporting.print(
        &report.findings,
        &count(report.files, "file"),
        config.strict,
    )
}
