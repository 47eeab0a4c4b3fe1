//! CPU loops: what OpenMP regions share between threads, the loop forms that they need, and vector loops' tails.

use super::expression::Use;
use super::syntax::{Node, Syntax};
use super::value::source;
use super::walker::{Storage, Walker};
use crate::analysis::Kind;

/// The parallel region that the walker is in.
#[derive(Debug, Clone)]
pub(super) struct Region {
    /// Variables from this index on are declared inside, so each thread has its own.
    first_private: usize,
    /// The words of its clauses, and its loop counters.
    exempt: Vec<String>,
    /// One thread at a time runs the current statement.
    is_serial: bool,
    /// The loop that is divided between the threads.
    shared_loop: Option<usize>,
    /// How many guards were open at its start.
    depth: usize,
}

/// The state to go back to after a directive's statement.
pub(super) struct Outer {
    pub region: Option<Region>,
}

impl<'a> Walker<'_, 'a, '_> {
    /// Applies the `omp` directives just before a statement.
    pub(super) fn enter_directive(&mut self, node: Node<'a>) -> Option<Outer> {
        let text = self.unit.text;
        let before = &text.directives[..text.directives.partition_point(|(_, at)| at.end <= node.start_byte())];
        let adjacent = before
            .iter()
            .rev()
            .take_while(|(_, at)| text.code[at.end..node.start_byte()].iter().all(u8::is_ascii_whitespace));
        let directives: Vec<_> = adjacent.filter_map(|(words, _)| words.strip_prefix("pragma omp ")).collect();
        if directives.is_empty() || !node.kind().ends_with("_statement") {
            return None;
        }
        let outer = Outer { region: self.body.region.clone() };
        for directive in directives.into_iter().rev() {
            let words = |text: &str| {
                text.split(|c: char| !c.is_alphanumeric() && c != '_').map(str::to_owned).collect::<Vec<_>>()
            };
            let has = |word: &str| words(directive).iter().any(|other| other == word);
            if has("parallel") && !has("sections") && !directive.contains("default(firstprivate") {
                let (first_private, depth) = (self.variables.len(), self.body.guards.len());
                self.body.region =
                    Some(Region { first_private, exempt: Vec::new(), is_serial: false, shared_loop: None, depth });
            }
            let counters = if has("for") && node.kind() == "for_statement" {
                self.check_loop_form(node, directive)
            } else {
                Vec::new()
            };
            if let Some(region) = &mut self.body.region {
                let clauses = directive.split(')').filter(|clause| !clause.contains("shared"));
                region.exempt.extend(clauses.flat_map(words).chain(counters));
                region.is_serial |= ["atomic", "critical", "single", "master", "masked", "ordered", "section", "task"]
                    .into_iter()
                    .any(has);
                region.shared_loop = if has("for") { Some(node.id()) } else { region.shared_loop };
            }
        }
        Some(outer)
    }

    /// Checks the loops that a directive joins, and gives their counters.
    fn check_loop_form(&mut self, outermost: Node<'a>, directive: &str) -> Vec<String> {
        let depth = directive
            .split_once("collapse")
            .and_then(|(_, rest)| rest.trim_start_matches([' ', '(']).split(')').next()?.trim().parse().ok());
        let (mut counters, mut next) = (Vec::new(), Some(outermost));
        for level in (0..depth.unwrap_or(1)).rev() {
            let Some(node) = next else { break };
            counters.extend(
                node.field("initializer")
                    .and_then(|start| start.field("left"))
                    .map(|counter| self.text(counter).to_owned()),
            );
            if let Some(test) = node
                .field("condition")
                .filter(|test| test.field("operator").is_some_and(|operator| matches!(operator.kind(), "&&" | "||")))
            {
                self.problem(Kind::OpenMp, test, "condition", "");
            }
            let body = node.field("body").filter(|_| level > 0);
            let statements: Vec<_> = body
                .into_iter()
                .flat_map(|body| if body.kind() == "compound_statement" { body.parts().collect() } else { vec![body] })
                .collect();
            next = statements.iter().copied().find(|statement| statement.kind() == "for_statement");
            let others =
                || statements.iter().copied().filter(|statement| next.is_some_and(|inner| inner != *statement));
            if let Some(call) = others().find(|statement| self.mentions(Some(statement.byte_range()), &["omp_"])) {
                let text = self.text(call);
                let name = text[text.find("omp_").unwrap_or(0)..].split('(').next().unwrap_or_default();
                self.problem(Kind::OpenMp, call, "intervening-call", name);
            } else if let Some(statement) = others().next() {
                self.problem(Kind::OpenMp, statement, "intervening-code", "");
            }
        }
        counters
    }

    pub(super) fn check_break(&mut self, node: Node<'a>) {
        let innermost = self.body.guards.iter().rev().find(|guard| guard.is_loop).map(|guard| guard.arm.0);
        if innermost.is_some() && self.body.region.as_ref().is_some_and(|region| region.shared_loop == innermost) {
            self.problem(Kind::OpenMp, node, "break", "");
        }
    }

    pub(super) fn check_parallel_store(
        &mut self,
        node: Node<'a>,
        index: usize,
        operator: &str,
        source: Option<Node<'a>>,
    ) {
        let variable = &self.variables[index];
        let Some(region) = self.body.region.as_ref().filter(|region| index < region.first_private && !region.is_serial)
        else {
            return;
        };
        let name = variable.name;
        let is_plain = matches!(variable.storage, Storage::Local | Storage::Parameter)
            && variable.value.kind.is_some_and(|kind| kind.is_known());
        if !is_plain
            || region.exempt.iter().any(|exempt| exempt == name)
            || self.mentions(None, &["lock", "thread_local", "threadprivate"])
        {
            return;
        }
        let names_it =
            |node: Node| self.text(node).split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == name);
        let branches: Vec<_> = self.body.guards.iter().skip(region.depth).filter(|guard| !guard.is_loop).collect();
        let problem = match source {
            _ if branches.iter().any(|branch| {
                self.text(branch.test).contains("== 0") && !self.text(branch.test).contains(['[', '%'])
            }) =>
            {
                return;
            }
            _ if operator != "="
                || source.is_some_and(names_it)
                || branches.iter().any(|branch| names_it(branch.test) && branch.test.field("right").is_some()) =>
            {
                "reduction"
            }
            // A flag that every thread sets to the same value does no harm.
            Some(source) if !branches.is_empty() || self.text(source).contains("omp_get_num") => return,
            _ => "temporary",
        };
        self.problem(Kind::OpenMp, node, problem, name);
        self.body.region.iter_mut().for_each(|region| region.exempt.push(name.to_owned()));
    }

    /// Reports `for (; i < n; i += 8)` around a whole-vector load or store at `i`.
    pub(super) fn check_vector_loop(&mut self, node: Node<'a>) -> Option<()> {
        let (test, update, body) = (node.field("condition")?, node.field("update")?, node.field("body")?);
        let (counter, bound) = (self.text(test.field("left")?), test.field("right")?);
        let is_plain = test.field("operator")?.kind() == "<"
            && update.field("operator")?.kind() == "+="
            && self.text(update.field("left")?) == counter;
        let is_vector = is_plain
            && self
                .mentions(Some(body.byte_range()), &["_loadu_", "_storeu_", "_load_p", "_store_p", "vld1q", "vst1q"]);
        if !is_vector
            || !self.mentions(
                Some(body.byte_range()),
                &[&format!("+ {counter})"), &format!("+ {counter},"), &format!("[{counter}]")],
            )
            || self.mentions(Some(body.byte_range()), &["mask", "if ", "if("])
        {
            return None;
        }
        let width = self.evaluate(update.field("right")?, Use::Read).constant.filter(|width| *width > 1)?;
        let (limit, text) = (self.evaluate(bound, Use::Read), self.text(bound));
        let is_given = self.variable(bound).is_some()
            && limit.has(source::DATA)
            && !limit.has(source::ROUNDED_UP | source::OPAQUE | source::TOGGLE);
        let is_rounded = self.mentions(
            None,
            &[
                &format!("{text} %"),
                &format!("{text} &"),
                "& ~",
                &format!("% {width}"),
                &format!("- {}", width - 1),
                &format!("- {width}"),
            ],
        );
        if limit.constant.map_or(is_given && !is_rounded, |limit| limit % width != 0 && self.variable(bound).is_some())
        {
            self.emit(Kind::SimdTail, test.byte_range()).with("width", width).with("bound", text);
        }
        Some(())
    }
}
