//! Checks skills: their files against the schemas, their links and relations, and that their rules and examples do
//! what they claim. It runs the linter, and never a fixture.

mod examples;
mod relations;
mod schema;

use std::path::{Path, PathBuf};

use rayon::prelude::*;

pub use self::schema::Format;
use crate::config::LintConfig;
use crate::diagnostic::{self, Diagnostic, Severity, SourceFile};
use crate::error::Result;
use crate::fixture::{self, Fixture};
use crate::lint::{self, Linter, RuleSet};
use crate::registry::{Registry, Scope};
use crate::rule::Rule;
use crate::skill::{self, Links, Location, Skill};
use crate::sop::{self, Sop};
use crate::{markdown, text, yaml};

#[derive(Debug, Default)]
pub struct Report {
    pub skills: usize,
    pub findings: Vec<Diagnostic>,
}

/// The skills under some folders, or that some files belong to.
pub fn locate(paths: &[PathBuf]) -> Result<(Vec<Location>, Vec<Diagnostic>)> {
    let (mut files, mut problems) = (Vec::new(), Vec::new());
    for path in paths {
        let is_folder = crate::fs::is_folder(path)
            .map_err(|error| error.hint("name a skill, or a folder of skills"))?;
        let found = if is_folder {
            skill::discover(path, Links::ToSkills)
        } else {
            skill::Found::default()
        };
        let owner = || {
            let is_entry = path
                .file_name()
                .is_some_and(|name| name.eq_ignore_ascii_case(skill::FILE_NAME));
            is_entry.then(|| path.clone()).or_else(|| {
                path.ancestors()
                    .map(|folder| folder.join(skill::FILE_NAME))
                    .find(|file| file.is_file())
            })
        };
        if found.files.is_empty() {
            files.extend(owner());
        }
        files.extend(
            found
                .files
                .iter()
                .map(|file| file.strip_prefix(".").unwrap_or(file).to_owned()),
        );
        problems.extend(found.problems);
    }
    if paths.len() > 1 {
        files.sort();
        files.dedup();
    }
    Ok((files.into_iter().map(Location::Disk).collect(), problems))
}

/// `registry` supplies the rules that code blocks are held to, and the skills that these may refer to.
pub fn validate(locations: Vec<Location>, registry: &Registry) -> Result<Report> {
    let mut with_own_rules = registry.clone();
    let with_rules: Vec<_> = locations
        .par_iter()
        .filter(|location| !location.is_builtin() && location.contains("rules"))
        .collect();
    with_own_rules.roots.splice(
        0..0,
        with_rules
            .into_iter()
            .map(|location| (Scope::Folder, location.folder())),
    );
    let (rules, config) = (RuleSet::load(&with_own_rules), LintConfig::default());
    let linter = Linter::new(&rules, &config, Path::new("/"), lint::Options::default())?;
    let examples = examples::Checker {
        rules: &rules,
        linter: &linter,
    };

    let mut report = Report {
        skills: locations.len(),
        findings: Vec::new(),
    };
    let check = |location| match Skill::load(location) {
        Ok(skill) => (
            check_skill(&skill, &examples),
            Some(relations::Summary::of(skill)),
        ),
        Err(problem) => (vec![*problem], None),
    };
    let (findings, summaries): (Vec<_>, Vec<_>) = locations.into_par_iter().map(check).unzip();
    report.findings.extend(findings.into_iter().flatten());
    relations::check(
        &summaries.into_iter().flatten().collect::<Vec<_>>(),
        registry,
        &mut report.findings,
    );
    diagnostic::sort(&mut report.findings);
    Ok(report)
}

fn check_skill(skill: &Skill, examples: &examples::Checker) -> Vec<Diagnostic> {
    let (path, location) = (skill.location.file(), &skill.location);
    let file = SourceFile::new(&path, &skill.text);
    let mut findings = skill.flaws.clone();
    findings.extend(
        Format::Skill.check(&file, &skill.front_matter.clone().into(), |keys| {
            skill.locate(keys)
        }),
    );
    if !skill::is_standard_name(&skill.name) {
        let problem = file.diagnostic(
            skill.locate(["name"]),
            Severity::Advice,
            "nonstandard-name",
            "other tools may refuse or mangle this name",
        );
        findings.push(problem.help("use up to 64 lower-case letters, digits and single hyphens"));
    }
    if skill.description.chars().count() > 1024 {
        findings.push(file.warning(
            skill.locate(["description"]),
            "long-description",
            "the description is longer than the 1,024 characters that agents accept",
        ));
    }
    check_markdown(skill, &file, Path::new(""), examples, &mut findings);
    for entry in location.list("") {
        match entry.as_str() {
            "references" => {
                for relative in location
                    .files("references")
                    .into_iter()
                    .filter(|file| crate::fs::extension(file) == "md")
                {
                    with_text(location, &relative, &mut findings, |file, findings| {
                        check_markdown(
                            skill,
                            file,
                            relative.parent().unwrap_or(&relative),
                            examples,
                            findings,
                        );
                    });
                }
            }
            "rules" => {
                for (id, relative) in Rule::files(location) {
                    with_text(location, &relative, &mut findings, |file, findings| {
                        if lint::is_lint_rule(file.text) {
                            let rule = check_yaml(
                                Format::Rule,
                                file,
                                Rule::load(&skill.name, location, &id, &relative),
                                findings,
                            );
                            findings.extend(
                                rule.into_iter()
                                    .flat_map(|rule| examples::check_rule(rule, file)),
                            );
                        }
                    });
                }
            }
            "fixtures" => {
                for id in Fixture::ids(location) {
                    with_text(
                        location,
                        &Path::new("fixtures").join(&id).join(fixture::FILE_NAME),
                        &mut findings,
                        |file, findings| {
                            let fixture = check_yaml(
                                Format::Fixture,
                                file,
                                Fixture::load(location, &id),
                                findings,
                            );
                            findings.extend(
                                fixture
                                    .iter()
                                    .flat_map(|fixture| examples.check_fixture(fixture)),
                            );
                        },
                    );
                }
            }
            sop::FILE_NAME => {
                with_text(location, entry.as_ref(), &mut findings, |file, findings| {
                    drop(check_yaml(Format::Sop, file, Sop::load(location), findings));
                })
            }
            _ => {}
        }
    }
    for finding in &mut findings {
        _ = finding.skill.get_or_insert_with(|| skill.name.clone());
    }
    findings
}

fn with_text(
    location: &Location,
    relative: &Path,
    findings: &mut Vec<Diagnostic>,
    check: impl FnOnce(&SourceFile, &mut Vec<Diagnostic>),
) {
    let path = location.folder().join(relative);
    match location.read_text(relative) {
        Ok(text) => check(&SourceFile::new(&path, &text), findings),
        Err(error) => findings.push(Diagnostic::unreadable(path, error)),
    }
}

/// The loader's message is the clearer one, so the schema speaks only of files that load.
fn check_yaml<T>(
    format: Format,
    file: &SourceFile,
    loaded: Result<T, Box<Diagnostic>>,
    findings: &mut Vec<Diagnostic>,
) -> Option<T> {
    findings.extend(hidden_characters(file));
    match (loaded, yaml::parse(file)) {
        (Ok(loaded), Ok(value)) => {
            findings.extend(format.check(file, &value, |keys| yaml::locate(file.text, keys)));
            Some(loaded)
        }
        (Err(problem), _) | (_, Err(problem)) => {
            findings.push(*problem);
            None
        }
    }
}

fn check_markdown(
    skill: &Skill,
    file: &SourceFile,
    folder: &Path,
    examples: &examples::Checker,
    findings: &mut Vec<Diagnostic>,
) {
    findings.extend(hidden_characters(file));
    for markdown::Link {
        destination,
        span: at,
    } in markdown::links(file.text)
    {
        let path = destination.split(['#', '?']).next().unwrap_or_default();
        let is_local =
            !path.is_empty() && !path.contains([':', '{', '<', '@']) && !path.starts_with('/');
        let decoded = percent_encoding::percent_decode_str(path).decode_utf8_lossy();
        let exists = || {
            [path, &decoded]
                .iter()
                .any(|path| skill.location.contains(folder.join(path)))
        };
        if is_local && !exists() {
            // `[text](url)` in a skill about Markdown is a placeholder, not a file.
            let severity = if path.contains(['.', '/']) {
                Severity::Error
            } else {
                Severity::Warning
            };
            findings.push(
                file.diagnostic(
                    at,
                    severity,
                    "broken-link",
                    format!("the link to `{path}` leads nowhere"),
                )
                .help("add the file, or correct the path"),
            );
        }
    }
    findings.extend(examples.check_blocks(skill, file));
}

fn hidden_characters(file: &SourceFile) -> Option<Diagnostic> {
    // Every hidden character starts with one of these bytes, and most Chinese does not.
    let mut suspects = file
        .text
        .bytes()
        .enumerate()
        .filter(|(_, byte)| matches!(byte, 0xD8 | 0xE1 | 0xE2 | 0xEF | 0xF3));
    let (at, character) = suspects.find_map(|(at, _)| {
        Some((
            at,
            file.text[at..]
                .chars()
                .next()
                .filter(|c| text::is_hidden(*c))?,
        ))
    })?;
    let count = file.text.chars().filter(|c| text::is_hidden(*c)).count();
    let problem = format!(
        "U+{:04X} is invisible or reorders text; the file has {}",
        u32::from(character),
        text::count(count, "such character")
    );
    Some(
        file.error(at..at + character.len_utf8(), "hidden-unicode", problem)
            .help("remove it: a model reads what a reviewer cannot see"),
    )
}
