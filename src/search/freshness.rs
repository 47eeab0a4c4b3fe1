//! Knowing that the index is fresh without walking a tree: every file and folder that went into it has a stamp.

use std::ffi::OsStr;
use std::hash::BuildHasher;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rayon::prelude::*;
use rustix::fs::{AtFlags, CWD, Stat, statat};

/// Never equal to a file's present stamp.
pub(super) const UNSURE: u64 = 0;

/// Takes stamps that can be trusted later.
#[derive(Clone, Copy)]
pub(super) struct Clock(Duration);

impl Clock {
    /// Start it before reading anything.
    pub(super) fn start() -> Self {
        Self(
            SystemTime::now()
                .duration_since(UNIX_EPOCH)
                .unwrap_or_default(),
        )
    }

    /// A file that changed within the last tick of its file system's clock could change again and keep its times.
    pub(super) fn stamp(self, path: &Path) -> u64 {
        let status = statat(CWD, path, AtFlags::empty()).ok();
        let is_recent = status.as_ref().is_some_and(|status| {
            let changed = Duration::new(
                status.st_ctime.try_into().unwrap_or(0),
                status.st_ctime_nsec.try_into().unwrap_or(0),
            );
            changed
                + if status.st_ctime_nsec == 0 {
                    Duration::from_secs(2)
                } else {
                    Duration::from_millis(20)
                }
                > self.0
        });
        if is_recent {
            UNSURE
        } else {
            stamp(status.as_ref())
        }
    }
}

fn stamp(status: Option<&Stat>) -> u64 {
    rustc_hash::FxBuildHasher.hash_one(status.map(|s| {
        (
            s.st_ino,
            s.st_size,
            s.st_mtime,
            s.st_mtime_nsec,
            s.st_ctime,
            s.st_ctime_nsec,
        )
    })) | 1
}

/// Writes each stamp in hexadecimal, then its path from `base`, then a zero byte.
pub(super) fn encode(base: &Path, stamps: &[(PathBuf, u64)]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for (path, stamp) in stamps {
        let relative = path
            .strip_prefix(base)
            .ok()
            .filter(|relative| !relative.as_os_str().is_empty())
            .unwrap_or(path);
        bytes.extend(
            [
                format!("{stamp:016x}").as_bytes(),
                relative.as_os_str().as_bytes(),
                b"\0",
            ]
            .concat(),
        );
    }
    bytes
}

pub(super) fn is_fresh(base: &Path, encoded: &[u8]) -> bool {
    // Looking a path up from an open folder spares the kernel the steps above it.
    let Ok(base) = std::fs::File::open(base) else {
        return false;
    };
    let is_unchanged = |record: &&[u8]| {
        let Some((recorded, path)) = record.split_at_checked(16) else {
            return false;
        };
        let status = statat(&base, OsStr::from_bytes(path), AtFlags::empty()).ok();
        str::from_utf8(recorded)
            .ok()
            .and_then(|text| u64::from_str_radix(text, 16).ok())
            == Some(stamp(status.as_ref()))
    };
    let records: Vec<_> = encoded
        .split(|byte| *byte == 0)
        .filter(|record| !record.is_empty())
        .collect();
    records.par_iter().with_min_len(256).all(is_unchanged)
}
