//! The stand-in for a GPU. Its own cases are in Python, since one process can run them all.

use std::fs;
use std::process::Command;

use rstest::rstest;

use crate::project::{Output, Project, repository, toolchains};

#[rstest]
#[case::newest_triton(None, "test_language test_sanitizer test_host test_scouts")]
#[case::oldest_triton(
    Some("oldest-triton"),
    "test_language test_sanitizer test_host test_scouts"
)]
#[case::ascend(None, "test_ascend")]
fn its_python_cases_pass(#[case] triton: Option<&str>, #[case] modules: &str) {
    let Some(toolchains) = toolchains() else {
        return;
    };
    let mut command = Command::new(toolchains.join("torch/bin/python"));
    command
        .args(["-B", "-m", "unittest"])
        .args(modules.split(' '))
        .current_dir(repository("tests/standin"))
        .env("OMP_NUM_THREADS", "1");
    if let Some(folder) = triton {
        command.env("PYTHONPATH", toolchains.join(folder));
    }
    Output::of(&mut command).exits(0);
}

#[test]
fn doctor_runs_a_kernel_and_does_not_trust_a_compiler_that_merely_exists() {
    let project = Project::new();
    let mut command = project.command(&["doctor", "--json"]);
    command
        .env("SKILLS_NVCC", "false")
        .env("SKILLS_PYTHON", "/nowhere/python")
        .env("SKILLS_NEON_CXX", "/nowhere/g++")
        .env("SKILLS_GLSLANG", "/nowhere/glslang");
    let backends = Output::of(&mut command).exits(0).json();
    let backends = backends.as_array().unwrap();
    let cpu = backends.iter().find(|each| each["backend"] == "cpu");
    assert_eq!(cpu.unwrap()["ran"], "native");
    let cuda = backends.iter().find(|each| each["backend"] == "cuda");
    let cuda = cuda.unwrap();
    assert_eq!(cuda["ran"], "no");
    let detail = cuda["detail"].as_str().unwrap();
    assert!(detail.contains("a tiny kernel fails"), "{detail}");
}

/// The Python blocks of the guides for one chip that define a kernel, apart from those marked as wrong.
fn kernels_shown(backend: &str) -> Vec<String> {
    let mut blocks = Vec::new();
    for entry in ignore::Walk::new(repository("skills")) {
        let path = entry.unwrap().into_path();
        let name = path.strip_prefix(repository("skills")).unwrap();
        let is_for_ascend = name.to_string_lossy().starts_with("triton-ascend");
        if path.extension() != Some("md".as_ref()) || is_for_ascend != (backend == "ascend") {
            continue;
        }
        for rest in fs::read_to_string(path).unwrap().split("```python").skip(1) {
            // The rest of the fence's line may name a target.
            let (_, rest) = rest.split_once('\n').unwrap();
            let (block, _) = rest.split_once("```").unwrap();
            if block.contains("@triton.jit") && !block.contains("# wrong") {
                blocks.push(block.to_owned());
            }
        }
    }
    blocks
}

#[rstest]
fn every_kernel_shown_in_a_guide_passes(#[values("triton", "ascend")] backend: &str) {
    if toolchains().is_none() {
        return;
    }
    let callers = format!("tests/cases/guides/for_{backend}.py");
    let calls = fs::read_to_string(repository(&callers)).unwrap();
    let mut file = String::from("import torch\nimport triton\nimport triton.language as tl\n");
    for block in kernels_shown(backend) {
        let mut names = Vec::new();
        for rest in block.split("\ndef ").skip(1) {
            names.push(rest.split_once('(').unwrap().0);
        }
        let mut words = calls.split(|each: char| !each.is_alphanumeric() && each != '_');
        assert!(
            words.any(|word| names.contains(&word)),
            "`{callers}` must call one of {names:?}"
        );
        // A block may end with a sample launch, which needs a device when the file is imported.
        for line in block.lines() {
            if line.starts_with(' ') || !line.contains("](") {
                file.push_str(line);
                file.push('\n');
            }
        }
    }
    let (host, problem) = calls.split_once("def reference").unwrap();
    Project::new()
        .write("shown.py", file + host)
        .write("problem.py", format!("import torch\ndef reference{problem}"))
        .run(&format!("verify shown.py:candidate --problem problem.py:reference --backend {backend} --fixed-shapes --timeout 300"))
        .exits(0);
}
