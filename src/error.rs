//! Why a command could not do its job. A fault in the thing being checked is a [`Diagnostic`] instead.
//!
//! [`Diagnostic`]: crate::diagnostic::Diagnostic

use std::{fmt, io};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Names the thing and the cause, and usually the next step.
#[derive(Debug, Clone)]
pub struct Error {
    pub message: String,
    pub hint: Option<String>,
}

impl Error {
    pub fn new(message: impl fmt::Display) -> Self {
        Self {
            message: message.to_string(),
            hint: None,
        }
    }

    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(hint.into());
        self
    }

    /// Says what was being worked on when the error arose.
    pub fn about(mut self, subject: impl fmt::Display) -> Self {
        self.message = format!("{subject}: {}", self.message);
        self
    }

    /// An error for a name that is not among `known`, with the nearest one, or else `otherwise`, as its hint.
    pub fn unknown<'a>(
        what: &str,
        name: &str,
        known: impl IntoIterator<Item = &'a str>,
        otherwise: &str,
    ) -> Self {
        let hint = crate::text::nearest(name, known).map_or_else(
            || otherwise.to_owned(),
            |nearest| format!("did you mean `{nearest}`?"),
        );
        Self::new(format!("no {what} named `{name}`")).hint(hint)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.hint.iter().try_for_each(|hint| write!(f, "; {hint}"))
    }
}

impl std::error::Error for Error {}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::new(error)
    }
}

impl From<serde_json::Error> for Error {
    fn from(error: serde_json::Error) -> Self {
        Self::new(error)
    }
}
