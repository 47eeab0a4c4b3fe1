//! Drafting a skill from a run: the problem, the errors that were met, the change that won, and the winner as a fixture.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::problem::MODEL_FILE;
use super::run::{Attempt, Run, Status};
use crate::error::{Error, Result};
use crate::fixture;
use crate::verify::Kernel;
use crate::{fs, process, skill, text, yaml};

const ERROR_LIMIT: usize = 8;

/// Writes the skill into `folder`, which also names it, and gives the files that it wrote.
pub fn learn(run: &Run, folder: &Path) -> Result<Vec<PathBuf>> {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    if !skill::is_standard_name(&name) || folder.exists() {
        return Err(Error::new(format!(
            "`{}` exists, or cannot name a skill",
            folder.display()
        ))
        .hint("pass a new `--name` of lower-case letters, digits and hyphens"));
    }
    let (status, problem) = (run.status()?, &run.settings.problem);
    let best = status.best.as_ref().ok_or_else(|| {
        Error::new("the run has no kernel that passed")
            .hint("`skills optimize resume --max-attempts N` tries further")
    })?;
    let (backend, source) = (
        run.settings.backend,
        fs::read_text(&run.source(best.child_id))?,
    );
    let (kernel_file, place) = (
        format!("best.{}", backend.extension()),
        Path::new("fixtures").join(run.subject()),
    );

    let scratch = process::scratch()?;
    let flags = Kernel::candidate(
        kernel_file.as_ref(),
        source.clone(),
        Some(backend),
        &problem.thaw(scratch.path())?,
    )?
    .spec
    .flags;
    let mut spec = match problem.files.get(fixture::FILE_NAME) {
        Some(text) => yaml::parse_text(text).map_err(Error::new)?,
        None => {
            json!({"description": format!("The KernelBench problem `{}`.", run.subject()), "model": MODEL_FILE})
        }
    };
    // The fixture's own kernel says how a winner for its back end is dispatched, and what workspace it may take.
    let mut kernel = spec["kernels"]
        .as_array()
        .and_then(|kernels| {
            kernels
                .iter()
                .find(|kernel| kernel["backend"] == json!(backend))
        })
        .cloned()
        .unwrap_or(json!({"backend": backend}));
    (kernel["file"], kernel["flags"]) = (kernel_file.as_str().into(), flags.into());
    kernel
        .get_mut("dtypes")
        .and_then(Value::as_array_mut)
        .into_iter()
        .for_each(|dtypes| dtypes.truncate(1));
    if run.settings.fixed_shapes {
        (spec["fixed_shapes"], spec["shapes"]) = (true.into(), json!([]));
    }
    let mentioned = kernel.to_string();
    spec["kernels"] = json!([kernel]);

    let is_needed = |file: &str| {
        file == fixture::REFERENCE
            || file == MODEL_FILE
            || mentioned.contains(&format!("\"{file}\""))
    };
    let mut files: Vec<_> = problem
        .files
        .iter()
        .filter(|(file, _)| is_needed(file))
        .map(|(file, text)| (place.join(file), text.clone()))
        .collect();
    let page = page(
        run,
        &status,
        &name,
        spec["description"].as_str().unwrap_or_default(),
        &place.join(&kernel_file),
        &source,
    )?;
    files.push((
        place.join(fixture::FILE_NAME),
        serde_yaml::to_string(&spec).map_err(Error::new)?,
    ));
    files.extend([
        (place.join(kernel_file), source),
        (skill::FILE_NAME.into(), page),
    ]);
    files
        .into_iter()
        .map(|(file, text)| {
            fs::write_atomically(&folder.join(&file), text.as_bytes()).map(|()| folder.join(file))
        })
        .collect()
}

fn page(
    run: &Run,
    status: &Status,
    name: &str,
    problem: &str,
    kernel: &Path,
    source: &str,
) -> Result<String> {
    let (backend, all) = (
        run.settings.backend,
        status
            .seed
            .iter()
            .chain(&status.attempts)
            .collect::<Vec<_>>(),
    );
    let description = json!(text::one_line(
        &format!(
            "A faster {backend} kernel, and how it was found. Use it for this problem: {problem}"
        ),
        900
    ));
    let dsl = backend
        .target()
        .map(|target| format!("  dsl: \"{}\"\n", target.language().dsl))
        .unwrap_or_default();
    let mut parts = vec![format!(
        "---\nname: \"{name}\"\ndescription: {description}\nmetadata:\n  version: \"0.1.0\"\n  category: \"case\"\n{dsl}---\n\n# {name}"
    )];
    let reference = run
        .settings
        .problem
        .files
        .iter()
        .find(|(file, _)| [fixture::REFERENCE, MODEL_FILE].contains(&file.as_str()));
    parts.push(format!(
        "## The problem\n\n{}\n\n{}",
        problem.trim(),
        text::fenced("text", reference.map_or("", |(_, text)| text))
    ));

    let find = |id: Option<usize>| {
        all.iter()
            .copied()
            .find(|attempt| Some(attempt.child_id) == id)
    };
    let lineage = std::iter::successors(
        find(status.best.as_ref().map(|best| best.child_id)),
        |attempt| find(attempt.parent_id),
    );
    let timed: Vec<&Attempt> = lineage
        .take(all.len())
        .filter(|attempt| attempt.time_ms.is_some())
        .collect();
    let times: Vec<_> = timed
        .iter()
        .rev()
        .filter_map(|attempt| Some(format!("{:.4}", attempt.time_ms?)))
        .collect();
    parts.push(format!(
        "## The change that won\n\n[The kernel]({}) went through these times, in milliseconds: {}.",
        kernel.display(),
        times.join(", ")
    ));
    if let [_, .., first] = timed[..] {
        let before = fs::read_text(&run.source(first.child_id))?;
        parts.push(text::fenced(
            "diff",
            &similar::TextDiff::from_lines(before.as_str(), source)
                .unified_diff()
                .to_string(),
        ));
    }
    let failures = all
        .iter()
        .filter(|attempt| !attempt.agent_failed)
        .filter_map(|attempt| attempt.reason.as_deref());
    let errors: BTreeSet<_> = failures.map(|reason| text::one_line(reason, 300)).collect();
    if !errors.is_empty() {
        parts.push(format!(
            "## Errors that were met\n\n{}",
            text::fenced(
                "text",
                &errors
                    .into_iter()
                    .take(ERROR_LIMIT)
                    .collect::<Vec<_>>()
                    .join("\n")
            )
        ));
    }
    Ok(text::printable(&(parts.join("\n\n") + "\n")).into_owned())
}

impl Run {
    /// The problem's name, fit to be part of a skill's.
    pub fn subject(&self) -> String {
        let problem = &self.settings.problem;
        let name = problem
            .fixture
            .clone()
            .unwrap_or_else(|| {
                Path::new(&problem.name)
                    .file_stem()
                    .unwrap_or_default()
                    .to_string_lossy()
                    .into_owned()
            })
            .to_lowercase();
        let words: Vec<_> = name
            .split(|c: char| !c.is_ascii_alphanumeric())
            .filter(|word| !word.is_empty())
            .take(5)
            .collect();
        if words.is_empty() {
            "kernel".into()
        } else {
            words.join("-")
        }
    }
}
