//! What `add` chooses, where it puts it, and what it says.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use rstest::rstest;

use crate::project::Project;

#[test]
fn a_skill_is_added_from_any_depth_and_locked_at_its_commit() {
    let project = Project::new();
    project.skill("../up/a/b/c/d/e/f/g/h/deep", "deep", "");
    let url = project.skill("../up/other", "other", "").commit("../up");
    let listed = project.run(&format!("add {url} --list --skill deep --json"));
    assert_eq!(listed.column("description"), ["All about deep."]);
    project
        .run(&format!("add {url}"))
        .exits(2)
        .stderr_has("--skill");
    project
        .run(&format!("add {url} --skill deep nope"))
        .exits(2)
        .stderr_has("no skill named `nope`");
    project
        .run(&format!("add {url} -s deep --dry-run"))
        .exits(0);
    assert_eq!(project.count_entries(""), 0);

    project.run(&format!("add {url} --skill deep")).exits(0);
    // The lock, and `.agents`.
    assert_eq!(project.count_entries(""), 2);
    let commit = project.read("../up/.git/refs/heads/main");
    assert_eq!(project.locked("deep")["commit"], commit.trim());
    assert_eq!(project.run("list --json").column("source"), [url]);
}

#[test]
fn no_two_skills_share_a_folder() {
    let project = Project::new();
    let names = ["矩阵乘法", "归约", "A B", "a-b", "twin", "twin"];
    for (number, name) in names.into_iter().enumerate() {
        project.skill(&format!("../up/{number}"), name, &format!("body {number}"));
    }
    project
        .run("add ../up -s twin")
        .exits(2)
        .stderr_has("--skill './5'");
    project
        .run("add ../up -y")
        .exits(0)
        .stdout_has("another skill has the same name");
    assert_eq!(project.count_entries(".agents/skills"), 5);
    project.run("add ../up -s ./5").exits(0);
    project.assert_holds(".agents/skills/twin/SKILL.md", "body 5");
    project.run("check").exits(0);
}

#[test]
fn requirements_come_along() {
    let project = Project::new();
    project.skill_with_keys(
        "../up/top",
        "name: top\ndescription: Top.\nrequires: \"base@>=1.2, <2\"\n\
         structure: {child_skills: [x, y], exclusive_groups: [[x, y]]}",
    );
    project.skill("../up/x", "x", "").skill("../up/y", "y", "");
    project.skill_with_keys("../up/base", "name: base\ndescription: Base.\nversion: 1.1");
    project
        .run("add ../up -s top")
        .exits(2)
        .stderr_has("requires `base@>=1.2, <2`");
    let alone = project.run("add ../up -s top --no-deps --dry-run --json");
    assert_eq!(alone.column("name"), ["top"]);

    project.skill_with_keys(
        "../up/base",
        "name: base\ndescription: Base.\nversion: 1.10",
    );
    let added = project.run("add ../up -s top --json").exits(0);
    assert_eq!(added.column("name"), ["base", "top", "x"]);
    project
        .run("remove base")
        .exits(0)
        .stderr_has("`top` requires `base");
}

#[rstest]
#[case::prose("A machine with two cards")]
#[case::program("nvcc")]
#[case::wrong_version("a@^9")]
fn an_unmet_requirement_stops_nothing(#[case] requirement: &str) {
    let project = Project::new();
    let keys = format!("name: b\ndescription: B.\nmetadata:\n  requires: {requirement}");
    project
        .skill("../up/a", "a", "")
        .skill_with_keys("../up/b", &keys);
    let added = project.run("add ../up -y --json").exits(0);
    assert_eq!(added.column("status"), ["installed", "installed"]);
}

#[test]
fn a_skill_that_is_too_large_stops_no_other() {
    let project = Project::new();
    project.skill("../up/a", "a", "").skill("../up/b", "b", "");
    let weights = fs::File::create(project.path("../up/a/weights")).unwrap();
    weights.set_len(1 << 30).unwrap();
    project.run("add ../up -y").exits(2).stderr_has("`weights`");
    assert!(project.has(".agents/skills/b") && !project.has(".agents/skills/a"));
}

#[test]
fn every_file_is_installed_or_named() {
    let project = Project::new();
    project
        .skill("../up/s", "s", "")
        .write("../up/s/run.sh", "true")
        .write("../up/s/chips/metadata.json", "{}")
        .write("../up/s/__pycache__/run.pyc", "")
        .write("../up/shared.md", "shared")
        .write("../secret", "hunter2")
        .link_to("../up/s/inside.md", "../shared.md")
        .link_to("../up/s/outside.md", "../../secret");
    let executable = Permissions::from_mode(0o755);
    fs::set_permissions(project.path("../up/s/run.sh"), executable).unwrap();
    insta::assert_snapshot!(project.run("add ../up --dry-run").transcript(), @r"
    exit code: 0
    --- stdout
    installed s: .agents/skills/s
              brings 1 script
              left out `__pycache__/run.pyc`, which is Python's cache
              left out the link `outside.md`, which leads out of the source, nowhere or in a circle
    --- stderr
    this was a dry run: nothing was changed
    ");

    for source in ["../up".to_owned(), project.commit("../up")] {
        project
            .run(&format!("add {source}"))
            .exits(0)
            .stdout_has("`outside.md`");
        assert!(!project.has(".agents/skills/s/outside.md"));
        assert!(project.has(".agents/skills/s/chips/metadata.json"));
        assert_eq!(project.read(".agents/skills/s/inside.md"), "shared");
        project.run_script("test -x .agents/skills/s/run.sh");
        project.run("remove s").exits(0);
    }
}

#[test]
fn a_skill_added_in_its_own_folder_does_not_take_in_its_copy() {
    let project = Project::new();
    project.write("../home/.claude/settings.json", "{}");
    project.skill(".", "solo", "one").run("add .").exits(0);
    project.run("check").exits(0);
    project.skill(".", "solo", "two");
    project.run("update").exits(0).stdout_has("updated   solo");
    project.run("update").exits(0).stdout_has("unchanged solo");
    assert_eq!(project.count_entries(".claude/skills/solo"), 1);
    project.run("remove solo").exits(0);
    assert!(project.has("SKILL.md") && !project.has(".agents/skills/solo"));
}

#[test]
fn a_broken_lock_is_left_alone() {
    let project = Project::new();
    project.skill("../up/a", "a", "").skill("../up/b", "b", "");
    project.run("add ../up -y").exits(0);
    let lock = project.read("skills-lock.json");
    let forged = lock.replacen("\"source\"", "\"folder\": \"../../x\", \"source\"", 1);
    project
        .write("skills-lock.json", forged)
        .delete_folder(".agents");
    project
        .run("install")
        .exits(2)
        .stderr_has("not a plain name");
    assert!(project.has(".agents/skills/b") && !project.has("x"));

    project.write("skills-lock.json", "<<<<<<< ours");
    project
        .run("add ../up -y")
        .exits(2)
        .stderr_has("merge conflict");
    assert_eq!(project.read("skills-lock.json"), "<<<<<<< ours");
}

#[rstest]
#[case("add ../up --list --copy", "`--copy` has no effect")]
#[case("add ../up --list -a codex", "`--agent` has no effect")]
#[case("add ../up --metadata {}", "`--metadata` has no effect")]
fn a_flag_that_npms_scripts_pass_gets_a_warning(#[case] command: &str, #[case] warning: &str) {
    let project = Project::new();
    project.skill("../up/a", "a", "");
    project.run(command).exits(0).stderr_has(warning);
}

#[test]
fn a_flag_that_needs_a_source_is_refused_without_one() {
    Project::new()
        .run("install --copy")
        .exits(2)
        .stderr_has("Usage:");
}

#[test]
fn built_in_skills_are_listed_for_any_agent() {
    Project::new()
        .run("list --builtin -a codex")
        .exits(0)
        .stdout_has("split-k");
}

#[test]
fn the_repositorys_skills_are_listed_in_a_nested_project() {
    let project = Project::new();
    project
        .skill("../up/a", "a", "")
        .write("package/skills.toml", "")
        .run_script("git init -q");
    project.run("add ../up").exits(0);
    let listed = project.run_from("package", "list --json").exits(0);
    assert_eq!(listed.column("name"), ["a"]);
}

#[test]
fn many_links_to_one_tree_of_folders_meet_the_limit() {
    let project = Project::new();
    project.skill("../up/a", "a", "");
    for number in 0..320 {
        std::fs::create_dir_all(project.path(&format!("../up/tree/{number}"))).unwrap();
        project.link_to(&format!("../up/a/{number}"), "../tree");
    }
    project
        .run("add ../up")
        .exits(2)
        .stderr_has("passes the limit");
}
