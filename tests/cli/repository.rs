//! The repository keeps its own promises: generated files are fresh, the docs' commands run, and the layers hold.

use std::fs;
use std::path::Path;

use crate::project::{BINARY, Output, Project, repository, toolchains};

fn files(folder: &str, extension: &str) -> Vec<std::path::PathBuf> {
    let paths = ignore::Walk::new(repository(folder)).map(|entry| entry.unwrap().into_path());
    paths
        .filter(|path| path.extension().is_some_and(|found| found == extension))
        .collect()
}

#[test]
fn the_builtin_skills_are_valid() {
    let project = Project::new();
    project.run("validate --builtin --strict").exits(0);
    let rules = project.run("rules --json").column("id");
    assert_eq!(
        rules.len(),
        files("skills", "yaml")
            .iter()
            .filter(|file| file.parent().unwrap().ends_with("rules"))
            .count(),
        "ids are unique"
    );
}

#[test]
fn the_builtin_skills_pass_the_reference_validator() {
    let Some(toolchains) = toolchains() else {
        return;
    };
    let project = Project::new();
    project.run("init mine");
    for skill in fs::read_dir(repository("skills"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .chain([project.path("mine")])
    {
        Output::of(
            project
                .program(toolchains.join("tools/bin/agentskills"))
                .arg("validate")
                .arg(skill),
        )
        .exits(0);
    }
}

#[test]
fn generated_files_are_fresh() {
    let project = Project::new();
    let schemas = ["skill", "rule", "fixture", "sop", "config", "lock"].map(|kind| {
        (
            format!("schemas/{kind}.json"),
            format!("validate --schema {kind}"),
        )
    });
    let pages = [
        ("docs/rule-reference.md", "rules --markdown"),
        ("docs/sites.md", "sites"),
    ]
    .map(|(file, line)| (file.to_owned(), line.to_owned()));
    for (file, line) in schemas.into_iter().chain(pages) {
        assert!(
            fs::read_to_string(repository(&file)).unwrap_or_default()
                == project.run(&line).exits(0).stdout,
            "run `skills {line} > {file}`"
        );
    }
}

#[test]
fn every_command_has_an_example_and_is_in_the_manual() {
    let (project, manual) = (
        Project::new(),
        fs::read_to_string(repository("docs/commands.md")).unwrap(),
    );
    let help = project.run("--help").stdout;
    let commands = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .map_while(|line| line.split_whitespace().next());
    for command in commands.filter(|command| *command != "help") {
        project
            .run(&format!("{command} --help"))
            .exits(0)
            .says("Example");
        assert!(manual.contains(&format!("`{command}")), "{command}");
    }
    project.run("completions bash").says("--target");
    project.run("add x --no-such-flag").exits(2);
}

/// In a `console` block, each `$` line is run, and every line after it must be in what it prints.
#[test]
fn the_commands_in_the_docs_do_what_they_show() {
    let path = format!(
        "{}:{}",
        Path::new(BINARY).parent().unwrap().display(),
        std::env::var("PATH").unwrap()
    );
    for page in files("docs", "md")
        .into_iter()
        .chain([repository("README.md")])
    {
        let (project, text) = (Project::new(), fs::read_to_string(&page).unwrap());
        Output::of(
            project
                .program("cp")
                .arg("-r")
                .arg(repository("examples"))
                .arg("."),
        )
        .exits(0);
        for block in text
            .split("```console")
            .skip(1)
            .map(|rest| rest.split("\n```").next().unwrap())
        {
            for transcript in block.split("\n$ ").skip(1) {
                let mut lines = transcript.lines();
                let mut output = Output::of(
                    project
                        .program("sh")
                        .args(["-c", lines.next().unwrap()])
                        .env("PATH", &path),
                );
                assert!(output.code < 2, "{}: {output:?}", page.display());
                for line in lines.filter(|line| *line != "...") {
                    output = output.says(line.trim_end());
                }
            }
        }
    }
}

#[test]
fn a_module_imports_only_from_lower_rows_or_later_in_its_own() {
    let page = fs::read_to_string(repository("docs/architecture.md")).unwrap();
    let rows = page
        .lines()
        .skip_while(|line| !line.starts_with("| Row"))
        .skip(2)
        .take_while(|line| line.starts_with('|'));
    let order: Vec<_> = rows
        .flat_map(|row| row.split('|').nth(2).unwrap().split('`').skip(1).step_by(2))
        .collect();
    let place = |module: &str| {
        order
            .iter()
            .position(|known| *known == module)
            .unwrap_or_else(|| panic!("`{module}` is not in the table"))
    };
    for file in files("src", "rs")
        .into_iter()
        .filter(|file| !file.ends_with("lib.rs") && !file.ends_with("main.rs"))
    {
        let own = file
            .strip_prefix(repository("src"))
            .unwrap()
            .iter()
            .next()
            .unwrap()
            .to_str()
            .unwrap()
            .trim_end_matches(".rs");
        let code: String = fs::read_to_string(&file)
            .unwrap()
            .lines()
            .filter(|line| !line.trim_start().starts_with("//"))
            .collect();
        for rest in code.split("crate::").skip(1) {
            let paths = rest.strip_prefix('{').map_or(vec![rest], |group| {
                group.split('}').next().unwrap().split(',').collect()
            });
            for module in paths
                .into_iter()
                .filter_map(|path| path.trim().split(|c: char| !c.is_alphanumeric()).next())
            {
                assert!(
                    place(module) >= place(own),
                    "{} imports `{module}`",
                    file.display()
                );
            }
        }
    }
}
