//! The cache of one source: a bare repository for each of the commits that were used last.
//!
//! Dropping a commit is then removing a folder, with no garbage collection.

use std::cmp::Reverse;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::objects::{HashFormat, Objects};
use super::tree::Tree;
use crate::cache::{self, Bucket};
use crate::error::{ErrorKind, Result};
use crate::fs;
use crate::source::Address;

/// The locked commit and the newest, so that `check` does not cost `install` its offline copy.
const KEPT_COMMITS: usize = 2;

pub(super) struct Commits {
    folder: PathBuf,
    /// Keeps the folder from being evicted.
    _entry: Option<cache::Entry>,
}

pub(super) struct Commit {
    pub id: String,
    pub objects: Objects,
    pub tree: Tree,
    /// A shared lock, which tells other processes not to drop this commit.
    _lock: File,
}

impl Commit {
    /// The object ids of the entries at these positions in the tree.
    pub(super) fn ids(&self, positions: &[usize]) -> Vec<&str> {
        positions
            .iter()
            .map(|position| self.tree.entries[*position].id.as_str())
            .collect()
    }
}

impl Commits {
    pub(super) fn open(address: &Address, scratch: &Path) -> Result<Self> {
        let entry = match cache::entry(Bucket::Git, address.to_string()) {
            Ok(entry) => Some(entry),
            // A misspelt limit would otherwise turn the cache off without a word.
            Err(error) if error.kind == ErrorKind::Invalid => return Err(error),
            // A home folder that cannot be written, as in some sandboxes, must not stop an install.
            Err(_) => None,
        };
        let folder = match &entry {
            Some(entry) => entry.path().to_owned(),
            None => scratch.join("commits"),
        };
        fs_err::create_dir_all(&folder)?;
        Ok(Self {
            folder,
            _entry: entry,
        })
    }

    /// Waits for other processes that fetch this source. The other methods need it held.
    pub(super) fn lock(&self) -> Result<File> {
        fs::lock(&self.folder)
    }

    /// Where to fetch to. Whatever is there was left by a run that failed.
    pub(super) fn incoming(&self) -> PathBuf {
        self.folder.join("incoming")
    }

    pub(super) fn discard_incoming(&self) {
        _ = std::fs::remove_dir_all(self.incoming());
    }

    pub(super) fn get(&self, id: &str) -> Option<Commit> {
        let id = id.to_ascii_lowercase();
        let commit = self.open_commit(&id);
        // A copy that cannot be listed is damaged, and is then fetched again.
        if commit.is_err() {
            _ = std::fs::remove_dir_all(self.folder.join(id));
        }
        commit.ok()
    }

    /// Keeps what was fetched as the commit `id`.
    pub(super) fn keep_incoming(&self, id: &str) -> Result<Commit> {
        let incoming = Objects::at(&self.incoming());
        if let Some(commit) = self.get(id) {
            // The older copy stays, since it has files that were fetched singly and may be in use.
            if incoming.is_whole() && !commit.objects.is_whole() {
                commit.objects.absorb(&incoming)?;
            }
            self.discard_incoming();
            return Ok(commit);
        }
        fs_err::rename(incoming.folder(), self.folder.join(id))?;
        let commit = self.open_commit(id)?;
        self.drop_old_commits();
        Ok(commit)
    }

    fn open_commit(&self, id: &str) -> Result<Commit> {
        let folder = self.folder.join(id);
        let lock = fs_err::File::open(&folder)?.into_file();
        lock.lock_shared()?;
        // A wrong date costs no more than dropping the commit early.
        _ = lock.set_modified(SystemTime::now());
        let objects = Objects::at(&folder);
        Ok(Commit {
            id: id.to_owned(),
            tree: objects.tree(id)?,
            objects,
            _lock: lock,
        })
    }

    fn drop_old_commits(&self) {
        let Ok(entries) = self.folder.read_dir() else {
            return;
        };
        let mut commits = Vec::new();
        for entry in entries.flatten() {
            let name = entry.file_name();
            if HashFormat::of_id(&name.to_string_lossy()).is_some() {
                commits.push(entry);
            }
        }
        commits.sort_by_cached_key(|entry| Reverse(last_use(entry)));
        for entry in commits.iter().skip(KEPT_COMMITS) {
            // One that another process is reading goes at a later fetch.
            if let Ok(folder) = File::open(entry.path())
                && folder.try_lock().is_ok()
            {
                _ = std::fs::remove_dir_all(entry.path());
            }
        }
    }
}

fn last_use(entry: &std::fs::DirEntry) -> Option<SystemTime> {
    entry.metadata().ok()?.modified().ok()
}
