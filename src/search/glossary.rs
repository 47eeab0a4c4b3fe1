//! The field's terms in Chinese and English, so that a query in one finds skills in the other.

use std::collections::BTreeSet;

use super::terms;

/// On each line: Chinese spellings, a tab, and English ones; `|` separates the spellings.
const GLOSSARY: &str = include_str!("glossary.tsv");

/// Stemming leaves this many letters at the start of a word alone.
const STABLE_START: usize = 3;

/// The terms of the other language, for each entry that a query uses. `typed` are its own terms.
pub(super) fn translations(text: &str, typed: &[String]) -> Vec<String> {
    let starts: BTreeSet<_> = typed
        .iter()
        .filter_map(|term| term.get(..STABLE_START))
        .collect();
    let may_be_chinese = !text.is_ascii();
    let mut found = Vec::new();
    for line in GLOSSARY.lines() {
        let Some((chinese, english)) = line.split_once('\t') else {
            continue;
        };
        if may_be_chinese && has_any_word(text, chinese) {
            found.extend(terms(english));
        }
        let mut phrases = english.split('|');
        if phrases.any(|phrase| is_typed(phrase, typed, &starts)) {
            found.extend(terms(chinese));
        }
    }
    found
}

fn has_any_word(text: &str, spellings: &str) -> bool {
    // Chinese has no spaces to find words by.
    spellings.split('|').any(|word| text.contains(word))
}

fn is_typed(phrase: &str, typed: &[String], starts: &BTreeSet<&str>) -> bool {
    // Stemming the whole glossary would take longer than the search.
    if let Some(start) = phrase.get(..STABLE_START)
        && start.bytes().all(|byte| byte.is_ascii_lowercase())
        && !starts.contains(start)
    {
        return false;
    }
    let needed = terms(phrase);
    // A phrase of stop words alone would be in every query.
    if needed.is_empty() {
        return false;
    }
    needed.iter().all(|term| typed.contains(term))
}
