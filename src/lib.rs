//! Skills for people and agents who write compute kernels. `docs/architecture.md` maps the modules.

pub mod cli;
pub mod mcp;

pub mod judging;
pub mod optimize;
pub mod prompt;
pub mod validate;

pub mod workspace;

pub mod install;
pub mod lint;
pub mod search;
pub mod verify;

pub mod config;
pub mod registry;

pub mod agent;
pub mod fixture;
pub mod lockfile;
pub mod rule;
pub mod skill;
pub mod sop;
pub mod source;

pub mod analysis;

pub mod cache;
pub mod diagnostic;
pub mod error;
pub mod fs;
pub mod markdown;
pub mod process;
pub mod target;
pub mod template;
pub mod text;
pub mod yaml;
