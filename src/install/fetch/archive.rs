//! Unpacking what was downloaded: zip, tar, gzipped tar, or a lone `SKILL.md`, told apart by content.

use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};

use super::write_file;
use crate::error::{Error, Result};
use crate::fs::{self, MIB};
use crate::skill;

pub(super) const SIZE_LIMIT: u64 = 128 * MIB;
const UNPACKED_LIMIT: u64 = 512 * MIB;
const ENTRY_LIMIT: usize = 100_000;

/// Unpacks into `folder`, and gives the folder to look in: an archive's lone top folder is entered.
pub(super) fn unpack(bytes: &[u8], folder: &Path) -> Result<PathBuf> {
    let mut target = Target {
        folder,
        room: UNPACKED_LIMIT,
        entries: 0,
    };
    if bytes.starts_with(b"PK") {
        let mut archive = zip::ZipArchive::new(Cursor::new(bytes)).map_err(Error::new)?;
        for index in 0..archive.len() {
            let entry = archive.by_index(index).map_err(Error::new)?;
            let path = String::from_utf8_lossy(entry.name_raw()).replace('\\', "/");
            target.add(
                path.as_ref(),
                entry.is_file() && !path.ends_with('/'),
                entry.unix_mode().unwrap_or(0),
                entry,
            )?;
        }
    } else if bytes.starts_with(&[0x1F, 0x8B]) {
        target.untar(flate2::read::GzDecoder::new(bytes))?;
    } else if bytes.get(257..262) == Some(b"ustar") {
        target.untar(bytes)?;
    } else if fs::Text::decode(bytes)
        .content
        .trim_start()
        .starts_with("---")
    {
        write_file(folder, skill::FILE_NAME.as_ref(), bytes, false)?;
    } else {
        return Err(
            Error::new("it is neither a SKILL.md nor a zip or tar archive")
                .hint("end the URL of a git repository with `.git`"),
        );
    }
    let top: Vec<_> = fs_err::read_dir(folder)?
        .flatten()
        .map(|entry| entry.path())
        .collect();
    Ok(
        if let [only] = &top[..]
            && only.is_dir()
        {
            only.clone()
        } else {
            folder.to_owned()
        },
    )
}

struct Target<'a> {
    folder: &'a Path,
    room: u64,
    entries: usize,
}

impl Target<'_> {
    fn untar(&mut self, stream: impl Read) -> Result<()> {
        for entry in tar::Archive::new(stream.take(2 * UNPACKED_LIMIT)).entries()? {
            let entry = entry?;
            let path = entry.path()?.into_owned();
            self.add(
                &path,
                entry.header().entry_type().is_file(),
                entry.header().mode()?,
                entry,
            )?;
        }
        Ok(())
    }

    /// Only plain files are written, so there is no link for a later path to go through.
    fn add(&mut self, path: &Path, is_file: bool, mode: u32, contents: impl Read) -> Result<()> {
        let mut bytes = Vec::new();
        let size = contents.take(self.room + 1).read_to_end(&mut bytes)? as u64;
        self.entries += 1;
        if size > self.room || self.entries > ENTRY_LIMIT {
            let problem = format!(
                "it unpacks to more than {} MiB or {ENTRY_LIMIT} entries",
                UNPACKED_LIMIT / MIB
            );
            return Err(Error::new(problem).hint("unpack it yourself, and add the folder"));
        }
        self.room -= size;
        if is_file && !path.starts_with("__MACOSX") {
            write_file(self.folder, path, &bytes, mode & 0o100 != 0)
        } else {
            Ok(())
        }
    }
}
