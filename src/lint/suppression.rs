//! Comments that switch a rule off: `skills: ignore[a, b]` for one line, and `skills: ignore-file[a]` for a file.

use memchr::memmem;

use super::Linter;
use crate::diagnostic::{Diagnostic, SourceFile};

const MARKER: &str = "skills: ignore";

/// Drops the findings that comments suppress, and reports the comments that suppress nothing.
pub(super) fn apply(file: &SourceFile, findings: &mut Vec<Diagnostic>, linter: &Linter) {
    let mut suppressed = vec![false; findings.len()];
    let mut complaints = Vec::new();
    for start in memmem::find_iter(file.text.as_bytes(), MARKER) {
        let line = file.line(start);
        let (number, line) = (line.number, line.span);
        let before = file.text[line.start..start].trim_end();
        let Some(code) = ["#", "//", "/*"]
            .iter()
            .find_map(|opener| before.strip_suffix(opener))
        else {
            continue;
        };
        let rest = &file.text[start + MARKER.len()..line.end];
        let (is_for_file, rest) = rest
            .strip_prefix("-file")
            .map_or((false, rest), |rest| (true, rest));
        let mut complain = |message: String, help: &str| {
            complaints.push(
                file.warning(start..line.end, "unused-suppression", message)
                    .help(help),
            );
        };
        let Some((ids, _)) = rest.strip_prefix('[').and_then(|rest| rest.split_once(']')) else {
            complain(
                "this comment names no rule, so it suppresses nothing".into(),
                "write `skills: ignore[rule-id]`",
            );
            continue;
        };
        // A comment on a line of its own speaks of the next line.
        let number = if code.trim().is_empty() {
            number + 1
        } else {
            number
        };
        let first_on = |number| findings.partition_point(|finding| finding.line < number);
        let covered = if is_for_file {
            0..findings.len()
        } else {
            first_on(number)..first_on(number + 1)
        };
        for id in ids.split(',').map(str::trim) {
            let mut is_used = false;
            for index in covered.clone().filter(|index| findings[*index].rule == id) {
                (suppressed[index], is_used) = (true, true);
            }
            match linter.rules.find(id) {
                _ if is_used => {}
                Err(error) => complain(error.message, &error.hint.unwrap_or_default()),
                Ok(rule)
                    if linter
                        .active
                        .get(&rule.kind)
                        .is_some_and(|slots| slots.iter().any(|slot| slot.id == id)) =>
                {
                    complain(
                        format!("`{id}` reports nothing here"),
                        "remove the suppression",
                    );
                }
                Ok(_) => {}
            }
        }
    }
    let mut suppressed = suppressed.into_iter();
    findings.retain(|_| suppressed.next() != Some(true));
    if !complaints.is_empty() {
        findings.extend(complaints);
        crate::diagnostic::sort(findings);
    }
}
