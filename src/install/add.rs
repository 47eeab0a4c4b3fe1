//! `add`: new skills, with what they require, each in a folder of its own.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::catalog::{Catalog, Offer};
use super::place::Package;
use super::store::{self, Store};
use super::transaction::Transaction;
use super::{Outcome, Policy, State};
use crate::error::Result;
use crate::lockfile::Entry;
use crate::registry::{Registry, Scope};
use crate::skill::Skill;

pub struct Addition<'a> {
    pub catalog: &'a Catalog,
    pub chosen: Vec<&'a Offer>,
    pub agents: Vec<String>,
    /// Give each agent a copy instead of a link.
    pub copy: bool,
    pub brings_requirements: bool,
}

pub fn add(store: &Store, addition: Addition, policy: Policy) -> Result<Vec<Outcome>> {
    let Addition {
        catalog,
        mut chosen,
        ..
    } = addition;
    let (installed, named) = (
        store.skills(),
        chosen
            .iter()
            .map(|offer| &offer.skill.name)
            .collect::<BTreeSet<_>>(),
    );
    if addition.brings_requirements {
        let builtin = std::cell::LazyCell::new(Registry::builtin);
        chosen = catalog.with_requirements(chosen, |requirement| {
            installed.meets(requirement) || builtin.meets(requirement)
        })?;
    }
    catalog.fetched.complete(
        &chosen
            .iter()
            .map(|offer| offer.skill.location.folder())
            .collect::<Vec<_>>(),
    )?;

    let transaction = Transaction::begin(store, policy.effect)?;
    let origin = catalog
        .fetched
        .source
        .entry((store.scope == Scope::Project).then_some(&store.base));
    let other_source = |offer: &Offer| {
        Some(&transaction.lock.skills.get(&offer.skill.name)?.source)
            .filter(|source| **source != origin.source)
    };
    let mut outcomes = Vec::new();
    // A skill that the user did not ask for never replaces one that they took from elsewhere.
    for offer in chosen.extract_if(.., |offer| {
        !named.contains(&offer.skill.name) && other_source(offer).is_some()
    }) {
        let reason = format!(
            "it is required, and you have it from `{}`; name it with `--skill` to replace that",
            other_source(offer).map_or("", String::as_str)
        );
        outcomes.push(Outcome::because(&offer.skill.name, State::Skipped, reason));
    }
    let mut taken = transaction
        .lock
        .skills
        .iter()
        .map(|(name, entry)| store::folder_of(name, entry))
        .collect::<Result<BTreeSet<_>>>()?;
    let mut entry = |offer: &Offer| {
        let name = &offer.skill.name;
        let Some(earlier) = transaction.lock.skills.get(name) else {
            let folder = store::own_folder(name, |folder| taken.contains(folder));
            taken.insert(folder.clone());
            let folder = Some(folder).filter(|folder| *folder != store::npm_folder(name));
            return Ok(Entry {
                folder,
                agents: addition.agents.clone(),
                copy: addition.copy,
                ..origin.clone()
            });
        };
        // The agents that have the skill already must not be left with an old copy.
        let Entry {
            folder,
            mut agents,
            copy,
            digest,
            other,
            ..
        } = store.with_agents(name, earlier)?;
        agents.extend(
            addition
                .agents
                .iter()
                .filter(|agent| !agents.contains(agent))
                .cloned()
                .collect::<Vec<_>>(),
        );
        Ok(Entry {
            folder,
            agents,
            copy: copy || addition.copy,
            digest,
            other,
            ..origin.clone()
        })
    };
    let entries = chosen
        .iter()
        .map(|offer| entry(offer))
        .collect::<Result<Vec<_>>>()?;
    let place = |(offer, entry): (&&Offer, Entry)| {
        let package = Package::read(catalog, offer)?;
        package.place(
            &transaction,
            &offer.skill.name,
            package.record(catalog, store.scope, entry),
            policy,
        )
    };
    let placed: Vec<_> = chosen.par_iter().zip(entries).map(place).collect();

    let mut described: BTreeMap<_, _> = installed
        .entries
        .iter()
        .map(|entry| (essence(&entry.skill), &entry.skill.name))
        .collect();
    let mut changes = Vec::new();
    for (offer @ Offer { skill, .. }, result) in chosen.iter().copied().zip(placed) {
        let (mut outcome, change) = result.map_or_else(
            |error| (Outcome::failed(&skill.name, &error), None),
            |(outcome, change)| (outcome, Some(change)),
        );
        outcome.notes.extend(
            other_source(offer)
                .map(|source| format!("it replaces the skill of this name from `{source}`")),
        );
        let twin = *described.entry(essence(skill)).or_insert(&skill.name);
        outcome.notes.extend(
            (*twin != skill.name)
                .then(|| format!("likely a duplicate: `{twin}` has the same description")),
        );
        let is_chosen = |name: &&String| {
            chosen.iter().any(|offer| offer.skill.name == **name)
                || transaction.lock.skills.contains_key(*name)
        };
        for group in skill
            .exclusive_groups()
            .iter()
            .map(|group| group.iter().filter(is_chosen).collect::<Vec<_>>())
            .filter(|group| group.len() > 1)
        {
            outcome.notes.push(format!(
                "it expects only one of {}",
                crate::text::list(group)
            ));
        }
        outcome
            .notes
            .extend(skill.flaws.iter().map(|flaw| flaw.message.clone()));
        outcomes.push(outcome);
        changes.extend(change);
    }
    transaction.commit(changes).map(|()| outcomes)
}

/// A description without case, spacing or punctuation.
fn essence(skill: &Skill) -> String {
    skill
        .description
        .chars()
        .filter(|c| c.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}
