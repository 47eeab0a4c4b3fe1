//! Findings as rustc prints its own: with the line, and the fault underlined.

use annotate_snippets::{
    AnnotationKind, Element, Group, Level, Message, Origin, Renderer, Snippet,
};
use rayon::prelude::*;

use crate::cli::output;
use crate::diagnostic::{Diagnostic, Excerpt, Region, Severity};
use crate::text::{printable, printable_path};

/// Fewer findings than this are rendered sooner than another thread can be woken.
const FINDINGS_FOR_EACH_TASK: usize = 64;

pub(super) fn render(findings: &[Diagnostic]) -> String {
    let renderer = if output::has_color() {
        Renderer::styled()
    } else {
        Renderer::plain()
    };
    findings
        .par_iter()
        .with_min_len(FINDINGS_FOR_EACH_TASK)
        .map(|finding| renderer.render(&[group(finding)]) + "\n\n")
        .collect()
}

fn group(finding: &Diagnostic) -> Group<'_> {
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Advice => Level::INFO.with_name("advice"),
    };
    let title = level.primary_title(printable(&finding.message));
    let title = title.id(printable(&finding.rule));
    Group::with_title(title)
        .element(place(finding))
        .elements(footnotes(finding))
}

fn footnotes(finding: &Diagnostic) -> Vec<Message<'_>> {
    let mut notes = Vec::new();
    // A finding does not carry the text of other places, so they are named and not shown.
    for related in &finding.related {
        let path = printable_path(&related.path);
        let Region { line, column, .. } = related.region;
        let message = printable(&related.message);
        let note = format!("{path}:{line}:{column}: {message}");
        notes.push(Level::NOTE.message(note));
    }
    if let Some(help) = &finding.help {
        notes.push(Level::HELP.message(printable(help)));
    }
    if let Some(skill) = &finding.skill {
        let level = Level::NOTE.with_name("skill");
        notes.push(level.message(printable(skill)));
    }
    notes
}

fn place(finding: &Diagnostic) -> Element<'_> {
    let path = printable_path(&finding.path);
    match &finding.excerpt {
        // The renderer counts the column itself, and would be wrong on a line that was cut.
        Some(excerpt) if column_in(excerpt) == finding.column => {
            // Making text printable changes its length, so the span is measured again.
            let Excerpt { text, span } = excerpt;
            let start = printable(&text[..span.start]).len();
            let end = printable(&text[..span.end]).len();
            Snippet::source(printable(text))
                .path(path)
                .line_start(finding.line)
                .annotation(AnnotationKind::Primary.span(start..end))
                .into()
        }
        _ => Origin::path(path)
            .line(finding.line)
            .char_column(finding.column)
            .into(),
    }
}

fn column_in(excerpt: &Excerpt) -> usize {
    excerpt.text[..excerpt.span.start].chars().count() + 1
}
