//! Nothing that we did not write is replaced or removed, however equal it looks.

use rstest::rstest;

use crate::project::Project;

#[rstest]
#[case("add ../up -s a")]
#[case("add ../up -s a -a openclaw")]
#[case("add ../up -s b")]
#[case("update")]
#[case("remove a")]
#[case("remove b")]
#[case("remove --all")]
fn edits_and_hand_written_skills_need_force(#[case] command: &str) {
    let project = Project::new();
    project.skill("../up/a", "a", "").skill("../up/b", "b", "");
    project.run("add ../up -s a").exits(0);
    project
        .write(".agents/skills/a/notes.md", "mine")
        .skill(".agents/skills/b", "b", "mine")
        .skill("skills/a", "a", "the project's own")
        .skill("../up/a", "a", "newer");
    project.run(command).exits(2).stderr_has("--force");
    project.assert_holds(".agents/skills/a/notes.md", "mine");
    project.assert_holds(".agents/skills/b/SKILL.md", "mine");

    project.run("remove --all --force").exits(0);
    assert!(!project.has(".agents/skills/a"));
    assert!(project.has("skills/a/SKILL.md") && project.has(".agents/skills/b"));
}

#[test]
fn an_equal_skill_for_another_agent_is_left_and_named() {
    let project = Project::new();
    project
        .skill(".claude/skills/a", "a", "")
        .skill("../up/a", "a", "");
    project.run("add ../up -a codex").exits(0);
    project.run("install -a claude-code --force").exits(0);
    insta::assert_snapshot!(project.run("remove a --force").transcript(), @r"
    exit code: 0
    --- stdout
    removed   a
              left `.claude/skills/a`, which was not installed with it
    --- stderr
    ");
    assert!(project.path(".claude/skills/a/SKILL.md").is_file());
}

#[test]
fn an_equal_skill_in_the_way_is_not_adopted() {
    let project = Project::new();
    project
        .skill(".agents/skills/a", "a", "")
        .skill("../up/a", "a", "");
    insta::assert_snapshot!(project.run("add ../up").transcript(), @r"
    exit code: 2
    --- stdout
    --- stderr
    error: `a`: `.agents/skills/a` was not installed here, and may be written by hand, so it was left as it is

    hint: move it away, or pass `--force` to lose it
    ");
    project.run("remove a").exits(2);
    assert!(project.has(".agents/skills/a/SKILL.md"));
}

#[test]
fn the_source_outlives_its_copy_even_behind_a_link() {
    let project = Project::new();
    project
        .skill("skills/a", "a", "")
        .link_to(".claude/skills", "../skills");
    project
        .run("add ./skills -a claude-code --force")
        .exits(2)
        .stderr_has("the source itself");
    project.run("add ./skills -a codex").exits(0);
    project.run("remove a").exits(0);
    assert!(project.has("skills/a/SKILL.md"));

    project.run("add ./skills -a codex").exits(0);
    project
        .delete_folder(".agents")
        .link_to(".agents/skills", "../skills");
    project
        .run("remove a --force")
        .exits(0)
        .stdout_has("the source itself");
    assert!(project.has("skills/a/SKILL.md") && project.locked("a").is_null());
}

#[rstest]
#[case::to_the_users_folder("own")]
#[case::to_another_agents_folder(".agents/skills")]
fn a_folder_that_becomes_a_link_does_not_make_its_target_ours(#[case] target: &str) {
    let project = Project::new();
    project.skill("../up/a", "a", "one");
    project.run("add ../up -a claude-code").exits(0);
    project.skill(&format!("{target}/a"), "a", "one");
    project.delete_folder(".claude/skills");
    project.link_to(".claude/skills", &format!("../{target}"));
    project.skill("../up/a", "a", "two");
    project.run("update").exits(2);
    project.run("remove a").exits(2);
    project.assert_holds(&format!("{target}/a/SKILL.md"), "one");
}

#[test]
fn a_link_of_the_users_serves_and_stays() {
    let project = Project::new();
    project.skill("../up/a", "a", "");
    project.link_to(".claude/skills/a", "../../.agents/skills/a");
    project.run("add ../up -a claude-code codex").exits(0);
    project.run("install --frozen").exits(0);
    project
        .run("remove a")
        .exits(0)
        .stdout_has("was there before");
    assert!(project.has(".claude/skills/a") && !project.has(".agents/skills/a"));
}

#[test]
fn an_agent_that_shares_a_folder_keeps_its_skill() {
    let project = Project::new();
    // The link leads nowhere until the first skill is added.
    project.link_to(".claude/skills", "../.agents/skills");
    project.skill("../up/a", "a", "");
    project.run("add ../up -a claude-code codex").exits(0);
    project
        .run("remove a -a claude-code")
        .exits(0)
        .stdout_has("skipped");
    assert!(project.has(".claude/skills/a/SKILL.md"));
    project.run("remove a").exits(0);
    assert_eq!(project.count_entries(".agents/skills"), 0);
}

#[test]
fn a_skill_from_another_source_needs_force() {
    let project = Project::new();
    project
        .skill("../one/k", "k", "first")
        .skill("../two/k", "k", "second");
    project.skill_with_keys("../two/top", "name: top\ndescription: Top.\nrequires: k");
    project.run("add ../one").exits(0);
    project.run("add ../one/k").exits(0);
    project
        .run("add ../two -s top")
        .exits(0)
        .stdout_has("skipped   k");
    project
        .run("add ../two -y")
        .exits(2)
        .stderr_has("from `../one/k`");
    project.run_script("rm skills-lock.json");
    project.run("add ../two -s k").exits(2);
    project.assert_holds(".agents/skills/k/SKILL.md", "first");
    project.run("add ../two -s k --force").exits(0);
    project.assert_holds(".agents/skills/k/SKILL.md", "second");
}
