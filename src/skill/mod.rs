//! A skill: front matter and Markdown in a `SKILL.md`, and the files beside it.
//!
//! Loading is generous, so that any skill in the wild can be used, and never executes anything.

mod builtin;
mod discover;
mod front_matter;
mod location;

use std::cmp::Ordering;

use serde_json::{Map, Value};

pub use self::builtin::{BuiltinRule, BuiltinSkill};
pub use self::discover::{Found, Links, discover};
pub use self::front_matter::schema;
pub use self::location::Location;
use crate::diagnostic::{Diagnostic, SourceFile, Span};
use crate::yaml;

pub const FILE_NAME: &str = "SKILL.md";

#[derive(Debug, Clone)]
pub struct Skill {
    pub name: String,
    pub description: String,
    pub version: Option<String>,
    /// Every key of the front matter, as written.
    pub front: Map<String, Value>,
    pub location: Location,
    /// The whole file, with `\n` line ends.
    pub text: String,
    /// Faults that did not stop the skill from loading.
    pub flaws: Vec<Diagnostic>,
    front_span: Span,
    body_start: usize,
}

impl Skill {
    pub fn load(location: Location) -> Result<Self, Box<Diagnostic>> {
        let path = location.file();
        let text = location
            .text()
            .map_err(|error| Diagnostic::unreadable(&path, error))?;
        let front_matter::Parsed {
            name,
            description,
            version,
            keys,
            flaws,
            span,
            body_start,
        } = front_matter::parse(&SourceFile::new(&path, &text))?;
        Ok(Self {
            name,
            description,
            version,
            front: keys,
            location,
            text,
            flaws,
            front_span: span,
            body_start,
        })
    }

    pub fn body(&self) -> &str {
        self.text[self.body_start..].trim_matches('\n')
    }

    /// Frees the memory of the body, for a caller that holds thousands of skills.
    pub fn drop_body(&mut self) {
        self.text.truncate(self.front_span.end);
        self.text.shrink_to_fit();
        self.body_start = self.text.len();
    }

    /// The value of a key at the top of the front matter or under `metadata`.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.front
            .get(key)
            .or_else(|| self.front.get("metadata")?.get(key))
    }

    /// The values of a key, whether written as a list, a comma-separated string or a single value.
    pub fn values(&self, key: &str) -> Vec<String> {
        self.get(key).map(flatten).unwrap_or_default()
    }

    /// The values of a key under `structure`, such as `child_skills`.
    pub fn structure(&self, key: &str) -> Vec<String> {
        self.front
            .get("structure")
            .and_then(|structure| structure.get(key))
            .map(flatten)
            .unwrap_or_default()
    }

    /// Groups of skills of which a project should have only one each.
    pub fn exclusive_groups(&self) -> Vec<Vec<String>> {
        let groups = self
            .front
            .get("structure")
            .and_then(|structure| structure.get("exclusive_groups")?.as_array());
        groups.into_iter().flatten().map(flatten).collect()
    }

    /// The skills that this one needs: `requires`, and the children that come by default.
    pub fn requirements(&self) -> Vec<Requirement> {
        let mut requirements = Vec::<Requirement>::new();
        let defaults = self.structure("default_children");
        let groups = self.exclusive_groups();
        // With no defaults named, every child comes, but only the first of an exclusive group.
        let mut children = if defaults.is_empty() {
            self.structure("child_skills")
        } else {
            defaults
        };
        for group in groups {
            let mut is_first = true;
            children.retain(|child| !group.contains(child) || std::mem::take(&mut is_first));
        }
        // A list may be one string, in which the commas of a range such as `>=1, <3` also separate.
        for item in self.values("requires") {
            if let Some(Requirement {
                range: Some(range), ..
            }) = requirements.last_mut()
                && item.starts_with(['<', '>', '='])
            {
                *range = format!("{range}, {item}");
                continue;
            }
            let (name, range) = item.split_at(
                item.find(['@', '<', '>', '=', '^', '~'])
                    .unwrap_or(item.len()),
            );
            let range = Some(range.trim_start_matches('@').trim().to_owned())
                .filter(|range| !range.is_empty());
            requirements.push(Requirement {
                name: name.trim().to_owned(),
                range,
            });
        }
        requirements.extend(
            children
                .into_iter()
                .map(|name| Requirement { name, range: None }),
        );
        requirements
    }

    /// The version, read leniently: `1.10` is 1.10.0, and none is 1.0.0.
    pub fn semver(&self) -> semver::Version {
        let written = self
            .version
            .as_deref()
            .unwrap_or("1")
            .trim_start_matches('v');
        let readings = ["", ".0", ".0.0"]
            .into_iter()
            .map(|padding| format!("{written}{padding}").parse());
        readings
            .flatten()
            .next()
            .unwrap_or(semver::Version::new(0, 0, 0))
    }

    /// Orders the newer of two skills first.
    pub fn newest_first(&self, other: &Self) -> Ordering {
        other.semver().cmp(&self.semver())
    }

    /// Where a key of the front matter is written.
    pub fn locate<'a>(&self, path: impl IntoIterator<Item = &'a str>) -> Span {
        let span = yaml::locate(&self.text[self.front_span.clone()], path);
        span.start + self.front_span.start..span.end + self.front_span.start
    }
}

/// Another skill that a skill needs, such as `reduce@^1.2`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Requirement {
    pub name: String,
    pub range: Option<String>,
}

impl Requirement {
    pub fn is_met_by(&self, skill: &Skill) -> bool {
        let fits = |range: &String| {
            semver::VersionReq::parse(range).is_ok_and(|range| range.matches(&skill.semver()))
        };
        skill.name == self.name && self.range.as_ref().is_none_or(fits)
    }
}

impl std::fmt::Display for Requirement {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.name)?;
        self.range
            .iter()
            .try_for_each(|range| write!(f, "@{range}"))
    }
}

/// Whether a name follows the Agent Skills specification: lower-case ASCII words joined by single hyphens.
pub fn is_standard_name(name: &str) -> bool {
    let is_word = |word: &str| {
        !word.is_empty()
            && word
                .bytes()
                .all(|b| b.is_ascii_lowercase() || b.is_ascii_digit())
    };
    name.len() <= 64 && name.split('-').all(is_word)
}

/// Every scalar in a value, as text; strings are split at commas.
pub fn flatten(value: &Value) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::String(text) => text
            .split([',', '，'])
            .map(str::trim)
            .filter(|item| !item.is_empty())
            .map(str::to_owned)
            .collect(),
        Value::Array(items) => items.iter().flat_map(flatten).collect(),
        Value::Object(entries) => entries.values().flat_map(flatten).collect(),
        Value::Bool(_) | Value::Number(_) => vec![value.to_string()],
    }
}
