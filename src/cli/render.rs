//! `skills render`

use std::path::{Path, PathBuf};

use super::{Status, add, output, read_input, variable};
use crate::config::Project;
use crate::error::{Error, Result};
use crate::install::{Catalog, Depth};
use crate::lint::{Linter, Options, RuleSet};
use crate::prompt::{self, Request, Stage, Template};
use crate::registry::Registry;
use crate::search::{Filter, Index};
use crate::{fs, text};

/// Write a prompt from the skills that you name, or from those that fit a task
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  skills render --task \"matmul with M=N=256, K=131072\" --dsl triton_ascend --budget 4000\n  skills render --source kernel.cu --error build.log\n  skills render --template index >> AGENTS.md"
)]
pub(super) struct Arguments {
    /// Skills to include; or a source, as for `add`, to take a skill from without installing it
    #[arg(value_name = "NAME")]
    names: Vec<String>,
    /// What the kernel must do
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    task: Option<String>,
    /// The current kernel
    #[arg(long, value_name = "FILE")]
    source: Option<PathBuf>,
    /// What the compiler or the judge said; `-` reads standard input
    #[arg(long, value_name = "FILE")]
    error: Option<PathBuf>,
    /// The most tokens that the prompt may take; 12000 when skills are chosen for you
    #[arg(long, value_name = "TOKENS")]
    budget: Option<usize>,
    /// An input of a procedure, or the value of a `<NAME>` in a skill
    #[arg(long = "var", value_name = "NAME=VALUE", value_parser = variable)]
    variables: Vec<(String, String)>,
    /// `markdown`, `xml`, `chat`, `index`, or a file
    #[arg(long, default_value = "markdown")]
    template: String,
    /// Leave out a named skill's procedure
    #[arg(long)]
    no_sop: bool,
    /// By default, what `--source` and `--error` suggest
    #[arg(long, value_enum)]
    stage: Option<Stage>,
    /// Never choose these skills
    #[arg(long, value_delimiter = ',', value_name = "NAME")]
    exclude: Vec<String>,
    /// Use the skills under this folder instead
    #[arg(long, value_name = "DIR")]
    from: Vec<PathBuf>,
    /// The skill to take from a source
    #[arg(short, long, value_name = "NAME")]
    skill: Option<String>,
    #[arg(long, hide = true)]
    full_depth: bool,
    #[command(flatten)]
    filter: Filter,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub(super) fn run(arguments: &Arguments) -> Result<Status> {
    let project = Project::find()?;
    let template = match Path::new(&arguments.template) {
        path if path.is_file() || arguments.template.contains(['/', '.']) => {
            Template::Custom(arguments.template.clone(), fs::read_text(path)?)
        }
        _ => Template::builtin(&arguments.template)?,
    };
    let mut request = Request {
        names: arguments.names.clone(),
        exclude: arguments.exclude.clone(),
        task: arguments.task.clone(),
        source: arguments
            .source
            .as_ref()
            .map(|path| Ok::<_, Error>((path.clone(), read_input(path)?)))
            .transpose()?,
        error: arguments.error.as_deref().map(read_input).transpose()?,
        stage: arguments.stage,
        filter: arguments.filter.clone(),
        budget: arguments.budget,
        variables: arguments.variables.iter().cloned().collect(),
        skips_procedure: arguments.no_sop,
        reads_files: true,
        template,
        ..Request::default()
    };
    let mut index = Index::open(&Registry::new(&project, &arguments.from)?)?;
    super::search::warn(&index, &arguments.filter);
    // The fetched files last as long as this does.
    let _catalog = match &arguments.names[..] {
        [source] if source.contains(['/', ':']) && index.find(source).is_err() => {
            let (catalog, name, folder) = fetch(source, arguments.skill.as_slice())?;
            (request.names, index) = (
                vec![name],
                Index::in_memory(&Registry::new(&project, &[folder])?)?,
            );
            Some(catalog)
        }
        _ => {
            request.names.extend(arguments.skill.clone());
            None
        }
    };
    let rules = RuleSet::load(&Registry::for_rules(&project, &arguments.from)?);
    let prompt = prompt::render(
        &index,
        &Linter::new(
            &rules,
            &project.config.lint,
            &project.root,
            Options::default(),
        )?,
        &request,
    )?;
    if arguments.json {
        return output::json(&prompt).map(|()| Status::Clean);
    }
    output::text(&prompt.prompt)?;
    if !prompt.omitted.is_empty() {
        output::note(format!(
            "left out to fit the budget: {}",
            text::list(&prompt.omitted)
        ));
    } else if prompt.included.is_empty() {
        output::note("no skill fits that task");
    }
    Ok(Status::Clean)
}

fn fetch(source: &str, names: &[String]) -> Result<(Catalog, String, PathBuf)> {
    let (catalog, names) = add::open(source, names, Depth::Outermost)?;
    let offer = match (
        names.first(),
        &catalog
            .offers
            .iter()
            .filter(|offer| offer.reserved.is_none())
            .collect::<Vec<_>>()[..],
    ) {
        (Some(name), _) => catalog.find(name)?,
        (None, [only]) => only,
        (None, _) => {
            return Err(
                Error::new(format!("`{}` has several skills", catalog.fetched.source))
                    .hint("name one with `--skill`"),
            );
        }
    };
    let (name, folder) = (offer.skill.name.clone(), offer.skill.location.folder());
    catalog.fetched.complete(std::slice::from_ref(&folder))?;
    Ok((catalog, name, folder))
}
