//! Names that the project does not declare: a library's, or a variable that is not in scope.

use ruff_text_size::{TextRange, TextSize};
use rustc_hash::FxHashSet;

use super::report::Report;
use crate::analysis::Kind;
use crate::analysis::cpp::model::{Body, Event, EventKind, NameUsage};
use crate::analysis::cpp::project::{Unit, library};
use crate::analysis::cpp::syntax::{Marks, Name};
use crate::target::Target;

pub(super) fn check_names<'a>(body: &Body<'a>, report: &mut Report<'_, '_, 'a>) {
    for event in body.events.iter().filter(|event| !event.is_foreign) {
        let EventKind::Undeclared { name, .. } = event.kind else {
            continue;
        };
        // Such words are mostly C's functions, which have sites as calls.
        let is_plain_word =
            !name.text.starts_with(char::is_uppercase) && name.qualifier().is_none();
        if is_plain_word {
            continue;
        }
        // A use that may not be compiled must not hide the first one that is.
        let is_first = if report.unit.is_compiled(event.context.used_at).is_some() {
            report.see(Kind::Name, name.text)
        } else {
            !report.has_seen(Kind::Name, name.text)
        };
        let mut range = event.range;
        if report.text(range).starts_with(name.text) {
            range = TextRange::at(range.start(), TextSize::of(name.text));
        }
        report
            .add_at(Kind::Name, range, event.context)
            .with("name", name.text)
            .with("first", is_first);
    }
}

pub(super) fn check_variables<'a>(body: &Body<'a>, report: &mut Report<'_, '_, 'a>) {
    // A member may come from a base class, and `PYBIND11_MODULE(name, m)` has no return type.
    let is_plain_function = body.function.is_some_and(|function| {
        !function.is_member() && function.returns.is_some() && !function.is_count_unsure
    });
    if !is_plain_function
        || body.hides_declarations
        || !report.once("shows all names", shows_all_names)
    {
        return;
    }
    let mut reported = FxHashSet::default();
    for event in &body.events {
        if let EventKind::Undeclared { name, usage } = event.kind
            && is_surely_a_variable(event, name, usage, report)
            // Later uses are the same fault.
            && reported.insert(name.text)
            && !may_be_in_a_header(report.unit, name)
        {
            report
                .add(Kind::UndefinedName, event)
                .with("problem", "never")
                .with("name", name.text);
        }
    }
}

/// Whether every name that the file itself declares, or brings into scope, has been seen.
fn shows_all_names(unit: &Unit) -> bool {
    unit.is_whole()
        && unit.target != Target::Glsl
        && !unit.has_other_reading
        && unit.items.unread.is_empty()
        && unit.items.used_namespaces.is_empty()
        && !unit
            .tokens
            .iter()
            .any(|token| token.marks.contains(Marks::UNEXPANDED))
}

fn is_surely_a_variable<'a>(
    event: &Event,
    name: &Name<'a>,
    usage: NameUsage,
    report: &Report<'_, '_, 'a>,
) -> bool {
    let is_value = matches!(usage, NameUsage::Value | NameUsage::Argument);
    if !is_value || name.qualifier().is_some() || !name.template.is_empty() || event.is_foreign {
        return false;
    }
    // A function or a type, as in `(half) * p`, can stand where a value does.
    if library::effects(name.text, report.unit.target).is_some() || name.text.ends_with("_t") {
        return false;
    }
    // Device code can use none of the variables of the host's libraries.
    let has_no_other_source =
        event.context.is_device && usage == NameUsage::Value && !library::may_be_builtin(name.text);
    has_no_other_source || report.unit.variable_names().contains(name.text)
}

fn may_be_in_a_header(unit: &Unit, name: &Name) -> bool {
    // Any mention counts, since a header can declare a name in more ways than its outline shows.
    unit.input.includes.all().has_unknown || unit.names.is_mentioned_in_headers(name.text)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::analysis::cpp::checks::testing::kernel_facts;

    #[rstest]
    #[case::misspelt("x[tt] = 0;", "tt")]
    #[case::after_its_loop("for (int i = 0;;) {} x[i] = 0;", "i")]
    #[case::runtime_constant("x[cudaSuccess] = FLT_MAX;", "")]
    #[case::in_an_unknown_macro("DECLARE(i); x[i] = 0;", "")]
    #[case::in_both_arms("\n#if A\nint i = 0;\n#else\nint i = 1;\n#endif\nx[i] = 0;", "")]
    fn finds_names_out_of_scope(#[case] code: &str, #[case] expected: &str) {
        assert_eq!(kernel_facts(code, Kind::UndefinedName, "name"), expected);
    }
}
