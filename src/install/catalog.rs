//! The skills that a source has, and which of them a request means.

use std::collections::BTreeSet;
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

pub struct Catalog {
    pub fetched: Fetched,
    /// By name; of equal names, the one to prefer comes first.
    pub offers: Vec<Offer>,
    /// Skills that do not load or could not be fetched, with paths from the source's root.
    pub broken: Vec<Diagnostic>,
}

/// A skill in a source.
pub struct Offer {
    pub skill: Skill,
    /// The path of its `SKILL.md` from the source's root.
    pub path: PathBuf,
    /// Why it comes only when it is asked for by name.
    pub reserved: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// A skill inside another skill's folder is part of that skill.
    Outermost,
    Full,
}

impl Offer {
    /// What `--skill` takes to mean this one of several with its name.
    pub fn folder(&self) -> String {
        match self.path.parent() {
            Some(folder) if folder != Path::new("") => folder.display().to_string(),
            _ => ".".into(),
        }
    }

    /// Whether it lies where tools put copies: in an agent's folder, or in a build's.
    fn is_likely_a_copy(&self) -> bool {
        self.path.iter().any(|part| {
            part.as_encoded_bytes().starts_with(b".")
                || BUILD_FOLDERS.iter().any(|folder| part == *folder)
        })
    }

    fn is_internal(&self) -> bool {
        self.skill.get("internal") == Some(&true.into())
    }
}

impl Catalog {
    /// Fails if no skill loads: with `NotFound` if there is none, and `Invalid` if all are broken.
    pub fn new(fetched: Fetched, depth: Depth) -> Result<Self> {
        let mut catalog = Self {
            broken: fetched.skipped.clone(),
            offers: Vec::new(),
            fetched,
        };
        catalog.load();
        if catalog.offers.is_empty() {
            return Err(catalog.why_empty());
        }
        catalog.order();
        catalog.reserve(depth);
        Ok(catalog)
    }

    /// The skills of exactly this name, with the one to prefer first.
    pub(super) fn named(&self, name: &str) -> &[Offer] {
        let start = self
            .offers
            .partition_point(|offer| offer.skill.name.as_str() < name);
        let rest = &self.offers[start..];
        &rest[..rest.partition_point(|offer| offer.skill.name == name)]
    }

    /// The skill that a name, `name@version` or a folder in the source means.
    ///
    /// Fails with `NotFound` if there is none, `Invalid` if it does not load, and `Conflict` if
    /// there are several.
    pub fn find(&self, wanted: &str) -> Result<&Offer> {
        let found = self.called(wanted);
        // A bare word is a name first, or a folder of that name would settle a clash unasked.
        let is_clash = found.len() > 1;
        let may_be_folder = found.is_empty() || (is_clash && wanted.contains('/'));
        if may_be_folder && let Some(offer) = self.in_folder(wanted) {
            return Ok(offer);
        }
        match found[..] {
            [] => {
                let names = self.offers.iter().map(|offer| offer.skill.name.as_str());
                let wanted = wanted.trim_start_matches("./");
                let hint = "`--list` shows the source's skills";
                Err(registry::missing(wanted, names, &self.broken, hint))
            }
            // A newer version wins, and between equal texts the choice does not matter.
            [first, second, ..]
                if first.skill.newest_first(&second.skill).is_eq()
                    && first.skill.text != second.skill.text =>
            {
                let flags = found
                    .iter()
                    .map(|offer| format!("`--skill './{}'`", offer.folder()));
                let message = format!("{} skills are named `{wanted}`", found.len());
                Err(Error::conflict(message).hint(format!("pick one with {}", text::list(flags))))
            }
            [first, ..] => Ok(first),
        }
    }

    fn called(&self, wanted: &str) -> Vec<&Offer> {
        // The exact spelling goes first, since two names may differ only in case.
        let exact = self.named(wanted);
        if !exact.is_empty() {
            return exact.iter().collect();
        }
        let offers = self.offers.iter();
        offers
            .filter(|offer| {
                registry::is_called(wanted, &offer.skill.name, offer.skill.version.as_deref())
            })
            .collect()
    }

    fn in_folder(&self, wanted: &str) -> Option<&Offer> {
        let folder = Path::new(wanted.trim_start_matches("./"));
        self.offers
            .iter()
            .find(|offer| Path::new(&offer.folder()) == folder)
    }

    fn load(&mut self) {
        let start = self.fetched.start();
        // A git source has no folder on the disk where it has no `SKILL.md`.
        if !start.is_dir() {
            return;
        }
        let mut found = skill::discover(&start, Links::Within(&self.fetched.root));
        // The links in a skill's own folder are parts of that skill.
        if !found.files.iter().any(|file| file.parent() == Some(&start)) {
            self.add_linked_skills(&start, &mut found);
        }
        let files = found.files.into_par_iter();
        let loaded: Vec<_> = files
            .map(|file| Skill::load(Location::Disk(file)))
            .collect();
        for result in loaded {
            match result {
                Ok(skill) => self.offers.push(Offer {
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
        let mut links = Vec::new();
        for entry in start.read_dir().into_iter().flatten().flatten() {
            if entry.file_type().is_ok_and(|kind| kind.is_symlink()) {
                links.push(entry.path());
            }
        }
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
        self.offers.sort_by(|a, b| {
            (a.skill.name.cmp(&b.skill.name))
                .then_with(|| a.skill.newest_first(&b.skill))
                .then_with(|| a.is_likely_a_copy().cmp(&b.is_likely_a_copy()))
                // Examples and tests lie deeper than the skills that a repository is for.
                .then_with(|| a.path.iter().count().cmp(&b.path.iter().count()))
        });
        // Repositories often hold one copy of a skill for each agent.
        self.offers.dedup_by(|later, first| {
            later.is_likely_a_copy() && later.skill.text == first.skill.text
        });
    }

    /// Marks the skills that `-y` leaves out.
    fn reserve(&mut self, depth: Depth) {
        let offers = self.offers.iter();
        let folders: BTreeSet<_> = offers.map(|offer| offer.path.with_file_name("")).collect();
        // A source's broken lock is no reason to refuse its skills.
        let lock_path = self.fetched.start().join(lockfile::FILE_NAME);
        let dependencies = Lock::read(&lock_path, 1).unwrap_or_default().skills;
        let takes_internal = matches!(
            std::env::var(INTERNAL_VARIABLE).as_deref(),
            Ok("1" | "true")
        );

        let mut last_taken = None;
        for offer in &mut self.offers {
            // The first two ancestors are the file and the skill's own folder.
            let mut outer_folders = offer.path.ancestors().skip(2);
            let reason = if offer.is_internal() && !takes_internal {
                "it is marked as internal".into()
            } else if offer.is_likely_a_copy() && dependencies.contains_key(&offer.skill.name) {
                "the source has it installed as a dependency".into()
            } else if depth == Depth::Outermost
                && outer_folders.any(|folder| folders.contains(folder))
            {
                "it lies inside another skill; `--full-depth` installs it by itself too".into()
            } else if last_taken.as_ref() == Some(&offer.skill.name) {
                let folder = offer.folder();
                format!("another skill has the same name; pick this one with `--skill '{folder}'`")
            } else {
                last_taken = Some(offer.skill.name.clone());
                continue;
            };
            offer.reserved = Some(reason);
        }
    }
}
