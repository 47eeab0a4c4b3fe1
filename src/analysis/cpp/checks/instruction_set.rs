//! The first x86 intrinsic of each extension that nothing in the source enables.

use super::report::Report;
use crate::analysis::Kind;
use crate::analysis::cpp::model::{Body, Callee};
use crate::analysis::cpp::project::Unit;
use crate::analysis::cpp::project::library::X86Intrinsic;
use crate::analysis::cpp::syntax::Qualifiers;

pub(super) fn check<'a>(body: &Body<'a>, report: &mut Report<'_, '_, 'a>) {
    // An unknown macro may stand for the attribute.
    let enabling = Qualifiers::TARGET | Qualifiers::UNKNOWN;
    if body
        .function
        .is_none_or(|function| function.qualifiers.intersects(enabling))
    {
        return;
    }
    for (event, call) in body.calls() {
        let Some(extension) = X86Intrinsic::parse(call.name).and_then(|it| extension(&it)) else {
            continue;
        };
        // An `#if` around an intrinsic tests for its extension.
        let is_enabled = call.callee != Callee::Library
            || report.unit.is_compiled(event.context.used_at).is_none()
            || report.once("selects a target", selects_target);
        if !is_enabled && report.see(Kind::InstructionSet, extension) {
            report
                .add_at(Kind::InstructionSet, call.written.range, event.context)
                .with("name", extension);
        }
    }
}

fn extension(intrinsic: &X86Intrinsic) -> Option<&'static str> {
    let operation = intrinsic.operation;
    // AVX can fill and convert vectors of integers; only AVX2 can compute with them.
    let is_integer_arithmetic = intrinsic.element.starts_with("ep")
        && !["set", "cvt", "extract"]
            .iter()
            .any(|verb| operation.starts_with(verb));
    match intrinsic.bytes {
        64 => Some("avx512f"),
        _ if matches!(operation, "fmadd" | "fmsub" | "fnmadd" | "fnmsub") => Some("fma"),
        32 if is_integer_arithmetic || operation.ends_with("gather") => Some("avx2"),
        32 => Some("avx"),
        // Every x86-64 compiler enables SSE2.
        _ => None,
    }
}

fn selects_target(unit: &Unit) -> bool {
    // OpenMP has a `target` of its own, which means a device.
    unit.directives("pragma").into_iter().any(|mut words| {
        words.next().is_some_and(|first| first.text != "omp")
            && words.any(|word| word.text == "target")
    })
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::analysis::cpp::checks::testing::host_facts;

    #[rstest]
    #[case::two("_mm256_add_ps(); _mm256_mul_ps(); _mm256_add_epi32();", "avx avx2")]
    #[case::guarded("#ifdef __AVX__\n_mm256_add_ps();\n#endif", "")]
    fn names_each_extension_once(#[case] code: &str, #[case] expected: &str) {
        assert_eq!(host_facts(code, Kind::InstructionSet, "name"), expected);
    }
}
