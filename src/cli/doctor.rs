//! `skills doctor`

use std::time::Duration;

use clap::ValueEnum;

use super::judging::in_parallel;
use super::{Status, output};
use crate::config::UserConfig;
use crate::error::Result;
use crate::fixture::Backend;
use crate::verify::{Judge, Options};

/// Say which back ends can run here, and how to get the rest
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  SKILLS_PYTHON=~/torch/bin/python skills doctor")]
pub(super) struct Arguments {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn run(arguments: &Arguments) -> Result<Status> {
    let judge = Judge::new(
        UserConfig::load()?,
        Options {
            fixed_shapes: false,
            sanitize: false,
            timeout: Duration::from_mins(1),
        },
    )?;
    let rows = in_parallel(Backend::value_variants(), |backend| {
        Ok(judge.readiness(*backend))
    })?;
    if arguments.json {
        output::json(&rows)?;
    } else {
        output::table(
            &rows
                .into_iter()
                .map(|row| [row.backend.to_string(), row.ran.to_string(), row.detail])
                .collect::<Vec<_>>(),
        )?;
    }
    Ok(Status::Clean)
}
