//! What `verify` and `test` do around the judge: find the problem, refuse what would have no effect, and report.

mod candidates;
mod references;

use rayon::prelude::*;

pub(crate) use self::candidates::{CandidateVerdict, Candidates};
pub(crate) use self::references::{ReferenceVerdict, References};
use crate::diagnostic::Diagnostic;
use crate::error::{Error, Result};
use crate::fixture::Dims;
use crate::lint::{self, Linter};
use crate::verify::{Kernel, Lookup};
use crate::workspace::Workspace;

/// More kernels at once would exhaust a GPU's memory, or slow each other into timeouts.
const MOST_AT_ONCE: usize = 8;

/// Whether kernels are timed as well as checked.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    Check,
    Bench,
}

/// Finds problems and fixtures by name, among the skills of a workspace.
pub(crate) fn lookup(workspace: &Workspace) -> Result<Lookup<'_>> {
    Ok(Lookup::new(workspace.project(), workspace.registry()?))
}

/// The linter's findings in a kernel, for its back end.
pub(crate) fn lint(linter: &Linter, kernel: &Kernel) -> Vec<Diagnostic> {
    let options = lint::Options {
        // The project may name a version or a chip, which says more than the back end does.
        target: linter.stated_or(kernel.spec.backend.target()),
        ..lint::Options::default()
    };
    linter.with(options).check(&kernel.path, &kernel.text)
}

/// The sizes that `--var` gave.
pub(crate) fn parse_dims(variables: &[(String, String)]) -> Result<Dims> {
    let mut dims = Dims::new();
    for (name, value) in variables {
        let Ok(size @ 1..) = value.parse() else {
            return Err(
                Error::invalid(format!("`--var {name}={value}` is not a size"))
                    .hint("give a positive whole number"),
            );
        };
        if dims.insert(name.clone(), size).is_some() {
            return Err(Error::invalid(format!("`--var` gives `{name}` twice"))
                .hint("give one size for each dim"));
        }
    }
    Ok(dims)
}

/// Does `work` for each item, a few at a time, and keeps the order.
fn judge_each<I: Sync, T: Send>(
    items: &[I],
    work: impl Fn(&I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let chunk_size = items.len().div_ceil(MOST_AT_ONCE).max(1);
    items
        .par_chunks(chunk_size)
        // Items differ in cost by a thousand times, so each chunk must be free to move to an idle thread.
        .with_max_len(1)
        .flat_map_iter(|chunk| chunk.iter().map(&work))
        .collect()
}

fn nothing_to_sanitize() -> Error {
    Error::invalid("`--sanitize` has no effect here: no kernel is for an NVIDIA GPU")
        .hint("leave it out")
}
