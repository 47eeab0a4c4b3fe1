//! Tensors as plain bytes, with every element readable as an `f64`.

#![expect(
    clippy::cast_possible_truncation,
    clippy::cast_precision_loss,
    clippy::cast_sign_loss,
    reason = "rounding to each dtype is this module's job"
)]

use half::{bf16, f16};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::fixture::Dtype;

/// Elements are made and compared in runs of this many, in parallel.
pub(super) const CHUNK: usize = 1 << 16;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Layout {
    pub dtype: Dtype,
    pub shape: Vec<u64>,
}

impl Layout {
    pub(super) fn elements(&self) -> usize {
        self.shape
            .iter()
            .fold(1_u64, |product, size| product.saturating_mul(*size)) as usize
    }

    pub(super) fn bytes(&self) -> usize {
        self.elements().saturating_mul(bits(self.dtype)).div_ceil(8)
    }

    /// The coordinates of the element at a row-major position, such as `[3, 17]`.
    pub(super) fn coordinates(&self, mut position: usize) -> String {
        let mut coordinates = Vec::new();
        for size in self.shape.iter().rev().map(|size| (*size).max(1) as usize) {
            coordinates.insert(0, position % size);
            position /= size;
        }
        format!("{coordinates:?}")
    }
}

#[derive(Debug, Clone)]
pub(super) struct Tensor {
    pub layout: Layout,
    pub bytes: Vec<u8>,
}

impl Tensor {
    /// `source` is asked for a generator for each run of elements, given the run's first position.
    pub(super) fn generate<G: FnMut() -> f64>(
        layout: Layout,
        source: impl Fn(usize) -> G + Sync,
    ) -> Self {
        let (mut bytes, dtype) = (vec![0; layout.bytes()], layout.dtype);
        bytes
            .par_chunks_mut(CHUNK * bits(dtype) / 8)
            .enumerate()
            .for_each(|(run, bytes)| {
                let mut next = source(run * CHUNK);
                for element in bytes.chunks_exact_mut(bits(dtype).div_ceil(8)) {
                    match dtype {
                        Dtype::F16 => element.copy_from_slice(&f16::from_f64(next()).to_le_bytes()),
                        Dtype::Bf16 => {
                            element.copy_from_slice(&bf16::from_f64(next()).to_le_bytes());
                        }
                        Dtype::F32 => element.copy_from_slice(&(next() as f32).to_le_bytes()),
                        Dtype::F64 => element.copy_from_slice(&next().to_le_bytes()),
                        Dtype::I4 => {
                            element[0] = next() as i64 as u8 & 0xF | (next() as i64 as u8) << 4;
                        }
                        _ => {
                            element
                                .copy_from_slice(&(next() as i64).to_le_bytes()[..element.len()]);
                        }
                    }
                }
            });
        Self { layout, bytes }
    }

    /// The same floats in another width; integers stay as they are.
    pub(super) fn to_float(&self, dtype: Dtype) -> Self {
        if !self.layout.dtype.is_float() || self.layout.dtype == dtype {
            return self.clone();
        }
        Self::generate(
            Layout {
                dtype,
                ..self.layout.clone()
            },
            |first| {
                let mut values = (first..).map(|position| self.get(position));
                move || values.next().unwrap_or_default()
            },
        )
    }

    pub(super) fn element(&self, position: usize) -> &[u8] {
        let width = bits(self.layout.dtype);
        &self.bytes[position * width / 8..][..width.div_ceil(8)]
    }

    pub(super) fn get(&self, position: usize) -> f64 {
        fn fixed<const N: usize>(bytes: &[u8]) -> [u8; N] {
            bytes
                .try_into()
                .expect("an element has the width of its dtype")
        }
        let bytes = self.element(position);
        match self.layout.dtype {
            Dtype::F16 => f16::from_le_bytes(fixed(bytes)).into(),
            Dtype::Bf16 => bf16::from_le_bytes(fixed(bytes)).into(),
            Dtype::F32 => f32::from_le_bytes(fixed(bytes)).into(),
            Dtype::F64 => f64::from_le_bytes(fixed(bytes)),
            Dtype::I4 => (bytes[0].cast_signed() << (4 - position % 2 * 4) >> 4).into(),
            Dtype::I8 => bytes[0].cast_signed().into(),
            Dtype::U8 | Dtype::Bool => bytes[0].into(),
            Dtype::I16 => i16::from_le_bytes(fixed(bytes)).into(),
            Dtype::I32 => i32::from_le_bytes(fixed(bytes)).into(),
            Dtype::I64 => i64::from_le_bytes(fixed(bytes)) as f64,
        }
    }

    pub(super) fn positions(&self) -> impl IndexedParallelIterator<Item = usize> + use<> {
        (0..self.layout.elements())
            .into_par_iter()
            .with_min_len(CHUNK)
    }

    /// The mean square of a value at each position, summed in a fixed order. What is not finite counts as zero.
    pub(super) fn mean_square(&self, value: impl Fn(usize) -> f64 + Sync) -> f64 {
        let square = |position| {
            Some(value(position).powi(2))
                .filter(|square| square.is_finite())
                .unwrap_or(0.0)
        };
        let runs: Vec<f64> = self
            .positions()
            .fold_chunks(CHUNK, || 0.0, |sum, position| sum + square(position))
            .collect();
        runs.iter().sum::<f64>() / self.layout.elements().max(1) as f64
    }
}

fn bits(dtype: Dtype) -> usize {
    match dtype {
        Dtype::I4 => 4,
        Dtype::I8 | Dtype::U8 | Dtype::Bool => 8,
        Dtype::F16 | Dtype::Bf16 | Dtype::I16 => 16,
        Dtype::F32 | Dtype::I32 => 32,
        Dtype::F64 | Dtype::I64 => 64,
    }
}
