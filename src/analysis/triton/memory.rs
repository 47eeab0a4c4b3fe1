//! Loads, stores and atomics: their masks and options, and how much on-chip memory they need.

use super::call::Call;
use super::interpreter::Interpreter;
use super::types::{Dtype, Element, Index, Shape, Tensor};
use super::value::{Constant, Value};
use crate::analysis::Kind;
use crate::analysis::python::{self, span};
use crate::target::Platforms;

/// The bit of `Origin::loaded_from` that every load sets.
const ANY_MEMORY: u64 = 1 << 63;

impl<'a> Interpreter<'_, 'a, '_> {
    pub(super) fn load(&mut self, call: &Call<'a>) -> Value<'a> {
        let pointer = self.pointer("load", call, 1);
        let (mask, other) = (call.given(1, "mask"), call.given(2, "other"));
        if let Some((node, value)) = other
            && *value != Value::Unknown
            && !pointer.is_block_pointer()
            && call
                .get(1, "mask")
                .is_none_or(|(mask, _)| mask.is_none_literal_expr())
        {
            self.problem(Kind::MemoryOption, node, "other-without-mask")
                .with("value", "other");
        }
        // A mask can widen a block of pointers.
        let shape = match mask {
            Some((_, mask)) if pointer.block().is_some() => pointer
                .shape
                .zip(mask.to_tensor().shape)
                .and_then(|(a, b)| a.broadcast(b)),
            _ if pointer.element == Element::Unknown
                && pointer.origin.base.is_none()
                && pointer.block().is_none() =>
            {
                None
            }
            _ => pointer.shape,
        };
        if let Some((_, other)) = other {
            self.fits(
                call,
                "other",
                other.to_tensor(),
                Tensor { shape, ..pointer },
            );
        }
        let mut loaded = Tensor::number(pointee(pointer), shape);
        // What the kernel has stored itself is the same in every run.
        loaded.origin.loaded_from = ANY_MEMORY | memory_bit(pointer) & !self.frame.stored_to;
        let is_zero = other
            .is_none_or(|(_, other)| other.constant().and_then(Constant::truth) == Some(false));
        let is_masked = mask.is_some_and(|(_, mask)| !matches!(mask, Value::Tuple(_)));
        loaded.origin.is_zero_padded =
            is_masked && is_zero && loaded.dtype().is_none_or(Dtype::is_float);
        self.access("load", call, pointer, loaded);
        Value::Tensor(loaded)
    }

    pub(super) fn store(&mut self, call: &Call<'a>) -> Value<'a> {
        let (pointer, value) = (
            self.pointer("store", call, 2),
            call.value(1, "value").to_tensor(),
        );
        if pointer.is_block_pointer() {
            if pointee(pointer)
                .zip(value.dtype())
                .is_some_and(|(a, b)| a.differs(b))
            {
                self.problem(Kind::BlockPointer, call.node, "stored-type");
            }
        } else {
            self.fits(call, "value", value, pointer);
        }
        self.access(
            "store",
            call,
            pointer,
            Tensor::number(pointee(pointer), pointer.shape),
        );
        if value.origin.loaded_from & memory_bit(pointer) != 0 {
            self.repeated_update(call, pointer, false);
        }
        self.frame.stored_to |= memory_bit(pointer);
        Value::Unknown
    }

    pub(super) fn atomic(&mut self, name: &str, call: &Call<'a>) -> Value<'a> {
        if !matches!(
            name,
            "atomic_add" | "atomic_max" | "atomic_min" | "atomic_xchg"
        ) {
            return Value::Unknown;
        }
        let pointer = self.pointer(name, call, 2);
        self.fits(call, "value", call.value(1, "val").to_tensor(), pointer);
        if let Some(dtype @ (Dtype::Float(16) | Dtype::Bfloat)) = pointee(pointer) {
            self.emit(Kind::MathType, call.node)
                .with("callee", name)
                .with("dtype", dtype.to_string());
        }
        if name == "atomic_add" {
            self.repeated_update(call, pointer, true);
        }
        Value::Tensor(Tensor::number(pointee(pointer), pointer.shape))
    }

    pub(super) fn make_block_pointer(&mut self, call: &Call<'a>) -> Tensor {
        if self.is_first(Kind::BlockPointer, "made") {
            self.problem(Kind::BlockPointer, &*call.node.func, "made");
        }
        if let Some((node, Value::Tuple(offsets))) = call.get(3, "offsets")
            && offsets
                .iter()
                .any(|offset| offset.to_tensor().dtype() == Some(Dtype::Int(64)))
        {
            self.problem(Kind::BlockPointer, node, "wide-offset");
        }
        let shape = match call.get(4, "block_shape") {
            Some((node, Value::Tuple(sizes))) => {
                for size in sizes.iter() {
                    self.require_constant("make_block_ptr", node, size);
                }
                Shape::new(sizes.iter().map(Value::as_int))
            }
            _ => None,
        };
        let base = call.value(0, "base").to_tensor();
        let mut pointer = Tensor {
            element: Element::BlockPointer(pointee(base)),
            shape,
            ..Tensor::default()
        };
        pointer.origin.base = base.origin.base;
        pointer
    }

    /// Checks what loads, stores and atomics have in common, and gives the pointer.
    fn pointer(&mut self, operation: &str, call: &Call<'a>, mask_position: usize) -> Tensor {
        let Some((node, pointer)) = call.get(0, "pointer") else {
            return Tensor::default();
        };
        let (pointer, mask) = (
            pointer.tensor().unwrap_or_default(),
            call.given(mask_position, "mask"),
        );
        if let Element::Number(dtype) = pointer.element
            && (dtype.is_some() || pointer.origin.loaded_from == 0)
        {
            let is_offset_by_float =
                dtype.is_some_and(Dtype::is_float) && pointer.origin.base.is_some();
            let problem = if is_offset_by_float {
                "float-offset"
            } else {
                "not-a-pointer"
            };
            self.problem(Kind::PointerArithmetic, node, problem);
            return Tensor::default();
        }
        let checks_boundary = call
            .keyword("boundary_check")
            .is_some_and(|(_, axes)| matches!(axes, Value::Tuple(axes) if !axes.is_empty()));
        match mask {
            Some((node, Value::Tensor(_))) if pointer.is_block_pointer() => {
                self.problem(Kind::BlockPointer, node, "mask");
            }
            _ if checks_boundary
                && !pointer.is_block_pointer()
                && (pointer.is_pointer() || pointer.block().is_some()) =>
            {
                self.problem(Kind::BlockPointer, call.node, "plain-boundary-check");
            }
            Some((_, mask)) => self.fits(call, "mask", mask.to_tensor(), pointer),
            // A mask of `None` is a decision, not an oversight.
            None if call.get(mask_position, "mask").is_some() => {}
            None => self.unmasked(operation, call, pointer),
        }
        if let Some((node, Value::Tensor(mask))) = mask
            && mask.dtype().is_some_and(|dtype| dtype.bits() > Some(1))
            && !operation.starts_with("atomic_")
        {
            self.problem(Kind::MemoryOption, node, "integer-mask")
                .with("value", mask.to_string());
        }
        self.check_cache_options(operation, call);
        pointer
    }

    fn check_cache_options(&mut self, operation: &str, call: &Call<'a>) {
        let (evictions, modifiers): (&[&str], &[&str]) = (
            &["", "evict_first", "evict_last"],
            if operation == "load" {
                &["", ".ca", ".cg", ".cv"]
            } else {
                &["", ".wb", ".cg", ".cs", ".wt"]
            },
        );
        for (option, known) in [
            ("eviction_policy", evictions),
            ("cache_modifier", modifiers),
        ] {
            if let Some((node, Value::Constant(Constant::Str(value)))) = call.keyword(option)
                && !known.contains(value)
            {
                self.problem(Kind::MemoryOption, node, option)
                    .with("value", *value);
            }
        }
    }

    /// Checks that a mask or a value can be spread over the pointers.
    fn fits(&mut self, call: &Call<'a>, argument: &'static str, value: Tensor, pointer: Tensor) {
        let Some((shape, target)) = value
            .block()
            .zip(pointer.shape)
            .filter(|_| !pointer.is_block_pointer())
        else {
            return;
        };
        if target.rank() == 0 {
            self.emit(Kind::ScalarPointer, call.node)
                .with("argument", argument)
                .with("shape", shape.to_string());
        } else if shape.exceeds(target) {
            let operation = if argument == "value" { "store" } else { "mask" };
            // Later versions widen a load's pointers to fit its mask.
            let is_load = python::last_name(&call.node.func) == Some("load");
            let is_widened = is_load && argument == "mask" && shape.broadcast(target).is_some();
            let on = if is_widened {
                Platforms::TRITON_3_2
            } else {
                Platforms::ALL
            };
            self.mismatch(span(call.node), operation, shape, target)
                .only_on(on);
        }
    }

    fn unmasked(&mut self, operation: &str, call: &Call<'a>, pointer: Tensor) {
        if let (Index::Tile(axis), Some((_, specialization))) = (pointer.origin.index, &self.launch)
            && let Some(is_certain) = specialization.rounded[usize::from(axis)]
            && self.frame.is_certain
            && self.frame.branches == 0
        {
            self.emit(Kind::UnmaskedTail, call.node)
                .with("operation", operation)
                .with("certain", is_certain);
        }
    }

    fn repeated_update(&mut self, call: &Call<'a>, pointer: Tensor, is_atomic: bool) {
        if let (Some((kernel, _)), Some(name)) = (&self.launch, self.base_name(pointer))
            && kernel.tuning.has_trials
            && kernel
                .tuning
                .restored
                .as_ref()
                .is_some_and(|restored| !restored.contains(&name))
            && self.is_first(Kind::AutotuneEffect, name)
        {
            self.emit(Kind::AutotuneEffect, call.node)
                .with("name", name)
                .with("atomic", is_atomic);
        }
    }

    fn access(&mut self, operation: &str, call: &Call<'a>, pointer: Tensor, data: Tensor) {
        self.check_dtype(call.node, data.dtype());
        if !self.frame.has_dot && self.sites.wants(Kind::BufferUse) {
            self.occupy_buffer(span(call.node), data, operation == "load");
        }
        let elements = data.shape.and_then(Shape::elements);
        if self.sites.wants(Kind::Access) && (data.dtype().is_some() || elements > Some(1)) {
            let site = self
                .emit(Kind::Access, call.node)
                .with("operation", operation)
                .with("dtype", data.dtype().and_then(Dtype::exact));
            site.with("shape", data.shape.map(|shape| shape.to_string()))
                .with("rank", data.shape.map(Shape::rank))
                .with("elements", elements);
        }
        if let Some(length) = data
            .block()
            .filter(|shape| shape.rank() > 1)
            .and_then(|shape| shape.size_from_end(0))
            && let (Some(bytes), Some(start)) =
                (data.dtype().and_then(Dtype::bytes), pointer.origin.tail)
            && length > 1
            && self.sites.wants(Kind::TailAxis)
        {
            let start = start as usize;
            let end = self.module.source[start..]
                .find([')', '\n'])
                .map_or(start, |length| start + length + 1);
            let has_dot = self.frame.has_dot;
            self.emit_at(Kind::TailAxis, start..end)
                .with("bytes", bytes * length)
                .with("with_dot", has_dot);
        }
    }
}

/// The bit of `Origin::loaded_from` for the parameter that a pointer is based on, or none.
fn memory_bit(pointer: Tensor) -> u64 {
    pointer
        .origin
        .base
        .and_then(|base| 1_u64.checked_shl(base.into()))
        .unwrap_or(0)
        & !ANY_MEMORY
}

fn pointee(pointer: Tensor) -> Option<Dtype> {
    if let Element::Pointer(dtype) | Element::BlockPointer(dtype) = pointer.element {
        dtype
    } else {
        None
    }
}
