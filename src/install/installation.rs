//! Which agent folders hold one skill, and in what form.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::folder_name;
use super::inventory::Inventory;
use super::ownership::Fingerprint;
use super::record::Recorded;
use super::store::{FolderId, Store};
use crate::agent::UNIVERSAL;
use crate::error::Result;
use crate::lockfile::Entry;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Form {
    Files,
    /// A link to the files in the canonical folder.
    Link,
}

/// The form that a skill takes in each agent folder that has it.
pub(super) type Layout = BTreeMap<FolderId, Form>;

/// One skill in a store, as it was before the command.
pub(super) struct Installation<'a> {
    pub inventory: &'a Inventory<'a>,
    pub name: &'a str,
    pub folder_name: String,
    pub locked: Option<&'a Entry>,
    /// The lock's agents, or for an entry of npm's, those in whose folders the skill is found.
    pub agents: Vec<String>,
    pub is_copied: bool,
    /// npm's entry fits several equal folders, and any but one of them may be the user's own.
    pub is_ambiguous: bool,
    /// The places that the lock claims.
    pub locked_layout: Layout,
}

impl<'a> Installation<'a> {
    pub(super) fn locked(
        inventory: &'a Inventory<'a>,
        name: &'a str,
        entry: &'a Entry,
    ) -> Result<Self> {
        let folder = folder_name::of_entry(name, entry)?;
        let mut installation = Self {
            locked: Some(entry),
            agents: entry.agents.clone(),
            is_copied: entry.copy,
            ..Self::unlocked(inventory, name, folder)
        };
        if entry.agents.is_empty() {
            installation.infer_agents();
        }
        installation.locked_layout = layout_for(
            inventory.store,
            &installation.agents,
            installation.is_copied,
        );
        Ok(installation)
    }

    pub(super) fn unlocked(
        inventory: &'a Inventory<'a>,
        name: &'a str,
        folder_name: String,
    ) -> Self {
        Self {
            inventory,
            name,
            folder_name,
            locked: None,
            agents: Vec::new(),
            is_copied: false,
            is_ambiguous: false,
            locked_layout: Layout::new(),
        }
    }

    pub(super) fn store(&self) -> &'a Store {
        self.inventory.store
    }

    /// The path of the skill in an agent folder.
    pub(super) fn path(&self, id: FolderId) -> PathBuf {
        self.store().skill_path(id, &self.folder_name)
    }

    /// The same, for a message.
    pub(super) fn show(&self, id: FolderId) -> String {
        let path = self.path(id);
        self.store().shorten(&path).display().to_string()
    }

    /// This machine's record of the skill's copy in an agent folder.
    pub(super) fn recorded(&self, id: FolderId) -> Option<&'a Recorded> {
        // npm gives many names one folder, so the folder's name alone is not enough.
        self.inventory
            .recorded(id, &self.folder_name)
            .filter(|recorded| recorded.name == self.name)
    }

    /// Our digest of the locked version, which npm's entries lack.
    pub(super) fn locked_digest(&self) -> Option<&'a str> {
        self.locked?.digest.as_deref()
    }

    /// The folder or archive that the skill was added from, if that is local and still there.
    pub(super) fn local_source(&self) -> Option<PathBuf> {
        let entry = self.locked?;
        if !entry.is_local() {
            return None;
        }
        let source = self.store().base.join(&entry.source);
        source.canonicalize().ok()
    }

    /// Whether this machine has recorded an install for the very agents that the lock names. If
    /// so, that record is complete, and a place that it lacks was never written.
    pub(super) fn is_wholly_recorded(&self) -> bool {
        let Some(entry) = self.locked else {
            return false;
        };
        if entry.agents.is_empty() {
            return false;
        }
        let records = self.inventory.records.values();
        for record in records.chain(&self.inventory.merged_records) {
            // A pull that adds an agent may bring its committed copy, which no record here has.
            if let Some(recorded) = record.skills.get(&self.folder_name)
                && recorded.name == self.name
                && recorded.agents == entry.agents
                && recorded.is_copied == entry.copy
            {
                return true;
            }
        }
        false
    }

    /// Each copy of the skill that this machine has a record of.
    pub(super) fn recorded_copies(&self) -> impl Iterator<Item = &'a Recorded> {
        self.inventory
            .existing_folders()
            .filter_map(|id| self.recorded(id))
    }

    /// The agents that the user chose to go without the skill.
    pub(super) fn declined(&self) -> BTreeSet<String> {
        self.recorded_copies()
            .flat_map(|copy| copy.declined.clone())
            .collect()
    }

    /// Whether `target`, read from a link in the folder `id`, is the skill's canonical copy.
    pub(super) fn is_link_to_canonical(&self, id: FolderId, target: &Path) -> bool {
        self.store()
            .leads_to_canonical(id, &self.folder_name, target)
    }

    /// The target of the link that this machine made in an agent folder.
    pub(super) fn recorded_link(&self, id: FolderId) -> Option<&'a Path> {
        let agent = self.store().folder(id).agent;
        let links = &self.recorded(FolderId::CANONICAL)?.links;
        links.get(agent.id).map(Path::new)
    }

    /// Every place of the skill: those in the lock, and those made for this machine's own agents.
    pub(super) fn layout(&self) -> Layout {
        self.with_recorded_places(self.locked_layout.clone())
    }

    pub(super) fn with_recorded_places(&self, mut layout: Layout) -> Layout {
        for id in self.inventory.existing_folders() {
            let form = if self.recorded(id).is_some() {
                Form::Files
            } else if self.recorded_link(id).is_some() {
                Form::Link
            } else {
                continue;
            };
            // The lock does not ask for these places, so one that was deleted is not missed.
            if self.inventory.has(id, &self.folder_name) {
                layout.entry(id).or_insert(form);
            }
        }
        layout
    }

    /// Works out which agents npm `skills` installed for, since its lock does not say.
    fn infer_agents(&mut self) {
        let store = self.store();
        let mut links = Vec::new();
        let mut copies = Vec::new();
        for id in self.inventory.existing_folders() {
            let path = self.path(id);
            if let Ok(target) = path.read_link() {
                if self.is_link_to_canonical(id, &target) {
                    links.push(id);
                }
            } else if store.is_for_installs(id) && path.exists() {
                copies.push(id);
            }
        }
        // npm makes links to one copy, or copies alone, and never both.
        let folders = if links.is_empty() && !copies.is_empty() {
            let copies = self.equal_to_first(copies);
            self.is_copied = copies != [FolderId::CANONICAL];
            // `--copy` for two agents looks just like one copy beside an equal skill of the user's.
            self.is_ambiguous = copies.len() > 1;
            copies
        } else {
            [vec![FolderId::CANONICAL], links].concat()
        };
        for id in folders {
            self.agents.push(store.folder(id).agent.id.to_owned());
        }
    }

    /// The copies of one install are equal, so one that differs only shares the name.
    fn equal_to_first(&self, mut copies: Vec<FolderId>) -> Vec<FolderId> {
        if copies.len() > 1 {
            let first = self.fingerprint(copies[0]);
            copies.retain(|id| self.fingerprint(*id) == first);
        }
        copies
    }

    fn fingerprint(&self, id: FolderId) -> Option<Fingerprint> {
        Fingerprint::of(&self.path(id))
    }
}

/// Where a skill goes for these agents. As with npm `skills`, agents that all read one folder get
/// the files there, and others get links to the canonical folder.
pub(super) fn layout_for(store: &Store, agents: &[String], is_copied: bool) -> Layout {
    // A newer version may have written an agent that this one does not know.
    let folders: BTreeSet<FolderId> = agents
        .iter()
        .filter_map(|agent| store.folder_of(agent))
        .collect();
    let has_links = !is_copied && folders.len() > 1;
    let form = if has_links { Form::Link } else { Form::Files };
    let mut layout = Layout::new();
    for id in folders {
        layout.insert(id, form);
    }
    // With no agent that we know, the canonical folder is the one that most can read.
    if has_links || layout.is_empty() {
        layout.insert(FolderId::CANONICAL, Form::Files);
    }
    layout
}

/// Whether a lock's agents were chosen by what was present, and not named by the user.
pub(super) fn has_default_agents(entry: &Entry) -> bool {
    // npm's entries name no agents, so nobody is known to have chosen any.
    entry.agents.is_empty() || entry.agents.iter().any(|agent| agent == UNIVERSAL)
}
