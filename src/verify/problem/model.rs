//! A KernelBench problem's suite. Python draws the inputs and runs `Model`, in a process that no candidate shares.

use std::path::Path;

use serde::Deserialize;
use serde_json::json;

use super::{Problem, Purpose};
use crate::error::{Error, Result};
use crate::fixture::{Dims, Dtype, FixtureSpec};
use crate::verify::Judge;
use crate::verify::answer::Reference;
use crate::verify::suite::{
    CALIBRATION_DRAWS, Case, Depth, FEW_ELEMENTS, Inputs, Role, Slot, Suite, Trial,
};
use crate::verify::tensor::{Layout, Tensor};

#[derive(Deserialize)]
struct Prepared {
    cases: Vec<PreparedCase>,
    notes: Vec<String>,
    operators: Vec<String>,
}

#[derive(Deserialize)]
struct PreparedCase {
    dims: Dims,
    slots: Vec<Slot>,
    arguments: String,
    /// Each kind of input with its number of draws. Their tensors follow each other in the data file.
    trials: Vec<(Inputs, usize)>,
}

/// Refuses a name that is not one of a KernelBench problem's sizes. No tensor is made.
pub(in crate::verify) fn check_size_names(
    judge: &Judge,
    problem: &Problem,
    changes: &Dims,
) -> Result<()> {
    let Problem::Model { path, text, .. } = problem else {
        return Ok(());
    };
    let job = json!({"module": "problem", "name": path.to_string_lossy(), "text": text, "dims": changes, "first": null});
    match judge.python()?.run(judge, &job, judge.folder()?.path())? {
        Some(crash) => {
            Err(Error::invalid(format!("the problem {crash}"))
                .about(format!("`{}`", path.display())))
        }
        None => Ok(()),
    }
}

pub(super) fn suite(
    judge: &Judge,
    path: &Path,
    text: &str,
    spec: Option<&FixtureSpec>,
    purpose: &Purpose,
) -> Result<Suite> {
    let is_fixed = judge.options.fixed_shapes || spec.is_some_and(|spec| spec.fixed_shapes);
    let limit = spec.and_then(|spec| Some(spec.tolerance.as_ref()?.limit));
    let folder = judge.folder()?;
    let (first, others, budget, changes) = match purpose {
        Purpose::Time(changes) => (Depth::Timed, None, None, changes.clone()),
        Purpose::Check { .. } if is_fixed => (Depth::Full, None, None, Dims::new()),
        Purpose::Check { is_slow } => (
            Depth::Full,
            Some(Depth::Brief),
            Some(if *is_slow { 1 << 18 } else { 1 << 22 }),
            Dims::new(),
        ),
    };
    let job = json!({
        "module": "problem", "name": path.to_string_lossy(), "text": text, "budget": budget, "dims": changes,
        "first": first.inputs(), "others": others.map(Depth::inputs), "few": FEW_ELEMENTS, "draws": CALIBRATION_DRAWS,
    });
    if let Some(crash) = judge.python()?.run(judge, &job, folder.path())? {
        return Err(Error::invalid(format!("the problem {crash}"))
            .hint("it must define `Model`, `get_inputs` and `get_init_inputs`"));
    }
    let prepared: Prepared =
        serde_json::from_slice(&fs_err::read(folder.path().join("suite.json"))?)?;
    let mut data = fs_err::File::open(folder.path().join("suite.data"))?;
    let mut read = |layout: Layout| -> Result<Tensor> {
        let mut bytes = vec![0; layout.bytes()];
        std::io::Read::read_exact(&mut data, &mut bytes)?;
        Ok(Tensor { layout, bytes })
    };
    let mut cases = Vec::new();
    for PreparedCase {
        dims,
        slots,
        arguments,
        trials: kinds,
    } in prepared.cases
    {
        let (given, outputs): (Vec<_>, Vec<_>) =
            slots.iter().partition(|slot| slot.role != Role::Output);
        let mut trials = Vec::new();
        for (inputs, draws) in kinds {
            let tensors = given
                .iter()
                .map(|slot| read(slot.layout.clone()))
                .collect::<Result<_>>()?;
            let mut reference = |slot: &&Slot| {
                let wide = if slot.layout.dtype.is_float() {
                    Dtype::F64
                } else {
                    slot.layout.dtype
                };
                Ok(Reference {
                    exact: read(Layout {
                        dtype: wide,
                        ..slot.layout.clone()
                    })?,
                    rounded: read(slot.layout.clone())?,
                })
            };
            let draws = (0..draws)
                .map(|_| outputs.iter().map(&mut reference).collect())
                .collect::<Result<_>>()?;
            trials.extend(Trial::new(inputs, tensors, draws, limit));
        }
        cases.push(Case {
            dims,
            slots,
            trials,
            arguments: Some(arguments),
            flops: None,
        });
    }
    Ok(Suite {
        cases,
        notes: prepared.notes,
        operators: prepared.operators,
    })
}
