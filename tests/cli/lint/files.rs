//! Which files are read, and what happens to those that cannot be.

use std::fs;
use std::os::unix::fs::symlink;

use rstest::rstest;

use super::{ATOMIC, triton};
use crate::project::{BINARY, Output, Project};

#[test]
fn a_walk_honours_gitignore_and_markdown_is_linted_only_by_name() {
    let project = Project::new();
    let answer = format!("Try:\n\n```cuda\n{ATOMIC}```\n\n```cuda\nx = FLT_MAX;\n```");
    project
        .write(".gitignore", "build/")
        .write("build/k.cu", ATOMIC)
        .write("answer.md", answer);
    project.run("lint").exits(0).stderr_has("in 0 files");
    assert_eq!(
        project.run("lint answer.md --json").exits(1).column("line"),
        ["5"]
    );
    project
        .run("lint missing.cu")
        .exits(2)
        .stderr_has("missing.cu");
}

#[rstest]
#[case::above_the_repository("../.gitignore", "k.cu")]
#[case::in_the_repository(".gitignore", "sub/k.cu")]
#[case::for_search_tools(".ignore", "k.cu")]
#[case::of_this_clone(".git/info/exclude", "k.cu")]
#[case::in_a_hidden_folder("unused", ".kernels/k.cu")]
fn a_tracked_file_is_linted_whatever_an_ignore_file_says(#[case] ignore: &str, #[case] file: &str) {
    let project = Project::new();
    project.write(file, ATOMIC).commit("");
    project.write(ignore, "*");
    assert_eq!(project.run("lint --json").exits(1).column("path"), [file]);
}

#[test]
fn a_repository_inside_the_folder_is_asked_too() {
    let project = Project::new();
    project.write("inner/k.cu", ATOMIC).commit("inner");
    project.write("inner/.gitignore", "*.cu");
    assert_eq!(project.run("lint --json").column("path"), ["inner/k.cu"]);
}

#[test]
fn a_tracked_link_is_linted_once_and_never_out_of_the_project() {
    let project = Project::new();
    project
        .write("k.inc", ATOMIC)
        .write("real.cu", ATOMIC)
        .write("../outside.cu", ATOMIC);
    for (target, link) in [
        ("k.inc", "k.cu"),
        ("real.cu", "twin.cu"),
        ("../outside.cu", "out.cu"),
    ] {
        symlink(target, project.path(link)).unwrap();
    }
    project.commit("");
    let output = project
        .run("lint --json")
        .stderr_has("`out.cu` is not linted");
    assert_eq!(output.column("path"), ["k.cu", "real.cu"]);
}

#[test]
fn a_file_that_is_named_in_two_ways_is_linted_once() {
    let project = Project::new();
    project
        .write("k.cu", ATOMIC)
        .run("lint . ../project/k.cu")
        .stderr_has("1 error,");
}

#[rstest]
#[case::excluded("lint vendor/k.cu --json", "`exclude` names it")]
#[case::no_source("lint vendor --json", "no source file")]
#[case::no_skill("lint --from vendor", "adds no rule")]
#[case::other_settings("lint package", "`package/skills.toml` is not used")]
#[case::broken_database("lint package", "flags are not used")]
fn what_is_left_out_is_named(#[case] command: &str, #[case] warning: &str) {
    Project::new()
        .write("skills.toml", "[lint]\nexclude = [\"./vendor/\"]")
        .write("vendor/k.cu", ATOMIC)
        .write("package/skills.toml", "")
        .write("package/compile_commands.json", "[{")
        .write("package/k.cu", "")
        .run(command)
        .exits(0)
        .stderr_has(warning);
}

#[test]
fn the_samples_of_installed_skills_are_not_the_projects_kernels() {
    let project = Project::new();
    project
        .write(".agents/skills/s/wrong.cu", ATOMIC)
        .commit("");
    project.run("lint").exits(0).stderr_has("in 0 files");
}

#[test]
fn listing_a_repository_runs_nothing_that_it_names() {
    let project = Project::new();
    project.write("k.cu", ATOMIC).commit("");
    let mut git = project.program("git");
    // Git runs this program whenever it reads the index.
    Output::of(git.args(["config", "core.fsmonitor", "touch ran; false"])).exits(0);
    project.run("lint").exits(1);
    assert!(!project.has("ran"));
}

#[test]
fn a_file_that_cannot_be_parsed_gets_one_finding_and_the_rest_are_linted() {
    const DEEP: usize = 200_000;
    let brackets = format!("x = {}1{}", "(".repeat(DEEP), ")".repeat(DEEP));
    let sum = format!("x = 1{}", "+1".repeat(DEEP));
    let project = Project::new();
    project
        .write("a.py", triton("x = ("))
        .write("b.py", triton(&brackets))
        .write("c.py", triton(&sum))
        .write("d.cu", format!("__global__ void k() {{ int {sum}; }}"))
        .write("e.cu", ATOMIC);
    assert_eq!(
        project.run("lint --json").exits(1).column("rule"),
        [
            "python-syntax",
            "too-complex",
            "too-complex",
            "too-complex",
            "atomic-type"
        ]
    );
}

#[test]
fn standard_input_has_the_same_limit_as_a_file() {
    let project = Project::new();
    project.write("big", " ".repeat(17 << 20));
    let input = fs::File::open(project.path("big")).unwrap();
    Output::of(project.command(&["lint", "-"]).stdin(input))
        .exits(2)
        .stderr_has("16 MiB");
}

#[test]
fn many_threads_fit_under_a_limit_on_address_space() {
    let project = Project::new();
    project.write("a.cu", ATOMIC).write("b.cu", ATOMIC);
    // With a full stack each, this many threads would need more than the limit.
    let script = "ulimit -v 8000000; RAYON_NUM_THREADS=64 \"$0\" lint";
    Output::of(project.program("sh").args(["-c", script, BINARY]))
        .exits(1)
        .stderr_has("2 errors");
}
