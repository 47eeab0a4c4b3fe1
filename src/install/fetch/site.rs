//! The index of skills that a site can publish under `/.well-known`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Deserialize;
use serde_json::Value;
use url::Url;

use super::destination::{self, Destination, Mode};
use super::http::{self, Cause, Client, Download, Failure};
use super::{archive, skipped_skill};
use crate::diagnostic::Diagnostic;
use crate::error::{Error, ErrorKind, Result};
use crate::skill::{self, Location, Skill};
use crate::source::{Address, WellKnownPath};
use crate::{fs, text};

const SCHEMA: &str = "https://schemas.agentskills.io/discovery/0.2.0/schema.json";
const INDEX_FILE: &str = "index.json";

/// Each skill and each listed file is a request, so the index's size alone would not bound the
/// time.
const REQUEST_LIMIT: usize = 20_000;

const TELL_THE_OWNER: &str = "tell the site's owner";

pub(super) enum Search {
    Found(Index),
    Absent,
    /// There may be an index, and this is why it could not be had.
    Failed(Error),
}

pub(super) struct Index {
    url: Url,
    entries: BTreeMap<String, Listed>,
    skipped: Vec<Diagnostic>,
}

/// What was taken from an index.
pub(super) struct Skills {
    pub digests: BTreeMap<PathBuf, String>,
    pub skipped: Vec<Diagnostic>,
}

/// What became of one entry.
enum Outcome {
    /// With the digest for the lock.
    Downloaded(String),
    Skipped(Error),
}

#[derive(Deserialize)]
struct Document {
    #[serde(rename = "$schema")]
    schema: Option<String>,
    /// Read one by one, so that a bad entry costs only itself.
    skills: Vec<Value>,
}

#[derive(Deserialize)]
struct Listed {
    name: String,
    #[serde(rename = "type")]
    kind: Option<String>,
    url: Option<String>,
    digest: Option<String>,
    /// The first draft lists files instead of a URL. Its digest takes them in order.
    #[serde(default)]
    files: BTreeSet<String>,
}

/// Looks for the index that `url` means. Fails only if the host cannot be reached.
pub(super) fn find_index(client: &Client, url: &Url, names: &[String]) -> Result<Search> {
    let path = WellKnownPath::of(url);
    let mut search = Search::Absent;
    for folder in path.folders() {
        let mut index_url = url.clone();
        // The query stays, since it may hold a token.
        index_url.set_path(&format!("{folder}/{INDEX_FILE}"));
        let error = match client.get(&index_url) {
            Ok(download) => match Index::parse(download) {
                Ok(Some(index)) => return Ok(index.select(url, path.item, names)),
                Ok(None) => continue,
                Err(error) => error,
            },
            Err(failure) => match failure.cause {
                Cause::Absent => continue,
                Cause::Denied => failure.error,
                // The older index may be stale, and must not stand in for one that is only busy.
                Cause::Busy { .. } => return Ok(Search::Failed(failure.error)),
                // Every further request to this host would end the same way.
                Cause::Stalled | Cause::Other => return Err(failure.error),
            },
        };
        // The first failure is the one to report, as it is of the likelier place.
        if let Search::Absent = search {
            search = Search::Failed(error);
        }
    }
    Ok(search)
}

impl Index {
    /// Gives nothing for a download that is not meant as an index.
    fn parse(download: Download) -> Result<Option<Self>> {
        let text = fs::Text::decode(&download.bytes).content;
        // Single-page sites answer every path with their front page.
        if !text.trim_start().starts_with('{') {
            return Ok(None);
        }
        let mut index = Self {
            url: download.url,
            entries: BTreeMap::new(),
            skipped: Vec::new(),
        };
        if let Err(error) = index.read_entries(&text) {
            let address = Address::from(index.url);
            return Err(error.about(format!("the index `{address}`")));
        }
        Ok(Some(index))
    }

    fn read_entries(&mut self, text: &str) -> Result<()> {
        let document: Document = serde_json::from_str(text).map_err(sites_fault)?;
        // The specification forbids reading an index of a schema that one does not know.
        if let Some(schema) = &document.schema
            && schema != SCHEMA
        {
            return Err(unknown("schema", schema));
        }
        let mut requests = 0;
        for (position, value) in document.skills.iter().enumerate() {
            match self.check_entry(value) {
                Ok(listed) => {
                    requests += listed.files.len().max(1);
                    self.entries.insert(listed.name.clone(), listed);
                }
                Err(error) => {
                    let name = match value["name"].as_str() {
                        Some(name) => name.to_owned(),
                        None => format!("entry {}", position + 1),
                    };
                    let error = error.about("its entry in the index");
                    self.skipped.push(skipped_skill(Path::new(&name), error));
                }
            }
        }
        if requests > REQUEST_LIMIT {
            return Err(
                Error::limit(format!("it lists more than {REQUEST_LIMIT} files"))
                    .hint("add a skill's archive by its own URL"),
            );
        }
        Ok(())
    }

    fn check_entry(&self, value: &Value) -> Result<Listed> {
        let listed = Listed::deserialize(value).map_err(sites_fault)?;
        // The name becomes a folder's.
        if !skill::is_standard_name(&listed.name) {
            return Err(sites_fault(
                "a name is lower-case letters, digits and hyphens",
            ));
        }
        if self.entries.contains_key(&listed.name) {
            return Err(sites_fault("an earlier one has the same name"));
        }
        if let Some(kind) = &listed.kind
            && !matches!(kind.as_str(), "skill-md" | "archive")
        {
            return Err(unknown("type", kind));
        }
        match (&listed.url, &listed.digest) {
            (Some(_), None) => Err(sites_fault("it has no `digest`")),
            (None, _) if listed.files.is_empty() => Err(sites_fault("it has no `url`")),
            _ => Ok(listed),
        }
    }

    /// Narrows the index to the skill that `url` names, if it names one. `item` is the first
    /// segment of its path from the index's folder.
    fn select(mut self, url: &Url, item: &str, names: &[String]) -> Search {
        if item.is_empty() || item == INDEX_FILE {
            return Search::Found(self);
        }
        let linked = self
            .entries
            .values()
            .find(|listed| self.links_to(listed, url));
        let name = match linked {
            Some(listed) => listed.name.clone(),
            None => item.to_owned(),
        };
        let is_skipped = self
            .skipped
            .iter()
            .any(|problem| problem.path.starts_with(&name));
        // The file may be there without being listed.
        if !self.entries.contains_key(&name) && !is_skipped {
            return Search::Absent;
        }
        // Names choose by themselves, and the other entries are needed for what those require.
        if names.is_empty() {
            self.entries.retain(|listed, _| *listed == name);
            self.skipped
                .retain(|problem| problem.path.starts_with(&name));
        }
        Search::Found(self)
    }

    fn links_to(&self, listed: &Listed, url: &Url) -> bool {
        let Some(link) = &listed.url else {
            return false;
        };
        self.url
            .join(link)
            .is_ok_and(|own| own.path() == url.path())
    }

    /// Downloads the named skills with those that they require, or all of them.
    pub(super) fn download(
        mut self,
        client: &Client,
        names: &[String],
        destination: &Destination,
    ) -> Result<Skills> {
        // The names in an index are in lower case, and `--skill` takes any.
        let mut wanted: Vec<String> = names.iter().map(|name| name.to_lowercase()).collect();
        // A name that is not listed may be `*`, or one that only a skill's front matter has.
        let are_listed = wanted.iter().all(|name| self.entries.contains_key(name));
        if wanted.is_empty() || !are_listed {
            wanted = self.entries.keys().cloned().collect();
        }
        let mut digests = BTreeMap::new();
        while !wanted.is_empty() {
            // Taking entries out as they are downloaded ends a circle of requirements.
            let batch: Vec<Listed> = wanted
                .drain(..)
                .filter_map(|name| self.entries.remove(&name))
                .collect();
            let outcomes: Vec<Outcome> = batch
                .par_iter()
                .map(|listed| self.download_or_skip(client, listed, destination))
                .collect::<Result<_>>()?;
            for (listed, outcome) in batch.iter().zip(outcomes) {
                let folder = Path::new(&listed.name);
                match outcome {
                    Outcome::Downloaded(digest) => {
                        let folder = destination.root().join(folder);
                        // With nothing left to download, reading each skill here would be wasted.
                        if !self.entries.is_empty() {
                            wanted.extend(required_names(&folder));
                        }
                        digests.insert(folder, digest);
                    }
                    Outcome::Skipped(reason) => {
                        let problem = skipped_skill(folder, reason);
                        self.skipped.push(problem);
                    }
                }
            }
        }
        let skipped = self.skipped;
        Ok(Skills { digests, skipped })
    }

    fn download_or_skip(
        &self,
        client: &Client,
        listed: &Listed,
        destination: &Destination,
    ) -> Result<Outcome> {
        let failure = match self.download_skill(client, listed, destination) {
            Ok(digest) => return Ok(Outcome::Downloaded(digest)),
            Err(failure) => failure,
        };
        // To skip a skill over a passing fault would make one command install different things.
        let is_passing = match failure.cause {
            Cause::Busy { .. } | Cause::Stalled => true,
            Cause::Other => failure.error.kind == ErrorKind::Io,
            Cause::Absent | Cause::Denied => false,
        };
        if is_passing {
            return Err(failure.error);
        }
        // Half a skill must not be found and installed.
        let folder = destination.root().join(&listed.name);
        if folder.exists() {
            fs_err::remove_dir_all(folder)?;
        }
        Ok(Outcome::Skipped(failure.error))
    }

    /// Gives the digest for the lock.
    fn download_skill(
        &self,
        client: &Client,
        listed: &Listed,
        destination: &Destination,
    ) -> Result<String, Failure> {
        let folder = Path::new(&listed.name);
        if let Some(link) = &listed.url {
            let url = http::join(&self.url, link)?;
            let bytes = client.get(&url)?.bytes;
            let digest = digest_of([&bytes]);
            let stated = listed.digest.as_deref().unwrap_or_default();
            if !stated.eq_ignore_ascii_case(&digest) {
                return Err(sites_fault("the download does not match its digest").into());
            }
            archive::unpack(&bytes, destination, folder)?;
            return Ok(digest);
        }
        self.download_files(client, listed, destination)
    }

    /// The same, for an entry of the first draft.
    fn download_files(
        &self,
        client: &Client,
        listed: &Listed,
        destination: &Destination,
    ) -> Result<String, Failure> {
        let folder = Path::new(&listed.name);
        let mut hashed = Vec::new();
        for file in &listed.files {
            // Before the request, or the path could name any page of the site.
            destination::check_path(Path::new(file))?;
            let mut url = http::join(&self.url, &listed.name)?;
            // Joining would read a `#` or a `?` in a file's name as the end of the path.
            if let Ok(mut segments) = url.path_segments_mut() {
                segments.extend(file.split('/'));
            }
            let bytes = client.get(&url)?.bytes;
            let path = folder.join(file);
            destination.write(&path, bytes.as_slice(), Mode::Plain)?;
            // This is the form that npm `skills` hashes.
            hashed.extend([file.clone().into_bytes(), vec![0], bytes, vec![0]]);
        }
        Ok(digest_of(hashed))
    }
}

fn digest_of(parts: impl IntoIterator<Item = impl AsRef<[u8]>>) -> String {
    format!("sha256:{}", text::sha256(parts))
}

fn unknown(what: &str, value: &str) -> Error {
    Error::invalid(format!("the {what} `{value}` is unknown")).hint("a newer `skills` may know it")
}

fn required_names(folder: &Path) -> Vec<String> {
    // A skill that does not load is reported when the whole source is read.
    let file = folder.join(skill::FILE_NAME);
    let Ok(skill) = Skill::load(Location::Disk(file)) else {
        return Vec::new();
    };
    skill
        .requirements()
        .into_iter()
        .map(|requirement| requirement.name)
        .collect()
}

fn sites_fault(fault: impl std::fmt::Display) -> Error {
    Error::invalid(fault).hint(TELL_THE_OWNER)
}
