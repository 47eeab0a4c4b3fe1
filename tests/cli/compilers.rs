//! The real compilers judge the rules: what a rule says does not compile must not, and its near misses must.

use crate::project::{BINARY, Output, Project, repository, toolchains};

fn agrees(script: &str) {
    let Some(toolchains) = toolchains() else {
        return;
    };
    let project = Project::new();
    let mut command = project.program(toolchains.join("tools/bin/python"));
    Output::of(command.arg(repository(script)).arg(BINARY).arg(toolchains))
        .exits(0)
        .says("0 failures");
}

#[test]
fn the_triton_compilers_agree_with_the_rules() {
    agrees("tests/oracle/triton_differential.py");
}

#[test]
fn nvcc_gcc_and_glslang_agree_with_the_rules() {
    agrees("tests/oracle/cpp_differential.py");
}
