//! One read-only view of every skill that a command can see: the project's, then the user's, then
//! the built-in ones.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::agent::{AGENTS, CANONICAL_FOLDER};
use crate::config::Project;
use crate::diagnostic::Diagnostic;
use crate::error::{Error, Result};
use crate::fs;
use crate::skill::{self, Links, Location, Requirement, Skill};

pub(crate) const SEARCH_HINT: &str = "`skills search` finds skills by topic";

/// Where a skill was found. Of two with one name, the one from the earlier scope wins.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Scope {
    /// In a folder named with `--from`.
    Folder,
    /// In the project.
    Project,
    /// In the user's home folder.
    Global,
    /// Inside the program.
    Builtin,
}

/// The folders to look in, in order of precedence. Nothing is read until it is asked for.
#[derive(Debug, Clone)]
pub(crate) struct Registry {
    pub roots: Vec<(Scope, PathBuf)>,
    pub has_builtin: bool,
}

impl Registry {
    /// The skills under `from` alone, or the usual view if it is empty.
    pub(crate) fn new(project: &Project, from: &[PathBuf]) -> Result<Self> {
        let mut registry = Self::empty(from.is_empty());
        if from.is_empty() {
            registry.add_project(project)?;
            registry.add_home();
        } else {
            registry.add_named(project, from)?;
        }
        Ok(registry)
    }

    /// The skills whose rules `lint` runs. The user's are left out, so that a laptop and CI agree.
    pub(crate) fn for_rules(project: &Project, from: &[PathBuf]) -> Result<Self> {
        let mut registry = Self::empty(true);
        registry.add_named(project, from)?;
        registry.add_project(project)?;
        Ok(registry)
    }

    pub(crate) fn builtin() -> Loaded {
        Self::empty(true).load()
    }

    /// Finds the skills without reading them.
    pub(crate) fn locate(&self) -> Located {
        let mut located = Located::default();
        for (scope, root) in &self.roots {
            let found = skill::discover(root, Links::ToSkills);
            for file in found.files {
                located.skills.push((*scope, Location::Disk(file)));
            }
            located.folders.extend(found.folders);
            located.problems.extend(found.problems);
        }
        if self.has_builtin {
            for location in Location::builtin() {
                located.skills.push((Scope::Builtin, location));
            }
        }
        located
    }

    pub(crate) fn load(&self) -> Loaded {
        self.locate().load()
    }

    fn empty(has_builtin: bool) -> Self {
        Self {
            roots: Vec::new(),
            has_builtin,
        }
    }

    fn add_named(&mut self, project: &Project, from: &[PathBuf]) -> Result<()> {
        for named in from {
            let folder = project.current.join(named);
            if !folder.is_dir() {
                let error = Error::not_found(format!("`{}` is not a folder", named.display()));
                return Err(error.hint("`--from` takes a folder that holds skills, at any depth"));
            }
            self.add(Scope::Folder, [fs_err::canonicalize(folder)?]);
        }
        Ok(())
    }

    fn add_project(&mut self, project: &Project) -> Result<()> {
        self.add(Scope::Project, project.skill_folders()?);
        let home = fs::home().ok();
        // Below a nested `skills.toml`, skills are still installed beside the repository's lock.
        let lock_folder = project.lock_folder();
        let up_to_root = project
            .current
            .ancestors()
            .filter(|base| base.starts_with(&project.root) || *base == lock_folder);
        for base in up_to_root {
            // With dotfiles in git, the home folder is a project; its skills are still the user's.
            if Some(base) != home.as_deref() {
                self.add(
                    Scope::Project,
                    agent_folders().map(|folder| base.join(folder)),
                );
            }
        }
        Ok(())
    }

    fn add_home(&mut self) {
        let Ok(home) = fs::home() else {
            return;
        };
        self.add(Scope::Global, [home.join(CANONICAL_FOLDER)]);
        let folders = AGENTS.iter().flat_map(|agent| agent.user_folders(&home));
        self.add(Scope::Global, folders);
    }

    /// Adds the folders that exist and are not yet covered.
    fn add(&mut self, scope: Scope, folders: impl IntoIterator<Item = PathBuf>) {
        // Many agents share a folder, and each look at the disk counts in a 5 ms command.
        let mut seen = HashSet::new();
        for folder in folders {
            if !seen.insert(folder.as_os_str().to_owned()) || !folder.is_dir() {
                continue;
            }
            if self.roots.iter().any(|(_, root)| folder.starts_with(root)) {
                continue;
            }
            // A folder takes in the earlier ones below it, or their skills would be found twice.
            self.roots
                .retain(|(earlier, root)| *earlier != scope || !root.starts_with(&folder));
            self.roots.push((scope, folder));
        }
    }
}

/// The folders of a project into which skills are installed for agents.
pub(crate) fn agent_folders() -> impl Iterator<Item = &'static Path> {
    let own = AGENTS.iter().filter(|agent| agent.has_own_folder());
    std::iter::once(CANONICAL_FOLDER)
        .chain(own.map(|agent| agent.project_folder))
        .map(Path::new)
}

/// Whether a path is in one of the [`agent_folders`], and so is somebody else's work.
pub(crate) fn is_installed(path: &Path) -> bool {
    path.ancestors()
        .any(|above| agent_folders().any(|folder| above.ends_with(folder)))
}

/// Whether the user asked for a skill to take the place of built-in rules and problems: by naming
/// its folder, by keeping it in the project's own `paths`, or in `replace`. Installing is not asking.
pub(crate) fn may_replace_builtin(
    project: &Project,
    scope: Scope,
    name: &str,
    folder: &Path,
) -> bool {
    if scope == Scope::Folder || project.config.replace.iter().any(|known| known == name) {
        return true;
    }
    // Some agents keep links to installed skills in a plain `skills` folder.
    let real = folder.canonicalize().unwrap_or_else(|_| folder.to_owned());
    scope == Scope::Project && !is_installed(folder) && !is_installed(&real)
}

#[derive(Debug, Default)]
pub(crate) struct Located {
    pub skills: Vec<(Scope, Location)>,
    /// Every folder that was looked in.
    pub folders: Vec<PathBuf>,
    pub problems: Vec<Diagnostic>,
}

impl Located {
    pub(crate) fn load(self) -> Loaded {
        let results: Vec<_> = self
            .skills
            .into_par_iter()
            .map(|(scope, location)| Skill::load(location).map(|skill| Entry { scope, skill }))
            .collect();
        let mut entries = Vec::new();
        let mut problems = self.problems;
        for result in results {
            match result {
                Ok(entry) => entries.push(entry),
                Err(problem) => problems.push(*problem),
            }
        }
        entries.sort_by(|left, right| {
            (&left.skill.name, left.scope)
                .cmp(&(&right.skill.name, right.scope))
                .then_with(|| left.skill.newest_first(&right.skill))
        });
        entries.dedup_by(|later, earlier| later.is_copy_of(earlier));
        Loaded { entries, problems }
    }
}

#[derive(Debug)]
pub(crate) struct Entry {
    pub scope: Scope,
    pub skill: Skill,
}

impl Entry {
    fn is_copy_of(&self, other: &Self) -> bool {
        // Each agent's folder holds a link to, or a copy of, the same installed skill.
        self.scope == other.scope
            && self.scope != Scope::Folder
            && self.skill.text == other.skill.text
    }
}

#[derive(Debug)]
pub(crate) struct Loaded {
    /// By name; of equal names, the one that wins comes first.
    pub entries: Vec<Entry>,
    /// The skills that could not be loaded.
    pub problems: Vec<Diagnostic>,
}

impl Loaded {
    /// The skill that a user means by `name` or `name@version`.
    pub(crate) fn find(&self, wanted: &str) -> Result<&Skill> {
        let skills = self.entries.iter().map(|entry| &entry.skill);
        // The exact name goes first, since `Sum` and `sum` can both be installed.
        if let Some(exact) = skills.clone().find(|skill| skill.name == wanted) {
            return Ok(exact);
        }
        let mut candidates = skills.clone();
        candidates
            .find(|skill| is_called(wanted, &skill.name, skill.version.as_deref()))
            .ok_or_else(|| {
                let names = skills.map(|skill| skill.name.as_str());
                missing(wanted, names, &self.problems, SEARCH_HINT)
            })
    }

    pub(crate) fn meets(&self, requirement: &Requirement) -> bool {
        self.entries
            .iter()
            .any(|entry| requirement.is_met_by(&entry.skill))
    }

    /// The entry that takes precedence over the one at `index`, if any does.
    pub(crate) fn shadowing(&self, index: usize) -> Option<&Entry> {
        let name = &self.entries[index].skill.name;
        let first = self
            .entries
            .partition_point(|entry| entry.skill.name < *name);
        if first == index {
            return None;
        }
        Some(&self.entries[first])
    }
}

/// Whether `name`, in any letter case, or `name@version` refers to a skill.
pub(crate) fn is_called(wanted: &str, name: &str, version: Option<&str>) -> bool {
    match wanted.rsplit_once('@') {
        Some((wanted, at)) if Some(at) == version => wanted.eq_ignore_ascii_case(name),
        // An `@` can also be part of a name.
        _ => wanted.eq_ignore_ascii_case(name),
    }
}

/// Explains why there is no skill of a name: it is broken, or misspelt.
pub(crate) fn missing<'a>(
    wanted: &str,
    names: impl IntoIterator<Item = &'a str>,
    problems: &[Diagnostic],
    otherwise: &str,
) -> Error {
    // A skill that does not load has no name, but its folder is usually called the same.
    let broken = problems
        .iter()
        .find(|problem| fs::folder_of(&problem.path).ends_with(wanted));
    match broken {
        Some(problem) => {
            Error::from(problem.clone()).about(format!("the skill `{wanted}` does not load"))
        }
        None => Error::unknown("skill", wanted, names, otherwise),
    }
}
