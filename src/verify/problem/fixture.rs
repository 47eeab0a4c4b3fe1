//! A fixture as a source of trials: the judge draws the inputs, and the C++ reference, built twice, gives the answers.

#![expect(
    clippy::cast_precision_loss,
    reason = "a share of a row needs few digits"
)]

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use super::{Draw, Drawn, Source};
use crate::error::{Error, Result};
use crate::fixture::{self, Backend, Dims, Domain, Dtype, Fixture, KernelSpec, TensorSpec};
use crate::verify::Kernel;
use crate::verify::answer::{Axis, Choice, Leeway, Reference, Target, stored_type};
use crate::verify::backend::{Errand, Launch, Started, native};
use crate::verify::buffers::{Buffers, GUARD};
use crate::verify::driver::protocol::Request;
use crate::verify::kind::{Kind, Recipe};
use crate::verify::machine::Machine;
use crate::verify::signature::{Role, Signature, Slot, row_major};
use crate::verify::sizes::{Cost, Resizable};
use crate::verify::stop::Stop;
use crate::verify::tensor::{Layout, Tensor};
use crate::verify::toolchain::Tool;
use crate::verify::trial::{Profile, Traits};

/// The least that a `positive` input is, so that its logarithm and its inverse are of an ordinary size.
const LEAST_POSITIVE: f64 = 1e-4;

pub(super) struct FixtureSource<'a> {
    machine: &'a Machine,
    fixture: &'a Fixture,
    reference: Kernel,
    timeout: Duration,
    /// References that have been started and are not in use, each with its type for `real`.
    idle: Mutex<Vec<(Dtype, Started<'a>)>>,
}

impl<'a> FixtureSource<'a> {
    pub(super) fn new(
        machine: &'a Machine,
        fixture: &'a Fixture,
        timeout: Duration,
    ) -> Result<Self, Stop> {
        machine.toolchains.find(Tool::Cxx).map_err(Stop::Skipped)?;
        let spec = KernelSpec::plain(Backend::Cpu, fixture::REFERENCE.to_owned());
        let mut reference = Kernel::of_fixture(fixture, &spec)?.without_folder_in_name();
        reference.entry = Some(native::REFERENCE_ENTRY.to_owned());
        Ok(Self {
            machine,
            fixture,
            reference,
            timeout,
            idle: Mutex::default(),
        })
    }

    /// The inputs and then the outputs, each in a region of its own.
    fn signature(&self, dims: &Dims, working_type: Dtype) -> Result<Signature> {
        let mut signature = Signature {
            dims: dims.clone(),
            ..Signature::default()
        };
        for (index, input) in self.fixture.spec.inputs.iter().enumerate() {
            let layout = layout(input, dims, working_type)?;
            let strides = match &input.strides[..] {
                [] => row_major(&layout.shape),
                strides => strides
                    .iter()
                    .map(|stride| stride.in_memory(dims))
                    .collect::<Result<_>>()?,
            };
            signature.add_strided(&input.name, Role::Input, &layout, strides);
            signature.regions[index].is_written = input.in_place;
        }
        for output in &self.fixture.spec.outputs {
            signature.add(
                &output.name,
                Role::Output,
                &layout(output, dims, working_type)?,
            );
        }
        Ok(signature)
    }

    /// What the reference writes when it computes in `real`, each tensor in the type that `stored` gives for its own.
    fn run(
        &self,
        signature: &Signature,
        contents: &[Tensor],
        real: Dtype,
        stored: fn(Dtype) -> Dtype,
    ) -> Result<Vec<Tensor>, Stop> {
        let mut widened = signature.clone();
        for region in widened
            .regions
            .iter_mut()
            .filter(|region| region.dtype.is_float())
        {
            region.bytes = region.bytes * real.bits() / region.dtype.bits();
            region.dtype = real;
        }
        let mut started = self.take_reference(real, &widened)?;
        let driver = &mut started.driver;
        let buffers = Buffers::allocate(driver, widened, GUARD)?;
        buffers.load(driver, contents)?;
        driver.tell(&native::bind(&buffers.signature, GUARD))?;
        driver.tell(&Request::Repeat {})?;
        if let Some(overrun) = buffers.overrun(driver)? {
            return Err(Error::invalid(overrun).into());
        }
        let mut written = Vec::new();
        for (index, region) in signature.regions.iter().enumerate() {
            if region.is_written {
                let layout = signature.layout_of(index).with_dtype(stored(region.dtype));
                written.push(buffers.download(driver, index, layout)?);
            }
        }
        Buffers::free(driver)?;
        self.idle
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .push((real, started));
        Ok(written)
    }

    fn take_reference(&self, real: Dtype, signature: &Signature) -> Result<Started<'a>, Stop> {
        let mut idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(place) = idle.iter().position(|(dtype, _)| *dtype == real) {
            return Ok(idle.swap_remove(place).1);
        }
        drop(idle);
        let launch = Launch {
            machine: self.machine,
            kernel: &self.reference,
            timeout: self.timeout,
            wrapper: &[],
            errand: Errand::Reference,
        };
        native::start(launch, signature)
    }

    fn references(
        &self,
        signature: &Signature,
        contents: &[Tensor],
    ) -> Result<Vec<Reference>, Stop> {
        let mut written = signature.regions.iter().filter(|region| region.is_written);
        // A result in double precision is its own yardstick.
        let narrow = if written.any(|region| region.dtype == Dtype::F64) {
            Dtype::F64
        } else {
            Dtype::F32
        };
        let (exact, rounded) = std::thread::scope(|scope| {
            let rounded = scope.spawn(|| self.run(signature, contents, narrow, |dtype| dtype));
            (
                self.run(signature, contents, Dtype::F64, stored_type),
                rounded.join(),
            )
        });
        let rounded = rounded.map_err(|_| Error::internal("a thread has panicked"))?;
        let specs = self.fixture.spec.tensors().enumerate();
        let written = specs.filter(|(index, _)| signature.regions[*index].is_written);
        let mut references = Vec::new();
        for (((region, spec), exact), rounded) in written.zip(exact?).zip(rounded?) {
            let target = match signature.regions[region].role {
                Role::Input => Target::Update { region },
                _ => Target::Output { is_an_input: false },
            };
            references.push(Reference {
                name: spec.name.clone(),
                target,
                leeway: leeway(spec, &exact.layout, signature, contents)?,
                exact,
                rounded,
            });
        }
        Ok(references)
    }

    fn profile(&self, signature: &Signature) -> Result<Profile> {
        let flops = match &self.fixture.spec.flops {
            Some(flops) => flops.at(&signature.dims)?,
            None => 0,
        };
        let elements = element_counts(signature);
        let (inputs, outputs) = elements.split_at(self.fixture.spec.inputs.len());
        let largest = inputs.iter().copied().fold(flops / 2, u64::max);
        Ok(Profile {
            operators: vec![native::REFERENCE_ENTRY.to_owned()],
            work: flops + elements.iter().sum::<u64>(),
            flops,
            depth: largest / outputs.iter().copied().min().unwrap_or(largest).max(1),
        })
    }
}

impl Resizable for FixtureSource<'_> {
    fn stated(&self) -> &Dims {
        &self.fixture.spec.dims
    }

    fn multiple(&self, dim: &str) -> u64 {
        self.fixture.multiple(dim)
    }

    fn cost(&self, dims: &Dims) -> Result<Option<Cost>> {
        // A small shape can leave a tensor such as `n - 4` with no elements, or with fewer than none.
        let Ok(signature) = self.signature(dims, Dtype::F32) else {
            return Ok(None);
        };
        let elements = element_counts(&signature);
        if elements.contains(&0) {
            return Ok(None);
        }
        let elements = elements.into_iter().fold(0, u64::saturating_add);
        Ok(Some(Cost {
            elements,
            bytes: elements.saturating_mul(Dtype::F32.bytes(1) as u64),
            work: 0,
        }))
    }
}

impl Source for FixtureSource<'_> {
    fn draw(&self, draw: &Draw) -> Result<Option<Drawn>, Stop> {
        let inputs = &self.fixture.spec.inputs;
        let mut signature = self.signature(draw.dims, draw.form.dtype.unwrap_or(Dtype::F32))?;
        let mut contents = Vec::new();
        for (index, input) in inputs.iter().enumerate() {
            let seed = draw.seed << 8 | index as u64;
            contents.push(random(
                input,
                signature.layout_of(index),
                draw.recipe,
                seed,
            )?);
        }
        let references = self
            .references(&signature, &contents)
            .map_err(|stop| stop.into_error().about("the reference"))?;
        let profile = self.profile(&signature)?;
        signature.regions.truncate(inputs.len());
        signature.slots.truncate(inputs.len());
        Ok(Some(Drawn {
            signature,
            contents,
            references,
            traits: Traits {
                profile,
                ..Traits::default()
            },
        }))
    }

    fn takes(&self, kind: Kind, _: &Profile) -> bool {
        let spec = &self.fixture.spec;
        match kind {
            Kind::Masked => spec
                .inputs
                .iter()
                .any(|input| input.domain == Domain::Logits),
            // We cannot see into C++, so other integers may hang on a tie in ways that we would not know of.
            Kind::Ties => spec.outputs.iter().all(|output| {
                output.dtype.is_none_or(Dtype::is_float) || output.chooses_from.is_some()
            }),
            _ => true,
        }
    }

    fn has_backward(&self) -> bool {
        false
    }
}

fn layout(tensor: &TensorSpec, dims: &Dims, working_type: Dtype) -> Result<Layout> {
    Ok(Layout {
        dtype: tensor.dtype.unwrap_or(working_type),
        shape: tensor
            .shape
            .iter()
            .map(|size| size.in_memory(dims))
            .collect::<Result<_>>()?,
    })
}

fn element_counts(signature: &Signature) -> Vec<u64> {
    let regions = signature.regions.iter();
    regions
        .map(|region| region.bytes.saturating_mul(8) as u64 / region.dtype.bits() as u64)
        .collect()
}

fn leeway(
    output: &TensorSpec,
    layout: &Layout,
    signature: &Signature,
    contents: &[Tensor],
) -> Result<Leeway> {
    let is_source = |slot: &&Slot| Some(&slot.name) == output.chooses_from.as_ref();
    let Some(slot) = signature.slots.iter().find(is_source) else {
        return Ok(Leeway::None);
    };
    let source = &contents[slot.region];
    let length = slot.shape.last().copied().unwrap_or(1);
    let mut keys = Tensor::zeros(source.layout.clone())?;
    keys.bytes.copy_from_slice(&source.bytes);
    Ok(Leeway::Choice(Choice {
        axis: Axis {
            count: layout.elements() / (keys.layout.elements() / length),
            stride: 1,
        },
        keys,
        length,
        is_ordered: true,
        slack: 0.0,
    }))
}

fn random(spec: &TensorSpec, layout: Layout, recipe: Recipe, seed: u64) -> Result<Tensor> {
    let dtype = layout.dtype;
    let row = layout.shape.last().copied().unwrap_or(1);
    Tensor::generate(layout, |first, values| {
        // Spreads neighbouring seeds over all the bits, so that their streams have nothing in common.
        let seed = seed.wrapping_mul(0x9E37_79B9_7F4A_7C15) ^ first as u64;
        let mut generator = fastrand::Rng::with_seed(seed);
        for (position, value) in (first..).zip(values) {
            *value = random_value(spec, dtype, recipe, &mut generator);
            if recipe.masked_share > 0.0
                && spec.domain == Domain::Logits
                && position % row != row - 1
            {
                let is_in_run = (position as f64) < row as f64 * recipe.masked_run;
                if is_in_run || generator.f64() < recipe.masked_share {
                    *value = f64::NEG_INFINITY;
                }
            }
        }
    })
}

fn random_value(
    spec: &TensorSpec,
    dtype: Dtype,
    recipe: Recipe,
    generator: &mut fastrand::Rng,
) -> f64 {
    let mut value = generator.f64();
    if !dtype.is_float() {
        let [low, high] = spec.range.unwrap_or(integer_range(dtype));
        return (low + value * (high - low + 1.0)).floor();
    }
    if let Some([low, high]) = spec.range {
        return low + value * (high - low);
    }
    if recipe.is_signed {
        // The sum of three uniform values is bell-shaped, and cheap.
        value = 2.0 * (value + generator.f64() + generator.f64()) - 3.0;
    }
    match spec.domain {
        Domain::Positive => recipe.apply(value).abs().max(LEAST_POSITIVE),
        Domain::Real | Domain::Logits => recipe.apply(value),
    }
}

/// Small enough for eight bits, and for long sums of products in thirty-two.
fn integer_range(dtype: Dtype) -> [f64; 2] {
    match dtype {
        Dtype::Bool => [0.0, 1.0],
        Dtype::I4 => [-8.0, 7.0],
        Dtype::U8 | Dtype::U16 | Dtype::U32 | Dtype::U64 => [0.0, 100.0],
        _ => [-100.0, 100.0],
    }
}
