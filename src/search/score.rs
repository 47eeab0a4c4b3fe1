//! How well a document, or a part of a skill, fits a query.

use rustc_hash::{FxHashMap, FxHashSet};
use tantivy::DocAddress;
use tantivy::schema::Field;

use super::document::TEXT;
use super::reader::{Posting, Reader, Selection};
use super::{Index, Query, facets, terms};
use crate::error::Result;

/// BM25's `k1` at its usual value: how soon more repeats of a term stop counting.
const SATURATION: f64 = 1.2;

/// BM25's `b` at its usual value: how much a long document is discounted.
const LENGTH_DISCOUNT: f64 = 0.75;

/// What is left of the score of a skill for another platform or language than the query names. It
/// is not zero, since a method often carries over.
const OFF_TOPIC: f64 = 0.5;

pub(super) struct Scored {
    pub address: DocAddress,
    pub score: f64,
}

/// The allowed documents that have a term of the query in `field`, the best first.
pub(super) fn score(
    reader: &Reader,
    field: Field,
    query: &Query,
    allowed: &Selection,
) -> Result<Vec<Scored>> {
    let on_topic = reader.select(&facets::implied_by(query))?;
    let mut scored = Vec::new();
    let by_segment = bm25(reader, field, query)?;
    for (segment, scores) in (0..).zip(by_segment) {
        for (document, mut score) in (0..).zip(scores) {
            let address = DocAddress::new(segment, document);
            if score > 0.0 && allowed.contains(address) {
                if !on_topic.contains(address) {
                    score *= OFF_TOPIC;
                }
                scored.push(Scored { address, score });
            }
        }
    }
    scored.sort_unstable_by(|a, b| b.score.total_cmp(&a.score));
    Ok(scored)
}

/// The score of every document, by segment.
fn bm25(reader: &Reader, field: Field, query: &Query) -> Result<Vec<Vec<f64>>> {
    let lengths = reader.lengths(field)?;
    // A common term is in most documents, so a plain array is quicker than a map.
    let mut scores = Vec::new();
    let mut total_length = 0.0;
    for segment in &lengths.by_segment {
        scores.push(vec![0.0; segment.len()]);
        for length in segment {
            total_length += f64::from(*length);
        }
    }
    let average_length = total_length / f64::from(lengths.documents.max(1));
    // The terms come in a fixed order, so that each sum is rounded in the same way every time.
    for (term, weight) in &query.weights {
        let postings = reader.postings(field, term)?;
        let frequency = postings.len().try_into().unwrap_or(lengths.documents);
        let weight = weight * rarity(lengths.documents, frequency);
        for Posting { address, count } in postings {
            let segment = address.segment_ord as usize;
            let document = address.doc_id as usize;
            let length = f64::from(lengths.by_segment[segment][document]);
            let presence = presence(count.into(), length / average_length);
            scores[segment][document] += weight * presence;
        }
    }
    Ok(scores)
}

/// BM25's term frequency: what `count` uses of a term are worth in a document of such a length.
fn presence(count: f64, relative_length: f64) -> f64 {
    let discount = 1.0 - LENGTH_DISCOUNT + LENGTH_DISCOUNT * relative_length;
    // The worth approaches this however often a term is repeated.
    let ceiling = SATURATION + 1.0;
    ceiling * count / (count + SATURATION * discount)
}

/// BM25's inverse document frequency, in the form that is never negative.
fn rarity(documents: u32, with_term: u32) -> f64 {
    let with_term = f64::from(with_term);
    let without_term = f64::from(documents) - with_term;
    ((without_term + 0.5) / (with_term + 0.5)).ln_1p()
}

/// A query's terms with how much each says, for choosing among the parts of one skill.
#[derive(Default)]
pub(crate) struct Weights(FxHashMap<String, f64>);

impl Index {
    pub(crate) fn weights(&self, query: &Query) -> Result<Weights> {
        let skills = self.reader.lengths(TEXT)?.documents;
        let mut weights = FxHashMap::default();
        for (term, weight) in &query.weights {
            let frequency = self.reader.frequency(term)?;
            weights.insert(term.clone(), weight * rarity(skills, frequency));
        }
        Ok(Weights(weights))
    }
}

impl Weights {
    /// The sum of the weights of the terms that a text has.
    pub(crate) fn fit(&self, text: &str) -> f64 {
        // A prompt of named skills has no query, and its texts need not be stemmed.
        if self.0.is_empty() {
            return 0.0;
        }
        let mut seen = FxHashSet::default();
        let mut sum = 0.0;
        terms::each_term(text, &mut |term| {
            // Counting repeats would always favour the longest part.
            if let Some((term, weight)) = self.0.get_key_value(term)
                && seen.insert(term)
            {
                sum += weight;
            }
        });
        sum
    }

    /// The first of the items whose text fits best.
    pub(crate) fn best<T>(
        &self,
        items: impl IntoIterator<Item = T>,
        text: impl Fn(&T) -> &str,
    ) -> Option<T> {
        let mut best = None;
        let mut best_fit = f64::NEG_INFINITY;
        for item in items {
            let fit = self.fit(text(&item));
            if fit > best_fit {
                best = Some(item);
                best_fit = fit;
            }
        }
        best
    }
}
