//! Statements: which threads reach them, and what that means for barriers.

use super::expression::Use;
use super::race::Event;
use super::syntax::{Node, Syntax};
use super::value::{self, Narrowing, Spread, Value, source};
use super::walker::{Arm, Guard, Walker};
use crate::analysis::Kind;

/// How many early returns wait for a barrier at a time, which keeps the walk linear.
const EXIT_LIMIT: usize = 64;

impl<'a> Walker<'_, 'a, '_> {
    pub(super) fn statement(&mut self, node: Node<'a>) {
        self.report_statement(node);
        self.body.loaded.clear();
        let outer = self.enter_directive(node);
        match node.kind() {
            "declaration" => self.declaration(node),
            "type_definition" | "alias_declaration" => self.alias(node),
            "enum_specifier" => self.enumeration(node),
            "compound_statement" => self.scoped(|this| this.statements(node)),
            "if_statement" => self.scoped(|this| this.branch(node)),
            "for_statement" | "while_statement" | "do_statement" | "for_range_loop" => {
                self.scoped(|this| this.repeat(node));
            }
            "switch_statement" => self.switch(node),
            "return_statement" => self.leave(node),
            "break_statement" | "continue_statement" => self.skip(node),
            "throw_statement" => {
                self.host_only(node, "throw");
                self.statements(node);
            }
            "case_statement"
            | "labeled_statement"
            | "try_statement"
            | "catch_clause"
            | "else_clause"
            | "attributed_statement"
            | "expression_statement" => self.statements(node),
            "struct_specifier"
            | "class_specifier"
            | "function_definition"
            | "parameter_list"
            | "static_assert_declaration"
            | "using_declaration"
            | "statement_identifier"
            | "ERROR" => {}
            _ => _ = self.evaluate(node, Use::Read),
        }
        if let Some(outer) = outer {
            self.body.region = outer.region;
        }
    }

    fn statements(&mut self, parent: Node<'a>) {
        for part in parent.parts() {
            self.statement(part);
        }
    }

    fn report_statement(&mut self, node: Node<'a>) {
        if !self.sites.wants(Kind::Statement) || !node.kind().ends_with("_statement") {
            return;
        }
        let is_keyword =
            |token: &Node| !token.is_named() && token.kind().starts_with(char::is_alphabetic);
        let Some(keyword) = node.child(0).filter(is_keyword) else {
            return;
        };
        let (is_in_loop, is_early) = (self.body.flow.loops > 0, self.is_in_branch());
        self.emit(Kind::Statement, keyword.byte_range())
            .with("kind", keyword.kind())
            .with("in_loop", is_in_loop)
            .with("early", is_early)
            .with(
                "has_value",
                keyword.kind() == "return" && node.named_child_count() > 0,
            );
    }

    pub(super) fn guarded<T>(
        &mut self,
        guard: &Guard<'a>,
        action: impl FnOnce(&mut Self) -> T,
    ) -> T {
        self.body.flow.guards.push(*guard);
        let result = action(self);
        self.body.flow.guards.pop();
        result
    }

    fn branch(&mut self, node: Node<'a>) {
        let Some(test) = node.field("condition").map(Syntax::bare) else {
            return;
        };
        let value = self.evaluate(test, Use::Read);
        if let Some(consequence) = node.field("consequence") {
            self.check_after_atomic(test, &value, consequence);
            self.conditional_maximum(test, consequence);
        }
        // Only one arm of `if constexpr` is compiled.
        let is_static = u32::from(node.child(1).is_some_and(|word| word.kind() == "constexpr"));
        self.body.uncertain += is_static;
        for (field, arm) in [
            ("consequence", Arm::first(node)),
            ("alternative", Arm::first(node).other()),
        ] {
            let is_reachable = value
                .constant
                .is_none_or(|constant| (constant != 0) == arm.is_first);
            if let Some(body) = node.field(field).filter(|_| is_reachable) {
                self.guarded(
                    &Guard {
                        test,
                        value,
                        is_loop: false,
                        arm,
                    },
                    |this| this.statement(body),
                );
            }
        }
        self.body.uncertain -= is_static;
    }

    fn switch(&mut self, node: Node<'a>) {
        let Some((test, body)) = node.field("condition").zip(node.field("body")) else {
            return;
        };
        let (value, skip) = (self.evaluate(test, Use::Read), self.body.flow.skip);
        self.guarded(
            &Guard {
                test: test.bare(),
                value,
                is_loop: true,
                arm: Arm::first(node),
            },
            |this| {
                this.statement(body);
            },
        );
        self.body.flow.skip = skip;
    }

    fn repeat(&mut self, node: Node<'a>) {
        self.declare_counters(node);
        self.body.flow.loops += 1;
        let test = node.field("condition").map(Syntax::bare);
        let mut value = test.map_or(Value::uniform(()), |test| self.evaluate(test, Use::Read));
        if node.kind() == "do_statement" {
            // The body may change the condition before it is first tested.
            value.spread = value.spread.min(Spread::Unknown);
        }
        self.check_vector_loop(node);
        self.body.flow.events.push(Event::LoopStart);
        let skip = self.body.flow.skip;
        self.guarded(
            &Guard {
                test: test.unwrap_or(node),
                value,
                is_loop: true,
                arm: Arm::first(node),
            },
            |this| {
                for part in [node.field("body"), node.field("update")]
                    .into_iter()
                    .flatten()
                {
                    this.statement(part);
                }
            },
        );
        self.body.flow.skip = skip;
        self.body.flow.events.push(Event::LoopEnd {
            is_divided: value.spread == Spread::PerThread,
        });
        self.body.flow.loops -= 1;
    }

    fn declare_counters(&mut self, node: Node<'a>) {
        let first = self.variables.len();
        match node.field("initializer") {
            Some(initializer) => self.statement(initializer),
            None if node.kind() == "for_range_loop" => self.inner_parameter(node),
            None => {}
        }
        // Two loops that start and step alike give each thread the same indices.
        let assigned = |field| Some(self.text(node.field(field)?).split_once('=')?.1);
        let key = value::key((assigned("initializer"), assigned("update")));
        for counter in self.variables[first..]
            .iter_mut()
            .map(|variable| &mut variable.value)
        {
            counter.sources = counter.sources & !source::TOGGLE | source::COUNTER;
            counter.key = key;
            counter.thread_key = if counter.spread == Spread::PerThread {
                key
            } else {
                0
            };
        }
    }

    fn leave(&mut self, node: Node<'a>) {
        for value in node.parts() {
            self.evaluate(value, Use::Read);
        }
        self.check_parallel_exit(node, "return");
        self.thin();
        let is_noted = self.body.is_sound && self.body.flow.exits.len() < EXIT_LIMIT;
        if let Some(guard) = self.divergence().filter(|_| is_noted) {
            // The other arm of a branch that all threads take alike does not come after the return.
            let flow = &mut self.body.flow;
            let outer = flow
                .guards
                .iter()
                .find(|outer| !outer.is_loop && outer.value.spread != Spread::PerThread);
            flow.exits.push((
                node.byte_range(),
                Guard {
                    arm: outer.map_or(guard.arm, |outer| outer.arm),
                    ..guard
                },
            ));
        }
    }

    fn skip(&mut self, node: Node<'a>) {
        if node.kind() == "break_statement" {
            self.check_parallel_exit(node, "break");
        }
        self.thin();
        let flow = &mut self.body.flow;
        let mut inside = flow.guards.iter().rev().take_while(|guard| !guard.is_loop);
        flow.skip = flow.skip.or_else(|| {
            inside
                .find(|guard| guard.value.spread == Spread::PerThread)
                .copied()
        });
    }

    /// Notes that the threads that get here do not run what follows.
    fn thin(&mut self) {
        self.body.flow.survivor = self.lone_thread();
        self.body.flow.has_thinned |= self
            .body
            .flow
            .guards
            .iter()
            .any(|guard| guard.value.spread != Spread::Uniform);
    }

    /// The key of a condition, open or already used to leave, that may have picked out one thread.
    pub(super) fn lone_thread(&self) -> Option<u64> {
        let mut branches = self
            .body
            .flow
            .guards
            .iter()
            .rev()
            .filter(|guard| !guard.is_loop);
        let picker = branches.find(|guard| guard.value.narrowing() == Narrowing::Thread);
        picker
            .map(|guard| guard.value.key)
            .or(self.body.flow.survivor)
    }

    /// A barrier for the whole block.
    pub(super) fn barrier(&mut self, node: Node<'a>, name: &str) {
        self.body.contested.retain(|_, is_settled| !*is_settled);
        let flow = &mut self.body.flow;
        flow.events.push(Event::Barrier);
        let is_reached = |(_, exit): &mut (_, Guard)| {
            !flow
                .guards
                .iter()
                .any(|guard| guard.arm == exit.arm.other())
        };
        let mut exits: Vec<_> = flow.exits.extract_if(.., is_reached).collect();
        exits.retain(|(at, _)| self.unit.text.is_compiled_with(at.start, node.start_byte()));
        for (at, exit) in &exits {
            let condition = self.text(exit.test);
            self.emit(Kind::EarlyReturn, at.clone())
                .with("condition", condition)
                .with("barrier", name);
        }
        let flow = &self.body.flow;
        let split = flow
            .guards
            .iter()
            .rev()
            .find(|guard| guard.value.surely_splits())
            .copied();
        let uneven = flow
            .guards
            .iter()
            .rev()
            .find(|guard| guard.value.spread == Spread::PerThread && !self.is_even_loop(guard));
        let cause = split
            .or(uneven.copied())
            .or(flow.skip)
            .filter(|_| self.body.is_sound);
        let is_first = cause.is_some_and(|guard| self.body.flow.blamed.insert(guard.test.id()));
        let culprit = cause.or(exits.first().map(|(_, exit)| *exit));
        let condition = culprit.map(|guard| self.text(guard.test));
        // A quotient of the thread's index may be the same throughout a block.
        let is_coarse = culprit.is_some_and(|guard| {
            guard.value.has(source::BLOCK_INDEX) && guard.value.has(source::QUOTIENT)
        });
        self.emit(Kind::Barrier, node.byte_range())
            .with("name", name)
            .with("divergent", is_first)
            .with("certain", is_first && split.is_some())
            .with("coarse", is_coarse)
            .with("after_return", !exits.is_empty())
            .with("condition", condition);
    }

    /// Whether a loop that the threads divide between them has a constant bound, chosen to give each as many rounds.
    fn is_even_loop(&self, guard: &Guard) -> bool {
        let bound = guard
            .test
            .field("right")
            .and_then(|bound| value::literal(self.text(bound)).constant);
        guard.is_loop
            && guard.value.has(source::COUNTER)
            && !guard.value.has(source::DATA)
            && bound.is_none_or(|bound| bound % 32 == 0)
    }
}
