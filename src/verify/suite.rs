//! What a kernel is put through: several shapes, each with several kinds of input, and the answers to all of them.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::answer::{Answer, Reference};
use super::tensor::{Layout, Tensor};
use crate::error::{Error, Result};
use crate::fixture::{Dims, Dtype};

/// An output with fewer elements than this is calibrated on several draws of the inputs.
pub(super) const FEW_ELEMENTS: usize = 32;
pub(super) const CALIBRATION_DRAWS: usize = 6;

#[derive(Debug, Default)]
pub(super) struct Suite {
    pub cases: Vec<Case>,
    pub notes: Vec<String>,
    /// The torch operators that the problem itself runs.
    pub operators: Vec<String>,
}

#[derive(Debug)]
pub(super) struct Case {
    pub dims: Dims,
    /// The inputs and parameters, then the outputs.
    pub slots: Vec<Slot>,
    pub trials: Vec<Trial>,
    /// For a KernelBench problem: the arguments of `Model` and of `forward` that are not tensors, as Python wrote them.
    pub arguments: Option<String>,
    pub flops: Option<u64>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Slot {
    pub name: String,
    pub role: Role,
    #[serde(flatten)]
    pub layout: Layout,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Role {
    Input,
    Parameter,
    Output,
    Workspace,
}

#[derive(Debug)]
pub(super) struct Trial {
    pub inputs: Inputs,
    pub tensors: Vec<Tensor>,
    pub answers: Vec<Answer>,
}

/// The kinds of input. A problem leaves out those that lie outside its operator's domain.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Inputs {
    /// What the problem itself draws; for a fixture, values between 0 and 1.
    Given,
    Signed,
    Large,
    Small,
    /// Signed and far below zero, where padding with zero and a maximum that starts at zero show.
    Negative,
    /// New values for the call that follows many others.
    Fresh,
}

/// How much of the battery a shape gets.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Depth {
    Full,
    Brief,
    /// One set of inputs to time, and another to check afterwards.
    Timed,
}

impl Depth {
    pub(super) fn inputs(self) -> &'static [Inputs] {
        match self {
            Self::Full => &[
                Inputs::Given,
                Inputs::Signed,
                Inputs::Large,
                Inputs::Small,
                Inputs::Negative,
                Inputs::Fresh,
            ],
            Self::Brief => &[Inputs::Given, Inputs::Signed, Inputs::Negative],
            Self::Timed => &[Inputs::Fresh],
        }
    }
}

impl fmt::Display for Inputs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Given => "ordinary inputs",
            Self::Signed => "signed inputs",
            Self::Large => "large inputs (x100)",
            Self::Small => "small inputs (x0.001)",
            Self::Negative => "negative inputs",
            Self::Fresh => "fresh inputs after repeated calls",
        })
    }
}

impl Trial {
    /// `draws` holds each draw's outputs. Gives nothing for inputs outside the operator's domain or the dtype's range.
    pub(super) fn new(
        inputs: Inputs,
        tensors: Vec<Tensor>,
        draws: Vec<Vec<Reference>>,
        limit: Option<f64>,
    ) -> Option<Self> {
        let mut by_output: Vec<Vec<Reference>> = Vec::new();
        for draw in draws {
            by_output.resize_with(draw.len(), Vec::new);
            by_output
                .iter_mut()
                .zip(draw)
                .for_each(|(references, reference)| references.push(reference));
        }
        let answers: Vec<_> = by_output
            .into_iter()
            .map(|references| Answer::new(references, limit))
            .collect::<Option<_>>()?;
        (matches!(inputs, Inputs::Given | Inputs::Fresh) || answers.iter().all(Answer::is_finite))
            .then_some(Self {
                inputs,
                tensors,
                answers,
            })
    }

    /// Whether the first input, handed back as it is, would pass.
    fn is_copy(&self) -> bool {
        let ([input, ..], [answer]) = (&self.tensors[..], &self.answers[..]) else {
            return false;
        };
        let (from, to) = (&input.layout, &answer.exact.layout);
        from.shape == to.shape
            && from.dtype.is_float()
            && to.dtype.is_float()
            && answer.compare(input).is_none()
    }
}

impl Case {
    pub(super) fn slots(&self, role: Role) -> impl Iterator<Item = &Slot> {
        self.slots.iter().filter(move |slot| slot.role == role)
    }

    /// The type that the problem is mostly in.
    pub(super) fn dtype(&self) -> Dtype {
        let mut dtypes = self.slots.iter().map(|slot| slot.layout.dtype);
        dtypes.find(|dtype| dtype.is_float()).unwrap_or(Dtype::F32)
    }

    pub(super) fn bytes(&self) -> usize {
        self.slots.iter().map(|slot| slot.layout.bytes()).sum()
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dims = self
            .dims
            .iter()
            .map(|(name, size)| format!("{name}={size} "));
        write!(f, "{}{}", dims.collect::<Vec<_>>().concat(), self.dtype())
    }
}

impl Suite {
    /// Tests the problem itself: a kernel that ignores its inputs must be able to fail.
    pub(super) fn check(mut self) -> Result<Self> {
        let trials = || self.cases.iter().flat_map(|case| &case.trials);
        let Some(first) = trials()
            .flat_map(|trial| &trial.answers)
            .find(|answer| answer.exact.layout.elements() > 0)
        else {
            return Err(Error::invalid("the reference gives no usable answer")
                .hint("it must write every output, and give the same result each time"));
        };
        let constant = first.exact.get(0);
        let fails_constant = |answer: &Answer| {
            answer.is_finite()
                && answer
                    .compare(&Tensor::generate(answer.exact.layout.clone(), |_| {
                        || constant
                    }))
                    .is_some()
        };
        if !trials()
            .flat_map(|trial| &trial.answers)
            .any(fails_constant)
        {
            let problem = Error::invalid(format!(
                "the problem cannot tell right from wrong: its answer is always {constant}, or not finite"
            ));
            return Err(problem.hint(
                "check that the reference writes every output, and give it inputs that matter",
            ));
        }
        if trials().all(Trial::is_copy) {
            self.notes
                .push("the answer equals the first input, so a plain copy passes".into());
        }
        Ok(self)
    }
}
