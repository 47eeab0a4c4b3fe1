//! What to try next. It is decided from the log alone, so a resumed run goes on just where it was.

#![expect(clippy::cast_precision_loss, reason = "these are counts of attempts")]

use serde::{Deserialize, Serialize};

use super::run::Attempt;

/// How often a failed kernel goes back for repair before it is given up.
const REPAIR_LIMIT: usize = 2;
const EXPLORATION: f64 = 1.414;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(tag = "name", rename_all = "lowercase")]
pub enum Strategy {
    /// Parents by rank and upper confidence bound; a free slot is refilled at once.
    Adaptive,
    Evolve {
        round_size: usize,
        islands: usize,
        elites: usize,
        migration_interval: usize,
    },
}

/// An attempt that is yet to be made, and the ids of other kernels to show the agent.
pub(super) type Assignment = (Attempt, Vec<usize>);

impl Strategy {
    /// Gives nothing while the strategy waits for attempts that are under way.
    pub(super) fn next(
        self,
        done: &[Attempt],
        under_way: &[Attempt],
        id: usize,
    ) -> Option<Assignment> {
        let all = || done.iter().chain(under_way);
        let is_pending = |attempt: &&Attempt| {
            let is_tried =
                all().any(|other| other.parent_id == Some(attempt.child_id) && !other.agent_failed);
            attempt.time_ms.is_none()
                && !attempt.agent_failed
                && attempt.repairs < REPAIR_LIMIT
                && !is_tried
        };
        let child = |parent: Option<&Attempt>| Attempt {
            child_id: id,
            parent_id: parent.map(|parent| parent.child_id),
            ..Attempt::default()
        };
        if let Some(failed) = done.iter().find(is_pending) {
            return Some((
                Attempt {
                    repairs: failed.repairs + 1,
                    round: failed.round,
                    island: failed.island,
                    ..child(Some(failed))
                },
                Vec::new(),
            ));
        }
        let mut random = fastrand::Rng::with_seed(id as u64);
        let passed = fastest_first(done.iter());
        let Self::Evolve {
            round_size,
            islands,
            elites,
            migration_interval,
        } = self
        else {
            // Children that failed count too, so a parent that leads nowhere is chosen less and less.
            let chosen = |parent: &Attempt| {
                all()
                    .filter(|other| other.parent_id == Some(parent.child_id))
                    .count() as f64
            };
            let total: f64 = passed.iter().map(|parent| chosen(parent)).sum();
            let score = |parent: &Attempt| {
                let quality = 1.0
                    - passed.iter().filter(|other| other.beats(parent)).count() as f64
                        / (passed.len() - 1).max(1) as f64;
                quality + EXPLORATION * ((total + 1.0).ln() / (chosen(parent) + 1.0)).sqrt()
            };
            let scored = passed
                .iter()
                .map(|parent| (score(parent) + 0.2 * random.f64() - 0.1, *parent));
            let parent = scored
                .max_by(|a, b| a.0.total_cmp(&b.0))
                .map(|(_, parent)| parent);
            return Some((child(parent), inspirations(&passed, parent)));
        };

        let latest = all().map(|attempt| attempt.round).max().unwrap_or(0);
        let started = all()
            .filter(|attempt| attempt.round == latest && attempt.repairs == 0)
            .count();
        let (round, place) = if latest > 0 && started < round_size {
            (latest, started)
        } else {
            under_way.is_empty().then_some((latest + 1, 0))?
        };
        let island = (place + (round - 1) * round_size) % islands;
        let earlier: Vec<_> = passed
            .into_iter()
            .filter(|attempt| attempt.round < round)
            .collect();
        let is_native = |attempt: &Attempt| attempt.island == island || attempt.child_id == 0;
        let last_migration = (round - 1) / migration_interval * migration_interval;
        let migrants = earlier
            .iter()
            .filter(|attempt| !is_native(attempt) && attempt.round <= last_migration)
            .take(elites);
        let members = fastest_first(
            earlier
                .iter()
                .filter(|attempt| is_native(attempt))
                .chain(migrants)
                .copied(),
        );
        let pool = if members.is_empty() || random.bool() {
            &earlier[..earlier.len().min(elites)]
        } else {
            &members[..]
        };
        // The faster of two, so that an island's weak members breed less often than its strong ones.
        let parent = (!pool.is_empty())
            .then(|| pool[random.usize(..pool.len()).min(random.usize(..pool.len()))]);
        Some((
            Attempt {
                round,
                island,
                ..child(parent)
            },
            inspirations(&members, parent),
        ))
    }
}

fn fastest_first<'a>(attempts: impl Iterator<Item = &'a Attempt>) -> Vec<&'a Attempt> {
    let mut passed: Vec<_> = attempts
        .filter_map(|attempt| Some((attempt.time_ms?, attempt)))
        .collect();
    passed.sort_by(|a, b| a.0.total_cmp(&b.0));
    passed.into_iter().map(|(_, attempt)| attempt).collect()
}

/// The fastest other kernel, and one from the middle of the field.
fn inspirations(passed: &[&Attempt], parent: Option<&Attempt>) -> Vec<usize> {
    let others: Vec<_> = passed
        .iter()
        .map(|attempt| attempt.child_id)
        .filter(|id| parent.is_none_or(|parent| parent.child_id != *id))
        .collect();
    let mut chosen: Vec<_> = [0, others.len() / 2]
        .into_iter()
        .filter_map(|place| others.get(place).copied())
        .collect();
    chosen.dedup();
    chosen
}
