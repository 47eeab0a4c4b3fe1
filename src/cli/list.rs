//! `skills list`

use std::path::PathBuf;

use serde_json::json;

use super::{Status, output};
use crate::agent::{AGENTS, Agent};
use crate::config::Project;
use crate::error::Result;
use crate::install::Store;
use crate::registry::{Registry, Scope};
use crate::{fs, text};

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
    let project = Project::find()?;
    let mut registry = Registry::new(&project, &arguments.from)?;
    registry.has_builtin |= arguments.builtin;
    let loaded = registry.load();
    output::problems(&loaded.problems);
    let store = if arguments.global {
        Store::user()
    } else {
        Store::project(&project)
    }?;
    let (lock, home) = (store.lock()?, fs::home().unwrap_or_default());
    let agents = match &arguments.agent[..] {
        [] => AGENTS
            .iter()
            .filter(|agent| !agent.is_universal() || agent.is_detected(&store.base, &home))
            .collect(),
        named => named
            .iter()
            .map(|id| Agent::find(id))
            .collect::<Result<Vec<_>>>()?,
    };

    let (mut records, mut rows) = (Vec::new(), Vec::new());
    for (index, entry) in loaded.entries.iter().enumerate() {
        let (skill, folder) = (&entry.skill, entry.skill.location.folder());
        let is_installed = entry.scope == store.scope;
        let seeing = if is_installed {
            store.agents_seeing(
                &folder.file_name().unwrap_or_default().to_string_lossy(),
                &agents,
            )
        } else {
            Vec::new()
        };
        let is_listed = is_installed
            || entry.scope == Scope::Folder
            || entry.scope == Scope::Builtin && arguments.builtin;
        if !is_listed || !arguments.agent.is_empty() && seeing.is_empty() {
            continue;
        }
        let locked = lock.skills.get(&skill.name).filter(|_| is_installed);
        let shadowed_by = loaded
            .shadowing(index)
            .map(|winner| winner.skill.location.folder().display().to_string());
        let shadows = loaded
            .entries
            .get(index + 1)
            .filter(|next| next.skill.name == skill.name && shadowed_by.is_none());
        let shadows = shadows.map(|loser| loser.skill.location.folder().display().to_string());
        let note = shadowed_by
            .as_ref()
            .map(|path| format!("(shadowed by {path}) "))
            .or(shadows.as_ref().map(|path| format!("(shadows {path}) ")));
        rows.push([
            skill.name.clone(),
            note.unwrap_or_default() + &text::one_line(&skill.description, 100),
        ]);
        records.push(json!({
            "name": skill.name, "path": folder.to_string_lossy(), "scope": entry.scope, "agents": seeing,
            "source": locked.map(|entry| &entry.source), "sourceUrl": locked.map(|entry| &entry.source_url), "sourceType": locked.map(|entry| &entry.source_type),
            "description": skill.description, "version": skill.version, "shadows": shadows, "shadowedBy": shadowed_by,
        }));
    }
    if rows.is_empty() && !arguments.json {
        output::note(
            "no skill is installed here; `skills list --builtin` shows those that come with the program",
        );
    }
    if arguments.json {
        output::json(&records)
    } else {
        output::table(&rows)
    }
    .map(|()| Status::Clean)
}
