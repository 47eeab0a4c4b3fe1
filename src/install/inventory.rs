//! All that is known about a store at one moment: its lock, its records, and which folders exist.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::Metadata;
use std::sync::OnceLock;

use super::folder_name;
use super::record::{self, Record, Recorded};
use super::store::{FolderId, Store};
use crate::error::Result;
use crate::lockfile::Lock;

pub(super) struct Inventory<'a> {
    pub store: &'a Store,
    pub lock: Lock,
    /// The record of each agent folder that exists. Few of the dozens do.
    pub records: BTreeMap<FolderId, Record>,
    /// The records of agent folders that have since become links to other agents' folders.
    pub merged_records: Vec<Record>,
    first_version_digests: OnceLock<BTreeMap<String, String>>,
}

impl<'a> Inventory<'a> {
    pub(super) fn read(store: &'a Store) -> Result<Self> {
        let mut records = BTreeMap::new();
        for id in store.folder_ids() {
            // A record that has outlived its folder describes nothing that may be put there later.
            let folder = store.folder(id);
            if folder.path.is_dir() {
                records.insert(id, Record::read(&folder.named_path));
            }
        }
        Ok(Self {
            store,
            lock: store.lock()?,
            records,
            merged_records: store
                .aliases
                .iter()
                .map(|alias| Record::read(alias))
                .collect(),
            first_version_digests: OnceLock::new(),
        })
    }

    pub(super) fn existing_folders(&self) -> impl Iterator<Item = FolderId> {
        self.records.keys().copied()
    }

    /// What has this name in an agent folder, without following a link.
    pub(super) fn metadata(&self, id: FolderId, folder_name: &str) -> Option<Metadata> {
        // This saves a system call for every skill of a first install.
        if !self.records.contains_key(&id) {
            return None;
        }
        let path = self.store.skill_path(id, folder_name);
        path.symlink_metadata().ok()
    }

    pub(super) fn has(&self, id: FolderId, folder_name: &str) -> bool {
        self.metadata(id, folder_name).is_some()
    }

    /// Like [`Self::has`], and never in a folder that may hold the project's own work.
    pub(super) fn has_installable(&self, id: FolderId, folder_name: &str) -> bool {
        self.store.is_for_installs(id) && self.has(id, folder_name)
    }

    pub(super) fn recorded(&self, id: FolderId, folder_name: &str) -> Option<&Recorded> {
        self.records.get(&id)?.skills.get(folder_name)
    }

    /// The digest that version 0.1 last installed under this name, if its cache is still there.
    pub(super) fn first_version_digest(&self, folder_name: &str) -> Option<&String> {
        self.first_version_digests
            .get_or_init(|| record::digests_of_first_version(&self.store.lock_path))
            .get(folder_name)
    }

    /// The names of the folders that the lock's skills have.
    pub(super) fn locked_folder_names(&self) -> BTreeSet<String> {
        // An entry with a bad folder is reported by whichever command works on it.
        self.lock
            .skills
            .iter()
            .filter_map(|(name, entry)| folder_name::of_entry(name, entry).ok())
            .collect()
    }

    /// The folder of each skill that was installed here and has since left the lock, by name.
    pub(super) fn unlocked(&self) -> BTreeMap<&str, &str> {
        let locked = self.locked_folder_names();
        let mut unlocked = BTreeMap::new();
        for (id, record) in &self.records {
            for (folder, recorded) in &record.skills {
                // Git ignores a record, but a repository can be made to hold one all the same.
                if !locked.contains(folder)
                    && folder_name::is_plain(folder)
                    && self.has(*id, folder)
                {
                    unlocked.insert(recorded.name.as_str(), folder.as_str());
                }
            }
        }
        unlocked
    }
}
