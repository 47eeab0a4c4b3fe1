//! Following a source's symbolic links in memory, before any of them exists on the disk.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, Read};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

/// Linux gives up after as many, so a longer chain would not work in a clone either.
const HOP_LIMIT: usize = 40;

/// `PATH_MAX` on Linux.
const TARGET_LIMIT: u64 = 4096;

/// The links of one source: each path from its root, with the target as it is written.
#[derive(Debug, Default)]
pub(super) struct Links(BTreeMap<PathBuf, PathBuf>);

impl Links {
    pub(super) fn insert(&mut self, path: PathBuf, target: PathBuf) {
        self.0.insert(path, target);
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &Path> {
        self.0.keys().map(PathBuf::as_path)
    }

    pub(super) fn contains(&self, path: &Path) -> bool {
        self.0.contains_key(path)
    }

    /// The path with no link and no `..` in it, unless it leaves the source or goes in a circle.
    pub(super) fn resolve(&self, path: &Path) -> Option<PathBuf> {
        let mut resolved = PathBuf::new();
        // The next step is last, so that a link's target can be put in front of the rest.
        let mut steps: Vec<OsString> = reversed_steps(path).collect();
        let mut hops = 0;
        while let Some(step) = steps.pop() {
            // An absolute target names a file on this machine, and none of the source.
            if step == "/" {
                return None;
            }
            if step == "." {
                continue;
            }
            if step == ".." {
                if !resolved.pop() {
                    return None;
                }
                continue;
            }
            resolved.push(step);
            if let Some(target) = self.0.get(&resolved) {
                hops += 1;
                if hops > HOP_LIMIT {
                    return None;
                }
                // A target is relative to the folder that holds the link.
                resolved.pop();
                steps.extend(reversed_steps(target));
            }
        }
        Some(resolved)
    }
}

fn reversed_steps(path: &Path) -> impl Iterator<Item = OsString> {
    path.iter().rev().map(ToOwned::to_owned)
}

/// Reads a link that is stored as a file with its target in it, as in git and in a zip.
pub(super) fn read_target(contents: impl Read) -> io::Result<PathBuf> {
    let mut target = Vec::new();
    contents.take(TARGET_LIMIT).read_to_end(&mut target)?;
    Ok(OsString::from_vec(target).into())
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::no_link("a/file", Some("a/file"))]
    #[case::sibling("a/shared/notes", Some("common/deep/notes"))]
    #[case::parent_of_the_target("a/shared/../notes", Some("common/notes"))]
    #[case::chain("chain", Some("common/deep"))]
    #[case::above_the_root("a/up", None)]
    #[case::absolute("a/absolute", None)]
    #[case::circle("circle", None)]
    fn links_resolve_as_on_a_disk(#[case] path: &str, #[case] expected: Option<&str>) {
        let mut links = Links::default();
        for (link, target) in [
            ("a/shared", "../common/deep"),
            ("chain", "./a/shared"),
            ("a/up", "../../outside"),
            ("a/absolute", "/outside"),
            ("circle", "circle"),
        ] {
            links.insert(link.into(), target.into());
        }
        assert_eq!(links.resolve(Path::new(path)), expected.map(PathBuf::from));
    }
}
