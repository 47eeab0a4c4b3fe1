//! Vector code: the alignment of wide accesses, the instruction sets that intrinsics need, and the tails of loops.

use super::call::Call;
use super::expression::Use;
use super::outline::Side;
use super::survey::words;
use super::syntax::{Node, Syntax};
use super::types::Type;
use super::value::{Value, source};
use super::walker::{Storage, Walker};
use crate::analysis::Kind;

impl<'a> Walker<'_, 'a, '_> {
    pub(super) fn vector_access(
        &mut self,
        node: Node,
        name: &str,
        alignment: i64,
        pointer: &Value,
    ) {
        let is_declared_aligned = pointer.alignment >= Some(alignment);
        // What a kernel is handed comes from an allocator, as a rule.
        let is_allocation =
            self.storage_behind(pointer) == Some(Storage::Parameter) && self.is_kernel();
        let element = pointer.kind.and_then(Type::pointee).and_then(Type::bytes);
        let element =
            element.filter(|bytes| *bytes < alignment && (is_declared_aligned || is_allocation));
        let offset = element.and_then(|bytes| Some(pointer.modulo(alignment / bytes)? * bytes));
        let tests = [
            "% 2",
            "% 4",
            "% 8",
            "% 16",
            "% 32",
            "% 64",
            "& 3",
            "& 15",
            "& 0xF",
            "lign",
            "_mm_malloc",
        ];
        let is_checked =
            is_declared_aligned && offset == Some(0) || self.unit.code.mentions(&tests);
        self.emit(Kind::VectorAccess, node.byte_range())
            .with("name", name)
            .with("alignment", alignment)
            .with("offset", offset)
            .with("checked", is_checked);
    }

    /// An x86 intrinsic, such as `_mm256_load_ps`.
    pub(super) fn intrinsic(&mut self, call: &Call<'a>) {
        let parts: Vec<_> = call.name.split('_').skip(1).collect();
        let [width, operation, .., element] = parts[..] else {
            return;
        };
        let Some(bytes) = [("mm", 16), ("mm256", 32), ("mm512", 64)]
            .iter()
            .find(|row| row.0 == width)
            .map(|row| row.1)
        else {
            return;
        };
        let is_whole =
            matches!(element, "ps" | "pd") || element.starts_with("si") && element != "si64";
        if let ("load" | "store" | "stream", true, Some(pointer)) =
            (operation, is_whole, call.values.first())
        {
            self.vector_access(call.node, call.name, bytes, pointer);
        }
        let is_integer_arithmetic = element.starts_with("ep")
            && !["set", "cvt", "extract"]
                .iter()
                .any(|verb| operation.starts_with(verb));
        let set = match bytes {
            64 => "avx512f",
            _ if ["fmadd", "fmsub", "fnmadd", "fnmsub"].contains(&operation) => "fma",
            32 if is_integer_arithmetic || operation.ends_with("gather") => "avx2",
            32 => "avx",
            _ => return,
        };
        let is_enabled = self.unit.text.selects_target
            || self.unit.text.is_guarded(call.node.start_byte())
            || self
                .body
                .function
                .is_none_or(|function| function.has_target || function.side == Side::Either);
        if !is_enabled && !self.is_defined(call.name) && self.seen.insert(set.to_owned()) {
            self.emit(Kind::InstructionSet, call.callee.byte_range())
                .with("name", set);
        }
    }

    /// Reports `for (; i < n; i += 8)` around a whole-vector load or store at `i`.
    pub(super) fn check_vector_loop(&mut self, node: Node<'a>) -> Option<()> {
        let (test, update) = (node.field("condition")?, node.field("update")?);
        let (counter, bound) = (self.text(test.field("left")?), test.field("right")?);
        let is_plain = test.operator() == "<"
            && update.operator() == "+="
            && self.text(update.field("left")?) == counter;
        if !is_plain
            || !self.body.code.mentions(&["_mm", "vld1", "vst1"])
            || !self.walks_vectors(node.field("body")?, counter)
        {
            return None;
        }
        let width = self
            .evaluate(update.field("right")?, Use::Read)
            .constant
            .filter(|width| *width > 1)?;
        let (limit, name) = (
            self.variables[self.variable(bound)?].value,
            self.text(bound),
        );
        let is_given = limit.has(source::DATA)
            && !limit.has(source::QUOTIENT | source::OPAQUE | source::TOGGLE);
        let is_rounded =
            limit.has(source::REMAINDER | source::OFFSET) || limit.modulo(width) == Some(0);
        let is_checked = self.body.survey.divided.contains(name)
            || self.body.code.mentions(&["% 4", "% 8", "% 16"]);
        if limit
            .constant
            .map_or(is_given && !is_rounded && !is_checked, |limit| {
                limit % width != 0
            })
        {
            self.emit(Kind::SimdTail, test.byte_range())
                .with("width", width)
                .with("bound", name);
        }
        Some(())
    }

    /// Whether a loop's body accesses a whole vector at an address that follows the counter, with nothing to stop it.
    fn walks_vectors(&self, body: Node<'a>, counter: &str) -> bool {
        const ACCESSES: [&str; 6] = [
            "_loadu_", "_storeu_", "_load_p", "_store_p", "vld1q_f", "vst1q_f",
        ];
        let (mut is_vector, mut is_guarded) = (false, false);
        body.each(&mut |node| {
            let callee = node
                .field("function")
                .map_or("", |callee| self.text(callee));
            is_guarded |= matches!(node.kind(), "if_statement" | "conditional_expression")
                || callee.contains("mask");
            if ACCESSES.iter().any(|access| callee.contains(access)) {
                let address = node
                    .arguments()
                    .first()
                    .map_or("", |address| self.text(*address));
                is_vector |= words(address).any(|word| word == counter);
            }
        });
        is_vector && !is_guarded
    }
}
