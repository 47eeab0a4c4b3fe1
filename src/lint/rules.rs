//! The set of rules that a run can use. Ids are global, and the first skill to use one keeps it.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::OnceLock;

use crate::analysis::Kind;
use crate::diagnostic::Diagnostic;
use crate::error::{Error, Result};
use crate::registry::Registry;
use crate::rule::Rule;
use crate::skill::{Location, Skill};
use crate::target::{Platforms, Target};

#[derive(Debug, Default)]
pub struct RuleSet {
    pub(super) slots: Vec<Slot>,
    /// The rules, and the skills with rules, that could not be loaded.
    pub problems: Vec<Diagnostic>,
}

/// A rule that may not have been compiled yet. Compiling every built-in rule takes longer than linting a file, so
/// each waits until a site of its kind turns up.
#[derive(Debug)]
pub(super) struct Slot {
    pub id: String,
    pub skill: String,
    pub kind: Kind,
    pub platforms: Platforms,
    pub is_advice: bool,
    source: Option<(Location, PathBuf)>,
    rule: OnceLock<Option<Rule>>,
}

impl RuleSet {
    pub fn load(registry: &Registry) -> Self {
        let mut set = Self::default();
        let mut ids = HashSet::new();
        for (_, location) in registry.locate().skills {
            let mut files = Rule::files(&location);
            files.retain(|(id, _)| ids.insert(id.clone()));
            if !files.is_empty() {
                set.add(&location, files);
            }
        }
        set
    }

    pub fn single(rule: Rule) -> Self {
        Self {
            slots: vec![rule.into()],
            problems: Vec::new(),
        }
    }

    /// Every rule, by skill and then by id.
    pub fn iter(&self) -> impl Iterator<Item = &Rule> {
        self.slots.iter().filter_map(Slot::rule)
    }

    pub fn find(&self, id: &str) -> Result<&Rule> {
        let ids = self.slots.iter().map(|slot| slot.id.as_str());
        let found = self
            .slots
            .iter()
            .find(|slot| slot.id == id)
            .and_then(Slot::rule);
        found.ok_or_else(|| Error::unknown("rule", id, ids, "`skills rules` lists them"))
    }

    /// A setting that no rule can use would switch a rule off without a word.
    pub(super) fn check_setting(&self, name: &str, value: &serde_json::Value) -> Result<()> {
        if value
            .as_str()
            .is_some_and(|text| text.starts_with(|c: char| c.is_ascii_digit()))
        {
            return Err(Error::new(format!("the setting `{name}` is text"))
                .hint("write a plain number, with no quotes or unit"));
        }
        let name = name.replace('-', "_");
        if self.iter().any(|rule| rule.settings.contains(&name)) {
            return Ok(());
        }
        let known = self
            .iter()
            .flat_map(|rule| &rule.settings)
            .map(String::as_str);
        Err(Error::unknown(
            "lint setting",
            &name,
            known,
            "no rule reads it; remove it from `[lint.settings]`",
        ))
    }

    fn add(&mut self, location: &Location, files: Vec<(String, PathBuf)>) {
        let folder = location
            .folder()
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .into_owned();
        let name = if location.is_builtin() {
            None
        } else {
            Skill::load(location.clone()).ok()
        };
        let skill = name.map_or(folder, |skill| skill.name);
        for (id, file) in files {
            if let Some((kind, platforms, is_advice)) = location.embedded(&file).and_then(peek) {
                let (skill, source) = (skill.clone(), Some((location.clone(), file)));
                self.slots.push(Slot {
                    id,
                    skill,
                    kind,
                    platforms,
                    is_advice,
                    source,
                    rule: OnceLock::new(),
                });
                continue;
            }
            match Rule::load(&skill, location, &id, &file) {
                Ok(rule) => self.slots.push(rule.into()),
                // Other tools keep YAML of their own in a `rules` folder.
                Err(_)
                    if location
                        .read_text(&file)
                        .is_ok_and(|text| !is_lint_rule(&text)) => {}
                Err(problem) => self.problems.push(*problem),
            }
        }
    }
}

impl Slot {
    pub(super) fn rule(&self) -> Option<&Rule> {
        let load = || {
            let (location, file) = self.source.as_ref()?;
            Rule::load(&self.skill, location, &self.id, file).ok()
        };
        self.rule.get_or_init(load).as_ref()
    }
}

impl From<Rule> for Slot {
    fn from(rule: Rule) -> Self {
        let is_advice = rule.severity(Platforms::ALL) == Some(crate::diagnostic::Severity::Advice);
        let (id, skill, kind, platforms) = (
            rule.id.clone(),
            rule.skill.clone(),
            rule.kind,
            rule.platforms,
        );
        Self {
            id,
            skill,
            kind,
            platforms,
            is_advice,
            source: None,
            rule: OnceLock::from(Some(rule)),
        }
    }
}

/// Whether a YAML file was meant as one of our rules, however broken.
pub fn is_lint_rule(text: &str) -> bool {
    text.lines().any(|line| {
        ["on:", "targets:", "where:", "message:"]
            .iter()
            .any(|key| line.starts_with(key))
    })
}

/// Reads the site kind, the targets and whether the rule is mere advice from the first lines of a built-in rule.
fn peek(bytes: &[u8]) -> Option<(Kind, Platforms, bool)> {
    let head = bytes
        .split(|byte| *byte == b'\n')
        .take(6)
        .filter_map(|line| str::from_utf8(line).ok());
    let value = |key: &str| head.clone().find_map(|line| line.strip_prefix(key));
    let targets = value("targets: [")?.strip_suffix(']')?.split(", ");
    let platforms = targets
        .map(|name| name.parse().map(Target::platforms))
        .collect::<Result<_>>()
        .ok()?;
    Some((
        Kind::named(value("on: ")?).ok()?,
        platforms,
        value("severity: ") == Some("advice"),
    ))
}
