//! One of an extension's two files, as the other file and Python see it.

use rustc_hash::FxHashMap;

use super::model::Type;
use super::project::Unit;
use super::syntax::{Declarator, Function, Marks, Qualifiers};
use crate::diagnostic::Span;

#[derive(Debug, Default)]
pub(crate) struct Exports {
    /// The functions outside any namespace or class.
    pub prototypes: Vec<Prototype>,
    /// Where each token stands, once macros are expanded.
    occurrences: FxHashMap<String, Vec<Span>>,
    /// A header, a macro, or text that cannot be seen may declare more.
    pub is_opaque: bool,
    pub has_type_aliases: bool,
}

#[derive(Debug, Clone)]
pub(crate) struct Prototype {
    pub name: String,
    pub span: Span,
    /// Each parameter's type, without the differences that do not reach the linker.
    pub parameters: Vec<String>,
    pub is_defined: bool,
}

impl Exports {
    pub(super) fn of(unit: &Unit) -> Self {
        let mut exports = Self {
            is_opaque: unit.is_opaque() || unit.has_other_reading,
            ..Self::default()
        };
        for token in unit.tokens {
            exports.is_opaque |= token.marks.contains(Marks::UNEXPANDED);
            if token.is_word() || token.text == "<<<" {
                let spans = exports.occurrences.entry(token.text.to_owned());
                spans.or_default().push(token.range.into());
            }
        }
        for function in &unit.items.functions {
            // A binding names a function from the global namespace.
            if function.scope.is_none() && !function.is_member() && !function.is_count_unsure {
                exports.prototypes.push(prototype(function));
            }
        }
        exports.has_type_aliases = unit.items.globals.iter().any(|global| {
            // `using torch::Tensor` changes nothing, since namespaces are dropped from types.
            let declarator = global.declarator;
            declarator.qualifiers.contains(Qualifiers::TYPE)
                && !declarator.written_type.name.text.is_empty()
        });
        exports
    }

    pub(crate) fn occurrences(&self, token: &str) -> &[Span] {
        self.occurrences.get(token).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn has_token_starting(&self, start: &str) -> bool {
        self.occurrences
            .keys()
            .any(|token| token.starts_with(start))
    }
}

fn prototype(function: &Function) -> Prototype {
    Prototype {
        name: function.name.text.to_owned(),
        span: function.name.range.into(),
        parameters: function.parameters.iter().map(linked_type).collect(),
        is_defined: function.body.is_some(),
    }
}

fn linked_type(parameter: &Declarator) -> String {
    let written = &parameter.written_type;
    let mut name = Type::named(written.name.text).name.to_owned();
    if !written.name.template.is_empty() {
        // To the linker, `int64_t` is `long`.
        name = format!(
            "{name}<{}>",
            written.name.template.replace("int64_t", "long")
        );
    }
    // These namespaces re-export each other's types.
    for namespace in ["torch::", "at::", "c10::", "std::"] {
        name = name.replace(namespace, "");
    }
    let mut indirection = "*".repeat(usize::from(written.pointers) + parameter.sizes.len());
    if written.is_reference {
        indirection.push('&');
    }
    // A `const` on a parameter that is passed by value is the function's own affair.
    if parameter.qualifiers.contains(Qualifiers::CONST) && !indirection.is_empty() {
        return format!("const {name}{indirection}");
    }
    name + &indirection
}
