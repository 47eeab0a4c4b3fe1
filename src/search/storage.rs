//! Keeping an index in the cache. It is checked on every use, and built again if anything is odd.
//!
//! Beside tantivy's files, the folder holds:
//!
//! | File | Holds |
//! |---|---|
//! | `stamps` | A fingerprint of the other files, then a stamp for all that was indexed |
//! | `contents.json` | Each skill's stamp, to tell which of them have changed |
//! | `problems.json` | The skills that do not load |
//!
//! `stamps` is removed before anything else is written, and is written last. An index that a kill
//! or a full disk left half written has none, and so is never read.

use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};

use rustc_hash::FxHasher;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::freshness::{self, Stamp};
use super::reader::Reader;
use super::update::{Problem, State, update};
use super::{Index, document};
use crate::cache::{self, Bucket};
use crate::diagnostic::Diagnostic;
use crate::error::{Error, Result};
use crate::fs;
use crate::registry::Registry;
use crate::skill::Location;

const STAMPS: &str = "stamps";
const CONTENTS: &str = "contents.json";
const PROBLEMS: &str = "problems.json";

pub(super) fn open_cached(registry: &Registry) -> Result<Index> {
    // Another release may make other terms of the same text, so each has an index of its own.
    let release = env!("CARGO_PKG_VERSION");
    let key = format!("{release} {} {registry:?}", Location::builtin_digest());
    let entry = cache::entry(Bucket::Index, key)?;
    // The lock can end here, since a reader maps its files, and outlives their removal.
    let _lock = fs::lock(entry.path())?;
    let cached = Cached {
        registry,
        folder: entry.path(),
    };
    // A first use, a kill, damage and another's files all end in the same remedy.
    cached.reuse().or_else(|_| cached.rebuild())
}

pub(super) fn build_in_memory(registry: &Registry) -> Result<Index> {
    let index = tantivy::Index::create_in_ram(document::schema());
    let mut state = State::default();
    update(&index, registry, &mut state)?;
    finish(&index, state.problems)
}

struct Cached<'a> {
    registry: &'a Registry,
    folder: &'a Path,
}

impl Cached<'_> {
    fn reuse(&self) -> Result<Index> {
        // Tantivy trusts its files, so damage has to show before it opens them.
        let stamps = self.read_stamps()?;
        let index = tantivy::Index::open_in_dir(self.folder)?;
        let problems = self.read_json(PROBLEMS)?;
        if freshness::is_fresh(self.base(), &stamps) {
            return finish(&index, problems);
        }
        // This file is as long as the list of skills, so it is read only when one has changed.
        let state = State {
            contents: self.read_json(CONTENTS)?,
            problems,
        };
        // From here until the stamps are written again, a kill leaves an index that is never read.
        fs_err::remove_file(self.path(STAMPS))?;
        self.update(&index, state)
    }

    fn rebuild(&self) -> Result<Index> {
        for entry in fs_err::read_dir(self.folder)? {
            fs_err::remove_file(entry?.path())?;
        }
        let schema = document::schema();
        let index = tantivy::Index::create_in_dir(self.folder, schema)?;
        self.update(&index, State::default())
    }

    fn update(&self, index: &tantivy::Index, mut state: State) -> Result<Index> {
        let stamped = update(index, self.registry, &mut state)?;
        self.write_json(CONTENTS, &state.contents)?;
        self.write_json(PROBLEMS, &state.problems)?;
        self.write_stamps(&freshness::encode(self.base(), &stamped))?;
        finish(index, state.problems)
    }

    /// The stamps, if the index is still the one that they were written for.
    fn read_stamps(&self) -> Result<Vec<u8>> {
        let file = fs_err::read(self.path(STAMPS))?;
        if let Some((fingerprint, stamps)) = file.split_first_chunk()
            && *fingerprint == self.fingerprint(stamps)?
        {
            return Ok(stamps.to_vec());
        }
        Err(Error::io("the search index is damaged"))
    }

    fn write_stamps(&self, stamps: &[u8]) -> Result<()> {
        let fingerprint = self.fingerprint(stamps)?;
        // A write that is cut short fails its own fingerprint, so it needs no staging.
        let file = [&fingerprint, stamps].concat();
        Ok(fs_err::write(self.path(STAMPS), file)?)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// Changes when the stamps do, or any file of the index, even if its size and date are kept.
    fn fingerprint(&self, stamps: &[u8]) -> Result<[u8; 8]> {
        let mut files = Vec::new();
        for entry in fs_err::read_dir(self.folder)? {
            let path = entry?.path();
            // Tantivy touches its lock files whenever it reads.
            let is_lock = fs::extension(&path) == "lock";
            if !is_lock && !path.ends_with(STAMPS) {
                files.push(path);
            }
        }
        // A folder's order of listing may change with no change to its files.
        files.sort();
        let mut hasher = FxHasher::default();
        stamps.hash(&mut hasher);
        for file in &files {
            Stamp::of(file).hash(&mut hasher);
        }
        Ok(hasher.finish().to_le_bytes())
    }

    /// The folder that stamps count their paths from.
    fn base(&self) -> &Path {
        match self.registry.roots.first() {
            Some((_, root)) => root,
            None => Path::new("/"),
        }
    }

    fn read_json<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        let bytes = fs_err::read(self.path(name))?;
        Ok(serde_json::from_slice(&bytes)?)
    }

    fn write_json(&self, name: &str, value: &impl Serialize) -> Result<()> {
        let bytes = serde_json::to_vec(value)?;
        Ok(fs_err::write(self.path(name), bytes)?)
    }
}

fn finish(index: &tantivy::Index, problems: Vec<Problem>) -> Result<Index> {
    Ok(Index {
        reader: Reader::new(index)?,
        problems: problems.into_iter().map(Diagnostic::from).collect(),
    })
}
