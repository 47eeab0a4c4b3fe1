//! Working on what npm `skills` installed, and the other way round.

use rstest::rstest;
use serde_json::json;

use crate::project::{Output, Project, repository, toolchains};

/// npm `skills`, run without a network.
struct Npm<'a> {
    project: &'a Project,
    node: std::path::PathBuf,
    locale: &'a str,
}

impl<'a> Npm<'a> {
    fn new(project: &'a Project) -> Option<Self> {
        Some(Self {
            project,
            node: toolchains()?.join("node"),
            locale: "en_US.UTF-8",
        })
    }

    fn run(&self, line: &str) -> Output {
        let programs = self.node.join("bin");
        let path = format!("{}:{}", programs.display(), std::env::var("PATH").unwrap());
        let mut command = self.project.program("unshare");
        command
            .arg("-rn")
            .arg(programs.join("node"))
            .arg(self.node.join("npm/node_modules/.bin/skills"))
            .args(line.split(' '))
            .env("PATH", path)
            .env("LC_ALL", self.locale)
            .env("DISABLE_TELEMETRY", "1")
            .env("DO_NOT_TRACK", "1");
        Output::of(&mut command).exits(0)
    }
}

fn publish_both(project: &Project, body: &str) -> String {
    // npm's `update` needs the address to end in `.git`.
    for name in ["ours", "theirs"] {
        let folder = format!("../up.git/skills/{name}");
        project.skill(&folder, name, body);
        project.write(&format!("{folder}/refs/A_b.md"), body);
    }
    project.commit("../up.git")
}

#[test]
fn npm_skills_and_we_manage_each_others_installs() {
    let project = Project::new();
    let Some(npm) = Npm::new(&project) else {
        return;
    };
    // With no agent detected, npm's `update` also writes to a folder that we leave to the project.
    project.write("../home/.codex/config", "");
    project.write("../home/.claude/config", "");
    let url = publish_both(&project, "one");
    project
        .run(&format!("add {url} -s ours -a codex claude-code"))
        .exits(0);
    npm.run(&format!("add {url} -s theirs -a codex claude-code -y"));
    let listed = project.run("list --json").column("name");
    assert_eq!(npm.run("list --json").column("name"), listed);
    project.run("check").exits(0);

    publish_both(&project, "two");
    npm.run("update -p -y");
    assert!(project.locked("ours")["digest"].is_null());
    project.run("check").exits(0);
    project.run("install").exits(0);
    assert!(project.locked("ours")["commit"].is_string());

    publish_both(&project, "three");
    let updated = project.run("update --json").exits(0);
    assert_eq!(updated.column("status"), ["updated"; 2]);
    npm.run("remove ours -y");
    project.run("remove theirs").exits(0);
    assert!(!project.has(".claude/skills/theirs"));
    assert_eq!(npm.run("list --json").stdout.trim(), "[]");

    npm.run(&format!(
        "add {} -a codex -y",
        repository("skills").display()
    ));
    assert!(project.has(".agents/skills/reduce/fixtures/softmax/fixture.yaml"));
}

#[rstest]
#[case::english(
    "en_US.UTF-8",
    "é.md É1.md z.md 说明.md 矩阵/乘法.md 阿.md 😀.md Я.md （注）.md"
)]
#[case::chinese(
    "zh_CN.UTF-8",
    "说明.md 矩阵/乘法.md 矩阵/归约.md 阿.md 性能.md 安装.md 测试.md"
)]
#[case::danish("da_DK.UTF-8", "å.md ø.md z.md")]
#[case::dropped_by_npm("en_US.UTF-8", "metadata.json data/metadata.json __pycache__/a.pyc")]
#[case::not_hashed_by_npm("en_US.UTF-8", "node_modules/a.js .DS_Store")]
fn an_untouched_install_is_ours_whatever_its_files(#[case] locale: &str, #[case] files: &str) {
    let project = Project::new();
    let Some(mut npm) = Npm::new(&project) else {
        return;
    };
    npm.locale = locale;
    for file in files.split(' ') {
        project.write(&format!("../up/a/{file}"), file);
    }
    project
        .write("../up/shared.md", "shared")
        .link_to("../up/a/linked.md", "../shared.md");
    let url = project.publish_version("one");
    npm.run(&format!("add {url} -a codex -y"));
    project.run("check").exits(0);
    project.publish_version("two");
    project.run("remove a --dry-run").exits(0);
    project
        .run("update --dry-run")
        .exits(0)
        .stdout_has("updated");
    project.write(".agents/skills/a/linked.md", "edited");
    project
        .run("update")
        .exits(2)
        .stderr_has("may have been edited");
}

#[test]
fn copies_that_npms_lock_does_not_tell_apart_need_force() {
    let project = Project::new();
    let Some(npm) = Npm::new(&project) else {
        return;
    };
    let url = project.publish_version("one");
    npm.run(&format!("add {url} -a codex -y"));
    project.skill(".claude/skills/a", "a", "one");
    project.run("install").exits(0);
    project.run("check").exits(0);
    project
        .run("remove a")
        .exits(2)
        .stderr_has("several copies");
    project.run_script("mv .claude/skills/a mine");
    project.run("remove a").exits(0);
}

#[rstest]
#[case("list --json")]
#[case("add ../up")]
fn a_password_in_npms_lock_is_never_shown(
    #[case] command: &str,
    #[values("hunter2", "a/hunter2")] password: &str,
) {
    let project = Project::new();
    let url = format!("https://me:{password}@example.invalid/skills.git");
    let entry = json!({"source": url, "sourceUrl": url, "sourceType": "git"});
    let lock = json!({"version": 1, "skills": {"a": entry}});
    project.write("skills-lock.json", lock.to_string());
    project
        .skill(".agents/skills/a", "a", "")
        .skill("../up/a", "a", "");
    let transcript = project.run(command).transcript();
    assert!(
        transcript.contains("example.invalid/skills.git"),
        "{transcript}"
    );
    assert!(!transcript.contains("hunter2"), "{transcript}");
}

#[test]
fn a_users_skill_is_recognised_by_its_git_tree_id() {
    let project = Project::new();
    // Git sorts `b.md` before the folder `b`.
    project
        .write("../up/a/b/c.md", "c")
        .write("../up/a/b.md", "b");
    project.run_script("chmod +x ../up/a/b.md");
    let url = project.publish_version("one");
    let tree = project.run_script("git -C ../up rev-parse HEAD:a").stdout;
    let entry = json!({
        "source": url,
        "sourceType": "git",
        "skillPath": "a/SKILL.md",
        "skillFolderHash": tree.trim(),
    });
    let lock = json!({"version": 3, "skills": {"a": entry}});
    project.write("../home/.agents/.skill-lock.json", lock.to_string());
    project.run_script("mkdir ../home/.agents/skills; cp -a ../up/a ../home/.agents/skills");
    project.run("check -g --offline").exits(0);
    project.run("check -g").exits(0);
    project.publish_version("two");
    project.run("update -g").exits(0).stdout_has("updated");
}
