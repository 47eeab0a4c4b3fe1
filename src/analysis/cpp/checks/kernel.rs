//! A kernel's definition, and whether it could be read.

use super::report::Report;
use crate::analysis::Kind;
use crate::analysis::cpp::model::{Body, Context, Type};
use crate::analysis::cpp::syntax::{Function, Qualifiers, Side, StmtKind};

pub(super) fn check<'a>(body: &Body<'a>, report: &mut Report<'_, '_, 'a>) {
    let Some(function) = body.function else {
        return;
    };
    if !body.is_entry {
        return;
    }
    let name = function.name;
    if is_wholly_unread(function) {
        report.kernel_passed_over(name.range, name.last, "none of its statements parses");
    } else {
        report.kernel_read(name.range, name.last);
    }
    // A shader's `main` has a kind of site of its own.
    if function.side() != Side::Kernel {
        return;
    }

    // Beside an unknown macro, the word that was taken for the type may not be it.
    let mut returns = function.returns;
    if function.qualifiers.contains(Qualifiers::UNKNOWN) {
        returns = None;
    }
    let context = Context {
        used_at: function.used_at,
        is_device: true,
        ..Context::default()
    };
    let parameters = function
        .parameters
        .iter()
        .map(|parameter| parameter.name.text);
    report
        .add_at(Kind::Kernel, name.range, context)
        .with("name", name.last)
        .with_list("parameters", parameters.filter(|name| !name.is_empty()))
        .with("returns", returns.map(|ty| Type::named(ty.name.text).name));
}

fn is_wholly_unread(function: &Function) -> bool {
    let Some(StmtKind::Block(statements @ [_, ..])) = function.body.map(|body| body.kind) else {
        return false;
    };
    statements
        .iter()
        .all(|statement| matches!(statement.kind, StmtKind::Unread(_)))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::analysis::cpp::checks::testing::facts;

    #[rstest]
    #[case::read("__global__ void k() { @; return; }", "?")]
    #[case::body("__global__ void k() { @; }", "none of its statements parses")]
    #[case::head("__global__ void k(int a), @ {}", "its declaration does not parse")]
    fn says_what_was_read(#[case] code: &str, #[case] expected: &str) {
        assert_eq!(facts(code, Kind::Coverage, "reason"), expected);
    }
}
