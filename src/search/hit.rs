//! A result as a user sees it, with the line of the skill that answers the query best.

use serde::Serialize;

use super::{Filter, Index, Ranked, RuleRecord, Weights};
use crate::diagnostic::Diagnostic;
use crate::error::Result;
use crate::{markdown, text};

/// How many results are shown unless the user says otherwise: a screenful.
pub(crate) const DEFAULT_LIMIT: usize = 10;

/// In characters: about two lines of a terminal.
const SNIPPET_LIMIT: usize = 200;

/// Three decimals are enough to tell scores apart.
const SCORE_STEPS: f64 = 1000.0;

/// The answer to a search.
#[derive(Debug)]
#[non_exhaustive]
pub struct Found {
    /// The best first.
    pub hits: Vec<Hit>,
    /// Parts of the filter that no skill meets, which are often misspelt.
    pub warnings: Vec<String>,
    /// The skills that do not load, and so could not be found.
    pub problems: Vec<Diagnostic>,
}

/// A skill that fits a query.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Hit {
    /// The skill's name.
    pub name: String,
    /// What the skill says that it is for.
    pub description: String,
    /// The skill's folder.
    pub path: String,
    /// How well it fits. Scores compare only within one search.
    pub score: f64,
    /// The title of the section that fits best.
    pub section: String,
    /// The line of that section that fits best.
    pub snippet: String,
    /// The rule that heads off the compiler message in the query.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<RuleRecord>,
}

impl Index {
    pub(crate) fn search(&self, text: &str, filter: &Filter, limit: usize) -> Result<Found> {
        let warnings = self.check_filter(filter)?;
        let query = self.query(text)?;
        let weights = self.weights(&query)?;
        let mut hits = Vec::new();
        for ranked in self.rank(&query, filter, limit)? {
            hits.push(Hit::new(ranked, &weights)?);
        }
        Ok(Found {
            hits,
            warnings,
            problems: self.problems.clone(),
        })
    }
}

impl Hit {
    fn new(Ranked { record, score }: Ranked, weights: &Weights) -> Result<Self> {
        // Reading a few skills again is cheaper than storing the text of every one.
        let skill = record.load()?;
        let sections = markdown::sections(skill.body());
        let (title, text) = match weights.best(sections, |section| section.text) {
            Some(section) => (section.title, section.text),
            None => Default::default(),
        };
        let lines = text.lines().filter(|line| can_be_snippet(line));
        let line = weights.best(lines, |line| line).unwrap_or_default();
        Ok(Self {
            name: record.name,
            description: record.description,
            path: skill.location.folder().to_string_lossy().into_owned(),
            score: (score * SCORE_STEPS).round() / SCORE_STEPS,
            section: title.to_owned(),
            snippet: text::one_line(line, SNIPPET_LIMIT),
            rule: record.rule,
        })
    }
}

fn can_be_snippet(line: &str) -> bool {
    // The heading is shown apart, and a fence says nothing.
    !line.starts_with(['#', '`']) && !line.trim().is_empty()
}
