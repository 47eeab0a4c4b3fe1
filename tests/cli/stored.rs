//! The settings and the skill that an author wrote for version 0.1 still open and take effect.

use crate::project::{Output, Project, repository};

fn authored() -> Project {
    let project = Project::new();
    let stored = repository("tests/stored/0.1/authored/.");
    Output::of(project.program("cp").arg("-r").arg(stored).arg(".")).exits(0);
    let settings = project.read("user-config.toml");
    project.write("../home/.config/skills/config.toml", settings);
    project
}

#[test]
fn the_skill_is_valid() {
    let output = authored().run("validate skills").exits(0);
    output.stderr_has("0 errors, 0 warnings in 1 skill");
}

#[test]
fn the_settings_bring_in_its_rule() {
    let output = authored().run("lint sleeps.cu --json");
    assert_eq!(output.column("rule"), ["device-sleep"]);
}

#[test]
fn its_fixture_passes_with_the_users_compiler() {
    let output = authored().run("test mine --json").exits(0);
    assert_eq!(output.column("status"), ["passed"]);
}

#[test]
fn its_procedure_is_rendered() {
    let output = authored().run("render mine --source sleeps.cu --var budget=1024");
    output.exits(0).stdout_has("at most 1024 bytes");
}
