//! A Python process that imports torch and Triton once, and then forks a driver for each problem and each kernel.

use std::ffi::OsString;
use std::io::Read;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::time::Duration;

use sendfd::SendWithFd;
use serde::Deserialize;

use super::protocol::UserFile;
use super::{BUILD_LIMIT, Driver};
use crate::cache::{Bucket, Entry};
use crate::error::{Error, Result};
use crate::fixture::Architecture;
use crate::process::{self, Group};
use crate::verify::backend::Errand;
use crate::verify::backend::extension::Extensions;
use crate::verify::machine::Machine;
use crate::verify::sandbox::{Access, Guest};
use crate::verify::toolchain::{Tool, confined};
use crate::{fs, text};

/// The name under which the drivers are imported. No module of a user's is likely to have it.
const PACKAGE: &str = "skills_drivers";

// `FILES`: each Python file of the drivers, by its path in the package.
include!(concat!(env!("OUT_DIR"), "/drivers.rs"));

/// What Triton's kernels run on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::verify) enum Device {
    Gpu,
    StandIn,
}

#[derive(Debug, Clone, Deserialize)]
pub(in crate::verify) struct Abilities {
    pub gpu: bool,
    pub torch: String,
    pub triton: Option<String>,
}

pub(in crate::verify) struct Worker {
    pub abilities: Abilities,
    launcher: Launcher,
    control: UnixStream,
    process: Child,
    _group: Group,
}

/// All that it takes to start the drivers' Python.
struct Launcher {
    python: PathBuf,
    /// Holds the package. It is in the cache, so that Python keeps its bytecode.
    package: Entry,
    /// Triton's cache for the worker itself, which runs no stranger's code. Each driver starts with a copy.
    kernels: Entry,
    device: Device,
}

impl Worker {
    pub(in crate::verify) fn start(machine: &Machine, device: Device) -> Result<Self> {
        let python = machine.toolchains.find(Tool::Python)?;
        let launcher = Launcher {
            package: machine.cache(
                Bucket::Build,
                &text::sha256(FILES.iter().map(|(_, text)| text)),
            )?,
            kernels: machine.cache(Bucket::Triton, &format!("worker {}", python.display()))?,
            python,
            device,
        };
        write_package(launcher.package.path())?;
        let folder = machine.folder()?.keep();
        let log = folder.join("log");
        let file = fs_err::File::create(&log)?.into_file();
        let (mut control, theirs) = UnixStream::pair()?;
        let group = Group::new()?;
        let mut command = launcher.command(machine, &[], &folder, launcher.kernels.path());
        command
            .stdin(OwnedFd::from(theirs))
            .stdout(file.try_clone()?)
            .stderr(file);
        let mut process = group.spawn(&mut command)?;

        // An import can hang, as on a dead network disk, so the greeting is waited for like any other work.
        control.set_nonblocking(true)?;
        let mut greeting = Vec::new();
        let ending = process::watch(&[&log], BUILD_LIMIT, &machine.cancellation, || {
            _ = control.read_to_end(&mut greeting);
            if greeting.ends_with(b"\n") {
                return Ok(Some(ExitStatus::default()));
            }
            Ok(process.try_wait()?)
        })?;
        control.set_nonblocking(false)?;
        let Ok(abilities) = serde_json::from_slice(&greeting) else {
            let printed = process::tail(&log);
            let cause = printed
                .lines()
                .last()
                .map_or(format!("it {ending}"), str::to_owned);
            let python = launcher.python.display();
            return Err(Tool::Python.lacking(format!("`{python}` cannot run kernels: {cause}")));
        };
        Ok(Self {
            abilities,
            launcher,
            control,
            process,
            _group: group,
        })
    }

    /// Starts a driver that is to import `files`, and no other code of a user's.
    pub(in crate::verify) fn fork<'a>(
        &self,
        machine: &'a Machine,
        errand: Errand,
        files: &[&UserFile],
        timeout: Duration,
    ) -> Result<Driver<'a>> {
        let caches = self.caches(machine, files)?;
        let module = match errand {
            Errand::Reference => "problem",
            Errand::Judged | Errand::Staggered | Errand::Scout => "candidate",
        };
        let driver = Driver::start(machine, timeout, |folder, group, socket| {
            let access = folder.add_to(caches.access(Guest::Python));
            let rules = machine.sandbox.rules(&access)?;
            let request = serde_json::json!({
                "home": folder.home(),
                "log": folder.log(),
                "status": folder.status(),
                "compiled": caches.compiled.path(),
                "group": group.id(),
                "role": module,
                "variables": errand.variables(),
                "rules": rules,
            });
            let ruleset = rules.into_ruleset();
            let mut descriptors = vec![socket.as_raw_fd()];
            if let Some(ruleset) = &ruleset {
                descriptors.push(ruleset.as_raw_fd());
            }
            self.control
                .send_with_fd(request.to_string().as_bytes(), &descriptors)
                .map_err(|_| Error::tool("the Python worker has died"))?;
            Ok(None)
        })?;
        Ok(caches.give_to(driver))
    }

    /// Starts a kernel's driver in a new process under `wrapper`, which cannot follow a fork.
    pub(in crate::verify) fn spawn_under<'a>(
        &self,
        machine: &'a Machine,
        wrapper: &[OsString],
        files: &[&UserFile],
        timeout: Duration,
    ) -> Result<Driver<'a>> {
        let caches = self.caches(machine, files)?;
        let driver = Driver::spawn(machine, timeout, caches.access(Guest::Tool), |folder| {
            let compiled = caches.compiled.path();
            let mut command = self.launcher.command(machine, wrapper, folder, compiled);
            // Torch's own allocator would hide an overrun inside one of its blocks.
            command
                .arg("once")
                .env("PYTORCH_NO_CUDA_MEMORY_CACHING", "1");
            command
        })?;
        Ok(caches.give_to(driver))
    }

    fn caches<'a>(&self, machine: &'a Machine, files: &[&UserFile]) -> Result<Caches<'a>> {
        let mut key = format!("{} {:?}", self.launcher.python.display(), self.abilities);
        for file in files {
            // The same text in another folder imports other neighbours. A built-in fixture has no folder.
            let folder = fs::folder_of(Path::new(&file.path)).canonicalize().ok();
            key += &text::sha256([&format!("{folder:?}"), &file.text]);
        }
        Ok(Caches {
            compiled: machine.cache(Bucket::Triton, &key)?,
            extensions: Extensions::new(machine, &key)?,
        })
    }
}

/// The parts of the cache that a driver writes. It could leave anything there, so only the same code ever loads them.
struct Caches<'a> {
    compiled: Entry,
    extensions: Extensions<'a>,
}

impl<'a> Caches<'a> {
    fn access(&self, guest: Guest) -> Access {
        Access::of(guest)
            .writing(self.compiled.path())
            .writing(&self.extensions.writable())
    }

    fn give_to(self, mut driver: Driver<'a>) -> Driver<'a> {
        driver.compiled = Some(self.compiled);
        driver.extensions = Some(self.extensions);
        driver
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

impl Launcher {
    fn command(
        &self,
        machine: &Machine,
        wrapper: &[OsString],
        folder: &Path,
        compiled: &Path,
    ) -> Command {
        let mut command = confined(wrapper, &self.python, folder);
        let start = format!(
            "import sys; sys.path[0] = sys.argv.pop(1); import {PACKAGE}.worker as w; w.main()"
        );
        command.arg("-c").arg(start).arg(self.package.path());
        command.arg(match self.device {
            Device::Gpu => "gpu",
            Device::StandIn => "stand-in",
        });

        // `load_inline` looks for `ninja` on the PATH.
        let path = std::env::var_os("PATH").unwrap_or_default();
        let beside = self.python.parent().map(Path::to_owned);
        let folders = beside.into_iter().chain(std::env::split_paths(&path));
        command.env("PATH", std::env::join_paths(folders).unwrap_or_default());
        // The packages of a user's own are found through the home folder, which a kernel does not see.
        if let Ok(home) = fs::home() {
            command.env("PYTHONUSERBASE", home.join(".local"));
        }
        command.env("TRITON_CACHE_DIR", compiled);
        command.env("TORCHINDUCTOR_CACHE_DIR", compiled.join("inductor"));
        if let Ok(compiler) = machine.toolchains.find(Tool::Cxx) {
            command.env("CXX", compiler);
        }
        let architectures = machine.toolchains.architectures();
        if !architectures.is_empty() && std::env::var_os("TORCH_CUDA_ARCH_LIST").is_none() {
            let names: Vec<_> = architectures
                .into_iter()
                .map(Architecture::torch_name)
                .collect();
            command.env("TORCH_CUDA_ARCH_LIST", names.join(";"));
        }
        command
    }
}

/// Puts the drivers' package in a folder. Files that are already right are left alone, and so is their bytecode.
pub(in crate::verify) fn write_package(folder: &Path) -> Result<()> {
    for (name, text) in FILES {
        let path = folder.join(PACKAGE).join(name);
        if !std::fs::read(&path).is_ok_and(|bytes| bytes == text.as_bytes()) {
            fs::write_atomically(&path, text.as_bytes())?;
        }
    }
    Ok(())
}
