//! The project's headers, each read and summarised once in a run, and the search for them.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};

use rustc_hash::FxHashMap;

use super::outline::Outline;
use crate::analysis::Files;
use crate::analysis::cpp::preprocess::{Directives, Include};

/// Where a project keeps headers, relative to some folder above the file that includes them.
const USUAL_FOLDERS: [&str; 2] = ["", "include"];

/// The files by which C++ is built. Any of them may pass flags that we cannot see.
const BUILD_SCRIPTS: [&str; 8] = [
    "CMakeLists.txt",
    "Makefile",
    "makefile",
    "setup.py",
    "meson.build",
    "BUILD",
    "BUILD.bazel",
    "build.toml",
];

pub(crate) struct Header {
    pub path: PathBuf,
    pub text: Arc<str>,
    pub directives: Directives,
    outline: OnceLock<Outline>,
    /// What each of its includes was found to be. The cache owns them, since they form circles.
    found: Vec<OnceLock<Found>>,
}

/// The outcome of the search that does not depend on flags.
#[derive(Clone)]
pub(super) enum Found {
    /// Next to the file that includes it, where a compiler looks first.
    Beside(Weak<Header>),
    /// In one of the usual folders, which a flag may overrule.
    Likely(Weak<Header>),
    Nowhere,
}

impl Header {
    pub(crate) fn new(path: PathBuf, text: Arc<str>) -> Self {
        let directives = Directives::scan(&text);
        Self {
            found: vec![OnceLock::new(); directives.includes.len()],
            outline: OnceLock::new(),
            path,
            text,
            directives,
        }
    }

    pub(super) fn outline(&self) -> &Outline {
        self.outline.get_or_init(|| Outline::scan(&self.text))
    }
}

/// Answers that are worked out once for each path, by whichever thread asks first.
struct ByPath<T>(Mutex<FxHashMap<OsString, Arc<OnceLock<T>>>>);

impl<T> Default for ByPath<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T: Clone> ByPath<T> {
    fn get(&self, path: &Path, compute: impl FnOnce() -> T) -> T {
        let mut slots = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let slot = Arc::clone(slots.entry(path.into()).or_default());
        // Other threads must be able to read other files meanwhile.
        drop(slots);
        slot.get_or_init(compute).clone()
    }
}

#[derive(Default)]
pub(crate) struct HeaderCache {
    headers: ByPath<Option<Arc<Header>>>,
    folders: ByPath<bool>,
    build_scripts: ByPath<bool>,
}

impl HeaderCache {
    pub(super) fn load(&self, files: &dyn Files, path: &Path) -> Option<Arc<Header>> {
        // `a/../b.h` and `b.h` must be one header, or a circle of includes would not end.
        let path = crate::fs::normalize(path);
        self.headers.get(&path, || {
            // Most candidates do not exist, and this is the quickest way to learn that.
            if !files.is_file(&path) {
                return None;
            }
            let text = files.read(&path)?;
            Some(Arc::new(Header::new(path.clone(), text)))
        })
    }

    pub(super) fn load_from(
        &self,
        files: &dyn Files,
        folder: &Path,
        name: &str,
    ) -> Option<Arc<Header>> {
        // Hundreds of names start with one folder, so asking for that saves a system call for each.
        if let Some((first, _)) = name.split_once('/')
            && !matches!(first, "" | "." | "..")
        {
            let top = folder.join(first);
            if !self.folders.get(&top, || files.is_folder(&top)) {
                return None;
            }
        }
        self.load(files, &folder.join(name))
    }

    /// Finds the header of one of a header's includes.
    pub(super) fn find_for(&self, files: &dyn Files, includer: &Header, index: usize) -> Found {
        let include = &includer.directives.includes[index];
        let found = includer.found[index].get_or_init(|| self.find(files, &includer.path, include));
        found.clone()
    }

    pub(super) fn find(&self, files: &dyn Files, includer: &Path, include: &Include) -> Found {
        let mut folders = includer
            .ancestors()
            .skip(1)
            .take_while(|folder| folder.starts_with(files.root()))
            .peekable();
        // A compiler does not look beside the file for a name in angle brackets.
        if !include.is_angled
            && let Some(own) = folders.peek()
            && let Some(header) = self.load_from(files, own, &include.name)
        {
            return Found::Beside(Arc::downgrade(&header));
        }
        // The nearest folder first, since a large project has several of one name.
        for folder in folders {
            for usual in USUAL_FOLDERS {
                if let Some(header) = self.load_from(files, &folder.join(usual), &include.name) {
                    return Found::Likely(Arc::downgrade(&header));
                }
            }
        }
        Found::Nowhere
    }

    pub(super) fn has_build_script(&self, files: &dyn Files, folder: &Path) -> bool {
        self.build_scripts.get(folder, || {
            let mut scripts = BUILD_SCRIPTS.iter();
            scripts.any(|script| files.is_file(&folder.join(script)))
        })
    }
}
