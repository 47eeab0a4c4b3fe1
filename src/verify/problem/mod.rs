//! The two ways of stating a problem, and the suite that each gives.

mod fixture;
mod model;

use std::path::PathBuf;

pub(super) use self::model::check_size_names;
use super::Judge;
use super::suite::Suite;
use crate::error::Result;
use crate::fixture::{Dims, Dtype, Fixture};

#[derive(Debug, Clone)]
pub(crate) enum Problem {
    Fixture(Box<Fixture>),
    /// A KernelBench file: `Model`, `get_inputs` and `get_init_inputs`.
    Model {
        path: PathBuf,
        text: String,
        /// The fixture that names the file as its `model`, if one does.
        fixture: Option<Box<Fixture>>,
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
    pub(crate) fn of(fixture: &Fixture) -> Result<Self> {
        Ok(match &fixture.spec.model {
            Some(file) => Self::Model {
                path: fixture.path(file),
                text: fixture.read(file)?,
                fixture: Some(fixture.clone().into()),
            },
            None => Self::Fixture(fixture.clone().into()),
        })
    }

    pub(crate) fn as_fixture(&self) -> Option<&Fixture> {
        if let Self::Fixture(fixture) = self {
            Some(fixture)
        } else {
            None
        }
    }

    /// The fixture that the problem comes from, however it is stated there.
    pub(crate) fn origin(&self) -> Option<&Fixture> {
        match self {
            Self::Fixture(fixture) => Some(fixture),
            Self::Model { fixture, .. } => fixture.as_deref(),
        }
    }

    /// The file that states the problem.
    pub(crate) fn path(&self) -> PathBuf {
        match self {
            Self::Fixture(fixture) => fixture.path(crate::fixture::FILE_NAME),
            Self::Model { path, .. } => path.clone(),
        }
    }

    pub(super) fn suite(&self, judge: &Judge, dtype: Dtype, purpose: &Purpose) -> Result<Suite> {
        let suite = match self {
            Self::Fixture(fixture) => fixture::suite(judge, fixture, dtype, purpose),
            Self::Model {
                path,
                text,
                fixture,
            } => {
                let spec = fixture.as_ref().map(|fixture| &fixture.spec);
                model::suite(judge, path, text, spec, purpose)
            }
        };
        let is_checked = matches!(purpose, Purpose::Check { .. });
        suite
            .and_then(|suite| if is_checked { suite.check() } else { Ok(suite) })
            .map_err(|error| error.about(format!("`{}`", self.path().display())))
    }
}
