//! `skills search`

use std::path::PathBuf;

use super::Status;
use super::output::{self, BOLD};
use crate::config::Project;
use crate::error::Result;
use crate::registry::Registry;
use crate::search::{Filter, Hit, Index};
use crate::text::{one_line, printable};

/// Find skills by keywords, an API name, a compiler error or a whole task, in English or Chinese
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  skills search bank conflict\n  skills search \"大K 矩阵乘法\" --dsl triton_ascend\n  nvcc -c kernel.cu 2>&1 | skills search -"
)]
pub(super) struct Arguments {
    /// `-` reads standard input
    #[arg(required = true)]
    query: Vec<String>,
    /// Search the skills under this folder instead
    #[arg(long, value_name = "DIR")]
    from: Vec<PathBuf>,
    #[command(flatten)]
    filter: Filter,
    /// How many skills to show
    #[arg(long, default_value_t = 10)]
    limit: usize,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn run(arguments: &Arguments) -> Result<Status> {
    let query = if arguments.query == ["-"] {
        super::read_input("-".as_ref())?
    } else {
        arguments.query.join(" ")
    };
    let index = Index::open(&Registry::new(&Project::find()?, &arguments.from)?)?;
    warn(&index, &arguments.filter);
    let hits = index.search(&query, &arguments.filter, arguments.limit)?;
    if hits.is_empty() {
        output::note("no skill fits that query");
    }
    if arguments.json {
        output::json(&hits)
    } else {
        output::styled(&hits.iter().map(describe).collect::<Vec<_>>().join("\n"))
    }
    .map(|()| Status::Clean)
}

/// Mentions what a search of this index must do without.
pub(super) fn warn(index: &Index, filter: &Filter) {
    output::problems(&index.problems);
    for label in index.unknown_labels(filter) {
        output::warning(format!("no skill has the {label}"));
    }
}

fn describe(hit: &Hit) -> String {
    let detail = match &hit.rule {
        Some(rule) => format!(
            "rule `{}`: {}. {}",
            rule.id,
            rule.summary,
            rule.help.as_deref().unwrap_or_default()
        ),
        None if hit.section.is_empty() => hit.snippet.clone(),
        None => format!("[{}] {}", hit.section, hit.snippet),
    };
    format!(
        "{BOLD}{}{BOLD:#}\n  {}\n  {}\n",
        printable(&hit.name),
        printable(&one_line(&hit.description, 160)),
        printable(detail.trim_end())
    )
}
