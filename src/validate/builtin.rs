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
    let help =
        format!("rename it; or, if that is meant, put `replace = [\"{name}\"]` in `skills.toml`");
    // An unchanged copy of a built-in skill, as agents' folders have, collides with nothing.
    if let Some(builtin) = BuiltinSkill::named(name)
        && !has_same_file(builtin, skill::FILE_NAME.as_ref(), &skill.text)
    {
        let message =
            format!("a built-in skill is also named `{name}`, and this one would hide it");
        let finding = file
            .warning(skill.locate(["name"]), "builtin-name", message)
            .help(&help);
        findings.push(finding);
    }
    for (id, relative) in Rule::files(&skill.location) {
        let Some(owner) = owner_of_rule(&id) else {
            continue;
        };
        // An unreadable file is reported where rules are checked.
        let Ok(text) = skill.location.read_text(&relative) else {
            continue;
        };
        // Another linter's YAML is never run, whatever its file is called.
        if has_same_file(owner, &relative, &text) || !rule::is_lint_rule(&text) {
            continue;
        }
        let message = format!(
            "the built-in skill `{}` also has a rule `{id}`, so this one would not run once installed",
            owner.name
        );
        let path = skill.location.folder().join(relative);
        let rule_file = SourceFile::new(&path, &text);
        let finding = rule_file
            .warning(0..1, "builtin-rule-id", message)
            .help(&help);
        findings.push(finding);
    }
    findings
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
