//! What to try next. It is decided from the log alone, so a resumed run goes on just where it was.

#![expect(clippy::cast_precision_loss, reason = "these are counts of attempts")]

use std::num::NonZeroUsize;

use fastrand::Rng;
use serde::{Deserialize, Serialize};

use super::attempt::{Attempt, SEED_ID};

/// How often a failed kernel goes back for repair. After that, a fresh attempt is the better use of an answer.
const REPAIR_LIMIT: usize = 2;

/// The weight of the confidence bound, as in UCB1 for rewards between 0 and 1.
const EXPLORATION: f64 = std::f64::consts::SQRT_2;

/// The most that chance adds to a score or takes from it, so that near ties do not always fall one way.
const JITTER: f64 = 0.1;

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(tag = "name", rename_all = "lowercase")]
pub(crate) enum Strategy {
    /// Parents by rank and upper confidence bound; a free slot is refilled at once.
    Adaptive,
    /// Rounds of attempts, on islands that breed apart.
    Evolve(Evolution),
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Evolution {
    pub round_size: NonZeroUsize,
    pub islands: NonZeroUsize,
    /// How many of the fastest kernels breed everywhere, and how many migrate to each island.
    pub elites: NonZeroUsize,
    /// Rounds between migrations.
    pub migration_interval: NonZeroUsize,
}

/// An attempt that is yet to be made.
#[derive(Debug)]
pub(super) struct Assignment {
    pub attempt: Attempt,
    /// The ids of other kernels to show the agent.
    pub examples: Vec<usize>,
}

/// The attempts so far.
#[derive(Clone, Copy)]
struct History<'a> {
    done: &'a [Attempt],
    under_way: &'a [Attempt],
}

impl Strategy {
    /// Gives nothing while the strategy waits for attempts that are under way.
    pub(super) fn next(self, done: &[Attempt], under_way: &[Attempt]) -> Option<Assignment> {
        let history = History { done, under_way };
        // A kernel with a known fault is the nearest thing to a new one that works.
        let failed = done.iter().find(|attempt| history.needs_repair(attempt));
        if let Some(failed) = failed {
            let mut repair = history.assign(Some(failed), &[]);
            repair.attempt.repairs = failed.repairs + 1;
            repair.attempt.round = failed.round;
            repair.attempt.island = failed.island;
            return Some(repair);
        }
        // Seeded by the id, the choice is the same after a resume.
        let mut random = Rng::with_seed(history.next_id() as u64);
        match self {
            Self::Adaptive => Some(adapt(history, &mut random)),
            Self::Evolve(evolution) => evolution.next(history, &mut random),
        }
    }
}

impl<'a> History<'a> {
    fn all(self) -> impl Iterator<Item = &'a Attempt> {
        self.done.iter().chain(self.under_way)
    }

    fn children(self, parent: &Attempt) -> impl Iterator<Item = &'a Attempt> {
        let id = Some(parent.child_id);
        self.all().filter(move |attempt| attempt.parent_id == id)
    }

    fn next_id(self) -> usize {
        self.all()
            .map(|attempt| attempt.child_id)
            .max()
            .unwrap_or(SEED_ID)
            + 1
    }

    fn needs_repair(self, attempt: &Attempt) -> bool {
        let is_faulty = !attempt.passed() && !attempt.agent_failed;
        // A repair to which the agent gave no answer has not been tried.
        is_faulty
            && attempt.repairs < REPAIR_LIMIT
            && self.children(attempt).all(|child| child.agent_failed)
    }

    /// The kernels that passed, the fastest first.
    fn ranking(self) -> Vec<&'a Attempt> {
        let mut passed: Vec<_> = self
            .done
            .iter()
            .filter(|attempt| attempt.passed())
            .collect();
        passed.sort_by(|a, b| time(a).total_cmp(&time(b)));
        passed
    }

    /// A child of `parent`, with examples from `ranking`.
    fn assign(self, parent: Option<&Attempt>, ranking: &[&Attempt]) -> Assignment {
        let parent_id = parent.map(|parent| parent.child_id);
        let others: Vec<_> = ranking
            .iter()
            .map(|attempt| attempt.child_id)
            .filter(|id| Some(*id) != parent_id)
            .collect();
        // The fastest shows what works, and one from the middle of the field shows another way.
        let mut examples: Vec<_> = [0, others.len() / 2]
            .into_iter()
            .filter_map(|place| others.get(place).copied())
            .collect();
        examples.dedup();
        Assignment {
            attempt: Attempt {
                child_id: self.next_id(),
                parent_id,
                ..Attempt::default()
            },
            examples,
        }
    }
}

fn time(attempt: &Attempt) -> f64 {
    attempt.outcome.time_ms.unwrap_or(f64::INFINITY)
}

fn adapt(history: History, random: &mut Rng) -> Assignment {
    let ranking = history.ranking();
    // Children that failed count too, so a parent that leads nowhere is chosen less and less.
    let all_children: usize = ranking
        .iter()
        .map(|parent| history.children(parent).count())
        .sum();
    let mut chosen = None;
    let mut highest = f64::NEG_INFINITY;
    for parent in &ranking {
        // By rank and not by time, so that one very slow kernel does not make all others look alike.
        let faster = ranking
            .iter()
            .filter(|other| other.outcome.beats(&parent.outcome))
            .count();
        let rivals = (ranking.len() - 1).max(1);
        let quality = 1.0 - faster as f64 / rivals as f64;
        let children = history.children(parent).count();
        let evidence = (all_children as f64 + 1.0).ln();
        let uncertainty = (evidence / (children as f64 + 1.0)).sqrt();
        let chance = 2.0 * random.f64() - 1.0;
        let score = quality + EXPLORATION * uncertainty + JITTER * chance;
        if score >= highest {
            highest = score;
            chosen = Some(*parent);
        }
    }
    history.assign(chosen, &ranking)
}

/// Where an attempt belongs in an evolution. Rounds count from 1; the seed has round 0.
#[derive(Debug, Clone, Copy)]
struct Place {
    round: usize,
    island: usize,
}

impl Evolution {
    /// Small enough for the usual twenty attempts to make five rounds and two migrations.
    pub(crate) const DEFAULT: Self = Self {
        round_size: NonZeroUsize::new(4).unwrap(),
        islands: NonZeroUsize::new(2).unwrap(),
        elites: NonZeroUsize::new(3).unwrap(),
        migration_interval: NonZeroUsize::new(2).unwrap(),
    };

    fn next(self, history: History, random: &mut Rng) -> Option<Assignment> {
        let place = self.next_place(history)?;
        // A round breeds only from earlier ones, so the order in which its attempts finish does not matter.
        let mut earlier = history.ranking();
        earlier.retain(|attempt| attempt.round < place.round);
        let population = self.population(&earlier, place);
        let elite_count = self.elites.get().min(earlier.len());
        let elites = &earlier[..elite_count];

        // Half of the children refine the best kernels, and half keep their island's own line going.
        let parent = if population.is_empty() || random.bool() {
            tournament(elites, random)
        } else {
            tournament(&population, random)
        };
        let mut assignment = history.assign(parent, &population);
        assignment.attempt.round = place.round;
        assignment.attempt.island = place.island;
        Some(assignment)
    }

    fn next_place(self, history: History) -> Option<Place> {
        let mut round = history
            .all()
            .map(|attempt| attempt.round)
            .max()
            .unwrap_or(0);
        // A repair stands in for the attempt that it repairs.
        let mut started = history
            .all()
            .filter(|attempt| attempt.round == round && attempt.repairs == 0)
            .count();
        if round == 0 || started >= self.round_size.get() {
            if !history.under_way.is_empty() {
                return None;
            }
            round += 1;
            started = 0;
        }
        // Counting on across rounds gives each island its turn, even with more islands than a round has attempts.
        let number = (round - 1) * self.round_size.get() + started;
        Some(Place {
            round,
            island: number % self.islands,
        })
    }

    /// An island's own kernels and its migrants, in the order of `ranking`.
    fn population<'a>(self, ranking: &[&'a Attempt], place: Place) -> Vec<&'a Attempt> {
        let finished_rounds = place.round - 1;
        let last_migration = finished_rounds - finished_rounds % self.migration_interval;
        let mut population = Vec::new();
        let mut migrants = 0;
        for attempt in ranking {
            // Every island starts from the seed.
            if attempt.island == place.island || attempt.is_seed() {
                population.push(*attempt);
            } else if attempt.round <= last_migration && migrants < self.elites.get() {
                population.push(*attempt);
                migrants += 1;
            }
        }
        population
    }
}

/// The faster of two random picks, so that weak kernels breed less often than strong ones.
fn tournament<'a>(ranking: &[&'a Attempt], random: &mut Rng) -> Option<&'a Attempt> {
    if ranking.is_empty() {
        return None;
    }
    let first = random.usize(..ranking.len());
    let second = random.usize(..ranking.len());
    Some(ranking[first.min(second)])
}

#[cfg(test)]
mod tests;
