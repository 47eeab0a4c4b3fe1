//! `install`, `check` and `update`: going through a lock, and fetching each source once.

use rayon::prelude::*;

use super::installation::Installation;
use super::outcome::{Outcome, State};
use super::reconcile::Reconciler;
use super::store::Store;
use super::transaction::{Step, Transaction};
use super::upstream::{self, Version};
use super::{Effect, Policy};
use crate::config::Project;
use crate::error::{Error, Result};
use crate::source::redacted;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Goal {
    /// Put back exactly what the lock records.
    Restore,
    /// The same, but only if nothing at all has drifted, and without touching the lock.
    RestoreFrozen,
    /// Say what differs, here and upstream.
    Check,
    /// Say what differs here, without the network.
    CheckOffline,
    Update,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct SyncRequest<'a> {
    pub goal: Goal,
    /// The skills to work on; all of the lock's if empty.
    pub names: &'a [String],
    /// Agents to restore for besides the lock's; those that are present if empty.
    pub agents: &'a [String],
}

/// Whose skills the user asked for.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Scopes {
    pub project: bool,
    pub user: bool,
}

impl Goal {
    pub(super) fn is_restore(self) -> bool {
        matches!(self, Self::Restore | Self::RestoreFrozen)
    }

    pub(super) fn is_check(self) -> bool {
        matches!(self, Self::Check | Self::CheckOffline)
    }

    /// Whether a skill left in this state means that the command's answer is no.
    pub(crate) fn is_drift(self, state: State) -> bool {
        match state {
            State::Gone | State::Outdated => true,
            // A plain `install` or `update` is content to leave the user's changes alone.
            State::Edited | State::Missing | State::Unlocked => {
                self.is_check() || self == Self::RestoreFrozen
            }
            _ => false,
        }
    }
}

/// The stores that `check` or `update` works on. It is an error if none has one of the `names`.
pub(crate) fn stores_to_sync(
    project: &Project,
    scopes: Scopes,
    names: &[String],
) -> Result<Vec<Store>> {
    let project_store = Store::project(project)?;
    let mut wanted = scopes;
    // As with npm `skills`, a name is looked for everywhere, and no name means the nearest lock.
    if !scopes.project && !scopes.user {
        wanted.project = true;
        wanted.user = !names.is_empty() || !project_store.has_lock();
    }
    let mut stores = Vec::new();
    if wanted.project {
        stores.push(project_store);
    }
    if wanted.user {
        stores.push(Store::user()?);
    }
    // In the home folder, the project's store is the user's.
    stores.dedup_by_key(|store| store.scope);
    stores.retain(Store::has_lock);
    check_names(&stores, names)?;
    Ok(stores)
}

fn check_names(stores: &[Store], names: &[String]) -> Result<()> {
    if names.is_empty() {
        return Ok(());
    }
    let mut locked = Vec::new();
    for store in stores {
        locked.extend(store.lock()?.skills.into_keys());
    }
    for name in names {
        if !has_name(&locked, name) {
            let known = locked.iter().map(String::as_str);
            let hint = "`skills list` shows them";
            return Err(Error::unknown(
                "installed skill",
                &redacted(name),
                known,
                hint,
            ));
        }
    }
    Ok(())
}

pub(crate) fn sync(
    store: &Store,
    request: SyncRequest,
    mut policy: Policy,
) -> Result<Vec<Outcome>> {
    if request.goal.is_check() {
        policy.effect = Effect::DryRun;
    }
    let transaction = Transaction::begin(store, policy)?;
    // Asked only now, since finishing an interrupted `add` may have written the first lock.
    if !store.has_lock() {
        return Err(
            Error::not_found("there is no lock file here").hint("`skills add SOURCE` starts one")
        );
    }
    let mut steps = decide(&transaction, request)?;
    // `update` works on the lock alone, and has nothing to say of a skill that has left it.
    if request.names.is_empty() && request.goal != Goal::Update {
        for name in transaction.inventory.unlocked().into_keys() {
            let reason = "the lock no longer has it; `skills remove` removes it";
            steps.push(Step::report(name, State::Unlocked, reason));
        }
    }
    // The steps came by source, and a report reads better by name.
    steps.sort_by(|a, b| a.outcome.name.cmp(&b.outcome.name));

    let has_trouble = steps
        .iter()
        .map(|step| step.outcome.status)
        .any(|status| status == State::Failed || request.goal.is_drift(status));
    // Dropping the transaction throws away what was staged.
    if request.goal == Goal::RestoreFrozen && has_trouble {
        return Ok(steps.into_iter().map(abandon).collect());
    }
    transaction.commit(steps)
}

/// The step for each locked skill that the request names.
fn decide(transaction: &Transaction, request: SyncRequest) -> Result<Vec<Step>> {
    let inventory = &transaction.inventory;
    let reconciler = Reconciler::new(transaction, request)?;
    let mut steps = Vec::new();
    let mut installations = Vec::new();
    for (name, entry) in &inventory.lock.skills {
        if !request.names.is_empty() && !has_name(request.names, name) {
            continue;
        }
        match Installation::locked(inventory, name, entry) {
            Ok(installation) => installations.push(installation),
            Err(error) => {
                let failure = Outcome::failed(name, error);
                steps.push(failure.into());
            }
        }
    }

    // What the disk can settle is settled first, so that a store in order needs no network.
    let offline: Vec<Option<Step>> = installations
        .par_iter()
        .map(|installation| reconciler.without_source(installation))
        .collect();
    let mut undecided = Vec::new();
    for (installation, step) in installations.iter().zip(offline) {
        match step {
            Some(step) => steps.push(step),
            None => undecided.push(installation),
        }
    }

    let version = if request.goal.is_restore() {
        Version::Locked
    } else {
        Version::Newest
    };
    // One source at a time, so that two never ask for credentials at once.
    for group in upstream::group_by_source(undecided, version) {
        let catalog = group.fetch(transaction);
        let decided = group
            .installations
            .par_iter()
            .map(|installation| reconciler.with_source(installation, catalog.as_ref()));
        steps.par_extend(decided);
    }
    Ok(steps)
}

/// The outcome of a step that is not carried out after all.
fn abandon(step: Step) -> Outcome {
    if step.outcome.status != State::Installed {
        return step.outcome;
    }
    let reason = "not restored, because another skill has drifted";
    Outcome::because(&step.outcome.name, State::Missing, reason)
}

fn has_name(names: &[String], wanted: &str) -> bool {
    names.iter().any(|name| name.eq_ignore_ascii_case(wanted))
}
