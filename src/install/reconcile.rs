//! Comparing one locked skill with what is installed and with its source, and deciding what to do.

use super::catalog::Catalog;
use super::examined::{Examined, is_in_place};
use super::installation::{self, Form, Installation, Layout};
use super::outcome::{Outcome, State};
use super::ownership::Ownership;
use super::package::Package;
use super::plan::Plan;
use super::store::FolderId;
use super::sync::{Goal, SyncRequest};
use super::transaction::{Step, Transaction};
use super::upstream::{self, Lookup};
use crate::agent::Agent;
use crate::error::{Error, Result};
use crate::lockfile::Entry;
use crate::text;

pub(super) struct Reconciler<'a> {
    transaction: &'a Transaction<'a>,
    goal: Goal,
    /// This machine's agents, which a teammate's lock may not name.
    own_agents: Vec<String>,
    /// The user named `own_agents`, so they get every skill.
    are_agents_named: bool,
    /// One of `own_agents` is running the command.
    is_called_by_agent: bool,
}

impl<'a> Reconciler<'a> {
    pub(super) fn new(transaction: &'a Transaction<'a>, request: SyncRequest) -> Result<Self> {
        let store = transaction.inventory.store;
        let own_agents = if !request.goal.is_restore() {
            Vec::new()
        } else if request.agents.is_empty() {
            store.present_agents()
        } else {
            store.named_agents(request.agents)?
        };
        Ok(Self {
            transaction,
            goal: request.goal,
            own_agents,
            are_agents_named: !request.agents.is_empty(),
            is_called_by_agent: Agent::calling().is_some(),
        })
    }

    /// The step for a skill, unless deciding it takes its source.
    pub(super) fn without_source(&self, installation: &Installation) -> Option<Step> {
        let entry = installation.locked?;
        if entry.is_from_npm_package() {
            let reason = "it comes with an npm package";
            return Some(Step::report(installation.name, State::Skipped, reason));
        }
        let is_npms = entry.digest.is_none();
        let always_needs_source = match self.goal {
            Goal::Check | Goal::Update => true,
            // Only the source can give npm's entry a commit.
            Goal::Restore => is_npms,
            // A folder has no commit to hold it still, so it may have drifted from the lock.
            Goal::RestoreFrozen => entry.is_local(),
            Goal::CheckOffline => false,
        };
        if always_needs_source {
            return None;
        }
        let examined = self.examine(installation, entry, None);
        // npm's hash covers files that it did not install, so a mismatch is not yet an edit.
        let is_unsettled = is_npms && examined.obstacle().is_some();
        let needs_source = is_unsettled || self.needs_files(&examined);
        if needs_source && self.goal != Goal::CheckOffline {
            return None;
        }
        let step = self.keep_files(examined, entry.clone());
        Some(Step::or_failed(installation.name, step))
    }

    /// The step for a skill whose source has been fetched, or has failed to be.
    pub(super) fn with_source(
        &self,
        installation: &Installation,
        catalog: Result<&Catalog, &Error>,
    ) -> Step {
        let Some(entry) = installation.locked else {
            return Outcome::new(installation.name, State::Unlocked).into();
        };
        let compared = match catalog {
            Ok(catalog) => self.compare(installation, entry, catalog),
            Err(error) => Err(error.clone()),
        };
        let step = Step::or_failed(installation.name, compared);
        if self.goal != Goal::Restore || step.change.is_some() {
            return step;
        }
        // `install` asked the source only to pin npm's entry, and has no need of it otherwise.
        let mut examined = self.examine(installation, entry, None);
        if self.needs_files(&examined) {
            return step;
        }
        let note = "its source does not give the locked version now, so its entry was not pinned";
        examined.notes.push(note.to_owned());
        let step = self.keep_files(examined, entry.clone());
        Step::or_failed(installation.name, step)
    }

    fn compare(
        &self,
        installation: &Installation,
        entry: &Entry,
        catalog: &Catalog,
    ) -> Result<Step> {
        let name = installation.name;
        let item = match upstream::look_up(catalog, installation) {
            Lookup::Found(item) => item,
            Lookup::Broken(error) => return Err(error),
            Lookup::Gone(reason) => return Ok(Step::report(name, State::Gone, reason)),
        };
        let package = Package::read(catalog, item, installation)?;
        let examined = self.examine(installation, entry, Some(&package));
        // The files decide and not the commit, which also moves when other skills change.
        if package.is_locked_as(entry) {
            return self.with_locked_version(examined, package);
        }
        if examined.is_other_skill(item) {
            let reason = format!(
                "it has left its place in the source, and `{}` looks like another skill; \
                 `skills add` takes that one",
                item.folder()
            );
            return Ok(Step::report(name, State::Gone, reason));
        }
        if self.goal == Goal::Update {
            return self.update(examined, &package);
        }
        Ok(examined.outdated(&package).into())
    }

    /// Decides for a skill whose source still has what the lock records.
    fn with_locked_version(&self, examined: Examined, mut package: Package) -> Result<Step> {
        let mut entry = examined.entry.clone();
        if self.goal == Goal::Check {
            return self.keep_files(examined, entry);
        }
        let installed_digest = examined.current_digest();
        // npm `skills` and version 0.1 installed less than the source has.
        let is_incomplete = installed_digest.is_some_and(|digest| digest != package.digest);
        if self.goal == Goal::Update && is_incomplete && examined.is_replaceable() {
            return self.update(examined, &package);
        }
        if self.goal != Goal::Update {
            package.narrow_to(&entry);
        }
        // An entry of ours is left as it is by `install`, so that restoring never shows up in git.
        let needs_files = self.needs_files(&examined);
        let is_pinning = entry.digest.is_none() && self.goal != Goal::RestoreFrozen;
        if needs_files && (is_pinning || self.goal == Goal::Update) {
            entry = examined.entry_for(&package);
        } else if is_pinning {
            examined.pin(&mut entry, &package);
        } else if self.goal == Goal::Update {
            // The locked commit may be gone from a rewritten history, and clones would fail on it.
            package.write_origin(&mut entry);
        }
        if needs_files {
            return self.install(examined, &package, entry);
        }
        self.keep_files(examined, entry)
    }

    fn update(&self, examined: Examined, package: &Package) -> Result<Step> {
        let entry = examined.entry_for(package);
        let mut step = self.install(examined, package, entry)?;
        step.outcome.status = State::Updated;
        Ok(step)
    }

    fn install(&self, examined: Examined, package: &Package, entry: Entry) -> Result<Step> {
        let mut plan = self.plan(&examined);
        plan.notes = examined.notes;
        plan.install(package, &examined.destinations, entry)
    }

    /// Leaves every copy as it is, and makes the links that are missing.
    fn keep_files(&self, examined: Examined, entry: Entry) -> Result<Step> {
        let mut outcome = examined.local_outcome();
        if self.goal.is_check() {
            return Ok(outcome.into());
        }
        let mut plan = self.plan(&examined);
        let mut linked = Vec::new();
        for destination in &examined.destinations {
            if !examined.lacks_link(destination) {
                plan.keep(destination);
                continue;
            }
            plan.link(destination)?;
            linked.push(format!(
                "`{}`",
                examined.installation.show(destination.folder)
            ));
        }
        // An edit is the more important news.
        if plan.has_moves() && outcome.status != State::Edited {
            let reason = format!("linked at {}", text::list(linked));
            outcome = Outcome::because(&outcome.name, State::Installed, reason);
        }
        plan.notes = examined.notes;
        Ok(plan.finish(outcome, Some(entry)))
    }

    fn plan<'b>(&'b self, examined: &Examined<'b>) -> Plan<'b> {
        let mut plan = Plan::new(self.transaction, examined.installation);
        if self.are_agents_named {
            // Naming an agent takes back an earlier `remove --agent`.
            plan.declined
                .retain(|agent| !self.own_agents.contains(agent));
        }
        plan
    }

    /// Whether some place is to get files, which only the source has.
    fn needs_files(&self, examined: &Examined) -> bool {
        // Filling the other places would give agents two versions of one skill.
        if examined.obstacle().is_some() {
            return self.transaction.policy.is_forced;
        }
        examined
            .destinations
            .iter()
            .any(|destination| destination.form == Form::Files && !is_in_place(destination))
    }

    fn examine<'b>(
        &self,
        installation: &'b Installation<'b>,
        entry: &'b Entry,
        package: Option<&Package>,
    ) -> Examined<'b> {
        let layout = installation.layout();
        let mut examined = Examined {
            installation,
            entry,
            destinations: installation.examine(&layout, package),
            notes: Vec::new(),
        };
        let extra = self.places_for_own_agents(installation, entry, &layout);
        for destination in installation.examine(&extra, package) {
            match destination.ownership() {
                None => examined.destinations.push(destination),
                // A teammate's `install` may have made this link, and committed it.
                Some(Ownership::Borrowed) => {}
                // The lock does not ask for this place, so not even `--force` takes it.
                Some(ownership) => {
                    let note = installation.describe_leaving(destination.folder, ownership);
                    examined.notes.push(note);
                }
            }
        }
        examined
    }

    /// The places that this machine's agents need besides those of `layout`.
    fn places_for_own_agents(
        &self,
        installation: &Installation,
        entry: &Entry,
        layout: &Layout,
    ) -> Layout {
        let mut extra = Layout::new();
        // An agent that merely exists here does not overrule a choice made with `add --agent`.
        let is_wanted = self.are_agents_named
            || self.is_called_by_agent
            || installation::has_default_agents(entry);
        if !is_wanted {
            return extra;
        }
        // A link needs a canonical copy, and a team that chose copies may be unable to use links.
        let can_link = !installation.is_copied && layout.contains_key(&FolderId::CANONICAL);
        let form = if can_link { Form::Link } else { Form::Files };
        let declined = installation.declined();
        for agent in &self.own_agents {
            if let Some(id) = installation.store().folder_of(agent)
                && !layout.contains_key(&id)
                && (self.are_agents_named || !declined.contains(agent))
            {
                extra.insert(id, form);
            }
        }
        extra
    }
}
