//! `skills validate`

use std::path::PathBuf;

use super::report::Reporting;
use super::{Status, output};
use crate::config::Project;
use crate::diagnostic::Severity;
use crate::error::{Error, Result};
use crate::registry::Registry;
use crate::skill::Location;
use crate::text::count;
use crate::validate::{self, Format};

/// Check skills, with their links, rules, examples and fixtures
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  skills validate my-skill\n  skills validate --schema rule")]
pub(super) struct Arguments {
    /// Folders to search, or files of skills; the current folder by default
    paths: Vec<PathBuf>,
    /// Check the built-in skills
    #[arg(long)]
    builtin: bool,
    /// Print the JSON Schema of a kind of file instead
    #[arg(long, value_name = "KIND", exclusive = true)]
    schema: Option<Format>,
    #[command(flatten)]
    reporting: Reporting,
}

pub(super) fn run(arguments: &Arguments) -> Result<Status> {
    if let Some(format) = arguments.schema {
        return output::json(&format.schema()).map(|()| Status::Clean);
    }
    let registry = Registry::for_rules(&Project::find()?, &[])?;
    let here = [PathBuf::from(".")];
    let (mut locations, problems) =
        validate::locate(if arguments.paths.is_empty() && !arguments.builtin {
            &here
        } else {
            &arguments.paths
        })?;
    if let Some(folder) = arguments
        .paths
        .iter()
        .find(|path| path.is_dir())
        .filter(|_| locations.is_empty())
    {
        return Err(
            Error::new(format!("there is no SKILL.md under `{}`", folder.display()))
                .hint("`skills init NAME` writes one"),
        );
    }
    locations.extend(Location::builtin().filter(|_| arguments.builtin));
    let mut report = validate::validate(locations, &registry)?;
    report.findings.extend(problems);
    report
        .findings
        .retain(|finding| finding.severity > Severity::Advice || arguments.reporting.advice);
    arguments
        .reporting
        .print(&report.findings, &count(report.skills, "skill"), false)
}
