//! The index: a disposable cache that is checked on every use, mended a skill at a time, and rebuilt if anything is odd.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use tantivy::schema::{
    Field, IndexRecordOption, STORED, STRING, Schema, TextFieldIndexing, TextOptions,
};
use tantivy::{IndexWriter, ReloadPolicy, Searcher, TantivyDocument, Term};

use super::facets::{self, Role};
use super::freshness::{self, Clock, UNSURE};
use super::terms::each_term;
use crate::diagnostic::{Diagnostic, Severity};
use crate::error::{Error, Result};
use crate::registry::{Registry, Scope};
use crate::rule::Rule;
use crate::skill::{self, Location, Skill};
use crate::{fs, markdown};

pub(super) const TEXT: Field = Field::from_field_id(0);
pub(super) const RULE_TEXT: Field = Field::from_field_id(1);
pub(super) const FACET: Field = Field::from_field_id(2);
const KEY: Field = Field::from_field_id(3);
pub(super) const RECORD: Field = Field::from_field_id(4);

const STAMPS: &str = "stamps";
const CONTENTS: &str = "contents.json";
const PROBLEMS: &str = "problems.json";

/// What is stored of a skill, or of one of its rules.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Record {
    pub name: String,
    pub description: String,
    pub version: Option<String>,
    pub scope: Scope,
    pub role: Role,
    pub file: PathBuf,
    pub rule: Option<RuleRecord>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RuleRecord {
    pub id: String,
    pub summary: String,
    pub help: Option<String>,
    pub prevents: Vec<String>,
}

type Stamps = Vec<(PathBuf, u64)>;

/// A skill that does not load.
#[derive(Debug, Clone, Serialize, Deserialize)]
struct Problem(PathBuf, usize, usize, String);

pub struct Index {
    pub(super) searcher: Searcher,
    pub problems: Vec<Diagnostic>,
}

impl From<tantivy::TantivyError> for Error {
    fn from(error: tantivy::TantivyError) -> Self {
        Self::new(error).about("the search index")
    }
}

impl Index {
    /// A fresh index of the registry: the cached one, or that built again, or one in memory if there is no cache.
    pub fn open(registry: &Registry) -> Result<Self> {
        let folder = crate::cache::entry(crate::cache::Bucket::Index, format!("{registry:?}"));
        let cached = folder.and_then(|folder| {
            let _lock = fs::lock(folder.path())?;
            Self::cached(registry, folder.path(), false)
                .or_else(|_| Self::cached(registry, folder.path(), true))
        });
        cached.or_else(|_| Self::in_memory(registry))
    }

    pub fn in_memory(registry: &Registry) -> Result<Self> {
        let index = tantivy::Index::create_in_ram(schema());
        let (_, problems) = update(&index, registry, &mut BTreeMap::new(), Vec::new())?;
        Self::new(&index, problems)
    }

    fn cached(registry: &Registry, folder: &Path, is_rebuilt: bool) -> Result<Self> {
        let base = registry
            .roots
            .first()
            .map_or(Path::new("/"), |(_, root)| root);
        let read = |name: &str| fs_err::read(folder.join(name));
        if is_rebuilt {
            fs_err::read_dir(folder)?.try_for_each(|entry| fs_err::remove_file(entry?.path()))?;
        }
        let index = if is_rebuilt {
            tantivy::Index::create_in_dir(folder, schema())
        } else {
            tantivy::Index::open_in_dir(folder)
        }?;
        let (mut contents, mut problems) = Default::default();
        if !is_rebuilt {
            // The index's own files are stamped too, so damage to them shows before they are read.
            let stamps = read(STAMPS)?;
            let (own, sources) = stamps.split_at(
                stamps
                    .iter()
                    .position(|byte| *byte == b'\n')
                    .ok_or_else(|| Error::new("no stamps"))?,
            );
            if own != seal(folder, &sources[1..])?.as_bytes() {
                return Err(Error::new("the index is damaged, or is another program's"));
            }
            problems = serde_json::from_slice(&read(PROBLEMS)?)?;
            if freshness::is_fresh(base, &sources[1..]) {
                return Self::new(&index, problems);
            }
            contents = serde_json::from_slice(&read(CONTENTS)?)?;
            fs_err::remove_file(folder.join(STAMPS))?;
        }
        let (stamps, problems) = update(&index, registry, &mut contents, problems)?;
        fs_err::write(folder.join(CONTENTS), serde_json::to_vec(&contents)?)?;
        fs_err::write(folder.join(PROBLEMS), serde_json::to_vec(&problems)?)?;
        let stamps = freshness::encode(base, &stamps);
        fs_err::write(
            folder.join(STAMPS),
            [seal(folder, &stamps)?.as_bytes(), b"\n", &stamps].concat(),
        )?;
        Self::new(&index, problems)
    }

    fn new(index: &tantivy::Index, problems: Vec<Problem>) -> Result<Self> {
        let searcher = index
            .reader_builder()
            .reload_policy(ReloadPolicy::Manual)
            .try_into()?
            .searcher();
        let diagnostic = |Problem(path, line, column, message)| Diagnostic {
            line,
            column,
            ..Diagnostic::new(path, Severity::Error, "invalid-skill", message)
        };
        Ok(Self {
            searcher,
            problems: problems.into_iter().map(diagnostic).collect(),
        })
    }
}

/// A fingerprint of the index's files, of the stamps, and of this program, which holds the built-in skills.
fn seal(folder: &Path, stamps: &[u8]) -> Result<String> {
    let is_sealed = |path: &PathBuf| !path.ends_with(STAMPS) && fs::extension(path) != "lock";
    let mut files: Vec<_> = fs_err::read_dir(folder)?
        .flatten()
        .map(|entry| entry.path())
        .filter(is_sealed)
        .chain([std::env::current_exe()?])
        .collect();
    files.sort();
    let facts = files.iter().map(|file| {
        fs_err::metadata(file).and_then(|metadata| Ok((metadata.len(), metadata.modified()?)))
    });
    Ok(std::hash::BuildHasher::hash_one(
        &rustc_hash::FxBuildHasher,
        (facts.collect::<Result<Vec<_>, _>>()?, stamps),
    )
    .to_string())
}

fn schema() -> Schema {
    let terms = TextOptions::default().set_indexing_options(
        TextFieldIndexing::default()
            .set_tokenizer("whitespace")
            .set_index_option(IndexRecordOption::WithFreqs),
    );
    let mut schema = Schema::builder();
    schema.add_text_field("text", terms.clone());
    schema.add_text_field("rule_text", terms);
    schema.add_text_field("facet", STRING);
    schema.add_text_field("key", STRING);
    schema.add_bytes_field("record", STORED);
    schema.build()
}

/// Indexes again each skill whose stamp in `contents` is out of date, and gives the stamps of all that was read.
fn update(
    index: &tantivy::Index,
    registry: &Registry,
    contents: &mut BTreeMap<String, u64>,
    mut problems: Vec<Problem>,
) -> Result<(Stamps, Vec<Problem>)> {
    let clock = Clock::start();
    let located = registry.locate();
    let with_rules: std::collections::BTreeSet<_> = located
        .folders
        .iter()
        .filter(|folder| folder.ends_with("rules"))
        .filter_map(|folder| folder.parent())
        .collect();
    let stamp = |(_, location): &(Scope, Location)| -> Stamps {
        let folder = location.folder();
        // Rules behind a link are in no folder that was walked.
        let has_rules = with_rules.contains(folder.as_path()) || folder.is_symlink();
        let rules = if has_rules {
            Rule::files(location)
        } else {
            Vec::new()
        };
        let files = std::iter::once(location.file())
            .chain(has_rules.then(|| folder.join("rules")))
            .chain(rules.into_iter().map(|(_, file)| folder.join(file)));
        files
            .filter(|_| !location.is_builtin())
            .map(|file| (file.clone(), clock.stamp(&file)))
            .collect()
    };
    let stamps: Vec<_> = located.skills.par_iter().map(stamp).collect();
    let combined = |stamps: &Stamps| {
        stamps
            .iter()
            .try_fold(1_u64, |sum, (_, stamp)| {
                (*stamp != UNSURE).then(|| sum.rotate_left(7) ^ stamp)
            })
            .unwrap_or(UNSURE)
    };
    let keys: Vec<_> = located
        .skills
        .iter()
        .map(|(_, location)| location.file().to_string_lossy().into_owned())
        .collect();
    let old = std::mem::replace(
        contents,
        keys.iter()
            .cloned()
            .zip(stamps.iter().map(combined))
            .collect(),
    );
    let is_kept = |key: &str| {
        old.get(key)
            .is_some_and(|stamp| *stamp != UNSURE && contents.get(key) == Some(stamp))
    };
    let changed: Vec<_> = located
        .skills
        .iter()
        .zip(&keys)
        .filter(|(_, key)| !is_kept(key))
        .collect();
    problems.retain(|Problem(path, ..)| is_kept(&path.to_string_lossy()));
    let mut failures = located.problems;
    if !changed.is_empty() || old.len() != contents.len() {
        let threads = (changed.len() / 500).clamp(1, rayon::current_num_threads().min(4));
        let mut writer: IndexWriter =
            index.writer_with_num_threads(threads, threads * (48 << 20))?;
        old.keys()
            .filter(|key| !is_kept(key))
            .for_each(|key| _ = writer.delete_term(Term::from_field_text(KEY, key)));
        let add = |((scope, location), key): (&(Scope, Location), &String)| match Skill::load(
            location.clone(),
        ) {
            Ok(skill) => documents(&skill, *scope, key)?
                .into_iter()
                .try_for_each(|document| writer.add_document(document).map(drop))
                .map(|()| None)
                .map_err(Error::from),
            Err(problem) => Ok(Some(*problem)),
        };
        failures.extend(
            changed
                .into_par_iter()
                .map(add)
                .collect::<Result<Vec<_>>>()?
                .into_iter()
                .flatten(),
        );
        writer.commit()?;
        writer.wait_merging_threads()?;
    }
    problems.extend(failures.into_iter().map(|failure| {
        Problem(
            failure.path.to_string_lossy().into_owned().into(),
            failure.line,
            failure.column,
            failure.message,
        )
    }));
    let folders: Vec<_> = located
        .folders
        .into_par_iter()
        .map(|folder| (folder.clone(), clock.stamp(&folder)))
        .collect();
    // A folder and the file in it are looked up one after the other, while the kernel has them at hand.
    let mut all: Vec<_> = folders
        .into_iter()
        .chain(stamps.into_iter().flatten())
        .collect();
    all.sort_by(|(a, _), (b, _)| a.as_os_str().cmp(b.as_os_str()));
    Ok((all, problems))
}

/// One field holds everything, with the parts that matter more repeated; adding up the scores of several fields ranks
/// far worse in a mixed collection.
fn documents(skill: &Skill, scope: Scope, key: &str) -> Result<Vec<TantivyDocument>> {
    let record = Record {
        name: skill.name.clone(),
        description: skill.description.clone(),
        version: skill.version.clone(),
        scope,
        role: Role::of(skill),
        file: key.into(),
        rule: None,
    };
    let document = |field, parts: &[(&str, usize)], record: &Record| -> Result<_> {
        let mut terms = String::with_capacity(parts.iter().map(|(part, _)| 2 * part.len()).sum());
        for (part, weight) in parts {
            each_term(part, &mut |term| {
                (0..*weight).for_each(|_| terms.extend([term, " "]))
            });
        }
        let mut document = TantivyDocument::new();
        document.add_text(field, terms);
        document.add_text(KEY, key);
        document.add_bytes(RECORD, &serde_json::to_vec(record)?);
        facets::of(skill)
            .iter()
            .filter(|facet| field == TEXT || !facet.starts_with("name:"))
            .for_each(|facet| document.add_text(FACET, facet));
        Ok(document)
    };
    let mut documents = Vec::new();
    let mut summaries = String::new();
    for rule in Rule::files(&skill.location)
        .iter()
        .filter_map(|(id, file)| Rule::load(&skill.name, &skill.location, id, file).ok())
    {
        let rule = RuleRecord {
            id: rule.id.clone(),
            summary: rule.summary(),
            help: rule.remedy(),
            prevents: rule.spec.prevents,
        };
        summaries.extend([&rule.summary, "\n"]);
        let text = format!("{} {}", rule.id, rule.prevents.join("\n"));
        documents.push(document(
            RULE_TEXT,
            &[(&text, 1)],
            &Record {
                rule: Some(rule),
                ..record.clone()
            },
        )?);
    }
    let labels = ["metadata", "tags", "triggers", "category"]
        .iter()
        .filter_map(|key| skill.front_matter.get(*key))
        .flat_map(skill::flatten)
        .collect::<Vec<_>>()
        .join("\n");
    let headings = markdown::headings(skill.body()).join("\n");
    documents.push(document(
        TEXT,
        &[
            (&skill.name, 8),
            (&skill.description, 4),
            (&labels, 2),
            (&headings, 1),
            (skill.body(), 1),
            (&summaries, 1),
        ],
        &record,
    )?);
    Ok(documents)
}
