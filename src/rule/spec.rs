//! A rule as its author writes it. The comments here are the descriptions in the schema.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::diagnostic::Severity;
use crate::target::Target;

/// A lint rule: `rules/<id>.yaml` in a skill.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Rule")]
pub(crate) struct RuleSpec {
    /// The kinds of kernel that the rule applies to.
    #[schemars(length(min = 1))]
    pub targets: Vec<Target>,
    /// Narrows the targets to some versions, such as `triton>=3.6` or `ascend@3.2`.
    #[serde(default)]
    pub versions: Vec<String>,
    /// The kind of site to look at; `skills sites` lists them.
    pub on: String,
    /// One line that says what is forbidden, for prompts and the list of rules.
    pub summary: Option<String>,
    pub severity: SeveritySpec,
    /// A condition on `site`, `settings`, `limits` and `variant`. Without one, every site is a finding.
    #[serde(rename = "where")]
    pub condition: Option<String>,
    /// A template that says what is wrong here.
    pub message: String,
    /// A template that says what to write instead.
    pub help: Option<String>,
    pub fix: Option<FixSpec>,
    /// The compiler messages that the rule heads off, so that a search for one finds it.
    #[serde(default)]
    pub prevents: Vec<String>,
    #[serde(default)]
    pub proof: Proof,
    /// Whole files that must trigger the rule.
    #[serde(default)]
    pub bad: Vec<ExampleSpec>,
    /// Near misses that must not.
    #[serde(default)]
    pub good: Vec<ExampleSpec>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "`severity` is `error`, `warning`, `advice`, or a list of `when`, `versions` and `level`"
)]
pub(crate) enum SeveritySpec {
    Always(Severity),
    /// The first case that fits decides; if none does, there is no finding.
    Cases(Vec<CaseSpec>),
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct CaseSpec {
    pub when: Option<String>,
    #[serde(default)]
    pub versions: Vec<String>,
    pub level: Level,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Level {
    Off,
    Advice,
    Warning,
    Error,
}

impl Level {
    pub(crate) fn severity(self) -> Option<Severity> {
        match self {
            Self::Off => None,
            Self::Advice => Some(Severity::Advice),
            Self::Warning => Some(Severity::Warning),
            Self::Error => Some(Severity::Error),
        }
    }
}

/// A change that is certainly right. A template that comes out empty offers no fix.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = "`fix` is a template, or has the one key `include`"
)]
pub(crate) enum FixSpec {
    /// A template for the text that replaces the site.
    Replace(String),
    /// A template for the name of a header to include.
    Include { include: String },
}

/// What shows that the rule is true.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Proof {
    /// The compiler rejects the bad examples.
    Compile,
    /// The launcher rejects them.
    Launch,
    /// Running them goes wrong.
    Run,
    /// The platform's documentation says so.
    Guidance,
    #[default]
    Judgement,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "an example is code, or has `code` and any of `file`, `target` and `settings`"
)]
pub(crate) enum ExampleSpec {
    Code(String),
    Detailed(Example),
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Example {
    pub code: String,
    /// A file name, which decides the language. By default it suits the target.
    pub file: Option<String>,
    /// As for `lint --target`. By default, the rule's first target.
    pub target: Option<String>,
    /// As in `[lint.settings]`.
    #[serde(default)]
    pub settings: BTreeMap<String, serde_json::Value>,
}

impl FixSpec {
    pub(crate) fn template(&self) -> &str {
        match self {
            Self::Replace(template) | Self::Include { include: template } => template,
        }
    }
}

impl Proof {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Compile => "compile",
            Self::Launch => "launch",
            Self::Run => "run",
            Self::Guidance => "guidance",
            Self::Judgement => "judgement",
        }
    }
}

impl ExampleSpec {
    pub(crate) fn example(&self) -> Example {
        match self {
            Self::Code(code) => Example {
                code: code.clone(),
                ..Example::default()
            },
            Self::Detailed(example) => example.clone(),
        }
    }
}
