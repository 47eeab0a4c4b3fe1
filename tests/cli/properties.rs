//! Seeded property tests: mangled input never crashes, and what should not matter does not.

use std::fmt::Write;
use std::fs;

use fastrand::Rng;
use rstest::rstest;

use crate::project::{Project, labels, repository, rounds, utf16};

const CASES: &str = "tests/cases/lint/single-files";

/// What parsers tend to trip over.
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

struct Kernel {
    name: String,
    text: String,
}

fn kernels() -> Vec<Kernel> {
    let mut kernels = Vec::new();
    for mut row in labels(&format!("{CASES}/labels.tsv")) {
        let name = row.swap_remove(0);
        let text = fs::read_to_string(repository(CASES).join(&name)).unwrap();
        kernels.push(Kernel { name, text });
    }
    kernels
}

/// Changes a few words, so that the text still mostly parses and reaches the analysers.
fn mangle(text: &str, random: &mut Rng) -> String {
    // Each piece is a word with the one character that follows it.
    let mut pieces: Vec<String> = text
        .split_inclusive(is_separator)
        .map(str::to_owned)
        .collect();
    for _ in 0..random.usize(1..4) {
        let chosen = random.usize(..pieces.len());
        let other = &pieces[random.usize(..pieces.len())];
        let separator = pieces[chosen].trim_start_matches(char::is_alphanumeric);
        pieces[chosen] = match random.u8(..3) {
            0 => other.clone(),
            1 => random.choice(NOISE).unwrap().to_owned() + separator,
            _ => other.trim_end_matches(is_separator).to_owned() + separator,
        };
    }
    pieces.concat()
}

fn is_separator(character: char) -> bool {
    !character.is_alphanumeric()
}

#[test]
fn mangled_kernels_are_linted_without_a_crash() {
    let kernels = kernels();
    for seed in 0..rounds(6) {
        let project = Project::new();
        let mut random = Rng::with_seed(seed.into());
        for kernel in &kernels {
            project.write(&kernel.name, mangle(&kernel.text, &mut random));
        }
        for line in ["lint --advice", "lint --advice --target ascend --fix"] {
            let output = project.run(line).stderr_has(" files");
            output
                .never_says("internal-error")
                .never_says("invalid-rule");
        }
    }
}

#[test]
fn mangled_skills_are_read_without_a_crash() {
    const FILES: [&str; 4] = [
        "SKILL.md",
        "sop.yaml",
        "rules/bank-conflict.yaml",
        "fixtures/transpose/fixture.yaml",
    ];
    // The structure is at the top of each file; further down there is only prose.
    const MANGLED_BYTES: usize = 700;
    let original = repository("skills/cuda-shared-memory");
    for seed in 0..rounds(6) {
        let project = Project::new();
        let mut random = Rng::with_seed(seed.into());
        for copy in 0..10 {
            project.write(&format!("s{copy}/fixtures/transpose/reference.cpp"), "");
            for file in FILES {
                let text = fs::read_to_string(original.join(file)).unwrap();
                let (head, rest) = text.split_at(text.floor_char_boundary(MANGLED_BYTES));
                project.write(&format!("s{copy}/{file}"), mangle(head, &mut random) + rest);
            }
        }
        project
            .run("validate")
            .never_says("panicked")
            .stderr_has("in 10 skills");
        let query = mangle("shared memory bank 冲突 tl.load", &mut random);
        project
            .run_with(&["search", "--from", ".", "--", &query])
            .exits(0);
    }
}

fn findings_when_saved(save: fn(&str) -> Vec<u8>) -> [Vec<String>; 4] {
    let project = Project::new();
    for kernel in kernels() {
        project.write(&kernel.name, save(&kernel.text));
    }
    let output = project.run("lint --json");
    ["path", "line", "column", "rule"].map(|key| output.column(key))
}

#[rstest]
#[case::crlf(|text: &str| text.replace('\n', "\r\n").into())]
#[case::byte_order_mark(|text: &str| format!("\u{FEFF}{text}").into())]
#[case::old_mac(|text: &str| text.replace('\n', "\r").into())]
#[case::utf16(utf16)]
fn findings_do_not_depend_on_how_a_file_was_saved(#[case] save: fn(&str) -> Vec<u8>) {
    let clean = findings_when_saved(|text| text.into());
    assert!(clean[0].len() > 50, "half of the cases are faulty");
    assert_eq!(findings_when_saved(save), clean);
}

/// The operands of `a / b * c + a % c + 1000`, whose value shows which way a language rounds.
fn operands() -> Vec<[i64; 3]> {
    let mut random = Rng::with_seed(1);
    (0..200)
        .map(|_| [random.i64(-99..99), random.i64(1..20), random.i64(1..9)])
        .collect()
}

fn launch_facts(file: &str, text: &str, fact: &str) -> Vec<i64> {
    let project = Project::new();
    let sites = project
        .write(file, text)
        .run(&format!("sites {file} --on launch --json"))
        .json();
    let sites = sites.as_array().unwrap().iter();
    sites
        .map(|site| site["facts"][fact].as_i64().unwrap())
        .collect()
}

#[test]
fn constants_fold_as_python_does() {
    let mut text = "import triton\n@triton.jit\ndef k():\n    pass\n".to_owned();
    let mut expected = Vec::new();
    for [a, b, c] in operands() {
        writeln!(text, "k[(({a}) // {b} * {c} + ({a}) % {c} + 1000,)]()").unwrap();
        expected.push(a.div_euclid(b) * c + a.rem_euclid(c) + 1000);
    }
    assert_eq!(launch_facts("k.py", &text, "programs"), expected);
}

#[test]
fn constants_fold_as_cpp_does() {
    let mut text = "__global__ void k() {}\nvoid f() {\n".to_owned();
    let mut expected = Vec::new();
    for [a, b, c] in operands() {
        writeln!(text, "k<<<1, ({a}) / {b} * {c} + ({a}) % {c} + 1000>>>();").unwrap();
        expected.push(a / b * c + a % c + 1000);
    }
    assert_eq!(launch_facts("k.cu", &(text + "}"), "threads"), expected);
}
