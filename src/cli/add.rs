//! `skills add`, and `skills install` when it is given a source.

use dialoguer::MultiSelect;
use dialoguer::console::{Term, truncate_str};
use serde_json::json;

use super::installing::{self, Installing};
use super::{Status, output};
use crate::error::{Error, Result};
use crate::install::{
    self, Addition, Catalog, Depth, Fetched, Mode, Need, Offer, Requirements, Selection,
};
use crate::source::Place;
use crate::text;

/// Nobody pages through more skills than this.
const PICKER_LIMIT: usize = 200;

/// The picker's rows on one page, which fit a terminal of 24 lines.
const PICKER_ROWS: usize = 20;

/// The columns that the picker takes for its cursor and its check box.
const PICKER_MARGIN: usize = 8;

/// A narrower label would not show even a skill's name.
const NARROWEST_LABEL: usize = 20;

/// Install skills from a repository, a folder, an archive or a site
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  skills add mindspore-ai/akg --list
  skills add mindspore-ai/akg --skill cuda-c-api
  skills add ./my-skill -a claude-code")]
pub(super) struct Arguments {
    /// `owner/repo`, a git URL with an optional `#ref`, a path, or the URL of an archive or a site
    source: String,
    #[command(flatten)]
    choice: Choice,
    #[command(flatten)]
    installing: Installing,
}

#[derive(Debug, clap::Args)]
#[expect(clippy::struct_excessive_bools, reason = "each is a flag")]
pub(super) struct Choice {
    /// Skills by name, or by their folder in the source; `*` is all
    #[arg(short, long, num_args = 1.., value_name = "NAME", requires = "source")]
    skill: Vec<String>,
    /// Agents to install for; `*` is all. By default, those that are present
    #[arg(short, long, num_args = 1..)]
    pub agent: Vec<String>,
    /// Every skill, for every agent
    #[arg(long, requires = "source")]
    all: bool,
    /// Show the source's skills, and install nothing
    #[arg(
        short,
        long,
        requires = "source",
        conflicts_with_all = ["agent", "copy", "no_deps", "force"]
    )]
    list: bool,
    /// Give each agent a copy instead of a link
    #[arg(long, requires = "source")]
    copy: bool,
    /// Also offer the skills that lie inside other skills
    #[arg(long, requires = "source")]
    full_depth: bool,
    /// Leave out the skills that these require
    #[arg(long, requires = "source")]
    no_deps: bool,
}

impl Choice {
    fn agents(&self) -> Vec<String> {
        if self.all && self.agent.is_empty() {
            return vec![install::EVERY.to_owned()];
        }
        self.agent.clone()
    }

    fn depth(&self) -> Depth {
        if self.full_depth {
            Depth::Full
        } else {
            Depth::Outermost
        }
    }

    fn mode(&self) -> Mode {
        if self.copy { Mode::Copy } else { Mode::Symlink }
    }

    fn requirements(&self) -> Requirements {
        if self.no_deps {
            Requirements::Ignore
        } else {
            Requirements::Bring
        }
    }
}

pub(super) fn run(arguments: &Arguments) -> Result<Status> {
    add(&arguments.source, &arguments.choice, &arguments.installing)
}

pub(super) fn add(source: &str, choice: &Choice, installing: &Installing) -> Result<Status> {
    let result = add_or_list(source, choice, installing);
    // Scripts written for npm `skills` expect an array even when nothing could be tried.
    if installing.json
        && let Err(error) = &result
    {
        output::json(&json!([{"status": "failed", "error": error.to_string()}]))?;
    }
    result
}

/// Fetches a source, and gives its skills with the names that were asked for.
pub(super) fn open(source: &str, names: &[String], depth: Depth) -> Result<(Catalog, Vec<String>)> {
    let source = install::parse_source(source)?;
    // `owner/repo@skill` names one more.
    let names: Vec<String> = names.iter().chain(&source.skill).cloned().collect();
    let is_interactive = installing::is_interactive();
    // A first fetch can take a while. In a log, the line would only be noise.
    if is_interactive && !matches!(source.place, Place::Local(_)) {
        output::note(format!("fetching {source}"));
    }
    let need = Need {
        commit: None,
        names: &names,
        is_interactive,
    };
    let catalog = Catalog::new(Fetched::new(&source, need)?, depth)?;
    Ok((catalog, names))
}

fn add_or_list(source: &str, choice: &Choice, installing: &Installing) -> Result<Status> {
    let store = installing.store()?;
    // A misspelt agent should not cost the wait for a fetch.
    let agents = store.choose_agents(&choice.agents())?;
    let (catalog, names) = open(source, &choice.skill, choice.depth())?;
    if choice.list {
        let offers = offers_to_list(&catalog, &names)?;
        output::problems(&catalog.broken);
        if installing.json {
            list_as_json(&offers)?;
        } else {
            list_as_table(&offers)?;
        }
        return Ok(Status::Clean);
    }
    let selection = if !names.is_empty() {
        Selection::named(&catalog, &names)?
    } else if choice.all || installing.yes {
        Selection::All
    } else {
        ask(&catalog, installing)?
    };
    let addition = Addition {
        catalog: &catalog,
        selection,
        agents,
        mode: choice.mode(),
        requirements: choice.requirements(),
    };
    let outcomes = install::add(&store, &addition, installing.policy())?;
    installing.report(&outcomes)
}

/// Settles which skills to take when the command line does not say.
fn ask<'a>(catalog: &'a Catalog, installing: &Installing) -> Result<Selection<'a>> {
    let offers = install::unreserved(catalog);
    if offers.len() == 1 {
        return Ok(Selection::All);
    }
    if installing.policy().is_interactive && (2..=PICKER_LIMIT).contains(&offers.len()) {
        return pick(&offers).map(Selection::Named);
    }
    let count = text::count(offers.len(), "skill");
    let error = Error::invalid(format!("`{}` has {count}", catalog.fetched.source));
    Err(error.hint("name some with `--skill`, or take all with `-y`; `--list` shows them"))
}

fn pick<'a>(offers: &[&'a Offer]) -> Result<Vec<&'a Offer>> {
    let (_rows, columns) = Term::stderr().size();
    let width = usize::from(columns).saturating_sub(PICKER_MARGIN);
    let width = width.max(NARROWEST_LABEL);
    let picker = MultiSelect::new()
        .with_prompt("Space marks a skill, `a` marks all, Enter installs")
        .items(offers.iter().map(|offer| label(offer, width)))
        .max_length(PICKER_ROWS)
        .report(false);
    // Escape gives no answer, which is the same as marking nothing.
    let picked = picker.interact_opt().map_err(Error::io)?;
    let picked = picked.unwrap_or_default();
    if picked.is_empty() {
        return Err(Error::invalid("no skill was chosen").hint("the space bar marks one"));
    }
    Ok(picked.into_iter().map(|index| offers[index]).collect())
}

fn label(offer: &Offer, width: usize) -> String {
    let label = format!("{}: {}", offer.skill.name, offer.skill.description);
    // A label that wraps breaks the picker's redrawing, and a Chinese character takes two columns.
    truncate_str(&text::one_line(&label, width), width, "…").into_owned()
}

fn offers_to_list<'a>(catalog: &'a Catalog, names: &[String]) -> Result<Vec<&'a Offer>> {
    if !names.is_empty()
        && let Selection::Named(offers) = Selection::named(catalog, names)?
    {
        return Ok(offers);
    }
    let offers = catalog.offers.iter();
    Ok(offers.filter(|offer| !is_hidden(offer)).collect())
}

/// An author hides a skill by marking it as internal, unless the user has asked to see those.
fn is_hidden(offer: &Offer) -> bool {
    offer.reserved.is_some() && offer.skill.get("internal") == Some(&true.into())
}

fn list_as_json(offers: &[&Offer]) -> Result<()> {
    let mut records = Vec::new();
    for offer in offers {
        records.push(json!({
            "name": offer.skill.name,
            "description": offer.skill.description,
            "path": offer.folder(),
            "note": offer.reserved,
        }));
    }
    output::json(&records)
}

fn list_as_table(offers: &[&Offer]) -> Result<()> {
    let mut rows = Vec::new();
    for offer in offers {
        let summary = match &offer.reserved {
            Some(reason) => format!("({reason})"),
            None => installing::summary(&offer.skill.description),
        };
        rows.push([offer.skill.name.clone(), summary]);
    }
    output::table(&rows)
}
