//! The place that skills are installed to, a project or a user's home: its lock, and each agent's folder in it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::contents::Contents;
use crate::agent::{AGENTS, Agent, CANONICAL_FOLDER};
use crate::config::Project;
use crate::error::{Error, Result};
use crate::lockfile::{self, Entry, Lock};
use crate::registry::{Loaded, Registry, Scope};
use crate::{fs, text};

/// The agent that stands for the canonical folder.
pub(super) const UNIVERSAL: &str = "universal";

#[derive(Debug)]
pub struct Store {
    pub scope: Scope,
    /// The project's folder, or the home folder.
    pub base: PathBuf,
    pub(super) lock_path: PathBuf,
    /// One agent for each distinct folder of skills, the canonical one first.
    pub(super) shelves: Vec<Shelf>,
    /// The shelf of every agent that has one.
    by_agent: BTreeMap<&'static str, usize>,
    /// The digest that was last installed in each folder on this machine. After a `git pull` has changed the lock, it
    /// tells an old copy from an edited one. It is a cache: without it, such a copy counts as edited.
    pub(super) receipts: BTreeMap<String, String>,
}

/// A folder of skills.
#[derive(Debug)]
pub(super) struct Shelf {
    pub agent: &'static Agent,
    /// With links resolved, as far as it exists.
    pub path: PathBuf,
    pub exists: bool,
}

/// What stands at a skill's place on a shelf.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, serde::Deserialize)]
pub(super) enum Occupant {
    Link(PathBuf),
    Folder { digest: String, npm_hash: String },
    Other,
}

impl Store {
    /// In the home folder, a project's shelves would be the user's own.
    pub fn project(project: &Project) -> Result<Self> {
        let base = fs_err::canonicalize(project.lock_folder())?;
        if fs::home().is_ok_and(|home| home == base) && !base.join(lockfile::FILE_NAME).exists() {
            return Self::user();
        }
        Self::new(
            Scope::Project,
            base.join(lockfile::FILE_NAME),
            &base,
            |agent| Some(base.join(agent.project_folder)),
        )
    }

    pub fn user() -> Result<Self> {
        let home = fs::home()?;
        let state = std::env::var_os("XDG_STATE_HOME")
            .filter(|folder| !folder.is_empty())
            .map(|folder| Path::new(&folder).join("skills"));
        let lock = state
            .unwrap_or_else(|| home.join(".agents"))
            .join(".skill-lock.json");
        Self::new(Scope::Global, lock, &home, |agent| agent.user_folder(&home))
    }

    fn new(
        scope: Scope,
        lock_path: PathBuf,
        base: &Path,
        folder: impl Fn(&Agent) -> Option<PathBuf>,
    ) -> Result<Self> {
        let (mut shelves, mut by_agent) = (Vec::<Shelf>::new(), BTreeMap::new());
        for agent in std::iter::once(Agent::find(UNIVERSAL)?).chain(AGENTS.iter()) {
            let Some(path) = (if agent.is_universal() {
                Some(base.join(CANONICAL_FOLDER))
            } else {
                folder(agent)
            }) else {
                continue;
            };
            let path = resolve(&path);
            let known = shelves.iter().position(|shelf| shelf.path == path);
            by_agent.insert(agent.id, known.unwrap_or(shelves.len()));
            shelves.extend(known.is_none().then(|| Shelf {
                agent,
                exists: path.is_dir(),
                path,
            }));
        }
        let receipts = receipts_file(&lock_path)
            .and_then(|file| Ok(serde_json::from_slice(&std::fs::read(file)?)?));
        Ok(Self {
            scope,
            base: base.to_owned(),
            lock_path,
            shelves,
            by_agent,
            receipts: receipts.unwrap_or_default(),
        })
    }

    /// Updates the receipts: a folder with no digest has been removed.
    pub(super) fn record(&self, changes: Vec<(String, Option<String>)>) -> Result<()> {
        let file = receipts_file(&self.lock_path)?;
        // Another run may have added to them since they were read.
        let mut receipts: BTreeMap<String, Option<String>> =
            serde_json::from_slice(&std::fs::read(&file).unwrap_or_default()).unwrap_or_default();
        receipts.extend(changes);
        receipts.retain(|_, digest| digest.is_some());
        fs_err::create_dir_all(file.with_file_name(""))?;
        Ok(fs_err::write(file, serde_json::to_vec(&receipts)?)?)
    }

    /// The skills on the canonical shelf.
    pub(super) fn skills(&self) -> Loaded {
        let roots = Some(&self.shelves[0].path)
            .filter(|path| path.is_dir())
            .map(|path| (self.scope, path.clone()));
        Registry {
            roots: roots.into_iter().collect(),
            has_builtin: false,
        }
        .load()
    }

    /// A line for each requirement of an installed skill that nothing meets.
    pub fn unmet_requirements(&self) -> Vec<String> {
        let (installed, builtin) = (self.skills(), std::cell::LazyCell::new(Registry::builtin));
        let required = installed.entries.iter().flat_map(|entry| {
            entry
                .skill
                .requirements()
                .into_iter()
                .map(|requirement| (&entry.skill.name, requirement))
        });
        let unmet = required.filter(|(_, requirement)| {
            !installed.meets(requirement) && !builtin.meets(requirement)
        });
        unmet
            .map(|(name, requirement)| {
                format!("`{name}` requires `{requirement}`, which is not installed; `skills add` brings it")
            })
            .collect()
    }

    pub fn lock(&self) -> Result<Lock> {
        Lock::read(
            &self.lock_path,
            if self.scope == Scope::Global { 3 } else { 1 },
        )
    }

    pub fn has_lock(&self) -> bool {
        self.lock_path.exists()
    }

    pub(super) fn shelf_of(&self, agent: &str) -> Option<usize> {
        self.by_agent.get(agent).copied()
    }

    /// Whether a shelf may be looked at for a skill that does not name it. A plain `skills` folder is the project's own.
    pub(super) fn is_public(&self, shelf: usize) -> bool {
        self.scope == Scope::Global || self.shelves[shelf].agent.has_own_folder()
    }

    /// The agents to install for: those named, or else those that are present.
    pub fn choose_agents(&self, named: &[String]) -> Result<Vec<String>> {
        let has_shelf = |agent: &&Agent| {
            self.shelf_of(agent.id)
                .is_some_and(|shelf| self.is_public(shelf))
        };
        if named.iter().any(|id| id == "*") {
            return Ok(AGENTS
                .iter()
                .filter(has_shelf)
                .map(|agent| agent.id.to_owned())
                .collect());
        }
        if !named.is_empty() {
            let check = |id: &String| match Agent::find(id)? {
                agent if self.shelf_of(agent.id).is_some() => Ok(agent.id.to_owned()),
                agent => Err(Error::new(format!(
                    "{} has no folder for a user's skills",
                    agent.name
                ))
                .hint("leave out `--global`")),
            };
            return named.iter().map(check).collect();
        }
        let (home, calling) = (fs::home()?, Agent::calling());
        let is_present = |agent: &&Agent| {
            calling.map_or_else(
                || agent.is_detected(&self.base, &home),
                |calling| calling == *agent,
            )
        };
        let is_used_here = |agent: &&Agent| {
            let first = agent.project_folder.split('/').next().unwrap_or_default();
            self.scope == Scope::Global
                || agent.is_universal()
                || agent.id == "claude-code"
                || self.base.join(first).exists()
        };
        let present = AGENTS
            .iter()
            .filter(has_shelf)
            .filter(is_present)
            .filter(is_used_here)
            .map(|agent| agent.id);
        Ok(std::iter::once(UNIVERSAL)
            .chain(present)
            .map(str::to_owned)
            .collect())
    }

    /// Fills in the agents of an entry that npm `skills` wrote, from where the skill is found.
    pub(super) fn with_agents(&self, name: &str, entry: &Entry) -> Result<Entry> {
        let mut entry = entry.clone();
        if entry.agents.is_empty() {
            let folder = folder_of(name, &entry)?;
            for (index, shelf) in self
                .shelves
                .iter()
                .enumerate()
                .filter(|(_, shelf)| shelf.exists)
            {
                let Ok(metadata) = shelf.path.join(&folder).symlink_metadata() else {
                    continue;
                };
                if self.is_public(index) || metadata.is_symlink() {
                    entry.agents.push(shelf.agent.id.into());
                    entry.copy |= index > 0 && !metadata.is_symlink();
                }
            }
            entry
                .agents
                .extend(entry.agents.is_empty().then(|| UNIVERSAL.into()));
        }
        Ok(entry)
    }

    /// Each shelf that an entry is on, with the target of its link if it holds a link.
    pub(super) fn layout(&self, entry: &Entry, folder: &str) -> BTreeMap<usize, Option<PathBuf>> {
        let mut layout: BTreeMap<_, _> = entry
            .agents
            .iter()
            .filter_map(|agent| Some((self.shelf_of(agent)?, None)))
            .collect();
        if layout.is_empty() || !entry.copy && layout.len() > 1 {
            for (shelf, link) in &mut layout {
                *link = Some(self.link_target(*shelf, folder));
            }
            layout.insert(0, None);
        }
        layout
    }

    fn link_target(&self, shelf: usize, folder: &str) -> PathBuf {
        fs::relative(&self.shelves[shelf].path, &self.shelves[0].path).join(folder)
    }

    pub(super) fn occupant(&self, shelf: usize, folder: &str) -> Result<Option<Occupant>> {
        let path = self.shelves[shelf].path.join(folder);
        let Ok(metadata) = path.symlink_metadata() else {
            return Ok(None);
        };
        Ok(Some(match metadata.file_type() {
            kind if kind.is_symlink() => Occupant::Link(fs_err::read_link(&path)?),
            kind if kind.is_dir() => {
                Contents::of_installed(&path).map(|contents| Occupant::Folder {
                    digest: contents.digest(),
                    npm_hash: contents.npm_hash(),
                })?
            }
            _ => Occupant::Other,
        }))
    }

    /// Whether an occupant is just what was installed, so that nothing of the user's is lost with it.
    pub(super) fn is_untouched(
        &self,
        shelf: usize,
        folder: &str,
        occupant: &Occupant,
        entry: Option<&Entry>,
    ) -> bool {
        match (occupant, entry) {
            (Occupant::Link(target), _) => {
                *target == self.link_target(shelf, folder)
                    || *target == self.shelves[0].path.join(folder)
            }
            (Occupant::Folder { .. }, Some(entry))
                if !self.is_public(shelf)
                    && !entry
                        .agents
                        .iter()
                        .any(|agent| self.shelf_of(agent) == Some(shelf)) =>
            {
                false
            }
            (Occupant::Folder { digest, .. }, _)
                if self.is_public(shelf) && self.receipts.get(folder) == Some(digest) =>
            {
                true
            }
            (
                Occupant::Folder { digest, .. },
                Some(Entry {
                    digest: Some(installed),
                    ..
                }),
            ) => digest == installed,
            (Occupant::Folder { npm_hash, .. }, Some(entry)) => entry.hash() == Some(npm_hash),
            _ => false,
        }
    }

    /// The path as a user would write it.
    pub(super) fn show(&self, shelf: usize, folder: &str) -> String {
        let path = self.shelves[shelf].path.join(folder);
        path.strip_prefix(&self.base)
            .ok()
            .filter(|_| self.scope == Scope::Project)
            .unwrap_or(&path)
            .display()
            .to_string()
    }

    /// The display names of the agents that can see a skill's folder.
    pub fn agents_seeing(&self, folder: &str, present: &[&'static Agent]) -> Vec<&'static str> {
        let sees = |agent: &&&Agent| {
            self.shelf_of(agent.id).is_some_and(|shelf| {
                self.is_public(shelf)
                    && self.shelves[shelf].exists
                    && self.shelves[shelf].path.join(folder).exists()
            })
        };
        present
            .iter()
            .filter(sees)
            .map(|agent| agent.name)
            .collect()
    }
}

fn receipts_file(lock: &Path) -> Result<PathBuf> {
    Ok(crate::cache::Cache::user()?
        .root()
        .join("receipts-v1")
        .join(&text::sha256([lock.as_os_str().as_encoded_bytes()])[..32]))
}

fn resolve(path: &Path) -> PathBuf {
    match (path.canonicalize(), path.parent().zip(path.file_name())) {
        (Ok(real), _) => real,
        // A link to a folder that is yet to be made.
        (_, Some((parent, _)))
            if let Ok(target) = path.read_link()
                && target.ends_with(CANONICAL_FOLDER) =>
        {
            let levels = target
                .components()
                .filter(|part| *part == std::path::Component::ParentDir)
                .count();
            resolve(parent)
                .ancestors()
                .nth(levels)
                .unwrap_or(parent)
                .join(CANONICAL_FOLDER)
        }
        (_, Some((parent, name))) => resolve(parent).join(name),
        _ => path.to_owned(),
    }
}

/// The folder that npm `skills` would choose, which is the same for many names.
pub(super) fn npm_folder(name: &str) -> String {
    slug(name, |c| c.is_ascii_alphanumeric()).unwrap_or_else(|| "unnamed-skill".into())
}

/// A folder for a name, which keeps letters of any script. A folder that `is_taken` gets a mark of the name.
pub(super) fn own_folder(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let folder = slug(name, char::is_alphanumeric).unwrap_or_else(|| "unnamed-skill".into());
    if is_taken(&folder) {
        format!("{folder}-{}", &text::sha256([name])[..8])
    } else {
        folder
    }
}

fn slug(name: &str, is_kept: fn(char) -> bool) -> Option<String> {
    let lower = name.to_lowercase();
    let joined = lower
        .split(|c| !is_kept(c) && c != '.' && c != '_')
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join("-");
    let trimmed = joined.trim_matches(['.', '-']);
    Some(trimmed[..trimmed.floor_char_boundary(240)].to_owned()).filter(|slug| !slug.is_empty())
}

/// The folder of a locked skill. A lock comes with a repository, so its `folder` is not trusted to be a plain name.
pub(super) fn folder_of(name: &str, entry: &Entry) -> Result<String> {
    match &entry.folder {
        None => Ok(npm_folder(name)),
        Some(folder) if is_plain_folder(folder) => Ok(folder.clone()),
        Some(folder) => Err(Error::new(format!(
            "the lock gives `{name}` the folder `{folder}`, which is not a plain name"
        ))
        .hint("remove that `folder` from the lock")),
    }
}

pub(super) fn is_plain_folder(folder: &str) -> bool {
    !folder.is_empty() && !folder.starts_with('.') && !folder.contains(['/', '\0'])
}
