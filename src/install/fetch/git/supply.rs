//! Finding the commit that a source means, and its files: in the cache, or else on the server.

use std::path::Path;

use super::commits::{Commit, Commits};
use super::connection::Connection;
use super::objects::{HashFormat, Objects};
use super::remote::Remote;
use super::run::Terminal;
use crate::error::{Error, ErrorKind, Result};
use crate::install::fetch::Need;
use crate::source::Repository;

pub(super) struct Supply {
    pub repository: Repository,
    remote: Remote,
    commits: Commits,
}

impl Supply {
    pub(super) fn new(repository: Repository, need: Need, scratch: &Path) -> Result<Self> {
        let terminal = if need.is_interactive {
            Terminal::Shared
        } else {
            Terminal::Withheld
        };
        let connection = Connection::new(repository.address.clone(), scratch, terminal)?;
        Ok(Self {
            commits: Commits::open(&repository.address, scratch)?,
            remote: Remote::new(connection),
            repository,
        })
    }

    pub(super) fn locked_commit(&mut self, id: &str) -> Result<Commit> {
        // The id comes from a lock that others write, and goes into a path and a refspec.
        if HashFormat::of_id(id).is_none() {
            return Err(
                Error::invalid(format!("the lock's commit `{id}` is not a commit id"))
                    .hint("run `skills update`"),
            );
        }
        self.commit(id)
    }

    pub(super) fn newest_commit(&mut self) -> Result<Commit> {
        let reference = self.repository.reference.clone();
        // Most refs have no slash, so the refs are listed only when this goes wrong.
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
                let rest: Vec<_> = segments.collect();
                self.repository.folder = rest.join("/");
                return Ok(Some(reference));
            }
        }
        Ok(None)
    }

    fn commit(&mut self, wanted: &str) -> Result<Commit> {
        // A source has one folder to fetch into, so processes take turns.
        let _lock = self.commits.lock()?;
        // A commit's id fixes its contents, so the server need not be asked.
        if HashFormat::of_id(wanted).is_some()
            && let Some(commit) = self.commits.get(wanted)
        {
            return Ok(commit);
        }
        match self.remote.fetch_commit(&self.commits.incoming(), wanted) {
            Ok(id) => self.commits.keep_incoming(&id),
            Err(error) => {
                let what = format!("`{wanted}`");
                Err(self.failed(&what, error))
            }
        }
    }

    pub(super) fn fetch_files(&mut self, commit: &Commit, positions: &[usize]) -> Result<()> {
        let _lock = self.commits.lock()?;
        let ids = commit.ids(positions);
        let spare = self.commits.incoming();
        self.remote
            .fetch_files(&commit.objects, &commit.id, &ids, &spare)
            .map_err(|error| self.failed("files", error))
    }

    /// Replaces all that is cached of a commit.
    pub(super) fn fetch_again(&mut self, commit: &Commit) -> Result<()> {
        let _lock = self.commits.lock()?;
        let spare = self.commits.incoming();
        self.remote
            .fetch_into_spare(&commit.id, &spare)
            .map_err(|error| self.failed("files", error))?;
        commit.objects.clear()?;
        commit.objects.absorb(&Objects::at(&spare))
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
