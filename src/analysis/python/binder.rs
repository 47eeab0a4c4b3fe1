//! The one pass over a whole Python file: it builds the scopes, and gathers the calls and imports.

use std::cell::RefCell;
use std::collections::hash_map::Entry;

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{self as ast, Expr, Stmt};
use rustc_hash::FxHashSet;

use super::{Binding, Certainty, Function, Module, Scope, ScopeId, elements, span};
use crate::analysis::DEPTH_LIMIT;

impl<'a> Module<'a> {
    /// Gives nothing for a file that nests too deeply.
    pub(in crate::analysis) fn bind(
        syntax: &'a ast::ModModule,
        source: &'a str,
        is_fragment: bool,
    ) -> Option<Self> {
        let module = Self {
            source,
            scopes: vec![Scope::default()],
            functions: Vec::new(),
            calls: Vec::new(),
            imports: Vec::new(),
            notable: Vec::new(),
            is_open: is_fragment,
            called: FxHashSet::default(),
            searched: RefCell::default(),
        };
        let mut binder = Binder {
            module,
            scope: 0,
            depth: 0,
            deepest: 0,
            in_jit: false,
        };
        if is_fragment {
            for (name, path) in [
                ("triton", "triton"),
                ("tl", "triton.language"),
                ("torch", "torch"),
            ] {
                binder.bind(name, Binding::Import(path.into()));
            }
        }
        binder.visit_body(&syntax.body);
        (binder.deepest <= DEPTH_LIMIT).then_some(binder.module)
    }
}

struct Binder<'a> {
    module: Module<'a>,
    scope: ScopeId,
    depth: usize,
    deepest: usize,
    in_jit: bool,
}

impl<'a> Binder<'a> {
    fn bind(&mut self, name: &'a str, binding: Binding<'a>) {
        match self.module.scopes[self.scope].bindings.entry(name) {
            Entry::Vacant(entry) => drop(entry.insert(binding)),
            Entry::Occupied(mut entry) => match (entry.get(), &binding) {
                (Binding::Import(earlier), Binding::Import(later)) if earlier == later => {}
                _ => drop(entry.insert(Binding::Other)),
            },
        }
    }

    fn assign(&mut self, target: &'a Expr, value: &'a Expr, annotation: Option<&'a Expr>) {
        if let Expr::Name(name) = target {
            return self.bind(
                &name.id,
                Binding::Assigned {
                    value,
                    annotation,
                    part: None,
                },
            );
        }
        match elements(target).filter(|targets| targets.iter().all(Expr::is_name_expr)) {
            Some(targets) => {
                for (index, name) in targets.iter().filter_map(Expr::as_name_expr).enumerate() {
                    self.bind(
                        &name.id,
                        Binding::Assigned {
                            value,
                            annotation,
                            part: Some(index),
                        },
                    );
                }
            }
            None => self.visit_expr(target),
        }
    }

    fn import(&mut self, name: &'a str, bound: &str, imported: &str, alias: &ast::Alias) {
        let certainty = if self.depth == 1 {
            Certainty::Always
        } else {
            Certainty::Sometimes
        };
        self.module
            .imports
            .push((imported.into(), span(alias), certainty));
        self.bind(name, Binding::Import(bound.into()));
    }

    fn in_scope(&mut self, scope: Scope<'a>, visit: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.scope, self.module.scopes.len());
        self.module.scopes.push(Scope {
            parent: Some(outer),
            ..scope
        });
        visit(self);
        self.scope = outer;
    }

    fn define(&mut self, definition: &'a ast::StmtFunctionDef) {
        let jit = definition.decorator_list.iter().position(|decorator| {
            let callee = decorator
                .expression
                .as_call_expr()
                .map_or(&decorator.expression, |call| &call.func);
            let name = self.module.dotted(callee, self.scope);
            matches!(
                name.as_deref(),
                Some("triton.jit" | "triton.runtime.jit" | "triton.runtime.jit.jit")
            )
        });
        definition
            .decorator_list
            .iter()
            .for_each(|decorator| self.visit_decorator(decorator));
        definition
            .parameters
            .iter()
            .filter_map(ast::AnyParameterRef::default)
            .for_each(|value| self.visit_expr(value));
        let index = self.module.functions.len();
        self.module.functions.push(Function {
            definition,
            outer: self.scope,
            scope: self.module.scopes.len(),
            jit,
        });
        self.bind(&definition.name, Binding::Function(index));
        let was_in_jit = self.in_jit;
        self.in_jit |= jit.is_some();
        self.in_scope(
            Scope {
                function: Some(index),
                ..Scope::default()
            },
            |binder| {
                definition
                    .parameters
                    .iter()
                    .for_each(|parameter| binder.bind(parameter.name(), Binding::Other));
                definition
                    .parameters
                    .iter()
                    .filter_map(ast::AnyParameterRef::annotation)
                    .for_each(|a| binder.visit_expr(a));
                definition
                    .returns
                    .iter()
                    .for_each(|returns| binder.visit_expr(returns));
                binder.visit_body(&definition.body);
            },
        );
        self.in_jit = was_in_jit;
    }

    fn statement(&mut self, statement: &'a Stmt) {
        let is_notable = match statement {
            Stmt::Assign(assign) => assign.targets.iter().any(Expr::is_attribute_expr),
            _ => statement.is_try_stmt() || statement.is_with_stmt(),
        };
        if is_notable && !self.in_jit {
            self.module.notable.push((statement, self.scope));
        }
        match statement {
            Stmt::FunctionDef(definition) => self.define(definition),
            Stmt::ClassDef(class) => {
                self.bind(&class.name, Binding::Other);
                self.in_scope(
                    Scope {
                        is_class: true,
                        ..Scope::default()
                    },
                    |binder| {
                        visitor::walk_stmt(binder, statement);
                    },
                );
            }
            Stmt::Assign(assign) => {
                self.visit_expr(&assign.value);
                assign
                    .targets
                    .iter()
                    .for_each(|target| self.assign(target, &assign.value, None));
            }
            Stmt::AnnAssign(ast::StmtAnnAssign {
                target,
                annotation,
                value: Some(value),
                ..
            }) => {
                self.visit_expr(value);
                self.visit_expr(annotation);
                self.assign(target, value, Some(annotation));
            }
            Stmt::Import(import) => {
                for alias in &import.names {
                    let package = alias.name.split('.').next().unwrap_or_default();
                    match &alias.asname {
                        Some(name) => self.import(name, &alias.name, &alias.name, alias),
                        None => self.import(package, package, &alias.name, alias),
                    }
                }
            }
            Stmt::ImportFrom(import) => {
                let parent = if import.level > 0 {
                    ""
                } else {
                    import.module.as_deref().unwrap_or_default()
                };
                for alias in &import.names {
                    self.module.is_open |= alias.name.as_str() == "*";
                    let path = format!("{parent}.{}", alias.name);
                    self.import(
                        alias.asname.as_ref().unwrap_or(&alias.name),
                        &path,
                        &path,
                        alias,
                    );
                }
            }
            Stmt::Global(ast::StmtGlobal { names, .. })
            | Stmt::Nonlocal(ast::StmtNonlocal { names, .. }) => {
                for name in names {
                    let owner = self
                        .module
                        .lookup(name, self.scope)
                        .map_or(0, |(_, scope)| scope);
                    self.module.scopes[owner]
                        .bindings
                        .insert(name, Binding::Other);
                    self.bind(name, Binding::Other);
                }
            }
            _ => visitor::walk_stmt(self, statement),
        }
    }

    fn expression(&mut self, expression: &'a Expr) {
        match expression {
            Expr::Name(name) if !name.ctx.is_load() => self.bind(&name.id, Binding::Other),
            Expr::Call(call) => {
                self.call(call);
                visitor::walk_expr(self, expression);
            }
            Expr::Lambda(lambda) => self.in_scope(Scope::default(), |binder| {
                lambda
                    .parameters
                    .iter()
                    .flatten()
                    .for_each(|parameter| binder.bind(parameter.name(), Binding::Other));
                visitor::walk_expr(binder, expression);
            }),
            _ => visitor::walk_expr(self, expression),
        }
    }

    fn call(&mut self, call: &'a ast::ExprCall) {
        if let Expr::Name(name) = &*call.func {
            self.module.called.insert(&name.id);
        }
        if self.in_jit {
            return;
        }
        self.module.calls.push((call, self.scope));
        // A list or a dictionary that is added to no longer has the value that it was given.
        if let Expr::Attribute(method) = &*call.func
            && matches!(
                method.attr.as_str(),
                "append" | "extend" | "insert" | "update" | "pop" | "remove"
            )
            && let Expr::Name(name) = &*method.value
            && let Some((Binding::Assigned { .. }, owner)) =
                self.module.lookup(&name.id, self.scope)
        {
            self.module.scopes[owner]
                .bindings
                .insert(&name.id, Binding::Other);
        }
    }

    fn nested(&mut self, visit: impl FnOnce(&mut Self)) {
        self.depth += 1;
        self.deepest = self.deepest.max(self.depth);
        if self.depth <= DEPTH_LIMIT {
            visit(self);
        }
        self.depth -= 1;
    }
}

impl<'a> Visitor<'a> for Binder<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        self.nested(|binder| binder.statement(statement));
    }

    fn visit_expr(&mut self, expression: &'a Expr) {
        self.nested(|binder| binder.expression(expression));
    }

    fn visit_pattern(&mut self, pattern: &'a ast::Pattern) {
        self.nested(|binder| visitor::walk_pattern(binder, pattern));
    }
}
