//! What a driver is told to do, and the memory images that go in and come out.
//!
//! An image is every buffer of a case, one after another, each between two guard bands. A driver copies an image into
//! the same buffers for every step, calls the kernel, and hands the buffers back. It never sees an answer.

use std::io::{BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::suite::{Case, Inputs, Role, Slot};
use super::tensor::{Layout, Tensor};
use crate::error::Result;
use crate::fixture::{Dims, Dtype};

pub(super) const GUARD: usize = 4096;

/// Two bytes that, repeated, are NaN in `f16`, `bf16` and `f32`. Each use has its own, so that a NaN which is read from
/// one band and written to another still shows.
pub(super) type Pattern = [u8; 2];
pub(super) const INPUT_BAND: Pattern = [0xF1, 0x7F];
/// A signalling NaN, which any arithmetic changes; a quiet one would come through `y[n] /= total` as it was.
pub(super) const OUTPUT_BAND: Pattern = [0x83, 0x7F];
pub(super) const POISON: Pattern = [0xF5, 0x7F];

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Plan {
    pub folder: PathBuf,
    pub guard: usize,
    pub output_band: Pattern,
    pub poison: Pattern,
    pub cases: Vec<PlannedCase>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct PlannedCase {
    pub dims: Dims,
    pub regions: Vec<Region>,
    pub steps: Vec<Step>,
    pub arguments: Option<String>,
}

/// A buffer, as it lies in an image: a guard band, its bytes rounded up to a multiple of 256, and another band.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Region {
    #[serde(flatten)]
    pub slot: Slot,
    pub bytes: usize,
    pub length: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Step {
    /// The driver reads `<name>.in`. After one call it writes `<name>.out`; after repeats, `<name>.json`.
    pub name: String,
    pub repeats: Option<Repeats>,
    /// Which of the case's trials the call is.
    #[serde(skip)]
    pub trial: usize,
}

/// Calls go on until `most` are done, or until `least` are and the time is up.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Repeats {
    pub least: u32,
    pub most: u32,
    pub milliseconds: u32,
}

impl Repeats {
    /// Enough to catch a kernel that stops working once it seems to be timed.
    pub(super) const CHECK: Self = Self {
        least: 12,
        most: 128,
        milliseconds: 300,
    };
    pub(super) const TIMING: Self = Self {
        least: 12,
        most: 200,
        milliseconds: 1000,
    };
}

impl Plan {
    pub(super) fn new(folder: &Path, guard: usize) -> Self {
        Self {
            folder: folder.to_owned(),
            guard,
            output_band: OUTPUT_BAND,
            poison: POISON,
            cases: Vec::new(),
        }
    }

    /// Adds a case with no steps yet. `scratch` are buffers after the outputs, each with its size in bytes.
    pub(super) fn begin(
        &mut self,
        dims: &Dims,
        slots: &[Slot],
        scratch: &[(String, u64)],
        arguments: Option<String>,
    ) {
        let scratch = scratch.iter().map(|(name, bytes)| Slot {
            name: name.clone(),
            role: Role::Workspace,
            layout: Layout {
                dtype: Dtype::U8,
                shape: vec![*bytes],
            },
        });
        let region = |slot: Slot| {
            let bytes = slot.layout.bytes();
            Region {
                slot,
                bytes,
                length: if self.guard == 0 {
                    bytes
                } else {
                    bytes.next_multiple_of(256) + 2 * self.guard
                },
            }
        };
        let regions = slots.iter().cloned().chain(scratch).map(region).collect();
        self.cases.push(PlannedCase {
            dims: dims.clone(),
            regions,
            steps: Vec::new(),
            arguments,
        });
    }

    /// Adds each of a case's trials, with `repeats` before the one that has fresh inputs.
    pub(super) fn add(
        &mut self,
        case: &Case,
        scratch: &[(String, u64)],
        repeats: Option<Repeats>,
    ) -> Result<()> {
        self.begin(&case.dims, &case.slots, scratch, case.arguments.clone());
        for (index, trial) in case.trials.iter().enumerate() {
            if let Some(repeats) = repeats.filter(|_| trial.inputs == Inputs::Fresh) {
                // Other values than the ones that are checked next, so that a kept result is wrong.
                self.step(
                    &trial
                        .tensors
                        .iter()
                        .zip(&case.slots)
                        .map(|(tensor, slot)| other_values(tensor, slot))
                        .collect::<Vec<_>>(),
                    Some(repeats),
                    index,
                )?;
            }
            self.step(&trial.tensors, None, index)?;
        }
        Ok(())
    }

    /// Adds a step to the last case, and writes its image.
    pub(super) fn step(
        &mut self,
        tensors: &[Tensor],
        repeats: Option<Repeats>,
        trial: usize,
    ) -> Result<()> {
        let number = self.cases.len();
        let Some(case) = self.cases.last_mut() else {
            return Ok(());
        };
        let name = format!("{number}-{}", case.steps.len());
        let mut image = BufWriter::with_capacity(
            1 << 20,
            fs_err::File::create(self.folder.join(format!("{name}.in")))?,
        );
        for (index, region) in case.regions.iter().enumerate() {
            fill(&mut image, region.band(), 0, self.guard)?;
            match tensors.get(index) {
                Some(tensor) => image.write_all(&tensor.bytes)?,
                None => fill(&mut image, POISON, 0, region.bytes)?,
            }
            fill(
                &mut image,
                region.band(),
                region.bytes,
                region.length - region.bytes - self.guard,
            )?;
        }
        case.steps.push(Step {
            name,
            repeats,
            trial,
        });
        Ok(image.flush()?)
    }

    pub(super) fn file(&self, step: &Step, extension: &str) -> PathBuf {
        self.folder.join(format!("{}.{extension}", step.name))
    }

    /// The buffers after a step: each one's contents, and the offset in bytes of the nearest damage to its bands.
    pub(super) fn read(
        &self,
        case: &PlannedCase,
        step: &Step,
    ) -> Result<Vec<(Tensor, Option<isize>)>> {
        let mut image = fs_err::File::open(self.file(step, "out"))?;
        let mut take = |length: usize| {
            let mut bytes = vec![0; length];
            image.read_exact(&mut bytes).map(|()| bytes)
        };
        let mut buffers = Vec::new();
        for region in &case.regions {
            let (before, bytes, after) = (
                take(self.guard)?,
                take(region.bytes)?,
                take(region.length - region.bytes - self.guard)?,
            );
            buffers.push((
                Tensor {
                    layout: region.slot.layout.clone(),
                    bytes,
                },
                damage(region.band(), &before, region.bytes, &after),
            ));
        }
        Ok(buffers)
    }

    /// The plan as numbers and names between spaces, for the C++ driver.
    pub(super) fn to_words(&self) -> String {
        let mut words = vec![self.guard.to_string(), self.cases.len().to_string()];
        for case in &self.cases {
            words.extend(
                [case.regions.len(), case.dims.len(), case.steps.len()]
                    .map(|count| count.to_string()),
            );
            words.extend(case.regions.iter().map(|region| {
                format!(
                    "{} {}",
                    region.length,
                    u8::from(region.slot.role == Role::Workspace)
                )
            }));
            words.extend(case.dims.values().map(u64::to_string));
            words.extend(case.steps.iter().map(|step| {
                let Repeats {
                    least,
                    most,
                    milliseconds,
                } = step.repeats.unwrap_or_default();
                format!("{} {least} {most} {milliseconds}", step.name)
            }));
        }
        words.join(" ")
    }
}

impl Region {
    fn band(&self) -> Pattern {
        if matches!(self.slot.role, Role::Input | Role::Parameter) {
            INPUT_BAND
        } else {
            OUTPUT_BAND
        }
    }
}

/// Where the bands around a buffer of `bytes` bytes no longer hold their pattern, counted from the buffer's start.
pub(super) fn damage(pattern: Pattern, before: &[u8], bytes: usize, after: &[u8]) -> Option<isize> {
    let past_end = after
        .iter()
        .zip(bytes..)
        .find(|(byte, offset)| **byte != pattern[offset % 2])
        .map(|(_, offset)| offset.cast_signed());
    let before_start = || {
        before
            .iter()
            .enumerate()
            .rposition(|(offset, byte)| *byte != pattern[offset % 2])
            .map(|offset| offset.cast_signed() - before.len().cast_signed())
    };
    past_end.or_else(before_start)
}

fn fill(
    image: &mut impl Write,
    pattern: Pattern,
    phase: usize,
    length: usize,
) -> std::io::Result<()> {
    const PIECE: usize = 1 << 16;
    let piece = pattern.repeat(length.min(PIECE) / 2 + 2);
    (0..length)
        .step_by(PIECE)
        .try_for_each(|done| image.write_all(&piece[phase % 2..][..PIECE.min(length - done)]))
}

/// An input's elements, moved along by one place, which keeps them in the operator's domain.
fn other_values(tensor: &Tensor, slot: &Slot) -> Tensor {
    let mut moved = tensor.clone();
    if slot.role == Role::Input && tensor.layout.dtype.is_float() && tensor.layout.elements() > 0 {
        moved.bytes.rotate_left(tensor.element(0).len());
    }
    moved
}
