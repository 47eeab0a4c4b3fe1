//! `skills completions`

use clap::CommandFactory;

use super::{Cli, Status, output};
use crate::error::Result;

/// Print a script that completes commands and flags in your shell
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  skills completions bash > ~/.local/share/bash-completion/completions/skills"
)]
pub(super) struct Arguments {
    shell: clap_complete::Shell,
}

pub(super) fn run(arguments: &Arguments) -> Result<Status> {
    // Writing straight to stdout would panic on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut Cli::command(), "skills", &mut script);
    output::raw(&script)?;
    Ok(Status::Clean)
}
