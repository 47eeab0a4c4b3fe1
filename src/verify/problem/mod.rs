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
    /// Reads a KernelBench file, or a fixture as [`find_fixture`] does.
    pub fn find(name: &str, registry: &Registry) -> Result<Self> {
        if let Some(fixture) = find_fixture(name, registry)? {
            return Self::of(&fixture);
        }
        let text = fs::read_text(name.as_ref()).map_err(|error| {
            error.hint("a problem is a KernelBench file, or a fixture such as `reduce/softmax`")
        })?;
        Ok(Self::Model {
            path: name.into(),
            text,
        })
    }

    pub fn of(fixture: &Fixture) -> Result<Self> {
        Ok(match &fixture.spec.model {
            Some(file) => Self::Model {
                path: fixture.path(file),
                text: fixture.read(file)?,
            },
            None => Self::Fixture(fixture.clone().into()),
        })
    }

    pub fn as_fixture(&self) -> Option<&Fixture> {
        if let Self::Fixture(fixture) = self {
            Some(fixture)
        } else {
            None
        }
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

/// The fixture that its folder, `SKILL/FIXTURE` or `FOLDER/FIXTURE` names; nothing if the name is of another form.
pub fn find_fixture(name: &str, registry: &Registry) -> Result<Option<Fixture>> {
    let path = Path::new(name);
    let folder = if path.ends_with(crate::fixture::FILE_NAME) {
        path.with_file_name(".")
    } else {
        path.to_owned()
    };
    let (location, id) = match name.rsplit_once('/') {
        _ if folder.join(crate::fixture::FILE_NAME).is_file() => {
            let folder = fs_err::canonicalize(folder)?;
            let owner = folder
                .parent()
                .filter(|parent| parent.ends_with("fixtures"))
                .and_then(Path::parent);
            let owner = owner.ok_or_else(|| {
                Error::new(format!("`{name}` is not in a folder named `fixtures`"))
                    .hint("move it there")
            })?;
            (
                Location::Disk(owner.join(skill::FILE_NAME)),
                folder
                    .file_name()
                    .unwrap_or_default()
                    .to_string_lossy()
                    .into_owned(),
            )
        }
        _ if path.exists() || fs::extension(path) == "py" => return Ok(None),
        Some((skill, id)) if Path::new(skill).join(skill::FILE_NAME).is_file() => (
            Location::Disk(Path::new(skill).join(skill::FILE_NAME)),
            id.into(),
        ),
        Some((skill, id)) => {
            // A skill that shadows another does not hide its fixtures.
            let loaded = registry.load();
            let mut owners = loaded
                .entries
                .iter()
                .map(|entry| &entry.skill)
                .filter(|other| other.name == skill);
            let owner = owners.find(|owner| {
                Fixture::ids(&owner.location)
                    .iter()
                    .any(|other| other == id)
            });
            (
                owner
                    .map_or_else(|| loaded.find(skill), Ok)?
                    .location
                    .clone(),
                id.into(),
            )
        }
        None => return Ok(None),
    };
    let ids = Fixture::ids(&location);
    if !ids.contains(&id) {
        return Err(Error::unknown(
            "fixture",
            &id,
            ids.iter().map(String::as_str),
            &format!("the skill has: {}", text::list(&ids)),
        ));
    }
    Ok(Some(
        Fixture::load(&location, &id).map_err(|problem| *problem)?,
    ))
}
