//! A standard operating procedure: typed inputs, and steps that each have an action, a check and a fallback.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::diagnostic::{Diagnostic, SourceFile};
use crate::error::{Error, Result};
use crate::skill::Location;
use crate::template::EXPRESSIONS;
use crate::yaml;

pub const FILE_NAME: &str = "sop.yaml";

/// A procedure: `sop.yaml` in a skill. Its texts are templates over its inputs, such as `{{ budget }}`.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Sop {
    pub goal: String,
    #[serde(default)]
    pub inputs: IndexMap<String, Input>,
    #[schemars(length(min = 1))]
    pub steps: Vec<Step>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Input {
    #[serde(rename = "type", default)]
    pub kind: InputType,
    pub description: String,
    /// Without a default, the input is required.
    pub default: Option<Value>,
    /// The only values that are allowed.
    #[serde(default)]
    pub choices: Vec<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum InputType {
    #[default]
    String,
    Integer,
    Number,
    Boolean,
    /// A kernel: given as a path, or by `--source`, and shown whole in the prompt.
    Source,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub name: Option<String>,
    pub action: String,
    /// How to tell that the step worked.
    pub check: String,
    /// What to do if it did not.
    pub fallback: String,
}

impl Sop {
    pub fn load(location: &Location) -> Result<Option<Self>, Box<Diagnostic>> {
        if !location.contains(FILE_NAME) {
            return Ok(None);
        }
        let path = location.folder().join(FILE_NAME);
        let text = location
            .read_text(FILE_NAME)
            .map_err(|error| Diagnostic::unreadable(&path, error))?;
        let file = SourceFile::new(&path, &text);
        let sop: Self = yaml::parse(&file)?;
        for source in sop.clone().texts() {
            let at = text
                .find(source.lines().next().unwrap_or_default())
                .unwrap_or(0);
            let template = EXPRESSIONS
                .template_from_str(source)
                .map_err(|error| file.error(at..at + 1, "invalid-sop", error.to_string()))?;
            if let Some(name) = template
                .undeclared_variables(false)
                .into_iter()
                .filter(|name| !sop.inputs.contains_key(name))
                .min()
            {
                return Err(file
                    .error(
                        at..at + 1,
                        "invalid-sop",
                        format!("`{name}` is not an input"),
                    )
                    .help("declare it under `inputs`")
                    .into());
            }
        }
        Ok(Some(sop))
    }

    /// The procedure with its inputs filled in.
    pub fn fill(mut self, given: &BTreeMap<String, String>) -> Result<Self> {
        let names = || self.inputs.keys().map(String::as_str);
        // Other names may be placeholders in a skill's text.
        if let Some(typo) = given.keys().find(|name| {
            !self.inputs.contains_key(*name) && crate::text::nearest(name, names()).is_some()
        }) {
            return Err(Error::unknown("input", typo, names(), ""));
        }
        let mut values = BTreeMap::new();
        let mut missing = Vec::new();
        for (name, input) in &self.inputs {
            match (given.get(name), &input.default) {
                (Some(text), _) => drop(
                    values.insert(
                        name.clone(),
                        input
                            .parse(text)
                            .map_err(|error| error.about(format!("`--var {name}={text}`")))?,
                    ),
                ),
                (None, Some(default)) => drop(values.insert(name.clone(), default.clone())),
                (None, None) if input.kind == InputType::Source => {
                    missing.push(format!("`--source FILE` ({})", input.description));
                }
                (None, None) => missing.push(format!("`--var {name}=...` ({})", input.description)),
            }
        }
        if !missing.is_empty() {
            return Err(Error::new("the procedure lacks inputs").hint(format!(
                "pass {}; or `--no-sop` for the text alone",
                missing.join(", ")
            )));
        }
        for text in self.texts() {
            *text = EXPRESSIONS
                .render_str(text.trim(), minijinja::value::Serde(&values))
                .map_err(Error::new)?;
        }
        Ok(self)
    }

    fn texts(&mut self) -> impl Iterator<Item = &mut String> {
        let steps = self
            .steps
            .iter_mut()
            .flat_map(|step| [&mut step.action, &mut step.check, &mut step.fallback]);
        std::iter::once(&mut self.goal).chain(steps)
    }
}

impl Input {
    fn parse(&self, text: &str) -> Result<Value> {
        if !self.choices.is_empty() && !self.choices.iter().any(|choice| choice == text) {
            return Err(Error::new("that is not among the choices")
                .hint(format!("use one of {}", self.choices.join(", "))));
        }
        let (expected, fits): (_, fn(&Value) -> bool) = match self.kind {
            InputType::String | InputType::Source => return Ok(text.into()),
            InputType::Integer => ("a whole number", Value::is_i64),
            InputType::Number => ("a number", Value::is_number),
            InputType::Boolean => ("`true` or `false`", Value::is_boolean),
        };
        text.parse()
            .ok()
            .filter(fits)
            .ok_or_else(|| Error::new(format!("the value must be {expected}")))
    }
}
