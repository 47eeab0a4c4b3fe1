//! `skills remove`

use super::installing::Installing;
use super::{Status, output};
use crate::error::{Error, Result};
use crate::install;

/// Remove installed skills
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  skills remove cuda-c-api")]
pub(super) struct Arguments {
    /// Skills, or the source that they came from
    names: Vec<String>,
    /// More skills; `*` is all
    #[arg(short, long, num_args = 1.., value_name = "NAME")]
    skill: Vec<String>,
    /// Remove them only for these agents
    #[arg(short, long, num_args = 1..)]
    agent: Vec<String>,
    /// Remove every skill in the lock file
    #[arg(long, conflicts_with_all = ["names", "skill"])]
    all: bool,
    #[command(flatten)]
    installing: Installing,
}

pub(super) fn run(arguments: &Arguments) -> Result<Status> {
    let mut names = arguments.names.clone();
    names.extend_from_slice(&arguments.skill);
    if arguments.all {
        names.push(install::EVERY.to_owned());
    }
    if names.is_empty() {
        return Err(Error::invalid("no skill was named")
            .hint("name some, or pass `--all`; `skills list` shows them"));
    }
    let installing = &arguments.installing;
    let store = installing.store()?;
    let policy = installing.policy();
    let outcomes = install::remove(&store, &names, &arguments.agent, policy)?;
    // The skills that stay may have required one that went.
    for line in install::unmet_requirements(&store) {
        output::warning(line);
    }
    installing.report(&outcomes)
}
