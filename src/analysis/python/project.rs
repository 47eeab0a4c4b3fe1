//! Finding and parsing the files of a project that a Python file imports.
//!
//! A file is read only when a name in it is asked for, and only once in a run.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use elsa::sync::FrozenMap;
use ruff_python_ast as ast;
use self_cell::self_cell;

use super::{Module, parse};
use crate::analysis::{Hints, Neighbours, check_nesting};

/// Where projects keep their packages, other than directly in a folder above the importer.
const SOURCE_FOLDERS: [&str; 2] = ["src", "python"];

/// The file being linted, and the way to the others.
pub(crate) struct Project<'a> {
    pub linted: &'a Module<'a>,
    pub neighbours: Option<&'a Neighbours>,
}

/// What the files of one run have learnt of their project.
#[derive(Default)]
pub(crate) struct Cache {
    /// By their paths, without `.py`.
    modules: FrozenMap<PathBuf, Box<ProjectModule>>,
    /// For a folder joined with a package's name: where `import` of that name leads from there.
    packages: FrozenMap<PathBuf, Box<Found>>,
}

struct Found(Option<PathBuf>);

/// A place in the project where a module or a package may be.
pub(crate) struct ProjectModule {
    /// Without `.py`.
    stem: PathBuf,
    /// `stem/__init__.py` or `stem.py`. A folder with neither is a namespace package.
    file: Option<PathBuf>,
    is_folder: bool,
    parsed: OnceLock<Option<Parsed>>,
}

struct Source {
    path: PathBuf,
    text: Arc<str>,
    syntax: ast::ModModule,
}

self_cell!(
    struct Parsed {
        owner: Source,
        #[covariant]
        dependent: Module,
    }
);

impl<'a> Project<'a> {
    pub(super) fn hints(&self) -> Option<&'a Hints> {
        Some(&self.neighbours?.hints)
    }

    /// The module or package that `import name` gives in a file.
    pub(super) fn top_level(&self, importer: &Path, name: &str) -> Option<&'a ProjectModule> {
        let neighbours = self.neighbours?;
        let folder = importer.parent()?;
        // The files of one folder share their roots, so one search serves them all.
        let key = folder.join(name);
        let packages = &neighbours.caches.python.packages;
        let found = packages.get(&key).unwrap_or_else(|| {
            let found = Found(self.search(folder, name));
            packages.insert(key, Box::new(found))
        });
        self.at(found.0.as_ref()?)
    }

    fn search(&self, folder: &Path, name: &str) -> Option<PathBuf> {
        let mut namespace = None;
        for root in self.import_roots(folder)? {
            let Some(module) = self.at(&root.join(name)) else {
                continue;
            };
            if module.file.is_some() {
                return Some(module.stem.clone());
            }
            // As in Python, a bare folder counts only if no real package has its name.
            namespace.get_or_insert(&module.stem);
        }
        namespace.cloned()
    }

    /// The folders that are likely to be on `sys.path` when a file in `folder` runs, nearest first.
    fn import_roots(&self, folder: &Path) -> Option<Vec<PathBuf>> {
        let neighbours = self.neighbours?;
        let stated = neighbours.hints.python_paths.iter();
        let mut roots: Vec<_> = stated
            .map(|path| crate::fs::normalize(&neighbours.hints_folder.join(path)))
            .collect();
        for ancestor in folder.ancestors() {
            if !ancestor.starts_with(neighbours.files.root()) {
                break;
            }
            // Inside a package, `import utils` does not find the `utils.py` beside the importer.
            if self.is_package(ancestor) {
                continue;
            }
            roots.push(ancestor.to_owned());
            for name in SOURCE_FOLDERS {
                // Asking once whether it exists saves asking for every package in it.
                if let Some(source) = self.at(&ancestor.join(name)) {
                    roots.push(source.stem.clone());
                }
            }
        }
        Some(roots)
    }

    pub(super) fn is_package(&self, folder: &Path) -> bool {
        let file = self.at(folder).and_then(|module| module.file.as_ref());
        // The file is either `folder/__init__.py`, or a `folder.py` beside it.
        file.is_some_and(|file| file.starts_with(folder))
    }

    pub(super) fn submodule(
        &self,
        package: &ProjectModule,
        name: &str,
    ) -> Option<&'a ProjectModule> {
        if !package.is_folder {
            return None;
        }
        self.at(&package.stem.join(name))
    }

    /// The module or package at a path without `.py`, if there is one.
    pub(super) fn at(&self, stem: &Path) -> Option<&'a ProjectModule> {
        find(stem, self.neighbours?)
    }

    /// The contents of a module. Gives nothing if it has no file, or one that does not parse.
    pub(super) fn read(&self, module: &'a ProjectModule) -> Option<&'a Module<'a>> {
        let neighbours = self.neighbours?;
        let path = module.file.as_ref()?;
        // A circle of imports leads back here, and `--fix` may have changed the text since.
        if path == self.linted.path {
            return Some(self.linted);
        }
        module.contents(neighbours)
    }
}

impl ProjectModule {
    /// The module that a file is, if the project has one there.
    pub(crate) fn of<'a>(path: &Path, neighbours: &'a Neighbours) -> Option<&'a Self> {
        let module = find(&path.with_extension(""), neighbours)?;
        if !module.is_file(path) {
            return None;
        }
        Some(module)
    }

    /// The module that a file is, if some import has asked for it. This does not touch the disk.
    pub(crate) fn if_imported<'a>(path: &Path, neighbours: &'a Neighbours) -> Option<&'a Self> {
        let module = neighbours
            .caches
            .python
            .modules
            .get(&path.with_extension(""))?;
        module.parsed.get()?;
        Self::of(path, neighbours)
    }

    /// Parses the file, once, and keeps it for the rest of the run.
    pub(crate) fn contents(&self, neighbours: &Neighbours) -> Option<&Module<'_>> {
        let path = self.file.as_ref()?;
        // Parsing opens no other file, so threads that wait here cannot wait on each other.
        let parsed = self.parsed.get_or_init(|| parse_file(path, neighbours));
        Some(parsed.as_ref()?.borrow_dependent())
    }

    pub(super) fn is_file(&self, path: &Path) -> bool {
        self.file.as_deref() == Some(path)
    }

    pub(super) fn has_file(&self) -> bool {
        self.file.is_some()
    }
}

impl PartialEq for ProjectModule {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl std::fmt::Debug for ProjectModule {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.stem.fmt(f)
    }
}

fn find<'a>(stem: &Path, neighbours: &'a Neighbours) -> Option<&'a ProjectModule> {
    let modules = &neighbours.caches.python.modules;
    // Misses are kept too: most look-ups are for libraries, which are nowhere in the project.
    let module = modules.get(stem).unwrap_or_else(|| {
        // Two threads may both get here. They find the same, and the first entry stays.
        let module = locate(stem, neighbours);
        modules.insert(stem.to_owned(), Box::new(module))
    });
    if module.file.is_none() && !module.is_folder {
        return None;
    }
    Some(module)
}

fn locate(stem: &Path, neighbours: &Neighbours) -> ProjectModule {
    let files = &neighbours.files;
    let is_folder = files.is_folder(stem);
    let initializer = stem.join("__init__.py");
    let single = stem.with_added_extension("py");
    // A package hides a module of the same name.
    let file = if is_folder && files.is_file(&initializer) {
        Some(initializer)
    } else if files.is_file(&single) {
        Some(single)
    } else {
        None
    };
    ProjectModule {
        stem: stem.to_owned(),
        file,
        is_folder,
        parsed: OnceLock::new(),
    }
}

fn parse_file(path: &Path, neighbours: &Neighbours) -> Option<Parsed> {
    let text = neighbours.files.read(path)?;
    // What is wrong with the file is reported when it is linted itself.
    check_nesting(&text).ok()?;
    let source = Source {
        path: path.to_owned(),
        syntax: parse(&text).ok()?,
        text,
    };
    match Parsed::try_new_or_recover(source, bind) {
        Ok(parsed) => Some(parsed),
        Err((too_deep, ())) => {
            // Dropping the tree would recurse as deeply as reading it.
            std::mem::forget(too_deep);
            None
        }
    }
}

fn bind(source: &Source) -> Result<Module<'_>, ()> {
    let mut module = Module::bind(&source.syntax, &source.text, false).ok_or(())?;
    module.path = &source.path;
    Ok(module)
}
