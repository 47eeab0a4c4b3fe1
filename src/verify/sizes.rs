//! Chooses the sizes that a kernel is tried at, among those that its problem accepts.

use serde::Deserialize;

use super::signature::describe;
use crate::error::{Error, Result};
use crate::fixture::{self, Dims};

/// No size is halved below this, since tiny sizes have a case of their own.
const SMALLEST_HALVED: u64 = 4;
/// Each size beyond this many that is stretched by itself costs a build, and finds little more.
const MOST_STRETCHED: usize = 3;
/// A stretched size leaves this factor of the budget to the others.
const ROOM_FOR_OTHERS: u64 = 32;
/// If a problem refuses a size, as for its groups or its packing, the next multiple of each of these is tried.
const MULTIPLES: [u64; 3] = [1, 8, 128];

/// What a problem takes at one size.
#[derive(Debug, Clone, Copy, Default, Deserialize)]
pub(super) struct Cost {
    /// Of all inputs and outputs, or of the largest tensor in between if that is more.
    pub elements: u64,
    /// Of the inputs, the parameters and the outputs.
    pub bytes: u64,
    /// As in [`super::trial::Profile`].
    pub work: u64,
}

impl Cost {
    /// Enough for many blocks along each axis, and little enough for a CPU to do in double precision at once.
    pub(super) const NATIVE: Self = Self::budget(1 << 21, 1 << 30);
    /// What an interpreter or an emulator gets through in about a second.
    pub(super) const INTERPRETED: Self = Self::budget(1 << 18, 1 << 25);
    /// What they get through in about a minute.
    pub(super) const SLOWLY_INTERPRETED: Self = Self::budget(1 << 25, 1 << 31);
    /// Above this, moving the tensors takes longer than anything else, and only one kind of input is tried.
    pub(super) const LARGE: Self = Self::budget(1 << 24, u64::MAX);

    const fn budget(elements: u64, work: u64) -> Self {
        Self {
            elements,
            bytes: u64::MAX,
            work,
        }
    }

    pub(super) fn fits(self, budget: Self) -> bool {
        self.elements <= budget.elements && self.work <= budget.work
    }
}

/// A problem, as far as its sizes go.
pub(super) trait Resizable {
    fn stated(&self) -> &Dims;

    /// What every size of a dim is a multiple of.
    fn multiple(&self, dim: &str) -> u64;

    /// Nothing if the problem refuses these sizes.
    fn cost(&self, dims: &Dims) -> Result<Option<Cost>>;

    /// The stated sizes with some replaced, as a user asked.
    fn stated_with(&self, changes: &Dims) -> Result<Dims> {
        let dims = fixture::replace_dims(self.stated(), changes)?;
        if dims != *self.stated() && self.cost(&dims)?.is_none() {
            return Err(Error::invalid(format!(
                "the problem does not accept {}",
                describe(&dims)
            )));
        }
        Ok(dims)
    }
}

/// A shape to try beside the one that it was made from.
pub(super) struct Variant {
    pub dims: Dims,
    pub change: Change,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Change {
    Odd,
    Stretched,
    Tiny,
}

pub(super) struct Sizes<'a> {
    pub problem: &'a dyn Resizable,
    pub budget: Cost,
}

impl Sizes<'_> {
    /// Halves the largest size, but never `kept`, until the problem fits the budget or no size will give.
    pub(super) fn reduced(&self, from: &Dims, kept: Option<&str>) -> Result<Option<Dims>> {
        self.shrink(from, kept, self.budget)
    }

    /// The shapes around `base`, in the order in which they are tried.
    pub(super) fn variants(&self, base: &Dims) -> Result<Vec<Variant>> {
        let mut variants = Vec::new();
        let mut add = |change, dims| variants.push(Variant { dims, change });
        add(Change::Odd, self.odd(base)?);
        for dims in self.stretched(base)? {
            add(Change::Stretched, dims);
        }
        add(Change::Tiny, self.tiny(base)?);
        add(Change::Tiny, self.ones(base)?);
        Ok(variants)
    }

    /// Just above `base`, and odd, so that the last block along each axis is partial.
    fn odd(&self, base: &Dims) -> Result<Dims> {
        // Different steps make equal sizes unequal, which shows a kernel that confuses two.
        self.toward(base, |size, position| (size + 2 + 2 * position) | 1)
    }

    /// Smaller than any block.
    fn tiny(&self, base: &Dims) -> Result<Dims> {
        self.toward(base, |_, position| 3 + 2 * position)
    }

    fn ones(&self, base: &Dims) -> Result<Dims> {
        self.toward(base, |_, _| 1)
    }

    /// Shapes with one long axis, above its stated size if that fits. Otherwise a row may always fit one block.
    fn stretched(&self, base: &Dims) -> Result<Vec<Dims>> {
        let mut stated: Vec<_> = self.problem.stated().iter().collect();
        stated.sort_by_key(|(_, size)| std::cmp::Reverse(**size));
        let mut shapes = Vec::new();
        for (name, size) in stated.into_iter().take(MOST_STRETCHED) {
            let mut length = (2 * size).min(self.budget.elements / ROOM_FOR_OTHERS);
            // A cost that grows with the square of a size, as attention's does, allows only a shorter one.
            while length + 3 > base[name] && length > 0 {
                if let Some(shape) = self.with_one_long(base, name, length + 3)? {
                    shapes.push(shape);
                    break;
                }
                length /= 4;
            }
        }
        Ok(shapes)
    }

    /// The others shrink as one size grows, so that the case costs no more than `base` if that can be.
    fn with_one_long(&self, base: &Dims, name: &str, length: u64) -> Result<Option<Dims>> {
        let Some(long) = self.change(base, name, length)? else {
            return Ok(None);
        };
        let share = self.problem.cost(base)?.unwrap_or(self.budget);
        match self.shrink(&long, Some(name), share)? {
            Some(shape) => Ok(Some(shape)),
            None => self.reduced(&long, Some(name)),
        }
    }

    /// For a kernel that declined `refused`: `base` with only one of the changes at a time.
    pub(super) fn one_at_a_time(&self, base: &Dims, refused: &Dims) -> Result<Vec<Dims>> {
        let mut shapes = Vec::new();
        for (name, size) in refused {
            if base[name] != *size
                && let Some(shape) = self.change(base, name, *size)?
            {
                shapes.push(shape);
            }
        }
        Ok(shapes)
    }

    fn shrink(&self, from: &Dims, kept: Option<&str>, budget: Cost) -> Result<Option<Dims>> {
        let mut dims = from.clone();
        let mut movable: Vec<_> = from
            .keys()
            .filter(|name| Some(name.as_str()) != kept)
            .collect();
        loop {
            let Some(cost) = self.problem.cost(&dims)? else {
                return Ok(None);
            };
            if cost.fits(budget) {
                return Ok(Some(dims));
            }
            movable.retain(|name| dims[*name] >= SMALLEST_HALVED);
            // Of equal sizes the first goes first, since it is usually the batch.
            let Some(name) = movable.iter().copied().rev().max_by_key(|name| dims[*name]) else {
                return Ok(None);
            };
            match self.change(&dims, name, dims[name] / 2)? {
                Some(smaller)
                    if smaller[name] < dims[name]
                        && kept.is_none_or(|kept| smaller[kept] == dims[kept]) =>
                {
                    dims = smaller;
                }
                _ => movable.retain(|other| *other != name),
            }
        }
    }

    /// Changes as many sizes as the problem allows. `wanted` gets each in units of its multiple, with its position.
    fn toward(&self, base: &Dims, wanted: impl Fn(u64, u64) -> u64) -> Result<Dims> {
        let mut goal = base.clone();
        for (position, (name, size)) in (0..).zip(&mut goal) {
            let multiple = self.problem.multiple(name);
            *size = wanted(*size / multiple, position) * multiple;
        }
        if self.problem.cost(&goal)?.is_some() {
            return Ok(goal);
        }
        let mut dims = base.clone();
        for (name, size) in &goal {
            if dims[name] == base[name]
                && let Some(changed) = self.change(&dims, name, *size)?
            {
                dims = changed;
            }
        }
        Ok(dims)
    }

    /// Sets one size to about `size`: alone, or with the sizes that equal it, which the problem may need to.
    fn change(&self, dims: &Dims, name: &str, size: u64) -> Result<Option<Dims>> {
        for multiple in MULTIPLES {
            let size = size
                .next_multiple_of(multiple)
                .next_multiple_of(self.problem.multiple(name));
            // Rounding a small size up to a large multiple would make it another case altogether.
            if size == dims[name] || (multiple > 1 && multiple > dims[name]) {
                continue;
            }
            let mut alone = dims.clone();
            alone[name] = size;
            let mut together = dims.clone();
            for other in together.values_mut().filter(|other| **other == dims[name]) {
                *other = size;
            }
            for changed in [alone, together] {
                if self.problem.cost(&changed)?.is_some() {
                    return Ok(Some(changed));
                }
            }
        }
        Ok(None)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// A product of `m` by `k` and `k` by `n`, where `k` comes in whole groups.
    struct Product {
        stated: Dims,
        group: u64,
    }

    impl Resizable for Product {
        fn stated(&self) -> &Dims {
            &self.stated
        }

        fn multiple(&self, _: &str) -> u64 {
            1
        }

        fn cost(&self, dims: &Dims) -> Result<Option<Cost>> {
            let [m, k, n] = [dims["m"], dims["k"], dims["n"]];
            if !k.is_multiple_of(self.group) {
                return Ok(None);
            }
            Ok(Some(Cost::budget(m * k + k * n + m * n, 2 * m * k * n)))
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 64,
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn every_shape_is_accepted_and_small_even_if_only_the_output_is_large(
            m in 1..40_000_u64,
            groups in 1..64_u64,
            n in 1..40_000_u64,
            group in prop::sample::select(vec![1_u64, 8, 128]),
        ) {
            let stated = [("m", m), ("k", groups * group), ("n", n)];
            let stated = stated.into_iter().map(|(name, size)| (name.to_owned(), size)).collect();
            let problem = Product { stated, group };
            let sizes = Sizes { problem: &problem, budget: Cost::INTERPRETED };
            let base = sizes.reduced(&problem.stated, None).unwrap().unwrap();
            let odd = sizes.odd(&base).unwrap();
            // A size that the problem refuses must not keep the others from changing.
            prop_assert!(odd["m"] % 2 == 1 && odd["n"] % 2 == 1);
            prop_assert!(problem.cost(&odd).unwrap().is_some());

            let mut shapes = sizes.stretched(&base).unwrap();
            shapes.extend([sizes.tiny(&base).unwrap(), sizes.ones(&base).unwrap(), base]);
            for shape in shapes {
                let cost = problem.cost(&shape).unwrap();
                prop_assert!(cost.is_some_and(|cost| cost.fits(Cost::INTERPRETED)), "{shape:?}");
            }
        }
    }
}
