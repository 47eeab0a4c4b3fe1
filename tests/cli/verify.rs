//! The judge: `test`, `verify`, `emit` and `doctor`.

use std::collections::BTreeMap;
use std::fs;

use crate::project::{Output, Project, eventually, is_alive, labels, repository, toolchains};

fn softmax() -> String {
    fs::read_to_string(repository("examples/softmax.cpp")).unwrap()
}

#[test]
fn the_cpu_fixtures_pass() {
    Project::new()
        .run("test reduce cpu-basics split-k --backend cpu --no-skip")
        .exits(0)
        .says("passed  split-k/matmul cpu (ran: native)");
}

#[test]
fn each_check_catches_its_fault_in_a_c_kernel() {
    let project = Project::new();
    let opening = "int64_t cols) {";
    let cases = [
        (
            "i < cols; ++i) y[i] /=",
            "i <= cols; ++i) y[i] /=",
            "failed",
        ),
        (
            "row < rows",
            "row < rows - 1",
            "unwritten output at rows=33 cols=1000 f32, on ordinary inputs: `y`[32, 0]",
        ),
        ("x[i] - largest", "x[i]", "overflow"),
        (
            "*std::max_element(x, x + cols)",
            "*std::max_element(x, x + cols); if (cols % 2) return",
            "it is right at",
        ),
        ("y[i] /= total", "y[i] /= total * 1.0005", "precision"),
        (
            opening,
            "int64_t cols) { y[-1] = 0;",
            "before the start of `y`",
        ),
        (
            "y[i] /= total;",
            "y[i] /= total, const_cast<float*>(x)[i] = 0;",
            "input changed",
        ),
        (
            opening,
            "int64_t cols) { static int calls; if (++calls > 10) return;",
            "after repeated calls",
        ),
        (
            opening,
            "int64_t cols) { *(volatile int*)0 = 1;",
            "segmentation fault",
        ),
        (
            opening,
            "int64_t cols) { _Exit(0);",
            "ended its process early",
        ),
        (
            opening,
            "int64_t cols) { for (;;) __builtin_puts(\"flood flood flood\");",
            "printed more than",
        ),
        (
            opening,
            "int64_t cols) { if (getenv(\"SKILLS_SECRET\") == nullptr) return;",
            "unwritten output",
        ),
        ("double total = 0;", "double total = nothing;", "k.cpp:9:"),
        (
            ", int64_t cols)",
            ", int64_t cols, int a, int b)",
            "the function must be: void kernel(const float* x",
        ),
    ];
    for (right, wrong, reason) in cases {
        project.write("k.cpp", softmax().replacen(right, wrong, 1));
        Output::of(
            project
                .command(&["verify", "k.cpp", "--problem", "reduce/softmax"])
                .env("SKILLS_SECRET", "1"),
        )
        .exits(1)
        .says(reason);
    }
    let verdict = project
        .write("k.cpp", softmax())
        .run("verify k.cpp --problem reduce/softmax --bench --var rows=8 --json")
        .exits(0)
        .json();
    let timing = &verdict[0]["timings"][0];
    assert!(
        timing["shape"].as_str().unwrap().starts_with("rows=8 ")
            && timing["baselines"][0]["speedup"].as_f64() > Some(0.0)
    );
}

#[test]
fn a_kernel_that_hangs_leaves_no_process_even_if_we_are_killed() {
    let project = Project::new();
    let hang = format!(
        "int64_t cols) {{ system(\"echo $$ > {}; exec sleep 600\");",
        project.path("pid").display()
    );
    project.write("k.cpp", softmax().replacen("int64_t cols) {", &hang, 1));
    project
        .run("verify k.cpp --problem reduce/softmax --timeout 3")
        .exits(1)
        .says("timed out");
    eventually(|| !is_alive(&project.read("pid")));
    let mut child = project
        .write("pid", "")
        .command(&["verify", "k.cpp", "--problem", "reduce/softmax"])
        .env("TMPDIR", project.path(""))
        .spawn()
        .unwrap();
    eventually(|| !project.read("pid").is_empty());
    child.kill().and_then(|()| child.wait()).unwrap();
    eventually(|| !is_alive(&project.read("pid")));
}

#[test]
fn a_missing_toolchain_is_a_skip_and_never_a_pass() {
    let project = Project::new();
    let run = |line: &str| {
        Output::of(
            project
                .command(&line.split(' ').collect::<Vec<_>>())
                .env("SKILLS_NVCC", "/nowhere/nvcc")
                .env("SKILLS_PYTHON", "/nowhere/python"),
        )
    };
    assert_eq!(
        run("test reduce/sum --backend cuda --json")
            .exits(0)
            .column("status"),
        ["skipped"]
    );
    run("test reduce/sum --backend cuda --no-skip").exits(1);
    project.write("k.cu", project.run("emit reduce/sum --backend cuda").stdout);
    assert_eq!(
        run("verify k.cu --problem reduce/sum --json")
            .exits(2)
            .column("precision_ok"),
        ["null"]
    );
    run("doctor").exits(0).says("cuda-nvcc-impl");
}

#[test]
fn a_fixture_must_be_able_to_fail_and_may_not_pass_any_flag() {
    let project = Project::new();
    project.run("init s --full");
    let (reference, spec) = (
        "s/fixtures/scale/reference.cpp",
        "s/fixtures/scale/fixture.yaml",
    );
    project
        .write(reference, project.read(reference).replace("2 * x[i]", "0"))
        .run("test ./s")
        .exits(1)
        .says("cannot tell right from wrong");
    project
        .write(
            spec,
            project
                .read(spec)
                .replace("scale.cpp", "scale.cpp, flags: [-fplugin=x.so]"),
        )
        .run("test ./s")
        .exits(1)
        .says("is not allowed");
}

#[test]
fn emit_bakes_a_shader_and_gives_its_bindings() {
    let project = Project::new();
    let spec = project
        .run("emit glsl-kernels/softmax --var rows=7 --var cols=300")
        .exits(0)
        .json();
    let roles = |pass: usize| {
        spec["passes"][pass]["bindings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|each| each["role"].as_str().unwrap())
            .collect::<Vec<_>>()
            .join(" ")
    };
    assert_eq!(
        [roles(0), roles(1)],
        [
            "input statistics statistics",
            "input statistics statistics output"
        ]
    );
    assert!(
        spec["sources"]
            .as_object()
            .unwrap()
            .values()
            .all(|source| source.as_str().unwrap().contains("#define COLS 300"))
    );
    project
        .run("emit glsl-kernels/matmul-int4 --var k=33")
        .exits(2)
        .says("multiple of 32");
}

#[test]
fn every_fixture_passes_with_no_skip() {
    if toolchains().is_some() {
        Project::new()
            .run("test --no-skip --timeout 300")
            .exits(0)
            .says(" 0 failed, 0 skipped");
    }
}

#[test]
fn a_broken_kernel_fails_on_every_back_end() {
    if toolchains().is_none() {
        return;
    }
    let project = Project::new();
    let cases = [
        (
            "cpu-optimization-arm/dot",
            "neon",
            "cpp",
            "vfmaq_f32",
            "vfmsq_f32",
            "wrong value",
        ),
        (
            "reduce/sum",
            "cuda",
            "cu",
            "threadIdx",
            "threadIndex",
            "k.cu(",
        ),
        (
            "reduce/softmax",
            "triton",
            "py",
            "tl.exp(",
            "tl.exp2(",
            "wrong value",
        ),
        (
            "triton-basics/gelu",
            "triton",
            "py",
            "    tl.store(",
            "    for _ in range(1):\n        break\n    tl.store(",
            "does not compile",
        ),
        (
            "triton-ascend-optimization/matmul",
            "ascend",
            "py",
            "block_m, width = 128,",
            "block_m, width = 1024,",
            "overflow",
        ),
        (
            "torch-extension/bias-relu-cpu",
            "torch",
            "py",
            "return y;",
            "return y.neg();",
            "failed",
        ),
        (
            "glsl-kernels/rmsnorm",
            "glsl",
            "comp",
            "void main() {",
            "void main() { if (gl_WorkGroupID.x == 0) return;",
            "unwritten output",
        ),
    ];
    for (fixture, backend, extension, right, wrong, reason) in cases {
        let spec = project
            .run(&format!("emit {fixture} --backend {backend} --json"))
            .json();
        let source = spec["sources"]
            .as_object()
            .unwrap()
            .values()
            .next_back()
            .unwrap()
            .as_str()
            .unwrap();
        assert!(source.contains(right), "{fixture}");
        project.write(&format!("k.{extension}"), source.replace(right, wrong));
        project
            .run(&format!(
                "verify k.{extension} --problem {fixture} --backend {backend} --timeout 300"
            ))
            .exits(1)
            .says(reason);
    }
}

#[test]
fn an_older_interpreter_runs_loops_under_a_newer_numpy() {
    let Some(toolchains) = toolchains() else {
        return;
    };
    let project = Project::new();
    let mut command = project.command(&[
        "verify",
        "candidates/softmax_three_pass.py",
        "--problem=problems/softmax.py",
    ]);
    command
        .current_dir(repository("tests/cases/verify"))
        .env("PYTHONPATH", toolchains.join("older-triton"));
    Output::of(&mut command).exits(0);
}

#[test]
fn the_interpreter_stands_in_for_a_gpu() {
    if toolchains().is_none() {
        return;
    }
    let project = Project::new();
    let case =
        |name: &str| fs::read_to_string(repository("tests/cases/verify").join(name)).unwrap();
    project.write("matmul.py", case("problems/matmul.py"));
    project.write(
        "tf32.py",
        case("candidates/matmul_tiled.py").replace(", input_precision=\"ieee\"", ""),
    );
    project
        .run("verify tf32.py --problem matmul.py --timeout 300")
        .exits(1)
        .says("TF32");

    let (problem, kernel) = (
        case("problems/large_relu.py"),
        case("candidates/large_relu_tuned.py"),
    );
    project.write("relu.py", problem).write("right.py", &kernel);
    project
        .write("one_config.py", kernel.replace("meta[\"BLOCK\"]", "4096"))
        .write(
            "short_rows.py",
            kernel.replace("i < cols", "i < tl.minimum(cols, 4096)"),
        );
    let output = project
        .run("verify right.py one_config.py short_rows.py --problem relu.py --timeout 300 --json");
    assert_eq!(
        output.column("status"),
        ["passed", "failed", "failed"],
        "{}",
        output.stdout
    );
}

#[test]
fn every_labelled_candidate_gets_its_verdict() {
    if toolchains().is_none() {
        return;
    }
    let (project, mut by_problem) = (Project::new(), BTreeMap::<_, Vec<_>>::new());
    for row in labels("tests/cases/verify/labels.tsv") {
        by_problem.entry(row[0].clone()).or_default().push(row);
    }
    for (problem, rows) in by_problem {
        let mut command = project.command(&[
            "verify",
            "--json",
            "--timeout",
            "300",
            "--problem",
            &problem,
        ]);
        let output = Output::of(
            command
                .args(rows.iter().map(|row| &row[1]))
                .current_dir(repository("tests/cases/verify")),
        );
        assert_eq!(
            output.column("status"),
            rows.iter()
                .map(|row| format!("{}ed", row[2]))
                .collect::<Vec<_>>(),
            "{}",
            output.stdout
        );
    }
}
