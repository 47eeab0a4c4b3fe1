//! Prompts: the right skills for a task, with the rules and findings that bear on it, within a budget.
//!
//! Equal inputs give equal bytes. A skill's text is data to a template, and never a template itself.

mod choose;
mod draft;
mod show;
pub mod tokens;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use self::choose::Choice;
pub use self::choose::dsl;
use self::draft::{Draft, DraftSkill};
pub use self::show::Overview;
use crate::analysis::Language;
use crate::diagnostic::Diagnostic;
use crate::error::{Error, Result};
use crate::fixture::{Backend, Fixture};
use crate::lint::{Linter, Options};
use crate::search::{Filter, Index, Query, Record, Role, Weights};
use crate::skill::Skill;
use crate::sop::{self, InputType, Sop};
use crate::target::Target;
use crate::{fs, markdown, template, text};

/// For a prompt whose skills we choose; one of named skills has no limit.
const DEFAULT_BUDGET: usize = 12_000;
const ERROR_LINES: usize = 60;
const FINDING_LIMIT: usize = 20;

/// The two halves of a prompt, which any template can include.
const PARTS: [(&str, &str); 2] = [
    ("knowledge", include_str!("templates/knowledge.jinja")),
    ("request", include_str!("templates/request.jinja")),
];

const TEMPLATES: [(&str, &str); 4] = [
    ("markdown", include_str!("templates/markdown.jinja")),
    ("xml", include_str!("templates/xml.jinja")),
    ("chat", include_str!("templates/chat.jinja")),
    ("index", include_str!("templates/index.jinja")),
];

#[derive(Debug, Clone, Default)]
pub struct Request {
    pub names: Vec<String>,
    pub exclude: Vec<String>,
    pub task: Option<String>,
    /// More of the task, which is shown and plays no part in choosing skills.
    pub details: Option<String>,
    /// What the kernel is written for, if the caller knows.
    pub target: Option<Target>,
    pub source: Option<(PathBuf, String)>,
    pub error: Option<String>,
    pub stage: Option<Stage>,
    pub filter: Filter,
    pub budget: Option<usize>,
    pub variables: BTreeMap<String, String>,
    pub skips_procedure: bool,
    /// A procedure's input may be the path of a file to show.
    pub reads_files: bool,
    pub template: Template,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum, schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Initial,
    Debug,
    Optimize,
}

#[derive(Debug, Clone)]
pub enum Template {
    Builtin(&'static str),
    /// A user's file, with its text.
    Custom(String, String),
}

#[derive(Debug, Clone, Serialize)]
pub struct Prompt {
    pub prompt: String,
    pub tokens: usize,
    pub included: Vec<String>,
    pub omitted: Vec<String>,
    pub omitted_sections: Vec<String>,
    pub stage: String,
}

impl Default for Template {
    fn default() -> Self {
        Self::Builtin("markdown")
    }
}

impl Template {
    pub fn builtin(name: &str) -> Result<Self> {
        let name = if name == "agents" { "index" } else { name };
        let found = TEMPLATES
            .iter()
            .find(|(known, _)| *known == name)
            .map(|(name, _)| Self::Builtin(name));
        found.ok_or_else(|| {
            Error::unknown(
                "template",
                name,
                TEMPLATES.map(|(name, _)| name),
                "use `markdown`, `xml`, `chat`, `index`, or a file",
            )
        })
    }

    fn is_index(&self) -> bool {
        matches!(self, Self::Builtin("index"))
    }
}

impl Request {
    /// Whether there is anything to choose skills by.
    fn chooses(&self) -> bool {
        self.task.is_some() || self.error.is_some() || self.names.is_empty()
    }
}

pub fn render(index: &Index, linter: &Linter, request: &Request) -> Result<Prompt> {
    if request.names.is_empty()
        && request.task.is_none()
        && request.source.is_none()
        && request.error.is_none()
        && request.filter.dsl.is_none()
        && !request.template.is_index()
    {
        return Err(Error::new("there is nothing to render")
            .hint("name a skill, or pass `--task`, `--source` or `--error`"));
    }
    let target = request.target.or_else(|| choose::target(request));
    let (filter, stated) = (
        choose::narrowed(&request.filter, target),
        linter.stated_or(target),
    );
    let linter = linter.with(Options {
        target: stated,
        advice: false,
    });
    let mut findings = request
        .source
        .as_ref()
        .map(|(path, text)| linter.check(path, text))
        .unwrap_or_default();
    findings.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    findings.truncate(FINDING_LIMIT);
    let stage = request.stage.unwrap_or(match &request.source {
        _ if request.error.is_some() || findings.iter().any(Diagnostic::is_error) => Stage::Debug,
        Some(_) => Stage::Optimize,
        None => Stage::Initial,
    });
    let error = request.error.as_deref().map(shorten);
    let words = [
        request.task.clone(),
        error.clone(),
        request
            .source
            .as_ref()
            .map(|(path, text)| subject(path, text)),
    ]
    .into_iter()
    .flatten();
    let query = index.query(
        &words
            .chain(findings.iter().map(|finding| finding.message.clone()))
            .collect::<Vec<_>>()
            .join("\n"),
    )?;
    let is_listing =
        request.template.is_index() && request.names.is_empty() && request.task.is_none();
    let (chosen, further) = if is_listing {
        (Vec::new(), index.all(&filter)?)
    } else {
        choose::choose(index, request, &query, &filter, stage)?
    };
    let weights = index.weights(&query)?;

    let source = request.source.as_ref().map(
        |(path, text)| json!({"path": path.to_string_lossy(), "language": language(path), "text": text.trim_end()}),
    );
    let task = request.task.as_ref().map(|task| {
        request
            .details
            .iter()
            .fold(fence_code(task), |task, details| {
                format!("{task}\n\n{details}")
            })
    });
    let procedure = procedure(&chosen, request)?;
    let entry = |record: &Record| json!({"name": record.name, "description": record.description, "path": record.file});
    let draft = Draft {
        fixed: json!({"stage": stage, "task": task, "source": source, "error": error, "procedure": procedure, "target": target, "vars": request.variables}),
        findings: findings.iter().map(|finding| json!(finding)).collect(),
        remedies: remedies(index, error.as_deref(), &filter, &findings)?,
        rules: target
            .filter(|_| request.chooses() || request.source.is_some())
            .map(|target| rules(&linter, target, &chosen))
            .unwrap_or_default(),
        kernel: target
            .filter(|_| stage != Stage::Debug && request.chooses())
            .and_then(|target| kernel(&chosen, target, &query, &weights)),
        index: further.iter().map(entry).collect(),
        skills: chosen
            .iter()
            .map(|choice| draft_skill(choice, request, &weights))
            .collect(),
    };

    let mut environment = template::environment(5_000_000);
    environment.add_filter("fenced", |code: &str, language: &str| {
        text::fenced(language, code)
    });
    environment.add_filter("json", |value: minijinja::Value| {
        serde_json::to_string_pretty(&value).unwrap_or_default()
    });
    environment.add_filter("cdata", |text: &str| {
        format!("<![CDATA[\n{}\n]]>", text.replace("]]>", "]]]]><![CDATA[>"))
    });
    environment.add_filter("xml", |text: &str| {
        text.replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('"', "&quot;")
    });
    environment.set_loader(|name| {
        Ok(TEMPLATES
            .iter()
            .chain(&PARTS)
            .find(|(known, _)| *known == name)
            .map(|(_, source)| (*source).to_owned()))
    });
    let template = match &request.template {
        Template::Builtin(name) => environment.get_template(name),
        Template::Custom(name, source) => environment.template_from_named_str(name, source),
    };
    let is_limited = request.chooses() && !is_listing;
    let mut prompt = draft.fit(
        &template.map_err(template_error)?,
        request.budget.or(is_limited.then_some(DEFAULT_BUDGET)),
    )?;
    if is_listing {
        (prompt.included, prompt.omitted) = further
            .into_iter()
            .map(|record| record.name)
            .partition(|name| prompt.prompt.contains(&format!("**{name}**")));
    }
    Ok(prompt)
}

fn template_error(error: impl std::fmt::Display) -> Error {
    Error::new(format!("the template fails: {error}")).hint("it can use stage, task, source, error, findings, remedies, procedure, skills, rules, kernel, index, omitted and vars")
}

fn draft_skill(
    Choice { skill, is_primary }: &Choice,
    request: &Request,
    weights: &Weights,
) -> DraftSkill {
    let body = if request.template.is_index() {
        String::new()
    } else {
        fill_placeholders(skill.body(), &request.variables)
    };
    let mut sections: Vec<(String, String, f64)> = Vec::new();
    let mut pending = String::new();
    for section in markdown::sections(&body) {
        // A heading with nothing under it goes with the section that follows.
        pending += section.text;
        if section.title.is_empty() || section.text.trim().lines().count() > 1 {
            sections.push((
                section.title.to_owned(),
                std::mem::take(&mut pending),
                weights.fit(section.text),
            ));
        }
    }
    sections.extend((!pending.is_empty()).then(|| (String::new(), pending, 0.0)));
    let (name, description, path) = (
        skill.name.clone(),
        skill.description.clone(),
        skill.location.file().to_string_lossy().into_owned(),
    );
    DraftSkill {
        name,
        description,
        role: Role::of(skill),
        path,
        has_files: body.contains("](references/") || body.contains("](fixtures/"),
        is_primary: *is_primary,
        sections,
    }
}

/// Replaces `<NAME>` and `{NAME}`, but not the `<T>` of `vector<T>`, and nothing inside what it puts in.
fn fill_placeholders(body: &str, variables: &BTreeMap<String, String>) -> String {
    let (mut filled, mut rest) = (String::new(), body);
    while let Some(start) = rest.find(['<', '{']).filter(|_| !variables.is_empty()) {
        let (before, opened) = rest.split_at(start);
        let close = if opened.starts_with('<') { '>' } else { '}' };
        let is_code = close == '>' && before.ends_with(|c: char| c.is_ascii_alphanumeric());
        let found = variables.iter().find_map(|(name, value)| {
            Some((
                value.as_str(),
                opened[1..]
                    .strip_prefix(name.as_str())?
                    .strip_prefix(close)?,
            ))
        });
        let (text, after) = found
            .filter(|_| !is_code)
            .unwrap_or_else(|| opened.split_at(1));
        filled.extend([before, text]);
        rest = after;
    }
    filled + rest
}

/// The procedure of the first named skill that has one.
fn procedure(chosen: &[Choice], request: &Request) -> Result<Option<Value>> {
    let Some(Choice { skill, .. }) = chosen
        .iter()
        .take(if request.skips_procedure || request.template.is_index() {
            0
        } else {
            request.names.len()
        })
        .find(|choice| choice.skill.location.contains(sop::FILE_NAME))
    else {
        return Ok(None);
    };
    let Some(sop) = Sop::load(&skill.location).map_err(|problem| *problem)? else {
        return Ok(None);
    };
    let (mut given, mut sources) = (request.variables.clone(), Vec::new());
    for (name, _) in sop
        .inputs
        .iter()
        .filter(|(_, input)| input.kind == InputType::Source)
    {
        match (given.get(name), &request.source) {
            (Some(path), _) if request.reads_files => sources.push(json!({"path": path, "language": language(path.as_ref()), "text": fs::read_text(path.as_ref())?.trim_end()})),
            (None, Some((path, _))) => drop(given.insert(name.clone(), path.to_string_lossy().into_owned())),
            _ => {}
        }
    }
    let filled = sop
        .fill(&given)
        .map_err(|error| error.about(format!("`{}`", skill.name)))?;
    Ok(Some(
        json!({"goal": filled.goal, "steps": filled.steps, "sources": sources}),
    ))
}

fn remedies(
    index: &Index,
    error: Option<&str>,
    filter: &Filter,
    findings: &[Diagnostic],
) -> Result<Vec<Value>> {
    let Some(error) = error else {
        return Ok(Vec::new());
    };
    let rules = index
        .quoted_rules(&index.query(error)?, filter)?
        .into_iter()
        .filter_map(|record| record.rule);
    Ok(rules
        .filter(|rule| findings.iter().all(|finding| finding.rule != rule.id))
        .take(2)
        .map(|rule| json!(rule))
        .collect())
}

/// The rules of the skills in the prompt come first, and errors before warnings.
fn rules(linter: &Linter, target: Target, chosen: &[Choice]) -> Vec<Vec<Value>> {
    let mut groups = BTreeMap::<_, Vec<Value>>::new();
    for (rule, severity) in linter.enforced(target) {
        let rank = chosen
            .iter()
            .position(|choice| choice.skill.name == rule.skill)
            .unwrap_or(usize::MAX);
        groups
            .entry((rank, &rule.skill))
            .or_default()
            .push(json!({"id": rule.id, "severity": severity, "summary": rule.summary(), "skill": rule.skill}));
    }
    groups.into_values().collect()
}

/// The reference kernel of a chosen skill whose fixture the task names.
fn kernel(chosen: &[Choice], target: Target, query: &Query, weights: &Weights) -> Option<Value> {
    let fitting = |skill: &Skill, id: &str| {
        let named = crate::search::terms(id)
            .iter()
            .filter(|term| query.mentions(term))
            .count();
        let fixture = Fixture::load(&skill.location, id)
            .ok()
            .filter(|_| named > 0)?;
        let is_for_target = |backend: Backend| {
            backend.target() == Some(target)
                && (backend == Backend::Neon) == (query.mentions("neon") || query.mentions("arm"))
        };
        let spec = fixture
            .spec
            .kernels
            .iter()
            .find(|kernel| is_for_target(kernel.backend))?;
        let value = json!({"fixture": format!("{}/{id}", skill.name), "description": fixture.spec.description.trim(), "language": spec.backend.language(), "text": fixture.read(&spec.file).ok()?});
        Some((
            weights.fit(id) + 0.25 * weights.fit(&fixture.spec.description),
            value,
        ))
    };
    let is_named = |id: &String| {
        crate::search::terms(id)
            .iter()
            .any(|term| query.mentions(term))
    };
    let candidates = chosen.iter().rev().flat_map(|choice| {
        Fixture::ids(&choice.skill.location)
            .into_iter()
            .rev()
            .filter(is_named)
            .filter_map(|id| fitting(&choice.skill, &id))
    });
    candidates
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, value)| value)
}

/// A pasted program gets a fence, or its comments would read as headings.
fn fence_code(task: &str) -> String {
    let is_program =
        task.starts_with("import ") || task.starts_with("from ") && task.contains(" import ");
    if is_program {
        text::fenced("python", task)
    } else {
        task.to_owned()
    }
}

/// What a source is about: its file's name, and the names that it defines and calls.
fn subject(path: &Path, source: &str) -> String {
    let callees = source
        .split('(')
        .filter_map(|before| {
            before
                .rsplit(|c: char| !c.is_ascii_alphanumeric() && c != '_')
                .next()
        })
        .filter(|name| name.len() > 3);
    let names: std::collections::BTreeSet<_> = callees
        .chain(path.file_stem().and_then(|stem| stem.to_str()))
        .collect();
    text::list(names.into_iter().take(60))
}

fn language(path: &Path) -> &'static str {
    match Language::of(path) {
        Some(Language::Python) => "python",
        Some(Language::Cuda) => "cuda",
        Some(Language::Cpp | Language::Header) => "cpp",
        Some(Language::Glsl) => "glsl",
        Some(Language::Markdown) | None => "",
    }
}

/// A compiler says what matters first, and Python last.
fn shorten(error: &str) -> String {
    let lines: Vec<_> = error
        .trim()
        .lines()
        .map(|line| &line[..line.floor_char_boundary(1000)])
        .collect();
    if lines.len() <= ERROR_LINES {
        return lines.join("\n");
    }
    let (head, tail) = (
        &lines[..ERROR_LINES / 2],
        &lines[lines.len() - ERROR_LINES / 2..],
    );
    format!(
        "{}\n[{} left out]\n{}",
        head.join("\n"),
        text::count(lines.len() - ERROR_LINES, "line"),
        tail.join("\n")
    )
}
