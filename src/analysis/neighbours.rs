//! The rest of the project, as the analysers see it when a file imports or includes another.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;

/// The analysers' only way to the disk. Paths are absolute, and what lies outside the project does
/// not exist.
pub(crate) trait Files: Send + Sync {
    fn root(&self) -> &Path;

    /// The text of a file, or what an editor holds in its place. Each call reads again.
    fn read(&self, path: &Path) -> Option<Arc<str>>;

    fn is_file(&self, path: &Path) -> bool;

    fn is_folder(&self, path: &Path) -> bool;

    /// The source files whose paths end with `tail`, in order. The first call lists the whole
    /// project, which takes longer than linting a file, so try the likely places first.
    fn ending_with(&self, tail: &Path) -> Vec<PathBuf>;
}

/// What the project's settings say about things that cannot be found by looking.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Hints {
    /// Folders in which C++ headers are looked for, as with `-I`. The folders above a file, and their
    /// `include`, are searched without being named.
    pub include: Vec<PathBuf>,
    /// C++ macros that no file of the project defines, written as after `-D`:
    /// `"APP_DEVICE=__device__"`.
    pub macros: Vec<String>,
    /// Folders that Python imports start from. Those above a file, and their `src` and `python`,
    /// are searched without being named.
    pub python_paths: Vec<PathBuf>,
    /// What imports from outside the project stand for, as in
    /// `"vllm.triton_utils.tl" = "triton.language"`.
    pub python_aliases: BTreeMap<String, String>,
    /// Decorators that leave a kernel's arguments as they are, by the full names under which they
    /// are imported.
    pub transparent_decorators: Vec<String>,
}

/// One project, shared by all the files of a run and by the threads that analyse them.
pub(crate) struct Neighbours {
    pub files: Box<dyn Files>,
    pub hints: Hints,
    /// The folder that paths in `hints` are relative to.
    pub hints_folder: PathBuf,
    pub(super) caches: Caches,
}

/// What the analysers have learnt of other files, so that each is read once in a run.
#[derive(Default)]
pub(super) struct Caches {
    pub headers: super::cpp::HeaderCache,
    pub python: super::python::Cache,
}

impl Neighbours {
    pub(crate) fn new(files: Box<dyn Files>, hints: Hints, hints_folder: PathBuf) -> Self {
        Self {
            files,
            hints,
            hints_folder,
            caches: Caches::default(),
        }
    }
}
