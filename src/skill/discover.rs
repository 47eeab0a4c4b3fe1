//! Finding every `SKILL.md` under a folder, at any depth.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::FILE_NAME;
use crate::diagnostic::Diagnostic;
use crate::error::Error;

const SKIPPED_FOLDERS: [&str; 4] = [".git", "node_modules", "__pycache__", ".venv"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Links {
    /// A link to a skill's folder or file counts, as in an agent's folder. Nothing is searched behind it.
    ToSkills,
    Ignored,
}

#[derive(Debug, Default)]
pub struct Found {
    /// In the order of their paths.
    pub files: Vec<PathBuf>,
    /// Every folder that was read: a skill can appear or vanish only if one of them changes.
    pub folders: Vec<PathBuf>,
    pub problems: Vec<Diagnostic>,
}

pub fn discover(root: &Path, links: Links) -> Found {
    let mut found = Found {
        folders: vec![root.to_owned()],
        ..Found::default()
    };
    let entries = match fs_err::read_dir(root) {
        Ok(entries) => entries,
        Err(error) => {
            found
                .problems
                .push(Diagnostic::unreadable(root, Error::from(error)));
            return found;
        }
    };
    let mut children = Vec::new();
    for entry in entries.flatten() {
        let (name, Ok(kind)) = (entry.file_name(), entry.file_type()) else {
            continue;
        };
        let is_followed = kind.is_symlink() && links == Links::ToSkills;
        if name.eq_ignore_ascii_case(FILE_NAME) && (kind.is_file() || is_followed) {
            found.files.push(entry.path());
        } else if SKIPPED_FOLDERS.iter().any(|skipped| name == *skipped)
            || name.as_encoded_bytes().starts_with(b".skills-")
        {
        } else if kind.is_dir() || is_followed {
            children.push((entry.path(), is_followed));
        }
    }
    // Of `SKILL.md` and `skill.md` in one folder, the first is the skill.
    found.files.sort();
    found.files.truncate(1);
    children.sort_by(|a, b| a.0.as_os_str().cmp(b.0.as_os_str()));
    let search = |(path, is_link): (PathBuf, bool)| {
        if !is_link {
            return discover(&path, links);
        }
        let files = Some(path.join(FILE_NAME))
            .filter(|file| file.is_file())
            .into_iter()
            .collect();
        Found {
            files,
            folders: vec![path],
            problems: Vec::new(),
        }
    };
    // Starting the thread pool costs more than reading a few folders.
    let below: Vec<Found> = if children.len() > 16 {
        children.into_par_iter().map(search).collect()
    } else {
        children.into_iter().map(search).collect()
    };
    for child in below {
        found.files.extend(child.files);
        found.folders.extend(child.folders);
        found.problems.extend(child.problems);
    }
    found
}
