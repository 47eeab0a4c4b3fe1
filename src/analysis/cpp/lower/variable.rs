//! The values of variables: setting them, forgetting them, and joining them after a branch.

use std::collections::{BTreeMap, BTreeSet};

use super::Lowering;
use super::scope::Binding;
use crate::analysis::cpp::model::{Sources, Spread, Storage, Symbols, Value, Variable, VariableId};
use crate::analysis::cpp::syntax::{Expr, Qualifiers, Token};
use crate::analysis::index::Interval;

/// An entry of the journal.
pub(super) struct Change<'a> {
    variable: VariableId,
    earlier: Value<'a>,
}

/// The variables that an arm assigned, with their values at its end.
pub(super) type Outcome<'a> = BTreeMap<VariableId, Value<'a>>;

impl<'a> Lowering<'_, 'a> {
    pub(super) fn next_variable(&self) -> VariableId {
        VariableId(self.values.len())
    }

    pub(super) fn add_variable(&mut self, variable: Variable<'a>, value: Value<'a>) -> VariableId {
        let id = self.next_variable();
        self.body.variables.push(variable);
        self.values.push(value);
        id
    }

    pub(super) fn set(&mut self, variable: VariableId, value: Value<'a>) {
        let earlier = std::mem::replace(&mut self.values[variable.0], value);
        self.journal.push(Change { variable, earlier });
    }

    /// The variable that a local name means, if it is one whose value an assignment replaces.
    pub(super) fn assignable(&self, name: &str) -> Option<VariableId> {
        let Binding::Variable(id) = self.scopes.get(name)? else {
            return None;
        };
        let variable = &self.body[id];
        let declarator = variable.declarator;
        // In `const float* p`, it is not `p` that is constant.
        let is_constant = declarator.qualifiers.contains(Qualifiers::CONST)
            && declarator.written_type.pointers == 0;
        let is_own = matches!(variable.storage, Storage::Local | Storage::Parameter);
        if !is_own || is_constant || !variable.sizes.is_empty() {
            return None;
        }
        Some(id)
    }

    pub(super) fn assignable_in(&self, expression: &Expr) -> Option<VariableId> {
        self.assignable(expression.as_word()?)
    }

    /// Gives a variable a value of which only the type is known.
    pub(super) fn forget(&mut self, variable: VariableId) {
        let unknown = self.body.symbols.opaque().typed(self.body[variable].ty);
        self.set(variable, unknown);
    }

    /// Gives a variable a new value that has the same makings as the one before.
    pub(super) fn vary(&mut self, variable: VariableId, spread: Spread) {
        let sources = self.values[variable.0].sources | Sources::CHANGING | Sources::RUN_TIME;
        let varied = self.body.symbols.fresh(spread, sources);
        self.set(variable, varied.typed(self.body[variable].ty));
    }

    /// Notes that whatever a value points into can now be reached in ways that we do not see.
    pub(super) fn escape(&mut self, value: &Value) {
        if let Some(base) = value.pointer().base {
            self.body.variables[base.0].escapes = true;
        }
    }

    /// Forgets all about the variables that some unread code names.
    pub(super) fn forget_mentioned(&mut self, tokens: &[Token<'a>]) {
        for token in tokens.iter().filter(|token| token.is_word()) {
            if let Some(Binding::Variable(id)) = self.scopes.get(token.text) {
                let variable = &mut self.body.variables[id.0];
                // It then counts towards the kernel's shared memory, and may have been filled.
                variable.is_used = true;
                variable.escapes |= variable.storage == Storage::Shared;
            }
            if let Some(variable) = self.assignable(token.text) {
                self.forget(variable);
            }
        }
    }

    /// Runs code that may not run, and then undoes its assignments to the variables outside it.
    pub(super) fn tentatively(&mut self, action: impl FnOnce(&mut Self)) -> Outcome<'a> {
        let mark = self.journal.len();
        let first_inside = self.next_variable();
        action(self);
        let mut outcome = Outcome::new();
        for Change { variable, earlier } in self.journal.drain(mark..).rev() {
            if variable < first_inside {
                let later = std::mem::replace(&mut self.values[variable.0], earlier);
                // Going backwards, the first value met is the last that was assigned.
                outcome.entry(variable).or_insert(later);
            }
        }
        outcome
    }

    /// Goes on from the ends of several arms, of which a condition with this spread chose one.
    pub(super) fn join(&mut self, arms: &[Outcome<'a>], choice: Spread) {
        let assigned: BTreeSet<_> = arms.iter().flat_map(Outcome::keys).copied().collect();
        for variable in assigned {
            // An arm that did not assign it leaves this value.
            let before = self.values[variable.0].clone();
            let ends: Vec<_> = arms
                .iter()
                .map(|arm| arm.get(&variable).unwrap_or(&before))
                .collect();
            let joined = match ends[..] {
                [first, ..] if ends.iter().all(|end| end.form == first.form) => first.clone(),
                _ => self.either(&ends, choice).typed(self.body[variable].ty),
            };
            self.set(variable, joined);
        }
    }

    fn either(&mut self, values: &[&Value<'a>], choice: Spread) -> Value<'a> {
        let symbols = &mut self.body.symbols;
        let mut traits = Symbols::inherited(values);
        let is_agreed = values.iter().all(|value| value.spread == traits.spread);
        // Threads that went different ways may hold different constants, or equal ones.
        if !is_agreed || traits.spread == Spread::Uniform && choice != Spread::Uniform {
            traits.spread = Spread::Unknown;
        }
        traits.sources |= Sources::CHANGING | Sources::RUN_TIME;
        traits.lane_step = None;
        let ranges = values.iter().map(|value| symbols.range(&value.form));
        traits.range = ranges.reduce(Interval::union).unwrap_or_default();
        symbols.apply(symbols.fresh_operation(), &[], traits)
    }
}
