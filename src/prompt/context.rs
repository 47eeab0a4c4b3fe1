//! What a template sees. Users write templates against these names, so they must stay.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Source, Stage};
use crate::analysis::Language;
use crate::diagnostic::{Diagnostic, Severity};
use crate::search::{Record, Role, RuleRecord};
use crate::sop::Step;
use crate::target::Target;

#[derive(Serialize)]
pub(super) struct Context<'a> {
    #[serde(flatten)]
    pub fixed: &'a Fixed<'a>,
    pub skills: Vec<ShownSkill<'a>>,
    pub findings: Vec<&'a Diagnostic>,
    pub remedies: Vec<&'a RuleRecord>,
    pub rules: Vec<&'a RuleLine>,
    pub kernel: Option<&'a Kernel>,
    pub index: Vec<&'a Entry>,
    /// Names of skills, and counts of other things, such as "3 lint rules".
    pub omitted: Vec<String>,
}

/// What a prompt has whatever its budget.
#[derive(Serialize)]
pub(super) struct Fixed<'a> {
    pub stage: Stage,
    pub task: Option<String>,
    pub source: Option<Code>,
    pub error: Option<String>,
    pub procedure: Option<Procedure>,
    pub target: Option<Target>,
    pub vars: &'a BTreeMap<String, String>,
}

#[derive(Serialize)]
pub(super) struct ShownSkill<'a> {
    pub name: &'a str,
    pub description: &'a str,
    pub role: Role,
    pub path: &'a str,
    /// The text links to other files of the skill.
    pub has_files: bool,
    pub body: String,
    /// Their titles, or one entry with their number.
    pub omitted_sections: Vec<String>,
}

#[derive(Serialize)]
pub(super) struct Code {
    path: String,
    /// The word for a Markdown fence.
    language: &'static str,
    text: String,
}

impl From<&Source> for Code {
    fn from(source: &Source) -> Self {
        let language = match Language::of(&source.path) {
            Some(Language::Python) => "python",
            Some(Language::Cuda) => "cuda",
            Some(Language::Glsl) => "glsl",
            Some(Language::Markdown) | None => "",
            // Every other language that we read is a dialect of C++.
            Some(_) => "cpp",
        };
        Self {
            path: source.path.to_string_lossy().into_owned(),
            language,
            text: source.text.trim_end().to_owned(),
        }
    }
}

#[derive(Serialize)]
pub(super) struct Procedure {
    pub goal: String,
    pub steps: Vec<Step>,
    /// The files that its inputs name.
    pub sources: Vec<Code>,
}

/// A rule that the linter enforces.
#[derive(Serialize)]
pub(super) struct RuleLine {
    pub id: String,
    pub severity: Severity,
    pub summary: String,
    pub skill: String,
}

/// A reference kernel.
#[derive(Serialize)]
pub(super) struct Kernel {
    /// As `skill/id`.
    pub fixture: String,
    pub description: String,
    pub language: &'static str,
    pub text: String,
}

/// A skill that gets only a line.
#[derive(Serialize)]
pub(super) struct Entry {
    pub name: String,
    pub description: String,
    pub path: String,
}

impl From<Record> for Entry {
    fn from(record: Record) -> Self {
        Self {
            name: record.name,
            description: record.description,
            path: record.file.to_string_lossy().into_owned(),
        }
    }
}
