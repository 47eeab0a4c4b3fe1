//! Child processes that cannot outlive us, run for ever, or fill the disk.

use std::io::{Read, Seek, SeekFrom};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{env, fmt};

use crate::error::{Error, Result};
use crate::fs::MIB;

const OUTPUT_LIMIT: u64 = 8 * MIB;

/// A process group that is killed when this is dropped, or when our own process dies in any way.
///
/// Its leader is a shell that waits on a pipe from us. The kernel closes the pipe even after `kill -9`.
#[derive(Debug)]
pub struct Group {
    leader: Child,
}

impl Group {
    pub fn new() -> Result<Self> {
        let mut watchdog = Command::new("/bin/sh");
        watchdog
            .args(["-c", "read _; kill -KILL 0"])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        Ok(Self {
            leader: watchdog.process_group(0).spawn()?,
        })
    }

    pub fn id(&self) -> i32 {
        self.leader.id().cast_signed()
    }

    pub fn spawn(&self, command: &mut Command) -> Result<Child> {
        let spawned = command.process_group(self.id()).spawn();
        spawned.map_err(|error| {
            Error::new(error).about(format!("cannot run `{}`", command.get_program().display()))
        })
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        _ = rustix::process::kill_process_group(
            rustix::process::Pid::from_child(&self.leader),
            rustix::process::Signal::KILL,
        );
        _ = self.leader.wait();
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Exited(ExitStatus),
    TimedOut(Duration),
    Flooded,
}

impl Ending {
    pub fn is_success(self) -> bool {
        matches!(self, Self::Exited(status) if status.success())
    }
}

impl fmt::Display for Ending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::TimedOut(limit) => write!(f, "timed out after {} s", limit.as_secs()),
            Self::Flooded => write!(f, "printed more than {} MiB of output", OUTPUT_LIMIT / MIB),
            Self::Exited(status) => match (status.signal(), status.code()) {
                (Some(11), _) => f.write_str("crashed with a segmentation fault"),
                (Some(_), _) => write!(f, "crashed with {status}"),
                (_, code) => write!(f, "exited with status {}", code.unwrap_or_default()),
            },
        }
    }
}

/// Runs a command in a group of its own, with its output and errors in `log`.
pub fn run(command: &mut Command, log: &Path, limit: Duration) -> Result<Ending> {
    let file = fs_err::File::create(log)?.into_file();
    supervise(
        command
            .stdin(Stdio::null())
            .stdout(file.try_clone()?)
            .stderr(file),
        &[log],
        limit,
    )
}

/// Runs a command whose output has already been sent to `logs`.
pub fn supervise(command: &mut Command, logs: &[&Path], limit: Duration) -> Result<Ending> {
    let group = Group::new()?;
    let mut child = group.spawn(command)?;
    let ending = watch(logs, limit, || Ok(child.try_wait()?));
    drop(group);
    _ = child.kill();
    child.wait()?;
    ending
}

/// Waits until `poll` gives a status, the time is up, or a log grows too large.
pub fn watch(
    logs: &[&Path],
    limit: Duration,
    mut poll: impl FnMut() -> Result<Option<ExitStatus>>,
) -> Result<Ending> {
    let start = Instant::now();
    loop {
        if IS_CANCELLED.load(Ordering::Relaxed) {
            return Err(Error::new("the work was cancelled"));
        }
        let status = poll()?;
        if logs
            .iter()
            .any(|log| log.metadata().is_ok_and(|log| log.len() > OUTPUT_LIMIT))
        {
            return Ok(Ending::Flooded);
        }
        match status {
            Some(status) => return Ok(Ending::Exited(status)),
            None if start.elapsed() > limit => return Ok(Ending::TimedOut(limit)),
            None => {
                std::thread::sleep(
                    (start.elapsed() / 20)
                        .clamp(Duration::from_micros(200), Duration::from_millis(10)),
                );
            }
        }
    }
}

static IS_CANCELLED: AtomicBool = AtomicBool::new(false);

/// Ends every child that is being waited for, now or later.
pub fn cancel_all() {
    IS_CANCELLED.store(true, Ordering::Relaxed);
}

/// The last lines of a log.
pub fn tail(log: &Path) -> String {
    let read = || {
        let (mut file, mut bytes) = (std::fs::File::open(log)?, Vec::new());
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(2000)))?;
        file.read_to_end(&mut bytes).map(|_| bytes)
    };
    String::from_utf8_lossy(&read().unwrap_or_default())
        .trim()
        .to_owned()
}

/// Finds a program as the shell would.
pub fn which(program: &Path) -> Option<PathBuf> {
    if program.components().count() > 1 {
        return std::path::absolute(program)
            .ok()
            .filter(|path| path.is_file());
    }
    env::split_paths(&env::var_os("PATH")?)
        .filter(|folder| folder.is_absolute())
        .map(|folder| folder.join(program))
        .find(|path| path.is_file())
}

static SCRATCH_FOLDERS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// A temporary folder that [`remove_scratch`] also knows of.
pub fn scratch() -> Result<tempfile::TempDir> {
    let folder = tempfile::Builder::new().prefix("skills-").tempdir()?;
    SCRATCH_FOLDERS
        .lock()
        .into_iter()
        .for_each(|mut folders| folders.push(folder.path().to_owned()));
    Ok(folder)
}

/// Removes the temporary folders, for a process that is about to exit without unwinding.
pub fn remove_scratch() {
    SCRATCH_FOLDERS
        .lock()
        .iter()
        .flat_map(|folders| folders.iter())
        .for_each(|folder| _ = std::fs::remove_dir_all(folder));
}
