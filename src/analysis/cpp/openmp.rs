//! OpenMP: what a parallel region shares between its threads, and the loop forms that it needs.

use super::survey::{is_zero, words};
use super::syntax::{Node, Syntax};
use super::types::Type;
use super::value::source;
use super::walker::{Guard, Storage, Walker};
use crate::analysis::Kind;
use crate::diagnostic::Span;

/// The directives under which a store is not a race, or not one that we can judge.
const SERIAL: [&str; 8] = [
    "atomic", "critical", "single", "master", "masked", "ordered", "section", "task",
];

/// The parallel region that the walker is in.
#[derive(Debug, Clone)]
pub(super) struct Region<'a> {
    /// Variables from this index on are declared inside, so each thread has its own.
    first_private: usize,
    /// The words of its clauses, and its loop counters.
    exempt: Vec<&'a str>,
    /// One thread at a time runs the current statement.
    is_serial: bool,
    /// The loop that is divided between the threads.
    shared_loop: Option<usize>,
    /// How many guards were open at its start.
    depth: usize,
}

/// The state to go back to after a directive's statement.
pub(super) struct Outer<'a> {
    pub region: Option<Region<'a>>,
}

impl<'a> Walker<'_, 'a, '_> {
    /// Applies the `omp` directives just before a statement.
    pub(super) fn enter_directive(&mut self, node: Node<'a>) -> Option<Outer<'a>> {
        let text = self.unit.text;
        let before = &text.directives[..text
            .directives
            .partition_point(|(_, at)| at.end <= node.start_byte())];
        let is_adjacent = |at: &Span| {
            text.code[at.end..node.start_byte()]
                .trim_ascii_end()
                .is_empty()
        };
        let adjacent = before.iter().rev().take_while(|(_, at)| is_adjacent(at));
        let directives: Vec<_> = adjacent
            .filter_map(|(words, _)| words.strip_prefix("pragma omp "))
            .collect();
        if directives.is_empty() || !node.kind().ends_with("_statement") {
            return None;
        }
        let outer = Outer {
            region: self.body.region.clone(),
        };
        for directive in directives.into_iter().rev() {
            let has = |word: &str| words(directive).any(|other| other == word);
            if has("parallel")
                && !has("sections")
                && !directive.contains("default(firstprivate")
                && !directive.contains("default(private")
            {
                let (first_private, depth) = (self.variables.len(), self.body.flow.guards.len());
                self.body.region = Some(Region {
                    first_private,
                    exempt: Vec::new(),
                    is_serial: false,
                    shared_loop: None,
                    depth,
                });
            }
            let is_loop = (has("for") || has("simd")) && node.kind() == "for_statement";
            let counters = if is_loop {
                self.check_loop_form(node, directive)
            } else {
                Vec::new()
            };
            if let Some(region) = &mut self.body.region {
                let clauses = directive
                    .split(')')
                    .filter(|clause| !clause.contains("shared"));
                region
                    .exempt
                    .extend(clauses.flat_map(words).chain(counters));
                region.is_serial |= SERIAL.into_iter().any(has);
                region.shared_loop = is_loop.then(|| node.id()).or(region.shared_loop);
            }
        }
        Some(outer)
    }

    /// Checks the loops that a directive joins, and gives their counters.
    fn check_loop_form(&mut self, outermost: Node<'a>, directive: &str) -> Vec<&'a str> {
        let depth = words(directive)
            .skip_while(|word| *word != "collapse")
            .nth(1)
            .and_then(|depth| depth.parse().ok());
        let (mut counters, mut next) = (Vec::new(), Some(outermost));
        for remaining in (0..depth.unwrap_or(1_usize)).rev() {
            let Some(node) = next else { break };
            counters.extend(
                node.field("initializer")
                    .and_then(|start| start.field("left"))
                    .map(|name| self.text(name)),
            );
            if let Some(test) = node
                .field("condition")
                .filter(|test| matches!(test.operator(), "&&" | "||"))
            {
                self.problem(Kind::OpenMp, test, "condition", "");
            }
            next = node
                .field("body")
                .filter(|_| remaining > 0)
                .and_then(|body| self.inner_loop(body));
        }
        counters
    }

    /// The loop in the body of a collapsed loop. Reports whatever else is there.
    fn inner_loop(&mut self, body: Node<'a>) -> Option<Node<'a>> {
        let mut statements = if body.kind() == "compound_statement" {
            body.parts().collect()
        } else {
            vec![body]
        };
        let position = statements
            .iter()
            .position(|statement| statement.kind() == "for_statement")?;
        let inner = statements.remove(position);
        statements.retain(|statement| self.text(*statement) != ";");
        let mut call = None;
        for statement in &statements {
            statement.each(&mut |node| {
                call = call.or(node
                    .field("function")
                    .filter(|callee| self.text(*callee).starts_with("omp_")));
            });
        }
        if let Some(callee) = call {
            self.problem(Kind::OpenMp, callee, "intervening-call", self.text(callee));
        } else if let Some(statement) = statements.first() {
            self.problem(Kind::OpenMp, *statement, "intervening-code", "");
        }
        Some(inner)
    }

    /// Reports a `break` or a `return` that leaves a parallel loop.
    pub(super) fn check_parallel_exit(&mut self, node: Node<'a>, keyword: &str) {
        let Some(shared_loop) = self
            .body
            .region
            .as_ref()
            .and_then(|region| region.shared_loop)
        else {
            return;
        };
        let innermost = self
            .body
            .flow
            .guards
            .iter()
            .rev()
            .find(|guard| guard.is_loop);
        if keyword == "return" || innermost.is_some_and(|guard| guard.arm.statement == shared_loop)
        {
            self.problem(Kind::OpenMp, node, "break", keyword);
        }
    }

    /// A store to a variable: of `source`, or with no source an update such as `+=`.
    pub(super) fn check_parallel_store(
        &mut self,
        node: Node<'a>,
        index: usize,
        source: Option<Node<'a>>,
    ) {
        let Some(region) = self
            .body
            .region
            .as_ref()
            .filter(|region| index < region.first_private)
        else {
            return;
        };
        let (name, variable) = (self.variables[index].name, &self.variables[index]);
        let is_plain = matches!(variable.storage, Storage::Local | Storage::Parameter)
            && variable.value.kind.is_some_and(Type::is_known);
        let is_protected = region.is_serial
            || region.exempt.contains(&name)
            || self.body.code.mentions(&["_lock", "lock_", ".lock("])
            || self.body.code.mentions(&["static "]);
        let branches = || {
            self.body
                .flow
                .guards
                .iter()
                .skip(region.depth)
                .filter(|guard| !guard.is_loop)
        };
        if !is_plain || is_protected || branches().any(|branch| self.picks_one_iteration(branch)) {
            return;
        }
        let names_it = |node: Node| words(self.text(node)).any(|word| word == name);
        let compares_it = |branch: &Guard| {
            matches!(branch.test.operator(), "<" | "<=" | ">" | ">=") && names_it(branch.test)
        };
        let problem = match source {
            None => "reduction",
            Some(source) if names_it(source) || branches().any(compares_it) => "reduction",
            // A flag that every thread sets to the same value does no harm.
            Some(source)
                if branches().next().is_some() || self.text(source).contains("omp_get_num") =>
            {
                return;
            }
            Some(_) => "temporary",
        };
        self.problem(Kind::OpenMp, node, problem, name);
        if let Some(region) = &mut self.body.region {
            region.exempt.push(name);
        }
    }

    /// Whether a branch is like `if (thread == 0)`.
    fn picks_one_iteration(&self, branch: &Guard) -> bool {
        let is_first = branch
            .test
            .field("right")
            .is_some_and(|right| is_zero(self.text(right)));
        branch.test.operator() == "=="
            && is_first
            && !branch.value.has(source::LOAD | source::REMAINDER)
    }

    pub(super) fn note_parallel(&mut self, at: Span) {
        self.first_parallel.get_or_insert(at);
    }

    /// Reports the first place that needs OpenMP's threads or, failing that, its `simd` directive.
    pub(super) fn report_parallel_region(&mut self) {
        let directives = || {
            self.unit
                .text
                .directives
                .iter()
                .filter(|(words, _)| words.starts_with("pragma omp "))
        };
        let parallel = directives()
            .find(|(words, _)| words.contains("parallel"))
            .map(|(_, at)| at.clone());
        let threaded = parallel
            .into_iter()
            .chain(self.first_parallel.take())
            .min_by_key(|at| at.start);
        let is_threaded = threaded.is_some();
        if let Some(at) = threaded.or_else(|| directives().next().map(|(_, at)| at.clone())) {
            self.emit(Kind::ParallelRegion, at)
                .with("threaded", is_threaded);
        }
    }
}
