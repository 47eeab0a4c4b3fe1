//! Accesses to memory: indices, alignment, atomics and locks, and the runtime's copies.

use super::call::Call;
use super::expression::Use;
use super::race::{Access, Event};
use super::syntax::{Node, Syntax};
use super::value::{self, Spread, Type, Value, source};
use super::walker::{Storage, Walker};
use crate::analysis::Kind;

/// A spin lock that the function has taken.
#[derive(Debug, Clone, Copy)]
pub(super) struct Lock {
    cell: u64,
    has_unfenced_store: bool,
}

impl<'a> Walker<'_, 'a, '_> {
    /// The element that `pointer[indices]` names, or `*pointer` with no indices.
    pub(super) fn element(
        &mut self,
        node: Node<'a>,
        pointer: Value<'a>,
        indices: &[Value<'a>],
        usage: Use,
    ) -> Value<'a> {
        let array = pointer.base.map(|base| &self.variables[base]);
        let sizes = array.map_or(&[][..], |array| &array.sizes);
        let mut address = Value { kind: None, ..pointer };
        for (axis, index) in indices.iter().enumerate() {
            let stride = sizes
                .get(axis + 1..)
                .unwrap_or_default()
                .iter()
                .try_fold(1_i64, |product, size| product.checked_mul((*size)?));
            let scaled = match stride {
                _ if index.constant == Some(0) => continue,
                Some(1) if axis + 1 == indices.len() => *index,
                _ => index.binary(
                    "*",
                    Value { constant: stride, spread: Spread::Uniform, key: value::key(axis), ..Value::default() },
                ),
            };
            address = address.binary("+", scaled);
        }
        let kind = (0..indices.len().max(1)).try_fold(pointer.kind, |kind, _| Some(kind?.pointee())).flatten();
        let (storage, is_row) = (array.map(|array| array.storage), indices.len() < sizes.len() && !indices.is_empty());
        if usage == Use::Address || is_row {
            return Value { kind, ..address };
        }
        if let Some(base) = pointer.base.filter(|_| storage == Some(Storage::Shared)) {
            let is_private = indices.split_last().is_some_and(|(last, rest)| {
                last.spread != Spread::PerThread && !rest.is_empty() || last.has(source::PRODUCT)
            });
            let arms = self.body.guards.iter().filter(|guard| !guard.is_loop).map(|guard| guard.arm).collect();
            let constants = indices.iter().map(|index| index.constant).collect();
            let (is_single, is_one_warp) = (self.is_single_thread(), self.is_one_warp());
            let (span, key, thread_key, spread, toggles) = (
                node.byte_range(),
                address.key,
                address.thread_key,
                address.spread,
                address.has(source::TOGGLE | source::OPAQUE),
            );
            let access = Access {
                array: base,
                span,
                usage,
                key,
                thread_key,
                spread,
                toggles,
                is_private,
                is_single,
                is_one_warp,
                arms,
                constants,
                follows_counter: address.has(source::COUNTER),
            };
            self.body.events.push(Event::Access(Box::new(access)));
        }
        if usage != Use::Read && storage != Some(Storage::Local) {
            self.store(node, address, storage, usage);
        }
        let spread = if storage == Some(Storage::Local) { Spread::Unknown } else { address.spread };
        let key = value::key(("load", address.key));
        Value {
            kind,
            spread,
            key,
            thread_key: key,
            sources: address.sources & !source::PRODUCT | source::DATA | source::RUN_TIME,
            ..Value::default()
        }
    }

    fn store(&mut self, node: Node<'a>, address: Value, storage: Option<Storage>, usage: Use) {
        match &mut self.body.lock {
            Some(lock) if lock.cell == address.key => self.unlock(node, node),
            Some(lock) => lock.has_unfenced_store = true,
            None => {}
        }
        let is_everyone =
            self.is_kernel() && self.body.is_sound && !self.is_single_thread() && self.body.lock.is_none();
        if usage == Use::Update
            && is_everyone
            && address.spread == Spread::Uniform
            && storage.is_some()
            && self.mentions(None, &["threadIdx", "InvocationI"])
        {
            let name = self.text(node);
            self.emit(Kind::SharedUpdate, node.byte_range()).with("name", name);
        }
    }

    /// Whether a condition, open or already used to return, may have picked out one thread.
    fn is_single_thread(&self) -> bool {
        let picks = |test: Node, value: Value| {
            let text = self.text(test);
            value.spread == Spread::Unknown
                || value.spread == Spread::PerThread
                    && (text.contains(['=', '!']) && !text.contains(">=")
                        || !text.contains(['<', '>'])
                        || text.ends_with("< 1")
                        || text.ends_with("> 0"))
        };
        self.body.guards.iter().any(|guard| {
            !guard.is_loop
                && (picks(guard.test, guard.value)
                    || self.text(guard.test).contains("==") && guard.value.spread != Spread::Uniform)
        }) || self.body.has_thinned
            && (self.body.exits.is_empty() || self.body.exits.iter().any(|(_, exit)| picks(exit.test, exit.value)))
    }

    fn is_one_warp(&self) -> bool {
        self.body.guards.iter().any(|guard| {
            ["< 32", "< warpSize", "< WARP_SIZE"].iter().any(|bound| self.text(guard.test).ends_with(bound))
        })
    }

    pub(super) fn check_index(&mut self, array: usize, nodes: &[Node<'a>], indices: &[Value<'a>], node: Node<'a>) {
        let variable = &mut self.variables[array];
        if let [row, column] = indices {
            variable.is_read_by_column |=
                row.has(source::THREAD_X) && !column.has(source::THREAD_X) && !row.has(source::COUNTER);
        }
        let storage = variable.storage;
        if let (Some(function), [at], [index]) =
            (self.body.function.filter(|_| self.is_kernel() && storage == Storage::Parameter), nodes, indices)
            && self.variable(*at).is_some()
            && index.has(source::BLOCK_INDEX)
            && index.has(source::THREAD_X)
            && !index.has(source::DATA | source::COUNTER | source::TOGGLE)
            && !self.body.compared.contains(self.text(*at))
            && self.divergence().is_none()
            && !self.body.has_thinned
        {
            let index = self.text(*at);
            self.unguarded.entry(function.name).or_insert((node.byte_range(), index));
        }
    }

    pub(super) fn vector_access(&mut self, node: Node, name: &str, alignment: i64, pointer: Value) {
        let element = pointer.kind.and_then(Type::pointee).and_then(Type::bytes).filter(|bytes| *bytes < alignment);
        let is_aligned = pointer.base.is_some_and(|base| {
            let base = &self.variables[base];
            base.alignment >= Some(alignment) || base.storage == Storage::Parameter && self.is_kernel()
        });
        let offset = element.filter(|_| is_aligned).and_then(|bytes| Some(pointer.modulo(alignment / bytes)? * bytes));
        let is_checked = self
            .mentions(Some(0..self.unit.source.len()), &["% 4", "% 8", "% 16", "% 32", "& 3", "& 15", "lign"])
            || is_aligned
                && offset == Some(0)
                && pointer.base.is_some_and(|base| self.variables[base].alignment.is_some());
        self.emit(Kind::VectorAccess, node.byte_range())
            .with("name", name)
            .with("alignment", alignment)
            .with("offset", offset)
            .with("checked", is_checked);
    }

    pub(super) fn aligned_intrinsic(&mut self, call: &Call<'a>) {
        let mut parts = call.name.split('_').skip(1);
        let alignment = [("mm", 16), ("mm256", 32), ("mm512", 64)]
            .into_iter()
            .find_map(|(prefix, bytes)| (Some(prefix) == parts.clone().next()).then_some(bytes));
        if let (Some(alignment), Some("load" | "store" | "stream"), Some("ps" | "pd"), Some(pointer)) =
            (alignment, parts.nth(1), parts.next(), call.values.first())
        {
            self.vector_access(call.node, call.name, alignment, *pointer);
        }
    }

    pub(super) fn atomic(&mut self, call: &Call<'a>) {
        let Some((node, pointer)) = call.nodes.first().zip(call.values.first()) else { return };
        let operation = call.name.trim_start_matches("atomic").trim_end_matches("_block").trim_end_matches("_system");
        let is_glsl = self.unit.target == crate::target::Target::Glsl;
        let pointee = |pointer: &Value<'a>| {
            pointer
                .kind
                .and_then(|kind| if is_glsl { Some(kind) } else { kind.pointee() })
                .filter(|kind| kind.is_known())
        };
        let uncast = match node.bare().kind() {
            "cast_expression" => node.bare().field("value"),
            "call_expression" if self.text(*node).contains("_cast<") => {
                node.bare().field("arguments").and_then(|arguments| arguments.named_child(0))
            }
            _ => None,
        };
        let original = uncast.map(|node| self.evaluate(node, Use::Address));
        let is_sign_known = call.values.get(1).is_some_and(|value| value.is_non_negative)
            || self.mentions(None, &[">= 0", "< 0", "> 0", "signbit", "abs"]);
        let is_defined =
            self.unit.outline.named(call.name).next().is_some() || self.unit.text.macros.contains_key(call.name);
        let site = self.emit(Kind::Atomic, call.node.byte_range()).with("name", call.name).with("operation", operation);
        site.with("type", pointee(pointer).map(|kind| kind.to_string()))
            .with("cast_from", original.as_ref().and_then(pointee).map(|kind| kind.to_string()).unwrap_or_default());
        site.with("sign_known", is_sign_known).with("defined", is_defined);
        match operation {
            "Min" | "Max" => self.body.contested.push(pointer.key),
            "Exch" | "CAS" if self.body.lock.is_some_and(|lock| lock.cell == pointer.key) => {
                self.unlock(call.node, *node)
            }
            _ => {}
        }
    }

    pub(super) fn fence(&mut self) {
        self.body.events.push(Event::Fence);
        self.body.lock.iter_mut().for_each(|lock| lock.has_unfenced_store = false);
    }

    /// Notes a loop that waits for `atomicCAS(lock, 0, 1)`.
    pub(super) fn check_spin(&mut self, node: Node<'a>) {
        let mut taken = None;
        let Some(region) = node.field("condition").filter(|_| self.mentions(Some(node.byte_range()), &["atomicCAS"]))
        else {
            return;
        };
        region.each(&mut |call| {
            if call.field("function").is_some_and(|callee| self.text(callee) == "atomicCAS") {
                taken = call.field("arguments").map(|arguments| arguments.parts().collect::<Vec<_>>());
            }
        });
        if let Some([lock, free, held]) = taken.as_deref()
            && [free, held]
                .iter()
                .all(|state| state.kind() == "number_literal" || !self.text(**state).contains(char::is_lowercase))
        {
            self.body.lock = Some(Lock { cell: self.evaluate(*lock, Use::Read).key, has_unfenced_store: false });
        }
    }

    fn unlock(&mut self, node: Node, lock: Node) {
        if self.body.lock.take().is_some_and(|lock| lock.has_unfenced_store) {
            let name = self.text(lock);
            self.emit(Kind::UnfencedUnlock, node.byte_range()).with("name", name);
        }
    }

    pub(super) fn check_after_atomic(&mut self, test: Node<'a>, body: Option<Node<'a>>) {
        if self.body.contested.is_empty()
            || !body.is_some_and(|body| self.mentions(Some(body.byte_range()), &[" = ", "atomicExch"]))
        {
            return;
        }
        for side in test
            .parts()
            .map(Syntax::bare)
            .filter(|side| matches!(side.kind(), "pointer_expression" | "subscript_expression" | "identifier"))
        {
            let cell = self.evaluate(side, Use::Address).key;
            if self.body.contested.contains(&cell) {
                let name = self.text(side);
                self.emit(Kind::CheckAfterAtomic, test.byte_range()).with("name", name);
            }
        }
    }

    /// Notes `best = max(best, x)`.
    pub(super) fn running_maximum(&mut self, variable: usize, source: Option<Node<'a>>) {
        let call = source.map(Syntax::bare).filter(|call| {
            call.field("function").is_some_and(|callee| self.text(callee).trim_end_matches('f').ends_with("max"))
        });
        match call
            .and_then(|call| call.field("arguments"))
            .map(|arguments| arguments.parts().collect::<Vec<_>>())
            .as_deref()
        {
            Some([a, b] | [b, a]) if self.variable(*a) == Some(variable) => self.low_maximum(variable, *b),
            _ => self.variables[variable].low_start = None,
        }
    }

    /// Notes `if (x > best) best = x`.
    pub(super) fn conditional_maximum(&mut self, test: Node<'a>, body: Option<Node<'a>>) {
        if let (Some(">"), Some(candidate), Some(best), Some(body)) =
            (test.field("operator").map(|operator| operator.kind()), test.field("left"), test.field("right"), body)
            && let Some(variable) = self.variable(best)
            && self.text(body).contains(&format!("{} = {}", self.text(best), self.text(candidate)))
        {
            self.low_maximum(variable, candidate);
        }
    }

    fn low_maximum(&mut self, variable: usize, candidate: Node<'a>) {
        let is_loaded = candidate.kind() == "subscript_expression"
            || self.variable(candidate).is_some_and(|other| {
                let value = self.variables[other].value;
                value.has(source::DATA) && !value.is_non_negative && !value.has(source::TOGGLE | source::OPAQUE)
            });
        let is_float = self.variables[variable].value.kind.is_none_or(Type::is_float);
        if let Some(start) = self.variables[variable].low_start.take()
            && is_loaded
            && is_float
            && self.body.guards.iter().any(|guard| guard.is_loop)
            && !self.mentions(None, &["abs", "relu", "Relu", "ReLU", "err", "diff"])
        {
            let (name, at) = (self.variables[variable].name, self.variables[variable].span.clone());
            self.emit(Kind::RunningMaximum, at).with("name", name).with("start", start);
        }
    }

    pub(super) fn memory_call(&mut self, call: &Call<'a>) {
        let name = call.name.trim_end_matches("Async");
        let pointers: Vec<_> = call.nodes.iter().map(|node| self.pointer_variable(*node)).collect();
        let pointee = |this: &Self, position: usize| {
            this.variables[(*pointers.get(position)?)?]
                .value
                .kind?
                .pointee()
                .filter(|kind| kind.bytes() > Some(1) && kind.pointers == 0)
        };
        let size = match name {
            "cudaMalloc" | "cudaMallocHost" | "cudaMallocManaged" => {
                let memory = [("cudaMalloc", "device"), ("cudaMallocHost", "host")]
                    .into_iter()
                    .find(|(known, _)| *known == name)
                    .map(|(_, memory)| memory);
                let is_conditional = self.body.guards.iter().any(|guard| !guard.is_loop);
                pointers
                    .first()
                    .copied()
                    .flatten()
                    .filter(|pointer| self.variables[*pointer].storage == Storage::Local)
                    .into_iter()
                    .for_each(|pointer| self.variables[pointer].value.memory = memory.filter(|_| !is_conditional));
                1
            }
            "cudaMemcpy" => {
                self.check_direction(call);
                2
            }
            "cudaMemset" => {
                let is_bytewise = call.values.get(1).is_some_and(|value| match value.constant {
                    Some(byte) => matches!(byte, 0 | -1 | 0x7F | 0xFF) || self.text(call.nodes[1]).starts_with("0x"),
                    None => {
                        !value.kind.is_some_and(Type::is_float)
                            || self.text(call.nodes[1]).trim_end_matches(['0', '.', 'f']).is_empty()
                    }
                });
                if let Some(element) = pointee(self, 0).filter(|_| !is_bytewise && call.nodes.len() > 1) {
                    self.problem(Kind::MemoryCall, call.node, "value", call.name).with("expected", element.name);
                }
                2
            }
            _ => return,
        };
        if let Some(((node, value), element)) = call.nodes.get(size).zip(call.values.get(size)).zip(pointee(self, 0)) {
            let text = self.text(*node).to_lowercase();
            let is_named_bytes = ["size", "byte", "sz", "pitch", "mem"].iter().any(|word| text.contains(word));
            let is_scaled = value.modulo(element.bytes().unwrap_or(1)) == Some(0) && value.has(source::PRODUCT)
                || node.kind() == "number_literal";
            if !value.has(source::SIZEOF | source::OPAQUE | source::TOGGLE) && !is_named_bytes && !is_scaled {
                self.problem(Kind::MemoryCall, call.node, "count", call.name).with("expected", element.name);
            }
        }
    }

    /// The variable in `p`, `&p` or `(void**)&p`.
    fn pointer_variable(&self, node: Node) -> Option<usize> {
        let node = node.bare();
        match node.kind() {
            "cast_expression" => self.pointer_variable(node.field("value")?),
            "pointer_expression" if self.text(node).starts_with('&') => self.variable(node.field("argument")?),
            "call_expression" if self.text(node).starts_with("reinterpret_cast") => {
                self.pointer_variable(node.field("arguments")?.named_child(0)?)
            }
            _ => self.variable(node),
        }
    }

    fn check_direction(&mut self, call: &Call<'a>) {
        let Some((from, to)) =
            call.nodes.get(3).and_then(|kind| self.text(*kind).strip_prefix("cudaMemcpy")?.split_once("To"))
        else {
            return;
        };
        let side = |position: usize, stated: &'a str| {
            let value = call.values[position];
            let is_stack = value.base.is_some_and(|base| self.variables[base].storage == Storage::Local);
            match value.memory {
                Some("device") => "Device",
                _ if is_stack
                    || value.memory == Some("host")
                        && stated == "Device"
                        && !self.mentions(None, &["cudaMallocHost", "cudaHost"]) =>
                {
                    "Host"
                }
                _ => stated,
            }
        };
        let actual = (side(1, from), side(0, to));
        if actual != (from, to) {
            self.problem(Kind::MemoryCall, call.nodes[3], "direction", call.name)
                .with("expected", format!("cudaMemcpy{}To{}", actual.0, actual.1));
        }
    }
}
