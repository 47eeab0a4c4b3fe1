//! A bare repository of ours, which holds one commit. Nothing here talks to a server.

use std::io::{BufRead, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::remote::FETCHED;
use super::run::{self, Reply};
use super::tree::Tree;
use crate::error::{Error, Result};
use crate::text;

/// Marks a repository that was fetched with all its files. Under `objects`, it moves with them.
const WHOLE_MARK: &str = "objects/whole";

/// The size of a pipe on Linux, so that one read empties it.
const READ_BUFFER: usize = 64 * 1024;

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
        let folder = folder.to_owned();
        Self { folder }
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
            let config =
                "[core]\nrepositoryFormatVersion = 1\n[extensions]\nobjectFormat = sha256\n";
            fs_err::write(folder.join("config"), config)?;
        }
        Ok(Self::at(folder))
    }

    pub(super) fn folder(&self) -> &Path {
        &self.folder
    }

    pub(super) fn mark_whole(&self) -> Result<()> {
        Ok(fs_err::write(self.folder.join(WHOLE_MARK), "")?)
    }

    pub(super) fn is_whole(&self) -> bool {
        self.folder.join(WHOLE_MARK).exists()
    }

    /// Takes over the objects of another repository, and removes that.
    pub(super) fn absorb(&self, other: &Self) -> Result<()> {
        move_files(&other.folder.join("objects"), &self.folder.join("objects"))?;
        Ok(fs_err::remove_dir_all(&other.folder)?)
    }

    /// Removes what a killed fetch has left. The caller makes sure that none is running.
    pub(super) fn remove_leftovers(&self) {
        _ = std::fs::remove_file(self.folder.join("shallow.lock"));
        let packs = self.folder.join("objects/pack").read_dir();
        for entry in packs.into_iter().flatten().flatten() {
            if entry.file_name().as_encoded_bytes().starts_with(b"tmp_") {
                _ = std::fs::remove_file(entry.path());
            }
        }
    }

    /// The id of the commit that a ref or an id leads to, if that is here.
    pub(super) fn commit_of(&self, name: &str) -> Result<Option<String>> {
        // Only commits are listed as shallow, so a ref that is listed needs no process to peel it.
        if name == FETCHED
            && let Ok(id) = std::fs::read_to_string(self.folder.join(FETCHED))
            && let Ok(shallow) = std::fs::read_to_string(self.folder.join("shallow"))
            && shallow == id
        {
            return Ok(Some(id.trim().to_owned()));
        }
        let mut command = self.git();
        let peeled = format!("{name}^{{commit}}");
        command.args(["rev-parse", "--verify", &peeled]);
        Ok(match run::local(&mut command, &[])? {
            Reply::Output(id) => Some(String::from_utf8_lossy(&id).trim().to_owned()),
            Reply::Refusal(_) => None,
        })
    }

    pub(super) fn tree(&self, commit: &str) -> Result<Tree> {
        let mut command = self.git();
        command.args(["ls-tree", "-r", "-z", "--full-tree", commit]);
        match run::local(&mut command, &[])? {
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
        let mut command = self.git();
        command.args(["cat-file", "--batch", "--buffer"]);
        command
            .stdin(request)
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut child = command.spawn().map_err(|error| run::cannot_run(&error))?;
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
        let size = size.ok_or_else(|| damaged("a file cannot be read"))?;
        let mut contents = answers.by_ref().take(size);
        take(position, &mut contents)?;
        std::io::copy(&mut contents, &mut std::io::sink())?;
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
    let reason = text::one_line(reason, super::connection::MESSAGE_LENGTH);
    Error::tool(format!(
        "the cached copy of the repository is damaged: {reason}"
    ))
    .hint("run `skills cache clean`, and try again")
}
