//! `remove`: taking skills off some shelves or all, and out of the lock when none is left.

use super::place::refusal;
use super::store::{self, Store};
use super::transaction::{Change, Move, Transaction};
use super::{Outcome, Policy, State};
use crate::agent::Agent;
use crate::error::{Error, Result};
use crate::lockfile::Entry;

/// Removes the skills with these names, folders or sources, or every locked one. With `agents`, only for those.
pub fn remove(
    store: &Store,
    wanted: Option<&[String]>,
    agents: &[String],
    policy: Policy,
) -> Result<Vec<Outcome>> {
    let transaction = Transaction::begin(store, policy.effect)?;
    let locked = &transaction.lock.skills;
    let mut names: Vec<&String> = if wanted.is_none() {
        locked.keys().collect()
    } else {
        Vec::new()
    };
    for wanted in wanted.unwrap_or_default() {
        let matching = |test: &dyn Fn(&str, &Entry) -> bool| {
            Some(
                locked
                    .iter()
                    .filter(|(name, entry)| test(name, entry))
                    .map(|(name, _)| name)
                    .collect::<Vec<_>>(),
            )
            .filter(|found| !found.is_empty())
        };
        let is_on_a_shelf = || {
            store.shelves.iter().any(|shelf| {
                shelf.exists
                    && shelf
                        .path
                        .join(store::own_folder(wanted, |_| false))
                        .exists()
            })
        };
        let found = matching(&|name, _| name == wanted)
            .or_else(|| {
                matching(&|name, entry| {
                    name.eq_ignore_ascii_case(wanted)
                        || store::folder_of(name, entry).is_ok_and(|folder| folder == *wanted)
                })
            })
            .or_else(|| matching(&|_, entry| entry.source == *wanted))
            .or_else(|| is_on_a_shelf().then(|| vec![wanted]));
        names.extend(found.ok_or_else(|| {
            Error::unknown(
                "installed skill",
                wanted,
                locked.keys().map(String::as_str),
                "`skills list` shows them; `-g` works on the user's",
            )
        })?);
    }
    names.sort();
    names.dedup();
    let only = match agents {
        agents if agents.is_empty() || agents.iter().any(|agent| agent == "*") => None,
        agents => Some(store.choose_agents(agents)?),
    };
    let (mut outcomes, mut changes) = (Vec::new(), Vec::new());
    for name in names {
        match plan(store, name, locked.get(name), only.as_deref(), policy) {
            Ok(change) if change.moves.is_empty() && change.entry.is_some() => {
                outcomes.push(Outcome::because(
                    name,
                    State::Skipped,
                    "those agents do not have it, or others still read its folder",
                ))
            }
            Ok(change) => {
                outcomes.push(Outcome::new(name, State::Removed));
                changes.push(change);
            }
            Err(error) => outcomes.push(Outcome::failed(name, &error)),
        }
    }
    transaction.commit(changes).map(|()| outcomes)
}

fn plan(
    store: &Store,
    name: &str,
    locked: Option<&Entry>,
    only: Option<&[String]>,
    policy: Policy,
) -> Result<Change> {
    let unlocked = Entry {
        folder: Some(store::own_folder(name, |_| false)),
        ..Entry::default()
    };
    let mut entry = store.with_agents(name, locked.unwrap_or(&unlocked))?;
    let folder = store::folder_of(name, &entry)?;
    let before = store.layout(&entry, &folder);
    // Agents can share a folder, so one that was not named keeps the skill.
    let is_named = |agent: &String, only: &[String]| {
        only.contains(agent)
            || agent == store::UNIVERSAL
                && only
                    .iter()
                    .any(|id| Agent::find(id).is_ok_and(Agent::is_universal))
    };
    entry
        .agents
        .retain(|agent| only.is_some_and(|only| !is_named(agent, only)));
    let remaining: Vec<_> = entry
        .agents
        .iter()
        .filter_map(|agent| store.shelf_of(agent))
        .collect();
    // The canonical folder stays while a link leads to it.
    let is_linked_to = remaining
        .iter()
        .any(|shelf| before.get(shelf).is_some_and(Option::is_some));
    entry
        .agents
        .extend((is_linked_to && !remaining.contains(&0)).then(|| store::UNIVERSAL.to_owned()));
    let mut moves = Vec::new();
    for (index, shelf) in store
        .shelves
        .iter()
        .enumerate()
        .rev()
        .filter(|(index, shelf)| {
            shelf.exists && !remaining.contains(index) && !(*index == 0 && is_linked_to)
        })
    {
        let Some(occupant) = store.occupant(index, &folder)? else {
            continue;
        };
        let is_untouched = store.is_untouched(index, &folder, &occupant, locked);
        // A folder of the same name on a shelf that the lock does not mention is someone else's.
        if !before.contains_key(&index) && (!is_untouched || !entry.agents.is_empty()) {
            continue;
        }
        if !is_untouched && !policy.is_forced {
            return Err(refusal(&store.show(index, &folder), locked));
        }
        moves.push(Move {
            agent: shelf.agent.id.into(),
            replaces: Some(occupant),
            is_removal: true,
        });
    }
    if moves.is_empty() && locked.is_none() {
        return Err(
            Error::new(format!("`{name}` is in the project's own folder of skills"))
                .hint("delete it yourself"),
        );
    }
    Ok(Change {
        name: name.to_owned(),
        folder,
        entry: Some(entry).filter(|entry| locked.is_some() && !entry.agents.is_empty()),
        moves,
    })
}
