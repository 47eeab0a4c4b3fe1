//! `install`, `check` and `update`: comparing the lock with the shelves and with the sources.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use rayon::prelude::*;

use super::catalog::{Catalog, Depth, Offer};
use super::contents::Contents;
use super::fetch::{Fetched, Need};
use super::place::Package;
use super::store::{self, Occupant, Store};
use super::transaction::{Change, Effect, Transaction};
use super::{Outcome, Policy, State};
use crate::error::{Error, Result};
use crate::lockfile::Entry;
use crate::skill::{self, Location, Skill};
use crate::source::Source;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Goal {
    /// Put back exactly what the lock records.
    Restore,
    /// The same, but only if nothing at all has drifted.
    RestoreFrozen,
    /// Say what differs, here and upstream.
    Check,
    /// Say what differs here, without the network.
    CheckOffline,
    Update,
}

struct Locked<'a> {
    name: &'a str,
    entry: Entry,
    /// How the shelves compare with the lock.
    state: State,
}

/// Works on the named skills of the lock, or on all.
pub fn sync(store: &Store, names: &[String], goal: Goal, policy: Policy) -> Result<Vec<Outcome>> {
    let effect = if matches!(goal, Goal::Check | Goal::CheckOffline) {
        Effect::DryRun
    } else {
        policy.effect
    };
    let transaction = Transaction::begin(store, effect)?;
    let is_restore = matches!(goal, Goal::Restore | Goal::RestoreFrozen);
    let wanted = transaction.lock.skills.par_iter().filter(|(name, _)| {
        names.is_empty() || names.iter().any(|wanted| wanted.eq_ignore_ascii_case(name))
    });
    let all: Vec<Locked> = wanted
        .map(|(name, entry)| inspect(store, name, entry))
        .collect::<Result<_>>()?;

    let (mut results, mut by_source) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
    for locked in &all {
        let entry = &locked.entry;
        if entry.source_type == "node_modules" {
            results.push((
                Outcome::because(locked.name, State::Skipped, "it comes with an npm package"),
                None,
            ));
        } else if goal == Goal::CheckOffline
            || is_restore
                && !(goal == Goal::RestoreFrozen && entry.source_type == "local")
                && (locked.state == State::Unchanged
                    || locked.state == State::Edited && !policy.is_forced)
        {
            results.push((local_outcome(locked), None));
        } else {
            let commit = entry.commit.as_deref().filter(|_| is_restore);
            by_source
                .entry((
                    &entry.source_type,
                    &entry.source,
                    &entry.source_url,
                    &entry.reference,
                    commit,
                ))
                .or_default()
                .push(locked);
        }
    }
    for ((.., commit), group) in by_source {
        let names: Vec<_> = group.iter().map(|locked| locked.name.to_owned()).collect();
        let need = Need {
            commit,
            names: &names,
            is_interactive: policy.is_interactive,
        };
        let open = || {
            let catalog = Catalog::new(
                Fetched::new(&Source::of_entry(&group[0].entry, &store.base)?, need)?,
                Depth::Full,
            )?;
            let folders: Vec<_> = group
                .iter()
                .filter_map(|locked| Some(find(&catalog, locked)?.skill.location.folder()))
                .collect();
            catalog.fetched.complete(&folders).map(|()| catalog)
        };
        let catalog = open();
        let reconcile = |locked: &&Locked| {
            let result = catalog
                .as_ref()
                .map_err(Error::clone)
                .and_then(|catalog| reconcile(&transaction, catalog, locked, goal, policy));
            result.unwrap_or_else(|error| (Outcome::failed(locked.name, &error), None))
        };
        results.par_extend(group.par_iter().map(reconcile));
    }
    if names.is_empty() && goal != Goal::Update {
        let locked = all
            .iter()
            .map(|locked| store::folder_of(locked.name, &locked.entry))
            .collect::<Result<BTreeSet<_>>>()?;
        let is_here = |folder: &&String| {
            store
                .shelves
                .iter()
                .any(|shelf| shelf.exists && shelf.path.join(folder).exists())
        };
        let unlocked = store
            .receipts
            .keys()
            .filter(|folder| !locked.contains(*folder))
            .filter(is_here);
        results.extend(unlocked.map(|folder| {
            (
                Outcome::because(
                    folder,
                    State::Unlocked,
                    "the lock no longer has it; `skills remove` removes it",
                ),
                None,
            )
        }));
    }
    results.sort_by(|(a, _), (b, _)| a.name.cmp(&b.name));
    let (mut outcomes, changes): (Vec<Outcome>, Vec<Option<Change>>) = results.into_iter().unzip();
    drop(all);
    if goal == Goal::RestoreFrozen
        && outcomes.iter().any(|outcome| {
            !matches!(
                outcome.status,
                State::Installed | State::Unchanged | State::Skipped
            )
        })
    {
        let undone = outcomes
            .iter_mut()
            .filter(|outcome| outcome.status == State::Installed);
        undone.for_each(|outcome| {
            *outcome = Outcome::because(
                &outcome.name,
                State::Missing,
                "not restored, because another skill has drifted",
            );
        });
        return Ok(outcomes);
    }
    transaction
        .commit(changes.into_iter().flatten().collect())
        .map(|()| outcomes)
}

fn inspect<'a>(store: &Store, name: &'a str, entry: &Entry) -> Result<Locked<'a>> {
    let (entry, folder) = (
        store.with_agents(name, entry)?,
        store::folder_of(name, entry)?,
    );
    let mut state = State::Unchanged;
    for shelf in store.layout(&entry, &folder).into_keys() {
        match store.occupant(shelf, &folder)? {
            Some(occupant) if !store.is_untouched(shelf, &folder, &occupant, Some(&entry)) => {
                state = State::Edited
            }
            Some(Occupant::Folder { digest, .. })
                if entry.digest.as_ref().is_none_or(|locked| *locked == digest) => {}
            // Untouched, and of another version than the lock's.
            None | Some(Occupant::Folder { .. }) if state != State::Edited => {
                state = State::Missing
            }
            _ => {}
        }
    }
    Ok(Locked { name, entry, state })
}

fn local_outcome(locked: &Locked) -> Outcome {
    match locked.state {
        State::Edited if locked.entry.digest.is_none() => Outcome::because(
            locked.name,
            State::Edited,
            "possibly edited: the lock has no digest to tell by",
        ),
        State::Edited => Outcome::because(
            locked.name,
            State::Edited,
            "it has local edits; `skills install --force` undoes them",
        ),
        State::Missing => Outcome::because(
            locked.name,
            State::Missing,
            "the locked version is not here; `skills install` restores it",
        ),
        state => Outcome::new(locked.name, state),
    }
}

/// A skill that has moved in its source is followed by name, if that is unambiguous.
fn find<'a>(catalog: &'a Catalog, locked: &Locked) -> Option<&'a Offer> {
    let named = catalog.named(locked.name);
    let at_path = named.iter().find(|offer| {
        Some(offer.path.as_path()) == locked.entry.skill_path.as_deref().map(Path::new)
    });
    at_path.or_else(|| catalog.find(locked.name).ok())
}

fn reconcile(
    transaction: &Transaction,
    catalog: &Catalog,
    locked: &Locked,
    goal: Goal,
    policy: Policy,
) -> Result<(Outcome, Option<Change>)> {
    let (store, Locked { name, entry, .. }) = (transaction.store, locked);
    let Some(offer) = find(catalog, locked) else {
        return Ok((
            Outcome::because(
                name,
                State::Gone,
                format!(
                    "`{}` no longer has it, or has several of its name; `skills remove` removes it",
                    catalog.fetched.source
                ),
            ),
            None,
        ));
    };
    let package = Package::read(catalog, offer)?;
    let folder = store::folder_of(name, entry)?;
    let installed = store.shelves[store.layout(entry, &folder).into_keys().next().unwrap_or(0)]
        .path
        .join(folder);
    let has_moved = entry
        .skill_path
        .as_ref()
        .is_some_and(|path| offer.path != Path::new(path));
    let is_described_alike = || {
        Skill::load(Location::Disk(installed.join(skill::FILE_NAME)))
            .is_ok_and(|old| old.description == offer.skill.description)
    };
    if has_moved && !package.matches(entry) && !is_described_alike() {
        let reason = format!(
            "it has left its place in the source, and `{}` looks like another skill; `skills add` takes that one",
            offer.folder()
        );
        return Ok((Outcome::because(name, State::Gone, reason), None));
    }
    // The source can settle what a lock with no digest leaves open.
    let settled = (entry.digest.is_none() && package.matches(entry))
        .then(|| {
            inspect(
                store,
                name,
                &Entry {
                    digest: Some(package.digest.clone()),
                    ..entry.clone()
                },
            )
        })
        .transpose()?;
    let locked = settled.as_ref().unwrap_or(locked);
    let state = &locked.state;
    let (new, status) = match (goal, package.matches(entry)) {
        (Goal::Check, true) => return Ok((local_outcome(locked), None)),
        (Goal::Update | Goal::RestoreFrozen, true)
            if *state == State::Unchanged || *state == State::Edited && !policy.is_forced =>
        {
            return Ok((local_outcome(locked), None));
        }
        (Goal::RestoreFrozen, true) => (transaction.lock.skills[*name].clone(), State::Installed),
        (_, true) => (
            package.record(catalog, store.scope, entry.clone()),
            State::Installed,
        ),
        (Goal::Update, false) => (
            package.record(catalog, store.scope, entry.clone()),
            State::Updated,
        ),
        (_, false) => {
            let mut notes = Contents::of_installed(&installed)
                .map(|old| package.contents.changes_from(&old))
                .unwrap_or_default();
            notes.extend(
                local_outcome(locked)
                    .reason
                    .filter(|_| *state == State::Edited),
            );
            return Ok((
                Outcome {
                    notes,
                    ..Outcome::because(
                        name,
                        State::Outdated,
                        "its source differs from the lock; `skills update` takes the new version",
                    )
                },
                None,
            ));
        }
    };
    let (outcome, change) = package.place(transaction, name, new, policy)?;
    Ok((Outcome { status, ..outcome }, Some(change)))
}
