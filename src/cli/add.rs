//! `skills add`, and `skills install` when it is given a source.

use serde_json::json;

use super::installing::{self, Installing};
use super::{Status, output};
use crate::error::{Error, Result};
use crate::install::{self, Addition, Catalog, Depth, Fetched, Need, Offer, Outcome, State};
use crate::source::{Place, Source};
use crate::{fs, text};

/// Nobody pages through more skills than this.
const PICKER_LIMIT: usize = 200;

/// Install skills from a repository, a folder, an archive or a site
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  skills add mindspore-ai/akg --list\n  skills add mindspore-ai/akg --skill cuda-c-api\n  skills add ./my-skill -a claude-code"
)]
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
    #[arg(short, long, num_args = 1.., requires = "source")]
    agent: Vec<String>,
    /// Every skill, for every agent
    #[arg(long, requires = "source")]
    all: bool,
    /// Show the source's skills, and install nothing
    #[arg(short, long, requires = "source")]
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
    /// npm `skills` sends this as telemetry; we have none
    #[arg(long, hide = true)]
    metadata: Option<String>,
}

pub(super) fn run(arguments: &Arguments) -> Result<Status> {
    add(&arguments.source, &arguments.choice, &arguments.installing)
}

pub(super) fn add(source: &str, choice: &Choice, installing: &Installing) -> Result<Status> {
    let result = install(source, choice, installing);
    if let Some(error) = result.as_ref().err().filter(|_| installing.json) {
        output::json(&json!([{"status": "failed", "error": error.to_string()}]))?;
    }
    result
}

/// Fetches a source, and gives its skills with the names that were asked for.
pub(super) fn open(source: &str, names: &[String], depth: Depth) -> Result<(Catalog, Vec<String>)> {
    let host = std::env::var("GH_HOST")
        .ok()
        .filter(|host| !host.is_empty())
        .unwrap_or_else(|| "github.com".into());
    // `skills/reduce` could be `owner/repo`, but one who has that folder means it.
    let source = if std::path::Path::new(source).exists() && !source.starts_with('/') {
        format!("./{source}")
    } else {
        source.to_owned()
    };
    let source = Source::parse(&source, &host, &fs::home().unwrap_or_default())?;
    let names: Vec<_> = names.iter().chain(&source.skill).cloned().collect();
    let is_interactive = installing::is_interactive();
    if is_interactive && !matches!(source.place, Place::Local(_)) {
        output::note(format!("fetching {source}"));
    }
    Ok((
        Catalog::new(
            Fetched::new(
                &source,
                Need {
                    commit: None,
                    names: &names,
                    is_interactive,
                },
            )?,
            depth,
        )?,
        names,
    ))
}

fn install(source: &str, choice: &Choice, installing: &Installing) -> Result<Status> {
    let (store, policy) = (installing.store()?, installing.policy());
    let everyone = ["*".to_owned()];
    let agents = store.choose_agents(if choice.all && choice.agent.is_empty() {
        &everyone
    } else {
        &choice.agent
    })?;
    let (catalog, names) = open(
        source,
        &choice.skill,
        if choice.full_depth {
            Depth::Full
        } else {
            Depth::Outermost
        },
    )?;
    if choice.list {
        return list(&catalog, installing.json);
    }
    let offered: Vec<_> = catalog
        .offers
        .iter()
        .filter(|offer| offer.reserved.is_none())
        .collect();
    let takes_all = names.contains(&everyone[0])
        || names.is_empty() && (choice.all || installing.yes || offered.len() == 1);
    let chosen = match &names[..] {
        _ if takes_all => offered,
        [] if policy.is_interactive && offered.len() <= PICKER_LIMIT => pick(&offered)?,
        [] => {
            let problem = Error::new(format!(
                "`{}` has {}",
                catalog.fetched.source,
                text::count(offered.len(), "skill")
            ));
            return Err(problem
                .hint("name some with `--skill`, or take all with `-y`; `--list` shows them"));
        }
        names => names
            .iter()
            .map(|name| catalog.find(name))
            .collect::<Result<_>>()?,
    };
    let addition = Addition {
        catalog: &catalog,
        chosen,
        agents,
        copy: choice.copy,
        brings_requirements: !choice.no_deps,
    };
    let mut outcomes = install::add(&store, addition, policy)?;
    if takes_all {
        let reserved = |offer: &Offer| {
            Some(Outcome::because(
                &offer.skill.name,
                State::Skipped,
                format!("{}: {}", offer.path.display(), offer.reserved.as_ref()?),
            ))
        };
        outcomes.extend(catalog.offers.iter().filter_map(reserved));
        let broken = |problem: &crate::diagnostic::Diagnostic| {
            Outcome::because(
                &problem.path.with_file_name("").to_string_lossy(),
                State::Skipped,
                Error::from(problem.clone()).to_string(),
            )
        };
        outcomes.extend(catalog.broken.iter().map(broken));
    }
    installing.report(&outcomes, |_| false)
}

fn list(catalog: &Catalog, is_json: bool) -> Result<Status> {
    output::problems(&catalog.broken);
    let offers = catalog.offers.iter().filter(|offer| {
        offer.reserved.is_none() || offer.skill.get("internal") != Some(&true.into())
    });
    if is_json {
        let record = |offer: &Offer| json!({"name": offer.skill.name, "description": offer.skill.description, "path": offer.folder(), "note": offer.reserved});
        output::json(&offers.map(record).collect::<Vec<_>>())?;
    } else {
        let row = |offer: &Offer| {
            [
                offer.skill.name.clone(),
                offer.reserved.as_ref().map_or_else(
                    || text::one_line(&offer.skill.description, 100),
                    |why| format!("({why})"),
                ),
            ]
        };
        output::table(&offers.map(row).collect::<Vec<_>>())?;
    }
    Ok(Status::Clean)
}

fn pick<'a>(offered: &[&'a Offer]) -> Result<Vec<&'a Offer>> {
    let width = usize::from(dialoguer::console::Term::stderr().size().1)
        .saturating_sub(8)
        .max(20);
    let labels = offered.iter().map(|offer| {
        dialoguer::console::truncate_str(
            &text::one_line(
                &format!("{}: {}", offer.skill.name, offer.skill.description),
                width,
            ),
            width,
            "…",
        )
        .into_owned()
    });
    let picker = dialoguer::MultiSelect::new()
        .with_prompt("Space marks a skill, `a` marks all, Enter installs")
        .items(labels)
        .max_length(20)
        .report(false);
    match picker.interact_opt().map_err(Error::new)? {
        Some(picked) if !picked.is_empty() => {
            Ok(picked.into_iter().map(|index| offered[index]).collect())
        }
        _ => Err(Error::new("no skill was chosen").hint("the space bar marks one")),
    }
}
