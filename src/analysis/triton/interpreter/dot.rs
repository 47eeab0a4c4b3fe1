//! `tl.dot`: the shapes and types that it takes, and what it gives.

use super::Interpreter;
use super::arguments::Call;
use crate::analysis::Kind;
use crate::analysis::triton::constant::Constant;
use crate::analysis::triton::dtype::Dtype;
use crate::analysis::triton::shape::Shape;
use crate::analysis::triton::tensor::Tensor;
use crate::analysis::triton::value::Value;

impl<'a> Interpreter<'_, 'a, '_> {
    pub(super) fn dot(&mut self, call: &Call<'a>) -> Tensor {
        let left = call.tensor(0, "input");
        let right = call.tensor(1, "other");
        let out_dtype = call.value(6, "out_dtype").as_dtype();
        let problem = shape_problem(left, right).or(type_problem(left, right, out_dtype));
        self.describe_dot(call, left, right, problem);

        // The shape of a batched product is not followed.
        let are_matrices = left.rank() == Some(2) && right.rank() == Some(2);
        let shape = if are_matrices && problem.is_none() {
            Shape::new([rows(left), columns(right)])
        } else {
            None
        };
        left.join(right).derive(result_type(call, left), shape)
    }

    fn describe_dot(
        &mut self,
        call: &Call<'a>,
        left: Tensor,
        right: Tensor,
        problem: Option<&'static str>,
    ) {
        let precision = precision(call);
        let known_size = rows(left).or(columns(left)).or(columns(right));
        // No rule could say anything of it.
        if problem.is_none() && precision.is_empty() && known_size.is_none() {
            return;
        }
        let is_tuned = self.is_tuned();
        let is_for_amd = self.runner.program.is_for_amd();
        self.problem(Kind::Dot, call.node, problem.unwrap_or_default())
            .with("left", left.to_string())
            .with("right", right.to_string())
            .with("dtype", left.dtype().and_then(Dtype::exact_name))
            .with("m", rows(left))
            .with("n", columns(right))
            .with("k", columns(left))
            .with("precision", precision)
            .with("operand_bytes", total_bytes(left, right))
            .with("amd", is_for_amd)
            .with("tuned", is_tuned);
    }
}

fn rows(matrix: Tensor) -> Option<i64> {
    matrix_shape(matrix)?.size_from_end(1)
}

fn columns(matrix: Tensor) -> Option<i64> {
    matrix_shape(matrix)?.size_from_end(0)
}

fn matrix_shape(matrix: Tensor) -> Option<Shape> {
    matrix.block().filter(|shape| shape.rank() > 1)
}

fn total_bytes(left: Tensor, right: Tensor) -> Option<i64> {
    left.bytes()?.checked_add(right.bytes()?)
}

/// The precision that the call asks for, or an empty string.
fn precision<'a>(call: &Call<'a>) -> &'a str {
    match call.value(3, "input_precision") {
        Value::Constant(Constant::Str(precision)) => precision,
        // This is the older spelling.
        _ if call.value(4, "allow_tf32").as_int() == Some(1) => "tf32",
        _ => "",
    }
}

fn shape_problem(left: Tensor, right: Tensor) -> Option<&'static str> {
    match (left.rank(), right.rank()) {
        // Unlike torch's, it takes no vectors.
        (Some(..2), _) | (_, Some(..2)) => Some("rank"),
        (Some(a), Some(b)) if a != b => Some("rank"),
        _ if columns(left)? != rows(right)? => Some("inner"),
        _ => None,
    }
}

fn type_problem(left: Tensor, right: Tensor, out_dtype: Option<Dtype>) -> Option<&'static str> {
    match (left.dtype(), right.dtype()) {
        (Some(a), Some(b)) if a.differs(b) => Some("dtype"),
        // The only integers that it takes have 8 bits.
        (Some(Dtype::Int(16..)), _) => Some("integer"),
        _ if out_dtype == Some(Dtype::Bfloat) => Some("out-dtype"),
        _ => None,
    }
}

fn result_type(call: &Call, left: Tensor) -> Option<Dtype> {
    // An accumulator or an `out_dtype` may be narrower.
    let accumulator = call.given(2, "acc");
    let out_dtype = call.get(6, "out_dtype");
    let has_default_type = accumulator.is_none() && out_dtype.is_none();
    match left.dtype()? {
        Dtype::F16 | Dtype::Bfloat | Dtype::F32 if has_default_type => Some(Dtype::F32),
        dtype if dtype.is_float() => Some(Dtype::SOME_FLOAT),
        _ => None,
    }
}
