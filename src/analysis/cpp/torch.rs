//! torch's C++ API: which calls give tensors, and what is known of a tensor's `data_ptr`.

use super::call::Call;
use super::syntax::Node;
use super::types::Type;
use super::value::{Memory, Value, source};
use super::walker::{Storage, Walker};
use crate::analysis::Kind;

const TENSOR: Type = Type {
    name: "at::Tensor",
    pointers: 0,
};

/// The values and indices that `max` and `sort` give. Python names them; C++ does not.
pub(super) const TUPLE: Type = Type {
    name: "std::tuple<at::Tensor, at::Tensor>",
    pointers: 0,
};

/// What a function of `torch::` or `at::`, or a tensor's method, returns. `arguments` are those after the tensor.
pub(super) fn result_type<'a>(name: &str, arguments: &[Value]) -> Option<Type<'a>> {
    let has_dimension = arguments
        .first()
        .and_then(|first| first.kind)
        .is_some_and(Type::is_integer);
    match name.trim_end_matches("_like") {
        "empty" | "zeros" | "ones" | "full" | "rand" | "randn" | "contiguous" | "clone"
        | "view" | "reshape" | "to" => Some(TENSOR),
        "numel" | "size" | "stride" | "dim" => Some(Type::named("int64_t")),
        "max" | "min" if has_dimension => Some(TUPLE),
        "sort" | "topk" => Some(TUPLE),
        _ => None,
    }
}

impl<'a> Walker<'_, 'a, '_> {
    /// Whether a tensor or a pointer of this name is handed to a kernel, and so lies on the device.
    pub(super) fn is_launched(&self, name: &str) -> bool {
        self.body.survey.launched.contains(name) && !self.body.code.mentions(&["pin", "cpu", "CPU"])
    }

    pub(super) fn data_pointer(&mut self, call: &Call<'a>, tensor: Node<'a>) -> Value<'a> {
        let name = self.text(tensor);
        let is_argument = self
            .variable(tensor)
            .is_some_and(|index| self.variables[index].storage == Storage::Parameter);
        if let Some(function) = self
            .body
            .function
            .filter(|_| is_argument && !self.unit.build.is_made_contiguous)
        {
            // A caller in the same file may have seen to the layout.
            let code = if self.unit.outline.is_called(function.name) {
                &self.unit.code
            } else {
                &self.body.code
            };
            if !code.mentions(&["contiguous", "CONTIGUOUS", "CHECK_INPUT", ".stride"]) {
                let is_strided = self.is_strided_argument(name);
                self.emit(Kind::DataPointer, call.node.byte_range())
                    .with("name", name)
                    .with("strided", is_strided);
            }
        }
        Value {
            kind: self
                .resolve(call.template)
                .filter(|kind| kind.is_known())
                .map(|kind| kind.behind(1)),
            memory: self.is_launched(name).then_some(Memory::Device),
            sources: source::OPAQUE | source::TENSOR,
            ..self.opaque(call.node)
        }
    }

    fn is_strided_argument(&self, name: &str) -> bool {
        let Some(function) = self.body.function else {
            return false;
        };
        let position = function
            .parameters
            .iter()
            .position(|parameter| self.parameter_name(*parameter) == Some(name));
        position
            .is_some_and(|position| self.unit.build.strided.contains(&(function.name, position)))
    }
}
