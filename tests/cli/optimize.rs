//! `optimize`, with a script for an agent.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use rstest::rstest;
use serde_json::Value;

use crate::project::{Output, Project, eventually, is_alive, repository, toolchains};
use crate::verify::{scale_kernel, scale_project};

/// A project in which `cat right.cpp` is an agent whose answer passes.
fn project() -> Project {
    let project = scale_project();
    project.write("right.cpp", scale_kernel("", "2"));
    project
}

fn start(project: &Project, agent: &str, flags: &str) -> Command {
    let mut command = project.command(&[
        "optimize",
        "start",
        "--problem=s/scale",
        "--concurrency=1",
        "--json",
    ]);
    command
        .args(["--agent", agent])
        .args(flags.split_whitespace());
    command
}

fn status(project: &Project) -> Value {
    project.run("optimize status --json").exits(0).json()
}

fn attempts(status: &Value) -> &[Value] {
    status["attempts"].as_array().unwrap()
}

#[rstest]
fn failures_are_repaired_and_a_verified_kernel_is_learnt(
    #[values("adaptive", "evolve")] strategy: &str,
) {
    let project = Project::new();
    let agent = format!(
        "python3 '{}'",
        repository("examples/scripted_agent.py").display()
    );
    let mut command = project.command(&["optimize", "start", "--problem=split-k/matmul", "--json"]);
    command
        .args([
            "--max-attempts=7",
            "--concurrency=1",
            "--strategy",
            strategy,
            "--agent",
            &agent,
        ])
        .arg("--from-kernel")
        .arg(repository("examples/matmul.cpp"));
    let result = Output::of(&mut command).exits(0).json();

    // The script breaks the build in its second answer, and the result in its sixth.
    let attempts = attempts(&result);
    assert_eq!(attempts[1]["compile_ok"], false);
    assert_eq!(attempts[2]["parent_id"], 2);
    assert_eq!(attempts[2]["precision_ok"], true);
    assert_eq!(attempts[5]["precision_ok"], false);
    assert!(attempts[5]["time_ms"].is_null());
    assert!(
        project
            .read(".skills/runs/1/attempts/3/prompt.md")
            .contains("error: expected")
    );

    project
        .run("verify .skills/runs/1/best.cpp --problem split-k/matmul")
        .exits(0);
    project.run("optimize learn --name drafted").exits(0);
    project.run("validate drafted --strict").exits(0);
    project.run("test ./drafted --no-skip").exits(0);
}

#[test]
fn a_killed_run_resumes_with_every_finished_attempt_and_can_be_stopped() {
    let project = project();
    // The sleeper has another session, no parent and no environment to be known by.
    let agent = "if [ $SKILLS_ATTEMPT = 3 ]; then \
                 (env -i setsid sh -c 'echo $$ > pid; exec sleep 600' &); sleep 600; fi; cat right.cpp";
    project.write("pid", "");
    let mut child = start(&project, agent, "--max-attempts 4")
        .env("TMPDIR", project.path("../home"))
        .spawn()
        .unwrap();
    eventually(|| !project.read("pid").is_empty());
    child.kill().unwrap();
    child.wait().unwrap();
    eventually(|| !is_alive(&project.read("pid")));
    let before = status(&project);
    assert_eq!(before["state"], "interrupted");
    assert_eq!(attempts(&before).len(), 2);

    project.write("pid", "");
    let resumed = project
        .run("optimize resume --background --json")
        .exits(0)
        .json();
    assert_eq!(resumed["state"], "running");
    eventually(|| !project.read("pid").is_empty());
    assert_eq!(
        project.run("optimize stop --json").json()["state"],
        "stopped"
    );
    assert!(!is_alive(&project.read("pid")));

    let after = project
        .run_with(&["optimize", "resume", "--json", "--agent=cat right.cpp"])
        .exits(0)
        .json();
    assert_eq!(after["state"], "finished");
    assert!(attempts(&after).starts_with(attempts(&before)));
}

#[rstest]
#[case::fails(
    "echo out of credit >&2; exit 1",
    "exited with status 1: out of credit"
)]
#[case::declines("echo I would rather not", "printed no code")]
#[case::says_nothing("true", "printed no code")]
#[case::hangs("sleep 600", "timed out")]
fn an_agent_that_keeps_failing_ends_the_run_with_its_own_error(
    #[case] agent: &str,
    #[case] message: &str,
) {
    let project = project();
    Output::of(&mut start(&project, agent, "--agent-timeout 1"))
        .exits(2)
        .stderr_has(message);
    assert_eq!(status(&project)["state"], "failed");
}

#[test]
fn a_run_shows_no_password_and_no_control_character() {
    let project = project();
    let agent =
        r#"API_KEY=hunter22; printf '\033[2J\302\233%s %s' "$API_KEY" "$MY_TOKEN" >&2; exit 1"#;
    let started = Output::of(start(&project, agent, "").env("MY_TOKEN", "swordfish")).exits(2);
    for mut output in [
        started,
        project.run("optimize status"),
        project.run("optimize status --json"),
    ] {
        assert!(output.transcript().contains("*** ***"));
        for hidden in ["hunter22", "swordfish", "\u{1b}", "\u{9b}"] {
            output = output.never_says(hidden);
        }
    }
    project
        .run("optimize resume --max-attempts 1")
        .stderr_has("the agent is `API_KEY=***; printf")
        .never_says("hunter22");
    let settings = project.path(".skills/runs/1/run.json").metadata().unwrap();
    assert_eq!(settings.permissions().mode() & 0o777, 0o600);
}

#[rstest]
#[case::lint_error(
    "#include <algorithm>\nfloat f(float* c) { return std::max(c[0], 0); }",
    "lint:"
)]
#[case::zero_bytes(&"\0".repeat(64), "the agent's code holds zero bytes")]
fn a_bad_answer_costs_one_attempt_and_no_build(#[case] prelude: &str, #[case] reason: &str) {
    let project = project();
    project
        .write("1.cpp", scale_kernel(prelude, "2"))
        .write("2.cpp", scale_kernel("", "2"));
    let result = Output::of(&mut start(
        &project,
        "cat $SKILLS_ATTEMPT.cpp",
        "--max-attempts 2",
    ))
    .exits(0)
    .json();
    assert!(
        attempts(&result)[0]["reason"]
            .as_str()
            .unwrap()
            .starts_with(reason),
        "{result:#}"
    );
    assert_eq!(result["best"]["child_id"], 2);
}

#[test]
fn nothing_of_the_users_is_overwritten() {
    let project = project();
    let best = ".skills/runs/1/best.cpp";
    // The wait makes the first kernel so slow that the second is sure to win.
    project
        .write(
            "1.cpp",
            scale_kernel("#include <unistd.h>", "(i ? 2 : 2 + usleep(1000))"),
        )
        .write("2.cpp", scale_kernel("", "2"))
        .write(".skills/runs/.gitignore", "*.md\n");
    Output::of(&mut start(
        &project,
        "cat $SKILLS_ATTEMPT.cpp",
        "--max-attempts 1",
    ))
    .exits(0);
    assert_eq!(project.read(".skills/runs/.gitignore"), "*.md\n");

    project.write(best, "// tuned by hand\n");
    project
        .run("optimize resume --max-attempts 2")
        .exits(0)
        .stdout_has("attempts/2/kernel.cpp")
        .stdout_has("best.cpp has been edited");
    assert_eq!(project.read(best), "// tuned by hand\n");

    symlink("missing", project.path("linked")).unwrap();
    for name in ["s", "linked"] {
        project
            .run(&format!("optimize learn --name {name}"))
            .exits(2)
            .stderr_has("already exists");
    }
    Output::of(&mut start(&project, "true", "--run s"))
        .exits(2)
        .stderr_has("is not empty");
}

#[test]
fn a_run_keeps_its_own_project_and_its_clock_when_it_is_resumed() {
    let project = project();
    project
        .write("skills.toml", "")
        .write("elsewhere/skills.toml", "this is not TOML");
    Output::of(&mut start(
        &project,
        "sleep 600",
        "--max-time 1 --max-attempts 1",
    ))
    .exits(1);
    project
        .run("optimize resume --max-attempts 2")
        .exits(2)
        .stderr_has("has used up its 1 s");

    let mut resume =
        project.command(&["optimize", "resume", "../.skills/runs/1", "--max-time=600"]);
    resume
        .arg("--agent=cat right.cpp")
        .current_dir(project.path("elsewhere"));
    Output::of(&mut resume).exits(0).stdout_has("best: #1");
}

#[test]
fn a_run_written_by_version_0_1_shows_its_status_and_resumes() {
    let project = Project::new();
    fs::create_dir_all(project.path(".skills/runs")).unwrap();
    let stored = repository("tests/stored/0.1/run");
    Output::of(
        project
            .program("cp")
            .arg("-r")
            .arg(stored)
            .arg(".skills/runs/1"),
    )
    .exits(0);
    insta::assert_snapshot!(project.run("optimize status").transcript());

    let before = status(&project);
    project.write("answer3", scale_kernel("", "2"));
    let after = project
        .run("optimize resume --max-attempts 3 --json")
        .exits(0)
        .json();
    assert!(attempts(&after).starts_with(attempts(&before)));
    assert_eq!(attempts(&after)[2]["precision_ok"], true);
    assert_eq!(attempts(&after)[2]["island"], 1);
}

#[test]
fn a_kernelbench_problem_is_searched_and_learnt_and_an_interpreter_is_refused() {
    if toolchains().is_none() {
        return;
    }
    let project = Project::new();
    let problem = fs::read(repository("tests/cases/verify/problems/softmax.py")).unwrap();
    project.write("softmax.py", problem);
    // The run has its own copy, so the agent cannot take the problem away.
    let agent = format!(
        "rm -f softmax.py; cat '{}'",
        repository("examples/softmax.cpp").display()
    );
    let start = [
        "optimize",
        "start",
        "--problem=softmax.py",
        "--max-attempts=1",
        "--agent",
        &agent,
    ];
    let mut interpreted = project.command(&start);
    interpreted
        .arg("--backend=triton")
        .env("CUDA_VISIBLE_DEVICES", "");
    Output::of(&mut interpreted)
        .exits(2)
        .stderr_has("does not run natively");

    project.run_with(&start).exits(0).stdout_has("best: #1");
    project.run("optimize learn").exits(0);
    project.run("validate fast-softmax-cpu --strict").exits(0);
    project.run("test ./fast-softmax-cpu --no-skip").exits(0);
}
