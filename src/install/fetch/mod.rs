//! Brings a source's files to a folder on this machine, so that one routine installs from every kind of source.

mod archive;
mod git;
mod web;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::source::{Place, Source};
use crate::{fs, process, skill};

/// A source with at least every `SKILL.md` in place.
pub struct Fetched {
    /// With a local path made absolute, and a site that turned out to have no index made a download.
    pub source: Source,
    /// No link may lead out of this folder.
    pub root: PathBuf,
    pub commit: Option<String>,
    /// The digest that a site's index gives for each skill's folder.
    pub digests: BTreeMap<PathBuf, String>,
    checkout: Option<git::Checkout>,
    _folder: Option<process::Scratch>,
}

/// What a fetch is for, which lets it leave the rest alone.
#[derive(Debug, Clone, Copy, Default)]
pub struct Need<'a> {
    /// A commit to use instead of the ref's newest.
    pub commit: Option<&'a str>,
    /// The skills to download from a site; all of them if empty.
    pub names: &'a [String],
    /// Git may ask for a password.
    pub is_interactive: bool,
}

impl Fetched {
    pub fn new(source: &Source, need: Need) -> Result<Self> {
        let mut source = source.clone();
        if let Place::Local(path) = &mut source.place {
            *path = path.canonicalize().map_err(|error| {
                Error::new(format!("cannot read `{}`: {error}", path.display()))
                    .hint("check the path")
            })?;
            if path
                .file_name()
                .is_some_and(|name| name.eq_ignore_ascii_case(skill::FILE_NAME))
            {
                path.pop();
            }
            if path.is_dir() {
                return Ok(Self {
                    root: path.clone(),
                    source,
                    commit: None,
                    digests: BTreeMap::new(),
                    checkout: None,
                    _folder: None,
                });
            }
        }
        let folder = process::scratch()?;
        let mut root = fs_err::canonicalize(folder.path())?;
        let (mut checkout, mut digests) = (None, BTreeMap::new());
        match source.place.clone() {
            Place::Git(repository) => checkout = Some(git::Checkout::new(repository, &root, need)?),
            Place::Local(path) => {
                root = archive::unpack(&fs::read(&path, archive::SIZE_LIMIT)?, &root)
                    .map_err(|error| error.about(format!("`{source}`")))?;
            }
            Place::WellKnown(address)
                if let Some(found) = web::read_index(&address, &root, need.names)? =>
            {
                digests = found;
            }
            Place::WellKnown(address) | Place::Download(address) => {
                root = archive::unpack(&web::download(&address)?, &root)
                    .map_err(|error| error.about(format!("`{source}`")))?;
                source.place = Place::Download(address);
            }
        }
        Ok(Self {
            source,
            root,
            commit: checkout.as_ref().map(|checkout| checkout.commit.clone()),
            digests,
            checkout,
            _folder: Some(folder),
        })
    }

    /// The folder to search for skills.
    pub fn start(&self) -> PathBuf {
        match &self.source.place {
            Place::Git(repository) if !repository.folder.is_empty() => {
                self.root.join(&repository.folder)
            }
            _ => self.root.clone(),
        }
    }

    /// Brings the rest of these skills' files.
    pub fn complete(&self, folders: &[PathBuf]) -> Result<()> {
        let relative = || {
            folders
                .iter()
                .filter_map(|folder| folder.strip_prefix(&self.root).ok())
                .map(Path::to_owned)
                .collect()
        };
        self.checkout
            .as_ref()
            .map_or(Ok(()), |checkout| checkout.complete(relative()))
    }
}

/// Writes a file from a source, unless its path would lead out of `root`.
fn write_file(root: &Path, relative: &Path, bytes: &[u8], is_executable: bool) -> Result<()> {
    if !fs::stays_inside(relative) {
        return Err(Error::new(format!(
            "the path `{}` leads out of the source",
            relative.display()
        ))
        .hint("do not install from this source"));
    }
    super::contents::write_file(&root.join(relative), bytes, is_executable)
}
