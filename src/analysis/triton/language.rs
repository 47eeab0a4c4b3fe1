//! The functions of `triton.language` that compute: the type of each result, and what each one refuses.

use ruff_text_size::Ranged;

use super::api::Member;
use super::call::Call;
use super::interpreter::Interpreter;
use super::operator::{arithmetic_type, derived};
use super::types::{Dtype, Element, Index, Shape, Tensor, position};
use super::value::{Constant, Value};
use crate::analysis::Kind;
use crate::analysis::python::ast::{Expr, ExprCall, Operator};
use crate::analysis::python::{self, span};

impl<'a> Interpreter<'_, 'a, '_> {
    pub(super) fn language(&mut self, member: &Member, call: &Call<'a>) -> Value<'a> {
        let name = member.last();
        if member.name.starts_with("extra.") {
            return Value::Unknown;
        }
        let first = || {
            call.get(0, "input")
                .or_else(|| call.keyword("x"))
                .map(|(_, value)| value.to_tensor())
                .unwrap_or_default()
        };
        Value::Tensor(match name {
            "load" => return self.load(call),
            "store" => return self.store(call),
            "make_block_ptr" => self.make_block_pointer(call),
            "advance" => return call.value(0, "base"),
            _ if name.starts_with("atomic_") => return self.atomic(name, call),
            "constexpr" => {
                return Value::Constant(
                    call.value(0, "value")
                        .constant()
                        .unwrap_or(Constant::Unknown),
                );
            }
            "program_id" | "num_programs" => self.program_id(name, call),
            "arange" => self.arange(call),
            "zeros" | "full" => {
                let dtype = self.dtype(call.get(if name == "full" { 2 } else { 1 }, "dtype"));
                Tensor::number(
                    dtype,
                    call.get(0, "shape")
                        .and_then(|(node, shape)| self.new_shape(name, node, shape)),
                )
            }
            "zeros_like" => Tensor::number(first().dtype(), first().shape),
            "cast" => self.cast(call),
            "dot" => self.dot(call),
            "sum" | "max" | "min" | "argmax" | "argmin" | "xor_sum" | "cumsum" | "cumprod" => {
                return self.reduce(name, call);
            }
            "exp" | "exp2" | "log" | "log2" | "sin" | "cos" | "sqrt" | "sqrt_rn" | "rsqrt"
            | "erf" | "floor" | "ceil" | "sigmoid" => {
                let input = first();
                if let Some(dtype) = input
                    .dtype()
                    .filter(|dtype| !matches!(dtype, Dtype::Float(0 | 32 | 64)))
                {
                    self.emit(Kind::MathType, call.node)
                        .with("callee", name)
                        .with("dtype", dtype.to_string());
                }
                derived(
                    input,
                    input
                        .dtype()
                        .filter(|dtype| dtype.is_float())
                        .or(Some(Dtype::SOME_FLOAT)),
                    input.shape,
                )
            }
            "abs" => derived(first(), first().dtype(), first().shape),
            "maximum" | "minimum" => {
                self.elementwise(name, call, &call.value(0, "x"), &call.value(1, "y"))
            }
            "cdiv" => {
                return match (call.value(0, "x"), call.value(1, "div")) {
                    // It is a jit function, whose result is not a constant on every version.
                    (Value::Constant(_), Value::Constant(_)) => Value::Unknown,
                    (total, tile) => {
                        self.binary(span(call.node), &total, Operator::FloorDiv, &tile)
                    }
                };
            }
            "where" => self.select(call),
            "multiple_of" | "max_contiguous" | "max_constancy" => return call.value(0, "input"),
            "reshape" | "view" | "broadcast_to" | "trans" | "expand_dims" => Tensor {
                shape: self.reshape(name, call, first().shape),
                element: first().element,
                ..derived(first(), None, None)
            },
            _ => return Value::Unknown,
        })
    }

    /// The compiler evaluates the message only if the assertion fails.
    pub(super) fn static_assert(&mut self, node: &'a ExprCall) -> Value<'a> {
        match node
            .arguments
            .args
            .first()
            .map(|condition| self.evaluate(condition))
        {
            Some(Value::Tensor(_) | Value::Parameter(_)) => {
                self.problem(Kind::CompileTime, node, "run-time-assert");
            }
            // The autotuner skips a configuration that fails. In code that no launch is known to reach, a false
            // assertion is how a function says "no".
            Some(Value::Constant(constant))
                if constant.truth() == Some(false)
                    && self.frame.is_certain
                    && self.launch.is_some()
                    && !self.is_tuned() =>
            {
                self.problem(Kind::CompileTime, node, "false-assert");
            }
            _ => {}
        }
        Value::Unknown
    }

    fn program_id(&mut self, name: &str, call: &Call<'a>) -> Tensor {
        let mut id = Tensor::scalar(Dtype::I32);
        match call
            .value(0, "axis")
            .as_int()
            .map(|axis| (axis, u8::try_from(axis)))
        {
            Some((_, Ok(axis @ 0..=2))) if name == "program_id" => {
                id.origin.index = Index::Program(axis)
            }
            Some((0..=2, _)) | None => {}
            Some((axis, _)) => {
                self.emit(Kind::Axis, call.node)
                    .with("callee", name)
                    .with("axis", axis)
                    .with("rank", 3);
            }
        }
        id
    }

    pub(super) fn require_constant(&mut self, callee: &str, node: &Expr, value: &Value) {
        let problem = match value {
            Value::Tensor(tensor) if tensor.origin.was_constant => "local",
            Value::Tensor(_) | Value::Parameter(_) => "run-time",
            Value::Constant(Constant::Float(_)) => "float",
            _ => return,
        };
        self.problem(Kind::NotConstexpr, node, problem)
            .with("callee", callee);
    }

    fn arange(&mut self, call: &Call<'a>) -> Tensor {
        let bounds = [call.get(0, "start"), call.get(1, "end")];
        bounds
            .iter()
            .flatten()
            .for_each(|(node, value)| self.require_constant("arange", node, value));
        let [start, end] = bounds.map(|bound| bound?.1.as_int());
        let length = start
            .zip(end)
            .and_then(|(start, end)| end.checked_sub(start));
        let mut range = Tensor::number(
            Some(Dtype::I32),
            self.new_block("arange", call.node, &[length]),
        );
        range.origin.index = Index::Range;
        range.origin.tail = span(call.node).start.try_into().ok();
        range
    }

    fn new_shape(&mut self, callee: &str, node: &'a Expr, shape: &Value<'a>) -> Option<Shape> {
        let Value::Tuple(sizes) = shape else {
            if matches!(shape, Value::Constant(Constant::Int(_)) | Value::Tensor(_)) {
                self.problem(Kind::NotConstexpr, node, "not-a-tuple")
                    .with("callee", callee);
            }
            return None;
        };
        let nodes = python::elements(node).unwrap_or_default();
        sizes.iter().enumerate().for_each(|(axis, size)| {
            self.require_constant(callee, nodes.get(axis).unwrap_or(node), size)
        });
        let sizes: Vec<_> = sizes.iter().map(Value::as_int).collect();
        self.new_block(callee, node, &sizes)
    }

    /// Reports an unusual shape. One that no compiler takes becomes unknown, so that nothing else is blamed for it.
    fn new_block(
        &mut self,
        callee: &str,
        node: &impl Ranged,
        sizes: &[Option<i64>],
    ) -> Option<Shape> {
        const ORDINARY: i64 = 1 << 14;
        const LARGEST: i64 = 1 << 20;
        let is_power_of_two = sizes.iter().flatten().all(|size| size.count_ones() == 1);
        let elements = sizes
            .iter()
            .try_fold(1_i64, |product, size| product.checked_mul((*size)?));
        if !is_power_of_two || elements > Some(ORDINARY) {
            let shape = crate::text::list(
                sizes
                    .iter()
                    .map(|size| size.map_or("?".to_owned(), |size| size.to_string())),
            );
            let site = self
                .emit(Kind::Block, node)
                .with("callee", callee)
                .with("shape", format!("[{shape}]"));
            site.with("elements", elements)
                .with("power_of_two", is_power_of_two);
        }
        Shape::new(
            sizes
                .iter()
                .map(|size| size.filter(|_| elements <= Some(LARGEST))),
        )
    }

    fn cast(&mut self, call: &Call<'a>) -> Tensor {
        let input = call.value(0, "input").to_tensor();
        let is_bitcast = call.value(3, "bitcast").as_int() == Some(1);
        let dtype = if is_bitcast {
            call.value(1, "dtype").as_dtype()
        } else {
            self.dtype(call.get(1, "dtype"))
        };
        if is_bitcast
            && input
                .dtype()
                .and_then(Dtype::bits)
                .zip(dtype.and_then(Dtype::bits))
                .is_some_and(|(from, to)| from != to)
        {
            self.operands(
                Kind::OperandType,
                span(call.node),
                "bitcast",
                input,
                Tensor::number(dtype, None),
            );
        }
        // An unknown type may be a pointer type, unless what is cast is plainly data.
        let is_number = dtype.is_some() || input.dtype().is_some_and(Dtype::is_float);
        let mut result = Tensor {
            element: if is_number {
                Element::Number(dtype)
            } else {
                Element::Unknown
            },
            ..input
        };
        (result.origin.base, result.origin.was_constant) = (None, false);
        result
    }

    pub(super) fn elementwise(
        &mut self,
        name: &str,
        call: &Call<'a>,
        left: &Value<'a>,
        right: &Value<'a>,
    ) -> Tensor {
        let (a, b) = (left.to_tensor(), right.to_tensor());
        // Versions differ on whether a Python number or a `bf16` operand widens the result here.
        let dtype = arithmetic_type(left, Operator::Add, right).and_then(|dtype| {
            if dtype.bits() < Some(32) {
                dtype.join(if dtype.is_float() {
                    Dtype::F32
                } else {
                    Dtype::I32
                })
            } else {
                Some(dtype)
            }
        });
        derived(
            a.join(b),
            dtype,
            self.broadcast(span(call.node), name, a, b),
        )
    }

    fn select(&mut self, call: &Call<'a>) -> Tensor {
        let (left, right) = (call.value(1, "x"), call.value(2, "y"));
        let (a, b) = (left.to_tensor(), right.to_tensor());
        self.pointer_select(a, b, span(call.node));
        let mut result = self.elementwise("where", call, &left, &right);
        if !matches!(
            (a.element, b.element),
            (Element::Number(_), _) | (_, Element::Number(_))
        ) {
            result.element = a.join(b).element;
        }
        result.shape = self.broadcast(
            span(call.node),
            "where",
            call.value(0, "condition").to_tensor(),
            result,
        );
        result
    }

    fn reduce(&mut self, name: &str, call: &Call<'a>) -> Value<'a> {
        let input = call.value(0, "input").to_tensor();
        let is_scan = name.starts_with("cum");
        if input.origin.is_zero_padded && matches!(name, "max" | "min") && self.frame.is_certain {
            self.emit(Kind::PaddedReduction, call.node)
                .with("callee", name);
        }
        if is_scan && input.dtype() == Some(Dtype::BOOL) {
            self.emit(Kind::MathType, call.node)
                .with("callee", name)
                .with("dtype", "int1");
        }
        let axis = call.given(1, "axis").map(|(_, axis)| axis);
        if axis.is_some_and(|axis| !self.check_axis(name, call, axis, input)) {
            return Value::Unknown;
        }
        let (indices, keep) = match name {
            "max" | "min" => (call.given(2, "return_indices"), call.given(4, "keep_dims")),
            "argmax" | "argmin" => (None, call.given(3, "keep_dims")),
            _ => (None, call.given(2, "keep_dims")),
        };
        let flag = |argument: Option<(&Expr, &Value)>| {
            argument.map_or(Some(false), |(_, value)| value.constant()?.truth())
        };
        if flag(indices) != Some(false) {
            return Value::Unknown;
        }
        let shape = match (axis, flag(keep)) {
            _ if is_scan => input.shape,
            (None, Some(false)) => Some(Shape::SCALAR),
            (Some(axis), Some(keeps)) => input
                .shape
                .zip(axis.as_int())
                .and_then(|(shape, axis)| shape.reduced(axis, keeps.then_some(1))),
            _ => None,
        };
        let dtype = match input.dtype() {
            _ if name.starts_with("arg") => Some(Dtype::I32),
            _ if call.keyword("dtype").is_some() => None,
            // Narrow types are widened, in ways that differ between versions.
            Some(dtype) if dtype.bits() < Some(32) => Some(if dtype.is_float() {
                Dtype::SOME_FLOAT
            } else {
                Dtype::SOME_INT
            }),
            dtype => dtype,
        };
        Value::Tensor(derived(input, dtype, shape))
    }

    /// Reports an axis that `input` cannot have, and says whether all is well.
    fn check_axis(&mut self, callee: &str, call: &Call<'a>, axis: &Value, input: Tensor) -> bool {
        let rank = input.shape.map(Shape::rank);
        let site = match *axis {
            Value::Tensor(_) | Value::Constant(Constant::Float(_)) => {
                self.emit(Kind::Axis, call.node).with("axis", "tensor")
            }
            Value::Constant(Constant::Int(Some(axis)))
                if rank.is_some_and(|rank| position(axis, rank).is_none()) =>
            {
                self.emit(Kind::Axis, call.node).with("axis", axis)
            }
            _ => return true,
        };
        site.with("callee", callee).with("rank", rank);
        false
    }

    fn dot(&mut self, call: &Call<'a>) -> Tensor {
        let (left, right) = (
            call.value(0, "input").to_tensor(),
            call.value(1, "other").to_tensor(),
        );
        let (rows, inner, columns) = (
            matrix_size(left, 1),
            matrix_size(left, 0),
            matrix_size(right, 0),
        );
        let out_dtype = call.get(6, "out_dtype").map(|(_, dtype)| dtype);
        let problem = dot_problem(left, right, out_dtype.and_then(Value::as_dtype));
        let precision = match (
            call.value(3, "input_precision"),
            call.value(4, "allow_tf32").as_int(),
        ) {
            (Value::Constant(Constant::Str(precision)), _) => precision,
            (_, Some(1)) => "tf32",
            _ => "",
        };
        if !problem.is_empty() || !precision.is_empty() || rows.or(columns).or(inner).is_some() {
            let operand_bytes = left
                .bytes()
                .zip(right.bytes())
                .and_then(|(a, b)| a.checked_add(b));
            let is_tuned = self.is_tuned();
            self.problem(Kind::Dot, call.node, problem)
                .with("left", left.to_string())
                .with("right", right.to_string())
                .with("dtype", left.dtype().and_then(Dtype::exact))
                .with("m", rows)
                .with("n", columns)
                .with("k", inner)
                .with("precision", precision)
                .with("operand_bytes", operand_bytes)
                .with("tuned", is_tuned);
        }
        let dtype = match (left.dtype(), out_dtype) {
            (Some(Dtype::Float(16 | 32) | Dtype::Bfloat), None)
                if call.given(2, "acc").is_none() =>
            {
                Some(Dtype::F32)
            }
            (Some(dtype), _) if dtype.is_float() => Some(Dtype::SOME_FLOAT),
            _ => None,
        };
        let are_matrices = [left, right]
            .iter()
            .all(|operand| operand.shape.map(Shape::rank) == Some(2));
        derived(
            left.join(right),
            dtype,
            Shape::new([rows, columns]).filter(|_| are_matrices && problem.is_empty()),
        )
    }

    fn reshape(&mut self, name: &str, call: &Call<'a>, input: Option<Shape>) -> Option<Shape> {
        let rest: Vec<Value> = match (call.get(1, "shape"), call.positional.len()) {
            (Some((_, Value::Tuple(sizes))), _) => sizes.to_vec(),
            (Some((_, Value::Unknown | Value::Constant(Constant::Unknown))), ..=2) => return None,
            _ => call
                .positional
                .iter()
                .skip(1)
                .map(|(_, value)| value.clone())
                .collect(),
        };
        match name {
            "trans" if rest.is_empty() && call.keyword("dims").is_none() => {
                let input = input?;
                if input.rank() < 2 {
                    self.mismatch(span(call.node), name, input, input);
                }
                Shape::new(input.sizes().rev()).filter(|_| input.rank() == 2)
            }
            "trans" => None,
            "expand_dims" => {
                let mut sizes: Vec<_> = input?.sizes().collect();
                sizes.insert(
                    position(call.value(1, "axis").as_int()?, sizes.len() + 1)?,
                    Some(1),
                );
                Shape::new(sizes)
            }
            _ => {
                for size in &rest {
                    self.require_constant(name, &call.node.func, size);
                }
                let shape =
                    Shape::new(rest.iter().map(Value::as_int)).filter(|_| !rest.is_empty())?;
                let is_inferred = rest.iter().any(|size| size.as_int() == Some(-1));
                let changes = input
                    .and_then(Shape::elements)
                    .zip(shape.elements())
                    .is_some_and(|(before, after)| before != after);
                if is_inferred || changes && name != "broadcast_to" {
                    self.mismatch(span(call.node), "reshape", input.unwrap_or(shape), shape);
                }
                Some(shape)
            }
        }
    }
}

/// The size of a matrix along an axis counted from the last.
fn matrix_size(matrix: Tensor, axis: usize) -> Option<i64> {
    matrix
        .block()
        .filter(|shape| shape.rank() > 1)?
        .size_from_end(axis)
}

/// What is wrong with a `tl.dot`, or an empty string.
fn dot_problem(left: Tensor, right: Tensor, out_dtype: Option<Dtype>) -> &'static str {
    match (left.shape.map(Shape::rank), right.shape.map(Shape::rank)) {
        (Some(..2), _) | (_, Some(..2)) => return "rank",
        (Some(a), Some(b)) if a != b => return "rank",
        _ => {}
    }
    if matrix_size(left, 0)
        .zip(matrix_size(right, 1))
        .is_some_and(|(a, b)| a != b)
    {
        return "inner";
    }
    match (left.dtype(), right.dtype()) {
        (Some(a), Some(b)) if a.differs(b) => "dtype",
        (Some(Dtype::Int(16..)), _) => "integer",
        _ if out_dtype == Some(Dtype::Bfloat) => "out-dtype",
        _ => "",
    }
}
