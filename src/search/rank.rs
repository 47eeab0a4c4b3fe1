//! The order of results: the skill that a query names, those with a rule that it quotes, and then
//! the rest by score.

use std::cmp::{Ordering, Reverse};
use std::collections::BTreeSet;

use super::document::{RULE_TEXT, TEXT};
use super::reader::Selection;
use super::score::{Scored, score};
use super::{Filter, Index, Query, Record, RuleRecord, facets, terms};
use crate::error::Result;

/// Added to the best score of any text, so that these come first and scores still fall in order.
const NAMED_BONUS: f64 = 2.0;
const QUOTED_BONUS: f64 = 1.0;

/// Shadowed skills and copies are dropped after ranking, so twice the limit and this many more
/// are read.
const SPARE_RESULTS: usize = 8;

/// With this share of its words in no skill, a query is about something that we do not cover.
const MOSTLY_UNKNOWN: f64 = 0.5;

/// A rule that the query quotes is among the best few by score.
const RULE_CANDIDATES: usize = 8;

/// The percentage of a message's terms that a query must hold to be quoting it. The rest are names
/// and types, which differ from one kernel to the next.
const QUOTED_PERCENT: usize = 70;

/// Fewer terms than this can meet by chance, so such a message must be quoted word for word.
const QUOTED_TERMS: usize = 3;

#[derive(Debug, Clone)]
pub(crate) struct Ranked {
    pub record: Record,
    pub score: f64,
}

impl Ranked {
    fn best_first(&self, other: &Self) -> Ordering {
        let by_score = other.score.total_cmp(&self.score);
        let by_precedence = self.record.scope.cmp(&other.record.scope);
        by_score
            .then(by_precedence)
            // Paths all differ, so the same query always gives the same list.
            .then_with(|| self.record.file.cmp(&other.record.file))
    }
}

/// How much of a compiler's message a query holds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Quotation {
    percent: usize,
    terms: usize,
}

impl Index {
    /// The best `limit` skills.
    pub(crate) fn rank(&self, query: &Query, filter: &Filter, limit: usize) -> Result<Vec<Ranked>> {
        let allowed = self.reader.select(&filter.conditions())?;
        let scored = score(&self.reader, TEXT, query, &allowed)?;
        let top = scored.first().map_or(0.0, |best| best.score);
        let mut ranked = self.exact_matches(query, &allowed, top)?;
        let is_weak = ranked.is_empty() && query.unknown_share >= MOSTLY_UNKNOWN;

        let depth = limit.saturating_mul(2).saturating_add(SPARE_RESULTS);
        for &Scored { address, score } in down_to(&scored, depth) {
            let record = self.reader.record(address)?;
            // One word in passing is no answer to a query that is mostly about something else.
            if !is_weak || is_about(&record, query) {
                ranked.push(Ranked { record, score });
            }
        }
        ranked.sort_by(Ranked::best_first);
        self.distinct(ranked, limit)
    }

    fn exact_matches(&self, query: &Query, allowed: &Selection, top: f64) -> Result<Vec<Ranked>> {
        let mut ranked = Vec::new();
        let name = facets::name(query.text.trim());
        for address in self.reader.having(&name)? {
            if allowed.contains(address) {
                ranked.push(Ranked {
                    record: self.reader.record(address)?,
                    score: top + NAMED_BONUS,
                });
            }
        }
        for record in self.quoted_among(query, allowed)? {
            ranked.push(Ranked {
                record,
                score: top + QUOTED_BONUS,
            });
        }
        Ok(ranked)
    }

    /// The first `limit` results that are neither shadowed nor copies of an earlier one.
    fn distinct(&self, ranked: Vec<Ranked>, limit: usize) -> Result<Vec<Ranked>> {
        let mut seen = BTreeSet::new();
        let mut distinct = Vec::new();
        for result in ranked {
            if distinct.len() == limit {
                break;
            }
            let record = &result.record;
            // The rules of a shadowed skill stay in force, so they can still be found.
            if record.rule.is_none() && self.is_shadowed(record)? {
                continue;
            }
            // Namesakes with other descriptions are different skills, and both are shown.
            let identity = (record.name.clone(), record.description.clone());
            if seen.insert(identity) {
                distinct.push(result);
            }
        }
        Ok(distinct)
    }

    /// The rules that the query names, or one of whose compiler messages it mostly holds.
    pub(crate) fn quoted_rules(&self, query: &Query, filter: &Filter) -> Result<Vec<RuleRecord>> {
        let allowed = self.reader.select(&filter.conditions())?;
        let records = self.quoted_among(query, &allowed)?;
        Ok(records
            .into_iter()
            .filter_map(|record| record.rule)
            .collect())
    }

    fn quoted_among(&self, query: &Query, allowed: &Selection) -> Result<Vec<Record>> {
        let scored = score(&self.reader, RULE_TEXT, query, allowed)?;
        let mut quoted = Vec::new();
        for candidate in down_to(&scored, RULE_CANDIDATES - 1) {
            let record = self.reader.record(candidate.address)?;
            if let Some(rule) = &record.rule
                && let Some(quotation) = Quotation::of_rule(rule, query)
            {
                quoted.push((quotation, record));
            }
        }
        quoted.sort_by_cached_key(|(quotation, record)| {
            let id = record.rule.as_ref().map(|rule| rule.id.clone());
            (Reverse(*quotation), record.scope, id)
        });
        // Related rules share most of a message, and only the closest of them is the cause.
        let mut closest = Vec::new();
        let mut best_percent = 0;
        for (quotation, record) in quoted {
            if quotation.percent < best_percent {
                break;
            }
            best_percent = quotation.percent;
            closest.push(record);
        }
        Ok(closest)
    }
}

/// The documents as far as the one at `last`, and all that tie with it.
fn down_to(scored: &[Scored], last: usize) -> &[Scored] {
    // Documents are in no fixed order, so a cut among equals would differ from index to index.
    let Some(last) = scored.get(last) else {
        return scored;
    };
    let end = scored.partition_point(|document| document.score >= last.score);
    &scored[..end]
}

/// Whether a skill's name or description has a term of the query.
fn is_about(record: &Record, query: &Query) -> bool {
    [&record.name, &record.description]
        .into_iter()
        .flat_map(|text| terms(text))
        .any(|term| query.mentions(&term))
}

impl Quotation {
    /// What a rule's own id counts as.
    const PERFECT: Self = Self {
        percent: 100,
        terms: usize::MAX,
    };

    fn of_rule(rule: &RuleRecord, query: &Query) -> Option<Self> {
        if rule.id == query.text.trim() {
            return Some(Self::PERFECT);
        }
        rule.prevents
            .iter()
            .filter_map(|message| Self::of_message(message, query))
            .max()
    }

    fn of_message(message: &str, query: &Query) -> Option<Self> {
        let all: BTreeSet<_> = terms(message).into_iter().collect();
        let terms = all.iter().filter(|term| query.mentions(term)).count();
        let percent = terms * 100 / all.len().max(1);
        if percent < QUOTED_PERCENT {
            return None;
        }
        if terms < QUOTED_TERMS && !query.text.contains(message) {
            return None;
        }
        Some(Self { percent, terms })
    }
}
