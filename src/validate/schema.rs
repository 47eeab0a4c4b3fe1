//! The JSON Schemas of the files that users write, generated from the types that read them.

use std::sync::OnceLock;

use schemars::{Schema, schema_for};
use serde_json::Value;

use crate::diagnostic::{Diagnostic, SourceFile, Span};
use crate::{config, fixture, lockfile, rule, skill, sop};

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Skill,
    Rule,
    Fixture,
    Sop,
    Config,
    Lock,
}

impl Format {
    pub fn schema(self) -> Schema {
        match self {
            Self::Skill => skill::schema(),
            Self::Rule => schema_for!(rule::RuleSpec),
            Self::Fixture => schema_for!(fixture::FixtureSpec),
            Self::Sop => schema_for!(sop::Sop),
            Self::Config => schema_for!(config::Config),
            Self::Lock => schema_for!(lockfile::Lock),
        }
    }

    /// Every way in which `value` breaks the schema. `locate` finds a path of keys in the file.
    pub(super) fn check(
        self,
        file: &SourceFile,
        value: &Value,
        locate: impl Fn(Vec<&str>) -> Span,
    ) -> Vec<Diagnostic> {
        static VALIDATORS: [OnceLock<jsonschema::Validator>; 6] = [const { OnceLock::new() }; 6];
        let build =
            || jsonschema::validator_for(self.schema().as_value()).expect("our schemas are valid");
        let report = |error: jsonschema::ValidationError| {
            let path = error.instance_path().to_string();
            let keys: Vec<_> = path.split('/').skip(1).collect();
            let message = crate::text::one_line(&error.to_string(), 300);
            let message = if keys.is_empty() {
                message
            } else {
                format!("`{}`: {message}", keys.join("."))
            };
            let problem = file.error(locate(keys), "schema", message);
            let is_unquoted = problem.message.ends_with("is not of type \"string\"")
                && !error.instance().is_object()
                && !error.instance().is_array();
            if is_unquoted {
                problem.help("put the value in double quotes")
            } else {
                problem
            }
        };
        VALIDATORS[self as usize]
            .get_or_init(build)
            .iter_errors(value)
            .map(report)
            .collect()
    }
}
