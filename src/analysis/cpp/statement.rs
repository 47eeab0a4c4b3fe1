//! Statements: which threads reach them, and what that means for barriers.

use super::expression::Use;
use super::race::Event;
use super::syntax::{Node, Syntax};
use super::value::{self, Spread, Value, source};
use super::walker::{Guard, Walker};
use crate::analysis::Kind;

impl<'a> Walker<'_, 'a, '_> {
    pub(super) fn statement(&mut self, node: Node<'a>) {
        let kind = node.kind();
        if let Some(keyword) = node
            .child(0)
            .filter(|first| kind.ends_with("_statement") && !first.is_named() && first.byte_range().len() > 1)
            && self.sites.wants(Kind::Statement)
        {
            let (in_loop, is_early) = (
                self.body.guards.iter().any(|guard| guard.is_loop),
                self.body.guards.iter().any(|guard| !guard.is_loop),
            );
            let site =
                self.emit(Kind::Statement, keyword.byte_range()).with("kind", keyword.kind()).with("in_loop", in_loop);
            site.with("early", is_early).with("has_value", kind == "return_statement" && node.named_child_count() > 0);
        }
        let outer = self.enter_directive(node);
        match kind {
            "declaration" => self.declaration(node),
            "type_definition" | "alias_declaration" => self.alias(node),
            "enum_specifier" => self.enumeration(node),
            "compound_statement" => self.scoped(|this| node.parts().for_each(|part| this.statement(part))),
            "if_statement" => self.scoped(|this| this.branch(node)),
            "for_statement" | "while_statement" | "do_statement" | "for_range_loop" => {
                self.scoped(|this| this.repeat(node))
            }
            "switch_statement" => {
                let Some((test, body)) = node.field("condition").zip(node.field("body")) else { return };
                let value = self.evaluate(test, Use::Read);
                self.guarded(Guard { test, value, is_loop: true, arm: (node.id(), true) }, Some(body));
            }
            "return_statement" => self.leave(node),
            "break_statement" => self.check_break(node),
            "case_statement"
            | "labeled_statement"
            | "try_statement"
            | "catch_clause"
            | "else_clause"
            | "attributed_statement"
            | "expression_statement"
            | "throw_statement" => {
                node.parts().for_each(|part| self.statement(part));
            }
            "struct_specifier"
            | "class_specifier"
            | "function_definition"
            | "parameter_list"
            | "static_assert_declaration"
            | "using_declaration"
            | "statement_identifier"
            | "ERROR" => {}
            _ => drop(self.evaluate(node, Use::Read)),
        }
        if let Some(outer) = outer {
            self.body.region = outer.region;
        }
    }

    fn guarded(&mut self, guard: Guard<'a>, body: Option<Node<'a>>) {
        self.body.guards.push(guard);
        body.into_iter().for_each(|body| self.statement(body));
        self.body.guards.pop();
    }

    fn branch(&mut self, node: Node<'a>) {
        let Some(test) = node.field("condition").map(Syntax::bare) else { return };
        let value = self.evaluate(test, Use::Read);
        self.check_after_atomic(test, node.field("consequence"));
        self.conditional_maximum(test, node.field("consequence"));
        // Only one arm of `if constexpr` is compiled.
        let is_static = u32::from(node.child(1).is_some_and(|word| word.kind() == "constexpr"));
        self.body.uncertain += is_static;
        for (field, is_first) in [("consequence", true), ("alternative", false)] {
            if value.constant.is_none_or(|constant| (constant != 0) == is_first) {
                self.guarded(Guard { test, value, is_loop: false, arm: (node.id(), is_first) }, node.field(field));
            }
        }
        self.body.uncertain -= is_static;
    }

    fn repeat(&mut self, node: Node<'a>) {
        let first = self.variables.len();
        match node.field("initializer") {
            Some(initializer) => self.statement(initializer),
            None if node.kind() == "for_range_loop" => self.parameter(node),
            None => {}
        }
        // Two loops that start and step alike give each thread the same indices.
        let start = node
            .field("initializer")
            .map(|initializer| self.text(initializer))
            .and_then(|text| text.split_once('='))
            .map(|(_, start)| start);
        let step = node
            .field("update")
            .map(|update| self.text(update))
            .and_then(|text| text.split_once('='))
            .map(|(_, step)| step);
        for counter in self.variables[first..].iter_mut().map(|variable| &mut variable.value) {
            counter.sources = counter.sources & !source::TOGGLE | source::COUNTER;
            counter.key = value::key((start, step));
            counter.thread_key = if counter.spread == Spread::PerThread { counter.key } else { 0 };
        }
        let test = node.field("condition").map(Syntax::bare);
        let mut value =
            test.map_or(Value { spread: Spread::Uniform, ..Value::default() }, |test| self.evaluate(test, Use::Read));
        if node.kind() == "do_statement" {
            value.spread = value.spread.min(Spread::Unknown);
        }
        self.check_spin(node);
        self.check_vector_loop(node);
        self.body.events.push(Event::LoopStart);
        self.body.guards.push(Guard { test: test.unwrap_or(node), value, is_loop: true, arm: (node.id(), true) });
        [node.field("body"), node.field("update")].into_iter().flatten().for_each(|part| self.statement(part));
        self.body.guards.pop();
        self.body.events.push(Event::LoopEnd);
    }

    fn leave(&mut self, node: Node<'a>) {
        node.parts().for_each(|value| _ = self.evaluate(value, Use::Read));
        self.body.has_thinned |= self.body.guards.iter().any(|guard| guard.value.spread != Spread::Uniform);
        if let Some(guard) = self.divergence().filter(|_| self.body.is_sound) {
            // What follows in this arm, or in the other arm of an enclosing branch, is not after the return.
            let outermost =
                self.body.guards.iter().find(|outer| !outer.is_loop && outer.value.spread == Spread::Uniform);
            self.body
                .exits
                .push((node.byte_range(), Guard { arm: outermost.map_or(guard.arm, |outer| outer.arm), ..guard }));
        }
    }

    /// A barrier for the whole block.
    pub(super) fn barrier(&mut self, node: Node<'a>, name: &str) {
        self.body.events.push(Event::Barrier);
        self.body.contested.clear();
        let guards = &self.body.guards;
        let reached = |(_, exit): &mut (_, Guard)| !guards.iter().any(|guard| guard.arm == (exit.arm.0, !exit.arm.1));
        for (at, exit) in self.body.exits.extract_if(.., reached).collect::<Vec<_>>() {
            let condition = self.text(exit.test);
            self.emit(Kind::EarlyReturn, at).with("condition", condition).with("barrier", name);
        }
        let divergence = self.divergence().filter(|_| self.body.is_sound);
        let is_certain = self.body.guards.iter().any(|guard| self.surely_splits(guard));
        let condition = divergence.map(|guard| self.text(guard.test));
        let site = self.emit(Kind::Barrier, node.byte_range()).with("name", name);
        site.with("divergent", divergence.is_some()).with("certain", is_certain).with("condition", condition);
    }

    /// `t < TILE` is often true of every thread, and `i < n` of every thread for the sizes in use.
    fn surely_splits(&self, guard: &Guard) -> bool {
        let is_whole_block = |bound: Node| {
            let text = self.text(bound);
            text.contains("blockDim")
                || text.contains("WorkGroupSize")
                || text.starts_with(char::is_uppercase)
                || text.parse::<i64>().is_ok_and(|bound| bound >= 128)
                || self
                    .variable(bound)
                    .is_some_and(|bound| !self.variables[bound].value.has(source::COUNTER | source::TOGGLE))
        };
        let is_range = guard.test.field("operator").is_some_and(|operator| operator.kind().starts_with(['<', '&']));
        !guard.is_loop
            && guard.value.spread == Spread::PerThread
            && !guard.value.has(source::DATA | source::BLOCK_INDEX | source::OPAQUE)
            && !(is_range
                && guard.test.field("right").is_some_and(|bound| is_whole_block(bound.field("right").unwrap_or(bound))))
    }
}
