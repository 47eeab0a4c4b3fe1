//! The settings that apply to some files only: `exclude` and `targets`.

use std::borrow::Cow;
use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::config::{self, LintConfig};
use crate::error::{Error, Result};
use crate::target::StatedTarget;

pub(super) struct Patterns<'a> {
    root: &'a Path,
    excluded: Gitignore,
    targets: Vec<(Gitignore, &'a StatedTarget)>,
}

impl<'a> Patterns<'a> {
    pub(super) fn new(config: &'a LintConfig, root: &'a Path) -> Result<Self> {
        let mut targets = Vec::new();
        for (pattern, target) in &config.targets {
            targets.push((matcher(root, [pattern])?, target));
        }
        Ok(Self {
            root,
            excluded: matcher(root, &config.exclude)?,
            targets,
        })
    }

    pub(super) fn excludes(&self, absolute: &Path) -> bool {
        self.matches(&self.excluded, absolute)
    }

    pub(super) fn target(&self, absolute: &Path) -> Option<&'a StatedTarget> {
        // The last match wins, as in `.gitignore`.
        for (matcher, target) in self.targets.iter().rev() {
            if self.matches(matcher, absolute) {
                return Some(target);
            }
        }
        None
    }

    fn matches(&self, matcher: &Gitignore, absolute: &Path) -> bool {
        if matcher.is_empty() {
            return false;
        }
        let Some(path) = self.under_root(absolute) else {
            return false;
        };
        // `third_party/` names a folder, and is meant for the files in it.
        matcher.matched_path_or_any_parents(path, false).is_ignore()
    }

    fn under_root<'p>(&self, absolute: &'p Path) -> Option<Cow<'p, Path>> {
        if absolute.starts_with(self.root) {
            return Some(Cow::Borrowed(absolute));
        }
        // The root has no links in it, but the user may have named the file through one.
        let real = absolute.canonicalize().ok()?;
        // The matcher panics on a path outside its root.
        if !real.starts_with(self.root) {
            return None;
        }
        Some(Cow::Owned(real))
    }
}

fn matcher<'a>(root: &Path, patterns: impl IntoIterator<Item = &'a String>) -> Result<Gitignore> {
    let mut builder = GitignoreBuilder::new(root);
    for pattern in patterns {
        // To git, `./kernels` matches nothing; whoever writes it means `/kernels`.
        let pattern = match pattern.strip_prefix("./") {
            Some(rest) => &format!("/{rest}"),
            None => pattern,
        };
        builder.add_line(None, pattern).map_err(invalid_pattern)?;
    }
    builder.build().map_err(invalid_pattern)
}

fn invalid_pattern(error: ignore::Error) -> Error {
    Error::invalid(error).about_file(config::FILE_NAME.as_ref())
}
