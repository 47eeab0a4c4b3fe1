//! The YAML between the two `---` lines, including the mistakes that people make in it.

use schemars::{Schema, json_schema};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::diagnostic::{Diagnostic, Severity, SourceFile, Span};
use crate::{text, yaml};

pub(super) struct Parsed {
    pub name: String,
    pub description: String,
    pub version: Option<String>,
    pub keys: Map<String, Value>,
    pub flaws: Vec<Diagnostic>,
    pub span: Span,
    pub body_start: usize,
}

pub(super) fn parse(file: &SourceFile) -> Result<Parsed, Box<Diagnostic>> {
    let mut flaws = Vec::new();
    let (span, body_start) = delimit(file, &mut flaws)?;
    let mut source = file.text[span.clone()].to_owned();
    let value: serde_yaml::Value = match yaml::parse_text(&source) {
        Ok(value) => value,
        Err((offset, message)) => {
            source = quote_colons(file, span.clone(), &mut flaws);
            let at = span.start + offset;
            yaml::parse_text(&source)
                .map_err(|_| file.error(at..at + 1, "invalid-yaml", message))?
        }
    };
    let Ok(Value::Object(mut keys)) = serde_json::to_value(value) else {
        let problem = file.error(
            span,
            "invalid-front-matter",
            "the front matter is not a set of keys and values",
        );
        return Err(problem
            .help("write `name: ...` and `description: ...`, each on its own line")
            .into());
    };
    restore_numbers(&source, &mut keys);
    flaws.extend(
        plain_values(file, span.clone()).filter_map(|(key, value)| cut_short(file, key, &value)),
    );

    let required = |key: &str| match keys
        .get(key)
        .and_then(Value::as_str)
        .map(|value| text::one_line(value, usize::MAX))
    {
        Some(value) if !value.is_empty() => Ok(value),
        _ => {
            let at = yaml::locate(&file.text[span.clone()], [key]);
            let problem = format!("the front matter has no `{key}` that is text");
            let problem = file.error(
                span.start + at.start..span.start + at.end,
                "invalid-front-matter",
                problem,
            );
            Err(Box::new(problem.help(format!("write `{key}: \"...\"`"))))
        }
    };
    let (name, description) = (required("name")?, required("description")?);
    let version = keys
        .get("version")
        .or_else(|| keys.get("metadata")?.get("version"));
    let version = version.and_then(Value::as_str).map(str::to_owned);
    Ok(Parsed {
        name,
        description,
        version,
        keys,
        flaws,
        span,
        body_start,
    })
}

/// What `validate` holds front matter to. Other keys are allowed, since other tools have their own.
pub fn schema() -> Schema {
    let list = |description: &str| json_schema!({"description": description, "type": ["string", "array", "null"]});
    json_schema!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Skill",
        "description": "The front matter of a SKILL.md.",
        "type": "object",
        "required": ["name", "description"],
        "properties": {
            "name": {"description": "Best as lower-case words joined by hyphens, like the folder.", "type": "string"},
            "description": {"description": "What the skill covers, and when to use it.", "type": "string"},
            "license": {"type": "string"},
            "compatibility": {"type": "string", "maxLength": 500},
            "allowed-tools": list("Tools that an agent may use without asking."),
            "version": {"type": "string"},
            "category": {"description": "The skill's part in a prompt, such as `guide`.", "type": "string"},
            "requires": list("Skills that `add` brings along, such as `reduce@^1.2`."),
            "tags": list("Words that search should find the skill by."),
            "triggers": list("Requests that call for the skill."),
            "metadata": {
                "description": "`backend`, `dsl`, `hardware`, `framework`, `operator_type`, `keywords`, and any key above.",
                "type": ["object", "null"]
            },
            "structure": {
                "type": ["object", "null"],
                "properties": {
                    "child_skills": list("Skills that belong under this one."),
                    "default_children": list("The children that `add` brings along."),
                    "exclusive_groups": {"type": ["array", "null"], "items": list("Alternatives to each other.")}
                }
            }
        }
    })
}

/// The span of the YAML, and the start of the body.
fn delimit(
    file: &SourceFile,
    flaws: &mut Vec<Diagnostic>,
) -> Result<(Span, usize), Box<Diagnostic>> {
    let mut lines = lines(file.text, 0).skip_while(|(_, line)| line.trim().is_empty());
    let Some((opening, line)) = lines.next().filter(|(_, line)| line.trim() == "---") else {
        let problem = file.error(
            0..1,
            "invalid-front-matter",
            "the file does not start with front matter",
        );
        return Err(problem
            .help("start it with `---`, `name: ...`, `description: ...` and `---`, a line each")
            .into());
    };
    let start = opening + line.len();
    if let Some((closing, last)) = lines.find(|(_, line)| line.starts_with("---")) {
        return Ok((start..closing, closing + last.len()));
    }
    let problem = file.error(
        opening..opening + 3,
        "invalid-front-matter",
        "the front matter is never closed",
    );
    let problem = problem.help("end it with a line of `---`");
    // Some skills are YAML from top to bottom, with their instructions under a key. The YAML is then the body too.
    if yaml::parse_text::<serde_yaml::Mapping>(&file.text[start..]).is_err() {
        return Err(problem.into());
    }
    flaws.push(problem);
    Ok((start..file.text.len(), start))
}

fn lines(text: &str, start: usize) -> impl Iterator<Item = (usize, &str)> {
    text.split_inclusive('\n').scan(start, |next, line| {
        Some((std::mem::replace(next, *next + line.len()), line))
    })
}

/// The top-level keys whose values are unquoted text, with the span of each value, continuation lines included.
fn plain_values<'a>(file: &SourceFile<'a>, span: Span) -> impl Iterator<Item = (&'a str, Span)> {
    let text = file.text;
    lines(&text[span.clone()], span.start).filter_map(move |(start, line)| {
        let (key, value) = line.split_once(": ")?;
        let value = value.trim_start();
        let is_key = key
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_'));
        if !is_key
            || value.is_empty()
            || value.starts_with(['"', '\'', '|', '>', '[', '{', '&', '*', '!', '#'])
        {
            return None;
        }
        let end = start + line.len();
        let more = lines(&text[end..span.end], end)
            .take_while(|(_, line)| line.starts_with(' '))
            .last();
        let end = more.map_or(end, |(start, line)| start + line.len());
        Some((
            key,
            start + line.len() - value.len()..text[..end].trim_end().len(),
        ))
    })
}

/// The front matter with quotes around values such as `Use when: x`, which YAML reads as a nested key.
fn quote_colons(file: &SourceFile, span: Span, flaws: &mut Vec<Diagnostic>) -> String {
    let mut repaired = String::new();
    let mut copied = span.start;
    for (key, at) in plain_values(file, span.clone()) {
        let value = &file.text[at.clone()];
        if value.contains(": ")
            || value.contains(":\n")
            || value.ends_with(':')
            || value.starts_with(['`', '@'])
        {
            repaired.extend([
                &file.text[copied..at.start],
                "'",
                &value.replace('\'', "''"),
                "'",
            ]);
            copied = at.end;
            let problem =
                format!("`{key}` is not valid YAML without quotes, so other tools skip this skill");
            flaws.push(
                file.warning(at, "unquoted-value", problem)
                    .help("put the value in double quotes"),
            );
        }
    }
    repaired + &file.text[copied..span.end]
}

fn cut_short(file: &SourceFile, key: &str, at: &Span) -> Option<Diagnostic> {
    let value = &file.text[at.clone()];
    let (kept, lost) = value
        .split_once(" #")
        .filter(|_| key == "description" && !value.contains(": "))?;
    // With a space after the `#`, the author may well have meant a comment.
    let severity = if lost.starts_with(' ') {
        Severity::Warning
    } else {
        Severity::Error
    };
    let problem =
        "the description is cut short here, because YAML reads ` #` as the start of a comment";
    let problem = file.diagnostic(
        at.start + kept.len() + 1..at.end,
        severity,
        "truncated-description",
        problem,
    );
    Some(problem.help("put the description in double quotes"))
}

/// YAML reads `version: 1.10` as the number 1.1; asking for a string gives back what was written.
fn restore_numbers(source: &str, keys: &mut Map<String, Value>) {
    #[derive(Deserialize)]
    struct Written {
        name: Option<String>,
        version: Option<String>,
        metadata: Option<Box<Written>>,
    }
    fn has_numbers(keys: &Map<String, Value>) -> bool {
        ["name", "version"]
            .iter()
            .any(|key| keys.get(*key).is_some_and(Value::is_number))
            || keys
                .get("metadata")
                .and_then(Value::as_object)
                .is_some_and(has_numbers)
    }
    fn restore(written: Written, keys: &mut Map<String, Value>) {
        for (key, text) in [("name", written.name), ("version", written.version)] {
            keys.extend(text.map(|text| (key.to_owned(), Value::String(text))));
        }
        if let (Some(written), Some(Value::Object(keys))) =
            (written.metadata, keys.get_mut("metadata"))
        {
            restore(*written, keys);
        }
    }
    if has_numbers(keys)
        && let Ok(written) = yaml::parse_text(source)
    {
        restore(written, keys);
    }
}
