//! `add`, `install`, `check`, `update` and `remove`: what they write, and what they never lose.

mod adding;
mod interruptions;
mod npm;
mod ownership;
mod random;
mod stored;
mod syncing;

use std::fs;
use std::os::unix::fs::symlink;

use serde_json::Value;

use crate::project::{Output, Project};

impl Project {
    /// The lock's entry for a skill, or null.
    fn locked(&self, name: &str) -> Value {
        let lock: Value = serde_json::from_str(&self.read("skills-lock.json")).unwrap();
        lock["skills"][name].clone()
    }

    /// Writes a skill that has only front matter.
    fn skill_with_keys(&self, folder: &str, keys: &str) -> &Self {
        self.write(&format!("{folder}/SKILL.md"), format!("---\n{keys}\n---\n"))
    }

    /// Commits a version of the skill `a` to a repository beside the project, and gives its URL.
    fn publish_version(&self, body: &str) -> String {
        self.skill("../up/a", "a", body).commit("../up")
    }

    fn link_to(&self, link: &str, target: &str) -> &Self {
        let link = self.path(link);
        fs::create_dir_all(link.parent().unwrap()).unwrap();
        symlink(target, link).unwrap();
        self
    }

    fn delete_folder(&self, folder: &str) -> &Self {
        fs::remove_dir_all(self.path(folder)).unwrap();
        self
    }

    fn count_entries(&self, folder: &str) -> usize {
        fs::read_dir(self.path(folder)).unwrap().count()
    }

    /// Runs a shell script in the project, which must succeed.
    fn run_script(&self, script: &str) -> Output {
        Output::of(self.program("sh").args(["-ec", script])).exits(0)
    }

    /// Runs `skills` in another folder.
    fn run_from(&self, folder: &str, line: &str) -> Output {
        let arguments: Vec<&str> = line.split(' ').collect();
        Output::of(self.command(&arguments).current_dir(self.path(folder)))
    }

    #[track_caller]
    fn assert_holds(&self, file: &str, text: &str) {
        let contents = self.read(file);
        assert!(
            contents.contains(text),
            "no `{text}` in {file}:\n{contents}"
        );
    }
}
