//! Everything that a prompt could hold, and the fitting of it to a budget by leaving whole pieces out.

use std::collections::BTreeSet;

use minijinja::value::Serde;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Prompt, tokens};
use crate::error::{Error, Result};
use crate::search::Role;
use crate::text;

pub(super) struct Draft {
    /// What every version of the prompt has: the task, the source, the error and the procedure.
    pub fixed: Value,
    pub skills: Vec<DraftSkill>,
    pub findings: Vec<Value>,
    pub remedies: Vec<Value>,
    /// The enforced rules, in groups that come or go together.
    pub rules: Vec<Vec<Value>>,
    pub kernel: Option<Value>,
    pub index: Vec<Value>,
}

#[derive(Serialize)]
pub(super) struct DraftSkill {
    pub name: String,
    pub description: String,
    pub role: Role,
    pub path: String,
    /// The text links to other files of the skill.
    pub has_files: bool,
    #[serde(skip)]
    pub is_primary: bool,
    /// Each section's title, its text, and how well it fits the task.
    #[serde(skip)]
    pub sections: Vec<(String, String, f64)>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Piece {
    Finding(usize),
    Remedy(usize),
    Section(usize, usize),
    Rules(usize),
    Kernel,
    Entry(usize),
}

impl Draft {
    pub(super) fn fit(
        &self,
        template: &minijinja::Template,
        budget: Option<usize>,
    ) -> Result<Prompt> {
        let (pieces, budget) = (self.by_priority(), budget.unwrap_or(usize::MAX));
        let whole = self.render(template, &pieces.iter().copied().collect())?;
        if whole.tokens <= budget {
            return Ok(whole);
        }
        let mut kept = BTreeSet::new();
        let mut best = self.render(template, &kept)?;
        if best.tokens > budget {
            let problem = Error::new(format!(
                "the prompt needs {} tokens before any skill is added, and the budget is {budget}",
                best.tokens
            ));
            return Err(
                problem.hint("raise `--budget`, or shorten the task, the source or the error")
            );
        }
        // Pieces are taken in runs that double while they fit, which keeps the number of renderings small.
        let (mut rest, mut run) = (&pieces[..], 4);
        while !rest.is_empty() {
            let (taken, after) = rest.split_at(run.min(rest.len()));
            let trial: BTreeSet<_> = kept.iter().chain(taken).copied().collect();
            let is_hopeless = taken.iter().map(|piece| self.cost(*piece)).sum::<usize>()
                > budget - best.tokens + 20;
            match if is_hopeless {
                None
            } else {
                Some(self.render(template, &trial)?).filter(|prompt| prompt.tokens <= budget)
            } {
                Some(prompt) => (best, kept, rest, run) = (prompt, trial, after, 2 * run),
                None if taken.len() == 1 => rest = after,
                None => run = taken.len() / 2,
            }
        }
        Ok(best)
    }

    fn cost(&self, piece: Piece) -> usize {
        if let Piece::Section(skill, section) = piece {
            tokens::estimate(&self.skills[skill].sections[section].1)
        } else {
            0
        }
    }

    fn by_priority(&self) -> Vec<Piece> {
        // Each skill's best section comes before any skill's second best.
        let sections = |test: &dyn Fn(&DraftSkill) -> bool| {
            let mut pieces = Vec::new();
            for (index, skill) in self
                .skills
                .iter()
                .enumerate()
                .filter(|(_, skill)| test(skill))
            {
                let mut order: Vec<_> = (0..skill.sections.len()).collect();
                order[1.min(skill.sections.len())..]
                    .sort_by(|a, b| skill.sections[*b].2.total_cmp(&skill.sections[*a].2));
                pieces.extend(
                    order
                        .into_iter()
                        .enumerate()
                        .map(|(rank, section)| (rank, Piece::Section(index, section))),
                );
            }
            pieces.sort_by_key(|(rank, _)| *rank);
            pieces
                .into_iter()
                .map(|(_, piece)| piece)
                .collect::<Vec<_>>()
        };
        let (primary, rules) = (
            sections(&|skill| skill.is_primary),
            (0..self.rules.len()).map(Piece::Rules).collect::<Vec<_>>(),
        );
        let leading =
            (2 * self.skills.iter().filter(|skill| skill.is_primary).count()).min(primary.len());
        let (first_rules, other_rules) = rules.split_at(1.min(rules.len()));
        [
            (0..self.findings.len())
                .map(Piece::Finding)
                .chain((0..self.remedies.len()).map(Piece::Remedy))
                .collect(),
            primary[..leading].to_vec(),
            first_rules.to_vec(),
            primary[leading..].to_vec(),
            self.kernel.iter().map(|_| Piece::Kernel).collect(),
            sections(&|skill| !skill.is_primary && skill.role <= Role::Guide),
            other_rules.to_vec(),
            sections(&|skill| !skill.is_primary && skill.role > Role::Guide),
            (0..self.index.len()).map(Piece::Entry).collect(),
        ]
        .concat()
    }

    fn render(&self, template: &minijinja::Template, kept: &BTreeSet<Piece>) -> Result<Prompt> {
        let (mut included, mut omitted, mut omitted_sections, mut skills) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let mut order: Vec<_> = self.skills.iter().enumerate().collect();
        order.sort_by_key(|(_, skill)| skill.role);
        for (index, skill) in order {
            let (shown, left): (Vec<_>, Vec<_>) = skill
                .sections
                .iter()
                .enumerate()
                .partition(|(section, _)| kept.contains(&Piece::Section(index, *section)));
            if shown.is_empty() && !left.is_empty() {
                omitted.push(skill.name.clone());
                continue;
            }
            let titles: Vec<_> = left
                .into_iter()
                .map(|(_, (title, ..))| text::one_line(title, 40))
                .collect();
            omitted_sections.extend(
                titles
                    .iter()
                    .map(|title| format!("{}: {title}", skill.name)),
            );
            let mut value = json!(skill);
            value["body"] = shown
                .into_iter()
                .map(|(_, (_, text, _))| text.as_str())
                .collect::<String>()
                .trim()
                .into();
            value["omitted_sections"] = titles.into();
            included.push(skill.name.clone());
            skills.push(value);
        }
        let pick = |values: &[Value], piece: fn(usize) -> Piece| -> Vec<Value> {
            values
                .iter()
                .enumerate()
                .filter(|(index, _)| kept.contains(&piece(*index)))
                .map(|(_, value)| value.clone())
                .collect()
        };
        let rules: Vec<_> = self
            .rules
            .iter()
            .enumerate()
            .filter(|(index, _)| kept.contains(&Piece::Rules(*index)))
            .flat_map(|(_, group)| group)
            .collect();
        let (findings, kernel) = (
            pick(&self.findings, Piece::Finding),
            self.kernel
                .as_ref()
                .filter(|_| kept.contains(&Piece::Kernel)),
        );
        let counted = [
            (
                self.rules.iter().flatten().count() - rules.len(),
                "lint rule",
            ),
            (self.findings.len() - findings.len(), "finding"),
            (
                usize::from(self.kernel.is_some() && kernel.is_none()),
                "reference kernel",
            ),
        ];
        let left_out: Vec<_> = omitted
            .iter()
            .cloned()
            .chain(
                counted
                    .into_iter()
                    .filter(|(count, _)| *count > 0)
                    .map(|(count, noun)| text::count(count, noun)),
            )
            .collect();
        let mut context = json!({
            "skills": skills, "findings": findings, "remedies": pick(&self.remedies, Piece::Remedy), "rules": rules, "kernel": kernel,
            "index": pick(&self.index, Piece::Entry), "omitted": left_out,
        });
        context.as_object_mut().into_iter().for_each(|context| {
            context.extend(self.fixed.as_object().cloned().unwrap_or_default())
        });
        let prompt = template
            .render(Serde(&context))
            .map_err(super::template_error)?
            .trim()
            .to_owned()
            + "\n";
        Ok(Prompt {
            tokens: tokens::estimate(&prompt),
            prompt,
            included,
            omitted,
            omitted_sections,
            stage: self.fixed["stage"].as_str().unwrap_or_default().to_owned(),
        })
    }
}
