//! Where a skill's files are: on disk, or inside the binary. Everything else reads skills through this.

use std::path::{Path, PathBuf};

use include_dir::{Dir, DirEntry, include_dir};

use super::FILE_NAME;
use crate::error::{Error, Result};
use crate::fs::{self, MIB, Text};

static BUILTIN: Dir = include_dir!("$CARGO_MANIFEST_DIR/skills");

/// What stands for the folder of the built-in skills in paths.
const BUILTIN_ROOT: &str = "<builtin>";

const TEXT_LIMIT: u64 = 2 * MIB;

#[derive(Debug, Clone)]
pub enum Location {
    /// The path of the `SKILL.md`.
    Disk(PathBuf),
    Builtin(&'static Dir<'static>),
}

impl Location {
    pub fn builtin() -> impl Iterator<Item = Self> {
        BUILTIN.dirs().map(Self::Builtin)
    }

    /// The location whose [`file`](Self::file) is `path`.
    pub fn from_file(path: &Path) -> Self {
        let builtin = path
            .strip_prefix(BUILTIN_ROOT)
            .ok()
            .and_then(|path| BUILTIN.get_dir(path.parent()?));
        builtin.map_or_else(|| Self::Disk(path.to_owned()), Self::Builtin)
    }

    pub fn is_builtin(&self) -> bool {
        matches!(self, Self::Builtin(_))
    }

    pub fn file(&self) -> PathBuf {
        match self {
            Self::Disk(file) => file.clone(),
            Self::Builtin(_) => self.folder().join(FILE_NAME),
        }
    }

    pub fn folder(&self) -> PathBuf {
        match self {
            Self::Disk(file) => file
                .parent()
                .filter(|folder| *folder != Path::new(""))
                .unwrap_or(".".as_ref())
                .into(),
            Self::Builtin(folder) => Path::new(BUILTIN_ROOT).join(folder.path()),
        }
    }

    /// The text of the `SKILL.md`.
    pub fn text(&self) -> Result<String> {
        self.read_text(self.file().file_name().unwrap_or_default())
    }

    pub fn read_text(&self, relative: impl AsRef<Path>) -> Result<String> {
        Text::decode(&self.read(relative.as_ref(), TEXT_LIMIT)?).into_clean()
    }

    /// Reads a file of the skill. A path or a link that leads out of the skill is refused, so that a skill cannot put
    /// the user's own files into a prompt.
    pub fn read(&self, relative: &Path, limit: u64) -> Result<Vec<u8>> {
        let path = self.folder().join(relative);
        let Self::Disk(file) = self else {
            let missing = || Error::new(format!("there is no file `{}`", path.display()));
            return self
                .embedded(relative)
                .map(<[u8]>::to_vec)
                .ok_or_else(missing);
        };
        let is_entry_file = file.file_name() == Some(relative.as_os_str());
        if !is_entry_file
            && !fs_err::canonicalize(&path)?.starts_with(fs_err::canonicalize(self.folder())?)
        {
            return Err(
                Error::new(format!("`{}` leads out of the skill", path.display()))
                    .hint("copy the file in"),
            );
        }
        fs::read(&path, limit)
    }

    /// The bytes of a built-in skill's file.
    pub fn embedded(&self, relative: &Path) -> Option<&'static [u8]> {
        let Self::Builtin(folder) = self else {
            return None;
        };
        Some(descend(folder, relative)?.as_file()?.contents())
    }

    pub fn contains(&self, relative: impl AsRef<Path>) -> bool {
        match self {
            Self::Disk(_) => self.folder().join(relative).exists(),
            Self::Builtin(folder) => descend(folder, relative.as_ref()).is_some(),
        }
    }

    /// The names in one of the skill's folders, in order, without hidden ones.
    pub fn list(&self, relative: impl AsRef<Path>) -> Vec<String> {
        let relative = relative.as_ref();
        let mut names: Vec<String> = match self {
            Self::Disk(_) => {
                let entries = std::fs::read_dir(self.folder().join(relative))
                    .into_iter()
                    .flatten()
                    .flatten();
                entries
                    .filter_map(|entry| entry.file_name().into_string().ok())
                    .collect()
            }
            Self::Builtin(root) => {
                let is_root = relative.as_os_str().is_empty();
                let folder = if is_root {
                    Some(*root)
                } else {
                    descend(root, relative).and_then(DirEntry::as_dir)
                };
                let entries = folder.into_iter().flat_map(Dir::entries);
                entries
                    .filter_map(|entry| Some(entry.path().file_name()?.to_str()?.to_owned()))
                    .collect()
            }
        };
        names.retain(|name| {
            !name.starts_with('.') && name != "__pycache__" && name != "node_modules"
        });
        names.sort();
        names
    }

    /// Every file under one of the skill's folders, relative to the skill. Links are not followed.
    pub fn files(&self, under: impl AsRef<Path>) -> Vec<PathBuf> {
        let descend = |name: String| {
            let path = under.as_ref().join(name);
            let (is_file, is_folder) = match self {
                Self::Builtin(_) => (self.embedded(&path).is_some(), true),
                Self::Disk(_) => self
                    .folder()
                    .join(&path)
                    .symlink_metadata()
                    .map_or((false, false), |m| (m.is_file(), m.is_dir())),
            };
            match (is_file, is_folder) {
                (true, _) => vec![path],
                (_, true) => self.files(path),
                _ => Vec::new(),
            }
        };
        self.list(&under).into_iter().flat_map(descend).collect()
    }
}

/// Like [`Dir::get_entry`], which searches the whole tree, but a step at a time.
fn descend(folder: &'static Dir<'static>, relative: &Path) -> Option<&'static DirEntry<'static>> {
    let mut way: Vec<&DirEntry> = Vec::new();
    for step in relative.iter().filter(|step| *step != ".") {
        if step == ".." {
            way.pop()?;
            continue;
        }
        let entries = way
            .last()
            .map_or(folder.entries(), |entry| entry.children());
        let is_step = |entry: &&DirEntry| {
            let rest = entry
                .path()
                .as_os_str()
                .as_encoded_bytes()
                .strip_suffix(step.as_encoded_bytes());
            rest.is_some_and(|rest| rest.ends_with(b"/"))
        };
        way.push(entries.iter().find(is_step)?);
    }
    way.pop()
}
