//! The project around a file: its other sources, the versions that it pins, and its build's flags.
//!
//! All of it follows from the file's place alone, so a file gets the same findings whether it is
//! named by itself, as pre-commit does, or reached through its folder.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::compile_commands::{self, CompileCommands};
use super::pins::Pins;
use super::walk;
use crate::analysis::{Files, Language, Neighbours};
use crate::config::{self, Project};
use crate::fs::{self, TEXT_LIMIT, Text};

/// What an editor holds in place of files, by their absolute paths.
pub type Unsaved = HashMap<PathBuf, Arc<str>>;

/// The projects that the files of one run belong to. A folder of checkouts has several.
pub(super) struct Projects {
    project: Arc<Project>,
    unsaved: Arc<Unsaved>,
    /// For each folder that held a file, and for each root.
    known: Mutex<HashMap<PathBuf, Arc<Surroundings>>>,
}

pub(super) struct Surroundings {
    project: Arc<Project>,
    neighbours: Neighbours,
    pins: OnceLock<Pins>,
    compile_commands: OnceLock<CompileCommands>,
}

impl Projects {
    pub(super) fn new(project: &Project, unsaved: &Unsaved) -> Self {
        Self {
            project: Arc::new(project.clone()),
            unsaved: Arc::new(unsaved.clone()),
            known: Mutex::default(),
        }
    }

    pub(super) fn unsaved(&self, absolute: &Path) -> Option<&str> {
        self.unsaved.get(absolute).map(|text| &**text)
    }

    pub(super) fn around(&self, file: &Path) -> Arc<Surroundings> {
        let folder = fs::folder_of(file);
        let mut known = self.known.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(surroundings) = known.get(folder) {
            return Arc::clone(surroundings);
        }
        let root = self.root_of(folder);
        let entry = known.entry(root.to_owned());
        let surroundings = Arc::clone(entry.or_insert_with(|| Arc::new(self.open(root))));
        known.insert(folder.to_owned(), Arc::clone(&surroundings));
        surroundings
    }

    fn root_of<'p>(&'p self, folder: &'p Path) -> &'p Path {
        // A `skills.toml` in one package of a repository does not hide the headers of the others.
        if let Some(root) = config::repository_root(folder).or_else(|| config::marked_root(folder))
        {
            return root;
        }
        // With no mark, the project is where the command runs, unless that is far too wide.
        let current = self.project.current.as_path();
        let is_too_wide = fs::home().is_ok_and(|home| home.starts_with(current));
        let start = if folder.starts_with(current) && !is_too_wide {
            current
        } else {
            folder
        };
        // A Python package is imported from the folder above it.
        let mut above = start.ancestors();
        above
            .find(|folder| !folder.join("__init__.py").exists())
            .unwrap_or(start)
    }

    fn open(&self, root: &Path) -> Surroundings {
        let files = ProjectFiles {
            root: root.to_owned(),
            real_root: root.canonicalize().unwrap_or_else(|_| root.to_owned()),
            unsaved: Arc::clone(&self.unsaved),
            by_name: OnceLock::new(),
        };
        let hints = self.project.config.lint.resolve.clone();
        Surroundings {
            project: Arc::clone(&self.project),
            neighbours: Neighbours::new(Box::new(files), hints, self.project.root.clone()),
            pins: OnceLock::new(),
            compile_commands: OnceLock::new(),
        }
    }
}

impl Surroundings {
    pub(super) fn neighbours(&self) -> &Neighbours {
        &self.neighbours
    }

    pub(super) fn pins(&self) -> &Pins {
        self.pins
            .get_or_init(|| Pins::read(self.neighbours.files.root()))
    }

    /// What a file is compiled with, if the build or the settings say.
    pub(super) fn flags(&self, file: &Path, language: Language) -> Option<Vec<String>> {
        let stated = self.project.config.lint.flags.as_deref();
        let stated =
            stated.map(|flags| compile_commands::with_absolute_paths(flags, &self.project.root));
        // Reading the database is not free, and it lists only the files that a compiler is given.
        if matches!(
            language,
            Language::Python | Language::Markdown | Language::Glsl | Language::Header
        ) {
            return stated;
        }
        let root = self.neighbours.files.root();
        let database = self
            .compile_commands
            .get_or_init(|| CompileCommands::read(root));
        let Some(mut flags) = database.flags(file) else {
            return stated;
        };
        // Later flags win, and the settings are the user's last word.
        flags.extend(stated.unwrap_or_default());
        Some(flags)
    }
}

struct ProjectFiles {
    root: PathBuf,
    /// The root with its links followed.
    real_root: PathBuf,
    unsaved: Arc<Unsaved>,
    /// Every source file, by its name.
    by_name: OnceLock<HashMap<OsString, Vec<PathBuf>>>,
}

impl ProjectFiles {
    fn inside(&self, path: &Path) -> Option<PathBuf> {
        let path = fs::normalize(path);
        if path.starts_with(&self.root) {
            Some(path)
        } else {
            None
        }
    }

    fn list(&self) -> HashMap<OsString, Vec<PathBuf>> {
        let mut files = walk::sources(&self.root).files;
        files.sort();
        let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
        for file in files {
            let name = file.file_name().unwrap_or_default().to_owned();
            by_name.entry(name).or_default().push(self.root.join(file));
        }
        by_name
    }
}

impl Files for ProjectFiles {
    fn root(&self) -> &Path {
        &self.root
    }

    fn read(&self, path: &Path) -> Option<Arc<str>> {
        let path = self.inside(path)?;
        if let Some(text) = self.unsaved.get(&path) {
            return Some(Arc::clone(text));
        }
        // An `#include` must not bring a secret into a message by way of a link, or hang on a pipe.
        let real = path.canonicalize().ok()?;
        if !real.starts_with(&self.real_root) || !real.is_file() {
            return None;
        }
        let text = Text::decode(&fs::read(&real, TEXT_LIMIT).ok()?);
        Some(text.content.into())
    }

    fn is_file(&self, path: &Path) -> bool {
        self.inside(path)
            .is_some_and(|path| self.unsaved.contains_key(&path) || path.is_file())
    }

    fn is_folder(&self, path: &Path) -> bool {
        self.inside(path).is_some_and(|path| path.is_dir())
    }

    fn ending_with(&self, tail: &Path) -> Vec<PathBuf> {
        let by_name = self.by_name.get_or_init(|| self.list());
        let Some(namesakes) = tail.file_name().and_then(|name| by_name.get(name)) else {
            return Vec::new();
        };
        namesakes
            .iter()
            .filter(|file| file.ends_with(tail))
            .cloned()
            .collect()
    }
}
