//! What each local name means.

use rustc_hash::FxHashMap;

use crate::analysis::cpp::model::{Type, VariableId};

#[derive(Debug, Clone, Copy)]
pub(super) enum Binding<'a> {
    Variable(VariableId),
    /// A type, which may be one that we do not know, such as a template's parameter.
    Type(Option<Type<'a>>),
    /// It is declared, and that is all that we can tell.
    Unclear,
}

#[derive(Default)]
pub(super) struct Scopes<'a> {
    meanings: FxHashMap<&'a str, Binding<'a>>,
    /// Each name that has been bound, with what to put back when its scope ends.
    bound: Vec<Shadowed<'a>>,
}

struct Shadowed<'a> {
    name: &'a str,
    earlier: Option<Binding<'a>>,
}

impl<'a> Scopes<'a> {
    pub(super) fn get(&self, name: &str) -> Option<Binding<'a>> {
        self.meanings.get(name).copied()
    }

    pub(super) fn bind(&mut self, name: &'a str, binding: Binding<'a>) {
        let earlier = self.meanings.insert(name, binding);
        self.bound.push(Shadowed { name, earlier });
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &'a str> {
        self.bound.iter().map(|shadowed| shadowed.name)
    }

    pub(super) fn mark(&self) -> usize {
        self.bound.len()
    }

    pub(super) fn restore(&mut self, mark: usize) {
        for Shadowed { name, earlier } in self.bound.drain(mark..).rev() {
            match earlier {
                Some(earlier) => self.meanings.insert(name, earlier),
                None => self.meanings.remove(name),
            };
        }
    }

    /// Keeps the names that were bound since a mark, and forgets what they mean.
    pub(super) fn blur(&mut self, mark: usize) {
        for shadowed in &self.bound[mark..] {
            self.meanings.insert(shadowed.name, Binding::Unclear);
        }
    }
}
