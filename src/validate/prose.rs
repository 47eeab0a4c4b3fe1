//! Faults in a skill's text: links that lead nowhere, and characters that a reviewer cannot see.

use std::path::Path;

use memchr::{memchr2_iter, memchr3_iter};
use percent_encoding::percent_decode_str;

use crate::diagnostic::{Diagnostic, Severity, SourceFile};
use crate::markdown::{self, Link};
use crate::skill::Location;
use crate::text;

/// `folder` is where the file is in the skill.
pub(super) fn broken_links(skill: &Location, file: &SourceFile, folder: &Path) -> Vec<Diagnostic> {
    let mut findings = Vec::new();
    for Link { destination, span } in markdown::links(file.text) {
        let Some(path) = local_path(&destination) else {
            continue;
        };
        // A `%20` may stand for a space, or be part of the file's name.
        let decoded = percent_decode_str(path).decode_utf8_lossy();
        let as_written = folder.join(path);
        let as_decoded = folder.join(&*decoded);
        if skill.contains(as_written) || skill.contains(as_decoded) {
            continue;
        }
        // `[text](url)` in a skill about Markdown is a placeholder, not a file.
        let severity = if path.contains(['.', '/']) {
            Severity::Error
        } else {
            Severity::Warning
        };
        let message = format!("the link to `{path}` leads nowhere");
        let finding = file
            .diagnostic(span, severity, "broken-link", message)
            .help("add the file, or correct the path");
        findings.push(finding);
    }
    findings
}

/// The relative path in a link's destination, if it has one.
fn local_path(destination: &str) -> Option<&str> {
    let path = destination.split(['#', '?']).next()?;
    // These mark a URL, a placeholder and an address for mail.
    if path.contains([':', '{', '<', '@']) {
        return None;
    }
    if path.is_empty() || path.starts_with('/') {
        return None;
    }
    Some(path)
}

/// One finding for all of them, since a hidden message has hundreds.
pub(super) fn hidden_characters(file: &SourceFile) -> Option<Diagnostic> {
    let hidden = hidden_offsets(file.text);
    let offset = *hidden.iter().min()?;
    let first = file.text[offset..].chars().next()?;
    let message = format!(
        "U+{:04X} is invisible or reorders text; the file has {}",
        u32::from(first),
        text::count(hidden.len(), "such character")
    );
    let finding = file
        .error(offset..offset + first.len_utf8(), "hidden-unicode", message)
        .help("remove it: a model reads what a reviewer cannot see");
    Some(finding)
}

fn hidden_offsets(text: &str) -> Vec<usize> {
    let bytes = text.as_bytes();
    // Every hidden character starts with one of these bytes, and most Chinese does not.
    let suspects = memchr3_iter(0xE1, 0xE2, 0xEF, bytes).chain(memchr2_iter(0xD8, 0xF3, bytes));
    suspects
        .filter(|offset| text[*offset..].starts_with(text::is_hidden))
        .collect()
}
