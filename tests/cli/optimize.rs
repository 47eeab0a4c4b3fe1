//! `optimize`, with a script for an agent.

use serde_json::Value;

use crate::project::{Output, Project, eventually, is_alive, repository, toolchains};

fn start(project: &Project, agent: &str, more: &str) -> std::process::Command {
    let mut command = project.command(&[
        "optimize",
        "start",
        "--problem",
        "split-k/matmul",
        "--json",
        "--agent",
        agent,
        "--from-kernel",
    ]);
    command
        .arg(repository("examples/matmul.cpp"))
        .args(more.split(' '));
    command
}

fn agent() -> String {
    format!(
        "python3 '{}'",
        repository("examples/scripted_agent.py").display()
    )
}

fn status(project: &Project) -> Value {
    project.run("optimize status --json").exits(0).json()
}

#[test]
fn both_strategies_repair_failures_and_pick_a_verified_kernel() {
    for strategy in ["adaptive", "evolve"] {
        let project = Project::new();
        let result = Output::of(&mut start(
            &project,
            &agent(),
            &format!("--max-attempts 8 --concurrency 1 --strategy {strategy}"),
        ))
        .exits(0)
        .json();
        let attempts = result["attempts"].as_array().unwrap();
        assert!(
            attempts[1]["compile_ok"] == false
                && attempts[5]["precision_ok"] == false
                && attempts[5]["time_ms"].is_null()
        );
        assert!(attempts[2]["parent_id"] == 2 && attempts[2]["precision_ok"] == true);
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
}

#[test]
fn a_killed_run_resumes_with_every_finished_attempt_and_can_be_stopped() {
    let project = Project::new();
    let stalling = format!(
        "if [ $SKILLS_ATTEMPT = 3 ]; then echo $$ > pid; exec sleep 600; fi; {}",
        agent()
    );
    let mut child = start(
        project.write("pid", ""),
        &stalling,
        "--max-attempts 4 --concurrency 1",
    )
    .env("TMPDIR", project.path("../home"))
    .spawn()
    .unwrap();
    eventually(|| !project.read("pid").is_empty());
    child.kill().and_then(|()| child.wait()).unwrap();
    eventually(|| !is_alive(&project.read("pid")));
    let before = status(&project);
    assert!(before["state"] == "interrupted" && before["attempts"].as_array().unwrap().len() == 2);

    assert_eq!(
        project
            .write("pid", "")
            .run("optimize resume --background --json")
            .exits(0)
            .json()["state"],
        "running"
    );
    eventually(|| !project.read("pid").is_empty());
    assert_eq!(
        project.run("optimize stop --json").json()["state"],
        "stopped"
    );
    eventually(|| !is_alive(&project.read("pid")));
    let after = project
        .run_with(&["optimize", "resume", "--json", "--agent", &agent()])
        .exits(0)
        .json();
    assert!(
        after["state"] == "finished"
            && after["attempts"]
                .as_array()
                .unwrap()
                .starts_with(before["attempts"].as_array().unwrap())
    );
}

#[test]
fn an_agent_that_keeps_failing_stops_the_run_with_its_own_error() {
    for (agent, message) in [
        ("echo out of credit >&2; exit 1", "out of credit"),
        ("echo I would rather not", "printed no code"),
        ("sleep 600", "timed out"),
    ] {
        let project = Project::new();
        Output::of(&mut start(&project, agent, "--agent-timeout 1"))
            .exits(2)
            .says(message);
        assert_eq!(status(&project)["state"], "failed");
    }
}

#[test]
fn lint_errors_go_back_without_a_build() {
    let project = Project::new();
    project.write(
        "answer",
        "```cpp\n#include <algorithm>\nextern \"C\" void kernel(float* c) { c[0] = std::max(c[0], 0); }\n```",
    );
    let result = Output::of(&mut start(
        &project,
        "cat answer",
        "--max-attempts 2 --concurrency 1",
    ))
    .exits(0)
    .json();
    assert!(
        result["attempts"][0]["reason"]
            .as_str()
            .unwrap()
            .starts_with("lint:")
            && result["best"]["child_id"] == 0
    );
}

#[test]
fn a_kernelbench_problem_is_searched_and_learnt_and_an_interpreter_is_refused() {
    if toolchains().is_none() {
        return;
    }
    let project = Project::new();
    project.write(
        "softmax.py",
        std::fs::read(repository("tests/cases/verify/problems/softmax.py")).unwrap(),
    );
    let agent = format!(
        "rm -f softmax.py; cat '{}'",
        repository("examples/softmax.cpp").display()
    );
    let start = [
        "optimize",
        "start",
        "--problem",
        "softmax.py",
        "--max-attempts",
        "1",
        "--agent",
        &agent,
    ];
    Output::of(
        project
            .command(&start)
            .args(["--backend", "triton"])
            .env("CUDA_VISIBLE_DEVICES", ""),
    )
    .exits(2)
    .says("does not run natively");
    project.run_with(&start).exits(0).says("best: #1");
    project.run("optimize learn").exits(0);
    project.run("validate fast-softmax-cpu --strict").exits(0);
    project.run("test ./fast-softmax-cpu --no-skip").exits(0);
}
