//! Getting one commit from a server, as cheaply as that server allows.
//!
//! The first request assumes the usual case. Git tells why one failed only in words, so we then
//! list the server's refs, and ask for more each time until a request succeeds.

use std::collections::BTreeSet;
use std::path::Path;

use super::connection::{Connection, REMOTE};
use super::objects::{HashFormat, Objects};
use super::run::Reply;
use crate::error::{Error, Result};

/// The ref that a fetched commit is stored under.
pub(super) const FETCHED: &str = "refs/fetched";

/// What git takes for no limit on the depth.
const ENDLESS_DEPTH: &str = "--depth=2147483647";

/// Where git looks for a ref's short name.
const REF_PREFIXES: [&str; 5] = ["", "refs/", "refs/tags/", "refs/heads/", "refs/remotes/"];

const WHAT_A_REF_IS: &str = "a ref is a branch, a tag or a full commit id";

/// How much one request asks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Extent {
    /// One commit's listing, to which files are added as they are needed.
    Trees,
    /// Files by their ids.
    Files,
    /// One commit with all its files, for a server that sends no single file.
    Commit,
    /// All commits and nothing else, to learn cheaply whether one of them exists.
    CommitsOnly,
    /// Everything that leads up to a ref, which is all that a plain web server can give.
    History,
}

pub(super) struct Remote {
    connection: Connection,
    /// Listed only when a request has failed.
    references: Option<References>,
}

/// How a request for a commit ended.
enum Attempt {
    /// With the commit's id.
    Fetched(String),
    /// Another request may yet succeed.
    Refused(Error),
}

struct References {
    names: BTreeSet<String>,
    format: HashFormat,
}

impl Extent {
    fn options(self) -> &'static [&'static str] {
        // A filter must never come without a depth. A plain web server cannot honour a depth, which
        // stops git before it starts a fetch for each missing object, and each of those another.
        match self {
            Self::Trees => &["--filter=blob:none", "--depth=1"],
            Self::Files => &["--filter=blob:none", "--depth=1", "--stdin"],
            Self::Commit => &["--depth=1"],
            Self::CommitsOnly => &["--filter=tree:0", ENDLESS_DEPTH],
            // The source may be a shallow clone itself.
            Self::History => &["--update-shallow"],
        }
    }

    fn is_filtered(self) -> bool {
        matches!(self, Self::Trees | Self::Files | Self::CommitsOnly)
    }
}

impl Remote {
    pub(super) fn new(connection: Connection) -> Self {
        Self {
            connection,
            references: None,
        }
    }

    /// Makes a repository at `folder` with the commit that `wanted` names, and gives the commit's
    /// id.
    pub(super) fn fetch_commit(&mut self, folder: &Path, wanted: &str) -> Result<String> {
        // A repository's format is fixed when it is made, and a ref's name does not show it.
        let format = HashFormat::of_id(wanted).unwrap_or(HashFormat::Sha1);
        let extent = self.cheapest_extent();
        let refusal = match self.fetch_into_new(folder, format, extent, wanted)? {
            Attempt::Fetched(commit) => return Ok(commit),
            Attempt::Refused(refusal) => refusal,
        };
        // ssh was tried without prompts, and may only have wanted its passphrase.
        if self.connection.allow_prompts() {
            return self.fetch_commit(folder, wanted);
        }
        // If even the refs cannot be listed, the first failure has said why.
        let Some(references) = self.references()? else {
            return Err(refusal);
        };
        let is_possible = match HashFormat::of_id(wanted) {
            Some(format) => format == references.format,
            None => references.has(wanted),
        };
        if !is_possible {
            return Err(not_there(wanted));
        }
        let format = references.format;
        // The first request may have failed for its hash format, or for a passing fault.
        let attempt = self.fetch_into_new(folder, format, extent, wanted)?;
        if let Attempt::Fetched(commit) = attempt {
            return Ok(commit);
        }
        self.fetch_whole(folder, format, wanted)
    }

    /// Adds files to a commit's repository. `spare` is a place for another one, should that be
    /// needed.
    pub(super) fn fetch_files(
        &mut self,
        objects: &Objects,
        commit: &str,
        ids: &[&str],
        spare: &Path,
    ) -> Result<()> {
        objects.remove_leftovers();
        let request = ids.join("\n") + "\n";
        if !self.connection.prompts_each_time()
            && let Reply::Output(_) = self.fetch(objects, Extent::Files, &[], &request)?
        {
            return Ok(());
        }
        self.fetch_into_spare(commit, spare)?;
        objects.absorb(&Objects::at(spare))
    }

    /// Makes a repository at `spare` with all of a known commit's files.
    pub(super) fn fetch_into_spare(&mut self, commit: &str, spare: &Path) -> Result<()> {
        self.connection.allow_prompts();
        let format = HashFormat::of_id(commit).unwrap_or(HashFormat::Sha1);
        self.fetch_whole(spare, format, commit)?;
        Ok(())
    }

    /// Whether the server has a ref of this name.
    pub(super) fn has_reference(&mut self, name: &str) -> Result<bool> {
        match self.references()? {
            Some(references) => Ok(references.has(name)),
            None => Ok(false),
        }
    }

    fn cheapest_extent(&self) -> Extent {
        // One larger transfer is better than three prompts for the same passphrase.
        if self.connection.prompts_each_time() {
            Extent::Commit
        } else {
            Extent::Trees
        }
    }

    /// Like [`Self::fetch_commit`], with all of the commit's files.
    fn fetch_whole(&mut self, folder: &Path, format: HashFormat, wanted: &str) -> Result<String> {
        let attempt = self.fetch_into_new(folder, format, Extent::Commit, wanted)?;
        if let Attempt::Fetched(commit) = attempt {
            return Ok(commit);
        }
        if HashFormat::of_id(wanted).is_some() {
            return self.fetch_all_history(folder, format, wanted);
        }
        match self.fetch_into_new(folder, format, Extent::History, wanted)? {
            Attempt::Fetched(commit) => Ok(commit),
            Attempt::Refused(refusal) => Err(refusal),
        }
    }

    /// An old server gives a commit only as an ancestor of a ref, and we do not know of which.
    fn fetch_all_history(
        &mut self,
        folder: &Path,
        format: HashFormat,
        wanted: &str,
    ) -> Result<String> {
        let refspecs = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"];
        let objects = Objects::create(folder, format)?;
        if let Reply::Output(_) = self.fetch(&objects, Extent::CommitsOnly, &refspecs, "")?
            && objects.commit_of(wanted)?.is_none()
        {
            return Err(not_there(wanted));
        }
        let objects = Objects::create(folder, format)?;
        let reply = self.fetch(&objects, Extent::History, &refspecs, "")?;
        if let Reply::Refusal(refusal) = reply {
            return Err(self.connection.failure(&refusal));
        }
        objects.mark_whole()?;
        objects.commit_of(wanted)?.ok_or_else(|| not_there(wanted))
    }

    fn fetch_into_new(
        &mut self,
        folder: &Path,
        format: HashFormat,
        extent: Extent,
        wanted: &str,
    ) -> Result<Attempt> {
        // A failed request can leave objects that git would take for a whole commit.
        let objects = Objects::create(folder, format)?;
        let refspec = format!("+{wanted}:{FETCHED}");
        let reply = self.fetch(&objects, extent, &[&refspec], "")?;
        if let Reply::Refusal(refusal) = reply {
            let error = self.connection.failure(&refusal);
            return Ok(Attempt::Refused(error));
        }
        if !extent.is_filtered() {
            objects.mark_whole()?;
        }
        let Some(commit) = objects.commit_of(FETCHED)? else {
            return Err(Error::invalid("it names no commit").hint(WHAT_A_REF_IS));
        };
        Ok(Attempt::Fetched(commit))
    }

    fn fetch(
        &mut self,
        objects: &Objects,
        extent: Extent,
        refspecs: &[&str],
        input: &str,
    ) -> Result<Reply> {
        // Without these, git would write them into the repository, and then fetch by itself when
        // read.
        let promisor = format!("remote.{REMOTE}.promisor=true");
        let filter = format!("remote.{REMOTE}.partialCloneFilter=blob:none");
        let mut arguments = Vec::new();
        if extent.is_filtered() {
            arguments.extend(["-c", &promisor, "-c", &filter]);
        }
        // Each of these is spelt out because a setting of the user's could say otherwise.
        arguments.extend([
            "fetch",
            "--quiet",
            "--no-tags",
            "--no-prune",
            "--no-auto-gc",
            "--no-write-fetch-head",
            "--recurse-submodules=no",
        ]);
        arguments.extend(extent.options());
        arguments.push(REMOTE);
        arguments.extend(refspecs);
        self.connection
            .run(Some(objects.folder()), &arguments, input)
    }

    /// Nothing, if the server refuses to list them.
    fn references(&mut self) -> Result<Option<&References>> {
        if self.references.is_none() {
            let reply = self.connection.run(None, &["ls-remote", REMOTE], "")?;
            self.references = reply.text().as_deref().map(References::parse);
        }
        Ok(self.references.as_ref())
    }
}

impl References {
    fn parse(listing: &str) -> Self {
        let mut references = Self {
            names: BTreeSet::new(),
            format: HashFormat::Sha1,
        };
        for line in listing.lines() {
            let Some((id, name)) = line.split_once('\t') else {
                continue;
            };
            if let Some(format) = HashFormat::of_id(id) {
                references.format = format;
            }
            references.names.insert(name.to_owned());
        }
        references
    }

    fn has(&self, name: &str) -> bool {
        REF_PREFIXES
            .iter()
            .any(|prefix| self.names.contains(&format!("{prefix}{name}")))
    }
}

fn not_there(wanted: &str) -> Error {
    if HashFormat::of_id(wanted).is_some() {
        return Error::not_found("the repository does not have that commit")
            .hint("its history may have been rewritten; `skills update` takes the newest commit");
    }
    if wanted == "HEAD" {
        return Error::not_found("the repository is empty, or has no default branch")
            .hint("name a branch, as in `URL#main`");
    }
    Error::not_found("the repository has no such ref").hint(WHAT_A_REF_IS)
}
