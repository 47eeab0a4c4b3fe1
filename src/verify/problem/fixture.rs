//! A fixture's suite: the judge draws the inputs, and the C++ reference, built twice, gives the answers.

use std::sync::OnceLock;

use super::Purpose;
use crate::error::{Error, Result};
use crate::fixture::{self, Backend, Dims, Domain, Dtype, Fixture, KernelSpec, TensorSpec};
use crate::verify::answer::Reference;
use crate::verify::backend::native::{self, Interface, Program};
use crate::verify::plan::{GUARD, Plan};
use crate::verify::suite::{
    CALIBRATION_DRAWS, Case, Depth, FEW_ELEMENTS, Inputs, Role, Slot, Suite, Trial,
};
use crate::verify::tensor::{Layout, Tensor};
use crate::verify::{Judge, Kernel};

/// What one shape's tensors may weigh in double precision.
const SIZE_LIMIT: usize = 16 << 30;

/// The reference's two builds. Sizes are arguments, so each serves every shape of a suite.
#[derive(Default)]
struct Programs {
    exact: OnceLock<Result<Program>>,
    rounded: OnceLock<Result<Program>>,
}

pub(super) fn suite(
    judge: &Judge,
    fixture: &Fixture,
    dtype: Dtype,
    purpose: &Purpose,
) -> Result<Suite> {
    let shapes = match purpose {
        Purpose::Time(changes) => vec![(fixture.dims_with(changes)?, Depth::Timed)],
        Purpose::Check { .. } => shapes(fixture, judge.options.fixed_shapes)?,
    };
    let programs = Programs::default();
    let cases = shapes
        .into_iter()
        .map(|(dims, depth)| case(judge, fixture, &programs, dtype, dims, depth));
    Ok(Suite {
        cases: cases.collect::<Result<_>>()?,
        ..Suite::default()
    })
}

fn shapes(fixture: &Fixture, is_fixed: bool) -> Result<Vec<(Dims, Depth)>> {
    let spec = &fixture.spec;
    let mut shapes = vec![(spec.dims.clone(), Depth::Full)];
    if is_fixed {
        return Ok(shapes);
    }
    let resized = |resize: fn(u64, u64) -> u64| -> Dims {
        let resize = |(position, (name, size)): (u64, (&String, &u64))| {
            (
                name.clone(),
                resize(size / fixture.multiple(name), position) * fixture.multiple(name),
            )
        };
        (0..).zip(&spec.dims).map(resize).collect()
    };
    let own = [
        resized(|size, position| (size + 2 + 2 * position) | 1),
        resized(|_, position| 3 + 2 * position),
        resized(|_, _| 1),
    ];
    for changes in spec
        .shapes
        .iter()
        .chain(own.iter().filter(|_| !spec.fixed_shapes))
    {
        let dims = fixture.dims_with(changes)?;
        // A small shape can leave a tensor such as `n - 4` with no elements.
        let is_possible = spec
            .inputs
            .iter()
            .chain(&spec.outputs)
            .flat_map(|tensor| &tensor.shape)
            .all(|size| size.at(&dims).is_ok_and(|size| size > 0));
        if is_possible && shapes.iter().all(|(earlier, _)| *earlier != dims) {
            shapes.push((dims, Depth::Brief));
        }
    }
    Ok(shapes)
}

fn case(
    judge: &Judge,
    fixture: &Fixture,
    programs: &Programs,
    dtype: Dtype,
    dims: Dims,
    depth: Depth,
) -> Result<Case> {
    let spec = &fixture.spec;
    let slot = |tensor: &TensorSpec, role| {
        let shape = tensor.shape_at(&dims)?;
        Ok(Slot {
            name: tensor.name.clone(),
            role,
            layout: Layout {
                dtype: tensor.dtype.unwrap_or(dtype),
                shape,
            },
        })
    };
    let slots = spec
        .inputs
        .iter()
        .map(|input| slot(input, Role::Input))
        .chain(spec.outputs.iter().map(|output| slot(output, Role::Output)));
    let slots: Vec<Slot> = slots.collect::<Result<_>>()?;
    if slots
        .iter()
        .any(|slot| slot.layout.elements() > SIZE_LIMIT / 8 / slots.len())
    {
        return Err(Error::limit("a shape needs more than 16 GiB").hint("use smaller dims"));
    }
    let is_few = depth != Depth::Timed
        && slots[spec.inputs.len()..]
            .iter()
            .any(|slot| slot.layout.elements() < FEW_ELEMENTS);
    let draws = if is_few { CALIBRATION_DRAWS } else { 1 };
    let kinds = depth
        .inputs()
        .iter()
        .flat_map(|inputs| std::iter::repeat_n(*inputs, draws));
    let draw = |(number, inputs): (u64, Inputs)| {
        (0..)
            .zip(spec.inputs.iter().zip(&slots))
            .map(|(index, (tensor, slot))| random(tensor, slot, inputs, number << 8 | index))
            .collect()
    };
    let drawn: Vec<Vec<Tensor>> = (0..).zip(kinds).map(draw).collect();

    let run = |program, real| reference(judge, fixture, program, &dims, &slots, &drawn, real);
    let (exact, rounded) = rayon::join(
        || run(&programs.exact, Dtype::F64),
        || run(&programs.rounded, Dtype::F32),
    );
    let mut references = exact?.into_iter().zip(rounded?).map(|(exact, rounded)| {
        let outputs = exact
            .into_iter()
            .zip(rounded)
            .zip(&slots[spec.inputs.len()..]);
        outputs
            .map(|((exact, rounded), slot)| Reference {
                rounded: if slot.layout.dtype == Dtype::F64 {
                    exact.clone()
                } else {
                    rounded.to_float(slot.layout.dtype)
                },
                exact,
            })
            .collect()
    });
    let limit = spec.tolerance.as_ref().map(|tolerance| tolerance.limit);
    let trials = depth.inputs().iter().zip(drawn.into_iter().step_by(draws));
    let trials = trials
        .filter_map(|(inputs, tensors)| {
            Trial::new(
                *inputs,
                tensors,
                references.by_ref().take(draws).collect(),
                limit,
            )
        })
        .collect();
    let flops = spec
        .flops
        .as_ref()
        .map(|flops| flops.at(&dims))
        .transpose()?;
    Ok(Case {
        dims,
        slots,
        trials,
        arguments: None,
        flops,
    })
}

/// The reference's outputs for each draw, computed with `real` as its float type.
fn reference(
    judge: &Judge,
    fixture: &Fixture,
    program: &OnceLock<Result<Program>>,
    dims: &Dims,
    slots: &[Slot],
    draws: &[Vec<Tensor>],
    real: Dtype,
) -> Result<Vec<Vec<Tensor>>> {
    let mut slots = slots.to_vec();
    slots
        .iter_mut()
        .filter(|slot| slot.layout.dtype.is_float())
        .for_each(|slot| slot.layout.dtype = real);
    let interface = Interface {
        entry: "reference",
        scalar: real,
        slots: &slots,
        dims,
    };
    let program = program
        .get_or_init(|| build_reference(judge, fixture, &interface))
        .as_ref()
        .map_err(Error::clone)?;
    let folder = judge.folder()?;
    let mut plan = Plan::new(folder.path(), GUARD);
    plan.begin(dims, &slots, &[], None);
    for draw in draws {
        plan.step(
            &draw
                .iter()
                .map(|tensor| tensor.to_float(real))
                .collect::<Vec<_>>(),
            None,
            0,
        )?;
    }
    if let Some(crash) = program.run(judge, &plan, &[])? {
        return Err(Error::invalid(format!("the reference {crash}")));
    }
    let case = &plan.cases[0];
    let outputs = |step| {
        let buffers = plan.read(case, step)?;
        if let Some((slot, _)) = slots
            .iter()
            .zip(&buffers)
            .find(|(_, (_, damage))| damage.is_some())
        {
            return Err(Error::invalid(format!(
                "the reference writes outside `{}`",
                slot.name
            )));
        }
        Ok(buffers
            .into_iter()
            .skip(fixture.spec.inputs.len())
            .map(|(tensor, _)| tensor)
            .collect())
    };
    case.steps.iter().map(outputs).collect()
}

fn build_reference(judge: &Judge, fixture: &Fixture, interface: &Interface) -> Result<Program> {
    let spec = KernelSpec::plain(Backend::Cpu, fixture::REFERENCE.to_owned());
    let kernel = Kernel::of_fixture(fixture, &spec)?.without_folder_in_name();
    native::build(judge, &kernel, interface)
        .map_err(|stop| stop.into_error().about("the reference"))
}

/// The same seed gives the same values, so a verdict can be reproduced.
fn random(spec: &TensorSpec, slot: &Slot, inputs: Inputs, seed: u64) -> Tensor {
    let dtype = slot.layout.dtype;
    let default_range = match dtype {
        Dtype::Bool => [0.0, 1.0],
        Dtype::I4 => [-8.0, 7.0],
        Dtype::U8 => [0.0, 100.0],
        _ => [-100.0, 100.0],
    };
    Tensor::generate(slot.layout.clone(), |first| {
        let mut generator =
            fastrand::Rng::with_seed(seed.wrapping_mul(0x9E37_79B9_7F4A_7C15) ^ first as u64);
        move || {
            let uniform = generator.f64();
            // The sum of three uniform values is bell-shaped, and cheap.
            let mut bell = || 2.0 * (uniform + generator.f64() + generator.f64()) - 3.0;
            let value = match (spec.range, inputs) {
                (range, _) if !dtype.is_float() => {
                    let [low, high] = range.unwrap_or(default_range);
                    return (low + uniform * (high - low + 1.0)).floor();
                }
                (Some([low, high]), _) => return low + uniform * (high - low),
                (_, Inputs::Given) => uniform,
                (_, Inputs::Signed | Inputs::Fresh) => bell(),
                (_, Inputs::Large) => 100.0 * bell(),
                (_, Inputs::Small) => 0.001 * bell(),
                (_, Inputs::Negative) => bell() - 4.0,
            };
            if spec.domain == Domain::Positive {
                value.abs().max(1e-4)
            } else {
                value
            }
        }
    })
}
