//! `skills show`

use std::path::PathBuf;

use super::{Status, output};
use crate::config::Project;
use crate::error::Result;
use crate::prompt::Overview;
use crate::registry::Registry;
use crate::search::Index;

/// Print a skill with its rules and fixtures, or one of its files
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  skills show split-k\n  skills show reduce fixtures/softmax/softmax.cu"
)]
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
    let skill =
        Index::open(&Registry::new(&Project::find()?, &arguments.from)?)?.find(&arguments.name)?;
    skill
        .flaws
        .iter()
        .for_each(|flaw| output::warning(crate::error::Error::from(flaw.clone())));
    match &arguments.file {
        Some(file) => output::text(skill.location.read_text(file)?),
        None if arguments.json => output::json(&Overview::of(skill)),
        None => output::text(Overview::of(skill)),
    }
    .map(|()| Status::Clean)
}
