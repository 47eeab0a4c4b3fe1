//! `skills emit`

use std::path::PathBuf;

use serde_json::{Map, json};

use super::{Status, judging, output, variable};
use crate::config::Project;
use crate::error::{Error, Result};
use crate::fixture::{self, Backend, Dims, Fixture, KernelSpec, TensorSpec};
use crate::registry::Registry;
use crate::verify::find_fixture;
use crate::{fs, text};

/// Write a fixture's reference kernel, specialised to a shape
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  skills emit reduce/softmax --backend cpu > softmax.cpp\n  skills emit glsl-kernels/softmax --var rows=64 --var cols=4096 --out shaders"
)]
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
    let fixture = find_fixture(&arguments.fixture, &Registry::new(&Project::find()?, &[])?)?;
    let fixture = &fixture.ok_or_else(|| {
        Error::new("that is not a fixture").hint("name one such as `reduce/softmax`")
    })?;
    let kernel = arguments
        .backend
        .map_or(fixture.spec.kernels.first(), |backend| {
            fixture.kernel(backend)
        })
        .ok_or_else(|| {
            let known = text::list(fixture.spec.kernels.iter().map(|kernel| kernel.backend));
            Error::new(format!("`{}` has no such kernel", arguments.fixture))
                .hint(format!("it has: {known}"))
        })?;
    let dims = fixture.dims_with(&judging::dims(&arguments.variables)?)?;
    let mut sources = Map::new();
    for file in kernel
        .first_pass
        .iter()
        .map(|pass| &pass.file)
        .chain([&kernel.file])
    {
        let source = fixture.read(file)?;
        sources.insert(
            file.clone(),
            if kernel.backend == Backend::Glsl {
                fixture::bake(&source, &dims)
            } else {
                source
            }
            .into(),
        );
    }
    let mut spec = specification(fixture, kernel, &dims)?;
    if let Some(folder) = &arguments.out {
        sources.insert(
            "spec.json".into(),
            (serde_json::to_string_pretty(&spec)? + "\n").into(),
        );
        let files: Vec<_> = sources
            .iter()
            .map(|(name, text)| (folder.join(name), text.as_str().unwrap_or_default()))
            .collect();
        if let Some((path, _)) = files
            .iter()
            .find(|(path, text)| fs::read_text(path).is_ok_and(|old| old != *text))
        {
            return Err(Error::new(format!("`{}` already exists", path.display()))
                .hint("remove it, or choose another folder"));
        }
        files
            .iter()
            .try_for_each(|(path, text)| fs::write_atomically(path, text.as_bytes()))?;
        output::note(format!(
            "wrote {}",
            text::list(files.iter().map(|(path, _)| path.display()))
        ));
    } else if arguments.json || kernel.backend == Backend::Glsl {
        spec["sources"] = sources.into();
        output::json(&spec)?;
    } else {
        if !arguments.variables.is_empty() {
            output::note(
                "this kernel takes its sizes as arguments; `--json` gives its buffers at the shape that you named",
            );
        }
        output::text(sources[&kernel.file].as_str().unwrap_or_default())?;
    }
    Ok(Status::Clean)
}

fn specification(fixture: &Fixture, kernel: &KernelSpec, dims: &Dims) -> Result<serde_json::Value> {
    let tensor = |tensor: &TensorSpec| {
        let shape = tensor
            .shape
            .iter()
            .map(|size| size.at(dims))
            .collect::<Result<Vec<_>>>()?;
        Ok(
            json!({"name": tensor.name, "dtype": tensor.dtype.unwrap_or(kernel.dtypes[0]), "shape": shape}),
        )
    };
    let tensors = |tensors: &[TensorSpec]| tensors.iter().map(tensor).collect::<Result<Vec<_>>>();
    let mut spec = json!({"fixture": fixture.id, "backend": kernel.backend, "dims": dims, "inputs": tensors(&fixture.spec.inputs)?, "outputs": tensors(&fixture.spec.outputs)?});
    if let Some(bytes) = &kernel.workspace {
        spec["workspace_bytes"] = bytes.at(dims)?.into();
    }
    if let Some(pass) = &kernel.first_pass {
        let rows = pass.rows.at(dims)?;
        spec["statistics"] = pass
            .statistics
            .iter()
            .map(|name| json!({"name": name, "dtype": "f32", "shape": [rows]}))
            .collect();
    }
    if kernel.backend == Backend::Glsl {
        spec["passes"] = json!(fixture.passes(kernel, dims)?);
    }
    Ok(spec)
}
