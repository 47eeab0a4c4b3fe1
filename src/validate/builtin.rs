//! Names and rule ids that a built-in skill has taken.

use std::path::Path;

use crate::config::Project;
use crate::diagnostic::{Diagnostic, SourceFile};
use crate::skill::{self, BuiltinSkill, Location, Skill};

/// Whether a skill is built in, or the user means it to take the place of what is.
pub(super) fn is_exempt(skill: &Skill, project: &Project) -> bool {
    skill.location.is_builtin() || project.config.replace.contains(&skill.name)
}

pub(super) fn name_collision(skill: &Skill, file: &SourceFile) -> Option<Diagnostic> {
    let name = &skill.name;
    let builtin = BuiltinSkill::named(name)?;
    // An unchanged copy of a built-in skill, as agents' folders have, collides with nothing.
    if has_same_file(builtin, skill::FILE_NAME.as_ref(), &skill.text) {
        return None;
    }
    let message = format!("a built-in skill is also named `{name}`, and this one would hide it");
    let place = skill.locate(["name"]);
    let finding = file.warning(place, "builtin-name", message);
    Some(finding.help(help(skill)))
}

/// `file` is the rule's, which is at `relative` in the skill.
pub(super) fn rule_collision(
    skill: &Skill,
    id: &str,
    relative: &Path,
    file: &SourceFile,
) -> Option<Diagnostic> {
    let owner = owner_of_rule(id)?;
    if has_same_file(owner, relative, file.text) {
        return None;
    }
    let message = format!(
        "the built-in skill `{}` also has a rule `{id}`, so this one would not run once installed",
        owner.name
    );
    let finding = file.warning(0..1, "builtin-rule-id", message);
    Some(finding.help(help(skill)))
}

fn help(skill: &Skill) -> String {
    let name = &skill.name;
    format!("rename it; or, if that is meant, put `replace = [\"{name}\"]` in `skills.toml`")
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
