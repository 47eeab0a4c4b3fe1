//! Changing a store so that a kill, a full disk or another run at the same time loses nothing.
//!
//! New folders are first staged beside their places. Then a journal of the moves is written, each folder is swapped in
//! by one rename, and the lock is replaced. Whoever finds a journal finishes its moves before doing anything else.

use std::io;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, RenameFlags, renameat_with};
use serde::{Deserialize, Serialize};

use super::contents::Contents;
use super::store::{self, Occupant, Store};
use crate::error::{Error, Result};
use crate::fs;
use crate::lockfile::{Entry, Lock};

const STAGING: &str = ".skills-staging";
const JOURNAL: &str = ".skills-journal.json";

/// Everything that is to happen to one skill.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Change {
    pub name: String,
    pub folder: String,
    /// Nothing takes the skill out of the lock.
    pub entry: Option<Entry>,
    pub moves: Vec<Move>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Move {
    /// An agent whose shelf it is. A journal holds no paths, so a forged one cannot reach other files.
    pub agent: String,
    /// What stood there when the move was decided.
    pub replaces: Option<Occupant>,
    pub is_removal: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Write,
    /// Decide everything, and touch nothing.
    DryRun,
}

pub(super) struct Transaction<'a> {
    pub store: &'a Store,
    pub lock: Lock,
    effect: Effect,
    _exclusive: Option<std::fs::File>,
}

impl<'a> Transaction<'a> {
    pub(super) fn begin(store: &'a Store, effect: Effect) -> Result<Self> {
        let exclusive = (effect == Effect::Write)
            .then(|| fs::lock(&store.base))
            .transpose()?;
        let mut transaction = Self {
            store,
            lock: store.lock()?,
            effect,
            _exclusive: exclusive,
        };
        let journal = transaction.journal();
        if effect == Effect::Write && journal.exists() {
            let damaged = |error| {
                Error::new(format!("`{}` is damaged: {error}", journal.display()))
                    .hint("delete it, then run `skills install`")
            };
            let changes: Vec<Change> =
                serde_json::from_slice(&fs_err::read(&journal)?).map_err(damaged)?;
            transaction.apply(changes, true)?;
        }
        transaction.clear();
        Ok(transaction)
    }

    /// Stages a skill's files, or a link, for one shelf.
    pub(super) fn stage(
        &self,
        shelf: usize,
        folder: &str,
        link: Option<&Path>,
        contents: &Contents,
    ) -> Result<()> {
        if self.effect == Effect::DryRun {
            return Ok(());
        }
        let staged = self.staged(shelf, folder);
        if !staged.with_file_name("").exists() {
            fs_err::create_dir_all(staged.with_file_name(""))?;
        }
        link.map_or_else(
            || contents.write(&staged),
            |target| Ok(fs_err::os::unix::fs::symlink(target, &staged)?),
        )
    }

    pub(super) fn commit(mut self, mut changes: Vec<Change>) -> Result<()> {
        changes.retain(|change| {
            !change.moves.is_empty() || change.entry.as_ref() != self.lock.skills.get(&change.name)
        });
        if self.effect == Effect::DryRun || changes.is_empty() {
            return Ok(());
        }
        fs::write_atomically(&self.journal(), &serde_json::to_vec(&changes)?)?;
        self.apply(changes, false)
            .map_err(|error| error.hint("nothing is lost; mend that, and run the command again"))
    }

    /// When `is_resumed`, some moves may be done already, and the user may have edited a folder since.
    fn apply(&mut self, changes: Vec<Change>, is_resumed: bool) -> Result<()> {
        let mut is_lock_changed = false;
        let receipt = |change: &Change| {
            (
                change.folder.clone(),
                change.entry.as_ref().and_then(|entry| entry.digest.clone()),
            )
        };
        // A journal may have come with a repository, so it vouches for no folder.
        let receipts = (!is_resumed).then(|| changes.iter().map(receipt).collect());
        for change in changes
            .into_iter()
            .filter(|change| store::is_plain_folder(&change.folder))
        {
            for step in &change.moves {
                let Some(shelf) = self.store.shelf_of(&step.agent) else {
                    continue;
                };
                let (staged, place) = (
                    self.staged(shelf, &change.folder),
                    self.store.shelves[shelf].path.join(&change.folder),
                );
                if is_resumed
                    && (self.store.occupant(shelf, &change.folder)? != step.replaces
                        || !step.is_removal && staged.symlink_metadata().is_err())
                {
                    continue;
                }
                let moved = match (step.is_removal, &step.replaces) {
                    (true, _) => std::fs::create_dir_all(staged.with_file_name(""))
                        .and_then(|()| std::fs::rename(&place, &staged)),
                    (_, None) => std::fs::rename(&staged, &place),
                    (_, Some(_)) => exchange(&staged, &place),
                };
                moved.map_err(|error| {
                    Error::new(format!("cannot replace `{}`: {error}", place.display()))
                })?;
            }
            is_lock_changed |= change.entry.as_ref() != self.lock.skills.get(&change.name);
            match change.entry {
                Some(entry) => self.lock.skills.insert(change.name, entry),
                None => self.lock.skills.remove(&change.name),
            };
        }
        if is_lock_changed {
            self.lock.write(&self.store.lock_path)?;
        }
        _ = receipts.map(|receipts| self.store.record(receipts));
        Ok(fs_err::remove_file(self.journal())?)
    }

    fn journal(&self) -> PathBuf {
        self.store.lock_path.with_file_name(JOURNAL)
    }

    fn staged(&self, shelf: usize, folder: &str) -> PathBuf {
        self.store.shelves[shelf].path.join(STAGING).join(folder)
    }

    /// Removes what was staged or swapped out, unless a journal still needs it.
    fn clear(&self) {
        if self.effect == Effect::Write && !self.journal().exists() {
            self.store
                .shelves
                .iter()
                .for_each(|shelf| _ = std::fs::remove_dir_all(shelf.path.join(STAGING)));
            let beside_lock = std::fs::read_dir(self.store.lock_path.with_file_name(""))
                .into_iter()
                .flatten()
                .flatten();
            beside_lock
                .filter(|entry| {
                    entry
                        .file_name()
                        .as_encoded_bytes()
                        .starts_with(fs::STAGED_PREFIX.as_bytes())
                })
                .for_each(|entry| _ = std::fs::remove_file(entry.path()));
        }
    }
}

impl Drop for Transaction<'_> {
    fn drop(&mut self) {
        self.clear();
    }
}

/// Swaps two paths in one step, or in two on a file system that cannot.
fn exchange(staged: &Path, place: &Path) -> io::Result<()> {
    match renameat_with(CWD, staged, CWD, place, RenameFlags::EXCHANGE) {
        Err(
            rustix::io::Errno::INVAL
            | rustix::io::Errno::NOSYS
            | rustix::io::Errno::XDEV
            | rustix::io::Errno::NOTSUP,
        ) => {
            std::fs::rename(place, staged.with_added_extension("old"))?;
            std::fs::rename(staged, place)
        }
        result => Ok(result?),
    }
}
