//! Git sources. We fetch one commit's listing, then its `SKILL.md` files, then the chosen skills.
//!
//! Files are written as git stores them, with no checkout: no filter or hook of a repository runs.

mod commits;
mod connection;
mod credentials;
mod objects;
mod remote;
mod run;
mod tree;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use self::commits::{Commit, Commits};
use self::connection::Connection;
use self::objects::HashFormat;
use self::remote::Remote;
use self::run::Terminal;
use self::tree::{Entry, Kind};
use super::destination::{Destination, Omission};
use super::links::{self, Links};
use super::{Need, skipped_skill};
use crate::diagnostic::Diagnostic;
use crate::error::{Error, ErrorKind, Result};
use crate::source::Repository;
use crate::{lockfile, skill};

/// One commit of a repository, of which some files have been written.
pub(super) struct Checkout {
    commit: Commit,
    supply: Supply,
    links: Links,
    /// The positions in the tree that have been dealt with.
    written: BTreeSet<usize>,
}

/// Where a repository's objects come from: the cache, or else the server.
struct Supply {
    repository: Repository,
    remote: Remote,
    commits: Commits,
}

impl Checkout {
    /// Finds the commit, and writes what it takes to list its skills.
    pub(super) fn new(
        repository: Repository,
        need: Need,
        scratch: &Path,
        destination: &Destination,
    ) -> Result<Self> {
        let terminal = if need.is_interactive {
            Terminal::Shared
        } else {
            Terminal::Withheld
        };
        let connection = Connection::new(repository.address.clone(), scratch, terminal)?;
        let mut supply = Supply {
            commits: Commits::open(&repository.address, scratch)?,
            remote: Remote::new(connection),
            repository,
        };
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
        checkout.write_skill_files(destination)?;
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
                        // A link to a folder above it is never installed, and could bring everything.
                        if let Some(target) =
                            target.filter(|target| !entry.path.starts_with(target))
                        {
                            wanted.push(target);
                        }
                    }
                }
            }
        }
        self.read(&files, destination)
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
        let parents: BTreeSet<_> = skill_folders.iter().map(|folder| folder.parent()).collect();
        let mut skipped = Vec::new();
        for path in submodules {
            // One inside a skill is named when that skill is installed.
            let is_in_skill = path
                .ancestors()
                .any(|folder| skill_folders.contains(folder));
            if !is_in_skill && (parents.is_empty() || parents.contains(&path.parent())) {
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

    fn write_skill_files(&mut self, destination: &Destination) -> Result<()> {
        // Any link can lie on the way to a skill's file. They are small, so all are read now, in
        // the request that brings the plain `SKILL.md` files.
        let folder = Path::new(&self.supply.repository.folder);
        let mut first = Vec::new();
        for (position, entry) in self.commit.tree.entries.iter().enumerate() {
            if entry.kind == Kind::Link {
                first.push(position);
            } else if is_listing_file(entry) && entry.path.starts_with(folder) {
                first.push(position);
                self.written.insert(position);
            }
        }
        let folder = folder.to_owned();
        self.read(&first, destination)?;

        // The folder that was asked for may itself be behind a link, as `.claude/skills` often is.
        if let Some(link) = folder
            .ancestors()
            .filter(|path| self.links.contains(path))
            .last()
        {
            destination.link(link, self.links.resolve(link).as_deref())?;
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
    fn read(&mut self, positions: &[usize], destination: &Destination) -> Result<()> {
        let missing = self.read_cached(positions, destination)?;
        if missing.is_empty() {
            return Ok(());
        }
        self.supply.fetch_files(&self.commit, &missing)?;
        match self.read_cached(&missing, destination)?.first() {
            Some(position) => {
                let path = &self.commit.tree.entries[*position].path;
                Err(objects::damaged(&format!(
                    "`{}` is missing",
                    path.display()
                )))
            }
            None => Ok(()),
        }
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

impl Supply {
    fn locked_commit(&mut self, id: &str) -> Result<Commit> {
        if HashFormat::of_id(id).is_none() {
            let message = format!("the lock's commit `{id}` is not a commit id");
            return Err(Error::invalid(message).hint("run `skills update`"));
        }
        self.commit(id)
    }

    fn newest_commit(&mut self) -> Result<Commit> {
        let reference = self.repository.reference.clone();
        let first = self.commit(reference.as_deref().unwrap_or("HEAD"));
        let is_doubtful = match &first {
            // A tag `v1` can stand beside a branch `v1/fixes`.
            Ok(commit) => commit
                .tree
                .under(Path::new(&self.repository.folder))
                .is_empty(),
            Err(error) => error.kind == ErrorKind::NotFound,
        };
        if self.repository.reference_may_continue
            && is_doubtful
            && let Some(reference) = self.extend_reference()?
        {
            return self.commit(&reference);
        }
        first
    }

    /// Moves the start of the folder to the end of the ref, if the server has a ref of that name.
    fn extend_reference(&mut self) -> Result<Option<String>> {
        let mut reference = self.repository.reference.clone().unwrap_or_default();
        let folder = self.repository.folder.clone();
        let mut segments = folder.split('/');
        while let Some(segment) = segments.next() {
            reference = format!("{reference}/{segment}");
            if self.remote.has_reference(&reference)? {
                self.repository.reference = Some(reference.clone());
                self.repository.folder = segments.collect::<Vec<_>>().join("/");
                return Ok(Some(reference));
            }
        }
        Ok(None)
    }

    fn commit(&mut self, wanted: &str) -> Result<Commit> {
        let _lock = self.commits.lock()?;
        // A commit's id fixes its contents, so the server need not be asked.
        if HashFormat::of_id(wanted).is_some()
            && let Some(commit) = self.commits.get(wanted)
        {
            return Ok(commit);
        }
        match self.remote.fetch_commit(&self.commits.incoming(), wanted) {
            Ok(id) => self.commits.keep_incoming(&id),
            Err(error) => Err(self.failed(&format!("`{wanted}`"), error)),
        }
    }

    fn fetch_files(&mut self, commit: &Commit, positions: &[usize]) -> Result<()> {
        let _lock = self.commits.lock()?;
        let ids = commit.ids(positions);
        let spare = self.commits.incoming();
        let fetched = self
            .remote
            .fetch_files(&commit.objects, &commit.id, &ids, &spare);
        fetched.map_err(|error| self.failed("files", error))
    }

    fn failed(&self, what: &str, error: Error) -> Error {
        // What was received may be as large as the limit that it ran into.
        self.commits.discard_incoming();
        error.about(format!(
            "cannot fetch {what} from `{}`",
            self.repository.address
        ))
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
