//! A lint rule, checked and compiled. Every mistake of its author surfaces here, before any kernel is read.

mod spec;

use std::path::{Path, PathBuf};

use minijinja::{Expression, Template, Value};

use self::spec::SeveritySpec;
pub use self::spec::{Example, ExampleSpec, FixSpec, Level, Proof, RuleSpec};
use crate::analysis::Kind;
use crate::diagnostic::{Diagnostic, Severity, SourceFile};
use crate::error::{Error, Result};
use crate::skill::Location;
use crate::target::{Platforms, Target};
use crate::template::EXPRESSIONS;
use crate::{fs, text, yaml};

type Condition = Expression<'static, 'static>;

#[derive(Debug)]
pub struct Rule {
    pub id: String,
    pub skill: String,
    pub kind: Kind,
    pub platforms: Platforms,
    pub spec: RuleSpec,
    /// The names of the settings that it reads.
    pub settings: Vec<String>,
    condition: Option<Condition>,
    cases: Vec<Case>,
}

#[derive(Debug)]
struct Case {
    when: Option<Condition>,
    platforms: Platforms,
    severity: Option<Severity>,
}

/// The platforms on which a site breaks a rule, for each severity in rising order.
pub type Verdict = [(Severity, Platforms); 3];

impl Rule {
    /// The id and path of each rule file in a skill.
    pub fn files(location: &Location) -> Vec<(String, PathBuf)> {
        let is_yaml = |name: &String| matches!(fs::extension(name).as_str(), "yaml" | "yml");
        let file = |name: String| {
            (
                name[..name.rfind('.').unwrap_or(0)].to_owned(),
                Path::new("rules").join(name),
            )
        };
        location
            .list("rules")
            .into_iter()
            .filter(is_yaml)
            .map(file)
            .collect()
    }

    pub fn load(
        skill: &str,
        location: &Location,
        id: &str,
        relative: &Path,
    ) -> Result<Self, Box<Diagnostic>> {
        let path = location.folder().join(relative);
        let text = location
            .read_text(relative)
            .map_err(|error| Diagnostic::unreadable(&path, error))?;
        let file = SourceFile::new(&path, &text);
        Self::compile(skill, id, yaml::parse(&file)?).map_err(|(key, error)| {
            let problem = file.error(yaml::locate(&text, [key]), "invalid-rule", error.message);
            Box::new(Diagnostic {
                help: error.hint,
                ..problem
            })
        })
    }

    /// Fails with the key that is at fault.
    fn compile(skill: &str, id: &str, spec: RuleSpec) -> Result<Self, (&'static str, Error)> {
        let at = |key| move |error| (key, error);
        let kind = Kind::named(&spec.on).map_err(at("on"))?;
        let platforms = narrow(
            spec.targets
                .iter()
                .copied()
                .map(Target::platforms)
                .collect(),
            &spec.versions,
        );
        let platforms = platforms.map_err(at("versions"))?;
        let condition = spec
            .condition
            .as_deref()
            .map(|source| compile_condition(kind, source));
        let condition = condition.transpose().map_err(at("where"))?;
        let cases = match &spec.severity {
            SeveritySpec::Always(severity) => vec![Case {
                when: None,
                platforms,
                severity: Some(*severity),
            }],
            SeveritySpec::Cases(cases) => {
                let compile = |case: &spec::CaseSpec| {
                    let when = case
                        .when
                        .as_deref()
                        .map(|source| compile_condition(kind, source))
                        .transpose()?;
                    let named: Platforms = case
                        .versions
                        .iter()
                        .map(|version| version.parse())
                        .collect::<Result<_>>()?;
                    let platforms = if case.versions.is_empty() {
                        platforms
                    } else {
                        platforms & named
                    };
                    Ok(Case {
                        when,
                        platforms,
                        severity: case.level.severity(),
                    })
                };
                cases
                    .iter()
                    .map(compile)
                    .collect::<Result<_>>()
                    .map_err(at("severity"))?
            }
        };
        let fix = spec
            .fix
            .as_ref()
            .map(|(FixSpec::Replace(source) | FixSpec::Include { include: source })| source);
        for (key, source) in [
            ("message", Some(&spec.message)),
            ("help", spec.help.as_ref()),
            ("fix", fix),
        ] {
            let Some(source) = source.filter(|source| source.contains('{')) else {
                continue;
            };
            let template: Template = EXPRESSIONS
                .template_from_str(source)
                .map_err(Error::new)
                .map_err(at(key))?;
            check_names(kind, template.undeclared_variables(true)).map_err(at(key))?;
        }
        let conditions = condition
            .iter()
            .chain(cases.iter().filter_map(|case| case.when.as_ref()));
        let variables = conditions.flat_map(|condition| condition.undeclared_variables(true));
        let settings = variables
            .filter_map(|name| {
                Some(
                    name.strip_prefix("settings.")?
                        .split('.')
                        .next()?
                        .to_owned(),
                )
            })
            .collect();
        Ok(Self {
            id: id.to_owned(),
            skill: skill.to_owned(),
            kind,
            platforms,
            spec,
            settings,
            condition,
            cases,
        })
    }

    /// Where the site in `context` breaks the rule, among `platforms`.
    pub fn judge(
        &self,
        context: &Value,
        platforms: Platforms,
    ) -> Result<Verdict, minijinja::Error> {
        let holds = |condition: &Option<Condition>| match condition
            .as_ref()
            .map(|condition| condition.eval(context.clone()))
        {
            None => Ok(true),
            Some(Err(error)) if error.kind() == minijinja::ErrorKind::UndefinedError => Ok(false),
            Some(outcome) => outcome.map(|value| value.is_true()),
        };
        let mut verdict = [Severity::Advice, Severity::Warning, Severity::Error]
            .map(|level| (level, Platforms::NONE));
        let mut undecided = platforms & self.platforms;
        if undecided.is_empty() || !holds(&self.condition)? {
            return Ok(verdict);
        }
        for case in &self.cases {
            if undecided.meets(case.platforms) && holds(&case.when)? {
                if let Some(severity) = case.severity {
                    let (_, platforms) = &mut verdict[severity as usize];
                    *platforms = *platforms | undecided & case.platforms;
                }
                undecided = undecided & !case.platforms;
            }
        }
        Ok(verdict)
    }

    /// The worst severity that the rule can have on any of `platforms`.
    pub fn severity(&self, platforms: Platforms) -> Option<Severity> {
        self.cases
            .iter()
            .filter(|case| case.platforms.meets(platforms))
            .filter_map(|case| case.severity)
            .max()
    }

    /// The help, unless it only makes sense with a site's facts filled in.
    pub fn remedy(&self) -> Option<String> {
        self.spec
            .help
            .as_ref()
            .filter(|help| !help.contains("{{") && !help.contains("{%"))
            .map(|help| text::one_line(help, usize::MAX))
    }

    /// What the rule forbids, in one line.
    pub fn summary(&self) -> String {
        text::one_line(
            self.spec.summary.as_ref().unwrap_or(&self.spec.message),
            usize::MAX,
        )
    }
}

/// A target that `versions` does not mention keeps all of its versions.
fn narrow(platforms: Platforms, versions: &[String]) -> Result<Platforms> {
    let named: Platforms = versions
        .iter()
        .map(|version| version.parse())
        .collect::<Result<_>>()?;
    let unmentioned = Target::all()
        .map(Target::platforms)
        .filter(|all| !all.meets(named))
        .collect();
    Ok(platforms & (named | unmentioned))
}

fn compile_condition(kind: Kind, source: &str) -> Result<Condition> {
    let condition = EXPRESSIONS
        .compile_expression_owned(source.to_owned())
        .map_err(Error::new)?;
    check_names(kind, condition.undeclared_variables(true))?;
    Ok(condition)
}

fn check_names(kind: Kind, names: impl IntoIterator<Item = String>) -> Result<()> {
    const VARIABLES: [&str; 4] = ["site", "settings", "limits", "variant"];
    let mut names: Vec<String> = names.into_iter().collect();
    names.sort();
    for name in names {
        let mut steps = name.split('.');
        match (steps.next().unwrap_or_default(), steps.next()) {
            ("site", Some(fact)) if fact != "has" && !kind.facts().any(|known| known == fact) => {
                let known = format!("a `{}` site has {}", kind.name(), text::list(kind.facts()));
                return Err(Error::unknown("fact", fact, kind.facts(), &known));
            }
            (variable, _)
                if !VARIABLES.contains(&variable)
                    && !EXPRESSIONS.globals().any(|(name, _)| name == variable) =>
            {
                return Err(Error::unknown(
                    "variable",
                    variable,
                    VARIABLES,
                    &format!("write `site.{variable}`"),
                ));
            }
            _ => {}
        }
    }
    Ok(())
}

pub fn is_lint_rule(text: &str) -> bool {
    text.lines().any(|line| {
        ["on:", "targets:", "where:"]
            .iter()
            .any(|key| line.starts_with(key))
    })
}
