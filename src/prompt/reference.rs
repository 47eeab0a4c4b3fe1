//! The reference kernel that goes into a prompt: that of a chosen skill's fixture which the task
//! names.

use super::choose::Choice;
use super::context::Kernel;
use crate::fixture::{Backend, Fixture};
use crate::search::{Query, Weights, terms};
use crate::skill::Skill;
use crate::target::Target;

/// A fixture's id names its operator; its description only tells apart fixtures of one operator.
const DESCRIPTION_WEIGHT: f64 = 0.25;

pub(super) fn best_kernel(
    chosen: &[Choice],
    target: Target,
    query: &Query,
    weights: &Weights,
) -> Option<Kernel> {
    let mut best = None;
    let mut best_fit = f64::NEG_INFINITY;
    for Choice { skill, .. } in chosen {
        for id in Fixture::ids(&skill.location) {
            // Asked first, since loading a fixture parses it.
            if !is_mentioned(&id, query) {
                continue;
            }
            let Some(kernel) = load(skill, &id, target, query) else {
                continue;
            };
            let description_fit = weights.fit(&kernel.description);
            let fit = weights.fit(&id) + DESCRIPTION_WEIGHT * description_fit;
            // Of equals, that of the more important skill stays.
            if fit > best_fit {
                best = Some(kernel);
                best_fit = fit;
            }
        }
    }
    best
}

fn is_mentioned(id: &str, query: &Query) -> bool {
    terms(id).iter().any(|term| query.mentions(term))
}

fn load(skill: &Skill, id: &str, target: Target, query: &Query) -> Option<Kernel> {
    // A broken fixture is for `validate` to report, and the prompt does without it.
    let fixture = Fixture::load(&skill.location, id).ok()?;
    // x86 and ARM are one target, with kernels of their own.
    let wants_arm = query.mentions("neon") || query.mentions("arm");
    let spec = fixture.spec.kernels.iter().find(|kernel| {
        let is_for_arm = kernel.backend == Backend::Neon;
        kernel.backend.target() == Some(target) && is_for_arm == wants_arm
    })?;
    Some(Kernel {
        fixture: format!("{}/{id}", skill.name),
        description: fixture.spec.description.trim().to_owned(),
        language: spec.backend.language(),
        text: fixture.read(&spec.file).ok()?,
    })
}
