//! What a repository can hold, and the cache. The servers here are `file://` ones.

use std::path::Path;

use rstest::rstest;

use super::{INSTALLED, forget_all_but_the_lock, shell, skill_text};
use crate::project::Project;

/// A project beside the repository `../up`, which has the skill `demo`, and that repository's URL.
fn project_and_url() -> (Project, String) {
    let project = Project::new();
    let url = project.skill("../up/demo", "demo", "one").commit("../up");
    (project, url)
}

/// Makes git take the repository at `url`, which ends in `o/r.git`, for GitHub's `o/r`.
fn stand_in_for_github(project: &Project, url: &str) {
    let base = url.trim_end_matches("o/r.git");
    let rewrite = format!("git config --global url.{base}.insteadOf https://github.com/");
    shell(project, ".", &rewrite);
}

fn size_of(path: &Path) -> u64 {
    if !path.is_dir() {
        return path.metadata().unwrap().len();
    }
    let entries = path.read_dir().unwrap();
    entries.map(|entry| size_of(&entry.unwrap().path())).sum()
}

#[rstest]
#[case::branch("main", "two")]
#[case::branch_with_a_slash("feature/x", "one")]
#[case::annotated_tag("v1", "one")]
#[case::commit("COMMIT", "one")]
fn a_ref_picks_the_commit(#[case] reference: &str, #[case] body: &str) {
    let (project, url) = project_and_url();
    let setup = "git branch feature/x; git tag -am one v1; git rev-parse HEAD";
    let first = shell(&project, "../up", setup);
    project.skill("../up/demo", "demo", "two").commit("../up");

    let source = format!("{url}#{}", reference.replace("COMMIT", &first));
    let added = project.run(&format!("add {source} --json")).exits(0);
    assert!(project.read(INSTALLED).contains(body));
    assert_eq!(added.column("commit")[0] == first, body == "one");
    project
        .run(&format!("use {source}"))
        .exits(0)
        .stdout_has(body);
}

#[test]
fn a_missing_ref_is_named() {
    let (project, url) = project_and_url();
    let output = project.run(&format!("add {url}#nope"));
    insta::assert_snapshot!(output.transcript(), @r"
    exit code: 2
    --- stdout
    --- stderr
    error: cannot fetch `nope` from `file://[TMP]/up`: the repository has no such ref

    hint: a ref is a branch, a tag or a full commit id
    ");
}

#[test]
fn the_home_folder_is_a_local_source() {
    let project = Project::new();
    project.skill("../home/up", "demo", "one");
    project.run("add ~/up -g").exits(0);
    assert_eq!(
        project.run("list -g --json").column("sourceType"),
        ["local"]
    );
}

#[rstest]
#[case::alone("git branch feature/x")]
#[case::beside_a_tag("git branch feature/x; git tag feature")]
fn a_browser_url_can_have_a_branch_with_a_slash(#[case] setup: &str) {
    let project = Project::new();
    project.skill("../up/o/r.git/skills/demo", "demo", "one");
    let url = project.commit("../up/o/r.git");
    shell(&project, "../up/o/r.git", setup);
    stand_in_for_github(&project, &url);

    let added = project.run("add https://github.com/o/r/tree/feature/x/skills/demo --json");
    assert_eq!(added.exits(0).column("ref"), ["feature/x"]);
    project.run("check").exits(0);
}

#[test]
fn a_sha256_repository_installs_and_restores() {
    let project = Project::new();
    shell(
        &project,
        "..",
        "git init -qb main --object-format=sha256 up",
    );
    project.skill("../up/demo", "demo", "one");
    shell(&project, "../up", "git add -A; git commit -qm one");
    let url = format!("file://{}", shell(&project, "../up", "pwd"));

    let added = project.run(&format!("add {url} --json")).exits(0);
    assert_eq!(added.column("commit")[0].len(), 64);
    forget_all_but_the_lock(&project);
    project.run("install --frozen").exits(0);
}

#[rstest]
#[case("fetch.prune true")]
#[case("protocol.version 0")]
#[case("remote.origin.url /nowhere")]
#[case("transfer.fsckObjects true")]
#[case("safe.bareRepository explicit")]
fn the_users_git_settings_break_nothing(#[case] setting: &str) {
    let (project, url) = project_and_url();
    project
        .write("../up/demo/notes.md", "notes")
        .commit("../up");
    shell(&project, ".", &format!("git config --global {setting}"));
    project.run(&format!("add {url}#main")).exits(0);
    project.run("check").exits(0);

    project.skill("../up/demo", "demo", "two");
    shell(&project, "../up", "git commit -qam two");
    project.run("update").exits(0);
    assert!(project.read(INSTALLED).contains("two"));
}

#[test]
fn a_commit_that_upstream_dropped_is_told_from_a_failure() {
    let (project, url) = project_and_url();
    project.run(&format!("add {url}")).exits(0);
    project.skill("../up/demo", "demo", "two");
    // The server still has the old commit until it collects its garbage.
    let rewrite = "git commit -qa --amend -m two; git reflog expire --expire=now --all; git gc -q --prune=now";
    shell(&project, "../up", rewrite);

    forget_all_but_the_lock(&project);
    let dropped = project.run("install --frozen");
    assert_ne!(dropped.code, 0);
    dropped.stdout_has("skills update");

    shell(&project, "..", "rm -rf up");
    let unreachable = project.run("install --frozen").exits(2);
    unreachable
        .stderr_has("check the address")
        .never_says("skills update");
}

#[test]
fn the_cache_keeps_two_commits_and_only_the_files_that_were_used() {
    const SIZE: u64 = 200_000;
    let (project, url) = project_and_url();
    project.skill("../up/other", "other", "one");
    for _ in 0..5 {
        for path in ["../up/demo/data", "../up/other/data"] {
            // Random bytes do not compress, so the cache's size counts the copies.
            let noise: Vec<u8> = (0..SIZE).map(|_| fastrand::u8(..)).collect();
            project.write(path, noise);
        }
        project.commit("../up");
        project.run(&format!("add {url} --skill demo")).exits(0);
    }
    let size = size_of(&project.path("../home/.cache"));
    assert!((2 * SIZE..3 * SIZE).contains(&size), "{size}");

    // Looking at a newer commit must not cost the locked one.
    project.skill("../up/demo", "demo", "two").commit("../up");
    project.run("check").exits(1);
    shell(&project, ".", "rm -rf .agents ../up");
    project.run("install --frozen").exits(0);
}

#[test]
fn a_damaged_cache_is_fetched_again() {
    let (project, url) = project_and_url();
    project.run(&format!("add {url}")).exits(0);
    // A power cut leaves files that exist and are empty.
    let damage = "rm -r .agents; find ../home/.cache -name '*.pack' | while read -r pack; do rm -f $pack; : >$pack; done";
    shell(&project, ".", damage);
    project.run("install --frozen").exits(0);
    assert!(project.read(INSTALLED).contains("one"));
}

#[test]
fn lfs_pointers_and_submodules_are_named() {
    let (project, url) = project_and_url();
    let pointer = format!(
        "version https://git-lfs.github.com/spec/v1\noid sha256:{:064}\nsize 9\n",
        7
    );
    project.write("../up/demo/table.bin", &pointer);
    project.write("../up/assets/weights.bin", &pointer);
    project.write("../up/assets/unused.bin", &pointer);
    let setup = "ln -s ../assets/weights.bin demo/weights.bin; git add -A
        for path in demo/vendor borrowed third/party; do
            git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),$path
        done
        git commit -qm more";
    shell(&project, "../up", setup);

    project
        .run(&format!("add {url} -y"))
        .exits(0)
        .stdout_has("`table.bin` is only a Git LFS pointer")
        .stdout_has("`weights.bin` is only a Git LFS pointer")
        .stdout_has("left out the submodule `vendor`")
        .stdout_has("its folder is a git submodule")
        .stdout_has("borrowed")
        .never_says("unused.bin")
        .never_says("third");
}

#[test]
fn links_are_followed_through_other_links() {
    let (project, url) = project_and_url();
    project.write("../up/common/deep/notes.md", "notes");
    let setup = "ln -s common alias; ln -s ../alias/deep demo/shared; ln -s ../../home demo/home";
    shell(&project, "../up", setup);
    project.commit("../up");

    project
        .run(&format!("add {url}"))
        .exits(0)
        .stdout_has("left out the link `home`");
    assert_eq!(project.read(".agents/skills/demo/shared/notes.md"), "notes");
}

#[rstest]
#[case::the_folder("ln -s vendor skills")]
#[case::a_skill_in_it("mkdir skills; ln -s ../vendor/demo skills/demo")]
fn the_folder_that_is_asked_for_can_hold_links(#[case] setup: &str) {
    let project = Project::new();
    project.skill("../up/o/r.git/vendor/demo", "demo", "one");
    project.write("../up/o/r.git/vendor/demo/notes.md", "notes");
    shell(&project, "../up/o/r.git", setup);
    let url = project.commit("../up/o/r.git");
    stand_in_for_github(&project, &url);

    project.run("add o/r/skills").exits(0);
    assert_eq!(project.read(".agents/skills/demo/notes.md"), "notes");
    project.run("check").exits(0);
}

#[test]
fn a_link_to_a_skill_outside_a_local_source_is_named() {
    let project = Project::new();
    project
        .skill("../up/demo", "demo", "one")
        .skill("../away", "away", "two");
    shell(&project, "../up", "ln -s ../away away");
    project
        .run("add ../up -y")
        .exits(0)
        .stdout_has("a link that leads out of the source");
    assert!(project.has(INSTALLED) && !project.has(".agents/skills/away"));
}

#[test]
fn one_broken_skill_costs_only_itself() {
    let (project, url) = project_and_url();
    project.write(
        "../up/typo/SKILL.md",
        skill_text("typo").replace("All", "\"All"),
    );
    project
        .write("../up/binary/SKILL.md", [0xFF; 64])
        .commit("../up");

    let added = project.run(&format!("add {url} -y --json")).exits(0);
    assert_eq!(added.column("status"), ["installed", "skipped", "skipped"]);
    let named = project.run(&format!("add {url} --skill typo")).exits(2);
    named.stderr_has("the skill `typo` does not load");
}

#[test]
fn an_lfs_pointer_in_a_local_clone_is_named() {
    let project = Project::new();
    let pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:07\nsize 9\n";
    project
        .skill("../up/demo", "demo", "")
        .write("../up/demo/table.bin", pointer);
    project
        .run("add ../up")
        .exits(0)
        .stdout_has("`table.bin` is only a Git LFS pointer");
}

#[test]
fn a_damaged_pack_is_fetched_again() {
    let (project, url) = project_and_url();
    project.run(&format!("add {url}")).exits(0);
    let installed = project.read(INSTALLED);
    // The newest pack has the files. Its last object ends just before a checksum of 20 bytes.
    let damage = r#"rm -r .agents
        pack=$(ls -t $(find ../home/.cache -name '*.pack') | head -1)
        chmod u+w "$pack"
        printf XXXX | dd of="$pack" bs=1 seek=$(($(wc -c <"$pack") - 26)) conv=notrunc"#;
    shell(&project, ".", damage);
    project.run("install").exits(0);
    assert_eq!(project.read(INSTALLED), installed);
}
