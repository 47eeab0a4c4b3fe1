//! The two ways of stating a problem, and the suite that each gives.

mod fixture;
mod model;

use std::path::{Path, PathBuf};

use super::Judge;
use super::suite::Suite;
use crate::error::{Error, Result};
use crate::fixture::{Dims, Dtype, Fixture};
use crate::registry::Registry;
use crate::skill::{self, Location};
use crate::{fs, text};

#[derive(Debug, Clone)]
pub enum Problem {
    Fixture(Box<Fixture>),
    /// A KernelBench file: `Model`, `get_inputs` and `get_init_inputs`.
    Model {
        path: PathBuf,
        text: String,
    },
}

/// Which of a problem's suites is wanted.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) enum Purpose {
    /// `is_slow` asks for sizes that an interpreter can get through.
    Check { is_slow: bool },
    /// One shape: these changes to the problem's own dims.
    Time(Dims),
}

impl Problem {
    /// Reads a KernelBench file, a fixture's folder, or `SKILL/FIXTURE`.
    pub fn find(name: &str, registry: &Registry) -> Result<Self> {
        let path = Path::new(name);
        let folder = if path.ends_with(crate::fixture::FILE_NAME) { path.parent().unwrap_or(path) } else { path };
        if folder.join(crate::fixture::FILE_NAME).is_file() {
            let folder = fs_err::canonicalize(folder)?;
            let owner = folder.parent().filter(|parent| parent.ends_with("fixtures")).and_then(Path::parent);
            let owner = owner.ok_or_else(|| {
                Error::new(format!("`{name}` is not in a folder named `fixtures`")).hint("move it there")
            })?;
            return Self::fixture(
                &Location::Disk(owner.join(skill::FILE_NAME)),
                &folder.file_name().unwrap_or_default().to_string_lossy(),
            );
        }
        match name.rsplit_once('/') {
            Some((skill, id)) if !path.exists() && fs::extension(path) != "py" => {
                if Path::new(skill).join(skill::FILE_NAME).is_file() {
                    return Self::fixture(&Location::Disk(Path::new(skill).join(skill::FILE_NAME)), id);
                }
                // A skill that shadows another does not hide its fixtures.
                let loaded = registry.load();
                let owners = loaded.entries.iter().map(|entry| &entry.skill).filter(|other| other.name == skill);
                let owner =
                    owners.into_iter().find(|owner| Fixture::ids(&owner.location).iter().any(|other| other == id));
                Self::fixture(&owner.map_or_else(|| loaded.find(skill), Ok)?.location, id)
            }
            _ => {
                let text = fs::read_text(path).map_err(|error| {
                    error.hint("a problem is a KernelBench file, or a fixture such as `reduce/softmax`")
                })?;
                Ok(Self::Model { path: path.to_owned(), text })
            }
        }
    }

    fn fixture(location: &Location, id: &str) -> Result<Self> {
        let ids = Fixture::ids(location);
        if !ids.iter().any(|known| known == id) {
            return Err(Error::unknown(
                "fixture",
                id,
                ids.iter().map(String::as_str),
                &format!("the skill has: {}", text::list(&ids)),
            ));
        }
        Ok(Self::Fixture(Box::new(Fixture::load(location, id).map_err(|problem| *problem)?)))
    }

    pub fn as_fixture(&self) -> Option<&Fixture> {
        if let Self::Fixture(fixture) = self { Some(fixture) } else { None }
    }

    /// The file that states the problem.
    pub fn path(&self) -> PathBuf {
        match self {
            Self::Fixture(fixture) => fixture.path(crate::fixture::FILE_NAME),
            Self::Model { path, .. } => path.clone(),
        }
    }

    pub(super) fn suite(&self, judge: &Judge, dtype: Dtype, purpose: &Purpose) -> Result<Suite> {
        let suite = match self {
            Self::Fixture(fixture) => fixture::suite(judge, fixture, dtype, purpose),
            Self::Model { path, text } => model::suite(judge, path, text, purpose),
        };
        let is_checked = matches!(purpose, Purpose::Check { .. });
        suite
            .and_then(|suite| if is_checked { suite.check() } else { Ok(suite) })
            .map_err(|error| error.about(format!("`{}`", self.path().display())))
    }
}
