//! `skills install`

use super::Status;
use super::add::{self, Choice};
use super::installing::Installing;
use crate::error::{Error, Result};
use crate::install::{self, Goal, State};

/// Restore exactly what the lock file records; with a source, the same as `add`
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  skills install --frozen")]
pub(super) struct Arguments {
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
    if let Some(source) = &arguments.source {
        return add::add(source, &arguments.choice, installing);
    }
    let store = installing.store()?;
    let outcomes = install::sync(
        &store,
        &[],
        if arguments.frozen {
            Goal::RestoreFrozen
        } else {
            Goal::Restore
        },
        installing.policy(),
    )?;
    if !store.has_lock() {
        return Err(Error::new("there is no lock file here").hint("`skills add SOURCE` starts one"));
    }
    if arguments.frozen {
        installing.report(&outcomes, |state| {
            matches!(
                state,
                State::Edited | State::Outdated | State::Gone | State::Unlocked
            )
        })
    } else {
        installing.report(&outcomes, |state| {
            matches!(state, State::Outdated | State::Gone)
        })
    }
}
