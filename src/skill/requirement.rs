//! The other skills that a skill needs, as written under `requires`.
//!
//! The key is not ours alone: other authors put prose or a mapping of programs there. Only what
//! has the form of a skill's name counts, and the rest is left to the reader.

use std::fmt;

use serde_json::Value;

use super::{Skill, split_at_commas};

/// The characters that a range of versions can start with.
const COMPARATORS: [char; 5] = ['<', '>', '=', '^', '~'];

/// Another skill that a skill needs, such as `reduce@^1.2`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Requirement {
    pub name: String,
    pub range: Option<String>,
}

impl Requirement {
    pub(crate) fn is_met_by(&self, skill: &Skill) -> bool {
        if skill.name != self.name {
            return false;
        }
        let Some(range) = &self.range else {
            return true;
        };
        match semver::VersionReq::parse(range) {
            Ok(range) => range.matches(&skill.semver()),
            Err(_) => false,
        }
    }

    fn parse(item: &str) -> Option<Self> {
        let (name, range) = match item.split_once('@') {
            Some(parts) => parts,
            // Authors who know pip write `reduce>=1.2`.
            None => match item.find(COMPARATORS) {
                Some(start) => item.split_at(start),
                None => (item, ""),
            },
        };
        let name = name.trim();
        let range = range.trim();
        let is_range = semver::VersionReq::parse(range).is_ok();
        let is_requirement = if item.contains('@') {
            // A mistyped range after a plain name must fail where it is used, and not vanish here.
            is_plain_name(name) || (is_range && !name.is_empty())
        } else {
            // With no `@`, a `>` may as well be part of a sentence.
            is_plain_name(name) && (range.is_empty() || is_range)
        };
        if !is_requirement {
            return None;
        }
        Some(Self {
            name: name.to_owned(),
            range: match range {
                "" => None,
                range => Some(range.to_owned()),
            },
        })
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.name)?;
        if let Some(range) = &self.range {
            write!(formatter, "@{range}")?;
        }
        Ok(())
    }
}

/// The requirements in the value of `requires`.
pub(super) fn parse_all(value: &Value) -> Vec<Requirement> {
    let texts = match value {
        Value::Array(items) => items.as_slice(),
        single => std::slice::from_ref(single),
    };
    let mut lists: Vec<Vec<String>> = Vec::new();
    let mut list: Vec<String> = Vec::new();
    // A mapping here is another tool's list of programs or variables.
    for text in texts.iter().filter_map(Value::as_str) {
        // The comma of a range such as `>=1, <3` has also cut it in two, in a text or in a list.
        if !text.starts_with(COMPARATORS) {
            lists.push(std::mem::take(&mut list));
        }
        for item in split_at_commas(text) {
            if item.starts_with(COMPARATORS)
                && let Some(range) = list.last_mut()
            {
                *range += ", ";
                *range += item;
            } else {
                list.push(item.to_owned());
            }
        }
    }
    lists.push(list);
    lists
        .iter()
        .filter_map(|list| parse_list(list))
        .flatten()
        .collect()
}

/// In "two cards, fast, and idle", `fast` is no skill: a text counts whole or not at all.
fn parse_list(items: &[String]) -> Option<Vec<Requirement>> {
    items.iter().map(|item| Requirement::parse(item)).collect()
}

/// Whether a word is spelt as skills are, and as prose such as `CUDA` or `两张显卡` is not.
fn is_plain_name(word: &str) -> bool {
    !word.is_empty()
        && word
            .bytes()
            .all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_'))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("reduce", &["reduce"])]
    #[case("reduce@^1.2, split-k", &["reduce@^1.2", "split-k"])]
    #[case("a@>=1, <3, b>=2", &["a@>=1, <3", "b@>=2"])]
    #[case("[a@>=1, <3, b]", &["a@>=1, <3", "b"])]
    #[case("reduce@newest", &["reduce@newest"])]
    #[case("矩阵@*", &["矩阵@*"])]
    #[case("[reduce, A recent driver]", &["reduce"])]
    #[case("A machine with two cards, fast, and idle", &[])]
    #[case("Blackwell, Hopper", &[])]
    #[case("需要两张显卡", &[])]
    #[case("memory > what the model takes", &[])]
    #[case("{bins: [git], env: [token]}", &[])]
    #[case("true", &[])]
    fn only_names_of_skills_are_requirements(#[case] yaml: &str, #[case] expected: &[&str]) {
        let value = crate::yaml::parse_text(yaml).unwrap();
        let found: Vec<_> = parse_all(&value).iter().map(ToString::to_string).collect();
        assert_eq!(found, expected);
    }
}
