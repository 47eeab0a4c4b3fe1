//! A run's folder: its settings, its log of attempts, and its best kernel. The log is the only state that matters.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::strategy::Strategy;
use crate::error::{Error, Result};
use crate::fixture::{Backend, Dims};
use crate::fs;

pub const FORMAT: u32 = 1;
const RUNS: &str = ".skills/runs";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Settings {
    pub format: u32,
    pub problem: FrozenProblem,
    pub backend: Backend,
    /// The kernel to start from.
    pub seed: Option<String>,
    /// A command for `sh -c`, and the folder that it runs in.
    pub agent: String,
    pub folder: PathBuf,
    pub sop: Option<String>,
    pub variables: BTreeMap<String, String>,
    pub dims: Dims,
    pub fixed_shapes: bool,
    pub strategy: Strategy,
    pub max_attempts: usize,
    pub max_seconds: Option<u64>,
    pub concurrency: usize,
    pub agent_seconds: u64,
    pub kernel_seconds: u64,
}

/// The problem's files as they were when the run started.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FrozenProblem {
    pub name: String,
    /// The fixture's id; nothing for a KernelBench file.
    pub fixture: Option<String>,
    pub files: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Attempt {
    /// Its place in the log. The kernel that the run started from has step 0 and id 0.
    pub step: usize,
    pub parent_id: Option<usize>,
    pub child_id: usize,
    pub compile_ok: Option<bool>,
    pub precision_ok: Option<bool>,
    pub time_ms: Option<f64>,
    pub spread: Option<f64>,
    pub baseline_ms: Option<f64>,
    pub reason: Option<String>,
    /// The agent gave no code.
    pub agent_failed: bool,
    /// It was the best so far when it finished.
    pub improved: bool,
    /// How many failed attempts in a row it is the repair of.
    pub repairs: usize,
    pub round: usize,
    pub island: usize,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Running,
    Finished,
    Stopped,
    /// Its process died.
    Interrupted,
    Failed,
}

#[derive(Debug, Serialize)]
pub struct Status {
    pub state: State,
    pub run: PathBuf,
    pub error: Option<String>,
    pub best: Option<Best>,
    /// The kernel that the run started from.
    pub seed: Option<Attempt>,
    pub attempts: Vec<Attempt>,
}

#[derive(Debug, Serialize)]
pub struct Best {
    pub child_id: usize,
    pub time_ms: f64,
    /// Over the kernel that the run started from, or else over the problem's baseline.
    pub speedup: Option<f64>,
    pub path: PathBuf,
}

#[derive(Debug)]
pub struct Run {
    pub folder: PathBuf,
    pub settings: Settings,
}

impl Run {
    pub fn create(folder: Option<&Path>, settings: Settings) -> Result<Self> {
        let folder = if let Some(folder) = folder {
            if folder
                .read_dir()
                .is_ok_and(|mut entries| entries.next().is_some())
            {
                return Err(Error::new(format!("`{}` is not empty", folder.display()))
                    .hint("name a new folder, or `resume` the run in it"));
            }
            folder.to_owned()
        } else {
            fs::write_atomically(&Path::new(RUNS).join(".gitignore"), b"*\n")?;
            let first = newest().map_or(1, |number| number + 1);
            let mut folders =
                (first..first + 1000).map(|number| Path::new(RUNS).join(number.to_string()));
            folders
                .find(|folder| std::fs::create_dir(folder).is_ok())
                .ok_or_else(|| {
                    Error::new(format!("cannot make a folder in `{RUNS}`")).hint("pass `--run`")
                })?
        };
        let run = Self {
            folder: std::path::absolute(folder)?,
            settings,
        };
        run.save().map(|()| run)
    }

    /// Opens a run by its folder or its number, or the newest.
    pub fn open(name: Option<&Path>) -> Result<Self> {
        let folder = match name {
            Some(name) if name.is_dir() => name.to_owned(),
            Some(name) => Path::new(RUNS).join(name),
            None => Path::new(RUNS).join(
                newest()
                    .ok_or_else(|| {
                        Error::new("there is no run here")
                            .hint("`skills optimize start` starts one")
                    })?
                    .to_string(),
            ),
        };
        let text = fs::read_text(&folder.join("run.json"))
            .map_err(|error| error.hint("name a run's folder or number"))?;
        let settings: Settings = serde_json::from_str(&text)
            .map_err(|error| Error::new(error).about(format!("`{}/run.json`", folder.display())))?;
        if settings.format > FORMAT {
            return Err(Error::new(format!(
                "`{}` was written by a newer `skills`",
                folder.display()
            ))
            .hint("upgrade"));
        }
        Ok(Self {
            folder: std::path::absolute(folder)?,
            settings,
        })
    }

    pub fn save(&self) -> Result<()> {
        fs::write_atomically(
            &self.folder.join("run.json"),
            serde_json::to_string_pretty(&self.settings)?.as_bytes(),
        )
    }

    /// Takes the run for this process, until the result is dropped or the process dies.
    pub(super) fn claim(&self) -> Result<std::fs::File> {
        let file = fs_err::File::open(&self.folder)?.into_file();
        // `status` holds the lock for an instant.
        let is_ours = (0..50).any(|_| {
            file.try_lock()
                .inspect_err(|_| std::thread::sleep(std::time::Duration::from_millis(10)))
                .is_ok()
        });
        is_ours.then_some(file).ok_or_else(|| {
            Error::new("the run is already going").hint("`skills optimize status` shows it")
        })
    }

    pub fn is_running(&self) -> bool {
        std::fs::File::open(&self.folder).is_ok_and(|folder| folder.try_lock_shared().is_err())
    }

    pub fn stop_file(&self) -> PathBuf {
        self.folder.join("stop")
    }

    pub(super) fn file(&self, id: usize, name: &str) -> PathBuf {
        self.folder.join("attempts").join(id.to_string()).join(name)
    }

    pub(super) fn source(&self, id: usize) -> PathBuf {
        self.file(id, &format!("kernel.{}", self.settings.backend.extension()))
    }

    pub(super) fn best_file(&self) -> PathBuf {
        self.folder
            .join(format!("best.{}", self.settings.backend.extension()))
    }

    /// Every finished attempt. A last line that a kill cut short is no attempt.
    pub(super) fn attempts(&self) -> Result<Vec<Attempt>> {
        let path = self.folder.join("log.jsonl");
        let log = if path.exists() {
            fs_err::read(path)?
        } else {
            Vec::new()
        };
        Ok(log
            .split(|byte| *byte == b'\n')
            .filter_map(|line| serde_json::from_slice(line).ok())
            .collect())
    }

    pub(super) fn append(&self, attempt: &Attempt) -> Result<()> {
        let path = self.folder.join("log.jsonl");
        let is_torn =
            std::fs::read(&path).is_ok_and(|log| log.last().is_some_and(|last| *last != b'\n'));
        let mut log = fs_err::OpenOptions::new()
            .create(true)
            .append(true)
            .open(path)?;
        log.write_all(
            format!(
                "{}{}\n",
                if is_torn { "\n" } else { "" },
                serde_json::to_string(attempt)?
            )
            .as_bytes(),
        )?;
        Ok(log.sync_data()?)
    }

    pub(super) fn set_state(&self, state: State, error: Option<&str>) -> Result<()> {
        fs::write_atomically(
            &self.folder.join("state.json"),
            &serde_json::to_vec(&(state, error))?,
        )
    }

    pub fn status(&self) -> Result<Status> {
        let is_running = self.is_running();
        let recorded = std::fs::read(self.folder.join("state.json"))
            .ok()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok());
        let (state, error) = match recorded {
            _ if is_running => (State::Running, None),
            None | Some((State::Running, _)) => (State::Interrupted, None),
            Some(ended) => ended,
        };
        let all = self.attempts()?;
        let seed = all.iter().find(|attempt| attempt.child_id == 0).cloned();
        let best = best(&all).and_then(|best| {
            let (time_ms, before) = (
                best.time_ms?,
                seed.as_ref()
                    .and_then(|seed| seed.time_ms)
                    .or(best.baseline_ms),
            );
            Some(Best {
                child_id: best.child_id,
                time_ms,
                speedup: before.map(|before| before / time_ms),
                path: self.best_file(),
            })
        });
        Ok(Status {
            state,
            run: self.folder.clone(),
            error,
            best,
            seed,
            attempts: all
                .into_iter()
                .filter(|attempt| attempt.child_id > 0)
                .collect(),
        })
    }
}

impl Attempt {
    /// Whether it is faster than `other` by more than the noise of both measurements.
    pub(super) fn beats(&self, other: &Self) -> bool {
        /// Two runs of one kernel differ by about this much, however steady each looks.
        const LEAST_NOISE: f64 = 0.03;
        let noise =
            (2.0 * (self.spread.unwrap_or(0.0) + other.spread.unwrap_or(0.0))).max(LEAST_NOISE);
        self.time_ms.is_some_and(|time| {
            other
                .time_ms
                .is_none_or(|other| time * (1.0 + noise) < other)
        })
    }
}

pub(super) fn best(attempts: &[Attempt]) -> Option<&Attempt> {
    attempts.iter().rfind(|attempt| attempt.improved)
}

fn newest() -> Option<u32> {
    std::fs::read_dir(RUNS)
        .ok()?
        .flatten()
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .max()
}
