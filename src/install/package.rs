//! A skill's files as its source has them, ready to install.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde_json::Value;

use super::catalog::{Catalog, CatalogItem};
use super::contents::{Bounds, Contents};
use super::digest::{self, Checksums};
use super::installation::Installation;
use super::npm;
use crate::error::Result;
use crate::lockfile::Entry;
use crate::registry::Scope;

pub(super) struct Package<'a> {
    pub catalog: &'a Catalog,
    pub item: &'a CatalogItem,
    pub contents: Contents,
    /// The hash that npm `skills` would lock.
    pub hash: String,
    pub digest: String,
    pub files: Checksums,
}

impl<'a> Package<'a> {
    pub(super) fn read(
        catalog: &'a Catalog,
        item: &'a CatalogItem,
        installation: &Installation,
    ) -> Result<Self> {
        let folder = item.skill.location.folder();
        let bounds = Bounds {
            root: &catalog.fetched.root,
            destinations: &destinations_inside(&folder, installation),
        };
        let mut contents = Contents::of_source(&folder, bounds)?;
        contents.left_out.extend(catalog.fetched.left_out(&folder));
        Ok(Self {
            catalog,
            item,
            hash: npm::folder_hash(&contents),
            digest: contents.digest(),
            files: contents.checksums(),
            contents,
        })
    }

    /// Whether this is the version that an entry records.
    pub(super) fn is_locked_as(&self, entry: &Entry) -> bool {
        if let Some(digest) = &entry.digest {
            return self.has_digest(digest) || self.has_digest_without_metadata(digest);
        }
        // For a site, npm's hash is of the installed files or is empty, and the index's digest is
        // what it compares.
        if entry.well_known_digest.is_some() && entry.well_known_digest == self.site_digest() {
            return true;
        }
        npm::is_locked_source(&self.contents, entry)
    }

    /// Whether we or npm `skills` would install this package as files with that digest.
    pub(super) fn installs_as(&self, digest: &str) -> bool {
        self.digest == digest || self.contents.digest_without_metadata() == digest
    }

    /// Leaves out each `metadata.json` if the lock's digest does, as npm `skills` and version 0.1
    /// left them out.
    pub(super) fn narrow_to(&mut self, entry: &Entry) {
        let Some(digest) = &entry.digest else {
            return;
        };
        if self.has_digest(digest) || !self.has_digest_without_metadata(digest) {
            return;
        }
        let files = &mut self.contents.files;
        for file in files.extract_if(.., |file| file.is_npm_metadata()) {
            self.contents.left_out.push(format!(
                "left out `{}`, as the locked version does; `skills update` brings it",
                file.path.display()
            ));
        }
        self.digest = self.contents.digest();
        self.files = self.contents.checksums();
    }

    /// Makes an entry say where in its source this package was found.
    pub(super) fn write_origin(&self, entry: &mut Entry) {
        let commit = &self.catalog.fetched.commit;
        // npm `skills` keeps a path for git sources alone. Others need one only to tell skills of
        // one name apart.
        let has_namesake = self.catalog.named(self.item.name()).len() > 1;
        if commit.is_some() || has_namesake || entry.skill_path.is_some() {
            let path = self.item.path.to_string_lossy();
            entry.skill_path = Some(path.into_owned());
        }
        entry.commit.clone_from(commit);
        entry.well_known_digest = self.site_digest();
    }

    /// Makes an entry describe this package.
    pub(super) fn write_entry(&self, entry: &mut Entry, scope: Scope) {
        self.write_origin(entry);
        if scope == Scope::Global {
            // Only a user's lock has times, since a project's is committed.
            if entry.digest.as_ref() != Some(&self.digest) {
                write_times(entry);
            }
            entry.skill_folder_hash = Some(self.hash.clone());
        } else {
            entry.computed_hash = Some(self.hash.clone());
        }
        entry.digest = Some(self.digest.clone());
    }

    fn has_digest(&self, digest: &str) -> bool {
        self.digest == digest || digest::matches(&self.contents.files, digest)
    }

    fn has_digest_without_metadata(&self, digest: &str) -> bool {
        let files = self
            .contents
            .files
            .iter()
            .filter(|file| !file.is_npm_metadata());
        digest::matches(files, digest)
    }

    /// The digest that a site's index gives for the skill.
    fn site_digest(&self) -> Option<String> {
        let digests = &self.catalog.fetched.digests;
        // An archive may hold its skill in a folder of its own.
        let folder = self.item.skill.location.folder();
        folder
            .ancestors()
            .find_map(|folder| digests.get(folder))
            .cloned()
    }
}

/// What installing writes under `folder`, when the skill's own folder holds the project.
fn destinations_inside(folder: &Path, installation: &Installation) -> Vec<PathBuf> {
    let store = installation.store();
    if !store.base.starts_with(folder) {
        return Vec::new();
    }
    let mut destinations = vec![store.lock_path.clone()];
    for id in store.folder_ids() {
        // A plain `skills` may hold part of the skill, so only our own place in it is left out.
        if store.is_for_installs(id) {
            destinations.push(store.folder(id).named_path.clone());
        }
        destinations.push(installation.path(id));
    }
    destinations
}

fn write_times(entry: &mut Entry) {
    let now = humantime::format_rfc3339_millis(SystemTime::now());
    let now = Value::from(now.to_string());
    // These are npm's keys, and an update keeps the first of them.
    entry.other.entry("installedAt").or_insert(now.clone());
    entry.other.insert("updatedAt".into(), now);
}
