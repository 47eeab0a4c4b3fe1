//! Where a run stands, for people and for scripts that poll it.

use std::path::PathBuf;

use serde::Serialize;

use super::attempt::{self, Attempt, SEED_ID};
use super::run::{Run, State};
use crate::error::Result;

#[derive(Debug, Serialize)]
pub(crate) struct Summary {
    pub state: State,
    pub run: PathBuf,
    pub error: Option<String>,
    pub best: Option<Best>,
    /// The best file, if someone has changed it. The run no longer writes it.
    pub edited: Option<PathBuf>,
    /// The kernel that the run started from.
    pub seed: Option<Attempt>,
    pub attempts: Vec<Attempt>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Best {
    pub child_id: usize,
    pub time_ms: f64,
    /// Over the kernel that the run started from, or else over the problem's baseline.
    pub speedup: Option<f64>,
    /// A file that holds exactly the kernel that was measured.
    pub path: PathBuf,
}

/// An attempt, and how many ancestors it has.
pub(crate) struct Node<'a> {
    pub attempt: &'a Attempt,
    pub depth: usize,
}

impl Run {
    pub(crate) fn summary(&self) -> Result<Summary> {
        // In this order, a run that is said to have ended has all its attempts listed.
        let progress = self.progress();
        let mut attempts = self.attempts()?;
        let best = self.best(&attempts);
        let seed = attempt::find(&attempts, SEED_ID).cloned();
        attempts.retain(|attempt| !attempt.is_seed());
        let edited = if self.is_best_file_edited() {
            Some(self.best_file())
        } else {
            None
        };
        Ok(Summary {
            state: progress.state,
            run: self.folder.clone(),
            error: progress.error,
            best,
            edited,
            seed,
            attempts,
        })
    }

    fn best(&self, attempts: &[Attempt]) -> Option<Best> {
        let best = attempt::best(attempts)?;
        let time_ms = best.outcome.time_ms?;
        let seed = attempt::find(attempts, SEED_ID);
        let seed_ms = seed.and_then(|seed| seed.outcome.time_ms);
        let mut path = self.kernel_file(best.child_id);
        // Once the user has edited the best file, its time is no longer known.
        if self.best_file_holds(&path) {
            path = self.best_file();
        }
        Some(Best {
            child_id: best.child_id,
            time_ms,
            speedup: seed_ms
                .or(best.outcome.baseline_ms)
                .map(|before| before / time_ms),
            path,
        })
    }
}

impl Summary {
    /// Every attempt, each followed by its descendants.
    pub(crate) fn tree(&self) -> Vec<Node<'_>> {
        let mut nodes = Vec::new();
        self.add_children(None, 0, &mut nodes);
        nodes
    }

    fn add_children<'a>(
        &'a self,
        parent_id: Option<usize>,
        depth: usize,
        nodes: &mut Vec<Node<'a>>,
    ) {
        for attempt in self.seed.iter().chain(&self.attempts) {
            // A child is always younger than its parent, so even a damaged log cannot lead in a circle.
            if attempt.parent_id == parent_id && Some(attempt.child_id) > parent_id {
                nodes.push(Node { attempt, depth });
                self.add_children(Some(attempt.child_id), depth + 1, nodes);
            }
        }
    }
}
