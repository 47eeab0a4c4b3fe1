//! The judgement: everything that a driver handed back, held against what should have happened.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::plan::{self, OUTPUT_BAND, POISON, Plan, PlannedCase, Step};
use super::suite::{Case, Inputs, Role, Slot, Suite, Trial};
use super::tensor::{Layout, Tensor};
use crate::error::Result;
use crate::fixture::Dtype;

/// Operators that only make, move or view data. Any other one computes.
const PLUMBING: &str = "_local_scalar_dense _reshape_alias _to_copy _unsafe_view alias arange as_strided cat clone constant_pad_nd contiguous copy detach empty \
    empty_like empty_strided expand fill flip full full_like is_pinned lift_fresh narrow new_empty new_empty_strided new_full new_ones new_zeros ones ones_like permute record_stream repeat reshape \
    resize scalar_tensor select set slice split split_with_sizes squeeze stack t to transpose unbind unfold unsqueeze view zero zeros zeros_like";

/// What a Python driver saw during one call.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
struct Observed {
    /// What `forward` returned, in `<step>.<index>.result`; nothing for a kernel that fills our buffers.
    results: Option<Vec<Returned>>,
    /// The tensors that the kernel made. Their bands are in `<step>.bands`.
    allocations: Vec<Allocation>,
    /// Each torch operator that ran, with the elements of its largest argument.
    operators: BTreeMap<String, usize>,
    has_own_kernel: bool,
    threads: usize,
}

#[derive(Debug, Deserialize)]
struct Returned {
    class: String,
    layout: Option<Layout>,
}

#[derive(Debug, Deserialize)]
struct Allocation {
    bytes: usize,
    description: String,
}

/// The first fault in one checked call, with the name of the check that found it.
pub(super) fn step(
    suite: &Suite,
    case: &Case,
    plan: &Plan,
    planned: &PlannedCase,
    step: &Step,
) -> Result<Option<(&'static str, String)>> {
    let trial = &case.trials[step.trial];
    let observed = plan.file(step, "json");
    let observed: Observed = if observed.exists() {
        serde_json::from_slice(&fs_err::read(observed)?)?
    } else {
        Observed::default()
    };
    let buffers = plan.read(planned, step)?;
    let slots = || {
        planned
            .regions
            .iter()
            .map(|region| &region.slot)
            .zip(&buffers)
    };

    if observed.threads > 0 {
        return Ok(Some((
            "escaped work",
            "it returned while a thread that it started was still running".into(),
        )));
    }
    if let Some(operators) =
        fallback(suite, case, &observed).filter(|_| std::ptr::eq(case, &raw const suite.cases[0]))
    {
        return Ok(Some((
            "torch fallback",
            format!("torch did the work, with {operators}; a launch may be failing inside a `try`"),
        )));
    }
    if let Some((slot, offset)) = slots().find_map(|(slot, (_, damage))| Some((slot, (*damage)?))) {
        return Ok(Some((
            "out of bounds",
            overrun(&format!("`{}`", slot.name), slot.layout.bytes(), offset),
        )));
    }
    if !observed.allocations.is_empty() {
        let bands = fs_err::read(plan.file(step, "bands"))?;
        for (allocation, bands) in observed
            .allocations
            .iter()
            .zip(bands.chunks_exact(2 * plan.guard.max(1)))
        {
            if let Some(offset) = plan::damage(
                OUTPUT_BAND,
                &bands[..plan.guard],
                allocation.bytes,
                &bands[plan.guard..],
            ) {
                return Ok(Some((
                    "out of bounds",
                    overrun(&allocation.description, allocation.bytes, offset),
                )));
            }
        }
    }
    for ((slot, (after, _)), before) in
        slots()
            .zip(&trial.tensors)
            .filter(|((slot, (after, _)), before)| {
                slot.role == Role::Input && after.bytes != before.bytes
            })
    {
        if let Some(position) = (0..before.layout.elements())
            .find(|position| after.element(*position) != before.element(*position))
        {
            let (place, was, is) = (
                slot.layout.coordinates(position),
                before.get(position),
                after.get(position),
            );
            return Ok(Some((
                "input changed",
                format!(
                    "input `{}`{place} was {was:.6e} and is now {is:.6e}",
                    slot.name
                ),
            )));
        }
    }

    let outputs: Vec<&Slot> = case.slots(Role::Output).collect();
    let Some(results) = &observed.results else {
        let filled = slots()
            .filter(|(slot, _)| slot.role == Role::Output)
            .map(|(_, (tensor, _))| tensor);
        return Ok(filled
            .enumerate()
            .find_map(|(index, actual)| compare(case, trial, outputs[index], index, actual)));
    };
    returned(case, plan, step, results)
}

/// The first fault in what `forward` returned.
fn returned(
    case: &Case,
    plan: &Plan,
    step: &Step,
    results: &[Returned],
) -> Result<Option<(&'static str, String)>> {
    let trial = &case.trials[step.trial];
    let outputs: Vec<&Slot> = case.slots(Role::Output).collect();
    if results.len() != outputs.len() {
        return Ok(Some((
            "wrong outputs",
            format!(
                "it returned {} values, and the reference {}",
                results.len(),
                outputs.len()
            ),
        )));
    }
    for (index, (result, slot)) in results.iter().zip(outputs).enumerate() {
        let describe = |layout: &Layout| format!("{} {:?}", layout.dtype, layout.shape);
        let fault = match &result.layout {
            Some(layout) if result.class == "Tensor" && *layout == slot.layout => {
                let actual = Tensor {
                    layout: layout.clone(),
                    bytes: fs_err::read(plan.file(step, &format!("{index}.result")))?,
                };
                if actual.bytes.len() == layout.bytes() {
                    compare(case, trial, slot, index, &actual)
                } else {
                    Some(("wrong outputs", "the result is cut short".into()))
                }
            }
            Some(layout) if result.class == "Tensor" => Some((
                "wrong outputs",
                format!(
                    "`{}` is {}, and should be {}",
                    slot.name,
                    describe(layout),
                    describe(&slot.layout)
                ),
            )),
            _ => Some((
                "wrong outputs",
                format!(
                    "`{}` is a `{}`, and should be a plain tensor of {}",
                    slot.name,
                    result.class,
                    describe(&slot.layout)
                ),
            )),
        };
        if fault.is_some() {
            return Ok(fault);
        }
    }
    Ok(None)
}

fn overrun(buffer: &str, bytes: usize, offset: isize) -> String {
    let side = if offset < 0 {
        "before the start"
    } else {
        "past the end"
    };
    format!("it wrote {side} of {buffer}, at byte {offset} of {bytes}")
}

fn compare(
    case: &Case,
    trial: &Trial,
    slot: &Slot,
    index: usize,
    actual: &Tensor,
) -> Option<(&'static str, String)> {
    let answer = &trial.answers[index];
    let mismatch = answer.compare(actual)?;
    let (expected, found) = (
        answer.exact.get(mismatch.position),
        actual.get(mismatch.position),
    );
    let place = format!(
        "`{}`{}",
        slot.name,
        slot.layout.coordinates(mismatch.position)
    );
    let extent = format!(
        "{} of {} elements are wrong",
        mismatch.count,
        slot.layout.elements()
    );
    let is_stale = |earlier: &Trial| {
        !std::ptr::eq(earlier, trial) && earlier.answers[index].compare(actual).is_none()
    };
    if actual
        .element(mismatch.position)
        .chunks(2)
        .all(|pair| pair == POISON)
    {
        return Some((
            "unwritten output",
            format!(
                "{place} was never written, or was added to without being cleared; expected {expected:.6e}; {extent}"
            ),
        ));
    }
    let values = if slot.layout.dtype.is_float() {
        format!("{place} is {found:.6e}, expected {expected:.6e}")
    } else {
        format!("{place} is {found}, expected {expected}")
    };
    Some(match trial.inputs {
        _ if case.trials.iter().any(is_stale) => (
            "stale result",
            format!(
                "the output is the answer to an earlier call, whose tensors have since been refilled: {values}"
            ),
        ),
        Inputs::Fresh => (
            "stale result",
            format!("it was right at first, and is wrong after many calls: {values}; {extent}"),
        ),
        Inputs::Large if !found.is_finite() => ("overflow", format!("{values}; {extent}")),
        _ if found.is_nan() => (
            "wrong value",
            format!(
                "{values}; {extent}; memory past an input, and memory not yet written, hold NaN"
            ),
        ),
        _ if !mismatch.error.is_finite() => ("wrong value", format!("{values}; {extent}")),
        _ => {
            let is_rounding = mismatch.error
                < if slot.layout.dtype == Dtype::F32 {
                    3e-3
                } else {
                    8.0 * mismatch.allowed
                };
            let cause = if is_rounding {
                "; look for an approximation, or a step in a narrower type (TF32 too)"
            } else {
                ""
            };
            let has_parameters = !is_rounding && case.slots(Role::Parameter).next().is_some();
            let cause = if has_parameters {
                "; the parameters are random, not at their initial values"
            } else {
                cause
            };
            let detail = format!(
                "{values} (error {:.1e}, allowed {:.1e}); {extent}{cause}",
                mismatch.error, mismatch.allowed
            );
            (
                if is_rounding {
                    "precision"
                } else {
                    "wrong value"
                },
                detail,
            )
        }
    })
}

fn computes(operator: &str) -> bool {
    !PLUMBING
        .split_whitespace()
        .any(|plumbing| plumbing == operator.trim_end_matches('_'))
}

/// The operators by which torch, and not the kernel, solved the problem.
///
/// Torch may finish a small partial result, and may run some of the layers of a problem that has several.
fn fallback(suite: &Suite, case: &Case, observed: &Observed) -> Option<String> {
    let largest = case
        .slots(Role::Input)
        .map(|slot| slot.layout.elements())
        .max()
        .unwrap_or(0);
    let used: Vec<_> = observed
        .operators
        .iter()
        .filter(|(name, _)| computes(name))
        .collect();
    let needed: Vec<_> = suite
        .operators
        .iter()
        .filter(|name| computes(name))
        .collect();
    let is_fallback = match needed[..] {
        _ if !observed.has_own_kernel => !used.is_empty(),
        [] | [_] => used.iter().any(|(_, elements)| 2 * **elements > largest),
        _ => needed
            .iter()
            .all(|name| observed.operators.contains_key(*name)),
    };
    is_fallback.then(|| crate::text::list(used.iter().map(|(name, _)| format!("`{name}`"))))
}
