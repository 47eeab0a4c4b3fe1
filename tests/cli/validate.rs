//! Loading skills, and `validate`, `list`, `show` and `init`.

use crate::project::{Project, utf16};

#[test]
fn what_init_writes_validates_lints_and_tests() {
    let project = Project::new();
    project.run("init my-skill --full").exits(0);
    project
        .run("validate my-skill --strict")
        .exits(0)
        .says("0 errors, 0 warnings in 1 skill");
    project
        .run("test ./my-skill")
        .exits(0)
        .says("passed  my-skill/scale cpu (ran: native)");
    project.run("init my-skill").exits(2).says("already exists");
}

#[test]
fn a_skill_loads_however_it_was_saved() {
    let text = "---\nname: 矩阵\ndescription: Use when: x\nversion: 1.10\n---\n# Body\n";
    let forms = [
        text.into(),
        text.replace('\n', "\r\n").into_bytes(),
        format!("\u{FEFF}\n{text}").into_bytes(),
        utf16(text),
    ];
    for (bytes, file) in forms
        .into_iter()
        .zip(["SKILL.md", "SKILL.md", "skill.md", "Skill.MD"])
    {
        let project = Project::new();
        let shown = project
            .write(&format!("s/{file}"), bytes)
            .run("show 矩阵 --from . --json")
            .exits(0)
            .json();
        assert_eq!(
            [&shown["description"], &shown["version"], &shown["body"]],
            ["Use when: x", "1.10", "# Body"]
        );
    }
}

#[test]
fn a_stray_zero_byte_and_a_skill_that_is_all_yaml_load() {
    let project = Project::new();
    project
        .skill("a", "zero", "A long enough body\0 with a zero.")
        .write(
            "b/SKILL.md",
            "---\nname: yaml\ndescription: d\nsteps: [one]\n",
        );
    assert_eq!(
        project.run("list --from . --json").column("name"),
        ["yaml", "zero"]
    );
    project.run("validate b").exits(1).says("never closed");
}

#[test]
fn a_broken_skill_is_reported_and_the_others_load() {
    let project = Project::new();
    project
        .skill("good", "good", "")
        .write("bad/SKILL.md", "---\nname: bad\nname: again\n---\n")
        .write("gbk/SKILL.md", b"---\nname: \xBE\xD8\n---\n");
    let listed = project
        .run("list --from . --json")
        .exits(0)
        .says("bad/SKILL.md:2:1: duplicate entry")
        .says("save it as UTF-8");
    assert_eq!(listed.column("name"), ["good"]);
    project
        .run("show bad --from .")
        .exits(2)
        .says("does not load");
    project
        .run("show goood --from .")
        .exits(2)
        .says("did you mean `good`?");
}

#[test]
fn diagnostics_point_at_the_fault() {
    let project = Project::new();
    let output = project
        .write(
            "s/SKILL.md",
            "---\nname: s\ndescription: adding #pragma unroll\n---\n",
        )
        .run("validate s")
        .exits(1);
    let expected = "\
error[truncated-description]: the description is cut short here, because YAML reads ` #` as the start of a comment
 --> s/SKILL.md:3:21
  |
3 | description: adding #pragma unroll
  |                     ^^^^^^^^^^^^^^
  |
  = help: put the description in double quotes
  = skill: s

";
    assert_eq!(output.stdout, expected);
}

#[test]
fn each_kind_of_fault_is_found() {
    let bomb = format!("a: &a [{}]\nb: [{}]", "x,".repeat(1000), "*a,".repeat(1000));
    let cases = [
        ("license: [1]", "", "schema"),
        ("", "[notes](references/notes.md)", "broken-link"),
        ("", "a\u{202E}b", "hidden-unicode"),
        ("structure: {child_skills: [nobody]}", "", "missing-child"),
        ("structure: {child_skills: [s]}", "", "cyclic-children"),
        (&bomb, "", "invalid-yaml"),
        (&format!("a: {}", "[".repeat(100_000)), "", "invalid-yaml"),
        ("", &"x".repeat(3 << 20), "unreadable-file"),
        (
            "",
            "```cuda bad=divergent-barrier\n__global__ void k() { __syncthreads(); }\n```",
            "failed-example",
        ),
    ];
    for (front, body, rule) in cases {
        let project = Project::new();
        project.write(
            "s/SKILL.md",
            format!("---\nname: s\ndescription: d\n{front}\n---\n{body}\n"),
        );
        assert_eq!(
            project.run("validate s --json").exits(1).column("rule"),
            [rule]
        );
    }
    let project = Project::new();
    assert_eq!(
        project
            .skill("a", "twin", "one")
            .skill("b", "twin", "two")
            .run("validate --json")
            .exits(1)
            .column("rule"),
        ["repeated-name"]
    );
}

#[test]
fn a_rule_must_prove_itself() {
    let cases = [
        ("where: site.name == \"other\"", "does not trigger"),
        ("where: site.device", "good example triggers"),
        ("where: site.nmae == 1", "did you mean `name`?"),
        ("wehre: true", "unknown field `wehre`"),
    ];
    for (condition, message) in cases {
        let project = Project::new();
        project.run("init s --full");
        let rule = project.read("s/rules/device-sleep.yaml").replace(
            "where: site.device and site.name == \"__nanosleep\"",
            condition,
        );
        project
            .write("s/rules/device-sleep.yaml", rule)
            .run("validate s")
            .exits(1)
            .says(message)
            .says("device-sleep.yaml:");
    }
}

#[test]
fn a_project_skill_shadows_a_builtin_one_and_its_rules_stay_on() {
    let project = Project::new();
    project
        .skill("own/x", "cuda-c-api", "Ours.")
        .write("skills.toml", "paths = [\"own\"]");
    project.run("list").says("shadows <builtin>/cuda-c-api");
    project.run("show cuda-c-api").says("Ours.");
    project
        .write("k.cu", "__global__ void k(long* p) { atomicAdd(p, 1); }")
        .run("lint k.cu")
        .exits(1)
        .says("atomic-type");
}

#[test]
fn text_from_a_skill_cannot_command_the_terminal_or_read_other_files() {
    let project = Project::new();
    project
        .skill("s", "s", "\x1b]0;title\x07")
        .write("secret", "hunter2");
    project.run("show s --from .").exits(0).never_says("\x1b");
    project
        .run("show s ../secret --from .")
        .exits(2)
        .never_says("hunter2");
}
