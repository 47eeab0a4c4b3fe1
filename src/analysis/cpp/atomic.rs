//! Atomics, and the protocols that are built on them: spin locks, and a value that is kept together with its index.

use super::call::Call;
use super::expression::Use;
use super::race::Event;
use super::survey::Effects;
use super::syntax::{Node, Syntax};
use super::types::Type;
use super::value::{Spread, Value, source};
use super::walker::{Storage, Walker};
use crate::analysis::Kind;
use crate::target::Target;

/// A spin lock that the function has taken.
#[derive(Debug, Clone, Copy)]
pub(super) struct Lock {
    /// The key of its address.
    cell: u64,
    has_unfenced_store: bool,
}

impl<'a> Walker<'_, 'a, '_> {
    /// Gives what went into the result.
    pub(super) fn atomic(&mut self, call: &Call<'a>) -> u32 {
        let Some((node, pointer)) = call.nodes.first().zip(call.values.first()) else {
            return 0;
        };
        let operation = call
            .name
            .trim_start_matches("atomic")
            .trim_end_matches("_block")
            .trim_end_matches("_system");
        // GLSL's atomics take the cell itself.
        let is_shader = self.unit.target == Target::Glsl;
        let cell_type = |kind: Option<Type<'a>>| {
            if is_shader { kind } else { kind?.pointee() }.filter(|kind| kind.is_known())
        };
        let is_sign_known = call
            .values
            .get(1)
            .is_some_and(|value| value.is_non_negative)
            || self.body.survey.tests_sign
            || self.body.code.mentions(&["signbit", "abs"]);
        let is_defined = self.is_defined(call.name);
        self.emit(Kind::Atomic, call.node.byte_range())
            .with("name", call.name)
            .with("operation", operation)
            .with("type", cell_type(pointer.kind).map(|kind| kind.to_string()))
            .with(
                "cast_from",
                cell_type(pointer.cast_from)
                    .map(|kind| kind.to_string())
                    .unwrap_or_default(),
            )
            .with("sign_known", is_sign_known)
            .with("defined", is_defined);
        let is_shared = self.storage_behind(pointer) == Some(Storage::Shared);
        if is_shared {
            self.record(
                *node,
                pointer,
                &[],
                if operation == "Exch" {
                    Use::Write
                } else {
                    Use::Atomic
                },
            );
        }
        if operation.contains("Min") || operation.contains("Max") {
            let is_common = pointer.spread == Spread::Uniform && !pointer.has(source::BLOCK_INDEX);
            let spans_blocks = !is_shared && is_common && self.body.code.mentions(&["blockIdx"]);
            self.body.contested.insert(pointer.key, !spans_blocks);
            return source::CONTESTED;
        }
        let stores_constant = call.values[1..]
            .iter()
            .all(|value| !value.has(source::RUN_TIME | source::TOGGLE));
        let stores_zero = call
            .values
            .last()
            .is_some_and(|value| value.constant == Some(0));
        match (self.body.lock, operation) {
            (Some(lock), "Exch" | "CAS" | "Sub" | "And") if lock.cell == pointer.key => {
                self.unlock(call.node, *node)
            }
            (None, "Exch" | "CAS")
                if stores_constant && !stores_zero && self.body.flow.loops > 0 =>
            {
                self.body.lock = Some(Lock {
                    cell: pointer.key,
                    has_unfenced_store: false,
                });
            }
            _ => {}
        }
        0
    }

    /// A call to a function of the file, such as `lock(mutex)` or `unlock(mutex)`.
    pub(super) fn follow_lock(&mut self, call: &Call<'a>, effects: Effects) {
        if effects.has_fence {
            self.fence();
        }
        let Some((node, lock)) = call.nodes.first().zip(call.values.first()) else {
            return;
        };
        match (effects.takes_lock, effects.releases_lock) {
            (true, false) => {
                self.body.lock = Some(Lock {
                    cell: lock.key,
                    has_unfenced_store: false,
                })
            }
            (false, true) => self.unlock(call.node, *node),
            _ => {}
        }
    }

    /// A plain store to memory that other threads can see.
    pub(super) fn store_under_lock(&mut self, node: Node, address: u64) {
        match &mut self.body.lock {
            Some(lock) if lock.cell == address => self.unlock(node, node),
            Some(lock) => lock.has_unfenced_store = true,
            None => {}
        }
    }

    pub(super) fn fence(&mut self) {
        self.body.flow.events.push(Event::Fence);
        if let Some(lock) = &mut self.body.lock {
            lock.has_unfenced_store = false;
        }
    }

    fn unlock(&mut self, node: Node, lock: Node) {
        if self
            .body
            .lock
            .take()
            .is_some_and(|lock| lock.has_unfenced_store)
        {
            let name = self.text(lock);
            self.emit(Kind::UnfencedUnlock, node.byte_range())
                .with("name", name);
        }
    }

    /// What a read of the cell at an address adds to a value's sources.
    pub(super) fn contest(&self, address: u64) -> u32 {
        if self.body.contested.contains_key(&address) {
            source::CONTESTED
        } else {
            0
        }
    }

    /// Reports a branch on the outcome of `atomicMin` or `atomicMax` that stores the winner's data. Setting a flag, or
    /// taking a place in a queue, is safe for any number of winners.
    pub(super) fn check_after_atomic(&mut self, test: Node<'a>, value: &Value, body: Node<'a>) {
        if !value.has(source::CONTESTED) || self.body.lock.is_some() {
            return;
        }
        let (mut stored, mut is_serialized) = (None, false);
        body.each(&mut |node| {
            let (target, data) = match node.field("function").map(|callee| self.text(callee)) {
                Some("atomicExch" | "atomicExchange") => {
                    (node.arguments().first().copied(), node.arguments().pop())
                }
                Some(callee) => {
                    return is_serialized |=
                        matches!(callee, "atomicAdd" | "atomicInc" | "atomicCAS");
                }
                None if node.operator() == "=" => (
                    node.field("left").filter(|left| self.is_memory(*left)),
                    node.field("right"),
                ),
                None => return,
            };
            let is_flag =
                data.is_none_or(|data| matches!(data.kind(), "number_literal" | "true" | "false"));
            stored = stored.or(target.filter(|_| !is_flag));
        });
        if let Some(stored) = stored.filter(|_| !is_serialized) {
            let name = self.text(stored);
            self.emit(Kind::CheckAfterAtomic, test.byte_range())
                .with("name", name);
        }
    }

    /// Whether a place lies outside the thread's own variables.
    pub(super) fn is_memory(&self, place: Node) -> bool {
        let Some(variable) = self
            .variable(place.root())
            .map(|index| &self.variables[index])
        else {
            return false;
        };
        let is_pointer =
            variable.sizes.is_empty() && variable.value.kind.is_some_and(|kind| kind.pointers > 0);
        match variable.storage {
            Storage::Local | Storage::Parameter => {
                is_pointer && place.bare().kind() != "identifier"
            }
            _ => true,
        }
    }
}
