//! What `test` and `verify` share: the judge's options, running many checks at once, and printing verdicts.

use std::io::IsTerminal;
use std::sync::Mutex;
use std::time::Duration;

use super::output::{self, GREEN, RED, YELLOW};
use crate::config::UserConfig;
use crate::error::{Error, Result};
use crate::fixture::Dims;
use crate::text::printable;
use crate::verify::{Judge, Options, Status, Timing, Verdict};

#[derive(Debug, clap::Args)]
pub(super) struct Judging {
    /// Time the kernels that run natively, beside their baselines
    #[arg(long)]
    pub bench: bool,
    /// Also run GPU kernels under memcheck and racecheck
    #[arg(long)]
    sanitize: bool,
    /// How long one run of a kernel, through all its checks, may take
    #[arg(
        long,
        value_name = "SECONDS",
        default_value_t = 60,
        env = "SKILLS_TIMEOUT"
    )]
    timeout: u64,
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

impl Judging {
    pub(super) fn judge(&self, fixed_shapes: bool) -> Result<Judge> {
        super::clean_up_on_interrupt();
        Judge::new(
            UserConfig::load()?,
            Options {
                fixed_shapes,
                sanitize: self.sanitize,
                timeout: Duration::from_secs(self.timeout),
            },
        )
    }

    pub(super) fn show(&self, name: &str, verdict: &Verdict) -> Result<()> {
        let style = match verdict.status {
            Status::Passed => GREEN,
            Status::Failed => RED,
            Status::Skipped => YELLOW,
        };
        let status = format!("{:7}", verdict.status.to_string());
        if self.json {
            std::io::stderr()
                .is_terminal()
                .then(|| output::note(format!("{status} {name}")));
            return Ok(());
        }
        let details = verdict
            .reason
            .iter()
            .cloned()
            .chain(verdict.timings.iter().map(timing))
            .chain(verdict.notes.iter().map(|note| format!("note: {note}")));
        let details: Vec<_> = details
            .map(|detail| {
                format!(
                    "        {}\n",
                    printable(&detail).replace('\n', "\n        ")
                )
            })
            .collect();
        output::styled(&format!(
            "{style}{status}{style:#} {} (ran: {})\n{}",
            printable(name),
            verdict.ran,
            details.concat()
        ))
    }
}

fn timing(timing: &Timing) -> String {
    let flops = timing
        .gflop_per_s
        .map(|rate| format!(", {rate:.1} GFLOP/s"))
        .unwrap_or_default();
    let baselines: Vec<_> = timing
        .baselines
        .iter()
        .map(|baseline| {
            format!(
                "; {:.2}x {} ({:.4} ms)",
                baseline.speedup, baseline.name, baseline.median_ms
            )
        })
        .collect();
    format!(
        "{}: {:.4} ms ±{:.1}%, {:.1} GB/s{flops}{}",
        timing.shape,
        timing.median_ms,
        100.0 * timing.spread,
        timing.gb_per_s,
        baselines.concat()
    )
}

/// Does `work` for each item, a thread for each core, and keeps the order. These threads mostly wait for children, so
/// they stay out of the pool that compares tensors.
pub(super) fn in_parallel<I: Sync, T: Send>(
    items: &[I],
    work: impl Fn(&I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let queue = Mutex::new(items.iter().enumerate());
    let next = || queue.lock().ok()?.next();
    let worker = || {
        std::iter::from_fn(next)
            .map(|(index, item)| (index, work(item)))
            .collect::<Vec<_>>()
    };
    let threads = std::thread::available_parallelism()
        .map_or(1, usize::from)
        .min(items.len())
        .min(8);
    let mut results = std::thread::scope(|scope| {
        let handles: Vec<_> = (0..threads).map(|_| scope.spawn(worker)).collect();
        handles
            .into_iter()
            .map(|handle| {
                handle
                    .join()
                    .map_err(|_| Error::new("a check has panicked"))
            })
            .collect::<Result<Vec<_>>>()
    })?
    .into_iter()
    .flatten()
    .collect::<Vec<_>>();
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

pub(super) fn dims(variables: &[(String, String)]) -> Result<Dims> {
    let size = |(name, value): &(String, String)| {
        let size = value.parse().map_err(|_| {
            Error::new(format!("`--var {name}={value}` is not a size")).hint("give a whole number")
        })?;
        Ok((name.clone(), size))
    };
    variables.iter().map(size).collect()
}
