//! One skill, whole: its text, and what proves it.

use serde::Serialize;

use crate::fixture::{Backend, Fixture};
use crate::rule::Rule;
use crate::skill::Skill;
use crate::target::Platforms;
use crate::text;

#[derive(Debug, Serialize)]
pub struct Overview {
    pub name: String,
    pub description: String,
    pub version: Option<String>,
    pub path: String,
    pub front_matter: serde_json::Map<String, serde_json::Value>,
    pub body: String,
    pub rules: Vec<RuleLine>,
    pub fixtures: Vec<FixtureLine>,
    pub has_procedure: bool,
}

#[derive(Debug, Serialize)]
pub struct RuleLine {
    id: String,
    severity: &'static str,
    summary: String,
}

#[derive(Debug, Serialize)]
pub struct FixtureLine {
    id: String,
    description: String,
    backends: Vec<Backend>,
}

impl Overview {
    pub fn of(skill: Skill) -> Self {
        let location = &skill.location;
        let rule = |(id, file): (String, std::path::PathBuf)| match Rule::load(
            &skill.name,
            location,
            &id,
            &file,
        ) {
            Ok(rule) => RuleLine {
                id,
                severity: rule
                    .severity(Platforms::ALL)
                    .map_or("off", |severity| severity.name()),
                summary: rule.summary(),
            },
            Err(problem) => RuleLine {
                id,
                severity: "broken",
                summary: problem.message,
            },
        };
        let fixture = |id: String| match Fixture::load(location, &id) {
            Ok(Fixture { spec, .. }) => FixtureLine {
                id,
                backends: spec.kernels.iter().map(|kernel| kernel.backend).collect(),
                description: spec.description,
            },
            Err(problem) => FixtureLine {
                id,
                backends: Vec::new(),
                description: format!("broken: {}", problem.message),
            },
        };
        Self {
            path: location.folder().to_string_lossy().into_owned(),
            body: skill.body().to_owned(),
            rules: Rule::files(location).into_iter().map(rule).collect(),
            fixtures: Fixture::ids(location).into_iter().map(fixture).collect(),
            has_procedure: location.contains(crate::sop::FILE_NAME),
            name: skill.name,
            description: skill.description,
            version: skill.version,
            front_matter: skill.front_matter,
        }
    }
}

impl std::fmt::Display for Overview {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let version = self
            .version
            .as_ref()
            .map(|version| format!(" {version}"))
            .unwrap_or_default();
        writeln!(
            f,
            "{}{version} ({})\n{}\n\n{}",
            self.name, self.path, self.description, self.body
        )?;
        if !self.rules.is_empty() {
            writeln!(f, "\n## Lint rules\n")?;
            self.rules.iter().try_for_each(|rule| {
                writeln!(f, "- `{}` ({}): {}", rule.id, rule.severity, rule.summary)
            })?;
        }
        if !self.fixtures.is_empty() {
            writeln!(f, "\n## Fixtures\n")?;
            self.fixtures.iter().try_for_each(|fixture| {
                writeln!(
                    f,
                    "- `{}/{}` ({}): {}",
                    self.name,
                    fixture.id,
                    text::list(&fixture.backends),
                    fixture.description.trim()
                )
            })?;
        }
        if self.has_procedure {
            writeln!(f, "\n`skills render {}` gives its procedure.", self.name)?;
        }
        Ok(())
    }
}
