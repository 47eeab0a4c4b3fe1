//! What a project with many old findings needs: baselines, counts, and knowing what was read.

use super::{ATOMIC, EARLY_RETURN};
use crate::project::Project;

#[test]
fn a_baseline_hides_a_finding_that_moves_but_not_a_copy_of_it() {
    let project = Project::new();
    project.write("src/k.cu", ATOMIC);
    project.run("lint --write-baseline known.json").exits(0);

    project.write("src/k.cu", format!("\n\n{}", ATOMIC.replace("p, 1", "p,1")));
    let output = project.run("lint src/k.cu --baseline known.json");
    output.exits(0).stderr_has("1 finding in the baseline");

    project.write(
        "src/k.cu",
        format!("{ATOMIC}{}", ATOMIC.replace(" k(", " copy(")),
    );
    project.write("skills.toml", "[lint]\nbaseline = \"known.json\"");
    assert_eq!(project.run("lint --json").exits(1).column("line"), ["5"]);
}

#[test]
fn writing_a_baseline_for_one_file_keeps_what_it_holds_about_others() {
    let project = Project::new();
    project.write("a.cu", ATOMIC).write("b.cu", ATOMIC);
    project.run("lint --write-baseline known.json").exits(0);
    project
        .write("a.cu", "")
        .run("lint a.cu --write-baseline known.json")
        .exits(0);
    project.write("a.cu", ATOMIC);
    assert_eq!(
        project
            .run("lint --baseline known.json --json")
            .column("path"),
        ["a.cu"]
    );
}

#[test]
fn a_baseline_is_never_written_over_another_file() {
    let project = Project::new();
    project.write("k.cu", ATOMIC);
    project
        .run("lint --write-baseline k.cu")
        .exits(2)
        .stderr_has("is not a baseline");
    assert_eq!(project.read("k.cu"), ATOMIC);
}

#[test]
fn writing_a_baseline_for_one_rule_keeps_what_it_holds_about_others() {
    let project = Project::new();
    // An empty file is what `mktemp` leaves.
    project.write("k.cu", ATOMIC).write("known.json", "");
    project.run("lint --write-baseline known.json").exits(0);
    project
        .run("lint --write-baseline known.json --select divergent-barrier")
        .exits(0);
    project.run("lint --baseline known.json").exits(0);
}

#[test]
fn a_baseline_does_not_hide_that_a_file_is_never_read() {
    let project = Project::new();
    project.write("k.cu", [0; 64]);
    project.run("lint --write-baseline known.json").exits(0);
    project
        .run("lint --baseline known.json --json")
        .exits(0)
        .stderr_has("`k.cu` is not checked");
}

#[test]
fn quiet_shows_only_what_fails() {
    let project = Project::new();
    project.write("a.cu", ATOMIC).write("b.cu", EARLY_RETURN);
    assert_eq!(project.run("lint --quiet --json").column("path"), ["a.cu"]);
    assert_eq!(
        project.run("lint --quiet --strict --json").column("path"),
        ["a.cu", "b.cu"]
    );
}

#[test]
fn statistics_count_by_rule() {
    let project = Project::new();
    project
        .write("a.cu", ATOMIC)
        .write("b.cu", ATOMIC)
        .write("c.cu", EARLY_RETURN);
    let output = project.run("lint --statistics").exits(1);
    assert_eq!(
        output.stdout,
        "2  error    atomic-type\n1  warning  return-before-barrier\n"
    );
}
