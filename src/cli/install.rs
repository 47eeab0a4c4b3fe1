//! `skills install`

use super::Status;
use super::add::{self, Choice};
use super::installing::{self, Installing};
use crate::error::Result;
use crate::install::{self, Goal, SyncRequest};

/// Restore exactly what the lock file records; with a source, the same as `add`
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  skills install --frozen")]
pub(super) struct Arguments {
    /// A source to add skills from
    source: Option<String>,
    /// Fail, and change nothing, if any skill differs from the lock
    #[arg(long, conflicts_with = "source")]
    frozen: bool,
    #[command(flatten)]
    choice: Choice,
    #[command(flatten)]
    installing: Installing,
}

pub(super) fn run(arguments: &Arguments) -> Result<Status> {
    let installing = &arguments.installing;
    // In npm `skills`, `install` is another name for `add`.
    if let Some(source) = &arguments.source {
        return add::add(source, &arguments.choice, installing);
    }
    add::warn_of_idle_flags(&arguments.choice, installing);
    let goal = if arguments.frozen {
        Goal::RestoreFrozen
    } else {
        Goal::Restore
    };
    let request = SyncRequest {
        goal,
        names: &[],
        agents: &arguments.choice.agent,
    };
    let store = installing.store()?;
    let outcomes = install::sync(&store, request, installing.policy())?;
    let status = installing.report(&outcomes)?;
    Ok(status.max(installing::drift(goal, &outcomes)))
}
