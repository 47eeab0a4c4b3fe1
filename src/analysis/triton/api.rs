//! The names and signatures of `triton.language` and Gluon in each compiler.
//!
//! `scripts/triton_api.py` writes the table, and describes its columns.

use std::borrow::Cow;
use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::platform::Vendor;
use super::signature::Signature;
use crate::target::{Platforms, Target};
use crate::text;

/// Sorted by name, so that a name is found without reading the rest.
const TABLE: &str = include_str!("api.tsv");

/// The table keeps Gluon's `language` as if it were a module of this name.
pub(super) const GLUON: &str = "gluon";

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

    pub(super) fn is_gluons(&self) -> bool {
        in_gluon(self.name).is_some()
    }

    pub(super) fn is_listed(&self) -> bool {
        self.kind == MemberKind::ListedModule
    }
}

/// The table's name for something under `triton.language` or Gluon's `language`.
pub(super) fn name_in_language(path: &str) -> Option<Cow<'_, str>> {
    if let Some(rest) = path.strip_prefix("triton.language") {
        return match rest {
            "" => Some(Cow::Borrowed("")),
            // `triton.languages` is another package.
            rest => rest.strip_prefix('.').map(Cow::Borrowed),
        };
    }
    match path.strip_prefix("triton.experimental.gluon.language")? {
        rest if rest.is_empty() || rest.starts_with('.') => Some([GLUON, rest].concat().into()),
        _ => None,
    }
}

/// A name of the table as rules and messages spell it, whatever alias the file uses.
pub(super) fn display_name(name: &str) -> String {
    match in_gluon(name) {
        Some(name) => format!("gl.{name}"),
        None => format!("tl.{name}"),
    }
}

fn in_gluon(name: &str) -> Option<&str> {
    name.strip_prefix(GLUON)?.strip_prefix('.')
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
pub(super) fn platforms_without_option(name: &str, vendor: Option<Vendor>) -> Platforms {
    let nvidia_or_ascend = with_option("option.", name);
    let amd = with_option("amd_option.", name);
    let with = match vendor {
        Some(Vendor::Nvidia) => nvidia_or_ascend,
        // Naming an AMD chip says nothing of a project's Ascend files.
        Some(Vendor::Amd) => amd | (nvidia_or_ascend & Target::Ascend.platforms()),
        // With no chip named, the code may be for either.
        None => nvidia_or_ascend | amd,
    };
    !with
}

pub(super) fn is_option(name: &str) -> bool {
    platforms_without_option(name, None) != Platforms::ALL
}

/// Whether only Ascend's launcher takes an option.
pub(super) fn is_ascend_option(name: &str) -> bool {
    is_option(name) && platforms_without_option(name, None).covers(Target::Triton.platforms())
}

/// Whether only AMD's launcher takes an option.
pub(super) fn is_amd_option(name: &str) -> bool {
    is_option(name) && with_option("option.", name).is_empty()
}

fn with_option(prefix: &str, name: &str) -> Platforms {
    !platforms_without(find(&[prefix, name].concat()))
}

/// A name beside `name` that it may be a misspelling of.
pub(super) fn similar(name: &str, on: Platforms) -> Option<&'static str> {
    let word = last(name);
    let parent = name.strip_suffix(word)?;
    let siblings = rows_starting_with(parent)
        .filter_map(|row| row.name.strip_prefix(parent))
        .filter(|sibling| !sibling.contains('.'))
        // A private name is no advice, and the name itself is here if some other version has it.
        .filter(|sibling| !sibling.starts_with('_'))
        .filter(|sibling| *sibling != word);
    let nearest = text::nearest(word, siblings)?;
    available(&format!("{parent}{nearest}"), on)
}

/// The same function in another module.
pub(super) fn elsewhere(name: &str, on: Platforms) -> Option<&'static str> {
    // Gluon cannot always call what Triton has.
    if in_gluon(name).is_some() {
        return None;
    }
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
            // The script does not enter the compiler's internals, so an empty module is not known
            // to be empty.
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
    // A tab sorts before every letter, so the name's own rows come before those of longer names.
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
        member.platforms |= platforms;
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
        let line_start = match memchr::memrchr(b'\n', &table[..middle]) {
            Some(end) => end + 1,
            None => 0,
        };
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
    fn each_vendor_has_options_of_its_own() {
        let upstream = platforms("triton");
        assert!(!platforms_without_option("waves_per_eu", None).meets(upstream));
        assert!(platforms_without_option("waves_per_eu", Some(Vendor::Nvidia)).covers(upstream));
        assert!(platforms_without_option("maxnreg", Some(Vendor::Amd)).covers(upstream));
        assert!(is_amd_option("kpack") && !is_amd_option("num_warps"));
    }

    #[test]
    fn suggestions_exist_on_the_compilers_in_question() {
        let upstream = platforms("triton");
        assert_eq!(similar("arrange", upstream), Some("arange"));
        assert_eq!(elsewhere("tanh", upstream), Some("extra.libdevice.tanh"));
        assert_eq!(similar("advence", platforms("triton@3.9")), None);
    }
}
