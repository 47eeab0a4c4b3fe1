//! `add`: new skills, with what they require, each in a folder of its own.

use std::collections::{BTreeSet, HashMap};

use rayon::prelude::*;
use serde::Serialize;

use super::catalog::{Catalog, CatalogItem};
use super::choice::Selection;
use super::installation::{self, Installation};
use super::outcome::{Outcome, State};
use super::package::Package;
use super::plan::Plan;
use super::requirements::{Requirements, Resolved};
use super::store::Store;
use super::transaction::{Step, Transaction};
use super::{Policy, folder_name, upstream};
use crate::error::{Error, Result};
use crate::lockfile::Entry;
use crate::registry::{Loaded, Scope};
use crate::skill::Skill;
use crate::source::redacted;
use crate::text;

pub(crate) struct Addition<'a> {
    pub catalog: &'a Catalog,
    pub selection: Selection<'a>,
    /// The ids from [`Store::choose_agents`].
    pub agents: Vec<String>,
    pub mode: Mode,
    pub requirements: Requirements,
}

/// How agents with folders of their own get a skill. The names are npm's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Mode {
    Symlink,
    Copy,
}

pub(crate) fn add(store: &Store, addition: &Addition, policy: Policy) -> Result<Vec<Outcome>> {
    let catalog = addition.catalog;
    let chosen = addition.selection.items(catalog);
    let installed = store.skills();
    let mut resolved = Resolved::new(&chosen);
    if addition.requirements == Requirements::Bring {
        resolved.bring_requirements(catalog, &installed);
    }
    // One who takes a whole source should not lose all of it to one author's mistake.
    if matches!(addition.selection, Selection::Named(_)) {
        check_versions(&resolved)?;
    }
    // Fetched before the store is locked, so that a slow source holds up no other run.
    let folders: Vec<_> = resolved
        .items
        .values()
        .map(|item| item.skill.location.folder())
        .collect();
    catalog.fetched.complete(&folders)?;

    let transaction = Transaction::begin(store, policy)?;
    // A user's lock is read from any folder, so its paths are absolute.
    let base = match store.scope {
        Scope::Project => Some(store.base.as_path()),
        _ => None,
    };
    let adder = Adder {
        transaction: &transaction,
        addition,
        origin: catalog.fetched.source.entry(base),
        chosen: chosen.iter().map(|item| item.name()).collect(),
    };
    let mut steps = adder.decide(&resolved);
    add_notes(&mut steps, &resolved, &installed, &transaction);

    let mut outcomes = transaction.commit(steps)?;
    outcomes.extend(addition.selection.passed_over(catalog));
    Ok(outcomes)
}

/// Refuses a requirement that surely means a skill, when the source has the wrong version of it.
fn check_versions(resolved: &Resolved) -> Result<()> {
    for (name, requirements) in &resolved.unmet {
        for unmet in requirements {
            if unmet.available.is_some() {
                return Err(Error::conflict(unmet)
                    .about(format!("`{name}`"))
                    .hint("add a version that fits first, or pass `--no-deps`"));
            }
        }
    }
    Ok(())
}

struct Adder<'a> {
    transaction: &'a Transaction<'a>,
    addition: &'a Addition<'a>,
    /// The fields of an entry that name the source.
    origin: Entry,
    /// The names of the skills that the user asked for, unlike those that are merely required.
    chosen: BTreeSet<&'a str>,
}

impl Adder<'_> {
    /// A step for each skill, in the order of their names.
    fn decide(&self, resolved: &Resolved) -> Vec<Step> {
        let mut taken = self.transaction.inventory.locked_folder_names();
        let mut skills = Vec::new();
        // Folders are handed out one at a time, so that two new names never get the same.
        for (name, item) in &resolved.items {
            skills.push((*item, self.installation(name, &mut taken)));
        }
        skills
            .into_par_iter()
            .map(|(item, installation)| {
                let step = match installation {
                    Ok(installation) => self.step(item, &installation),
                    Err(error) => Err(error),
                };
                Step::or_failed(item.name(), step)
            })
            .collect()
    }

    fn installation<'b>(
        &'b self,
        name: &'b str,
        taken: &mut BTreeSet<String>,
    ) -> Result<Installation<'b>> {
        let inventory = &self.transaction.inventory;
        if let Some(entry) = inventory.lock.skills.get(name) {
            return Installation::locked(inventory, name, entry);
        }
        let mut folder = folder_name::for_name(name);
        if taken.contains(&folder) {
            folder = folder_name::with_suffix(name);
        }
        taken.insert(folder.clone());
        Ok(Installation::unlocked(inventory, name, folder))
    }

    fn step(&self, item: &CatalogItem, installation: &Installation) -> Result<Step> {
        let mut plan = Plan::new(self.transaction, installation);
        if let Some(other) = self.other_source(item, installation) {
            // Not even `--force` replaces a skill that the user did not ask for.
            if !self.chosen.contains(installation.name) {
                let reason = format!("it is required, and you have it from `{other}`");
                return Ok(Step::report(installation.name, State::Skipped, reason));
            }
            // The other source may be gone, and its skill is then the only copy.
            if !self.transaction.policy.is_forced {
                return Err(has_other_source(&other));
            }
            let note = format!("it replaces the skill of this name from `{other}`");
            plan.notes.push(note);
        }
        let store = installation.store();
        let package = Package::read(self.addition.catalog, item, installation)?;
        let mut entry = self.entry(installation);
        package.write_entry(&mut entry, store.scope);
        // Adding the skill for an agent takes back an earlier `remove --agent`.
        plan.declined.retain(|agent| !entry.agents.contains(agent));

        let layout = installation::layout_for(store, &entry.agents, entry.copy);
        // The copies that `install` made for this machine are kept in step too.
        let layout = installation.with_recorded_places(layout);
        let destinations = installation.examine(&layout, Some(&package));
        plan.install(&package, &destinations, entry)
    }

    /// The source of the installed skill of this name, if it is another.
    fn other_source(&self, item: &CatalogItem, installation: &Installation) -> Option<String> {
        let identity = upstream::identity(&self.origin);
        let Some(entry) = installation.locked else {
            // A skill that has left the lock is as much the user's as one that is in it.
            let recorded = installation.recorded_copies().next()?;
            let is_here = !installation.layout().is_empty();
            if is_here && recorded.source != identity {
                return Some(recorded.source.clone());
            }
            return None;
        };
        if upstream::identity(entry) == identity {
            return None;
        }
        // One folder is reached as `./skills`, and as `./skills/reduce`.
        if self.origin.is_local()
            && let Some(source) = installation.local_source()
            && item.skill.location.folder().starts_with(source)
        {
            return None;
        }
        Some(redacted(entry.address()))
    }

    /// The skill's new entry, but for what it says of the files.
    fn entry(&self, installation: &Installation) -> Entry {
        let mut entry = self.origin.clone();
        // The agents that have the skill already must not be left with an old copy.
        entry.agents.clone_from(&installation.agents);
        for agent in &self.addition.agents {
            if !entry.agents.contains(agent) {
                entry.agents.push(agent.clone());
            }
        }
        entry.copy = installation.is_copied || self.addition.mode == Mode::Copy;
        // Left out when it can be, since npm `skills` drops the field and must find the same
        // folder.
        if installation.folder_name != folder_name::as_npm_would(installation.name) {
            entry.folder = Some(installation.folder_name.clone());
        }
        if let Some(earlier) = installation.locked {
            // The old digest tells whether a user's lock needs a new time, and unknown fields are
            // kept.
            entry.digest.clone_from(&earlier.digest);
            entry.other.clone_from(&earlier.other);
            // npm's address of a site would win over the new one.
            entry.other.shift_remove("sourceBaseUrl");
        }
        entry
    }
}

fn has_other_source(other: &str) -> Error {
    Error::conflict(format!("you have a skill of this name from `{other}`"))
        .hint("pass `--force` to replace it")
}

/// Adds to each step what the user should know about the skill among the others.
fn add_notes(
    steps: &mut [Step],
    resolved: &Resolved,
    installed: &Loaded,
    transaction: &Transaction,
) {
    let locked = &transaction.inventory.lock.skills;
    // Collections often hold one skill under several names, and an agent then loads each.
    let mut by_description = HashMap::new();
    for entry in &installed.entries {
        by_description.insert(plain_description(&entry.skill), &entry.skill.name);
    }
    // There is a step for each skill, and both are in the order of the names.
    let items = resolved.items.values();
    for (step, item) in steps.iter_mut().zip(items) {
        let skill = &item.skill;
        let notes = &mut step.outcome.notes;
        if let Some(requirements) = resolved.unmet.get(item.name()) {
            for unmet in requirements {
                notes.push(unmet.to_string());
            }
        }
        let first = *by_description
            .entry(plain_description(skill))
            .or_insert(&skill.name);
        if *first != skill.name {
            notes.push(format!(
                "likely a duplicate: `{first}` has the same description"
            ));
        }
        for mut group in skill.exclusive_groups() {
            group.retain(|name| {
                resolved.items.contains_key(name.as_str()) || locked.contains_key(name)
            });
            if group.len() > 1 {
                notes.push(format!("it expects only one of {}", text::list(group)));
            }
        }
        for flaw in &skill.flaws {
            notes.push(flaw.message.clone());
        }
    }
}

/// A description without case, spacing or punctuation.
fn plain_description(skill: &Skill) -> String {
    let mut description = skill.description.to_lowercase();
    description.retain(char::is_alphanumeric);
    description
}
