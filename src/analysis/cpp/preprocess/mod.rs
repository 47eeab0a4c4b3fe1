//! The preprocessor. It differs from a compiler's in that it does not know the whole build: a
//! condition can be true, false or undecided, and a macro can have several possible definitions.

mod condition;
mod definition;
mod directives;
mod expand;
mod macros;
#[cfg(test)]
mod tests;
mod tokens;

pub(crate) use self::directives::{Directives, Include};
pub(crate) use self::expand::Invocation;
pub(crate) use self::macros::{Macros, Position, Role, Source, SourceId};
pub(crate) use self::tokens::{Preference, preprocess};
