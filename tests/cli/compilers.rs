//! The real compilers judge the rules: what a rule says does not compile must not, and its near
//! misses must.

use rstest::rstest;

use crate::project::{BINARY, Output, Project, repository, toolchains};

#[rstest]
#[case::triton("tests/oracle/triton_differential.py")]
#[case::nvcc_gcc_and_glslang("tests/oracle/cpp_differential.py")]
fn the_compilers_agree_with_the_rules(#[case] script: &str) {
    let Some(toolchains) = toolchains() else {
        return;
    };
    let project = Project::new();
    let mut python = project.program(toolchains.join("tools/bin/python"));
    python.arg(repository(script)).arg(BINARY).arg(toolchains);
    Output::of(&mut python).exits(0).stdout_has("0 failures");
}
