//! The temporary folder that a source is written to, and the record of what could not be.
//!
//! Every link made here leads to a place inside the folder, so no later write can leave it.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use fs_err::os::unix::fs::{OpenOptionsExt, symlink};

use crate::error::{Error, Result};
use crate::fs::{self, MIB};

/// Four skills of the largest size. It stops a small, highly compressed source from filling the
/// disk.
pub(super) const SIZE_LIMIT: u64 = 2048 * MIB;

/// Nearly every file of a skill fits, and then takes one write.
const CHUNK: u64 = MIB;

pub(super) struct Destination {
    root: PathBuf,
    written: AtomicU64,
    record: Mutex<Record>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Plain,
    Executable,
}

/// Why something in a source is not among its fetched files.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Omission {
    Submodule,
    /// A device or a named pipe in an archive.
    SpecialFile,
}

/// All paths are absolute.
#[derive(Default)]
struct Record {
    omissions: BTreeSet<(PathBuf, Omission)>,
    links: Vec<Link>,
}

struct Link {
    path: PathBuf,
    target: PathBuf,
}

impl Mode {
    pub(super) fn of_permissions(permissions: u32) -> Self {
        // Like git, we keep the owner's execute bit and nothing else.
        if permissions & 0o100 == 0 {
            Self::Plain
        } else {
            Self::Executable
        }
    }
}

impl Omission {
    fn note(self, path: &Path) -> String {
        let path = path.display();
        match self {
            Self::Submodule => format!(
                "left out the submodule `{path}`; for its files, clone the source and add the folder"
            ),
            Self::SpecialFile => format!("left out `{path}`, which is not a regular file"),
        }
    }
}

impl Destination {
    pub(super) fn new(root: PathBuf) -> Result<Self> {
        fs_err::create_dir(&root)?;
        Ok(Self {
            root,
            written: AtomicU64::new(0),
            record: Mutex::default(),
        })
    }

    pub(super) fn root(&self) -> &Path {
        &self.root
    }

    /// Writes a file, and gives its size.
    pub(super) fn write(
        &self,
        relative: &Path,
        mut contents: impl Read,
        mode: Mode,
    ) -> Result<u64> {
        let mut file = create_file(&self.locate(relative)?, mode)?;
        let mut size = 0;
        loop {
            let mut chunk = Vec::new();
            contents
                .by_ref()
                .take(CHUNK)
                .read_to_end(&mut chunk)
                // Unlike a failure to write, this is the source's fault.
                .map_err(|error| unreadable(relative, &error))?;
            let length = chunk.len() as u64;
            // One count serves all threads, so a site cannot get round it with many archives.
            let before = self.written.fetch_add(length, Ordering::Relaxed);
            if before + length > SIZE_LIMIT {
                return Err(too_large());
            }
            file.write_all(&chunk)?;
            size += length;
            if length < CHUNK {
                return Ok(size);
            }
        }
    }

    /// Makes a link to `target`, a path from the root. With none, the link leads nowhere.
    pub(super) fn link(&self, relative: &Path, target: Option<&Path>) -> Result<()> {
        let path = self.locate(relative)?;
        // A link to itself cannot be followed, and installing names it as left out.
        let target = self.locate(target.unwrap_or(relative))?;
        match create_with_parents(&path, || symlink(&target, &path)) {
            // An archive can have two entries of one name, and then the file stands.
            Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(()),
            made => made?,
        }
        self.record().links.push(Link { path, target });
        Ok(())
    }

    pub(super) fn omit(&self, relative: &Path, omission: Omission) {
        let path = self.root.join(relative);
        self.record().omissions.insert((path, omission));
    }

    /// A note for each omission in the folder, or behind one of its links.
    pub(super) fn left_out(&self, folder: &Path) -> Vec<String> {
        let record = self.record();
        if record.omissions.is_empty() {
            return Vec::new();
        }
        let reached = record.reached_from(folder);
        let mut notes = Vec::new();
        for (path, omission) in &record.omissions {
            if !path.ancestors().any(|above| reached.contains(above)) {
                continue;
            }
            notes.push(omission.note(&fs::relative(folder, path)));
        }
        notes
    }

    fn locate(&self, relative: &Path) -> Result<PathBuf> {
        check_path(relative)?;
        Ok(self.root.join(relative))
    }

    fn record(&self) -> MutexGuard<'_, Record> {
        self.record.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Record {
    /// The folder, and all that its links lead to.
    fn reached_from<'a>(&'a self, folder: &'a Path) -> BTreeSet<&'a Path> {
        let mut reached = BTreeSet::from([folder]);
        let mut pending = vec![folder];
        while let Some(place) = pending.pop() {
            for link in &self.links {
                if link.path.starts_with(place) && reached.insert(&link.target) {
                    pending.push(&link.target);
                }
            }
        }
        reached
    }
}

/// Refuses a path from a source that would lead out of the folder that it is joined to.
pub(super) fn check_path(path: &Path) -> Result<()> {
    if fs::stays_inside(path) {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "the path `{}` leads out of the source",
        path.display()
    ))
    .hint("do not install from this source"))
}

fn unreadable(path: &Path, error: &io::Error) -> Error {
    Error::invalid(format!("`{}` is damaged: {error}", path.display())).hint("get the source again")
}

fn too_large() -> Error {
    let limit = SIZE_LIMIT / MIB;
    Error::limit(format!("the source has more than {limit} MiB of files"))
        .hint("add fewer skills at a time")
}

/// Opens an empty file, and makes the folders on the way to it.
pub(crate) fn create_file(path: &Path, mode: Mode) -> io::Result<fs_err::File> {
    // The user's umask narrows these, as it does for git.
    let permissions = match mode {
        Mode::Plain => 0o666,
        Mode::Executable => 0o777,
    };
    let mut options = fs_err::OpenOptions::new();
    options
        .write(true)
        .create(true)
        .truncate(true)
        .mode(permissions);
    create_with_parents(path, || options.open(path))
}

fn create_with_parents<T>(path: &Path, create: impl Fn() -> io::Result<T>) -> io::Result<T> {
    // Most files go into a folder that is there already, so trying first saves a system call.
    match create() {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            fs_err::create_dir_all(path.with_file_name(""))?;
            create()
        }
        result => result,
    }
}
