//! Random sequences of commands among a user's own skills, edits and links. Whatever the commands
//! answer, everything that the user wrote must still be there.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use fastrand::Rng;

use crate::project::{Project, rounds};

const STEPS_PER_ROUND: u32 = 40;

/// So few that commands and the user keep meeting at the same places.
const NAMES: [&str; 2] = ["a", "b"];
const AGENT_FOLDERS: [&str; 3] = [".agents/skills", ".claude/skills", ".windsurf/skills"];
const AGENTS: [&str; 5] = [
    "",
    " -a codex",
    " -a claude-code",
    " -a codex claude-code",
    " -a claude-code windsurf",
];

/// The project's own skills, which also serve as a source and as the target of links.
const OWN_FOLDER: &str = "own";

/// What the user wrote at a path.
#[derive(Debug, PartialEq)]
enum Work {
    File(String),
    Link(PathBuf),
}

struct Simulation {
    project: Project,
    random: Rng,
    /// By a path whose folders hold no link.
    work: BTreeMap<PathBuf, Work>,
    /// Names that were in a lock that the user threw away, and so may still be recorded.
    once_locked: BTreeSet<&'static str>,
    history: Vec<String>,
    successes: u32,
}

#[test]
fn no_file_that_we_did_not_write_is_ever_lost() {
    let mut successes = 0;
    for seed in 0..rounds(8) {
        let mut simulation = Simulation::new(seed);
        for _ in 0..STEPS_PER_ROUND {
            simulation.step();
            simulation.assert_nothing_is_lost();
        }
        successes += simulation.successes;
    }
    // A program that refused everything would lose nothing either.
    assert!(
        successes >= rounds(8),
        "only {successes} commands succeeded"
    );
}

impl Work {
    fn at(path: &Path) -> Option<Self> {
        match path.read_link() {
            Ok(target) => Some(Self::Link(target)),
            Err(_) => fs::read_to_string(path).ok().map(Self::File),
        }
    }
}

impl Simulation {
    fn new(seed: u32) -> Self {
        let mut simulation = Self {
            project: Project::new(),
            random: Rng::with_seed(seed.into()),
            work: BTreeMap::new(),
            once_locked: BTreeSet::new(),
            history: vec![format!("seed {seed}")],
            successes: 0,
        };
        simulation
            .project
            .write("../home/.claude/settings.json", "{}");
        for name in NAMES {
            simulation.project.skill(&format!("../up/{name}"), name, "");
            simulation.write_skill(&format!("{OWN_FOLDER}/{name}"), name);
        }
        simulation
    }

    fn step(&mut self) {
        let name = self.pick(&NAMES);
        let folder = self.pick(&AGENT_FOLDERS);
        let place = format!("{folder}/{name}");
        let agents = self.pick(&AGENTS);
        match self.random.u32(..20) {
            0..5 => {
                let source = self.pick(&["../up", "../up", "./own", "./.claude/skills"]);
                let mode = self.pick(&["", " --copy"]);
                self.run(&format!("add {source} -s {name}{agents}{mode}"));
            }
            5..7 => self.run("update"),
            7..9 => self.run(&format!("remove {name}{agents}")),
            9 => self.run("remove --all"),
            10..12 => self.run(&format!("install{agents}")),
            12 => self.publish(name),
            13 => self.write_equal_skill(&place, name),
            14 => self.edit(&place),
            15 => self.link_skill(&place, name),
            16 => self.link_agent_folder(folder),
            17 => self.discard_lock(),
            _ => self.discard(&place),
        }
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.random.usize(..choices.len())]
    }

    fn run(&mut self, command: &str) {
        let output = self.project.run(command);
        self.history
            .push(format!("skills {command}\n{}", output.transcript()));
        assert!(
            !output.stderr.contains("panicked"),
            "{}",
            self.history.join("\n")
        );
        if output.code == 0 && !output.stdout.is_empty() {
            self.successes += 1;
        }
    }

    fn publish(&mut self, name: &str) {
        let version = self.history.len().to_string();
        self.project.skill(&format!("../up/{name}"), name, &version);
        self.history.push(format!("publish {name}"));
    }

    /// Writes by hand just what the source has.
    fn write_skill(&mut self, folder: &str, name: &str) {
        // Behind a link that leads nowhere, the user could not write either.
        if fs::create_dir_all(self.project.path(folder)).is_err() {
            return;
        }
        let file = format!("{folder}/SKILL.md");
        let text = self.project.read(&format!("../up/{name}/SKILL.md"));
        self.project.write(&file, text);
        self.remember(&file);
    }

    fn write_equal_skill(&mut self, place: &str, name: &str) {
        // Where a deleted install is still claimed, nothing could tell an equal copy from it.
        if !self.project.has(place) && !self.is_locked(name) && !self.once_locked.contains(name) {
            self.write_skill(place, name);
        }
    }

    fn edit(&mut self, place: &str) {
        if !self.project.path(place).is_dir() {
            return;
        }
        let file = format!("{place}/{}", self.pick(&["SKILL.md", "notes/mine.md"]));
        let old = fs::read_to_string(self.project.path(&file)).unwrap_or_default();
        self.project
            .write(&file, format!("{old}edit {}\n", self.history.len()));
        self.remember(&file);
    }

    fn link_skill(&mut self, place: &str, name: &str) {
        let link = self.project.path(place);
        let target = self.project.path(OWN_FOLDER).join(name);
        if fs::create_dir_all(link.parent().unwrap()).is_ok() && symlink(target, link).is_ok() {
            self.remember(place);
        }
    }

    /// Replaces an agent's folder by a link, to the user's skills or to another agent's.
    fn link_agent_folder(&mut self, folder: &str) {
        let target = self.pick(&[OWN_FOLDER, AGENT_FOLDERS[0]]);
        if target != folder {
            self.discard(folder);
            self.project.link_to(folder, &format!("../{target}"));
            self.remember(folder);
        }
    }

    fn discard_lock(&mut self) {
        for name in NAMES {
            if self.is_locked(name) {
                self.once_locked.insert(name);
            }
        }
        self.discard("skills-lock.json");
    }

    /// The user deletes something, and so no longer wants what they wrote there.
    fn discard(&mut self, relative: &str) {
        if !self.project.has(relative) {
            return;
        }
        let path = self.real_path(relative);
        fs::remove_file(&path)
            .or_else(|_| fs::remove_dir_all(&path))
            .unwrap();
        self.work.retain(|written, _| !written.starts_with(&path));
        self.history.push(format!("delete {relative}"));
    }

    fn is_locked(&self, name: &str) -> bool {
        self.project.has("skills-lock.json") && !self.project.locked(name).is_null()
    }

    fn remember(&mut self, relative: &str) {
        let path = self.real_path(relative);
        let work = Work::at(&path).unwrap();
        self.history.push(format!("write {relative}: {work:?}"));
        self.work.insert(path, work);
    }

    fn real_path(&self, relative: &str) -> PathBuf {
        let path = self.project.path(relative);
        let folder = path.parent().unwrap().canonicalize().unwrap();
        folder.join(path.file_name().unwrap())
    }

    fn assert_nothing_is_lost(&self) {
        for (path, work) in &self.work {
            assert!(
                Work::at(path).as_ref() == Some(work),
                "{}\nlost {}",
                self.history.join("\n"),
                path.display()
            );
        }
    }
}
