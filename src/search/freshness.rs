//! Knowing that an index is fresh without walking a tree: every file and folder that went into it
//! has a stamp.

use std::ffi::OsStr;
use std::hash::{Hash, Hasher};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rayon::prelude::*;
use rustc_hash::FxHasher;
use rustix::fs::{AtFlags, CWD, Stat, statat};
use serde::{Deserialize, Serialize};

/// Linux dates files by a clock that ticks every few milliseconds.
const FINE_TICK: Duration = Duration::from_millis(20);

/// File systems that keep no fractions of a second; FAT is the coarsest.
const COARSE_TICK: Duration = Duration::from_secs(2);

/// Handing work to another thread costs about as much as looking at this many files.
const FILES_PER_TASK: usize = 256;

/// A hash of a file's identity, size and dates.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Stamp(u64);

pub(super) struct Stamped {
    pub path: PathBuf,
    stamp: Stamp,
}

impl Stamp {
    /// For a file that may yet change unseen. No file's present stamp equals it.
    const UNSURE: Self = Self(0);

    pub(super) fn of(path: &Path) -> Self {
        Self::of_status(status(CWD, path).as_ref())
    }

    /// A missing file has a stamp too, which changes when the file appears.
    fn of_status(status: Option<&Stat>) -> Self {
        let mut hasher = FxHasher::default();
        if let Some(status) = status {
            // Editors and `git checkout` save by renaming a new file into place.
            status.st_ino.hash(&mut hasher);
            status.st_size.hash(&mut hasher);
            status.st_mtime.hash(&mut hasher);
            status.st_mtime_nsec.hash(&mut hasher);
            // `cp -p` and `rsync` put the other date back, but nothing can set this one.
            status.st_ctime.hash(&mut hasher);
            status.st_ctime_nsec.hash(&mut hasher);
        }
        Self::sure(&hasher)
    }

    /// One stamp for several files.
    pub(super) fn combined(files: &[Stamped]) -> Self {
        let mut hasher = FxHasher::default();
        for file in files {
            if file.stamp == Self::UNSURE {
                return Self::UNSURE;
            }
            file.stamp.hash(&mut hasher);
        }
        Self::sure(&hasher)
    }

    fn sure(hasher: &FxHasher) -> Self {
        // The lowest bit keeps it from ever being `UNSURE`.
        Self(hasher.finish() | 1)
    }

    /// Whether a file is certainly as it was when it had the `earlier` stamp.
    pub(super) fn is_unchanged_from(self, earlier: Option<&Self>) -> bool {
        self != Self::UNSURE && earlier == Some(&self)
    }
}

/// Takes stamps that can be trusted later.
#[derive(Clone, Copy)]
pub(super) struct Clock {
    started: Duration,
}

impl Clock {
    /// Start it before reading anything.
    pub(super) fn start() -> Self {
        let started = SystemTime::now().duration_since(UNIX_EPOCH);
        Self {
            started: started.unwrap_or_default(),
        }
    }

    pub(super) fn stamp(self, path: PathBuf) -> Stamped {
        let stamp = match status(CWD, &path) {
            // A file that changed within the last tick could change again and keep its dates.
            Some(status) if self.is_recent(&status) => Stamp::UNSURE,
            status => Stamp::of_status(status.as_ref()),
        };
        Stamped { path, stamp }
    }

    fn is_recent(self, status: &Stat) -> bool {
        let seconds = status.st_ctime.try_into().unwrap_or(0);
        let nanoseconds = status.st_ctime_nsec.try_into().unwrap_or(0);
        // A date on the very second all but proves that the file system keeps no fractions.
        let tick = if nanoseconds == 0 {
            COARSE_TICK
        } else {
            FINE_TICK
        };
        Duration::new(seconds, nanoseconds) + tick > self.started
    }
}

fn status(folder: impl AsFd, path: &Path) -> Option<Stat> {
    // Links are followed, since it is the file behind one that was indexed.
    statat(folder, path, AtFlags::empty()).ok()
}

/// Writes each stamp, then its path from `base`, then a zero byte. Every search reads all of this,
/// so it is a form that needs no parsing and no copies.
pub(super) fn encode(base: &Path, files: &[Stamped]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for Stamped { path, stamp } in files {
        // The system refuses an empty path, so `base` itself keeps its full one.
        let relative = match path.strip_prefix(base) {
            Ok(relative) if !relative.as_os_str().is_empty() => relative,
            _ => path,
        };
        bytes.extend(stamp.0.to_le_bytes());
        bytes.extend(relative.as_os_str().as_bytes());
        bytes.push(0);
    }
    bytes
}

/// Whether every file still has the stamp that [`encode`] wrote.
pub(super) fn is_fresh(base: &Path, mut encoded: &[u8]) -> bool {
    // Looking a path up from an open folder spares the kernel the steps above it.
    let Ok(base) = std::fs::File::open(base) else {
        return false;
    };
    let mut files = Vec::new();
    while let Some((stamp, rest)) = encoded.split_first_chunk()
        && let Some(end) = memchr::memchr(0, rest)
    {
        let path = OsStr::from_bytes(&rest[..end]);
        let stamp = Stamp(u64::from_le_bytes(*stamp));
        files.push((Path::new(path), stamp));
        encoded = &rest[end + 1..];
    }
    // Bytes left over would be files that nobody has looked at.
    if !encoded.is_empty() {
        return false;
    }
    files
        .par_iter()
        .with_min_len(FILES_PER_TASK)
        .all(|(path, stamp)| {
            let present = status(&base, path);
            *stamp == Stamp::of_status(present.as_ref())
        })
}
