//! Loading skills, and `validate`, `list`, `show` and `init`.

use std::os::unix::fs::symlink;

use rstest::rstest;

use crate::project::{Output, Project, toolchains, utf16};

/// A project with one skill, `s`, that has more lines of front matter.
fn with_skill(front_matter: &str, body: &str) -> Project {
    let project = Project::new();
    let text = format!("---\nname: s\ndescription: d\n{front_matter}\n---\n{body}\n");
    project.write("s/SKILL.md", text);
    project
}

#[test]
fn what_init_writes_validates_and_passes_its_test() {
    let project = Project::new();
    project.run("init my-skill --full").exits(0);
    project
        .run("validate my-skill --strict")
        .exits(0)
        .stderr_has("0 errors, 0 warnings in 1 skill");
    project
        .run("test ./my-skill")
        .exits(0)
        .stdout_has("passed  my-skill/scale cpu (ran: native)");
}

#[rstest]
#[case("s/SKILL.md")]
#[case("s/skill.md")]
#[case("s/fixtures/scale/scale.cpp")]
fn init_writes_nothing_where_a_file_is_in_the_way(#[case] file: &str) {
    let project = Project::new();
    project
        .write(file, "mine")
        .run("init s --full")
        .exits(2)
        .stderr_has("already exists");
    assert_eq!(project.read(file), "mine");
    assert!(!project.has("s/rules"));
}

const SAVED: &str = "---\nname: 矩阵\ndescription: Use when: x\nversion: 1.10\n---\n# Body\n";

#[rstest]
#[case::plain("SKILL.md", SAVED.into())]
#[case::crlf("SKILL.md", SAVED.replace('\n', "\r\n").into())]
#[case::marked("skill.md", format!("\u{FEFF}\n{SAVED}").into())]
#[case::utf_16("Skill.MD", utf16(SAVED))]
fn a_skill_loads_however_it_was_saved(#[case] file: &str, #[case] bytes: Vec<u8>) {
    let shown = Project::new()
        .write(&format!("s/{file}"), bytes)
        .run("show 矩阵 --from . --json")
        .exits(0)
        .json();
    assert_eq!(shown["description"], "Use when: x");
    assert_eq!(shown["version"], "1.10");
    assert_eq!(shown["body"], "# Body");
}

#[rstest]
#[case::prose("metadata:\n  requires: A machine with two cards, or one")]
#[case::programs("requires:\n  bins: [git]")]
#[case::a_hint("argument-hint: [file] [size]")]
#[case::intervals(&format!("notes: '{}'", "[0, n) ".repeat(300)))]
fn front_matter_for_other_tools_is_no_error(#[case] front_matter: &str) {
    with_skill(front_matter, "").run("validate s").exits(0);
}

#[test]
fn a_stray_zero_byte_and_a_skill_that_is_all_yaml_load() {
    let project = Project::new();
    let yaml = "---\nname: yaml\ndescription: d\nsteps: [one]\n";
    let listed = project
        .skill("a", "zero", "A long enough body\0 with a zero.")
        .write("b/SKILL.md", yaml)
        .run("list --from . --json");
    assert_eq!(listed.column("name"), ["yaml", "zero"]);
    let validated = project.run("validate b");
    validated.exits(1).stdout_has("never closed");
}

#[test]
fn a_broken_skill_is_reported_and_the_others_load() {
    let project = Project::new();
    let listed = project
        .skill("good", "good", "")
        .write("bad/SKILL.md", "---\nname: bad\nname: again\n---\n")
        .write("gbk/SKILL.md", b"---\nname: \xBE\xD8\n---\n")
        .run("list --from . --json")
        .exits(0)
        .stderr_has("bad/SKILL.md:2:1: duplicate entry")
        .stderr_has("save it as UTF-8");
    assert_eq!(listed.column("name"), ["good"]);
    let broken = project.run("show bad --from .");
    broken.exits(2).stderr_has("does not load");
    let misspelt = project.run("show goood --from .");
    misspelt.exits(2).stderr_has("did you mean `good`?");
}

#[test]
fn findings_point_at_their_faults() {
    let project = Project::new();
    for (name, rest) in [
        ("cut", "description: adding #pragma unroll"),
        ("hint", "description: d\nargument-hint: [a] [b]\nlicense: 2"),
        ("pasted", "description:\u{A0}Pad tiles.\nlicense: MIT"),
        ("reduce", "description: Ours."),
        ("steps", "description: d"),
    ] {
        let text = format!("---\nname: {name}\n{rest}\n---\n");
        project.write(&format!("{name}/SKILL.md"), text);
    }
    let steps = "goal: g\nsteps:\n  - action: a\n    check: '{{ size }}'\n    fallback: f\n";
    project.write("steps/sop.yaml", steps);
    insta::assert_snapshot!(project.run("validate").transcript());
}

#[rstest]
#[case::a_type("license: [1]", "", "schema")]
#[case::a_link("", "[notes](references/notes.md)", "broken-link")]
#[case::a_direction_mark("", "a\u{202E}b", "hidden-unicode")]
#[case::a_child("structure: {child_skills: [nobody]}", "", "missing-child")]
#[case::a_requirement("requires: nobody", "", "missing-child")]
#[case::a_cycle("metadata: {structure: {child_skills: [s]}}", "", "cyclic-children")]
#[case::wide_aliases(
    &format!("a: &a [{}]\nb: [{}]", "x,".repeat(1000), "*a,".repeat(1000)),
    "",
    "invalid-yaml"
)]
#[case::deep_brackets(&format!("a: {}", "[".repeat(100_000)), "", "invalid-yaml")]
#[case::a_huge_file("", &"x".repeat(3 << 20), "unreadable-file")]
#[case::a_bad_block_that_is_fine(
    "",
    "~~~CUDA bad=divergent-barrier\n__global__ void k() { __syncthreads(); }\n~~~",
    "failed-example"
)]
fn each_kind_of_fault_is_found(#[case] front_matter: &str, #[case] body: &str, #[case] rule: &str) {
    let output = with_skill(front_matter, body).run("validate s --json");
    assert_eq!(output.exits(1).column("rule"), [rule]);
}

#[test]
fn two_skills_cannot_share_a_name() {
    let output = Project::new()
        .skill("a", "twin", "one")
        .skill("b", "twin", "two")
        .run("validate --json");
    assert_eq!(output.exits(1).column("rule"), ["repeated-name"]);
}

#[test]
fn a_linked_skill_is_reported_once_and_where_it_really_is() {
    let project = with_skill("", "[x](absent.md)");
    symlink("s", project.path("link")).unwrap();
    for line in ["validate --json", "validate link s ./s/SKILL.md --json"] {
        assert_eq!(project.run(line).column("path"), ["s/SKILL.md"]);
    }
}

#[test]
fn a_named_folder_with_no_skill_is_an_error_among_others_too() {
    with_skill("", "")
        .write("empty/notes.md", "")
        .run("validate s empty")
        .exits(2)
        .stderr_has("no SKILL.md under `empty`");
}

/// Skills in a folder `s` that we load, each with the finding that `--strict` adds, if any.
const FOR_THE_STANDARD: [(&str, &str); 12] = [
    ("---\nname: s\ndescription: d\nmetadata:\n  a: b\n---\n", ""),
    ("---\r\nname: s\r\ndescription: >\r\n  d\r\n---\r\n", ""),
    ("---\nname: s\ndescription: d\nversion: '1'\n---\n", "key"),
    ("---\nname: t\ndescription: d\n---\n", "folder"),
    ("---\nname: S\ndescription: d\n---\n", "name"),
    ("---\nname: s\ndescription: d\nmetadata: {}\n---\n", "yaml"),
    ("---\nname: &n s\ndescription: *n\n---\n", "yaml"),
    ("---\nname: s\ndescription: 'a --- b'\n---\n", "yaml"),
    ("---\nname: s\ndescription:\td\n---\n", "yaml"),
    (
        "---\nname: s\ndescription: Use: it\n---\n",
        "unquoted-value",
    ),
    ("\u{FEFF}---\nname: s\ndescription: d\n---\n", "file"),
    ("\n---\nname: s\ndescription: d\n---\n", "file"),
];

#[rstest]
fn strict_refuses_what_the_standard_does(
    #[values(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11)] row: usize,
) {
    let (text, rule_ending) = FOR_THE_STANDARD[row];
    let project = Project::new();
    project.write("s/SKILL.md", text).run("validate s").exits(0);
    let output = project.run("validate s --strict --json");
    if rule_ending.is_empty() {
        output.exits(0);
        return;
    }
    let rules = output.exits(1).column("rule");
    let is_found = rules.iter().any(|rule| rule.ends_with(rule_ending));
    assert!(is_found, "{rules:?}");
}

#[test]
fn the_standards_own_validator_agrees() {
    let Some(toolchains) = toolchains() else {
        return;
    };
    let project = Project::new();
    for (row, (text, _)) in FOR_THE_STANDARD.iter().enumerate() {
        project.write(&format!("{row:02}/s/SKILL.md"), text);
    }
    let script = "import pathlib, skills_ref\n\
        print([bool(skills_ref.validate(s)) for s in sorted(pathlib.Path().glob('*/s'))])";
    let mut python = project.program(toolchains.join("tools/bin/python"));
    let output = Output::of(python.args(["-c", script])).exits(0);
    let refused = FOR_THE_STANDARD.map(|(_, rule)| !rule.is_empty());
    assert_eq!(output.stdout.trim().to_lowercase(), format!("{refused:?}"));
}

#[rstest]
#[case("where: site.name == \"other\"", "does not trigger")]
#[case("where: site.device", "good example triggers")]
#[case("where: site.nmae == 1", "did you mean `name`?")]
#[case("wehre: true", "unknown field `wehre`")]
fn a_rule_must_prove_itself(#[case] condition: &str, #[case] message: &str) {
    let project = Project::new();
    project.run("init s --full").exits(0);
    let path = "s/rules/device-sleep.yaml";
    let original = "where: site.device and site.name == \"__nanosleep\"";
    project
        .write(path, project.read(path).replace(original, condition))
        .run("validate s")
        .exits(1)
        .stdout_has(message)
        .stdout_has("device-sleep.yaml:");
}

#[test]
fn a_builtin_rules_id_is_warned_of_unless_the_project_asks_for_it() {
    let project = Project::new();
    project.run("init s --full").exits(0);
    let rules = project.path("s/rules");
    let renamed = rules.join("atomic-type.yaml");
    std::fs::rename(rules.join("device-sleep.yaml"), renamed).unwrap();
    let validate = "validate s --json";
    assert_eq!(project.run(validate).column("rule"), ["builtin-rule-id"]);

    project.write("skills.toml", "replace = [\"s\"]");
    assert!(project.run(validate).column("rule").is_empty());
}

#[test]
fn a_project_skill_shadows_a_builtin_one_whose_rules_stay_on() {
    let project = Project::new();
    project
        .skill("own/x", "cuda-c-api", "Ours.")
        .write("skills.toml", "paths = [\"own\"]")
        .write("k.cu", "__global__ void k(long* p) { atomicAdd(p, 1); }");
    let listed = project.run("list");
    listed.stdout_has("shadows <builtin>/cuda-c-api");
    project.run("show cuda-c-api").stdout_has("Ours.");
    project.run("lint k.cu").exits(1).stdout_has("atomic-type");
}

#[rstest]
#[case::the_newest("sum", "b")]
#[case::a_version("sum@1.0", "a")]
#[case::the_exact_case("Sum", "c")]
#[case::another_case("ROW SUM", "d")]
#[case::an_escape("é", "e")]
fn show_and_render_mean_the_same_skill_by_a_name(#[case] wanted: &str, #[case] folder: &str) {
    let project = Project::new();
    for (folder, keys) in [
        ("a", "name: sum\nversion: 1.0"),
        ("b", "name: sum\nversion: 2.0"),
        ("c", "name: Sum"),
        ("d", "name: >\n  row\n  sum"),
        ("e", "name: \"\\xE9\""),
    ] {
        let text = format!("---\n{keys}\ndescription: d\n---\nIn folder {folder}.");
        project.write(&format!("{folder}/SKILL.md"), text);
    }
    let body = format!("In folder {folder}.");
    let shown = project.run_with(&["show", wanted, "--from", "."]);
    shown.stdout_has(&body);
    let rendered = project.run_with(&["render", wanted, "--from", "."]);
    rendered.stdout_has(&body);
}

#[test]
fn a_file_that_is_shown_into_a_pipe_is_exact() {
    let project = with_skill("", "");
    let bytes = b"\xEF\xBB\xBFa\r\n\x1B[31m\x0C\xFF";
    project.write("s/tool.py", bytes);
    let mut show = project.command(&["show", "s", "tool.py", "--from", "."]);
    assert_eq!(show.output().unwrap().stdout, bytes);
}

#[test]
fn text_from_a_skill_cannot_command_the_terminal_or_read_other_files() {
    let project = with_skill("", "\x1b]0;title\x07");
    project.run("show s --from .").exits(0).never_says("\x1b");
    project
        .write("secret", "hunter2")
        .run("show s ../secret --from .")
        .exits(2)
        .never_says("hunter2");
}

#[test]
fn a_procedure_may_call_the_functions_of_its_templates() {
    let procedure = "goal: '{{ range(2) | length }}'\nsteps: [{action: a, check: b, fallback: c}]";
    Project::new()
        .skill("s", "s", "")
        .write("s/sop.yaml", procedure)
        .run("validate s")
        .exits(0);
}

#[test]
fn a_misspelt_target_on_a_block_is_an_error() {
    Project::new()
        .skill("s", "s", "```python target=ascnd\nimport triton\n```")
        .run("validate s")
        .exits(1)
        .stdout_has("did you mean `ascend`?");
}
