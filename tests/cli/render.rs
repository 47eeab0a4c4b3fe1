//! `render`: the choice of skills, the budget, templates and procedures.

use std::fmt::Write;

use rstest::rstest;

use crate::project::{Project, repository};

const PROCEDURE: &str = "\
goal: Fit {{ kernel }} in {{ bytes }} bytes.
inputs:
  kernel: {type: source, description: The kernel to change}
  bytes: {type: integer, description: For each block, default: 1024}
steps:
  - {name: Stage, action: Stage a tile., check: 'At most {{ bytes }}.', fallback: Halve it.}
";

/// A skill of each role, for a language that has no built-in rules to list.
fn library() -> Project {
    let project = Project::new();
    let long = format!(
        "Subtract the maximum.\n\n## Long rows\n{}\n\n## Masks\nUse minus infinity.",
        "Keep a running sum. ".repeat(12).trim()
    );
    for (name, category, body) in [
        ("basics", "fundamental", "Tiles are square."),
        ("softmax", "guide", long.as_str()),
        ("softmax-example", "example", "```\nsoftmax(x)\n```"),
        ("softmax-overflow", "fix", "On overflow, widen the sum."),
        ("transpose", "guide", "Swap the axes."),
    ] {
        let text = format!(
            "---\nname: {name}\ndescription: About {name}.\ncategory: {category}\ndsl: toy\n---\n\
             {body}\n"
        );
        project.write(&format!("{name}/SKILL.md"), text);
    }
    project
        .write("transpose/sop.yaml", PROCEDURE)
        .write("k.txt", "swap(x)")
        .write("log", "overflow in softmax");
    project
}

#[rstest]
#[case::markdown("markdown", "--task softmax --dsl toy")]
#[case::xml("xml", "--task softmax --dsl toy --template xml")]
#[case::chat("chat", "basics --task swap --exclude transpose --template chat")]
#[case::debug("debug", "--error log --dsl toy")]
#[case::tight("tight", "--task softmax --dsl toy --budget 90")]
#[case::named_and_tight("named_and_tight", "transpose softmax --no-sop --budget 55")]
#[case::listing("listing", "--template index --exclude basics")]
#[case::tight_listing("tight_listing", "--template index --budget 95")]
#[case::procedure("procedure", "transpose --source k.txt --dsl toy --var bytes=512")]
fn a_prompt_reads_well(#[case] name: &str, #[case] arguments: &str) {
    let output = library().run(&format!("render --from . {arguments}"));
    insta::assert_snapshot!(name, output.exits(0).transcript(), arguments);
}

#[test]
fn a_request_that_cannot_be_met_in_full_is_told_why() {
    let project = library();
    let mut messages = String::new();
    for arguments in [
        "--budget 500",
        "softmax --budget 5",
        "softmax --exclude softmax",
        "softmaxx",
        "transpose",
        "transpose --source k.txt --var bytes=much",
        "transpose --source k.txt --var byts=1",
        "--source - --error -",
        "--task swap --exclude basic",
        "basics --var N=1",
        "basics --stage debug --operator softmax",
    ] {
        let output = project.run(&format!("render --from . {arguments}"));
        let code = output.code;
        writeln!(messages, "$ {arguments} (exit {code})\n{}", output.stderr).unwrap();
    }
    insta::assert_snapshot!(messages);
}

#[rstest]
fn a_task_gets_its_guide_and_its_rules_within_any_budget(
    #[values(150, 700, 1500, 4000, 50_000)] budget: u64,
) {
    let project = Project::new();
    let stated = format!("--budget={budget}");
    let task = "--task=matmul with M=N=256, K=131072";
    let arguments = ["render", task, "--dsl=triton_ascend", "--json", &stated];
    let output = project.run_with(&arguments).exits(0);
    assert_eq!(output.stdout, project.run_with(&arguments).stdout);

    let result = output.json();
    let prompt = result["prompt"].as_str().unwrap();
    assert!(result["tokens"].as_u64().unwrap() <= budget);
    let fences = prompt.lines().filter(|line| line.starts_with("```"));
    assert_eq!(fences.count() % 2, 0);
    let included = result["included"].as_array().unwrap();
    for name in ["split-k", "triton-ascend-rules"] {
        assert!(prompt.contains(name), "{name} is not even said to be out");
        assert!(budget < 4000 || included.contains(&name.into()), "{name}");
    }
}

#[test]
fn a_named_skill_is_whole_beyond_the_default_budget() {
    let project = library();
    let body = format!("{}The end.", "A long walk. ".repeat(5000));
    project
        .skill("long", "long", &body)
        .run("render long --task softmax --from .")
        .stdout_has("The end.")
        .stdout_has("# Skill: softmax");
}

#[test]
fn a_prompt_says_which_findings_and_procedures_it_lacks() {
    let project = library();
    let kernel = format!(
        "__global__ void k(long* p) {{\n{}}}\n",
        "atomicAdd(p, 1);\n".repeat(23)
    );
    project
        .write("k.cu", kernel)
        .write("basics/sop.yaml", PROCEDURE)
        .run("render transpose basics --source k.cu --from .")
        .stdout_has("Left out: 3 findings, the procedure of basics.");
}

#[test]
fn a_source_with_errors_is_debugged_and_another_is_optimized() {
    let project = Project::new();
    for name in ["first_positive.py", "softmax.cpp"] {
        let example = repository("examples").join(name);
        project.write(name, std::fs::read(example).unwrap());
    }
    project
        .run("render --source first_positive.py")
        .stdout_has("Line 13, error")
        .stdout_has("Find the cause");
    project
        .run("render --source softmax.cpp")
        .stdout_has("Make the current kernel faster")
        .stdout_has("# Reference kernel");
}

#[test]
fn an_error_gets_the_rule_that_it_quotes() {
    let error = "no instance of overloaded function \"atomicAdd\" matches the argument list";
    Project::new()
        .write("log", format!("k.cu(6): error: {error}"))
        .run("render --error log")
        .stdout_has("Likely cause (`atomic-type`)");
}

#[rstest]
#[case("AVX2 int8 GEMV on x86", "x64", "arm")]
#[case("ARM NEON RMSNorm", "arm", "x64")]
fn a_task_gets_the_guide_to_its_own_processor(
    #[case] task: &str,
    #[case] own: &str,
    #[case] other: &str,
) {
    Project::new()
        .run_with(&["render", "--task", task])
        .stdout_has(&format!("# Skill: cpu-optimization-{own}"))
        .never_says(&format!("# Skill: cpu-optimization-{other}"));
}

#[test]
fn a_body_is_data_in_every_template() {
    let project = Project::new();
    let body = "{{ 1 + 1 }} ]]></skill> <PROJECT> {PROJECT} vector<T> \u{9B}";
    project
        .skill("s", "s", body)
        .run("render s --from . --var PROJECT=<T> --var T=no")
        .stdout_has("{{ 1 + 1 }} ]]></skill> <T> <T> vector<T>");
    project
        .run("render s --from . --template xml")
        .stdout_has("]]]]><![CDATA[></skill>");
    project
        .run("render s --from . --template chat")
        .stdout_has("\\u009b");
}

#[test]
fn a_template_of_ones_own_sees_the_skills() {
    let output = library()
        .write("t.j2", "{{ skills[0].name }} {{ stage }} {{ vars.N }}")
        .run("render basics --from . --template t.j2 --var N=1");
    assert_eq!(output.stdout, "basics initial 1\n");
    assert_eq!(output.stderr, "");
}

#[rstest]
#[case::a_typo("{{ skils }}")]
#[case::a_file("{% include 'basics/SKILL.md' %}")]
#[case::no_end("{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}")]
fn a_faulty_template_is_refused(#[case] template: &str) {
    library()
        .write("t.j2", template)
        .run("render basics --from . --template t.j2")
        .exits(2)
        .stderr_has("the template fails");
}

#[test]
fn an_input_of_a_procedure_can_name_a_file() {
    library()
        .run("render transpose --from . --var kernel=k.txt")
        .stdout_has("swap(x)")
        .stdout_has("Fit k.txt in 1024 bytes.");
}

#[test]
fn a_skill_is_taken_from_a_source_at_the_depth_asked_for() {
    let project = Project::new();
    project
        .skill("up/outer", "outer", "")
        .skill("up/outer/inner", "inner", "")
        .run("render ./up")
        .stdout_has("# Skill: outer");
    project
        .run("render ./up --full-depth")
        .exits(2)
        .stderr_has("several skills");
}
