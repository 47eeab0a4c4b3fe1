//! Fixtures: what they may say, `test` and `emit`.

use std::os::unix::fs::symlink;

use rstest::rstest;
use serde_json::Value;

use crate::project::Project;
use crate::verify::scale_project;

const SPEC: &str = "s/fixtures/scale/fixture.yaml";

#[test]
fn the_cpu_fixtures_pass() {
    Project::new()
        .run("test reduce cpu-basics split-k --backend cpu --no-skip")
        .exits(0)
        .stdout_has("passed  split-k/matmul cpu (ran: native)");
}

#[test]
fn a_kernel_with_no_bench_is_timed_at_its_own_dims_and_a_constant_answer_fails() {
    let project = scale_project();
    project
        .run("test ./s --bench")
        .exits(0)
        .stdout_has("n=1000 f32: ");

    let reference = "s/fixtures/scale/reference.cpp";
    project.write(reference, project.read(reference).replace("2 * x[i]", "0"));
    project
        .run("test ./s")
        .exits(1)
        .stdout_has("cannot tell right from wrong");
}

#[rstest]
#[case::flag_that_loads_a_file("scale.cpp", "scale.cpp, flags: [-fplugin=x.so]", "is not allowed")]
#[case::file_for_another_backend("backend: cpu", "backend: triton", "cannot run `scale.cpp`")]
#[case::endless_tolerance("dims:", "tolerance: {limit: .nan, reason: none}\ndims:", "limit")]
#[case::misspelt_flops("dims:", "flops: 2 * m\ndims:", "does not come to a size")]
fn a_setting_that_cannot_take_effect_is_refused(
    #[case] old: &str,
    #[case] new: &str,
    #[case] message: &str,
) {
    let project = scale_project();
    project.write(SPEC, project.read(SPEC).replacen(old, new, 1));
    project.run("test ./s").exits(1).stdout_has(message);
}

#[rstest]
#[case::bindings_in_cpp("scale.cpp", "scale.cpp, bindings: {output: 3}", "`bindings`")]
#[case::range_of_an_output("name: y,", "name: y, range: [0, 1],", "`range`")]
fn a_key_with_no_effect_gets_a_warning_and_the_fixture_runs(
    #[case] old: &str,
    #[case] new: &str,
    #[case] key: &str,
) {
    let project = scale_project();
    project.write(SPEC, project.read(SPEC).replacen(old, new, 1));
    let warning = format!("{key} has no effect");
    project.run("test ./s").exits(0).stderr_has(&warning);
    let validated = project.run("validate ./s").transcript();
    assert!(validated.contains(&warning), "{validated}");
}

fn roles(pass: &Value) -> Vec<&str> {
    let bindings = pass["bindings"].as_array().unwrap();
    bindings
        .iter()
        .map(|binding| binding["role"].as_str().unwrap())
        .collect()
}

#[test]
fn emit_bakes_a_shader_and_gives_its_bindings() {
    let project = Project::new();
    let spec = project
        .run("emit glsl-kernels/softmax --var rows=7 --var cols=300")
        .exits(0)
        .json();
    assert_eq!(
        roles(&spec["passes"][0]),
        ["input", "statistics", "statistics"]
    );
    assert_eq!(
        roles(&spec["passes"][1]),
        ["input", "statistics", "statistics", "output"]
    );
    for source in spec["sources"].as_object().unwrap().values() {
        assert!(source.as_str().unwrap().contains("#define COLS 300"));
    }

    let quantised = project.run("emit glsl-kernels/matmul-int4").json();
    assert_eq!(
        roles(&quantised["passes"][0]),
        ["input", "input", "output", "scales"]
    );
    project
        .run("emit glsl-kernels/matmul-int4 --var k=33")
        .exits(2)
        .stderr_has("multiple of 32");
}

#[test]
fn emit_replaces_nothing_but_can_be_run_twice() {
    let project = Project::new();
    let emit = "emit reduce/softmax --backend cpu --out";
    project.run(&format!("{emit} new")).exits(0);
    project.run(&format!("{emit} new")).exits(0);

    // This is a comment in GBK, which cannot be read as UTF-8.
    let unreadable = b"// \xd6\xd0\xce\xc4\n";
    project
        .write("gbk/softmax.cpp", unreadable)
        .write("linked/notes", "");
    symlink("missing", project.path("linked/softmax.cpp")).unwrap();
    for folder in ["gbk", "linked"] {
        project
            .run(&format!("{emit} {folder}"))
            .exits(2)
            .stderr_has("already exists");
        assert!(!project.has(&format!("{folder}/spec.json")));
    }
    assert_eq!(
        std::fs::read(project.path("gbk/softmax.cpp")).unwrap(),
        unreadable
    );
}
