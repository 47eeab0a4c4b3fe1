//! `skills sites`

use std::fmt::Write;
use std::path::PathBuf;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{Status, output};
use crate::analysis::{COMMON_FACTS, Fact, Kind, Site};
use crate::diagnostic::SourceFile;
use crate::error::Result;
use crate::fs::{self, TEXT_LIMIT, Text};
use crate::target::StatedTarget;
use crate::text;

/// Show a file's sites and facts, as rules see them; without a file, list the kinds of site
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  skills sites kernel.cu --on call")]
pub(super) struct Arguments {
    /// A kernel file
    file: Option<PathBuf>,
    /// Show only this kind of site
    #[arg(long, value_name = "KIND")]
    on: Option<String>,
    /// As for `lint`
    #[arg(long, requires = "file")]
    target: Option<StatedTarget>,
    /// Print JSON
    #[arg(long, requires = "file")]
    json: bool,
}

#[derive(Serialize)]
struct Shown {
    line: usize,
    column: usize,
    on: &'static str,
    platforms: Vec<String>,
    facts: Map<String, Value>,
}

pub(super) fn run(arguments: &Arguments) -> Result<Status> {
    let kinds = match &arguments.on {
        Some(name) => &[Kind::named(name)?],
        None => Kind::ALL,
    };
    let Some(path) = &arguments.file else {
        output::text(reference(kinds))?;
        return Ok(Status::Clean);
    };
    // Decoded as `lint` does it, which reads past comments in a legacy encoding.
    let bytes = fs::read(path, TEXT_LIMIT)?;
    let text = Text::decode(&bytes).content;
    let file = SourceFile::new(path, &text);
    let target = arguments.target.clone();
    let sites = super::workspace()?.sites(path, &text, target)?;
    let shown: Vec<_> = sites
        .iter()
        .filter(|site| kinds.contains(&site.kind))
        .map(|site| Shown::new(&file, site))
        .collect();
    if arguments.json {
        output::json(&shown)?;
    } else {
        let lines: String = shown.iter().map(Shown::line).collect();
        output::text(lines)?;
    }
    Ok(Status::Clean)
}

impl Shown {
    fn new(file: &SourceFile, site: &Site) -> Self {
        let region = file.region(&site.span);
        let mut facts = Map::new();
        for (name, value) in &site.facts {
            facts.insert((*name).to_owned(), json!(value));
        }
        Self {
            line: region.line,
            column: region.column,
            on: site.kind.name(),
            platforms: (site.holds & site.judged.on).names(),
            facts,
        }
    }

    fn line(&self) -> String {
        let mut line = format!("{}:{} {}", self.line, self.column, self.on);
        for (name, value) in &self.facts {
            _ = write!(line, " {name}={value}");
        }
        line + "\n"
    }
}

fn reference(kinds: &[Kind]) -> String {
    let mut page =
        "# Sites\n\nWritten by `skills sites`. Any site can have these facts:\n\n".to_owned();
    write_facts(&mut page, COMMON_FACTS);
    for kind in kinds {
        let name = kind.name();
        let about = kind.about();
        _ = write!(page, "\n## `{name}`\n\n{about}\n\n");
        write_facts(&mut page, kind.own_facts());
    }
    page
}

/// A word as a condition has to write it.
fn as_literal(word: &str) -> String {
    format!("`\"{word}\"`")
}

fn write_facts(page: &mut String, facts: &[Fact]) {
    for fact in facts {
        _ = write!(page, "- `{}`: {}", fact.name, fact.meaning);
        if !fact.values.is_empty() {
            let values = text::list(fact.values.iter().copied().map(as_literal));
            _ = write!(page, ". It is one of {values}");
        }
        page.push('\n');
    }
}
