//! What `--bench` says beside a time, and what `optimize` makes of it.

use std::fs;

use rstest::rstest;

use crate::project::{Output, Project, repository, toolchains};
use crate::verify::{scale_kernel, scale_project};

const BOTTLENECK: &str =
    "where: spills > 0\nrank: 1\nmessage: spills\nhelp: use less\nsection: Cure\n";

#[test]
fn a_sweep_gives_a_table_and_a_plot_and_each_shape_has_its_floor() {
    let project = scale_project();
    project.write("k<b>.cpp", scale_kernel("", "2"));
    let line = "verify k<b>.cpp --problem s/scale --fixed-shapes --bench --var n=64,2000000";
    project
        .run(&format!("{line} --plot times.svg"))
        .exits(0)
        .stdout_has("against the fastest")
        .stdout_has("x reference.cpp");
    let plot = project.read("times.svg");
    assert!(plot.contains("k&lt;b&gt;.cpp, n=2000000 f32: "), "{plot}");

    // Whatever the machine is doing, this kernel is far from any peak.
    let slow = scale_kernel("#include <unistd.h>", "(i ? 2 : 2 + usleep(20000))");
    project.write("k<b>.cpp", slow);
    let verdicts = project.run(&format!("{line} --json")).exits(0).json();
    let timings = &verdicts[0]["timings"];
    assert_eq!(timings[0]["bound"], "latency");
    assert_eq!(timings[1]["bound"], "memory");
    assert!(timings[1]["share_of_peak"].as_f64().unwrap() < 0.7);
}

#[rstest]
#[case("--profile", "no kernel is for an NVIDIA GPU")]
#[case("--plot times.svg", "--bench")]
#[case("--bench --plot k.cpp", "must end in `.svg`")]
fn a_flag_that_cannot_work_is_refused(#[case] flags: &str, #[case] message: &str) {
    let project = scale_project();
    project.write("k.cpp", scale_kernel("", "2"));
    project
        .run(&format!("verify k.cpp --problem s/scale {flags}"))
        .exits(2)
        .stderr_has(message);
}

#[rstest]
#[case("spills >", "spils >", "did you mean `spills`?")]
#[case("message: spills", "message: '{{ regs }}'", "no fact named `regs`")]
#[case("Cure", "Cura", "did you mean `Cure`?")]
fn a_bottleneck_that_could_never_be_shown_is_an_error(
    #[case] right: &str,
    #[case] wrong: &str,
    #[case] message: &str,
) {
    let project = Project::new();
    project.skill("mine", "mine", "## Cure\n\nUse less.\n");
    project.write("mine/bottlenecks/any.yaml", BOTTLENECK);
    project.run("validate mine").exits(0);
    project.write(
        "mine/bottlenecks/any.yaml",
        BOTTLENECK.replace(right, wrong),
    );
    project.run("validate mine").exits(1).stdout_has(message);
}

#[test]
fn a_cpu_kernel_is_timed_against_torch_compile() {
    if toolchains().is_none() {
        return;
    }
    let project = Project::new();
    project.write(
        "problem.py",
        "import torch\nn = 4096\ndef double(x): return 2 * x\ndef get_inputs(): return [torch.randn(n)]\n",
    );
    project.write("k.cpp", scale_kernel("", "2"));
    project
        .run("verify k.cpp --problem problem.py:double --fixed-shapes --bench --baseline compile")
        .exits(0)
        .stdout_has("x torch.compile");
}

#[test]
fn with_no_gpu_the_compiler_still_shows_spills() {
    if toolchains().is_none() {
        return;
    }
    let project = scale_project();
    project.write(
        "k.cu",
        "#include <cstdint>\n\
         __global__ void scale(const float* x, float* y, int n) {\n\
         float own[100];\n\
         for (int i = 0; i < n % 100; ++i) own[i] = x[i];\n\
         y[threadIdx.x] = own[n / 100 % 100];\n}\n\
         extern \"C\" void kernel(const float* x, float* y, int64_t n) { scale<<<1, 32>>>(x, y, n); }\n",
    );
    let mut command = project.command(&["verify", "k.cu", "--problem=s/scale", "--bench"]);
    Output::of(command.env("CUDA_VISIBLE_DEVICES", ""))
        // The other bottlenecks read facts that only a GPU has.
        .never_says("is broken")
        .stdout_has("100 spills")
        .stdout_has("slow[register-spills] `scale` keeps 100 words")
        .stdout_has("see \"Register spills\" in profiling/references/bottlenecks.md");
}

#[test]
fn a_run_teaches_its_agent_and_its_reader_and_a_kernels_text_stays_text() {
    let project = scale_project();
    let prelude = "#include <unistd.h>\n#include \"two.h\"\n// </pre><script>alert(1)</script>";
    let padding = "// A line that every kernel has.\n".repeat(20);
    let kernel = |factor| padding.clone() + &scale_kernel(prelude, factor);
    project
        .write("two.h", "#define TWO 2\n")
        .write("seed.cpp", kernel("(i ? TWO : TWO + usleep(5000))"))
        .write("1.cpp", kernel("THREE"))
        .write("2.cpp", kernel("TWO"))
        .write("3.cpp", kernel("TWO"));
    let mut start = project.command(&["optimize", "start", "--agent=cat $SKILLS_ATTEMPT.cpp"]);
    let flags =
        "--problem s/scale --from-kernel seed.cpp --var n=512 --concurrency 1 --max-attempts 3";
    Output::of(start.args(flags.split(' ')))
        .exits(0)
        .stdout_has("x reference.cpp")
        .stdout_has("x the first kernel")
        .stdout_has("| kernel.cpp:26:");
    let prompt = project.read(".skills/runs/1/attempts/3/prompt.md");
    for part in [
        "It is timed at n=512 f32 on",
        "reference.cpp takes",
        "```diff",
    ] {
        assert!(prompt.contains(part), "{part}: {prompt}");
    }

    project.run("optimize report -o run.html").exits(0);
    let report = project.read("run.html");
    assert!(report.contains("&lt;script&gt;alert(1)") && !report.contains("<script"));
    assert!(report.contains("<svg") && report.contains("class=\"added\""));
    project.run("optimize report -o seed.cpp").exits(2);

    project.run("optimize learn --name learnt").exits(0);
    let page = project.read("learnt/SKILL.md");
    for part in ["## The steps that gained", "This fixed it:", "* THREE;\n+"] {
        assert!(page.contains(part), "{part}: {page}");
    }
    project.run("validate learnt --strict").exits(0);
    project
        .run("test ./learnt --bench --no-skip")
        .exits(0)
        .stdout_has("n=512 f32");
}

#[rstest]
#[case("examples/softmax.cpp", "not Python that defines `get_inputs`")]
#[case("examples/scripted_agent.py", "not Python that defines `get_inputs`")]
fn a_kernel_that_states_no_problem_needs_one(#[case] file: &str, #[case] message: &str) {
    let project = Project::new();
    let name = file.rsplit('/').next().unwrap();
    project.write(name, fs::read(repository(file)).unwrap());
    project
        .run(&format!("optimize start --agent true --from-kernel {name}"))
        .exits(2)
        .stderr_has(message);
}
