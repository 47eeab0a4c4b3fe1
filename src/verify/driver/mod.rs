//! The line to a driver: a child process that runs a kernel or a reference, and does only what it is asked.
//!
//! Requests go over a socket, and tensors through the [`window`].

pub(super) mod protocol;
pub(super) mod window;
pub(super) mod worker;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use memmap2::MmapMut;
use sendfd::SendWithFd;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::TempDir;

use self::protocol::{Reply, Trouble, TroubleKind};
use super::backend::extension::Extensions;
use super::machine::Machine;
use super::sandbox::{Access, Excess, MemoryWatch};
use super::stop::Stop;
use crate::cache::Entry;
use crate::error::Result;
use crate::fs::MIB;
use crate::process::{self, Cancellation, Ending, Group};

/// How often a wait looks up, to see whether the driver is still there.
const GLANCE: Duration = Duration::from_millis(20);
/// A driver that has hung up is gone within this, even with a GPU to let go of.
const EXIT_LIMIT: Duration = Duration::from_secs(20);
/// No reply comes near this. It bounds what a kernel that writes to the socket can make us hold.
const REPLY_LIMIT: u64 = 64 << 20;
pub(super) const BUILD_LIMIT: Duration = Duration::from_mins(10);

pub(super) struct Driver<'a> {
    machine: &'a Machine,
    /// Declared before `extensions` and `folder`, so that it ends before they go.
    process: Process,
    socket: BufReader<UnixStream>,
    window: MmapMut,
    /// How long one request may take, not counting compilers.
    pub timeout: Duration,
    pub memory: MemoryWatch,
    /// Ends the wait for this driver alone.
    pub dismissal: Cancellation,
    extensions: Option<Extensions<'a>>,
    /// What Triton and Inductor compile for it, which must not be evicted while it runs.
    compiled: Option<Entry>,
    folder: Folder,
}

/// A driver's files. Only `home` is its own, so it cannot put a link in the place of the others.
struct Folder(TempDir);

impl Folder {
    fn new(machine: &Machine) -> Result<Self> {
        let folder = Self(machine.folder()?);
        fs_err::create_dir(folder.home())?;
        fs_err::write(folder.log(), "")?;
        Ok(folder)
    }

    fn home(&self) -> PathBuf {
        self.0.path().join("home")
    }

    fn log(&self) -> PathBuf {
        self.0.path().join("log")
    }

    fn status(&self) -> PathBuf {
        self.0.path().join("status")
    }

    fn add_to(&self, access: Access) -> Access {
        // A kernel may open its log again, as `/dev/stdout`.
        access.writing(&self.home()).writing(&self.log())
    }
}

struct Process {
    group: Option<Group>,
    /// Nothing if a worker has forked it. The worker then writes its status to a file.
    child: Option<Child>,
}

impl<'a> Driver<'a> {
    /// `command` is given the folder that the driver runs in.
    pub(super) fn spawn(
        machine: &'a Machine,
        timeout: Duration,
        access: Access,
        command: impl FnOnce(&Path) -> Command,
    ) -> Result<Self> {
        Self::start(machine, timeout, |folder, group, socket| {
            // A file, unlike a pipe, needs no reader, and no grandchild can keep us waiting for its end.
            let log = File::options().append(true).open(folder.log())?;
            let mut command = command(&folder.home());
            machine
                .sandbox
                .confine(&mut command, &folder.add_to(access))?;
            command
                .stdin(OwnedFd::from(socket))
                .stdout(log.try_clone()?)
                .stderr(log);
            Ok(Some(group.spawn(&mut command)?))
        })
    }

    fn start(
        machine: &'a Machine,
        timeout: Duration,
        launch: impl FnOnce(&Folder, &Group, UnixStream) -> Result<Option<Child>>,
    ) -> Result<Self> {
        let folder = Folder::new(machine)?;
        let (ours, theirs) = UnixStream::pair()?;
        let memory = window::create()?;
        ours.send_with_fd(b"\n", &[memory.as_raw_fd()])?;
        ours.set_read_timeout(Some(GLANCE))?;
        let group = Group::new()?;
        let child = launch(&folder, &group, theirs)?;
        Ok(Self {
            machine,
            memory: MemoryWatch::new(machine.sandbox, group.id()),
            process: Process {
                group: Some(group),
                child,
            },
            socket: BufReader::new(ours),
            window: window::map(&memory)?,
            timeout,
            dismissal: Cancellation::default(),
            extensions: None,
            compiled: None,
            folder,
        })
    }

    pub(super) fn ask<T: DeserializeOwned>(&mut self, request: &impl Serialize) -> Result<T, Stop> {
        self.send(request)?;
        let reply = self.reply();
        let has_answered = match &reply {
            Err(Stop::Trouble(trouble)) => trouble.kind != TroubleKind::TimedOut,
            other => other.is_ok(),
        };
        // Another driver of the same kernel, such as the profiler's, waits for the builds while this one lives.
        if has_answered && let Some(extensions) = &mut self.extensions {
            extensions.close();
        }
        reply
    }

    /// Waits until the request that was sent has been done.
    fn reply<T: DeserializeOwned>(&mut self) -> Result<T, Stop> {
        self.memory.is_compiling = false;
        loop {
            let limit = if self.memory.is_compiling {
                BUILD_LIMIT
            } else {
                self.timeout
            };
            let line = self.receive(limit)?;
            let Ok(reply) = serde_json::from_slice(&line) else {
                return Err(trouble(TroubleKind::Ended, "broke the line to the judge"));
            };
            match reply {
                Reply::Done(value) => return Ok(value),
                Reply::Trouble(trouble) => return Err(Stop::Trouble(trouble)),
                Reply::Compiling => self.memory.is_compiling = true,
                Reply::Running => self.memory.is_compiling = false,
                Reply::WantsBuilds => {
                    let folder = match &mut self.extensions {
                        Some(extensions) => extensions.folder()?,
                        None => self.folder.home(),
                    };
                    self.send(&folder)?;
                }
            }
        }
    }

    /// For a request that has no answer but that it is done.
    pub(super) fn tell(&mut self, request: &impl Serialize) -> Result<(), Stop> {
        self.ask(request)
    }

    /// The file with all that the driver and its kernel have printed.
    pub(super) fn log(&self) -> PathBuf {
        self.folder.log()
    }

    /// Kills the driver, and gives up what it has locked.
    pub(super) fn end(&mut self) {
        drop(self.process.group.take());
        self.extensions = None;
    }

    /// Lets the driver end by itself, as a tool around it needs to give its report.
    pub(super) fn hang_up(&mut self) -> Result<Ending> {
        _ = self.socket.get_ref().shutdown(std::net::Shutdown::Write);
        let log = self.log();
        let machine = self.machine;
        process::watch(&[&log], EXIT_LIMIT, &machine.cancellation, || self.status())
    }

    fn send(&mut self, message: &impl Serialize) -> Result<(), Stop> {
        let mut line = serde_json::to_vec(message)?;
        line.push(b'\n');
        match self.socket.get_mut().write_all(&line) {
            Ok(()) => Ok(()),
            Err(_) => Err(self.ending()),
        }
    }

    fn receive(&mut self, limit: Duration) -> Result<Vec<u8>, Stop> {
        let start = Instant::now();
        let mut line = Vec::new();
        loop {
            self.machine.cancellation.check()?;
            self.dismissal.check()?;
            let room = REPLY_LIMIT - line.len() as u64;
            match self.socket.by_ref().take(room).read_until(b'\n', &mut line) {
                Ok(_) if line.ends_with(b"\n") => break,
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                _ => return Err(self.ending()),
            }
            self.check_limits()?;
            if start.elapsed() > limit {
                return Err(trouble(TroubleKind::TimedOut, Ending::TimedOut(limit)));
            }
        }
        self.check_limits()?;
        Ok(line)
    }

    fn check_limits(&mut self) -> Result<(), Stop> {
        if process::is_too_large(&self.log()) {
            return Err(trouble(TroubleKind::Ended, Ending::TooMuchOutput));
        }
        let Some(excess) = self.memory.excess() else {
            return Ok(());
        };
        // It would go on growing while its verdict is worded.
        self.end();
        Err(match excess {
            Excess::ForProblem(limit) => Stop::Trouble(Trouble {
                kind: TroubleKind::Ended,
                message: format!(
                    "held more than {} MiB of memory, far beyond what the problem needs; look for a leak",
                    limit / MIB
                ),
                check: Some("too much memory".to_owned()),
            }),
            Excess::ForMachine(limit) => trouble(
                TroubleKind::OutOfMemory,
                format!(
                    "it held more than {} MiB, which is most of this machine's",
                    limit / MIB
                ),
            ),
        })
    }

    /// Why the line has closed.
    fn ending(&mut self) -> Stop {
        match self.hang_up() {
            Err(error) => Stop::Broken(error),
            // Nothing of ours has sent that signal yet, so it came from the system, which was short of memory.
            Ok(Ending::Exited(status)) if status.signal() == Some(libc::SIGKILL) => {
                trouble(TroubleKind::OutOfMemory, "the system killed its process")
            }
            Ok(ending @ Ending::Exited(status)) if !status.success() => {
                trouble(TroubleKind::Ended, ending)
            }
            Ok(_) => trouble(TroubleKind::Ended, "ended its process early"),
        }
    }

    fn status(&mut self) -> Result<Option<ExitStatus>> {
        if let Some(child) = &mut self.process.child {
            return Ok(child.try_wait()?);
        }
        let written = std::fs::read_to_string(self.folder.status()).unwrap_or_default();
        Ok(written.parse().ok().map(ExitStatus::from_raw))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        drop(self.group.take());
        if let Some(mut child) = self.child.take() {
            // It may have left the group.
            _ = child.kill();
            // Letting go of a GPU takes a process a good part of a second, which nobody need wait for.
            std::thread::spawn(move || child.wait());
        }
    }
}

fn trouble(kind: TroubleKind, message: impl std::fmt::Display) -> Stop {
    Stop::Trouble(Trouble {
        kind,
        message: message.to_string(),
        check: None,
    })
}
