//! Ruling a skill out by a glance at its file, for a lookup among thousands with no index.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use memchr::memmem;

use super::Location;

/// One page of the disk, which holds nearly any front matter.
const GLANCE: usize = 4096;

/// Whether `name` or `name@version` could mean the skill, in any case. It errs only towards yes.
pub fn may_be_named(location: &Location, wanted: &str) -> bool {
    // Spaces may be line breaks in the file, and a `'` may be doubled there.
    let start = wanted
        .split(['@', ' ', '\''])
        .next()
        .unwrap_or_default()
        .to_ascii_lowercase();
    match location {
        // The manifest has the name, so the time does not grow with the library.
        Location::Builtin(skill) => skill.name.starts_with(&start),
        Location::Disk(file) => front_matter_has(file, &start).unwrap_or(true),
    }
}

/// Gives `None` where it cannot tell, as for a long front matter or one in UTF-16.
fn front_matter_has(file: &Path, word: &str) -> Option<bool> {
    let mut opened = File::open(file).ok()?;
    let mut buffer = [0; GLANCE];
    // A short read is harmless: with no closing dashes in it, the skill is loaded in full.
    let length = opened.read(&mut buffer).ok()?;
    let opening = memmem::find(&buffer[..length], b"---")?;
    let rest = &mut buffer[opening..length];
    // The body is left out, since it may mention any other skill by name.
    let closing = memmem::find(rest, b"\n---")?;
    let front_matter = &mut rest[..closing];
    // An escape can spell any letter.
    if front_matter.contains(&b'\\') {
        return None;
    }
    front_matter.make_ascii_lowercase();
    Some(memmem::find(front_matter, word.as_bytes()).is_some())
}
