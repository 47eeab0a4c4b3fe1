//! Prompts: the right skills for a task, with the rules and findings that bear on it, in a budget.
//!
//! [`render`] chooses skills, gathers all that the prompt could hold into a draft, and fits that to
//! the budget. Equal inputs give equal bytes. A skill's text is data to a template, and never a
//! template itself.

mod budget;
mod choose;
mod context;
mod draft;
mod excerpt;
mod placeholders;
mod procedure;
mod reference;
mod request;
mod show;
mod target;
mod template;
pub(crate) mod tokens;
mod unused;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use self::choose::{Choice, Chosen};
use self::context::{Code, Entry, Fixed, RuleLine};
use self::draft::{Draft, DraftSkill};
pub use self::request::{Request, Source, Stage};
pub(crate) use self::show::Overview;
pub use self::template::Template;
use crate::diagnostic::Diagnostic;
use crate::error::Result;
use crate::lint::{Linter, Options};
use crate::search::{Filter, Index, RuleRecord};
use crate::target::Target;
use crate::text;
use crate::workspace::Workspace;

/// Later findings mostly repeat the first ones, or follow from them.
const FINDING_LIMIT: usize = 20;

/// An error with more likely causes than this has not been recognised.
const REMEDY_LIMIT: usize = 2;

/// In characters. A listing can leave out thousands of skills, and `--json` names them all.
const NOTE_LIMIT: usize = 400;

/// A prompt, and what went into it.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Prompt {
    /// The text to give to a model.
    pub prompt: String,
    /// An estimate of its length.
    pub tokens: usize,
    /// The skills that are in it, whole or in part.
    pub included: Vec<String>,
    /// The skills for which there was no room at all.
    pub omitted: Vec<String>,
    /// Each as `skill: title`.
    pub omitted_sections: Vec<String>,
    /// What it asks the model to do.
    pub stage: Stage,
    /// Parts of the request that could have no effect, for whoever made it.
    #[serde(skip)]
    pub warnings: Vec<String>,
}

// This is here because `prompt` builds on `workspace`, and not the other way round.
impl Workspace {
    /// Writes a prompt from the skills that a request names, or from those that fit its task.
    pub fn render(&self, request: &Request) -> Result<Prompt> {
        render(self.index()?, &self.linter(Options::default())?, request)
    }
}

pub(crate) fn render(index: &Index, linter: &Linter, request: &Request) -> Result<Prompt> {
    request.check()?;
    let mut warnings = index.check_filter(&request.filter)?;
    let draft = gather(index, linter, request)?;
    warnings.append(&mut unused::warnings(index, request, &draft));

    let environment = template::environment();
    let template = request.template.compile(&environment)?;
    let prompt = draft.fit(&template, budget::for_request(request, &draft))?;
    Ok(Prompt { warnings, ..prompt })
}

/// Everything that the prompt would hold if there were no budget.
fn gather<'a>(index: &Index, linter: &Linter, request: &'a Request) -> Result<Draft<'a>> {
    let target = request.target.or_else(|| target::infer(request));
    let filter = target::narrow(&request.filter, target);
    // A task that says Ascend must get Ascend's findings, at the version that the project states.
    let linter = linter.with(Options {
        target: linter.stated_or(target),
        ..Options::default()
    });
    let mut findings = lint(&linter, request);
    let finding_count = findings.len();
    findings.truncate(FINDING_LIMIT);
    let stage = request.stage(&findings);
    // Skills are chosen by the shortened error, so that they fit what the reader sees.
    let error = request.error.as_deref().map(excerpt::shorten_error);
    let subject = excerpt::subject(request, error.as_deref(), &findings);
    let query = index.query(&subject)?;
    let weights = index.weights(&query)?;
    let Chosen { skills, further } = choose::choose(index, request, &query, &filter, stage)?;
    let procedures = procedure::of_named(&skills, request)?;

    let mut rules = Vec::new();
    let mut kernel = None;
    if let Some(target) = target {
        // Rules are for someone who is about to write or change a kernel, not for one who reads a
        // skill.
        if request.chooses() || request.source.is_some() {
            rules = enforced_rules(&linter, target, &skills);
        }
        // Shown another kernel, a model rewrites the broken one rather than mend it.
        if request.chooses() && stage != Stage::Debug {
            kernel = reference::best_kernel(&skills, target, &query, &weights);
        }
    }
    Ok(Draft {
        remedies: remedies(index, error.as_deref(), &filter, &findings)?,
        fixed: Fixed {
            stage,
            task: excerpt::task(request),
            source: request.source.as_ref().map(Code::from),
            error,
            procedure: procedures.shown,
            target,
            vars: &request.variables,
        },
        skills: skills
            .iter()
            .map(|choice| DraftSkill::new(choice, request, &weights))
            .collect(),
        findings,
        finding_count,
        rules,
        kernel,
        further: further.into_iter().map(Entry::from).collect(),
        is_listing: request.is_listing(),
        other_procedures: procedures.others,
        used_variables: placeholders::used(&skills, request, procedures.inputs),
    })
}

/// The findings in the current kernel, the worst first.
fn lint(linter: &Linter, request: &Request) -> Vec<Diagnostic> {
    let Some(source) = &request.source else {
        return Vec::new();
    };
    let mut findings = linter.check(&source.path, &source.text);
    // The limit and the budget both cut from the end, where they must not find an error.
    findings.sort_by_key(|finding| Reverse(finding.severity));
    findings
}

/// The rules whose compiler messages the error quotes.
fn remedies(
    index: &Index,
    error: Option<&str>,
    filter: &Filter,
    findings: &[Diagnostic],
) -> Result<Vec<RuleRecord>> {
    let Some(error) = error else {
        return Ok(Vec::new());
    };
    // The error is searched by itself, or the task's words could complete a message that nobody
    // saw.
    let mut rules = index.quoted_rules(&index.query(error)?, filter)?;
    // A finding says the same, and gives the line too.
    for finding in findings {
        rules.retain(|rule| rule.id != finding.rule);
    }
    rules.truncate(REMEDY_LIMIT);
    Ok(rules)
}

/// A group for each skill. Those of the skills in the prompt come first.
fn enforced_rules(linter: &Linter, target: Target, chosen: &[Choice]) -> Vec<Vec<RuleLine>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (rule, severity) in linter.enforced(target) {
        let position = chosen
            .iter()
            .position(|choice| choice.skill.name == rule.skill)
            .unwrap_or(usize::MAX);
        let line = RuleLine {
            id: rule.id.clone(),
            severity,
            summary: rule.summary(),
            skill: rule.skill.clone(),
        };
        groups
            .entry((position, &rule.skill))
            .or_default()
            .push(line);
    }
    groups.into_values().collect()
}

impl Prompt {
    /// What a user should hear besides the prompt, which a template of their own may not say.
    pub fn note(&self) -> Option<String> {
        let mut left_out = self.omitted.clone();
        if !self.omitted_sections.is_empty() {
            left_out.push(text::count(self.omitted_sections.len(), "section"));
        }
        if !left_out.is_empty() {
            let left_out = text::one_line(&text::list(left_out), NOTE_LIMIT);
            return Some(format!("left out to fit the budget: {left_out}"));
        }
        if self.included.is_empty() {
            return Some("no skill fits that task".to_owned());
        }
        None
    }
}
