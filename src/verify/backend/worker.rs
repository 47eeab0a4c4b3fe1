//! A Python process that imports torch or Triton once, and then forks for each job.

use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Mutex;

use serde::Deserialize;
use serde_json::Value;

use super::{describe, drive};
use crate::cache::{Bucket, Entry};
use crate::error::{Error, Result};
use crate::process::{self, Group};
use crate::verify::Judge;
use crate::verify::toolchain::{Tool, confined};

const MODULES: [(&str, &str); 7] = [
    ("worker.py", include_str!("../drivers/worker.py")),
    ("tensors.py", include_str!("../drivers/tensors.py")),
    ("problem.py", include_str!("../drivers/problem.py")),
    ("candidate.py", include_str!("../drivers/candidate.py")),
    ("standins.py", include_str!("../drivers/standins.py")),
    ("extensions.py", include_str!("../drivers/extensions.py")),
    ("lowering.py", include_str!("../drivers/lowering.py")),
];

/// What a worker has imported.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(in crate::verify) enum Role {
    /// Torch, and Triton if it is installed: for the GPU if there is one, else as an interpreter.
    Run,
    /// The same, with the interpreter even though there is a GPU.
    Interpret,
    /// Triton alone, as a compiler.
    Lower,
    LowerForAscend,
}

#[derive(Debug, Clone, Deserialize)]
pub(in crate::verify) struct Abilities {
    pub gpu: bool,
    pub torch: Option<String>,
    pub triton: Option<String>,
}

pub(in crate::verify) struct Worker {
    pub abilities: Abilities,
    python: PathBuf,
    arguments: [String; 3],
    process: Mutex<Child>,
    _group: Group,
    triton_cache: Entry,
}

impl Worker {
    pub(in crate::verify) fn start(judge: &Judge, role: Role) -> Result<Self> {
        let (tool, name) = match role {
            Role::Run | Role::Interpret => (Tool::Python, "run"),
            Role::Lower => (Tool::Python, "triton"),
            Role::LowerForAscend => (Tool::AscendPython, "ascend"),
        };
        let (python, folder) = (judge.toolchains.find(tool)?, judge.folder()?.keep());
        MODULES
            .iter()
            .try_for_each(|(file, text)| fs_err::write(folder.join(file), text))?;
        let device = if role == Role::Run && judge.toolchains.has_gpu() {
            "gpu"
        } else {
            "cpu"
        };
        let arguments =
            [&*folder.join("worker.py").to_string_lossy(), name, device].map(str::to_owned);
        let (group, log) = (Group::new()?, folder.join("log"));
        let mut command = confined(&python, &folder);
        let triton_cache = judge.cache(Bucket::Triton, &python.to_string_lossy())?;
        let output = folder.join("output");
        configure(judge, &python, &triton_cache, &mut command);
        command
            .args(&arguments)
            .stdin(Stdio::piped())
            .stdout(fs_err::File::create(&output)?.into_file())
            .stderr(fs_err::File::create(&log)?.into_file());
        let mut child = group.spawn(&mut command)?;
        // An import can hang, as on a dead network disk, so the greeting is waited for like any other work.
        let ending = process::watch(
            &[&output, &log],
            super::BUILD_LIMIT,
            &judge.cancellation,
            || match read_greeting(&output) {
                Some(_) => Ok(Some(ExitStatus::default())),
                None => Ok(child.try_wait()?),
            },
        )?;
        let Some(abilities) = read_greeting(&output) else {
            let cause = process::tail(&log);
            return Err(tool.lacking(format!(
                "`{}` cannot run kernels: {}",
                python.display(),
                cause.lines().last().unwrap_or(&format!("it {ending}"))
            )));
        };
        Ok(Self {
            abilities,
            python,
            arguments,
            process: Mutex::new(child),
            _group: group,
            triton_cache,
        })
    }

    /// Text that differs between any two workers whose extensions could differ.
    pub(super) fn identity(&self) -> String {
        format!("{} {:?}", self.python.display(), self.abilities)
    }

    /// Runs a job in `folder`, and says how it ended if not well.
    pub(in crate::verify) fn run(
        &self,
        judge: &Judge,
        job: &Value,
        folder: &Path,
    ) -> Result<Option<String>> {
        let (group, log, status) = (Group::new()?, folder.join("log"), folder.join("status"));
        _ = std::fs::remove_file(&status);
        fs_err::write(folder.join("job.json"), job.to_string())?;
        let lost = || Error::tool("the Python worker has died");
        let request = serde_json::json!({"folder": folder.to_string_lossy(), "group": group.id()});
        writeln!(
            self.process
                .lock()
                .map_err(|_| lost())?
                .stdin
                .as_ref()
                .ok_or_else(lost)?,
            "{request}"
        )?;
        // Building an extension takes far longer than any kernel should.
        let limit = if job["text"]
            .as_str()
            .is_some_and(|text| text.contains("load_inline"))
        {
            judge.options.timeout + super::BUILD_LIMIT / 4
        } else {
            judge.options.timeout
        };
        let ending =
            process::watch(
                &[&log],
                limit,
                &judge.cancellation,
                || match std::fs::read_to_string(&status) {
                    Ok(status) => Ok(status.parse().ok().map(ExitStatus::from_raw)),
                    Err(_) => self
                        .process
                        .lock()
                        .map_err(|_| lost())?
                        .try_wait()?
                        .map_or(Ok(None), |_| Err(lost())),
                },
            )?;
        Ok(describe(ending, &log))
    }

    /// Runs a job in a new process under `wrapper`, which cannot follow a fork.
    pub(super) fn run_wrapped(
        &self,
        judge: &Judge,
        job: &Value,
        folder: &Path,
        wrapper: &[String],
    ) -> Result<Option<String>> {
        fs_err::write(folder.join("job.json"), job.to_string())?;
        let words = [
            wrapper,
            &[self.python.to_string_lossy().into_owned()],
            &self.arguments,
            &["once".into()],
        ]
        .concat();
        drive(judge, &words, folder, |command| {
            configure(
                judge,
                &self.python,
                &self.triton_cache,
                command.env("PYTORCH_NO_CUDA_MEMORY_CACHING", "1"),
            );
        })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        if let Ok(child) = self.process.get_mut() {
            _ = child.kill();
            _ = child.wait();
        }
    }
}

fn read_greeting(output: &Path) -> Option<Abilities> {
    let bytes = std::fs::read(output).ok()?;
    // A library may print something of its own while it is imported.
    bytes
        .split(|byte| *byte == b'\n')
        .find_map(|line| serde_json::from_slice(line).ok())
}

fn configure(judge: &Judge, python: &Path, triton_cache: &Entry, command: &mut Command) {
    // `load_inline` looks for `ninja` on the PATH, and packages of a user's own are found through the home folder.
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = python
        .parent()
        .map(Path::to_owned)
        .into_iter()
        .chain(std::env::split_paths(&path));
    command.env("PATH", std::env::join_paths(folders).unwrap_or_default());
    command.envs(
        crate::fs::home()
            .ok()
            .map(|home| ("PYTHONUSERBASE", home.join(".local"))),
    );
    command.env("TRITON_CACHE_DIR", triton_cache.path());
    command.envs(
        judge
            .toolchains
            .find(Tool::Cxx)
            .ok()
            .map(|compiler| ("CXX", compiler)),
    );
}
