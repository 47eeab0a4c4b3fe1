//! The formats in which `lint` and `validate` print diagnostics.

use std::collections::BTreeMap;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use rayon::prelude::*;
use serde_json::json;

use super::{Status, output};
use crate::diagnostic::{Diagnostic, Severity};
use crate::error::Result;
use crate::text::{count, one_line, printable};

#[derive(Debug, clap::Args)]
pub(super) struct Reporting {
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    /// Also report speed and style
    #[arg(long)]
    pub advice: bool,
    /// How to print the findings
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// The same as `--format json`
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Concise,
    Json,
    Sarif,
    Github,
}

impl Reporting {
    /// Prints the findings and a summary, such as "in 3 files".
    pub(super) fn print(
        &self,
        findings: &[Diagnostic],
        subject: &str,
        is_strict: bool,
    ) -> Result<Status> {
        let lines = |line: fn(&Diagnostic) -> String| {
            output::text(findings.iter().map(line).collect::<String>())
        };
        match if self.json { Format::Json } else { self.format } {
            Format::Text => {
                let renderer = if output::has_color() {
                    Renderer::styled()
                } else {
                    Renderer::plain()
                };
                let texts: Vec<_> = findings
                    .par_iter()
                    .with_min_len(64)
                    .map(|finding| annotated(finding, &renderer))
                    .collect();
                output::raw(texts.concat().as_bytes())?;
            }
            Format::Concise => lines(concise)?,
            Format::Github => lines(github)?,
            Format::Json => output::json(&findings)?,
            Format::Sarif => output::json(&sarif(findings))?,
        }
        let total = |severity| {
            findings
                .iter()
                .filter(|finding| finding.severity == severity)
                .count()
        };
        let (errors, warnings) = (total(Severity::Error), total(Severity::Warning));
        let fixable = findings
            .iter()
            .filter(|finding| finding.fix.is_some())
            .count();
        let fixes = if fixable > 0 {
            format!("; `--fix` mends {fixable}")
        } else {
            String::new()
        };
        if !self.json && matches!(self.format, Format::Text | Format::Concise) {
            output::note(format!(
                "{}, {} in {subject}{fixes}",
                count(errors, "error"),
                count(warnings, "warning")
            ));
        }
        Ok(Status::findings_if(
            errors > 0 || warnings > 0 && (self.strict || is_strict),
        ))
    }
}

fn annotated(finding: &Diagnostic, renderer: &Renderer) -> String {
    let level = match finding.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Advice => Level::INFO.with_name("advice"),
    };
    let path = finding.path.to_string_lossy();
    let mut group = Group::with_title(
        level
            .primary_title(printable(&finding.message))
            .id(printable(&finding.rule)),
    );
    // An excerpt that was cut from a long line would give the wrong column.
    group = match finding
        .excerpt
        .as_ref()
        .filter(|excerpt| excerpt.text[..excerpt.span.start].chars().count() + 1 == finding.column)
    {
        Some(excerpt) => {
            let shown = |end: usize| printable(&excerpt.text[..end]).len();
            let snippet = Snippet::source(printable(&excerpt.text))
                .path(printable(&path))
                .line_start(finding.line);
            group.element(snippet.annotation(
                AnnotationKind::Primary.span(shown(excerpt.span.start)..shown(excerpt.span.end)),
            ))
        }
        None => group.element(
            Origin::path(printable(&path))
                .line(finding.line)
                .char_column(finding.column),
        ),
    };
    let help = finding
        .help
        .as_deref()
        .map(|help| Level::HELP.message(printable(help)));
    let skill = finding
        .skill
        .as_deref()
        .map(|skill| Level::NOTE.with_name("skill").message(printable(skill)));
    renderer.render(&[group.elements(help.into_iter().chain(skill))]) + "\n\n"
}

pub(super) fn concise(finding: &Diagnostic) -> String {
    let Diagnostic {
        path,
        line,
        column,
        severity,
        rule,
        message,
        ..
    } = finding;
    format!(
        "{}:{line}:{column}: {}[{rule}] {}\n",
        path.display(),
        severity.name(),
        one_line(message, usize::MAX)
    )
}

fn github(finding: &Diagnostic) -> String {
    let data = |text: &str| {
        text.replace('%', "%25")
            .replace('\r', "%0D")
            .replace('\n', "%0A")
    };
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let level = if finding.severity == Severity::Advice {
        "notice"
    } else {
        finding.severity.name()
    };
    let (file, title) = (
        property(&finding.path.to_string_lossy()),
        property(&finding.rule),
    );
    format!(
        "::{level} file={file},line={},col={},title={title}::{}\n",
        finding.line,
        finding.column,
        data(&with_help(finding))
    )
}

fn with_help(finding: &Diagnostic) -> String {
    finding.help.as_ref().map_or_else(
        || finding.message.clone(),
        |help| format!("{}\n{help}", finding.message),
    )
}

fn sarif(findings: &[Diagnostic]) -> serde_json::Value {
    let rules: BTreeMap<_, _> = findings
        .iter()
        .map(|finding| (&finding.rule, &finding.skill))
        .collect();
    let rules: Vec<_> = rules
        .into_iter()
        .map(|(id, skill)| json!({"id": id, "properties": {"skill": skill}}))
        .collect();
    let result = |finding: &Diagnostic| {
        let url = url::Url::from_file_path(std::path::Path::new("/").join(&finding.path))
            .map(String::from)
            .unwrap_or_default();
        let uri = if finding.path.is_absolute() {
            &url
        } else {
            url.trim_start_matches("file:///")
        };
        json!({
            "ruleId": finding.rule,
            "level": if finding.severity == Severity::Advice { "note" } else { finding.severity.name() },
            "message": {"text": with_help(finding)},
            "locations": [{"physicalLocation": {
                "artifactLocation": {"uri": uri},
                "region": {"startLine": finding.line, "startColumn": finding.column}
            }}]
        })
    };
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "skills", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            "columnKind": "unicodeCodePoints",
            "results": findings.iter().map(result).collect::<Vec<_>>()
        }]
    })
}
