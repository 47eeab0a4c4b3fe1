//! What a user should know about a skill before an agent reads it.

use super::contents::{Contents, File};
use crate::skill::Skill;
use crate::{fixture, fs, text};

const SCRIPT_EXTENSIONS: [&str; 10] = [
    "sh", "bash", "py", "js", "mjs", "ts", "rb", "pl", "ps1", "bat",
];

/// A phrase for each kind of thing in the skill that can run, or that a reader would not see.
pub(super) fn phrases(skill: &Skill, contents: &Contents) -> Vec<String> {
    let mut phrases = Vec::new();
    for noun in ["script", "rule", "fixture"] {
        let count = contents
            .proper_files()
            .filter(|file| noun_for(file) == Some(noun))
            .count();
        if count > 0 {
            phrases.push(text::count(count, noun));
        }
    }
    for file in contents.proper_files() {
        if has_hidden_unicode(file) {
            phrases.push(format!("hidden Unicode in {}", file.path.display()));
        }
    }
    let tools = skill.values("allowed-tools");
    if !tools.is_empty() {
        phrases.push(format!("pre-approved tools: {}", tools.join(" ")));
    }
    phrases
}

fn noun_for(file: &File) -> Option<&'static str> {
    let extension = fs::extension(&file.path);
    if file.path.ends_with(fixture::FILE_NAME) {
        return Some("fixture");
    }
    if file.path.starts_with("rules") && extension == "yaml" {
        return Some("rule");
    }
    // A fixture's Python is a kernel, which only `test` and `verify` run.
    if file.path.starts_with("fixtures") {
        return None;
    }
    if file.is_executable || SCRIPT_EXTENSIONS.contains(&extension.as_str()) {
        return Some("script");
    }
    None
}

fn has_hidden_unicode(file: &File) -> bool {
    if file.bytes.is_ascii() {
        return false;
    }
    // An image may hold any sequence of bytes by chance.
    let text = fs::Text::decode(&file.bytes);
    !text.malformed && text.content.contains(text::is_hidden)
}
