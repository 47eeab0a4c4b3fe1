//! Shapes of which some sizes may be unknown, and how they broadcast.

use std::fmt;

use crate::text;

/// Kernels hardly use more axes, and a fixed length keeps a shape off the heap.
const RANK_LIMIT: usize = 5;

/// No block has an empty axis, so zero is free to mean this.
const UNKNOWN: u32 = 0;

/// A shape whose rank is known.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Shape {
    rank: u8,
    sizes: [u32; RANK_LIMIT],
}

impl Shape {
    pub(super) const SCALAR: Self = Self {
        rank: 0,
        sizes: [UNKNOWN; RANK_LIMIT],
    };

    /// Gives nothing for too many axes. A size that no block can have becomes unknown.
    pub(super) fn new(sizes: impl IntoIterator<Item = Option<i64>>) -> Option<Self> {
        let mut shape = Self::SCALAR;
        for size in sizes {
            let slot = shape.sizes.get_mut(usize::from(shape.rank))?;
            if let Some(size) = size {
                *slot = size.try_into().unwrap_or(UNKNOWN);
            }
            shape.rank += 1;
        }
        Some(shape)
    }

    pub(super) fn rank(self) -> usize {
        self.rank.into()
    }

    pub(super) fn sizes(self) -> impl DoubleEndedIterator<Item = Option<i64>> {
        let sizes = self.sizes.into_iter().take(self.rank());
        sizes.map(|size| match size {
            UNKNOWN => None,
            size => Some(size.into()),
        })
    }

    /// The size of an axis counted from the last, which is 0. Missing axes have size 1.
    pub(super) fn size_from_end(self, axis: usize) -> Option<i64> {
        self.sizes().nth_back(axis).unwrap_or(Some(1))
    }

    pub(super) fn elements(self) -> Option<i64> {
        product(self.sizes())
    }

    pub(super) fn reversed(self) -> Self {
        let mut reversed = self;
        reversed.sizes[..self.rank()].reverse();
        reversed
    }

    pub(super) fn without_axis(self, axis: i64) -> Option<Self> {
        let axis = position(axis, self.rank())?;
        let after = self.sizes().skip(axis + 1);
        Self::new(self.sizes().take(axis).chain(after))
    }

    /// The shape with an axis shrunk to size 1, as `keep_dims=True` leaves it.
    pub(super) fn with_unit_axis(mut self, axis: i64) -> Option<Self> {
        self.sizes[position(axis, self.rank())?] = 1;
        Some(self)
    }

    /// The shape with a new axis of size 1.
    pub(super) fn expanded(self, axis: i64) -> Option<Self> {
        let mut sizes: Vec<_> = self.sizes().collect();
        // The axis is counted in the result.
        sizes.insert(position(axis, self.rank() + 1)?, Some(1));
        Self::new(sizes)
    }

    /// Whether the two are surely not the same shape.
    pub(super) fn differs(self, other: Self) -> bool {
        if self.rank != other.rank {
            return true;
        }
        for (size, other) in self.sizes.into_iter().zip(other.sizes) {
            let are_known = size != UNKNOWN && other != UNKNOWN;
            if are_known && size != other {
                return true;
            }
        }
        false
    }

    /// What is known of a shape that is one of the two.
    pub(super) fn join(mut self, other: Self) -> Option<Self> {
        if self.rank != other.rank {
            return None;
        }
        for (size, other) in self.sizes.iter_mut().zip(other.sizes) {
            if *size != other {
                *size = UNKNOWN;
            }
        }
        Some(self)
    }

    /// The shape that both broadcast to, if they can.
    pub(super) fn broadcast(mut self, other: Self) -> Option<Self> {
        if self.rank < other.rank {
            return other.broadcast(self);
        }
        // Axes are matched from the last.
        let shared = self.rank() - other.rank()..self.rank();
        for (size, other) in self.sizes[shared].iter_mut().zip(other.sizes) {
            *size = match (*size, other) {
                (1, size) | (size, 1) => size,
                // In code that compiles, an unknown size is 1 or equal to the other.
                (a, b) if a == b || a == UNKNOWN || b == UNKNOWN => a.max(b),
                _ => return None,
            };
        }
        Some(self)
    }

    /// Whether this shape surely cannot be broadcast to `target`.
    pub(super) fn exceeds(self, target: Self) -> bool {
        // Broadcasting adds axes, and never drops one, even of size 1.
        if self.rank > target.rank {
            return true;
        }
        for axis in 0..self.rank() {
            if let Some(size) = self.size_from_end(axis)
                && let Some(room) = target.size_from_end(axis)
                && size != 1
                && size != room
            {
                return true;
            }
        }
        false
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&describe(self.sizes()))
    }
}

/// Writes sizes as `[16, ?]`.
pub(super) fn describe(sizes: impl IntoIterator<Item = Option<i64>>) -> String {
    let sizes = sizes.into_iter().map(|size| match size {
        Some(size) => size.to_string(),
        None => "?".to_owned(),
    });
    format!("[{}]", text::list(sizes))
}

/// The product of some sizes, if all are known and it fits.
pub(super) fn product(sizes: impl IntoIterator<Item = Option<i64>>) -> Option<i64> {
    let mut product = 1_i64;
    for size in sizes {
        product = product.checked_mul(size?)?;
    }
    Some(product)
}

/// Where a Python index, which may be negative, falls in a sequence of that length.
pub(super) fn position(index: i64, length: usize) -> Option<usize> {
    // `abs` would overflow on the smallest integer.
    let distance = usize::try_from(index.unsigned_abs()).ok()?;
    if index < 0 {
        length.checked_sub(distance)
    } else if distance < length {
        Some(distance)
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    /// Zero stands for an unknown size.
    fn shape(sizes: &[i64]) -> Shape {
        Shape::new(sizes.iter().copied().map(Some)).expect("the rank is small")
    }

    #[rstest]
    #[case(&[16, 1], &[1, 32], Some("[16, 32]"))]
    #[case(&[16, 32], &[32], Some("[16, 32]"))]
    #[case(&[], &[8], Some("[8]"))]
    #[case(&[0], &[8], Some("[8]"))]
    #[case(&[0], &[1], Some("[?]"))]
    #[case(&[16, 32], &[16], None)]
    fn broadcasting_is_symmetric(#[case] a: &[i64], #[case] b: &[i64], #[case] both: Option<&str>) {
        for (left, right) in [(a, b), (b, a)] {
            let result = shape(left).broadcast(shape(right));
            assert_eq!(result.map(|shape| shape.to_string()).as_deref(), both);
        }
    }

    #[rstest]
    #[case(&[1], &[8], false)]
    #[case(&[8], &[1], true)]
    #[case(&[8], &[0], false)]
    #[case(&[1, 8], &[8], true)]
    fn a_value_may_only_grow(#[case] value: &[i64], #[case] target: &[i64], #[case] exceeds: bool) {
        assert_eq!(shape(value).exceeds(shape(target)), exceeds);
    }

    #[test]
    fn axes_count_from_either_end() {
        let block = shape(&[2, 4, 8]);
        assert_eq!(block.without_axis(-1), Some(shape(&[2, 4])));
        assert_eq!(block.with_unit_axis(0), Some(shape(&[1, 4, 8])));
        assert_eq!(block.expanded(-1), Some(shape(&[2, 4, 8, 1])));
        assert_eq!(block.without_axis(3), None);
        assert_eq!(block.without_axis(i64::MIN), None);
    }
}
