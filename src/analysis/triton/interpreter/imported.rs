//! Faults in a function of another file that only this file's arguments bring about.
//!
//! They are reported at the call. What the other file shows by itself is reported when that file
//! is linted, so no fault is told twice.

use super::Runner;
use crate::analysis::python::ScopeRef;
use crate::analysis::{Kind, Site};
use crate::diagnostic::Span;

/// The facts that tell two faults at one place apart, such as two different bad sizes.
const TELLING_FACTS: [&str; 4] = ["problem", "shape", "k", "bytes"];

/// No `tl.dot` with an inner size of this or more is too small.
const AMPLE_INNER_SIZE: i64 = 32;

impl<'a> Runner<'_, 'a, '_> {
    /// Moves sites from a run in `file` to the call at `at`, unless that file has them anyway.
    pub(super) fn adopt(&mut self, mut sites: Vec<Site>, file: ScopeRef<'a>, at: &Span) {
        // Analysing the other file is costly, so first drop all that are plainly no fault of ours.
        sites.retain(|site| site.is_certain && may_be_callers_fault(site));
        if sites.is_empty() {
            return;
        }
        let Some(own) = self.program.own_sites(file, self.sites) else {
            return;
        };
        for mut site in sites {
            if own.iter().any(|known| is_same_fault(known, &site)) {
                continue;
            }
            // A site that has come through a third file points there already.
            if site.related.is_empty() {
                let path = file.module.path.to_owned();
                site.see_also(Some(path), site.span.clone(), "the arguments lead here");
            }
            site.span = at.clone();
            // The facts, with the text and the function, stay those of the place where it goes
            // wrong.
            let slot = self.sites.add(site.kind, at.clone());
            *slot = site;
        }
    }
}

/// Whether a site can be a fault that depends on the sizes and types of arguments.
fn may_be_callers_fault(site: &Site) -> bool {
    match site.kind {
        Kind::Block => {
            let is_odd = site.fact("power_of_two").is_some_and(|is| !is.is_true());
            is_odd || number(site, "elements") > Some(super::block::MOST_ELEMENTS)
        }
        Kind::Dot => {
            let has_problem = site.fact("problem").is_some_and(minijinja::Value::is_true);
            has_problem || number(site, "k").is_some_and(|size| size < AMPLE_INNER_SIZE)
        }
        Kind::Axis
        | Kind::BlockCondition
        | Kind::BufferUse
        | Kind::CompileTime
        | Kind::MathType
        | Kind::NotConstexpr
        | Kind::OperandType
        | Kind::PointerArithmetic
        | Kind::ScalarPointer
        | Kind::ShapeMismatch
        | Kind::TypeChange => true,
        _ => false,
    }
}

fn number(site: &Site, fact: &str) -> Option<i64> {
    site.fact(fact)?.as_i64()
}

fn is_same_fault(first: &Site, second: &Site) -> bool {
    first.kind == second.kind
        && first.span == second.span
        && TELLING_FACTS
            .iter()
            .all(|name| first.fact(name) == second.fact(name))
}
