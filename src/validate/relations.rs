//! The checks that span skills: repeated names, and children that are missing or form a cycle.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;
use std::path::PathBuf;

use super::locate::absolute_folder;
use crate::diagnostic::{Diagnostic, Severity, SourceFile};

use crate::registry::{Loaded, Registry, Scope};
use crate::skill::Skill;

/// The keys that say how a skill relates to others, in the order in which a report points at them.
const RELATION_KEYS: [&str; 3] = ["structure", "requires", "metadata"];

/// What is kept of a skill for these checks, since thousands are in memory at once.
pub(super) struct Summary {
    skill: Skill,
    /// Of the whole text, to tell a copy from a namesake.
    digest: u64,
}

impl Summary {
    pub(super) fn of(mut skill: Skill) -> Self {
        let digest = rustc_hash::FxBuildHasher.hash_one(&skill.text);
        skill.drop_body();
        skill
            .front_matter
            .retain(|key, _| RELATION_KEYS.contains(&key.as_str()));
        Self { skill, digest }
    }

    fn report(&self, key: &str, severity: Severity, rule: &str, message: String) -> Diagnostic {
        let path = self.skill.location.file();
        let file = SourceFile::new(&path, &self.skill.text);
        let place = self.skill.locate([key]);
        let mut finding = file.diagnostic(place, severity, rule, message);
        finding.skill = Some(self.skill.name.clone());
        finding
    }

    fn relation_error(&self, rule: &str, message: String) -> Diagnostic {
        let key = RELATION_KEYS
            .into_iter()
            .find(|key| self.skill.front_matter.contains_key(*key));
        self.report(key.unwrap_or_default(), Severity::Error, rule, message)
    }

    /// The names of the skills that it has as children, or requires.
    fn dependencies(&self) -> BTreeSet<String> {
        // A child that does not come by default must exist all the same.
        let mut names = BTreeSet::from_iter(self.skill.children());
        for requirement in self.skill.requirements() {
            names.insert(requirement.name);
        }
        names
    }
}

/// The skills being checked, by name. The first of a name stands for it.
type ByName<'a> = BTreeMap<&'a str, Vec<&'a Summary>>;

/// The names that each name depends on.
type Graph<'a> = BTreeMap<&'a str, BTreeSet<String>>;

pub(super) fn check(summaries: &[Summary], registry: &Registry) -> Vec<Diagnostic> {
    let mut by_name = ByName::new();
    for summary in summaries {
        let name = summary.skill.name.as_str();
        by_name.entry(name).or_default().push(summary);
    }
    let mut graph = Graph::new();
    for (name, namesakes) in &by_name {
        graph.insert(name, namesakes[0].dependencies());
    }

    let mut findings = Vec::new();
    let mut others = Others::new(registry);
    let mut visited = BTreeSet::new();
    for (name, namesakes) in &by_name {
        let summary = namesakes[0];
        findings.extend(repeated_names(summary, &namesakes[1..]));
        findings.extend(unmet_ranges(summary, &by_name));
        for child in &graph[name] {
            if by_name.contains_key(child.as_str()) {
                continue;
            }
            if !others.has(child, &summary.skill) {
                let message = format!("there is no skill named `{child}`");
                let finding = summary
                    .relation_error("missing-child", message)
                    .help("add it, or remove the reference");
                findings.push(finding);
            }
        }
        if let Some(cycle) = find_cycle(name, &graph, &mut Vec::new(), &mut visited) {
            let message = format!("the skills form a cycle: {cycle}");
            let finding = summary
                .relation_error("cyclic-children", message)
                .help("remove one of the references");
            findings.push(finding);
        }
    }
    findings
}

fn repeated_names(first: &Summary, later: &[&Summary]) -> Vec<Diagnostic> {
    let mut findings = Vec::new();
    for summary in later {
        // An installed copy beside its source is the same skill.
        if summary.digest == first.digest {
            continue;
        }
        // Another version may well be there on purpose.
        let severity = if summary.skill.version == first.skill.version {
            Severity::Error
        } else {
            Severity::Warning
        };
        let message = format!(
            "the name `{}` is also used by `{}`",
            first.skill.name,
            first.skill.location.file().display()
        );
        let finding = summary
            .report("name", severity, "repeated-name", message)
            .help("rename one of them");
        findings.push(finding);
    }
    findings
}

fn unmet_ranges(summary: &Summary, by_name: &ByName) -> Vec<Diagnostic> {
    let mut findings = Vec::new();
    for requirement in summary.skill.requirements() {
        // A skill that is not being checked may be updated before it is needed.
        let Some(namesakes) = by_name.get(requirement.name.as_str()) else {
            continue;
        };
        let mut skills = namesakes.iter().map(|namesake| &namesake.skill);
        if !skills.any(|skill| requirement.is_met_by(skill)) {
            let message = format!("no skill meets `{requirement}`");
            let finding = summary
                .relation_error("missing-child", message)
                .help("correct the range");
            findings.push(finding);
        }
    }
    findings
}

/// The skills that are not being checked, read only once a child is missed.
struct Others<'a> {
    registry: &'a Registry,
    of_project: OnceCell<Loaded>,
    by_parent_folder: BTreeMap<PathBuf, Loaded>,
}

impl<'a> Others<'a> {
    fn new(registry: &'a Registry) -> Self {
        Self {
            registry,
            of_project: OnceCell::new(),
            by_parent_folder: BTreeMap::new(),
        }
    }

    fn has(&mut self, name: &str, wanted_by: &Skill) -> bool {
        let of_project = self.of_project.get_or_init(|| self.registry.load());
        if of_project.find(name).is_ok() {
            return true;
        }
        // A hook names only the files that changed, so a child may be a sibling that was not named.
        let mut parent = absolute_folder(wanted_by);
        parent.pop();
        // Siblings share the one reading of their folder, however many of them miss a child.
        let siblings = self
            .by_parent_folder
            .entry(parent)
            .or_insert_with_key(|parent| {
                let registry = Registry {
                    roots: vec![(Scope::Folder, parent.clone())],
                    has_builtin: false,
                };
                registry.load()
            });
        siblings.find(name).is_ok()
    }
}

/// Searches depth first, and visits each skill once over all calls, so each cycle is reported once.
fn find_cycle<'a>(
    name: &'a str,
    graph: &'a Graph,
    path: &mut Vec<&'a str>,
    visited: &mut BTreeSet<&'a str>,
) -> Option<String> {
    if !visited.insert(name) {
        // Met again off the present path, a skill is only shared by two parents.
        let start = path.iter().position(|earlier| *earlier == name)?;
        let way_round = path[start..].join(" -> ");
        return Some(format!("{way_round} -> {name}"));
    }
    let children = graph.get(name)?;
    path.push(name);
    let cycle = children
        .iter()
        .find_map(|child| find_cycle(child, graph, path, visited));
    path.pop();
    cycle
}
