//! What a command did with each skill, in the shape that `--json` prints.

use std::fmt;
use std::path::PathBuf;

use serde::Serialize;

use super::add::Mode;
use crate::error::Error;
use crate::registry::Scope;

/// What happened to one skill.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct Outcome {
    pub name: String,
    pub status: State,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(
        skip_serializing_if = "Option::is_none",
        serialize_with = "error_as_text"
    )]
    pub error: Option<Error>,
    #[serde(flatten)]
    pub placed: Option<Placed>,
    /// The files that changed, and warnings.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum State {
    Installed,
    Updated,
    Removed,
    Unchanged,
    Skipped,
    /// Its files differ from what was installed.
    Edited,
    /// The locked version is not on this machine.
    Missing,
    /// Its source now holds something other than the lock says.
    Outdated,
    /// Its source no longer has it.
    Gone,
    /// It was installed here, and the lock no longer has it.
    Unlocked,
    Failed,
}

/// Where a skill's files went. The keys are those of npm's `add --json`.
#[derive(Debug, Clone, Serialize)]
pub(crate) struct Placed {
    pub source: String,
    #[serde(rename = "ref")]
    pub reference: Option<String>,
    pub commit: Option<String>,
    pub hash: String,
    #[serde(serialize_with = "crate::diagnostic::lossy_path")]
    pub path: PathBuf,
    pub scope: Scope,
    pub agents: Vec<&'static str>,
    pub mode: Mode,
    /// Always null: npm `skills` has a remote audit here.
    pub security: (),
    /// What a user should know about before an agent reads the skill.
    pub brings: Vec<String>,
}

impl Outcome {
    pub(super) fn new(name: &str, status: State) -> Self {
        Self {
            name: name.to_owned(),
            status,
            reason: None,
            error: None,
            placed: None,
            notes: Vec::new(),
        }
    }

    pub(super) fn because(name: &str, status: State, reason: impl Into<String>) -> Self {
        Self {
            reason: Some(reason.into()),
            ..Self::new(name, status)
        }
    }

    pub(super) fn failed(name: &str, error: Error) -> Self {
        Self {
            error: Some(error),
            ..Self::new(name, State::Failed)
        }
    }
}

impl fmt::Display for State {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The terminal and JSON use the same word.
        self.serialize(formatter)
    }
}

#[expect(clippy::ref_option, reason = "serde passes the field as it is")]
fn error_as_text<S: serde::Serializer>(
    error: &Option<Error>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    error.as_ref().map(Error::to_string).serialize(serializer)
}
