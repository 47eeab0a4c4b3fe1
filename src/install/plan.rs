//! Deciding what happens at each place of one skill. Every command builds its changes here.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::add::Mode;
use super::digest::Checksums;
use super::installation::{Form, Installation};
use super::outcome::{Outcome, Placed, State};
use super::ownership::{Destination, Existing, Fingerprint, Ownership};
use super::package::Package;
use super::record::Recorded;
use super::store::FolderId;
use super::transaction::{Change, Move, Step, Transaction};
use super::{contents, notable, upstream};
use crate::agent::Agent;
use crate::error::Result;
use crate::lockfile::Entry;
use crate::source::redacted;

pub(super) struct Plan<'a> {
    transaction: &'a Transaction<'a>,
    installation: &'a Installation<'a>,
    moves: Vec<Move>,
    /// What the record is to say of each copy, by the agent whose folder holds it.
    copies: BTreeMap<String, Recorded>,
    /// The target of each link of ours, in the same way.
    links: BTreeMap<String, String>,
    /// The agents that the user chose to go without the skill.
    pub declined: BTreeSet<String>,
    pub notes: Vec<String>,
}

impl<'a> Plan<'a> {
    pub(super) fn new(
        transaction: &'a Transaction<'a>,
        installation: &'a Installation<'a>,
    ) -> Self {
        Self {
            transaction,
            installation,
            moves: Vec::new(),
            copies: BTreeMap::new(),
            links: BTreeMap::new(),
            declined: installation.declined(),
            notes: Vec::new(),
        }
    }

    /// Leaves a place as it is.
    pub(super) fn keep(&mut self, destination: &Destination) {
        let id = destination.folder;
        // What was written stays on record while the copy is edited or missing.
        if let Some(recorded) = self.installation.recorded(id) {
            self.copies.insert(self.agent_of(id), recorded.clone());
        }
        let Some(existing) = &destination.existing else {
            return;
        };
        match (&existing.fingerprint, &existing.ownership) {
            (Fingerprint::Link(target), Ownership::Current) => self.record_link(id, target),
            // The lock proves this copy today. The record still will once a pull has changed it.
            (Fingerprint::Folder { digest }, Ownership::Current) => {
                self.record_copy(id, digest, &existing.files);
            }
            // With the edit undone, it will be what the lock records.
            (_, Ownership::Edited(_))
                if self.installation.recorded(id).is_none()
                    && let Some(digest) = self.installation.locked_digest() =>
            {
                self.record_copy(id, digest, &Checksums::new());
            }
            _ => {}
        }
    }

    /// Takes the skill out of a place, unless something of the user's is there.
    pub(super) fn remove(&mut self, destination: &Destination) -> Result<()> {
        let Some(existing) = &destination.existing else {
            return Ok(());
        };
        // Neither is ours, and neither is a reason to keep the skill installed.
        if matches!(existing.ownership, Ownership::Source | Ownership::Borrowed) {
            let note = self
                .installation
                .describe_leaving(destination.folder, &existing.ownership);
            self.notes.push(note);
            return Ok(());
        }
        self.check_replaceable(destination.folder, existing)?;
        self.moves.push(Move {
            is_removal: true,
            ..self.replacement(destination)
        });
        Ok(())
    }

    /// Puts a link to the canonical copy in a place, unless something of the user's is there.
    pub(super) fn link(&mut self, destination: &Destination) -> Result<()> {
        let id = destination.folder;
        if let Some(existing) = &destination.existing {
            if let Fingerprint::Link(target) = &existing.fingerprint
                && self.installation.is_link_to_canonical(id, target)
            {
                self.keep(destination);
                return Ok(());
            }
            self.check_replaceable(id, existing)?;
        }
        let folder_name = &self.installation.folder_name;
        let target = self.installation.store().link_target(id, folder_name);
        self.transaction.stage_link(id, folder_name, &target)?;
        self.moves.push(self.replacement(destination));
        self.record_link(id, &target);
        Ok(())
    }

    /// Puts a package in every place, and gives the step that makes `entry` its entry.
    pub(super) fn install(
        mut self,
        package: &Package,
        destinations: &[Destination],
        entry: Entry,
    ) -> Result<Step> {
        // Staging touches no place, so a refusal at a later one still leaves the skill as it was.
        for destination in destinations {
            self.check_not_source(package, destination)?;
            match destination.form {
                Form::Files => self.copy(package, destination)?,
                Form::Link => self.link(destination)?,
            }
        }
        self.notes.extend_from_slice(&package.contents.left_out);
        let outcome = Outcome {
            placed: Some(self.describe(package, destinations, &entry)),
            ..Outcome::new(self.installation.name, State::Installed)
        };
        Ok(self.finish(outcome, Some(entry)))
    }

    pub(super) fn has_moves(&self) -> bool {
        !self.moves.is_empty()
    }

    /// Ends the plan. With no `entry`, the skill leaves the lock.
    pub(super) fn finish(mut self, mut outcome: Outcome, entry: Option<Entry>) -> Step {
        let canonical = self.agent_of(FolderId::CANONICAL);
        // Links are recorded with what they lead to, so a folder of links needs no record of its
        // own.
        if let Some(copy) = self.copies.get_mut(&canonical) {
            copy.links = self.links;
        }
        for copy in self.copies.values_mut() {
            copy.declined.clone_from(&self.declined);
            if let Some(entry) = &entry {
                copy.source = upstream::identity(entry);
                copy.agents.clone_from(&entry.agents);
                copy.is_copied = entry.copy;
            }
        }
        outcome.notes.append(&mut self.notes);
        let change = Change {
            name: self.installation.name.to_owned(),
            folder: self.installation.folder_name.clone(),
            entry,
            moves: self.moves,
            copies: self.copies,
        };
        Step {
            outcome,
            change: Some(change),
        }
    }

    fn copy(&mut self, package: &Package, destination: &Destination) -> Result<()> {
        let id = destination.folder;
        if let Some(existing) = &destination.existing {
            // An edit that the source has since made too is no longer an edit.
            let is_claimed =
                existing.is_ours() || matches!(existing.ownership, Ownership::Edited(_));
            if is_claimed && existing.fingerprint.digest() == Some(&package.digest) {
                self.record_copy(id, &package.digest, &package.files);
                return Ok(());
            }
            self.check_replaceable(id, existing)?;
            // Every copy changes in the same way, so one list of files is enough.
            if self.moves.is_empty() && existing.fingerprint.digest().is_some() {
                let changed = contents::differences(&existing.files, &package.files);
                self.notes.extend(changed);
            }
        }
        self.transaction
            .stage_files(id, &self.installation.folder_name, &package.contents)?;
        self.moves.push(self.replacement(destination));
        self.record_copy(id, &package.digest, &package.files);
        Ok(())
    }

    fn check_replaceable(&self, id: FolderId, existing: &Existing) -> Result<()> {
        let is_forced = self.transaction.policy.is_forced;
        let is_source = existing.ownership == Ownership::Source;
        if existing.is_ours() || (is_forced && !is_source) {
            return Ok(());
        }
        Err(self.installation.refusal(id, &existing.ownership))
    }

    fn check_not_source(&self, package: &Package, destination: &Destination) -> Result<()> {
        if destination.existing.is_none() {
            return Ok(());
        }
        let installation = self.installation;
        let place = installation.path(destination.folder);
        let source = package.item.skill.location.folder();
        // Both paths have their links resolved, so a link to the source is not taken for it.
        if source.starts_with(place) {
            return Err(installation.refusal(destination.folder, &Ownership::Source));
        }
        Ok(())
    }

    fn replacement(&self, destination: &Destination) -> Move {
        let existing = destination.existing.as_ref();
        Move {
            agent: self.agent_of(destination.folder),
            replaces: existing.map(|existing| existing.fingerprint.clone()),
            is_removal: false,
        }
    }

    fn record_copy(&mut self, id: FolderId, digest: &str, files: &Checksums) {
        // `finish` fills in the rest, which is known only once every place has been decided.
        let recorded = Recorded {
            name: self.installation.name.to_owned(),
            within: self.installation.store().real_location(id),
            digest: digest.to_owned(),
            files: files.clone(),
            ..Recorded::default()
        };
        self.copies.insert(self.agent_of(id), recorded);
    }

    fn record_link(&mut self, id: FolderId, target: &Path) {
        let target = target.to_string_lossy().into_owned();
        self.links.insert(self.agent_of(id), target);
    }

    fn agent_of(&self, id: FolderId) -> String {
        self.installation.store().folder(id).agent.id.to_owned()
    }

    fn describe(&self, package: &Package, destinations: &[Destination], entry: &Entry) -> Placed {
        let store = self.installation.store();
        // The canonical folder comes first, whenever the skill is in it.
        let first = match destinations.first() {
            Some(destination) => destination.folder,
            None => FolderId::CANONICAL,
        };
        let has_links = destinations
            .iter()
            .any(|destination| destination.form == Form::Link);
        // The lock may name an agent that only a newer version knows.
        let agents = entry
            .agents
            .iter()
            .filter_map(|id| Agent::find(id).ok())
            .map(|agent| agent.name)
            .collect();
        Placed {
            source: redacted(&entry.source),
            reference: entry.reference.clone(),
            commit: entry.commit.clone(),
            hash: package.hash.clone(),
            path: self.installation.path(first),
            scope: store.scope,
            agents,
            mode: if has_links { Mode::Symlink } else { Mode::Copy },
            security: (),
            brings: notable::phrases(&package.item.skill, &package.contents),
        }
    }
}
