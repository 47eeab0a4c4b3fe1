//! This machine as the judge uses it: its toolchains, caches and Python workers, and turns at its memory and cores.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, OnceLock, PoisonError};

use tempfile::TempDir;

use super::backend::build::Identities;
use super::driver::worker::{Device, Worker};
use super::sandbox::Sandbox;
use super::toolchain::Toolchains;
use super::turns::{Turn, Turns};
use crate::cache::{self, Bucket, Cache, Entry};
use crate::config::UserConfig;
use crate::error::{Error, ErrorKind, Result};
use crate::process::{self, Cancellation, Scratch};

/// At its peak, checking a case takes this many times its tensors: the kernel's copy and ours, and the reference's in
/// two precisions.
const COPIES: u64 = 4;

pub(super) struct Machine {
    pub toolchains: Toolchains,
    pub identities: Identities,
    pub sandbox: Sandbox,
    pub cancellation: Cancellation,
    /// Declared before `scratch`, so that they end before their folder goes.
    workers: [OnceLock<Result<Worker>>; 2],
    turns: Turns,
    seats: AtomicUsize,
    reserved_bytes: Mutex<u64>,
    memory_freed: Condvar,
    scratch: Scratch,
}

/// Memory that is set aside for one case, until this is dropped.
pub(super) struct Reservation<'a> {
    machine: &'a Machine,
    bytes: u64,
}

/// Counts one kernel's driver as being at work, until this is dropped.
pub(super) struct Seat<'a>(&'a AtomicUsize);

impl Machine {
    pub(super) fn new(config: UserConfig, sandbox: Sandbox) -> Result<Self> {
        // Trouble with the cache is otherwise worked around, which would hide a malformed limit.
        if let Err(error) = Cache::user()
            && error.kind == ErrorKind::Invalid
        {
            return Err(error);
        }
        allow_huge_pages();
        Ok(Self {
            toolchains: Toolchains::new(config)?,
            identities: Identities::default(),
            sandbox,
            cancellation: Cancellation::default(),
            workers: Default::default(),
            turns: Turns::default(),
            seats: AtomicUsize::new(0),
            reserved_bytes: Mutex::default(),
            memory_freed: Condvar::new(),
            scratch: process::scratch()?,
        })
    }

    pub(super) fn folder(&self) -> Result<TempDir> {
        Ok(tempfile::tempdir_in(self.scratch.path())?)
    }

    /// An entry of the user's cache, or a temporary one if that cannot be written.
    pub(super) fn cache(&self, bucket: Bucket, key: &str) -> Result<Entry> {
        cache::entry(bucket, key)
            .or_else(|_| Cache::new(self.scratch.path().to_owned(), u64::MAX).entry(bucket, key))
    }

    /// The Python that runs on the GPU if there is one, and otherwise has the stand-in.
    pub(super) fn python(&self) -> Result<&Worker> {
        if self.toolchains.has_gpu() {
            self.worker(Device::Gpu)
        } else {
            self.worker(Device::StandIn)
        }
    }

    pub(super) fn worker(&self, device: Device) -> Result<&Worker> {
        self.workers[device as usize]
            .get_or_init(|| Worker::start(self, device))
            .as_ref()
            .map_err(Error::clone)
    }

    pub(super) fn seat(&self) -> Seat<'_> {
        self.seats.fetch_add(1, Ordering::Relaxed);
        Seat(&self.seats)
    }

    /// A seat for work that can be left undone, if it would take no core from any other.
    pub(super) fn spare_seat(&self) -> Option<Seat<'_>> {
        let seat = self.seat();
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        // Each driver has a reference, a baseline or a comparison at work beside it.
        if 2 * self.seats.load(Ordering::Relaxed) > cores {
            return None;
        }
        Some(seat)
    }

    /// Waits until nothing is being timed.
    pub(super) fn share(&self) -> Turn<'_> {
        self.turns.share()
    }

    /// Waits until nothing else is being built, checked or timed.
    pub(super) fn have_alone(&self) -> Turn<'_> {
        self.turns.have_alone()
    }

    /// Waits until there is room for a case with tensors of this size. It must come before a turn, never within one.
    pub(super) fn reserve(&self, tensor_bytes: u64) -> Result<Reservation<'_>> {
        let host = host_memory();
        // On a GPU, only our own copy is in the host's memory.
        let least_copies = if self.toolchains.has_gpu() { 2 } else { COPIES };
        if tensor_bytes.saturating_mul(least_copies) > host {
            let message = format!(
                "its tensors take {} GiB, and checking them needs more than this machine's {} GiB",
                tensor_bytes >> 30,
                host >> 30
            );
            return Err(
                Error::limit(message).hint("use a machine with more memory, or a smaller problem")
            );
        }
        let capacity = self
            .toolchains
            .gpus()
            .iter()
            .map(|gpu| gpu.bytes)
            .fold(host, u64::min);
        let bytes = tensor_bytes.saturating_mul(COPIES).min(capacity);
        let reserved = self
            .reserved_bytes
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let mut reserved = self
            .memory_freed
            .wait_while(reserved, |reserved| *reserved + bytes > capacity)
            .unwrap_or_else(PoisonError::into_inner);
        *reserved += bytes;
        Ok(Reservation {
            machine: self,
            bytes,
        })
    }
}

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        let reserved = &self.machine.reserved_bytes;
        *reserved.lock().unwrap_or_else(PoisonError::into_inner) -= self.bytes;
        self.machine.memory_freed.notify_all();
    }
}

#[expect(unsafe_code, reason = "the standard library cannot ask this")]
pub(super) fn host_memory() -> u64 {
    // SAFETY: `sysconf` takes a number and returns one.
    let pages = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) };
    // A system that will not say sets no limit.
    u64::try_from(pages).map_or(u64::MAX / 2, |pages| {
        pages * rustix::param::page_size() as u64
    })
}

/// Our allocator turns huge pages off to start faster, and children inherit that. Large tensors need them.
fn allow_huge_pages() {
    #[cfg(target_os = "linux")]
    #[expect(unsafe_code, reason = "the standard library cannot ask this")]
    // SAFETY: this option takes only numbers, and changes no memory.
    unsafe {
        libc::prctl(libc::PR_SET_THP_DISABLE, 0, 0, 0, 0);
    }
}
