//! `skills update` and `skills check`

use super::installing::{self, Installing};
use super::{Status, output};
use crate::config::Project;
use crate::error::{Error, Result};
use crate::install::{self, Effect, Goal, Outcome, Policy, State, Store};

/// Take the newest version of installed skills, and show what changed
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  skills update cuda-c-api --dry-run")]
pub(super) struct Update {
    names: Vec<String>,
    /// Work on the project's skills
    #[arg(short, long)]
    project: bool,
    #[command(flatten)]
    installing: Installing,
}

/// Say which installed skills are edited, missing or outdated, and change nothing
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  skills check --offline")]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub(super) struct Check {
    names: Vec<String>,
    /// Work on the user's skills
    #[arg(short, long)]
    global: bool,
    /// Work on the project's skills
    #[arg(short, long)]
    project: bool,
    /// Compare only the files with the lock
    #[arg(long)]
    offline: bool,
    #[arg(short, long, hide = true)]
    yes: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn update(arguments: &Update) -> Result<Status> {
    let installing = &arguments.installing;
    super::clean_up_on_interrupt();
    let outcomes = sync(
        &arguments.names,
        [arguments.project, installing.global],
        Goal::Update,
        installing.policy(),
    )?;
    installing.report(&outcomes, |state| state == State::Gone)
}

pub(super) fn check(arguments: &Check) -> Result<Status> {
    let policy = Policy {
        effect: Effect::DryRun,
        is_forced: false,
        is_interactive: installing::is_interactive(),
    };
    let outcomes = sync(
        &arguments.names,
        [arguments.project, arguments.global],
        if arguments.offline {
            Goal::CheckOffline
        } else {
            Goal::Check
        },
        policy,
    )?;
    installing::print(&outcomes, arguments.json, |state| {
        !matches!(state, State::Unchanged | State::Skipped)
    })
}

/// With neither scope flagged: both for named skills, else the project's if it has a lock.
fn sync(names: &[String], flagged: [bool; 2], goal: Goal, policy: Policy) -> Result<Vec<Outcome>> {
    let stores = [Store::project(&Project::find()?)?, Store::user()?];
    let chosen = match flagged {
        [false, false] if names.is_empty() => [stores[0].has_lock(), !stores[0].has_lock()],
        [false, false] => [true, true],
        flagged => flagged,
    };
    let chosen = [
        chosen[0],
        chosen[1] && !(chosen[0] && stores[0].scope == stores[1].scope),
    ];
    let stores: Vec<_> = stores
        .iter()
        .zip(chosen)
        .filter(|(store, is_chosen)| *is_chosen && store.has_lock())
        .map(|(store, _)| store)
        .collect();
    let locks = stores
        .iter()
        .map(|store| store.lock())
        .collect::<Result<Vec<_>>>()?;
    let known = || {
        locks
            .iter()
            .flat_map(|lock| lock.skills.keys())
            .map(String::as_str)
    };
    if let Some(unknown) = names
        .iter()
        .find(|name| !known().any(|known| known.eq_ignore_ascii_case(name)))
    {
        return Err(Error::unknown(
            "installed skill",
            unknown,
            known(),
            "`skills list` shows them",
        ));
    }
    known()
        .next()
        .is_none()
        .then(|| output::note("the lock file records no skill"));
    let mut outcomes = Vec::new();
    for store in stores {
        outcomes.extend(install::sync(store, names, goal, policy)?);
        store.unmet_requirements().iter().for_each(output::warning);
    }
    Ok(outcomes)
}
