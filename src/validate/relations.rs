//! The checks that span skills: repeated names, and children that are missing or form a cycle.

use std::collections::{BTreeMap, BTreeSet};

use crate::diagnostic::{Diagnostic, Severity, SourceFile, Span};
use crate::registry::{Registry, Scope};
use crate::skill::Skill;

/// What is kept of a skill for the checks that span several: its front matter.
pub(super) struct Summary {
    skill: Skill,
    digest: u64,
}

impl Summary {
    pub(super) fn of(mut skill: Skill) -> Self {
        let digest = std::hash::BuildHasher::hash_one(&rustc_hash::FxBuildHasher, &skill.text);
        skill.drop_body();
        skill
            .front_matter
            .retain(|key, _| matches!(key.as_str(), "structure" | "requires" | "metadata"));
        Self { skill, digest }
    }

    fn report(
        &self,
        at: Span,
        severity: Severity,
        rule: &str,
        message: String,
        help: &str,
    ) -> Diagnostic {
        let problem = SourceFile::new(&self.skill.location.file(), &self.skill.text)
            .diagnostic(at, severity, rule, message);
        Diagnostic {
            skill: Some(self.skill.name.clone()),
            ..problem.help(help)
        }
    }

    fn children(&self) -> Vec<String> {
        let required = self
            .skill
            .requirements()
            .into_iter()
            .map(|requirement| requirement.name);
        let mut children: Vec<_> = self.skill.children().into_iter().chain(required).collect();
        children.sort();
        children.dedup();
        children
    }
}

pub(super) fn check(summaries: &[Summary], registry: &Registry, findings: &mut Vec<Diagnostic>) {
    let mut by_name = BTreeMap::<&str, &Summary>::new();
    for summary in summaries {
        let (skill, first) = (
            &summary.skill,
            *by_name.entry(&summary.skill.name).or_insert(summary),
        );
        // An installed copy beside its source is no rival, and a newer version is a deliberate one.
        if first.digest != summary.digest {
            let severity = if first.skill.version == skill.version {
                Severity::Error
            } else {
                Severity::Warning
            };
            let problem = format!(
                "the name `{}` is also used by `{}`",
                skill.name,
                first.skill.location.file().display()
            );
            findings.push(summary.report(
                skill.locate(["name"]),
                severity,
                "repeated-name",
                problem,
                "rename one of them",
            ));
        }
    }
    let elsewhere = std::cell::LazyCell::new(|| registry.load());
    let graph: BTreeMap<&str, Vec<String>> = by_name
        .iter()
        .map(|(name, summary)| (*name, summary.children()))
        .filter(|(_, children)| !children.is_empty())
        .collect();
    let mut finished = BTreeSet::new();
    for (name, children) in &graph {
        let summary = by_name[name];
        let at = summary
            .skill
            .locate([if summary.skill.front_matter.contains_key("structure") {
                "structure"
            } else {
                "metadata"
            }]);
        // A hook names only the files that changed, so a child may be a sibling that was not named.
        let siblings = std::cell::LazyCell::new(|| {
            let parent = summary.skill.location.folder().join("..");
            Registry {
                roots: vec![(Scope::Folder, parent)],
                has_builtin: false,
            }
            .load()
        });
        for child in children.iter().filter(|child| {
            !by_name.contains_key(child.as_str())
                && elsewhere.find(child).is_err()
                && siblings.find(child).is_err()
        }) {
            findings.push(summary.report(
                at.clone(),
                Severity::Error,
                "missing-child",
                format!("there is no skill named `{child}`"),
                "add it, or remove the reference",
            ));
        }
        for requirement in summary.skill.requirements() {
            if by_name.contains_key(requirement.name.as_str())
                && !summaries
                    .iter()
                    .any(|other| requirement.is_met_by(&other.skill))
            {
                findings.push(summary.report(
                    at.clone(),
                    Severity::Error,
                    "missing-child",
                    format!("no skill meets `{requirement}`"),
                    "correct the range",
                ));
            }
        }
        if let Some(cycle) = find_cycle(name, &graph, &mut Vec::new(), &mut finished) {
            findings.push(summary.report(
                at,
                Severity::Error,
                "cyclic-children",
                format!("the skills form a cycle: {cycle}"),
                "remove one of the references",
            ));
        }
    }
}

/// Searches depth first, and visits each skill once over all calls, so each cycle is reported once.
fn find_cycle<'a>(
    name: &'a str,
    graph: &'a BTreeMap<&str, Vec<String>>,
    path: &mut Vec<&'a str>,
    visited: &mut BTreeSet<&'a str>,
) -> Option<String> {
    if !visited.insert(name) {
        let start = path.iter().position(|earlier| *earlier == name)?;
        return Some(format!("{} -> {name}", path[start..].join(" -> ")));
    }
    path.push(name);
    let cycle = graph
        .get(name)
        .into_iter()
        .flatten()
        .find_map(|child| find_cycle(child, graph, path, visited));
    path.pop();
    cycle
}
