//! Python's syntax and scopes, as far as the Triton and `load_inline` analyses need them.
//!
//! Nothing here runs Python. A name that could mean several things is unknown.

mod binder;
mod module;
mod scope;
mod syntax;

pub(super) use ruff_python_ast as ast;

pub(super) use self::module::{Assignment, Certainty, Module, ScopeId};
pub(super) use self::scope::{Definition, FunctionId, FunctionRef, ScopeRef};
pub(super) use self::syntax::{elements, last_name, mentions, parse, span, string, unpacks, words};
