//! Telling a broken rule of ours, which must fail a run, from another linter's YAML, which must not.

use serde_yaml::Mapping;

use crate::yaml;

/// The keys of a rule that the rules of Semgrep, ast-grep and Vale do not have.
const TELLING_KEYS: [&str; 7] = ["on", "targets", "where", "prevents", "proof", "bad", "good"];

const OTHER_KEYS: [&str; 6] = ["versions", "summary", "severity", "message", "help", "fix"];

/// Whether a YAML file was meant as one of our rules.
pub(crate) fn is_lint_rule(text: &str) -> bool {
    let mut has_telling_key = false;
    let mut ours = 0;
    let mut foreign = 0;
    for key in top_level_keys(text) {
        if TELLING_KEYS.contains(&key.as_str()) {
            has_telling_key = true;
            ours += 1;
        } else if OTHER_KEYS.contains(&key.as_str()) {
            ours += 1;
        } else {
            foreign += 1;
        }
    }
    // A CI workflow has an `on`, but most of its keys are not ours.
    has_telling_key && ours > foreign
}

fn top_level_keys(text: &str) -> Vec<String> {
    let Ok(mapping) = yaml::parse_text::<Mapping>(text) else {
        // A slip in its syntax does not make a rule someone else's.
        return text.lines().filter_map(key_on_line).collect();
    };
    mapping
        .keys()
        .filter_map(|key| key.as_str())
        .map(str::to_owned)
        .collect()
}

fn key_on_line(line: &str) -> Option<String> {
    // YAML 1.1 reads a bare `on` as true, so formatters put it in quotes.
    let line = line.trim_start_matches(['"', '\'']);
    if !line.starts_with(char::is_alphabetic) {
        return None;
    }
    let (key, _) = line.split_once(':')?;
    Some(key.trim_end_matches(['"', '\'', ' ']).to_owned())
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::misspelt_key("targets: [cuda]\nonn: call\nseverity: error\n")]
    #[case::two_misspelt_keys("target: [cuda]\nkind: call\nseverity: error\nmessage: m\nbad: []")]
    #[case::syntax_error("targets: [cuda\non: call\n")]
    #[case::quoted_keys("\"targets\": [cuda\n'on': call\n")]
    #[case::indented("  targets: [cuda]\n  on: cal\n")]
    #[case::json(r#"{"targets": ["cuda"], "on": "cal"}"#)]
    fn a_broken_rule_is_still_ours(#[case] text: &str) {
        assert!(is_lint_rule(text));
    }

    #[rstest]
    #[case::ast_grep("id: a\nlanguage: python\nmessage: m\nseverity: error\nrule:\n  on: x\n")]
    #[case::semgrep("rules:\n- id: a\n  message: m\n")]
    #[case::workflow("name: ci\non: push\njobs: {}\n")]
    fn another_linters_yaml_is_not(#[case] text: &str) {
        assert!(!is_lint_rule(text));
    }
}
