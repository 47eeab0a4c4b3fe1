//! torch's `load_inline`: the C++ and CUDA in its strings, and whether they agree with each other
//! and with Python.

mod attributes;
mod bindings;
mod calls;
mod generated;
mod load;
mod patterns;
mod strings;

use self::attributes::Attributes;
use self::generated::{Compiler, GeneratedFile};
use self::load::Extension;
pub(super) use self::patterns::find_host_patterns;
use super::cpp;
use super::python::{self, Module};
use super::{Request, Site, Sites};
use crate::error::Result;
use crate::target::Target;

/// The sites of every `load_inline` call in a module, at their places in the Python file.
pub(super) fn analyze(module: &Module, request: Request) -> Result<Vec<Site>> {
    let attributes = Attributes::of(module);
    let mut sites = Vec::new();
    for &(call, scope) in &module.calls {
        if python::last_name(&call.func) != Some("load_inline") {
            continue;
        }
        let extension = Extension {
            module,
            attributes: &attributes,
            call,
            scope,
        };
        sites.extend(analyze_extension(&extension, request)?);
    }
    Ok(sites)
}

/// Whether the extensions that a Python file builds are for a GPU.
pub(super) fn infer_target(source: &str) -> Target {
    cpp::target_of(&source.replace(['"', '\''], " "))
}

fn analyze_extension(extension: &Extension, request: Request) -> Result<Vec<Site>> {
    let host = GeneratedFile::analyze(extension, Compiler::Host, request)?;
    let device = GeneratedFile::analyze(extension, Compiler::Nvcc, request)?;
    let target = if extension.argument("cuda_sources").is_some() {
        Target::Cuda
    } else {
        // A kernel that was put in `cpp_sources` by mistake is still judged as CUDA.
        cpp::target_of(&host.source.code.text)
    };

    let judged = target.platforms().into();
    let mut sites = Sites::new(extension.module.source, judged, request.wanted);
    // `**options`, or the text around an excerpt, may supply whatever seems to be missing.
    if !extension.unpacks_arguments() && !request.is_fragment {
        bindings::check(extension, &host, &device, &mut sites);
    }

    let mut sites = sites.finish();
    sites.extend(host.into_sites());
    sites.extend(device.into_sites());
    Ok(sites)
}
