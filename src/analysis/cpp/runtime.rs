//! The CUDA runtime's allocations and copies: where a pointer points, and what sizes count.

use super::call::Call;
use super::survey::is_zero;
use super::syntax::{Node, Syntax};
use super::types::Type;
use super::value::{Memory, Value, source};
use super::walker::{Storage, Walker};
use crate::analysis::Kind;

impl<'a> Walker<'_, 'a, '_> {
    pub(super) fn memory_call(&mut self, call: &Call<'a>) {
        let variable = call
            .nodes
            .first()
            .and_then(|node| self.pointer_variable(*node));
        let element = variable.and_then(|variable| self.variables[variable].value.kind?.pointee());
        let element = element.filter(|kind| kind.pointers == 0 && kind.bytes() > Some(1));
        let size = match call.name.trim_end_matches("Async") {
            name @ ("cudaMalloc" | "cudaMallocHost" | "cudaMallocManaged") => {
                let memory =
                    (name == "cudaMalloc" && !self.is_in_branch()).then_some(Memory::Device);
                if let Some(pointer) =
                    variable.filter(|pointer| self.variables[*pointer].storage == Storage::Local)
                {
                    self.variables[pointer].value.memory = memory;
                }
                1
            }
            "cudaMemcpy" => {
                self.check_direction(call);
                2
            }
            "cudaMemset" => {
                if let Some(element) = element.filter(|_| !self.is_byte_pattern(call)) {
                    self.problem(Kind::MemoryCall, call.node, "value", call.name)
                        .with("expected", element.name);
                }
                2
            }
            _ => return,
        };
        if let (Some(node), Some(element)) = (call.nodes.get(size), element)
            && self.is_element_count(*node, &call.values[size])
        {
            self.problem(Kind::MemoryCall, call.node, "count", call.name)
                .with("expected", element.name);
        }
    }

    /// Whether the value of a `cudaMemset` may be meant for each byte.
    fn is_byte_pattern(&self, call: &Call<'a>) -> bool {
        let Some((node, value)) = call.nodes.get(1).zip(call.values.get(1)) else {
            return true;
        };
        let text = self.text(*node);
        match value.constant {
            Some(byte) => {
                matches!(byte, 0 | -1 | 0x7F | 0xFF)
                    || text.starts_with("0x")
                        && (byte <= 0xFF || byte == (byte & 0xFF) * 0x0101_0101)
            }
            None if ["INT_MAX", "INT_MIN", "FLT_MAX", "INFINITY"]
                .contains(&text.trim_start_matches('-')) =>
            {
                false
            }
            None => is_zero(text) || !value.kind.is_some_and(Type::is_float),
        }
    }

    fn is_element_count(&self, node: Node, size: &Value) -> bool {
        let text = self.text(node).to_lowercase();
        // A local `size` shows what it was computed from; an argument of that name may be anything.
        let is_given =
            size.has(source::DATA) && !size.has(source::ELEMENTS) || size.constant.is_some();
        let is_named_bytes = ["byte", "pitch", "mem"]
            .iter()
            .any(|word| text.contains(word))
            || is_given && ["size", "sz"].iter().any(|word| text.contains(word));
        let is_scaled =
            size.has(source::PRODUCT) && size.modulo(2) == Some(0) && size.constant.is_none();
        let is_unclear = size.has(source::SIZEOF | source::OPAQUE | source::TOGGLE);
        let has_literal = |node: Node| {
            node.kind() == "number_literal"
                || node.parts().any(|part| part.kind() == "number_literal")
        };
        !(is_named_bytes || is_scaled || is_unclear || has_literal(node))
    }

    /// The variable in `p`, `&p` or `(void**)&p`.
    fn pointer_variable(&self, node: Node) -> Option<usize> {
        let node = node.bare();
        match node.kind() {
            "cast_expression" => self.pointer_variable(node.field("value")?),
            "pointer_expression" if node.operator() == "&" => {
                self.variable(node.field("argument")?)
            }
            "call_expression" if self.text(node).starts_with("reinterpret_cast") => {
                self.pointer_variable(node.arguments().pop()?)
            }
            _ => self.variable(node),
        }
    }

    fn check_direction(&mut self, call: &Call<'a>) {
        let Some(&kind) = call.nodes.get(3).filter(|_| !self.body.is_device) else {
            return;
        };
        let Some(stated) = self
            .text(kind)
            .strip_prefix("cudaMemcpy")
            .and_then(|rest| rest.split_once("To"))
        else {
            return;
        };
        let side = |pointer: &Value, stated: &'a str| match pointer.memory {
            Some(Memory::Device) => "Device",
            Some(Memory::Host) => "Host",
            None if self.storage_behind(pointer) == Some(Storage::Local) => "Host",
            None => stated,
        };
        let (from, to) = (
            side(&call.values[1], stated.0),
            side(&call.values[0], stated.1),
        );
        if (from, to) != stated {
            let expected = format!("cudaMemcpy{from}To{to}");
            self.problem(Kind::MemoryCall, kind, "direction", call.name)
                .with("expected", expected);
        }
    }
}
