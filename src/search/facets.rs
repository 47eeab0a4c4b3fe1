//! A skill's labels in one spelling, as facets such as `dsl:cudac`, and the filter over them.
//!
//! A skill that lacks a label passes a filter on it.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Query;
use crate::skill::Skill;
use crate::target::{Hardware, Target, squash};

/// The value of a label that a skill lacks, or lists `all` for.
const ANY: &str = "all";

/// Narrows down the skills by their metadata.
#[derive(Debug, Clone, Default, PartialEq, Eq, clap::Args, Deserialize, schemars::JsonSchema)]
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

impl Filter {
    /// The backend of the stated chip.
    pub(crate) fn hardware_backend(&self) -> Option<&'static str> {
        let hardware = Hardware::find(self.hardware.as_ref()?)?;
        Some(hardware.backend)
    }

    pub(super) fn conditions(&self) -> Vec<Condition> {
        let stated = [
            (Label::Dsl, self.dsl.as_deref()),
            (Label::Backend, self.backend.as_deref()),
            // Few skills name chips, so without this a chip would rule out almost nothing.
            (Label::Backend, self.hardware_backend()),
            (Label::Hardware, self.hardware.as_deref()),
            (Label::Framework, self.framework.as_deref()),
            (Label::Operator, self.operator.as_deref()),
            (Label::Category, self.category.as_deref()),
        ];
        let mut conditions = Vec::new();
        for (label, value) in stated {
            let Some(value) = value else { continue };
            let mut values = vec![label.spell(value)];
            // Plain `triton` means its dialect for any device.
            if label == Label::Dsl && values == ["triton"] {
                values.push(squash(Target::Triton.language().dsl));
                values.push(squash(Target::Ascend.language().dsl));
            }
            conditions.push(Condition { label, values });
        }
        conditions
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Label {
    Dsl,
    Backend,
    Hardware,
    Framework,
    Operator,
    Category,
}

impl Label {
    fn name(self) -> &'static str {
        match self {
            Self::Dsl => "dsl",
            Self::Backend => "backend",
            Self::Hardware => "hardware",
            Self::Framework => "framework",
            Self::Operator => "operator",
            Self::Category => "category",
        }
    }

    /// The label's values in a skill's front matter, under any of the keys in use for it.
    fn written(self, skill: &Skill) -> Vec<String> {
        let keys: &[&str] = match self {
            // Published collections use both keys of each pair.
            Self::Hardware => &["hardware", "architecture"],
            Self::Operator => &["operator_type", "operator_patterns"],
            _ => &[self.name()],
        };
        keys.iter().flat_map(|key| skill.values(key)).collect()
    }

    /// The one spelling of a value that is compared.
    fn spell(self, written: &str) -> String {
        // Skills name families and users name chips, so both are compared as families.
        if self == Self::Hardware
            && let Some(hardware) = Hardware::find(written)
        {
            return squash(hardware.family);
        }
        let value = squash(written);
        match (self, value.as_str()) {
            (Self::Operator, "reduction") => "reduce".into(),
            (Self::Dsl, "cuda") => "cudac".into(),
            (Self::Dsl, "c++") => "cpp".into(),
            (Self::Backend, "npu") => "ascend".into(),
            _ => value,
        }
    }

    fn facet(self, value: &str) -> String {
        format!("{}:{value}", self.name())
    }
}

/// That a skill has one of some values for a label.
pub(super) struct Condition {
    pub label: Label,
    values: Vec<String>,
}

impl Condition {
    pub(super) fn stated_facets(&self) -> impl Iterator<Item = String> {
        self.values.iter().map(|value| self.label.facet(value))
    }

    pub(super) fn passing_facets(&self) -> Vec<String> {
        let mut facets: Vec<_> = self.stated_facets().collect();
        // Every skill has a category, if only by default.
        if self.label != Label::Category {
            facets.push(self.label.facet(ANY));
        }
        facets
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} `{}`", self.label.name(), self.values[0])
    }
}

/// Terms of a query, and the values of a label that they ask for.
///
/// This is not the table of targets: it has languages that we have skills for and no analyser, and
/// one term here may leave the language open, as `gpu` does.
const TOPICS: &[Topic] = &[
    Topic {
        terms: &["ascend", "npu", "昇腾"],
        label: Label::Backend,
        values: &["ascend"],
    },
    Topic {
        terms: &["cuda", "gpu", "nvidia"],
        label: Label::Backend,
        values: &["cuda"],
    },
    Topic {
        terms: &["cpu", "openmp"],
        label: Label::Backend,
        values: &["cpu"],
    },
    Topic {
        terms: &["x86", "x64", "avx"],
        label: Label::Hardware,
        values: &["x8664"],
    },
    Topic {
        terms: &["arm", "neon", "aarch64"],
        label: Label::Hardware,
        values: &["aarch64"],
    },
    Topic {
        terms: &["triton"],
        label: Label::Dsl,
        values: &["tritoncuda", "tritonascend"],
    },
    Topic {
        terms: &["tilelang"],
        label: Label::Dsl,
        values: &["tilelangcuda", "tilelangascend"],
    },
    Topic {
        terms: &["pypto"],
        label: Label::Dsl,
        values: &["pypto"],
    },
];

struct Topic {
    terms: &'static [&'static str],
    label: Label,
    /// Spelt as in facets.
    values: &'static [&'static str],
}

/// The conditions that a query implies by the platforms and languages that it names.
pub(super) fn implied_by(query: &Query) -> Vec<Condition> {
    let mut conditions: Vec<Condition> = Vec::new();
    for &Topic {
        terms,
        label,
        values,
    } in TOPICS
    {
        if !terms.iter().any(|term| query.mentions(term)) {
            continue;
        }
        let mut values = values.iter().map(|value| (*value).to_owned()).collect();
        // "From CUDA to Ascend" is about either, not about skills that are for both.
        match conditions.iter_mut().find(|other| other.label == label) {
            Some(condition) => condition.values.append(&mut values),
            None => conditions.push(Condition { label, values }),
        }
    }
    conditions
}

/// The facets of a skill's labels.
pub(super) fn of(skill: &Skill) -> Vec<String> {
    // With its role as a category too, `--category fix` finds the fixes that are filed as cases.
    let role = Role::of(skill).name();
    let mut facets = vec![Label::Category.facet(role)];
    for label in [
        Label::Category,
        Label::Dsl,
        Label::Backend,
        Label::Hardware,
        Label::Framework,
        Label::Operator,
    ] {
        let values = label.written(skill);
        if values.is_empty() && label != Label::Category {
            facets.push(label.facet(ANY));
        }
        for value in values {
            let spelt = label.spell(&value);
            facets.push(label.facet(&spelt));
        }
    }
    facets
}

/// The facet by which a skill is looked up.
pub(super) fn name(name: &str) -> String {
    format!("name:{}", squash(name))
}

/// The operators that a skill is for; none if it is for any.
pub(crate) fn operators(skill: &Skill) -> Vec<String> {
    Label::Operator
        .written(skill)
        .iter()
        .map(|operator| squash(operator).replace("reduction", "reduce"))
        .filter(|operator| operator != ANY)
        .collect()
}

/// A skill's part in a prompt, in the order in which a prompt shows them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Role {
    Fundamental,
    Guide,
    Example,
    Fix,
    Case,
    /// About running a job, not about writing a kernel.
    Workflow,
}

impl Role {
    pub(crate) fn of(skill: &Skill) -> Self {
        let categories = Label::Category.written(skill);
        let category = categories.first().map(|category| squash(category));
        match category.unwrap_or_default().as_str() {
            "fundamental" | "reference" => Self::Fundamental,
            "example" | "implementation" => Self::Example,
            "fix" => Self::Fix,
            "case" if is_marked_as_fix(skill) => Self::Fix,
            "case" | "improvement" => Self::Case,
            "workflow" | "overview" | "agent" | "deprecated" => Self::Workflow,
            // No skill is lost for a category that we do not know.
            _ => Self::Guide,
        }
    }

    /// The word that `--category` takes.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Fundamental => "fundamental",
            Self::Guide => "guide",
            Self::Example => "example",
            Self::Fix => "fix",
            Self::Case => "case",
            Self::Workflow => "workflow",
        }
    }
}

fn is_marked_as_fix(skill: &Skill) -> bool {
    // Published collections file their fixes among the cases, and mark them in two ways.
    has(skill, "case_type", "fix") || has(skill, "source", "errorfix")
}

fn has(skill: &Skill, key: &str, wanted: &str) -> bool {
    skill
        .values(key)
        .iter()
        .any(|value| squash(value) == wanted)
}
