//! Whether the thing at a skill's place is ours to replace or remove.
//!
//! Two things must hold. The lock or this machine's record must name that very place, and the
//! files must be as they were written. Equal files anywhere else are the user's own.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::contents::{self, Contents};
use super::digest::{self, Checksums};
use super::installation::{Form, Installation, Layout};
use super::npm;
use super::package::Package;
use super::store::FolderId;
use crate::error::{Error, Result};
use crate::lockfile::Entry;
use crate::text;

/// A virtual environment has thousands of files, and a message should fit a screen.
const NAMED_FILE_LIMIT: usize = 5;

/// Enough about the thing at a path to notice that it has changed.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Fingerprint {
    Link(PathBuf),
    Folder {
        digest: String,
    },
    /// A file, or a folder that is too large or cannot be read.
    Other,
}

/// One place that a skill belongs in, with what is there now.
pub(super) struct Destination {
    pub folder: FolderId,
    pub form: Form,
    pub existing: Option<Existing>,
}

pub(super) struct Existing {
    pub fingerprint: Fingerprint,
    pub ownership: Ownership,
    /// Empty unless it is a folder that could be read.
    pub files: Checksums,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Ownership {
    /// Ours, and what the lock records.
    Current,
    /// Ours, and of another version than the lock's.
    Superseded,
    /// Installed here, and changed since. It holds what differs, if that is known.
    Edited(Option<String>),
    /// What npm's entry records, in one of several folders that the entry may mean.
    Ambiguous,
    /// A link that we did not make, where ours would be. It serves as well, and stays the user's.
    Borrowed,
    /// Not made by installing this skill.
    Foreign,
    /// The agent folder is a link that led somewhere else when the skill was installed.
    Redirected,
    /// The folder that the skill is installed from, which not even `--force` touches.
    Source,
}

/// The thing at a path, read.
enum Item {
    Link(PathBuf),
    Folder(Result<Contents>),
    File,
}

impl Fingerprint {
    /// Nothing, if there is nothing at the path.
    pub(super) fn of(path: &Path) -> Option<Self> {
        let metadata = path.symlink_metadata().ok()?;
        Some(Item::read(path, &metadata).fingerprint())
    }

    pub(super) fn digest(&self) -> Option<&str> {
        match self {
            Self::Folder { digest } => Some(digest),
            Self::Link(_) | Self::Other => None,
        }
    }
}

impl Item {
    fn read(path: &Path, metadata: &std::fs::Metadata) -> Self {
        if metadata.is_dir() {
            return Self::Folder(Contents::of_installed(path));
        }
        path.read_link().map_or(Self::File, Self::Link)
    }

    fn fingerprint(&self) -> Fingerprint {
        match self {
            Self::Link(target) => Fingerprint::Link(target.clone()),
            Self::Folder(Ok(contents)) => Fingerprint::Folder {
                digest: contents.digest(),
            },
            Self::Folder(Err(_)) | Self::File => Fingerprint::Other,
        }
    }
}

impl Existing {
    /// Whether nothing of the user's would be lost with it.
    pub(super) fn is_ours(&self) -> bool {
        matches!(self.ownership, Ownership::Current | Ownership::Superseded)
    }
}

impl Destination {
    pub(super) fn ownership(&self) -> Option<&Ownership> {
        Some(&self.existing.as_ref()?.ownership)
    }
}

impl Installation<'_> {
    /// Looks at each place of a layout. The skill's `package` can settle what npm's hash leaves
    /// open.
    pub(super) fn examine(&self, layout: &Layout, package: Option<&Package>) -> Vec<Destination> {
        let mut destinations = Vec::new();
        for (&folder, &form) in layout {
            destinations.push(Destination {
                folder,
                form,
                existing: self.examine_place(folder, form, package),
            });
        }
        destinations
    }

    fn examine_place(
        &self,
        id: FolderId,
        form: Form,
        package: Option<&Package>,
    ) -> Option<Existing> {
        let metadata = self.inventory.metadata(id, &self.folder_name)?;
        let item = Item::read(&self.path(id), &metadata);
        let mut existing = Existing {
            fingerprint: item.fingerprint(),
            ownership: Ownership::Foreign,
            files: Checksums::new(),
        };
        match item {
            Item::Link(target) if self.is_our_link(id, &target) => {
                existing.ownership = Ownership::Current;
            }
            Item::Link(target) if form == Form::Link && self.is_link_to_canonical(id, &target) => {
                existing.ownership = Ownership::Borrowed;
            }
            // We write no plain file here, and no link but to the canonical copy.
            Item::Link(_) | Item::File => {}
            Item::Folder(Ok(contents)) => {
                existing.files = contents.checksums();
                // The place is judged first, so that equal files at a wrong place prove nothing.
                existing.ownership = self
                    .disqualify_place(id)
                    .unwrap_or_else(|| self.judge_files(id, &contents, &existing, package));
            }
            // What we wrote could be read, so it has grown or been locked since.
            Item::Folder(Err(error)) => {
                let edited = Ownership::Edited(Some(error.message));
                existing.ownership = self.disqualify_place(id).unwrap_or(edited);
            }
        }
        Some(existing)
    }

    fn is_our_link(&self, id: FolderId, target: &Path) -> bool {
        if let Some(recorded) = self.recorded_link(id) {
            return recorded == target;
        }
        // A link that the user made is theirs, even if it leads where ours would.
        self.is_claimed_by_lock(id, Form::Link) && self.is_link_to_canonical(id, target)
    }

    /// Whether the lock vouches for a place that this machine has no record of.
    fn is_claimed_by_lock(&self, id: FolderId, form: Form) -> bool {
        // In a fresh clone, or after another tool has installed, there is nothing else to go by.
        let is_in_lock = self.locked_layout.get(&id) == Some(&form);
        is_in_lock && !self.is_wholly_recorded()
    }

    /// Why a folder at this place is not ours whatever it holds, if there is a reason.
    fn disqualify_place(&self, id: FolderId) -> Option<Ownership> {
        let recorded = self.recorded(id);
        if let Some(recorded) = recorded
            && recorded.within == self.store().real_location(id)
        {
            return None;
        }
        // Authors link an agent folder to their source while they work on it. The files there then
        // match the lock, and are the only copy.
        if self.is_local_source(id) {
            return Some(Ownership::Source);
        }
        if recorded.is_some() {
            return Some(Ownership::Redirected);
        }
        if self.is_claimed_by_lock(id, Form::Files) {
            return None;
        }
        Some(Ownership::Foreign)
    }

    fn is_behind_link(&self, id: FolderId) -> bool {
        let folder = self.store().folder(id);
        folder.path != folder.named_path
    }

    fn is_local_source(&self, id: FolderId) -> bool {
        let Some(source) = self.local_source() else {
            return false;
        };
        let place = self.path(id);
        // A place may lie deep in its source, as after `add .`, but not by way of a link.
        source.starts_with(&place)
            || place.parent() == Some(&source)
            || (place.starts_with(&source) && self.is_behind_link(id))
    }

    /// Judges the files at a place that the lock or the record names.
    fn judge_files(
        &self,
        id: FolderId,
        contents: &Contents,
        existing: &Existing,
        package: Option<&Package>,
    ) -> Ownership {
        let digest = existing.fingerprint.digest().unwrap_or_default();
        let recorded = self.recorded(id);
        if let Some(entry) = self.locked
            && is_as_locked(contents, digest, entry, package)
        {
            // A record shows that we wrote this copy, whatever npm did since.
            if self.is_ambiguous && recorded.is_none() {
                return Ownership::Ambiguous;
            }
            return Ownership::Current;
        }
        // After a pull the lock describes the new version, so only this machine knows the old one.
        let is_as_written = if let Some(recorded) = recorded {
            recorded.digest == digest
        } else if let Some(written) = self.inventory.first_version_digest(&self.folder_name) {
            digest::matches(&contents.files, written)
        } else {
            false
        };
        if is_as_written {
            return Ownership::Superseded;
        }
        // A digest says only that something differs. Naming it takes a list of the original files.
        let written = match (recorded, package, self.locked) {
            (Some(recorded), ..) if !recorded.files.is_empty() => &recorded.files,
            (_, Some(package), Some(entry)) if package.is_locked_as(entry) => &package.files,
            _ => return Ownership::Edited(None),
        };
        let differences = contents::differences(written, &existing.files);
        Ownership::Edited(summarize(differences))
    }

    /// Says why the thing at a place is not simply ours.
    pub(super) fn describe(&self, id: FolderId, ownership: &Ownership) -> String {
        let is_npms = self.locked.is_some_and(|entry| entry.digest.is_none());
        let problem = match ownership {
            Ownership::Current | Ownership::Superseded => "is as it was installed".to_owned(),
            Ownership::Edited(Some(detail)) => format!("has local edits ({detail})"),
            // npm's hash also fails for reasons other than an edit, so do not claim one.
            Ownership::Edited(None) if is_npms => "may have been edited".to_owned(),
            Ownership::Edited(None) => "has local edits".to_owned(),
            Ownership::Ambiguous => {
                "is one of several copies, and npm's lock does not say which it installed"
                    .to_owned()
            }
            Ownership::Borrowed => "is a link that was there before".to_owned(),
            Ownership::Foreign => "was not installed here, and may be written by hand".to_owned(),
            Ownership::Redirected => {
                "lies behind a link that has changed since the skill was installed".to_owned()
            }
            Ownership::Source => "is the source itself".to_owned(),
        };
        format!("`{}` {problem}", self.show(id))
    }

    /// The error for a place that is in the way.
    pub(super) fn refusal(&self, id: FolderId, ownership: &Ownership) -> Error {
        let hint = match ownership {
            Ownership::Source => "choose other agents, or move the source",
            Ownership::Ambiguous => "move away any that is your own, or pass `--force` if none is",
            _ => "move it away, or pass `--force` to lose it",
        };
        Error::conflict(self.describe_leaving(id, ownership)).hint(hint)
    }

    /// Says that a place was not touched, and why.
    pub(super) fn describe_leaving(&self, id: FolderId, ownership: &Ownership) -> String {
        let problem = self.describe(id, ownership);
        format!("{problem}, so it was left as it is")
    }
}

/// Whether installed files, whose digest is given, are the ones that an entry records.
fn is_as_locked(
    contents: &Contents,
    digest: &str,
    entry: &Entry,
    package: Option<&Package>,
) -> bool {
    if let Some(locked) = &entry.digest {
        // Comparing first saves hashing the files again in the usual case.
        return locked == digest || digest::matches(&contents.files, locked);
    }
    // npm's hash changes with line ends, and ours does not.
    if let Some(package) = package
        && package.installs_as(digest)
        && package.is_locked_as(entry)
    {
        return true;
    }
    npm::is_untouched(contents, entry, package.map(|package| &package.contents))
}

fn summarize(mut differences: Vec<String>) -> Option<String> {
    if differences.is_empty() {
        return None;
    }
    if differences.len() > NAMED_FILE_LIMIT {
        let more = differences.len() - NAMED_FILE_LIMIT;
        differences.truncate(NAMED_FILE_LIMIT);
        differences.push(format!("and {more} more"));
    }
    Some(text::list(differences))
}
