//! An estimate of the on-chip memory that a function's blocks need. It leaves out temporaries, so it errs low.

use rustc_hash::FxHashSet;

use super::interpreter::Interpreter;
use super::types::{Dtype, Element, Shape, Tensor};
use crate::analysis::Kind;
use crate::analysis::python::{self, span};
use crate::diagnostic::Span;

/// Small blocks cannot add up to a buffer, and finding the live ones takes time.
const NEGLIGIBLE_BYTES: i64 = 4096;

/// How far ahead a variable's next use is looked for.
const LOOKAHEAD_BYTES: usize = 8192;

#[derive(Default)]
pub(super) struct Buffer {
    largest: Option<Largest>,
    /// The size and the label of each block that is live when the need is greatest.
    peak: Vec<(i64, String)>,
    /// The sizes of the blocks that the current statement has loaded so far.
    loaded: Vec<i64>,
}

/// The first of the largest blocks that are loaded or stored.
struct Largest {
    at: Span,
    block: Tensor,
    bytes: i64,
    is_certain: bool,
}

impl Buffer {
    pub(super) fn start_statement(&mut self) {
        self.loaded.clear();
    }
}

impl Interpreter<'_, '_, '_> {
    pub(super) fn occupy_buffer(&mut self, at: Span, block: Tensor, is_load: bool) {
        let Some(bytes) = block.bytes().filter(|bytes| *bytes >= NEGLIGIBLE_BYTES) else {
            return;
        };
        let is_certain = self.frame.is_certain;
        let largest = &mut self.frame.buffer.largest;
        if largest
            .as_ref()
            .is_none_or(|largest| (bytes, is_certain) > (largest.bytes, largest.is_certain))
        {
            *largest = Some(Largest {
                at,
                block,
                bytes,
                is_certain,
            });
        }
        let live = if is_load {
            self.frame.buffer.loaded.push(bytes);
            let loaded = self
                .frame
                .buffer
                .loaded
                .iter()
                .map(|bytes| (*bytes, "a load".to_owned()));
            self.live_variables().into_iter().chain(loaded).collect()
        } else {
            vec![(bytes, "a store".to_owned())]
        };
        if total(&live) > total(&self.frame.buffer.peak) {
            self.frame.buffer.peak = live;
        }
    }

    /// One site stands for the whole function, since one smaller tile mends all of its blocks.
    pub(super) fn report_buffer(&mut self) {
        let Buffer {
            largest: Some(largest),
            peak,
            ..
        } = std::mem::take(&mut self.frame.buffer)
        else {
            return;
        };
        let factors = largest
            .block
            .shape
            .into_iter()
            .flat_map(Shape::sizes)
            .flatten()
            .chain([largest.block.width()]);
        let factors: Vec<_> = factors.map(|factor| factor.to_string()).collect();
        let terms: Vec<_> = peak
            .iter()
            .map(|(bytes, label)| format!("{bytes} ({label})"))
            .collect();
        let is_tuned = self.is_tuned();
        let site = self.emit_at(Kind::BufferUse, largest.at);
        site.is_certain = largest.is_certain;
        site.with("bytes", largest.bytes)
            .with("product", factors.join(" x "));
        site.with("total", total(&peak))
            .with("sum", terms.join(" + "))
            .with("tuned", is_tuned);
    }

    /// The variables that hold loaded data and are read again from the current statement on.
    fn live_variables(&self) -> Vec<(i64, String)> {
        let rest = &self.module.source[self.frame.statement..span(self.function().definition).end];
        let rest = &rest[..rest.floor_char_boundary(LOOKAHEAD_BYTES)];
        let assigned = rest.split_once(" = ").map(|(target, _)| target);
        let words: FxHashSet<_> = python::words(rest).collect();
        let is_needed = |name: &str| Some(name) != assigned && words.contains(name);
        let is_data = |block: &Tensor| {
            block.origin.loaded_from != 0
                && matches!(block.element, Element::Number(dtype) if dtype != Some(Dtype::BOOL))
        };
        let live = self.frame.variables.iter().filter_map(|(name, value)| {
            let bytes = value.tensor().filter(is_data)?.bytes()?;
            is_needed(name).then(|| (bytes, format!("`{name}`")))
        });
        let mut live: Vec<_> = live.collect();
        live.sort();
        live
    }
}

fn total(blocks: &[(i64, String)]) -> i64 {
    blocks
        .iter()
        .fold(0, |total, (bytes, _)| total.saturating_add(*bytes))
}
