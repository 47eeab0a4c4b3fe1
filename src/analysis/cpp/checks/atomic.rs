//! Each atomic function, with the type of its cell and what is known of its operand's sign.

use super::report::{Report, type_name};
use crate::analysis::Kind;
use crate::analysis::cpp::model::{Body, Call, Callee, Sources, Type, Value};
use crate::analysis::cpp::project::{Lookup, Unit, library};
use crate::analysis::index::Interval;

pub(super) fn check<'a>(body: &Body<'a>, report: &mut Report<'_, '_, 'a>) {
    // It is the same for each atomic of the function, and most functions have none.
    let mut minds_signs = None;
    for (event, call) in body.calls() {
        let (Some(operation), [pointer, rest @ ..]) =
            (call.atomic_operation(), &call.arguments[..])
        else {
            continue;
        };
        let operand = rest.first();
        let is_sign_known = operand
            .is_some_and(|it| body.symbols.range(&it.form).is_non_negative())
            || *minds_signs.get_or_insert_with(|| tests_or_drops_sign(body));
        // What a helper is given, or a function that we cannot see gives, may be a magnitude.
        let is_loaded = body.is_entry
            && operand.is_some_and(|it| it.has(Sources::LOAD) && !it.has(Sources::OPAQUE));
        let is_overloaded = is_overloaded(report.unit, call);
        report
            .add(Kind::Atomic, event)
            .with("name", call.name)
            .with("operation", operation)
            .with("type", cell_type(pointer.ty).map(|ty| ty.to_string()))
            .with(
                "cast_from",
                type_name(cell_type(pointer.pointer().cast_from)),
            )
            .with("sign_known", is_sign_known)
            .with("loaded", is_loaded)
            .with("defined", is_overloaded);
    }
}

fn is_overloaded<'a>(unit: &Unit<'a>, call: &Call<'a>) -> bool {
    if call.callee != Callee::Library {
        return true;
    }
    // Reading every header is slow, and nobody overloads the atomics on 32-bit integers.
    let cell = cell_type(call.arguments[0].ty);
    let is_usual = match cell {
        None | Some(Type::INT | Type::UNSIGNED) => true,
        Some(cell) => cell == Type::FLOAT && call.name == "atomicAdd",
    };
    !is_usual
        && !unit
            .names
            .find(&call.written, Lookup::Everywhere)
            .functions
            .is_empty()
}

fn cell_type(pointer: Option<Type>) -> Option<Type> {
    // A template's parameter, or a class, may have an overload that we cannot see.
    pointer?.pointee().filter(|ty| ty.is_known())
}

/// Whether the function compares anything with zero, or takes any absolute value.
fn tests_or_drops_sign(body: &Body) -> bool {
    // Code that branches on a sign has met this fault already, and cured it.
    let mut compared = body.operands_of(&["<", "<=", ">", ">="]).flatten();
    compared.any(|operand| is_zero(body, operand))
        || body.calls().any(|(_, call)| {
            let name = call.written.last;
            name == "signbit" || matches!(library::pure_function(name), Some("abs" | "fabs"))
        })
}

fn is_zero(body: &Body, value: &Value) -> bool {
    body.symbols.range(&value.form) == Interval::exactly(0)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::analysis::cpp::checks::testing::kernel_facts;

    #[rstest]
    #[case::element("atomicAdd(&x[t], 1);", "float")]
    #[case::cast("atomicAdd((uint64_t*)x, 1);", "unsigned long")]
    #[case::alias("using T = int64_t; atomicAdd((T*)x, 1);", "long")]
    fn knows_the_cell(#[case] code: &str, #[case] expected: &str) {
        assert_eq!(kernel_facts(code, Kind::Atomic, "type"), expected);
    }

    #[rstest]
    #[case::loaded("atomicMax((int*)x, __float_as_int(x[t]));", "false")]
    #[case::square("float v = x[t]; atomicMax((int*)x, __float_as_int(v * v));", "true")]
    fn knows_signs(#[case] code: &str, #[case] expected: &str) {
        assert_eq!(kernel_facts(code, Kind::Atomic, "sign_known"), expected);
    }
}
