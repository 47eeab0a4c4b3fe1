//! The flags that a build compiles each file with, from its `compile_commands.json`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::error::{Error, Result};
use crate::fs::{self, MIB, Text};

const FILE_NAME: &str = "compile_commands.json";

/// Where clangd looks for the file, and so where people have it.
const FOLDERS: [&str; 2] = ["", "build"];

/// PyTorch's, which is among the largest, is a tenth of this.
const SIZE_LIMIT: u64 = 256 * MIB;

/// The flags that are followed by a path, with or without a space.
const PATH_FLAGS: [&str; 3] = ["-I", "-isystem", "-iquote"];

#[derive(Default)]
pub(super) struct CompileCommands {
    by_file: HashMap<PathBuf, Entry>,
}

/// An entry has either `arguments` or `command`.
#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    command: Option<String>,
}

impl CompileCommands {
    /// The project's database, which is empty if there is none.
    pub(super) fn read(root: &Path) -> Result<Self> {
        let mut database = Self::default();
        let file = FOLDERS
            .iter()
            .map(|folder| root.join(folder).join(FILE_NAME))
            // Opening a pipe of that name would wait for ever.
            .find(|file| file.is_file());
        let Some(file) = file else {
            return Ok(database);
        };
        let text = Text::decode(&fs::read(&file, SIZE_LIMIT)?);
        let entries: Vec<Entry> = serde_json::from_str(&text.content)
            .map_err(|error| Error::from(error).about_file(&file))?;
        for mut entry in entries {
            // Build tools write absolute folders; a database that is committed cannot.
            entry.directory = root.join(&entry.directory);
            let source = as_seen_from(root, &entry.directory.join(&entry.file));
            // A file may be built several ways, and clangd too goes by the first.
            database.by_file.entry(source).or_insert(entry);
        }
        Ok(database)
    }

    pub(super) fn flags(&self, file: &Path, root: &Path) -> Option<Vec<String>> {
        let entry = self.by_file.get(file)?;
        let words = entry.words()?;
        let (compiler, arguments) = words.split_first()?;
        let mut flags = expand_option_files(arguments, &entry.directory)?;
        // hipcc compiles every source as HIP, whatever its extension.
        if Path::new(compiler).ends_with("hipcc") {
            flags.push("-x".to_owned());
            flags.push("hip".to_owned());
        }
        Some(with_absolute_paths(&flags, &entry.directory, root))
    }
}

impl Entry {
    fn words(&self) -> Option<Vec<String>> {
        if let Some(arguments) = &self.arguments {
            return Some(arguments.clone());
        }
        shlex::split(self.command.as_ref()?)
    }
}

/// A path of the build's, spelt as the linter will meet it.
fn as_seen_from(root: &Path, path: &Path) -> PathBuf {
    let path = fs::normalize(path);
    // CMake keeps the link through which its shell reached the project, and we do not.
    if !path.starts_with(root)
        && let Ok(real) = path.canonicalize()
        && real.starts_with(root)
    {
        return real;
    }
    path
}

/// The same flags, with each folder to search taken from `base` and given as a word of its own.
pub(super) fn with_absolute_paths(flags: &[String], base: &Path, root: &Path) -> Vec<String> {
    let mut result = Vec::new();
    let mut flags = flags.iter();
    while let Some(flag) = flags.next() {
        let Some(name) = path_flag(flag) else {
            result.push(flag.clone());
            continue;
        };
        // nvcc also takes `-isystem=DIR`.
        let folder = match flag[name.len()..].trim_start_matches('=') {
            "" => flags.next().map_or("", String::as_str),
            attached => attached,
        };
        let folder = as_seen_from(root, &base.join(folder));
        result.push(name.to_owned());
        result.push(folder.to_string_lossy().into_owned());
    }
    result
}

fn path_flag(word: &str) -> Option<&'static str> {
    PATH_FLAGS.into_iter().find(|name| word.starts_with(name))
}

/// Puts in the flags that CMake keeps in files. If one is gone, the flags are not known.
fn expand_option_files(arguments: &[String], directory: &Path) -> Option<Vec<String>> {
    let mut flags = Vec::new();
    let mut arguments = arguments.iter();
    while let Some(argument) = arguments.next() {
        let file = if argument == "--options-file" {
            arguments.next()?
        } else if let Some(file) = argument.strip_prefix('@') {
            file
        } else {
            flags.push(argument.clone());
            continue;
        };
        // A database from someone else must not make us read a device, or a file of ours.
        let path = directory.join(file);
        if fs::extension(&path) != "rsp" || !path.is_file() {
            return None;
        }
        let text = fs::read_text(&path).ok()?;
        flags.extend(shlex::split(&text)?);
    }
    Some(flags)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folders_to_search_become_absolute_however_they_are_written() {
        let flags = ["-I../inc", "-DX=1", "-isystem", "a", "-isystem=/b"].map(String::from);
        assert_eq!(
            with_absolute_paths(&flags, "/p/build".as_ref(), "/p".as_ref()).join(" "),
            "-I /p/inc -DX=1 -isystem /p/build/a -isystem /b"
        );
    }
}
