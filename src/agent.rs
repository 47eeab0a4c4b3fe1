//! The coding agents that read skills, and the folders where each looks. The facts are in `agents.tsv`.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use crate::error::{Error, Result};

/// The folder that most agents share, and that holds the real files when others get links.
pub const CANONICAL_FOLDER: &str = ".agents/skills";

pub static AGENTS: LazyLock<Vec<Agent>> = LazyLock::new(|| {
    let agent = |row: &'static str| {
        let mut cells = row.split('\t');
        let [
            id,
            name,
            project_folder,
            declared_folder,
            user_folder,
            evidence,
        ] = [(); 6].map(|()| cells.next().unwrap_or("-"));
        Agent {
            id,
            name,
            project_folder,
            declared_folder,
            user_folder,
            evidence,
        }
    };
    include_str!("agents.tsv")
        .lines()
        .skip(1)
        .map(agent)
        .collect()
});

#[derive(Debug, PartialEq, Eq)]
pub struct Agent {
    pub id: &'static str,
    pub name: &'static str,
    pub project_folder: &'static str,
    declared_folder: &'static str,
    user_folder: &'static str,
    evidence: &'static str,
}

impl Agent {
    pub fn find(id: &str) -> Result<&'static Self> {
        let ids = || AGENTS.iter().map(|agent| agent.id);
        AGENTS
            .iter()
            .find(|agent| agent.id.eq_ignore_ascii_case(id))
            .ok_or_else(|| {
                Error::unknown(
                    "agent",
                    id,
                    ids(),
                    &format!("the agents are {}", crate::text::list(ids())),
                )
            })
    }

    /// The agent that is running this program, going by the variables that each one sets.
    pub fn calling() -> Option<&'static Self> {
        const MARKERS: [(&str, &[&str]); 9] = [
            ("cursor", &["CURSOR_AGENT"]),
            ("gemini-cli", &["GEMINI_CLI"]),
            ("codex", &["CODEX_SANDBOX", "CODEX_CI", "CODEX_THREAD_ID"]),
            ("antigravity", &["ANTIGRAVITY_AGENT"]),
            ("augment", &["AUGMENT_AGENT"]),
            ("opencode", &["OPENCODE_CLIENT"]),
            ("claude-code", &["CLAUDECODE", "CLAUDE_CODE"]),
            ("replit", &["REPL_ID"]),
            (
                "github-copilot",
                &["COPILOT_MODEL", "COPILOT_ALLOW_ALL", "COPILOT_GITHUB_TOKEN"],
            ),
        ];
        let marked = || {
            MARKERS
                .iter()
                .find(|(_, names)| names.iter().any(|name| variable(name).is_some()))
        };
        let named = variable("AI_AGENT").and_then(|id| Self::find(&id).ok());
        named.or_else(|| Self::find(marked()?.0).ok())
    }

    pub fn is_universal(&self) -> bool {
        self.project_folder == CANONICAL_FOLDER
    }

    /// A folder such as plain `skills` may just as well hold the project's own work.
    pub fn has_own_folder(&self) -> bool {
        self.project_folder.starts_with('.')
    }

    pub fn is_detected(&self, project: &Path, home: &Path) -> bool {
        self.evidence
            .split(';')
            .filter_map(|path| expand(path, home))
            .any(|path| project.join(path).exists())
    }

    /// Where `add --global` puts this agent's skills.
    pub fn user_folder(&self, home: &Path) -> Option<PathBuf> {
        expand(self.user_folder, home)
    }

    /// Every folder in which this agent may have skills for all projects.
    pub fn user_folders(&self, home: &Path) -> impl Iterator<Item = PathBuf> {
        [self.user_folder, self.declared_folder]
            .into_iter()
            .filter_map(|path| expand(path, home))
    }
}

/// Expands a leading `~`, `${NAME}` or `${NAME:-default}`; `-` is no path.
fn expand(path: &str, home: &Path) -> Option<PathBuf> {
    if let Some((inside, rest)) = path
        .strip_prefix("${")
        .and_then(|path| path.split_once('}'))
    {
        let (name, default) = inside.split_once(":-").unwrap_or((inside, "-"));
        let base = variable(name)
            .map(PathBuf::from)
            .or_else(|| expand(default, home))?;
        return Some(if rest.is_empty() {
            base
        } else {
            base.join(rest.trim_start_matches('/'))
        });
    }
    (path != "-").then(|| {
        path.strip_prefix("~/")
            .map_or_else(|| path.into(), |rest| home.join(rest))
    })
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.trim().is_empty())
}
