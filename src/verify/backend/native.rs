//! Kernels with a C interface: CPU, NEON and CUDA. The kernel and the driver are built into one small program.

use std::collections::BTreeSet;
use std::ffi::OsString;

use super::build::{Build, Built};
use super::{Errand, Launch, Started};
use crate::analysis::Interface;
use crate::error::{Error, Result};
use crate::fixture::{Architecture, Backend, Dtype};
use crate::text;
use crate::verify::driver::Driver;
use crate::verify::driver::protocol::{Pointer, Request};
use crate::verify::machine::Machine;
use crate::verify::signature::{Role, Signature};
use crate::verify::stop::Stop;
use crate::verify::toolchain::{Tool, confined};
use crate::verify::{Kernel, Ran};

const DRIVER: &str = include_str!("../drivers/driver.h");
const LAUNCHES: &str = include_str!("../drivers/launches.h");
/// Sends the runtime's launches through the functions in `launches.h`.
const WRAP_LAUNCHES: &str = "-Xlinker=--wrap=cudaLaunchKernel,--wrap=__cudaLaunchKernel,\
                             --wrap=cudaLaunchKernelExC,--wrap=cudaLaunchCooperativeKernel";
const STAGGER: &str = include_str!("../drivers/stagger.h");

/// The name of the function in a fixture's `reference.cpp`.
pub(in crate::verify) const REFERENCE_ENTRY: &str = "reference";

/// The flags by which a user chooses the architecture. With one of them, we add none.
const ARCHITECTURE_FLAGS: [&str; 4] =
    ["-arch", "--gpu-architecture", "-gencode", "--generate-code"];

/// Builds a kernel for calls like `signature`, at any size, and starts it.
pub(in crate::verify) fn start<'a>(
    launch: Launch<'a, '_>,
    signature: &Signature,
) -> Result<Started<'a>, Stop> {
    let Launch {
        machine, kernel, ..
    } = launch;
    let backend = kernel.spec.backend;
    let mut wrapper: Vec<OsString> = launch.wrapper.to_vec();
    if is_emulated(kernel) {
        wrapper.push(
            machine
                .toolchains
                .find(Tool::Qemu)
                .map_err(Stop::Skipped)?
                .into(),
        );
    }
    let built = build(launch, signature)?;
    if backend == Backend::Cuda && !machine.toolchains.has_gpu() {
        return Err(Stop::Compiled("there is no NVIDIA GPU here".into()));
    }
    let driver = Driver::spawn(machine, launch.timeout, launch.access(), |folder| {
        let mut command = confined(&wrapper, &built.path(), folder);
        command.envs(launch.errand.variables().iter().copied());
        command
    })?;
    Ok(Started {
        driver,
        ran: if is_emulated(kernel) {
            Ran::Emulated
        } else {
            Ran::Native
        },
        is_on_gpu: backend == Backend::Cuda,
        compiles_triton: false,
        fills: true,
        built: vec![built],
    })
}

/// The request that hands a function its arguments. Each region's data starts `width` bytes into its buffer.
pub(in crate::verify) fn bind(signature: &Signature, width: usize) -> Request {
    let mut pointers = Vec::new();
    for slot in &signature.slots {
        let region = &signature.regions[slot.region];
        pointers.push(Pointer {
            buffer: slot.region,
            offset: width + region.dtype.bytes(slot.offset),
            is_optional: u8::from(region.role == Role::Workspace),
        });
    }
    Request::BindFunction {
        count: pointers.len(),
        pointers,
        dims: signature.dims.values().copied().collect(),
    }
}

/// The C declaration that a kernel should match.
pub(in crate::verify) fn declaration(
    entry: &str,
    signature: &Signature,
    backend: Backend,
) -> String {
    let mut parameters = Vec::new();
    for slot in &signature.slots {
        let region = &signature.regions[slot.region];
        let constant = if region.is_written { "" } else { "const " };
        let name = slot.name.replace('.', "_");
        parameters.push(format!("{constant}{}* {name}", region.dtype.in_c(backend)));
    }
    for dim in signature.dims.keys() {
        parameters.push(format!("int64_t {dim}"));
    }
    format!("void {entry}({})", text::list(parameters))
}

/// The function to call: the one that was named, or `kernel`, or else the file's only one with C linkage.
pub(in crate::verify) fn entry(kernel: &Kernel, interface: &Interface) -> String {
    if let Some(entry) = &kernel.entry {
        return entry.clone();
    }
    let host: Vec<_> = interface
        .functions
        .iter()
        .filter(|function| !function.is_kernel)
        .collect();
    let exported: Vec<_> = host
        .iter()
        .filter(|function| function.has_c_linkage)
        .collect();
    match exported[..] {
        [only] if host.iter().all(|function| function.name != "kernel") => only.name.clone(),
        _ => "kernel".to_owned(),
    }
}

fn build(launch: Launch, signature: &Signature) -> Result<Built, Stop> {
    let Launch {
        machine, kernel, ..
    } = launch;
    let backend = kernel.spec.backend;
    let interface = Interface::of(&kernel.text)?;
    if !cfg!(target_arch = "x86_64") && interface.includes("immintrin.h") {
        return Err(Stop::Skipped(Error::tool(
            "the kernel needs an x86-64 processor",
        )));
    }
    let (tool, mut options) = compiler(machine, kernel);
    if tool == Tool::Nvcc {
        options.push(WRAP_LAUNCHES.to_owned());
    }
    let compiler = machine.toolchains.find(tool).map_err(Stop::Skipped)?;
    let entry = entry(kernel, &interface);
    let declaration = declaration(&entry, signature, backend);

    let scalar = signature.dtype().in_c(backend);
    let prelude = match entry.as_str() {
        REFERENCE_ENTRY => format!("using real = {scalar};"),
        _ if launch.errand == Errand::Staggered => format!("#define SCALAR {scalar}\n{STAGGER}"),
        _ => format!("#define SCALAR {scalar}"),
    };
    let name = serde_json::to_string(&kernel.path.to_string_lossy())?;
    let count = signature.slots.len() + signature.dims.len();
    let source = format!(
        "{prelude}\n#line 1 {name}\n{}\n#line 1 \"<driver>\"\n#define SKILLS_ENTRY {entry}\n\
         #define SKILLS_ARGUMENTS {count}\n#define SKILLS_DECLARATION \"{declaration}\"\n{LAUNCHES}{DRIVER}",
        kernel.text
    );
    let mut flags = kernel.spec.flags.clone();
    // Searched for every kernel, a folder with a file named `version` would hide that standard header.
    if interface.headers.iter().any(|header| header.is_quoted) {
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
        options: &options,
        flags: &flags,
    };
    // A header or a macro may define the function, so its absence is mentioned only once the build has failed.
    let is_defined = interface
        .functions
        .iter()
        .any(|function| function.name == entry);
    match build.run(machine) {
        Err(Stop::Rejected(_)) if lacks_type(machine, &build, scalar) => {
            let message = format!("`{}` has no type `{scalar}`", compiler.display());
            let hint = "GCC has `_Float16` from version 12, and `__bf16` from 13";
            Err(Stop::Skipped(Error::tool(message).hint(hint)))
        }
        Err(Stop::Rejected(complaint)) if !is_defined => Err(Stop::Rejected(format!(
            "the file must define `extern \"C\" {declaration}`\n{complaint}"
        ))),
        built => built,
    }
}

/// Whether it is the working type that the compiler refuses, which no kernel can help.
fn lacks_type(machine: &Machine, build: &Build, scalar: &str) -> bool {
    let refuses = |name: &str| {
        let source = format!("{name} value;\nint main() {{}}\n");
        let probe = Build {
            source: &source,
            ..*build
        };
        matches!(probe.run(machine), Err(Stop::Rejected(_)))
    };
    let optional = [Dtype::F16, Dtype::Bf16].map(|dtype| dtype.in_c(Backend::Cpu));
    // A bad flag would have it refuse `float` too.
    optional.contains(&scalar) && refuses(scalar) && !refuses("float")
}

/// The compiler for a kernel, and the flags that we always give it.
pub(in crate::verify) fn compiler(machine: &Machine, kernel: &Kernel) -> (Tool, Vec<String>) {
    let mut options = vec!["-O3".to_owned(), "-std=c++17".to_owned()];
    if is_emulated(kernel) {
        options.push("-static".into());
        return (Tool::NeonCxx, options);
    }
    if kernel.spec.backend != Backend::Cuda {
        return (Tool::Cxx, options);
    }
    options.extend(["-lineinfo", "-x", "cu"].map(String::from));
    let mut names = kernel
        .spec
        .flags
        .iter()
        .filter_map(|flag| flag.split('=').next());
    if !names.any(|name| ARCHITECTURE_FLAGS.contains(&name)) {
        let mut architectures = machine.toolchains.architectures();
        if architectures.is_empty() {
            let least = kernel.spec.architecture.unwrap_or(Architecture::HOPPER);
            architectures = BTreeSet::from([least.max(Architecture::HOPPER)]);
        }
        options.extend(architectures.into_iter().map(Architecture::nvcc_flag));
    }
    (Tool::Nvcc, options)
}

fn is_emulated(kernel: &Kernel) -> bool {
    kernel.spec.backend == Backend::Neon && !cfg!(target_arch = "aarch64")
}
