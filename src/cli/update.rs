//! `skills update` and `skills check`

use super::installing::{self, Installing};
use super::{Status, output};
use crate::error::Result;
use crate::install::{self, Effect, Goal, Outcome, Policy, Scopes, SyncRequest};

/// Take the newest version of installed skills, and show what changed
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  skills update cuda-c-api --dry-run")]
pub(super) struct Update {
    /// The skills to update; by default, all
    names: Vec<String>,
    /// Work on the project's skills
    #[arg(short, long)]
    project: bool,
    #[command(flatten)]
    installing: Installing,
}

/// Say which installed skills are edited, missing or outdated, and change nothing
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  skills check --offline")]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub(super) struct Check {
    /// The skills to check; by default, all
    names: Vec<String>,
    /// Work on the user's skills
    #[arg(short, long)]
    global: bool,
    /// Work on the project's skills
    #[arg(short, long)]
    project: bool,
    /// Compare only the files with the lock
    #[arg(long)]
    offline: bool,
    /// Never ask for credentials
    #[arg(short, long)]
    yes: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn update(arguments: &Update) -> Result<Status> {
    let installing = &arguments.installing;
    let scopes = Scopes {
        project: arguments.project,
        user: installing.global,
    };
    let policy = installing.policy();
    let outcomes = sync(Goal::Update, scopes, &arguments.names, policy)?;
    let status = installing.report(&outcomes)?;
    Ok(status.max(installing::drift(Goal::Update, &outcomes)))
}

pub(super) fn check(arguments: &Check) -> Result<Status> {
    let goal = if arguments.offline {
        Goal::CheckOffline
    } else {
        Goal::Check
    };
    let scopes = Scopes {
        project: arguments.project,
        user: arguments.global,
    };
    let policy = Policy {
        effect: Effect::DryRun,
        is_forced: false,
        is_interactive: installing::is_interactive() && !arguments.yes && !arguments.json,
    };
    let outcomes = sync(goal, scopes, &arguments.names, policy)?;
    if arguments.json {
        output::json(&outcomes)?;
    } else {
        installing::print(&outcomes)?;
    }
    // A skill that could not be checked outweighs one that has drifted.
    let status = installing::report_failures(&outcomes);
    Ok(status.max(installing::drift(goal, &outcomes)))
}

fn sync(goal: Goal, scopes: Scopes, names: &[String], policy: Policy) -> Result<Vec<Outcome>> {
    super::clean_up_on_interrupt();
    let request = SyncRequest {
        goal,
        names,
        agents: &[],
    };
    let workspace = super::workspace()?;
    let mut outcomes = Vec::new();
    for store in install::stores_to_sync(workspace.project(), scopes, names)? {
        outcomes.extend(install::sync(&store, request, policy)?);
        // A new version may require more, or no longer be the version that another requires.
        for line in install::unmet_requirements(&store) {
            output::warning(line);
        }
    }
    if outcomes.is_empty() {
        output::note("the lock file records no skill");
    }
    Ok(outcomes)
}
