//! Installing skills: `add`, `install`, `check`, `update` and `remove`, on the layout and locks of npm `skills`.
//!
//! Nothing from a skill is executed, and nothing that a user wrote or edited is replaced unless they insist.

mod add;
mod catalog;
mod contents;
mod fetch;
mod place;
mod remove;
mod store;
mod sync;
mod transaction;

use std::path::PathBuf;

use serde::Serialize;

pub use self::add::{Addition, add};
pub use self::catalog::{Catalog, Depth, Offer};
pub use self::fetch::{Fetched, Need};
pub use self::remove::remove;
pub use self::store::Store;
pub use self::sync::{Goal, sync};
pub use self::transaction::Effect;
use crate::error::Error;

#[derive(Debug, Clone, Copy)]
pub struct Policy {
    pub effect: Effect,
    /// Replace and remove even what the user wrote or edited.
    pub is_forced: bool,
    pub is_interactive: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Installed,
    Updated,
    Removed,
    Unchanged,
    Skipped,
    /// Its files differ from what was installed.
    Edited,
    Missing,
    /// Its source now holds something else than the lock says.
    Outdated,
    /// Its source no longer has it.
    Gone,
    /// It was installed here, and the lock no longer has it.
    Unlocked,
    Failed,
}

/// What happened to one skill.
#[derive(Debug, Clone, Serialize)]
pub struct Outcome {
    pub name: String,
    pub status: State,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(flatten)]
    pub placed: Option<Placed>,
    /// The files that changed, and warnings.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Serialize)]
pub struct Placed {
    pub source: String,
    #[serde(rename = "ref")]
    pub reference: Option<String>,
    pub commit: Option<String>,
    pub hash: String,
    #[serde(serialize_with = "crate::diagnostic::lossy_path")]
    pub path: PathBuf,
    pub scope: crate::registry::Scope,
    pub agents: Vec<&'static str>,
    pub mode: &'static str,
    /// Always null: npm `skills` has a remote audit here.
    pub security: (),
    pub brings: Vec<String>,
}

impl Outcome {
    pub fn new(name: &str, status: State) -> Self {
        Self {
            name: name.to_owned(),
            status,
            reason: None,
            error: None,
            placed: None,
            notes: Vec::new(),
        }
    }

    pub fn because(name: &str, status: State, reason: impl Into<String>) -> Self {
        Self {
            reason: Some(reason.into()),
            ..Self::new(name, status)
        }
    }

    fn failed(name: &str, error: &Error) -> Self {
        Self {
            error: Some(error.to_string()),
            ..Self::new(name, State::Failed)
        }
    }
}

impl std::fmt::Display for State {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}
