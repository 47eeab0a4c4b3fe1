//! One `load_inline` call: its arguments, and the calls that Python makes to what it returns.

use super::attributes::{Attributes, Scoped};
use super::strings::{self, Item};
use crate::analysis::python::ast::{Expr, ExprCall};
use crate::analysis::python::{self, Module, ScopeId};

/// The parameters of `load_inline` that people pass by position.
const POSITIONAL: [&str; 3] = ["name", "cpp_sources", "cuda_sources"];

pub(super) struct Extension<'m, 'a> {
    pub module: &'m Module<'a>,
    pub attributes: &'m Attributes<'a>,
    pub call: &'a ExprCall,
    pub scope: ScopeId,
}

/// A call from Python to one of an extension's functions.
pub(super) struct FunctionCall<'a> {
    pub function: &'a str,
    pub call: &'a ExprCall,
    pub scope: ScopeId,
}

/// An argument that takes a list of strings.
pub(super) enum StringList<'a> {
    Absent,
    /// Some of it is computed at run time.
    Unreadable,
    Known(Vec<Item<'a>>),
}

impl<'m, 'a> Extension<'m, 'a> {
    pub(super) fn all(
        module: &'m Module<'a>,
        attributes: &'m Attributes<'a>,
    ) -> impl Iterator<Item = Self> {
        let calls = module.calls.iter().copied();
        calls
            // The function may have been imported under another name.
            .filter(|(call, scope)| module.original_name(&call.func, *scope) == Some("load_inline"))
            .map(move |(call, scope)| Self {
                module,
                attributes,
                call,
                scope,
            })
    }

    pub(super) fn argument(&self, name: &str) -> Option<&'a Expr> {
        let position = POSITIONAL
            .iter()
            .position(|parameter| *parameter == name)
            .unwrap_or(usize::MAX);
        let value = self.call.arguments.find_argument_value(name, position)?;
        // `None` is the default of every optional parameter.
        if value.is_none_literal_expr() {
            return None;
        }
        Some(value)
    }

    pub(super) fn strings(&self, name: &str) -> StringList<'a> {
        let Some(argument) = self.argument(name) else {
            return StringList::Absent;
        };
        match strings::list(self.module, argument, self.scope) {
            Some(items) => StringList::Known(items),
            None => StringList::Unreadable,
        }
    }

    /// Whether a switch is given this value, or one that is computed at run time.
    pub(super) fn may_be(&self, switch: &str, value: bool) -> bool {
        match self.argument(switch) {
            None => false,
            Some(Expr::BooleanLiteral(literal)) => literal.value == value,
            Some(_) => true,
        }
    }

    pub(super) fn unpacks_arguments(&self) -> bool {
        python::unpacks(&self.call.arguments)
    }

    pub(super) fn function_calls(&self) -> impl Iterator<Item = FunctionCall<'a>> {
        self.module
            .calls
            .iter()
            .filter_map(|&(call, scope)| self.function_call(call, scope))
    }

    fn function_call(&self, call: &'a ExprCall, scope: ScopeId) -> Option<FunctionCall<'a>> {
        // Either the function or the module may have been stored under another name.
        let callee = self.resolve(&call.func, scope);
        let function = callee.expression.as_attribute_expr()?;
        let owner = self.resolve(&function.value, callee.scope);
        if !std::ptr::eq(owner.expression.as_call_expr()?, self.call) {
            return None;
        }
        Some(FunctionCall {
            function: function.attr.as_str(),
            call,
            scope,
        })
    }

    fn resolve(&self, expression: &'a Expr, scope: ScopeId) -> Scoped<'a> {
        self.attributes.resolve(self.module, expression, scope)
    }
}
