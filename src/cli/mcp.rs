//! `skills mcp`

use std::path::PathBuf;

use super::Status;
use crate::error::Result;

/// Serve search, show, render, lint and the skills themselves to an agent, over standard input and output
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  claude mcp add kernels -- skills mcp")]
pub(super) struct Arguments {
    /// Serve the skills under this folder instead
    #[arg(long, value_name = "DIR")]
    from: Vec<PathBuf>,
}

pub(super) fn run(arguments: &Arguments) -> Result<Status> {
    let workspace = super::workspace()?.with_skills_from(&arguments.from);
    crate::mcp::serve(workspace)?;
    Ok(Status::Clean)
}
