//! What the judge says of a kernel.

use serde::{Deserialize, Serialize};

use super::backend::Stop;
use super::timing::Timing;
use crate::error::Result;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Status {
    Passed,
    Failed,
    Skipped,
}

/// How far a kernel got.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Ran {
    Native,
    Emulated,
    Interpreted,
    Compiled,
    No,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Verdict {
    /// A kernel that was only compiled is skipped.
    pub status: Status,
    pub ran: Ran,
    pub compile_ok: Option<bool>,
    pub precision_ok: Option<bool>,
    pub reason: Option<String>,
    pub notes: Vec<String>,
    pub timings: Vec<Timing>,
}

impl Verdict {
    pub(super) fn passed(ran: Ran) -> Self {
        Self {
            status: Status::Passed,
            ran,
            compile_ok: Some(true),
            precision_ok: Some(true),
            reason: None,
            notes: Vec::new(),
            timings: Vec::new(),
        }
    }

    pub(super) fn failed(ran: Ran, reason: String) -> Self {
        Self {
            status: Status::Failed,
            precision_ok: Some(false),
            reason: Some(reason),
            ..Self::passed(ran)
        }
    }

    /// A kernel that was never built, for a reason of its own.
    pub(crate) fn refused(reason: String) -> Self {
        Self {
            compile_ok: Some(false),
            precision_ok: None,
            ..Self::failed(Ran::No, reason)
        }
    }

    pub(super) fn stopped(stop: Stop) -> Result<Self> {
        let skipped = |ran, compile_ok, reason| Self {
            status: Status::Skipped,
            ran,
            compile_ok,
            ..Self::refused(reason)
        };
        match stop {
            Stop::Skipped(error) => Ok(skipped(Ran::No, None, error.to_string())),
            Stop::Compiled(reason) => Ok(skipped(
                Ran::Compiled,
                Some(true),
                format!("compiled, and not run: {reason}"),
            )),
            Stop::Rejected(message) => Ok(Self::refused(format!("does not compile:\n{message}"))),
            Stop::Broken(error) => Err(error),
        }
    }
}

impl std::fmt::Display for Ran {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

impl std::fmt::Display for Status {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}
