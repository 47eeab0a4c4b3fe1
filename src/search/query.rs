//! From whatever a user typed or pasted to weighted terms. No text is ever read as query syntax.

use std::collections::BTreeMap;

use super::index::{Index, TEXT};
use super::terms::{is_ideograph, terms};
use crate::error::Result;

/// Chinese spellings, a tab, and English ones; `|` separates the spellings.
const GLOSSARY: &str = include_str!("glossary.tsv");
const TRANSLATED: f64 = 0.5;

/// In a longer text, an unknown word is more likely someone's identifier than a typo.
const SHORT: usize = 12;
const TEXT_LIMIT: usize = 32 << 10;

#[derive(Debug, Default)]
pub struct Query {
    pub(super) text: String,
    pub(super) weights: BTreeMap<String, f64>,
    /// The share of a short query's words that no skill has.
    pub(super) unknown_share: f64,
}

impl Query {
    pub fn mentions(&self, term: &str) -> bool {
        self.weights.contains_key(term)
    }
}

impl Index {
    pub fn query(&self, text: &str) -> Result<Query> {
        let text = &text[..text.floor_char_boundary(TEXT_LIMIT)];
        let mut all = terms(text);
        let words: Vec<_> = text
            .split(|c: char| c.is_whitespace() || is_ideograph(c) || ",?!;".contains(c))
            .filter(|word| !word.is_empty())
            .collect();
        let (mut plain, mut unknown) = (0, 0);
        if words.len() <= SHORT {
            for word in words
                .iter()
                .filter(|word| word.bytes().all(|byte| byte.is_ascii_alphabetic()))
            {
                let Some(term) = terms(word).pop() else {
                    continue;
                };
                plain += 1;
                if self.frequency(&term)? == 0 {
                    let repaired = if word.len() >= 5 {
                        self.repair(&word.to_lowercase(), &term)?
                    } else {
                        Vec::new()
                    };
                    unknown += i32::from(repaired.is_empty());
                    all.extend(repaired);
                }
            }
            for [first, second] in words.array_windows() {
                let joined = terms(&format!("{first}{second}").to_lowercase()).pop();
                all.extend(joined.filter(|joined| {
                    !all.contains(joined) && self.frequency(joined).is_ok_and(|count| count > 0)
                }));
            }
        }
        let mut query = Query {
            text: text.to_owned(),
            weights: BTreeMap::new(),
            unknown_share: f64::from(unknown) / f64::from(plain.max(1)),
        };
        for term in &all {
            *query.weights.entry(term.clone()).or_default() += 1.0;
        }
        query
            .weights
            .values_mut()
            .for_each(|count| *count = 1.0 + count.ln());
        for term in translations(text, &all) {
            query.weights.entry(term).or_insert(TRANSLATED);
        }
        Ok(query)
    }

    /// The commonest term within an edit or two of a word, or else the two terms that it splits into.
    fn repair(&self, word: &str, stem: &str) -> Result<Vec<String>> {
        let allowed = if word.len() >= 9 { 2 } else { 1 };
        let mut candidates = Vec::new();
        for segment in self.searcher.segment_readers() {
            let postings = segment.inverted_index(TEXT)?;
            // A typo seldom changes the first letter, other than by swapping it with the second.
            for first in word.bytes().take(2) {
                let mut stream = postings
                    .terms()
                    .range()
                    .ge([first])
                    .lt([first + 1])
                    .into_stream()?;
                while let Some((term, _)) = stream.next() {
                    let Some(term) = str::from_utf8(term).ok().filter(|term| {
                        term.len() >= 4
                            && term.len() <= word.len() + allowed
                            && term.len() + 5 >= stem.len()
                    }) else {
                        continue;
                    };
                    // A misspelt ending is not stemmed, so a term may also match the start of the word.
                    let start = Some(&word[..term.len().min(word.len())])
                        .filter(|start| start.len() >= 6 && strsim::osa_distance(start, term) <= 1)
                        .map(|_| allowed);
                    let distance = [stem, word]
                        .into_iter()
                        .filter(|form| form.len().abs_diff(term.len()) <= allowed)
                        .map(|form| strsim::osa_distance(form, term))
                        .chain(start)
                        .min();
                    candidates.extend(
                        distance
                            .filter(|distance| *distance <= allowed)
                            .map(|distance| (distance, term.to_owned())),
                    );
                }
            }
        }
        let counted = candidates.into_iter().map(|(distance, term)| {
            Ok((distance, std::cmp::Reverse(self.frequency(&term)?), term))
        });
        if let Some((.., term)) = counted
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .filter(|(_, count, _)| count.0 > 0)
            .min()
        {
            return Ok(vec![term]);
        }
        let halves =
            (3..word.len() - 2).map(|at| terms(&format!("{} {}", &word[..at], &word[at..])));
        let rarer = |halves: &Vec<String>| {
            halves
                .iter()
                .map(|half| self.frequency(half).unwrap_or(0))
                .min()
                .unwrap_or(0)
        };
        Ok(halves
            .filter(|halves| halves.len() == 2 && rarer(halves) > 0)
            .max_by_key(rarer)
            .unwrap_or_default())
    }
}

/// The terms of the other language, for each glossary entry that the query uses.
fn translations(text: &str, typed: &[String]) -> Vec<String> {
    let mut found = Vec::new();
    let initials: std::collections::BTreeSet<_> =
        typed.iter().filter_map(|term| term.get(..3)).collect();
    for (chinese, english) in GLOSSARY.lines().filter_map(|line| line.split_once('\t')) {
        let is_typed = |phrase: &str| {
            // Stemming the whole glossary would take longer than the search.
            let phrase = if phrase.get(..3).is_none_or(|start| {
                initials.contains(start) || !start.bytes().all(|byte| byte.is_ascii_lowercase())
            }) {
                terms(phrase)
            } else {
                Vec::new()
            };
            !phrase.is_empty() && phrase.iter().all(|term| typed.contains(term))
        };
        if !text.is_ascii() && chinese.split('|').any(|word| text.contains(word)) {
            found.extend(terms(english));
        }
        if english.split('|').any(is_typed) {
            found.extend(terms(chinese));
        }
    }
    found
}
