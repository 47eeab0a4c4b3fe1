//! Kernels with a C interface: CPU, NEON and CUDA. The kernel and the driver are built into one small program.

use std::path::PathBuf;

use super::{Stop, build_cached, drive};
use crate::error::Result;
use crate::fixture::{Backend, Dims, Dtype};
use crate::verify::plan::Plan;
use crate::verify::suite::{Role, Slot};
use crate::verify::toolchain::{Tool, confined};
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
}

pub(in crate::verify) fn build(
    judge: &Judge,
    kernel: &Kernel,
    interface: &Interface,
) -> Result<Program, Stop> {
    let (backend, tools) = (kernel.spec.backend, &judge.toolchains);
    let find = |tool| tools.find(tool).map_err(Stop::Skipped);
    let (compiler, emulator, flags) = match backend {
        Backend::Cuda => (
            find(Tool::Nvcc)?,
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
        Backend::Neon if !cfg!(target_arch = "aarch64") => (
            find(Tool::NeonCxx)?,
            Some(find(Tool::Qemu)?),
            vec!["-static"],
        ),
        _ if !cfg!(target_arch = "x86_64") && kernel.text.contains("immintrin.h") => {
            return Err(Stop::Skipped(crate::error::Error::new(
                "the kernel needs an x86-64 processor",
            )));
        }
        _ => (find(Tool::Cxx)?, None, Vec::new()),
    };
    if !kernel.text.contains(interface.entry) && !kernel.text.contains("#include \"") {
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
    let mut flags: Vec<String> = ["-O3", "-std=c++17"]
        .into_iter()
        .chain(flags)
        .map(str::to_owned)
        .chain(kernel.spec.flags.iter().cloned())
        .collect();
    // Headers beside the kernel can change without the kernel changing, so such a build is never reused.
    if kernel
        .text
        .lines()
        .any(|line| line.trim_start().starts_with("#include \""))
    {
        flags.push(format!(
            "-I{}",
            std::path::absolute(&kernel.path)?
                .with_file_name("")
                .display()
        ));
        flags.push(format!("-DSKILLS_BUILD={}", fastrand::u64(..)));
    }
    // `native` means another instruction set on each machine that shares the cache.
    let machine = rustix::system::uname()
        .nodename()
        .to_string_lossy()
        .into_owned();
    let executable = build_cached(
        judge,
        &compiler,
        &[&source, &flags.join(" "), &machine],
        |folder| {
            fs_err::write(folder.join("kernel.cpp"), &source)?;
            let mut command = confined(&compiler, folder);
            command.args(&flags).args(["kernel.cpp", "-o", "output"]);
            Ok(command)
        },
    )?;
    if backend == Backend::Cuda && !tools.has_gpu() {
        return Err(Stop::Compiled("there is no NVIDIA GPU here".into()));
    }
    let ran = if emulator.is_some() {
        Ran::Emulated
    } else {
        Ran::Native
    };
    Ok(Program {
        words: emulator.into_iter().chain([executable]).collect(),
        ran,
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
