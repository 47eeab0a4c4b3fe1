//! One type for every fault found in a skill, a rule or a kernel.

use std::ops::Range;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::Error;

/// A range of bytes in a decoded file.
pub type Span = Range<usize>;

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// Speed or style; shown only on request.
    Advice,
    /// Probably wrong, or wrong on some versions.
    Warning,
    /// Cannot build or launch, or is certainly wrong.
    Error,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Advice => "advice",
            Self::Warning => "warning",
            Self::Error => "error",
        }
    }
}

#[derive(Debug, Clone, Serialize)]
pub struct Diagnostic {
    #[serde(serialize_with = "lossy_path")]
    pub path: PathBuf,
    pub line: usize,
    /// Counted in characters, from 1.
    pub column: usize,
    pub severity: Severity,
    pub rule: String,
    pub skill: Option<String>,
    pub message: String,
    pub help: Option<String>,
    #[serde(rename = "fixable", serialize_with = "is_some")]
    pub fix: Option<Edit>,
    #[serde(skip)]
    pub excerpt: Option<Excerpt>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Edit {
    pub span: Span,
    pub text: String,
}

/// The offending line, and the part of it to underline.
#[derive(Debug, Clone)]
pub struct Excerpt {
    pub text: String,
    pub span: Span,
}

impl Diagnostic {
    /// A diagnostic about a file as a whole.
    pub fn new(
        path: impl Into<PathBuf>,
        severity: Severity,
        rule: &str,
        message: impl Into<String>,
    ) -> Self {
        let (path, rule, message) = (path.into(), rule.to_owned(), message.into());
        Self {
            path,
            line: 1,
            column: 1,
            severity,
            rule,
            skill: None,
            message,
            help: None,
            fix: None,
            excerpt: None,
        }
    }

    pub fn unreadable(path: impl Into<PathBuf>, error: Error) -> Self {
        Self {
            help: error.hint,
            ..Self::new(path, Severity::Error, "unreadable-file", error.message)
        }
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    pub fn position(&self) -> (&Path, usize, usize, &str) {
        (&self.path, self.line, self.column, &self.rule)
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }
}

impl From<Diagnostic> for Error {
    fn from(
        Diagnostic {
            path,
            line,
            column,
            message,
            help,
            ..
        }: Diagnostic,
    ) -> Self {
        Self {
            message: format!("{}:{line}:{column}: {message}", path.display()),
            hint: help,
        }
    }
}

/// Puts diagnostics in the order of their files and lines.
pub fn sort(diagnostics: &mut [Diagnostic]) {
    diagnostics.sort_by(|a, b| a.position().cmp(&b.position()));
}

/// A file's text, able to turn spans into lines and columns.
pub struct SourceFile<'a> {
    pub path: &'a Path,
    pub text: &'a str,
    line_starts: std::cell::OnceCell<Vec<usize>>,
}

impl<'a> SourceFile<'a> {
    pub fn new(path: &'a Path, text: &'a str) -> Self {
        Self {
            path,
            text,
            line_starts: std::cell::OnceCell::new(),
        }
    }

    /// The number of the line that holds `offset`, and its span without the line end.
    pub fn line(&self, offset: usize) -> (usize, Span) {
        let starts = self.line_starts.get_or_init(|| {
            std::iter::once(0)
                .chain(memchr::memchr_iter(b'\n', self.text.as_bytes()).map(|end| end + 1))
                .collect()
        });
        let number = starts.partition_point(|start| *start <= offset);
        let (start, end) = (
            starts[number - 1],
            starts.get(number).copied().unwrap_or(self.text.len()),
        );
        (
            number,
            start..start + self.text[start..end].trim_end_matches(['\n', '\r']).len(),
        )
    }

    pub fn diagnostic(
        &self,
        span: Span,
        severity: Severity,
        rule: &str,
        message: impl Into<String>,
    ) -> Diagnostic {
        /// A generated file may be one enormous line.
        const CONTEXT: usize = 200;
        let (line, bounds) = self.line(span.start.min(self.text.len()));
        let clamp = |offset: usize| {
            self.text
                .floor_char_boundary(offset.clamp(bounds.start, bounds.end))
        };
        let start = clamp(span.start);
        let shown = clamp(start.saturating_sub(CONTEXT))..clamp(start + CONTEXT);
        let underlined = start - shown.start..clamp(span.end).clamp(start, shown.end) - shown.start;
        Diagnostic {
            line,
            column: self.text[bounds.start..start].chars().count() + 1,
            excerpt: Some(Excerpt {
                text: self.text[shown].to_owned(),
                span: underlined,
            }),
            ..Diagnostic::new(self.path, severity, rule, message)
        }
    }

    pub fn error(&self, span: Span, rule: &str, message: impl Into<String>) -> Diagnostic {
        self.diagnostic(span, Severity::Error, rule, message)
    }

    pub fn warning(&self, span: Span, rule: &str, message: impl Into<String>) -> Diagnostic {
        self.diagnostic(span, Severity::Warning, rule, message)
    }
}

/// Serialises a path even when it is not UTF-8.
pub fn lossy_path<S: serde::Serializer>(path: &Path, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&path.to_string_lossy())
}

#[expect(clippy::ref_option, reason = "serde fixes the signature")]
fn is_some<S: serde::Serializer>(fix: &Option<Edit>, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bool(fix.is_some())
}
