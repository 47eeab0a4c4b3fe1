//! This machine's record of what it installed in an agent folder.
//!
//! The lock says what a project should have, and changes with every pull. The record says what was
//! really written, which is what tells an old copy from an edited one. It lies beside the agent
//! folder, so that it moves with the project and outlives any cache, and git ignores it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::digest::Checksums;

use crate::cache::Cache;
use crate::error::{Error, Result};
use crate::{fs, text};

const FOLDER: &str = ".skills-installed";
const FILE_NAME: &str = "record-v1.json";

#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Record {
    /// By the name of the skill's folder.
    pub skills: BTreeMap<String, Recorded>,
}

/// One copy of a skill, as it was written.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Recorded {
    pub name: String,
    /// Where it came from, as [`super::upstream::identity`] spells that.
    pub source: String,
    /// Where the agent folder really was, since a link to it can be pointed elsewhere.
    pub within: String,
    /// The lock's agents when it was written, which tell a link that changed from a lock that did.
    pub agents: Vec<String>,
    pub is_copied: bool,
    pub digest: String,
    /// Empty if the copy was edited before it was first recorded.
    pub files: Checksums,
    /// The target of each link that was made to this copy, by the agent whose folder holds it.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub links: BTreeMap<String, String>,
    /// The agents that the user chose to go without the skill, which `install` then respects.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub declined: BTreeSet<String>,
}

impl Record {
    /// A record that cannot be read proves nothing, which errs on the side of keeping files.
    pub(super) fn read(folder: &Path) -> Self {
        read_json(&location(folder).join(FILE_NAME))
    }

    pub(super) fn write(&self, folder: &Path) -> Result<()> {
        let location = location(folder);
        let file = location.join(FILE_NAME);
        let ignore_file = location.join(".gitignore");
        // We make no links here, and one that came with a repository could lead to any file.
        if location.is_symlink() || file.is_symlink() || ignore_file.is_symlink() {
            return Err(Error::conflict(format!(
                "`{}` holds a link",
                location.display()
            )));
        }
        // Removing the last skill leaves nothing of ours behind.
        if self.skills.is_empty() {
            fs_err::remove_file(file)?;
            fs_err::remove_file(ignore_file)?;
            fs_err::remove_dir(location)?;
            return Ok(());
        }
        // Committed, the record would speak for copies on machines that never wrote them.
        if !ignore_file.exists() {
            fs::write_atomically(&ignore_file, b"*\n")?;
        }
        fs::write_atomically(&file, &serde_json::to_vec(self)?)
    }
}

/// The digest that version 0.1 last installed in each skill's folder, which it kept in the cache.
pub(super) fn digests_of_first_version(lock_path: &Path) -> BTreeMap<String, String> {
    /// It named the file by the start of a hash of the lock's path.
    const KEY_LENGTH: usize = 32;

    let Ok(cache) = Cache::user() else {
        return BTreeMap::new();
    };
    let key = text::sha256([lock_path.as_os_str().as_encoded_bytes()]);
    let folder = cache.root().join("receipts-v1");
    read_json(&folder.join(&key[..KEY_LENGTH]))
}

fn location(folder: &Path) -> PathBuf {
    // Not behind the link, if there is one: several projects may share the folder there.
    folder.with_file_name(FOLDER)
}

fn read_json<T: Default + serde::de::DeserializeOwned>(path: &Path) -> T {
    let bytes = std::fs::read(path).unwrap_or_default();
    serde_json::from_slice(&bytes).unwrap_or_default()
}
