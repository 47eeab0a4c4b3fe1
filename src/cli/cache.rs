//! `skills cache`

use serde_json::json;

use super::{Status, output};
use crate::cache::{Cache, Usage};
use crate::error::Result;
use crate::fs::MIB;

/// Show or clear the caches
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  skills cache info\n  skills cache clean")]
pub(super) struct Arguments {
    #[command(subcommand)]
    action: Action,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Show where the caches are, their sizes and their limit
    #[command(after_help = "Example:\n  skills cache info --json")]
    Info,
    /// Remove every entry that is not in use
    #[command(after_help = "Example:\n  skills cache clean")]
    Clean,
}

pub(super) fn run(arguments: &Arguments) -> Result<Status> {
    let cache = Cache::user()?;
    match arguments.action {
        Action::Info => arguments.info(&cache)?,
        Action::Clean => arguments.clean(&cache)?,
    }
    Ok(Status::Clean)
}

impl Arguments {
    fn info(&self, cache: &Cache) -> Result<()> {
        let buckets = cache.usage();
        if self.json {
            return output::json(&json!({
                // JSON cannot hold a path that is not UTF-8.
                "path": cache.root().to_string_lossy(),
                "bytes": total(&buckets),
                "limit_bytes": cache.limit(),
                "buckets": buckets,
            }));
        }
        output::text(format!(
            "{}: {} of at most {}",
            cache.root().display(),
            size(total(&buckets)),
            size(cache.limit())
        ))?;
        let rows: Vec<_> = buckets.iter().map(row).collect();
        output::table(&rows)
    }

    fn clean(&self, cache: &Cache) -> Result<()> {
        let cleaned = cache.clean()?;
        if self.json {
            return output::json(&cleaned);
        }
        let count = cleaned.removed.iter().map(|bucket| bucket.entries).sum();
        let freed = size(total(&cleaned.removed));
        output::note(format!("removed {} ({freed})", entries(count)));
        if cleaned.in_use > 0 {
            output::note(format!("kept {} in use", entries(cleaned.in_use)));
        }
        Ok(())
    }
}

fn row(bucket: &Usage) -> [String; 3] {
    [
        bucket.name.to_owned(),
        entries(bucket.entries),
        size(bucket.bytes),
    ]
}

fn total(buckets: &[Usage]) -> u64 {
    buckets.iter().map(|bucket| bucket.bytes).sum()
}

fn entries(count: usize) -> String {
    match count {
        1 => "1 entry".to_owned(),
        _ => format!("{count} entries"),
    }
}

#[expect(clippy::cast_precision_loss, reason = "only a few digits are shown")]
fn size(bytes: u64) -> String {
    format!("{:.1} MiB", bytes as f64 / MIB as f64)
}
