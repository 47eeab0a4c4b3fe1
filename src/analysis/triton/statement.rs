//! Statements: assignment, which costs a constant its constness, and control flow, which must keep types.

use super::interpreter::{Interpreter, Variables, forget_constants};
use super::kernel::is_constexpr;
use super::types::{Dtype, Tensor};
use super::value::{Constant, Value};
use crate::analysis::python::ast::{self, Expr, Stmt};
use crate::analysis::python::{self, span};
use crate::analysis::{DEPTH_LIMIT, Kind};
use crate::diagnostic::Span;

/// When a condition is decided.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Condition {
    Known(bool),
    /// Perhaps while compiling, in which case only one branch is compiled.
    Unknown,
    RunTime,
}

#[expect(
    clippy::iter_over_hash_type,
    reason = "each variable is handled on its own, and findings are sorted later"
)]
impl<'a> Interpreter<'_, 'a, '_> {
    pub(super) fn block(&mut self, statements: &'a [Stmt]) {
        for statement in statements {
            self.frame.statement = span(statement).start;
            self.frame.buffer.start_statement();
            self.statement(statement);
            if statement.is_return_stmt() {
                break;
            }
        }
    }

    fn statement(&mut self, statement: &'a Stmt) {
        if let Some((keyword, is_supported)) = keyword(statement) {
            self.control(statement, keyword, is_supported);
        }
        match statement {
            Stmt::Assign(assign) => {
                if assign.targets.len() > 1 {
                    self.unsupported(statement, "multiple-assignment");
                }
                let value = self.evaluate(&assign.value);
                assign
                    .targets
                    .iter()
                    .for_each(|target| self.assign(target, value.clone()));
            }
            Stmt::AugAssign(assign) if assign.target.is_name_expr() => {
                let (left, right) = (self.evaluate(&assign.target), self.evaluate(&assign.value));
                let value = self.binary(span(statement), &left, assign.op, &right);
                self.assign(&assign.target, value);
            }
            Stmt::AugAssign(assign) => {
                self.evaluate(&assign.value);
                self.assign(&assign.target, Value::Unknown);
            }
            Stmt::AnnAssign(ast::StmtAnnAssign {
                target,
                annotation,
                value: Some(value),
                ..
            }) => {
                self.declare(target, annotation, value);
            }
            Stmt::Expr(expression) => {
                let value = self.evaluate(&expression.value);
                let callee = expression
                    .value
                    .as_call_expr()
                    .and_then(|call| python::last_name(&call.func));
                if callee == Some("advance") && value.tensor().is_some() {
                    self.problem(Kind::BlockPointer, statement, "unused-advance");
                }
            }
            Stmt::Return(ast::StmtReturn {
                value: Some(value), ..
            }) => {
                let value = self.evaluate(value);
                self.frame.returns.push((
                    value,
                    self.frame.branches > 0 && self.frame.is_certain,
                    span(statement),
                ));
            }
            Stmt::If(branch) => self.branch(&branch.test, &branch.body, &branch.elif_else_clauses),
            Stmt::For(each) => self.for_loop(each),
            Stmt::While(repeat) => {
                // A loop that has a way out is blamed for that instead.
                let has_exit = || {
                    ["break", "return"]
                        .iter()
                        .any(|exit| self.module.text(statement).contains(exit))
                };
                if repeat
                    .test
                    .as_boolean_literal_expr()
                    .is_some_and(|literal| literal.value)
                    && !has_exit()
                {
                    self.problem(Kind::LoopForm, &*repeat.test, "forever");
                }
                self.condition(&repeat.test);
                self.run_time_loop(&repeat.body);
            }
            // `assert` is compiled only in debug mode on some versions.
            Stmt::Assert(assert) => _ = self.perhaps(|this| this.evaluate(&assert.test)),
            Stmt::With(with) => {
                with.items
                    .iter()
                    .filter_map(|item| item.optional_vars.as_deref())
                    .for_each(|name| self.assign(name, Value::Unknown));
                self.block(&with.body);
            }
            Stmt::Try(_)
            | Stmt::Import(_)
            | Stmt::ImportFrom(_)
            | Stmt::FunctionDef(_)
            | Stmt::ClassDef(_)
            | Stmt::Match(_) => {
                // The construct is reported once; whatever it would have bound is not reported again.
                for name in self.module.scopes[self.function().scope].bindings.keys() {
                    self.frame.variables.entry(name).or_default();
                }
            }
            _ => {}
        }
    }

    fn control(&mut self, statement: &Stmt, keyword: &'static str, is_supported: bool) {
        let whole = span(statement);
        let at = whole.start
            ..whole.start
                + self.module.source[whole]
                    .find(|c: char| !c.is_ascii_alphabetic())
                    .unwrap_or(keyword.len());
        // Under a constant condition, `raise` is how a kernel refuses a setting.
        if !is_supported && (self.frame.is_certain || !statement.is_raise_stmt()) {
            self.emit_at(Kind::UnsupportedSyntax, at.clone())
                .with("construct", keyword);
        }
        if statement.is_return_stmt() && self.frame.loops > 0 {
            self.emit_at(Kind::UnsupportedSyntax, at.clone())
                .with("construct", "return-in-loop");
        }
        if self.sites.wants(Kind::Statement) {
            let (in_loop, is_kernel) = (self.frame.loops > 0, self.frame.is_kernel);
            let is_early = self.frame.branches > 0
                || span(statement).end < span(self.function().definition).end;
            let has_value = statement
                .as_return_stmt()
                .is_some_and(|statement| statement.value.is_some());
            let site = self
                .emit_at(Kind::Statement, at)
                .with("kind", keyword)
                .with("in_loop", in_loop);
            site.with("launched", is_kernel)
                .with("early", is_early)
                .with("has_value", has_value);
        }
    }

    fn declare(&mut self, target: &'a Expr, annotation: &Expr, value: &'a Expr) {
        let evaluated = self.evaluate(value);
        let Some(name) = target
            .as_name_expr()
            .filter(|_| is_constexpr(self.module, annotation, self.function().scope))
        else {
            return self.assign(target, evaluated);
        };
        let constant = match evaluated {
            Value::Constant(_) | Value::Tuple(_) | Value::Function(_) | Value::Language(_) => {
                evaluated
            }
            // Compilers differ on a run-time value that is declared constant.
            Value::Tensor(_) | Value::Parameter(_) => Value::Unknown,
            _ => Value::Constant(Constant::Unknown),
        };
        if self
            .frame
            .variables
            .insert(&name.id, constant)
            .is_some_and(|earlier| earlier.constant().is_some())
            && self.frame.is_certain
        {
            self.problem(Kind::CompileTime, target, "redeclared");
        }
    }

    pub(super) fn assign(&mut self, target: &'a Expr, value: Value<'a>) {
        match (target, python::elements(target)) {
            (Expr::Name(name), _) => {
                let value = match value {
                    Value::Constant(
                        Constant::Int(_)
                        | Constant::Float(_)
                        | Constant::Bool(_)
                        | Constant::Number,
                    ) => {
                        let mut scalar = value.to_tensor();
                        scalar.origin.was_constant = true;
                        Value::Tensor(scalar)
                    }
                    Value::Constant(Constant::Unknown) | Value::Tuple(_) => forget_constants(value),
                    value => value,
                };
                self.frame.variables.insert(&name.id, value);
            }
            (_, Some(targets)) => {
                for (index, target) in targets.iter().enumerate() {
                    let part = match &value {
                        Value::Tuple(parts) if parts.len() == targets.len() => {
                            forget_constants(parts[index].clone())
                        }
                        _ => Value::Unknown,
                    };
                    self.assign(target, part);
                }
            }
            (Expr::Subscript(subscript), _) => {
                if let Value::Tensor(_) | Value::Parameter(_) | Value::Tuple(_) =
                    self.evaluate(&subscript.value)
                {
                    self.unsupported(target, "item-assignment");
                }
            }
            (Expr::Starred(starred), _) => self.assign(&starred.value, Value::Unknown),
            _ => {}
        }
    }

    pub(super) fn condition(&mut self, test: &'a Expr) -> Condition {
        match self.evaluate(test) {
            Value::Constant(constant) => constant
                .truth()
                .map_or(Condition::Unknown, Condition::Known),
            Value::Tensor(tensor) => {
                if let Some(shape) = tensor
                    .block()
                    .filter(|shape| shape.elements().is_none_or(|elements| elements > 1))
                {
                    self.emit(Kind::BlockCondition, test)
                        .with("shape", shape.to_string());
                }
                Condition::RunTime
            }
            _ => Condition::Unknown,
        }
    }

    fn branch(&mut self, test: &'a Expr, body: &'a [Stmt], rest: &'a [ast::ElifElseClause]) {
        let otherwise = |this: &mut Self| match rest.split_first() {
            Some((
                ast::ElifElseClause {
                    test: Some(test),
                    body,
                    ..
                },
                rest,
            )) if rest.len() < DEPTH_LIMIT => {
                this.branch(test, body, rest);
            }
            Some((clause, _)) => this.block(&clause.body),
            None => {}
        };
        let condition = self.condition(test);
        match condition {
            Condition::Known(true) => return self.block(body),
            Condition::Known(false) => return otherwise(self),
            _ => {}
        }
        let is_run_time = condition == Condition::RunTime;
        let (was_certain, before) = (self.frame.is_certain, self.frame.variables.clone());
        self.frame.is_certain &= is_run_time;
        self.frame.branches += u32::from(is_run_time);
        self.block(body);
        let taken = std::mem::replace(&mut self.frame.variables, before);
        otherwise(self);
        self.frame.branches -= u32::from(is_run_time);
        self.frame.is_certain = was_certain;

        let returns = |body: &[Stmt]| body.last().is_some_and(Stmt::is_return_stmt);
        let leaves = returns(body) || rest.last().is_some_and(|clause| returns(&clause.body));
        if is_run_time && !leaves {
            self.merge_run_time(taken, body)
        } else {
            self.merge_constant(taken)
        }
    }

    /// After a branch of which only one side is compiled: a name that either side binds may be used.
    fn merge_constant(&mut self, other: Variables<'a>) {
        for (name, value) in other {
            match self.frame.variables.get_mut(name) {
                Some(current) if *current == value || matches!(value, Value::Unbound(_)) => {}
                Some(current) if !matches!(current, Value::Unbound(_)) => {
                    *current = current.join(&value)
                }
                _ => drop(self.frame.variables.insert(name, value)),
            }
        }
    }

    fn merge_run_time(&mut self, mut taken: Variables<'a>, body: &'a [Stmt]) {
        let mut variables = std::mem::take(&mut self.frame.variables);
        for (name, value) in &mut variables {
            *value = match (taken.remove(name), &*value) {
                (Some(other), _) if other == *value => continue,
                (None | Some(Value::Unbound(_)), _) | (_, Value::Unbound(_)) => {
                    Value::Unbound("branch")
                }
                (Some(other), _) => {
                    if let Some((after, before)) = other.tensor().zip(value.tensor()) {
                        let at = last_assignment(body, name).unwrap_or_else(|| span(&body[0]));
                        self.type_change("if", name, before, after, at.clone());
                        self.pointer_select(before, after, at);
                    }
                    value.join(&other)
                }
            };
        }
        variables.extend(
            taken
                .into_keys()
                .map(|name| (name, Value::Unbound("branch"))),
        );
        self.frame.variables = variables;
    }

    pub(super) fn pointer_select(&mut self, left: Tensor, right: Tensor, at: Span) {
        if let (Some(first), Some(second)) = (self.base_name(left), self.base_name(right))
            && first != second
            && [(left, first), (right, second)]
                .iter()
                .all(|(tensor, name)| tensor.is_pointer() || name.ends_with("ptr"))
        {
            self.emit_at(Kind::PointerSelect, at)
                .with("left", first)
                .with("right", second);
        }
    }

    fn for_loop(&mut self, each: &'a ast::StmtFor) {
        let call = each.iter.as_call_expr();
        let iterator = match call.map(|call| self.evaluate(&call.func)) {
            Some(Value::Builtin(name)) => Some(name),
            Some(Value::Language(member)) => Some(member.last()),
            Some(_) => None,
            None => Some(""),
        };
        let arguments = call.into_iter().flat_map(|call| &call.arguments.args);
        match iterator {
            Some("range" | "parallel") => {
                let bounds: Vec<_> = arguments.take(3).collect();
                return self.range_loop(each, &bounds);
            }
            Some("static_range") => {
                let bounds: Vec<_> = arguments.map(|bound| self.static_bound(bound)).collect();
                return self.static_loop(each, &bounds);
            }
            Some(_) => _ = self.problem(Kind::LoopForm, &*each.iter, "iterable"),
            None => {}
        }
        self.unrolled_pass(each, Value::Unknown);
    }

    fn range_loop(&mut self, each: &'a ast::StmtFor, bounds: &[&'a Expr]) {
        if let Some(otherwise) = each.orelse.first() {
            self.problem(Kind::LoopForm, otherwise, "else");
        }
        for bound in bounds {
            let tensor = self.evaluate(bound).to_tensor();
            if tensor.dtype().is_some_and(Dtype::is_float) {
                self.problem(Kind::LoopForm, *bound, "float-bound");
            } else if tensor.block().is_some() {
                self.problem(Kind::LoopForm, *bound, "block-bound");
            }
        }
        let name = each
            .target
            .as_name_expr()
            .map_or("", |name| name.id.as_str());
        let earlier = self
            .frame
            .variables
            .insert(name, Value::Tensor(Tensor::scalar(Dtype::SOME_INT)));
        self.run_time_loop(&each.body);
        let is_bound = earlier.is_some_and(|earlier| !matches!(earlier, Value::Unbound(_)));
        self.frame.variables.insert(
            name,
            if is_bound {
                Value::Unknown
            } else {
                Value::Unbound("loop-target")
            },
        );
    }

    fn static_bound(&mut self, bound: &'a Expr) -> Option<i64> {
        let value = self.evaluate(bound);
        self.require_constant("static_range", bound, &value);
        value.as_int()
    }

    /// The first copies of the outermost loop are followed one by one, which decides the conditions on its variable.
    fn static_loop(&mut self, each: &'a ast::StmtFor, bounds: &[Option<i64>]) {
        const EXACT_COPIES: usize = 4;
        let has_keywords = each
            .iter
            .as_call_expr()
            .is_some_and(|call| !call.arguments.keywords.is_empty());
        let (start, end, step) = match *bounds {
            _ if has_keywords => return self.unrolled_pass(each, Value::int(None)),
            [Some(end)] => (0, end, 1),
            [Some(start), Some(end)] => (start, end, 1),
            [Some(start), Some(end), Some(step @ 1..)] => (start, end, step),
            _ => return self.unrolled_pass(each, Value::int(None)),
        };
        let mut indices = (start..end).step_by(step.try_into().unwrap_or(usize::MAX));
        if self.frame.unrolled == 0 {
            for index in indices.by_ref().take(EXACT_COPIES) {
                self.loop_copy(each, Value::int(Some(index)));
            }
        }
        if indices.next().is_some() {
            self.unrolled_pass(each, Value::int(None));
        }
    }

    /// One pass stands for any number of copies, so whatever the body changes is no longer known afterwards.
    fn unrolled_pass(&mut self, each: &'a ast::StmtFor, index: Value<'a>) {
        let before = self.frame.variables.clone();
        self.loop_copy(each, index);
        self.merge_constant(before);
    }

    fn loop_copy(&mut self, each: &'a ast::StmtFor, index: Value<'a>) {
        match &*each.target {
            Expr::Name(name) => _ = self.frame.variables.insert(&name.id, index),
            target => self.assign(target, Value::Unknown),
        }
        self.frame.unrolled += 1;
        self.block(&each.body);
        self.frame.unrolled -= 1;
    }

    fn run_time_loop(&mut self, body: &'a [Stmt]) {
        let before = self.frame.variables.clone();
        self.frame.loops += 1;
        self.block(body);
        self.frame.loops -= 1;
        let mut variables = std::mem::take(&mut self.frame.variables);
        for (name, value) in &mut variables {
            *value = match before.get(name) {
                Some(earlier) if earlier == value => continue,
                None | Some(Value::Unbound(_)) => Value::Unbound("loop"),
                Some(earlier) => {
                    if let (Some(before), Some(after), Some(at)) = (
                        earlier.tensor(),
                        value.tensor(),
                        last_assignment(body, name),
                    ) {
                        self.type_change("loop", name, before, after, at);
                    }
                    earlier.join(value)
                }
            };
        }
        self.frame.variables = variables;
    }
}

/// The keyword of a control statement, and whether Triton can compile it.
fn keyword(statement: &Stmt) -> Option<(&'static str, bool)> {
    Some(match statement {
        Stmt::If(_) => ("if", true),
        Stmt::For(_) => ("for", true),
        Stmt::While(_) => ("while", true),
        Stmt::Return(_) => ("return", true),
        Stmt::Assert(_) => ("assert", true),
        Stmt::With(_) => ("with", true),
        Stmt::Break(_) => ("break", false),
        Stmt::Continue(_) => ("continue", false),
        Stmt::Try(_) => ("try", false),
        Stmt::Raise(_) => ("raise", false),
        Stmt::Delete(_) => ("del", false),
        Stmt::Import(_) | Stmt::ImportFrom(_) => ("import", false),
        Stmt::FunctionDef(_) => ("def", false),
        Stmt::ClassDef(_) => ("class", false),
        Stmt::Global(_) | Stmt::Nonlocal(_) => ("global", false),
        Stmt::Match(_) => ("match", false),
        _ => return None,
    })
}

/// The last statement in `body` that assigns to `name`.
fn last_assignment(body: &[Stmt], name: &str) -> Option<Span> {
    let is_name = |target: &Expr| {
        let targets = python::elements(target).unwrap_or(std::slice::from_ref(target));
        targets.iter().any(|target| {
            target
                .as_name_expr()
                .is_some_and(|target| target.id == name)
        })
    };
    body.iter().rev().find_map(|statement| match statement {
        Stmt::Assign(assign) => assign.targets.iter().any(is_name).then(|| span(statement)),
        Stmt::AugAssign(assign) => is_name(&assign.target).then(|| span(statement)),
        Stmt::For(ast::StmtFor { body, .. }) | Stmt::While(ast::StmtWhile { body, .. }) => {
            last_assignment(body, name)
        }
        Stmt::If(branch) => {
            let clauses = branch
                .elif_else_clauses
                .iter()
                .rev()
                .map(|clause| &clause.body[..]);
            clauses
                .chain([&branch.body[..]])
                .find_map(|body| last_assignment(body, name))
        }
        _ => None,
    })
}
