//! Our digest of a skill's files, which the lock keeps to tell an untouched copy from an edited one.
//!
//! Line ends do not count, since git changes them on checkout.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::contents::{Contents, File, FileKind};
use crate::text;

/// A checksum for each file, by its path. It serves to name what changed, and proves nothing.
pub(super) type Checksums = BTreeMap<String, u32>;

impl Contents {
    pub(super) fn digest(&self) -> String {
        digest(self.proper_files(), with_unix_line_ends)
    }

    /// The digest that the skill would have without the files that npm `skills` does not install.
    pub(super) fn digest_without_metadata(&self) -> String {
        let files = self.proper_files().filter(|file| !file.is_npm_metadata());
        digest(files, with_unix_line_ends)
    }

    pub(super) fn checksums(&self) -> Checksums {
        let mut checksums = Checksums::new();
        for file in self.proper_files() {
            let path = file.path.to_string_lossy().into_owned();
            checksums.insert(path, checksum(file));
        }
        checksums
    }
}

fn checksum(file: &File) -> u32 {
    let mut checksum = flate2::Crc::new();
    // The digest counts this bit, so a file whose mode changed must be named too.
    checksum.update(&[u8::from(file.is_executable)]);
    checksum.update(&with_unix_line_ends(&file.bytes));
    checksum.sum()
}

/// Whether these files have a digest that a lock holds, whichever version wrote it.
pub(super) fn matches<'a>(files: impl IntoIterator<Item = &'a File>, expected: &str) -> bool {
    let mut files: Vec<&File> = files
        .into_iter()
        .filter(|file| file.kind != FileKind::Bytecode)
        .collect();
    // Version 0.1 counted a browser's settings that came with the source, and converted only UTF-8.
    if digest(files.clone(), with_unix_line_ends_if_utf8) == expected {
        return true;
    }
    files.retain(|file| !file.is_incidental());
    digest(files.clone(), with_unix_line_ends) == expected
        || digest(files, with_unix_line_ends_if_utf8) == expected
}

fn digest<'a>(
    files: impl IntoIterator<Item = &'a File>,
    normalize: fn(&[u8]) -> Cow<[u8]>,
) -> String {
    let parts = files.into_iter().flat_map(|file| {
        let bytes = normalize(&file.bytes);
        // With the length in front, no file's bytes can pass for the start of the next file.
        let header = format!(
            "{}\0{}\0{}\0",
            file.path.display(),
            u8::from(file.is_executable),
            bytes.len()
        );
        [Cow::Owned(header.into_bytes()), bytes]
    });
    format!("sha256:{}", text::sha256(parts))
}

fn with_unix_line_ends(bytes: &[u8]) -> Cow<'_, [u8]> {
    // Git converts text in any encoding, and takes a zero byte as the mark of a binary file.
    if memchr::memchr(0, bytes).is_none() {
        return remove_carriage_returns(bytes);
    }
    with_unix_line_ends_if_utf8(bytes)
}

fn with_unix_line_ends_if_utf8(bytes: &[u8]) -> Cow<'_, [u8]> {
    if str::from_utf8(bytes).is_ok() {
        return remove_carriage_returns(bytes);
    }
    Cow::Borrowed(bytes)
}

fn remove_carriage_returns(bytes: &[u8]) -> Cow<'_, [u8]> {
    if memchr::memchr(b'\r', bytes).is_none() {
        return Cow::Borrowed(bytes);
    }
    let mut converted = Vec::with_capacity(bytes.len());
    let mut start = 0;
    for position in memchr::memmem::find_iter(bytes, b"\r\n") {
        converted.extend_from_slice(&bytes[start..position]);
        start = position + 1;
    }
    converted.extend_from_slice(&bytes[start..]);
    Cow::Owned(converted)
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::utf8(b"a\r\nb\r\n", b"a\nb\n")]
    #[case::gbk(b"\xd6\xd0\r\n", b"\xd6\xd0\n")]
    #[case::lone_return(b"a\rb", b"a\rb")]
    #[case::binary(b"\x89\0\r\n", b"\x89\0\r\n")]
    fn only_text_has_its_line_ends_converted(#[case] bytes: &[u8], #[case] expected: &[u8]) {
        assert_eq!(with_unix_line_ends(bytes), expected);
    }
}
