//! The walker's state: the variables in scope, the conditions that are open, and what the function has done so far.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Unit;
use super::atomic::Lock;
use super::openmp::Region;
use super::outline::{Function, Side};
use super::race::Event;
use super::survey::{Effects, Searchable, Survey};
use super::syntax::{Node, Syntax};
use super::types::Type;
use super::value::{Spread, Value};
use crate::analysis::{Kind, Site, Sites};
use crate::diagnostic::Span;
use crate::target::Target;

pub(super) struct Walker<'u, 'a, 's> {
    pub unit: &'u Unit<'a>,
    pub sites: &'u mut Sites<'s>,
    pub variables: Vec<Variable<'a>>,
    /// The variable that each name means.
    visible: Scoped<'a, usize>,
    /// The type that each alias or template parameter means, if that is known.
    pub aliases: Scoped<'a, Option<Type<'a>>>,
    /// The members of GLSL blocks that have an instance name.
    pub members: FxHashMap<(&'a str, &'a str), usize>,
    /// Answers that are worked out once: macros' values, functions' effects, and which kernels need dynamic memory.
    pub macros: FxHashMap<&'a str, Value<'a>>,
    pub effects: FxHashMap<&'a str, Effects>,
    pub dynamic_shared: FxHashMap<usize, bool>,
    /// The undeclared names and the instruction sets that have been reported.
    pub seen: FxHashSet<String>,
    /// For each kernel, the access that is out of bounds if it is launched with a grid that is rounded up.
    pub unguarded: FxHashMap<&'a str, (Span, &'a str)>,
    pub rounded_launches: Vec<&'a str>,
    /// The first use of OpenMP's threads.
    pub first_parallel: Option<Span>,
    /// The size of a GLSL workgroup along each axis.
    pub local_size: [Option<i64>; 3],
    pub body: Body<'u, 'a>,
}

/// What names mean, and what to put back when a scope ends.
#[derive(Default)]
pub(super) struct Scoped<'a, T> {
    meanings: FxHashMap<&'a str, T>,
    shadowed: Vec<(&'a str, Option<T>)>,
}

impl<'a, T: Copy> Scoped<'a, T> {
    pub(super) fn get(&self, name: &str) -> Option<T> {
        self.meanings.get(name).copied()
    }

    pub(super) fn insert(&mut self, name: &'a str, meaning: T) {
        self.shadowed
            .push((name, self.meanings.insert(name, meaning)));
    }

    fn restore(&mut self, mark: usize) {
        for (name, earlier) in self.shadowed.drain(mark..).rev() {
            match earlier {
                Some(earlier) => self.meanings.insert(name, earlier),
                None => self.meanings.remove(name),
            };
        }
    }
}

#[derive(Debug, Clone, Default)]
pub(super) struct Variable<'a> {
    pub name: &'a str,
    pub span: Span,
    pub value: Value<'a>,
    pub sizes: Vec<Option<i64>>,
    pub storage: Storage,
    /// Its address has gone where we cannot follow.
    pub escapes: bool,
    pub is_used: bool,
    pub is_read_by_column: bool,
    /// The distance in elements between the cells of neighbouring threads, in the access that suits the banks worst.
    pub lane_step: Option<i64>,
    /// The initialiser, if it is zero or `FLT_MIN`.
    pub low_start: Option<&'a str>,
}

impl Variable<'_> {
    /// Whether it is a scalar in memory that threads share, so that each use of its name is a load or a store.
    pub(super) fn is_cell(&self) -> bool {
        self.sizes.is_empty()
            && self.value.base.is_some()
            && matches!(self.storage, Storage::Shared | Storage::Global)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(super) enum Storage {
    #[default]
    Local,
    Parameter,
    /// Another name for something that may lie anywhere.
    Reference,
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
    /// It is a loop or a `switch`: something that `break` leaves.
    pub is_loop: bool,
    pub arm: Arm,
}

/// One way through a statement.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Arm {
    pub statement: usize,
    pub is_first: bool,
}

impl Arm {
    pub(super) fn first(statement: Node) -> Self {
        Self {
            statement: statement.id(),
            is_first: true,
        }
    }

    pub(super) fn other(self) -> Self {
        Self {
            is_first: !self.is_first,
            ..self
        }
    }
}

/// A shared variable, until its uses are known.
pub(super) struct SharedVariable<'a> {
    pub index: usize,
    pub declaration: Node<'a>,
    pub is_initialized: bool,
    pub is_conditional: bool,
}

/// What is known of the function being walked.
#[derive(Default)]
pub(super) struct Body<'u, 'a> {
    pub function: Option<&'u Function<'a>>,
    pub code: Searchable<'a>,
    pub survey: Survey<'a>,
    pub is_device: bool,
    /// It parsed without error, so its flow can be trusted.
    pub is_sound: bool,
    /// How many `if constexpr` are open.
    pub uncertain: u32,
    pub flow: Flow<'a>,
    pub shared: Vec<SharedVariable<'a>>,
    pub region: Option<Region<'a>>,
    pub lock: Option<Lock>,
    /// The cells that `atomicMin` or `atomicMax` has updated, and whether a block's barrier settles each.
    pub contested: FxHashMap<u64, bool>,
    /// The keys of the values that have been compared, and of the cells that this statement has read.
    pub tested: FxHashSet<u64>,
    pub loaded: Vec<u64>,
}

/// Which threads are here, and what they have done to shared memory. A lambda has a flow of its own.
#[derive(Default)]
pub(super) struct Flow<'a> {
    pub guards: Vec<Guard<'a>>,
    /// How many loops are open, counting one whose condition is being evaluated.
    pub loops: u32,
    /// The returns since the last barrier that only some threads take, each with its condition.
    pub exits: Vec<(Span, Guard<'a>)>,
    /// The condition of a `break` or `continue`, in a loop that is still open, that only some threads take.
    pub skip: Option<Guard<'a>>,
    /// Some threads may have left.
    pub has_thinned: bool,
    /// The key of a condition on which all threads but one may have left.
    pub survivor: Option<u64>,
    /// The conditions under which a barrier has been reported.
    pub blamed: FxHashSet<usize>,
    pub events: Vec<Event>,
}

impl<'u, 'a, 's> Walker<'u, 'a, 's> {
    pub(super) fn new(unit: &'u Unit<'a>, sites: &'u mut Sites<'s>) -> Self {
        Self {
            unit,
            sites,
            variables: Vec::new(),
            visible: Scoped::default(),
            aliases: Scoped::default(),
            members: FxHashMap::default(),
            macros: FxHashMap::default(),
            effects: FxHashMap::default(),
            dynamic_shared: FxHashMap::default(),
            seen: FxHashSet::default(),
            unguarded: FxHashMap::default(),
            rounded_launches: Vec::new(),
            first_parallel: None,
            local_size: [None; 3],
            body: Body::default(),
        }
    }

    pub(super) fn walk(&mut self) {
        let unit = self.unit;
        self.directives();
        self.declare_buffers();
        let mut statements = unit.outline.globals.clone();
        if unit.build.extent == super::Extent::Fragment && !unit.outline.loose.is_empty() {
            // Loose statements are the inside of some function.
            statements.extend(&unit.outline.loose);
            statements.sort_by_key(Node::start_byte);
            self.body.code = Searchable::new(&unit.text.code);
            self.body.is_sound = !statements.iter().any(Node::has_error);
            for statement in &statements {
                self.body.survey.add(*statement, unit.source);
            }
        }
        for statement in statements {
            self.statement(statement);
        }
        self.report_shared();
        self.report_races();
        for function in &unit.outline.functions {
            self.function(function);
        }
        self.body = Body::default();
        self.report_parallel_region();
        for kernel in std::mem::take(&mut self.rounded_launches) {
            if let Some((at, name)) = self.unguarded.remove(kernel) {
                self.emit(Kind::UnguardedIndex, at).with("name", name);
            }
        }
    }

    fn directives(&mut self) {
        let text = self.unit.text;
        for include in text.includes.iter().filter(|include| include.is_active) {
            self.emit(Kind::Include, include.span.clone())
                .with("name", include.name);
        }
        for (words, at) in &text.directives {
            if let Some(directive) = words.strip_prefix("pragma ") {
                self.emit(Kind::Pragma, at.clone())
                    .with("directive", directive);
            }
        }
    }

    fn function(&mut self, function: &'u Function<'a>) {
        let Some(body) = function.body else { return };
        self.body = Body {
            function: Some(function),
            code: Searchable::new(&self.unit.text.code[function.node.byte_range()]),
            is_device: matches!(function.side, Side::Kernel | Side::Device)
                || self.unit.target == Target::Glsl,
            is_sound: !function.node.has_error(),
            ..Body::default()
        };
        self.body.survey.add(body, self.unit.source);
        if function.side == Side::Kernel && self.body.is_sound {
            let names: Vec<_> = function
                .parameters
                .iter()
                .filter_map(|node| self.parameter_name(*node))
                .collect();
            let returns = function
                .node
                .field("type")
                .map(|kind| Type::named(self.text(kind)).name);
            let site = self.emit(Kind::Kernel, function.name_span.clone());
            site.with("name", function.name)
                .with_list("parameters", names)
                .with("returns", returns);
        }
        self.shader_entry(function);
        let first_local = self.variables.len();
        self.scoped(|this| {
            for parameter in function.template.into_iter().flat_map(Syntax::parts) {
                this.template_parameter(parameter);
            }
            for parameter in &function.parameters {
                this.parameter(*parameter);
            }
            this.statement(body);
        });
        self.report_shared();
        self.report_races();
        self.variables.truncate(first_local);
    }

    pub(super) fn scoped(&mut self, action: impl FnOnce(&mut Self)) {
        let marks = (self.visible.shadowed.len(), self.aliases.shadowed.len());
        action(self);
        self.visible.restore(marks.0);
        self.aliases.restore(marks.1);
    }

    pub(super) fn define(&mut self, variable: Variable<'a>) -> usize {
        self.visible.insert(variable.name, self.variables.len());
        self.variables.push(variable);
        self.variables.len() - 1
    }

    pub(super) fn lookup(&self, name: &str) -> Option<usize> {
        self.visible.get(name)
    }

    /// The variable that an expression is the bare name of.
    pub(super) fn variable(&self, node: Node) -> Option<usize> {
        Some(node.bare())
            .filter(|node| node.kind() == "identifier")
            .and_then(|node| self.lookup(self.text(node)))
    }

    /// Where the variable that a pointer points into lies.
    pub(super) fn storage_behind(&self, pointer: &Value) -> Option<Storage> {
        Some(self.variables[pointer.base?].storage)
    }

    /// Whether the file has a function, macro or variable of this name.
    pub(super) fn is_defined(&self, name: &str) -> bool {
        self.unit.outline.named(name).next().is_some()
            || self.unit.text.macros.contains_key(name)
            || self.lookup(name).is_some()
    }

    pub(super) fn text(&self, node: Node) -> &'a str {
        self.unit.source.get(node.byte_range()).unwrap_or_default()
    }

    pub(super) fn is_kernel(&self) -> bool {
        let is_shader = self.unit.target == Target::Glsl;
        self.body.function.is_some_and(|function| {
            function.side == Side::Kernel || is_shader && function.name == "main"
        })
    }

    /// The innermost open condition that differs between threads.
    pub(super) fn divergence(&self) -> Option<Guard<'a>> {
        self.body
            .flow
            .guards
            .iter()
            .rev()
            .find(|guard| guard.value.spread == Spread::PerThread)
            .copied()
    }

    pub(super) fn is_in_branch(&self) -> bool {
        self.body.flow.guards.iter().any(|guard| !guard.is_loop)
    }

    pub(super) fn emit(&mut self, kind: Kind, at: Span) -> &mut Site {
        let (unit, body) = (self.unit, &self.body);
        let at = unit.source.floor_char_boundary(at.start)..unit.source.ceil_char_boundary(at.end);
        let is_guarded = unit.text.is_guarded(at.start);
        let includes_at = unit
            .text
            .first_include
            .filter(|line| *line < at.start)
            .unwrap_or(0);
        let site = self.sites.add(kind, at);
        site.facts.extend(unit.facts.iter().cloned());
        site.is_certain = !is_guarded && body.uncertain == 0;
        site.includes_at = (unit.target != Target::Glsl).then_some(includes_at);
        site.with("function", body.function.map(|function| function.name))
            .with("device", body.is_device)
            .with("guarded", is_guarded)
    }

    pub(super) fn problem(
        &mut self,
        kind: Kind,
        node: Node,
        problem: &'static str,
        name: &str,
    ) -> &mut Site {
        self.emit(kind, node.byte_range())
            .with("problem", problem)
            .with("name", name)
    }
}
