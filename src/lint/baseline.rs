//! Today's findings, kept in a file so that a project can adopt the linter and fail only on new ones.
//!
//! A finding is known by its file, its rule and the code on its line, so it may move.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::config::Project;
use crate::diagnostic::Diagnostic;
use crate::error::{Error, Result};
use crate::{fs, text};

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    version: u32,
    findings: Vec<Entry>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    #[serde(flatten)]
    key: Key,
    count: usize,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Key {
    /// From the baseline's folder, so that it does not matter where the command runs.
    path: String,
    rule: String,
    /// Without spaces, so that a formatter or a new level of indentation changes nothing.
    code: String,
}

pub struct Baseline<'a> {
    project: &'a Project,
    file: PathBuf,
    counts: BTreeMap<Key, usize>,
}

impl<'a> Baseline<'a> {
    pub fn read(project: &'a Project, file: &Path) -> Result<Self> {
        let mut baseline = Self::empty(project, file);
        let text = fs::read_text(&baseline.file)
            .map_err(|error| error.hint("`skills lint --write-baseline FILE` writes a baseline"))?;
        let stored: Stored = serde_json::from_str(&text).map_err(|error| {
            Error::invalid(format!("`{}` is not a baseline: {error}", file.display()))
                .hint("name another file, or delete this one and write it again")
        })?;
        if stored.version != FORMAT_VERSION {
            let message = format!(
                "`{}` is a baseline of version {}",
                file.display(),
                stored.version
            );
            return Err(Error::invalid(message).hint("update `skills`"));
        }
        for entry in stored.findings {
            baseline.counts.insert(entry.key, entry.count);
        }
        Ok(baseline)
    }

    /// Records the findings under `linted`, and keeps what the file holds about other places.
    pub fn write(
        project: &'a Project,
        file: &Path,
        linted: &[PathBuf],
        findings: &[Diagnostic],
    ) -> Result<()> {
        let mut baseline = Self::empty(project, file);
        // Reading it first also keeps us from writing over a file that is no baseline.
        if baseline.file.symlink_metadata().is_ok() {
            baseline = Self::read(project, file)?;
        }
        let folder = fs::folder_of(&baseline.file).to_owned();
        let linted: Vec<_> = linted.iter().map(|path| baseline.absolute(path)).collect();
        baseline.counts.retain(|key, _| {
            let path = fs::normalize(&folder.join(&key.path));
            !linted.iter().any(|place| path.starts_with(place))
        });
        for finding in findings {
            *baseline.counts.entry(baseline.key(finding)).or_default() += 1;
        }
        let entries = baseline
            .counts
            .into_iter()
            .map(|(key, count)| Entry { key, count });
        let stored = Stored {
            version: FORMAT_VERSION,
            findings: entries.collect(),
        };
        let json = text::escape_json(serde_json::to_string_pretty(&stored)?) + "\n";
        fs::write_atomically(&baseline.file, json.as_bytes())
    }

    /// Drops the findings that are known, and says how many that was.
    pub fn hide(mut self, findings: &mut Vec<Diagnostic>) -> usize {
        let before = findings.len();
        findings.retain(|finding| {
            let key = self.key(finding);
            // A copy of a known fault is a new fault, so each entry hides only as many as it saw.
            match self.counts.get_mut(&key) {
                Some(count) if *count > 0 => {
                    *count -= 1;
                    false
                }
                _ => true,
            }
        });
        before - findings.len()
    }

    fn empty(project: &'a Project, file: &Path) -> Self {
        Self {
            project,
            file: fs::normalize(&project.current.join(file)),
            counts: BTreeMap::new(),
        }
    }

    fn absolute(&self, path: &Path) -> PathBuf {
        fs::normalize(&self.project.current.join(path))
    }

    fn key(&self, finding: &Diagnostic) -> Key {
        let path = fs::relative(fs::folder_of(&self.file), &self.absolute(&finding.path));
        let line = finding.excerpt.as_ref().map_or("", |excerpt| &excerpt.text);
        Key {
            path: path.to_string_lossy().into_owned(),
            rule: finding.rule.clone(),
            code: line.split_whitespace().collect(),
        }
    }
}
