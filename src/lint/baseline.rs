//! Today's findings, kept in a file so that a project can adopt the linter and fail only on new ones.
//!
//! A finding is known by its file, its rule and the code on its line, so it may move.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::{Linter, Report};
use crate::config::Project;
use crate::diagnostic::Diagnostic;
use crate::error::{Error, Result};
use crate::fs::{self, MIB, Text};
use crate::text;

const FORMAT_VERSION: u32 = 1;

/// Room for about a million findings.
const SIZE_LIMIT: u64 = 256 * MIB;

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

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Key {
    /// From the baseline's folder, so that it does not matter where the command runs.
    path: String,
    rule: String,
    /// Without spaces, so that a formatter or a new level of indentation changes nothing.
    code: String,
}

pub(crate) struct Baseline<'a> {
    project: &'a Project,
    file: PathBuf,
    counts: BTreeMap<Key, usize>,
}

impl<'a> Baseline<'a> {
    pub(crate) fn read(project: &'a Project, file: &Path) -> Result<Self> {
        let mut baseline = Self::empty(project, file);
        let bytes = fs::read(&baseline.file, SIZE_LIMIT)
            .map_err(|error| error.hint("`skills lint --write-baseline FILE` writes a baseline"))?;
        let text = Text::decode(&bytes).content;
        let stored = parse(&text).map_err(|error| error.about_file(file))?;
        for entry in stored.findings {
            // A merge of two branches can leave an entry twice, and it is still one finding.
            baseline.counts.insert(entry.key, entry.count);
        }
        Ok(baseline)
    }

    /// The baseline in `file`, or an empty one if there is nothing in the way of writing it.
    pub(crate) fn read_or_start(project: &'a Project, file: &Path) -> Result<Self> {
        let empty = Self::empty(project, file);
        let Ok(metadata) = empty.file.metadata() else {
            return Ok(empty);
        };
        if !metadata.is_file() {
            let error = Error::conflict("this is not a plain file")
                .about_file(file)
                .hint("name a file for the baseline");
            return Err(error);
        }
        // `mktemp` and `touch` leave a file with nothing to lose.
        if metadata.len() == 0 {
            return Ok(empty);
        }
        // Reading it keeps us from writing over a file that is no baseline.
        Self::read(project, file)
    }

    /// Replaces what is known of the places that were linted, for the rules that ran there.
    pub(crate) fn record(&mut self, linter: &Linter, linted: &[PathBuf], findings: &[Diagnostic]) {
        let folder = fs::folder_of(&self.file);
        let mut places = HashSet::new();
        for path in linted {
            places.insert(self.absolute(path));
        }
        self.counts.retain(|key, _| {
            let path = fs::normalize(&folder.join(&key.path));
            let was_linted = path.ancestors().any(|place| places.contains(place));
            // A run with `--select` has learnt nothing about the other rules.
            !was_linted || !linter.runs(&key.rule)
        });
        for finding in findings {
            let key = self.key(finding);
            *self.counts.entry(key).or_default() += 1;
        }
    }

    pub(crate) fn write(&self) -> Result<()> {
        let mut stored = Stored {
            version: FORMAT_VERSION,
            findings: Vec::new(),
        };
        for (key, &count) in &self.counts {
            stored.findings.push(Entry {
                key: key.clone(),
                count,
            });
        }
        // A key to a line, so that git can merge two branches' changes.
        let json = serde_json::to_string_pretty(&stored)?;
        let text = text::escape_json(json) + "\n";
        fs::write_atomically(&self.file, text.as_bytes())
    }

    /// Takes the known findings out of a report.
    pub(crate) fn hide(mut self, report: &mut Report) {
        for finding in std::mem::take(&mut report.findings) {
            if !self.take(&finding) {
                report.findings.push(finding);
                continue;
            }
            report.hidden += 1;
            // The finding may be old, but new faults in such a file would go unseen too.
            if finding.is_gap() {
                report.notes.push(format!(
                    "`{}` is not checked: {}",
                    finding.path.display(),
                    finding.message
                ));
            }
        }
    }

    /// Uses up one record of a finding, if any is left.
    fn take(&mut self, finding: &Diagnostic) -> bool {
        let key = self.key(finding);
        // A copy of a known fault is a new fault, so each entry hides only as many as it saw.
        match self.counts.get_mut(&key) {
            Some(count) if *count > 0 => {
                *count -= 1;
                true
            }
            _ => false,
        }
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
        let folder = fs::folder_of(&self.file);
        let path = fs::relative(folder, &self.absolute(&finding.path));
        let line = match &finding.excerpt {
            Some(excerpt) => &excerpt.text,
            // The finding is about the file as a whole.
            None => "",
        };
        Key {
            path: path.to_string_lossy().into_owned(),
            rule: finding.rule.clone(),
            code: line.split_whitespace().collect(),
        }
    }
}

fn parse(text: &str) -> Result<Stored> {
    let stored: Stored = serde_json::from_str(text).map_err(|error| {
        Error::invalid(format!("this is not a baseline: {error}"))
            .hint("name another file, or delete this one and write it again")
    })?;
    if stored.version != FORMAT_VERSION {
        let message = format!("this baseline is of version {}", stored.version);
        return Err(Error::invalid(message).hint("update `skills`"));
    }
    Ok(stored)
}
