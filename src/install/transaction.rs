//! Changing a store so that a kill, a full disk or another run at the same time loses nothing.
//!
//! New folders are first staged beside their places. Then a journal of the moves is written, each
//! folder is swapped in by one rename, and the lock is replaced. Whoever finds a journal finishes
//! its moves before doing anything else.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::contents::Contents;
use super::inventory::Inventory;
use super::outcome::{Outcome, State};
use super::ownership::Fingerprint;
use super::record::Recorded;
use super::store::{FolderId, Store};
use super::swap::{self, Ending};
use super::{Effect, Policy, folder_name};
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
    /// How many things this run has staged, or tried to, in each agent folder.
    staged: Mutex<BTreeMap<FolderId, usize>>,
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
    /// A step that changes nothing, and says why.
    pub(super) fn report(name: &str, state: State, reason: impl Into<String>) -> Self {
        Outcome::because(name, state, reason).into()
    }

    /// One skill's error is that skill's outcome, and stops no other.
    pub(super) fn or_failed(name: &str, result: Result<Self>) -> Self {
        match result {
            Ok(step) => step,
            Err(error) => Outcome::failed(name, error).into(),
        }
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
        // Read only under the lock, or a run that we waited for would be overwritten.
        let mut transaction = Self {
            inventory: Inventory::read(store)?,
            policy,
            staged: Mutex::default(),
            _exclusive: exclusive,
        };
        if policy.effect == Effect::Write && transaction.journal().exists() {
            transaction.resume()?;
        }
        // What a killed run had staged would be in the way of what this one stages.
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
            contents.write(&self.staged_path(id, folder_name)?)?;
        }
        Ok(())
    }

    pub(super) fn stage_link(&self, id: FolderId, folder_name: &str, target: &Path) -> Result<()> {
        if self.policy.effect == Effect::Write {
            let staged = self.staged_path(id, folder_name)?;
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
            if let Some(error) = failures.remove(&outcome.name) {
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
        let journal = serde_json::to_vec(&changes)?;
        fs::write_atomically(&self.journal(), &journal)?;
        let mut done = changes;
        if !self.move_all_at_once(&done).map_err(resumable)? {
            done = self.move_each(done, &mut failures).map_err(resumable)?;
        }
        // The journal goes last: until the lock is written, only it knows what has been moved.
        self.write_lock_and_records(done).map_err(resumable)?;
        fs_err::remove_file(self.journal())?;
        Ok(failures)
    }

    /// Makes every move by one rename, if this is a first install into one agent folder. A rename
    /// for each skill would take a third as long again.
    fn move_all_at_once(&self, changes: &[Change]) -> Result<bool> {
        let staged = self.staged();
        let Some((&id, &staged_count)) = staged.first_key_value() else {
            return Ok(false);
        };
        // A folder that was there before is the user's, with its own owner and permissions.
        let existed = self.inventory.records.contains_key(&id);
        let is_new = staged.len() == 1 && !existed;
        // A skill that failed has no moves, and what was staged of it must not come along.
        let move_count: usize = changes.iter().map(|change| change.moves.len()).sum();
        if !is_new || move_count != staged_count {
            return Ok(false);
        }
        swap::promote_staging(self.inventory.store, id)
    }

    /// Makes each skill's moves, and gives the changes that went through.
    fn move_each(
        &self,
        changes: Vec<Change>,
        failures: &mut BTreeMap<String, Error>,
    ) -> Result<Vec<Change>> {
        let store = self.inventory.store;
        // Threads pay for reading the old folders. Renames alone would only queue in the kernel.
        let has_old_folders = changes
            .iter()
            .flat_map(|change| &change.moves)
            .any(|planned| planned.replaces.is_some());
        let batch_size = if has_old_folders { 1 } else { changes.len() };
        let endings: Vec<Ending> = changes
            .par_iter()
            .with_min_len(batch_size)
            .map(|change| swap::perform(store, change))
            .collect::<Result<_>>()?;
        let mut done = Vec::with_capacity(changes.len());
        for (change, ending) in changes.into_iter().zip(endings) {
            match ending {
                Ending::Done => done.push(change),
                Ending::Undone(error) => {
                    failures.insert(change.name, error);
                }
            }
        }
        Ok(done)
    }

    fn resume(&mut self) -> Result<()> {
        let journal = self.journal();
        let store = self.inventory.store;
        let mut changes = read_journal(&journal)?;
        // A journal may have come with a repository.
        changes.retain(|change| folder_name::is_plain(&change.folder));
        for id in self.inventory.existing_folders() {
            swap::take_back_staging(store, id).map_err(resumable)?;
        }
        for change in &changes {
            swap::resume(store, change).map_err(resumable)?;
        }
        self.write_lock_and_records(changes).map_err(resumable)?;
        fs_err::remove_file(journal)?;
        Ok(())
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
        // Rewriting an equal lock could still change its formatting, and show up in git.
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
        for agent in change.copies.keys() {
            if let Some(id) = store.folder_of(agent) {
                records.entry(id).or_default();
            }
        }
        for (id, record) in records {
            let old = record.skills.get(&change.folder);
            match change.copies.remove(store.folder(*id).agent.id) {
                Some(copy) if old != Some(&copy) => {
                    record.skills.insert(change.folder.clone(), copy);
                }
                // The folder's name may have passed to another skill, whose record stays.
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

    fn staged(&self) -> MutexGuard<'_, BTreeMap<FolderId, usize>> {
        self.staged.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Where to stage a skill for an agent folder. The staging folder is made on first use.
    fn staged_path(&self, id: FolderId, folder_name: &str) -> Result<PathBuf> {
        let folder = swap::staging_folder(self.inventory.store, id);
        let mut staged = self.staged();
        if !staged.contains_key(&id) {
            fs_err::create_dir_all(&folder)?;
        }
        *staged.entry(id).or_default() += 1;
        Ok(folder.join(folder_name))
    }

    /// Removes what was staged or swapped out, by this run or by one that was killed.
    fn clean_up(&mut self) {
        // While there is a journal, the staging folders may hold the only copy of an edit.
        if self.policy.effect == Effect::DryRun || self.journal().exists() {
            return;
        }
        let store = self.inventory.store;
        let staged = std::mem::take(&mut *self.staged());
        let mut folders: BTreeSet<FolderId> = staged.into_keys().collect();
        folders.extend(self.inventory.existing_folders());
        for id in folders {
            // The work is done either way, and the next run tries again.
            _ = std::fs::remove_dir_all(swap::staging_folder(store, id));
        }
        // A kill while the lock or the journal was being written leaves its unfinished file.
        let lock_folder = fs::folder_of(&store.lock_path);
        let Ok(beside_lock) = lock_folder.read_dir() else {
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

fn read_journal(path: &Path) -> Result<Vec<Change>> {
    let bytes = fs_err::read(path)?;
    serde_json::from_slice(&bytes).map_err(|error| {
        Error::invalid(error)
            .about(format!("`{}` is damaged", path.display()))
            .hint("delete it, then run `skills install`")
    })
}

/// Marks an error after which the journal stays, for the next run to finish.
fn resumable(error: Error) -> Error {
    error.hint("nothing is lost; mend that, and run the command again")
}
