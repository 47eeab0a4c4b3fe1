//! What a run of the linter gives back.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::Fixing;
use crate::analysis::Site;
use crate::diagnostic::{Diagnostic, Severity, SourceFile, lossy_path};

/// What the linter found, and how much it could see.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// How many files it looked at.
    pub files: usize,
    /// In the order of their files and lines.
    pub findings: Vec<Diagnostic>,
    /// Each kernel that it came across.
    pub kernels: Vec<KernelCoverage>,
    /// How many findings a baseline hides.
    pub hidden: usize,
    /// A unified diff for each file that fixes change.
    pub diffs: Vec<String>,
    /// What the user should know about the run itself, such as a rule that had to give way.
    pub notes: Vec<String>,
    /// The files that a fault of this program kept from being checked.
    pub crashed_on: Vec<PathBuf>,
}

/// Whether a kernel was checked.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct KernelCoverage {
    /// The file that defines it.
    #[serde(serialize_with = "lossy_path")]
    pub path: PathBuf,
    /// The line of its name.
    pub line: usize,
    /// Its name.
    pub kernel: String,
    /// False if it was passed over.
    pub read: bool,
    /// Why it was passed over.
    pub reason: Option<String>,
}

impl KernelCoverage {
    /// What tells it from the other kernels of its file.
    fn key(&self) -> (usize, &str) {
        // One use of a macro can define several kernels.
        (self.line, &self.kernel)
    }
}

impl Report {
    pub(super) fn for_one_file() -> Self {
        Self {
            files: 1,
            ..Self::default()
        }
    }

    /// The report on a file that has just this finding.
    pub(super) fn of(finding: Diagnostic) -> Self {
        Self {
            findings: vec![finding],
            ..Self::for_one_file()
        }
    }

    pub(super) fn crashed(path: &Path) -> Self {
        // It is no error, since the kernel may be fine; `crashed_on` makes the command fail.
        let message = "this file was not checked, because of a fault in `skills` itself";
        let finding = Diagnostic::new(path, Severity::Warning, "internal-error", message)
            .help("please report it; until it is mended, add the file to `exclude`");
        Self {
            crashed_on: vec![path.to_owned()],
            ..Self::of(finding)
        }
    }

    /// Takes back the fixes for a file that cannot be written as it was read.
    pub(super) fn withdraw_fixes(&mut self, path: &Path, fixing: Fixing) {
        let mut had_fix = false;
        for finding in &mut self.findings {
            had_fix |= finding.fix.take().is_some();
        }
        if had_fix && fixing != Fixing::Off {
            self.notes.push(format!(
                "not fixed: `{}` is not UTF-8; save it as UTF-8",
                path.display()
            ));
        }
    }

    pub(super) fn add_kernel(&mut self, file: &SourceFile, site: &Site) {
        let name = site.fact("name").map(ToString::to_string);
        let reason = site.fact("reason").map(ToString::to_string);
        self.kernels.push(KernelCoverage {
            path: file.path.to_owned(),
            line: file.line(site.span.start).number,
            kernel: name.unwrap_or_default(),
            read: reason.is_none(),
            reason,
        });
    }

    /// Leaves one entry for each kernel of a file.
    pub(super) fn settle_kernels(&mut self) {
        // A kernel is analysed for each way in which it is launched, and one reading is enough.
        self.kernels.sort_by(|left, right| {
            let read_first = right.read.cmp(&left.read);
            left.key().cmp(&right.key()).then(read_first)
        });
        self.kernels
            .dedup_by(|later, earlier| later.key() == earlier.key());
    }

    pub(super) fn absorb(&mut self, other: Self) {
        self.files += other.files;
        self.findings.extend(other.findings);
        self.kernels.extend(other.kernels);
        self.diffs.extend(other.diffs);
        self.notes.extend(other.notes);
        self.crashed_on.extend(other.crashed_on);
    }
}
