//! The one routine that puts a skill from any source onto its shelves.

use super::catalog::{Catalog, Offer};
use super::contents::Contents;
use super::store::{self, Occupant};
use super::transaction::{Change, Move, Transaction};
use super::{Outcome, Placed, Policy, State};
use crate::agent::Agent;
use crate::error::{Error, Result};
use crate::lockfile::Entry;
use crate::registry::Scope;

/// A skill's files, read from its source.
pub(super) struct Package<'a> {
    offer: &'a Offer,
    pub contents: Contents,
    pub hash: String,
    pub digest: String,
}

impl<'a> Package<'a> {
    pub(super) fn read(catalog: &Catalog, offer: &'a Offer) -> Result<Self> {
        let contents = Contents::of_source(&offer.skill.location.folder(), &catalog.fetched.root)?;
        let (hash, contents) = (contents.npm_hash(), contents.installable());
        Ok(Self {
            offer,
            digest: contents.digest(),
            contents,
            hash,
        })
    }

    /// Whether it is what an entry records.
    pub(super) fn matches(&self, entry: &Entry) -> bool {
        entry
            .digest
            .as_ref()
            .map_or(entry.hash() == Some(&self.hash), |digest| {
                *digest == self.digest
            })
    }

    /// `entry`, with what it says of the files and their origin brought up to date.
    pub(super) fn record(&self, catalog: &Catalog, scope: Scope, mut entry: Entry) -> Entry {
        let (fetched, offer) = (&catalog.fetched, self.offer);
        let needs_path = fetched.commit.is_some() || catalog.named(&offer.skill.name).len() > 1;
        entry.skill_path = needs_path.then(|| offer.path.to_string_lossy().into_owned());
        entry.commit.clone_from(&fetched.commit);
        entry.well_known_digest = offer
            .skill
            .location
            .folder()
            .ancestors()
            .find_map(|folder| fetched.digests.get(folder))
            .cloned();
        if scope == Scope::Global {
            if entry.digest.as_ref() != Some(&self.digest) {
                let now =
                    humantime::format_rfc3339_millis(std::time::SystemTime::now()).to_string();
                entry
                    .other
                    .entry("installedAt")
                    .or_insert(now.clone().into());
                entry.other.insert("updatedAt".into(), now.into());
            }
            entry.skill_folder_hash = Some(self.hash.clone());
        } else {
            entry.computed_hash = Some(self.hash.clone());
        }
        Entry {
            digest: Some(self.digest.clone()),
            ..entry
        }
    }

    /// Stages the skill for every shelf of `entry`, unless that would replace something of the user's.
    pub(super) fn place(
        &self,
        transaction: &Transaction,
        name: &str,
        entry: Entry,
        policy: Policy,
    ) -> Result<(Outcome, Change)> {
        let (store, folder) = (transaction.store, store::folder_of(name, &entry)?);
        let (layout, earlier) = (
            store.layout(&entry, &folder),
            transaction.lock.skills.get(name),
        );
        let (mut moves, mut notes) = (Vec::new(), Vec::new());
        for (&shelf, link) in &layout {
            let (occupant, path) = (
                store.occupant(shelf, &folder)?,
                store.shelves[shelf].path.join(&folder),
            );
            if self.offer.skill.location.folder().starts_with(&path)
                && !matches!(occupant, Some(Occupant::Link(_)))
            {
                return Err(Error::new(format!(
                    "`{}` is the source itself",
                    store.show(shelf, &folder)
                ))
                .hint("choose other agents, or move the source"));
            }
            match (&occupant, link) {
                (Some(Occupant::Link(target)), Some(wanted)) if target == wanted => continue,
                (Some(Occupant::Folder { digest, .. }), None)
                    if *digest == self.digest && (earlier.is_some() || store.is_public(shelf)) =>
                {
                    continue;
                }
                (Some(occupant), _)
                    if !policy.is_forced
                        && !store.is_untouched(shelf, &folder, occupant, earlier) =>
                {
                    return Err(refusal(&store.show(shelf, &folder), earlier));
                }
                (Some(Occupant::Folder { .. }), None) => {
                    notes = self.contents.changes_from(&Contents::of_installed(&path)?);
                }
                _ => {}
            }
            moves.push((shelf, link, occupant));
        }
        moves.iter().try_for_each(|(shelf, link, _)| {
            transaction.stage(*shelf, &folder, link.as_deref(), &self.contents)
        })?;
        let moves = moves
            .into_iter()
            .map(|(shelf, _, replaces)| Move {
                agent: store.shelves[shelf].agent.id.into(),
                replaces,
                is_removal: false,
            })
            .collect();

        notes.extend(self.contents.stray_links.iter().map(|link| {
            format!("left out the link `{link}`, which leads out of the source or nowhere")
        }));
        let mut brings = self.contents.brings();
        brings.extend(
            Some(self.offer.skill.values("allowed-tools"))
                .filter(|tools| !tools.is_empty())
                .map(|tools| format!("pre-approved tools: {}", tools.join(" "))),
        );
        let placed = Placed {
            source: entry.source.clone(),
            reference: entry.reference.clone(),
            commit: entry.commit.clone(),
            hash: self.hash.clone(),
            path: store.shelves[layout.keys().next().copied().unwrap_or(0)]
                .path
                .join(&folder),
            scope: store.scope,
            agents: entry
                .agents
                .iter()
                .filter_map(|id| Some(Agent::find(id).ok()?.name))
                .collect(),
            mode: if layout.values().any(Option::is_some) {
                "symlink"
            } else {
                "copy"
            },
            security: (),
            brings,
        };
        let outcome = Outcome {
            placed: Some(placed),
            notes,
            ..Outcome::new(name, State::Installed)
        };
        Ok((
            outcome,
            Change {
                name: name.to_owned(),
                folder,
                entry: Some(entry),
                moves,
            },
        ))
    }
}

pub(super) fn refusal(path: &str, entry: Option<&Entry>) -> Error {
    let problem = match entry {
        None => "is not in the lock file, and may be written by hand",
        Some(Entry { digest: None, .. }) => "may have been edited",
        Some(_) => "has local edits",
    };
    Error::new(format!("`{path}` {problem}, so it was left as it is"))
        .hint("move it away, or pass `--force` to lose it")
}
