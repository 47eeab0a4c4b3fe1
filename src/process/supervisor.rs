//! Runs a user's shell command so that everything it starts ends with it, and with us.
//!
//! A process group is not enough: `timeout`, `setsid` and most agents' tools leave theirs. So a copy of
//! this program stands between us and the command. Linux hands it every orphan below it, and it kills them
//! all when the command ends or its pipe from us closes. Other systems get only the process group.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use rustix::process::{Pid, Signal, WaitOptions, kill_process, wait, waitpid};

use super::{Cancellation, Ending, Group, LONGEST_PAUSE, watch};
use crate::error::{Error, Result};

/// The hidden command that runs [`serve`].
pub(crate) const COMMAND: &str = "supervise";

/// A shell reports a child that a signal killed as this plus the signal's number.
const SIGNAL_STATUS: i32 = 128;

/// A command for `sh -c`, with the files that stand for its three streams.
#[derive(Debug)]
pub(crate) struct Script<'a> {
    pub text: &'a str,
    pub folder: &'a Path,
    pub variables: &'a [(&'a str, String)],
    pub input: &'a Path,
    pub output: &'a Path,
    pub errors: &'a Path,
}

impl Script<'_> {
    /// Returns only when the command and all that it started are gone.
    pub(crate) fn run(&self, limit: Duration, cancellation: &Cancellation) -> Result<Ending> {
        let output = fs_err::File::create(self.output)?;
        let errors = fs_err::File::create(self.errors)?;
        let mut supervisor = Command::new(own_program()?)
            // Without the `--`, a command that starts with a hyphen would be read as our flag.
            .args([COMMAND, "--"])
            // Its standard input is the pipe from us, so it opens the command's input itself.
            .arg(std::path::absolute(self.input)?)
            .arg(self.text)
            .current_dir(self.folder)
            .envs(self.variables.iter().cloned())
            .stdin(Stdio::piped())
            .stdout(output.into_file())
            .stderr(errors.into_file())
            // A signal to our own group must not take the supervisor with it.
            .process_group(0)
            .spawn()
            .map_err(|error| {
                Error::io(error).about(format!(
                    "cannot run a command in `{}`",
                    self.folder.display()
                ))
            })?;
        let logs = [self.output, self.errors];
        let ending = watch(&logs, limit, cancellation, || Ok(supervisor.try_wait()?));
        // Closing the pipe is the order to end, just as if we had died.
        drop(supervisor.stdin.take());
        supervisor.wait()?;
        ending
    }
}

fn own_program() -> io::Result<PathBuf> {
    // This link still works after an upgrade has replaced the file. It also gives the supervisor
    // another name, so that `killall -9 skills` leaves it to clear up.
    let link = Path::new("/proc/self/exe");
    if link.exists() {
        return Ok(link.to_owned());
    }
    std::env::current_exe()
}

/// The supervisor's side. Gives the status to exit with, which is the command's own.
pub(crate) fn serve(input: &Path, script: &str) -> Result<i32> {
    #[cfg(target_os = "linux")]
    {
        use rustix::process::{getpid, set_child_subreaper};
        // Orphans would otherwise pass to `init`, where we could not tell them from others.
        set_child_subreaper(Some(getpid())).map_err(Error::io)?;
    }

    let (order_to_end, orders) = mpsc::channel();
    // Killed by a signal, the supervisor would leave the orphans behind, so a signal is an order too.
    let on_signal = order_to_end.clone();
    ctrlc::set_handler(move || _ = on_signal.send(())).map_err(Error::io)?;
    std::thread::spawn(move || {
        // Nothing is ever written to the pipe, so this returns only when it closes.
        _ = io::copy(&mut io::stdin(), &mut io::sink());
        _ = order_to_end.send(());
    });

    // The group still ends most commands if the supervisor itself is killed.
    let group = Group::new()?;
    let input = fs_err::File::open(input)?;
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script]).stdin(input.into_file());
    let shell = group.spawn(&mut command)?;
    let shell = Pid::from_child(&shell);

    let status = loop {
        if let Some(status) = reap(shell) {
            break status;
        }
        if orders.recv_timeout(LONGEST_PAUSE).is_ok() {
            break SIGNAL_STATUS + Signal::KILL.as_raw();
        }
    };
    drop(group);
    kill_descendants();
    Ok(status)
}

/// Collects the children that have ended, orphans too. Gives the shell's status if it is among them.
fn reap(shell: Pid) -> Option<i32> {
    while let Ok(Some((child, status))) = wait(WaitOptions::NOHANG) {
        if child == shell {
            let signal = status.terminating_signal().unwrap_or_default();
            return Some(status.exit_status().unwrap_or(SIGNAL_STATUS + signal));
        }
    }
    None
}

fn kill_descendants() {
    // A killed child's own children become ours, so each pass takes one generation.
    loop {
        let mut killed = children();
        // A child that has become another user is beyond us, and must not be waited for.
        killed.retain(|child| kill_process(*child, Signal::KILL).is_ok());
        if killed.is_empty() {
            return;
        }
        for child in killed {
            _ = waitpid(Some(child), WaitOptions::empty());
        }
    }
}

fn children() -> Vec<Pid> {
    let Ok(processes) = Path::new("/proc").read_dir() else {
        return Vec::new();
    };
    let mut children = Vec::new();
    for process in processes.flatten() {
        if let Ok(id) = process.file_name().to_string_lossy().parse()
            && let Some(child) = Pid::from_raw(id)
            && parent_of(&process.path()) == Some(std::process::id())
        {
            children.push(child);
        }
    }
    children
}

fn parent_of(process: &Path) -> Option<u32> {
    // A process may end between the listing and this read.
    let stat = std::fs::read(process.join("stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The line is `id (name) state parent ...`, and a name can hold spaces and brackets.
    let (_, fields) = stat.rsplit_once(')')?;
    fields.split_whitespace().nth(1)?.parse().ok()
}
