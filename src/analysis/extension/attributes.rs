//! What a file assigns to attributes such as `self.extension`, which Python's scopes do not track.

use rustc_hash::FxHashMap;

use super::walk;
use crate::analysis::python::ast::Expr;
use crate::analysis::python::{Module, ScopeId};

/// An expression, and the scope in which its names are looked up.
#[derive(Clone, Copy)]
pub(super) struct Scoped<'a> {
    pub expression: &'a Expr,
    pub scope: ScopeId,
}

impl<'a> Scoped<'a> {
    /// The expression that this one stands for, once names are followed.
    pub(super) fn resolve(module: &Module<'a>, expression: &'a Expr, scope: ScopeId) -> Self {
        let (expression, scope) = module.resolve(expression, scope);
        Self { expression, scope }
    }
}

/// Every value that each attribute is given, anywhere in the file.
pub(super) struct Attributes<'a> {
    values: FxHashMap<String, Vec<Scoped<'a>>>,
}

impl<'a> Attributes<'a> {
    pub(super) fn of(module: &Module<'a>) -> Self {
        let mut values: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for &(statement, scope) in &module.notable {
            let Some(assignment) = statement.as_assign_stmt() else {
                continue;
            };
            let Some(attribute) = walk::path(&assignment.targets[0]) else {
                continue;
            };
            values.entry(attribute).or_default().push(Scoped {
                expression: &assignment.value,
                scope,
            });
        }
        Self { values }
    }

    pub(super) fn values(&self, attribute: &Expr) -> &[Scoped<'a>] {
        let values = walk::path(attribute).and_then(|path| self.values.get(&path));
        values.map_or(&[], Vec::as_slice)
    }

    /// Follows names, and attributes that are only ever given one value.
    pub(super) fn resolve(
        &self,
        module: &Module<'a>,
        expression: &'a Expr,
        scope: ScopeId,
    ) -> Scoped<'a> {
        let written = Scoped::resolve(module, expression, scope);
        let mut values = self
            .values(written.expression)
            .iter()
            .map(|value| Scoped::resolve(module, value.expression, value.scope));
        let Some(first) = values.next() else {
            return written;
        };
        // Several classes may each keep the same extension under the same name.
        if values.all(|other| std::ptr::eq(first.expression, other.expression)) {
            first
        } else {
            written
        }
    }
}
