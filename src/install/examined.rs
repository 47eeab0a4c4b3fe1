//! How the places of one locked skill compare with its entry.

use std::path::Path;

use super::catalog::CatalogItem;
use super::contents;
use super::installation::{Form, Installation};
use super::outcome::{Outcome, State};
use super::ownership::{Destination, Existing, Fingerprint, Ownership};
use super::package::Package;
use super::store::FolderId;
use crate::lockfile::Entry;
use crate::skill::{self, Location, Skill};

/// A locked skill, with what is at each of its places.
pub(super) struct Examined<'a> {
    pub installation: &'a Installation<'a>,
    pub entry: &'a Entry,
    pub destinations: Vec<Destination>,
    /// A line for each of this machine's agents that has something else in the skill's place.
    pub notes: Vec<String>,
}

impl Examined<'_> {
    /// The first place that holds something other than an untouched install.
    pub(super) fn obstacle(&self) -> Option<&Destination> {
        self.destinations.iter().find(|destination| {
            matches!(
                destination.ownership(),
                Some(
                    Ownership::Edited(_)
                        | Ownership::Foreign
                        | Ownership::Redirected
                        | Ownership::Source
                )
            )
        })
    }

    /// Whether new files could be put in without `--force`.
    pub(super) fn is_replaceable(&self) -> bool {
        self.existing()
            .all(|existing| existing.is_ours() || existing.ownership == Ownership::Borrowed)
    }

    fn existing(&self) -> impl Iterator<Item = &Existing> {
        self.destinations
            .iter()
            .filter_map(|destination| destination.existing.as_ref())
    }

    /// The digest of a copy that is what the lock records, if there is one.
    pub(super) fn current_digest(&self) -> Option<&str> {
        self.destinations
            .iter()
            .filter(|destination| is_in_place(destination))
            .find_map(|destination| destination.existing.as_ref()?.fingerprint.digest())
    }

    /// Whether a link belongs at a place, and can be made without losing anything.
    pub(super) fn lacks_link(&self, destination: &Destination) -> bool {
        // A link must lead to this skill, and not to nothing or to something of the user's.
        let has_canonical_copy = self.destinations.iter().any(|canonical| {
            canonical.folder == FolderId::CANONICAL
                && matches!(
                    canonical.ownership(),
                    Some(Ownership::Current | Ownership::Ambiguous | Ownership::Edited(_))
                )
        });
        let is_free = destination.existing.as_ref().is_none_or(Existing::is_ours);
        let is_missing = destination.form == Form::Link && !is_in_place(destination);
        is_missing && is_free && has_canonical_copy
    }

    /// How the places compare with the lock.
    pub(super) fn local_outcome(&self) -> Outcome {
        let name = self.installation.name;
        if let Some(obstacle) = self.obstacle()
            && let Some(ownership) = obstacle.ownership()
        {
            let problem = self.installation.describe(obstacle.folder, ownership);
            let reason = format!("{problem}; `skills install --force` restores the locked version");
            return Outcome::because(name, State::Edited, reason);
        }
        if self.destinations.iter().all(is_in_place) {
            return Outcome::new(name, State::Unchanged);
        }
        let reason = "the locked version is not here; `skills install` restores it";
        Outcome::because(name, State::Missing, reason)
    }

    pub(super) fn outdated(&self, package: &Package) -> Outcome {
        let reason = "its source differs from the lock; `skills update` takes the new version";
        let name = self.installation.name;
        let mut outcome = Outcome::because(name, State::Outdated, reason);
        // Compared with the installed files, the list is what `update` would really change.
        let copy = self
            .existing()
            .find(|existing| existing.fingerprint.digest().is_some());
        if let Some(copy) = copy {
            outcome.notes = contents::differences(&copy.files, &package.files);
        }
        // `update` will refuse, and the user should know that before following the advice.
        if self.obstacle().is_some()
            && let Some(reason) = self.local_outcome().reason
        {
            outcome.notes.push(reason);
        }
        outcome
    }

    /// Whether a skill found elsewhere in the source only shares the locked one's name.
    pub(super) fn is_other_skill(&self, item: &CatalogItem) -> bool {
        let Some(locked_path) = &self.entry.skill_path else {
            return false;
        };
        if Path::new(locked_path) == item.path {
            return false;
        }
        // A skill that is moved and edited in one commit nearly always keeps its description.
        for destination in &self.destinations {
            let folder = self.installation.path(destination.folder);
            let location = Location::Disk(folder.join(skill::FILE_NAME));
            if let Ok(installed) = Skill::load(location)
                && installed.description == item.skill.description
            {
                return false;
            }
        }
        true
    }

    /// The entry for when every place has been given the package.
    pub(super) fn entry_for(&self, package: &Package) -> Entry {
        let mut entry = self.entry.clone();
        package.write_entry(&mut entry, self.installation.store().scope);
        self.write_agents(&mut entry);
        entry
    }

    /// Adds our fields to npm's entry, for the files as npm installed them.
    pub(super) fn pin(&self, entry: &mut Entry, package: &Package) {
        let Some(digest) = self.current_digest() else {
            return;
        };
        // The source's digest would make an install without `metadata.json` look edited.
        entry.digest = Some(digest.to_owned());
        package.write_origin(entry);
        // Written down, a guess at the agents would pass for proof that their copies are ours.
        if !self.installation.is_ambiguous {
            self.write_agents(entry);
        }
    }

    fn write_agents(&self, entry: &mut Entry) {
        entry.agents.clone_from(&self.installation.agents);
        entry.copy = self.installation.is_copied;
    }
}

/// Whether a place holds what the lock records, in the right form.
pub(super) fn is_in_place(destination: &Destination) -> bool {
    let Some(existing) = &destination.existing else {
        return false;
    };
    let is_link = matches!(existing.fingerprint, Fingerprint::Link(_));
    matches!(
        existing.ownership,
        Ownership::Current | Ownership::Ambiguous | Ownership::Borrowed
    ) && is_link == (destination.form == Form::Link)
}
