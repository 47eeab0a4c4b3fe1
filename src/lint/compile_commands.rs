//! The flags that a build compiles each file with, from its `compile_commands.json`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::fs::{self, MIB};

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
    /// The project's database. Flags only add to what is known, so a missing one, or one that a
    /// build is still writing, is an empty one.
    pub(super) fn read(root: &Path) -> Self {
        let entries = FOLDERS.iter().find_map(|folder| {
            let bytes =
                fs::read(&root.join(folder).join("compile_commands.json"), SIZE_LIMIT).ok()?;
            serde_json::from_str::<Vec<Entry>>(&fs::Text::decode(&bytes).content).ok()
        });
        let mut by_file = HashMap::new();
        for mut entry in entries.unwrap_or_default() {
            // Build tools write absolute folders; a database that is committed cannot.
            entry.directory = root.join(&entry.directory);
            let file = fs::normalize(&entry.directory.join(&entry.file));
            by_file.entry(file).or_insert(entry);
        }
        Self { by_file }
    }

    pub(super) fn flags(&self, file: &Path) -> Option<Vec<String>> {
        let entry = self.by_file.get(file)?;
        let arguments = match &entry.arguments {
            Some(arguments) => arguments.clone(),
            None => shlex::split(entry.command.as_ref()?)?,
        };
        let (compiler, arguments) = arguments.split_first()?;
        let mut flags = expand_option_files(arguments, &entry.directory)?;
        // hipcc compiles every source as HIP, whatever its extension.
        if Path::new(compiler).ends_with("hipcc") {
            flags.extend(["-x".to_owned(), "hip".to_owned()]);
        }
        Some(with_absolute_paths(&flags, &entry.directory))
    }
}

/// The same flags, with each folder to search taken from `base` and given as a word of its own.
pub(super) fn with_absolute_paths(flags: &[String], base: &Path) -> Vec<String> {
    let mut result = Vec::new();
    let mut flags = flags.iter();
    while let Some(flag) = flags.next() {
        let Some(name) = PATH_FLAGS.iter().find(|name| flag.starts_with(**name)) else {
            result.push(flag.clone());
            continue;
        };
        // nvcc also takes `-isystem=DIR`.
        let folder = match flag[name.len()..].trim_start_matches('=') {
            "" => flags.next().map_or("", String::as_str),
            attached => attached,
        };
        result.push((*name).to_owned());
        result.push(
            fs::normalize(&base.join(folder))
                .to_string_lossy()
                .into_owned(),
        );
    }
    result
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
        flags.extend(shlex::split(&fs::read_text(&path).ok()?)?);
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
            with_absolute_paths(&flags, "/p/build".as_ref()).join(" "),
            "-I /p/inc -DX=1 -isystem /p/build/a -isystem /b"
        );
    }
}
