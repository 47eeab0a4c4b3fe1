//! `skills list`

use std::path::PathBuf;

use super::{Status, installing, output};
use crate::error::Result;
use crate::install::{self, Listed, Store};
use crate::registry::Scope;

/// List the project's skills
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  skills list --builtin\n  skills list -g --json")]
pub(super) struct Arguments {
    /// List the user's skills instead
    #[arg(short, long)]
    global: bool,
    /// Also list the built-in skills
    #[arg(long)]
    builtin: bool,
    /// List only what these agents can see
    #[arg(short, long, num_args = 1..)]
    agent: Vec<String>,
    /// List the skills under this folder instead
    #[arg(long, value_name = "DIR", conflicts_with_all = ["global", "agent"])]
    from: Vec<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn run(arguments: &Arguments) -> Result<Status> {
    let workspace = super::workspace()?.with_skills_from(&arguments.from);
    let store = if arguments.global {
        Store::user()?
    } else {
        Store::project(workspace.project())?
    };
    // Skills of every scope are loaded, even those not listed, to tell which hide which.
    let mut registry = workspace.registry()?;
    let mut scopes = vec![store.scope, Scope::Folder];
    if arguments.builtin {
        registry.has_builtin = true;
        scopes.push(Scope::Builtin);
    }
    let loaded = registry.load();
    output::problems(&loaded.problems);

    let listing = install::list(&store, &loaded, &scopes, &arguments.agent)?;
    if arguments.json {
        output::json(&listing)?;
    } else if listing.is_empty() {
        output::note(
            "no skill is installed here; \
             `skills list --builtin` shows those that come with the program",
        );
    } else {
        let rows: Vec<_> = listing.iter().map(row).collect();
        output::table(&rows)?;
    }
    Ok(Status::Clean)
}

fn row(skill: &Listed) -> [String; 2] {
    let summary = installing::summary(&skill.description);
    let description = match (&skill.shadowed_by, &skill.shadows) {
        (Some(winner), _) => format!("(shadowed by {winner}) {summary}"),
        (None, Some(loser)) => format!("(shadows {loser}) {summary}"),
        (None, None) => summary,
    };
    [skill.name.clone(), description]
}
