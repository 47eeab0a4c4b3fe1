//! What a jit function's signature and decorators say: its constant parameters, and how it is tuned.

use super::signature::Signature;
use super::value::Value;
use super::{api, host};
use crate::analysis::python::ast::{self, Expr};
use crate::analysis::python::{self, Function, Module, ScopeId, span};
use crate::analysis::{Kind, Sites};
use crate::target::Platforms;

pub(super) struct Kernel<'a> {
    pub definition: &'a ast::StmtFunctionDef,
    pub outer: ScopeId,
    pub scope: ScopeId,
    pub signature: Signature<'a>,
    pub parameters: Vec<&'a ast::ParameterWithDefault>,
    pub is_constexpr: Vec<bool>,
    pub tuning: Tuning<'a>,
    /// The text of the arguments of `@triton.jit(...)`.
    pub jit_options: &'a str,
}

#[derive(Default)]
pub(super) struct Tuning<'a> {
    /// The values of each autotune configuration that can be read.
    pub configs: Vec<Vec<(&'a str, Value<'a>)>>,
    /// The parameters that heuristics compute.
    pub derived: Vec<&'a str>,
    /// The parameters that are reset or restored between trials; `None` if that cannot be told.
    pub restored: Option<Vec<&'a str>>,
    pub has_trials: bool,
    /// A decorator may supply arguments that we cannot name.
    pub is_opaque: bool,
    /// A decorator that we do not know may change the arguments in any way.
    pub is_wrapped: bool,
}

impl Tuning<'_> {
    pub(super) fn is_tuned(&self, name: &str) -> bool {
        self.configs
            .iter()
            .flatten()
            .any(|(tuned, _)| *tuned == name)
    }

    pub(super) fn supplies(&self, name: &str) -> bool {
        self.is_opaque || self.is_tuned(name) || self.derived.contains(&name)
    }
}

impl<'a> Kernel<'a> {
    /// Reads a function's decorators, and reports what is wrong with them. Gives nothing for a plain function.
    pub(super) fn read(
        module: &Module<'a>,
        function: &Function<'a>,
        sites: &mut Sites,
    ) -> Option<Self> {
        let (definition, jit) = (function.definition, function.jit?);
        let parameters: Vec<_> = definition.parameters.iter_non_variadic_params().collect();
        let is_constexpr = |parameter: &&ast::ParameterWithDefault| {
            parameter
                .annotation()
                .is_some_and(|annotation| is_constexpr(module, annotation, function.outer))
        };
        let mut kernel = Self {
            definition,
            outer: function.outer,
            scope: function.scope,
            signature: Signature::of(&definition.parameters),
            is_constexpr: parameters.iter().map(is_constexpr).collect(),
            parameters,
            tuning: Tuning::default(),
            jit_options: module.text(&definition.decorator_list[jit]),
        };
        for (position, decorator) in definition
            .decorator_list
            .iter()
            .enumerate()
            .filter(|(position, _)| *position != jit)
        {
            let call = decorator.expression.as_call_expr();
            match call.and_then(|call| Some((module.dotted(&call.func, function.outer)?, call))) {
                Some((name, _))
                    if position > jit
                        && matches!(&*name, "triton.autotune" | "triton.heuristics") =>
                {
                    sites
                        .add(Kind::Autotune, span(decorator))
                        .with("problem", "order")
                        .with("name", name);
                    kernel.tuning.is_opaque = true;
                }
                Some((name, call)) if name == "triton.autotune" => {
                    kernel.read_autotune(module, call, sites)
                }
                Some((name, call)) if name == "triton.heuristics" => {
                    kernel.read_heuristics(module, call, sites)
                }
                _ => (kernel.tuning.is_opaque, kernel.tuning.is_wrapped) = (true, true),
            }
        }
        if let Some(keywords) = &definition.parameters.kwarg {
            sites
                .add(Kind::UnsupportedSyntax, span(&**keywords))
                .with("construct", "keyword-parameters");
        }
        if sites.wants(Kind::Kernel) {
            let names: Vec<_> = kernel
                .signature
                .parameters
                .iter()
                .map(|(name, _)| *name)
                .collect();
            sites
                .add(Kind::Kernel, span(&definition.name))
                .with("name", kernel.name())
                .with_list("parameters", names);
        }
        Some(kernel)
    }

    pub(super) fn name(&self) -> &'a str {
        &self.definition.name
    }

    /// Reports a name that should be one of the kernel's parameters and is not.
    pub(super) fn check_name(&self, literal: &Expr, problem: &'static str, sites: &mut Sites) {
        let Some(name) =
            python::string(literal).filter(|name| self.signature.position(name).is_none())
        else {
            return;
        };
        let may_be_option = matches!(problem, "config" | "meta");
        let options = if may_be_option {
            api::platforms_with(&format!("option.{name}"))
        } else {
            Platforms::NONE
        };
        if self.definition.parameters.kwarg.is_none()
            && !(problem == "meta" && self.tuning.derived.contains(&name))
        {
            let site = sites
                .add(Kind::Autotune, span(literal))
                .with("problem", problem)
                .with("name", name);
            site.only_on(!options);
        }
    }

    /// Checks each `meta["NAME"]` in a lambda that is given the kernel's arguments.
    pub(super) fn check_meta(&self, lambda: &ast::ExprLambda, sites: &mut Sites) {
        struct Keys<'k>(&'k str, Vec<&'k Expr>);
        impl<'k> ast::visitor::Visitor<'k> for Keys<'k> {
            fn visit_expr(&mut self, expression: &'k Expr) {
                match expression {
                    Expr::Subscript(key) if python::last_name(&key.value) == Some(self.0) => {
                        self.1.push(&key.slice)
                    }
                    // A key under a condition may never be read.
                    Expr::If(_) | Expr::BoolOp(_) => {}
                    _ => ast::visitor::walk_expr(self, expression),
                }
            }
        }
        let Some(meta) = lambda
            .parameters
            .iter()
            .flatten()
            .next()
            .filter(|_| !self.tuning.is_wrapped)
        else {
            return;
        };
        let mut keys = Keys(meta.name(), Vec::new());
        ast::visitor::Visitor::visit_expr(&mut keys, &lambda.body);
        keys.1
            .into_iter()
            .for_each(|key| self.check_name(key, "meta", sites));
    }

    fn read_autotune(&mut self, module: &Module<'a>, call: &'a ast::ExprCall, sites: &mut Sites) {
        let arguments = &call.arguments;
        let list = |name, position| {
            arguments
                .find_argument_value(name, position)
                .map(|list| python::elements(module.resolve(list, self.outer).0))
        };
        match list("key", 1) {
            Some(keys) => keys
                .into_iter()
                .flatten()
                .for_each(|key| self.check_name(key, "key", sites)),
            None if python::unpacks(arguments) => {}
            None => {
                _ = sites
                    .add(Kind::Autotune, span(&*call.func))
                    .with("problem", "no-key")
                    .with("name", "key")
            }
        }
        let restored = [list("reset_to_zero", 3), list("restore_value", 4)];
        let names = || restored.iter().flatten().flatten().flat_map(|names| *names);
        names().for_each(|name| self.check_name(name, "restore", sites));
        let configs = arguments
            .find_argument_value("configs", 0)
            .map(|configs| module.resolve(configs, self.outer));
        let is_hooked = [
            module.text(call),
            configs.map_or("", |(configs, _)| module.text(configs)),
        ]
        .iter()
        .any(|text| text.contains("pre_hook"));
        let is_readable = !is_hooked && restored.iter().flatten().all(Option::is_some);
        self.tuning.restored = is_readable.then(|| names().filter_map(python::string).collect());
        match configs {
            Some((Expr::ListComp(comprehension), scope)) => {
                self.tuning.has_trials = true;
                self.read_config(module, &comprehension.elt, scope, sites);
            }
            // Ascend's autotuner makes configurations of its own when it is given none.
            Some((Expr::List(list), scope)) if !list.is_empty() => {
                self.tuning.has_trials = list.elts.len() > 1;
                list.elts
                    .iter()
                    .for_each(|config| self.read_config(module, config, scope, sites));
            }
            _ => self.tuning.is_opaque = true,
        }
        // Any one configuration may be pruned before it is compiled.
        if arguments
            .find_argument_value("prune_configs_by", 2)
            .is_some()
        {
            for (_, value) in self.tuning.configs.iter_mut().flatten() {
                *value = Value::Unknown;
            }
        }
    }

    fn read_config(
        &mut self,
        module: &Module<'a>,
        config: &'a Expr,
        scope: ScopeId,
        sites: &mut Sites,
    ) {
        let call = config
            .as_call_expr()
            .filter(|call| python::last_name(&call.func) == Some("Config"));
        let values = call.and_then(|call| {
            call.arguments
                .find_argument_value("kwargs", 0)?
                .as_dict_expr()
        });
        let entry = |item: &'a ast::DictItem| {
            self.check_name(item.key.as_ref()?, "config", sites);
            Some((
                python::string(item.key.as_ref()?)?,
                host::evaluate(module, &item.value, scope),
            ))
        };
        match values.and_then(|values| values.items.iter().map(entry).collect::<Option<Vec<_>>>()) {
            Some(mut values) => {
                // A configuration also passes these, to a kernel that has parameters of their names.
                let options = ["num_warps", "num_stages", "num_ctas"]
                    .into_iter()
                    .filter(|name| self.signature.position(name).is_some());
                values.extend(options.map(|name| (name, Value::int(None))));
                self.tuning.configs.push(values);
            }
            None => self.tuning.is_opaque = true,
        }
    }

    fn read_heuristics(&mut self, module: &Module<'a>, call: &'a ast::ExprCall, sites: &mut Sites) {
        let values = call
            .arguments
            .find_argument_value("values", 0)
            .map(|values| module.resolve(values, self.outer).0);
        let Some(Expr::Dict(values)) = values else {
            return self.tuning.is_opaque = true;
        };
        for item in &values.items {
            match item.key.as_ref().and_then(python::string) {
                Some(name) => self.tuning.derived.push(name),
                None => self.tuning.is_opaque = true,
            }
            if let Expr::Lambda(lambda) = &item.value {
                self.check_meta(lambda, sites);
            }
        }
    }
}

/// Whether an annotation is `tl.constexpr`, under any alias or as a string.
pub(super) fn is_constexpr(module: &Module, annotation: &Expr, scope: ScopeId) -> bool {
    module.text(annotation).contains("constexpr")
        || module
            .dotted(annotation, scope)
            .is_some_and(|name| name.ends_with(".constexpr"))
}
