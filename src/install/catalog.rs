//! The skills that a source has, and which of them a request means.

use std::collections::BTreeSet;
use std::env;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::fetch::{Fetched, skipped_skill};
use crate::diagnostic::Diagnostic;
use crate::error::{Error, Result};
use crate::lockfile::{self, Lock};
use crate::skill::{self, Links, Location, Skill};
use crate::{registry, text};

/// Folders that hold what a build has copied.
const BUILD_FOLDERS: [&str; 2] = ["dist", "build"];

/// npm `skills` has the same variable.
const INTERNAL_VARIABLE: &str = "INSTALL_INTERNAL_SKILLS";

pub(crate) struct Catalog {
    pub fetched: Fetched,
    /// By name; of equal names, the one to prefer comes first.
    pub items: Vec<CatalogItem>,
    /// Skills that do not load or could not be fetched, with paths from the source's root.
    pub broken: Vec<Diagnostic>,
}

/// A skill in a source.
pub(crate) struct CatalogItem {
    pub skill: Skill,
    /// The path of its `SKILL.md` from the source's root.
    pub path: PathBuf,
    /// Why it comes only when it is asked for by name.
    pub reserved: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Depth {
    /// A skill inside another skill's folder is part of that skill.
    Outermost,
    Full,
}

impl CatalogItem {
    pub(crate) fn name(&self) -> &str {
        &self.skill.name
    }

    /// What `--skill` takes to mean this one of several with its name.
    pub(crate) fn folder(&self) -> String {
        match self.path.parent() {
            Some(folder) if folder != Path::new("") => folder.display().to_string(),
            _ => ".".into(),
        }
    }

    /// Whether it lies where tools put copies: in an agent's folder, or in a build's.
    fn is_likely_a_copy(&self) -> bool {
        self.path.iter().any(|part| {
            let part = part.to_string_lossy();
            part.starts_with('.') || BUILD_FOLDERS.contains(&&*part)
        })
    }

    fn depth(&self) -> usize {
        self.path.iter().count()
    }

    pub(crate) fn is_internal(&self) -> bool {
        self.skill.get("internal") == Some(&true.into())
    }
}

impl Catalog {
    /// Fails if no skill loads: with `NotFound` if there is none, and `Invalid` if all are broken.
    pub(crate) fn new(fetched: Fetched, depth: Depth) -> Result<Self> {
        let catalog = Self::possibly_empty(fetched, depth)?;
        if catalog.items.is_empty() {
            return Err(catalog.why_empty());
        }
        Ok(catalog)
    }

    /// Like [`Self::new`], for a source that may have dropped its last skill.
    pub(super) fn possibly_empty(fetched: Fetched, depth: Depth) -> Result<Self> {
        let mut catalog = Self {
            broken: fetched.skipped.clone(),
            items: Vec::new(),
            fetched,
        };
        catalog.load();
        if catalog.items.is_empty() && !catalog.broken.is_empty() {
            return Err(catalog.why_empty());
        }
        catalog.order();
        catalog.reserve(depth);
        Ok(catalog)
    }

    /// The skills of exactly this name, with the one to prefer first.
    pub(super) fn named(&self, name: &str) -> &[CatalogItem] {
        let start = self.items.partition_point(|item| item.name() < name);
        let end = self.items.partition_point(|item| item.name() <= name);
        &self.items[start..end]
    }

    /// The skill that a name, `name@version` or a folder in the source means.
    ///
    /// Fails with `NotFound` if there is none, `Invalid` if it does not load, and `Conflict` if
    /// there are several.
    pub(crate) fn find(&self, wanted: &str) -> Result<&CatalogItem> {
        let found = self.called(wanted);
        // A bare word is a name first, or a folder of that name would settle a clash unasked.
        let is_clash = found.len() > 1;
        let is_path = wanted.contains('/');
        let may_be_folder = found.is_empty() || (is_clash && is_path);
        if may_be_folder && let Some(item) = self.in_folder(wanted) {
            return Ok(item);
        }
        match found[..] {
            [] => {
                let names = self.items.iter().map(CatalogItem::name);
                let wanted = wanted.trim_start_matches("./");
                let hint = "`--list` shows the source's skills";
                Err(registry::missing(wanted, names, &self.broken, hint))
            }
            // A newer version wins, and between equal texts the choice does not matter.
            [first, second, ..]
                if first.skill.newest_first(&second.skill).is_eq()
                    && first.skill.text != second.skill.text =>
            {
                Err(name_clash(wanted, &found))
            }
            [first, ..] => Ok(first),
        }
    }

    fn called(&self, wanted: &str) -> Vec<&CatalogItem> {
        // The exact spelling goes first, since two names may differ only in case.
        let exact = self.named(wanted);
        if !exact.is_empty() {
            return exact.iter().collect();
        }
        self.items
            .iter()
            .filter(|item| {
                let version = item.skill.version.as_deref();
                registry::is_called(wanted, item.name(), version)
            })
            .collect()
    }

    fn in_folder(&self, wanted: &str) -> Option<&CatalogItem> {
        let folder = Path::new(wanted.trim_start_matches("./"));
        self.items
            .iter()
            .find(|item| Path::new(&item.folder()) == folder)
    }

    fn load(&mut self) {
        let start = self.fetched.start();
        // A git source has no folder on the disk where it has no `SKILL.md`.
        if !start.is_dir() {
            return;
        }
        let links = Links::Within(&self.fetched.root);
        let mut found = skill::discover(&start, links);
        // The links in a skill's own folder are parts of that skill.
        let is_one_skill = found.files.iter().any(|file| file.parent() == Some(&start));
        if !is_one_skill {
            self.add_linked_skills(&start, &mut found);
        }
        let loaded: Vec<_> = found
            .files
            .into_par_iter()
            .map(Location::Disk)
            .map(Skill::load)
            .collect();
        for result in loaded {
            match result {
                Ok(skill) => self.items.push(CatalogItem {
                    path: self.path_in_source(&skill.location.file()),
                    skill,
                    reserved: None,
                }),
                Err(problem) => found.problems.push(*problem),
            }
        }
        for mut problem in found.problems {
            // The temporary folder's name would mean nothing to the user.
            problem.path = self.path_in_source(&problem.path);
            self.broken.push(problem);
        }
    }

    /// Follows the links in `start` to skills' folders elsewhere, which searching does not.
    fn add_linked_skills(&self, start: &Path, found: &mut skill::Found) {
        let Ok(entries) = start.read_dir() else {
            return;
        };
        let mut links: Vec<_> = entries
            .flatten()
            .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()))
            .map(|entry| entry.path())
            .collect();
        // The order of a listing varies with the file system, and what is reported must not.
        links.sort();
        for link in links {
            let Ok(folder) = link.canonicalize() else {
                continue;
            };
            let Ok(file) = folder.join(skill::FILE_NAME).canonicalize() else {
                continue;
            };
            // A source must not be able to point at the user's files.
            let root = &self.fetched.root;
            if !folder.starts_with(root) || !file.starts_with(root) {
                let reason = Error::invalid("its folder is a link that leads out of the source")
                    .hint("add the folder that the link leads to");
                found.problems.push(skipped_skill(&link, reason));
                continue;
            }
            let file = folder.join(skill::FILE_NAME);
            if !found.files.contains(&file) {
                found.files.push(file);
            }
        }
    }

    fn path_in_source(&self, path: &Path) -> PathBuf {
        path.strip_prefix(&self.fetched.root)
            .unwrap_or(path)
            .to_owned()
    }

    fn why_empty(&self) -> Error {
        let source = &self.fetched.source;
        match self.broken.as_slice() {
            [] => Error::not_found(format!("there is no skill in `{source}`"))
                .hint("a skill is a folder with a SKILL.md"),
            [only] => only.clone().into(),
            [first, ..] => Error::from(first.clone()).about(format!(
                "none of the {} skills in `{source}` loads; the first",
                self.broken.len()
            )),
        }
    }

    fn order(&mut self) {
        self.items.sort_by(|a, b| {
            a.name()
                .cmp(b.name())
                .then_with(|| a.skill.newest_first(&b.skill))
                .then_with(|| a.is_likely_a_copy().cmp(&b.is_likely_a_copy()))
                // Examples and tests lie deeper than the skills that a repository is for.
                .then_with(|| a.depth().cmp(&b.depth()))
        });
        // Repositories often hold one copy of a skill for each agent.
        self.items.dedup_by(|later, first| {
            later.is_likely_a_copy() && later.skill.text == first.skill.text
        });
    }

    /// Marks the skills that `-y` leaves out.
    fn reserve(&mut self, depth: Depth) {
        let folders: BTreeSet<_> = self
            .items
            .iter()
            .map(|item| item.path.with_file_name(""))
            .collect();
        let dependencies = self.own_lock().skills;
        let setting = env::var(INTERNAL_VARIABLE).unwrap_or_default();
        let takes_internal = setting == "1" || setting == "true";

        let mut last_taken = None;
        for item in &mut self.items {
            // The first two ancestors are the file and the skill's own folder.
            let mut outer_folders = item.path.ancestors().skip(2);
            let reason = if item.is_internal() && !takes_internal {
                "it is marked as internal".into()
            } else if item.is_likely_a_copy() && dependencies.contains_key(&item.skill.name) {
                "the source has it installed as a dependency".into()
            } else if depth == Depth::Outermost
                && outer_folders.any(|folder| folders.contains(folder))
            {
                "it lies inside another skill; `--full-depth` installs it by itself too".into()
            } else if last_taken.as_ref() == Some(&item.skill.name) {
                let folder = item.folder();
                format!("another skill has the same name; pick this one with `--skill '{folder}'`")
            } else {
                last_taken = Some(item.skill.name.clone());
                continue;
            };
            item.reserved = Some(reason);
        }
    }

    /// The lock that the source keeps for its own use.
    fn own_lock(&self) -> Lock {
        let path = self.fetched.start().join(lockfile::FILE_NAME);
        // Opening a named pipe would wait for ever.
        if !path.is_file() {
            return Lock::default();
        }
        // A source's broken lock is no reason to refuse its skills.
        Lock::read(&path, lockfile::PROJECT_VERSION).unwrap_or_default()
    }
}

fn name_clash(name: &str, items: &[&CatalogItem]) -> Error {
    let flags = items
        .iter()
        .map(|item| format!("`--skill './{}'`", item.folder()));
    Error::conflict(format!("{} skills are named `{name}`", items.len()))
        .hint(format!("pick one with {}", text::list(flags)))
}
