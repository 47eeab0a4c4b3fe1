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
        let mut targets = self.targets.iter().rev();
        let (_, target) = targets.find(|(matcher, _)| self.matches(matcher, absolute))?;
        Some(target)
    }

    fn matches(&self, matcher: &Gitignore, absolute: &Path) -> bool {
        if matcher.is_empty() {
            return false;
        }
        // The root has no links in it, but the user may have named the file through one.
        let mut path = Cow::Borrowed(absolute);
        if !path.starts_with(self.root)
            && let Ok(real) = absolute.canonicalize()
        {
            path = Cow::Owned(real);
        }
        path.starts_with(self.root)
            && matcher
                .matched_path_or_any_parents(&path, false)
                .is_ignore()
    }
}

fn matcher<'a>(root: &Path, patterns: impl IntoIterator<Item = &'a String>) -> Result<Gitignore> {
    let mut builder = GitignoreBuilder::new(root);
    for pattern in patterns {
        builder.add_line(None, pattern).map_err(invalid_pattern)?;
    }
    builder.build().map_err(invalid_pattern)
}

fn invalid_pattern(error: ignore::Error) -> Error {
    Error::invalid(error).about(format!("`{}`", config::FILE_NAME))
}
