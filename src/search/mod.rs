//! Finding skills by any text: keywords in English or Chinese, an API name, a compiler error or a whole task.
//!
//! Scores are BM25 over the live documents alone, so an index that was mended ranks exactly like a new one.

mod facets;
mod freshness;
mod index;
mod query;
mod terms;

use std::collections::BTreeSet;

use serde::Serialize;
use tantivy::postings::Postings;
use tantivy::schema::{Field, IndexRecordOption, Value};
use tantivy::{DocAddress, DocSet, TERMINATED, TantivyDocument, Term};

pub use self::facets::{Filter, Role};
use self::index::{FACET, RECORD, RULE_TEXT, TEXT};
pub use self::index::{Index, Record, RuleRecord};
pub use self::query::Query;
pub use self::terms::terms;
use crate::error::{Error, Result};
use crate::registry::{self, Scope};
use crate::skill::{Location, Skill};
use crate::{markdown, text};

const K1: f64 = 1.2;
const B: f64 = 0.75;
/// What is left of the score of a skill for another platform or language than the query names.
const OFF_TOPIC: f64 = 0.5;

#[derive(Debug, Clone)]
pub struct Ranked {
    pub record: Record,
    pub score: f64,
}

/// A result, as the command line and MCP give it.
#[derive(Debug, Serialize)]
pub struct Hit {
    pub name: String,
    pub description: String,
    pub path: String,
    pub score: f64,
    /// The title of the section that fits best, and its best line.
    pub section: String,
    pub snippet: String,
    /// The rule that heads off the compiler message in the query.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<RuleRecord>,
}

impl Record {
    pub fn load(&self) -> Result<Skill> {
        Ok(Skill::load(Location::from_file(&self.file)).map_err(|problem| *problem)?)
    }
}

impl Index {
    pub fn search(&self, text: &str, filter: &Filter, limit: usize) -> Result<Vec<Hit>> {
        let query = self.query(text)?;
        let weights = self.weights(&query)?;
        let hit = |Ranked { record, score }: Ranked| {
            let skill = record.load()?;
            let sections = markdown::sections(skill.body());
            let best = sections
                .iter()
                .rev()
                .map(|section| (weights.fit(section.text), section))
                .max_by(|a, b| a.0.total_cmp(&b.0))
                .map(|(_, section)| section);
            let lines = best
                .into_iter()
                .flat_map(|section| section.text.lines().rev())
                .filter(|line| !line.starts_with(['#', '`']) && !line.trim().is_empty());
            let line = lines
                .map(|line| (weights.fit(line), line))
                .max_by(|a, b| a.0.total_cmp(&b.0))
                .map_or("", |(_, line)| line);
            let (section, snippet) = (
                best.map_or("", |section| section.title).to_owned(),
                text::one_line(line, 200),
            );
            let (path, score) = (
                skill.location.folder().to_string_lossy().into_owned(),
                (score * 1e3).round() / 1e3,
            );
            Ok(Hit {
                name: record.name,
                description: record.description,
                path,
                score,
                section,
                snippet,
                rule: record.rule,
            })
        };
        self.rank(&query, filter, limit)?
            .into_iter()
            .map(hit)
            .collect()
    }

    /// The best skills: the one that the query names, those with a rule that it quotes, then the rest by score.
    pub fn rank(&self, query: &Query, filter: &Filter, limit: usize) -> Result<Vec<Ranked>> {
        let allowed = self.meeting(&filter.conditions())?;
        let scored = self.score(TEXT, query, &allowed)?;
        let top = scored.first().map_or(0.0, |(score, _)| *score);
        let mut ranked: Vec<Ranked> = Vec::new();
        for address in self
            .having(&facets::name(query.text.trim()))?
            .into_iter()
            .filter(|address| allowed(*address))
        {
            ranked.push(Ranked {
                record: self.record(address)?,
                score: top + 2.0,
            });
        }
        ranked.extend(
            self.quoted_rules(query, filter)?
                .into_iter()
                .map(|record| Ranked {
                    record,
                    score: top + 1.0,
                }),
        );
        let is_weak = ranked.is_empty() && query.unknown_share >= 0.5;
        // Documents are in no fixed order, so all that tie with the last one are read before any is cut.
        let last = scored
            .get(limit.saturating_mul(2).saturating_add(8))
            .map_or(0.0, |(score, _)| *score);
        for (score, address) in scored.into_iter().take_while(|(score, _)| *score >= last) {
            let record = self.record(address)?;
            // One word in passing is no answer to a query that is mostly about something else.
            if !is_weak
                || terms(&format!("{} {}", record.name, record.description))
                    .iter()
                    .any(|term| query.weights.contains_key(term))
            {
                ranked.push(Ranked { record, score });
            }
        }
        ranked.sort_by(|a, b| {
            b.score.total_cmp(&a.score).then_with(|| {
                (a.record.scope, &a.record.file).cmp(&(b.record.scope, &b.record.file))
            })
        });
        let mut seen = BTreeSet::new();
        let is_new = |Ranked { record, .. }: &Ranked| {
            seen.insert((record.name.clone(), record.description.clone()))
        };
        Ok(ranked
            .into_iter()
            .filter(|ranked| ranked.record.rule.is_some() || !self.is_shadowed(&ranked.record))
            .filter(is_new)
            .take(limit)
            .collect())
    }

    /// The rules that the query names, or one of whose compiler messages it mostly holds.
    pub fn quoted_rules(&self, query: &Query, filter: &Filter) -> Result<Vec<Record>> {
        let quoted = |message: &String| {
            let words: BTreeSet<_> = terms(message).into_iter().collect();
            let found = words
                .iter()
                .filter(|word| query.weights.contains_key(*word))
                .count();
            Some((found * 100 / words.len().max(1), found)).filter(|(share, _)| {
                *share >= 70 && (found >= 3 || query.text.contains(message.as_str()))
            })
        };
        let mut rules = Vec::new();
        for (_, address) in self
            .score(RULE_TEXT, query, &self.meeting(&filter.conditions())?)?
            .into_iter()
            .take(8)
        {
            let record = self.record(address)?;
            let fit = record.rule.as_ref().and_then(|rule| {
                if rule.id == query.text.trim() {
                    Some((100, usize::MAX))
                } else {
                    rule.prevents.iter().filter_map(quoted).max()
                }
            });
            rules.extend(fit.map(|fit| (fit, record)));
        }
        rules.sort_by_key(|(fit, record)| {
            (
                std::cmp::Reverse(*fit),
                record.scope,
                record.rule.as_ref().map(|rule| rule.id.clone()),
            )
        });
        let best = rules.first().map(|((share, _), _)| *share);
        Ok(rules
            .into_iter()
            .filter(|((share, _), _)| Some(*share) == best)
            .map(|(_, record)| record)
            .collect())
    }

    /// Every skill that passes a filter and is not shadowed, by name.
    pub fn all(&self, filter: &Filter) -> Result<Vec<Record>> {
        let allowed = self.meeting(&filter.conditions())?;
        let segments = (0..).zip(self.searcher.segment_readers());
        let mut records = Vec::new();
        for (ordinal, segment) in segments {
            let lengths = segment.get_fieldnorms_reader(TEXT)?;
            let addresses = segment
                .doc_ids_alive()
                .filter(|document| lengths.fieldnorm(*document) > 0)
                .map(|document| DocAddress::new(ordinal, document));
            records.extend(
                addresses
                    .filter(|address| allowed(*address))
                    .map(|address| self.record(address))
                    .collect::<Result<Vec<_>>>()?,
            );
        }
        records.retain(|record| !self.is_shadowed(record));
        records.sort_by(|a, b| (&a.name, &a.file).cmp(&(&b.name, &b.file)));
        records.dedup_by(|a, b| a.name == b.name && a.description == b.description);
        Ok(records)
    }

    /// The skill that a user means by `name` or `name@version`.
    pub fn find(&self, wanted: &str) -> Result<Skill> {
        let mut found = Vec::new();
        for name in [wanted, wanted.rsplit_once('@').map_or("", |(name, _)| name)] {
            for record in self.namesakes(name)?.into_iter().filter(|record| {
                registry::is_called(wanted, &record.name, record.version.as_deref())
            }) {
                found.push((record.name != wanted, record.scope, record.load()?));
            }
        }
        let first = found.into_iter().min_by(|a, b| {
            (a.0, a.1)
                .cmp(&(b.0, b.1))
                .then_with(|| a.2.newest_first(&b.2))
                .then_with(|| a.2.location.file().cmp(&b.2.location.file()))
        });
        first.map(|(.., skill)| skill).ok_or_else(|| {
            let all = self.all(&Filter::default()).unwrap_or_default();
            registry::missing(
                wanted,
                all.iter().map(|record| record.name.as_str()),
                &self.problems,
                registry::SEARCH_HINT,
            )
        })
    }

    /// The values in a filter that no skill has, which are most likely typos.
    pub fn unknown_labels(&self, filter: &Filter) -> Vec<String> {
        let is_unknown = |facets: &&Vec<String>| {
            let mut own = facets.iter().filter(|facet| !facet.ends_with(facets::ANY));
            !facets[0].starts_with("hardware:")
                && own.all(|facet| self.having(facet).is_ok_and(|found| found.is_empty()))
        };
        filter
            .conditions()
            .iter()
            .filter(is_unknown)
            .map(|facets| facets[0].replacen(':', " `", 1) + "`")
            .collect()
    }

    /// How much each term of the query says.
    pub fn weights(&self, query: &Query) -> Result<Weights> {
        let total = self.lengths(TEXT)?.0;
        let weight = |(term, weight): (&String, &f64)| {
            Ok((term.clone(), weight * rarity(total, self.frequency(term)?)))
        };
        Ok(Weights(
            query.weights.iter().map(weight).collect::<Result<_>>()?,
        ))
    }

    fn namesakes(&self, name: &str) -> Result<Vec<Record>> {
        self.having(&facets::name(name))?
            .into_iter()
            .map(|address| self.record(address))
            .collect()
    }

    fn is_shadowed(&self, record: &Record) -> bool {
        record.scope > Scope::Project
            && self.namesakes(&record.name).is_ok_and(|others| {
                others
                    .iter()
                    .any(|other| other.name == record.name && other.scope < record.scope)
            })
    }

    fn record(&self, address: DocAddress) -> Result<Record> {
        let document: TantivyDocument = self.searcher.doc(address)?;
        Ok(serde_json::from_slice(
            document
                .get_first(RECORD)
                .and_then(|value| value.as_bytes())
                .ok_or_else(|| Error::new("the index lacks a record"))?,
        )?)
    }

    /// Each live document that has a term, and how often.
    fn postings(&self, field: Field, term: &str) -> Result<Vec<(DocAddress, u32)>> {
        let (term, mut found) = (Term::from_field_text(field, term), Vec::new());
        for (ordinal, segment) in (0..).zip(self.searcher.segment_readers()) {
            let Some(mut postings) = segment
                .inverted_index(field)?
                .read_postings(&term, IndexRecordOption::WithFreqs)?
            else {
                continue;
            };
            while postings.doc() != TERMINATED {
                found.extend((!segment.is_deleted(postings.doc())).then(|| {
                    (
                        DocAddress::new(ordinal, postings.doc()),
                        postings.term_freq(),
                    )
                }));
                postings.advance();
            }
        }
        Ok(found)
    }

    fn frequency(&self, term: &str) -> Result<u32> {
        Ok(self
            .postings(TEXT, term)?
            .len()
            .try_into()
            .unwrap_or(u32::MAX))
    }

    fn having(&self, facet: &str) -> Result<Vec<DocAddress>> {
        Ok(self
            .postings(FACET, facet)?
            .into_iter()
            .map(|(address, _)| address)
            .collect())
    }

    fn meeting(&self, conditions: &[Vec<String>]) -> Result<impl Fn(DocAddress) -> bool + use<>> {
        let passing = |facets: &Vec<String>| {
            Ok(facets
                .iter()
                .map(|facet| self.having(facet))
                .collect::<Result<Vec<_>>>()?
                .into_iter()
                .flatten()
                .collect())
        };
        let sets: Vec<rustc_hash::FxHashSet<DocAddress>> =
            conditions.iter().map(passing).collect::<Result<_>>()?;
        Ok(move |address| sets.iter().all(|set| set.contains(&address)))
    }

    /// How many live documents have a field, and the length of each document in each segment.
    fn lengths(&self, field: Field) -> Result<(u32, Vec<Vec<u32>>)> {
        let mut all = Vec::new();
        for segment in self.searcher.segment_readers() {
            let lengths = segment.get_fieldnorms_reader(field)?;
            all.push(
                (0..segment.max_doc())
                    .map(|document| {
                        if segment.is_deleted(document) {
                            0
                        } else {
                            lengths.fieldnorm(document)
                        }
                    })
                    .collect::<Vec<_>>(),
            );
        }
        Ok((
            all.iter()
                .flatten()
                .map(|length| u32::from(*length > 0))
                .sum(),
            all,
        ))
    }

    fn score(
        &self,
        field: Field,
        query: &Query,
        allowed: &impl Fn(DocAddress) -> bool,
    ) -> Result<Vec<(f64, DocAddress)>> {
        let (total, lengths) = self.lengths(field)?;
        let average = lengths
            .iter()
            .flatten()
            .map(|length| f64::from(*length))
            .sum::<f64>()
            / f64::from(total.max(1));
        let mut scores: Vec<Vec<f64>> = lengths
            .iter()
            .map(|segment| vec![0.0; segment.len()])
            .collect();
        for (term, weight) in &query.weights {
            let postings = self.postings(field, term)?;
            let weight = weight * rarity(total, postings.len().try_into().unwrap_or(total));
            for (address, count) in postings {
                let (segment, document, count) = (
                    address.segment_ord as usize,
                    address.doc_id as usize,
                    f64::from(count),
                );
                scores[segment][document] += weight * count * (K1 + 1.0)
                    / (count
                        + K1 * (1.0 - B + B * f64::from(lengths[segment][document]) / average));
            }
        }
        let is_on_topic = self.meeting(&facets::implied(|word| query.mentions(word)))?;
        let scored = (0..).zip(scores).flat_map(|(segment, scores)| {
            (0..)
                .zip(scores)
                .map(move |(document, score)| (score, DocAddress::new(segment, document)))
        });
        let scored = scored.filter(|(score, address)| *score > 0.0 && allowed(*address));
        let mut scored: Vec<_> = scored
            .map(|(score, address)| {
                (
                    if is_on_topic(address) {
                        score
                    } else {
                        OFF_TOPIC * score
                    },
                    address,
                )
            })
            .collect();
        scored.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        Ok(scored)
    }
}

/// A query's terms with how much each says, for choosing among the parts of one skill.
pub struct Weights(rustc_hash::FxHashMap<String, f64>);

impl Weights {
    pub fn fit(&self, text: &str) -> f64 {
        let (mut seen, mut sum) = (Vec::new(), 0.0);
        terms::each_term(text, &mut |term| {
            if let Some((term, weight)) = self
                .0
                .get_key_value(term)
                .filter(|(term, _)| !seen.contains(term))
            {
                seen.push(term);
                sum += weight;
            }
        });
        sum
    }
}

fn rarity(total: u32, count: u32) -> f64 {
    ((f64::from(total) - f64::from(count) + 0.5) / (f64::from(count) + 0.5)).ln_1p()
}
