//! One skill, whole: its text, and what proves it.

use std::fmt;
use std::path::Path;

use serde::Serialize;

use crate::diagnostic::Severity;
use crate::fixture::{Backend, Fixture};
use crate::rule::Rule;
use crate::skill::{Location, Skill};
use crate::target::Platforms;
use crate::{sop, text};

#[derive(Debug, Serialize)]
pub(crate) struct Overview {
    name: String,
    description: String,
    version: Option<String>,
    path: String,
    front_matter: serde_json::Map<String, serde_json::Value>,
    body: String,
    rules: Vec<RuleOverview>,
    fixtures: Vec<FixtureOverview>,
    has_procedure: bool,
}

#[derive(Debug, Serialize)]
struct RuleOverview {
    id: String,
    severity: &'static str,
    summary: String,
}

#[derive(Debug, Serialize)]
struct FixtureOverview {
    id: String,
    description: String,
    backends: Vec<Backend>,
}

impl Overview {
    pub(crate) fn of(skill: Skill) -> Self {
        let location = &skill.location;
        Self {
            path: location.folder().to_string_lossy().into_owned(),
            body: skill.body().to_owned(),
            rules: Rule::files(location)
                .into_iter()
                .map(|(id, file)| RuleOverview::load(&skill, id, &file))
                .collect(),
            fixtures: Fixture::ids(location)
                .into_iter()
                .map(|id| FixtureOverview::load(location, id))
                .collect(),
            has_procedure: location.contains(sop::FILE_NAME),
            name: skill.name,
            description: skill.description,
            version: skill.version,
            front_matter: skill.front_matter,
        }
    }
}

impl RuleOverview {
    fn load(skill: &Skill, id: String, file: &Path) -> Self {
        match Rule::load(&skill.name, &skill.location, &id, file) {
            Ok(rule) => Self {
                id,
                severity: rule.severity(Platforms::ALL).map_or("off", Severity::name),
                summary: rule.summary(),
            },
            // One broken file must neither hide the rest of the skill nor vanish.
            Err(problem) => Self {
                id,
                severity: "broken",
                summary: problem.message,
            },
        }
    }
}

impl FixtureOverview {
    fn load(location: &Location, id: String) -> Self {
        match Fixture::load(location, &id) {
            Ok(Fixture { spec, .. }) => Self {
                id,
                backends: spec.kernels.iter().map(|kernel| kernel.backend).collect(),
                description: spec.description,
            },
            Err(problem) => Self {
                id,
                backends: Vec::new(),
                description: format!("broken: {}", problem.message),
            },
        }
    }
}

impl fmt::Display for Overview {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = &self.name;
        write!(out, "{name}")?;
        if let Some(version) = &self.version {
            write!(out, " {version}")?;
        }
        writeln!(out, " ({})", self.path)?;
        writeln!(out, "{}\n\n{}", self.description, self.body)?;
        if !self.rules.is_empty() {
            writeln!(out, "\n## Lint rules\n")?;
        }
        for rule in &self.rules {
            writeln!(out, "- `{}` ({}): {}", rule.id, rule.severity, rule.summary)?;
        }
        if !self.fixtures.is_empty() {
            writeln!(out, "\n## Fixtures\n")?;
        }
        for fixture in &self.fixtures {
            // With the skill's name before it, the id is what `verify --problem` takes.
            let id = &fixture.id;
            let backends = text::list(&fixture.backends);
            let description = fixture.description.trim();
            writeln!(out, "- `{name}/{id}` ({backends}): {description}")?;
        }
        if self.has_procedure {
            writeln!(out, "\n`skills render {name}` gives its procedure.")?;
        }
        Ok(())
    }
}
