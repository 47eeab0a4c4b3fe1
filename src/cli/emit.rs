//! `skills emit`

use std::path::PathBuf;

use super::{Status, output, variable};
use crate::error::{Error, Result};
use crate::fixture::{Backend, Fixture};
use crate::{judging, text};

/// Write a fixture's reference kernel, specialised to a shape
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  skills emit reduce/softmax --backend cpu > softmax.cpp
  skills emit glsl-kernels/softmax --var rows=64 --var cols=4096 --out shaders")]
pub(super) struct Arguments {
    #[arg(value_name = "SKILL/FIXTURE")]
    fixture: String,
    /// Which of its kernels; the first by default
    #[arg(long, value_enum)]
    backend: Option<Backend>,
    /// A size
    #[arg(long = "var", value_name = "DIM=SIZE", value_parser = variable)]
    variables: Vec<(String, String)>,
    /// Write the sources and `spec.json` into this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Print the specification, with the sources in it; the default for GLSL
    #[arg(long)]
    json: bool,
}

pub(super) fn run(arguments: &Arguments) -> Result<Status> {
    let dims = judging::parse_dims(&arguments.variables)?;
    let fixture = find(&arguments.fixture)?;
    let emitted = fixture.emit(arguments.backend, &dims)?;
    if let Some(folder) = &arguments.out {
        let paths = emitted.write(folder)?;
        output::note(format!(
            "wrote {}",
            text::list(paths.iter().map(|path| path.display()))
        ));
        if arguments.json {
            output::json(&emitted)?;
        }
    } else if arguments.json || emitted.specification.backend == Backend::Glsl {
        // A shader is of no use without its bindings, and may be two files.
        output::json(&emitted)?;
    } else if dims.is_empty() {
        // This is usually redirected to a file, so nothing in it may be escaped.
        for source in emitted.sources.values() {
            output::file(source.as_bytes())?;
        }
    } else {
        return Err(Error::invalid(
            "`--var` has no effect here: this kernel takes its sizes as arguments",
        )
        .hint("leave it out, or add `--json` or `--out` for the buffers at that shape"));
    }
    Ok(Status::Clean)
}

fn find(name: &str) -> Result<Fixture> {
    let workspace = super::workspace()?;
    let mut lookup = judging::lookup(&workspace)?;
    let fixture = lookup.fixture(name)?;
    for note in &lookup.notes {
        output::warning(note);
    }
    fixture.ok_or_else(|| {
        Error::not_found(format!("`{name}` is not a fixture"))
            .hint("name one such as `reduce/softmax`")
    })
}
