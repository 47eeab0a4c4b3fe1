//! A skill's labels, in one spelling, and the filter over them. A skill that lacks a label passes a filter on it.

use serde::{Deserialize, Serialize};

use crate::skill::Skill;
use crate::target::{Hardware, squash};

/// The value of a label that a skill lacks, or lists `all` for.
pub(super) const ANY: &str = "all";

#[derive(Debug, Clone, Default, clap::Args, Deserialize, schemars::JsonSchema)]
#[serde(default)]
pub struct Filter {
    /// Such as `cuda_c`, `cpp`, `triton_cuda`, `triton_ascend` or `glsl`
    #[arg(long)]
    pub dsl: Option<String>,
    /// `cpu`, `cuda` or `ascend`
    #[arg(long)]
    pub backend: Option<String>,
    /// A chip or its family, such as `ascend910b4` or `sm_90`
    #[arg(long)]
    pub hardware: Option<String>,
    /// Such as `fundamental`, `guide`, `example`, `case` or `fix`
    #[arg(long)]
    pub category: Option<String>,
    /// Such as `torch`
    #[arg(long)]
    pub framework: Option<String>,
    /// Such as `matmul` or `reduce`
    #[arg(long)]
    pub operator: Option<String>,
}

/// A skill's part in a prompt.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Fundamental,
    Guide,
    Example,
    Fix,
    Case,
    /// About running a job, not about writing a kernel.
    Workflow,
}

impl Role {
    /// A category that we do not know counts as a guide, so that no skill is lost for it.
    pub fn of(skill: &Skill) -> Self {
        let is =
            |key: &str, value: &str| skill.values(key).iter().any(|other| squash(other) == value);
        match skill
            .values("category")
            .first()
            .map(|category| squash(category))
            .as_deref()
        {
            Some("fundamental" | "reference") => Self::Fundamental,
            Some("example" | "implementation") => Self::Example,
            Some("case") if is("case_type", "fix") || is("source", "errorfix") => Self::Fix,
            Some("fix") => Self::Fix,
            Some("case" | "improvement") => Self::Case,
            Some("workflow" | "overview" | "agent" | "deprecated") => Self::Workflow,
            _ => Self::Guide,
        }
    }

    fn label(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

impl Filter {
    /// For each condition, the facets of which a skill needs one.
    pub(super) fn conditions(&self) -> Vec<Vec<String>> {
        let implied = self
            .hardware
            .as_deref()
            .and_then(Hardware::find)
            .map(|hardware| hardware.backend.to_owned());
        let labels = [
            ("dsl", &self.dsl),
            ("backend", &self.backend),
            ("backend", &implied),
            ("hardware", &self.hardware),
            ("framework", &self.framework),
            ("operator", &self.operator),
        ];
        let condition = |(key, value): (&str, &Option<String>)| {
            let value = spell(key, value.as_ref()?);
            let family: &[&str] = if key == "dsl" && value == "triton" {
                &["tritoncuda", "tritonascend"]
            } else {
                &[]
            };
            Some(
                [&value, ANY]
                    .iter()
                    .chain(family)
                    .map(|value| format!("{key}:{value}"))
                    .collect(),
            )
        };
        labels
            .into_iter()
            .filter_map(condition)
            .chain(
                self.category
                    .iter()
                    .map(|category| vec![format!("category:{}", squash(category))]),
            )
            .collect()
    }
}

/// Words that name a platform or a language, and the facets that they stand for.
const PLATFORM_WORDS: [(&[&str], &[&str]); 8] = [
    (&["ascend", "npu", "昇腾"], &["backend:ascend"]),
    (&["cuda", "gpu", "nvidia"], &["backend:cuda"]),
    (&["cpu", "openmp"], &["backend:cpu"]),
    (&["x86", "x64", "avx"], &["hardware:x8664"]),
    (&["arm", "neon", "aarch64"], &["hardware:aarch64"]),
    (&["triton"], &["dsl:tritoncuda", "dsl:tritonascend"]),
    (&["tilelang"], &["dsl:tilelangcuda", "dsl:tilelangascend"]),
    (&["pypto"], &["dsl:pypto"]),
];

/// The conditions that a query implies by the platforms and languages that it names.
pub(super) fn implied(mentions: impl Fn(&str) -> bool) -> Vec<Vec<String>> {
    let named = PLATFORM_WORDS
        .iter()
        .filter(|(words, _)| words.iter().any(|word| mentions(word)))
        .flat_map(|(_, facets)| *facets);
    let condition = |key: &str| {
        let facets = named
            .clone()
            .filter(|facet| facet.starts_with(key))
            .map(|facet| (*facet).to_owned());
        Some(facets.chain([format!("{key}:{ANY}")]).collect::<Vec<_>>())
            .filter(|facets| facets.len() > 1)
    };
    ["backend", "dsl", "hardware"]
        .into_iter()
        .filter_map(condition)
        .collect()
}

pub(super) fn of(skill: &Skill) -> Vec<String> {
    let mut facets = vec![
        name(&skill.name),
        format!("category:{}", Role::of(skill).label()),
    ];
    facets.extend(
        skill
            .values("category")
            .iter()
            .map(|category| format!("category:{}", squash(category))),
    );
    let keys: [(&str, &[&str]); 5] = [
        ("dsl", &["dsl"]),
        ("backend", &["backend"]),
        ("hardware", &["hardware", "architecture"]),
        ("framework", &["framework"]),
        ("operator", &["operator_type", "operator_patterns"]),
    ];
    for (key, written) in keys {
        let values: Vec<_> = written
            .iter()
            .flat_map(|written| skill.values(written))
            .map(|value| format!("{key}:{}", spell(key, &value)))
            .collect();
        facets.extend(if values.is_empty() {
            vec![format!("{key}:{ANY}")]
        } else {
            values
        });
    }
    facets
}

pub(super) fn name(name: &str) -> String {
    format!("name:{}", squash(name))
}

fn spell(key: &str, value: &str) -> String {
    let value = squash(value);
    match (key, value.as_str()) {
        ("hardware", _) => Hardware::find(&value).map_or(value, |hardware| squash(hardware.family)),
        ("operator", "reduction") => "reduce".into(),
        ("dsl", "cuda") => "cudac".into(),
        ("dsl", "c++") => "cpp".into(),
        ("backend", "npu") => "ascend".into(),
        _ => value,
    }
}
