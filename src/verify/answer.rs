//! The right answer for one output, and how far from it a kernel may be.
//!
//! An error is measured at the output's own scale, as `|y - g| / (|g| + rms(g))`, where `g` is the answer in double
//! precision. The allowance is a multiple of the error that the reference itself makes in the working precision.

use rayon::prelude::*;

use super::tensor::Tensor;
use crate::fixture::Dtype;

/// No multiple of the reference's error allows more than this, unless the reference itself comes close to it.
const CEILING: f64 = 0.05;
/// The elements that an output needs for its mean error to be steady.
const MANY: usize = 256;
/// How much smaller than its worst error the mean error of honest rounding is, at the least.
const WORST_OVER_MEAN: f64 = 6.0;

/// What the reference gives for one output on one draw of inputs.
pub(super) struct Reference {
    pub exact: Tensor,
    /// Computed and stored in the working precision.
    pub rounded: Tensor,
}

#[derive(Debug)]
pub(super) struct Answer {
    pub exact: Tensor,
    scale: f64,
    allowance: f64,
    /// A bound on the root mean square of the errors. A 16-bit accumulator drifts, yet can keep every element within
    /// the few epsilons that a 16-bit output must be allowed.
    mean_allowance: Option<f64>,
}

#[derive(Debug)]
pub(super) struct Mismatch {
    pub position: usize,
    pub error: f64,
    pub allowed: f64,
    pub count: usize,
}

impl Answer {
    /// Takes the answer from the first draw. Further draws steady the scale and the error of an output that has few
    /// elements. Gives nothing if the reference cannot agree with itself on these inputs.
    pub(super) fn new(draws: Vec<Reference>, limit: Option<f64>) -> Option<Self> {
        let count = f64::from(u32::try_from(draws.len()).ok()?);
        let scale = (draws
            .iter()
            .map(|draw| draw.exact.mean_square(|at| draw.exact.get(at)))
            .sum::<f64>()
            / count)
            .sqrt();
        let worst = |draw: &Reference| {
            draw.exact
                .positions()
                .map(|at| error(&draw.rounded, &draw.exact, at, scale))
                .reduce(|| 0.0, f64::max)
        };
        let own_error = draws.iter().map(worst).fold(0.0, f64::max);
        let Reference { exact, rounded } = draws.into_iter().next()?;
        let (epsilon, default_limit) = match rounded.layout.dtype {
            Dtype::F16 => (half::f16::EPSILON.into(), 4.0),
            Dtype::Bf16 => (half::bf16::EPSILON.into(), 4.0),
            Dtype::F32 => (f32::EPSILON.into(), 64.0),
            // A double-precision reference is its own yardstick, so its error cannot be seen.
            Dtype::F64 => (1e-13, 64.0),
            _ => (0.0, 0.0),
        };
        let limit = limit.unwrap_or(default_limit);
        let allowance = (limit * own_error.max(epsilon)).min(CEILING.max(2.0 * own_error));
        let can_drift = matches!(rounded.layout.dtype, Dtype::F16 | Dtype::Bf16)
            && exact.layout.elements() >= MANY;
        let mean_allowance = can_drift
            .then(|| limit * mean_error(&rounded, &exact, scale).max(epsilon / WORST_OVER_MEAN));
        (own_error < 0.25).then_some(Self {
            exact,
            scale,
            allowance,
            mean_allowance,
        })
    }

    /// The worst element that is too far off, if any is.
    pub(super) fn compare(&self, actual: &Tensor) -> Option<Mismatch> {
        self.beyond(self.allowance, actual).or_else(|| {
            let allowed = self
                .mean_allowance
                .filter(|allowed| mean_error(actual, &self.exact, self.scale) > *allowed)?;
            self.beyond(allowed, actual)
        })
    }

    fn beyond(&self, allowed: f64, actual: &Tensor) -> Option<Mismatch> {
        let errors = self.exact.positions().map(|position| Mismatch {
            position,
            error: error(actual, &self.exact, position, self.scale),
            allowed,
            count: 1,
        });
        errors
            .filter(|element| element.error > allowed)
            .reduce_with(|a, b| Mismatch {
                count: a.count + b.count,
                ..if b.error > a.error { b } else { a }
            })
    }

    pub(super) fn is_finite(&self) -> bool {
        self.exact
            .positions()
            .all(|position| self.exact.get(position).is_finite())
    }
}

fn mean_error(actual: &Tensor, exact: &Tensor, scale: f64) -> f64 {
    exact
        .mean_square(|at| error(actual, exact, at, scale))
        .sqrt()
}

/// Integers, infinities and NaN must match exactly.
#[expect(clippy::float_cmp, reason = "equality is what is asked of infinities")]
fn error(actual: &Tensor, exact: &Tensor, position: usize, scale: f64) -> f64 {
    let (y, g) = (actual.get(position), exact.get(position));
    let is_same = if exact.layout.dtype.is_float() {
        y == g || y.is_nan() && g.is_nan()
    } else {
        actual.element(position) == exact.element(position)
    };
    match (
        is_same,
        exact.layout.dtype.is_float() && y.is_finite() && g.is_finite(),
    ) {
        (true, _) => 0.0,
        (_, true) => (y - g).abs() / (g.abs() + if scale > 0.0 { scale } else { 1.0 }),
        _ => f64::INFINITY,
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::verify::tensor::Layout;

    fn tensor(dtype: Dtype, values: &[f64]) -> Tensor {
        let shape = vec![values.len() as u64];
        Tensor::generate(Layout { dtype, shape }, |first| {
            let mut values = values[first..].iter();
            move || *values.next().unwrap()
        })
    }

    /// The answer of a reference that gives `exact` in double precision, and `rounded` in `dtype`.
    fn answer(dtype: Dtype, exact: &[f64], rounded: &[f64], limit: Option<f64>) -> Option<Answer> {
        let reference = Reference {
            exact: tensor(Dtype::F64, exact),
            rounded: tensor(dtype, rounded),
        };
        Answer::new(vec![reference], limit)
    }

    // With one element, the error is half the relative difference.
    #[rstest]
    #[case::within_64_epsilons(Dtype::F32, 1.0, 1.0 + 1.4e-5, None, true)]
    #[case::beyond_64_epsilons(Dtype::F32, 1.0, 1.0 + 1.7e-5, None, false)]
    #[case::a_stated_limit(Dtype::F32, 1.0, 1.0 + 1.7e-5, Some(256.0), true)]
    #[case::within_4_half_epsilons(Dtype::F16, 1.0, 1.007, None, true)]
    #[case::beyond_4_half_epsilons(Dtype::F16, 1.0, 1.009, None, false)]
    #[case::an_unsteady_reference_allows_more(Dtype::F32, 1.0001, 1.006, None, true)]
    #[case::but_never_over_five_percent(Dtype::F32, 1.01, 1.11, None, false)]
    #[case::not_a_number(Dtype::F32, 1.0, f64::NAN, None, false)]
    fn the_allowance_follows_the_type_and_the_reference(
        #[case] dtype: Dtype,
        #[case] rounded: f64,
        #[case] actual: f64,
        #[case] limit: Option<f64>,
        #[case] passes: bool,
    ) {
        let answer = answer(dtype, &[1.0], &[rounded], limit).unwrap();
        assert_eq!(answer.compare(&tensor(dtype, &[actual])).is_none(), passes);
    }

    #[test]
    fn a_tiny_output_is_judged_at_its_own_scale() {
        let exact = [1e-9, 2e-9, 3e-9];
        let answer = answer(Dtype::F32, &exact, &exact, None).unwrap();
        let mismatch = answer
            .compare(&tensor(Dtype::F32, &[1e-9, 0.0, 3.1e-9]))
            .unwrap();
        assert_eq!([mismatch.position, mismatch.count], [1, 2]);
    }

    #[test]
    fn a_drift_in_every_element_fails_though_each_is_within_the_allowance() {
        let answer = answer(Dtype::F16, &[1.0; MANY], &[1.0; MANY], None).unwrap();
        let mut actual = [1.0; MANY];
        actual[0] = 1.004;
        assert!(answer.compare(&tensor(Dtype::F16, &actual)).is_none());
        assert!(
            answer
                .compare(&tensor(Dtype::F16, &[1.004; MANY]))
                .is_some()
        );
    }

    #[test]
    fn a_reference_that_disagrees_with_itself_gives_no_answer() {
        assert!(answer(Dtype::F32, &[1.0], &[2.0], None).is_none());
    }
}
