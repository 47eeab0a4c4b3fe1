//! One read-only view of every skill that a command can see: the project's, then the user's, then the built-in ones.

use std::collections::HashSet;
use std::path::PathBuf;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::agent::{AGENTS, CANONICAL_FOLDER};
use crate::config::Project;
use crate::diagnostic::Diagnostic;
use crate::error::{Error, Result};
use crate::fs;
use crate::skill::{self, Links, Location, Requirement, Skill};

pub const SEARCH_HINT: &str = "`skills search` finds skills by topic";

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    /// Named with `--from`.
    Folder,
    Project,
    Global,
    Builtin,
}

/// The folders to look in, in order of precedence. Nothing is read until it is asked for.
#[derive(Debug, Clone)]
pub struct Registry {
    pub roots: Vec<(Scope, PathBuf)>,
    pub has_builtin: bool,
}

impl Registry {
    /// The skills under `from` alone, or the usual view if it is empty.
    pub fn new(project: &Project, from: &[PathBuf]) -> Result<Self> {
        if !from.is_empty() {
            return Ok(Self {
                roots: named_roots(from)?,
                has_builtin: false,
            });
        }
        let mut roots = project_roots(project);
        if let Ok(home) = fs::home() {
            let folders = AGENTS.iter().flat_map(|agent| agent.user_folders(&home));
            extend(
                &mut roots,
                Scope::Global,
                std::iter::once(home.join(CANONICAL_FOLDER)).chain(folders),
            );
        }
        Ok(Self {
            roots,
            has_builtin: true,
        })
    }

    pub fn builtin() -> Loaded {
        Self {
            roots: Vec::new(),
            has_builtin: true,
        }
        .load()
    }

    /// The skills whose rules `lint` runs. The user's own are left out, so that a laptop and CI agree.
    pub fn for_rules(project: &Project, from: &[PathBuf]) -> Result<Self> {
        Ok(Self {
            roots: [named_roots(from)?, project_roots(project)].concat(),
            has_builtin: true,
        })
    }

    pub fn locate(&self) -> Located {
        let mut located = Located::default();
        for (scope, root) in &self.roots {
            let found = skill::discover(root, Links::ToSkills);
            located.skills.extend(
                found
                    .files
                    .into_iter()
                    .map(|file| (*scope, Location::Disk(file))),
            );
            located.folders.extend(found.folders);
            located.problems.extend(found.problems);
        }
        if self.has_builtin {
            located
                .skills
                .extend(Location::builtin().map(|location| (Scope::Builtin, location)));
        }
        located
    }

    pub fn load(&self) -> Loaded {
        let Located {
            skills,
            mut problems,
            ..
        } = self.locate();
        let results: Vec<_> = skills
            .into_par_iter()
            .map(|(scope, location)| (scope, Skill::load(location)))
            .collect();
        let mut entries = Vec::new();
        for (scope, result) in results {
            match result {
                Ok(skill) => entries.push(Entry { scope, skill }),
                Err(problem) => problems.push(*problem),
            }
        }
        entries.sort_by(|a, b| {
            (&a.skill.name, a.scope)
                .cmp(&(&b.skill.name, b.scope))
                .then_with(|| a.skill.newest_first(&b.skill))
        });
        // Each agent's folder holds a link to, or a copy of, the same installed skill.
        entries.dedup_by(|a, b| {
            a.scope == b.scope && a.scope != Scope::Folder && a.skill.text == b.skill.text
        });
        Loaded { entries, problems }
    }
}

#[derive(Debug, Default)]
pub struct Located {
    pub skills: Vec<(Scope, Location)>,
    pub folders: Vec<PathBuf>,
    pub problems: Vec<Diagnostic>,
}

#[derive(Debug)]
pub struct Entry {
    pub scope: Scope,
    pub skill: Skill,
}

#[derive(Debug)]
pub struct Loaded {
    /// By name; of equal names, the one that wins comes first.
    pub entries: Vec<Entry>,
    /// The skills that could not be loaded.
    pub problems: Vec<Diagnostic>,
}

impl Loaded {
    /// The skill that a user means by `name` or `name@version`.
    pub fn find(&self, wanted: &str) -> Result<&Skill> {
        let skills = || self.entries.iter().map(|entry| &entry.skill);
        let found = skills().find(|skill| skill.name == wanted);
        let found = found.or_else(|| {
            skills().find(|skill| is_called(wanted, &skill.name, skill.version.as_deref()))
        });
        found.ok_or_else(|| {
            missing(
                wanted,
                skills().map(|skill| skill.name.as_str()),
                &self.problems,
                SEARCH_HINT,
            )
        })
    }

    pub fn meets(&self, requirement: &Requirement) -> bool {
        self.entries
            .iter()
            .any(|entry| requirement.is_met_by(&entry.skill))
    }

    /// The entry that takes precedence over the one at `index`, if any does.
    pub fn shadowing(&self, index: usize) -> Option<&Entry> {
        let name = &self.entries[index].skill.name;
        let first = self
            .entries
            .partition_point(|entry| entry.skill.name < *name);
        (first != index).then(|| &self.entries[first])
    }
}

/// Whether `name`, in any letter case, or `name@version` refers to a skill.
pub fn is_called(wanted: &str, name: &str, version: Option<&str>) -> bool {
    let at_version = wanted
        .rsplit_once('@')
        .filter(|(_, wanted)| Some(*wanted) == version);
    at_version
        .map_or(wanted, |(wanted, _)| wanted)
        .eq_ignore_ascii_case(name)
}

/// Explains why there is no skill of a name: it is broken, or misspelt.
pub fn missing<'a>(
    wanted: &str,
    names: impl IntoIterator<Item = &'a str>,
    problems: &[Diagnostic],
    otherwise: &str,
) -> Error {
    match problems.iter().find(|problem| {
        problem
            .path
            .parent()
            .is_some_and(|folder| folder.ends_with(wanted))
    }) {
        Some(problem) => {
            Error::from(problem.clone()).about(format!("the skill `{wanted}` does not load"))
        }
        None => Error::unknown("skill", wanted, names, otherwise),
    }
}

fn named_roots(from: &[PathBuf]) -> Result<Vec<(Scope, PathBuf)>> {
    if let Some(missing) = from.iter().find(|folder| !folder.is_dir()) {
        let problem = Error::new(format!("`{}` is not a folder", missing.display()));
        return Err(problem.hint("`--from` takes a folder that holds skills, at any depth"));
    }
    let mut roots = Vec::new();
    extend(
        &mut roots,
        Scope::Folder,
        from.iter()
            .map(fs_err::canonicalize)
            .collect::<Result<Vec<_>, _>>()?,
    );
    Ok(roots)
}

fn project_roots(project: &Project) -> Vec<(Scope, PathBuf)> {
    let mut roots = Vec::new();
    extend(
        &mut roots,
        Scope::Project,
        project
            .config
            .paths
            .iter()
            .map(|path| project.root.join(path)),
    );
    let home = fs::home().ok();
    let bases = project
        .current
        .ancestors()
        .take_while(|base| base.starts_with(&project.root));
    for base in bases.filter(|base| Some(*base) != home.as_deref()) {
        let folders = AGENTS
            .iter()
            .filter(|agent| agent.has_own_folder())
            .map(|agent| agent.project_folder);
        extend(
            &mut roots,
            Scope::Project,
            std::iter::once(CANONICAL_FOLDER)
                .chain(folders)
                .map(|f| base.join(f)),
        );
    }
    roots
}

/// Adds the folders that exist and are not yet covered.
fn extend(
    roots: &mut Vec<(Scope, PathBuf)>,
    scope: Scope,
    folders: impl IntoIterator<Item = PathBuf>,
) {
    let mut seen = HashSet::new();
    for folder in folders {
        if seen.insert(folder.as_os_str().to_owned())
            && folder.is_dir()
            && !roots.iter().any(|(_, root)| folder.starts_with(root))
        {
            roots.retain(|(earlier, root)| *earlier != scope || !root.starts_with(&folder));
            roots.push((scope, folder));
        }
    }
}
