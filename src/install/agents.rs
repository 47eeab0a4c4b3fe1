//! Which agents a command installs for.

use super::EVERY;
use super::store::Store;
use crate::agent::{AGENTS, Agent, UNIVERSAL};
use crate::error::{Error, Result};
use crate::fs;
use crate::registry::Scope;

/// npm `skills` links for this agent even in a project that has no `.claude` yet.
const ALWAYS_LINKED: &str = "claude-code";

impl Store {
    /// The ids of the agents to add skills for: those named, or else those that are present.
    pub(crate) fn choose_agents(&self, named: &[String]) -> Result<Vec<String>> {
        if !named.is_empty() {
            return self.named_agents(named);
        }
        // The canonical folder is always filled, since teammates' agents may read it.
        let mut agents = vec![UNIVERSAL.to_owned()];
        agents.extend(self.present_agents());
        Ok(agents)
    }

    /// The ids that `--agent` means.
    pub(super) fn named_agents(&self, named: &[String]) -> Result<Vec<String>> {
        let mut ids = Vec::new();
        for id in named {
            if id == EVERY {
                for agent in self.usable_agents() {
                    push_once(&mut ids, agent);
                }
                continue;
            }
            let agent = Agent::find(id)?;
            if self.folder_of(agent.id).is_none() {
                let message = format!("{} has no folder for a user's skills", agent.name);
                return Err(Error::invalid(message).hint("leave out `--global`"));
            }
            push_once(&mut ids, agent);
        }
        Ok(ids)
    }

    /// The agent that is running the command, or else every one that this machine has.
    pub(super) fn present_agents(&self) -> Vec<String> {
        let home = fs::home().unwrap_or_default();
        let calling = Agent::calling();
        let mut present = Vec::new();
        for agent in self.usable_agents() {
            // An agent that installs a skill for itself should not set up every other one too.
            let is_present = match calling {
                Some(calling) => calling == agent,
                None => agent.is_detected(&self.base, &home),
            };
            if is_present && self.is_used_by(agent) {
                present.push(agent.id.to_owned());
            }
        }
        present
    }

    /// The agents that may get skills without being named.
    fn usable_agents(&self) -> impl Iterator<Item = &'static Agent> {
        AGENTS.iter().filter(|agent| {
            self.folder_of(agent.id)
                .is_some_and(|id| self.is_for_installs(id))
        })
    }

    /// Having an agent on the machine is no reason to give every project a folder for it.
    fn is_used_by(&self, agent: &Agent) -> bool {
        if self.scope == Scope::Global || agent.is_universal() || agent.id == ALWAYS_LINKED {
            return true;
        }
        match agent.project_folder.split('/').next() {
            Some(top_folder) => self.base.join(top_folder).exists(),
            None => false,
        }
    }
}

fn push_once(ids: &mut Vec<String>, agent: &Agent) {
    // A set would reorder the ids, and so change the locks that have them.
    if !ids.iter().any(|id| id == agent.id) {
        ids.push(agent.id.to_owned());
    }
}
