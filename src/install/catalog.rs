//! The skills that a source offers, and which of them a request means.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::fetch::Fetched;
use crate::diagnostic::Diagnostic;
use crate::error::{Error, Result};
use crate::lockfile::{self, Lock};
use crate::registry;
use crate::skill::{self, Links, Location, Skill};
use crate::text;

pub struct Catalog {
    pub fetched: Fetched,
    /// By name; of equal names, the one to prefer comes first.
    pub offers: Vec<Offer>,
    /// Skills that do not load, with paths from the source's root.
    pub broken: Vec<Diagnostic>,
}

pub struct Offer {
    pub skill: Skill,
    /// The path of its `SKILL.md` from the source's root.
    pub path: PathBuf,
    /// Why it comes only when it is asked for by name.
    pub reserved: Option<String>,
}

impl Offer {
    /// What `--skill` takes to mean this one of several with its name.
    pub fn folder(&self) -> String {
        Some(
            self.path
                .with_file_name("")
                .to_string_lossy()
                .trim_end_matches('/')
                .to_owned(),
        )
        .filter(|folder| !folder.is_empty())
        .unwrap_or_else(|| ".".into())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// A skill inside another skill's folder is part of that skill.
    Outermost,
    Full,
}

impl Catalog {
    pub fn new(fetched: Fetched, depth: Depth) -> Result<Self> {
        let found = if fetched.start().is_dir() {
            skill::discover(&fetched.start(), Links::Within(&fetched.root))
        } else {
            skill::Found::default()
        };
        let (mut offers, mut broken) = (Vec::new(), found.problems);
        let relative = |path: &Path| path.strip_prefix(&fetched.root).unwrap_or(path).to_owned();
        for loaded in found
            .files
            .into_par_iter()
            .map(|file| Skill::load(Location::Disk(file)))
            .collect::<Vec<_>>()
        {
            match loaded {
                Ok(skill) => offers.push(Offer {
                    path: relative(&skill.location.file()),
                    skill,
                    reserved: None,
                }),
                Err(problem) => broken.push(Diagnostic {
                    path: relative(&problem.path),
                    ..*problem
                }),
            }
        }
        if offers.is_empty() {
            let nothing = Error::new(format!("there is no skill in `{}`", fetched.source))
                .hint("a skill is a folder with a SKILL.md");
            return Err(broken.pop().map_or(nothing, Error::from));
        }
        let is_hidden = |offer: &Offer| {
            offer.path.iter().any(|part| {
                part.as_encoded_bytes().starts_with(b".") || part == "dist" || part == "build"
            })
        };
        offers.sort_by(|a, b| {
            let place = |offer: &Offer| (is_hidden(offer), offer.path.iter().count());
            a.skill
                .name
                .cmp(&b.skill.name)
                .then_with(|| a.skill.newest_first(&b.skill))
                .then_with(|| place(a).cmp(&place(b)))
        });
        // Repositories often hold one copy of a skill for each agent.
        offers.dedup_by(|later, first| is_hidden(later) && later.skill.text == first.skill.text);

        let folders: BTreeSet<_> = offers
            .iter()
            .map(|offer| offer.path.with_file_name(""))
            .collect();
        let dependencies = Lock::read(&fetched.start().join(lockfile::FILE_NAME), 1)
            .unwrap_or_default()
            .skills;
        let shows_internal = std::env::var("INSTALL_INTERNAL_SKILLS")
            .is_ok_and(|value| value == "1" || value == "true");
        let mut previous = None;
        for offer in &mut offers {
            offer.reserved = if offer.skill.get("internal") == Some(&true.into()) && !shows_internal
            {
                Some("it is marked as internal".into())
            } else if is_hidden(offer) && dependencies.contains_key(&offer.skill.name) {
                Some("the source has it installed as a dependency".into())
            } else if depth == Depth::Outermost
                && offer
                    .path
                    .ancestors()
                    .skip(2)
                    .any(|folder| folders.contains(folder))
            {
                Some(
                    "it lies inside another skill; `--full-depth` installs it by itself too".into(),
                )
            } else {
                let is_repeated = previous
                    .replace(offer.skill.name.clone())
                    .is_some_and(|name| name == offer.skill.name);
                is_repeated.then(|| {
                    format!(
                        "another skill has the same name; pick this one with `--skill '{}'`",
                        offer.folder()
                    )
                })
            };
        }
        Ok(Self {
            fetched,
            offers,
            broken,
        })
    }

    pub(super) fn named(&self, name: &str) -> &[Offer] {
        let start = self
            .offers
            .partition_point(|offer| offer.skill.name.as_str() < name);
        &self.offers[start
            ..start
                + self.offers[start..]
                    .iter()
                    .take_while(|offer| offer.skill.name == name)
                    .count()]
    }

    /// The skill that a name, `name@version` or a folder in the source means.
    pub fn find(&self, wanted: &str) -> Result<&Offer> {
        let mut found: Vec<_> = self.named(wanted).iter().collect();
        if found.is_empty() {
            found.extend(self.offers.iter().filter(|offer| {
                registry::is_called(wanted, &offer.skill.name, offer.skill.version.as_deref())
            }));
        }
        if found.len() != 1
            && let Some(offer) = self.offers.iter().find(|offer| {
                Path::new(&offer.folder()) == Path::new(wanted.trim_start_matches("./"))
                    && (found.is_empty() || wanted.contains('/'))
            })
        {
            return Ok(offer);
        }
        match found[..] {
            [] => Err(registry::missing(
                wanted,
                self.offers.iter().map(|offer| offer.skill.name.as_str()),
                &self.broken,
                "`--list` shows the source's skills",
            )),
            [first, second, ..]
                if first.skill.newest_first(&second.skill).is_eq()
                    && first.skill.text != second.skill.text =>
            {
                let choices = text::list(
                    found
                        .iter()
                        .map(|offer| format!("`--skill './{}'`", offer.folder())),
                );
                Err(
                    Error::new(format!("{} skills are named `{wanted}`", found.len()))
                        .hint(format!("pick one with {choices}")),
                )
            }
            [first, ..] => Ok(first),
        }
    }
}
