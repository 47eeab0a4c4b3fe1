//! Reads and writes of memory: where an index leads, and which threads go there.

use super::expression::Use;
use super::race::{Access, Event};
use super::survey::words;
use super::syntax::{Node, Syntax};
use super::types::{Type, without_template};
use super::value::{self, Memory, Narrowing, Spread, Value, source};
use super::walker::{Guard, Storage, Walker};
use crate::analysis::Kind;

impl<'a> Walker<'_, 'a, '_> {
    pub(super) fn subscript(&mut self, node: Node<'a>, usage: Use) -> Option<Value<'a>> {
        let (mut array, mut nodes) = (node, Vec::new());
        while array.kind() == "subscript_expression" {
            nodes.push(array.field("indices")?.named_child(0)?);
            array = array.field("argument")?.bare();
        }
        nodes.reverse();
        let pointer = self.evaluate(array, Use::Read);
        let indices: Vec<_> = nodes
            .iter()
            .map(|index| self.evaluate(*index, Use::Read))
            .collect();
        if let Some(kind) = pointer
            .kind
            .filter(|kind| kind.name.starts_with("std::array<") && kind.pointers == 0)
        {
            self.operator_call(
                node,
                &format!("{}::operator[]", without_template(kind.name)),
            );
        }
        // The last index may be applied to an element and not to the array, as in `vectors[i][0]`.
        let indexed = (1..indices.len())
            .try_fold(pointer.kind, |kind, _| Some(kind?.pointee()))
            .flatten();
        self.check_operands(node, "[]", indexed, None);
        if self.sites.wants(Kind::Subscript) {
            for (axis, (index, at)) in indices.iter().zip(&nodes).enumerate() {
                let sizes = self
                    .variable(array)
                    .filter(|_| self.body.is_sound)
                    .map(|array| &self.variables[array].sizes);
                let extent = sizes
                    .and_then(|sizes| *sizes.get(axis)?)
                    .filter(|extent| *extent > 0);
                let largest = index.largest.filter(|_| !self.is_bounded(index));
                let (base, text) = (self.text(array), self.text(*at));
                self.emit(Kind::Subscript, node.byte_range())
                    .with("base", base)
                    .with("index", text)
                    .with("extent", extent)
                    .with("base_type", pointer.kind.map(|kind| kind.to_string()))
                    .with("value", index.constant)
                    .with("largest", largest)
                    .with("memory", pointer.memory.map(Memory::name))
                    .with("accessed", usage != Use::Address);
            }
        }
        if let ([at], [index]) = (&nodes[..], &indices[..])
            && self
                .variable(array)
                .is_some_and(|array| self.variables[array].storage == Storage::Parameter)
        {
            self.check_global_index(node, *at, index);
        }
        Some(self.element(node, &pointer, &indices, usage))
    }

    pub(super) fn dereference(&mut self, node: Node<'a>, usage: Use) -> Option<Value<'a>> {
        let operand = node.field("argument")?;
        let pointer = self.evaluate(operand, Use::Read);
        if let Some(memory) = pointer.memory {
            let base = self.text(operand);
            let site = self
                .emit(Kind::Subscript, node.byte_range())
                .with("base", base)
                .with("index", "0");
            site.with("memory", memory.name())
                .with("accessed", usage != Use::Address);
        }
        Some(self.element(node, &pointer, &[], usage))
    }

    /// Whether a test may keep an index below what its mask allows.
    fn is_bounded(&self, index: &Value) -> bool {
        let is_test_of_bits = |guard: &Guard| {
            !guard.is_loop
                && guard.value.has(source::MASK)
                && guard.value.has(source::DATA)
                && guard.value.test.is_none()
        };
        let is_narrowed = self.divergence().is_some() || self.body.flow.has_thinned;
        self.body.tested.contains(&index.key)
            || !index.has(source::DATA) && (is_narrowed || index.has(source::COUNTER))
            || self.body.flow.guards.iter().any(is_test_of_bits)
    }

    /// Notes the first use of a global thread index that nothing compares with a size.
    fn check_global_index(&mut self, node: Node<'a>, at: Node<'a>, index: &Value) {
        let is_global = index.has(source::BLOCK_INDEX)
            && index.lane_step() == Some(1)
            && !index.has(source::DATA | source::COUNTER | source::TOGGLE);
        let text = self.text(at);
        if let Some(kernel) = self.body.function.filter(|_| is_global && self.is_kernel())
            && self.divergence().is_none()
            && !self.body.flow.has_thinned
            && !words(text).any(|word| self.body.survey.compared.contains(word))
        {
            self.unguarded
                .entry(kernel.name)
                .or_insert((node.byte_range(), text));
        }
    }

    /// The element that `pointer[indices]` names, or `*pointer` with no indices.
    pub(super) fn element(
        &mut self,
        node: Node<'a>,
        pointer: &Value<'a>,
        indices: &[Value<'a>],
        usage: Use,
    ) -> Value<'a> {
        let address = self.address(pointer, indices);
        let kind = (0..indices.len().max(1))
            .try_fold(pointer.kind, |kind, _| Some(kind?.element()))
            .flatten();
        let rank = pointer
            .base
            .map_or(0, |base| self.variables[base].sizes.len());
        let is_row =
            (1..rank).contains(&indices.len()) && kind.is_none_or(|kind| kind.pointers > 0);
        if usage == Use::Address || is_row {
            return Value { kind, ..address };
        }
        let storage = self.storage_behind(pointer);
        if storage == Some(Storage::Shared) {
            self.record(node, pointer, indices, usage);
        }
        if usage == Use::Read {
            self.body.loaded.push(address.key);
        } else if storage != Some(Storage::Local) {
            self.store_under_lock(node, address.key);
            self.check_update(node, &address, usage);
        }
        let inherited =
            address.sources & (source::ORIGINS | source::COUNTER | source::TOGGLE | source::OPAQUE);
        let is_own =
            storage != Some(Storage::Local) && address.lane_step().is_some_and(|step| step != 0);
        let key = value::key(("load", address.key));
        Value {
            kind,
            spread: if storage == Some(Storage::Local) {
                Spread::Unknown
            } else {
                address.spread
            },
            key,
            thread_key: key,
            sources: inherited
                | source::DATA
                | source::RUN_TIME
                | source::LOAD
                | self.contest(address.key)
                | if is_own { source::LANE_DATA } else { 0 },
            ..Value::default()
        }
    }

    fn address(&self, pointer: &Value<'a>, indices: &[Value<'a>]) -> Value<'a> {
        let sizes = pointer
            .base
            .map_or(&[][..], |base| &self.variables[base].sizes);
        let mut address = Value {
            kind: None,
            ..*pointer
        };
        for (axis, index) in indices
            .iter()
            .enumerate()
            .filter(|(_, index)| index.constant != Some(0))
        {
            let inner = sizes.get(axis + 1..).unwrap_or_default();
            let stride = inner
                .iter()
                .try_fold(1_i64, |product, size| product.checked_mul((*size)?));
            let offset = match stride {
                Some(1) if axis + 1 == indices.len() => *index,
                _ => index.binary(
                    "*",
                    &Value {
                        constant: stride,
                        ..Value::uniform(axis)
                    },
                ),
            };
            address = address.binary("+", &offset);
        }
        address
    }

    /// Notes an access to shared memory, for the search for races and bank conflicts.
    pub(super) fn record(
        &mut self,
        node: Node,
        pointer: &Value<'a>,
        indices: &[Value<'a>],
        usage: Use,
    ) {
        let Some(array) = pointer.base else { return };
        let address = self.address(pointer, indices);
        let lone_thread = self.lone_thread();
        let variable = &mut self.variables[array];
        if let [.., row, column] = indices {
            variable.is_read_by_column |=
                row.lane_step() == Some(1) && column.lane_step() == Some(0);
        }
        if let Some(step) = address
            .lane_step()
            .filter(|step| *step != 0 && lone_thread.is_none() && pointer.cast_from.is_none())
            && variable
                .lane_step
                .is_none_or(|worst| worst.trailing_zeros() < step.trailing_zeros())
        {
            variable.lane_step = Some(step);
        }
        let is_dynamic = variable.sizes == [None];
        let guards = &self.body.flow.guards;
        let is_own_row = indices.len() > 1
            && indices
                .last()
                .is_some_and(|last| last.spread != Spread::PerThread);
        let access = Access {
            array,
            view: (is_dynamic || !indices.is_empty()).then_some(pointer.key),
            span: node.byte_range(),
            usage,
            key: address.key,
            thread_key: address.thread_key,
            spread: address.spread,
            sources: address.sources,
            residue: address.residue(),
            constants: indices.iter().map(|index| index.constant).collect(),
            arms: guards
                .iter()
                .filter(|guard| !guard.is_loop)
                .map(|guard| guard.arm)
                .collect(),
            lone_thread,
            is_private: is_own_row || indices.last().is_some_and(|last| last.has(source::PRODUCT)),
            is_one_warp: guards
                .iter()
                .any(|guard| guard.value.narrowing() == Narrowing::Warp),
        };
        self.body.flow.events.push(Event::Access(Box::new(access)));
    }

    /// Reports `*total += x` and `*total = *total + x` where every thread has the same `total`.
    fn check_update(&mut self, node: Node<'a>, address: &Value, usage: Use) {
        let is_common = address.spread == Spread::Uniform && address.base.is_some();
        if is_common
            && self.is_kernel()
            && self.body.is_sound
            && (usage == Use::Update || self.body.loaded.contains(&address.key))
            && self.lone_thread().is_none()
            && self.body.lock.is_none()
            && !self.body.code.mentions(&["lock("])
            && self.body.code.mentions(&["threadIdx", "InvocationI"])
        {
            let name = self.text(node);
            self.emit(Kind::SharedUpdate, node.byte_range())
                .with("name", name);
        }
    }

    /// Reports `cells[lane] += cells[lane + 16]` in a helper that is given `volatile` memory and never waits.
    pub(super) fn check_lockstep(&mut self, node: Node<'a>, target: Node<'a>) {
        let is_helper =
            self.body.is_device && !self.is_kernel() && self.body.code.mentions(&["volatile"]);
        if !is_helper
            || target.kind() != "subscript_expression"
            || self.body.code.mentions(&["sync"])
        {
            return;
        }
        let Some(array) = self
            .variable(target.root())
            .map(|array| &self.variables[array])
        else {
            return;
        };
        let Some(lane) = target
            .field("indices")
            .and_then(|indices| self.variable(indices.named_child(0)?))
        else {
            return;
        };
        let own = array.value.binary("+", &self.variables[lane].value);
        let partner = own.binary("+", &Value::integer(Type::INT, 16));
        if array.storage == Storage::Parameter && self.body.loaded.contains(&partner.key) {
            let name = array.name;
            self.problem(Kind::SharedRace, node, "warp", name)
                .with("fenced", false);
        }
    }

    /// Notes `best = max(best, x)` and `best = x > best ? x : best`. Any other assignment gives a new start.
    pub(super) fn running_maximum(&mut self, variable: usize, source: Node<'a>) {
        if self.variables[variable].low_start.is_none() {
            return;
        }
        let source = source.bare();
        let is_maximum = |callee: Node| self.text(callee).trim_end_matches('f').ends_with("max");
        let operands = match source.field("condition").and_then(ordered) {
            Some((larger, smaller))
                if source
                    .field("consequence")
                    .is_some_and(|chosen| self.text(chosen) == self.text(larger)) =>
            {
                vec![larger, smaller]
            }
            _ if source.field("function").is_some_and(is_maximum) => source.arguments(),
            _ => Vec::new(),
        };
        match operands[..] {
            [a, b] | [b, a] if self.variable(a) == Some(variable) => self.low_maximum(variable, b),
            _ => self.variables[variable].low_start = None,
        }
    }

    /// Notes `if (x > best) best = x`.
    pub(super) fn conditional_maximum(&mut self, test: Node<'a>, body: Node<'a>) {
        let Some((candidate, best)) = ordered(test) else {
            return;
        };
        let Some(variable) = self
            .variable(best)
            .filter(|best| self.variables[*best].low_start.is_some())
        else {
            return;
        };
        let is_side = |node: Node, side, expected| {
            node.field(side)
                .is_some_and(|side| self.text(side) == self.text(expected))
        };
        let mut is_taken = false;
        body.each(&mut |node| {
            is_taken |= node.operator() == "="
                && is_side(node, "left", best)
                && is_side(node, "right", candidate);
        });
        if is_taken {
            self.low_maximum(variable, candidate);
        }
    }

    fn low_maximum(&mut self, variable: usize, candidate: Node<'a>) {
        let is_signed_data = |value: &Value| {
            value.has(source::LOAD)
                && !value.is_non_negative
                && !value.has(source::TOGGLE | source::OPAQUE)
        };
        let is_loaded = candidate.kind() == "subscript_expression" && self.is_memory(candidate)
            || self
                .variable(candidate)
                .is_some_and(|other| is_signed_data(&self.variables[other].value));
        let best = &mut self.variables[variable];
        if let Some(start) = best.low_start.take()
            && is_loaded
            && best.value.kind.is_none_or(Type::is_float)
            && self.body.flow.loops > 0
            && !self
                .body
                .code
                .mentions(&["abs", "relu", "Relu", "ReLU", "err", "Err", "diff", "Diff"])
        {
            let (name, at) = (best.name, best.span.clone());
            self.emit(Kind::RunningMaximum, at)
                .with("name", name)
                .with("start", start);
        }
    }
}

/// The sides of a comparison: first the one that is larger when it holds.
fn ordered(test: Node) -> Option<(Node, Node)> {
    let test = test.bare();
    let (left, right) = (test.field("left")?, test.field("right")?);
    match test.operator() {
        ">" | ">=" => Some((left, right)),
        "<" | "<=" => Some((right, left)),
        _ => None,
    }
}
