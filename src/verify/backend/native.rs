//! Kernels with a C interface: CPU, NEON and CUDA. The kernel and the driver are built into one small program.

use std::path::PathBuf;

use super::build::{Build, Built, includes};
use super::{Stop, drive};
use crate::error::Result;
use crate::fixture::{Backend, Dims, Dtype};
use crate::verify::plan::Plan;
use crate::verify::suite::{Role, Slot};
use crate::verify::toolchain::Tool;
use crate::verify::{Judge, Kernel, Ran};

const DRIVER: &str = include_str!("../drivers/driver.h");

pub(in crate::verify) struct Interface<'a> {
    pub entry: &'a str,
    pub scalar: Dtype,
    pub slots: &'a [Slot],
    pub dims: &'a Dims,
}

impl Interface<'_> {
    /// The C declaration that a kernel should match.
    pub(in crate::verify) fn declaration(&self, backend: Backend) -> String {
        let pointer = |slot: &Slot| {
            format!(
                "{}{}* {}",
                if slot.role == Role::Output {
                    ""
                } else {
                    "const "
                },
                c_type(slot.layout.dtype, backend),
                slot.name.replace('.', "_")
            )
        };
        let parameters = self
            .slots
            .iter()
            .map(pointer)
            .chain(self.dims.keys().map(|dim| format!("int64_t {dim}")));
        format!("void {}({})", self.entry, crate::text::list(parameters))
    }
}

pub(in crate::verify) struct Program {
    /// The emulator, if any, and the executable.
    words: Vec<PathBuf>,
    pub ran: Ran,
    _built: Built,
}

pub(in crate::verify) fn build(
    judge: &Judge,
    kernel: &Kernel,
    interface: &Interface,
) -> Result<Program, Stop> {
    let (backend, tools) = (kernel.spec.backend, &judge.toolchains);
    let find = |tool| tools.find(tool).map_err(Stop::Skipped);
    let (tool, emulator, options) = match backend {
        Backend::Cuda => (
            Tool::Nvcc,
            None,
            vec![
                if tools.has_gpu() {
                    "-arch=native"
                } else {
                    "-arch=sm_90"
                },
                "-lineinfo",
                "-x",
                "cu",
            ],
        ),
        Backend::Neon if !cfg!(target_arch = "aarch64") => {
            (Tool::NeonCxx, Some(find(Tool::Qemu)?), vec!["-static"])
        }
        _ if !cfg!(target_arch = "x86_64") && kernel.text.contains("immintrin.h") => {
            return Err(Stop::Skipped(crate::error::Error::tool(
                "the kernel needs an x86-64 processor",
            )));
        }
        _ => (Tool::Cxx, None, Vec::new()),
    };
    let compiler = find(tool)?;
    let has_own_headers = includes(&kernel.text).any(|header| header.starts_with('"'));
    if !kernel.text.contains(interface.entry) && !has_own_headers {
        return Err(Stop::Rejected(format!(
            "the file must define `extern \"C\" {}`",
            interface.declaration(backend)
        )));
    }
    let scalar = c_type(interface.scalar, backend);
    let name = serde_json::to_string(&kernel.path.to_string_lossy())?;
    let source = format!(
        "{prelude}\n#line 1 {name}\n{text}\n#line 1 \"<driver>\"\n#define SKILLS_ENTRY {entry}\n#define SKILLS_ARGUMENTS {count}\n#define SKILLS_DECLARATION \"{declaration}\"\n{DRIVER}",
        prelude = if interface.entry == "reference" {
            format!("using real = {scalar};")
        } else {
            format!("#define SCALAR {scalar}")
        },
        text = kernel.text,
        entry = interface.entry,
        count = interface.slots.len() + interface.dims.len(),
        declaration = interface.declaration(backend),
    );
    let mut flags = kernel.spec.flags.clone();
    // Searched for every kernel, a folder with a file named `version` would hide that standard header.
    if has_own_headers {
        flags.insert(
            0,
            format!("-I{}", std::path::absolute(&kernel.folder)?.display()),
        );
    }
    let build = Build {
        tool,
        compiler: &compiler,
        file: "kernel.cpp",
        source: &source,
        options: &[&["-O3", "-std=c++17"], &options[..]].concat(),
        flags: &flags,
    };
    let built = build.run(judge)?;
    if backend == Backend::Cuda && !tools.has_gpu() {
        return Err(Stop::Compiled("there is no NVIDIA GPU here".into()));
    }
    let ran = if emulator.is_some() {
        Ran::Emulated
    } else {
        Ran::Native
    };
    Ok(Program {
        words: emulator.into_iter().chain([built.path()]).collect(),
        ran,
        _built: built,
    })
}

impl Program {
    pub(in crate::verify) fn run(
        &self,
        judge: &Judge,
        plan: &Plan,
        wrapper: &[String],
    ) -> Result<Option<String>> {
        fs_err::write(plan.folder.join("plan"), plan.to_words())?;
        let words: Vec<_> = wrapper
            .iter()
            .cloned()
            .chain(
                self.words
                    .iter()
                    .map(|word| word.to_string_lossy().into_owned()),
            )
            .collect();
        drive(judge, &words, &plan.folder, |_| {})
    }
}

fn c_type(dtype: Dtype, backend: Backend) -> &'static str {
    match (dtype, backend) {
        (Dtype::F16, Backend::Cuda) => "__half",
        (Dtype::Bf16, Backend::Cuda) => "__nv_bfloat16",
        (Dtype::F16, _) => "_Float16",
        (Dtype::Bf16, _) => "__bf16",
        (Dtype::F32, _) => "float",
        (Dtype::F64, _) => "double",
        (Dtype::I4 | Dtype::U8, _) => "uint8_t",
        (Dtype::I8, _) => "int8_t",
        (Dtype::I16, _) => "int16_t",
        (Dtype::I32, _) => "int32_t",
        (Dtype::I64, _) => "int64_t",
        (Dtype::Bool, _) => "bool",
    }
}
