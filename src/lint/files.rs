//! Lints files and folders: reads them in parallel, and writes fixes back.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::{Linter, Report, walk};
use crate::analysis::Language;
use crate::diagnostic::{self, Diagnostic};
use crate::error::{Error, Result};
use crate::fs::{self, TEXT_LIMIT, Text};
use crate::text;

/// One file can take a thousand times as long as the next, so threads take only a few at a time.
const FILES_FOR_EACH_TASK: usize = 4;

/// What to do with the fixes that findings carry.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Fixing {
    /// Leave them in the findings.
    #[default]
    Off,
    /// Work out the diffs, and write nothing.
    Diff,
    /// Change the files.
    Write,
}

pub struct Checked {
    pub report: Report,
    /// The file's new bytes, if fixes change it.
    pub fixed: Option<Vec<u8>>,
}

impl Linter<'_> {
    pub fn check_paths(&self, paths: &[PathBuf], fixing: Fixing) -> Result<Report> {
        let mut total = Report::default();
        let files = self.files_at(paths, &mut total)?;
        // Handing one file to another thread takes as long as linting it.
        if let [file] = &files[..] {
            total.absorb(self.check_file(file, fixing));
        } else {
            let tasks = files.par_iter().with_max_len(FILES_FOR_EACH_TASK);
            let reports: Vec<_> = tasks.map(|file| self.check_file(file, fixing)).collect();
            for report in reports {
                total.absorb(report);
            }
        }
        diagnostic::sort(&mut total.findings);
        Ok(total)
    }

    /// Lints a file's bytes, however they were saved.
    pub fn check_bytes(&self, path: &Path, bytes: &[u8], fixing: Fixing) -> Result<Checked> {
        let text = Text::decode(bytes);
        if text.is_binary() {
            let error = Error::invalid("the file is binary, or UTF-16 with no byte-order mark");
            return Err(error.hint("save it as UTF-8"));
        }
        if fixing == Fixing::Off || text.malformed {
            let mut report = self.report(path, &text.content);
            // Comments in a legacy encoding do not hinder linting, but writing back would ruin them.
            if text.malformed {
                for finding in &mut report.findings {
                    finding.fix = None;
                }
            }
            return Ok(Checked {
                report,
                fixed: None,
            });
        }
        let result = self.fix(path, &text.content);
        let mut checked = Checked {
            report: result.report,
            fixed: None,
        };
        if result.text != text.content {
            checked
                .report
                .diffs
                .push(diff(path, &text.content, &result.text));
            checked.fixed = Some(text.encode(&result.text));
        }
        Ok(checked)
    }

    /// The files that `paths` stand for. What could not be listed goes into `report`.
    fn files_at(&self, paths: &[PathBuf], report: &mut Report) -> Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        for path in paths {
            if !self.is_folder(path)? {
                self.check_language(path)?;
                files.push(path.clone());
                continue;
            }
            let folder = fs_err::canonicalize(self.current.join(path))?;
            let listing = walk::sources(&folder);
            // `./a.cu` is shown as `a.cu`.
            let shown = path.strip_prefix(".").unwrap_or(path);
            files.extend(listing.files.iter().map(|file| shown.join(file)));
            report.notes.extend(listing.notes);
            for unreadable in listing.unreadable {
                let path = shown.join(unreadable.path);
                if !self.patterns.excludes(&self.absolute(&path).join("*")) {
                    report
                        .findings
                        .push(Diagnostic::unreadable(path, unreadable.error));
                }
            }
        }
        files.retain(|file| !self.patterns.excludes(&self.absolute(file)));
        files.sort();
        files.dedup();
        Ok(files)
    }

    fn is_folder(&self, path: &Path) -> Result<bool> {
        if self.unsaved(path).is_some() {
            return Ok(false);
        }
        match self.current.join(path).metadata() {
            Ok(metadata) => Ok(metadata.is_dir()),
            Err(error) => Err(Error::from(error)
                .about(format!("cannot read `{}`", path.display()))
                .hint("name a kernel file or a folder")),
        }
    }

    fn check_language(&self, path: &Path) -> Result<()> {
        if Language::of(path).is_some() || self.target(&self.absolute(path)).is_some() {
            return Ok(());
        }
        let message = format!("cannot tell what language `{}` is in", path.display());
        let hint = "pass `--target`, or use an extension such as `.cu`, `.cpp`, `.py` or `.comp`";
        Err(Error::invalid(message).hint(hint))
    }

    fn unsaved(&self, path: &Path) -> Option<&str> {
        self.projects.as_ref()?.unsaved(&self.absolute(path))
    }

    fn check_file(&self, path: &Path, fixing: Fixing) -> Report {
        // What an editor holds is the editor's to change, so it is never fixed on disk.
        if let Some(text) = self.unsaved(path) {
            return self.report(path, text);
        }
        self.check_on_disk(path, fixing)
            .unwrap_or_else(|error| Report::of(Diagnostic::unreadable(path, error)))
    }

    fn check_on_disk(&self, path: &Path, fixing: Fixing) -> Result<Report> {
        let on_disk = self.current.join(path);
        let bytes = fs::read(&on_disk, TEXT_LIMIT)?;
        let checked = self.check_bytes(path, &bytes, fixing)?;
        if fixing == Fixing::Write
            && let Some(fixed) = &checked.fixed
            && let Err(error) = fs::edit(&on_disk, &bytes, fixed)
        {
            // The file is as it was, and so are its findings.
            let mut report = self.check_bytes(path, &bytes, Fixing::Off)?.report;
            report.notes.push(format!("not fixed: {error}"));
            return Ok(report);
        }
        Ok(checked.report)
    }
}

fn diff(path: &Path, before: &str, after: &str) -> String {
    let name = path.to_string_lossy();
    let changes = similar::TextDiff::from_lines(before, after);
    let diff = changes.unified_diff().header(&name, &name).to_string();
    // `patch` needs a Windows file's line ends as they are; all else must be safe to show.
    let lines: Vec<_> = diff.split("\r\n").map(text::printable).collect();
    lines.join("\r\n")
}
