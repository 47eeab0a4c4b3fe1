//! Which rules a run uses, and with what severity.

use std::collections::BTreeMap;

use super::Options;
use super::rules::{self, LazyRule, RuleSet};
use crate::analysis::{Kind, Wanted};
use crate::config::LintConfig;
use crate::diagnostic::{Diagnostic, Severity};
use crate::error::Result;
use crate::rule::Level;
use crate::target::Platforms;

#[derive(Clone)]
pub(super) struct Selection<'a> {
    pub rules: &'a RuleSet,
    config: &'a LintConfig,
    select: Vec<String>,
    ignore: Vec<String>,
    /// The rules that are switched on, by the kind of site that they look at.
    active: BTreeMap<Kind, Vec<ActiveRule<'a>>>,
    wanted: Wanted,
}

#[derive(Clone, Copy)]
pub(super) struct ActiveRule<'a> {
    pub rule: &'a LazyRule,
    /// The severity that the project gives it, in place of its own.
    pub severity: Option<Severity>,
}

impl<'a> Selection<'a> {
    pub(super) fn new(
        rules: &'a RuleSet,
        config: &'a LintConfig,
        options: &Options,
    ) -> Result<Self> {
        for name in config.severity.keys() {
            rules.check_name(name)?;
        }
        let mut selection = Self {
            rules,
            config,
            select: Vec::new(),
            ignore: Vec::new(),
            active: BTreeMap::new(),
            wanted: Wanted::default(),
        };
        selection.choose(&config.select, &config.ignore)?;
        selection.apply(options);
        Ok(selection)
    }

    pub(super) fn choose(&mut self, select: &[String], ignore: &[String]) -> Result<()> {
        for name in select.iter().chain(ignore) {
            self.rules.check_name(name)?;
        }
        if !select.is_empty() {
            self.select = select.to_vec();
        }
        // Asking for a rule by name outweighs an earlier wish to do without it.
        self.ignore.retain(|name| !select.contains(name));
        self.ignore.extend_from_slice(ignore);
        Ok(())
    }

    /// Works out the active rules.
    pub(super) fn apply(&mut self, options: &Options) {
        self.active.clear();
        self.wanted = Wanted::default();
        // No rule need look at these: the summary counts them.
        self.wanted.insert(Kind::Coverage, Platforms::ALL);
        for rule in &self.rules.rules {
            let level = self.level(rule);
            let is_shown = match level {
                Some(Level::Off) => false,
                Some(Level::Advice) => options.advice,
                Some(Level::Warning | Level::Error) => true,
                None => options.advice || !rule.is_advice,
            };
            let is_selected = self.select.is_empty() || is_named(rule, &self.select);
            if is_shown && is_selected && !is_named(rule, &self.ignore) {
                let severity = level.and_then(Level::severity);
                let active = self.active.entry(rule.kind).or_default();
                active.push(ActiveRule { rule, severity });
                self.wanted.insert(rule.kind, rule.platforms);
            }
        }
    }

    pub(super) fn wanted(&self) -> &Wanted {
        &self.wanted
    }

    pub(super) fn on(&self, kind: Kind) -> &[ActiveRule<'a>] {
        self.active.get(&kind).map_or(&[], Vec::as_slice)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &ActiveRule<'a>> {
        self.active.values().flatten()
    }

    /// Whether the project does without the rule that a problem is about.
    pub(super) fn ignores(&self, problem: &Diagnostic) -> bool {
        let switched_off = self.config.severity.iter();
        let switched_off = switched_off.filter(|(_, level)| **level == Level::Off);
        let mut names = self.ignore.iter().chain(switched_off.map(|(name, _)| name));
        names.any(|name| rules::is_about(problem, name))
    }

    fn level(&self, rule: &LazyRule) -> Option<Level> {
        // What is said of one rule outweighs what is said of its whole skill.
        let levels = &self.config.severity;
        levels
            .get(&rule.id)
            .or_else(|| levels.get(&rule.skill))
            .copied()
    }
}

fn is_named(rule: &LazyRule, names: &[String]) -> bool {
    names.contains(&rule.id) || names.contains(&rule.skill)
}
