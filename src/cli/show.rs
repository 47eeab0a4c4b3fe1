//! `skills show`

use std::path::PathBuf;

use super::{Status, output};
use crate::error::{Error, Result};
use crate::fs;
use crate::prompt::Overview;

/// Print a skill with its rules and fixtures, or one of its files
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  skills show split-k
  skills show reduce fixtures/softmax/softmax.cu")]
pub(super) struct Arguments {
    /// A name, or `name@version`
    name: String,
    /// A file of the skill
    #[arg(conflicts_with = "json")]
    file: Option<PathBuf>,
    /// Look among the skills under this folder instead
    #[arg(long, value_name = "DIR")]
    from: Vec<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn run(arguments: &Arguments) -> Result<Status> {
    let workspace = super::workspace()?.with_skills_from(&arguments.from);
    let skill = workspace.skill(&arguments.name)?;
    // A description that YAML has cut short would otherwise pass for the whole one.
    for flaw in &skill.flaws {
        output::warning(Error::from(flaw.clone()));
    }
    match &arguments.file {
        Some(file) => {
            let bytes = skill.location.read(file, fs::TEXT_LIMIT)?;
            output::file(&bytes)?;
        }
        None if arguments.json => output::json(&Overview::of(skill))?,
        None => output::text(Overview::of(skill))?,
    }
    Ok(Status::Clean)
}
