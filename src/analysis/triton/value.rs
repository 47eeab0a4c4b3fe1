//! What the interpreter knows of a value, and arithmetic on constants.

use std::rc::Rc;

use super::api::Member;
use super::types::{Dtype, Element, Shape, Tensor};
use crate::analysis::python::ast::{self, CmpOp, Expr, Operator, UnaryOp};

#[derive(Debug, Clone, PartialEq, Default)]
pub(super) enum Value<'a> {
    /// Anything at all, constant or not.
    #[default]
    Unknown,
    Constant(Constant<'a>),
    Tensor(Tensor),
    /// A kernel's parameter that no launch explains: most likely a run-time scalar or pointer, but perhaps `None`, a
    /// tuple or a descriptor.
    Parameter(Tensor),
    Tuple(Rc<[Value<'a>]>),
    Language(&'static Member),
    /// Something imported from outside `triton.language`, by its dotted name.
    Foreign(Rc<str>),
    Builtin(&'a str),
    /// A function of this file.
    Function(usize),
    /// A name that has a value on some paths only; the text says why.
    Unbound(&'static str),
}

/// A value that is fixed when the kernel is compiled.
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

impl<'a> Value<'a> {
    pub(super) fn int(value: Option<i64>) -> Self {
        Self::Constant(Constant::Int(value))
    }

    pub(super) fn literal(expression: &'a Expr) -> Option<Self> {
        Some(Self::Constant(match expression {
            Expr::NumberLiteral(ast::ExprNumberLiteral {
                value: ast::Number::Int(value),
                ..
            }) => Constant::Int(value.as_i64()),
            Expr::NumberLiteral(ast::ExprNumberLiteral {
                value: ast::Number::Float(value),
                ..
            }) => Constant::Float(Some(*value)),
            Expr::BooleanLiteral(literal) => Constant::Bool(Some(literal.value)),
            Expr::StringLiteral(literal) => Constant::Str(literal.value.to_str()),
            Expr::NoneLiteral(_) => Constant::None,
            _ => return None,
        }))
    }

    pub(super) fn constant(&self) -> Option<Constant<'a>> {
        if let Self::Constant(constant) = self {
            Some(*constant)
        } else {
            None
        }
    }

    pub(super) fn as_int(&self) -> Option<i64> {
        self.constant()?.as_int()
    }

    pub(super) fn as_dtype(&self) -> Option<Dtype> {
        if let Self::Constant(Constant::Dtype(dtype)) = self {
            *dtype
        } else {
            None
        }
    }

    pub(super) fn is_none(&self) -> bool {
        *self == Self::Constant(Constant::None)
    }

    /// The value as a tensor, if it is a run-time value.
    pub(super) fn tensor(&self) -> Option<Tensor> {
        if let Self::Tensor(tensor) | Self::Parameter(tensor) = self {
            Some(*tensor)
        } else {
            None
        }
    }

    /// The tensor that the value is, or becomes when it is used as one.
    pub(super) fn to_tensor(&self) -> Tensor {
        let scalar = |dtype| Tensor::number(dtype, Some(Shape::SCALAR));
        match self {
            Self::Tensor(tensor) | Self::Parameter(tensor) => *tensor,
            Self::Constant(Constant::Int(Some(value))) if i32::try_from(*value).is_ok() => {
                Tensor::scalar(Dtype::I32)
            }
            Self::Constant(Constant::Int(_)) => Tensor::scalar(Dtype::SOME_INT),
            Self::Constant(Constant::Float(_)) => Tensor::scalar(Dtype::F32),
            Self::Constant(Constant::Bool(_)) => Tensor::scalar(Dtype::BOOL),
            Self::Constant(Constant::Number) => scalar(None),
            Self::Constant(Constant::Unknown) => Tensor {
                element: Element::Unknown,
                ..scalar(None)
            },
            _ => Tensor::default(),
        }
    }

    /// What is known of a value that is one of the two.
    pub(super) fn join(&self, other: &Self) -> Self {
        match (self, other) {
            _ if self == other => self.clone(),
            (Self::Tensor(a), Self::Tensor(b)) => Self::Tensor(a.join(*b)),
            (Self::Tensor(a) | Self::Parameter(a), Self::Tensor(b) | Self::Parameter(b)) => {
                Self::Parameter(a.join(*b))
            }
            (Self::Constant(a), Self::Constant(b)) => Self::Constant(match (a, b) {
                (Constant::Int(_), Constant::Int(_)) => Constant::Int(None),
                (Constant::Dtype(_), Constant::Dtype(_)) => Constant::Dtype(None),
                _ => Constant::Unknown,
            }),
            (Self::Tuple(a), Self::Tuple(b)) if a.len() == b.len() => {
                Self::Tuple(a.iter().zip(b.iter()).map(|(a, b)| a.join(b)).collect())
            }
            _ => Self::Unknown,
        }
    }
}

impl Constant<'_> {
    pub(super) fn as_int(self) -> Option<i64> {
        match self {
            Self::Int(value) => value,
            Self::Bool(value) => value.map(i64::from),
            _ => None,
        }
    }

    #[expect(
        clippy::cast_precision_loss,
        reason = "Python converts in the same way"
    )]
    fn as_float(self) -> Option<f64> {
        if let Self::Float(value) = self {
            value
        } else {
            Some(self.as_int()? as f64)
        }
    }

    pub(super) fn truth(self) -> Option<bool> {
        match self {
            Self::None => Some(false),
            Self::Str(text) => Some(!text.is_empty()),
            _ => Some(self.as_float()? != 0.0),
        }
    }

    pub(super) fn unary(self, operator: UnaryOp) -> Self {
        match operator {
            UnaryOp::Not => Self::Bool(self.truth().map(|truth| !truth)),
            UnaryOp::USub => Self::Int(Some(0)).binary(Operator::Sub, self),
            UnaryOp::Invert => Self::Int(self.as_int().map(|value| !value)),
            UnaryOp::UAdd => self,
        }
    }

    pub(super) fn binary(self, operator: Operator, other: Self) -> Self {
        let floats = || self.as_float().zip(other.as_float());
        match (self, other) {
            _ if operator == Operator::Div => Self::Float(floats().map(|(a, b)| a / b)),
            (Self::Bool(a), Self::Bool(b))
                if matches!(
                    operator,
                    Operator::BitAnd | Operator::BitOr | Operator::BitXor
                ) =>
            {
                Self::Bool(
                    a.zip(b)
                        .and_then(|(a, b)| fold(a.into(), operator, b.into()))
                        .map(|bits| bits != 0),
                )
            }
            (Self::Int(_) | Self::Bool(_), Self::Int(_) | Self::Bool(_)) => match other.as_int() {
                None | Some(..0) if operator == Operator::Pow => Self::Number,
                b => Self::Int(self.as_int().zip(b).and_then(|(a, b)| fold(a, operator, b))),
            },
            (Self::Float(_), _) | (_, Self::Float(_)) => {
                Self::Float(floats().and_then(|(a, b)| match operator {
                    Operator::Add => Some(a + b),
                    Operator::Sub => Some(a - b),
                    Operator::Mult => Some(a * b),
                    _ => None,
                }))
            }
            // An unknown constant may be a tuple or a string, which `+` and `*` also take.
            (Self::Unknown | Self::Str(_), Self::Unknown | Self::Str(_))
                if operator == Operator::Add =>
            {
                Self::Unknown
            }
            _ => Self::Number,
        }
    }

    pub(super) fn compare(self, operator: CmpOp, other: Self) -> Self {
        let order = self
            .as_float()
            .zip(other.as_float())
            .and_then(|(a, b)| a.partial_cmp(&b));
        let equal = match (self, other) {
            (Self::Unknown, _) | (_, Self::Unknown) => None,
            (Self::None, _) | (_, Self::None) => Some(self == other),
            (Self::Str(a), Self::Str(b)) => Some(a == b),
            (Self::Dtype(Some(a)), Self::Dtype(Some(b))) if a.differs(b) => Some(false),
            (Self::Dtype(Some(a)), Self::Dtype(Some(b))) => {
                (a == b && a.bits() > Some(8)).then_some(true)
            }
            _ => order.map(std::cmp::Ordering::is_eq),
        };
        Self::Bool(match operator {
            CmpOp::Eq | CmpOp::Is => equal,
            CmpOp::NotEq | CmpOp::IsNot => equal.map(|equal| !equal),
            CmpOp::Lt => order.map(std::cmp::Ordering::is_lt),
            CmpOp::LtE => order.map(std::cmp::Ordering::is_le),
            CmpOp::Gt => order.map(std::cmp::Ordering::is_gt),
            CmpOp::GtE => order.map(std::cmp::Ordering::is_ge),
            CmpOp::In | CmpOp::NotIn => None,
        })
    }
}

/// Python's integer arithmetic, or nothing where it fails or leaves 64 bits.
fn fold(a: i64, operator: Operator, b: i64) -> Option<i64> {
    let floor = || Some(a.checked_div(b)? - i64::from(a % b != 0 && (a < 0) != (b < 0)));
    match operator {
        Operator::Add => a.checked_add(b),
        Operator::Sub => a.checked_sub(b),
        Operator::Mult => a.checked_mul(b),
        Operator::FloorDiv => floor(),
        Operator::Mod => a.checked_sub(floor()?.checked_mul(b)?),
        Operator::Pow => a.checked_pow(b.try_into().ok()?),
        Operator::LShift => a.checked_mul(2_i64.checked_pow(b.try_into().ok()?)?),
        Operator::RShift => a.checked_shr(b.try_into().ok()?),
        Operator::BitAnd => Some(a & b),
        Operator::BitOr => Some(a | b),
        Operator::BitXor => Some(a ^ b),
        Operator::Div | Operator::MatMult => None,
    }
}

/// The result of a function that host and kernel code both apply to constants.
pub(super) fn fold_call<'a>(name: &str, arguments: &[Constant<'a>]) -> Option<Constant<'a>> {
    let are_ints = arguments
        .iter()
        .all(|argument| matches!(argument, Constant::Int(_)));
    let ints = || {
        arguments
            .iter()
            .map(|argument| argument.as_int())
            .collect::<Option<Vec<_>>>()
    };
    Some(match (name, arguments) {
        ("cdiv", [a, b]) if are_ints => Constant::Int(
            a.as_int()
                .zip(b.as_int())
                .and_then(|(a, b)| fold(a.checked_add(b)?.checked_sub(1)?, Operator::FloorDiv, b)),
        ),
        ("next_power_of_2", [n]) => Constant::Int(n.as_int().and_then(|n| {
            u64::try_from(n)
                .ok()?
                .checked_next_power_of_two()?
                .try_into()
                .ok()
        })),
        ("min", [_, _, ..]) if are_ints => {
            Constant::Int(ints().and_then(|ints| ints.into_iter().min()))
        }
        ("max", [_, _, ..]) if are_ints => {
            Constant::Int(ints().and_then(|ints| ints.into_iter().max()))
        }
        ("cdiv" | "min" | "max", [_, _, ..]) => Constant::Number,
        ("int", [value]) => Constant::Int(value.as_int()),
        ("float", [Constant::Str(text)]) => Constant::Float(text.parse().ok()),
        ("float", [value]) => Constant::Float(value.as_float()),
        ("len", _) => Constant::Int(None),
        _ => return None,
    })
}
