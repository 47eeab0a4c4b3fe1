//! A bare repository of ours, which holds one commit. Nothing here talks to a server.

use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::connection::MESSAGE_LENGTH;
use super::remote::FETCHED;
use super::run::{self, Reply};
use super::tree::Tree;
use crate::error::{Error, Result};
use crate::text;

/// Marks a repository that was fetched with all its files. Under `objects`, it moves with them.
const WHOLE_MARK: &str = "objects/whole";

/// The size of a pipe on Linux, so that one read empties it.
const READ_BUFFER: usize = 64 * 1024;

const SHA256_CONFIG: &str = "[core]
repositoryFormatVersion = 1
[extensions]
objectFormat = sha256
";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum HashFormat {
    Sha1,
    Sha256,
}

pub(super) struct Objects {
    folder: PathBuf,
}

impl HashFormat {
    /// The format of a full object id; nothing for any other text.
    pub(super) fn of_id(text: &str) -> Option<Self> {
        if !text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return None;
        }
        match text.len() {
            40 => Some(Self::Sha1),
            64 => Some(Self::Sha256),
            _ => None,
        }
    }
}

impl Objects {
    pub(super) fn at(folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
        }
    }

    /// Makes an empty repository, in place of whatever is at `folder`.
    pub(super) fn create(folder: &Path, format: HashFormat) -> Result<Self> {
        if folder.exists() {
            fs_err::remove_dir_all(folder)?;
        }
        // This is all that git needs. `git init` would cost a process, and copy the user's hooks.
        fs_err::create_dir(folder)?;
        fs_err::create_dir(folder.join("objects"))?;
        fs_err::create_dir(folder.join("refs"))?;
        fs_err::write(folder.join("HEAD"), "ref: refs/unborn\n")?;
        if format == HashFormat::Sha256 {
            fs_err::write(folder.join("config"), SHA256_CONFIG)?;
        }
        Ok(Self::at(folder))
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    pub(super) fn mark_whole(&self) -> Result<()> {
        fs_err::write(self.folder.join(WHOLE_MARK), "")?;
        Ok(())
    }

    pub(super) fn is_whole(&self) -> bool {
        self.folder.join(WHOLE_MARK).exists()
    }

    /// Takes over the objects of another repository, and removes that.
    pub(super) fn absorb(&self, other: &Self) -> Result<()> {
        move_files(&other.objects_folder(), &self.objects_folder())?;
        fs_err::remove_dir_all(&other.folder)?;
        Ok(())
    }

    /// Drops every object, since git does not say which are damaged.
    pub(super) fn clear(&self) -> Result<()> {
        fs_err::remove_dir_all(self.objects_folder())?;
        Ok(())
    }

    fn objects_folder(&self) -> PathBuf {
        self.folder.join("objects")
    }

    /// Removes what a killed fetch has left. The caller makes sure that none is running.
    pub(super) fn remove_leftovers(&self) {
        _ = std::fs::remove_file(self.folder.join("shallow.lock"));
        let Ok(packs) = self.objects_folder().join("pack").read_dir() else {
            return;
        };
        for entry in packs.flatten() {
            if entry.file_name().to_string_lossy().starts_with("tmp_") {
                _ = std::fs::remove_file(entry.path());
            }
        }
    }

    /// The id of the commit that a ref or an id leads to, if that is here.
    pub(super) fn commit_of(&self, name: &str) -> Result<Option<String>> {
        // Only commits are listed as shallow, so a ref that is listed needs no process to peel it.
        if name == FETCHED
            && let Some(id) = self.read_own_file(FETCHED)
            && let Some(shallow) = self.read_own_file("shallow")
            && shallow == id
        {
            return Ok(Some(id.trim().to_owned()));
        }
        let mut command = self.git();
        let peeled = format!("{name}^{{commit}}");
        command.args(["rev-parse", "--verify", &peeled]);
        Ok(run::local(&mut command)?.text())
    }

    fn read_own_file(&self, name: &str) -> Option<String> {
        std::fs::read_to_string(self.folder.join(name)).ok()
    }

    pub(super) fn tree(&self, commit: &str) -> Result<Tree> {
        let mut command = self.git();
        command.args(["ls-tree", "-r", "-z", "--full-tree", commit]);
        match run::local(&mut command)? {
            Reply::Output(listing) => Ok(Tree::parse(&listing)),
            Reply::Refusal(refusal) => Err(damaged(&refusal)),
        }
    }

    /// Gives `take` the position and the contents of each file that is here, and gives back the
    /// positions of the others.
    pub(super) fn read(
        &self,
        ids: &[&str],
        mut take: impl FnMut(usize, &mut dyn Read) -> Result<()>,
    ) -> Result<Vec<usize>> {
        // Git answers as it reads, so with a pipe for each way we would wait for each other.
        let mut request = tempfile::tempfile()?;
        let lines = ids.join("\n") + "\n";
        request.write_all(lines.as_bytes())?;
        request.rewind()?;
        let mut child = self
            .git()
            .args(["cat-file", "--batch", "--buffer"])
            .stdin(request)
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .map_err(|error| run::cannot_run(&error))?;
        let missing = match child.stdout.take() {
            Some(stdout) => {
                let answers = BufReader::with_capacity(READ_BUFFER, stdout);
                read_answers(answers, ids.len(), &mut take)
            }
            None => Err(Error::internal("git's output was not captured")),
        };
        // The pipe is closed by now, so this returns even if we stopped reading early.
        child.wait()?;
        missing
    }

    fn git(&self) -> Command {
        let mut command = run::git(&self.folder);
        // A git too old to know `GIT_NO_LAZY_FETCH` must not reach a server either.
        command.env("GIT_ALLOW_PROTOCOL", "");
        command
    }
}

/// Reads the output of `cat-file --batch`: `ID blob SIZE` and the contents, or `ID missing`.
fn read_answers(
    mut answers: impl BufRead,
    count: usize,
    take: &mut impl FnMut(usize, &mut dyn Read) -> Result<()>,
) -> Result<Vec<usize>> {
    let mut missing = Vec::new();
    for position in 0..count {
        let mut header = String::new();
        answers.read_line(&mut header)?;
        let words: Vec<_> = header.split_whitespace().collect();
        let size = match words.as_slice() {
            [_, "missing"] => {
                missing.push(position);
                continue;
            }
            [_, "blob", size] => size.parse().ok(),
            _ => None,
        };
        let Some(size) = size else {
            return Err(damaged("a file cannot be read"));
        };
        let mut contents = answers.by_ref().take(size);
        take(position, &mut contents)?;
        // A link is read only in part, and the next answer starts after all of it.
        io::copy(&mut contents, &mut io::sink())?;
        // A newline follows the contents. Without it, git has died, and the file is cut short.
        if answers.skip_until(b'\n')? == 0 {
            return Err(damaged("a file is cut short"));
        }
    }
    Ok(missing)
}

fn move_files(from: &Path, to: &Path) -> Result<()> {
    fs_err::create_dir_all(to)?;
    for entry in fs_err::read_dir(from)? {
        let entry = entry?;
        let target = to.join(entry.file_name());
        if entry.file_type()?.is_dir() {
            move_files(&entry.path(), &target)?;
        } else {
            // Objects and packs are named by their contents, so to replace one loses nothing.
            fs_err::rename(entry.path(), target)?;
        }
    }
    Ok(())
}

pub(super) fn damaged(reason: &str) -> Error {
    let reason = text::one_line(reason, MESSAGE_LENGTH);
    Error::tool(format!(
        "the cached copy of the repository is damaged: {reason}"
    ))
    .hint("run `skills cache clean`, and try again")
}
