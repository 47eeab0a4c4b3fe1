//! Handles on scopes and functions that know their file, and so can say what a name means.

use std::fmt;
use std::sync::Arc;

use ruff_python_ast::{self as ast, Expr};
use ruff_text_size::Ranged;

use super::module::{Assignment, Binding, Function, Module, ScopeId};
use super::span;

/// A scope of some file: all that is needed to read an expression that stands in it.
#[derive(Clone, Copy)]
pub(crate) struct ScopeRef<'a> {
    pub module: &'a Module<'a>,
    id: ScopeId,
}

/// A function of some file.
#[derive(Clone, Copy)]
pub(crate) struct FunctionRef<'a> {
    function: &'a Function<'a>,
    /// The scope of its body.
    pub scope: ScopeRef<'a>,
}

/// Tells the functions of all files apart, as the key of a map.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct FunctionId(usize);

/// What a name stands for.
#[derive(Clone)]
pub(crate) enum Definition<'a> {
    /// Something whose source is not read, by its full dotted name.
    External(Arc<str>),
    Function(FunctionRef<'a>),
    /// A value that is assigned once, and the scope in which to read it.
    Assigned(Assignment<'a>, ScopeRef<'a>),
    /// Nothing in the file binds the name: it is a built-in or a mistake.
    Unbound,
    Unknown,
}

impl<'a> ScopeRef<'a> {
    pub(crate) fn top_level(module: &'a Module<'a>) -> Self {
        Self {
            module,
            id: Module::TOP_LEVEL,
        }
    }

    /// Another scope of the same file.
    pub(crate) fn at(self, id: ScopeId) -> Self {
        Self { id, ..self }
    }

    pub(crate) fn text(self, node: &impl Ranged) -> &'a str {
        self.module.text(node)
    }

    /// Whether the text of the file holds a phrase.
    pub(crate) fn file_holds(self, phrase: &'static str) -> bool {
        self.module.holds(0..self.module.source.len(), phrase)
    }

    /// The names that this scope itself binds, in no order.
    pub(crate) fn names(self) -> impl ExactSizeIterator<Item = &'a str> {
        self.module.scopes[self.id].bindings.keys().copied()
    }

    pub(crate) fn binds(self, name: &str) -> bool {
        self.module.scopes[self.id].bindings.contains_key(name)
    }

    /// Every function of the file, in the order of their definitions.
    pub(crate) fn functions(self) -> impl DoubleEndedIterator<Item = FunctionRef<'a>> {
        (0..self.module.functions.len()).map(move |index| self.function_at(index))
    }

    /// The function whose body this scope is.
    pub(crate) fn owner(self) -> Option<FunctionRef<'a>> {
        let index = self.module.scopes[self.id].function?;
        Some(self.function_at(index))
    }

    fn function_at(self, index: usize) -> FunctionRef<'a> {
        let function = &self.module.functions[index];
        FunctionRef {
            function,
            scope: self.at(function.scope),
        }
    }

    pub(crate) fn lookup(self, name: &str) -> Definition<'a> {
        let Some((binding, owner)) = self.module.lookup(name, self.id) else {
            return Definition::Unbound;
        };
        match binding {
            Binding::Import(path) => Definition::External(path.clone()),
            Binding::Function(index) => Definition::Function(self.function_at(*index)),
            Binding::Assigned(assignment) => Definition::Assigned(*assignment, self.at(owner)),
            Binding::Other => Definition::Unknown,
        }
    }

    /// Follows names that are assigned once to the expression that they stand for.
    pub(crate) fn resolve(self, expression: &'a Expr) -> (&'a Expr, Self) {
        let (value, owner) = self.module.resolve(expression, self.id);
        (value, self.at(owner))
    }

    /// The full name of an imported thing, such as `triton.language.load` for `tl.load`.
    pub(crate) fn dotted(self, expression: &Expr) -> Option<String> {
        self.module.dotted(expression, self.id)
    }

    /// The function that an expression names.
    pub(crate) fn function(self, expression: &Expr) -> Option<FunctionRef<'a>> {
        let index = self.module.function(expression, self.id)?;
        Some(self.function_at(index))
    }
}

impl<'a> FunctionRef<'a> {
    pub(crate) fn id(self) -> FunctionId {
        // A file's functions never move once it is bound.
        FunctionId(std::ptr::from_ref(self.function).addr())
    }

    pub(crate) fn definition(self) -> &'a ast::StmtFunctionDef {
        self.function.definition
    }

    pub(crate) fn name(self) -> &'a str {
        &self.definition().name
    }

    /// The scope that holds the definition, in which decorators and defaults are evaluated.
    pub(crate) fn outer(self) -> ScopeRef<'a> {
        self.scope.at(self.function.outer)
    }

    /// Whether the text of the function holds a phrase.
    pub(crate) fn holds(self, phrase: &'static str) -> bool {
        self.scope.module.holds(span(self.definition()), phrase)
    }

    /// The position of `@triton.jit` among the decorators.
    pub(crate) fn jit(self) -> Option<usize> {
        self.function.jit
    }
}

/// Two handles are equal if they lead to one definition, not if two definitions look alike.
impl PartialEq for FunctionRef<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.id() == other.id()
    }
}

impl fmt::Debug for FunctionRef<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
