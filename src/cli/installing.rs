//! What the commands that change installed skills share: their flags, and how outcomes are printed.

use std::io::IsTerminal;

use super::Status;
use super::output::{self, GREEN, RED, YELLOW};
use crate::config::Project;
use crate::error::Result;
use crate::install::{Effect, Outcome, Policy, State, Store};
use crate::text::{self, printable};

#[derive(Debug, clap::Args)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub(super) struct Installing {
    /// Work on the user's skills, not the project's
    #[arg(short, long)]
    pub global: bool,
    /// Ask nothing; for `add`, take every skill if none is named
    #[arg(short, long)]
    pub yes: bool,
    /// Replace or remove even what was edited or written by hand
    #[arg(long)]
    force: bool,
    /// Say what would happen, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

impl Installing {
    pub(super) fn store(&self) -> Result<Store> {
        super::clean_up_on_interrupt();
        if self.global {
            Store::user()
        } else {
            Store::project(&Project::find()?)
        }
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
            is_interactive: is_interactive() && !self.json,
        }
    }

    /// `is_drift` says which states mean that the answer is no.
    pub(super) fn report(
        &self,
        outcomes: &[Outcome],
        is_drift: fn(State) -> bool,
    ) -> Result<Status> {
        let status = print(outcomes, self.json, is_drift);
        self.dry_run
            .then(|| output::note("this was a dry run: nothing was changed"));
        status
    }
}

pub(super) fn is_interactive() -> bool {
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}

pub(super) fn print(
    outcomes: &[Outcome],
    is_json: bool,
    is_drift: fn(State) -> bool,
) -> Result<Status> {
    let current = std::env::current_dir()?;
    let line = |outcome: &Outcome| {
        let style = match outcome.status {
            State::Installed | State::Updated | State::Removed | State::Unchanged => GREEN,
            State::Failed => RED,
            _ => YELLOW,
        };
        let place = outcome.placed.as_ref().map(|placed| {
            placed
                .path
                .strip_prefix(&current)
                .unwrap_or(&placed.path)
                .display()
                .to_string()
        });
        let summary = outcome
            .reason
            .as_ref()
            .or(outcome.error.as_ref())
            .or(place.as_ref())
            .map(|text| format!(": {text}"))
            .unwrap_or_default();
        let brings = outcome
            .placed
            .iter()
            .filter(|placed| !placed.brings.is_empty())
            .map(|placed| format!("brings {}", text::list(&placed.brings)));
        let details: Vec<_> = brings
            .chain(outcome.notes.iter().cloned())
            .map(|detail| format!("\n          {detail}"))
            .collect();
        format!(
            "{style}{:9}{style:#} {}\n",
            outcome.status.to_string(),
            printable(&format!("{}{summary}{}", outcome.name, details.concat()))
        )
    };
    let (failed, others): (Vec<_>, Vec<_>) = outcomes
        .iter()
        .partition(|outcome| outcome.status == State::Failed);
    if is_json {
        output::json(&outcomes)
    } else {
        output::styled(&others.into_iter().map(line).collect::<String>())
    }?;
    for outcome in &failed {
        output::error(&crate::error::Error::new(format!(
            "`{}`: {}",
            outcome.name,
            outcome.error.as_deref().unwrap_or_default()
        )));
    }
    Ok(if failed.is_empty() {
        Status::findings_if(outcomes.iter().any(|outcome| is_drift(outcome.status)))
    } else {
        Status::Failed
    })
}
