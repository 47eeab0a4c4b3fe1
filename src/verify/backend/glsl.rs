//! GLSL compute shaders: compiled by glslang for each shape, and run by a copy of this program through Vulkan.

use super::build::{Build, Built};
use super::vulkan::{Binding, Dispatch};
use super::{Launch, Started, shader_driver};
use crate::error::Error;
use crate::fixture::{self, Fixture};
use crate::verify::driver::Driver;
use crate::verify::driver::protocol::Request;
use crate::verify::machine::Machine;
use crate::verify::signature::Signature;
use crate::verify::stop::Stop;
use crate::verify::toolchain::{Tool, confined};
use crate::verify::{Kernel, Problem};

pub(in crate::verify) fn start<'a>(
    launch: Launch<'a, '_>,
    problem: &Problem,
    signature: &Signature,
) -> Result<Started<'a>, Stop> {
    let machine = launch.machine;
    // What the compiler says is worth having even with no device.
    let mut built = Vec::new();
    compile(machine, launch.kernel, problem, signature, &mut built)?;
    let this = std::env::current_exe()?;
    let mut driver = Driver::spawn(machine, launch.timeout, launch.access(), |folder| {
        let mut command = confined(&[], &this, folder);
        command.arg(shader_driver::COMMAND);
        command
    })?;
    // The first request opens the device, and its answer says of what kind that is.
    match driver.ask(&Request::Repeat {}) {
        Ok(ran) => Ok(Started {
            driver,
            ran,
            is_on_gpu: false,
            compiles_triton: false,
            fills: true,
            built,
        }),
        Err(Stop::Trouble(_)) => {
            let reason = Tool::Glslang.lacking("there is no Vulkan device here");
            Err(Stop::Compiled(reason.to_string()))
        }
        Err(stop) => Err(stop),
    }
}

/// Compiles each pass with the sizes baked in. The modules are added to `built`.
pub(in crate::verify) fn compile(
    machine: &Machine,
    kernel: &Kernel,
    problem: &Problem,
    signature: &Signature,
    built: &mut Vec<Built>,
) -> Result<Vec<Dispatch>, Stop> {
    let Some(fixture) = problem.as_fixture() else {
        return Err(
            Error::invalid("a shader needs a fixture to say how it is dispatched")
                .hint("use `--problem glsl-kernels/softmax` or another")
                .into(),
        );
    };
    let mut dispatches = Vec::new();
    for pass in fixture.passes(&kernel.spec, &signature.dims)? {
        let module = compile_pass(machine, kernel, fixture, &pass.file, signature)?;
        let mut bindings = Vec::new();
        for resource in &pass.bindings {
            let slot = signature
                .slots
                .iter()
                .find(|slot| slot.name == resource.name);
            let buffer = slot.map_or(0, |slot| slot.region);
            bindings.push(Binding {
                number: resource.binding,
                buffer,
                bytes: signature.regions[buffer].bytes,
            });
        }
        dispatches.push(Dispatch {
            module: module.path(),
            groups: pass.groups,
            bindings,
        });
        built.push(module);
    }
    Ok(dispatches)
}

fn compile_pass(
    machine: &Machine,
    kernel: &Kernel,
    fixture: &Fixture,
    file: &str,
    signature: &Signature,
) -> Result<Built, Stop> {
    let compiler = machine
        .toolchains
        .find(Tool::Glslang)
        .map_err(Stop::Skipped)?;
    let (path, text) = if file == kernel.spec.file {
        (kernel.path.clone(), kernel.text.clone())
    } else {
        (fixture.path(file), fixture.read(file)?)
    };
    let build = Build {
        tool: Tool::Glslang,
        compiler: &compiler,
        file: "shader.comp",
        source: &fixture::bake(&text, &signature.dims),
        options: &["-V", "--target-env", "vulkan1.1"].map(String::from),
        flags: &[],
    };
    match build.run(machine) {
        Err(Stop::Rejected(message)) => Err(Stop::Rejected(
            message.replace("shader.comp", &path.to_string_lossy()),
        )),
        built => built,
    }
}
