//! The tools. Each calls what the command of the same name calls, and none runs a kernel.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::{JsonSchema, schema_for};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Server;
use crate::config::Project;
use crate::error::{Error, Result};
use crate::lint::{Fixing, Linter, Options, RuleSet};
use crate::prompt::{self, Overview, Request, Stage, Template};
use crate::registry::Registry;
use crate::search::Filter;

/// Find kernel skills by keywords, an API name, a pasted compiler error or a whole task, in English or Chinese.
#[derive(Deserialize, JsonSchema)]
struct Search {
    query: String,
    /// How many skills to return; 10 by default.
    limit: Option<usize>,
    #[serde(flatten)]
    filter: Filter,
}

/// Read a skill with its rules and fixtures, or one of its files.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Show {
    name: String,
    /// A file of the skill, such as `fixtures/softmax/softmax.cu`.
    file: Option<PathBuf>,
}

/// Get the knowledge that a kernel task needs: skills, enforced rules, lint findings and a reference kernel.
#[derive(Deserialize, JsonSchema)]
struct Render {
    /// Skills to include whatever the task.
    #[serde(default)]
    names: Vec<String>,
    /// Skills never to choose.
    #[serde(default)]
    exclude: Vec<String>,
    task: Option<String>,
    /// The text of the current kernel.
    source: Option<String>,
    /// The name of that kernel's file, which tells its language.
    path: Option<PathBuf>,
    /// What the compiler or the judge said.
    error: Option<String>,
    stage: Option<Stage>,
    /// The most tokens that the prompt may take.
    budget: Option<usize>,
    /// Inputs of a procedure.
    #[serde(default)]
    vars: BTreeMap<String, String>,
    /// Leave out a named skill's procedure.
    #[serde(default)]
    no_sop: bool,
    /// `markdown`, `xml`, `chat` or `index`.
    template: Option<String>,
    #[serde(flatten)]
    filter: Filter,
}

/// Check CUDA, C++, Triton, Triton-Ascend or GLSL kernel code, without compiling it.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Lint {
    /// The code. Without it, the file or folder at `path` is read.
    source: Option<String>,
    /// A path in the project, or only a name such as `kernel.cu` when `source` is given.
    path: Option<PathBuf>,
    /// `cuda`, `cpu`, `triton`, `ascend` or `glsl`, with a version if known: `ascend@3.2`.
    target: Option<String>,
    /// Also report speed and style.
    #[serde(default)]
    advice: bool,
}

pub(super) fn list() -> Vec<Value> {
    let schemas = [
        ("search", schema_for!(Search)),
        ("show", schema_for!(Show)),
        ("render", schema_for!(Render)),
        ("lint", schema_for!(Lint)),
    ];
    let tool = |(name, mut schema): (&str, schemars::Schema)| json!({"name": name, "description": schema.remove("description"), "inputSchema": schema, "annotations": {"readOnlyHint": true, "openWorldHint": false}});
    schemas.into_iter().map(tool).collect()
}

impl Server {
    /// The text that a tool answers with.
    pub(super) fn call(&self, name: &str, arguments: Value) -> Result<String> {
        let project = Project::find()?;
        let rules =
            || Registry::for_rules(&project, &self.from).map(|registry| RuleSet::load(&registry));
        match name {
            "search" => {
                let Search {
                    query,
                    limit,
                    filter,
                } = serde_json::from_value(arguments)?;
                Ok(serde_json::to_string(&self.index(&project)?.search(
                    &query,
                    &filter,
                    limit.unwrap_or(10),
                )?)?)
            }
            "show" => {
                let Show { name, file } = serde_json::from_value(arguments)?;
                let skill = self.index(&project)?.find(&name)?;
                file.map_or_else(
                    || Ok(Overview::of(skill.clone()).to_string()),
                    |file| skill.location.read_text(file),
                )
            }
            "render" => {
                let Render {
                    names,
                    exclude,
                    task,
                    source,
                    path,
                    error,
                    stage,
                    budget,
                    vars,
                    no_sop,
                    template,
                    filter,
                } = serde_json::from_value(arguments)?;
                let (source, template) = (
                    source.map(|text| (path.unwrap_or("kernel".into()), text)),
                    Template::builtin(template.as_deref().unwrap_or("markdown"))?,
                );
                let request = Request {
                    names,
                    exclude,
                    task,
                    source,
                    error,
                    stage,
                    filter,
                    budget,
                    variables: vars,
                    skips_procedure: no_sop,
                    template,
                    ..Request::default()
                };
                Ok(prompt::render(
                    &self.index(&project)?,
                    &Linter::new(
                        &rules()?,
                        &project.config.lint,
                        &project.root,
                        Options::default(),
                    )?,
                    &request,
                )?
                .prompt)
            }
            "lint" => {
                let (
                    Lint {
                        source,
                        path,
                        target,
                        advice,
                    },
                    rules,
                ) = (serde_json::from_value(arguments)?, rules()?);
                let linter = Linter::new(
                    &rules,
                    &project.config.lint,
                    &project.root,
                    Options {
                        target: target.map(|target| target.parse()).transpose()?,
                        advice,
                    },
                )?;
                let findings = match (source, path) {
                    (Some(source), path) => linter.check(&path.unwrap_or("kernel".into()), &source),
                    (None, Some(path))
                        if fs_err::canonicalize(&path)?.starts_with(&project.root) =>
                    {
                        linter.check_paths(&[path], Fixing::Off)?.findings
                    }
                    _ => {
                        return Err(Error::new("there is nothing to lint")
                            .hint("give `source`, or a `path` inside the project"));
                    }
                };
                Ok(serde_json::to_string(
                    &[rules.problems.clone(), findings].concat(),
                )?)
            }
            _ => Err(Error::unknown(
                "tool",
                name,
                [],
                "the tools are `search`, `show`, `render` and `lint`",
            )),
        }
    }
}
