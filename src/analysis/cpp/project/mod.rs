//! A file in its project: how it is built, the headers that it includes, and what its names mean.

mod build;
mod dialect;
mod effects;
mod header;
mod includes;
pub(crate) mod library;
mod names;
mod outline;
mod unit;

pub(crate) use self::build::{Build, Extent, StridedArgument};
pub(crate) use self::dialect::{is_gpu_word, is_shader};
pub(crate) use self::effects::Summaries;
pub(crate) use self::header::HeaderCache;
pub(crate) use self::includes::Project;
pub(crate) use self::names::{Lookup, Resolution};
pub(crate) use self::unit::{Input, Unit};
