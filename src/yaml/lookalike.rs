//! Characters that look like YAML's spaces and colons, and come from a web page or an input method.

use super::ParseError;
use super::limits::is_in_name;

const LOOKALIKES: [(char, &str); 4] = [
    ('\u{A0}', "a no-break space"),
    ('\u{202F}', "a narrow no-break space"),
    ('\u{3000}', "an ideographic space"),
    ('\u{FF1A}', "a full-width colon"),
];

/// The first lookalike that stands where YAML needs the plain character.
pub(crate) fn find_lookalike(text: &str) -> Option<ParseError> {
    find_from(text, 0)
}

/// The lookalike that explains an error at `offset`, if there is one.
pub(super) fn behind_error(text: &str, offset: usize) -> Option<ParseError> {
    let offset = text.floor_char_boundary(offset);
    // A parser misses a key's colon only when it meets the next line that is not blank.
    let earlier_lines = text[..line_start(text, offset)].trim_end();
    let start = line_start(text, earlier_lines.len());
    // One further down cannot be the cause, and may well be ordinary text in a block.
    let end = line_end(text, offset);
    find_from(&text[..end], start)
}

fn line_start(text: &str, offset: usize) -> usize {
    match text[..offset].rfind('\n') {
        Some(end) => end + 1,
        None => 0,
    }
}

fn line_end(text: &str, offset: usize) -> usize {
    match text[offset..].find('\n') {
        Some(length) => offset + length,
        None => text.len(),
    }
}

fn find_from(text: &str, mut start: usize) -> Option<ParseError> {
    for line in text[start..].split_inclusive('\n') {
        // Anywhere after the key and its colon, these characters are ordinary text.
        let key = line.trim_start_matches([' ', '-']);
        let after_key = key.trim_start_matches(is_in_name);
        let rest = after_key.strip_prefix(':').unwrap_or(after_key);
        for (character, name) in LOOKALIKES {
            if rest.starts_with(character) {
                let code = u32::from(character);
                return Some(ParseError {
                    offset: start + line.len() - rest.len(),
                    message: format!("this is {name} (U+{code:04X}), which YAML reads as text"),
                    help: Some("type it again as a plain ASCII character"),
                });
            }
        }
        start += line.len();
    }
    None
}
