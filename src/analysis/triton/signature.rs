//! Matching a call's arguments to parameters, as Python does.

use rustc_hash::FxHashMap;

use crate::analysis::python::{self, ast};
use crate::text;

#[derive(Debug, Default)]
pub(super) struct Signature<'a> {
    parameters: Vec<Parameter<'a>>,
    /// Where each name is in `parameters`, so that a long call is matched in linear time.
    positions: FxHashMap<&'a str, usize>,
    /// How many of the parameters can be given by position.
    positional: usize,
    takes_any_positional: bool,
    takes_any_keyword: bool,
}

#[derive(Debug)]
struct Parameter<'a> {
    name: &'a str,
    has_default: bool,
}

/// A way in which a call does not fit a signature.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Mismatch<'a> {
    /// Too many positional arguments.
    Surplus,
    /// A parameter that is given both by position and by name.
    Repeated(&'a str),
    /// A keyword that names no parameter.
    Unknown(&'a str),
    Missing(&'a str),
}

impl<'a> Mismatch<'a> {
    /// The word by which rules know it.
    pub(super) fn problem(self) -> &'static str {
        match self {
            Self::Surplus => "surplus",
            Self::Repeated(_) => "repeated",
            Self::Unknown(_) => "unknown",
            Self::Missing(_) => "missing",
        }
    }

    /// The parameter or keyword, or an empty string.
    pub(super) fn name(self) -> &'a str {
        match self {
            Self::Surplus => "",
            Self::Repeated(name) | Self::Unknown(name) | Self::Missing(name) => name,
        }
    }
}

impl<'a> Signature<'a> {
    /// Reads `pointer mask= * volatile= **kwargs`.
    pub(super) fn from_table(text: &'a str) -> Self {
        let mut signature = Self::default();
        let mut is_positional = true;
        for word in text.split(' ') {
            match word {
                // An empty cell means an unknown signature, so no parameters are written like this.
                "()" => {}
                "**kwargs" => signature.takes_any_keyword = true,
                "*" => is_positional = false,
                "*args" => {
                    is_positional = false;
                    signature.takes_any_positional = true;
                }
                _ => {
                    signature.push(Parameter {
                        name: word.trim_end_matches('='),
                        has_default: word.ends_with('='),
                    });
                    signature.positional += usize::from(is_positional);
                }
            }
        }
        signature
    }

    pub(super) fn of(parameters: &'a ast::Parameters) -> Self {
        let mut signature = Self {
            positional: parameters.posonlyargs.len() + parameters.args.len(),
            takes_any_positional: parameters.vararg.is_some(),
            takes_any_keyword: parameters.kwarg.is_some(),
            ..Self::default()
        };
        for parameter in parameters.iter_non_variadic_params() {
            signature.push(Parameter {
                name: parameter.name(),
                has_default: parameter.default.is_some(),
            });
        }
        signature
    }

    fn push(&mut self, parameter: Parameter<'a>) {
        self.positions.insert(parameter.name, self.parameters.len());
        self.parameters.push(parameter);
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &'a str> {
        self.parameters.iter().map(|parameter| parameter.name)
    }

    pub(super) fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(name).copied()
    }

    pub(super) fn takes_keyword(&self, name: &str) -> bool {
        self.takes_any_keyword || self.positions.contains_key(name)
    }

    pub(super) fn accepts(&self, arguments: &'a ast::Arguments) -> bool {
        self.mismatches(arguments).is_empty()
    }

    /// Everything that is surely wrong with a call.
    pub(super) fn mismatches(&self, arguments: &'a ast::Arguments) -> Vec<Mismatch<'a>> {
        let mut mismatches = Vec::new();
        // `*rest` may be empty.
        let written = arguments
            .args
            .iter()
            .filter(|each| !each.is_starred_expr())
            .count();
        if written > self.positional && !self.takes_any_positional {
            mismatches.push(Mismatch::Surplus);
        }
        let by_position = written.min(self.positional);
        for name in keyword_names(arguments) {
            match self.position(name) {
                Some(position) if position < by_position => {
                    mismatches.push(Mismatch::Repeated(name));
                }
                None if !self.takes_any_keyword => mismatches.push(Mismatch::Unknown(name)),
                _ => {}
            }
        }
        // What is unpacked could fill any gap.
        if python::unpacks(arguments) {
            return mismatches;
        }
        for parameter in &self.parameters[by_position..] {
            if !parameter.has_default && arguments.find_keyword(parameter.name).is_none() {
                mismatches.push(Mismatch::Missing(parameter.name));
            }
        }
        mismatches
    }

    /// The parameter that an unknown keyword was meant to be.
    pub(super) fn suggest(&self, keyword: &str) -> Option<&'a str> {
        // Torch's word for an axis is too far from Triton's for spelling to find it.
        let translated = match keyword {
            "dim" | "dims" => "axis",
            other => other,
        };
        // This finds `keep_dims` for `keepdim`.
        let joined = keyword.replace('_', "");
        self.names()
            .find(|name| *name == translated || name.replace('_', "").starts_with(&joined))
            .or_else(|| text::nearest(keyword, self.names()))
    }
}

/// The names of a call's keyword arguments.
pub(super) fn keyword_names(arguments: &ast::Arguments) -> impl Iterator<Item = &str> {
    let keywords = arguments.keywords.iter();
    keywords.filter_map(|keyword| keyword.arg.as_deref())
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("a b=", "f(1)", &[])]
    #[case("a b=", "f()", &[Mismatch::Missing("a")])]
    #[case("a b=", "f(1, a=2)", &[Mismatch::Repeated("a")])]
    #[case("a b=", "f(1, c=2)", &[Mismatch::Unknown("c")])]
    #[case("a * b=", "f(1, 2)", &[Mismatch::Surplus])]
    #[case("a *args **kwargs", "f(1, 2, c=3)", &[])]
    #[case("a b", "f(*rest)", &[])]
    #[case("a b", "f(c=1, **rest)", &[Mismatch::Unknown("c")])]
    #[case("()", "f(1)", &[Mismatch::Surplus])]
    fn calls_are_matched(#[case] table: &str, #[case] call: &str, #[case] expected: &[Mismatch]) {
        let parsed = ruff_python_parser::parse_expression(call).expect("the call parses");
        let call = parsed.expr().as_call_expr().expect("it is a call");
        let signature = Signature::from_table(table);
        assert_eq!(signature.mismatches(&call.arguments), expected);
    }

    #[rstest]
    #[case("dim", Some("axis"))]
    #[case("keepdim", Some("keep_dims"))]
    #[case("inptu", Some("input"))]
    #[case("out", None)]
    fn a_keyword_is_corrected(#[case] keyword: &str, #[case] expected: Option<&str>) {
        let signature = Signature::from_table("input axis= keep_dims=");
        assert_eq!(signature.suggest(keyword), expected);
    }
}
