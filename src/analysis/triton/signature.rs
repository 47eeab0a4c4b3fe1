//! Matching a call's arguments to parameters, as Python does.

use crate::analysis::python::{self, ast};
use crate::text;

#[derive(Debug, Default)]
pub(super) struct Signature<'a> {
    /// Each name, and whether it has a default.
    pub parameters: Vec<(&'a str, bool)>,
    /// How many of the parameters can be given by position.
    positional: usize,
    takes_any_positional: bool,
    takes_any_keyword: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Misfit<'a> {
    pub problem: &'static str,
    pub name: &'a str,
}

impl<'a> Signature<'a> {
    /// Reads `pointer mask= * volatile= **kwargs`.
    pub(super) fn from_table(text: &'a str) -> Self {
        let mut signature = Self::default();
        let mut is_positional = true;
        for word in text.split(' ').filter(|word| *word != "()") {
            match word {
                "**kwargs" => signature.takes_any_keyword = true,
                "*" | "*args" => {
                    (is_positional, signature.takes_any_positional) = (false, word != "*")
                }
                _ => {
                    signature
                        .parameters
                        .push((word.trim_end_matches('='), word.ends_with('=')));
                    signature.positional += usize::from(is_positional);
                }
            }
        }
        signature
    }

    pub(super) fn of(parameters: &'a ast::Parameters) -> Self {
        Self {
            parameters: parameters
                .iter_non_variadic_params()
                .map(|p| (p.name().as_str(), p.default.is_some()))
                .collect(),
            positional: parameters.posonlyargs.len() + parameters.args.len(),
            takes_any_positional: parameters.vararg.is_some(),
            takes_any_keyword: parameters.kwarg.is_some(),
        }
    }

    pub(super) fn position(&self, name: &str) -> Option<usize> {
        self.parameters.iter().position(|(known, _)| *known == name)
    }

    /// Everything that is wrong with a call; nothing if it unpacks its arguments.
    pub(super) fn misfits(&self, arguments: &'a ast::Arguments) -> Vec<Misfit<'a>> {
        if python::unpacks(arguments) {
            return Vec::new();
        }
        let mut misfits = Vec::new();
        let by_position = arguments.args.len().min(self.positional);
        if arguments.args.len() > self.positional && !self.takes_any_positional {
            misfits.push(Misfit {
                problem: "surplus",
                name: "",
            });
        }
        for name in arguments
            .keywords
            .iter()
            .filter_map(|keyword| keyword.arg.as_deref())
        {
            match self.position(name) {
                Some(position) if position < by_position => misfits.push(Misfit {
                    problem: "repeated",
                    name,
                }),
                None if !self.takes_any_keyword => misfits.push(Misfit {
                    problem: "unknown",
                    name,
                }),
                _ => {}
            }
        }
        let missing = self.parameters[by_position..].iter();
        let missing = missing
            .filter(|(name, has_default)| !has_default && arguments.find_keyword(name).is_none());
        misfits.extend(missing.map(|(name, _)| Misfit {
            problem: "missing",
            name,
        }));
        misfits
    }

    /// The parameter that an unknown keyword was meant to be.
    pub(super) fn suggest(&self, keyword: &str) -> Option<&'a str> {
        let names = || self.parameters.iter().map(|(name, _)| *name);
        let habit = if matches!(keyword, "dim" | "dims") {
            "axis"
        } else {
            keyword
        };
        let unspaced = keyword.replace('_', "");
        names()
            .find(|name| *name == habit || name.replace('_', "").starts_with(&unspaced))
            .or_else(|| text::nearest(keyword, names()))
    }
}
