//! Runs rules over the sites that the analysers find. It reads and executes nothing but the text that it is given.

mod context;
mod files;
mod fix;
mod rules;
mod suppression;

use std::collections::BTreeMap;
use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use self::context::Context;
pub use self::files::{Fixing, Report};
use self::rules::LazyRule;
pub use self::rules::RuleSet;
pub use crate::rule::is_lint_rule;
pub type Unsaved = std::collections::HashMap<std::path::PathBuf, std::sync::Arc<str>>;
use crate::analysis::{self, Language, Site, Wanted};
use crate::config::{self, LintConfig};
use crate::diagnostic::{Diagnostic, Severity, SourceFile};
use crate::error::{Error, Result};
use crate::rule::{FixSpec, Level, Rule, Verdict};
use crate::target::{Hardware, Platforms, StatedTarget, Target};

/// What the command line adds to the project's settings.
#[derive(Debug, Clone, Default)]
pub struct Options {
    pub target: Option<StatedTarget>,
    pub advice: bool,
}

pub struct Linter<'a> {
    rules: &'a RuleSet,
    config: &'a LintConfig,
    root: &'a Path,
    options: Options,
    /// The rules that are switched on, by the kind of site that they look at.
    active: BTreeMap<analysis::Kind, Vec<&'a LazyRule>>,
    wanted: Wanted,
    hardware: Option<Hardware>,
    excluded: Gitignore,
    targets: Vec<(Gitignore, &'a StatedTarget)>,
}

impl<'a> Linter<'a> {
    /// Patterns in `config` are relative to `root`.
    pub fn new(
        rules: &'a RuleSet,
        config: &'a LintConfig,
        root: &'a Path,
        options: Options,
    ) -> Result<Self> {
        for name in config
            .select
            .iter()
            .chain(&config.ignore)
            .chain(config.severity.keys())
        {
            rules.check_name(name)?;
        }
        config
            .settings
            .iter()
            .try_for_each(|(name, value)| rules.check_setting(name, value))?;
        let chip = |name: &String| {
            let unknown = || {
                Error::new(format!("unknown hardware `{name}`"))
                    .hint("name a chip, such as `ascend910b4` or `sm_90`")
            };
            Hardware::find(name).ok_or_else(unknown)
        };
        let hardware = config.hardware.as_ref().map(chip).transpose()?;
        let targets = config
            .targets
            .iter()
            .map(|(pattern, target)| Ok((matcher(root, [pattern])?, target)));
        let (targets, excluded) = (
            targets.collect::<Result<_>>()?,
            matcher(root, &config.exclude)?,
        );
        let (active, wanted) = Default::default();
        Ok(Self {
            rules,
            config,
            root,
            options: Options::default(),
            active,
            wanted,
            hardware,
            excluded,
            targets,
        }
        .with(options))
    }

    pub fn in_project(
        rules: &'a RuleSet,
        project: &'a config::Project,
        _unsaved: &'a Unsaved,
        options: Options,
    ) -> Result<Self> {
        Self::new(rules, &project.config.lint, &project.root, options)
    }

    /// The same linter with other options.
    pub fn with(&self, options: Options) -> Self {
        let mut active = BTreeMap::<_, Vec<_>>::new();
        let mut wanted = Wanted::default();
        for slot in self.rules.rules.iter().map(|rule| &**rule) {
            let is_in = |names: &[String]| names.contains(&slot.id) || names.contains(&slot.skill);
            let is_shown = match level(self.config, slot) {
                Some(level) => level != Level::Off && (level != Level::Advice || options.advice),
                None => !slot.is_advice || options.advice,
            };
            if is_shown
                && (self.config.select.is_empty() || is_in(&self.config.select))
                && !is_in(&self.config.ignore)
            {
                active.entry(slot.kind).or_default().push(slot);
                wanted.insert(slot.kind, slot.platforms);
            }
        }
        Self {
            options,
            active,
            wanted,
            excluded: self.excluded.clone(),
            targets: self.targets.clone(),
            ..*self
        }
    }

    /// Lints one text. `path` decides its language and its target.
    pub fn check(&self, path: &Path, text: &str) -> Vec<Diagnostic> {
        if !text.contains('\n') && text.contains('\r') {
            return self.check(path, &text.replace('\r', "\n"));
        }
        let file = SourceFile::new(path, text);
        let sites = match self.sites(path, text, &self.wanted) {
            Ok(sites) => sites,
            Err(error) => {
                return vec![Diagnostic {
                    rule: "too-complex".into(),
                    ..Diagnostic::unreadable(path, error)
                }];
            }
        };
        let context = Context::new(&self.config.settings, self.hardware, self.target(path));
        let mut findings = Vec::new();
        for site in sites {
            self.judge(&file, &context, site, &mut findings);
        }
        // A function is analysed once for each way in which it is called; the worst finding at a place stands.
        findings.sort_by(|a, b| {
            a.position()
                .cmp(&b.position())
                .then(b.severity.cmp(&a.severity))
        });
        findings.dedup_by(|a, b| a.position() == b.position());
        suppression::apply(&file, &mut findings, self);
        findings
    }

    pub fn sites(&self, path: &Path, text: &str, wanted: &Wanted) -> Result<Vec<Site>> {
        let target = self.target(path);
        let language = Language::of(path)
            .unwrap_or_else(|| Language::guess(text, target.map(|stated| stated.target)));
        let request = analysis::Request {
            target,
            wanted,
            flags: self.config.flags.as_deref(),
            is_fragment: false,
        };
        analysis::analyze(text, language, request)
    }

    fn target(&self, path: &Path) -> Option<&StatedTarget> {
        let by_path = || {
            self.targets
                .iter()
                .rev()
                .find(|(matcher, _)| self.matches(matcher, path))
        };
        self.options
            .target
            .as_ref()
            .or_else(|| Some(by_path()?.1))
            .or(self.config.target.as_ref())
    }

    fn matches(&self, matcher: &Gitignore, path: &Path) -> bool {
        !matcher.is_empty()
            && path
                .canonicalize()
                .or_else(|_| std::path::absolute(path))
                .is_ok_and(|path| {
                    path.starts_with(self.root)
                        && matcher
                            .matched_path_or_any_parents(&path, false)
                            .is_ignore()
                })
    }

    fn judge(
        &self,
        file: &SourceFile,
        context: &Context,
        site: Site,
        findings: &mut Vec<Diagnostic>,
    ) {
        let platforms = site.holds & (site.judged.on | site.judged.errors_also_on);
        let slots = self
            .active
            .get(&site.kind)
            .into_iter()
            .flatten()
            .filter(|slot| slot.platforms.meets(platforms));
        let (span, judged, is_certain, includes_at) = (
            site.span.clone(),
            site.judged,
            site.is_certain,
            site.includes_at,
        );
        let variables = context.variables(site);
        let broken = |rule: &Rule, error: minijinja::Error| {
            let problem = file.error(
                span.clone(),
                "invalid-rule",
                format!("the rule `{}` fails here: {error}", rule.id),
            );
            Diagnostic {
                skill: Some(rule.skill.clone()),
                ..problem.help("mend the rule, or add it to `ignore`")
            }
        };
        let mut verdicts: Vec<(&LazyRule, &Rule, Verdict)> = Vec::new();
        for (slot, rule) in slots.filter_map(|slot| Some((*slot, slot.get()))) {
            match rule.judge(&variables, platforms) {
                Ok(verdict) if verdict.iter().all(|(_, on)| on.is_empty()) => {}
                Ok(verdict) => verdicts.push((slot, rule, verdict)),
                Err(error) => findings.push(broken(rule, error)),
            }
        }
        // Two skills may forbid the same thing, each for its own target.
        let fails_on: Platforms = verdicts
            .iter()
            .map(|(.., verdict)| verdict[Severity::Error as usize].1)
            .collect();
        for (slot, rule, verdict) in verdicts {
            let Some(&(worst, on)) = verdict.iter().rev().find(|(_, on)| on.meets(judged.on))
            else {
                continue;
            };
            let is_sure = is_certain && fails_on.covers(judged.on | judged.errors_also_on);
            let severity = if is_sure {
                worst
            } else {
                worst.min(Severity::Warning)
            };
            let severity = level(self.config, slot)
                .and_then(Level::severity)
                .unwrap_or(severity);
            if severity == Severity::Advice && !self.options.advice {
                continue;
            }
            let mut message = match context::render(&rule.spec.message, &variables) {
                Ok(Some(message)) => message,
                Ok(None) => continue,
                Err(error) => {
                    findings.push(broken(rule, error));
                    continue;
                }
            };
            let optional = |source: &str| {
                context::render(source, &variables)
                    .ok()
                    .flatten()
                    .filter(|text| !text.is_empty())
            };
            let is_everywhere = on.covers(judged.on);
            if !is_everywhere || worst == Severity::Error && !fails_on.covers(judged.errors_also_on)
            {
                message = format!("{message} (on {})", (on & judged.on).names().join(", "));
            }
            if worst == Severity::Error && !is_certain {
                message += " (if this code is compiled)";
            }
            let fix = rule
                .spec
                .fix
                .as_ref()
                .filter(|_| is_everywhere)
                .and_then(|fix| match fix {
                    FixSpec::Replace(source) => Some(file.fix(span.clone(), optional(source)?))
                        .filter(|_| context::is_verbatim(&variables, &file.text[span.clone()])),
                    FixSpec::Include { include } => {
                        Some(fix::include(file, includes_at?, &optional(include)?))
                    }
                });
            let (skill, help) = (
                Some(rule.skill.clone()),
                rule.spec.help.as_deref().and_then(optional),
            );
            findings.push(Diagnostic {
                skill,
                help,
                fix,
                ..file.diagnostic(span.clone(), severity, &rule.id, message)
            });
        }
    }

    /// A target with the version that the project states for it, if it states one.
    pub fn stated_or(&self, target: Option<Target>) -> Option<StatedTarget> {
        let stated = [&self.options.target, &self.config.target]
            .into_iter()
            .flatten()
            .find(|stated| Some(stated.target) == target);
        stated.cloned().or(target.map(Into::into))
    }

    /// The rules that can report an error or a warning on a target, worst first.
    pub fn enforced(&self, target: Target) -> Vec<(&'a Rule, Severity)> {
        let platforms = self
            .stated_or(Some(target))
            .map_or(Platforms::NONE, |stated| stated.platforms);
        let slots = self
            .active
            .values()
            .flatten()
            .filter(|slot| slot.platforms.meets(platforms));
        let rules = slots
            .map(|slot| slot.get())
            .filter_map(|rule| Some((rule, rule.severity(platforms)?)));
        let mut rules: Vec<_> = rules
            .filter(|(_, severity)| *severity > Severity::Advice)
            .collect();
        rules.sort_by_key(|(rule, severity)| (std::cmp::Reverse(*severity), &rule.id));
        rules
    }
}

fn level(config: &LintConfig, slot: &LazyRule) -> Option<Level> {
    config
        .severity
        .get(&slot.id)
        .or_else(|| config.severity.get(&slot.skill))
        .copied()
}

fn matcher<'a>(root: &Path, patterns: impl IntoIterator<Item = &'a String>) -> Result<Gitignore> {
    let mut builder = GitignoreBuilder::new(root);
    let invalid = |error| Error::new(error).about(format!("`{}`", config::FILE_NAME));
    for pattern in patterns {
        builder.add_line(None, pattern).map_err(invalid)?;
    }
    builder.build().map_err(invalid)
}
