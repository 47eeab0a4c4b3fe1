//! From the times of single calls to a figure that can be reported, or to the reason why it cannot be believed.

#![expect(
    clippy::cast_precision_loss,
    reason = "sizes in a rate need few digits"
)]

use serde::{Deserialize, Serialize};

use super::suite::{Case, Role};

/// What a driver measured, in milliseconds.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Samples {
    times: Vec<f64>,
    /// On a GPU: how long the device stayed busy after the kernel's own stream was done, by the wall clock.
    drains: Vec<f64>,
    /// On a GPU: the bytes that a plain copy reads and writes in a millisecond.
    copy_rate: Option<f64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Timing {
    pub shape: String,
    pub median_ms: f64,
    /// Half the distance between the quartiles, over the median.
    pub spread: f64,
    pub gb_per_s: f64,
    pub gflop_per_s: Option<f64>,
    pub baselines: Vec<Baseline>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Baseline {
    pub name: String,
    pub median_ms: f64,
    /// The baseline's time over the kernel's.
    pub speedup: f64,
}

impl Samples {
    pub(super) fn median(&self) -> f64 {
        quartile(&self.times, 2)
    }

    /// Why the times do not cover the kernel's work, if they do not.
    pub(super) fn suspicion(&self, case: &Case) -> Option<String> {
        /// More than any cache holds.
        const LARGE: usize = 128 << 20;
        /// Waiting for an idle device varies by less than this many milliseconds.
        const IDLE: f64 = 0.05;
        let (median, drain) = (self.median(), quartile(&self.drains, 1));
        if drain > IDLE {
            return Some(format!(
                "its own stream took {median:.3} ms, and the device stayed busy {drain:.3} ms longer: work runs on a side stream"
            ));
        }
        // A problem that is not ours may need only part of its inputs.
        let bytes = if case.arguments.is_some() {
            case.slots(Role::Output)
                .map(|slot| slot.layout.bytes())
                .sum()
        } else {
            case.bytes()
        };
        let floor = bytes as f64 / self.copy_rate.filter(|_| bytes > LARGE)?;
        (median < floor / 2.0).then(|| {
            format!("it took {median:.3} ms, and merely moving its data takes {floor:.3} ms: the timed calls skip work")
        })
    }

    pub(super) fn summarize(&self, case: &Case) -> Timing {
        let median_ms = self.median();
        let rate = |amount: f64| amount / median_ms / 1e6;
        Timing {
            shape: case.to_string(),
            median_ms,
            spread: (quartile(&self.times, 3) - quartile(&self.times, 1)) / 2.0 / median_ms,
            gb_per_s: rate(case.bytes() as f64),
            gflop_per_s: case.flops.map(|flops| rate(flops as f64)),
            baselines: Vec::new(),
        }
    }
}

fn quartile(values: &[f64], which: usize) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted.get(sorted.len() * which / 4).copied().unwrap_or(0.0)
}
