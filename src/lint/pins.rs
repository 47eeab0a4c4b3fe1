//! The versions of Triton that a project uses, from its lock file or its requirements.

use std::path::Path;

use crate::analysis::Judged;
use crate::fs;
use crate::target::{Platforms, Target, Version};

const LOCK_FILES: [&str; 3] = ["uv.lock", "poetry.lock", "pdm.lock"];

/// The Triton that each release of PyTorch installs, as minor versions of torch 2 and Triton 3.
const TRITON_OF_TORCH: [(u32, u32); 6] = [(6, 2), (7, 3), (8, 4), (9, 5), (10, 6), (11, 6)];

/// The known compilers that a project can end up with. A set is empty if it does not say.
#[derive(Debug, Default, PartialEq, Eq)]
pub(super) struct Pins {
    triton: Platforms,
    ascend: Platforms,
}

/// One line such as `triton>=3.2,<3.7`, with bounds that are rounded outwards to minor versions.
#[derive(Debug, PartialEq, Eq)]
struct Requirement {
    package: String,
    oldest: Option<Version>,
    newest: Option<Version>,
}

impl Pins {
    pub(super) fn read(root: &Path) -> Self {
        // A lock says what is really installed, and a requirement only what would do.
        let mut lines = locked(root);
        if lines.is_empty() {
            lines = declared(root);
        }
        Self::from_lines(&lines)
    }

    /// Leaves out the compilers that the project does not use.
    pub(super) fn narrow(&self, mut judged: Judged) -> Judged {
        // A file with no sign of its platform is for Ascend if that is all the project has.
        let is_ascend_project = self.triton.is_empty() && !self.ascend.is_empty();
        if is_ascend_project && judged.errors_also_on.meets(self.ascend) {
            judged = Judged {
                on: judged.errors_also_on,
                errors_also_on: judged.on,
            };
        }
        let pinned = judged.on & (self.triton | self.ascend);
        if !pinned.is_empty() {
            judged.on = pinned;
        }
        judged
    }

    fn from_lines(lines: &[String]) -> Self {
        let mut pins = Self::default();
        let mut through_torch = Platforms::NONE;
        // Several lines for one package are for different systems or extras, so any may hold.
        for requirement in lines.iter().filter_map(|line| Requirement::parse(line)) {
            match requirement.package.as_str() {
                "triton" => pins.triton = pins.triton | requirement.platforms(Target::Triton),
                "triton-ascend" => {
                    pins.ascend = pins.ascend | requirement.platforms(Target::Ascend);
                }
                "torch" => through_torch = through_torch | requirement.triton_of_torch(),
                _ => {}
            }
        }
        if pins == Self::default() {
            pins.triton = through_torch;
        }
        pins
    }
}

impl Requirement {
    fn parse(line: &str) -> Option<Self> {
        // Markers and comments follow the versions.
        let line = line.split([';', '#']).next()?.trim();
        let name_end = line.find(|character: char| !is_in_name(character));
        let (name, rest) = line.split_at(name_end.unwrap_or(line.len()));
        let mut requirement = Self {
            package: name.to_lowercase().replace('_', "-"),
            oldest: None,
            newest: None,
        };
        let without_extras = rest.rsplit(']').next()?;
        for clause in without_extras.trim_matches([' ', '(', ')']).split(',') {
            requirement.add_clause(clause.trim());
        }
        Some(requirement)
    }

    fn add_clause(&mut self, clause: &str) {
        let number = clause.trim_start_matches(['=', '<', '>', '~', '!', ' ']);
        let relation = clause[..clause.len() - number.len()].trim();
        let Some(Ok(version)) = number.split_whitespace().next().map(str::parse::<Version>) else {
            return;
        };
        let patch = number.split('.').nth(2);
        match relation {
            "==" | "===" => {
                self.oldest = Some(version);
                self.newest = Some(version);
            }
            // `~=3.6.0` stays within 3.6, and `~=3.6` does not.
            "~=" => {
                self.oldest = Some(version);
                self.newest = patch.map(|_| version);
            }
            ">=" | ">" => self.oldest = Some(version),
            "<" if version.minor > 0 && matches!(patch, None | Some("0")) => {
                let minor = version.minor - 1;
                self.newest = Some(Version { minor, ..version });
            }
            "<=" | "<" => self.newest = Some(version),
            _ => {}
        }
    }

    fn platforms(&self, target: Target) -> Platforms {
        // We know nothing of a Triton older than all that we measured, so no one of those may decide.
        if let Some(newest) = self.newest
            && !target.platforms().reaches_back_to(newest)
        {
            return target.platforms();
        }
        Platforms::spanning(target, self.oldest, self.newest)
    }

    fn triton_of_torch(&self) -> Platforms {
        let triton = Self {
            package: String::new(),
            oldest: self.oldest.and_then(bundled_triton),
            newest: self.newest.and_then(bundled_triton),
        };
        triton.platforms(Target::Triton)
    }
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '-' | '_' | '.')
}

fn bundled_triton(torch: Version) -> Option<Version> {
    let (_, minor) = TRITON_OF_TORCH
        .into_iter()
        .find(|(minor, _)| torch.major == 2 && torch.minor == *minor)?;
    Some(Version { major: 3, minor })
}

/// The locked versions, as requirements.
fn locked(root: &Path) -> Vec<String> {
    let mut lines = Vec::new();
    for text in LOCK_FILES.iter().filter_map(|name| read(&root.join(name))) {
        // Parsing a megabyte of TOML takes longer than linting a file, and tools write it one way.
        for package in ["triton", "triton-ascend"] {
            let opening = format!("[[package]]\nname = \"{package}\"\nversion = \"");
            for rest in text.split(&opening).skip(1) {
                let version = rest.split('"').next().unwrap_or_default();
                lines.push(format!("{package}=={version}"));
            }
        }
    }
    lines
}

/// What `pyproject.toml` and the requirements files ask for.
fn declared(root: &Path) -> Vec<String> {
    let mut files = vec![root.join("requirements.txt")];
    if let Ok(entries) = root.join("requirements").read_dir() {
        files.extend(entries.flatten().map(|entry| entry.path()));
    }
    let mut lines = Vec::new();
    for text in files.iter().filter_map(|file| read(file)) {
        lines.extend(text.lines().map(str::to_owned));
    }
    if let Some(text) = read(&root.join("pyproject.toml"))
        && let Ok(manifest) = text.parse::<toml::Table>()
        && let Some(project) = manifest.get("project")
    {
        let extras = project
            .get("optional-dependencies")
            .and_then(toml::Value::as_table);
        let extras = extras.into_iter().flat_map(toml::Table::values);
        let lists = project.get("dependencies").into_iter().chain(extras);
        let items = lists.filter_map(toml::Value::as_array).flatten();
        lines.extend(items.filter_map(toml::Value::as_str).map(str::to_owned));
    }
    lines
}

/// Without a pin, every version is in question, so a file that cannot be read costs no finding.
fn read(path: &Path) -> Option<String> {
    if !path.is_file() {
        return None;
    }
    fs::read_text(path).ok()
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case("triton==3.6.0", "3.6")]
    #[case("Triton [tests] >= 3.6, < 3.9 ; sys_platform == 'linux'", "3.6 3.8")]
    #[case("triton~=3.8.0", "3.8")]
    #[case("triton~=3.8", "3.8 3.9")]
    #[case("triton==3.4.0 --hash=sha256:00", "3.2 3.6")]
    #[case("triton==3.2.0\ntriton==3.9.0", "3.2 3.9")]
    #[case("triton==2.1.0", "3.2 3.6 3.8 3.9")]
    #[case("triton", "3.2 3.6 3.8 3.9")]
    #[case("torch==2.11.0+cu130", "3.6")]
    #[case("torch==2.6.0\ntriton>=3.8", "3.8 3.9")]
    #[case("# triton==3.2\ntritonclient==2.1", "")]
    fn requirements_narrow_the_versions(#[case] text: &str, #[case] expected: &str) {
        let lines: Vec<_> = text.lines().map(str::to_owned).collect();
        let names = Pins::from_lines(&lines).triton.names().join(" ");
        assert_eq!(names.replace("triton@", ""), expected);
    }
}
