//! Git sources. We fetch one commit's listing, then its `SKILL.md` files, then the chosen skills.
//!
//! Files are written as git stores them, with no checkout: no filter or hook of a repository runs.

mod commits;
mod connection;
mod credentials;
mod objects;
mod remote;
mod run;
mod supply;
mod tree;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use self::commits::Commit;
use self::supply::Supply;
use self::tree::{Entry, Kind};
use super::destination::{Destination, Omission};
use super::links::{self, Links};
use super::{Need, skipped_skill};
use crate::diagnostic::Diagnostic;
use crate::error::{Error, ErrorKind, Result};
use crate::source::Repository;
use crate::{lockfile, skill};

/// Files that are fetched on a guess, to save a request. A wrong guess must stay cheap.
const GUESSED_FILE_LIMIT: usize = 500;

/// One commit of a repository, of which some files have been written.
pub(super) struct Checkout {
    commit: Commit,
    supply: Supply,
    links: Links,
    /// The positions in the tree that have been dealt with.
    written: BTreeSet<usize>,
}

impl Checkout {
    /// Finds the commit, and writes what it takes to list its skills.
    pub(super) fn new(
        repository: Repository,
        need: Need,
        scratch: &Path,
        destination: &Destination,
    ) -> Result<Self> {
        let mut supply = Supply::new(repository, need, scratch)?;
        let commit = match need.commit {
            Some(locked) => supply.locked_commit(locked)?,
            None => supply.newest_commit()?,
        };
        let mut checkout = Self {
            commit,
            supply,
            links: Links::default(),
            written: BTreeSet::new(),
        };
        checkout.write_listing_files(need.names, destination)?;
        checkout.write_linked_listing_files(destination)?;
        Ok(checkout)
    }

    /// With the whole of a ref that a browser's URL had run into the folder.
    pub(super) fn repository(&self) -> &Repository {
        &self.supply.repository
    }

    pub(super) fn commit(&self) -> &str {
        &self.commit.id
    }

    /// Writes these files and folders, and whatever their links lead to.
    pub(super) fn write(
        &mut self,
        mut wanted: Vec<PathBuf>,
        destination: &Destination,
    ) -> Result<()> {
        let mut files = Vec::new();
        while let Some(path) = wanted.pop() {
            for position in self.commit.tree.under(&path) {
                // This also ends a circle of links between folders.
                if !self.written.insert(position) {
                    continue;
                }
                let entry = &self.commit.tree.entries[position];
                match entry.kind {
                    Kind::File(_) => files.push(position),
                    Kind::Submodule => destination.omit(&entry.path, Omission::Submodule),
                    Kind::Link => {
                        let target = self.links.resolve(&entry.path);
                        destination.link(&entry.path, target.as_deref())?;
                        // A link to a folder above it is never installed, and could bring
                        // everything.
                        if let Some(target) = target
                            && !entry.path.starts_with(&target)
                        {
                            wanted.push(target);
                        }
                    }
                }
            }
        }
        self.read(&files, &[], destination)
    }

    /// Submodules that may well be skills: those beside one, or all if there is no skill.
    pub(super) fn submodules_beside_skills(&self) -> Vec<Diagnostic> {
        let mut skill_folders = BTreeSet::new();
        let mut submodules = Vec::new();
        for entry in self.entries_to_search() {
            if entry.kind == Kind::Submodule {
                submodules.push(entry.path.as_path());
            } else if is_skill_file(&entry.path)
                && let Some(folder) = entry.path.parent()
            {
                skill_folders.insert(folder);
            }
        }
        // One that is far from any skill is more likely a library, and naming it would be noise.
        let parents: BTreeSet<_> = skill_folders.iter().copied().map(Path::parent).collect();
        let mut skipped = Vec::new();
        for path in submodules {
            // One inside a skill is named when that skill is installed.
            let is_in_skill = path
                .ancestors()
                .any(|folder| skill_folders.contains(folder));
            let is_near_skills = parents.is_empty() || parents.contains(&path.parent());
            if is_near_skills && !is_in_skill {
                let reason = Error::invalid("its folder is a git submodule, which is not fetched")
                    .hint("add the submodule's own repository");
                skipped.push(skipped_skill(path, reason));
            }
        }
        skipped
    }

    fn start(&self) -> Option<PathBuf> {
        self.links.resolve(Path::new(&self.repository().folder))
    }

    fn entries_to_search(&self) -> &[Entry] {
        let tree = &self.commit.tree;
        match self.start() {
            Some(start) => &tree.entries[tree.under(&start)],
            None => &[],
        }
    }

    fn write_listing_files(&mut self, names: &[String], destination: &Destination) -> Result<()> {
        let folder = Path::new(&self.supply.repository.folder);
        let mut positions = Vec::new();
        let mut skill_folders = Vec::new();
        let entries = &self.commit.tree.entries;
        for (position, entry) in entries.iter().enumerate() {
            // Any link can lie on the way to a skill's file. They are small, so all are read now.
            if entry.kind == Kind::Link {
                positions.push(position);
            } else if is_listing_file(entry) && entry.path.starts_with(folder) {
                positions.push(position);
                self.written.insert(position);
                if is_skill_file(&entry.path) {
                    skill_folders.push(entry.path.with_file_name(""));
                }
            }
        }
        let guessed = self.likely_files(&skill_folders, names);
        self.read(&positions, &guessed, destination)
    }

    /// The files of the skills that will most likely be chosen: the only one, or the named ones.
    fn likely_files(&self, skill_folders: &[PathBuf], names: &[String]) -> Vec<usize> {
        let tree = &self.commit.tree;
        let mut files = Vec::new();
        for folder in skill_folders {
            // A skill's name is not known until its file is here, but its folder usually has it.
            let is_named = names.iter().any(|name| folder.ends_with(name));
            if !is_named && skill_folders.len() > 1 {
                continue;
            }
            for position in tree.under(folder.components().as_path()) {
                if let Kind::File(_) = tree.entries[position].kind {
                    files.push(position);
                }
            }
        }
        // A skill at a repository's root has the whole repository for its folder.
        if files.len() > GUESSED_FILE_LIMIT {
            return Vec::new();
        }
        files
    }

    fn write_linked_listing_files(&mut self, destination: &Destination) -> Result<()> {
        let folder = Path::new(&self.supply.repository.folder);
        // The folder that was asked for may itself be behind a link, as `.claude/skills` often is.
        let outermost_link = folder
            .ancestors()
            .filter(|path| self.links.contains(path))
            .last();
        if let Some(link) = outermost_link {
            let target = self.links.resolve(link);
            destination.link(link, target.as_deref())?;
        }
        let start = self.start();
        let mut wanted = Vec::new();
        for entry in self.entries_to_search() {
            if is_listing_file(entry) {
                wanted.push(entry.path.clone());
            } else if entry.kind == Kind::Link
                && entry.path.parent() == start.as_deref()
                && let Some(target) = self.links.resolve(&entry.path)
            {
                // A link to a skill's folder. Only its `SKILL.md` is wanted so far.
                destination.link(&entry.path, Some(&target))?;
                wanted.push(target.join(skill::FILE_NAME));
            }
        }
        self.write(wanted, destination)
    }

    /// Writes the files at these positions, and learns the targets of the links.
    ///
    /// If that takes a request, it brings the `guessed` files into the cache as well.
    fn read(
        &mut self,
        positions: &[usize],
        guessed: &[usize],
        destination: &Destination,
    ) -> Result<()> {
        let result = self.read_or_fetch(positions, guessed, destination);
        if !result
            .as_ref()
            .is_err_and(|error| error.kind == ErrorKind::Tool)
        {
            return result;
        }
        // A damaged pack would fail every later command too, so the commit is fetched afresh.
        self.supply.fetch_again(&self.commit)?;
        self.read_or_fetch(positions, &[], destination)
    }

    fn read_or_fetch(
        &mut self,
        positions: &[usize],
        guessed: &[usize],
        destination: &Destination,
    ) -> Result<()> {
        let missing = self.read_cached(positions, destination)?;
        if missing.is_empty() {
            return Ok(());
        }
        let request = [&missing, guessed].concat();
        self.supply.fetch_files(&self.commit, &request)?;
        // Git has reported success, so what is still missing lies in a pack that cannot be read.
        let unreadable = self.read_cached(&missing, destination)?;
        let Some(position) = unreadable.first() else {
            return Ok(());
        };
        let path = self.commit.tree.entries[*position].path.display();
        Err(objects::damaged(&format!("`{path}` is missing")))
    }

    /// Gives the positions that the cache lacks.
    fn read_cached(
        &mut self,
        positions: &[usize],
        destination: &Destination,
    ) -> Result<Vec<usize>> {
        if positions.is_empty() {
            return Ok(Vec::new());
        }
        let ids = self.commit.ids(positions);
        let missing = self.commit.objects.read(&ids, |index, contents| {
            let entry = &self.commit.tree.entries[positions[index]];
            if let Kind::File(mode) = entry.kind {
                destination.write(&entry.path, contents, mode)?;
            } else {
                let target = links::read_target(contents)?;
                self.links.insert(entry.path.clone(), target);
            }
            Ok(())
        })?;
        Ok(missing.into_iter().map(|index| positions[index]).collect())
    }
}

fn is_skill_file(path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| name.eq_ignore_ascii_case(skill::FILE_NAME))
}

/// Whether the catalog reads this file. A source's lock shows which skills are not its own.
fn is_listing_file(entry: &Entry) -> bool {
    entry.kind != Kind::Submodule
        && (is_skill_file(&entry.path) || entry.path.ends_with(lockfile::FILE_NAME))
}
