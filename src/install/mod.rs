//! Installing skills: `add`, `install`, `check`, `update` and `remove`, on the layout and the locks
//! of npm `skills`.
//!
//! Nothing from a skill is executed. Nothing is replaced or removed unless `ownership` proves that
//! it was installed and has not changed since, or the user insists.

mod add;
mod agents;
mod catalog;
mod choice;
mod collation;
mod contents;
mod digest;
mod examined;
mod fetch;
mod folder_name;
mod installation;
mod inventory;
mod listing;
mod notable;
mod npm;
mod outcome;
mod ownership;
mod package;
mod plan;
mod reconcile;
mod record;
mod remove;
mod requirements;
mod store;
mod swap;
mod sync;
mod transaction;
mod upstream;

pub(crate) use self::add::{Addition, Mode, add};
pub(crate) use self::catalog::{Catalog, CatalogItem, Depth};
pub(crate) use self::choice::{Selection, parse_source, unreserved};
pub(crate) use self::fetch::{Fetched, Need};
pub(crate) use self::listing::{Listed, list};
pub(crate) use self::outcome::{Outcome, State};
pub(crate) use self::remove::remove;
pub(crate) use self::requirements::{Requirements, unmet_requirements};
pub(crate) use self::store::Store;
pub(crate) use self::sync::{Goal, Scopes, SyncRequest, stores_to_sync, sync};

/// Among names of skills or agents, this means all of them.
pub(crate) const EVERY: &str = "*";

/// What a command is allowed to do.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Policy {
    pub effect: Effect,
    /// Replace and remove even what the user wrote or edited.
    pub is_forced: bool,
    /// A source may ask for credentials.
    pub is_interactive: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    Write,
    /// Decide everything, and touch nothing.
    DryRun,
}

/// Whether a list of skills or agents asks for all of them.
pub(crate) fn names_every(names: &[String]) -> bool {
    names.iter().any(|name| name == EVERY)
}
