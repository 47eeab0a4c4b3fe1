//! `skills rules`

use std::fmt::Write;

use serde_json::json;

use super::lint::RuleChoice;
use super::{Status, output};
use crate::config::Project;
use crate::error::Result;
use crate::rule::Rule;
use crate::target::Platforms;
use crate::text;

/// List the lint rules, or explain one
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  skills rules --target ascend@3.2\n  skills rules divergent-barrier"
)]
pub(super) struct Arguments {
    id: Option<String>,
    #[command(flatten)]
    rules: RuleChoice,
    /// Print the rules as JSON, whole
    #[arg(long)]
    json: bool,
    /// Print the list as Markdown
    #[arg(long, conflicts_with_all = ["json", "id"])]
    markdown: bool,
}

pub(super) fn run(arguments: &Arguments) -> Result<Status> {
    let set = arguments.rules.load(&Project::find()?)?;
    output::problems(&set.problems);
    let platforms = arguments
        .rules
        .target
        .as_ref()
        .map_or(Platforms::ALL, |target| target.platforms);
    let rules: Vec<_> = set
        .iter()
        .filter(|rule| rule.severity(platforms).is_some())
        .collect();
    let severity = |rule: &Rule| {
        rule.severity(platforms)
            .map_or("off", |severity| severity.name())
    };
    let record = |rule: &Rule| {
        let mut record = json!({"id": rule.id, "skill": rule.skill, "level": severity(rule), "platforms": rule.platforms.names()});
        record.as_object_mut().into_iter().for_each(|keys| {
            keys.extend(json!(rule.spec).as_object().cloned().unwrap_or_default())
        });
        record
    };
    match &arguments.id {
        Some(id) if arguments.json => output::json(&record(set.find(id)?))?,
        Some(id) => output::text(explain(set.find(id)?, severity(set.find(id)?)))?,
        None if arguments.json => output::json(&rules.into_iter().map(record).collect::<Vec<_>>())?,
        None if arguments.markdown => {
            let mut page = String::from(
                "# Rule reference\n\nWritten by `skills rules --markdown`. The severity is the worst that a rule can have; `skills rules ID` shows its examples.\n",
            );
            for group in rules.chunk_by(|a, b| a.skill == b.skill) {
                _ = write!(
                    page,
                    "\n## {}\n\n| Rule | Severity | Targets | Proof | Forbids |\n|---|---|---|---|---|\n",
                    group[0].skill
                );
                for rule in group {
                    let (targets, summary) = (targets(rule), rule.summary().replace('|', "\\|"));
                    _ = writeln!(
                        page,
                        "| `{}` | {} | {targets} | {} | {summary} |",
                        rule.id,
                        severity(rule),
                        proof(rule)
                    );
                }
            }
            output::text(page)?;
        }
        None => output::table(
            &rules
                .into_iter()
                .map(|rule| {
                    [
                        rule.id.clone(),
                        severity(rule).into(),
                        rule.skill.clone(),
                        rule.summary(),
                    ]
                })
                .collect::<Vec<_>>(),
        )?,
    }
    Ok(Status::Clean)
}

fn targets(rule: &Rule) -> String {
    let names = |target: &crate::target::Target| match rule.platforms & target.platforms() {
        all if all == target.platforms() => vec![target.name().to_owned()],
        some => some.names(),
    };
    text::list(rule.spec.targets.iter().flat_map(names))
}

fn proof(rule: &Rule) -> String {
    format!("{:?}", rule.spec.proof).to_lowercase()
}

fn explain(rule: &Rule, severity: &str) -> String {
    let mut parts = vec![format!("# {}", rule.id), rule.summary()];
    parts.push(format!(
        "Skill: {}\nSeverity: {severity}\nTargets: {}\nProof: {}",
        rule.skill,
        targets(rule),
        proof(rule)
    ));
    parts.extend(rule.remedy());
    parts.extend(
        rule.spec
            .prevents
            .iter()
            .map(|message| format!("Prevents: {message}")),
    );
    for (title, examples) in [("Bad", &rule.spec.bad), ("Good", &rule.spec.good)] {
        parts.extend(examples.iter().map(|example| {
            format!(
                "## {title}\n\n{}",
                text::fenced("", &example.example().code)
            )
        }));
    }
    parts.join("\n\n")
}
