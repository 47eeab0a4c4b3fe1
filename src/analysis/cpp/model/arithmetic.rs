//! Operations on values. What is linear stays a sum; anything else becomes a new symbol, of which
//! the range and the divisor are kept.

use super::symbol::{Form, Operation, Sources, Spread, Symbols, Traits};
use super::types::Type;
use super::value::{Detail, Value};
use crate::analysis::cpp::literal::fold;
use crate::analysis::index::Interval;

/// The masks that give a lane's number, on NVIDIA's chips and on AMD's.
const LANE_MASKS: [i64; 2] = [31, 63];

impl<'a> Symbols<'a> {
    /// The value of an operation that is known to have these traits.
    pub(crate) fn apply(
        &mut self,
        operation: Operation<'a>,
        operands: &[&Value<'a>],
        mut traits: Traits,
    ) -> Value<'a> {
        // With a block of 128 threads, `threadIdx.x / 128` is the same for all of them.
        if traits.range.as_constant().is_some() {
            traits.spread = Spread::Uniform;
            traits.lane_step = Some(0);
        }
        let forms = operands.iter().map(|operand| operand.form.clone());
        let symbol = self.intern(operation, forms.collect(), traits);
        Value {
            ty: None,
            form: Form::symbol(symbol),
            spread: traits.spread,
            sources: traits.sources,
            detail: Detail::None,
        }
    }

    /// A value that equals no other.
    pub(crate) fn fresh(&mut self, spread: Spread, sources: Sources) -> Value<'a> {
        self.apply(self.fresh_operation(), &[], Traits::new(spread, sources))
    }

    /// A value of which nothing is known.
    pub(crate) fn opaque(&mut self) -> Value<'a> {
        self.fresh(Spread::Unknown, Sources::OPAQUE)
    }

    /// A function of these values alone, in a way that we do not follow.
    pub(crate) fn function_of(&mut self, name: &'a str, operands: &[&Value<'a>]) -> Value<'a> {
        self.apply(Operation::Other(name), operands, Self::inherited(operands))
    }

    /// What any function of these values alone has from them.
    pub(crate) fn inherited(operands: &[&Value]) -> Traits {
        let spread = operands.iter().map(|operand| operand.spread).max();
        let sources = operands.iter().map(|operand| operand.sources).collect();
        Traits::new(spread.unwrap_or(Spread::Uniform), sources)
    }

    pub(crate) fn binary(
        &mut self,
        left: &Value<'a>,
        operator: &'a str,
        right: &Value<'a>,
    ) -> Value<'a> {
        let mut result = match operator {
            "<" | "<=" | ">" | ">=" | "==" | "!=" => return self.compare(left, operator, right),
            "&&" | "||" => return self.combine_tests(left, operator, right),
            "+" | "-" => self.sum(left, operator, right),
            "*" => self.product(left, right),
            "/" => self.quotient(left, right),
            "<<" | ">>" => self.shift(left, operator, right),
            "%" | "&" => self.remainder(left, operator, right),
            _ => self.bitwise(left, operator, right),
        };
        result.ty = result_type(left.ty, operator, right.ty);
        // The sources stay, since `(1000 + 255) / 256` still rounds up.
        if let Some(value) = constant_result(left, operator, right) {
            result.form = Form::constant(value);
        }
        result
    }

    /// A value whose form is worked out from its operands', if that did not overflow.
    fn linear(&mut self, form: Option<Form>, operands: &[&Value<'a>], step: Sources) -> Value<'a> {
        let inherited = Self::inherited(operands);
        let Some(form) = form else {
            return self.fresh(inherited.spread, inherited.sources | step);
        };
        // The thread's index may have cancelled out.
        let spread = self.spread(&form);
        let mut sources = inherited.sources | step;
        if spread == Spread::Uniform {
            sources -= Sources::THREAD_X;
        }
        Value {
            ty: None,
            form,
            spread,
            sources,
            detail: Detail::None,
        }
    }

    fn sum(&mut self, left: &Value<'a>, operator: &str, right: &Value<'a>) -> Value<'a> {
        let form = if operator == "+" {
            left.form.plus(&right.form)
        } else {
            left.form.minus(&right.form)
        };
        let mut sum = self.linear(form, &[left, right], Sources::SUM);
        match (&left.detail, &right.detail) {
            // The distance between two pointers points nowhere.
            (Detail::Pointer(_), Detail::Pointer(_)) => {}
            (Detail::Pointer(pointer), _) | (_, Detail::Pointer(pointer)) => {
                sum.detail = Detail::Pointer(*pointer);
            }
            _ => {}
        }
        // `n / size + 1` is a common way to round up.
        let adds_one = operator == "+" && right.constant() == Some(1);
        if adds_one && left.has(Sources::QUOTIENT) && left.constant().is_none() {
            sum.sources |= Sources::ROUNDED_UP;
        }
        sum
    }

    fn product(&mut self, left: &Value<'a>, right: &Value<'a>) -> Value<'a> {
        let mut factors = [left, right];
        // A fixed order makes `a * b` and `b * a` one symbol, and puts a constant first.
        factors.sort_by_key(|factor| &factor.form);
        if let Some(constant) = factors[0].constant() {
            return self.linear(factors[1].form.times(constant), &factors, Sources::PRODUCT);
        }
        let mut traits = Self::inherited(&factors);
        traits.sources |= Sources::PRODUCT;
        traits.range = self.range(&left.form).times(self.range(&right.form));
        // A square is never negative.
        if left.form == right.form {
            traits.range.low = Some(0);
        }
        let divisors = factors.map(|factor| self.residue(&factor.form).divisor());
        traits.divisor = divisors[0].checked_mul(divisors[1]).unwrap_or(1);
        self.apply(Operation::Product, &factors, traits)
    }

    fn quotient(&mut self, left: &Value<'a>, right: &Value<'a>) -> Value<'a> {
        let mut traits = Self::inherited(&[left, right]);
        // Dividing is how a product is brought back within a grid's limits.
        traits.sources = (traits.sources - Sources::PRODUCT) | Sources::QUOTIENT;
        if rounds_up(left, right) {
            traits.sources |= Sources::ROUNDED_UP;
        }
        let range = self.range(&left.form).divided_by(self.range(&right.form));
        // An interval's division rounds, which a float's does not.
        if !is_float(left) && !is_float(right) {
            traits.range = range;
        } else if range.is_non_negative() {
            traits.range = Interval::NON_NEGATIVE;
        }
        self.apply(Operation::Quotient, &[left, right], traits)
    }

    fn shift(&mut self, left: &Value<'a>, operator: &'a str, right: &Value<'a>) -> Value<'a> {
        let Some(power) = right.constant().and_then(|bits| fold(1, "<<", bits)) else {
            let mut shifted = self.function_of(operator, &[left, right]);
            shifted.sources.set(Sources::QUOTIENT, operator == ">>");
            return shifted;
        };
        // As a product or a quotient, `x << 2` equals `4 * x`.
        let factor = Value {
            form: Form::constant(power),
            ..right.clone()
        };
        if operator == "<<" {
            return self.product(left, &factor);
        }
        // The high bits of a byte are as good as masked.
        if left.ty == Some(Type::named("uint8_t")) && self.range(&left.form).high.is_none() {
            let byte = self.remainder(left, "&", &Value::integer(Type::INT, u8::MAX.into()));
            return self.quotient(&byte, &factor);
        }
        self.quotient(left, &factor)
    }

    fn remainder(&mut self, left: &Value<'a>, operator: &'a str, right: &Value<'a>) -> Value<'a> {
        // A mask may be written on either side.
        if operator == "&" && left.constant().is_some() && right.constant().is_none() {
            return self.remainder(right, operator, left);
        }
        let mut traits = Self::inherited(&[left, right]);
        traits.sources |= Sources::REMAINDER;
        let largest = match right.constant() {
            Some(modulus @ 1..) if operator == "%" => Some(modulus - 1),
            Some(mask @ 0..) if operator == "&" => Some(mask),
            _ => None,
        };
        // A counter's remainder is how code switches between buffers.
        if left.has(Sources::COUNTER) && (operator == "%" || largest == Some(1)) {
            traits.sources |= Sources::CHANGING;
        }
        if operator == "&" {
            // `n & ~7` rounds down to a multiple of 8.
            let low_bit = right.constant().map(|mask| mask & mask.wrapping_neg());
            traits.divisor = low_bit.filter(|bit| *bit > 0).unwrap_or(1);
        }
        let Some(largest) = largest else {
            return self.apply(Operation::Other(operator), &[left, right], traits);
        };

        let operand = self.range(&left.form);
        // `t % 64` stays below 32 in a block of 32 threads.
        let high = match operand.high {
            Some(high) if operand.is_non_negative() => high.min(largest),
            _ => largest,
        };
        traits.range = Interval::between(0, high);
        // A lane's number grows as the thread's does.
        if LANE_MASKS.contains(&largest) && self.lane_step(&left.form) == Some(1) {
            traits.lane_step = Some(1);
        }
        // `x % 32` and `x & 31` are one symbol, but `x % 3` and `x & 2` are not.
        let is_low_bits = largest & largest.wrapping_add(1) == 0;
        let bound = if is_low_bits || operator == "&" {
            largest
        } else {
            -largest
        };
        self.apply(
            Operation::Mask,
            &[left, &Value::integer(Type::INT, bound)],
            traits,
        )
    }

    fn bitwise(&mut self, left: &Value<'a>, operator: &'a str, right: &Value<'a>) -> Value<'a> {
        let mut result = self.function_of(operator, &[left, right]);
        // `buffer ^ 1` is the other of two buffers.
        if operator == "^" && result.spread != Spread::PerThread {
            result.sources |= Sources::CHANGING;
        }
        result
    }

    pub(crate) fn maximum(&mut self, left: &Value<'a>, right: &Value<'a>) -> Value<'a> {
        let mut traits = Self::inherited(&[left, right]);
        // It is at least as large as either side.
        traits.range.low = self.range(&left.form).low.max(self.range(&right.form).low);
        self.apply(Operation::Maximum, &[left, right], traits)
    }

    /// `condition ? then : otherwise`.
    pub(crate) fn choice(
        &mut self,
        condition: &Value<'a>,
        then: &Value<'a>,
        otherwise: &Value<'a>,
    ) -> Value<'a> {
        let sides = condition.comparison().and_then(|test| test.ascending());
        let chosen = match (condition.constant(), sides) {
            (Some(0), _) => otherwise.clone(),
            (Some(_), _) => then.clone(),
            // `a > b ? a : b` is a maximum, however it is spelt.
            (None, Some([smaller, larger]))
                if larger.form == then.form && smaller.form == otherwise.form =>
            {
                self.maximum(then, otherwise)
            }
            _ => {
                let operands = [condition, then, otherwise];
                let mut traits = Self::inherited(&operands);
                traits.range = self.range(&then.form).union(self.range(&otherwise.form));
                self.apply(Operation::Other("?"), &operands, traits)
            }
        };
        chosen.typed(then.ty.filter(|ty| Some(*ty) == otherwise.ty))
    }

    /// A value converted to a type that is not a pointer.
    pub(crate) fn convert(&mut self, value: &Value<'a>, ty: Option<Type<'a>>) -> Value<'a> {
        let is_unchanged = match (value.constant(), ty) {
            // As a number, an address counts bytes and not elements.
            _ if matches!(value.detail, Detail::Pointer(_)) => false,
            (Some(constant), Some(ty)) => ty.holds(constant),
            // A type that we do not know may be a float, whose quotients are not an integer's.
            (Some(_), None) => false,
            (None, Some(ty)) if ty == Type::BOOL => value.ty == Some(ty),
            // An index is taken to fit the type that it is given.
            (None, _) => true,
        };
        if is_unchanged {
            return value.clone().typed(ty);
        }
        let mut traits = Self::inherited(&[value]);
        if self.range(&value.form).is_non_negative() {
            traits.range = Interval::NON_NEGATIVE;
        }
        self.apply(Operation::Other("convert"), &[value], traits)
            .typed(ty)
    }
}

fn is_float(value: &Value) -> bool {
    value.ty.is_some_and(Type::is_float)
}

fn constant_result(left: &Value, operator: &str, right: &Value) -> Option<i64> {
    // `x - x` is the constant 0 even when it is a float.
    if is_float(left) || is_float(right) {
        return None;
    }
    fold(left.constant()?, operator, right.constant()?)
}

fn result_type<'a>(
    left: Option<Type<'a>>,
    operator: &str,
    right: Option<Type<'a>>,
) -> Option<Type<'a>> {
    let left = left?;
    match operator {
        "<<" | ">>" => left.promote(Type::INT),
        // Whatever is added to a pointer is an integer.
        "+" if left.pointers > 0 => Some(left),
        _ => left.promote(right?),
    }
}

/// Whether a division is like `(n + size - 1) / size`, and leaves some of the last part unused.
fn rounds_up(dividend: &Value, divisor: &Value) -> bool {
    match (dividend.constant(), divisor.constant()) {
        (Some(sum), Some(size @ 1..)) => dividend.has(Sources::SUM) && sum % size != size - 1,
        (Some(_), _) => dividend.has(Sources::SUM),
        // The `- 1` of `n + size - 1` is what shows, whatever the size is.
        (None, _) => dividend.form.constant_part() != 0,
    }
}
