//! Correcting a word that no skill has, from the terms that the skills do have.

use std::cmp::Reverse;

use strsim::osa_distance;

use super::reader::Reader;
use super::terms;
use crate::error::Result;

/// A shorter word is within one edit of too many others.
const SHORTEST_WORD: usize = 5;
const SHORTEST_CORRECTION: usize = 4;

/// From this length on, a word is still recognisable after two slips.
const LONG_WORD: usize = 9;

/// The most letters that stemming takes off a common word, as in `-ation`.
const LONGEST_ENDING: usize = 5;

/// A term this long is no chance match for the start of a word.
const SHORTEST_START: usize = 6;

/// Pieces with fewer letters are terms of some skill whatever they are.
const SHORTEST_HALF: usize = 3;

/// The terms that a lower-case ASCII word was meant as, or none.
pub(super) fn correct(reader: &Reader, word: &str, stem: &str) -> Result<Vec<String>> {
    if word.len() < SHORTEST_WORD {
        return Ok(Vec::new());
    }
    match nearest_term(reader, word, stem)? {
        Some(term) => Ok(vec![term]),
        None => split(reader, word),
    }
}

/// The fields are in the order in which they decide, and the best is the least.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Correction {
    edits: usize,
    frequency: Reverse<u32>,
    term: String,
}

/// The commonest of the terms that are fewest edits away.
fn nearest_term(reader: &Reader, word: &str, stem: &str) -> Result<Option<String>> {
    let mut near = Vec::new();
    // A typo seldom changes the first letter, other than by swapping it with the second.
    for initial in word.bytes().take(2) {
        reader.each_term(initial, |term| {
            if let Some(edits) = edits(word, stem, term) {
                near.push((edits, term.to_owned()));
            }
        })?;
    }
    let mut ranked = Vec::new();
    for (edits, term) in near {
        let frequency = reader.frequency(&term)?;
        // The dictionary keeps the terms of deleted skills.
        if frequency > 0 {
            ranked.push(Correction {
                edits,
                frequency: Reverse(frequency),
                term,
            });
        }
    }
    let best = ranked.into_iter().min();
    Ok(best.map(|correction| correction.term))
}

/// How many slips turn `term` into the word, if that is few enough for a typo.
fn edits(word: &str, stem: &str, term: &str) -> Option<usize> {
    let allowed = if word.len() >= LONG_WORD { 2 } else { 1 };
    if term.len() < SHORTEST_CORRECTION
        || term.len() > word.len() + allowed
        || term.len() + LONGEST_ENDING < stem.len()
    {
        return None;
    }
    let fewest = [stem, word]
        .into_iter()
        // The distance is costly, and the lengths alone rule most terms out.
        .filter(|form| form.len().abs_diff(term.len()) <= allowed)
        .map(|form| osa_distance(form, term))
        .filter(|edits| *edits <= allowed)
        .min();
    if fewest.is_some() {
        return fewest;
    }
    // A misspelt ending is not stemmed, so a term may also match the start of the word.
    let start = word.get(..term.len()).unwrap_or(word);
    if start.len() >= SHORTEST_START && osa_distance(start, term) <= 1 {
        return Some(allowed);
    }
    None
}

/// The two terms that a word was run together from, with the rarer of them as common as can be.
fn split(reader: &Reader, word: &str) -> Result<Vec<String>> {
    let mut best = Vec::new();
    let mut best_frequency = 1;
    // No half of a word beyond twice the limit could be a term.
    if word.len() > 2 * terms::LENGTH_LIMIT {
        return Ok(best);
    }
    for middle in SHORTEST_HALF..=word.len() - SHORTEST_HALF {
        let (first, second) = word.split_at(middle);
        let halves = terms(&format!("{first} {second}"));
        let [first, second] = halves.as_slice() else {
            continue;
        };
        let frequency = reader.frequency(first)?.min(reader.frequency(second)?);
        if frequency >= best_frequency {
            best = halves;
            best_frequency = frequency;
        }
    }
    Ok(best)
}
