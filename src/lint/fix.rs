//! Applying the fixes that findings carry.

use std::path::Path;

use super::Linter;
use crate::diagnostic::{Diagnostic, Fix, SourceFile};

/// One fix can uncover another; a rule whose fix triggers itself must not run for ever.
const ROUNDS: usize = 10;

impl Linter<'_> {
    /// The text with every fix applied, and the findings that remain.
    pub fn fix(&self, path: &Path, original: &str) -> (String, Vec<Diagnostic>) {
        let mut text = original.to_owned();
        for _ in 0..ROUNDS {
            let findings = self.check(path, &text);
            let fixed = apply(&text, &findings);
            if fixed == text {
                return (text, findings);
            }
            text = fixed;
        }
        (original.to_owned(), self.check(path, original))
    }
}

/// Applies the edits that do not touch an earlier one.
fn apply(text: &str, findings: &[Diagnostic]) -> String {
    let mut edits: Vec<&Fix> = findings
        .iter()
        .filter_map(|finding| finding.fix.as_ref())
        .collect();
    edits.sort_by_key(|edit| (edit.span.start, edit.span.end));
    let mut fixed = String::with_capacity(text.len());
    let mut copied = None;
    for edit in edits {
        if copied.is_none_or(|copied| copied < edit.span.start) {
            fixed.extend([&text[copied.unwrap_or(0)..edit.span.start], &edit.text]);
            copied = Some(edit.span.end);
        }
    }
    fixed + &text[copied.unwrap_or(0)..]
}

/// An edit that includes a header at the line that starts at `offset`, with the file's own line ends.
pub(super) fn include(file: &SourceFile, offset: usize, header: &str) -> Fix {
    let line_end = if file.text.contains("\r\n") {
        "\r\n"
    } else {
        "\n"
    };
    file.fix(offset..offset, format!("#include <{header}>{line_end}"))
}
