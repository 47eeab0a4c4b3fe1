//! Operators: broadcasting, type promotion and pointer arithmetic.

use super::interpreter::Interpreter;
use super::types::{Dtype, Element, Index, Origin, Shape, Tensor};
use super::value::{Constant, Value};
use crate::analysis::python::ast::{self, BoolOp, CmpOp, Operator, UnaryOp};
use crate::analysis::python::span;
use crate::analysis::{Kind, Site};
use crate::diagnostic::Span;

impl<'a> Interpreter<'_, 'a, '_> {
    pub(super) fn binary(
        &mut self,
        at: Span,
        left: &Value<'a>,
        operator: Operator,
        right: &Value<'a>,
    ) -> Value<'a> {
        let (a, b) = (left.to_tensor(), right.to_tensor());
        if self.sites.wants(Kind::Operator) {
            self.operands(Kind::Operator, at.clone(), operator.as_str(), a, b);
        }
        match (left, right) {
            (Value::Constant(left), Value::Constant(right)) => {
                return Value::Constant(left.binary(operator, *right));
            }
            _ if left.tensor().or(right.tensor()).is_none() => return Value::Unknown,
            _ => {}
        }
        if a.is_block_pointer() || b.is_block_pointer() {
            self.emit_at(Kind::BlockPointer, at)
                .with("problem", "arithmetic");
            return Value::Unknown;
        }
        let has_float = [a, b]
            .iter()
            .any(|side| side.dtype().is_some_and(Dtype::is_float));
        let is_integral = matches!(
            operator,
            Operator::FloorDiv
                | Operator::BitAnd
                | Operator::BitOr
                | Operator::BitXor
                | Operator::LShift
                | Operator::RShift
        );
        if matches!(operator, Operator::Pow | Operator::MatMult) || is_integral && has_float {
            self.operands(Kind::OperandType, at, operator.as_str(), a, b);
            return Value::Unknown;
        }
        let shape = self.broadcast(at.clone(), operator.as_str(), a, b);
        let is_offset = matches!(operator, Operator::Add | Operator::Sub);
        let element = match (a.element, b.element) {
            (Element::Pointer(_), other) | (other, Element::Pointer(_)) => {
                let problem = match other {
                    _ if !is_offset => Some("scaled"),
                    Element::Pointer(_) => Some("two-pointers"),
                    _ => has_float.then_some("float-offset"),
                };
                if let Some(problem) = problem {
                    self.emit_at(Kind::PointerArithmetic, at)
                        .with("problem", problem);
                    return Value::Unknown;
                }
                if a.is_pointer() { a.element } else { b.element }
            }
            (Element::Unknown, _) | (_, Element::Unknown) if is_offset && !has_float => {
                Element::Unknown
            }
            _ if is_integral && a.dtype() != b.dtype() => Element::Number(Some(
                arithmetic_type(left, operator, right).unwrap_or(Dtype::SOME_INT),
            )),
            _ if is_integral => Element::Number(a.dtype().or(Some(Dtype::SOME_INT))),
            _ => Element::Number(arithmetic_type(left, operator, right)),
        };
        let result = Tensor {
            element,
            shape,
            origin: origin(left, operator, right),
        };
        self.advise(at, operator, [left, right], result);
        Value::Tensor(result)
    }

    fn advise(&mut self, at: Span, operator: Operator, sides: [&Value; 2], result: Tensor) {
        if result.dtype() == Some(Dtype::Int(64))
            && result.block().is_some()
            && self.sites.wants(Kind::IntegerVector)
        {
            self.emit_at(Kind::IntegerVector, at.clone())
                .with("operator", operator.as_str());
        }
        let is_narrow_id = |side: Tensor| {
            matches!(side.origin.index, Index::Program(_)) && side.dtype() == Some(Dtype::I32)
        };
        if operator == Operator::Mult
            && self.sites.wants(Kind::OffsetProduct)
            && let [Some(a), Some(b)] = sides.map(Value::tensor)
            && (is_narrow_id(a) || is_narrow_id(b))
            && result.dtype() != Some(Dtype::Int(64))
        {
            self.emit_at(Kind::OffsetProduct, at);
        }
    }

    pub(super) fn operands(
        &mut self,
        kind: Kind,
        at: Span,
        operator: &str,
        left: Tensor,
        right: Tensor,
    ) {
        self.emit_at(kind, at)
            .with("operator", operator)
            .with("left", left.to_string())
            .with("right", right.to_string());
    }

    pub(super) fn broadcast(
        &mut self,
        at: Span,
        operation: &str,
        left: Tensor,
        right: Tensor,
    ) -> Option<Shape> {
        let (left, right) = left.shape.zip(right.shape)?;
        let shape = left.broadcast(right);
        if shape.is_none() {
            self.mismatch(at, operation, left, right);
        }
        shape
    }

    pub(super) fn mismatch(
        &mut self,
        at: Span,
        operation: &str,
        left: Shape,
        right: Shape,
    ) -> &mut Site {
        let site = self
            .emit_at(Kind::ShapeMismatch, at)
            .with("operation", operation);
        site.with("left", left.to_string())
            .with("right", right.to_string())
    }

    pub(super) fn unary(&mut self, unary: &'a ast::ExprUnaryOp) -> Value<'a> {
        match self.evaluate(&unary.operand) {
            Value::Constant(constant) => Value::Constant(constant.unary(unary.op)),
            Value::Tensor(tensor) if unary.op == UnaryOp::Not => {
                Value::Tensor(Tensor::number(Some(Dtype::BOOL), tensor.shape))
            }
            Value::Tensor(tensor) | Value::Parameter(tensor) if unary.op != UnaryOp::Not => {
                Value::Tensor(derived(tensor, tensor.dtype(), tensor.shape))
            }
            _ => Value::Unknown,
        }
    }

    pub(super) fn compare(&mut self, comparison: &'a ast::ExprCompare) -> Value<'a> {
        let left = self.evaluate(&comparison.left);
        let ([operator], [right]) = (&comparison.ops[..], &comparison.comparators[..]) else {
            comparison
                .comparators
                .iter()
                .for_each(|operand| drop(self.evaluate(operand)));
            return self.unsupported(comparison, "chained-comparison");
        };
        match (operator, left, self.evaluate(right)) {
            (CmpOp::In | CmpOp::NotIn, ..) => self.unsupported(comparison, "in"),
            (_, Value::Constant(left), Value::Constant(right)) => {
                Value::Constant(left.compare(*operator, right))
            }
            (CmpOp::Is | CmpOp::IsNot, Value::Tensor(_), right) if right.is_none() => {
                Value::Constant(Constant::Bool(Some(*operator == CmpOp::IsNot)))
            }
            (CmpOp::Is | CmpOp::IsNot, ..) => Value::Constant(Constant::Bool(None)),
            // A parameter may be a constant after all, and is often compared as one.
            (CmpOp::Eq | CmpOp::NotEq, Value::Parameter(_), Value::Constant(_)) => Value::Unknown,
            (_, left, right) if left.tensor().or(right.tensor()).is_some() => {
                let shape = self.broadcast(
                    span(comparison),
                    operator.as_str(),
                    left.to_tensor(),
                    right.to_tensor(),
                );
                Value::Tensor(Tensor::number(Some(Dtype::BOOL), shape))
            }
            _ => Value::Unknown,
        }
    }

    pub(super) fn boolean(&mut self, boolean: &'a ast::ExprBoolOp) -> Value<'a> {
        if boolean.values.len() > 2 {
            self.unsupported(boolean, "chained-boolean");
        }
        let decisive = boolean.op == BoolOp::Or;
        let was_certain = self.frame.is_certain;
        let (mut tensors, mut undecided, mut last) = (Vec::new(), Vec::new(), Value::Unknown);
        for operand in &boolean.values {
            last = self.evaluate(operand);
            match (&last, last.constant().and_then(Constant::truth)) {
                (_, Some(truth)) if truth == decisive => {
                    tensors.clear();
                    break;
                }
                (_, Some(_)) => {}
                (Value::Tensor(tensor), _) => tensors.push(*tensor),
                // A constant here may cut the evaluation short.
                (value, None) => {
                    self.frame.is_certain = false;
                    undecided.push(value.clone());
                }
            }
        }
        self.frame.is_certain = was_certain;
        if tensors.iter().any(|tensor| tensor.block().is_some())
            && self.sites.wants(Kind::BlockLogic)
        {
            self.emit(Kind::BlockLogic, boolean)
                .with("operator", boolean.op.as_str());
        }
        match (&undecided[..], &tensors[..]) {
            ([], []) => last,
            (_, []) if undecided.iter().all(|value| value.constant().is_some()) => {
                Value::Constant(Constant::Unknown)
            }
            ([], _) => {
                let shape = tensors.iter().try_fold(Shape::SCALAR, |shape, tensor| {
                    shape.broadcast(tensor.shape?)
                });
                let are_masks = tensors
                    .iter()
                    .all(|tensor| tensor.dtype() == Some(Dtype::BOOL));
                Value::Tensor(Tensor::number(are_masks.then_some(Dtype::BOOL), shape))
            }
            _ => Value::Unknown,
        }
    }
}

/// Numbers computed from the data in `source`.
pub(super) fn derived(source: Tensor, dtype: Option<Dtype>, shape: Option<Shape>) -> Tensor {
    Tensor {
        origin: Origin {
            loaded_from: source.origin.loaded_from,
            ..Origin::default()
        },
        ..Tensor::number(dtype, shape)
    }
}

/// A Python number takes on the type of the tensor that it meets, unless it is of a higher kind.
pub(super) fn arithmetic_type(left: &Value, operator: Operator, right: &Value) -> Option<Dtype> {
    let (a, b) = (left.to_tensor().dtype(), right.to_tensor().dtype());
    let result = match (a, b) {
        (Some(tensor), Some(number)) if right.constant().is_some() && yields(number, tensor) => {
            Some(tensor)
        }
        (Some(number), Some(tensor)) if left.constant().is_some() && yields(number, tensor) => {
            Some(tensor)
        }
        (Some(a), Some(b)) => Some(a.promote(b)),
        _ => a
            .or(b)
            .filter(|known| known.is_float())
            .map(|_| Dtype::SOME_FLOAT),
    };
    match (operator, result) {
        (Operator::Div | Operator::Mod, Some(Dtype::Float(16) | Dtype::Bfloat)) => Some(Dtype::F32),
        (Operator::Div, None) => Some(Dtype::SOME_FLOAT),
        (Operator::Div, Some(dtype)) if !dtype.is_float() => Some(Dtype::F32),
        _ => result,
    }
}

fn yields(number: Dtype, tensor: Dtype) -> bool {
    tensor.is_float() || !number.is_float() && tensor != Dtype::BOOL
}

fn origin(left: &Value, operator: Operator, right: &Value) -> Origin {
    let (a, b) = (left.to_tensor().origin, right.to_tensor().origin);
    let has_constant = left.constant().or(right.constant()).is_some();
    let index = match (operator, a.index, b.index) {
        (Operator::Mult, Index::Program(axis), _) | (Operator::Mult, _, Index::Program(axis))
            if has_constant =>
        {
            Index::TileStart(axis)
        }
        (Operator::Add, Index::TileStart(axis), Index::Range)
        | (Operator::Add, Index::Range, Index::TileStart(axis))
        | (Operator::Add | Operator::Mult, Index::Tile(axis), _)
        | (Operator::Add | Operator::Mult, _, Index::Tile(axis)) => Index::Tile(axis),
        _ => Index::Other,
    };
    let is_offset = matches!(operator, Operator::Add | Operator::Sub);
    let base = if right.to_tensor().is_pointer() {
        b.base
    } else {
        a.base.or(b.base.filter(|_| !left.to_tensor().is_pointer()))
    };
    Origin {
        base: base.filter(|_| is_offset),
        loaded_from: a.loaded_from | b.loaded_from,
        index,
        tail: a.tail.or(b.tail),
        is_zero_padded: false,
        was_constant: [left, right]
            .iter()
            .all(|side| side.constant().is_some() || side.to_tensor().origin.was_constant),
    }
}
