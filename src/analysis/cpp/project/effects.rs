//! What a call to one of the project's functions does to other threads, itself or through its
//! callees. Each function is looked at once for a file, which keeps the analysis linear.

use std::cell::{Cell, RefCell};

use rustc_hash::FxHashMap;

use super::library;
use super::names::Lookup;
use super::unit::Unit;
use crate::analysis::cpp::literal::Number;
use crate::analysis::cpp::model::Effects;
use crate::analysis::cpp::syntax::{
    CallExpr, ExprKind, Function, Jump, Name, Node, Scope, Side, Stmt, StmtKind,
};

/// How long a chain of calls is followed. Past it, a call may do anything.
const CALL_DEPTH: usize = 16;

pub(crate) struct Summaries<'u, 'a> {
    unit: &'u Unit<'a>,
    known: RefCell<FxHashMap<*const Function<'a>, Effects>>,
    depth: Cell<usize>,
}

impl<'u, 'a> Summaries<'u, 'a> {
    pub(crate) fn new(unit: &'u Unit<'a>) -> Self {
        Self {
            unit,
            known: RefCell::default(),
            depth: Cell::new(0),
        }
    }

    /// The effects of calling a name from a scope.
    pub(crate) fn of_call(&self, name: &Name<'a>, from: Option<&Scope<'a>>) -> Effects {
        let builtin = library::effects(name.text, self.unit.target);
        // A project that declares an intrinsic does so for compilers that lack it.
        if let Some(effects) = builtin
            && (name.text.starts_with("__") || effects.is_empty())
        {
            return effects;
        }
        let declared = self.unit.names.find_from(name, from, Lookup::Nearby);
        let mut overloads = declared.overloads(name, from);
        if overloads.is_empty() {
            return builtin.unwrap_or(Effects::MAY_WAIT);
        }
        // A prototype alone says nothing of what a function does.
        overloads.retain(|function| function.body.is_some() && function.side() != Side::Kernel);
        if overloads.is_empty() || declared.is_incomplete {
            return Effects::MAY_WAIT;
        }

        // Which overload is meant is not worked out, so only what all of them do is sure.
        let mut sure = Effects::all();
        let mut possible = Effects::empty();
        for function in overloads {
            let effects = self.of_function(function);
            sure &= effects;
            possible |= effects;
        }
        sure | possible & (Effects::MAY_WAIT | Effects::FENCE)
    }

    fn of_function(&self, function: &'a Function<'a>) -> Effects {
        let key = std::ptr::from_ref(function);
        if let Some(known) = self.known.borrow().get(&key) {
            return *known;
        }
        let Some(body) = &function.body else {
            return Effects::MAY_WAIT;
        };
        if self.depth.get() >= CALL_DEPTH {
            return Effects::MAY_WAIT;
        }
        // This entry is what a recursive call sees.
        self.known.borrow_mut().insert(key, Effects::MAY_WAIT);
        self.depth.set(self.depth.get() + 1);
        let mut effects = self.possible(body, function.scope);
        // A barrier that only some calls reach is no ground for a finding in the caller.
        if effects.contains(Effects::BARRIER) {
            effects |= Effects::MAY_WAIT;
            effects.set(Effects::BARRIER, self.always_waits(body, function.scope));
        }
        self.depth.set(self.depth.get() - 1);
        self.known.borrow_mut().insert(key, effects);
        effects
    }

    /// The effects of everything in a statement, whether or not it runs.
    fn possible(&self, statement: &'a Stmt<'a>, from: Option<&Scope<'a>>) -> Effects {
        let mut effects = Effects::empty();
        Node::Statement(statement).walk(&mut |node| match node {
            Node::Expression(expression) => {
                if let ExprKind::Call(call) = expression.kind {
                    effects |= match call.callee.kind {
                        ExprKind::Name(name) => self.of_call(name, from) | lock_effect(name, call),
                        // A method, such as a group's `sync`, is not looked into.
                        _ => Effects::MAY_WAIT,
                    };
                }
            }
            Node::Statement(inner) => {
                // Assembly is how libraries write their barriers and fences.
                if matches!(inner.kind, StmtKind::Assembly(_) | StmtKind::Unread(_)) {
                    effects |= Effects::MAY_WAIT | Effects::FENCE;
                }
            }
        });
        effects
    }

    /// Whether a statement has a barrier that no branch or earlier `return` can skip.
    fn always_waits(&self, statement: &'a Stmt<'a>, from: Option<&Scope<'a>>) -> bool {
        match statement.kind {
            StmtKind::Block(statements) => {
                for inner in statements {
                    if self.always_waits(inner, from) {
                        return true;
                    }
                    if may_return(inner) {
                        return false;
                    }
                }
                false
            }
            // A loop that holds a barrier is there to be run.
            StmtKind::Loop(repeated) => self.always_waits(&repeated.body, from),
            StmtKind::Expression(_) | StmtKind::Declaration(_) | StmtKind::Jump { .. } => {
                self.possible(statement, from).contains(Effects::BARRIER) && !has_lambda(statement)
            }
            _ => false,
        }
    }
}

/// Whether an exchange stores the constant that takes a spin lock, or the one that frees it.
fn lock_effect(name: &Name, call: &CallExpr) -> Effects {
    let stored = call.arguments.last().map(|argument| argument.kind);
    match (name.text, stored) {
        ("atomicCAS" | "atomicExch", Some(ExprKind::Number(number))) => {
            if Number::parse(number).is_zero {
                Effects::RELEASES_LOCK
            } else {
                Effects::TAKES_LOCK
            }
        }
        _ => Effects::empty(),
    }
}

fn may_return<'a>(statement: &'a Stmt<'a>) -> bool {
    Node::Statement(statement).any(|node| match node {
        Node::Statement(inner) => matches!(
            inner.kind,
            StmtKind::Jump {
                jump: Jump::Return,
                ..
            }
        ),
        Node::Expression(_) => false,
    })
}

fn has_lambda<'a>(statement: &'a Stmt<'a>) -> bool {
    Node::Statement(statement).any(|node| match node {
        Node::Expression(inner) => matches!(inner.kind, ExprKind::Lambda(_)),
        Node::Statement(_) => false,
    })
}
