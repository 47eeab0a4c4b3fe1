//! Values that their authors meant as plain text, and that YAML refuses without quotes:
//! `description: Use when: x`, `argument-hint: [file] [size]`, `globs: *.cu`.
//!
//! Agents accept these, so many published skills have them. No parser can find them, since the
//! document does not parse; this module goes by lines, and asks the parser about each value alone.

use serde_json::Value;

use crate::diagnostic::Span;
use crate::yaml;

/// A value that starts on the line of its key, or of its `-`.
pub(super) struct Written<'a> {
    /// Empty for an item of a list.
    pub key: &'a str,
    /// The column of the key or the `-`.
    pub indent: usize,
    /// With the lines that continue it.
    pub span: Span,
}

/// Every such value of a document, in order.
pub(super) fn values(yaml: &str) -> Vec<Written<'_>> {
    let mut values = Vec::new();
    let mut open: Option<Written> = None;
    for Line { start, text } in lines(yaml) {
        let line = text.trim_ascii_end();
        let content = line.trim_start_matches(' ');
        if content.is_empty() {
            continue;
        }
        // Deeper lines belong to the value, so a `key: value` inside a block of text is never taken
        // for an entry.
        if let Some(value) = &mut open
            && line.len() - content.len() > value.indent
        {
            value.span.end = start + line.len();
            continue;
        }
        if let Some(finished) = open {
            values.push(finished);
        }
        open = value_on_line(line, start);
    }
    if let Some(last) = open {
        values.push(last);
    }
    values
}

pub(super) struct Line<'a> {
    pub start: usize,
    /// With its line end.
    pub text: &'a str,
}

impl Line<'_> {
    pub(super) fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub(super) fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }
}

pub(super) fn lines(text: &str) -> impl Iterator<Item = Line<'_>> {
    let mut start = 0;
    text.split_inclusive('\n').map(move |text| {
        let line = Line { start, text };
        start = line.end();
        line
    })
}

fn value_on_line(line: &str, start: usize) -> Option<Written<'_>> {
    let content = line.trim_start_matches(' ');
    // An item may hold the first key of a mapping, as in `- name: x`.
    let item = content.strip_prefix("- ").map(str::trim_ascii_start);
    let entry = item.unwrap_or(content);
    let (key, value) = match split_entry(entry) {
        Some(pair) => pair,
        // A line that is neither an entry nor an item has no value.
        None => ("", item?),
    };
    let indented = if key.is_empty() { content } else { entry };
    // The lines under such a key are entries of their own.
    if value.is_empty() || value.starts_with('#') {
        return None;
    }
    let end = start + line.len();
    Some(Written {
        key,
        indent: line.len() - indented.len(),
        span: end - value.len()..end,
    })
}

fn split_entry(entry: &str) -> Option<(&str, &str)> {
    let (key, value) = entry.split_once(':')?;
    // With no space after it, a colon is text, as in a URL.
    let ends_key = value.is_empty() || value.starts_with(' ');
    if !ends_key || !is_key(key) {
        return None;
    }
    Some((key, value.trim_ascii_start()))
}

fn is_key(text: &str) -> bool {
    !text.is_empty()
        && text
            .chars()
            .all(|character| character.is_alphanumeric() || matches!(character, '-' | '_'))
}

/// The values that keep a document from parsing, and can only have been meant as text.
pub(super) fn needing_quotes(yaml: &str) -> Vec<Written<'_>> {
    let has_aliases = yaml::may_have_aliases(yaml);
    let mut values = values(yaml);
    values.retain(|written| {
        let value = &yaml[written.span.clone()];
        // An alias never parses apart from its anchor.
        if is_left_open(value) || (has_aliases && value.contains('*')) {
            return false;
        }
        // Under a key, the value meets the same rules as in its document.
        let alone = format!("key: {value}");
        yaml::parse_text::<Value>(&alone).is_err()
    });
    values
}

/// A list or a quotation that is never closed is a slip, and reading it as text would hide that.
fn is_left_open(value: &str) -> bool {
    let (opening, closing) = match value.chars().next() {
        Some('[') => ('[', ']'),
        Some('{') => ('{', '}'),
        Some(quote @ ('"' | '\'')) => return !value[1..].contains(quote),
        _ => return false,
    };
    let opened = value.matches(opening).count();
    opened > value.matches(closing).count()
}

/// The document with each of the values in quotes.
pub(super) fn quote(yaml: &str, values: &[Written]) -> String {
    // Single quotes have no escapes but their own, so backslashes stay as they are.
    replace(yaml, values, |value| {
        let escaped = value.replace('\'', "''");
        format!("'{escaped}'")
    })
}

/// The document with each of the values crossed out, so that it parses and nothing in it moves.
pub(super) fn cross_out(yaml: &str, values: &[Written]) -> String {
    replace(yaml, values, |value| "x".repeat(value.len()))
}

fn replace(yaml: &str, values: &[Written], replacement: fn(&str) -> String) -> String {
    let mut replaced = String::new();
    let mut copied = 0;
    for Written { span, .. } in values {
        replaced += &yaml[copied..span.start];
        replaced += &replacement(&yaml[span.clone()]);
        copied = span.end;
    }
    replaced + &yaml[copied..]
}
