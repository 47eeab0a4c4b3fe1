//! A launch whose arguments fit no kernel of its name.

use super::report::Report;
use crate::analysis::Kind;
use crate::analysis::cpp::model::{Body, Context, EventKind};
use crate::analysis::cpp::project::{Lookup, Unit};
use crate::analysis::cpp::syntax::{
    CallExpr, Expr, ExprKind, Function, Marks, Name, Node, Side, Token, is_capitals,
    parse_statements,
};

pub(super) fn check<'a>(body: &Body<'a>, report: &mut Report<'_, '_, 'a>) {
    for event in &body.events {
        if let EventKind::Launch(launch) = &event.kind
            && let Some(kernel) = launch.kernel
        {
            check_arguments(launch.node, kernel, event.context, report);
        }
    }
    // The declarations outside functions are lowered once for each file.
    if body.function.is_none() {
        check_definitions(report);
    }
}

/// Checks the launches in the file's macros that were never expanded, as those under several
/// levels of dispatch on types are not.
fn check_definitions(report: &mut Report) {
    let unit = report.unit;
    for definition in unit.names.macros.definitions_with("<<<") {
        let mut launches = definition.iter().filter(|token| token.text == "<<<");
        // Where a use was expanded, more is known, and the launch has been checked there.
        let is_expanded =
            launches.any(|launch| unit.tokens.iter().any(|token| token.range == launch.range));
        if is_expanded {
            continue;
        }
        for statement in parse_statements(unit.arena, definition) {
            let context = Context {
                used_at: statement.range.start(),
                // We have not seen it used, and it may be left over.
                is_doubtful: true,
                ..Context::default()
            };
            Node::Statement(statement).walk(&mut |node| {
                if let Node::Expression(expression) = node
                    && let ExprKind::Call(launch) = expression.kind
                    && let ExprKind::Name(kernel) = launch.callee.kind
                    && launch.configuration.is_some()
                    && !may_be_variable(unit, definition, kernel)
                {
                    check_arguments(launch, kernel, context, report);
                }
            });
        }
    }
}

/// Whether the name in a macro's launch may be a parameter or a variable that stands for a kernel.
fn may_be_variable(unit: &Unit, definition: &[Token], kernel: &Name) -> bool {
    // The macro may declare the variable itself, as in `auto kernel = fill<T>`.
    let mut pairs = definition.windows(2);
    kernel.marks.contains(Marks::PARAMETER)
        || unit.variable_names().contains(kernel.text)
        || pairs.any(|pair| pair[0].text == kernel.text && pair[1].text == "=")
}

/// How a launch fails to fit every kernel of its name.
enum Misfit<'a> {
    /// The name of the first parameter with no argument.
    Missing(&'a str),
    Surplus,
}

fn check_arguments<'a>(
    launch: &CallExpr<'a>,
    kernel: &Name<'a>,
    context: Context,
    report: &mut Report<'_, '_, 'a>,
) {
    let unit = report.unit;
    let arguments = launch.arguments;
    if launch.is_count_unsure || kernel.marks.contains(Marks::UNEXPANDED) {
        return;
    }
    // Nearly every launch fits a kernel that is near, and needs no more headers read.
    for lookup in [Lookup::InFile, Lookup::Nearby] {
        let declared = unit.names.find(kernel, lookup);
        if declared
            .functions
            .iter()
            .any(|it| it.side() != Side::Host && it.may_take(arguments.len()))
        {
            return;
        }
    }
    let declared = unit.names.find(kernel, Lookup::Everywhere);
    // A variable of this name is a pointer to some other kernel.
    if declared.is_incomplete || !declared.globals.is_empty() {
        return;
    }
    let Some(misfit) = misfit(&declared.functions, arguments.len()) else {
        return;
    };
    let (problem, name) = match misfit {
        // A macro can only add arguments, so it never explains a surplus.
        Misfit::Missing(_) if arguments.iter().any(|it| may_be_list_macro(unit, it)) => return,
        Misfit::Missing(name) => ("missing", name),
        Misfit::Surplus => ("surplus", ""),
    };
    report
        .add_at(Kind::LaunchArguments, launch.callee.range, context)
        .with("kernel", kernel.text)
        .with("problem", problem)
        .with("name", name)
        .with("header_missing", unit.input.includes.all().has_missing);
}

fn misfit<'a>(functions: &[&Function<'a>], count: usize) -> Option<Misfit<'a>> {
    // A launcher often has the name of its kernel.
    let kernels: Vec<_> = functions
        .iter()
        .filter(|it| it.side() != Side::Host)
        .collect();
    if kernels.iter().any(|kernel| kernel.may_take(count)) {
        return None;
    }
    // Only a function that is surely a kernel is a ground for an error.
    let first = kernels.iter().find(|it| it.side() == Side::Kernel)?;
    Some(match first.parameters.get(count) {
        Some(parameter) => Misfit::Missing(parameter.name.text),
        None => Misfit::Surplus,
    })
}

/// Whether an argument may be a macro, from a header that was not read, for several arguments.
fn may_be_list_macro<'a>(unit: &Unit<'a>, argument: &Expr<'a>) -> bool {
    let name = match argument.kind {
        ExprKind::Call(call) => call.callee.as_word(),
        _ => argument.as_word(),
    };
    name.is_some_and(|name| {
        is_capitals(name)
            // It is the one such macro that launches pass all the time.
            && name != "NULL"
            && unit.is_opaque()
            && !unit.names.declares_word(name)
            && !unit.variable_names().contains(name)
    })
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::analysis::cpp::checks::testing::host_facts;

    #[rstest]
    #[case::fits("fill<<<1, 1>>>(x, n);", "")]
    #[case::missing("fill<<<1, 1>>>(x);", "missing")]
    #[case::surplus("fill<<<1, 1>>>(x, n, n);", "surplus")]
    #[case::through_a_variable("auto kernel = fill; kernel<<<1, 1>>>(x);", "missing")]
    #[case::through_hip("hipLaunchKernelGGL(fill, 1, 1, 0, 0, x);", "missing")]
    #[case::list_macro("#define BOTH x, n\nfill<<<1, 1>>>(BOTH);", "")]
    #[case::conditional("fill<<<1, 1>>>(x\n#if A\n, n, n\n#endif\n);", "")]
    #[case::in_a_macro_left_as_it_is(
        "#define GO(s) s; fill<<<1, 1>>>(x)\nGO(a(); b());",
        "missing"
    )]
    #[case::named_by_that_macros_user("#define GO(fill) fill<<<1, 1>>>(x)", "")]
    #[case::pack("fill<<<1, 1>>>(all...);", "")]
    fn counts_arguments(#[case] code: &str, #[case] expected: &str) {
        assert_eq!(host_facts(code, Kind::LaunchArguments, "problem"), expected);
    }
}
