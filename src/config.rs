//! The two settings files. A project's `skills.toml` comes with a repository, so it can never name a program to run;
//! programs are named only by the user's own `config.toml`, the environment and flags.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::diagnostic::SourceFile;
use crate::error::{Error, Result};
use crate::rule::Level;
use crate::target::StatedTarget;
use crate::{fs, lockfile};

pub const FILE_NAME: &str = "skills.toml";

/// A project's `skills.toml`.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Folders that hold the project's own skills, relative to this file.
    pub paths: Vec<PathBuf>,
    pub lint: LintConfig,
}

#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct LintConfig {
    /// Run only these rules, or the rules of these skills.
    pub select: Vec<String>,
    /// Never run these rules, or the rules of these skills.
    pub ignore: Vec<String>,
    /// Files to leave out, as in `.gitignore`.
    pub exclude: Vec<String>,
    /// Make warnings fail.
    pub strict: bool,
    /// The target of files that `targets` does not match.
    pub target: Option<StatedTarget>,
    /// Targets by pattern, as in `.gitignore`; the last match wins.
    pub targets: IndexMap<String, StatedTarget>,
    /// The chip whose limits apply, such as `ascend910b4`.
    pub hardware: Option<String>,
    /// The flags that C++ and CUDA files are compiled with.
    pub flags: Option<Vec<String>>,
    /// Severities that replace those of the rules.
    pub severity: BTreeMap<String, Level>,
    /// Values that rules read as `settings.NAME`, such as `shared_memory_budget`.
    pub settings: BTreeMap<String, serde_json::Value>,
}

/// The folder that a command runs in, and the project around it.
#[derive(Debug, Clone)]
pub struct Project {
    pub current: PathBuf,
    /// The nearest folder with a `skills.toml` or a git repository, or else the current one.
    pub root: PathBuf,
    pub config: Config,
}

impl Project {
    /// The folder whose lock a command works on: the nearest that has one, or else the current one.
    pub fn lock_folder(&self) -> &Path {
        let mut folders = self
            .current
            .ancestors()
            .take_while(|folder| folder.starts_with(&self.root));
        folders
            .find(|folder| folder.join(lockfile::FILE_NAME).exists())
            .unwrap_or(&self.current)
    }

    pub fn find() -> Result<Self> {
        let current = std::env::current_dir()
            .map_err(|error| Error::new(error).about("the current folder"))?;
        let nearest = |names: &[&str]| {
            current
                .ancestors()
                .find(|folder| names.iter().any(|name| folder.join(name).exists()))
        };
        let root = nearest(&[FILE_NAME, ".git"]).unwrap_or(&current).to_owned();
        let config: Config = read(&root.join(FILE_NAME))?;
        if let Some(missing) = config.paths.iter().find(|path| !root.join(path).is_dir()) {
            let problem = format!(
                "`{FILE_NAME}` names `{}` in `paths`, which is not a folder",
                missing.display()
            );
            return Err(Error::new(problem).hint("create it, or remove it from `paths`"));
        }
        Ok(Self {
            current,
            root,
            config,
        })
    }
}

/// The user's `config.toml`.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct UserConfig {
    /// The command that `optimize` runs when `--agent` is not given.
    pub agent: Option<String>,
    /// Paths of `cxx`, `neon-cxx`, `qemu`, `nvcc`, `sanitizer`, `python`, `ascend-python` and `glslang`.
    pub toolchains: BTreeMap<String, PathBuf>,
}

impl UserConfig {
    pub fn load() -> Result<Self> {
        let Ok(folders) = etcetera::choose_base_strategy() else {
            return Ok(Self::default());
        };
        read(&folders.config_dir().join("skills/config.toml"))
    }
}

fn read<T: DeserializeOwned + Default>(path: &Path) -> Result<T> {
    if !path.exists() {
        return Ok(T::default());
    }
    let text = fs::read_text(path)?;
    toml::from_str(&text).map_err(|error| {
        SourceFile::new(path, &text)
            .error(
                error.span().unwrap_or(0..0),
                "invalid-config",
                error.message(),
            )
            .into()
    })
}
