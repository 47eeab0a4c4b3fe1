//! A run's folder: its settings, its log of attempts, and its best kernel. The search is decided by the log alone.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fmt, thread};

use fs_err::os::unix::fs::OpenOptionsExt;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::attempt::Attempt;
use super::settings::{FORMAT, Settings};
use crate::error::{Error, Result};
use crate::fs;

/// Where runs go, under the folder that they are started in.
const RUNS: &str = ".skills/runs";

const SETTINGS_FILE: &str = "run.json";
const LOG_FILE: &str = "log.jsonl";
const STATE_FILE: &str = "state.json";
const SECONDS_FILE: &str = "seconds";
const STOP_FILE: &str = "stop";
const ATTEMPTS_FOLDER: &str = "attempts";

/// How long a process sleeps while it waits for another to take or release a run.
pub(super) const PAUSE: Duration = Duration::from_millis(10);

/// Half a second of pauses, which no `status` holds the lock for.
const CLAIM_TRIES: usize = 50;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum State {
    Running,
    Finished,
    Stopped,
    /// Its process died.
    Interrupted,
    Failed,
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A run's state, with the error if it failed. It is stored as an array of the two.
#[derive(Debug, Deserialize)]
pub(super) struct Progress {
    pub state: State,
    pub error: Option<String>,
}

#[derive(Debug)]
pub(crate) struct Run {
    pub folder: PathBuf,
    pub settings: Settings,
}

impl Run {
    /// Makes a run in `folder`, or else under the next number.
    pub(super) fn create(folder: Option<&Path>, settings: Settings) -> Result<Self> {
        let folder = match folder {
            Some(folder) => empty_folder(folder)?,
            None => numbered_folder(&settings.folder.join(RUNS))?,
        };
        // The agent's command may hold a password, so only the user may read it; saving keeps this mode.
        fs_err::OpenOptions::new()
            .write(true)
            // Of two runs that found one folder empty, this lets only one have it.
            .create_new(true)
            .mode(0o600)
            .open(folder.join(SETTINGS_FILE))?;
        let run = Self { folder, settings };
        run.save()?;
        Ok(run)
    }

    /// Opens a run by its folder, or by its number in the current folder. With no name, the newest.
    pub(crate) fn open(name: Option<&Path>) -> Result<Self> {
        let folder = match name {
            Some(name) => named_run(name)?,
            None => newest_run()?,
        };
        Ok(Self {
            settings: read_settings(&folder.join(SETTINGS_FILE))?,
            folder: std::path::absolute(folder)?,
        })
    }

    pub(super) fn save(&self) -> Result<()> {
        let text = serde_json::to_string_pretty(&self.settings)?;
        self.write(SETTINGS_FILE, text.as_bytes())
    }

    fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        fs::write_atomically(&self.folder.join(name), bytes)
    }

    /// The folder whose skills and settings the run uses, and in which its agent runs.
    pub(super) fn project_folder(&self) -> Result<&Path> {
        let started_in = &self.settings.folder;
        if started_in.is_dir() {
            return Ok(started_in);
        }
        // A project that was moved or renamed has taken its runs along.
        if let Some(runs) = self.folder.parent()
            && runs.ends_with(RUNS)
            && let Some(project) = runs.ancestors().nth(Path::new(RUNS).iter().count())
        {
            return Ok(project);
        }
        let message = format!(
            "the run was started in `{}`, which is gone",
            started_in.display()
        );
        Err(Error::not_found(message).hint(format!("change `folder` in its `{SETTINGS_FILE}`")))
    }

    /// Takes the run for this process, until the result is dropped or the process dies.
    pub(super) fn claim(&self) -> Result<File> {
        let folder = fs_err::File::open(&self.folder)?.into_file();
        // `is_running` holds the lock for an instant, so one refusal proves nothing.
        for _ in 0..CLAIM_TRIES {
            if folder.try_lock().is_ok() {
                return Ok(folder);
            }
            thread::sleep(PAUSE);
        }
        Err(Error::conflict("the run is already going").hint("`skills optimize status` shows it"))
    }

    pub(super) fn is_running(&self) -> bool {
        // Unlike a file of process ids, a lock cannot outlive its process.
        let Ok(folder) = File::open(&self.folder) else {
            return false;
        };
        folder.try_lock_shared().is_err()
    }

    /// Asks the run's process to end, and waits until it has.
    pub(crate) fn stop(&self) -> Result<()> {
        while self.is_running() {
            // A run that is just starting clears this file, so it is written until it is obeyed.
            fs_err::write(self.folder.join(STOP_FILE), "")?;
            thread::sleep(PAUSE);
        }
        Ok(())
    }

    pub(super) fn is_asked_to_stop(&self) -> bool {
        self.folder.join(STOP_FILE).exists()
    }

    pub(super) fn forget_stop(&self) {
        _ = std::fs::remove_file(self.folder.join(STOP_FILE));
    }

    /// A file in an attempt's folder.
    pub(super) fn file(&self, id: usize, name: &str) -> PathBuf {
        self.folder
            .join(ATTEMPTS_FOLDER)
            .join(id.to_string())
            .join(name)
    }

    pub(super) fn kernel_file(&self, id: usize) -> PathBuf {
        self.file(id, &self.settings.file_name("kernel"))
    }

    pub(super) fn kernel(&self, id: usize) -> Result<String> {
        // Whatever bytes an agent once wrote, they must not stop the run from going on.
        let bytes = fs_err::read(self.kernel_file(id))?;
        Ok(String::from_utf8_lossy(&bytes).replace('\0', "\u{FFFD}"))
    }

    pub(super) fn best_file(&self) -> PathBuf {
        self.folder.join(self.settings.file_name("best"))
    }

    /// Copies an attempt's kernel to the best file, unless that holds somebody's own work.
    pub(super) fn publish_best(&self, id: usize) -> Result<()> {
        let kernel = self.kernel_file(id);
        if self.best_file_holds(&kernel) || self.is_best_file_edited() {
            return Ok(());
        }
        let bytes = fs_err::read(kernel)?;
        fs::write_atomically(&self.best_file(), &bytes)
    }

    /// Whether the best file is anything other than our copy of a kernel that the run still has.
    pub(super) fn is_best_file_edited(&self) -> bool {
        let Ok(metadata) = self.best_file().symlink_metadata() else {
            return false;
        };
        // We make no links, and writing through one would change a file elsewhere.
        if !metadata.is_file() {
            return true;
        }
        // The folders are asked, and not the log: a kill can fall between the copy and its line.
        let Ok(attempts) = self.folder.join(ATTEMPTS_FOLDER).read_dir() else {
            return true;
        };
        let name = self.settings.file_name("kernel");
        let is_our_copy = attempts
            .flatten()
            .map(|attempt| attempt.path().join(&name))
            .any(|kernel| self.best_file_holds(&kernel));
        !is_our_copy
    }

    pub(super) fn best_file_holds(&self, kernel: &Path) -> bool {
        let Ok(best) = std::fs::read(self.best_file()) else {
            return false;
        };
        std::fs::read(kernel).is_ok_and(|kernel| kernel == best)
    }

    /// Every finished attempt, in the order in which they finished.
    pub(super) fn attempts(&self) -> Result<Vec<Attempt>> {
        Ok(self
            .read_log()?
            .split(|byte| *byte == b'\n')
            // A line that a kill cut short is no attempt.
            .filter_map(|line| serde_json::from_slice(line).ok())
            .collect())
    }

    pub(super) fn append(&self, attempt: &Attempt) -> Result<()> {
        let mut line = serde_json::to_string(attempt)? + "\n";
        // Joined to a line that was cut short, this one would be lost as well.
        let logged = self.read_log()?;
        if !logged.is_empty() && !logged.ends_with(b"\n") {
            line.insert(0, '\n');
        }
        let mut log = fs_err::OpenOptions::new()
            .create(true)
            .append(true)
            .open(self.folder.join(LOG_FILE))?;
        log.write_all(line.as_bytes())?;
        // An answer has cost the user minutes and money, so it should survive a power cut.
        log.sync_data()?;
        Ok(())
    }

    fn read_log(&self) -> io::Result<Vec<u8>> {
        match fs_err::read(self.folder.join(LOG_FILE)) {
            // The log is made with its first line.
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Vec::new()),
            result => result,
        }
    }

    pub(super) fn progress(&self) -> Progress {
        // The lock is asked first, since a run that ends meanwhile has written its state by then.
        if self.is_running() {
            return Progress {
                state: State::Running,
                error: None,
            };
        }
        match self.read_json::<Progress>(STATE_FILE) {
            Some(progress) if progress.state != State::Running => progress,
            _ => Progress {
                state: State::Interrupted,
                error: None,
            },
        }
    }

    pub(super) fn set_state(&self, state: State, error: Option<&str>) -> Result<()> {
        let json = serde_json::to_vec(&(state, error))?;
        self.write(STATE_FILE, &json)
    }

    /// How long the run has gone on, over all the times that it was resumed.
    pub(super) fn time_used(&self) -> Duration {
        self.read_json(SECONDS_FILE)
            .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
            .unwrap_or_default()
    }

    pub(super) fn set_time_used(&self, time: Duration) -> Result<()> {
        let json = serde_json::to_vec(&time.as_secs_f64())?;
        self.write(SECONDS_FILE, &json)
    }

    fn read_json<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        let bytes = std::fs::read(self.folder.join(name)).ok()?;
        serde_json::from_slice(&bytes).ok()
    }
}

fn named_run(name: &Path) -> Result<PathBuf> {
    // A folder that merely happens to be named `1` must not hide run 1.
    if name.join(SETTINGS_FILE).exists() {
        return Ok(name.to_owned());
    }
    let numbered = Path::new(RUNS).join(name);
    if numbered.is_dir() {
        return Ok(numbered);
    }
    let message = format!("there is no run `{}`", name.display());
    Err(Error::not_found(message).hint("name a run's folder or number"))
}

fn newest_run() -> Result<PathBuf> {
    let runs = Path::new(RUNS);
    let Some(number) = newest(runs) else {
        let error = Error::not_found("there is no run here");
        return Err(error.hint("`skills optimize start` starts one"));
    };
    Ok(runs.join(number.to_string()))
}

fn read_settings(path: &Path) -> Result<Settings> {
    #[derive(Deserialize)]
    struct Version {
        format: u32,
    }
    let text = fs::read_text(path)?;
    // A newer format may not parse at all, so its number is read by itself.
    if let Ok(Version { format }) = serde_json::from_str(&text)
        && format > FORMAT
    {
        let message = format!("`{}` was written by a newer `skills`", path.display());
        return Err(Error::invalid(message).hint("upgrade"));
    }
    serde_json::from_str(&text)
        .map_err(|error| Error::invalid(error).about(format!("`{}`", path.display())))
}

fn empty_folder(folder: &Path) -> Result<PathBuf> {
    fs_err::create_dir_all(folder)?;
    // From now on we write here without asking, so nothing in it may be anyone else's.
    if fs_err::read_dir(folder)?.next().is_some() {
        return Err(
            Error::conflict(format!("`{}` is not empty", folder.display()))
                .hint("name a new folder, or `resume` the run in it"),
        );
    }
    Ok(std::path::absolute(folder)?)
}

fn numbered_folder(runs: &Path) -> Result<PathBuf> {
    fs_err::create_dir_all(runs).map_err(cannot_make_run)?;
    // Someone who wants runs in git will have changed this file.
    let ignore_file = runs.join(".gitignore");
    if ignore_file.symlink_metadata().is_err() {
        fs::write_atomically(&ignore_file, b"*\n")?;
    }
    // The newest run is found by its number, so a deleted run's number is not filled in again.
    let mut number = newest(runs).map_or(0, u64::from);
    loop {
        number += 1;
        let folder = runs.join(number.to_string());
        match fs_err::create_dir(&folder) {
            Ok(()) => return Ok(folder),
            // Another run has started at the same moment.
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            Err(error) => return Err(cannot_make_run(error)),
        }
    }
}

fn cannot_make_run(error: io::Error) -> Error {
    Error::from(error).hint("pass `--run`")
}

fn newest(runs: &Path) -> Option<u32> {
    runs.read_dir()
        .ok()?
        .flatten()
        .filter_map(|child| child.file_name().into_string().ok())
        .filter_map(|name| name.parse().ok())
        .max()
}
