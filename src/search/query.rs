//! From whatever a user typed or pasted to weighted terms. No text is ever read as query syntax.

use std::collections::BTreeMap;

use super::reader::Reader;
use super::terms::{is_ideograph, terms};
use super::{Index, glossary, spelling};
use crate::error::Result;

/// The weight of a term that the glossary adds; a typed one has at least 1.
const TRANSLATED: f64 = 0.5;

/// In a text of more words, an unknown one is more likely someone's identifier than a typo.
const SHORT_QUERY: usize = 12;

/// In bytes. A build log can be of any size, and names its first error long before this.
const TEXT_LIMIT: usize = 32 << 10;

#[derive(Debug, Default)]
pub(crate) struct Query {
    pub(super) text: String,
    pub(super) weights: BTreeMap<String, f64>,
    /// The share of a short query's plain words that no skill has.
    pub(super) unknown_share: f64,
}

impl Query {
    pub(crate) fn mentions(&self, term: &str) -> bool {
        self.weights.contains_key(term)
    }
}

impl Index {
    pub(crate) fn query(&self, text: &str) -> Result<Query> {
        let text = &text[..text.floor_char_boundary(TEXT_LIMIT)];
        let mut typed = terms(text);
        let words: Vec<_> = text
            .split(is_between_words)
            .filter(|word| !word.is_empty())
            .collect();
        let mut unknown_share = 0.0;
        if words.len() <= SHORT_QUERY {
            unknown_share = add_corrections(&self.reader, &words, &mut typed)?;
            add_compounds(&self.reader, &words, &mut typed)?;
        }
        let mut weights = BTreeMap::<_, f64>::new();
        for term in &typed {
            *weights.entry(term.clone()).or_default() += 1.0;
        }
        // A log repeats a file's name on every line, which must not drown its one error.
        for weight in weights.values_mut() {
            *weight = 1.0 + weight.ln();
        }
        for term in glossary::translations(text, &typed) {
            // A term that was typed as well keeps its own, greater weight.
            weights.entry(term).or_insert(TRANSLATED);
        }
        Ok(Query {
            text: text.to_owned(),
            weights,
            unknown_share,
        })
    }
}

fn is_between_words(character: char) -> bool {
    character.is_whitespace() || is_ideograph(character) || ",?!;".contains(character)
}

/// Adds what each misspelt word meant, and gives the share of words that stay unknown.
fn add_corrections(reader: &Reader, words: &[&str], typed: &mut Vec<String>) -> Result<f64> {
    let mut plain = 0;
    let mut unknown = 0;
    for word in words {
        // A word with a digit or a `_` is an identifier, and is meant as it is written.
        if !word.bytes().all(|byte| byte.is_ascii_alphabetic()) {
            continue;
        }
        // The last term is the whole word, and a stop word has none.
        let Some(stem) = terms(word).pop() else {
            continue;
        };
        plain += 1;
        if reader.frequency(&stem)? > 0 {
            continue;
        }
        let corrected = spelling::correct(reader, &word.to_lowercase(), &stem)?;
        if corrected.is_empty() {
            unknown += 1;
        }
        typed.extend(corrected);
    }
    Ok(f64::from(unknown) / f64::from(plain.max(1)))
}

/// Adds `layernorm` for `layer norm`, if some skill spells it so.
fn add_compounds(reader: &Reader, words: &[&str], typed: &mut Vec<String>) -> Result<()> {
    for [first, second] in words.array_windows() {
        let joined = format!("{first}{second}").to_lowercase();
        if let Some(compound) = terms(&joined).pop()
            && !typed.contains(&compound)
            && reader.frequency(&compound)? > 0
        {
            typed.push(compound);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::registry::{Registry, Scope};

    fn parse(text: &str) -> Query {
        let folder = tempfile::tempdir().unwrap();
        let skill = "---\nname: a\ndescription: A bank conflict in layernorm.\n---\n";
        std::fs::write(folder.path().join("SKILL.md"), skill).unwrap();
        let registry = Registry {
            roots: vec![(Scope::Folder, folder.path().to_owned())],
            has_builtin: false,
        };
        Index::in_memory(&registry).unwrap().query(text).unwrap()
    }

    #[rstest]
    #[case::a_typo("conflcit", "conflict")]
    #[case::a_missing_space("bankconflict", "bank")]
    #[case::a_space_too_many("layer norm", "layernorm")]
    #[case::english_for_chinese("转置", "transpos")]
    #[case::chinese_for_english("transposing", "转置")]
    #[case::no_syntax("-\"bank\" OR name:(", "bank")]
    fn a_query_gains_the_term_that_was_meant(#[case] text: &str, #[case] term: &str) {
        assert!(parse(text).mentions(term));
    }

    #[rstest]
    #[case::in_a_long_text("conflcit b c d e f g h j k l m n")]
    #[case::in_an_identifier("conflcit_2")]
    fn an_unknown_word_is_not_always_a_typo(#[case] text: &str) {
        assert!(!parse(text).mentions("conflict"));
    }

    #[test]
    fn repeats_count_for_less_and_translations_for_least() {
        let weights = parse("bank bank bank transpose").weights;
        assert!(weights["转置"] < weights["transpos"]);
        assert!(weights["transpos"] < weights["bank"]);
        assert!(weights["bank"] < 3.0 * weights["transpos"]);
    }

    #[test]
    fn stop_words_are_neither_known_nor_unknown() {
        let share = parse("the chocolate bank").unknown_share;
        assert!((share - 0.5).abs() < f64::EPSILON);
    }
}
