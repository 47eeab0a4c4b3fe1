//! Findings as rustc prints its own: with the line, and the fault underlined.

use annotate_snippets::{AnnotationKind, Element, Group, Level, Origin, Renderer, Snippet};
use rayon::prelude::*;

use crate::cli::output;
use crate::diagnostic::{Diagnostic, Excerpt, Severity};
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
    let mut group = Group::with_title(title).element(place(finding));
    // A finding does not carry the text of other places, so they are named and not shown.
    for related in &finding.related {
        let note = format!(
            "{}:{}:{}: {}",
            printable_path(&related.path),
            related.region.line,
            related.region.column,
            related.message
        );
        group = group.element(Level::NOTE.message(printable(&note).into_owned()));
    }
    if let Some(help) = &finding.help {
        group = group.element(Level::HELP.message(printable(help)));
    }
    if let Some(skill) = &finding.skill {
        group = group.element(Level::NOTE.with_name("skill").message(printable(skill)));
    }
    group
}

fn place(finding: &Diagnostic) -> Element<'_> {
    let path = printable_path(&finding.path);
    match &finding.excerpt {
        // The renderer counts the column itself, and would be wrong on a line that was cut.
        Some(excerpt) if column_in(excerpt) == finding.column => {
            // Making text printable changes its length, so the span is measured again.
            let start = printable(&excerpt.text[..excerpt.span.start]).len();
            let end = printable(&excerpt.text[..excerpt.span.end]).len();
            Snippet::source(printable(&excerpt.text))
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
