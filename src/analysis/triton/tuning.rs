//! What `triton.autotune` and `triton.heuristics` supply to a kernel, and what is wrong with them.

use rustc_hash::FxHashSet;

use super::signature::Signature;
use super::value::Value;
use super::{api, host};
use crate::analysis::python::ast::visitor::{self, Visitor};
use crate::analysis::python::ast::{self, Expr};
use crate::analysis::python::{self, FunctionRef, ScopeRef, span};
use crate::analysis::{Kind, Sites};
use crate::diagnostic::Span;
use crate::target::Platforms;

/// The options that every configuration also passes to a kernel with parameters of these names.
const PASSED_OPTIONS: [&str; 3] = ["num_warps", "num_stages", "num_ctas"];

#[derive(Default)]
pub(super) struct Tuning<'a> {
    /// Each autotune configuration that can be read.
    pub configs: Vec<Config<'a>>,
    /// The names that some configuration sets.
    tuned: FxHashSet<&'a str>,
    /// The names that heuristics compute.
    pub derived: FxHashSet<&'a str>,
    /// The parameters that are reset or restored between trials; `None` if that cannot be told.
    pub restored: Option<Vec<&'a str>>,
    /// The autotuner has several configurations to try.
    pub has_trials: bool,
    /// A decorator may supply arguments that we cannot name.
    is_opaque: bool,
    /// A decorator that we do not know may change the arguments in any way.
    pub is_wrapped: bool,
    pub faults: Vec<Fault>,
}

/// The value that one configuration gives to each name.
pub(super) type Config<'a> = Vec<(&'a str, Value<'a>)>;

/// A fault in a decorator, or in a function that is given the kernel's arguments by name.
pub(super) struct Fault {
    at: Span,
    problem: &'static str,
    name: String,
    platforms: Platforms,
}

impl Fault {
    pub(super) fn report(&self, sites: &mut Sites) {
        sites
            .add(Kind::Autotune, self.at.clone())
            .only_on(self.platforms)
            .with("problem", self.problem)
            .with("name", self.name.as_str());
    }
}

impl<'a> Tuning<'a> {
    /// Reads the decorators of a function. `jit` is the position of `@triton.jit` among them.
    pub(super) fn read(function: FunctionRef<'a>, jit: usize, signature: &Signature<'a>) -> Self {
        let mut reader = Reader {
            tuning: Self::default(),
            signature,
            scope: function.outer(),
        };
        for (position, decorator) in function.definition().decorator_list.iter().enumerate() {
            if position != jit {
                reader.decorator(decorator, position.cmp(&jit));
            }
        }
        reader.tuning
    }

    pub(super) fn is_tuned(&self, name: &str) -> bool {
        self.tuned.contains(name)
    }

    /// Whether a launch may leave a parameter out.
    pub(super) fn supplies(&self, name: &str) -> bool {
        self.is_opaque || self.is_tuned(name) || self.derived.contains(name)
    }

    /// Finds each `meta["NAME"]` that would fail in a lambda which is given the kernel's arguments.
    pub(super) fn meta_faults(
        &self,
        lambda: &ast::ExprLambda,
        signature: &Signature,
    ) -> Vec<Fault> {
        let Some(parameter) = lambda.parameters.iter().flatten().next() else {
            return Vec::new();
        };
        // An unknown decorator may add any name.
        if self.is_wrapped {
            return Vec::new();
        }
        let mut reads = KeyReads {
            dictionary: parameter.name(),
            keys: Vec::new(),
        };
        reads.visit_expr(&lambda.body);
        let keys = reads.keys.into_iter();
        keys.filter_map(|key| unknown_name(key, "meta", signature))
            .filter(|fault| !self.derived.contains(fault.name.as_str()))
            .collect()
    }
}

/// The fault in a string that should name one of the kernel's parameters and does not.
fn unknown_name(literal: &Expr, problem: &'static str, signature: &Signature) -> Option<Fault> {
    let name = python::string(literal)?;
    if signature.takes_keyword(name) {
        return None;
    }
    let platforms = match problem {
        // Options for the compiler travel with the arguments.
        "config" | "meta" => api::platforms_without_option(name),
        _ => Platforms::ALL,
    };
    Some(Fault {
        at: span(literal),
        problem,
        name: name.to_owned(),
        platforms,
    })
}

/// Gathers the keys that an expression always reads from a dictionary.
struct KeyReads<'a> {
    dictionary: &'a str,
    keys: Vec<&'a Expr>,
}

impl<'a> Visitor<'a> for KeyReads<'a> {
    fn visit_expr(&mut self, expression: &'a Expr) {
        match expression {
            Expr::Subscript(item) if python::last_name(&item.value) == Some(self.dictionary) => {
                self.keys.push(&item.slice);
            }
            // A key under a condition may never be read.
            Expr::If(_) | Expr::BoolOp(_) => {}
            _ => visitor::walk_expr(self, expression),
        }
    }
}

struct Reader<'r, 'a> {
    tuning: Tuning<'a>,
    signature: &'r Signature<'a>,
    scope: ScopeRef<'a>,
}

impl<'a> Reader<'_, 'a> {
    /// Reads one decorator. `place` compares its position with that of `@triton.jit`.
    fn decorator(&mut self, decorator: &'a ast::Decorator, place: std::cmp::Ordering) {
        let call = decorator.expression.as_call_expr();
        let name = call.and_then(|call| self.scope.dotted(&call.func));
        match (name.as_deref(), call) {
            (Some(name @ ("triton.autotune" | "triton.heuristics")), _) if place.is_gt() => {
                self.fault(span(decorator), "order", name);
                // The order is the one fault; the arguments that it fails to supply are not more.
                self.tuning.is_opaque = true;
            }
            (Some("triton.autotune"), Some(call)) => self.autotune(call),
            (Some("triton.heuristics"), Some(call)) => self.heuristics(call),
            _ => {
                self.tuning.is_opaque = true;
                self.tuning.is_wrapped = true;
            }
        }
    }

    fn fault(&mut self, at: Span, problem: &'static str, name: &str) {
        self.tuning.faults.push(Fault {
            at,
            problem,
            name: name.to_owned(),
            platforms: Platforms::ALL,
        });
    }

    fn check_name(&mut self, literal: &Expr, problem: &'static str) {
        if let Some(fault) = unknown_name(literal, problem, self.signature) {
            self.tuning.faults.push(fault);
        }
    }

    fn autotune(&mut self, call: &'a ast::ExprCall) {
        let arguments = &call.arguments;
        if let Some(keys) = arguments.find_argument_value("key", 1) {
            for key in self.list(keys).unwrap_or_default() {
                self.check_name(key, "key");
            }
        } else if !python::unpacks(arguments) {
            self.fault(span(&*call.func), "no-key", "key");
        }

        self.tuning.restored = self.restored(arguments);
        // A hook may restore anything.
        if self.scope.text(call).contains("pre_hook") {
            self.tuning.restored = None;
        }

        match arguments.find_argument_value("configs", 0) {
            Some(configs) => self.configs(configs),
            None => self.tuning.is_opaque = true,
        }
        // Any one configuration may be pruned before it is compiled.
        let pruner = arguments.find_argument_value("prune_configs_by", 2);
        if pruner.is_some() {
            for (_, value) in self.tuning.configs.iter_mut().flatten() {
                *value = Value::Unknown;
            }
        }
    }

    fn list(&self, expression: &'a Expr) -> Option<&'a [Expr]> {
        let (list, _) = self.scope.resolve(expression);
        python::elements(list)
    }

    fn restored(&mut self, arguments: &'a ast::Arguments) -> Option<Vec<&'a str>> {
        let mut restored = Some(Vec::new());
        for (keyword, position) in [("reset_to_zero", 3), ("restore_value", 4)] {
            let Some(argument) = arguments.find_argument_value(keyword, position) else {
                continue;
            };
            let Some(literals) = self.list(argument) else {
                restored = None;
                continue;
            };
            for literal in literals {
                self.check_name(literal, "restore");
            }
            if let Some(names) = &mut restored {
                names.extend(literals.iter().filter_map(python::string));
            }
        }
        restored
    }

    fn configs(&mut self, configs: &'a Expr) {
        let (configs, scope) = self.scope.resolve(configs);
        if scope.text(configs).contains("pre_hook") {
            self.tuning.restored = None;
        }
        match configs {
            Expr::ListComp(comprehension) => {
                self.tuning.has_trials = true;
                self.config(&comprehension.elt, scope);
            }
            // Ascend's autotuner makes configurations of its own when it is given none.
            Expr::List(list) if !list.is_empty() => {
                self.tuning.has_trials = list.elts.len() > 1;
                for config in &list.elts {
                    self.config(config, scope);
                }
            }
            _ => self.tuning.is_opaque = true,
        }
    }

    fn config(&mut self, config: &'a Expr, scope: ScopeRef<'a>) {
        let Some(mut values) = self.config_values(config, scope) else {
            self.tuning.is_opaque = true;
            return;
        };
        for option in PASSED_OPTIONS {
            if self.signature.position(option).is_some() {
                values.push((option, Value::SOME_INT));
            }
        }
        for (name, _) in &values {
            self.tuning.tuned.insert(name);
        }
        self.tuning.configs.push(values);
    }

    fn config_values(&mut self, config: &'a Expr, scope: ScopeRef<'a>) -> Option<Config<'a>> {
        let call = config.as_call_expr()?;
        if python::last_name(&call.func) != Some("Config") {
            return None;
        }
        let dictionary = call.arguments.find_argument_value("kwargs", 0)?;
        let mut values = Config::new();
        for item in &dictionary.as_dict_expr()?.items {
            let key = item.key.as_ref()?;
            self.check_name(key, "config");
            values.push((python::string(key)?, host::evaluate(&item.value, scope)));
        }
        Some(values)
    }

    fn heuristics(&mut self, call: &'a ast::ExprCall) {
        let values = call.arguments.find_argument_value("values", 0);
        let Some((Expr::Dict(values), _)) = values.map(|values| self.scope.resolve(values)) else {
            self.tuning.is_opaque = true;
            return;
        };
        for item in &values.items {
            if let Some(name) = item.key.as_ref().and_then(python::string) {
                self.tuning.derived.insert(name);
            } else {
                self.tuning.is_opaque = true;
            }
            // Each heuristic sees what the earlier ones computed.
            if let Expr::Lambda(lambda) = &item.value {
                let faults = self.tuning.meta_faults(lambda, self.signature);
                self.tuning.faults.extend(faults);
            }
        }
    }
}
