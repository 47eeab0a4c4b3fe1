//! The skills that other skills require.
//!
//! Authors also use `requires` for programs and hardware, so a requirement that nothing meets is
//! reported, and stops nothing else.

use std::cell::LazyCell;
use std::collections::BTreeMap;
use std::fmt;

use super::catalog::{Catalog, CatalogItem};
use super::store::Store;
use crate::registry::{Loaded, Registry};
use crate::skill::Requirement;

/// What `add` does about the skills that the chosen ones require.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Requirements {
    Bring,
    Ignore,
}

/// The chosen skills together with what they require.
pub(super) struct Resolved<'a> {
    /// By name.
    pub items: BTreeMap<&'a str, &'a CatalogItem>,
    /// By the name of the skill that has them.
    pub unmet: BTreeMap<&'a str, Vec<Unmet>>,
}

pub(super) struct Unmet {
    pub requirement: Requirement,
    /// The version that the source has, which does not fit.
    pub available: Option<String>,
}

/// The skills that are here already.
struct Present<'a> {
    installed: &'a Loaded,
    /// Loaded only for a requirement that nothing else meets.
    builtin: LazyCell<Loaded>,
}

impl<'a> Present<'a> {
    fn new(installed: &'a Loaded) -> Self {
        Self {
            installed,
            builtin: LazyCell::new(Registry::builtin),
        }
    }

    fn meets(&self, requirement: &Requirement) -> bool {
        self.installed.meets(requirement) || self.builtin.meets(requirement)
    }
}

impl<'a> Resolved<'a> {
    pub(super) fn new(chosen: &[&'a CatalogItem]) -> Self {
        Self {
            items: chosen.iter().map(|item| (item.name(), *item)).collect(),
            unmet: BTreeMap::new(),
        }
    }

    /// Adds all that the skills require, at any depth.
    pub(super) fn bring_requirements(&mut self, catalog: &'a Catalog, installed: &Loaded) {
        let present = Present::new(installed);
        let mut pending: Vec<&CatalogItem> = self.items.values().copied().collect();
        // Each skill is pushed only when it is first chosen, so a circle of requirements ends.
        while let Some(item) = pending.pop() {
            for requirement in item.skill.requirements() {
                let candidates = catalog.named(&requirement.name);
                let fitting = candidates
                    .iter()
                    .find(|other| requirement.is_met_by(&other.skill));
                // A store has room for one skill of a name, so one that is chosen settles it.
                let chosen = self.items.get(requirement.name.as_str());
                let available = match (chosen, fitting) {
                    (Some(chosen), _) if requirement.is_met_by(&chosen.skill) => continue,
                    (Some(chosen), _) => Some(*chosen),
                    _ if self.has_alternative(item, &requirement) => continue,
                    // The source's own version comes even if one is installed, since the two were
                    // written together.
                    (None, Some(fitting)) => {
                        self.items.insert(&fitting.skill.name, fitting);
                        pending.push(fitting);
                        continue;
                    }
                    (None, None) if present.meets(&requirement) => continue,
                    (None, None) => candidates.first(),
                };
                let unmet = Unmet {
                    requirement,
                    available: available.map(|other| other.skill.semver().to_string()),
                };
                self.unmet.entry(item.name()).or_default().push(unmet);
            }
        }
    }

    /// Whether another skill of the requirement's exclusive group has been chosen in its stead.
    fn has_alternative(&self, item: &CatalogItem, requirement: &Requirement) -> bool {
        let groups = item.skill.exclusive_groups();
        groups
            .iter()
            .filter(|group| group.contains(&requirement.name))
            .flatten()
            .any(|name| self.items.contains_key(name.as_str()))
    }
}

impl fmt::Display for Unmet {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "it requires `{}`, ", self.requirement)?;
        match &self.available {
            Some(version) => write!(formatter, "and the source has version {version}"),
            None => write!(formatter, "which is no skill here or in the source"),
        }
    }
}

/// A line for each requirement of an installed skill that nothing meets.
pub(crate) fn unmet_requirements(store: &Store) -> Vec<String> {
    // Read afresh, so that a requirement is checked against the versions that are now there.
    let installed = store.skills();
    let present = Present::new(&installed);
    let mut lines = Vec::new();
    for entry in &installed.entries {
        for requirement in entry.skill.requirements() {
            if !present.meets(&requirement) {
                let name = &entry.skill.name;
                lines.push(format!(
                    "`{name}` requires `{requirement}`, which is not installed"
                ));
            }
        }
    }
    lines
}
