//! Python's syntax and scopes, as far as both the Triton and the `load_inline` analyses need them.

mod binder;

use std::cell::RefCell;
use std::rc::Rc;

pub(super) use ruff_python_ast as ast;
use ruff_python_ast::Expr;
use ruff_text_size::Ranged;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::diagnostic::Span;

pub(super) fn parse(source: &str) -> Result<ast::ModModule, (Span, String)> {
    match ruff_python_parser::parse_module(source) {
        Ok(parsed) => Ok(parsed.into_syntax()),
        Err(error) => Err((error.location.into(), error.error.to_string())),
    }
}

pub(super) fn span(node: &impl Ranged) -> Span {
    node.range().into()
}

pub(super) type ScopeId = usize;

/// A parsed file, with every name tied to what it is bound to.
pub(super) struct Module<'a> {
    pub source: &'a str,
    pub scopes: Vec<Scope<'a>>,
    pub functions: Vec<Function<'a>>,
    /// Every call outside jit functions.
    pub calls: Vec<(&'a ast::ExprCall, ScopeId)>,
    /// Every import, as the dotted name of what it brings.
    pub imports: Vec<(Rc<str>, Span, Certainty)>,
    /// The `try` and `with` statements, and assignments to attributes, outside jit functions.
    pub notable: Vec<(&'a ast::Stmt, ScopeId)>,
    /// Names may come from a star import, or from text around a fragment.
    pub is_open: bool,
    /// The plain names that are called anywhere in the file.
    pub called: FxHashSet<&'a str>,
    searched: RefCell<FxHashMap<(Option<usize>, &'static str), bool>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Certainty {
    Always,
    /// Under an `if`, in a `try`, or in a function.
    Sometimes,
}

#[derive(Default)]
pub(super) struct Scope<'a> {
    pub parent: Option<ScopeId>,
    pub bindings: FxHashMap<&'a str, Binding<'a>>,
    /// The function whose body this is.
    pub function: Option<usize>,
    is_class: bool,
}

#[derive(Debug, Clone)]
pub(super) enum Binding<'a> {
    Import(Rc<str>),
    /// An index into [`Module::functions`].
    Function(usize),
    /// The name's only assignment. `part` picks an element when the target is a tuple.
    Assigned {
        value: &'a Expr,
        annotation: Option<&'a Expr>,
        part: Option<usize>,
    },
    /// A parameter, a class, or a name that is bound more than once.
    Other,
}

pub(super) struct Function<'a> {
    pub definition: &'a ast::StmtFunctionDef,
    /// The scope that holds the definition.
    pub outer: ScopeId,
    pub scope: ScopeId,
    /// The position of `@triton.jit` among the decorators.
    pub jit: Option<usize>,
}

impl<'a> Module<'a> {
    pub(super) fn text(&self, node: &impl Ranged) -> &'a str {
        &self.source[span(node)]
    }

    /// Whether a function's text, or with `None` the file's, holds a phrase. Each answer is searched for only once.
    pub(super) fn holds(&self, function: Option<usize>, phrase: &'static str) -> bool {
        *self
            .searched
            .borrow_mut()
            .entry((function, phrase))
            .or_insert_with(|| {
                function
                    .map_or(self.source, |index| {
                        self.text(self.functions[index].definition)
                    })
                    .contains(phrase)
            })
    }

    /// What a name means in a scope, and the scope that binds it.
    pub(super) fn lookup(&self, name: &str, scope: ScopeId) -> Option<(&Binding<'a>, ScopeId)> {
        let visible = std::iter::successors(Some(scope), |id| self.scopes[*id].parent);
        let mut visible = visible.filter(|id| *id == scope || !self.scopes[*id].is_class);
        visible.find_map(|id| Some((self.scopes[id].bindings.get(name)?, id)))
    }

    /// Follows names that are assigned once to the expression that they stand for.
    pub(super) fn resolve(
        &self,
        mut expression: &'a Expr,
        mut scope: ScopeId,
    ) -> (&'a Expr, ScopeId) {
        // The bound stops `a = b; b = a`.
        for _ in 0..16 {
            let binding = expression
                .as_name_expr()
                .and_then(|name| self.lookup(&name.id, scope));
            let Some((
                Binding::Assigned {
                    value, part: None, ..
                },
                at,
            )) = binding
            else {
                break;
            };
            (expression, scope) = (value, at);
        }
        (expression, scope)
    }

    /// The full name of an imported thing, such as `triton.language.load` for `tl.load`.
    pub(super) fn dotted(&self, expression: &Expr, scope: ScopeId) -> Option<String> {
        match expression {
            Expr::Attribute(attribute) => {
                Some(self.dotted(&attribute.value, scope)? + "." + attribute.attr.as_str())
            }
            Expr::Name(name) => match self.lookup(&name.id, scope)? {
                (Binding::Import(path), _) => Some(path.to_string()),
                _ => None,
            },
            _ => None,
        }
    }

    /// The function of this file that an expression names.
    pub(super) fn function(&self, expression: &Expr, scope: ScopeId) -> Option<usize> {
        match self.lookup(&expression.as_name_expr()?.id, scope)? {
            (Binding::Function(index), _) => Some(*index),
            _ => None,
        }
    }
}

/// The last name in `a.b.c` or `c`.
pub(super) fn last_name(expression: &Expr) -> Option<&str> {
    match expression {
        Expr::Attribute(attribute) => Some(&attribute.attr),
        Expr::Name(name) => Some(&name.id),
        _ => None,
    }
}

/// The elements of a list or tuple display.
pub(super) fn elements(expression: &Expr) -> Option<&[Expr]> {
    match expression {
        Expr::List(ast::ExprList { elts, .. }) | Expr::Tuple(ast::ExprTuple { elts, .. }) => {
            Some(elts)
        }
        _ => None,
    }
}

pub(super) fn string(expression: &Expr) -> Option<&str> {
    Some(expression.as_string_literal_expr()?.value.to_str())
}

/// The names and numbers in a piece of code, those in its comments too.
pub(super) fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
}

pub(super) fn mentions(code: &str, name: &str) -> bool {
    words(code).any(|word| word == name)
}

/// Whether a call passes `*arguments` or `**keywords`.
pub(super) fn unpacks(arguments: &ast::Arguments) -> bool {
    arguments.args.iter().any(Expr::is_starred_expr)
        || arguments
            .keywords
            .iter()
            .any(|keyword| keyword.arg.is_none())
}
