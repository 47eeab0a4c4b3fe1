//! Names under `triton.language` that some compiler lacks, and what to write instead.

use super::api::{self, Member};
use crate::analysis::python::{Certainty, Module};
use crate::analysis::{Kind, Site, Sites};
use crate::diagnostic::Span;

pub(super) fn check_imports(module: &Module, sites: &mut Sites) {
    for import in &module.imports {
        // An import under `if` or `try` is how a file copes with several versions.
        if import.certainty == Certainty::Sometimes {
            continue;
        }
        let Some(name) = api::name_in_language(&import.path) else {
            continue;
        };
        if is_in_listed_module(name)
            && let Some(site) = check_name(sites, name, import.span.clone())
        {
            site.with("imported", true);
        }
        if let Some(library) = name.strip_prefix("extra.") {
            sites
                .add(Kind::Foreign, import.span.clone())
                .with("name", library)
                .with("imported", true);
        }
    }
}

/// Whether the table would have the name if it existed.
fn is_in_listed_module(name: &str) -> bool {
    let (parent, last) = name.rsplit_once('.').unwrap_or(("", name));
    last != "*" && api::find(parent).is_some_and(Member::is_listed)
}

/// Reports a name on the compilers that lack it, if the file may be meant for one of them.
pub(super) fn check_name<'s>(sites: &'s mut Sites, name: &str, at: Span) -> Option<&'s mut Site> {
    let member = api::find(name);
    let missing = api::platforms_without(member);
    let relevant = missing & sites.judged.on;
    if relevant.is_empty() {
        return None;
    }
    let elsewhere = api::elsewhere(name, relevant);
    // A name that some version or some other module has is no typo.
    let similar = match (member, elsewhere) {
        (None, None) => api::similar(name, relevant),
        _ => None,
    };
    let site = sites
        .add(Kind::UnknownName, at)
        .only_on(missing)
        .with("name", with_prefix(name))
        .with("last", api::last(name))
        .with("suggestion", similar.map(with_prefix).unwrap_or_default())
        .with("elsewhere", elsewhere.map(with_prefix).unwrap_or_default());
    Some(site)
}

/// A name as rules and messages spell it, whatever alias the file uses.
pub(super) fn with_prefix(name: &str) -> String {
    format!("tl.{name}")
}
