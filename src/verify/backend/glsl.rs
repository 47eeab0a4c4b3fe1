//! GLSL compute shaders: compiled by glslang for each shape, and run by a copy of this program through Vulkan.

use super::build::Build;
use super::vulkan::{self, Dispatch, Job};
use super::{Execution, Stop, drive};
use crate::error::Error;
use crate::fixture::{self, Fixture};
use crate::verify::plan::Plan;
use crate::verify::toolchain::Tool;
use crate::verify::{Judge, Kernel, Ran};

pub(super) fn execute(
    judge: &Judge,
    kernel: &Kernel,
    fixture: &Fixture,
    plan: &Plan,
) -> Result<Execution, Stop> {
    let compiler = judge
        .toolchains
        .find(Tool::Glslang)
        .map_err(Stop::Skipped)?;
    // Each stays on the disk only while it is held.
    let mut modules = Vec::new();
    let mut dispatches = Vec::new();
    for case in &plan.cases {
        let mut passes = Vec::new();
        for pass in fixture.passes(&kernel.spec, &case.dims)? {
            let (path, text) = if pass.file == kernel.spec.file {
                (kernel.path.clone(), kernel.text.clone())
            } else {
                (fixture.path(&pass.file), fixture.read(&pass.file)?)
            };
            let source = fixture::bake(&text, &case.dims);
            let build = Build {
                tool: Tool::Glslang,
                compiler: &compiler,
                file: "shader.comp",
                source: &source,
                options: &["-V", "--target-env", "vulkan1.1"],
                flags: &[],
            };
            let module = build.run(judge).map_err(|stop| match stop {
                Stop::Rejected(message) => {
                    Stop::Rejected(message.replace("shader.comp", &path.to_string_lossy()))
                }
                stop => stop,
            })?;
            let region = |name: &str| {
                case.regions
                    .iter()
                    .position(|region| region.slot.name == name)
                    .unwrap_or_default()
            };
            let bindings = pass
                .bindings
                .iter()
                .map(|resource| (resource.binding, region(&resource.name)))
                .collect();
            passes.push(Dispatch {
                module: module.path(),
                groups: pass.groups,
                bindings,
                asks_length: text.contains(".length()"),
            });
            modules.push(module);
        }
        dispatches.push(passes);
    }
    fs_err::write(
        plan.folder.join(vulkan::JOB_FILE),
        serde_json::to_string(&Job { plan, dispatches })?,
    )?;
    let this = std::env::current_exe()
        .map_err(Error::from)?
        .to_string_lossy()
        .into_owned();
    let crash = drive(judge, &[this, vulkan::COMMAND.into()], &plan.folder, |_| {})?;
    match std::fs::read_to_string(plan.folder.join(vulkan::DEVICE_FILE)).as_deref() {
        Ok(kind) => Ok(Execution {
            ran: if kind == "cpu" {
                Ran::Emulated
            } else {
                Ran::Native
            },
            crash,
            has_asserted: false,
        }),
        Err(_) => Err(Stop::Compiled(
            Tool::Glslang
                .lacking("there is no Vulkan device here")
                .to_string(),
        )),
    }
}
