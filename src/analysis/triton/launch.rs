//! A launch, `kernel[grid](...)`: whether its arguments fit, and what they are.

use super::constant::Constant;
use super::kernel::{Kernel, Parameter};
use super::signature::{Mismatch, keyword_names};
use super::specialization::Specialization;
use super::value::Value;
use super::{api, grid, host};
use crate::analysis::python::ast::{self, Expr};
use crate::analysis::python::{self, ScopeRef, span};
use crate::analysis::{Kind, Site, Sites};
use crate::diagnostic::Span;

pub(super) struct Launch<'k, 'a> {
    pub kernel: &'k Kernel<'a>,
    pub call: &'a ast::ExprCall,
    pub grid: &'a Expr,
    pub scope: ScopeRef<'a>,
}

impl<'a> Launch<'_, 'a> {
    /// Reports what is wrong with the launch, and gives the ways in which it compiles the kernel.
    pub(super) fn check(&self, sites: &mut Sites) -> Vec<Specialization<'a>> {
        if !self.kernel.tuning.is_wrapped {
            self.check_signature(sites);
            self.check_tuned_arguments(sites);
        }
        let mut passed = Vec::with_capacity(self.kernel.parameters.len());
        for (position, parameter) in self.kernel.parameters.iter().enumerate() {
            passed.push(match self.argument(position) {
                Some(argument) => self.check_argument(parameter, argument, sites),
                None => self.default(parameter),
            });
        }
        let tails = grid::check(self, sites);
        Specialization::all(self.kernel, &passed, tails)
    }

    /// What is written for a parameter, by position or by name.
    pub(super) fn argument(&self, position: usize) -> Option<&'a Expr> {
        let name = self.kernel.parameters[position].name;
        self.call.arguments.find_argument_value(name, position)
    }

    fn check_signature(&self, sites: &mut Sites) {
        for mismatch in self.kernel.signature.mismatches(&self.call.arguments) {
            let name = mismatch.name();
            if matches!(mismatch, Mismatch::Missing(_)) && self.kernel.tuning.supplies(name) {
                continue;
            }
            let site = self.report(self.place_of(name), mismatch.problem(), name, sites);
            // A keyword that is no parameter may be an option for the compiler.
            if matches!(mismatch, Mismatch::Unknown(_)) {
                site.only_on(api::platforms_without_option(name));
            }
        }
    }

    /// Reports arguments that the autotuner passes too.
    fn check_tuned_arguments(&self, sites: &mut Sites) {
        let arguments = &self.call.arguments;
        // After a `*`, positions say nothing.
        let by_position = if python::unpacks(arguments) {
            0
        } else {
            arguments.args.len()
        };
        let positional = self.kernel.signature.names().take(by_position);
        for name in keyword_names(arguments).chain(positional) {
            if self.kernel.tuning.is_tuned(name) {
                self.report(self.place_of(name), "tuned", name, sites);
            }
        }
    }

    fn check_argument(
        &self,
        parameter: &Parameter<'a>,
        argument: &'a Expr,
        sites: &mut Sites,
    ) -> Value<'a> {
        let value = host::evaluate(argument, self.scope);
        // A constexpr can be any Python value.
        if parameter.is_constexpr {
            return value;
        }
        if matches!(value, Value::Constant(Constant::Str(_))) {
            self.report(span(argument), "string", parameter.name, sites);
        } else if is_address(argument) && self.needs_pointer(parameter) {
            self.report(span(argument), "address", parameter.name, sites);
        }
        value
    }

    /// Whether the kernel uses a parameter, with nothing to make a pointer of an integer.
    fn needs_pointer(&self, parameter: &Parameter) -> bool {
        // An annotation such as `"*fp32"` does that.
        !self.scope.text(parameter.node).contains('*')
            && !self.scope.file_holds("pointer_type")
            && python::mentions(self.kernel.body_text(), parameter.name)
    }

    fn default(&self, parameter: &Parameter<'a>) -> Value<'a> {
        // The argument may come from `**options` or from a decorator after all.
        if python::unpacks(&self.call.arguments) || self.kernel.tuning.supplies(parameter.name) {
            return Value::Unknown;
        }
        self.kernel.default(parameter).unwrap_or_default()
    }

    /// The keyword of that name, or else `kernel[grid]`.
    fn place_of(&self, name: &str) -> Span {
        match self.call.arguments.find_keyword(name) {
            Some(keyword) => span(keyword),
            None => span(&*self.call.func),
        }
    }

    fn report<'s>(
        &self,
        at: Span,
        problem: &'static str,
        name: &str,
        sites: &'s mut Sites,
    ) -> &'s mut Site {
        sites
            .add(Kind::LaunchArguments, at)
            .with("kernel", self.kernel.name())
            .with("problem", problem)
            .with("name", name)
    }
}

/// Whether an argument is `x.data_ptr()`.
fn is_address(argument: &Expr) -> bool {
    let call = argument.as_call_expr();
    call.is_some_and(|call| python::last_name(&call.func) == Some("data_ptr"))
}
