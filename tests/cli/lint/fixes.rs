//! `--fix` and `--diff`.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use rstest::rstest;

use crate::project::{Project, utf16};

const FAULTY: &str = "__global__ void k(float* p) { p[0] = std::expf(p[1]); }\n";

#[test]
fn a_fix_keeps_the_encoding_the_line_ends_and_the_mode() {
    let project = Project::new();
    let before = "// 归约\r\n__global__ void k(float* p) { p[0] = std::expf(-FLT_MAX); }\r\n";
    let after = format!("#include <cfloat>\r\n{}", before.replace("std::", ""));
    let file = project.write("k.cu", utf16(before)).path("k.cu");
    fs::set_permissions(&file, Permissions::from_mode(0o751)).unwrap();

    project
        .run("lint --diff")
        .exits(1)
        .stdout_has("+#include <cfloat>\r\n");
    assert_eq!(fs::read(&file).unwrap(), utf16(before));
    project
        .run("lint --fix")
        .exits(0)
        .stderr_has("fixed 1 file");
    project.run("lint --fix").exits(0).never_says("fixed");
    assert_eq!(fs::read(&file).unwrap(), utf16(&after));
    let mode = file.metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o751);
}

#[test]
fn a_fix_reaches_every_name_of_a_file() {
    let project = Project::new();
    project.write("k.cu", FAULTY);
    fs::hard_link(project.path("k.cu"), project.path("twin")).unwrap();
    project.run("lint --fix").exits(0);
    assert_eq!(project.read("twin"), FAULTY.replace("std::", ""));
}

#[test]
fn a_read_only_file_is_left_alone_and_keeps_its_findings() {
    let project = Project::new();
    project.write("k.cu", FAULTY);
    let read_only = Permissions::from_mode(0o444);
    fs::set_permissions(project.path("k.cu"), read_only).unwrap();
    project
        .run("lint --fix --strict")
        .exits(1)
        .stderr_has("is read-only")
        .stdout_has("std-float-suffix");
    assert_eq!(project.read("k.cu"), FAULTY);
}

#[rstest]
fn flags_that_cannot_take_effect_are_refused_before_anything_is_fixed(
    #[values(
        "--statistics --format sarif",
        "k.cu --stdin-filename x.cu",
        "k.cu -",
        "- --json"
    )]
    flags: &str,
) {
    let project = Project::new();
    project
        .write("k.cu", FAULTY)
        .run(&format!("lint --fix {flags}"))
        .exits(2);
    assert_eq!(project.read("k.cu"), FAULTY);
}

#[test]
fn an_empty_diff_does_not_vouch_for_a_file_that_was_not_read() {
    Project::new()
        .write("k.cu", [0; 64])
        .run("lint --diff")
        .exits(1)
        .stderr_has("unreadable-file");
}

#[test]
fn a_diff_holds_nothing_that_a_terminal_would_obey() {
    let project = Project::new();
    project.write("k.cu", format!("// \u{1B}]0;title\u{7} \u{9B}2J\n{FAULTY}"));
    project
        .run("lint --diff")
        .stdout_has("title")
        .never_says("\u{1B}")
        .never_says("\u{7}")
        .never_says("\u{9B}");
}
