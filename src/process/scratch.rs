//! Temporary folders that go away even if the process that made them is killed: a later one clears them.

use std::fs::{DirEntry, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

use rustix::process::geteuid;
use tempfile::{NamedTempFile, TempDir};

use crate::error::{Error, Result};

const PREFIX: &str = "skills-";

/// The file that proves a folder to be ours. Its lock shows that the folder is still in use.
const MARKER: &str = ".skills-scratch";

/// The part of the folder that callers see, so that the marker is never taken for one of their files.
const CONTENTS: &str = "work";

/// An interrupt comes to the whole process, so its handler needs a list for the whole process.
static LIVE_FOLDERS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// An empty temporary folder, removed when this is dropped.
#[derive(Debug)]
pub(crate) struct Scratch {
    contents: PathBuf,
    folder: TempDir,
    _marker: File,
}

pub(crate) fn scratch() -> Result<Scratch> {
    // Listing a crowded temporary folder takes milliseconds, which once in a process is enough.
    static CLEARED: Once = Once::new();
    let parent = std::env::temp_dir();
    CLEARED.call_once(|| clear_abandoned(&parent));
    Scratch::new_in(&parent).map_err(|error| {
        error
            .about("cannot make a temporary folder")
            .hint("free some space, or set `TMPDIR` to another folder")
    })
}

/// Removes this process's temporary folders, for when it is about to exit without unwinding.
pub(crate) fn remove_scratch() {
    for folder in live_folders().iter() {
        remove(folder);
    }
}

impl Scratch {
    pub(crate) fn path(&self) -> &Path {
        &self.contents
    }

    fn new_in(parent: &Path) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix(PREFIX).tempdir_in(parent)?;
        // The marker gets its name only once it is locked, or another process could take it for abandoned.
        let marker = NamedTempFile::new_in(&folder)?;
        marker.as_file().lock()?;
        let marker = marker
            .persist(folder.path().join(MARKER))
            .map_err(Error::io)?;

        let contents = folder.path().join(CONTENTS);
        fs_err::create_dir(&contents)?;
        live_folders().push(folder.path().to_owned());
        Ok(Self {
            contents,
            folder,
            _marker: marker,
        })
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        remove(self.folder.path());
        live_folders().retain(|folder| folder != self.folder.path());
    }
}

fn live_folders() -> MutexGuard<'static, Vec<PathBuf>> {
    LIVE_FOLDERS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn clear_abandoned(parent: &Path) {
    let Ok(children) = parent.read_dir() else {
        return;
    };
    for child in children.flatten() {
        if is_own_folder(&child)
            && let Ok(marker) = File::open(child.path().join(MARKER))
            && marker.try_lock().is_ok()
        {
            remove(&child.path());
        }
    }
}

fn is_own_folder(entry: &DirEntry) -> bool {
    if !entry.file_name().to_string_lossy().starts_with(PREFIX) {
        return false;
    }
    // This metadata is a link's own, so a link to somewhere else is never followed.
    let Ok(metadata) = entry.metadata() else {
        return false;
    };
    // The temporary folder is shared, and anyone can make a folder there that looks like ours.
    metadata.is_dir() && metadata.uid() == geteuid().as_raw()
}

fn remove(folder: &Path) {
    // The marker goes last, so that a kill in between leaves a folder that is still known as ours.
    _ = std::fs::remove_dir_all(folder.join(CONTENTS));
    _ = std::fs::remove_dir_all(folder);
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn only_abandoned_folders_of_ours_are_cleared() {
        let parent = tempfile::tempdir().unwrap();
        let live = Scratch::new_in(parent.path()).unwrap();
        let abandoned = parent.path().join("skills-killed");
        let foreign = parent.path().join("skills-of-mine");
        for folder in [&abandoned, &foreign] {
            fs::create_dir_all(folder.join(CONTENTS)).unwrap();
        }
        fs::write(abandoned.join(MARKER), "").unwrap();

        clear_abandoned(parent.path());
        assert!(live.path().exists());
        assert!(foreign.exists());
        assert!(!abandoned.exists());
    }
}
