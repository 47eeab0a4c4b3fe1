//! The walker's state: the variables in scope, the conditions that are open, and what the function has done so far.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Unit;
use super::outline::{Function, Side};
use super::race::Event;
use super::syntax::{Node, Syntax};
use super::value::{Spread, Type, Value};
use crate::analysis::{Kind, Site, Sites};
use crate::diagnostic::Span;
use crate::target::Target;

pub(super) struct Walker<'u, 'a, 's> {
    pub unit: &'u Unit<'a>,
    pub sites: &'u mut Sites<'s>,
    pub variables: Vec<Variable<'a>>,
    /// The variable that each name means, and what to put back when a scope ends.
    visible: FxHashMap<&'a str, usize>,
    shadowed: Vec<(&'a str, Option<usize>)>,
    pub aliases: FxHashMap<&'a str, Option<Type<'a>>>,
    /// The value of each object-like macro that has been asked for.
    pub macros: FxHashMap<&'a str, Value<'a>>,
    /// Whether each function holds a barrier, itself or through its callees.
    pub synchronizes: FxHashMap<&'a str, bool>,
    /// For each kernel, the sites that stand if it is launched with a grid that is rounded up.
    pub unguarded: FxHashMap<&'a str, (Span, &'a str)>,
    pub rounded_launches: Vec<&'a str>,
    pub body: Body<'u, 'a>,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Variable<'a> {
    pub name: &'a str,
    pub span: Span,
    pub value: Value<'a>,
    pub sizes: Vec<Option<i64>>,
    pub storage: Storage,
    pub alignment: Option<i64>,
    /// Its address has gone where we cannot follow.
    pub escapes: bool,
    pub is_used: bool,
    pub is_read_by_column: bool,
    /// The initialiser, if it is zero or `FLT_MIN`.
    pub low_start: Option<&'a str>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(super) enum Storage {
    #[default]
    Local,
    Parameter,
    Shared,
    /// A global that device code cannot read.
    Host,
    Global,
}

/// A branch or loop that is open.
#[derive(Clone, Copy)]
pub(super) struct Guard<'a> {
    pub test: Node<'a>,
    pub value: Value<'a>,
    pub is_loop: bool,
    /// Tells this arm from the other arm, and from other statements.
    pub arm: (usize, bool),
}

/// What is known of the function being walked.
#[derive(Default)]
pub(super) struct Body<'u, 'a> {
    pub function: Option<&'u Function<'a>>,
    pub is_device: bool,
    /// It parsed without error, so its flow can be trusted.
    pub is_sound: bool,
    /// The names that are assigned after their declaration, and the names in comparisons.
    pub changed: FxHashSet<&'a str>,
    pub compared: FxHashSet<&'a str>,
    pub guards: Vec<Guard<'a>>,
    /// The returns so far that only some threads take, each with its condition.
    pub exits: Vec<(Span, Guard<'a>)>,
    pub has_thinned: bool,
    pub events: Vec<Event>,
    pub shared: Vec<(usize, Node<'a>)>,
    pub region: Option<super::openmp::Region>,
    pub lock: Option<super::memory::Lock>,
    /// The cells that `atomicMin` or `atomicMax` has updated since the last barrier.
    pub contested: Vec<u64>,
    pub uncertain: u32,
}

impl<'u, 'a, 's> Walker<'u, 'a, 's> {
    pub(super) fn new(unit: &'u Unit<'a>, sites: &'u mut Sites<'s>) -> Self {
        Self {
            unit,
            sites,
            variables: Vec::new(),
            visible: FxHashMap::default(),
            shadowed: Vec::new(),
            aliases: FxHashMap::default(),
            macros: FxHashMap::default(),
            synchronizes: FxHashMap::default(),
            unguarded: FxHashMap::default(),
            rounded_launches: Vec::new(),
            body: Body::default(),
        }
    }

    pub(super) fn walk(&mut self) {
        let unit = self.unit;
        self.declare_buffers();
        if unit.build.is_fragment && !unit.outline.loose.is_empty() {
            // Loose statements are the inside of some function.
            let mut statements = [&unit.outline.globals[..], &unit.outline.loose].concat();
            statements.sort_by_key(Node::start_byte);
            self.body.is_sound = !statements.iter().any(Node::has_error);
            statements.iter().for_each(|statement| self.survey(*statement));
            statements.into_iter().for_each(|statement| self.statement(statement));
        } else {
            unit.outline.globals.iter().for_each(|global| self.statement(*global));
        }
        self.report_shared();
        unit.outline.functions.iter().for_each(|function| self.function(function));
        self.body = Body::default();
        for kernel in std::mem::take(&mut self.rounded_launches) {
            if let Some((at, name)) = self.unguarded.remove(kernel) {
                self.emit(Kind::UnguardedIndex, at).with("name", name);
            }
        }
    }

    fn function(&mut self, function: &'u Function<'a>) {
        let Some(body) = function.body else { return };
        let is_device = matches!(function.side, Side::Kernel | Side::Device) || self.unit.target == Target::Glsl;
        self.body =
            Body { function: Some(function), is_device, is_sound: !function.node.has_error(), ..Body::default() };
        self.survey(body);
        if function.side == Side::Kernel && !function.node.has_error() {
            let names: Vec<_> =
                function.parameters.iter().filter_map(|parameter| self.parameter_name(*parameter)).collect();
            let returns = function.node.field("type").map(|kind| self.text(kind));
            self.emit(Kind::Kernel, function.name_span.clone())
                .with("name", function.name)
                .with_list("parameters", names)
                .with("returns", returns);
        }
        self.shader_entry(function);
        let aliases = self.aliases.clone();
        self.scoped(|this| {
            function
                .template
                .into_iter()
                .flat_map(Syntax::parts)
                .for_each(|parameter| this.template_parameter(parameter));
            function.parameters.iter().for_each(|parameter| this.parameter(*parameter));
            this.statement(body);
        });
        self.report_shared();
        self.report_races();
        self.aliases = aliases;
    }

    /// Finds which names change and which are compared, since that decides what their first values are worth.
    fn survey(&mut self, body: Node<'a>) {
        let source = self.unit.source;
        let (changed, compared) = (&mut self.body.changed, &mut self.body.compared);
        let words = |node: Node| {
            source[node.byte_range()].split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
        };
        body.each(&mut |node| {
            let operator = || node.field("operator").map_or("", |operator| operator.kind());
            match node.kind() {
                "assignment_expression" | "update_expression" | "pointer_expression" if operator() != "*" => {
                    let target = node.field("left").or_else(|| node.field("argument"));
                    changed.extend(
                        target
                            .filter(|target| matches!(target.kind(), "identifier" | "field_expression"))
                            .and_then(|target| words(target).next()),
                    );
                }
                "binary_expression"
                    if matches!(operator(), "<" | "<=" | ">" | ">=" | "==" | "!=" | "%")
                        && node.byte_range().len() < 400 =>
                {
                    compared.extend(words(node))
                }
                "call_expression"
                    if node.field("function").is_some_and(|callee| words(callee).any(|word| word == "min")) =>
                {
                    compared.extend(words(node))
                }
                _ => {}
            }
        });
    }

    pub(super) fn scoped(&mut self, action: impl FnOnce(&mut Self)) {
        let mark = self.shadowed.len();
        action(self);
        for (name, earlier) in self.shadowed.drain(mark..).rev() {
            match earlier {
                Some(earlier) => self.visible.insert(name, earlier),
                None => self.visible.remove(name),
            };
        }
    }

    pub(super) fn define(&mut self, variable: Variable<'a>) -> usize {
        self.shadowed.push((variable.name, self.visible.insert(variable.name, self.variables.len())));
        self.variables.push(variable);
        self.variables.len() - 1
    }

    pub(super) fn lookup(&self, name: &str) -> Option<usize> {
        self.visible.get(name).copied()
    }

    /// The variable that an expression is the bare name of.
    pub(super) fn variable(&self, node: Node) -> Option<usize> {
        self.lookup(self.text(node.bare()))
    }

    pub(super) fn text(&self, node: Node) -> &'a str {
        self.unit.source.get(node.byte_range()).unwrap_or_default()
    }

    /// Whether the code of the current function, or of a span of it, holds any of the words.
    pub(super) fn mentions(&self, span: Option<Span>, words: &[&str]) -> bool {
        let span = span.or_else(|| Some(self.body.function?.node.byte_range())).unwrap_or(0..self.unit.source.len());
        words.iter().any(|word| memchr::memmem::find(&self.unit.text.code[span.clone()], word.as_bytes()).is_some())
    }

    pub(super) fn is_kernel(&self) -> bool {
        self.body.function.is_some_and(|function| {
            function.side == Side::Kernel || self.unit.target == Target::Glsl && function.name == "main"
        })
    }

    /// The innermost open condition that differs between threads.
    pub(super) fn divergence(&self) -> Option<Guard<'a>> {
        self.body.guards.iter().rev().find(|guard| guard.value.spread == Spread::PerThread).copied()
    }

    pub(super) fn emit(&mut self, kind: Kind, at: Span) -> &mut Site {
        let (unit, body) = (self.unit, &self.body);
        let at = unit.source.floor_char_boundary(at.start)..unit.source.ceil_char_boundary(at.end);
        let is_guarded = unit.text.is_guarded(at.start);
        let site = self.sites.add(kind, at);
        site.facts.extend(unit.facts.iter().cloned());
        (site.is_certain, site.includes_at) =
            (!is_guarded && body.uncertain == 0, (unit.target != Target::Glsl).then_some(0));
        site.with("function", body.function.map(|function| function.name))
            .with("device", body.is_device)
            .with("guarded", is_guarded)
    }

    pub(super) fn problem(&mut self, kind: Kind, node: Node, problem: &'static str, name: &str) -> &mut Site {
        self.emit(kind, node.byte_range()).with("problem", problem).with("name", name)
    }
}
