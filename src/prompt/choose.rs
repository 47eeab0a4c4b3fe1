//! Which skills a task calls for: the fundamentals of its language, the best guides, their
//! examples, and cases or fixes.
//!
//! Each floor below is a share of the best score, since scores have no scale of their own.

use super::{Request, Stage};
use crate::error::Result;
use crate::search::{Filter, Index, Query, Ranked, Record, Role, operators};
use crate::skill::Skill;

/// Enough results to hold some skills of every role.
const CANDIDATES: usize = 40;

/// A second skill of a role comes only if it fits nearly as well as the first, as for an operator
/// that fuses two patterns.
const RUNNER_UP: f64 = 0.6;

/// Two skills of one role show a pattern; a third mostly repeats it.
const PER_ROLE: usize = 2;

/// Low, since a case that shares a task's very words can far outscore the guide to its operator.
const GUIDE_FLOOR: f64 = 0.25;

/// Each candidate guide has to be read from disk to learn its operators.
const GUIDE_CANDIDATES: usize = 6;

/// Examples and fixes are mostly code, and share fewer words with a task than prose does.
const CODE_FLOOR: f64 = 0.3;

/// A case tunes one kernel, and misleads on a kernel that is only a little like it.
const CASE_FLOOR: f64 = 0.4;

/// Further skills are a few near misses, for a reader who finds the chosen ones lacking.
const FURTHER_FLOOR: f64 = 0.4;
const FURTHER_LIMIT: usize = 5;

#[derive(Default)]
pub(super) struct Chosen {
    /// The more important first.
    pub skills: Vec<Choice>,
    /// The skills that are only worth a line.
    pub further: Vec<Record>,
}

pub(super) struct Choice {
    pub skill: Skill,
    pub standing: Standing,
}

/// A skill's claim on the budget.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Standing {
    /// Asked for by name, and so never left out.
    Named,
    /// The best fix, the best guide, the most specific fundamental, and the best result of all.
    Primary,
    Secondary,
}

pub(super) fn choose(
    index: &Index,
    request: &Request,
    query: &Query,
    filter: &Filter,
    stage: Stage,
) -> Result<Chosen> {
    let mut chosen = Chosen::default();
    if request.is_listing() {
        chosen.further = index.all(filter)?;
        chosen
            .further
            .retain(|skill| !request.excludes(&skill.name));
        return Ok(chosen);
    }
    for name in &request.names {
        chosen.add_named(index.find(name)?);
    }
    if !request.chooses() {
        return Ok(chosen);
    }
    let mut results = index.rank(query, filter, CANDIDATES)?;
    // Floors are shares of the best score, so an excluded skill must go before it can set them.
    results.retain(|result| !request.excludes(&result.record.name));
    let ranking = Ranking(results);

    // Skills are added in the order of their claim on the budget, and a known fix has the best
    // claim.
    if stage == Stage::Debug {
        chosen.add_group(load(ranking.best(Role::Fix, CODE_FLOOR))?);
    }
    let guides = ranking.guides(stage)?;
    let examples = ranking.examples(&guides)?;
    chosen.add_group(guides);
    chosen.add_group(fundamentals(index, request, filter, &ranking)?);
    for example in examples {
        chosen.add(example, Standing::Secondary);
    }
    chosen.add_cases_and_best(&ranking, stage)?;
    chosen.further = ranking
        .above(FURTHER_FLOOR)
        .filter(|result| !chosen.has(&result.record.name))
        .take(FURTHER_LIMIT)
        .map(|result| result.record.clone())
        .collect();
    Ok(chosen)
}

impl Chosen {
    fn has(&self, name: &str) -> bool {
        self.skills.iter().any(|choice| choice.skill.name == name)
    }

    fn add_named(&mut self, skill: Skill) {
        // Two versions of one name may both be asked for, so names cannot tell a repeat.
        for choice in &self.skills {
            if choice.skill.text == skill.text {
                return;
            }
        }
        self.skills.push(Choice {
            skill,
            standing: Standing::Named,
        });
    }

    fn add(&mut self, skill: Skill, standing: Standing) {
        // A skill keeps the first standing that it gets, so a named one stays named.
        if !self.has(&skill.name) {
            self.skills.push(Choice { skill, standing });
        }
    }

    /// Adds skills of one role, of which the first is primary.
    fn add_group(&mut self, skills: Vec<Skill>) {
        let mut standing = Standing::Primary;
        for skill in skills {
            self.add(skill, standing);
            standing = Standing::Secondary;
        }
    }

    fn add_cases_and_best(&mut self, ranking: &Ranking, stage: Stage) -> Result<()> {
        let Some(best) = ranking.0.first() else {
            return Ok(());
        };
        // Cases are about speed, which has to wait until the kernel is right.
        let mut records = match stage {
            Stage::Debug => Vec::new(),
            Stage::Initial | Stage::Optimize => ranking.best(Role::Case, CASE_FLOOR),
        };
        // Whatever its role, what `search` would show first is in the prompt.
        records.push(&best.record);
        for record in records {
            let standing = if record.name == best.record.name {
                Standing::Primary
            } else {
                Standing::Secondary
            };
            self.add(record.load()?, standing);
        }
        Ok(())
    }
}

/// All the fundamentals of a known language, or else the one that fits the task best.
fn fundamentals(
    index: &Index,
    request: &Request,
    filter: &Filter,
    ranking: &Ranking,
) -> Result<Vec<Skill>> {
    // With no language, all the fundamentals would be those of every language. With a category,
    // they would be skills that the user has ruled out.
    if filter.dsl.is_none() || filter.category.is_some() {
        let mut best = ranking.best(Role::Fundamental, RUNNER_UP);
        best.truncate(1);
        return load(best);
    }
    let mut records = index.all(&Filter {
        category: Some(Role::Fundamental.name().to_owned()),
        ..filter.clone()
    })?;
    records.retain(|record| !request.excludes(&record.name));
    let mut skills = load(&records)?;
    skills.sort_by_cached_key(|skill| {
        // The fewer languages a skill is for, the more it says about this one. None means all.
        let languages = match skill.values("dsl").len() {
            0 => usize::MAX,
            count => count,
        };
        (languages, ranking.position(&skill.name))
    });
    Ok(skills)
}

fn load<'a>(records: impl IntoIterator<Item = &'a Record>) -> Result<Vec<Skill>> {
    records.into_iter().map(Record::load).collect()
}

/// The results of searching for the task, the best first.
struct Ranking(Vec<Ranked>);

impl Ranking {
    fn above(&self, floor: f64) -> impl Iterator<Item = &Ranked> {
        let least = match self.0.first() {
            Some(best) => floor * best.score,
            None => 0.0,
        };
        self.0.iter().filter(move |result| result.score >= least)
    }

    fn of_role(&self, role: Role, floor: f64) -> impl Iterator<Item = &Ranked> {
        self.above(floor)
            .filter(move |result| result.record.role == role)
    }

    fn position(&self, name: &str) -> usize {
        self.0
            .iter()
            .position(|result| result.record.name == name)
            .unwrap_or(usize::MAX)
    }

    /// The best skill of a role, and its runner-up.
    fn best(&self, role: Role, floor: f64) -> Vec<&Record> {
        let mut records = Vec::new();
        let mut best_score = None;
        for result in self.of_role(role, floor).take(PER_ROLE) {
            let best_score = *best_score.get_or_insert(result.score);
            if result.score >= RUNNER_UP * best_score {
                records.push(&result.record);
            }
        }
        records
    }

    /// The best guide to an operator, its runner-up, and the best guide to the platform.
    fn guides(&self, stage: Stage) -> Result<Vec<Skill>> {
        // An error's words are about the fault, so a guide that fits them loosely is a guess.
        let is_debugging = stage == Stage::Debug;
        let floor = if is_debugging { RUNNER_UP } else { GUIDE_FLOOR };
        let operator_limit = if is_debugging { 1 } else { PER_ROLE };

        let mut guides = Vec::new();
        let mut operator_scores = Vec::new();
        let mut has_platform_guide = false;
        for result in self.of_role(Role::Guide, floor).take(GUIDE_CANDIDATES) {
            let guide = result.record.load()?;
            // Only a guide to an operator sets the bar: one to the platform shares common words
            // with every task.
            let best_score = operator_scores.first().unwrap_or(&result.score);
            if result.score < RUNNER_UP * best_score {
                break;
            }
            let is_for_platform = operators(&guide).is_empty();
            if is_for_platform && !has_platform_guide {
                has_platform_guide = true;
                guides.push(guide);
            } else if !is_for_platform && operator_scores.len() < operator_limit {
                operator_scores.push(result.score);
                guides.push(guide);
            }
        }
        Ok(guides)
    }

    /// The best examples, unless they are known to be of another operator than the guides.
    fn examples(&self, guides: &[Skill]) -> Result<Vec<Skill>> {
        let wanted: Vec<_> = guides.iter().flat_map(operators).collect();
        let mut examples = load(self.best(Role::Example, CODE_FLOOR))?;
        examples.retain(|example| may_overlap(&operators(example), &wanted));
        Ok(examples)
    }
}

fn may_overlap(operators: &[String], others: &[String]) -> bool {
    // A skill that names no operator is for any.
    if operators.is_empty() || others.is_empty() {
        return true;
    }
    operators.iter().any(|operator| others.contains(operator))
}
