//! Git sources. Each has a bare repository in the cache, with one commit's trees and only the files that were used.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io::{Seek, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};

use super::Need;
use crate::error::{Error, Result};
use crate::process::Group;
use crate::source::Repository;
use crate::{fs, lockfile, skill, text};

const LATEST: &str = "refs/latest";

/// Git exports these to hooks; inheriting them would aim our commands at the user's repository.
const INHERITED: [&str; 9] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_COMMON_DIR",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_NAMESPACE",
    "GIT_PREFIX",
    "GIT_SHALLOW_FILE",
];

pub(super) struct Checkout {
    pub commit: String,
    repository: Repository,
    store: PathBuf,
    root: PathBuf,
    files: Vec<File>,
    is_interactive: bool,
    _cache: Option<crate::cache::Entry>,
}

struct File {
    path: PathBuf,
    mode: [u8; 6],
    blob: String,
}

impl Checkout {
    /// Finds the commit, and writes its `SKILL.md` files under `root`.
    pub(super) fn new(repository: Repository, root: &Path, need: Need) -> Result<Self> {
        let cache =
            crate::cache::entry(crate::cache::Bucket::Git, repository.address.to_string()).ok();
        let store = cache
            .as_ref()
            .map_or_else(|| root.join(".git"), |entry| entry.path().to_owned());
        ["objects", "refs"]
            .iter()
            .try_for_each(|folder| fs_err::create_dir_all(store.join(folder)))?;
        let mut checkout = Self {
            commit: String::new(),
            repository,
            store,
            root: root.to_owned(),
            files: Vec::new(),
            is_interactive: need.is_interactive,
            _cache: cache,
        };
        checkout.read_tree(need.commit)?;
        let folder = Path::new(&checkout.repository.folder);
        let is_entry = |file: &&File| {
            file.path.starts_with(folder)
                && file.path.file_name().is_some_and(|name| {
                    name.eq_ignore_ascii_case(skill::FILE_NAME) || name == lockfile::FILE_NAME
                })
        };
        checkout.write(
            &checkout
                .files
                .iter()
                .filter(is_entry)
                .filter(|file| !file.is_link())
                .collect::<Vec<_>>(),
        )?;
        Ok(checkout)
    }

    /// Writes everything under the folders, and whatever their links lead to.
    pub(super) fn complete(&self, mut wanted: BTreeSet<PathBuf>) -> Result<()> {
        let mut links = Vec::new();
        let mut written = BTreeSet::new();
        while !wanted.is_empty() {
            let is_wanted =
                |file: &&File| file.path.ancestors().any(|folder| wanted.contains(folder));
            let files: Vec<_> = self
                .files
                .iter()
                .filter(is_wanted)
                .filter(|file| written.insert(&file.path))
                .collect();
            let found = self.write(&files)?;
            wanted = found
                .iter()
                .filter_map(|(path, target)| resolve(path, target))
                .collect();
            links.extend(found);
        }
        // Links come last, and never lie behind another, so that no file is written through one.
        let paths: BTreeSet<_> = links.iter().map(|(path, _)| path.clone()).collect();
        for (path, target) in links.iter().filter(|(path, _)| {
            fs::stays_inside(path)
                && !path
                    .ancestors()
                    .skip(1)
                    .any(|folder| paths.contains(folder))
        }) {
            let path = self.root.join(path);
            fs_err::create_dir_all(path.with_file_name(""))?;
            fs_err::os::unix::fs::symlink(target, path)?;
        }
        Ok(())
    }

    fn read_tree(&mut self, pinned: Option<&str>) -> Result<()> {
        let is_commit = |text: &&str| {
            matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
        };
        if let Some(pinned) = pinned.filter(|pinned| !is_commit(pinned)) {
            return Err(
                Error::new(format!("the lock's commit `{pinned}` is not a commit id"))
                    .hint("run `skills update`"),
            );
        }
        let _lock = self.lock()?;
        let wanted = pinned
            .or(self.repository.reference.as_deref())
            .unwrap_or("HEAD");
        let list = |commit: &str| self.git(&["ls-tree", "-r", "-z", commit], "");
        let (commit, listing) = if let Some(listing) = Some(wanted)
            .filter(is_commit)
            .and_then(|commit| list(commit).ok())
        {
            (wanted.to_lowercase(), listing)
        } else {
            let failed = |error: Error| {
                error
                    .about(format!("cannot fetch `{wanted}` from `{}`", self.repository.address))
                    .hint("check the address and your access; a ref is a branch, a tag or a full commit id")
            };
            let refspec = format!("+{wanted}:{LATEST}");
            // Git's plain HTTP transport cannot fetch a single commit.
            self.fetch(&["--depth=1", "origin", &refspec], "")
                .or_else(|error| {
                    if error.message.contains("dumb http") {
                        self.fetch(&["origin", &refspec], "")
                    } else {
                        Err(error)
                    }
                })
                .map_err(failed)?;
            let commit = String::from_utf8_lossy(
                &self.git(&["rev-parse", &format!("{LATEST}^{{commit}}")], "")?,
            )
            .trim()
            .to_owned();
            let listing = list(&commit)?;
            (commit, listing)
        };
        let file = |line: &[u8]| {
            let (head, path) = line.split_at(line.iter().position(|byte| *byte == b'\t')?);
            let blob = str::from_utf8(head.get(6..)?.strip_prefix(b" blob ")?)
                .ok()?
                .to_owned();
            Some(File {
                path: OsStr::from_bytes(&path[1..]).into(),
                mode: *head.first_chunk()?,
                blob,
            })
        };
        (self.commit, self.files) = (
            commit,
            listing.split(|byte| *byte == 0).filter_map(file).collect(),
        );
        Ok(())
    }

    /// Writes files, and gives back each link with its target.
    fn write(&self, files: &[&File]) -> Result<Vec<(PathBuf, PathBuf)>> {
        let lines = |blobs: &mut dyn Iterator<Item = &str>| {
            blobs.flat_map(|blob| [blob, "\n"]).collect::<String>()
        };
        let request = lines(&mut files.iter().map(|file| file.blob.as_str()));
        let mut output = self.git(&["cat-file", "--batch"], &request)?;
        let missing = lines(
            &mut blobs(&output)
                .zip(files)
                .filter(|(blob, _)| blob.is_none())
                .map(|(_, file)| file.blob.as_str()),
        );
        if !missing.is_empty() {
            let _lock = self.lock()?;
            self.fetch(&["origin", "--stdin"], &missing)
                .map_err(|error| {
                    error.about(format!(
                        "cannot fetch files from `{}`",
                        self.repository.address
                    ))
                })?;
            output = self.git(&["cat-file", "--batch"], &request)?;
        }
        let mut links = Vec::new();
        for (blob, file) in blobs(&output).zip(files) {
            let bytes = blob.ok_or_else(|| {
                Error::new(format!(
                    "`{}` did not send `{}`",
                    self.repository.address,
                    file.path.display()
                ))
            })?;
            if file.is_link() {
                links.push((file.path.clone(), OsStr::from_bytes(bytes).into()));
            } else {
                super::write_file(&self.root, &file.path, bytes, file.mode == *b"100755")?;
            }
        }
        Ok(links)
    }

    /// Takes the store for ourselves. Any lock file of git's in it is then left from a run that was killed.
    fn lock(&self) -> Result<std::fs::File> {
        let lock = fs::lock(&self.store)?;
        for stale in ["shallow", "config", LATEST] {
            _ = std::fs::remove_file(self.store.join(format!("{stale}.lock")));
        }
        if !self.store.join("HEAD").exists() {
            fs::write_atomically(&self.store.join("HEAD"), b"ref: refs/heads/none\n")?;
        }
        Ok(lock)
    }

    fn fetch(&self, arguments: &[&str], input: &str) -> Result<Vec<u8>> {
        let fixed = [
            "fetch",
            "--quiet",
            "--no-tags",
            "--no-write-fetch-head",
            "--no-auto-gc",
            "--recurse-submodules=no",
            "--filter=blob:none",
        ];
        self.git(&[&fixed, arguments].concat(), input)
    }

    fn git(&self, arguments: &[&str], input: &str) -> Result<Vec<u8>> {
        let mut command = Command::new("git");
        for name in &INHERITED {
            _ = command.env_remove(name);
        }
        command
            .arg("--git-dir")
            .arg(&self.store)
            .args(arguments)
            .env("GIT_ALLOW_PROTOCOL", "file:git:http:https:ssh");
        // The remote exists only while fetching: credentials stay off the disk, and no other command fetches by itself.
        if arguments[0] == "fetch" {
            let url = self.repository.address.with_credentials();
            let mut settings = vec![
                ("remote.origin.url", url),
                ("remote.origin.promisor", "true"),
                ("remote.origin.partialclonefilter", "blob:none"),
            ];
            settings.extend([
                ("fetch.negotiationAlgorithm", "noop"),
                ("http.lowSpeedLimit", "1"),
                ("http.lowSpeedTime", "60"),
                ("core.fsync", "none"),
            ]);
            if url.starts_with("file:") {
                settings.push((
                    "remote.origin.uploadpack",
                    "git -c uploadpack.allowFilter=true -c uploadpack.allowAnySHA1InWant=true upload-pack",
                ));
            }
            let first = std::env::var("GIT_CONFIG_COUNT")
                .ok()
                .and_then(|count| count.parse().ok())
                .unwrap_or(0);
            command.env("GIT_CONFIG_COUNT", (first + settings.len()).to_string());
            for (index, (key, value)) in (first..).zip(settings) {
                command
                    .env(format!("GIT_CONFIG_KEY_{index}"), key)
                    .env(format!("GIT_CONFIG_VALUE_{index}"), value);
            }
        }
        let mut requests = tempfile::tempfile()?;
        requests.write_all(input.as_bytes())?;
        requests.rewind()?;
        command
            .stdin(requests)
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let output = if self.is_interactive || arguments[0] != "fetch" {
            command.output().map_err(|error| {
                Error::new(format!("cannot run `git`: {error}")).hint("install git")
            })?
        } else {
            if std::env::var_os("GIT_SSH_COMMAND").is_none() {
                command
                    .env("SSH_ASKPASS_REQUIRE", "force")
                    .env("SSH_ASKPASS", "false");
            }
            let group = Group::new()?;
            group
                .spawn(command.env("GIT_TERMINAL_PROMPT", "0"))?
                .wait_with_output()?
        };
        if !output.status.success() {
            return Err(Error::new(text::one_line(
                &self
                    .repository
                    .address
                    .redact(&String::from_utf8_lossy(&output.stderr)),
                400,
            )));
        }
        Ok(output.stdout)
    }
}

impl File {
    fn is_link(&self) -> bool {
        self.mode == *b"120000"
    }
}

/// Each answer of `cat-file --batch`: the bytes, or nothing for an object that is missing.
fn blobs(mut output: &[u8]) -> impl Iterator<Item = Option<&[u8]>> {
    std::iter::from_fn(move || {
        let (header, rest) = output.split_at(output.iter().position(|byte| *byte == b'\n')? + 1);
        let size = str::from_utf8(header)
            .ok()?
            .split_whitespace()
            .nth(2)
            .and_then(|size| size.parse::<usize>().ok());
        output = rest.get(size.map_or(0, |size| size + 1)..)?;
        Some(size.map(|size| &rest[..size]))
    })
}

/// The path in the repository that a link names, unless it leaves the repository.
fn resolve(link: &Path, target: &Path) -> Option<PathBuf> {
    let mut path = link.parent()?.to_owned();
    for part in target.components() {
        match part {
            Component::Normal(name) => path.push(name),
            Component::CurDir => {}
            Component::ParentDir if path.pop() => {}
            _ => return None,
        }
    }
    Some(path)
}
