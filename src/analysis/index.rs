//! Arithmetic on indices that are only partly known: sums of symbols, ranges and remainders.
//!
//! Nothing here knows a language. An analyser chooses what its symbols are, and says what is known
//! of each when it asks for a range or a remainder.

/// A longer sum is given up, which keeps each operation's cost constant. Real indices have a term
/// for each axis of a tensor and a few for the thread.
const TERM_LIMIT: usize = 12;

/// A constant plus multiples of symbols. Equal sums are equal however they were written.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Affine<S> {
    /// In the order of their symbols, with no coefficient of zero.
    terms: Vec<Term<S>>,
    constant: i64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Term<S> {
    pub symbol: S,
    pub coefficient: i64,
}

impl<S: Copy + Ord> Affine<S> {
    pub(crate) fn constant(constant: i64) -> Self {
        Self {
            terms: Vec::new(),
            constant,
        }
    }

    pub(crate) fn symbol(symbol: S) -> Self {
        Self {
            terms: vec![Term {
                symbol,
                coefficient: 1,
            }],
            constant: 0,
        }
    }

    pub(crate) fn terms(&self) -> &[Term<S>] {
        &self.terms
    }

    pub(crate) fn constant_part(&self) -> i64 {
        self.constant
    }

    pub(crate) fn as_constant(&self) -> Option<i64> {
        if self.terms.is_empty() {
            Some(self.constant)
        } else {
            None
        }
    }

    /// The symbol, if the sum is that and nothing else.
    pub(crate) fn as_symbol(&self) -> Option<S> {
        match self.terms[..] {
            [only] if only.coefficient == 1 && self.constant == 0 => Some(only.symbol),
            _ => None,
        }
    }

    /// The terms whose symbols pass a test, without the constant.
    pub(crate) fn part(&self, keeps: impl Fn(S) -> bool) -> Self {
        let terms = self.terms.iter().filter(|term| keeps(term.symbol));
        Self {
            terms: terms.copied().collect(),
            constant: 0,
        }
    }

    pub(crate) fn plus(&self, other: &Self) -> Option<Self> {
        self.plus_multiple(other, 1)
    }

    pub(crate) fn minus(&self, other: &Self) -> Option<Self> {
        self.plus_multiple(other, -1)
    }

    pub(crate) fn times(&self, factor: i64) -> Option<Self> {
        Self::constant(0).plus_multiple(self, factor)
    }

    /// `self + factor * other`, unless it overflows or grows too long.
    fn plus_multiple(&self, other: &Self, factor: i64) -> Option<Self> {
        let mut terms = self.terms.clone();
        for term in &other.terms {
            let coefficient = term.coefficient.checked_mul(factor)?;
            match terms.binary_search_by_key(&term.symbol, |own| own.symbol) {
                Ok(position) => {
                    let own = &mut terms[position];
                    own.coefficient = own.coefficient.checked_add(coefficient)?;
                }
                Err(position) => terms.insert(
                    position,
                    Term {
                        symbol: term.symbol,
                        coefficient,
                    },
                ),
            }
        }
        // This is how the thread's index leaves `first + n - first`.
        terms.retain(|term| term.coefficient != 0);
        if terms.len() > TERM_LIMIT {
            return None;
        }
        let added = other.constant.checked_mul(factor)?;
        Some(Self {
            terms,
            constant: self.constant.checked_add(added)?,
        })
    }

    /// The values that the sum can take, if its symbols vary independently.
    pub(crate) fn range(&self, range_of: impl Fn(S) -> Interval) -> Interval {
        let mut range = Interval::exactly(self.constant);
        for term in &self.terms {
            let scaled = range_of(term.symbol).times(Interval::exactly(term.coefficient));
            range = range.plus(scaled);
        }
        range
    }

    /// What is known of the sum's remainders, given a number that divides each symbol.
    pub(crate) fn residue(&self, divisor_of: impl Fn(S) -> i64) -> Residue {
        let mut modulus = 0;
        for term in &self.terms {
            // A smaller divisor is still a true one.
            let divisor = term.coefficient.checked_mul(divisor_of(term.symbol));
            modulus = gcd(modulus, divisor.unwrap_or(term.coefficient));
        }
        Residue {
            modulus,
            remainder: self.constant,
        }
    }
}

/// The numbers `modulus * k + remainder`. With a modulus of 0 that is a single number.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Residue {
    modulus: i64,
    remainder: i64,
}

impl Residue {
    /// The remainder after division by `divisor`, if it is always the same.
    pub(crate) fn modulo(self, divisor: i64) -> Option<i64> {
        if self.modulus.checked_rem(divisor)? != 0 {
            return None;
        }
        self.remainder.checked_rem_euclid(divisor)
    }

    /// The largest number that is known to divide them all.
    pub(crate) fn divisor(self) -> i64 {
        gcd(self.modulus, self.remainder)
    }

    /// Whether some number is in both.
    pub(crate) fn meets(self, other: Self) -> bool {
        // The difference of two 64-bit remainders may need 65 bits.
        let gap = i128::from(self.remainder) - i128::from(other.remainder);
        match gcd(self.modulus, other.modulus) {
            0 => gap == 0,
            modulus => gap % i128::from(modulus) == 0,
        }
    }
}

/// The integers from `low` to `high`, both included. An end that is missing is unbounded.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Interval {
    pub low: Option<i64>,
    pub high: Option<i64>,
}

impl Interval {
    pub(crate) const NON_NEGATIVE: Self = Self {
        low: Some(0),
        high: None,
    };

    pub(crate) fn between(low: i64, high: i64) -> Self {
        Self {
            low: Some(low),
            high: Some(high),
        }
    }

    pub(crate) fn exactly(value: i64) -> Self {
        Self::between(value, value)
    }

    pub(crate) fn as_constant(self) -> Option<i64> {
        self.low.filter(|low| Some(*low) == self.high)
    }

    pub(crate) fn is_non_negative(self) -> bool {
        self.low.is_some_and(|low| low >= 0)
    }

    /// Whether all of it lies below all of another.
    pub(crate) fn is_below(self, other: Self) -> bool {
        matches!((self.high, other.low), (Some(high), Some(low)) if high < low)
    }

    pub(crate) fn meets(self, other: Self) -> bool {
        !self.is_below(other) && !other.is_below(self)
    }

    /// The smallest interval that holds both.
    pub(crate) fn union(self, other: Self) -> Self {
        Self {
            low: both(self.low, other.low, |left, right| Some(left.min(right))),
            high: both(self.high, other.high, |left, right| Some(left.max(right))),
        }
    }

    pub(crate) fn plus(self, other: Self) -> Self {
        // An end that overflows becomes unbounded, which is always true.
        Self {
            low: both(self.low, other.low, i64::checked_add),
            high: both(self.high, other.high, i64::checked_add),
        }
    }

    pub(crate) fn times(self, other: Self) -> Self {
        let low = both(self.low, other.low, i64::checked_mul);
        let high = both(self.high, other.high, i64::checked_mul);
        match other.as_constant() {
            // A negative factor turns the interval round.
            Some(..0) => Self {
                low: high,
                high: low,
            },
            Some(_) => Self { low, high },
            None if self.is_non_negative() && other.is_non_negative() => Self { low, high },
            // Indices are seldom negative, so mixed signs are not worth their cases.
            None => Self::default(),
        }
    }

    /// The quotients of a division that rounds towards zero.
    pub(crate) fn divided_by(self, divisor: Self) -> Self {
        match divisor.as_constant() {
            Some(divisor @ 1..) => Self {
                low: self.low.map(|low| low / divisor),
                high: self.high.map(|high| high / divisor),
            },
            // Whatever the divisor is, a quotient is no larger than what was divided.
            _ if self.is_non_negative() && divisor.is_non_negative() => Self {
                low: Some(0),
                high: self.high,
            },
            _ => Self::default(),
        }
    }
}

fn both(
    left: Option<i64>,
    right: Option<i64>,
    combine: impl FnOnce(i64, i64) -> Option<i64>,
) -> Option<i64> {
    combine(left?, right?)
}

fn gcd(mut left: i64, mut right: i64) -> i64 {
    while right != 0 {
        let remainder = left.wrapping_rem(right);
        left = right;
        right = remainder;
    }
    // Only the smallest integer has no absolute value, and 1 divides it.
    left.checked_abs().unwrap_or(1)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sum(constant: i64, terms: &[(char, i64)]) -> Affine<char> {
        let mut sum = Affine::constant(constant);
        for &(symbol, factor) in terms {
            sum = sum.plus_multiple(&Affine::symbol(symbol), factor).unwrap();
        }
        sum
    }

    #[test]
    fn order_does_not_matter_and_terms_cancel() {
        let first = sum(1, &[('t', 1), ('n', 4)]);
        assert_eq!(first, sum(1, &[('n', 4), ('t', 1)]));
        assert_eq!(first.minus(&sum(0, &[('t', 1)])), Some(sum(1, &[('n', 4)])));
    }

    #[test]
    fn overflow_gives_nothing() {
        assert_eq!(sum(0, &[('t', i64::MAX)]).times(2), None);
    }

    #[test]
    fn ranges_and_remainders_hold_every_value() {
        for (factor, constant) in [(-3, 7), (4, 1), (2, -6)] {
            let index = sum(constant, &[('t', factor)]);
            let range = index.range(|_| Interval::between(0, 31));
            let ends = [constant, constant + 31 * factor];
            assert_eq!(range.low, ends.into_iter().min());
            assert_eq!(range.high, ends.into_iter().max());
            let residue = index.residue(|_| 1);
            for thread in 0..32 {
                assert!(residue.meets(sum(constant + factor * thread, &[]).residue(|_| 1)));
            }
            assert!(!residue.meets(sum(constant + 1, &[]).residue(|_| 1)));
        }
    }
}
