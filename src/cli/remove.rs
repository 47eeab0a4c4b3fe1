//! `skills remove`

use super::Status;
use super::installing::Installing;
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
    let (installing, names) = (
        &arguments.installing,
        [&arguments.names[..], &arguments.skill].concat(),
    );
    let is_all = arguments.all || names.iter().any(|name| name == "*");
    if names.is_empty() && !is_all {
        return Err(Error::new("no skill was named")
            .hint("name some, or pass `--all`; `skills list` shows them"));
    }
    let store = installing.store()?;
    let outcomes = install::remove(
        &store,
        (!is_all).then_some(&names),
        &arguments.agent,
        installing.policy(),
    )?;
    store
        .unmet_requirements()
        .iter()
        .for_each(super::output::warning);
    installing.report(&outcomes, |_| false)
}
