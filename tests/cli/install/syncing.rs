//! `install`, `check` and `update`, as sources and teammates change things.

use std::fs;
use std::path::Path;

use crate::project::{Output, Project};

const INSTALLED: &str = ".agents/skills/a/SKILL.md";

#[test]
fn install_restores_the_locked_commit_offline_and_update_moves_on() {
    let project = Project::new();
    let url = project.publish_version("one");
    project
        .run(&format!("add {url} -a claude-code codex"))
        .exits(0);
    let target = fs::read_link(project.path(".claude/skills/a")).unwrap();
    assert_eq!(target, Path::new("../../.agents/skills/a"));
    project.publish_version("two");
    let lock = project.read("skills-lock.json");
    insta::assert_snapshot!(project.run("check").transcript(), @r"
    exit code: 1
    --- stdout
    outdated  a: its source differs from the lock; `skills update` takes the new version
              ~ SKILL.md
    --- stderr
    ");

    project.run_script("mv ../up ../away; rm -r .agents .claude");
    project.run("install --frozen").exits(0);
    project.assert_holds(".claude/skills/a/SKILL.md", "one");
    assert_eq!(project.read("skills-lock.json"), lock);

    project.run_script("mv ../away ../up");
    project.run("update").exits(0).stdout_has("updated   a");
    project.assert_holds(".claude/skills/a/SKILL.md", "two");
    project.run("remove a -a claude-code").exits(0);
    assert!(!project.has(".claude/skills/a") && project.has(INSTALLED));
    project.run("check").exits(0);
}

#[test]
fn a_pulled_lock_is_followed_without_the_cache_and_under_a_new_name() {
    let project = Project::new();
    project.skill("../up/dropped", "dropped", "");
    let url = project.publish_version("one");
    project.run(&format!("add {url} -y")).exits(0);
    project.publish_version("two");
    let teammate = Project::new();
    teammate.run(&format!("add {url} -s a")).exits(0);
    project.write("skills-lock.json", teammate.read("skills-lock.json"));
    project.run_script("rm -rf ../home/.cache; cp -a ../project ../renamed");

    let installed = project.run_from("../renamed", "install --json").exits(0);
    assert_eq!(installed.column("status"), ["installed", "unlocked"]);
    project.assert_holds(&format!("../renamed/{INSTALLED}"), "two");
    project.run_from("../renamed", "remove dropped").exits(0);
    project.run_from("../renamed", "check").exits(0);
}

#[test]
fn a_clone_with_other_line_ends_owns_its_committed_skills() {
    let project = Project::new();
    project.write("../up/a/gbk.cpp", b"// \xd6\xd0\xce\xc4\nint x;\n");
    let url = project.publish_version("one");
    project.run(&format!("add {url}")).exits(0);
    project.commit(".");
    project.run_script("git -c core.autocrlf=true clone -q . ../clone");
    assert!(!project.has("../clone/.agents/.skills-installed"));
    project.assert_holds(&format!("../clone/{INSTALLED}"), "\r\n");

    project.run_from("../clone", "install --frozen").exits(0);
    project.publish_version("two");
    project.run_from("../clone", "update").exits(0);
    project.run_from("../clone", "remove a").exits(0);
}

#[test]
fn install_serves_this_machines_agents_and_leaves_the_lock_alone() {
    let project = Project::new();
    project.skill("../up/a", "a", "").run("add ../up").exits(0);
    let lock = project.read("skills-lock.json");
    project.write("../home/.claude/settings.json", "{}");
    project
        .run("install")
        .exits(0)
        .stdout_has("`.claude/skills/a`");
    project.run("install -a windsurf").exits(0);
    assert!(project.has(".windsurf/skills/a/SKILL.md"));
    assert_eq!(project.read("skills-lock.json"), lock);

    project.run("remove a -a claude-code").exits(0);
    project.run("install").exits(0);
    assert!(!project.has(".claude/skills/a"));
    project.run("remove a").exits(0);
    assert!(!project.has(".windsurf/skills/a"));
}

#[test]
fn named_agents_are_joined_only_by_the_one_that_calls() {
    let project = Project::new();
    project.write("../home/.claude/settings.json", "{}");
    project
        .skill("../up/a", "a", "")
        .run("add ../up -a codex")
        .exits(0);
    project.run("install").exits(0);
    assert!(!project.has(".claude"));
    Output::of(project.command(&["install"]).env("CLAUDECODE", "1")).exits(0);
    assert!(project.has(".claude/skills/a/SKILL.md"));
}

#[test]
fn a_frozen_install_changes_nothing_if_anything_has_drifted() {
    let project = Project::new();
    project.skill("../up/a", "a", "").skill("../up/b", "b", "");
    project.run("add ../up -y").exits(0);
    project.write(".agents/skills/a/notes.md", "mine");
    project.delete_folder(".agents/skills/b");
    insta::assert_snapshot!(project.run("install --frozen").transcript(), @r"
    exit code: 1
    --- stdout
    edited    a: `.agents/skills/a` has local edits (+ notes.md); `skills install --force` restores the locked version
    missing   b: not restored, because another skill has drifted
    --- stderr
    ");
    assert!(!project.has(".agents/skills/b"));
    project.run("install --force").exits(0);
    project.run("check").exits(0);
}

#[test]
fn what_programs_drop_is_no_edit() {
    let project = Project::new();
    project
        .skill("../up/a", "a", "one")
        .run("add ../up")
        .exits(0);
    project.write(".agents/skills/a/.DS_Store", b"\0\0\0\x01Bud1");
    project.write(".agents/skills/a/__pycache__/run.pyc", "");
    project.run("install --frozen").exits(0);
    project.write(".agents/skills/a/__pycache__/notes.md", "mine");
    project
        .run("remove a")
        .exits(2)
        .stderr_has("+ __pycache__/notes.md");
}

#[test]
fn a_grown_skill_is_edited_and_stops_no_other() {
    let project = Project::new();
    project.skill("../up/a", "a", "").skill("../up/b", "b", "");
    project.run("add ../up -y").exits(0);
    let output = fs::File::create(project.path(".agents/skills/a/output")).unwrap();
    output.set_len(1 << 30).unwrap();
    project.delete_folder(".agents/skills/b");
    let checked = project.run("check --json").exits(1);
    assert_eq!(checked.column("status"), ["edited", "missing"]);
    project.run("install").exits(0).stdout_has("installed b");
    project.run("remove a").exits(2).stderr_has("`output`");
    project.run("remove a --force").exits(0);
    assert_eq!(project.count_entries(".agents/skills"), 1);
}

#[test]
fn a_skill_that_breaks_upstream_is_not_gone() {
    let project = Project::new();
    project.skill("../up/b", "b", "");
    let url = project.publish_version("one");
    project.run(&format!("add {url} -y")).exits(0);
    project.skill_with_keys("../up/a", "name: a\ndescription: \"open");
    project.commit("../up");
    project
        .run("check")
        .exits(2)
        .stderr_has("does not load")
        .stdout_has("unchanged b");
    project.delete_folder("../up/a").commit("../up");
    project.run("check").exits(1).stdout_has("gone      a");
}

#[test]
fn a_rewritten_history_is_survived_and_update_repairs_the_lock() {
    let project = Project::new();
    let url = project.publish_version("one");
    project.run(&format!("add {url}")).exits(0);
    project.run_script("rm -rf ../up/.git ../home/.cache .agents");
    project.write("../up/README.md", "squashed").commit("../up");
    project.run("install --frozen").exits(0);
    project.run("update").exits(0).stdout_has("unchanged a");
    let commit = project.read("../up/.git/refs/heads/main");
    assert_eq!(project.locked("a")["commit"], commit.trim());
}

#[test]
fn a_namesake_in_the_source_does_not_take_a_skills_place() {
    let project = Project::new();
    project.skill_with_keys("../up/cuda/k", "name: k\ndescription: For CUDA.");
    project.skill_with_keys("../up/cpu/k", "name: k\ndescription: For CPUs.");
    let url = project.commit("../up");
    project.run(&format!("add {url} -s ./cuda/k")).exits(0);
    project.delete_folder("../up/cuda").commit("../up");
    project
        .run("update")
        .exits(1)
        .stdout_has("looks like another skill");
    project.assert_holds(".agents/skills/k/SKILL.md", "CUDA");
}

#[test]
fn the_lock_is_found_from_a_package_whose_skills_are_missing() {
    let project = Project::new();
    project.skill("../up/a", "a", "").run("add ../up").exits(0);
    project.write("kernels/skills.toml", "paths = [\"../.agents/skills\"]");
    project.run_script("git init -q; rm -r .agents");
    project.run_from("kernels", "check").exits(1);
    project.run_from("kernels", "install").exits(0);
    assert!(project.has(INSTALLED));
}

#[test]
fn the_last_skill_to_leave_a_source_is_gone() {
    let project = Project::new();
    let url = project.publish_version("one");
    project.run(&format!("add {url}")).exits(0);
    project
        .delete_folder("../up/a")
        .write("../up/README.md", "")
        .commit("../up");
    project.run("check").exits(1).stdout_has("no longer has it");
}
