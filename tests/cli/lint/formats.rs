//! What each `--format` prints.

use std::fs;

use rstest::rstest;

use super::ATOMIC;
use crate::project::{Output, Project};

#[rstest]
fn every_format_gives_the_place(#[values("text", "concise", "json", "github")] format: &str) {
    let project = Project::new();
    project.write("a,b.cu", ATOMIC);
    let output = project.run(&format!("lint --format {format}")).exits(1);
    insta::assert_snapshot!(format, output.transcript());
}

#[test]
fn json_holds_the_edit_of_a_fix() {
    let project = Project::new();
    project.write(
        "k.cu",
        "__global__ void k(float* p) {\n  *p = std::expf(*p);\n}\n",
    );
    let finding = &project.run("lint --json").json()[0];
    assert_eq!(finding["fixable"], true);
    assert_eq!(finding["fix"]["line"], 2);
    assert_eq!(finding["fix"]["column"], 8);
    assert!(finding["fix"]["text"].as_str().unwrap().starts_with("expf"));
}

#[test]
fn a_code_host_gets_paths_from_the_top_and_a_description_of_each_rule() {
    let project = Project::new();
    project
        .write("sub/a b.cu", ATOMIC)
        .write("sub/binary.cu", [0; 64])
        .commit("");
    lint_from(&project, "sub", "github").stdout_has("file=sub/a b.cu,");
    lint_from(&project, "..", "github").stdout_has("file=sub/a b.cu,");

    let run = &lint_from(&project, "sub", "sarif").json()["runs"][0];
    let place = &run["results"][0]["locations"][0]["physicalLocation"];
    assert_eq!(place["artifactLocation"]["uri"], "sub/a%20b.cu");
    assert_eq!(place["region"]["startLine"], 2);
    let rules = run["tool"]["driver"]["rules"].as_array().unwrap();
    assert_eq!(rules.len(), 2);
    for rule in rules {
        for key in ["shortDescription", "fullDescription", "help"] {
            assert!(!rule[key]["text"].as_str().unwrap().is_empty(), "{rule}");
        }
    }
}

fn lint_from(project: &Project, folder: &str, format: &str) -> Output {
    let mut command = project.command(&["lint", "--format", format]);
    Output::of(command.current_dir(project.path(folder)))
}

#[rstest]
fn a_files_name_cannot_start_a_line(#[values("text", "concise", "github")] format: &str) {
    Project::new()
        .write("a\n::warning::b.cu", ATOMIC)
        .run(&format!("lint --format {format}"))
        .exits(1)
        .never_says("\n::warning");
}

#[test]
fn json_escapes_eight_bit_controls() {
    let project = Project::new();
    project.write("a\u{9B}.cu", ATOMIC);
    let output = project.run("lint --json").never_says("\u{9B}");
    assert_eq!(output.column("path"), ["a\u{9B}.cu"]);
}

#[rstest]
#[case(&["lint", "-"], "<stdin>:2:3")]
#[case(&["lint", "--stdin-filename", "new.cu"], "new.cu:2:3")]
fn standard_input_is_linted(#[case] arguments: &[&str], #[case] place: &str) {
    let project = Project::new();
    let input = fs::File::open(project.write("input", ATOMIC).path("input")).unwrap();
    Output::of(project.command(arguments).stdin(input))
        .exits(1)
        .stdout_has(place);
}

#[test]
fn sites_shows_what_rules_see() {
    let project = Project::new();
    project
        .write("k.cu", ATOMIC)
        .run("sites k.cu --on atomic")
        .stdout_has("type=\"long\"");
}
