//! The listing of a commit's files.

use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use crate::install::fetch::destination::Mode;

pub(super) struct Tree {
    /// In the order of their paths' bytes, so that the files of a folder stand together.
    pub entries: Vec<Entry>,
}

pub(super) struct Entry {
    pub path: PathBuf,
    pub kind: Kind,
    pub id: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    File(Mode),
    Link,
    Submodule,
}

impl Tree {
    /// Reads the output of `ls-tree -r -z`.
    pub(super) fn parse(listing: &[u8]) -> Self {
        let mut entries: Vec<_> = listing
            .split(|byte| *byte == 0)
            .filter_map(Entry::parse)
            .collect();
        // Git lists them in this order already, unless the commit was made by other means.
        entries.sort_by(|a, b| a.bytes().cmp(b.bytes()));
        Self { entries }
    }

    /// The positions of the entry at `path`, or else of all in that folder.
    pub(super) fn under(&self, path: &Path) -> Range<usize> {
        let path = path.as_os_str().as_bytes();
        if path.is_empty() {
            return 0..self.entries.len();
        }
        if let Ok(position) = self
            .entries
            .binary_search_by(|entry| entry.bytes().cmp(path))
        {
            return position..position + 1;
        }
        // The slash matters: `a-b/x` sorts between `a` and `a/x`.
        let prefix = [path, b"/"].concat();
        let start = self
            .entries
            .partition_point(|entry| entry.bytes() < &prefix[..]);
        let count =
            self.entries[start..].partition_point(|entry| entry.bytes().starts_with(&prefix));
        start..start + count
    }
}

impl Entry {
    /// Reads `MODE TYPE ID`, a tab, and a path that need not be UTF-8.
    fn parse(line: &[u8]) -> Option<Self> {
        let tab = memchr::memchr(b'\t', line)?;
        let head = str::from_utf8(&line[..tab]).ok()?;
        let (mode, _) = head.split_once(' ')?;
        let (_, id) = head.rsplit_once(' ')?;
        let kind = match mode {
            "160000" => Kind::Submodule,
            "120000" => Kind::Link,
            "100755" => Kind::File(Mode::Executable),
            _ => Kind::File(Mode::Plain),
        };
        Some(Self {
            path: OsStr::from_bytes(&line[tab + 1..]).into(),
            kind,
            id: id.to_owned(),
        })
    }

    fn bytes(&self) -> &[u8] {
        self.path.as_os_str().as_bytes()
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("a", &["a/x", "a/y/z"])]
    #[case("a/x", &["a/x"])]
    #[case("a/y", &["a/y/z"])]
    #[case("a-", &[])]
    #[case("", &["a-b/x", "a/x", "a/y/z", "ab"])]
    fn a_folder_has_its_own_files_only(#[case] folder: &str, #[case] expected: &[&str]) {
        let lines = ["a-b/x", "a/x", "a/y/z", "ab"].map(|path| format!("100644 blob 0\t{path}\0"));
        let tree = Tree::parse(lines.concat().as_bytes());
        let entries = &tree.entries[tree.under(Path::new(folder))];
        let paths: Vec<_> = entries.iter().map(|entry| &entry.path).collect();
        assert_eq!(paths, expected.iter().map(Path::new).collect::<Vec<_>>());
    }
}
