//! The names and signatures of `triton.language` in each compiler.
//!
//! `scripts/triton_api.py` writes the table, and describes its columns.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::signature::Signature;
use crate::target::Platforms;
use crate::text;

/// Sorted by name, so that a name is found without reading the rest.
const TABLE: &str = include_str!("api.tsv");

/// Where a function that is missing from one module is looked for, the likeliest first.
const FUNCTION_MODULES: [&str; 6] = [
    "",
    "math.",
    "extra.cann.extension.",
    "extra.ascend.libdevice.",
    "extra.libdevice.",
    "extra.",
];

/// A name under `triton.language`, such as `load` or `math.exp`.
#[derive(Debug)]
pub(super) struct Member {
    /// Empty for `triton.language` itself.
    pub name: &'static str,
    pub kind: MemberKind,
    /// The compilers that have it.
    pub platforms: Platforms,
    pub signatures: Vec<VersionedSignature>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum MemberKind {
    /// A module whose members are all in the table, so that any other name is absent.
    ListedModule,
    Function,
    Dtype,
    /// A class, a value, or a module of the compiler's internals.
    Other,
}

/// A function's parameters on some compilers.
#[derive(Debug)]
pub(super) struct VersionedSignature {
    pub signature: Signature<'static>,
    pub platforms: Platforms,
}

static ROOT: Member = Member {
    name: "",
    kind: MemberKind::ListedModule,
    platforms: Platforms::ALL,
    signatures: Vec::new(),
};

impl PartialEq for Member {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Member {
    pub(super) fn last(&self) -> &'static str {
        last(self.name)
    }

    pub(super) fn is_listed(&self) -> bool {
        self.kind == MemberKind::ListedModule
    }
}

/// The part of a dotted name after `triton.language`, if it starts so.
pub(super) fn name_in_language(path: &str) -> Option<&str> {
    match path.strip_prefix("triton.language")? {
        "" => Some(""),
        rest => rest.strip_prefix('.'),
    }
}

pub(super) fn find(name: &str) -> Option<&'static Member> {
    thread_local! {
        // A map for each thread needs no lock, and a run uses a few dozen names.
        static SEEN: RefCell<FxHashMap<Box<str>, Option<&'static Member>>> = RefCell::default();
    }
    if name.is_empty() {
        return Some(&ROOT);
    }
    SEEN.with_borrow_mut(|seen| {
        if let Some(member) = seen.get(name) {
            return *member;
        }
        // Leaking is bounded by the table, and lets a value hold a member by reference.
        let member = read(name).map(|member| &*Box::leak(Box::new(member)));
        seen.insert(name.into(), member);
        member
    })
}

/// An attribute or a method of a block.
pub(super) fn tensor_member(name: &str) -> Option<&'static Member> {
    find(&["tensor.", name].concat())
}

/// The compilers that lack a member, which are all if it is in no row.
pub(super) fn platforms_without(member: Option<&Member>) -> Platforms {
    match member {
        Some(member) => !member.platforms,
        None => Platforms::ALL,
    }
}

/// The compilers whose launcher does not take a keyword as an option, as it does `num_warps`.
pub(super) fn platforms_without_option(name: &str) -> Platforms {
    platforms_without(find(&["option.", name].concat()))
}

/// A name beside `name` that it may be a misspelling of.
pub(super) fn similar(name: &str, on: Platforms) -> Option<&'static str> {
    let word = last(name);
    let parent = name.strip_suffix(word)?;
    let siblings = rows_starting_with(parent)
        .filter_map(|row| row.name.strip_prefix(parent))
        .filter(|sibling| !sibling.contains('.') && *sibling != word);
    let nearest = text::nearest(word, siblings)?;
    available(&format!("{parent}{nearest}"), on)
}

/// The same function in another module.
pub(super) fn elsewhere(name: &str, on: Platforms) -> Option<&'static str> {
    let function = last(name);
    FUNCTION_MODULES
        .into_iter()
        .find_map(|module| available(&format!("{module}{function}"), on))
}

/// The name, if all of those compilers have it.
fn available(name: &str, on: Platforms) -> Option<&'static str> {
    let member = find(name)?;
    if !member.platforms.covers(on) {
        return None;
    }
    Some(member.name)
}

/// The last part of a dotted name.
pub(super) fn last(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}

struct Row {
    name: &'static str,
    kind: &'static str,
    signature: &'static str,
    platforms: &'static str,
}

impl Row {
    fn parse(line: &'static str) -> Self {
        let mut cells = line.split('\t');
        Self {
            name: cells.next().unwrap_or_default(),
            kind: cells.next().unwrap_or_default(),
            signature: cells.next().unwrap_or_default(),
            platforms: cells.next().unwrap_or_default(),
        }
    }

    fn kind(&self) -> MemberKind {
        match self.kind {
            "function" => MemberKind::Function,
            "dtype" => MemberKind::Dtype,
            "module" if has_members(self.name) => MemberKind::ListedModule,
            _ => MemberKind::Other,
        }
    }

    fn platforms(&self) -> Platforms {
        let names = self.platforms.split(',');
        names.filter_map(|name| name.parse().ok()).collect()
    }
}

fn has_members(module: &str) -> bool {
    rows_starting_with(&format!("{module}.")).next().is_some()
}

fn read(name: &str) -> Option<Member> {
    let first = rows_starting_with(name).next()?;
    if first.name != name {
        return None;
    }
    let mut member = Member {
        name: first.name,
        kind: first.kind(),
        platforms: Platforms::NONE,
        signatures: Vec::new(),
    };
    // A name has a row for each signature that it has had.
    for row in rows_starting_with(name).take_while(|row| row.name == name) {
        let platforms = row.platforms();
        member.platforms = member.platforms | platforms;
        if !row.signature.is_empty() {
            member.signatures.push(VersionedSignature {
                signature: Signature::from_table(row.signature),
                platforms,
            });
        }
    }
    Some(member)
}

fn rows_starting_with(prefix: &str) -> impl Iterator<Item = Row> {
    // The search runs over bytes, since finding the lines first would read the whole table.
    let table = TABLE.as_bytes();
    let mut low = 0;
    let mut high = table.len();
    while low < high {
        let middle = low.midpoint(high);
        let line_start = memchr::memrchr(b'\n', &table[..middle]).map_or(0, |end| end + 1);
        if &table[line_start..] < prefix.as_bytes() {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    TABLE[low..]
        .lines()
        .take_while(move |line| line.starts_with(prefix))
        .map(Row::parse)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn platforms(name: &str) -> Platforms {
        name.parse().expect("the compiler is known")
    }

    #[test]
    fn every_row_is_found_by_its_name() {
        for row in TABLE.lines().map(Row::parse) {
            let member = find(row.name).unwrap_or_else(|| panic!("`{}` is lost", row.name));
            assert!(
                !row.platforms().is_empty(),
                "`{}` has no compiler",
                row.name
            );
            assert!(member.platforms.covers(row.platforms()));
        }
    }

    #[test]
    fn a_prefix_of_a_name_is_no_name() {
        assert!(find("loa").is_none());
        assert!(find("load块").is_none());
    }

    #[test]
    fn suggestions_exist_on_the_compilers_in_question() {
        let upstream = platforms("triton");
        assert_eq!(similar("arrange", upstream), Some("arange"));
        assert_eq!(elsewhere("tanh", upstream), Some("extra.libdevice.tanh"));
        assert_eq!(similar("advence", platforms("triton@3.9")), None);
    }
}
