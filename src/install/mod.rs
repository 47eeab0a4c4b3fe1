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

pub use self::add::{Addition, Mode, add};
pub use self::catalog::{Catalog, Depth, Offer};
pub use self::choice::{Selection, parse_source, unreserved};
pub use self::fetch::{Fetched, Need};
pub use self::listing::{Listed, list};
pub use self::outcome::{Outcome, State};
pub use self::remove::remove;
pub use self::requirements::{Requirements, unmet_requirements};
pub use self::store::Store;
pub use self::sync::{Goal, Scopes, SyncRequest, stores_to_sync, sync};

/// Among names of skills or agents, this means all of them.
pub const EVERY: &str = "*";

/// What a command is allowed to do.
#[derive(Debug, Clone, Copy)]
pub struct Policy {
    pub effect: Effect,
    /// Replace and remove even what the user wrote or edited.
    pub is_forced: bool,
    /// A source may ask for credentials.
    pub is_interactive: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Write,
    /// Decide everything, and touch nothing.
    DryRun,
}

/// Whether a list of skills or agents asks for all of them.
pub fn names_every(names: &[String]) -> bool {
    names.iter().any(|name| name == EVERY)
}
