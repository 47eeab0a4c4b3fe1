//! `remove`: taking skills out of some agent folders or all, and out of the lock when none is left.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::catalog::Catalog;
use super::installation::{Form, Installation, Layout};
use super::inventory::Inventory;
use super::outcome::{Outcome, State};
use super::package::Package;
use super::plan::Plan;
use super::store::{FolderId, Store};
use super::transaction::{Step, Transaction};
use super::upstream::{self, Lookup, Version};
use super::{EVERY, Policy, folder_name, names_every};
use crate::agent::{Agent, UNIVERSAL};
use crate::error::{Error, ErrorKind, Result};
use crate::lockfile::Entry;
use crate::source::redacted;

/// Removes the skills with these names, folders or sources. With `agents`, only for those.
pub(crate) fn remove(
    store: &Store,
    wanted: &[String],
    agents: &[String],
    policy: Policy,
) -> Result<Vec<Outcome>> {
    let only_for = if agents.is_empty() || names_every(agents) {
        None
    } else {
        Some(store.named_agents(agents)?)
    };
    let transaction = Transaction::begin(store, policy)?;
    let remover = Remover {
        transaction: &transaction,
        only_for,
    };
    let steps = remover.decide(wanted)?;
    transaction.commit(steps)
}

struct Remover<'a> {
    transaction: &'a Transaction<'a>,
    /// The agents to remove for, unless it is all of them.
    only_for: Option<Vec<String>>,
}

/// What stays of a skill.
#[derive(Default)]
struct Remainder {
    agents: Vec<String>,
    folders: BTreeSet<FolderId>,
}

impl Remover<'_> {
    fn decide(&self, wanted: &[String]) -> Result<Vec<Step>> {
        let inventory = &self.transaction.inventory;
        let unlocked = inventory.unlocked();
        // Every word is checked before anything is removed, so that a typo changes nothing.
        let mut names = BTreeSet::new();
        for word in wanted {
            names.extend(names_meant_by(word, inventory, &unlocked)?);
        }
        let mut steps = BTreeMap::new();
        let mut installations = Vec::new();
        for name in names {
            match installation(name, inventory, &unlocked) {
                Ok(installation) => installations.push(installation),
                Err(error) => {
                    let failure = Outcome::failed(name, error);
                    steps.insert(name, failure.into());
                }
            }
        }
        steps.par_extend(installations.par_iter().map(|installation| {
            let step = Step::or_failed(installation.name, self.step(installation, None));
            (installation.name, step)
        }));

        self.ask_sources(&installations, &mut steps);
        Ok(steps.into_values().collect())
    }

    /// Decides again for each of npm's installs that was refused. Its hash covers files that it did
    /// not install, so only the source can clear a copy.
    fn ask_sources<'a>(
        &self,
        installations: &'a [Installation<'a>],
        steps: &mut BTreeMap<&'a str, Step>,
    ) {
        let mut doubtful = Vec::new();
        for installation in installations {
            if installation.locked_digest().is_none()
                && let Some(error) = &steps[installation.name].outcome.error
                && error.kind == ErrorKind::Conflict
            {
                doubtful.push(installation);
            }
        }
        for group in upstream::group_by_source(doubtful, Version::Locked) {
            // If the source cannot be had, the refusal stands.
            let Ok(catalog) = group.fetch(self.transaction) else {
                continue;
            };
            for installation in group.installations {
                if let Some(step) = self.step_with_source(installation, &catalog) {
                    steps.insert(installation.name, step);
                }
            }
        }
    }

    fn step_with_source(&self, installation: &Installation, catalog: &Catalog) -> Option<Step> {
        let Lookup::Found(item) = upstream::look_up(catalog, installation) else {
            return None;
        };
        let package = Package::read(catalog, item, installation).ok()?;
        let step = self.step(installation, Some(&package));
        Some(Step::or_failed(installation.name, step))
    }

    fn step(&self, installation: &Installation, package: Option<&Package>) -> Result<Step> {
        let name = installation.name;
        let layout = layout_to_remove(installation)?;
        let remainder = self.remainder(installation, &layout);
        let mut plan = Plan::new(self.transaction, installation);
        // Links go before what they lead to, so that an agent never meets a broken one.
        let destinations = installation.examine(&layout, package);
        for destination in destinations.iter().rev() {
            if remainder.folders.contains(&destination.folder) {
                plan.keep(destination);
            } else {
                plan.remove(destination)?;
            }
        }
        if remainder.folders.is_empty() {
            // Agents will go on finding the skill, which would look like a failed removal.
            plan.notes.extend(namesakes(installation, &layout));
        } else if !plan.has_moves() && remainder.folders.len() == layout.len() {
            let reason = "those agents do not have it, or others still read its folder";
            return Ok(Step::report(name, State::Skipped, reason));
        }
        // Otherwise the next `install` would link the skill for these agents again.
        if let Some(agents) = &self.only_for {
            plan.declined.extend(agents.clone());
        }
        let entry = remaining_entry(installation, remainder.agents);
        Ok(plan.finish(Outcome::new(name, State::Removed), entry))
    }

    fn remainder(&self, installation: &Installation, layout: &Layout) -> Remainder {
        let mut remainder = Remainder::default();
        let Some(named) = &self.only_for else {
            return remainder;
        };
        let store = installation.store();
        let named_folders: BTreeSet<FolderId> =
            named.iter().filter_map(|id| store.folder_of(id)).collect();
        remainder.folders = layout.keys().copied().collect();
        // Apart from links to it, the canonical folder may be there for no agent.
        remainder.folders.retain(|id| {
            !named_folders.contains(id) && !installation.locked_layout.contains_key(id)
        });
        // Agents can share a folder, so one that was not named keeps it for both.
        for agent in &installation.agents {
            if !is_named(agent, named) {
                remainder.agents.push(agent.clone());
                if let Some(id) = store.folder_of(agent) {
                    remainder.folders.insert(id);
                }
            }
        }
        let has_link = remainder
            .folders
            .iter()
            .any(|id| layout.get(id) == Some(&Form::Link));
        // The files stay while a link leads to them. Naming their folder in the lock keeps a lone
        // agent from being taken for one with a copy.
        if has_link && remainder.folders.insert(FolderId::CANONICAL) {
            remainder.agents.push(UNIVERSAL.to_owned());
        }
        remainder
    }
}

/// The names of the skills that one word on the command line means.
fn names_meant_by<'a>(
    word: &'a str,
    inventory: &'a Inventory,
    unlocked: &BTreeMap<&'a str, &'a str>,
) -> Result<Vec<&'a str>> {
    let locked = &inventory.lock.skills;
    if word == EVERY {
        return Ok(locked.keys().map(String::as_str).collect());
    }
    // An exact name wins, since two skills may differ only in case.
    if locked.contains_key(word) || unlocked.contains_key(word) {
        return Ok(vec![word]);
    }
    // A source may be named as it was added, with a password that the lock does not have.
    let shown = redacted(word);
    let mut by_name = Vec::new();
    let mut by_source = Vec::new();
    for (name, entry) in locked {
        let folder = folder_name::of_entry(name, entry).ok();
        let has_folder = folder.as_deref() == Some(word);
        if has_folder || name.eq_ignore_ascii_case(word) {
            by_name.push(name.as_str());
        } else if redacted(&entry.source) == shown || redacted(entry.address()) == shown {
            by_source.push(name.as_str());
        }
    }
    if !by_name.is_empty() {
        return Ok(by_name);
    }
    if !by_source.is_empty() {
        return Ok(by_source);
    }
    // A skill written by hand can be removed too, with `--force`.
    let folder = folder_name::for_name(word);
    let is_here = inventory
        .existing_folders()
        .any(|id| inventory.has(id, &folder));
    if is_here && !inventory.locked_folder_names().contains(&folder) {
        return Ok(vec![word]);
    }
    let known = locked.keys().map(String::as_str);
    let hint = "`skills list` shows them; `-g` works on the user's";
    Err(Error::unknown("installed skill", &shown, known, hint))
}

fn installation<'a>(
    name: &'a str,
    inventory: &'a Inventory,
    unlocked: &BTreeMap<&str, &str>,
) -> Result<Installation<'a>> {
    if let Some(entry) = inventory.lock.skills.get(name) {
        return Installation::locked(inventory, name, entry);
    }
    let folder = match unlocked.get(name) {
        Some(folder) => (*folder).to_owned(),
        None => folder_name::for_name(name),
    };
    Ok(Installation::unlocked(inventory, name, folder))
}

/// The places of an installed skill, or for one written by hand, wherever an agent finds it.
fn layout_to_remove(installation: &Installation) -> Result<Layout> {
    let mut layout = installation.layout();
    if !layout.is_empty() {
        return Ok(layout);
    }
    let inventory = installation.inventory;
    for id in inventory.existing_folders() {
        if inventory.has_installable(id, &installation.folder_name) {
            layout.insert(id, Form::Files);
        }
    }
    // The name was found, so it is in a folder such as `skills`, where `--force` does not reach.
    if layout.is_empty() {
        return Err(
            Error::conflict("it is in the project's own folder of skills")
                .hint("delete it yourself"),
        );
    }
    Ok(layout)
}

/// A line for each thing of the skill's name that agents will go on finding.
fn namesakes(installation: &Installation, layout: &Layout) -> Vec<String> {
    let inventory = installation.inventory;
    let mut lines = Vec::new();
    for id in inventory.existing_folders() {
        if !layout.contains_key(&id) && inventory.has_installable(id, &installation.folder_name) {
            let place = installation.show(id);
            lines.push(format!("left `{place}`, which was not installed with it"));
        }
    }
    lines
}

fn remaining_entry(installation: &Installation, agents: Vec<String>) -> Option<Entry> {
    if agents.is_empty() {
        return None;
    }
    let mut entry = installation.locked?.clone();
    // Written down, a guess at npm's agents would pass for proof that their copies are ours.
    if !installation.is_ambiguous {
        entry.agents = agents;
        entry.copy = installation.is_copied;
    }
    Some(entry)
}

/// Whether `--agent` covers one of a lock's agents.
fn is_named(agent: &str, named: &[String]) -> bool {
    if named.iter().any(|id| id == agent) {
        return true;
    }
    agent == UNIVERSAL
        && named
            .iter()
            .filter_map(|id| Agent::find(id).ok())
            .any(Agent::is_universal)
}
