//! Reading files as people save them, and writing files so that an interruption loses nothing.

use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use etcetera::BaseStrategy;

use crate::error::{Error, Result};

pub const MIB: u64 = 1 << 20;

/// How the name of a file starts while [`write_atomically`] is writing it.
pub const STAGED_PREFIX: &str = ".skills-staged-";

/// Decoded text that remembers how it was saved.
pub struct Text {
    pub content: String,
    /// Some bytes were not valid, and stand as U+FFFD in `content`.
    pub malformed: bool,
    byte_order_mark: Option<&'static Encoding>,
}

impl Text {
    pub fn decode(bytes: &[u8]) -> Self {
        let (content, _, malformed) = UTF_8.decode(bytes);
        let byte_order_mark = Encoding::for_bom(bytes).map(|(encoding, _)| encoding);
        Self {
            content: content.into_owned(),
            malformed,
            byte_order_mark,
        }
    }

    /// The bytes of `content`, saved the way that this text was.
    pub fn encode(&self, content: &str) -> Vec<u8> {
        let Some(encoding) = self.byte_order_mark else {
            return content.into();
        };
        let marked = format!("\u{FEFF}{content}");
        if encoding == UTF_16LE {
            marked.encode_utf16().flat_map(u16::to_le_bytes).collect()
        } else if encoding == UTF_16BE {
            marked.encode_utf16().flat_map(u16::to_be_bytes).collect()
        } else {
            marked.into_bytes()
        }
    }

    /// A stray zero byte is no reason to refuse a text, but UTF-16 with no byte-order mark is full of them.
    pub fn is_binary(&self) -> bool {
        memchr::memchr_iter(0, self.content.as_bytes()).count() * 16 > self.content.len()
    }

    /// The content with `\n` line ends, unless it is not text in an encoding that can be told from the bytes.
    pub fn into_clean(self) -> Result<String> {
        if self.malformed || self.is_binary() {
            return Err(Error::new("the file is not UTF-8 text").hint("save it as UTF-8"));
        }
        let content = self.content;
        Ok(if content.contains('\r') {
            content.replace("\r\n", "\n").replace('\r', "\n")
        } else {
            content
        })
    }
}

/// Reads a file, and refuses one of more than `limit` bytes without reading it.
pub fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let file = fs_err::File::open(path)?;
    let size = file.metadata()?.len();
    let too_large = || too_large(limit).about(format!("`{}`", path.display()));
    if size > limit {
        return Err(too_large());
    }
    let mut bytes = Vec::with_capacity(usize::try_from(size).unwrap_or(0) + 1);
    if file.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        Err(too_large())
    } else {
        Ok(bytes)
    }
}

/// Whether a path that the user named is a folder.
pub fn is_folder(path: &Path) -> Result<bool> {
    Ok(path
        .metadata()
        .map_err(|error| Error::new(format!("cannot read `{}`: {error}", path.display())))?
        .is_dir())
}

fn too_large(limit: u64) -> Error {
    Error::new(format!(
        "it is larger than the limit of {} MiB",
        limit / MIB
    ))
    .hint("split it, or leave it out")
}

/// Reads a text file of at most 16 MiB.
pub fn read_text(path: &Path) -> Result<String> {
    Text::decode(&read(path, 16 * MIB)?)
        .into_clean()
        .map_err(|error| error.about(format!("`{}`", path.display())))
}

/// Replaces a file in one step. It keeps its mode, and a link to it stays a link.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let write = || {
        let folder = path.parent().unwrap_or(&path);
        std::fs::create_dir_all(folder)?;
        let mode = PermissionsExt::from_mode(0o666);
        let mut staged = tempfile::Builder::new()
            .prefix(STAGED_PREFIX)
            .permissions(mode)
            .tempfile_in(folder)?;
        staged.write_all(bytes)?;
        if let Ok(existing) = path.metadata() {
            staged.as_file().set_permissions(existing.permissions())?;
            // A power cut must not leave an empty file where the old one was.
            staged.as_file().sync_data()?;
        }
        staged
            .persist(&path)
            .map(drop)
            .map_err(|failure| failure.error)
    };
    write().map_err(|error| Error::from(error).about(format!("cannot write `{}`", path.display())))
}

/// Waits for an exclusive lock on a file or folder, held until the result is dropped or the process dies.
pub fn lock(path: &Path) -> Result<std::fs::File> {
    let file = fs_err::File::open(path)?.into_file();
    file.lock()?;
    Ok(file)
}

/// Whether a relative path stays under the folder that it is joined to.
pub fn stays_inside(path: impl AsRef<Path>) -> bool {
    path.as_ref()
        .components()
        .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

/// The way from the folder `from` to `to`; both are absolute and hold no `..`.
pub fn relative(from: &Path, to: &Path) -> PathBuf {
    let common = from
        .components()
        .zip(to.components())
        .take_while(|(a, b)| a == b)
        .count();
    from.components()
        .skip(common)
        .map(|_| Component::ParentDir)
        .chain(to.components().skip(common))
        .collect()
}

/// The extension in lower case, or nothing.
pub fn extension(path: impl AsRef<Path>) -> String {
    path.as_ref()
        .extension()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase()
}

pub fn home() -> Result<PathBuf> {
    etcetera::home_dir().map_err(|error| Error::new(error).hint("set `HOME`"))
}

pub fn cache_path(name: &str) -> Result<PathBuf> {
    Ok(etcetera::choose_base_strategy()
        .map_err(Error::new)?
        .cache_dir()
        .join("skills")
        .join(name))
}

/// A folder for disposable data, made if need be. `name` carries a format version.
pub fn cache(name: &str) -> Result<PathBuf> {
    let folder = cache_path(name)?;
    fs_err::create_dir_all(&folder)?;
    rustix::fs::access(&folder, rustix::fs::Access::WRITE_OK).map_err(std::io::Error::from)?;
    Ok(folder)
}
