//! The places under `/.well-known` where a site publishes skills.

use url::Url;

const WELL_KNOWN: &str = "/.well-known/";

/// The folder's present name, then the first draft's.
const FOLDERS: [&str; 2] = ["agent-skills", "skills"];

/// A URL's path, read as `SITE/.well-known/FOLDER/ITEM/...`. The parts that it lacks are empty.
#[derive(Default)]
pub(crate) struct WellKnownPath<'a> {
    site: &'a str,
    folder: &'a str,
    /// The index, or a skill's folder or archive.
    pub item: &'a str,
}

impl<'a> WellKnownPath<'a> {
    pub(crate) fn of(url: &'a Url) -> Self {
        let Some((site, rest)) = url.path().split_once(WELL_KNOWN) else {
            return Self {
                site: url.path().trim_end_matches('/'),
                ..Self::default()
            };
        };
        let mut segments = rest.split('/');
        Self {
            site,
            folder: segments.next().unwrap_or_default(),
            item: segments.next().unwrap_or_default(),
        }
    }

    /// The paths of the folders that may hold the index, the likelier first.
    pub(crate) fn folders(&self) -> [String; 2] {
        let mut folders = FOLDERS;
        // A site can have both, with different skills.
        folders.sort_by_key(|folder| *folder != self.folder);
        folders.map(|folder| format!("{}{WELL_KNOWN}{folder}", self.site))
    }
}
