//! `add`, `install`, `check`, `update` and `remove`: what they write, and what they never lose.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Stdio;
use std::time::Instant;

use serde_json::Value;

use crate::project::{Output, Project, toolchains};

fn lock(project: &Project) -> Value {
    serde_json::from_str(&project.read("skills-lock.json")).unwrap()
}

fn with_upstream() -> (Project, String) {
    let project = Project::new();
    project
        .skill("../up/a/b/c/d/e/f/g/h/deep", "deep", "one")
        .skill("../up/other", "other", "");
    let url = project.commit("../up");
    (project, url)
}

#[test]
fn a_skill_is_added_from_any_depth_and_locked_at_its_commit() {
    let (project, url) = with_upstream();
    project
        .run(&format!("add {url} --list"))
        .exits(0)
        .says("All about deep.");
    project.run(&format!("add {url}")).exits(2).says("--skill");
    project
        .run(&format!("add {url} --skill deep nope"))
        .exits(2)
        .says("no skill named `nope`");
    project
        .run(&format!("add {url} --skill deep --dry-run"))
        .exits(0);
    assert_eq!(fs::read_dir(project.path("")).unwrap().count(), 0);
    project.run(&format!("add {url} --skill deep")).exits(0);
    assert_eq!(
        fs::read_dir(project.path("")).unwrap().count(),
        2,
        "only `.agents` and the lock"
    );
    assert_eq!(
        lock(&project)["skills"]["deep"]["commit"],
        project.read("../up/.git/refs/heads/main").trim()
    );
    assert_eq!(project.run("search deep --json").column("name")[0], "deep");
}

#[test]
fn install_restores_the_locked_commit_offline_and_update_moves_on() {
    let (project, url) = with_upstream();
    project
        .run(&format!("add {url} -s deep -a claude-code codex"))
        .exits(0);
    assert_eq!(
        fs::read_link(project.path(".claude/skills/deep"))
            .unwrap()
            .to_str(),
        Some("../../.agents/skills/deep")
    );
    project
        .skill("../up/a/b/c/d/e/f/g/h/deep", "deep", "two")
        .commit("../up");
    let locked = project.read("skills-lock.json");
    project
        .run("check")
        .exits(1)
        .says("outdated  deep")
        .says("~ SKILL.md");

    fs::rename(project.path("../up"), project.path("../away")).unwrap();
    for folder in &[".agents", ".claude"] {
        fs::remove_dir_all(project.path(folder)).unwrap();
    }
    project.run("install --frozen").exits(0);
    assert!(
        project.read(".claude/skills/deep/SKILL.md").contains("one")
            && project.read("skills-lock.json") == locked
    );

    fs::rename(project.path("../away"), project.path("../up")).unwrap();
    project.run("update").exits(0).says("updated   deep");
    assert!(project.read(".claude/skills/deep/SKILL.md").contains("two"));
    project.run("remove deep -a claude-code").exits(0);
    assert!(!project.has(".claude/skills/deep") && project.has(".agents/skills/deep"));
    project.run("check").exits(0);
}

#[test]
fn edits_and_hand_written_skills_need_force() {
    let project = Project::new();
    project
        .skill("../up/a", "a", "")
        .skill("../up/b", "b", "")
        .skill(".agents/skills/b", "b", "mine")
        .skill("skills/a", "a", "the project's own");
    project
        .run("add ../up -y")
        .exits(2)
        .says("may be written by hand");
    project
        .write(".agents/skills/a/notes.md", "mine")
        .skill("../up/a", "a", "newer");
    for command in [
        "add ../up -s a",
        "update",
        "remove a",
        "remove --all",
        "remove b",
        "add ../up -s a -a openclaw",
    ] {
        project.run(command).exits(2).says("--force");
    }
    project.run("install --frozen").exits(1).says("local edits");
    assert!(
        project.has(".agents/skills/a/notes.md")
            && project.read(".agents/skills/b/SKILL.md").contains("mine")
    );
    project.run("remove --all --force").exits(0);
    assert!(
        !project.has(".agents/skills/a")
            && project.has("skills/a/SKILL.md")
            && project.has(".agents/skills/b")
    );
}

#[test]
fn a_lock_that_a_teammate_changed_is_followed() {
    let (project, url) = with_upstream();
    project.run(&format!("add {url} -y")).exits(0);
    let teammate = Project::new();
    project
        .skill("../up/other", "other", "newer")
        .commit("../up");
    teammate.run(&format!("add {url} -s other")).exits(0);
    project
        .write("skills-lock.json", teammate.read("skills-lock.json"))
        .run("install")
        .exits(0)
        .says("unlocked  deep");
    assert!(
        project
            .read(".agents/skills/other/SKILL.md")
            .contains("newer")
    );
    project.run("remove deep").exits(0);
    project
        .write(
            ".agents/skills/other/SKILL.md",
            project
                .read(".agents/skills/other/SKILL.md")
                .replace('\n', "\r\n"),
        )
        .run("check")
        .exits(0);
}

#[test]
fn a_namesake_never_takes_a_skills_place_unasked() {
    let project = Project::new();
    let skill = |folder: &str, front: &str| {
        project.write(
            &format!("{folder}/SKILL.md"),
            format!("---\n{front}\n---\n"),
        )
    };
    skill("../up/cuda/k", "name: k\ndescription: For CUDA.");
    let url = skill("../up/cpu/k", "name: k\ndescription: For CPUs.").commit("../up");
    project.run(&format!("add {url} -s ./cuda/k")).exits(0);
    fs::remove_dir_all(project.path("../up/cuda")).unwrap();
    project.commit("../up");
    project
        .run("update")
        .exits(1)
        .says("looks like another skill");
    skill("../else/k", "name: k\ndescription: Another.");
    skill("../else/top", "name: top\ndescription: Top.\nrequires: k")
        .run("add ../else -s top")
        .exits(0)
        .says("skipped   k");
    assert!(project.read(".agents/skills/k/SKILL.md").contains("CUDA"));
    project.run("remove k").exits(0).says("`top` requires `k`");
}

#[test]
fn an_agent_that_shares_a_folder_keeps_its_skill() {
    let (project, url) = with_upstream();
    project
        .write(".agents/skills/.keep", "")
        .write(".claude/.keep", "");
    symlink("../.agents/skills", project.path(".claude/skills")).unwrap();
    project
        .run(&format!("add {url} -s deep -a claude-code codex"))
        .exits(0);
    project
        .run("remove deep -a claude-code")
        .exits(0)
        .says("skipped");
    assert!(project.has(".agents/skills/deep/SKILL.md"));
}

#[test]
fn no_two_skills_share_a_folder() {
    let project = Project::new();
    for (folder, name) in ["矩阵乘法", "归约", "A B", "a-b", "twin", "twin"]
        .into_iter()
        .enumerate()
    {
        project.skill(&format!("../up/{folder}"), name, &folder.to_string());
    }
    project
        .run("add ../up -s twin")
        .exits(2)
        .says("--skill './5'");
    project
        .run("add ../up -y")
        .exits(0)
        .says("another skill has the same name");
    assert_eq!(
        fs::read_dir(project.path(".agents/skills"))
            .unwrap()
            .count(),
        5
    );
    project.run("add ../up -s ./5").exits(0);
    assert!(
        project
            .read(".agents/skills/twin/SKILL.md")
            .ends_with("5\n")
    );
    project.run("check").exits(0);
}

#[test]
fn requirements_come_along() {
    let project = Project::new();
    let skill = |name: &str, more: &str| {
        project.write(
            &format!("../up/{name}/SKILL.md"),
            format!("---\nname: {name}\ndescription: {name}\n{more}\n---\n"),
        )
    };
    skill(
        "top",
        "requires: \"base@>=1.2, <2\"\nstructure: {child_skills: [x, y], exclusive_groups: [[x, y]]}",
    );
    for name in &["x", "y", "base"] {
        _ = skill(name, "version: 1.1");
    }
    project
        .run("add ../up -s top")
        .exits(2)
        .says("requires `base@>=1.2, <2`");
    assert_eq!(
        skill("base", "version: 1.10")
            .run("add ../up -s top --json")
            .exits(0)
            .column("name"),
        ["base", "top", "x"]
    );
}

#[test]
fn links_cannot_leave_the_source_and_execute_bits_are_kept() {
    let project = Project::new();
    project
        .skill("../up/s", "s", "")
        .write("../up/s/run.sh", "true")
        .write("../up/shared.md", "shared")
        .write("../secret", "hunter2");
    fs::set_permissions(
        project.path("../up/s/run.sh"),
        fs::Permissions::from_mode(0o755),
    )
    .unwrap();
    symlink("../shared.md", project.path("../up/s/inside.md")).unwrap();
    symlink(
        project.path("../secret"),
        project.path("../up/s/outside.md"),
    )
    .unwrap();
    for source in ["../up".to_owned(), project.commit("../up")] {
        project
            .run(&format!("add {source}"))
            .exits(0)
            .says("left out the link `outside.md`")
            .says("brings 1 script");
        assert!(
            !project.has(".agents/skills/s/outside.md")
                && project.read(".agents/skills/s/inside.md") == "shared"
        );
        assert_ne!(
            project
                .path(".agents/skills/s/run.sh")
                .metadata()
                .unwrap()
                .permissions()
                .mode()
                & 0o100,
            0
        );
        project.run("remove s").exits(0);
    }
}

#[test]
fn the_hash_is_npms_and_a_broken_lock_is_left_alone() {
    let project = Project::new();
    project
        .write(
            "../v/SKILL.md",
            "---\nname: vec\ndescription: Test vector.\n---\nbody\n",
        )
        .write("../v/LICENSE", "c\n");
    project
        .write("../v/references/a_b.md", "a\n")
        .write("../v/references/a-b.md", "b\n")
        .run("add ../v")
        .exits(0);
    assert_eq!(
        lock(&project)["skills"]["vec"]["computedHash"],
        "1c84dd1f96015d7066462a24da5563524d9c8fc0f67d7c0eb460a9818535e38b"
    );
    let forged = project
        .read("skills-lock.json")
        .replace("\"source\"", "\"folder\": \"../../x\", \"source\"");
    project
        .write("skills-lock.json", forged)
        .run("install")
        .exits(2)
        .says("not a plain name");
    project
        .write("skills-lock.json", "<<<<<<< ours")
        .run("add ../v")
        .exits(2)
        .says("merge conflict");
    assert_eq!(project.read("skills-lock.json"), "<<<<<<< ours");
}

/// `SKILLS_TEST_ROUNDS` sets the length of the two tests below.
fn rounds(default: u32) -> u32 {
    std::env::var("SKILLS_TEST_ROUNDS").map_or(default, |rounds| rounds.parse().unwrap())
}

#[test]
fn a_kill_leaves_each_skill_old_or_new_and_the_next_run_finishes() {
    let (project, mut random) = (Project::new(), fastrand::Rng::with_seed(7));
    let publish = |version: u32| {
        (0..40).for_each(|n| {
            _ = project
                .skill(
                    &format!("../up/s{n}"),
                    &format!("s{n}"),
                    &version.to_string(),
                )
                .write(&format!("../up/s{n}/version"), version.to_string());
        });
    };
    let version = |n: u32| {
        let version = project.read(&format!(".claude/skills/s{n}/version"));
        assert!(
            project
                .read(&format!(".claude/skills/s{n}/SKILL.md"))
                .ends_with(&format!("\n{version}\n"))
        );
        version.parse::<u32>().unwrap()
    };
    let add = ["add", "../up", "-y", "-a", "claude-code", "codex"];
    publish(0);
    let mut duration = std::time::Duration::ZERO;
    for round in 1..=rounds(15) {
        let start = Instant::now();
        project.run_with(&add).exits(0);
        duration = duration.max(start.elapsed());
        assert!((0..40).all(|n| version(n) == round - 1));
        project.run("check --offline").exits(0);
        publish(round);
        let mut child = project.command(&add).stdout(Stdio::null()).spawn().unwrap();
        std::thread::sleep(duration.mul_f64(random.f64()));
        child.kill().and_then(|()| child.wait()).unwrap();
        assert!((0..40).all(|n| version(n) + 1 >= round));
    }
}

#[test]
fn adds_at_the_same_time_lose_nothing() {
    for _ in 0..rounds(2) {
        let project = Project::new();
        (0..8).for_each(|n| _ = project.skill(&format!("../up/s{n}"), &format!("s{n}"), ""));
        let url = project.commit("../up");
        let children: Vec<_> = (0..8)
            .map(|n| {
                project
                    .command(&["add", &url, "-s", &format!("s{n}")])
                    .stdout(Stdio::null())
                    .spawn()
                    .unwrap()
            })
            .collect();
        assert!(
            children
                .into_iter()
                .all(|mut child| child.wait().unwrap().success())
        );
        assert_eq!(
            project.run("check --json").exits(0).column("status"),
            ["unchanged"; 8]
        );
    }
}

#[test]
fn npm_skills_and_we_manage_each_others_installs() {
    let Some(toolchains) = toolchains() else {
        return;
    };
    let project = Project::new();
    let npm = |line: &str| {
        let mut command = project.program("unshare");
        command
            .arg("-rn")
            .arg(toolchains.join("node/bin/node"))
            .arg(toolchains.join("node/npm/node_modules/.bin/skills"))
            .args(line.split(' '));
        let path = format!(
            "{}:{}",
            toolchains.join("node/bin").display(),
            std::env::var("PATH").unwrap()
        );
        Output::of(
            command
                .env("PATH", path)
                .env("DISABLE_TELEMETRY", "1")
                .env("DO_NOT_TRACK", "1"),
        )
        .exits(0)
    };
    let publish = |body: &str| {
        for name in ["ours", "theirs"] {
            project
                .skill(&format!("../up.git/skills/{name}"), name, body)
                .write(&format!("../up.git/skills/{name}/refs/A_b.md"), body);
        }
        project.commit("../up.git")
    };
    // With no agent detected, the update of npm `skills` would also write to a folder that we leave to the project.
    project
        .write("../home/.codex/config", "")
        .write("../home/.claude/config", "");
    let url = publish("one");
    project
        .run(&format!("add {url} -s ours -a codex claude-code"))
        .exits(0);
    npm(&format!("add {url} -s theirs -a codex claude-code -y"));
    assert_eq!(
        npm("list --json").column("name"),
        project.run("list --json").column("name")
    );
    project.run("check").exits(0);

    publish("two");
    npm("update -p -y");
    assert!(
        lock(&project)["skills"]["ours"]["digest"].is_null()
            && project.read(".claude/skills/ours/refs/A_b.md") == "two"
    );
    project.run("check").exits(0);
    publish("three");
    assert_eq!(
        project.run("update --json").exits(0).column("status"),
        ["updated"; 2]
    );
    npm("remove ours -y");
    project.run("remove theirs").exits(0);
    assert_eq!(npm("list --json").stdout.trim(), "[]");

    npm(&format!(
        "add {} -a codex -y",
        crate::project::repository("skills").display()
    ));
    assert!(project.has(".agents/skills/reduce/fixtures/softmax/fixture.yaml"));
}
