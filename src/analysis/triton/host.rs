//! The little that can be known of host code without running it: constants, and the types of torch tensors.

use std::rc::Rc;

use super::api;
use super::types::{Dtype, Element, Shape, Tensor};
use super::value::{Constant, Value, fold_call};
use crate::analysis::python::ast::{self, Expr};
use crate::analysis::python::{self, Binding, Module, ScopeId};

/// Names are followed afresh at each use, so this bounds the work on code that doubles with every line.
const STEP_LIMIT: u32 = 200;

/// Evaluates a host expression. A torch tensor is a pointer, as the kernel would receive it.
pub(super) fn evaluate<'a>(module: &Module<'a>, expression: &'a Expr, scope: ScopeId) -> Value<'a> {
    Host { module, steps: 0 }.evaluate(expression, scope)
}

/// What a dotted name stands for.
pub(super) fn imported<'a>(path: &Rc<str>) -> Value<'a> {
    match path.strip_prefix("triton.language") {
        Some("") => Value::Language(&api::ROOT),
        Some(name) => api::find(&name[1..]).map_or(Value::Unknown, member),
        None => Value::Foreign(path.clone()),
    }
}

pub(super) fn member<'a>(member: &'static api::Member) -> Value<'a> {
    if member.kind == "dtype" {
        Value::Constant(Constant::Dtype(Dtype::named(member.last())))
    } else {
        Value::Language(member)
    }
}

struct Host<'m, 'a> {
    module: &'m Module<'a>,
    steps: u32,
}

impl<'a> Host<'_, 'a> {
    fn evaluate(&mut self, expression: &'a Expr, scope: ScopeId) -> Value<'a> {
        self.steps += 1;
        if self.steps > STEP_LIMIT {
            return Value::Unknown;
        }
        match expression {
            Expr::Name(name) => match self.module.lookup(&name.id, scope) {
                Some((Binding::Import(path), _)) => imported(path),
                Some((Binding::Function(index), _)) => Value::Function(*index),
                Some((Binding::Assigned { value, part, .. }, scope)) => {
                    match (self.evaluate(value, scope), part) {
                        (value, None) => value,
                        (Value::Tuple(parts), Some(part)) => {
                            parts.get(*part).cloned().unwrap_or_default()
                        }
                        _ if python::last_name(value) == Some("shape") => Value::int(None),
                        _ => Value::Unknown,
                    }
                }
                Some((Binding::Other, _)) => Value::Unknown,
                None => Value::Builtin(&name.id),
            },
            Expr::Attribute(attribute) => match self.module.dotted(expression, scope) {
                Some(path) => imported(&path.into()),
                None if attribute.attr.as_str() == "ndim" => Value::int(None),
                None => Value::Unknown,
            },
            Expr::Subscript(subscript) if python::last_name(&subscript.value) == Some("shape") => {
                if subscript.slice.is_slice_expr() {
                    Value::Unknown
                } else {
                    Value::int(None)
                }
            }
            Expr::Tuple(ast::ExprTuple { elts, .. }) | Expr::List(ast::ExprList { elts, .. }) => {
                if elts.iter().any(Expr::is_starred_expr) {
                    return Value::Unknown;
                }
                Value::Tuple(
                    elts.iter()
                        .map(|element| self.evaluate(element, scope))
                        .collect(),
                )
            }
            Expr::UnaryOp(unary) => self
                .evaluate(&unary.operand, scope)
                .constant()
                .map_or(Value::Unknown, |value| {
                    Value::Constant(value.unary(unary.op))
                }),
            Expr::BinOp(binary) => match (
                self.evaluate(&binary.left, scope),
                self.evaluate(&binary.right, scope),
            ) {
                (Value::Constant(left), Value::Constant(right)) => {
                    Value::Constant(left.binary(binary.op, right))
                }
                _ => Value::Unknown,
            },
            Expr::If(choice) => self
                .evaluate(&choice.body, scope)
                .join(&self.evaluate(&choice.orelse, scope)),
            Expr::Call(call) => self.call(call, scope),
            _ => Value::literal(expression).unwrap_or_default(),
        }
    }

    fn call(&mut self, call: &'a ast::ExprCall, scope: ScopeId) -> Value<'a> {
        let name = python::last_name(&call.func).unwrap_or_default();
        match self.evaluate(&call.func, scope) {
            Value::Language(member) if member.name == "constexpr" => {
                let wrapped = call
                    .arguments
                    .args
                    .first()
                    .map(|argument| self.evaluate(argument, scope));
                match wrapped {
                    Some(value @ (Value::Constant(_) | Value::Tuple(_))) => value,
                    _ => Value::Constant(Constant::Unknown),
                }
            }
            Value::Foreign(path) if path.strip_prefix("torch.") == Some(name) => {
                self.make_tensor(name, call, scope)
            }
            Value::Foreign(path) if !path.starts_with("triton.") => Value::Unknown,
            Value::Foreign(_) | Value::Builtin(_) => {
                let arguments: Vec<_> = call
                    .arguments
                    .args
                    .iter()
                    .map(|argument| self.evaluate(argument, scope).constant())
                    .collect();
                match (name, arguments.iter().copied().collect::<Option<Vec<_>>>()) {
                    (_, Some(arguments))
                        if arguments
                            .iter()
                            .all(|argument| *argument != Constant::Number) =>
                    {
                        fold_call(name, &arguments).map_or(Value::Unknown, Value::Constant)
                    }
                    ("cdiv" | "next_power_of_2" | "len" | "int", _) => Value::int(None),
                    _ => Value::Unknown,
                }
            }
            _ => match &*call.func {
                Expr::Attribute(method) => self.method(name, &method.value, &call.arguments, scope),
                _ => Value::Unknown,
            },
        }
    }

    fn make_tensor(&mut self, name: &str, call: &'a ast::ExprCall, scope: ScopeId) -> Value<'a> {
        let default = match name {
            "empty" | "zeros" | "ones" | "rand" | "randn" => {
                Some(Dtype::F32).filter(|_| !self.module.holds(None, "set_default_"))
            }
            "randint" | "randperm" => Some(Dtype::Int(64)),
            "full" | "arange" | "tensor" | "empty_strided" => None,
            _ if name.ends_with("_like") => call
                .arguments
                .args
                .first()
                .and_then(|like| pointee(&self.evaluate(like, scope))),
            _ => return Value::Unknown,
        };
        match call.arguments.find_keyword("dtype") {
            Some(keyword) => pointer(self.dtype(&keyword.value, scope)),
            // `**options` may hold a dtype.
            None if call
                .arguments
                .keywords
                .iter()
                .any(|keyword| keyword.arg.is_none()) =>
            {
                pointer(None)
            }
            None => pointer(default),
        }
    }

    fn method(
        &mut self,
        name: &str,
        receiver: &'a Expr,
        arguments: &'a ast::Arguments,
        scope: ScopeId,
    ) -> Value<'a> {
        match name {
            "numel" | "nelement" | "dim" | "element_size" => Value::int(None),
            "stride" | "size" if !arguments.is_empty() => Value::int(None),
            "contiguous" | "cuda" | "npu" | "clone" | "detach" | "flatten" | "reshape" | "t"
            | "transpose" => pointer(pointee(&self.evaluate(receiver, scope))),
            "half" | "float" | "double" | "long" | "bfloat16" => pointer(Dtype::named(name)),
            "to" => {
                let mut values = arguments
                    .args
                    .iter()
                    .chain(arguments.keywords.iter().map(|keyword| &keyword.value));
                if values.clone().all(Expr::is_string_literal_expr) {
                    return pointer(pointee(&self.evaluate(receiver, scope)));
                }
                pointer(values.find_map(|value| self.dtype(value, scope)))
            }
            _ => Value::Unknown,
        }
    }

    fn dtype(&mut self, expression: &'a Expr, scope: ScopeId) -> Option<Dtype> {
        match (expression, self.evaluate(expression, scope)) {
            // Triton reads a tensor of `torch.bool` as bytes on some versions and as bits on others.
            (_, Value::Foreign(path)) => Dtype::named(path.strip_prefix("torch.")?).map(|dtype| {
                if dtype == Dtype::BOOL {
                    Dtype::SOME_INT
                } else {
                    dtype
                }
            }),
            (Expr::Attribute(attribute), _) if attribute.attr.as_str() == "dtype" => {
                pointee(&self.evaluate(&attribute.value, scope))
            }
            _ => None,
        }
    }
}

fn pointer<'a>(dtype: Option<Dtype>) -> Value<'a> {
    Value::Tensor(Tensor {
        element: Element::Pointer(dtype),
        shape: Some(Shape::SCALAR),
        ..Tensor::default()
    })
}

fn pointee(value: &Value) -> Option<Dtype> {
    if let Element::Pointer(dtype) = value.tensor()?.element {
        dtype
    } else {
        None
    }
}
