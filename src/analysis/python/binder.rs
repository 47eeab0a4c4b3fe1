//! The one pass over a whole Python file: it builds the scopes, and gathers the calls and imports.

use std::cell::RefCell;
use std::collections::hash_map::Entry;

use ruff_python_ast::visitor::{self, Visitor};
use ruff_python_ast::{self as ast, Expr, Stmt};
use rustc_hash::FxHashSet;

use super::module::{Assignment, Binding, Certainty, Function, Import, Module, Scope, ScopeId};
use super::{elements, span};
use crate::analysis::DEPTH_LIMIT;

/// The imports that an excerpt of a kernel file takes for granted.
const FRAGMENT_IMPORTS: [(&str, &str); 3] = [
    ("triton", "triton"),
    ("tl", "triton.language"),
    ("torch", "torch"),
];

/// The methods that change a list or a dictionary in place.
const CHANGING_METHODS: [&str; 6] = ["append", "extend", "insert", "update", "pop", "remove"];

impl<'a> Module<'a> {
    /// Ties each name to its binding. Gives nothing for a file that nests too deeply.
    pub(crate) fn bind(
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
            scope: Self::TOP_LEVEL,
            depth: 0,
            is_too_deep: false,
            in_jit: false,
        };
        if is_fragment {
            for (name, path) in FRAGMENT_IMPORTS {
                binder.bind(name, Binding::Import(path.into()));
            }
        }
        binder.visit_body(&syntax.body);
        if binder.is_too_deep {
            return None;
        }
        Some(binder.module)
    }
}

struct Binder<'a> {
    module: Module<'a>,
    scope: ScopeId,
    /// How many statements and expressions are open.
    depth: usize,
    is_too_deep: bool,
    in_jit: bool,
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

impl<'a> Binder<'a> {
    fn nested(&mut self, visit: impl FnOnce(&mut Self)) {
        // Every later pass recurses freely, since this one has vouched for the depth.
        if self.depth == DEPTH_LIMIT {
            self.is_too_deep = true;
            return;
        }
        self.depth += 1;
        visit(self);
        self.depth -= 1;
    }

    fn statement(&mut self, statement: &'a Stmt) {
        if !self.in_jit && is_notable(statement) {
            self.module.notable.push((statement, self.scope));
        }
        match statement {
            Stmt::FunctionDef(definition) => self.define(definition),
            Stmt::ClassDef(class) => {
                self.bind(&class.name, Binding::Other);
                let outer = self.enter(Scope {
                    is_class: true,
                    ..Scope::default()
                });
                visitor::walk_stmt(self, statement);
                self.scope = outer;
            }
            Stmt::Assign(assign) => {
                self.visit_expr(&assign.value);
                for target in &assign.targets {
                    self.assign(target, &assign.value, None);
                }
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
            Stmt::Import(import) => self.import_modules(import),
            Stmt::ImportFrom(import) => self.import_members(import),
            Stmt::Global(global) => self.share(&global.names),
            Stmt::Nonlocal(nonlocal) => self.share(&nonlocal.names),
            _ => visitor::walk_stmt(self, statement),
        }
    }

    fn expression(&mut self, expression: &'a Expr) {
        match expression {
            // The targets of `for`, `with`, `del` and `+=` all arrive here.
            Expr::Name(name) if !name.ctx.is_load() => self.bind(&name.id, Binding::Other),
            Expr::Call(call) => {
                self.call(call);
                visitor::walk_expr(self, expression);
            }
            Expr::Lambda(lambda) => {
                let outer = self.enter(Scope::default());
                for parameter in lambda.parameters.iter().flatten() {
                    self.bind(parameter.name(), Binding::Other);
                }
                visitor::walk_expr(self, expression);
                self.scope = outer;
            }
            _ => visitor::walk_expr(self, expression),
        }
    }

    /// Opens a scope inside the current one, and gives the one to go back to.
    fn enter(&mut self, scope: Scope<'a>) -> ScopeId {
        let outer = self.scope;
        self.scope = self.module.scopes.len();
        self.module.scopes.push(Scope {
            parent: Some(outer),
            ..scope
        });
        outer
    }

    fn bind(&mut self, name: &'a str, binding: Binding<'a>) {
        let earlier = match self.module.scopes[self.scope].bindings.entry(name) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                entry.insert(binding);
                return;
            }
        };
        match (&*earlier, &binding) {
            // `import a.b` and `import a.c` both bind `a`, to the same package.
            (Binding::Import(first), Binding::Import(second)) if first == second => {}
            _ => *earlier = Binding::Other,
        }
    }

    /// Forgets the value of a name in the scope that owns it.
    fn forget(&mut self, name: &'a str, owner: ScopeId) {
        let bindings = &mut self.module.scopes[owner].bindings;
        bindings.insert(name, Binding::Other);
    }

    fn assign(&mut self, target: &'a Expr, value: &'a Expr, annotation: Option<&'a Expr>) {
        let mut assignment = Assignment {
            value,
            annotation,
            part: None,
        };
        if let Expr::Name(name) = target {
            self.bind(&name.id, Binding::Assigned(assignment));
            return;
        }
        match elements(target) {
            // A star or a nested tuple would shift the positions.
            Some(targets) if targets.iter().all(Expr::is_name_expr) => {
                let names = targets.iter().filter_map(Expr::as_name_expr);
                for (position, name) in names.enumerate() {
                    assignment.part = Some(position);
                    self.bind(&name.id, Binding::Assigned(assignment));
                }
            }
            _ => self.visit_expr(target),
        }
    }

    fn share(&mut self, names: &'a [ast::Identifier]) {
        for name in names {
            // The function may run at any time, so the outer name has no one value either.
            let owner = match self.module.lookup(name, self.scope) {
                Some((_, owner)) => owner,
                None => Module::TOP_LEVEL,
            };
            self.forget(name, owner);
            self.bind(name, Binding::Other);
        }
    }

    fn import_modules(&mut self, import: &'a ast::StmtImport) {
        for alias in &import.names {
            let path = alias.name.as_str();
            self.record_import(path, alias);
            if let Some(name) = &alias.asname {
                self.bind(name, Binding::Import(path.into()));
            } else {
                // `import a.b` binds `a`.
                let package = path.split('.').next().unwrap_or(path);
                self.bind(package, Binding::Import(package.into()));
            }
        }
    }

    fn import_members(&mut self, import: &'a ast::StmtImportFrom) {
        // `from .triton import x` has nothing to do with the package `triton`.
        let parent = match &import.module {
            Some(module) if import.level == 0 => module.as_str(),
            _ => "",
        };
        for alias in &import.names {
            if alias.name.as_str() == "*" {
                self.module.is_open = true;
            }
            let path = format!("{parent}.{}", alias.name);
            self.record_import(&path, alias);
            let name = alias.asname.as_ref().unwrap_or(&alias.name);
            self.bind(name, Binding::Import(path.into()));
        }
    }

    fn record_import(&mut self, path: &str, alias: &ast::Alias) {
        // Only the import statement itself is open.
        let certainty = if self.depth == 1 {
            Certainty::Always
        } else {
            Certainty::Sometimes
        };
        self.module.imports.push(Import {
            path: path.into(),
            span: span(alias),
            certainty,
        });
    }

    fn define(&mut self, definition: &'a ast::StmtFunctionDef) {
        let decorators = &definition.decorator_list;
        let jit = decorators.iter().position(|each| self.is_jit(each));

        // Decorators and defaults are evaluated outside the function.
        for decorator in decorators {
            self.visit_decorator(decorator);
        }
        for parameter in &*definition.parameters {
            if let Some(default) = parameter.default() {
                self.visit_expr(default);
            }
        }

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
        let outer = self.enter(Scope {
            function: Some(index),
            ..Scope::default()
        });
        self.function_body(definition);
        self.scope = outer;
        self.in_jit = was_in_jit;
    }

    fn function_body(&mut self, definition: &'a ast::StmtFunctionDef) {
        for parameter in &*definition.parameters {
            self.bind(parameter.name(), Binding::Other);
            if let Some(annotation) = parameter.annotation() {
                self.visit_expr(annotation);
            }
        }
        if let Some(returns) = &definition.returns {
            self.visit_expr(returns);
        }
        self.visit_body(&definition.body);
    }

    fn is_jit(&self, decorator: &ast::Decorator) -> bool {
        let callee = match &decorator.expression {
            Expr::Call(call) => &call.func,
            bare => bare,
        };
        matches!(
            self.module.dotted(callee, self.scope).as_deref(),
            Some("triton.jit" | "triton.runtime.jit" | "triton.runtime.jit.jit")
        )
    }

    fn call(&mut self, call: &'a ast::ExprCall) {
        if let Expr::Name(name) = &*call.func {
            self.module.called.insert(&name.id);
        }
        if self.in_jit {
            return;
        }
        self.module.calls.push((call, self.scope));

        // A list or a dictionary that is changed no longer has the value that it was given.
        if let Expr::Attribute(method) = &*call.func
            && CHANGING_METHODS.contains(&method.attr.as_str())
            && let Expr::Name(name) = &*method.value
            && let Some((Binding::Assigned(_), owner)) = self.module.lookup(&name.id, self.scope)
        {
            self.forget(&name.id, owner);
        }
    }
}

/// Whether a statement belongs in [`Module::notable`].
fn is_notable(statement: &Stmt) -> bool {
    match statement {
        Stmt::Assign(assign) => assign.targets.iter().any(Expr::is_attribute_expr),
        Stmt::Try(_) | Stmt::With(_) => true,
        _ => false,
    }
}
