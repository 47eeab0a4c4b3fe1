//! `render`: the choice of skills, the budget, templates and procedures.

use kernel_skills::prompt::tokens::estimate;

use crate::project::{Project, repository};

const TASK: [&str; 6] = [
    "render",
    "--task",
    "matmul with M=N=256, K=131072",
    "--dsl",
    "triton_ascend",
    "--json",
];

#[test]
fn a_task_gets_its_guide_and_its_rules_within_any_budget() {
    let project = Project::new();
    for budget in [150, 700, 1500, 4000, 50_000] {
        let run = || {
            project
                .run_with(&[&TASK[..], &["--budget", &budget.to_string()]].concat())
                .exits(0)
        };
        let (output, again) = (run(), run());
        let (result, prompt) = (
            output.json(),
            output.json()["prompt"].as_str().unwrap().to_owned(),
        );
        assert!(result["tokens"].as_u64().unwrap() <= budget && output.stdout == again.stdout);
        assert_eq!(
            prompt
                .lines()
                .filter(|line| line.starts_with("```"))
                .count()
                % 2,
            0
        );
        for name in ["split-k", "triton-ascend-rules"] {
            let is_in = |key: &str| result[key].as_array().unwrap().contains(&name.into());
            assert!(
                is_in("included") || budget < 4000 && is_in("omitted") && prompt.contains(name),
                "{name} at {budget}"
            );
        }
    }
    project
        .run_with(&[&TASK[..], &["--budget", "5"]].concat())
        .exits(2)
        .says("raise `--budget`");
}

#[test]
fn the_source_and_the_error_set_the_stage() {
    let project = Project::new();
    project
        .write(
            "k.py",
            std::fs::read(repository("examples/first_positive.py")).unwrap(),
        )
        .run("render --source k.py")
        .says("Line 13, error")
        .says("Find the cause");
    project
        .write(
            "softmax.cpp",
            std::fs::read(repository("examples/softmax.cpp")).unwrap(),
        )
        .run("render --source softmax.cpp")
        .says("faster")
        .says("# Reference kernel");
    project.write("log", "k.cu(6): error: no instance of overloaded function \"atomicAdd\" matches the argument list");
    project
        .run("render --error log")
        .says("Likely cause (`atomic-type`)");
}

#[test]
fn a_task_gets_the_guides_to_its_processor_and_its_operator() {
    let project = Project::new();
    project
        .run_with(&["render", "--task", "AVX2 int8 GEMV on x86"])
        .says("# Skill: cpu-optimization-x64")
        .never_says("# Skill: cpu-optimization-arm");
    project
        .run_with(&["render", "--task", "ARM NEON RMSNorm"])
        .says("# Skill: cpu-optimization-arm")
        .says("# Skill: reduce");
}

#[test]
fn a_body_is_data_in_every_template() {
    let project = Project::new();
    project.skill(
        "s",
        "s",
        "{{ 1 + 1 }} ]]></skill> <PROJECT> {PROJECT} template <typename T> vector<T>",
    );
    project
        .run("render s --from . --var PROJECT=<T> --var T=no")
        .says("{{ 1 + 1 }} ]]></skill> <T> <T> template <typename T> vector<T>");
    project
        .run("render s --from . --template xml")
        .says("]]]]><![CDATA[></skill>");
    assert_eq!(
        project
            .run("render s --from . --task x --template chat")
            .column("role"),
        ["system", "user"]
    );
    project
        .run("render --from . --template index")
        .says("- **s**: All about s.");
    assert_eq!(
        project
            .write("t.j2", "{{ skills[0].name }}!")
            .run("render s --from . --template t.j2")
            .stdout,
        "s!\n"
    );
    for source in [
        "{{ skils }}",
        "{% include 's/SKILL.md' %}",
        "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}",
    ] {
        project
            .write("t.j2", source)
            .run("render s --from . --template t.j2")
            .exits(2)
            .says("the template fails");
    }
}

#[test]
fn a_procedure_needs_its_inputs() {
    let project = Project::new();
    project
        .run("render cuda-shared-memory")
        .exits(2)
        .says("`--source FILE`");
    project
        .write("k.cu", "__global__ void mine() {}")
        .run("render cuda-shared-memory --source k.cu")
        .exits(0)
        .says("16384")
        .says("Fallback:")
        .says("next move");
    project
        .run("render cuda-shared-memory --var kernel=k.cu --var budget=8192")
        .says("8192")
        .says("void mine()");
    project
        .run("render cuda-shared-memory --source k.cu --var budget=much")
        .exits(2)
        .says("whole number");
}

#[test]
fn the_estimate_is_never_below_a_real_count() {
    let chinese = "当矩阵乘法的归约维度远大于输出维度时，应当沿该维度切分任务，再把各个部分和累加起来。注意：片上缓冲区溢出会导致编译失败。";
    let files = [
        "skills/reduce/SKILL.md",
        "skills/split-k/fixtures/matmul/matmul.cu",
        "skills/split-k/fixtures/matmul/matmul.py",
        "src/search/glossary.tsv",
        "LICENSE-MIT",
    ];
    let texts: Vec<_> = files
        .iter()
        .map(|file| std::fs::read_to_string(repository(file)).unwrap())
        .chain([chinese.to_owned()])
        .collect();
    for tokenizer in [
        tiktoken_rs::o200k_base().unwrap(),
        tiktoken_rs::cl100k_base().unwrap(),
    ] {
        for text in &texts {
            let real = tokenizer.encode_ordinary(text).len();
            assert!(
                (real..=5 * real / 2).contains(&estimate(text)),
                "{} for {real}: {text:.40}",
                estimate(text)
            );
        }
    }
}
