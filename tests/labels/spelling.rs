//! Meaning, not spelling: renaming locals, adding comments and changing spaces changes no finding in
//! any example of any built-in rule. Each rule is a test of its own.

use std::collections::BTreeMap;
use std::fmt::Write;

use libtest_mimic::Trial;
use serde_json::Value;

use crate::project::Project;
use crate::respell::{self, Syntax};

pub(crate) fn trials() -> Vec<Trial> {
    let rules = Project::new().run("rules --json").exits(0).json();
    let mut trials = Vec::new();
    for rule in rules.as_array().unwrap().clone() {
        let name = format!("spelling::{}", rule["id"].as_str().unwrap());
        trials.push(Trial::test(name, move || {
            for key in ["bad", "good"] {
                for example in rule[key].as_array().unwrap() {
                    check(&rule, example);
                }
            }
            Ok(())
        }));
    }
    trials
}

fn check(rule: &Value, example: &Value) {
    let code = example.as_str().or(example["code"].as_str()).unwrap();
    let target = example["target"]
        .as_str()
        .or(rule["targets"][0].as_str())
        .unwrap();
    let file = example["file"]
        .as_str()
        .unwrap_or_else(|| default_file(target, code));
    let syntax = match file.rsplit('.').next().unwrap() {
        "py" => Syntax::Python,
        // An example in Markdown is about where code is found, and not about what it means.
        "md" => return,
        _ => Syntax::Cpp,
    };
    let spellings = [
        ("original", code.to_owned()),
        ("renamed", respell::rename_locals(code, syntax)),
        ("commented", respell::add_comments(code, syntax)),
        ("spread", respell::spread(code, syntax)),
        ("squeezed", respell::squeeze(code, syntax)),
    ];

    let project = Project::new();
    project.write("skills.toml", settings(example));
    for (folder, text) in &spellings {
        project.write(&format!("{folder}/{file}"), text);
    }
    let output = project.run_with(&["lint", "--advice", "--json", "--target", target]);
    let mut findings: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for finding in output.json().as_array().unwrap() {
        let (folder, _) = finding["path"].as_str().unwrap().split_once('/').unwrap();
        let summary = format!(
            "{} {} {}",
            finding["line"], finding["severity"], finding["rule"]
        );
        findings.entry(folder.to_owned()).or_default().push(summary);
    }
    for (folder, text) in &spellings {
        assert_eq!(
            findings.get(*folder),
            findings.get("original"),
            "{folder}:\n{text}"
        );
    }
}

fn default_file(target: &str, code: &str) -> &'static str {
    // A C++ rule's example may be a Python file that hands the code to `load_inline`.
    let is_python = code
        .lines()
        .any(|line| line.starts_with("import ") || line.starts_with("from "));
    match target.split('@').next().unwrap() {
        _ if is_python => "example.py",
        "triton" | "ascend" => "example.py",
        "cuda" => "example.cu",
        "hip" => "example.hip",
        "glsl" => "example.comp",
        _ => "example.cpp",
    }
}

fn settings(example: &Value) -> String {
    let mut text = "[lint.settings]\n".to_owned();
    for (name, value) in example["settings"].as_object().into_iter().flatten() {
        writeln!(text, "{name} = {}", toml::Value::try_from(value).unwrap()).unwrap();
    }
    text
}
