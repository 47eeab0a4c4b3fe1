//! `list`: the skills of a store, with where each came from and which agents see it.

use std::path::PathBuf;

use serde::Serialize;

use super::names_every;
use super::store::{FolderId, Store};
use crate::agent::{AGENTS, Agent};
use crate::error::Result;
use crate::fs;
use crate::registry::{Loaded, Scope};
use crate::source::redacted;

/// One skill. The keys up to `sourceType` are those of npm's `list --json`.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Listed {
    pub name: String,
    #[serde(serialize_with = "crate::diagnostic::lossy_path")]
    pub path: PathBuf,
    pub scope: Scope,
    /// The display names of the agents that can see it.
    pub agents: Vec<&'static str>,
    pub source: Option<String>,
    pub source_url: Option<String>,
    pub source_type: Option<String>,
    pub description: String,
    pub version: Option<String>,
    /// The folder of a skill of the same name that this one hides.
    pub shadows: Option<String>,
    /// The folder of the skill of the same name that hides this one.
    pub shadowed_by: Option<String>,
}

/// An agent whose folder exists.
struct Reader {
    agent: &'static Agent,
    folder: FolderId,
}

/// Describes the `loaded` skills of some `scopes`. With `agents`, only those that one of them sees.
pub(crate) fn list(
    store: &Store,
    loaded: &Loaded,
    scopes: &[Scope],
    agents: &[String],
) -> Result<Vec<Listed>> {
    let lock = store.lock()?;
    let readers = readers(store, agents)?;
    let mut listing = Vec::new();
    for (index, entry) in loaded.entries.iter().enumerate() {
        if !scopes.contains(&entry.scope) {
            continue;
        }
        let mut listed = describe(loaded, index);
        // The lock and the agent folders say nothing of a namesake in another scope.
        if entry.scope == store.scope {
            listed.agents = agents_seeing(store, &readers, &listed);
            if let Some(locked) = lock.skills.get(&listed.name) {
                listed.source = Some(redacted(&locked.source));
                listed.source_url = locked.source_url.as_deref().map(redacted);
                listed.source_type = Some(locked.source_type.clone());
            }
        }
        // No agent reads a built-in skill from a folder, and whoever asks for those wants them all.
        let is_filtered = !agents.is_empty() && entry.scope != Scope::Builtin;
        if !is_filtered || !listed.agents.is_empty() {
            listing.push(listed);
        }
    }
    Ok(listing)
}

fn describe(loaded: &Loaded, index: usize) -> Listed {
    let entry = &loaded.entries[index];
    let skill = &entry.skill;
    let mut listed = Listed {
        name: skill.name.clone(),
        path: skill.location.folder(),
        scope: entry.scope,
        agents: Vec::new(),
        source: None,
        source_url: None,
        source_type: None,
        description: skill.description.clone(),
        version: skill.version.clone(),
        shadows: None,
        shadowed_by: None,
    };
    // Skills of one name lie together, the one that wins first.
    if let Some(winner) = loaded.shadowing(index) {
        let folder = winner.skill.location.folder();
        listed.shadowed_by = Some(folder.display().to_string());
    } else if let Some(next) = loaded.entries.get(index + 1)
        && next.skill.name == skill.name
    {
        let folder = next.skill.location.folder();
        listed.shadows = Some(folder.display().to_string());
    }
    listed
}

/// The agents to report on: those named, or else all that are in use.
fn readers(store: &Store, named: &[String]) -> Result<Vec<Reader>> {
    let home = fs::home().unwrap_or_default();
    let mut agents = Vec::new();
    if names_every(named) {
        agents.extend(AGENTS.iter());
    } else if named.is_empty() {
        for agent in AGENTS.iter() {
            // Dozens of agents read the canonical folder, so its being there shows none to be in
            // use.
            if !agent.is_universal() || agent.is_detected(&store.base, &home) {
                agents.push(agent);
            }
        }
    } else {
        for id in named {
            agents.push(Agent::find(id)?);
        }
    }
    let mut readers = Vec::new();
    for agent in agents {
        if let Some(folder) = store.folder_of(agent.id)
            // A plain `skills` shows no agent to be in use, unless the user asks about that agent.
            && (store.is_for_installs(folder) || !named.is_empty())
            && store.folder(folder).path.is_dir()
        {
            readers.push(Reader { agent, folder });
        }
    }
    Ok(readers)
}

fn agents_seeing(store: &Store, readers: &[Reader], skill: &Listed) -> Vec<&'static str> {
    let folder_name = skill.path.file_name().unwrap_or_default().to_string_lossy();
    readers
        .iter()
        .filter(|reader| store.skill_path(reader.folder, &folder_name).exists())
        .map(|reader| reader.agent.name)
        .collect()
}
