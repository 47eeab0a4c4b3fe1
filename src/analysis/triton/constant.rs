//! Values that are fixed when a kernel is compiled, and Python's arithmetic on them.

use std::cmp::Ordering;

use super::dtype::Dtype;
use crate::analysis::python::ast::{CmpOp, Expr, Number, Operator, UnaryOp};

/// A compile-time value, of which perhaps only the type is known.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Constant<'a> {
    Unknown,
    /// An integer or a float.
    Number,
    Int(Option<i64>),
    Float(Option<f64>),
    Bool(Option<bool>),
    Str(&'a str),
    Dtype(Option<Dtype>),
    None,
}

impl<'a> Constant<'a> {
    pub(super) fn literal(expression: &'a Expr) -> Option<Self> {
        match expression {
            Expr::NumberLiteral(literal) => match &literal.value {
                // An integer beyond 64 bits is still an integer.
                Number::Int(value) => Some(Self::Int(value.as_i64())),
                Number::Float(value) => Some(Self::Float(Some(*value))),
                Number::Complex { .. } => None,
            },
            Expr::BooleanLiteral(literal) => Some(Self::Bool(Some(literal.value))),
            Expr::StringLiteral(literal) => Some(Self::Str(literal.value.to_str())),
            Expr::NoneLiteral(_) => Some(Self::None),
            _ => None,
        }
    }

    pub(super) fn as_int(self) -> Option<i64> {
        match self {
            Self::Int(value) => value,
            // In Python, `True` is 1.
            Self::Bool(value) => value.map(i64::from),
            _ => None,
        }
    }

    #[expect(
        clippy::cast_precision_loss,
        reason = "Python converts in the same way"
    )]
    fn as_float(self) -> Option<f64> {
        match self {
            Self::Float(value) => value,
            _ => Some(self.as_int()? as f64),
        }
    }

    /// What `bool(value)` gives.
    pub(super) fn truth(self) -> Option<bool> {
        match self {
            Self::None => Some(false),
            Self::Str(text) => Some(!text.is_empty()),
            _ => Some(self.as_float()? != 0.0),
        }
    }

    /// What is known of a constant that is one of two different ones.
    pub(super) fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::Int(_), Self::Int(_)) => Self::Int(None),
            (Self::Dtype(_), Self::Dtype(_)) => Self::Dtype(None),
            _ => Self::Unknown,
        }
    }

    pub(super) fn unary(self, operator: UnaryOp) -> Self {
        match operator {
            UnaryOp::Not => Self::Bool(self.truth().map(|truth| !truth)),
            UnaryOp::USub => {
                // Subtraction already knows what each type of constant gives.
                let zero = Self::Int(Some(0));
                zero.binary(Operator::Sub, self)
            }
            UnaryOp::Invert => Self::Int(self.as_int().map(|value| !value)),
            UnaryOp::UAdd => self,
        }
    }

    pub(super) fn binary(self, operator: Operator, other: Self) -> Self {
        let is_bitwise = matches!(
            operator,
            Operator::BitAnd | Operator::BitOr | Operator::BitXor
        );
        match (self, other) {
            // `/` gives a float even for integers.
            _ if operator == Operator::Div => Self::Float(fold_floats(self, operator, other)),
            (Self::Bool(_), Self::Bool(_)) if is_bitwise => {
                let bits = fold_ints(self, operator, other);
                Self::Bool(bits.map(|bits| bits != 0))
            }
            (Self::Int(_) | Self::Bool(_), Self::Int(_) | Self::Bool(_)) => {
                // A negative exponent gives a float.
                let may_be_negative = other.as_int().is_none_or(i64::is_negative);
                if operator == Operator::Pow && may_be_negative {
                    return Self::Number;
                }
                Self::Int(fold_ints(self, operator, other))
            }
            (Self::Float(_), _) | (_, Self::Float(_)) => {
                Self::Float(fold_floats(self, operator, other))
            }
            // An unknown constant may be a tuple or a string, which `+` also takes.
            (Self::Unknown | Self::Str(_), Self::Unknown | Self::Str(_))
                if operator == Operator::Add =>
            {
                Self::Unknown
            }
            _ => Self::Number,
        }
    }

    pub(super) fn compare(self, operator: CmpOp, other: Self) -> Self {
        Self::Bool(match operator {
            CmpOp::Eq | CmpOp::Is => self.equals(other),
            CmpOp::NotEq | CmpOp::IsNot => self.equals(other).map(|equal| !equal),
            CmpOp::Lt => self.order(other).map(Ordering::is_lt),
            CmpOp::LtE => self.order(other).map(Ordering::is_le),
            CmpOp::Gt => self.order(other).map(Ordering::is_gt),
            CmpOp::GtE => self.order(other).map(Ordering::is_ge),
            // A constant is never a container here.
            CmpOp::In | CmpOp::NotIn => None,
        })
    }

    fn order(self, other: Self) -> Option<Ordering> {
        self.as_float()?.partial_cmp(&other.as_float()?)
    }

    fn equals(self, other: Self) -> Option<bool> {
        if self == Self::Unknown || other == Self::Unknown {
            return None;
        }
        // `None` equals nothing else, so the other's value need not be known.
        if self == Self::None || other == Self::None {
            return Some(self == other);
        }
        match (self, other) {
            (Self::Str(a), Self::Str(b)) => Some(a == b),
            (Self::Dtype(a), Self::Dtype(b)) => dtypes_are_equal(a?, b?),
            _ => self.order(other).map(Ordering::is_eq),
        }
    }

    /// The result of a function that host and kernel code both apply to constants.
    pub(super) fn call(function: &str, arguments: &[Self]) -> Option<Self> {
        let are_ints = arguments.iter().all(|each| matches!(each, Self::Int(_)));
        let result = match (function, arguments) {
            ("cdiv", [total, tile]) if are_ints => Self::Int(divide_up(*total, *tile)),
            ("min", [_, _, ..]) if are_ints => Self::Int(reduce_ints(arguments, i64::min)),
            ("max", [_, _, ..]) if are_ints => Self::Int(reduce_ints(arguments, i64::max)),
            ("cdiv" | "min" | "max", [_, _, ..]) => Self::Number,
            ("next_power_of_2", [size]) => Self::Int(next_power_of_two(*size)),
            ("int", [value]) => Self::Int(value.as_int()),
            // This is how kernels write infinity.
            ("float", [Self::Str(text)]) => Self::Float(text.parse().ok()),
            ("float", [value]) => Self::Float(value.as_float()),
            ("len", _) => Self::Int(None),
            _ => return None,
        };
        Some(result)
    }
}

fn dtypes_are_equal(first: Dtype, second: Dtype) -> Option<bool> {
    if first.differs(second) {
        return Some(false);
    }
    // One `Dtype` stands for all the 8-bit floats, so a match there proves nothing.
    if first == second && first.bits()? > 8 {
        return Some(true);
    }
    None
}

/// Python's integer arithmetic, or nothing where it fails or leaves 64 bits.
fn fold_ints(left: Constant, operator: Operator, right: Constant) -> Option<i64> {
    let a = left.as_int()?;
    let b = right.as_int()?;
    match operator {
        Operator::Add => a.checked_add(b),
        Operator::Sub => a.checked_sub(b),
        Operator::Mult => a.checked_mul(b),
        Operator::FloorDiv => divide_down(a, b),
        // The remainder takes the sign of the divisor, unlike Rust's.
        Operator::Mod => a.checked_sub(divide_down(a, b)?.checked_mul(b)?),
        Operator::Pow => a.checked_pow(b.try_into().ok()?),
        // `checked_shl` would drop the bits that overflow.
        Operator::LShift => {
            let places = b.try_into().ok()?;
            a.checked_mul(2_i64.checked_pow(places)?)
        }
        Operator::RShift => a.checked_shr(b.try_into().ok()?),
        Operator::BitAnd => Some(a & b),
        Operator::BitOr => Some(a | b),
        Operator::BitXor => Some(a ^ b),
        Operator::Div | Operator::MatMult => None,
    }
}

fn fold_floats(left: Constant, operator: Operator, right: Constant) -> Option<f64> {
    let a = left.as_float()?;
    let b = right.as_float()?;
    match operator {
        Operator::Add => Some(a + b),
        Operator::Sub => Some(a - b),
        Operator::Mult => Some(a * b),
        Operator::Div => Some(a / b),
        _ => None,
    }
}

fn divide_down(a: i64, b: i64) -> Option<i64> {
    let quotient = a.checked_div(b)?;
    // Rust rounds towards zero, and Python towards minus infinity.
    let was_rounded_up = a % b != 0 && (a < 0) != (b < 0);
    Some(quotient - i64::from(was_rounded_up))
}

fn divide_up(total: Constant, tile: Constant) -> Option<i64> {
    let tile = tile.as_int()?;
    let padded = total.as_int()?.checked_add(tile)?.checked_sub(1)?;
    divide_down(padded, tile)
}

fn next_power_of_two(size: Constant) -> Option<i64> {
    let size = u64::try_from(size.as_int()?).ok()?;
    size.checked_next_power_of_two()?.try_into().ok()
}

fn reduce_ints(arguments: &[Constant], combine: fn(i64, i64) -> i64) -> Option<i64> {
    let (first, rest) = arguments.split_first()?;
    let mut result = first.as_int()?;
    for argument in rest {
        result = combine(result, argument.as_int()?);
    }
    Some(result)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    fn int(value: i64) -> Constant<'static> {
        Constant::Int(Some(value))
    }

    #[rstest]
    #[case(-7, Operator::FloorDiv, 2, int(-4))]
    #[case(-7, Operator::Mod, 2, int(1))]
    #[case(7, Operator::Mod, -2, int(-1))]
    #[case(6, Operator::Div, 4, Constant::Float(Some(1.5)))]
    #[case(2, Operator::Pow, -1, Constant::Number)]
    #[case(1, Operator::FloorDiv, 0, Constant::Int(None))]
    #[case(i64::MIN, Operator::FloorDiv, -1, Constant::Int(None))]
    #[case(3, Operator::LShift, 62, Constant::Int(None))]
    fn arithmetic_is_pythons(
        #[case] a: i64,
        #[case] operator: Operator,
        #[case] b: i64,
        #[case] expected: Constant,
    ) {
        assert_eq!(int(a).binary(operator, int(b)), expected);
    }

    #[rstest]
    #[case("cdiv", &[int(100), int(32)], Some(int(4)))]
    #[case("next_power_of_2", &[int(100)], Some(int(128)))]
    #[case("min", &[int(3), Constant::Int(None)], Some(Constant::Int(None)))]
    #[case("float", &[Constant::Str("-inf")], Some(Constant::Float(Some(f64::NEG_INFINITY))))]
    #[case("round", &[int(1)], None)]
    fn calls_are_folded(
        #[case] function: &str,
        #[case] arguments: &[Constant],
        #[case] expected: Option<Constant>,
    ) {
        assert_eq!(Constant::call(function, arguments), expected);
    }

    #[test]
    fn two_eight_bit_floats_are_not_known_to_be_equal() {
        let fp8 = Constant::Dtype(Some(Dtype::Float(8)));
        assert_eq!(fp8.compare(CmpOp::Eq, fp8), Constant::Bool(None));
    }
}
