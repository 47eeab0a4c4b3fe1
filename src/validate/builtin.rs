//! Names and rule ids that a built-in skill has taken.

use std::path::Path;

use crate::config::Project;
use crate::diagnostic::{Diagnostic, SourceFile};
use crate::rule::{self, Rule};
use crate::skill::{self, BuiltinSkill, Location, Skill};

pub(super) fn collisions(skill: &Skill, file: &SourceFile, project: &Project) -> Vec<Diagnostic> {
    let name = &skill.name;
    let mut findings = Vec::new();
    if skill.location.is_builtin() || project.config.replace.contains(name) {
        return findings;
    }
    if let Some(finding) = name_collision(skill, file) {
        findings.push(finding);
    }
    for (id, relative) in Rule::files(&skill.location) {
        if let Some(finding) = rule_collision(skill, &id, &relative) {
            findings.push(finding);
        }
    }
    for finding in &mut findings {
        finding.help = Some(format!(
            "rename it; or, if that is meant, put `replace = [\"{name}\"]` in `skills.toml`"
        ));
    }
    findings
}

fn name_collision(skill: &Skill, file: &SourceFile) -> Option<Diagnostic> {
    let name = &skill.name;
    let builtin = BuiltinSkill::named(name)?;
    // An unchanged copy of a built-in skill, as agents' folders have, collides with nothing.
    if has_same_file(builtin, skill::FILE_NAME.as_ref(), &skill.text) {
        return None;
    }
    let message = format!("a built-in skill is also named `{name}`, and this one would hide it");
    let place = skill.locate(["name"]);
    Some(file.warning(place, "builtin-name", message))
}

fn rule_collision(skill: &Skill, id: &str, relative: &Path) -> Option<Diagnostic> {
    let owner = owner_of_rule(id)?;
    // An unreadable file is reported where rules are checked.
    let text = skill.location.read_text(relative).ok()?;
    if has_same_file(owner, relative, &text) {
        return None;
    }
    // Another linter's YAML is never run, whatever its file is called.
    if !rule::is_lint_rule(&text) {
        return None;
    }
    let message = format!(
        "the built-in skill `{}` also has a rule `{id}`, so this one would not run once installed",
        owner.name
    );
    let path = skill.location.folder().join(relative);
    let file = SourceFile::new(&path, &text);
    Some(file.warning(0..1, "builtin-rule-id", message))
}

fn owner_of_rule(id: &str) -> Option<&'static BuiltinSkill> {
    BuiltinSkill::all()
        .iter()
        .find(|skill| skill.rules.iter().any(|rule| rule.id == id))
}

fn has_same_file(builtin: &'static BuiltinSkill, relative: &Path, text: &str) -> bool {
    Location::Builtin(builtin)
        .read_text(relative)
        .is_ok_and(|original| original == text)
}
