//! Kills, runs at the same time, and edits saved while a command runs.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use rstest::rstest;
use serde_json::json;

use crate::project::{Output, Project, rounds};

/// Enough that a kill often lands between two of them.
const SKILL_COUNT: u32 = 40;

fn start(project: &Project, arguments: &[&str]) -> Child {
    project
        .command(arguments)
        .stdout(Stdio::null())
        .spawn()
        .unwrap()
}

fn publish_all(project: &Project, version: u32) {
    for number in 0..SKILL_COUNT {
        let folder = format!("../up/s{number}");
        project.skill(&folder, &format!("s{number}"), &version.to_string());
        project.write(&format!("{folder}/version"), version.to_string());
    }
}

/// The oldest installed version, having checked that the files of each skill agree on theirs.
fn oldest_version(project: &Project) -> u32 {
    let mut oldest = u32::MAX;
    for number in 0..SKILL_COUNT {
        let folder = format!(".claude/skills/s{number}");
        let version = project.read(&format!("{folder}/version"));
        project.assert_holds(&format!("{folder}/SKILL.md"), &format!("\n{version}\n"));
        oldest = oldest.min(version.parse().unwrap());
    }
    oldest
}

#[test]
fn a_kill_leaves_each_skill_old_or_new_and_the_next_run_finishes() {
    let project = Project::new();
    let mut random = fastrand::Rng::with_seed(7);
    let add = ["add", "../up", "-y", "-a", "claude-code", "codex"];
    let mut duration = Duration::ZERO;
    publish_all(&project, 0);
    for version in 0..rounds(15) {
        let begun = Instant::now();
        project.run_with(&add).exits(0);
        duration = duration.max(begun.elapsed());
        assert_eq!(oldest_version(&project), version);
        project.run("check --offline").exits(0);

        publish_all(&project, version + 1);
        let mut child = start(&project, &add);
        std::thread::sleep(duration.mul_f64(random.f64()));
        child.kill().unwrap();
        child.wait().unwrap();
        assert!(oldest_version(&project) >= version);
    }
}

#[test]
fn a_first_install_killed_between_its_two_renames_is_finished() {
    let project = Project::new();
    project.skill("../up/a", "a", "").run("add ../up").exits(0);
    let creation = json!({"agent": "universal", "replaces": null, "is_removal": false});
    let entry = project.locked("a");
    let journal = json!([{"name": "a", "folder": "a", "entry": entry, "moves": [creation]}]);
    project.write(".skills-journal.json", journal.to_string());
    project.run_script(
        "mv .agents/skills .agents/.skills-staging; mkdir .agents/skills; \
         rm -r skills-lock.json .agents/.skills-installed ../up",
    );
    project.run("install").exits(0).stdout_has("unchanged a");
    assert!(!project.has(".agents/.skills-staging"));
}

#[test]
fn adds_at_the_same_time_lose_nothing() {
    const NAMES: [&str; 8] = ["a", "b", "c", "d", "e", "f", "g", "h"];
    for _ in 0..rounds(2) {
        let project = Project::new();
        for name in NAMES {
            project.skill(&format!("../up/{name}"), name, "");
        }
        let url = project.commit("../up");
        let children = NAMES.map(|name| start(&project, &["add", &url, "-s", name]));
        for mut child in children {
            assert!(child.wait().unwrap().success());
        }
        let checked = project.run("check --json").exits(0);
        assert_eq!(checked.column("status"), ["unchanged"; NAMES.len()]);
    }
}

#[test]
fn an_edit_saved_while_update_waits_for_a_source_is_kept() {
    let project = Project::new();
    // Sources are fetched in the order of their addresses.
    let first = project.skill("../first/a", "a", "one").commit("../first");
    let second = project.skill("../second/b", "b", "one").commit("../second");
    project
        .run(&format!("add {first} -a claude-code codex --copy"))
        .exits(0);
    project.run(&format!("add {second}")).exits(0);
    project.skill("../first/a", "a", "two").commit("../first");
    project.skill("../second/b", "b", "two").commit("../second");

    // This git saves the edit once `a` has been staged, which is after it was looked at.
    let script = format!(
        "#!/bin/sh\ncd '{}'\n\
         if [ -d .claude/skills/.skills-staging/a ]; then echo mine > .claude/skills/a/notes.md; fi\n\
         cd \"$OLDPWD\"\nPATH=${{PATH#*:}} exec git \"$@\"\n",
        project.path("").display()
    );
    project.write("../bin/git", script);
    fs::set_permissions(project.path("../bin/git"), PermissionsExt::from_mode(0o755)).unwrap();
    let path = format!(
        "{}:{}",
        project.path("../bin").display(),
        std::env::var("PATH").unwrap()
    );
    Output::of(project.command(&["update"]).env("PATH", path))
        .exits(2)
        .stderr_has("`.claude/skills/a` changed while the command ran")
        .stdout_has("updated   b");
    project.assert_holds(".claude/skills/a/notes.md", "mine");
    // The copy that had been swapped already is put back.
    project.assert_holds(".agents/skills/a/SKILL.md", "one");
}

#[rstest]
#[case::before_the_removal(".agents/skills/a")]
#[case::just_after_it(".agents/skills/.skills-staging/a")]
fn finishing_a_killed_run_keeps_an_edit(#[case] folder: &str) {
    let project = Project::new();
    project.skill("../up/a", "a", "").run("add ../up").exits(0);
    let replaces = json!({"Folder": {"digest": project.locked("a")["digest"]}});
    let removal = json!({"agent": "universal", "replaces": replaces, "is_removal": true});
    let journal = json!([{"name": "a", "folder": "a", "entry": null, "moves": [removal]}]);
    project.write(".skills-journal.json", journal.to_string());
    project.delete_folder(".agents/skills/a");
    project.skill(folder, "a", "edited");
    project.run("install").exits(0);
    project.assert_holds(".agents/skills/a/SKILL.md", "edited");
    assert!(!project.has(".skills-journal.json"));
}
