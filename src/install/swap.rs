//! Moving staged skills into their places, without losing an edit that was saved in the meantime.
//!
//! A look before the move would leave a moment in which an edit could be saved and lost. So the old
//! folder is swapped out first, looked at where no editor can reach it, and put back if it changed.

use std::io;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;

use super::ownership::Fingerprint;
use super::store::{FolderId, Store};
use super::transaction::{Change, Move};
use crate::error::{Error, Result};

/// It lies inside the agent folder, because a rename cannot cross file systems.
const STAGING: &str = ".skills-staging";

/// How a file system, such as NFS, says that it has only the plain rename.
const UNSUPPORTED: [Errno; 4] = [Errno::INVAL, Errno::NOSYS, Errno::XDEV, Errno::NOTSUP];

/// How the moves of one skill ended.
pub(super) enum Ending {
    Done,
    /// A move could not be made, and the others were taken back.
    Undone(Error),
}

/// One move, with its paths worked out.
struct Swap<'a> {
    id: FolderId,
    place: PathBuf,
    /// Holds the new thing before the move, and the old one after it.
    staged: PathBuf,
    planned: &'a Move,
}

pub(super) fn staging_folder(store: &Store, id: FolderId) -> PathBuf {
    store.folder(id).path.join(STAGING)
}

/// Puts the staging folder in the place of its agent folder, and says whether that could be done.
pub(super) fn promote_staging(store: &Store, id: FolderId) -> Result<bool> {
    // No folder can replace its own parent, so it steps out first.
    let staging = staging_folder(store, id);
    let beside = staging_beside(store, id);
    if rename_to_free_name(&staging, &beside).is_err() {
        return Ok(false);
    }
    // A plain rename replaces only an empty folder, so anything saved there meanwhile stops it.
    let agent_folder = &store.folder(id).path;
    if std::fs::rename(&beside, agent_folder).is_ok() {
        return Ok(true);
    }
    fs_err::rename(beside, staging)?;
    Ok(false)
}

/// Takes back the first step of [`promote_staging`], for a run that was killed after it.
pub(super) fn take_back_staging(store: &Store, id: FolderId) -> Result<()> {
    let staging = staging_folder(store, id);
    let beside = staging_beside(store, id);
    if exists(&beside) && !exists(&staging) {
        fs_err::rename(beside, staging)?;
    }
    Ok(())
}

fn staging_beside(store: &Store, id: FolderId) -> PathBuf {
    store.folder(id).path.with_file_name(STAGING)
}

/// Makes all of a skill's moves or none. An error means that some could not be taken back.
pub(super) fn perform(store: &Store, change: &Change) -> Result<Ending> {
    let mut done: Vec<Swap> = Vec::new();
    for swap in swaps(store, change) {
        let error = match swap.forward() {
            Ok(()) if swap.took_out_what_was_planned() => {
                done.push(swap);
                continue;
            }
            Ok(()) => {
                swap.back()?;
                changed_meanwhile(store, &swap)
            }
            // The old folder is still aside, and only the journal keeps it from being cleaned up.
            Err(error) if exists(&swap.aside()) => return Err(error),
            // Something has appeared at the place, or gone from it.
            Err(_) if Fingerprint::of(&swap.place) != swap.planned.replaces => {
                changed_meanwhile(store, &swap)
            }
            Err(error) => error,
        };
        // Otherwise agents would see two versions of the skill, and the lock would describe one.
        for swap in done.iter().rev() {
            swap.back()?;
        }
        return Ok(Ending::Undone(error));
    }
    Ok(Ending::Done)
}

/// Makes those of a skill's moves that an interrupted run did not. The user may have edited any
/// place since, and such a place is left as it is.
pub(super) fn resume(store: &Store, change: &Change) -> Result<()> {
    for swap in swaps(store, change) {
        // A repository can hold a journal, and a link that would aim its moves at other files.
        if !staging_folder(store, swap.id).is_symlink() {
            resume_swap(store, change, &swap)?;
        }
    }
    Ok(())
}

fn resume_swap(store: &Store, change: &Change, swap: &Swap) -> Result<()> {
    swap.finish_exchange()?;
    let old = &swap.planned.replaces;
    let staged = Fingerprint::of(&swap.staged);
    // The journal does not say how far the run got, but where the old thing lies does.
    if staged.is_some() && staged == *old {
        return Ok(());
    }
    let at_place = Fingerprint::of(&swap.place);
    if is_new(store, change, swap, staged.as_ref()) {
        // What cannot be read cannot be recognised, and takes `--force` once more.
        if at_place != *old || at_place == Some(Fingerprint::Other) {
            return Ok(());
        }
        swap.forward()?;
        if !swap.took_out_what_was_planned() {
            swap.back()?;
        }
        return Ok(());
    }
    if staged.is_none() || old.is_none() {
        return Ok(());
    }
    // The run was killed after it took out an edited folder, and before it put it back.
    if is_new(store, change, swap, at_place.as_ref()) {
        swap.back()
    } else {
        swap.recover()
    }
}

fn swaps<'a>(store: &'a Store, change: &'a Change) -> impl Iterator<Item = Swap<'a>> {
    change.moves.iter().filter_map(|planned| {
        let id = store.folder_of(&planned.agent)?;
        Some(Swap {
            id,
            place: store.skill_path(id, &change.folder),
            staged: staging_folder(store, id).join(&change.folder),
            planned,
        })
    })
}

/// Whether `found` is what a move puts in place, which for a removal is nothing.
fn is_new(store: &Store, change: &Change, swap: &Swap, found: Option<&Fingerprint>) -> bool {
    match found {
        None => swap.planned.is_removal,
        Some(_) if swap.planned.is_removal => false,
        Some(Fingerprint::Link(target)) => {
            let planned = store.link_target(swap.id, &change.folder);
            *target == planned
        }
        Some(Fingerprint::Folder { digest }) => new_digest(change, swap) == Some(digest),
        Some(Fingerprint::Other) => false,
    }
}

fn new_digest<'a>(change: &'a Change, swap: &Swap) -> Option<&'a String> {
    // The entry may hold an older form of digest, or none, so the record is asked first.
    if let Some(copy) = change.copies.get(&swap.planned.agent) {
        return Some(&copy.digest);
    }
    // A journal of version 0.1 has the digest only in the entry.
    change.entry.as_ref()?.digest.as_ref()
}

fn changed_meanwhile(store: &Store, swap: &Swap) -> Error {
    let place = store.shorten(&swap.place).display();
    let message = format!("`{place}` changed while the command ran, so it was left as it is");
    Error::conflict(message).hint("run the command again")
}

impl Swap<'_> {
    fn forward(&self) -> Result<()> {
        // A removal is a rename too, so that a kill never leaves half a skill in its place.
        let result = if self.planned.is_removal {
            std::fs::create_dir_all(self.staged.with_file_name(""))
                .and_then(|()| rename_to_free_name(&self.place, &self.staged))
        } else if self.planned.replaces.is_some() {
            self.exchange()
        } else {
            rename_to_free_name(&self.staged, &self.place)
        };
        result.map_err(|error| self.failure(error))
    }

    fn back(&self) -> Result<()> {
        let result = if self.planned.is_removal {
            rename_to_free_name(&self.staged, &self.place)
        } else if self.planned.replaces.is_some() {
            self.exchange()
        } else {
            rename_to_free_name(&self.place, &self.staged)
        };
        result.map_err(|error| self.failure(error))
    }

    fn took_out_what_was_planned(&self) -> bool {
        match &self.planned.replaces {
            Some(old) => Fingerprint::of(&self.staged).as_ref() == Some(old),
            // The rename has made sure that the place was free.
            None => true,
        }
    }

    /// Keeps the swapped-out folder beside its place, when both have been edited.
    fn recover(&self) -> Result<()> {
        let beside = self.place.with_added_extension("recovered");
        rename_to_free_name(&self.staged, &beside).map_err(|error| self.failure(error))
    }

    /// Swaps the two paths in one step, or in three on a file system that cannot.
    fn exchange(&self) -> io::Result<()> {
        match renameat_with(CWD, &self.staged, CWD, &self.place, RenameFlags::EXCHANGE) {
            Err(error) if UNSUPPORTED.contains(&error) => {
                std::fs::rename(&self.place, self.aside())?;
                if let Err(error) = rename_to_free_name(&self.staged, &self.place) {
                    std::fs::rename(self.aside(), &self.place)?;
                    return Err(error);
                }
                std::fs::rename(self.aside(), &self.staged)
            }
            result => Ok(result?),
        }
    }

    /// Ends an exchange in three steps that was stopped after the first or the second.
    fn finish_exchange(&self) -> Result<()> {
        let aside = self.aside();
        if !exists(&aside) {
            return Ok(());
        }
        // After the first step the place is free, and after the second the staged path is.
        let free = if exists(&self.staged) {
            &self.place
        } else {
            &self.staged
        };
        rename_to_free_name(&aside, free).map_err(|error| self.failure(error))
    }

    /// Where the old thing waits during an exchange in three steps.
    fn aside(&self) -> PathBuf {
        // No skill's folder starts with a dot, so no other staged skill can have this name.
        let mut name = std::ffi::OsString::from(".");
        name.push(self.staged.file_name().unwrap_or_default());
        self.staged.with_file_name(name)
    }

    fn failure(&self, error: io::Error) -> Error {
        let place = self.place.display();
        Error::from(error).about(format!("cannot replace `{place}`"))
    }
}

/// Renames, but fails where the plain rename would replace a file.
fn rename_to_free_name(from: &Path, to: &Path) -> io::Result<()> {
    match renameat_with(CWD, from, CWD, to, RenameFlags::NOREPLACE) {
        Err(error) if UNSUPPORTED.contains(&error) => {
            if exists(to) {
                return Err(io::ErrorKind::AlreadyExists.into());
            }
            std::fs::rename(from, to)
        }
        result => Ok(result?),
    }
}

/// Unlike `Path::exists`, this counts a link that leads nowhere.
fn exists(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}
