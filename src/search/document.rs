//! What the index holds: a document for each skill, and one for each of its rules.

use std::cmp::Ordering;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use tantivy::TantivyDocument;
use tantivy::schema::{
    Field, IndexRecordOption, STORED, STRING, Schema, TextFieldIndexing, TextOptions,
};

use super::facets::{self, Role};
use super::terms::each_term;
use crate::error::Result;
use crate::markdown;
use crate::registry::Scope;
use crate::rule::Rule;
use crate::skill::{self, Location, Skill};

// Fields are numbered in the order in which `schema` adds them.
pub(super) const TEXT: Field = Field::from_field_id(0);
pub(super) const RULE_TEXT: Field = Field::from_field_id(1);
pub(super) const FACET: Field = Field::from_field_id(2);
/// The same in all the documents of one skill, so that they can be deleted together.
pub(super) const KEY: Field = Field::from_field_id(3);
pub(super) const RECORD: Field = Field::from_field_id(4);

// How often each part of a skill is repeated in its one field of text. Adding up the scores of
// several fields ranks far worse in a mixed collection.
const NAME_REPEATS: usize = 8;
const DESCRIPTION_REPEATS: usize = 4;
const LABEL_REPEATS: usize = 2;

/// The keys of the front matter whose values a skill is found by.
const LABEL_KEYS: [&str; 4] = ["metadata", "tags", "triggers", "category"];

pub(super) fn schema() -> Schema {
    // The terms are made by us, and reach tantivy with spaces between them.
    let indexing = TextFieldIndexing::default()
        .set_tokenizer("whitespace")
        .set_index_option(IndexRecordOption::WithFreqs);
    let terms = TextOptions::default().set_indexing_options(indexing);
    let mut schema = Schema::builder();
    schema.add_text_field("text", terms.clone());
    schema.add_text_field("rule_text", terms);
    schema.add_text_field("facet", STRING);
    schema.add_text_field("key", STRING);
    schema.add_bytes_field("record", STORED);
    schema.build()
}

/// What is stored of a skill, or of one of its rules.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Record {
    pub name: String,
    pub description: String,
    pub scope: Scope,
    pub role: Role,
    #[serde(with = "any_path")]
    pub file: PathBuf,
    pub rule: Option<RuleRecord>,
}

/// What a search needs to know of a lint rule.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RuleRecord {
    /// The rule's id.
    pub id: String,
    /// What it forbids.
    pub summary: String,
    /// What to write instead.
    pub help: Option<String>,
    /// The compiler messages that the rule heads off.
    pub prevents: Vec<String>,
}

impl Record {
    pub(crate) fn load(&self) -> Result<Skill> {
        let location = Location::from_file(&self.file);
        Ok(Skill::load(location).map_err(|problem| *problem)?)
    }

    pub(super) fn by_name(&self, other: &Self) -> Ordering {
        let by_name = self.name.cmp(&other.name);
        by_name.then_with(|| self.file.cmp(&other.file))
    }

    /// Each agent's folder holds a link to, or a copy of, the same installed skill.
    pub(super) fn is_copy_of(&self, other: &Self) -> bool {
        self.name == other.name && self.description == other.description
    }
}

pub(super) fn documents(skill: &Skill, scope: Scope, key: &str) -> Result<Vec<TantivyDocument>> {
    let facets = facets::of(skill);
    let mut record = Record {
        name: skill.name.clone(),
        description: skill.description.clone(),
        scope,
        role: Role::of(skill),
        file: skill.location.file(),
        rule: None,
    };
    let rules = rules(skill);
    let mut own = document(key, &facets, &record)?;
    own.add_text(TEXT, skill_terms(skill, &rules));
    // Only the skill itself answers to its name.
    own.add_text(FACET, facets::name(&skill.name));

    let mut documents = vec![own];
    for rule in rules {
        let mut terms = String::new();
        push_terms(&mut terms, &rule.id, 1);
        for message in &rule.prevents {
            push_terms(&mut terms, message, 1);
        }
        record.rule = Some(rule);
        let mut document = document(key, &facets, &record)?;
        document.add_text(RULE_TEXT, terms);
        documents.push(document);
    }
    Ok(documents)
}

fn document(key: &str, facets: &[String], record: &Record) -> Result<TantivyDocument> {
    let mut document = TantivyDocument::new();
    document.add_text(KEY, key);
    document.add_bytes(RECORD, &serde_json::to_vec(record)?);
    for facet in facets {
        document.add_text(FACET, facet);
    }
    Ok(document)
}

fn rules(skill: &Skill) -> Vec<RuleRecord> {
    let mut records = Vec::new();
    for (id, file) in Rule::files(&skill.location) {
        // A broken rule is for `lint` and `validate` to report; its skill can still be found.
        if let Ok(rule) = Rule::load(&skill.name, &skill.location, &id, &file) {
            records.push(RuleRecord {
                id,
                summary: rule.summary(),
                help: rule.remedy(),
                prevents: rule.spec.prevents,
            });
        }
    }
    records
}

fn skill_terms(skill: &Skill, rules: &[RuleRecord]) -> String {
    // Identifiers are indexed in parts and whole, which about doubles a text.
    let mut terms = String::with_capacity(2 * skill.text.len());
    push_terms(&mut terms, &skill.name, NAME_REPEATS);
    push_terms(&mut terms, &skill.description, DESCRIPTION_REPEATS);
    for key in LABEL_KEYS {
        let labels = skill.front_matter.get(key).map(skill::flatten);
        for label in labels.unwrap_or_default() {
            push_terms(&mut terms, &label, LABEL_REPEATS);
        }
    }
    // The body has them too, so headings count twice.
    for heading in markdown::headings(skill.body()) {
        push_terms(&mut terms, heading, 1);
    }
    push_terms(&mut terms, skill.body(), 1);
    for rule in rules {
        push_terms(&mut terms, &rule.summary, 1);
    }
    terms
}

fn push_terms(terms: &mut String, text: &str, repeats: usize) {
    each_term(text, &mut |term| {
        for _ in 0..repeats {
            terms.push_str(term);
            terms.push(' ');
        }
    });
}

/// Stores a path exactly, even one that is not UTF-8, such as a folder from a GBK archive.
pub(super) mod any_path {
    use std::ffi::OsString;
    use std::path::{Path, PathBuf};

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Stored {
        Text(String),
        Bytes(OsString),
    }

    pub(in crate::search) fn serialize<S: Serializer>(
        path: &Path,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        match path.to_str() {
            Some(text) => serializer.serialize_str(text),
            // This is a list of numbers, and too slow to read for every path.
            None => path.as_os_str().serialize(serializer),
        }
    }

    pub(in crate::search) fn deserialize<'de, D: Deserializer<'de>>(
        deserializer: D,
    ) -> Result<PathBuf, D::Error> {
        Ok(match Stored::deserialize(deserializer)? {
            Stored::Text(text) => text.into(),
            Stored::Bytes(bytes) => bytes.into(),
        })
    }
}
