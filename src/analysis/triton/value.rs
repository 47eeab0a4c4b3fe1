//! What the interpreter knows of a value.

use std::rc::Rc;
use std::sync::Arc;

use super::api::{self, Member};
use super::constant::Constant;
use super::dtype::Dtype;
use super::shape::Shape;
use super::tensor::{Element, Tensor};
use crate::analysis::python::ast::Expr;
use crate::analysis::python::{FunctionRef, ProjectModule};

/// How many values a tuple may hold, nested ones included, before it is treated as unknown.
///
/// `a = (a, a)` doubles a tuple with each line, and every copy or comparison walks all of it.
pub(super) const TUPLE_LIMIT: usize = 256;

#[derive(Debug, Clone, PartialEq, Default)]
pub(super) enum Value<'a> {
    /// Anything at all, constant or not.
    #[default]
    Unknown,
    Constant(Constant<'a>),
    Tensor(Tensor),
    /// A kernel's parameter that no launch explains: most likely a run-time scalar or pointer,
    /// but perhaps `None`, a tuple or a descriptor.
    Parameter(Tensor),
    /// A tuple or a list. Make it with [`Value::tuple`], which keeps to the limit.
    Tuple(Rc<[Value<'a>]>),
    /// A name under `triton.language`, or under Gluon's.
    Language(&'static Member),
    /// Something imported from another library, by its dotted name.
    External(Arc<str>),
    /// A module of the project.
    Module(&'a ProjectModule),
    Builtin(&'a str),
    Function(FunctionRef<'a>),
    /// A name that has a value on some paths only.
    Unbound(Unbound),
}

/// Why a name has no value after run-time control flow.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Unbound {
    /// Only one side of a branch binds it.
    Branch,
    /// Only the body of a loop binds it.
    Loop,
    /// It is the target of a loop that has ended.
    LoopTarget,
}

impl<'a> Value<'a> {
    pub(super) const SOME_CONSTANT: Self = Self::Constant(Constant::Unknown);
    pub(super) const SOME_INT: Self = Self::int(None);

    pub(super) const fn int(value: Option<i64>) -> Self {
        Self::Constant(Constant::Int(value))
    }

    /// The value of a literal; unknown for any other expression.
    pub(super) fn literal(expression: &'a Expr) -> Self {
        Constant::literal(expression).map_or(Self::Unknown, Self::Constant)
    }

    pub(super) fn tuple(parts: impl IntoIterator<Item = Self>) -> Self {
        let tuple = Self::Tuple(parts.into_iter().collect());
        if tuple.size() > TUPLE_LIMIT {
            return Self::Unknown;
        }
        tuple
    }

    fn size(&self) -> usize {
        match self {
            // The tuple itself counts, or empty ones could nest without bound.
            Self::Tuple(parts) => 1 + parts.iter().map(Self::size).sum::<usize>(),
            _ => 1,
        }
    }

    /// What an imported name stands for.
    pub(super) fn imported(path: &Arc<str>) -> Self {
        match api::name_in_language(path) {
            // A name that the table lacks has been reported where it is imported or read.
            Some(name) => api::find(&name).map_or(Self::Unknown, Self::member),
            None => Self::External(path.clone()),
        }
    }

    pub(super) fn member(member: &'static Member) -> Self {
        if member.kind == api::MemberKind::Dtype {
            return Self::Constant(Constant::Dtype(Dtype::named(member.last())));
        }
        Self::Language(member)
    }

    pub(super) fn constant(&self) -> Option<Constant<'a>> {
        match self {
            Self::Constant(constant) => Some(*constant),
            _ => None,
        }
    }

    pub(super) fn is_constant(&self) -> bool {
        matches!(self, Self::Constant(_))
    }

    pub(super) fn as_int(&self) -> Option<i64> {
        self.constant()?.as_int()
    }

    pub(super) fn truth(&self) -> Option<bool> {
        self.constant()?.truth()
    }

    pub(super) fn as_dtype(&self) -> Option<Dtype> {
        match self {
            Self::Constant(Constant::Dtype(dtype)) => *dtype,
            _ => None,
        }
    }

    pub(super) fn is_none(&self) -> bool {
        matches!(self, Self::Constant(Constant::None))
    }

    pub(super) fn is_unbound(&self) -> bool {
        matches!(self, Self::Unbound(_))
    }

    /// The value as a tensor, if it is a run-time value.
    pub(super) fn tensor(&self) -> Option<Tensor> {
        match self {
            Self::Tensor(tensor) | Self::Parameter(tensor) => Some(*tensor),
            _ => None,
        }
    }

    pub(super) fn is_run_time(&self) -> bool {
        matches!(self, Self::Tensor(_) | Self::Parameter(_))
    }

    /// The tensor that the value is, or becomes when it is used as one.
    pub(super) fn to_tensor(&self) -> Tensor {
        let Self::Constant(constant) = *self else {
            return self.tensor().unwrap_or_default();
        };
        let element = match constant {
            // A literal takes 32 bits if it fits in them.
            Constant::Int(Some(value)) if i32::try_from(value).is_ok() => {
                Element::Number(Some(Dtype::I32))
            }
            Constant::Int(_) => Element::Number(Some(Dtype::SOME_INT)),
            Constant::Float(_) => Element::Number(Some(Dtype::F32)),
            Constant::Bool(_) => Element::Number(Some(Dtype::BOOL)),
            Constant::Number => Element::Number(None),
            Constant::Unknown => Element::Unknown,
            Constant::Str(_) | Constant::Dtype(_) | Constant::None => return Tensor::default(),
        };
        Tensor::new(element, Some(Shape::SCALAR))
    }

    /// What is known of a value that is one of the two.
    pub(super) fn join(&self, other: &Self) -> Self {
        match (self, other) {
            _ if self == other => self.clone(),
            (Self::Tensor(a), Self::Tensor(b)) => Self::Tensor(a.join(*b)),
            // If either may be a constant after all, so may the result.
            (Self::Tensor(a) | Self::Parameter(a), Self::Tensor(b) | Self::Parameter(b)) => {
                Self::Parameter(a.join(*b))
            }
            (Self::Constant(a), Self::Constant(b)) => Self::Constant(a.join(*b)),
            (Self::Tuple(a), Self::Tuple(b)) if a.len() == b.len() => {
                let pairs = a.iter().zip(b.iter());
                Self::tuple(pairs.map(|(a, b)| a.join(b)))
            }
            _ => Self::Unknown,
        }
    }

    /// The value after it is returned, or stored in a tuple.
    ///
    /// Compilers disagree on whether a constant is still one then.
    pub(super) fn without_constants(&self) -> Self {
        match self {
            Self::Constant(_) => Self::Unknown,
            Self::Tuple(parts) => Self::tuple(parts.iter().map(Self::without_constants)),
            value => value.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tuple_that_keeps_doubling_stays_small() {
        let mut value = Value::tuple([]);
        for _ in 0..100 {
            value = Value::tuple([value.clone(), value]);
            assert!(value.size() <= TUPLE_LIMIT);
        }
    }

    #[test]
    fn tuples_join_part_by_part() {
        let first = Value::tuple([Value::int(Some(1)), Value::int(Some(2))]);
        let second = Value::tuple([Value::int(Some(1)), Value::int(Some(3))]);
        let expected = Value::tuple([Value::int(Some(1)), Value::SOME_INT]);
        assert_eq!(first.join(&second), expected);
        assert_eq!(first.join(&Value::tuple([])), Value::Unknown);
    }

    #[test]
    fn a_package_that_only_starts_like_the_language_is_another() {
        for path in ["triton.language块", "triton.languages.load"] {
            assert_eq!(Value::imported(&path.into()), Value::External(path.into()));
        }
    }
}
