//! `<NAME>` and `{NAME}` in a skill's body, which `--var NAME=VALUE` fills.

use std::collections::{BTreeMap, BTreeSet};

use super::Request;
use super::choose::Choice;
use crate::diagnostic::Span;

type Variables = BTreeMap<String, String>;

struct Placeholder<'a> {
    /// With its brackets.
    span: Span,
    name: &'a str,
    value: &'a str,
}

/// The body with its placeholders filled. Nothing inside a value is filled in turn.
pub(super) fn fill(body: &str, variables: &Variables) -> String {
    let mut filled = String::with_capacity(body.len());
    let mut copied = 0;
    for Placeholder { span, value, .. } in find(body, variables) {
        filled += &body[copied..span.start];
        filled += value;
        copied = span.end;
    }
    filled + &body[copied..]
}

/// The variables that fill a placeholder of a skill, or are among a procedure's `inputs`.
pub(super) fn used(skills: &[Choice], request: &Request, inputs: Vec<String>) -> BTreeSet<String> {
    let mut used = BTreeSet::from_iter(inputs);
    // That template shows no bodies, so it fills no placeholder.
    if request.template.is_index() {
        return used;
    }
    for choice in skills {
        for placeholder in find(choice.skill.body(), &request.variables) {
            used.insert(placeholder.name.to_owned());
        }
    }
    used
}

fn find<'a>(body: &str, variables: &'a Variables) -> Vec<Placeholder<'a>> {
    let mut found: Vec<Placeholder> = Vec::new();
    let openings = memchr::memchr2_iter(b'<', b'{', body.as_bytes());
    for start in openings {
        let (before, opened) = body.split_at(start);
        let closing = if opened.starts_with('<') { '>' } else { '}' };
        // The `<T>` of `vector<T>` is code.
        let follows_name = before.ends_with(|last: char| last.is_ascii_alphanumeric());
        if closing == '>' && follows_name {
            continue;
        }
        // A name may itself hold a bracket.
        if found.last().is_some_and(|last| last.span.end > start) {
            continue;
        }
        for (name, value) in variables {
            if let Some(rest) = opened[1..].strip_prefix(name.as_str())
                && let Some(rest) = rest.strip_prefix(closing)
            {
                let span = start..body.len() - rest.len();
                found.push(Placeholder { span, name, value });
                break;
            }
        }
    }
    found
}
