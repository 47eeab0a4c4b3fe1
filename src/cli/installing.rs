//! What the commands that work on installed skills share: their flags, and how outcomes are printed.

use std::fmt::Write;
use std::io::IsTerminal;
use std::path::Path;

use super::Status;
use super::output::{self, GREEN, YELLOW};
use crate::error::Result;
use crate::install::{Effect, Goal, Outcome, Policy, State, Store};
use crate::text;

/// The length of `installed` and `unchanged`, the longest states.
const STATE_WIDTH: usize = 9;

/// The characters of a description that fit a wide terminal beside the skill's name.
const SUMMARY_LENGTH: usize = 100;

#[derive(Debug, clap::Args)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub(super) struct Installing {
    /// Work on the user's skills, not the project's
    #[arg(short, long)]
    pub global: bool,
    /// For `add`, take every skill if none is named; otherwise, never ask for credentials
    #[arg(short, long)]
    pub yes: bool,
    /// Replace or remove even what was edited or written by hand
    #[arg(long)]
    pub force: bool,
    /// Say what would happen, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

impl Installing {
    pub(super) fn store(&self) -> Result<Store> {
        // Whatever is done with the store may fetch into a temporary folder.
        super::clean_up_on_interrupt();
        if self.global {
            return Store::user();
        }
        Store::project(super::workspace()?.project())
    }

    pub(super) fn policy(&self) -> Policy {
        let effect = if self.dry_run {
            Effect::DryRun
        } else {
            Effect::Write
        };
        Policy {
            effect,
            is_forced: self.force,
            // Both flags show that a script is running us, even if it has a terminal.
            is_interactive: is_interactive() && !self.yes && !self.json,
        }
    }

    /// Prints the outcomes, and says whether any skill failed.
    pub(super) fn report(&self, outcomes: &[Outcome]) -> Result<Status> {
        if self.json {
            output::json(&outcomes)?;
        } else {
            print(outcomes)?;
        }
        let status = report_failures(outcomes);
        if self.dry_run {
            output::note("this was a dry run: nothing was changed");
        }
        Ok(status)
    }
}

pub(super) fn is_interactive() -> bool {
    // Questions go to stderr, so a pipe on stdout does not stop them.
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}

/// A description cut to one line of a table.
pub(super) fn summary(description: &str) -> String {
    text::one_line(description, SUMMARY_LENGTH)
}

/// Whether some skill differs from the lock in a way that `goal` does not accept.
pub(super) fn drift(goal: Goal, outcomes: &[Outcome]) -> Status {
    let has_drifted = outcomes.iter().any(|outcome| goal.is_drift(outcome.status));
    Status::findings_if(has_drifted)
}

/// Prints the outcome of each skill that did not fail.
pub(super) fn print(outcomes: &[Outcome]) -> Result<()> {
    let current = std::env::current_dir()?;
    // One write for all, since a source may have thousands of skills.
    let mut lines = String::new();
    for outcome in outcomes {
        let style = match outcome.status {
            // Failures go to stderr, each with its hint.
            State::Failed => continue,
            State::Installed | State::Updated | State::Removed | State::Unchanged => GREEN,
            _ => YELLOW,
        };
        let state = outcome.status.to_string();
        let description = describe(outcome, &current);
        // Names and notes come from a source, and must not command the terminal.
        let description = text::printable(&description);
        _ = writeln!(lines, "{style}{state:STATE_WIDTH$}{style:#} {description}");
    }
    output::styled(&lines)
}

/// Prints the error of each skill that failed.
pub(super) fn report_failures(outcomes: &[Outcome]) -> Status {
    let mut status = Status::Clean;
    for outcome in outcomes {
        if let Some(error) = &outcome.error {
            let error = error.clone().about(format!("`{}`", outcome.name));
            status = output::error(&error);
        }
    }
    status
}

fn describe(outcome: &Outcome, current: &Path) -> String {
    let mut description = outcome.name.clone();
    let mut details = Vec::new();
    if let Some(reason) = &outcome.reason {
        _ = write!(description, ": {reason}");
    }
    if let Some(placed) = &outcome.placed {
        let path = placed.path.strip_prefix(current).unwrap_or(&placed.path);
        _ = write!(description, ": {}", path.display());
        if !placed.brings.is_empty() {
            details.push(format!("brings {}", text::list(&placed.brings)));
        }
    }
    for detail in details.iter().chain(&outcome.notes) {
        _ = write!(description, "\n{:STATE_WIDTH$} {detail}", "");
    }
    description
}
