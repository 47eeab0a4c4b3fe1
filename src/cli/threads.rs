//! The program's one pool of threads.

use std::num::NonZero;

use rustix::process::{Resource, getrlimit};

use crate::analysis::STACK_SIZE;

/// Under `ulimit -v`, stacks take at most one part in this many. The heap needs the rest.
const ADDRESS_SPACE_FOR_EACH_STACK: u64 = 4 * STACK_SIZE as u64;

pub(super) fn start_pool() {
    // With stacks this deep from the start, analysing a file need not map a new one.
    let mut pool = rayon::ThreadPoolBuilder::new().stack_size(STACK_SIZE);
    // Login nodes have many cores and limit each user's address space.
    if let Some(limit) = getrlimit(Resource::As).current {
        let stacks = limit / ADDRESS_SPACE_FOR_EACH_STACK;
        let affordable = usize::try_from(stacks).unwrap_or(usize::MAX);
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        pool = pool.num_threads(affordable.clamp(1, cores));
    }
    // It fails only if no thread can be started, and then the first use of the pool says so.
    _ = pool.build_global();
}
