//! The files of one skill, and the two hashes of them: npm's, for its lock format, and our digest.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use fs_err::os::unix::fs::OpenOptionsExt;

use crate::error::{Error, Result};
use crate::fs::{self, MIB};
use crate::text;

const SIZE_LIMIT: u64 = 512 * MIB;
const FILE_LIMIT: usize = 50_000;

#[derive(Debug, Default)]
pub(super) struct Contents {
    /// In the order of their paths.
    pub files: Vec<File>,
    /// Links that were left out, because they lead out of the source or nowhere.
    pub stray_links: Vec<String>,
    size: u64,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) struct File {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    pub is_executable: bool,
    /// It was reached through a link.
    is_linked: bool,
}

/// Which folder is being read.
#[derive(Clone, Copy)]
enum Side<'a> {
    /// A skill in a source with this root. Links are replaced by what they lead to.
    Source(&'a Path),
    /// An installed skill, in which everything counts as the user's.
    Installed,
}

impl Contents {
    pub(super) fn of_source(folder: &Path, root: &Path) -> Result<Self> {
        Self::read(folder, Side::Source(root))
    }

    pub(super) fn of_installed(folder: &Path) -> Result<Self> {
        Self::read(folder, Side::Installed)
    }

    fn read(folder: &Path, side: Side) -> Result<Self> {
        let mut contents = Self::default();
        contents.add(folder, Path::new(""), side, false)?;
        contents.files.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(contents)
    }

    fn add(
        &mut self,
        folder: &Path,
        prefix: &Path,
        side: Side,
        is_behind_link: bool,
    ) -> Result<()> {
        for entry in fs_err::read_dir(folder)? {
            let entry = entry?;
            let (name, mut path, mut metadata) =
                (entry.file_name(), entry.path(), entry.metadata()?);
            let (relative, is_link) = (prefix.join(&name), metadata.is_symlink());
            // A skill at the top of a project would otherwise take in its own installed copy.
            let is_ours = [
                ".git",
                "__pypackages__",
                ".agents",
                crate::lockfile::FILE_NAME,
            ]
            .iter()
            .any(|skipped| name == *skipped)
                || name.as_encoded_bytes().starts_with(b".skills-");
            match side {
                _ if name == "__pycache__" => continue,
                Side::Source(root)
                    if is_ours
                        && (name == ".git"
                            || folder == root
                                && std::env::current_dir()
                                    .is_ok_and(|current| current == root))
                        || name == "__pypackages__" =>
                {
                    continue;
                }
                Side::Source(root) if is_link => {
                    let is_safe = |target: &PathBuf| {
                        target
                            .strip_prefix(root)
                            .is_ok_and(|inside| !inside.iter().any(|part| part == ".git"))
                            && !(target.is_dir() && (is_behind_link || folder.starts_with(target)))
                    };
                    let Some(target) = path.canonicalize().ok().filter(is_safe) else {
                        self.stray_links
                            .push(relative.to_string_lossy().into_owned());
                        continue;
                    };
                    (metadata, path) = (fs_err::metadata(&target)?, target);
                }
                _ => {}
            }
            let is_linked = is_link || is_behind_link;
            if metadata.is_dir() {
                self.add(&path, &relative, side, is_linked)?;
                continue;
            }
            self.size += metadata.len();
            if self.size > SIZE_LIMIT || self.files.len() == FILE_LIMIT {
                return Err(Error::new(format!(
                    "the skill is larger than {} MiB or {FILE_LIMIT} files",
                    SIZE_LIMIT / MIB
                ))
                .hint("keep data outside its folder"));
            }
            let bytes = match side {
                _ if metadata.is_file() => fs::read(&path, SIZE_LIMIT)?,
                Side::Installed => fs_err::read_link(&path)
                    .unwrap_or_default()
                    .into_os_string()
                    .into_encoded_bytes(),
                Side::Source(_) => continue,
            };
            self.files.push(File {
                path: relative,
                bytes,
                is_executable: metadata.permissions().mode() & 0o100 != 0,
                is_linked,
            });
        }
        Ok(())
    }

    /// The `computedHash` of npm `skills`, which sorts paths as ICU does in English.
    pub(super) fn npm_hash(&self) -> String {
        const ORDER: &str =
            " _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$0123456789abcdefghijklmnopqrstuvwxyz";
        let counted = self
            .files
            .iter()
            .filter(|file| !file.is_linked && !file.path.iter().any(|part| part == "node_modules"));
        let mut files: Vec<_> = counted
            .map(|file| (file.path.to_string_lossy(), &file.bytes))
            .collect();
        files.sort_by_cached_key(|(path, _)| {
            let rank = |c: char| {
                ORDER
                    .find(c.to_ascii_lowercase())
                    .unwrap_or(ORDER.len() + c as usize)
            };
            (
                path.chars().map(rank).collect::<Vec<_>>(),
                path.chars().map(char::is_uppercase).collect::<Vec<_>>(),
            )
        });
        text::sha256(
            files
                .iter()
                .flat_map(|(path, bytes)| [path.as_bytes(), bytes]),
        )
    }

    /// Drops what npm `skills` hashes and does not install.
    pub(super) fn installable(mut self) -> Self {
        self.files
            .retain(|file| !file.path.iter().any(|part| part == "metadata.json"));
        self
    }

    /// Line ends do not count, since git changes them on checkout.
    pub(super) fn digest(&self) -> String {
        let part = |file: &File| {
            let text = str::from_utf8(&file.bytes)
                .ok()
                .filter(|text| text.contains('\r'))
                .map(|text| text.replace("\r\n", "\n"));
            let bytes = text.as_ref().map_or(&file.bytes[..], String::as_bytes);
            [
                format!(
                    "{}\0{}\0{}\0",
                    file.path.display(),
                    u8::from(file.is_executable),
                    bytes.len()
                )
                .as_bytes(),
                bytes,
            ]
            .concat()
        };
        format!("sha256:{}", text::sha256(self.files.iter().map(part)))
    }

    pub(super) fn write(&self, folder: &Path) -> Result<()> {
        fs_err::create_dir(folder)?;
        self.files.iter().try_for_each(|file| {
            write_file(&folder.join(&file.path), &file.bytes, file.is_executable)
        })
    }

    /// Each file that differs, marked with `+`, `-` or `~`.
    pub(super) fn changes_from(&self, old: &Self) -> Vec<String> {
        let find = |contents: &'_ Self, file: &File| {
            contents
                .files
                .binary_search_by(|other| other.path.cmp(&file.path))
                .ok()
        };
        let mark = |file: &File| match find(old, file) {
            None => Some('+'),
            Some(index) => (old.files[index].bytes != file.bytes
                || old.files[index].is_executable != file.is_executable)
                .then_some('~'),
        };
        let present = self
            .files
            .iter()
            .filter_map(|file| Some((mark(file)?, file)));
        let removed = old
            .files
            .iter()
            .filter(|file| find(self, file).is_none())
            .map(|file| ('-', file));
        present
            .chain(removed)
            .map(|(mark, file)| format!("{mark} {}", file.path.display()))
            .collect()
    }

    /// What a user should know before an agent reads the skill.
    pub(super) fn brings(&self) -> Vec<String> {
        let count = |noun: &str, test: fn(&File) -> bool| {
            Some(self.files.iter().filter(|file| test(file)).count())
                .filter(|count| *count > 0)
                .map(|count| text::count(count, noun))
        };
        let is_script = |file: &File| {
            !file.path.starts_with("fixtures")
                && (file.is_executable
                    || matches!(
                        fs::extension(&file.path).as_str(),
                        "sh" | "bash" | "py" | "js" | "mjs" | "ts" | "rb" | "pl" | "ps1" | "bat"
                    ))
        };
        let hides = |file: &&File| {
            !file.bytes.is_ascii()
                && Some(fs::Text::decode(&file.bytes))
                    .is_some_and(|text| !text.malformed && text.content.contains(text::is_hidden))
        };
        let counts = [
            count("script", is_script),
            count("rule", |file| {
                file.path.starts_with("rules") && fs::extension(&file.path) == "yaml"
            }),
            count("fixture", |file| {
                file.path.ends_with(crate::fixture::FILE_NAME)
            }),
        ];
        counts
            .into_iter()
            .flatten()
            .chain(
                self.files
                    .iter()
                    .filter(hides)
                    .map(|file| format!("hidden Unicode in {}", file.path.display())),
            )
            .collect()
    }
}

pub(super) fn write_file(path: &Path, bytes: &[u8], is_executable: bool) -> Result<()> {
    let create = || {
        fs_err::OpenOptions::new()
            .write(true)
            .create(true)
            .truncate(true)
            .mode(if is_executable { 0o777 } else { 0o666 })
            .open(path)
    };
    let mut file = create()
        .or_else(|_| fs_err::create_dir_all(path.with_file_name("")).and_then(|()| create()))?;
    Ok(file.write_all(bytes)?)
}
