//! The names and signatures of `triton.language` in each compiler. `scripts/triton_api.py` writes the table.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use super::signature::Signature;
use crate::target::Platforms;
use crate::text;

/// Sorted by name, so that a name is found without reading the rest.
const TABLE: &str = include_str!("api.tsv");

/// A name under `triton.language`, such as `load` or `math.exp`.
#[derive(Debug)]
pub(super) struct Member {
    pub name: &'static str,
    pub kind: &'static str,
    pub platforms: Platforms,
    pub signatures: Vec<(Signature<'static>, Platforms)>,
}

impl PartialEq for Member {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

/// `triton.language` itself.
pub(super) static ROOT: Member = Member {
    name: "",
    kind: "module",
    platforms: Platforms::ALL,
    signatures: Vec::new(),
};

impl Member {
    pub(super) fn last(&self) -> &'static str {
        last(self.name)
    }

    /// The table lists what is in modules, apart from the compiler's internals.
    pub(super) fn is_listed(&self) -> bool {
        self.kind == "module"
            && (self.name.is_empty() || rows_from(&format!("{}.", self.name)).next().is_some())
    }
}

pub(super) fn find(name: &str) -> Option<&'static Member> {
    thread_local! {
        static SEEN: RefCell<FxHashMap<Box<str>, Option<&'static Member>>> = RefCell::default();
    }
    SEEN.with_borrow_mut(|seen| {
        seen.get(name)
            .copied()
            .unwrap_or_else(|| *seen.entry(name.into()).or_insert(read(name)))
    })
}

fn read(name: &str) -> Option<&'static Member> {
    let rows: Vec<_> = rows_from(name)
        .take_while(|[found, ..]| *found == name)
        .collect();
    let [name, kind, ..] = *rows.first()?;
    let signed = rows
        .iter()
        .filter(|[_, _, signature, _]| !signature.is_empty());
    let signatures = signed
        .map(|row| (Signature::from_table(row[2]), platforms(row)))
        .collect();
    Some(Box::leak(Box::new(Member {
        name,
        kind,
        platforms: rows.iter().map(platforms).collect(),
        signatures,
    })))
}

/// The compilers that have a name.
pub(super) fn platforms_with(name: &str) -> Platforms {
    find(name).map_or(Platforms::NONE, |member| member.platforms)
}

/// A name beside `name` that it may be a misspelling of.
pub(super) fn similar(name: &str, on: Platforms) -> Option<&'static str> {
    let parent = &name[..name.len() - last(name).len()];
    let siblings = rows_from(parent).filter(|row| !row[0][parent.len()..].contains('.'));
    let nearest = text::nearest(
        last(name),
        siblings
            .map(|row| last(row[0]))
            .filter(|other| *other != last(name)),
    )?;
    find(&format!("{parent}{nearest}"))
        .filter(|member| member.platforms.covers(on))
        .map(|member| member.name)
}

/// The same function in another module.
pub(super) fn elsewhere(name: &str, on: Platforms) -> Option<&'static str> {
    let modules = [
        "",
        "math.",
        "extra.cann.extension.",
        "extra.ascend.libdevice.",
        "extra.libdevice.",
        "extra.",
    ];
    let found = modules
        .into_iter()
        .filter_map(|module| find(&format!("{module}{}", last(name))));
    found
        .into_iter()
        .find(|member| member.platforms.covers(on))
        .map(|member| member.name)
}

pub(super) fn last(name: &str) -> &str {
    name.rsplit_once('.').map_or(name, |(_, last)| last)
}

fn platforms(row: &[&str; 4]) -> Platforms {
    row[3]
        .split(',')
        .filter_map(|name| name.parse().ok())
        .collect()
}

/// The rows whose names start with `prefix`.
fn rows_from(prefix: &str) -> impl Iterator<Item = [&'static str; 4]> {
    let line_at = |offset: usize| TABLE[..offset].rfind('\n').map_or(0, |end| end + 1);
    let (mut low, mut high) = (0, TABLE.len());
    while low < high {
        let middle = low.midpoint(high);
        if TABLE[line_at(middle)..] < *prefix {
            low = middle + 1
        } else {
            high = middle
        }
    }
    TABLE[low..]
        .lines()
        .take_while(move |row| row.starts_with(prefix))
        .map(|row| {
            let mut cells = row.split('\t');
            [(); 4].map(|()| cells.next().unwrap_or_default())
        })
}
