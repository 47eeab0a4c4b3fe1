//! `skills init`

use std::path::PathBuf;

use super::{Status, output};
use crate::error::Result;
use crate::skill::starter::{self, Extent};

/// Start a skill of your own
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  skills init my-skill --full")]
pub(super) struct Arguments {
    /// Its folder, which also names it; the current one by default
    name: Option<PathBuf>,
    /// Also write a rule and a fixture to start from
    #[arg(long)]
    full: bool,
}

pub(super) fn run(arguments: &Arguments) -> Result<Status> {
    let folder = arguments.name.as_deref().unwrap_or(".".as_ref());
    let extent = if arguments.full {
        Extent::WithProof
    } else {
        Extent::TextOnly
    };
    for path in starter::write(folder, extent)? {
        output::note(format!("wrote {}", path.display()));
    }
    let folder = folder.display();
    output::note(format!(
        "\ncheck it with `skills validate {folder}`; to use it in this project, put \
         `paths = [\"{folder}\"]` in `skills.toml`"
    ));
    Ok(Status::Clean)
}
