//! Methods of tensors, each of which is a function of `triton.language` under another spelling.

use super::Interpreter;
use super::arguments::{Argument, Call};
use crate::analysis::Kind;
use crate::analysis::python::ast::{self, Expr};
use crate::analysis::triton::api;
use crate::analysis::triton::constant::Constant;
use crate::analysis::triton::value::Value;
use crate::target::Platforms;

/// Methods of torch tensors and their like. No tuple or descriptor that a parameter might be has them.
const ARRAY_METHODS: &[&str] = &[
    "astype",
    "contiguous",
    "data_ptr",
    "dim",
    "float",
    "half",
    "long",
    "size",
    "stride",
    "unsqueeze",
];

/// Jit functions of the standard library, which in Triton 3.2 are methods in name only.
const JIT_METHODS: &[&str] = &[
    "argmax", "argmin", "cumprod", "cumsum", "flip", "max", "min", "ravel", "sigmoid", "softmax",
    "sort", "sum",
];

impl<'a> Interpreter<'_, 'a, '_> {
    pub(super) fn method(
        &mut self,
        method: &'a ast::ExprAttribute,
        receiver: Value<'a>,
        mut call: Call<'a>,
    ) -> Value<'a> {
        let name = method.attr.as_str();
        if name == "to" {
            self.check_cast_receiver(method, &receiver);
        }
        if matches!(receiver, Value::Parameter(_)) && ARRAY_METHODS.contains(&name) {
            self.check_tensor_attribute(method);
        }
        let is_of_tensor = match receiver {
            Value::Tensor(_) => true,
            // A descriptor has a `load` and a `store` too, but only a tensor has `to`.
            Value::Parameter(_) | Value::Unknown => name == "to",
            _ => false,
        };
        if !is_of_tensor {
            return Value::Unknown;
        }
        // A name that tensors lack was reported when the attribute was read.
        let Some(member) = api::tensor_member(name) else {
            return Value::Unknown;
        };
        if JIT_METHODS.contains(&name) && self.platforms().meets(Platforms::TRITON_3_2) {
            self.missing_attribute(&method.attr, name, "tensor")
                .only_on(Platforms::TRITON_3_2);
        }
        if !self.check_member_call(member, call.node) {
            return Value::Unknown;
        }
        let receiver = Argument {
            node: &method.value,
            value: receiver,
        };
        call.positional.insert(0, receiver);
        match api::find(if name == "to" { "cast" } else { name }) {
            Some(function) => self.language(function, &call),
            None => Value::Unknown,
        }
    }

    /// Reports `.to()` on what is, or may become, a Python number.
    fn check_cast_receiver(&mut self, method: &'a ast::ExprAttribute, receiver: &Value<'a>) {
        if let Value::Constant(Constant::Int(_) | Constant::Float(_) | Constant::Number) = receiver
        {
            self.missing_attribute(&method.attr, "to", "constant");
        }
        // The launcher makes a constant of an integer argument that is 1.
        if let Expr::Name(name) = &*method.value
            && let Some(Constant::Int(passed @ (None | Some(1)))) = self.passed(&name.id, receiver)
            && self.kernel.specializes()
        {
            self.emit(Kind::SpecializedCast, method)
                .with("name", name.id.as_str())
                .with("passed_one", passed.is_some());
        }
    }

    /// What the launch passes for a run-time parameter that still has its first value.
    fn passed(&self, name: &str, current: &Value<'a>) -> Option<Constant<'a>> {
        // A helper's parameters are not those of the launch.
        if !self.context.is_kernel {
            return None;
        }
        let specialization = self.context.launch?.specialization;
        let position = self.kernel.signature.position(name)?;
        let is_unchanged = *current == specialization.parameter(self.kernel, position);
        if self.kernel.parameters[position].is_constexpr || !is_unchanged {
            return None;
        }
        specialization.arguments[position].constant()
    }
}
