//! Statements and declarations as plain sites, and arrays whose size is not a constant.

use super::report::Report;
use crate::analysis::Kind;
use crate::analysis::cpp::model::{Body, EventKind, Sources, Storage, Type, Value};
use crate::analysis::cpp::syntax::{Expr, ExprKind, Node};

/// The ways in which code names the largest `int`.
const LARGEST_INT: [&str; 3] = ["INT_MAX", "INT32_MAX", "numeric_limits"];

pub(super) fn check_statements<'a>(body: &Body<'a>, report: &mut Report<'_, '_, 'a>) {
    for event in body.events.iter().filter(|event| !event.is_foreign) {
        if let EventKind::Keyword { keyword, has_value } = event.kind {
            report
                .add(Kind::Statement, event)
                .with("kind", keyword)
                .with("in_loop", body.is_in_loop(event.context))
                .with("early", body.is_in_branch(event.context))
                .with("has_value", has_value);
        }
    }
}

pub(super) fn check_initializers<'a>(body: &Body<'a>, report: &mut Report<'_, '_, 'a>) {
    let is_size_checked = body.has_word(&LARGEST_INT);
    for event in body.events.iter().filter(|event| !event.is_foreign) {
        let EventKind::Declare {
            variable,
            initial: Some(initial),
        } = &event.kind
        else {
            continue;
        };
        let variable = &body[*variable];
        // Globals and references are not what rules on local variables mean.
        let (Some(initializer), Storage::Local) =
            (variable.declarator.initializer, variable.storage)
        else {
            continue;
        };
        let ty = variable.ty.map(|ty| ty.behind(variable.sizes.len()));
        let text = report.text(initializer.range);
        report
            .add_at(Kind::Declaration, initializer.range, event.context)
            .with("name", variable.name())
            .with("type", ty.map(|ty| ty.to_string()))
            .with("value", text)
            .with("value_type", initial.ty.map(|ty| ty.to_string()))
            .with("called", callee(initializer))
            .with("largest", body.symbols.range(&initial.form).high)
            .with("index_product", is_index_product(initializer, initial))
            .with("size_checked", is_size_checked);
    }
}

/// The function or method whose result an expression is, or an empty string.
fn callee(expression: &Expr) -> String {
    let ExprKind::Call(call) = expression.kind else {
        return String::new();
    };
    match call.callee.kind {
        ExprKind::Name(name) => name.text.to_owned(),
        ExprKind::Member { name, .. } => format!(".{}", name.text),
        _ => String::new(),
    }
}

fn is_index_product<'a>(initializer: &'a Expr<'a>, value: &Value) -> bool {
    // A quotient or a remainder of the index is small, and a loaded value is not the index.
    let is_reduced = value.has(Sources::LOAD | Sources::REMAINDER | Sources::QUOTIENT);
    value.ty.and_then(Type::bytes) == Type::INT.bytes()
        && value.has(Sources::BLOCK_INDEX)
        && !is_reduced
        // A product that an earlier variable holds cannot be widened here.
        && Node::Expression(initializer).any(|node| match node {
            Node::Expression(part) => matches!(part.kind, ExprKind::Binary { operator: "*", .. }),
            Node::Statement(_) => false,
        })
}

pub(super) fn check_arrays<'a>(body: &Body<'a>, report: &mut Report<'_, '_, 'a>) {
    for event in body.events.iter().filter(|event| event.context.is_device) {
        let EventKind::Declare { variable, .. } = event.kind else {
            continue;
        };
        let variable = &body[variable];
        for (size, node) in variable.sizes.iter().zip(variable.declarator.sizes) {
            let (Some(size), Some(node)) = (size, node) else {
                continue;
            };
            // A variable of a class such as `integral_constant` need not be `const`.
            let is_integer = size.ty.is_some_and(Type::is_integer);
            // What we could not follow may be a constexpr function.
            if is_integer && size.has(Sources::RUN_TIME) && !size.has(Sources::OPAQUE) {
                let text = report.text(node.range);
                report
                    .add_at(Kind::RuntimeArray, node.range, event.context)
                    .with("name", variable.name())
                    .with("size", text);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::analysis::cpp::checks::testing::kernel_facts;

    #[rstest]
    #[case::argument("float a[n];", "n")]
    #[case::plain_local("int m = 4; float a[m];", "m")]
    #[case::constant("const int m = 4; float a[m];", "")]
    #[case::table("constexpr int sizes[] = {2, 4}; float a[sizes[1]];", "")]
    #[case::tag("each([](auto tag) { const int m = tag; float a[m]; });", "")]
    #[case::constexpr("constexpr int m = 64 / warpSize; float a[m];", "")]
    fn finds_run_time_sizes(#[case] code: &str, #[case] expected: &str) {
        assert_eq!(kernel_facts(code, Kind::RuntimeArray, "size"), expected);
    }

    #[rstest]
    #[case::nested("while (n) if (t) break;", "[] ['while'] ['if', 'while']")]
    fn says_what_encloses_a_site(#[case] code: &str, #[case] expected: &str) {
        assert_eq!(kernel_facts(code, Kind::Statement, "inside"), expected);
    }
}
