//! `*total += x`, or `*total = *total + x`, where every thread has the same `total`.

use super::report::Report;
use crate::analysis::Kind;
use crate::analysis::cpp::model::{Access, Body, Event, Sources, Spread, Storage, Usage};

pub(super) fn check<'a>(body: &Body<'a>, report: &mut Report<'_, '_, 'a>) {
    // A kernel that never asks which thread it is was written to be launched with one.
    if !body.is_entry || !body.symbols.has_per_thread() || body.may_take_lock() {
        return;
    }
    // The addresses that the current statement has read.
    let mut statement = None;
    let mut read = Vec::new();
    for (event, access) in body.accesses() {
        if statement.replace(event.context.used_at) != Some(event.context.used_at) {
            read.clear();
        }
        let is_update = match access.usage {
            Usage::Read => {
                read.push(access);
                false
            }
            Usage::Write => read
                .iter()
                .any(|load| load.address.form == access.address.form && load.field == access.field),
            usage => usage == Usage::Update,
        };
        if is_update && is_common_cell(body, access) && is_run_by_many(body, event) {
            let cell = report.text(event.range);
            report.add(Kind::SharedUpdate, event).with("name", cell);
        }
    }
}

fn is_common_cell(body: &Body, access: &Access) -> bool {
    let address = &access.address;
    address.spread == Spread::Uniform
        // After a branch that we did not follow, each thread may have its own address.
        && !address.has(Sources::CHANGING)
        && body
            .storage_behind(address)
            .is_some_and(|storage| storage != Storage::Local)
}

fn is_run_by_many(body: &Body, event: &Event) -> bool {
    // `before < k && k <= after`, on data, is how one thread finds that the turn is its own.
    let search = body.find_guard(event.context, |guard| {
        guard.is_divergent()
            && guard.condition.has(Sources::LOAD)
            && guard.condition.comparison().is_none()
    });
    // Only the callers of a lambda know which threads run it.
    search.is_none()
        && body.lone_thread(event.context).is_none()
        && body.lambda(event.context).is_none()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::analysis::cpp::checks::testing::kernel_facts;

    #[rstest]
    #[case::operator("*x += t;", "*x")]
    #[case::spelt_out("x[0] = x[0] + t;", "x[0]")]
    #[case::own_cell("x[t] += 1;", "")]
    #[case::one_thread("if (t == 0) *x += 1;", "")]
    #[case::others_have_left("if (t != 0) return; *x += 1;", "")]
    fn finds_lost_updates(#[case] code: &str, #[case] expected: &str) {
        assert_eq!(kernel_facts(code, Kind::SharedUpdate, "name"), expected);
    }
}
