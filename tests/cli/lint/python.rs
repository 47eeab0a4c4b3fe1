//! Python files in their project: imports, fixes under aliases, and code that is built to be slow.

use std::fmt::Write;

use rstest::rstest;

use crate::project::{Output, Project, repository};

const HEADER: &str = "import triton\nimport triton.language as tl\n";

fn copy_of_the_package() -> Project {
    let project = Project::new();
    let source = repository("tests/cases/lint/python-package/.");
    Output::of(project.program("cp").arg("-r").arg(source).arg(".")).exits(0);
    project
}

/// Each finding as `path:line:rule`.
fn places(output: &Output) -> Vec<String> {
    let lines = output.column("path").into_iter().zip(output.column("line"));
    lines
        .zip(output.column("rule"))
        .map(|((path, line), rule)| format!("{path}:{line}:{rule}"))
        .collect()
}

#[test]
fn a_file_has_the_same_findings_alone_as_in_its_folder() {
    let project = copy_of_the_package();
    let together = project.run("lint --json --target triton").exits(1);
    let mut paths = together.column("path");
    paths.dedup();
    let mut alone = Vec::new();
    for path in paths {
        alone.extend(places(
            &project.run(&format!("lint --json --target triton {path}")),
        ));
    }
    assert_eq!(alone, places(&together));
}

#[test]
fn a_fault_through_an_import_shows_both_files() {
    let output = copy_of_the_package().run("lint --target triton launches/helper_size.py");
    output
        .exits(1)
        .stdout_has("launches/helper_size.py:9:24")
        .stdout_has("src/ops/kernels.py:6:12");
}

#[test]
fn a_kernel_whose_jit_cannot_be_found_is_counted_as_passed_over() {
    let project = Project::new();
    let kernel = "from elsewhere import tl, triton\n@triton.jit\ndef k(p):\n    tl.stroe(p, tl.program_id(0))\n";
    let output = project.write("k.py", kernel).run("lint --coverage --json");
    assert_eq!(output.column("read"), ["false"]);
    output.stdout_has("python-aliases");
}

#[rstest]
#[case::alias("import triton.language as lang", "abs(x)", "lang.abs(x)")]
#[case::package_alone("", "abs(x)", "triton.language.abs(x)")]
#[case::hidden_alias("import triton.language as p", "abs(x)", "triton.language.abs(x)")]
#[case::imported_function(
    "from triton import cdiv as up, language as tl",
    "up(x, 2)",
    "tl.cdiv(x, 2)"
)]
#[case::dtype("from triton import language as t", "t.int64(x)", "t.cast(x, t.int64)")]
#[case::dtype_of_torch("import torch as th", "x.to(th.int8)", "x.to(triton.language.int8)")]
#[case::two_arguments("", "triton.language.int64(x, 1)", "triton.language.int64(x, 1)")]
fn a_fix_uses_the_files_own_imports(
    #[case] imports: &str,
    #[case] before: &str,
    #[case] after: &str,
) {
    let project = Project::new();
    let start = format!(
        "import triton\n{imports}\n@triton.jit\ndef k(p):\n    x = triton.language.program_id(0)\n    y = "
    );
    project.write("k.py", format!("{start}{before}\n"));
    project.run("lint --fix --target triton@3.9");
    assert_eq!(project.read("k.py"), format!("{start}{after}\n"));
}

#[test]
fn no_fix_names_a_module_that_is_not_imported() {
    let project = Project::new();
    let code = "import torch\nimport triton.language as tl\nblocks = tl.cdiv(100, 64)\n";
    project.write("k.py", code).run("lint --fix").exits(1);
    assert_eq!(project.read("k.py"), code);
}

/// Each would take hours if the work doubled with each of its 60 steps.
#[rstest]
#[case::tuple(
    "@triton.jit\ndef k(a0):\n",
    "    aN = (aP, aP)\n",
    "    if a0:\n        a0 = a60\n"
)]
#[case::global("a0 = 1\n", "aN = aP + aP\n", "@triton.jit\ndef k():\n    b = a60\n")]
#[case::helper(
    "@triton.jit\ndef a0(n): return n\n",
    "@triton.jit\ndef aN(n: tl.constexpr): return aP(2 * n) + aP(2 * n + 1)\n",
    "a60[(1,)](1)\n"
)]
#[case::configs(
    "a0 = [triton.Config({})]\n",
    "aN = aP + aP\n",
    "@triton.autotune(a60, key=[])\n@triton.jit\ndef k(): pass\n"
)]
#[case::decorator(
    "def a0(f): return f\n",
    "def aN(f): return aP(f) if f else aP(f)\n",
    "@a60\n@triton.jit\ndef k(): pass\n"
)]
#[case::offsets(
    "@triton.jit\ndef k(p, n):\n    a0 = tl.program_id(0) + tl.arange(0, 8)\n",
    "    aN = aP + aP\n",
    "    tl.store(p + a60, tl.load(p + a60, a60 < n))\n"
)]
fn code_that_doubles_with_each_line_is_linted(
    #[case] start: &str,
    #[case] step: &str,
    #[case] end: &str,
) {
    let mut code = format!("{HEADER}{start}");
    for number in 1..=60 {
        let step = step.replace("aP", &format!("a{}", number - 1));
        write!(code, "{}", step.replace("aN", &format!("a{number}"))).unwrap();
    }
    let project = Project::new();
    let output = project
        .write("k.py", code + end)
        .run("lint --coverage --json");
    assert!(
        output.column("read").contains(&"true".to_owned()),
        "{}",
        output.transcript()
    );
}
