//! Writing a new skill for an author to start from. It never replaces a file.

use std::io::Write;
use std::path::{Path, PathBuf};

use super::{FILE_NAME, is_standard_name};
use crate::error::{Error, Result};
use crate::fs;

// These two are not named as a skill's files are, or they would be found as a skill and a fixture.
const SKILL: &str = include_str!("SKILL.template");
const FIXTURE: &str = include_str!("fixture.template");

const PROOF: [(&str, &str); 4] = [
    ("rules/device-sleep.yaml", include_str!("rule.yaml")),
    ("fixtures/scale/fixture.yaml", FIXTURE),
    (
        "fixtures/scale/reference.cpp",
        include_str!("reference.cpp"),
    ),
    ("fixtures/scale/scale.cpp", include_str!("scale.cpp")),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Extent {
    TextOnly,
    /// With a rule and a fixture.
    WithProof,
}

/// Writes a skill that is named after `folder`, and gives the paths of its files.
pub(crate) fn write(folder: &Path, extent: Extent) -> Result<Vec<PathBuf>> {
    let absolute = fs::normalize(&std::path::absolute(folder)?);
    let name = absolute.file_name().unwrap_or_default().to_string_lossy();
    if !is_standard_name(&name) {
        let message = format!("`{name}` cannot name a skill");
        let hint = "use lower-case letters, digits and single hyphens: `skills init my-skill`";
        return Err(Error::invalid(message).hint(hint));
    }
    let text = SKILL.replace("{name}", &name);
    let mut files = vec![(FILE_NAME, text.as_str())];
    if extent == Extent::WithProof {
        files.extend(PROOF);
    }
    // All are looked for first, so that a refusal leaves no half of a skill behind.
    refuse_another_skill(folder)?;
    for (file, _) in &files {
        let path = folder.join(file);
        // A link that leads nowhere is still somebody's.
        if path.symlink_metadata().is_ok() {
            return Err(exists(&path));
        }
    }
    let mut written = Vec::new();
    for (file, text) in files {
        let path = folder.join(file);
        create(&path, text)?;
        written.push(path);
    }
    Ok(written)
}

/// A new `SKILL.md` would hide a `skill.md` as surely as replacing it.
fn refuse_another_skill(folder: &Path) -> Result<()> {
    // The folder is usually not there yet.
    let Ok(entries) = folder.read_dir() else {
        return Ok(());
    };
    for entry in entries.flatten() {
        if entry.file_name().eq_ignore_ascii_case(FILE_NAME) {
            return Err(exists(&entry.path()));
        }
    }
    Ok(())
}

fn create(path: &Path, text: &str) -> Result<()> {
    fs_err::create_dir_all(fs::folder_of(path))?;
    // Unlike a rename, this also spares a file that has appeared since we looked.
    let mut file = fs_err::File::create_new(path)?;
    if let Err(error) = file.write_all(text.as_bytes()) {
        // Left there, the torn file would make the next `init` refuse.
        _ = fs_err::remove_file(path);
        return Err(error.into());
    }
    Ok(())
}

fn exists(path: &Path) -> Error {
    let message = format!("`{}` already exists", path.display());
    Error::conflict(message).hint("edit it, or choose another name")
}
