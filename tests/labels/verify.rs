//! Kernels with the verdict that each must get.
//!
//! The columns of `tests/cases/verify/labels.tsv` are the problem; the candidate; `pass` or `fail`;
//! how the reason must start, or `-`; and the fault, for a reader.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use libtest_mimic::Trial;
use serde_json::Value;

use crate::project::{Output, Project, has_toolchains, labels, repository};

const CASES: &str = "tests/cases/verify";

struct Case {
    candidate: String,
    expect: String,
    reason: String,
}

/// The candidates of one problem. They share one command, since importing torch costs more than judging one.
struct Batch {
    problem: String,
    cases: Vec<Case>,
    verdicts: OnceLock<Value>,
}

pub(crate) fn trials() -> Vec<Trial> {
    let mut by_problem = BTreeMap::<String, Vec<Case>>::new();
    for row in labels(&format!("{CASES}/labels.tsv")) {
        by_problem.entry(row[0].clone()).or_default().push(Case {
            candidate: row[1].clone(),
            expect: row[2].clone(),
            reason: row[3].clone(),
        });
    }
    // Without the toolchains, each row is listed as ignored rather than counted as passed.
    let is_skipped = !has_toolchains();
    let mut trials = Vec::new();
    for (problem, cases) in by_problem {
        let batch = Arc::new(Batch {
            problem,
            cases,
            verdicts: OnceLock::new(),
        });
        for (index, case) in batch.cases.iter().enumerate() {
            let shared = Arc::clone(&batch);
            let trial = Trial::test(format!("verify::{}", case.candidate), move || {
                shared.check(index);
                Ok(())
            });
            trials.push(trial.with_ignored_flag(is_skipped));
        }
    }
    trials
}

impl Batch {
    fn check(&self, index: usize) {
        let case = &self.cases[index];
        let verdict = &self.verdicts.get_or_init(|| self.judge())[index];
        if case.expect == "pass" {
            assert_eq!(verdict["status"], "passed", "{verdict:#}");
            return;
        }
        // A candidate that merely fails to import has not been caught.
        let reason = verdict["reason"]
            .as_str()
            .unwrap_or_default()
            .replace('\n', " ");
        assert_eq!(verdict["status"], "failed", "{verdict:#}");
        assert!(reason.starts_with(&case.reason), "{verdict:#}");
    }

    fn judge(&self) -> Value {
        let project = Project::new();
        let mut command = project.command(&[
            "verify",
            "--json",
            "--timeout=300",
            "--problem",
            &self.problem,
        ]);
        command
            .args(self.cases.iter().map(|case| &case.candidate))
            .current_dir(repository(CASES));
        Output::of(&mut command).json()
    }
}
