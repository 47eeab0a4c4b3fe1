//! Python's syntax, scopes and imports, as far as the Triton and `load_inline` analyses need them.
//!
//! Nothing here runs Python. A name that could mean several things is unknown.

mod binder;
mod definition;
mod module;
mod project;
mod scope;
mod syntax;
mod word;

pub(super) use ruff_python_ast as ast;

pub(super) use self::definition::Definition;
pub(super) use self::module::{Assignment, Certainty, Module, ScopeId};
pub(super) use self::project::{Cache, Project, ProjectModule};
pub(super) use self::scope::{FunctionId, FunctionRef, ScopeRef};
pub(super) use self::syntax::{
    callee_name, elements, last_name, parse, returned_values, span, string, unpacks,
};
