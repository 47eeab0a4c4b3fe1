//! The evaluated arguments of a call, found by position or by name.

use crate::analysis::python::ast::{self, Expr};
use crate::analysis::python::span;
use crate::analysis::triton::tensor::Tensor;
use crate::analysis::triton::value::Value;
use crate::diagnostic::Span;

pub(super) struct Call<'a> {
    pub node: &'a ast::ExprCall,
    /// A method's receiver comes first.
    pub positional: Vec<Argument<'a>>,
    pub keywords: Vec<(&'a str, Argument<'a>)>,
}

pub(super) struct Argument<'a> {
    pub node: &'a Expr,
    pub value: Value<'a>,
}

impl<'a> Call<'a> {
    pub(super) fn span(&self) -> Span {
        span(self.node)
    }

    /// The argument for a parameter that has this position and this name.
    pub(super) fn get(&self, position: usize, name: &str) -> Option<&Argument<'a>> {
        self.positional.get(position).or_else(|| self.keyword(name))
    }

    pub(super) fn keyword(&self, name: &str) -> Option<&Argument<'a>> {
        // A call has a few keywords at most, so a map would not pay.
        for (keyword, argument) in &self.keywords {
            if *keyword == name {
                return Some(argument);
            }
        }
        None
    }

    /// An argument that is given and is not `None`.
    pub(super) fn given(&self, position: usize, name: &str) -> Option<&Argument<'a>> {
        let argument = self.get(position, name);
        argument.filter(|argument| !argument.value.is_none())
    }

    /// The value of an argument; unknown if there is none.
    pub(super) fn value(&self, position: usize, name: &str) -> Value<'a> {
        match self.get(position, name) {
            Some(argument) => argument.value.clone(),
            None => Value::Unknown,
        }
    }

    pub(super) fn tensor(&self, position: usize, name: &str) -> Tensor {
        match self.get(position, name) {
            Some(argument) => argument.value.to_tensor(),
            None => Tensor::default(),
        }
    }

    /// The first argument of a `tl` function, which names it `input` or `x`.
    pub(super) fn input(&self) -> Tensor {
        if self.keyword("x").is_some() {
            self.tensor(0, "x")
        } else {
            self.tensor(0, "input")
        }
    }

    /// The truth of an option that is off by default, if it is known.
    pub(super) fn flag(&self, position: usize, name: &str) -> Option<bool> {
        match self.given(position, name) {
            Some(argument) => argument.value.truth(),
            None => Some(false),
        }
    }

    pub(super) fn positional_values(&self) -> impl Iterator<Item = &Value<'a>> {
        self.positional.iter().map(|argument| &argument.value)
    }

    pub(super) fn has_run_time_argument(&self) -> bool {
        self.positional_values().any(Value::is_run_time)
    }
}
