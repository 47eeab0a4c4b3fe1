//! Seeded property tests: mangled input never crashes, and what should not matter does not.

use std::fmt::Write;
use std::fs;

use crate::project::{Project, labels, repository, utf16};

fn rounds() -> u64 {
    std::env::var("SKILLS_TEST_ROUNDS").map_or(6, |rounds| rounds.parse().unwrap())
}

fn cases() -> Vec<(String, String)> {
    let read = |row: Vec<String>| {
        (
            row[0].clone(),
            fs::read_to_string(repository("tests/cases/lint/single-files").join(&row[0])).unwrap(),
        )
    };
    labels("tests/cases/lint/single-files/labels.tsv")
        .into_iter()
        .map(read)
        .collect()
}

fn mangle(text: &str, random: &mut fastrand::Rng) -> String {
    const NOISE: [&str; 20] = [
        "",
        "0",
        "-1",
        "9223372036854775807",
        "None",
        "矩",
        "\"",
        "'",
        "\\",
        "\n",
        "\r",
        "\t",
        "(",
        "]",
        "{",
        "*",
        ": ",
        "#",
        "&a",
        "\u{202E}",
    ];
    let mut words: Vec<_> = text
        .split_inclusive(|c: char| !c.is_alphanumeric())
        .map(str::to_owned)
        .collect();
    for _ in 0..random.usize(1..4) {
        let (at, other) = (random.usize(..words.len()), random.usize(..words.len()));
        let end = words[at]
            .trim_start_matches(char::is_alphanumeric)
            .to_owned();
        words[at] = match random.u8(..3) {
            0 => words[other].clone(),
            1 => random.choice(NOISE).unwrap().to_owned() + &end,
            _ => {
                words[other]
                    .trim_end_matches(|c: char| !c.is_alphanumeric())
                    .to_owned()
                    + &end
            }
        };
    }
    words.concat()
}

#[test]
fn mangled_kernels_are_linted_without_a_crash() {
    let cases = cases();
    for seed in 0..rounds() {
        let (project, mut random) = (Project::new(), fastrand::Rng::with_seed(seed));
        for (name, text) in &cases {
            _ = project.write(name, mangle(text, &mut random));
        }
        for line in ["lint --advice", "lint --advice --target ascend --fix"] {
            project
                .run(line)
                .never_says("panicked")
                .never_says("invalid-rule")
                .says(" files");
        }
    }
}

#[test]
fn mangled_skills_are_read_without_a_crash() {
    let files = [
        "SKILL.md",
        "sop.yaml",
        "rules/bank-conflict.yaml",
        "fixtures/transpose/fixture.yaml",
    ];
    for seed in 0..rounds() {
        let (project, mut random) = (Project::new(), fastrand::Rng::with_seed(seed));
        for (copy, file) in (0..10).flat_map(|copy| files.map(|file| (copy, file))) {
            let text =
                fs::read_to_string(repository("skills/cuda-shared-memory").join(file)).unwrap();
            let (head, rest) = text.split_at(text.floor_char_boundary(700));
            project
                .write(&format!("s{copy}/{file}"), mangle(head, &mut random) + rest)
                .write(&format!("s{copy}/fixtures/transpose/reference.cpp"), "");
        }
        project
            .run("validate")
            .never_says("panicked")
            .says("in 10 skills");
        project
            .run_with(&[
                "search",
                "--from",
                ".",
                "--",
                &mangle("shared memory bank 冲突 tl.load", &mut random),
            ])
            .exits(0);
    }
}

#[test]
fn findings_do_not_depend_on_how_a_file_was_saved() {
    let findings = |save: fn(&str) -> Vec<u8>| {
        let project = Project::new();
        for (name, text) in &cases() {
            _ = project.write(name, save(text));
        }
        let output = project.run("lint --json");
        ["path", "line", "column", "rule"].map(|key| output.column(key))
    };
    let clean = findings(|text| text.into());
    assert!(clean[0].len() > 50);
    assert_eq!(findings(|text| text.replace('\n', "\r\n").into()), clean);
    assert_eq!(findings(|text| format!("\u{FEFF}{text}").into()), clean);
    assert_eq!(findings(|text| text.replace('\n', "\r").into()), clean);
    assert_eq!(findings(utf16), clean);
}

#[test]
fn constants_fold_as_python_and_cpp_do() {
    let (project, mut random) = (Project::new(), fastrand::Rng::with_seed(1));
    let (mut python, mut cpp, mut expected) =
        (String::new(), String::new(), [Vec::new(), Vec::new()]);
    for _ in 0..200 {
        let [a, b, c] = [random.i64(-99..99), random.i64(1..20), random.i64(1..9)];
        writeln!(python, "k[(({a}) // {b} * {c} + ({a}) % {c} + 1000,)]()").unwrap();
        writeln!(cpp, "k<<<1, ({a}) / {b} * {c} + ({a}) % {c} + 1000>>>();").unwrap();
        expected[0].push(a.div_euclid(b) * c + a.rem_euclid(c) + 1000);
        expected[1].push(a / b * c + a % c + 1000);
    }
    project
        .write(
            "k.py",
            format!("import triton\n@triton.jit\ndef k():\n    pass\n{python}"),
        )
        .write(
            "k.cu",
            format!("__global__ void k() {{}}\nvoid f() {{\n{cpp}}}"),
        );
    for ((file, fact), expected) in [("k.py", "programs"), ("k.cu", "threads")]
        .into_iter()
        .zip(expected)
    {
        let sites = project
            .run(&format!("sites {file} --on launch --json"))
            .json();
        assert_eq!(
            sites
                .as_array()
                .unwrap()
                .iter()
                .map(|site| site["facts"][fact].as_i64().unwrap())
                .collect::<Vec<_>>(),
            expected
        );
    }
}
