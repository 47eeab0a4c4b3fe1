//! The hashes that npm `skills` keeps in its locks, and how to recognise its installs by them.
//!
//! npm hashes a skill's source and installs something slightly different: it drops every
//! `metadata.json`, and copies what links lead to.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::Path;

use sha1::{Digest, Sha1};

use super::collation::{self, Locale};
use super::contents::{Contents, File, FileKind};
use crate::fs::MIB;
use crate::lockfile::Entry;
use crate::text;

/// The digits of a git tree id, which npm keeps for a user's skills from GitHub.
const TREE_ID_LENGTH: usize = 40;

/// How many bytes may be hashed in search of an unknown locale's order: a fraction of a second.
const SEARCH_BUDGET: u64 = 32 * MIB;

/// What each file costs in that search besides its bytes, so that tiny files end it too.
const SEARCH_COST_PER_FILE: usize = 256;

impl File {
    /// Whether npm `skills` leaves the file out when it installs.
    pub(super) fn is_npm_metadata(&self) -> bool {
        self.has_component("metadata.json")
    }
}

/// The `computedHash` of a skill in its source.
pub(super) fn folder_hash(source: &Contents) -> String {
    hash_in_order(&hashed_files(&source.files, Locale::Root))
}

/// Whether a skill in its source is the one that npm locked.
pub(super) fn is_locked_source(source: &Contents, entry: &Entry) -> bool {
    let files: Vec<&File> = source.files.iter().chain(&source.links).collect();
    has_locked_hash(&files, entry)
}

/// Whether an installed skill is just as npm left it. Its `source`, even a newer one, supplies
/// what npm hashed and did not install.
pub(super) fn is_untouched(installed: &Contents, entry: &Entry, source: Option<&Contents>) -> bool {
    let nothing = Contents::default();
    // The source may have gained its `metadata.json` since, so try without it too.
    for source in std::iter::once(&nothing).chain(source) {
        let Some(mut files) = as_in_source(installed, source) else {
            continue;
        };
        if has_locked_hash(&files, entry) {
            return true;
        }
        // A browser's settings may have come with the source, or been dropped here.
        let count = files.len();
        files.retain(|file| file.kind != FileKind::BrowserSettings);
        if files.len() < count && has_locked_hash(&files, entry) {
            return true;
        }
    }
    false
}

/// The files that npm hashed, if installing them can have given `installed`.
fn as_in_source<'a>(installed: &'a Contents, source: &'a Contents) -> Option<Vec<&'a File>> {
    let mut files: Vec<&File> = source.links.iter().collect();
    for file in &installed.files {
        match source.get(&file.path) {
            // npm installs no bytecode, so any here came from running a script.
            _ if file.kind == FileKind::Bytecode => {}
            // Only the source knows whether the file was behind a link, and so went unhashed.
            Some(original) if original.bytes == file.bytes && file.kind != FileKind::Link => {
                files.push(original);
            }
            // The hash would not notice this file, so it cannot vouch for it.
            _ if !is_hashed(file) => return None,
            _ => files.push(file),
        }
    }
    for file in &source.files {
        let is_installed = installed.get(&file.path).is_some();
        let is_dropped = file.is_npm_metadata() && !is_installed;
        if is_dropped || file.kind == FileKind::Bytecode {
            files.push(file);
        }
    }
    Some(files)
}

fn has_locked_hash(files: &[&File], entry: &Entry) -> bool {
    let hash = entry.hash().unwrap_or_default();
    // Both kinds go in the same field, and only their lengths tell them apart.
    if hash.len() == TREE_ID_LENGTH {
        return tree_id(files) == hash;
    }
    if !hash.is_empty() {
        return has_folder_hash(files, hash);
    }
    // A user's skill from a site has only the digest that the site's index gave.
    if let Some(digest) = &entry.well_known_digest
        && let Some(digits) = digest.strip_prefix("sha256:")
    {
        return has_site_digest(files, digits);
    }
    false
}

fn is_hashed(file: &File) -> bool {
    !matches!(file.kind, FileKind::Link | FileKind::BehindLink)
        && !file.has_component("node_modules")
}

fn hashed_files<'a>(files: impl IntoIterator<Item = &'a File>, locale: Locale) -> Vec<&'a File> {
    let mut files: Vec<&File> = files.into_iter().filter(|file| is_hashed(file)).collect();
    files.sort_by_cached_key(|file| {
        let path = file.path.to_string_lossy();
        collation::sort_key(&path, locale)
    });
    files
}

fn hash_in_order(files: &[&File]) -> String {
    text::sha256(
        files
            .iter()
            .flat_map(|file| [path_bytes(&file.path), &file.bytes]),
    )
}

/// The lock does not say in which locale the files were sorted, so several orders are tried.
fn has_folder_hash(files: &[&File], hash: &str) -> bool {
    let sorted = hashed_files(files.iter().copied(), Locale::Root);
    if hash_in_order(&sorted) == hash {
        return true;
    }
    let (mut ascii, others): (Vec<&File>, Vec<&File>) = sorted
        .into_iter()
        .partition(|file| path_bytes(&file.path).is_ascii());
    // Locales agree on ASCII, apart from a few pairs of letters.
    if others.is_empty() {
        return false;
    }
    let sorted = hashed_files(files.iter().copied(), Locale::Chinese);
    if hash_in_order(&sorted) == hash {
        return true;
    }
    let cost: usize = files
        .iter()
        .map(|file| file.bytes.len() + SEARCH_COST_PER_FILE)
        .sum();
    let mut tries_left = SEARCH_BUDGET / cost as u64;
    has_hash_in_some_order(&mut ascii, &others, hash, &mut tries_left)
}

/// Tries each way to put the `unplaced` files among the `placed` ones.
fn has_hash_in_some_order<'a>(
    placed: &mut Vec<&'a File>,
    unplaced: &[&'a File],
    hash: &str,
    tries_left: &mut u64,
) -> bool {
    let Some((next, rest)) = unplaced.split_first() else {
        *tries_left = tries_left.saturating_sub(1);
        return hash_in_order(placed) == hash;
    };
    // Other scripts mostly sort after ASCII, so start from the end.
    for position in (0..=placed.len()).rev() {
        if *tries_left == 0 {
            break;
        }
        placed.insert(position, next);
        if has_hash_in_some_order(placed, rest, hash, tries_left) {
            return true;
        }
        placed.remove(position);
    }
    false
}

/// An index gives the digest of a lone `SKILL.md`; for its older form, npm hashes all the files.
fn has_site_digest(files: &[&File], digest: &str) -> bool {
    if let [only] = files
        && text::sha256([&only.bytes]) == digest
    {
        return true;
    }
    let mut files = files.to_vec();
    files.sort_by_key(|file| path_bytes(&file.path));
    let parts = files
        .iter()
        .flat_map(|file| [path_bytes(&file.path), b"\0", &file.bytes, b"\0"]);
    text::sha256(parts) == digest
}

/// The id that git gives to a folder of these files.
fn tree_id(files: &[&File]) -> String {
    // Git stores the link itself, and not what it leads to.
    let tracked: Vec<&File> = files
        .iter()
        .copied()
        .filter(|file| file.kind != FileKind::BehindLink)
        .collect();
    let mut id = String::new();
    for byte in tree_object(&tracked, 0) {
        _ = write!(id, "{byte:02x}");
    }
    id
}

/// Hashes the tree of files whose paths share their first `depth` components.
fn tree_object(files: &[&File], depth: usize) -> Vec<u8> {
    // Git sorts a folder as if its name ended in a slash.
    let mut children = BTreeMap::<Vec<u8>, Vec<&File>>::new();
    for file in files {
        let mut components = file.path.iter().skip(depth);
        let name = components.next().unwrap_or_default();
        let mut key = name.as_encoded_bytes().to_vec();
        if components.next().is_some() {
            key.push(b'/');
        }
        children.entry(key).or_default().push(file);
    }
    let mut listing = Vec::new();
    for (key, files) in children {
        if let Some(name) = key.strip_suffix(b"/") {
            let id = tree_object(&files, depth + 1);
            listing.extend([b"40000 ", name, b"\0", &id].concat());
        } else {
            let id = git_object("blob", &files[0].bytes);
            listing.extend([git_mode(files[0]), &key, b"\0", &id].concat());
        }
    }
    git_object("tree", &listing)
}

fn git_mode(file: &File) -> &'static [u8] {
    if file.kind == FileKind::Link {
        b"120000 "
    } else if file.is_executable {
        b"100755 "
    } else {
        b"100644 "
    }
}

fn git_object(kind: &str, bytes: &[u8]) -> Vec<u8> {
    Sha1::new()
        .chain_update(format!("{kind} {}\0", bytes.len()))
        .chain_update(bytes)
        .finalize()
        .to_vec()
}

fn path_bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_encoded_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn contents(files: &[(&str, &str)]) -> Contents {
        let mut contents = Contents::default();
        for (path, text) in files {
            contents.files.push(File {
                path: path.into(),
                bytes: text.as_bytes().to_vec(),
                is_executable: false,
                kind: FileKind::Plain,
            });
        }
        contents.files.sort_by(|a, b| a.path.cmp(&b.path));
        contents
    }

    fn locked(hash: String) -> Entry {
        Entry {
            computed_hash: Some(hash),
            ..Entry::default()
        }
    }

    #[test]
    fn the_folder_hash_is_npms() {
        let skill = "---\nname: vec\ndescription: Test vector.\n---\nbody\n";
        let source = contents(&[
            ("SKILL.md", skill),
            ("LICENSE", "c\n"),
            ("references/a_b.md", "a\n"),
            ("references/a-b.md", "b\n"),
        ]);
        assert_eq!(
            folder_hash(&source),
            "1c84dd1f96015d7066462a24da5563524d9c8fc0f67d7c0eb460a9818535e38b"
        );
    }

    #[test]
    fn an_unknown_locale_is_recognised_and_an_edit_is_not() {
        let danish = locked(text::sha256(["SKILL.md1", "z.md2", "ø.md3", "å.md4"]));
        let mut files = [
            ("SKILL.md", "1"),
            ("z.md", "2"),
            ("ø.md", "3"),
            ("å.md", "4"),
        ];
        assert!(is_untouched(&contents(&files), &danish, None));
        files[3].1 = "edited";
        assert!(!is_untouched(&contents(&files), &danish, None));
    }

    #[test]
    fn a_file_that_the_hash_ignores_is_an_edit() {
        let entry = locked(folder_hash(&contents(&[("SKILL.md", "1")])));
        let installed = contents(&[("SKILL.md", "1"), ("node_modules/mine.js", "2")]);
        assert!(!is_untouched(&installed, &entry, None));
    }
}
