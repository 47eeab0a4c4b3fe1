//! A running maximum of signed data that starts at zero, or at the smallest positive float.

use rustc_hash::FxHashMap;

use super::report::Report;
use crate::analysis::Kind;
use crate::analysis::cpp::literal::Number;
use crate::analysis::cpp::model::{
    Assignment, Body, Event, EventKind, Form, Guard, Operation, Storage, Type,
};
use crate::analysis::cpp::syntax::{Expr, ExprKind};

pub(super) fn check<'a>(body: &Body<'a>, report: &mut Report<'_, '_, 'a>) {
    // The variables that still have their low start, each with its declaration.
    let mut unassigned = FxHashMap::default();
    for event in &body.events {
        match &event.kind {
            EventKind::Declare { variable, .. } => {
                let declared = &body[*variable];
                if let Some(start) = declared.declarator.initializer
                    // Integers are most often counts and sizes, for which zero is right.
                    && declared.ty.is_none_or(Type::is_float)
                    && is_low(start)
                {
                    unassigned.insert(*variable, (event, start));
                }
            }
            // Only the first assignment counts: any other kind gives the variable a new start.
            EventKind::Assign(assignment) => {
                if let Some((declaration, start)) = unassigned.remove(&assignment.variable)
                    // Outside a loop, `max(0, x)` is a ReLU.
                    && body.is_in_loop(event.context)
                    && candidate(body, event, assignment).is_some_and(|it| is_input(body, it))
                {
                    let start = report.text(start.range);
                    report
                        .add(Kind::RunningMaximum, declaration)
                        .with("name", body[assignment.variable].name())
                        .with("start", start);
                }
            }
            _ => {}
        }
    }
}

fn is_low(start: &Expr) -> bool {
    match start.kind {
        ExprKind::Number(text) => Number::parse(text).is_zero,
        // It is the smallest positive float, and is mistaken for the most negative.
        ExprKind::Name(name) => name.text == "FLT_MIN",
        ExprKind::Call(call) => {
            matches!(call.callee.kind, ExprKind::Name(name) if name.text.ends_with("numeric_limits<float>::min"))
        }
        _ => false,
    }
}

/// `x` in `best = max(best, x)` or in `if (x > best) best = x`.
fn candidate<'b>(body: &'b Body, event: &Event, assignment: &'b Assignment) -> Option<&'b Form> {
    let previous = &assignment.previous.form;
    let value = &assignment.value.form;
    if let Some([left, right]) = body.symbols.operands(value, Operation::Maximum) {
        return match previous {
            _ if left == previous => Some(right),
            _ if right == previous => Some(left),
            _ => None,
        };
    }
    let branch = &body[body.find_guard(event.context, Guard::is_branch)?];
    let [smaller, larger] = branch.condition.comparison()?.ascending()?;
    if smaller.form != *previous || larger.form != *value {
        return None;
    }
    Some(value)
}

/// Whether a value is loaded, as it is, from memory that the function was given.
fn is_input(body: &Body, value: &Form) -> bool {
    // Shared or local memory holds what the kernel has made of its input, such as magnitudes.
    body.accesses().any(|(_, access)| {
        let is_given = match body.storage_behind(&access.pointer) {
            Some(storage) => matches!(storage, Storage::Parameter | Storage::Device),
            None => access.pointer.ty.is_some_and(|ty| ty.pointers > 0),
        };
        is_given
            && access
                .value
                .as_ref()
                .is_some_and(|loaded| loaded.form == *value)
            && !access.is_store()
    })
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::analysis::cpp::checks::testing::kernel_facts;

    #[rstest]
    #[case::call("float m = 0; for (int i = 0; i < n; ++i) m = fmaxf(m, x[i]);", "m")]
    #[case::branch(
        "float m = 0; for (int i = 0; i < n; ++i) if (x[i] > m) m = x[i];",
        "m"
    )]
    #[case::choice(
        "float m = 0; for (int i = 0; i < n; ++i) m = x[i] > m ? x[i] : m;",
        "m"
    )]
    #[case::squares(
        "float m = 0; for (int i = 0; i < n; ++i) m = fmaxf(m, x[i] * x[i]);",
        ""
    )]
    #[case::partial_results("float m = 0; for (int i = 0; i < n; ++i) m = fmaxf(m, s[i]);", "")]
    fn finds_low_starts(#[case] code: &str, #[case] expected: &str) {
        assert_eq!(kernel_facts(code, Kind::RunningMaximum, "name"), expected);
    }
}
