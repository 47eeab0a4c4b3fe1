//! A jit function, as its signature and decorators describe it.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::host;
use super::signature::Signature;
use super::tuning::Tuning;
use super::value::Value;
use crate::analysis::python::ast::{self, Expr};
use crate::analysis::python::{FunctionId, FunctionRef, ScopeRef, span};
use crate::analysis::{Kind, Sites};

/// A function that Triton compiles: a kernel that is launched, or a helper that one calls.
pub(super) struct Kernel<'a> {
    pub function: FunctionRef<'a>,
    pub signature: Signature<'a>,
    /// Without `*args` and `**kwargs`.
    pub parameters: Vec<Parameter<'a>>,
    pub tuning: Tuning<'a>,
    /// The `@triton.jit` decorator.
    jit: &'a ast::Decorator,
}

pub(super) struct Parameter<'a> {
    pub name: &'a str,
    pub node: &'a ast::ParameterWithDefault,
    pub is_constexpr: bool,
}

/// The jit functions met so far. Each is read once, when it is first asked for.
#[derive(Default)]
pub(super) struct Kernels<'a> {
    read: RefCell<FxHashMap<FunctionId, Option<Rc<Kernel<'a>>>>>,
}

impl<'a> Kernels<'a> {
    /// Gives nothing for a function that is not compiled.
    pub(super) fn get(&self, function: FunctionRef<'a>) -> Option<Rc<Kernel<'a>>> {
        let mut read = self.read.borrow_mut();
        let kernel = read
            .entry(function.id())
            .or_insert_with(|| Kernel::read(function).map(Rc::new));
        kernel.clone()
    }

    /// The jit function that an expression names.
    pub(super) fn named(&self, callee: &'a Expr, scope: ScopeRef<'a>) -> Option<Rc<Kernel<'a>>> {
        self.get(scope.function(callee)?)
    }
}

impl<'a> Kernel<'a> {
    fn read(function: FunctionRef<'a>) -> Option<Self> {
        let jit = function.jit()?;
        let definition = function.definition();
        let signature = Signature::of(&definition.parameters);
        let parameters = definition.parameters.iter_non_variadic_params();
        Some(Self {
            function,
            tuning: Tuning::read(function, jit, &signature),
            signature,
            parameters: parameters
                .map(|node| Parameter::read(node, function.outer()))
                .collect(),
            jit: &definition.decorator_list[jit],
        })
    }

    /// Reports what is wrong with the signature and the decorators.
    pub(super) fn check(&self, sites: &mut Sites) {
        for fault in &self.tuning.faults {
            fault.report(sites);
        }
        let definition = self.function.definition();
        if let Some(keywords) = &definition.parameters.kwarg {
            sites
                .add(Kind::UnsupportedSyntax, span(&**keywords))
                .with("construct", "keyword-parameters");
        }
        if sites.wants(Kind::Kernel) {
            sites
                .add(Kind::Kernel, span(&definition.name))
                .with("name", self.name())
                .with_list("parameters", self.signature.names());
        }
    }

    pub(super) fn name(&self) -> &'a str {
        self.function.name()
    }

    pub(super) fn body(&self) -> &'a [ast::Stmt] {
        &self.function.definition().body
    }

    /// The text after the parameters.
    pub(super) fn body_text(&self) -> &'a str {
        let definition = self.function.definition();
        let start = span(&*definition.parameters).end;
        &self.function.scope.module.source[start..span(definition).end]
    }

    /// The value that a parameter has when no argument is given.
    pub(super) fn default(&self, parameter: &Parameter<'a>) -> Option<Value<'a>> {
        let default = parameter.node.default()?;
        Some(host::evaluate(default, self.function.outer()))
    }

    /// Whether the launcher may turn an integer that is 1 into a constant.
    pub(super) fn specializes(&self) -> bool {
        let decorator = self.function.scope.text(self.jit);
        !decorator.contains("do_not_specialize")
    }

    /// Whether a function that this file never launches has the marks of a kernel.
    pub(super) fn is_launched_elsewhere(&self) -> bool {
        // Only what is launched can be tuned.
        let decorators = &self.function.definition().decorator_list;
        if decorators.len() > 1 && !self.tuning.is_wrapped {
            return true;
        }
        let is_called = self.function.scope.module.called.contains(self.name());
        let has_marks = self.function.holds("program_id(") || self.name().ends_with("kernel");
        has_marks && !is_called && !self.returns_value()
    }

    fn returns_value(&self) -> bool {
        self.body_text()
            .lines()
            .filter_map(|line| line.trim_start().strip_prefix("return "))
            .any(|rest| !rest.trim_start().starts_with('#'))
    }
}

impl<'a> Parameter<'a> {
    fn read(node: &'a ast::ParameterWithDefault, scope: ScopeRef<'a>) -> Self {
        let annotation = node.annotation();
        Self {
            name: node.name(),
            node,
            is_constexpr: annotation.is_some_and(|each| host::is_constexpr(each, scope)),
        }
    }
}
