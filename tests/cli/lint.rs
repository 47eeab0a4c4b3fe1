//! `lint`, `rules` and `sites`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::project::{Output, Project, utf16};

const ATOMIC: &str = "__global__ void k(long* p) {\n  atomicAdd(p, 1);\n}\n";

fn triton(body: &str) -> String {
    format!(
        "import triton\nimport triton.language as tl\n\n@triton.jit\ndef k(p):\n    x = tl.load(p + tl.program_id(0) + tl.arange(0, 8))\n    {body}\n"
    )
}

#[test]
fn an_error_must_hold_on_every_version_in_question() {
    let project = Project::new();
    project.write("k.py", triton("tl.store(p + tl.arange(0, 8), tl.tanh(x))"));
    project.run("lint k.py --target triton@3.9").exits(1);
    project
        .run("lint k.py --target ascend@3.2")
        .exits(0)
        .says("0 errors, 0 warnings");
    project
        .run("lint k.py --target ascend")
        .exits(0)
        .says("(on ascend@3.6)");
    assert_eq!(
        project.run("lint k.py --json").exits(0).column("severity"),
        ["warning"]
    );
    project.run("lint k.py --strict").exits(1);
    project
        .run("lint k.py --target tritno")
        .exits(2)
        .says("did you mean `triton`?");
}

#[test]
fn host_code_and_new_axes_are_left_alone() {
    let project = Project::new();
    project
        .write(
            "k.py",
            triton("y = x[:, None]") + "\nfor i in range(3):\n    break\n",
        )
        .run("lint --target ascend")
        .exits(0)
        .says("0 errors, 0 warnings");
}

#[test]
fn a_rule_of_the_users_own_needs_no_rebuild_and_a_broken_one_fails_the_run() {
    let project = Project::new();
    project.run("init s --full");
    project.write("k.cu", "__global__ void k() { __nanosleep(5); }");
    assert!(project.run("lint k.cu --json").column("rule").is_empty());
    assert_eq!(
        project.run("lint k.cu --from s --json").column("skill"),
        ["s"]
    );
    project
        .write("skills.toml", "paths = [\"s\"]")
        .run("rules device-sleep")
        .says("Kernels do not sleep");
    project
        .write("s/rules/device-sleep.yaml", "on: cal\n")
        .run("lint k.cu")
        .exits(1)
        .says("device-sleep.yaml");
}

#[test]
fn the_project_chooses_rules_severities_targets_and_budgets() {
    let project = Project::new();
    project
        .write("a.cu", ATOMIC)
        .write("npu/k.py", triton("while tl.sum(x) > 0:\n        x -= 1"));
    project.write("tile.cu", "__global__ void t(float* p) { __shared__ float s[8192]; s[threadIdx.x] = 1; p[threadIdx.x] = s[threadIdx.x]; }");
    let cases: [(&str, &[&str]); 6] = [
        ("", &["a.cu"]),
        ("ignore = [\"cuda-c-api\"]", &[]),
        ("exclude = [\"*.cu\"]", &[]),
        ("severity = { atomic-type = \"off\" }", &[]),
        (
            "select = [\"triton-ascend-rules\"]\ntargets = { \"npu/\" = \"ascend@3.2\" }",
            &["npu/k.py"],
        ),
        (
            "settings = { shared_memory_budget = 16384 }",
            &["a.cu", "tile.cu"],
        ),
    ];
    for (settings, paths) in cases {
        assert_eq!(
            project
                .write("skills.toml", format!("[lint]\n{settings}"))
                .run("lint --json")
                .column("path"),
            paths,
            "{settings}"
        );
    }
    project
        .write("skills.toml", "[lint]\nignore = [\"atomic-typ\"]")
        .run("lint")
        .exits(2)
        .says("did you mean `atomic-type`?");
    for (setting, message) in [
        ("shared_memory_budgt = 1", "did you mean"),
        ("shared_memory_budget = \"16K\"", "plain number"),
    ] {
        project
            .write("skills.toml", format!("[lint.settings]\n{setting}"))
            .run("lint")
            .exits(2)
            .says(message);
    }
    project
        .write("skills.toml", "[toolchains]\ncxx = \"evil\"")
        .run("lint")
        .exits(2)
        .says("skills.toml:1:2");
}

#[test]
fn a_comment_suppresses_one_rule_and_an_unused_one_is_reported() {
    let project = Project::new();
    project
        .write(
            "k.cu",
            ATOMIC.replace("1);", "1); // skills: ignore[atomic-type]"),
        )
        .run("lint --strict")
        .exits(0);
    project
        .write(
            "k.cu",
            format!("// skills: ignore-file[atomic-type]\n{ATOMIC}"),
        )
        .run("lint --strict")
        .exits(0);
    project.write("k.cu", format!("// skills: ignore[atomic-type]\n{ATOMIC}"));
    assert_eq!(
        project.run("lint --json").column("rule"),
        ["unused-suppression", "atomic-type"]
    );
}

#[test]
fn a_walk_honours_gitignore_and_markdown_is_linted_only_by_name() {
    let project = Project::new();
    project
        .write(".gitignore", "build/")
        .write("build/k.cu", ATOMIC)
        .write(
            "answer.md",
            format!("Try:\n\n```cuda\n{ATOMIC}```\n\n```cuda\nx = FLT_MAX;\n```"),
        );
    project.run("lint").exits(0).says("in 0 files");
    assert_eq!(
        project.run("lint answer.md --json").exits(1).column("line"),
        ["5"]
    );
    project.run("lint missing.cu").exits(2).says("missing.cu");
}

#[test]
fn every_format_gives_the_place() {
    let project = Project::new();
    project
        .write("a,b.cu", ATOMIC)
        .run("lint --format concise")
        .says("a,b.cu:2:3: error[atomic-type]");
    project
        .run("lint --format github")
        .says("::error file=a%2Cb.cu,line=2,col=3,title=atomic-type::");
    let sarif = project.run("lint --format sarif").json();
    let (run, result) = (&sarif["runs"][0], &sarif["runs"][0]["results"][0]);
    assert_eq!(
        [
            &sarif["version"],
            &run["tool"]["driver"]["name"],
            &result["ruleId"]
        ],
        ["2.1.0", "skills", "atomic-type"]
    );
    assert!(
        result["message"]["text"].is_string()
            && result["locations"][0]["physicalLocation"]["region"]["startLine"] == 2
    );
    Output::of(
        project
            .command(&["lint", "-"])
            .stdin(fs::File::open(project.path("a,b.cu")).unwrap()),
    )
    .exits(1)
    .says("<stdin>:2:3");
    project
        .run("sites a,b.cu --on atomic")
        .says("type=\"long\"");
}

#[test]
fn a_fix_keeps_the_encoding_the_line_ends_and_the_mode() {
    let project = Project::new();
    let before = "// 归约\r\n__global__ void k(float* p) { p[0] = std::expf(-FLT_MAX); }\r\n";
    project.write("k.cu", utf16(before));
    fs::set_permissions(project.path("k.cu"), fs::Permissions::from_mode(0o751)).unwrap();
    project
        .run("lint --diff")
        .exits(1)
        .says("+#include <cfloat>");
    assert_eq!(fs::read(project.path("k.cu")).unwrap(), utf16(before));
    project.run("lint --fix").exits(0).says("fixed 1 file");
    project.run("lint --fix").exits(0).never_says("fixed");
    assert_eq!(
        fs::read(project.path("k.cu")).unwrap(),
        utf16(&format!(
            "#include <cfloat>\r\n{}",
            before.replace("std::", "")
        ))
    );
    assert_eq!(
        project
            .path("k.cu")
            .metadata()
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o751
    );
}

#[test]
fn a_file_that_cannot_be_parsed_gets_one_finding_and_the_rest_are_linted() {
    let project = Project::new();
    let deep = 200_000;
    project.write("a.py", triton("x = (")).write(
        "b.py",
        triton(&format!("x = {}1{}", "(".repeat(deep), ")".repeat(deep))),
    );
    project
        .write("c.py", triton(&format!("x = 1{}", "+1".repeat(deep))))
        .write("d.cu", format!("int x = 1{};", "+1".repeat(deep)))
        .write("e.cu", ATOMIC);
    assert_eq!(
        project.run("lint --json").exits(1).column("rule"),
        [
            "python-syntax",
            "too-complex",
            "too-complex",
            "too-complex",
            "atomic-type"
        ]
    );
}
