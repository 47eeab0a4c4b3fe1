//! `skills rules`

use std::fmt::Write;

use serde::Serialize;

use super::lint::RuleChoice;
use super::{Status, output};
use crate::error::Result;
use crate::rule::{ExampleSpec, Rule, RuleSpec};
use crate::target::Platforms;
use crate::text;

const EXAMPLES: &str = "Examples:
  skills rules --target ascend@3.2
  skills rules divergent-barrier";

const REFERENCE_OPENING: &str = "# Rule reference

Written by `skills rules --markdown`. The severity is the worst that a rule can have; \
`skills rules ID` shows its examples.
";

const TABLE_HEAD: &str = "| Rule | Severity | Targets | Proof | Forbids |\n|---|---|---|---|---|";

/// List the lint rules, or explain one
#[derive(Debug, clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Arguments {
    /// The rule to explain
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

/// A rule as it stands on the platforms that were asked about.
#[derive(Serialize)]
struct Listed<'a> {
    id: &'a str,
    skill: &'a str,
    /// The worst severity that it can have there.
    level: &'static str,
    platforms: Vec<String>,
    #[serde(flatten)]
    spec: &'a RuleSpec,
    #[serde(skip)]
    rule: &'a Rule,
}

pub(super) fn run(arguments: &Arguments) -> Result<Status> {
    let workspace = arguments.rules.workspace()?;
    let rules = workspace.rules()?;
    output::problems(&rules.problems);
    for note in &rules.notes {
        output::warning(note);
    }
    let target = arguments.rules.target.as_ref();
    let platforms = target.map_or(Platforms::ALL, |target| target.platforms);

    if let Some(id) = &arguments.id {
        let rule = Listed::new(rules.find(id)?, platforms);
        if arguments.json {
            output::json(&rule)?;
        } else {
            output::text(rule.explanation())?;
        }
        return Ok(Status::Clean);
    }

    let listed: Vec<_> = rules
        .iter()
        .filter(|rule| rule.severity(platforms).is_some())
        .map(|rule| Listed::new(rule, platforms))
        .collect();
    if arguments.json {
        output::json(&listed)?;
    } else if arguments.markdown {
        output::text(reference(&listed))?;
    } else {
        let rows: Vec<_> = listed.iter().map(Listed::row).collect();
        output::table(&rows)?;
    }
    Ok(Status::Clean)
}

fn reference(rules: &[Listed]) -> String {
    let mut page = REFERENCE_OPENING.to_owned();
    for group in rules.chunk_by(|left, right| left.skill == right.skill) {
        let skill = group[0].skill;
        _ = writeln!(page, "\n## {skill}\n\n{TABLE_HEAD}");
        for listed in group {
            _ = writeln!(
                page,
                "| `{}` | {} | {} | {} | {} |",
                listed.id,
                listed.level,
                listed.targets(),
                listed.spec.proof.name(),
                // A bar would end the cell.
                listed.rule.summary().replace('|', "\\|")
            );
        }
    }
    page
}

impl<'a> Listed<'a> {
    fn new(rule: &'a Rule, platforms: Platforms) -> Self {
        Self {
            id: &rule.id,
            skill: &rule.skill,
            level: rule
                .severity(platforms)
                .map_or("off", |severity| severity.name()),
            platforms: rule.platforms.names(),
            spec: &rule.spec,
            rule,
        }
    }

    fn row(&self) -> [String; 4] {
        [
            self.id.to_owned(),
            self.level.to_owned(),
            self.skill.to_owned(),
            self.rule.summary(),
        ]
    }

    fn targets(&self) -> String {
        let mut names = Vec::new();
        for target in &self.spec.targets {
            // Versions are worth naming only when some are left out.
            let covered = self.rule.platforms & target.platforms();
            if covered == target.platforms() {
                names.push(target.name().to_owned());
            } else {
                names.extend(covered.names());
            }
        }
        text::list(names)
    }

    fn explanation(&self) -> String {
        let mut parts = vec![format!("# {}", self.id), self.rule.summary()];
        parts.push(format!(
            "Skill: {}\nSeverity: {}\nTargets: {}\nProof: {}",
            self.skill,
            self.level,
            self.targets(),
            self.spec.proof.name()
        ));
        if let Some(remedy) = self.rule.remedy() {
            parts.push(remedy);
        }
        for message in &self.spec.prevents {
            parts.push(format!("Prevents: {message}"));
        }
        for example in &self.spec.bad {
            parts.push(example_section("Bad", example));
        }
        for example in &self.spec.good {
            parts.push(example_section("Good", example));
        }
        parts.join("\n\n")
    }
}

fn example_section(title: &str, example: &ExampleSpec) -> String {
    let code = text::fenced("", &example.example().code);
    format!("## {title}\n\n{code}")
}
