//! Each row of a `labels.tsv` under `tests/cases` is a test of its own, so that rows fail one by one
//! and `cargo test --test labels NAME` runs just one.

#![expect(clippy::unwrap_used, reason = "a failed step fails the test")]

mod lint;
#[expect(dead_code, reason = "the other suite uses the rest")]
#[path = "../cli/project.rs"]
mod project;
mod respell;
mod spelling;
mod verify;

use std::process::ExitCode;

fn main() -> ExitCode {
    let mut trials = lint::trials();
    trials.extend(verify::trials());
    trials.extend(spelling::trials());
    libtest_mimic::run(&libtest_mimic::Arguments::from_args(), trials).exit_code()
}
