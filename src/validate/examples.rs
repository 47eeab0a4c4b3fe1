//! Lints the code that a skill shows: its rules' examples, its Markdown blocks and its reference kernels.

use std::path::Path;

use crate::config::LintConfig;
use crate::diagnostic::{Diagnostic, SourceFile};
use crate::error::Result;
use crate::fixture::Fixture;
use crate::lint::{Linter, Options, RuleSet};
use crate::rule::{Example, Rule};
use crate::skill::Skill;
use crate::target::{StatedTarget, Target, squash};
use crate::{markdown, yaml};

pub(super) struct Checker<'a> {
    pub rules: &'a RuleSet,
    pub linter: &'a Linter<'a>,
}

/// Each bad example must trigger the rule, and no good one may.
pub(super) fn check_rule(rule: Rule, file: &SourceFile) -> Vec<Diagnostic> {
    let (id, spec) = (rule.id.clone(), rule.spec.clone());
    let rules = RuleSet::single(rule);
    let mut problems = Vec::new();
    if spec.bad.is_empty() {
        problems.push(
            file.warning(0..1, "unproven-rule", "the rule has no `bad` example")
                .help("add one, so that it shows that it can fire"),
        );
    }
    for (key, examples) in [("bad", &spec.bad), ("good", &spec.good)] {
        for (index, example) in examples.iter().enumerate() {
            let problem = match run_example(
                &rules,
                spec.targets.first().copied().unwrap_or(Target::Cpu),
                &example.example(),
            ) {
                Err(error) => error.to_string(),
                Ok(findings) => match (
                    findings.iter().find(|finding| finding.rule != id),
                    findings.first(),
                ) {
                    (Some(other), _) => other.message.clone(),
                    (_, None) if key == "bad" => {
                        format!("this bad example does not trigger `{id}`")
                    }
                    (_, Some(finding)) if key == "good" => format!(
                        "this good example triggers `{id}` at its line {}: {}",
                        finding.line, finding.message
                    ),
                    _ => continue,
                },
            };
            let problem = file.error(
                yaml::locate(file.text, [key, &index.to_string()]),
                "failed-example",
                problem,
            );
            problems.push(
                problem.help("`skills sites FILE` shows the sites and facts that a rule sees"),
            );
        }
    }
    problems
}

fn run_example(rules: &RuleSet, default: Target, example: &Example) -> Result<Vec<Diagnostic>> {
    let target = example
        .target
        .as_deref()
        .map_or(Ok(default.into()), str::parse::<StatedTarget>)?;
    let is_extension = example.code.contains("load_inline");
    let name = example.file.as_deref().unwrap_or(match target.target {
        _ if is_extension => "example.py",
        Target::Triton | Target::Ascend => "example.py",
        Target::Cuda => "example.cu",
        Target::Hip => "example.hip",
        Target::Cpu => "example.cpp",
        Target::Glsl => "example.comp",
    });
    let config = LintConfig {
        settings: example.settings.clone(),
        ..LintConfig::default()
    };
    Ok(Linter::new(
        rules,
        &config,
        Path::new("/"),
        Options {
            target: Some(target),
            advice: true,
        },
    )?
    .check(name.as_ref(), &example.code))
}

impl Checker<'_> {
    pub(super) fn check_blocks(&self, skill: &Skill, file: &SourceFile) -> Vec<Diagnostic> {
        let is_kernel_code = |word: &&str| file.text.contains(*word);
        if ![
            "```cu",
            "```c++",
            "```cpp",
            "```glsl",
            "triton",
            "load_inline",
            " bad=",
        ]
        .iter()
        .any(is_kernel_code)
        {
            return Vec::new();
        }
        let is_ascend = matches!(&skill.values("backend")[..], [only] if squash(only) == "ascend");
        let target = is_ascend.then(|| Target::Ascend.into());
        let mut findings = self
            .linter
            .with(Options {
                target: target.clone(),
                advice: false,
            })
            .check(Path::new("SKILL.md"), file.text);
        // Other people's skills show wrong code without marking it, so this cannot make a skill invalid.
        let is_ours = skill.location.contains("rules") || skill.location.contains("fixtures");
        for finding in &mut findings {
            finding.path = file.path.into();
            finding.severity = if is_ours {
                finding.severity
            } else {
                finding.severity.min(crate::diagnostic::Severity::Warning)
            };
        }
        for block in markdown::code_blocks(file.text) {
            let Some(id) = block.attribute("bad") else {
                continue;
            };
            let unmarked = crate::text::fenced(
                &block.info.replace(&format!("bad={id}"), ""),
                &block.code(file.text),
            );
            let triggers = || {
                self.linter
                    .with(Options {
                        target: target.clone(),
                        advice: true,
                    })
                    .check(Path::new("block.md"), &unmarked)
                    .iter()
                    .any(|finding| finding.rule == id)
            };
            match self.rules.find(id) {
                Err(error) => findings.push(Diagnostic {
                    help: error.hint,
                    ..file.error(block.span.clone(), "failed-example", error.message)
                }),
                Ok(_) if !triggers() => findings.push(file.error(
                    block.span.clone(),
                    "failed-example",
                    format!("this block is marked as bad, and does not trigger `{id}`"),
                )),
                Ok(_) => {}
            }
        }
        findings
    }

    pub(super) fn check_fixture(&self, fixture: &Fixture) -> Vec<Diagnostic> {
        let mut findings = Vec::new();
        for kernel in &fixture.spec.kernels {
            let linter = self.linter.with(Options {
                target: kernel.backend.target().map(Into::into),
                advice: false,
            });
            for file in [&kernel.file]
                .into_iter()
                .chain(kernel.first_pass.iter().map(|pass| &pass.file))
            {
                match fixture.read(file) {
                    Ok(text) => findings.extend(linter.check(&fixture.path(file), &text)),
                    Err(error) => findings.push(Diagnostic::unreadable(fixture.path(file), error)),
                }
            }
        }
        findings
    }
}
