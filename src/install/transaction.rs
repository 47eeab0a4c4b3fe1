//! Changing a store so that a kill, a full disk or another run at the same time loses nothing.
//!
//! New folders are first staged beside their places. Then a journal of the moves is written, each
//! folder is swapped in by one rename, and the lock is replaced. Whoever finds a journal finishes
//! its moves before doing anything else.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::contents::Contents;
use super::inventory::Inventory;
use super::outcome::Outcome;
use super::ownership::Fingerprint;
use super::record::Recorded;
use super::store::{FolderId, Store};
use super::{Effect, Policy, folder_name, swap};
use crate::error::{Error, Result};
use crate::fs;
use crate::lockfile::Entry;

const JOURNAL: &str = ".skills-journal.json";

/// What a command has decided for one skill.
pub(super) struct Step {
    /// What to report if the change goes through.
    pub outcome: Outcome,
    pub change: Option<Change>,
}

/// Everything that is to happen to one skill. The journal is a list of these.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Change {
    pub name: String,
    pub folder: String,
    /// Nothing takes the skill out of the lock.
    pub entry: Option<Entry>,
    pub moves: Vec<Move>,
    /// Every copy that the records are to have, by the agent whose folder holds it.
    #[serde(default)]
    pub copies: BTreeMap<String, Recorded>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Move {
    /// The agent whose folder it is. A journal holds no paths, so a forged one cannot reach other
    /// files.
    pub agent: String,
    /// What stood there when the move was decided.
    pub replaces: Option<Fingerprint>,
    pub is_removal: bool,
}

pub(super) struct Transaction<'a> {
    pub inventory: Inventory<'a>,
    pub policy: Policy,
    /// The agent folders in which this run has made a staging folder.
    staging: Mutex<BTreeSet<FolderId>>,
    _exclusive: Option<std::fs::File>,
}

impl From<Outcome> for Step {
    fn from(outcome: Outcome) -> Self {
        Self {
            outcome,
            change: None,
        }
    }
}

impl Step {
    /// One skill's error is that skill's outcome, and stops no other.
    pub(super) fn or_failed(name: &str, result: Result<Self>) -> Self {
        result.unwrap_or_else(|error| Outcome::failed(name, error).into())
    }
}

impl<'a> Transaction<'a> {
    /// Waits for other runs, and finishes one that was interrupted.
    pub(super) fn begin(store: &'a Store, policy: Policy) -> Result<Self> {
        // The folder is locked and not the lock file, which each run replaces.
        let exclusive = match policy.effect {
            Effect::Write => Some(fs::lock(&store.base)?),
            Effect::DryRun => None,
        };
        let mut transaction = Self {
            inventory: Inventory::read(store)?,
            policy,
            staging: Mutex::default(),
            _exclusive: exclusive,
        };
        if policy.effect == Effect::Write && transaction.journal().exists() {
            transaction.resume()?;
        }
        transaction.clean_up();
        Ok(transaction)
    }

    pub(super) fn stage_files(
        &self,
        id: FolderId,
        folder_name: &str,
        contents: &Contents,
    ) -> Result<()> {
        if self.policy.effect == Effect::Write {
            contents.write(&self.staging_folder(id)?.join(folder_name))?;
        }
        Ok(())
    }

    pub(super) fn stage_link(&self, id: FolderId, folder_name: &str) -> Result<()> {
        if self.policy.effect == Effect::Write {
            let target = self.inventory.store.link_target(id, folder_name);
            let staged = self.staging_folder(id)?.join(folder_name);
            fs_err::os::unix::fs::symlink(target, staged)?;
        }
        Ok(())
    }

    /// Carries out the steps, and gives what became of each.
    pub(super) fn commit(mut self, steps: Vec<Step>) -> Result<Vec<Outcome>> {
        let mut outcomes = Vec::with_capacity(steps.len());
        let mut changes = Vec::new();
        for step in steps {
            outcomes.push(step.outcome);
            if let Some(change) = step.change {
                changes.push(change);
            }
        }
        if self.policy.effect == Effect::DryRun {
            return Ok(outcomes);
        }
        let mut failures = self.apply(changes)?;
        for outcome in &mut outcomes {
            if outcome.status != super::State::Skipped
                && let Some(error) = failures.remove(&outcome.name)
            {
                *outcome = Outcome::failed(&outcome.name, error);
            }
        }
        Ok(outcomes)
    }

    /// Gives the error of each skill that could not be changed, by name.
    fn apply(&mut self, changes: Vec<Change>) -> Result<BTreeMap<String, Error>> {
        let mut failures = BTreeMap::new();
        // Without moves there is nothing to finish, and a read-only checkout has no room for a
        // journal.
        if changes.iter().all(|change| change.moves.is_empty()) {
            self.write_lock_and_records(changes)?;
            return Ok(failures);
        }
        fs::write_atomically(&self.journal(), &serde_json::to_vec(&changes)?)?;
        let store = self.inventory.store;
        let results: Vec<swap::Ending> = changes
            .par_iter()
            .map(|change| swap::perform(store, change))
            .collect::<Result<_>>()
            .map_err(resumable)?;

        let mut done = Vec::with_capacity(changes.len());
        for (change, result) in changes.into_iter().zip(results) {
            match result {
                swap::Ending::Done => done.push(change),
                swap::Ending::Undone(error) => _ = failures.insert(change.name, error),
            }
        }
        self.write_lock_and_records(done).map_err(resumable)?;
        fs_err::remove_file(self.journal())?;
        Ok(failures)
    }

    fn resume(&mut self) -> Result<()> {
        let journal = self.journal();
        let mut changes: Vec<Change> =
            serde_json::from_slice(&fs_err::read(&journal)?).map_err(|error| {
                Error::invalid(format!("`{}` is damaged: {error}", journal.display()))
                    .hint("delete it, then run `skills install`")
            })?;
        // A journal may have come with a repository.
        changes.retain(|change| folder_name::is_plain(&change.folder));
        for change in &changes {
            swap::resume(self.inventory.store, change).map_err(resumable)?;
        }
        self.write_lock_and_records(changes).map_err(resumable)?;
        Ok(fs_err::remove_file(journal)?)
    }

    fn write_lock_and_records(&mut self, changes: Vec<Change>) -> Result<()> {
        let mut is_lock_changed = false;
        let mut changed_records = BTreeSet::new();
        for mut change in changes {
            self.update_records(&mut change, &mut changed_records);
            let skills = &mut self.inventory.lock.skills;
            is_lock_changed |= skills.get(&change.name) != change.entry.as_ref();
            match change.entry {
                Some(entry) => skills.insert(change.name, entry),
                None => skills.remove(&change.name),
            };
        }
        let store = self.inventory.store;
        let Inventory { lock, records, .. } = &self.inventory;
        if is_lock_changed {
            lock.write(&store.lock_path)?;
        }
        for id in changed_records {
            // Without its record, a copy is at worst refused as edited, so this fails no command.
            _ = records[&id].write(&store.folder(id).named_path);
        }
        Ok(())
    }

    fn update_records(&mut self, change: &mut Change, changed: &mut BTreeSet<FolderId>) {
        let store = self.inventory.store;
        let records = &mut self.inventory.records;
        // A first install makes its agent folder, which then needs a record too.
        for id in change
            .copies
            .keys()
            .filter_map(|agent| store.folder_of(agent))
        {
            records.entry(id).or_default();
        }
        for (id, record) in records {
            let old = record.skills.get(&change.folder);
            match change.copies.remove(store.folder(*id).agent.id) {
                Some(copy) if old != Some(&copy) => {
                    record.skills.insert(change.folder.clone(), copy);
                }
                None if old.is_some_and(|old| old.name == change.name) => {
                    record.skills.remove(&change.folder);
                }
                _ => continue,
            }
            changed.insert(*id);
        }
    }

    fn journal(&self) -> PathBuf {
        self.inventory.store.lock_path.with_file_name(JOURNAL)
    }

    /// The staging folder in an agent folder, made on first use.
    fn staging_folder(&self, id: FolderId) -> Result<PathBuf> {
        let folder = swap::staging_folder(self.inventory.store, id);
        let mut made = self.staging.lock().unwrap_or_else(PoisonError::into_inner);
        if !made.contains(&id) {
            fs_err::create_dir_all(&folder)?;
            made.insert(id);
        }
        Ok(folder)
    }

    /// Removes what was staged or swapped out, by this run or by one that was killed.
    fn clean_up(&mut self) {
        // While there is a journal, the staging folders may hold the only copy of an edit.
        if self.policy.effect == Effect::DryRun || self.journal().exists() {
            return;
        }
        let store = self.inventory.store;
        let made = self
            .staging
            .get_mut()
            .unwrap_or_else(PoisonError::into_inner);
        let mut folders = std::mem::take(made);
        folders.extend(self.inventory.existing_folders());
        for id in folders {
            _ = std::fs::remove_dir_all(swap::staging_folder(store, id));
        }
        // A kill while the lock or the journal was being written leaves its unfinished file.
        let Ok(beside_lock) = std::fs::read_dir(store.lock_path.with_file_name("")) else {
            return;
        };
        for entry in beside_lock.flatten() {
            let name = entry.file_name();
            if name.to_string_lossy().starts_with(fs::STAGED_PREFIX) {
                _ = std::fs::remove_file(entry.path());
            }
        }
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        self.clean_up();
    }
}

/// Marks an error after which the journal stays, for the next run to finish.
fn resumable(error: Error) -> Error {
    error.hint("nothing is lost; mend that, and run the command again")
}
