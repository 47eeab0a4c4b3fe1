//! Unpacking a zip, a tar or a lone `SKILL.md`, each possibly gzipped.
//!
//! They are told apart by content, because a URL such as `/get?id=7` has no extension.

use std::io::{self, Cursor, Read};
use std::path::{Component, Path, PathBuf};

use flate2::read::MultiGzDecoder;
use tar::EntryType;
use zip::ZipArchive;

use super::destination::{self, Destination, Mode, Omission};
use super::links::{self, Links};
use crate::error::{Error, Result};
use crate::fs::{self, MIB};
use crate::skill;

/// An archive is held in memory, because a zip's directory is at its end.
pub(super) const SIZE_LIMIT: u64 = 128 * MIB;

/// The size of the largest skill that can be installed.
const UNPACKED_LIMIT: u64 = 512 * MIB;

/// Empty files cost nothing to pack, so the size alone would not bound the time.
const ENTRY_LIMIT: usize = 100_000;

/// A tar's first header, which is enough to tell every format.
const HEAD_LENGTH: usize = 512;

/// Where macOS puts the resource forks of a zip's files.
const MACOS_FOLDER: &str = "__MACOSX";

#[derive(Clone, Copy)]
enum Format {
    Gzip,
    Zip,
    Tar,
    SkillFile,
}

enum Kind {
    File(Mode),
    Folder,
    /// With its target as it is written.
    Link(PathBuf),
    Special,
}

/// Unpacks into `folder`, a path in the destination.
pub(super) fn unpack(bytes: &[u8], destination: &Destination, folder: &Path) -> Result<()> {
    let mut unpacker = Unpacker {
        destination,
        folder,
        links: Links::default(),
        room: UNPACKED_LIMIT,
        entries: 0,
    };
    match Format::of(bytes) {
        Some(Format::Gzip) => unpacker.gzip(bytes)?,
        format => unpacker.uncompressed(bytes, format)?,
    }
    unpacker.make_links()
}

pub(super) fn is_recognised(bytes: &[u8]) -> bool {
    Format::of(bytes).is_some()
}

pub(super) fn unrecognised() -> Error {
    Error::invalid("it is neither a SKILL.md nor a zip or tar archive")
        .hint("end the URL of a git repository with `.git`")
}

impl Format {
    fn of(bytes: &[u8]) -> Option<Self> {
        let head = &bytes[..bytes.len().min(HEAD_LENGTH)];
        if head.starts_with(&[0x1F, 0x8B]) {
            return Some(Self::Gzip);
        }
        // A tar starts with a file's name, which could look like any of the others.
        if head.get(257..262) == Some(b"ustar") {
            return Some(Self::Tar);
        }
        if head.starts_with(b"PK") {
            return Some(Self::Zip);
        }
        // The front matter may follow a byte-order mark, and be in UTF-16.
        let text = fs::Text::decode(head).content;
        if text.trim_start().starts_with("---") {
            return Some(Self::SkillFile);
        }
        None
    }
}

struct Unpacker<'a> {
    destination: &'a Destination,
    folder: &'a Path,
    links: Links,
    /// The bytes that may still be written.
    room: u64,
    entries: usize,
}

impl Unpacker<'_> {
    fn gzip(&mut self, bytes: &[u8]) -> Result<()> {
        // Parallel compressors write several members, and the plain decoder stops after the first.
        // The limit also covers what the tar reader takes in by itself, such as long names.
        let mut stream = MultiGzDecoder::new(bytes).take(2 * UNPACKED_LIMIT);
        let mut bytes = Vec::new();
        stream
            .by_ref()
            .take(HEAD_LENGTH as u64)
            .read_to_end(&mut bytes)
            .map_err(damaged)?;
        let format = Format::of(&bytes);
        if let Some(Format::Tar) = format {
            return self.tar(bytes.chain(stream));
        }
        let mut rest = stream.take(SIZE_LIMIT);
        rest.read_to_end(&mut bytes).map_err(damaged)?;
        // At its limit the reader just ends, which would pass for a whole file.
        if rest.limit() == 0 {
            return Err(too_large());
        }
        self.uncompressed(&bytes, format)
    }

    fn uncompressed(&mut self, bytes: &[u8], format: Option<Format>) -> Result<()> {
        match format {
            Some(Format::Zip) => self.zip(bytes),
            Some(Format::Tar) => self.tar(bytes),
            Some(Format::SkillFile) => {
                let path = Path::new(skill::FILE_NAME);
                self.add(path, Kind::File(Mode::Plain), bytes)
            }
            // A gzip file can be made to hold itself, so only one layer is opened.
            Some(Format::Gzip) | None => Err(unrecognised()),
        }
    }

    fn zip(&mut self, bytes: &[u8]) -> Result<()> {
        let mut archive = ZipArchive::new(Cursor::new(bytes)).map_err(damaged)?;
        for index in 0..archive.len() {
            let mut entry = archive.by_index(index).map_err(damaged)?;
            let decoded = entry.name().map_err(damaged)?;
            let name = zip_name(entry.name_raw(), &decoded);
            let kind = if name.ends_with('/') {
                Kind::Folder
            } else if entry.is_symlink() {
                let target = links::read_target(&mut entry).map_err(damaged)?;
                Kind::Link(target)
            } else {
                // A zip from Windows has no permissions.
                let permissions = entry.unix_mode().unwrap_or(0);
                Kind::File(Mode::of_permissions(permissions))
            };
            self.add(Path::new(&name), kind, entry)?;
        }
        Ok(())
    }

    fn tar(&mut self, stream: impl Read) -> Result<()> {
        let mut archive = tar::Archive::new(stream);
        for entry in archive.entries().map_err(damaged)? {
            let entry = entry.map_err(damaged)?;
            let path = entry.path().map_err(damaged)?;
            let path = plain(&path);
            let kind = tar_kind(&entry, &path).map_err(damaged)?;
            self.add(&path, kind, entry)?;
        }
        Ok(())
    }

    fn add(&mut self, path: &Path, kind: Kind, contents: impl Read) -> Result<()> {
        self.entries += 1;
        if self.entries > ENTRY_LIMIT {
            return Err(too_large());
        }
        let path = plain(path);
        if path.starts_with(MACOS_FOLDER) {
            return Ok(());
        }
        match kind {
            Kind::File(mode) => {
                // A stated size can be false, so what counts is what is read.
                let contents = contents.take(self.room + 1);
                let path = self.locate(&path)?;
                let size = self.destination.write(&path, contents, mode)?;
                if size > self.room {
                    return Err(too_large());
                }
                self.room -= size;
            }
            // A folder is made with its first file, and git keeps no empty one either.
            Kind::Folder => {}
            Kind::Link(target) => self.links.insert(path, target),
            Kind::Special => {
                let path = self.locate(&path)?;
                self.destination.omit(&path, Omission::SpecialFile);
            }
        }
        Ok(())
    }

    /// Links come last, because one can lead through another that is later in the archive.
    fn make_links(&self) -> Result<()> {
        for path in self.links.paths() {
            let target = self
                .links
                .resolve(path)
                .map(|target| self.folder.join(target));
            let link = self.locate(path)?;
            self.destination.link(&link, target.as_deref())?;
        }
        Ok(())
    }

    fn locate(&self, path: &Path) -> Result<PathBuf> {
        destination::check_path(path)?;
        Ok(self.folder.join(path))
    }
}

fn tar_kind(entry: &tar::Entry<impl Read>, path: &Path) -> io::Result<Kind> {
    let header = entry.header();
    let target = entry.link_name()?.unwrap_or_default();
    let kind = match header.entry_type() {
        EntryType::Regular | EntryType::Continuous | EntryType::GNUSparse => {
            Kind::File(Mode::of_permissions(header.mode()?))
        }
        // `git archive` starts with a global header that holds the commit id.
        EntryType::Directory | EntryType::XGlobalHeader => Kind::Folder,
        EntryType::Symlink => Kind::Link(target.into_owned()),
        // A hard link names its target from the archive's root.
        EntryType::Link => {
            let folder = path.with_file_name("");
            Kind::Link(fs::relative(&folder, &plain(&target)))
        }
        _ => Kind::Special,
    };
    Ok(kind)
}

/// A zip entry's path, from its bytes and from the library's reading of them.
fn zip_name(raw: &[u8], decoded: &str) -> String {
    let raw_segments = raw.split(|byte| *byte == b'/');
    let mut segments = Vec::new();
    // Many tools write UTF-8 without the flag that says so. Each segment is judged alone, so that
    // one odd name does not move its file to a folder of another spelling.
    for (raw, decoded) in raw_segments.zip(decoded.split('/')) {
        segments.push(str::from_utf8(raw).unwrap_or(decoded));
    }
    // PowerShell's `Compress-Archive` writes backslashes.
    segments.join("/").replace('\\', "/")
}

/// The path without the `./` that `tar -c .` puts before it.
fn plain(path: &Path) -> PathBuf {
    path.components()
        .filter(|part| *part != Component::CurDir)
        .collect()
}

fn damaged(error: impl std::fmt::Display) -> Error {
    Error::invalid(format!("the archive cannot be read: {error}"))
        .hint("get it again, or unpack it yourself and add the folder")
}

fn too_large() -> Error {
    let message = format!(
        "it unpacks to more than {} MiB or {ENTRY_LIMIT} entries",
        UNPACKED_LIMIT / MIB
    );
    Error::limit(message).hint("unpack it yourself, and add the folder")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_that_is_not_utf8_stays_in_its_folder() {
        let raw = ["归/".as_bytes(), b"caf\x82.md"].concat();
        assert_eq!(zip_name(&raw, "σ╜Æ/café.md"), "归/café.md");
    }
}
