//! Linting files and folders: which files count, reading them in parallel, and writing fixes back.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::Linter;
use crate::analysis::Language;
use crate::diagnostic::Diagnostic;
use crate::error::{Error, Result};
use crate::fs::{self, MIB, Text};

const SIZE_LIMIT: u64 = 16 * MIB;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fixing {
    Off,
    /// Work out the fixes, and write nothing.
    Diff,
    Write,
}

#[derive(Debug, Default)]
pub struct Report {
    pub files: usize,
    pub findings: Vec<Diagnostic>,
    /// A unified diff for each file that fixes change.
    pub diffs: Vec<String>,
}

impl Linter<'_> {
    pub fn check_paths(&self, paths: &[PathBuf], fixing: Fixing) -> Result<Report> {
        let mut files = Vec::new();
        for path in paths {
            if fs::is_folder(path).map_err(|error| error.hint("name a kernel file or a folder"))? {
                files.extend(walk(path)?);
            } else if Language::of(path).is_some() || self.target(path).is_some() {
                files.push(path.clone());
            } else {
                let problem = Error::new(format!(
                    "cannot tell what language `{}` is in",
                    path.display()
                ));
                return Err(problem.hint(
                    "pass `--target`, or use an extension such as `.cu`, `.cpp`, `.py` or `.comp`",
                ));
            }
        }
        files.retain(|file| !self.matches(&self.excluded, file));
        files.sort();
        files.dedup();
        let check = |path: &PathBuf| {
            let unreadable = |error| Report {
                findings: vec![Diagnostic::unreadable(path, error)],
                ..Report::default()
            };
            self.check_file(path, fixing).unwrap_or_else(unreadable)
        };
        // Starting the thread pool takes as long as linting a file.
        let reports: Vec<Report> = if let [file] = &files[..] {
            vec![check(file)]
        } else {
            files.par_iter().with_max_len(4).map(check).collect()
        };
        let mut total = Report {
            files: files.len(),
            ..Report::default()
        };
        for report in reports {
            total.findings.extend(report.findings);
            total.diffs.extend(report.diffs);
        }
        Ok(total)
    }

    fn check_file(&self, path: &Path, fixing: Fixing) -> Result<Report> {
        let text = Text::decode(&fs::read(path, SIZE_LIMIT)?);
        let (report, fixed) = self.check_text(path, &text, fixing)?;
        if let Some(fixed) = fixed.filter(|_| fixing == Fixing::Write) {
            fs::write_atomically(path, &fixed)?;
        }
        Ok(report)
    }

    /// Lints decoded text, and gives its new bytes if fixes change it.
    pub fn check_text(
        &self,
        path: &Path,
        text: &Text,
        fixing: Fixing,
    ) -> Result<(Report, Option<Vec<u8>>)> {
        let content = &text.content;
        if text.is_binary() {
            return Err(
                Error::new("the file is binary, or UTF-16 with no byte-order mark")
                    .hint("save it as UTF-8"),
            );
        }
        // Comments in a legacy encoding do not hinder linting, but writing the text back would destroy them.
        if fixing == Fixing::Off || text.malformed {
            let mut findings = self.check(path, content);
            findings
                .iter_mut()
                .filter(|_| text.malformed)
                .for_each(|finding| finding.fix = None);
            return Ok((
                Report {
                    files: 1,
                    findings,
                    diffs: Vec::new(),
                },
                None,
            ));
        }
        let (fixed, findings) = self.fix(path, content);
        let mut report = Report {
            files: 1,
            findings,
            diffs: Vec::new(),
        };
        if fixed == *content {
            return Ok((report, None));
        }
        let name = path.to_string_lossy();
        report.diffs.push(
            similar::TextDiff::from_lines(content, &fixed)
                .unified_diff()
                .header(&name, &name)
                .to_string(),
        );
        Ok((report, Some(text.encode(&fixed))))
    }
}

/// The kernel sources under a folder that git would not ignore. Markdown is linted only when it is named.
fn walk(folder: &Path) -> Result<Vec<PathBuf>> {
    let is_environment =
        |path: &Path| path.ends_with("site-packages") || path.ends_with("node_modules");
    let mut walker = ignore::WalkBuilder::new(folder);
    walker
        .require_git(false)
        .filter_entry(move |entry| entry.depth() == 0 || !is_environment(entry.path()));
    let mut files = Vec::new();
    for entry in walker.build() {
        let entry = entry.map_err(Error::new)?;
        let is_source =
            Language::of(entry.path()).is_some_and(|language| language != Language::Markdown);
        if is_source && entry.file_type().is_some_and(|kind| kind.is_file()) {
            files.push(
                entry
                    .path()
                    .strip_prefix(".")
                    .unwrap_or(entry.path())
                    .to_owned(),
            );
        }
    }
    Ok(files)
}
