//! `skills sites`

use std::fmt::Write;
use std::path::PathBuf;

use serde_json::json;

use super::{Status, output};
use crate::analysis::{COMMON_FACTS, Kind, Wanted};
use crate::config::Project;
use crate::diagnostic::SourceFile;
use crate::error::Result;
use crate::fs;
use crate::lint::{Linter, Options, RuleSet};
use crate::target::StatedTarget;

/// Show a file's sites and facts, as rules see them; without a file, list the kinds of site
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  skills sites kernel.cu --on call")]
pub(super) struct Arguments {
    file: Option<PathBuf>,
    /// Show only this kind of site
    #[arg(long, value_name = "KIND")]
    on: Option<String>,
    /// As for `lint`
    #[arg(long)]
    target: Option<StatedTarget>,
    /// Print JSON
    #[arg(long, requires = "file")]
    json: bool,
}

pub(super) fn run(arguments: &Arguments) -> Result<Status> {
    let only = arguments.on.as_deref().map(Kind::named).transpose()?;
    let is_shown = |kind: &Kind| only.is_none_or(|only| only == *kind);
    let Some(path) = &arguments.file else {
        output::text(reference(Kind::ALL.iter().copied().filter(is_shown)))?;
        return Ok(Status::Clean);
    };
    let (mut project, rules, text) = (Project::find()?, RuleSet::default(), fs::read_text(path)?);
    let config = &mut project.config.lint;
    (
        config.select,
        config.ignore,
        config.severity,
        config.settings,
    ) = Default::default();
    let linter = Linter::new(
        &rules,
        config,
        &project.root,
        Options {
            target: arguments.target.clone(),
            advice: true,
        },
    )?;
    let mut sites = linter.sites(path, &text, &Wanted::everything())?;
    sites.retain(|site| is_shown(&site.kind));
    sites.sort_by_key(|site| (site.span.start, site.kind));
    sites.dedup_by(|a, b| (a.kind, &a.span, &a.facts) == (b.kind, &b.span, &b.facts));
    let file = SourceFile::new(path, &text);
    let (mut records, mut lines) = (Vec::new(), String::new());
    for site in sites {
        let place = file.error(site.span.clone(), "", "");
        let facts: serde_json::Map<_, _> = site
            .facts
            .iter()
            .map(|(name, value)| ((*name).to_owned(), json!(value)))
            .collect();
        let shown: Vec<_> = facts
            .iter()
            .map(|(name, value)| format!("{name}={value}"))
            .collect();
        _ = writeln!(
            lines,
            "{}:{} {} {}",
            place.line,
            place.column,
            site.kind.name(),
            shown.join(" ")
        );
        let platforms = (site.holds & site.judged.on).names();
        records.push(json!({"line": place.line, "column": place.column, "on": site.kind.name(), "platforms": platforms, "facts": facts}));
    }
    if arguments.json {
        output::json(&records)
    } else {
        output::text(lines)
    }
    .map(|()| Status::Clean)
}

fn reference(kinds: impl Iterator<Item = Kind>) -> String {
    let list = |facts: &[(&str, &str)]| {
        facts
            .iter()
            .map(|(name, meaning)| format!("- `{name}`: {meaning}\n"))
            .collect::<Vec<_>>()
            .concat()
    };
    let mut page = format!(
        "# Sites\n\nWritten by `skills sites`. Any site can have these facts:\n\n{}",
        list(COMMON_FACTS)
    );
    for kind in kinds {
        _ = write!(
            page,
            "\n## `{}`\n\n{}\n\n{}",
            kind.name(),
            kind.about(),
            list(kind.own_facts())
        );
    }
    page
}
