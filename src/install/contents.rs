//! The files of one skill, read into memory from its source or from where it is installed.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::FileType;
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::fetch::{self, Mode};
use crate::error::{Error, Result};
use crate::fs::{self, MIB};

/// A skill is held in memory whole. Both limits are hundreds of times a usual skill.
const SIZE_LIMIT: u64 = 512 * MIB;
const FILE_LIMIT: usize = 50_000;

/// Folders and links count here too: many links to one tree of empty folders have no file at all.
const VISIT_LIMIT: usize = 2 * FILE_LIMIT;

/// How the names of our own staging folders, journals and records start.
const OWN_PREFIX: &[u8] = b".skills-";

/// What a file browser drops into any folder that it shows.
const BROWSER_FILES: [&str; 3] = [".DS_Store", "Thumbs.db", "desktop.ini"];

const OWNER_EXECUTES: u32 = 0o100;

const LFS_POINTER_START: &[u8] = b"version https://git-lfs.github.com/spec/";

/// Git LFS specifies that a pointer is smaller than this.
const LFS_POINTER_LIMIT: usize = 1024;

#[derive(Debug, Default)]
pub(super) struct Contents {
    /// In the order of their paths.
    pub files: Vec<File>,
    /// A source's links, each with its target for bytes. What they lead to is among `files`.
    pub links: Vec<File>,
    /// A sentence for each thing in a source that is not installed.
    pub left_out: Vec<String>,
}

#[derive(Debug)]
pub(super) struct File {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    pub is_executable: bool,
    pub kind: FileKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum FileKind {
    Plain,
    /// Reached through a link in the source, and installed as a plain file.
    BehindLink,
    /// A link, or some other thing that has no bytes of its own.
    Link,
    /// A file browser's view settings, which are nobody's work.
    BrowserSettings,
    /// Python's cache, which appears when a skill's script is run.
    Bytecode,
}

/// The bounds of reading a skill from its source.
#[derive(Clone, Copy)]
pub(super) struct Bounds<'a> {
    /// No link may lead out of this folder.
    pub root: &'a Path,
    /// What installing writes inside the skill's own folder, when that is also the project.
    pub destinations: &'a [PathBuf],
}

impl Contents {
    /// Reads a skill to install. Links are replaced by what they lead to.
    pub(super) fn of_source(folder: &Path, bounds: Bounds) -> Result<Self> {
        Reader::read(folder, Some(bounds))
    }

    /// Reads an installed skill. Nothing is skipped, since anything may be the user's work.
    pub(super) fn of_installed(folder: &Path) -> Result<Self> {
        Reader::read(folder, None)
    }

    /// The files that make up the skill, without those that programs drop beside them.
    pub(super) fn proper_files(&self) -> impl Iterator<Item = &File> {
        self.files.iter().filter(|file| !file.is_incidental())
    }

    pub(super) fn get(&self, path: &Path) -> Option<&File> {
        let index = self
            .files
            .binary_search_by(|file| file.path.as_path().cmp(path));
        Some(&self.files[index.ok()?])
    }

    /// Writes the files into a new folder.
    pub(super) fn write(&self, folder: &Path) -> Result<()> {
        fs_err::create_dir(folder)?;
        for file in &self.files {
            if file.kind != FileKind::Bytecode {
                file.write(folder)?;
            }
        }
        Ok(())
    }
}

impl File {
    /// Whether the file comes and goes without anybody editing the skill.
    pub(super) fn is_incidental(&self) -> bool {
        matches!(self.kind, FileKind::BrowserSettings | FileKind::Bytecode)
    }

    /// Whether the file, or a folder on the way to it, has this name.
    pub(super) fn has_component(&self, name: &str) -> bool {
        self.path.iter().any(|component| component == name)
    }

    /// Writes the file into a skill's folder, and makes the folders on the way to it.
    fn write(&self, folder: &Path) -> Result<()> {
        let mode = if self.is_executable {
            Mode::Executable
        } else {
            Mode::Plain
        };
        let path = folder.join(&self.path);
        let mut file = fetch::create_file(&path, mode)?;
        file.write_all(&self.bytes)?;
        Ok(())
    }

    fn is_lfs_pointer(&self) -> bool {
        self.bytes.len() < LFS_POINTER_LIMIT && self.bytes.starts_with(LFS_POINTER_START)
    }
}

/// Each file that differs between two listings, marked with `+`, `-` or `~`.
pub(super) fn differences<T: PartialEq>(
    old: &BTreeMap<String, T>,
    new: &BTreeMap<String, T>,
) -> Vec<String> {
    let mut lines = Vec::new();
    for (path, value) in new {
        match old.get(path) {
            None => lines.push(format!("+ {path}")),
            Some(old_value) if old_value != value => lines.push(format!("~ {path}")),
            Some(_) => {}
        }
    }
    for path in old.keys() {
        if !new.contains_key(path) {
            lines.push(format!("- {path}"));
        }
    }
    lines
}

/// Walks a skill's folder.
struct Reader<'a> {
    /// Nothing for an installed skill.
    bounds: Option<Bounds<'a>>,
    contents: Contents,
    size: u64,
    visits: usize,
}

/// Something that the walk has come to.
struct Found {
    path: PathBuf,
    /// The path from the skill's folder.
    relative: PathBuf,
    file_type: FileType,
    is_behind_link: bool,
}

impl<'a> Reader<'a> {
    fn read(folder: &Path, bounds: Option<Bounds<'a>>) -> Result<Contents> {
        let mut reader = Self {
            bounds,
            contents: Contents::default(),
            size: 0,
            visits: 0,
        };
        for entry in fs_err::read_dir(folder)? {
            let entry = entry?;
            reader.visit(Found {
                path: entry.path(),
                relative: entry.file_name().into(),
                file_type: entry.file_type()?,
                is_behind_link: false,
            })?;
        }
        let mut contents = reader.contents;
        // The order of a listing varies with the file system, and a digest must not.
        contents.files.sort_by(|a, b| a.path.cmp(&b.path));
        contents.left_out.sort();
        Ok(contents)
    }

    fn visit(&mut self, found: Found) -> Result<()> {
        self.visits += 1;
        if self.visits > VISIT_LIMIT {
            return Err(too_large(&found.relative));
        }
        if let Some(bounds) = self.bounds {
            if self.skips(&found, bounds) {
                return Ok(());
            }
            if found.file_type.is_symlink() {
                return self.follow_link(found, bounds);
            }
        }
        if found.file_type.is_dir() {
            self.visit_folder(&found)
        } else if found.file_type.is_file() {
            self.read_file(found)
        } else if self.bounds.is_some() {
            self.leave_out(&found, "is neither a file nor a folder");
            Ok(())
        } else {
            self.contents.files.push(link_as_file(&found));
            Ok(())
        }
    }

    fn visit_folder(&mut self, folder: &Found) -> Result<()> {
        for entry in fs_err::read_dir(&folder.path)? {
            let entry = entry?;
            self.visit(Found {
                path: entry.path(),
                relative: folder.relative.join(entry.file_name()),
                file_type: entry.file_type()?,
                is_behind_link: folder.is_behind_link,
            })?;
        }
        Ok(())
    }

    /// Whether something in a source is no part of the skill.
    fn skips(&mut self, found: &Found, bounds: Bounds) -> bool {
        // Otherwise each update would take in the copy that the last one installed.
        if bounds.destinations.contains(&found.path) {
            return true;
        }
        let name = found.relative.file_name().unwrap_or_default();
        if name == "__pypackages__" {
            self.leave_out(found, "holds installed Python packages");
            return true;
        }
        name == ".git" || name.as_encoded_bytes().starts_with(OWN_PREFIX)
    }

    fn follow_link(&mut self, link: Found, bounds: Bounds) -> Result<()> {
        // A git tree id covers the skill's own links.
        if !link.is_behind_link {
            self.contents.links.push(link_as_file(&link));
        }
        let Some(target) = safe_target(&link, bounds.root) else {
            self.contents.left_out.push(format!(
                "left out the link `{}`, which leads out of the source, nowhere or in a circle",
                link.relative.display()
            ));
            return Ok(());
        };
        self.visit(Found {
            file_type: fs_err::metadata(&target)?.file_type(),
            path: target,
            relative: link.relative,
            is_behind_link: true,
        })
    }

    fn read_file(&mut self, found: Found) -> Result<()> {
        let mut file = fs_err::File::open(&found.path)?;
        let metadata = file.metadata()?;
        // Checked before reading, so that a huge file is refused at once.
        self.size += metadata.len();
        if self.size > SIZE_LIMIT || self.contents.files.len() >= FILE_LIMIT {
            return Err(too_large(&found.relative));
        }
        // Unlike `read_to_end`, this needs no second call to see the end of the file.
        let size = usize::try_from(metadata.len()).map_err(Error::limit)?;
        let mut bytes = vec![0; size];
        file.read_exact(&mut bytes)?;

        let kind = kind_of(&found);
        // It is read all the same, because npm's hash of the source covers it.
        if kind == FileKind::Bytecode && self.bounds.is_some() {
            self.leave_out(&found, "is Python's cache");
        }
        let file = File {
            path: found.relative,
            bytes,
            is_executable: metadata.permissions().mode() & OWNER_EXECUTES != 0,
            kind,
        };
        // The pointer is installed all the same, as npm `skills` does, so that the hashes agree.
        if file.is_lfs_pointer() {
            self.contents.left_out.push(format!(
                "`{}` is only a Git LFS pointer; for its content, add a clone made with Git LFS",
                file.path.display()
            ));
        }
        self.contents.files.push(file);
        Ok(())
    }

    fn leave_out(&mut self, found: &Found, reason: &str) {
        let path = found.relative.display();
        let sentence = format!("left out `{path}`, which {reason}");
        self.contents.left_out.push(sentence);
    }
}

fn kind_of(found: &Found) -> FileKind {
    let name = found.relative.file_name().and_then(OsStr::to_str);
    let folder = found.relative.parent().and_then(Path::file_name);
    if name.is_some_and(|name| BROWSER_FILES.contains(&name)) {
        FileKind::BrowserSettings
    } else if folder == Some(OsStr::new("__pycache__")) && is_python_cache(&found.relative) {
        FileKind::Bytecode
    } else if found.is_behind_link {
        FileKind::BehindLink
    } else {
        FileKind::Plain
    }
}

/// Anything else in `__pycache__` was put there by a person.
fn is_python_cache(path: &Path) -> bool {
    // The last two are Numba's.
    matches!(fs::extension(path).as_str(), "pyc" | "pyo" | "nbi" | "nbc")
}

/// Where a link in a source leads, if it is safe to install that.
fn safe_target(link: &Found, root: &Path) -> Option<PathBuf> {
    let target = link.path.canonicalize().ok()?;
    let inside = target.strip_prefix(root).ok()?;
    // Git's configuration can hold credentials.
    if inside.iter().any(|component| component == ".git") {
        return None;
    }
    // Following one link to a folder at most, and none to a parent, rules out every circle.
    let may_circle = link.is_behind_link || link.path.starts_with(&target);
    if may_circle && target.is_dir() {
        return None;
    }
    Some(target)
}

fn link_as_file(found: &Found) -> File {
    // A pipe or a socket has no target, and counts by its name alone.
    let target = found.path.read_link().unwrap_or_default();
    File {
        path: found.relative.clone(),
        bytes: target.into_os_string().into_encoded_bytes(),
        is_executable: true,
        kind: FileKind::Link,
    }
}

fn too_large(last_read: &Path) -> Error {
    let message = format!(
        "the skill passes the limit of {} MiB or {FILE_LIMIT} files at `{}`",
        SIZE_LIMIT / MIB,
        last_read.display()
    );
    Error::limit(message).hint("keep data outside its folder")
}
