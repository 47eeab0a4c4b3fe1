//! `skills test`

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::judging::{Judging, in_parallel};
use super::{Status, output};
use crate::config::Project;
use crate::error::{Error, Result};
use crate::fixture::{Backend, Dims, Fixture};
use crate::registry::Registry;
use crate::skill::{Location, Skill};
use crate::verify::{self, Judge, Kernel, Problem, Ran, Verdict};
use crate::{text, validate};

/// Build, run and judge the reference kernels of skills
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  skills test --backend cpu\n  skills test reduce/softmax --bench\n  skills test ./my-skill"
)]
pub(super) struct Arguments {
    /// Skills, folders of skills, or `SKILL/FIXTURE`; the built-in skills by default
    #[arg(value_name = "NAME or PATH")]
    names: Vec<String>,
    /// Run only the kernels for these back ends
    #[arg(long, value_enum, value_delimiter = ',')]
    backend: Vec<Backend>,
    /// Fail if a toolchain is missing
    #[arg(long)]
    no_skip: bool,
    #[command(flatten)]
    judging: Judging,
}

#[derive(Serialize)]
struct Row {
    skill: String,
    fixture: String,
    backend: Option<Backend>,
    #[serde(flatten)]
    verdict: Verdict,
}

/// A fixture that was asked for, which may not load.
struct Chosen {
    skill: String,
    id: String,
    fixture: Result<Fixture>,
}

pub(super) fn run(arguments: &Arguments) -> Result<Status> {
    let chosen = choose(&arguments.names)?;
    let judge = arguments.judging.judge(false)?;
    let test = |chosen: &Chosen| test(&judge, chosen, arguments);
    // Timing runs alone.
    let rows = if arguments.judging.bench {
        chosen.iter().map(test).collect()
    } else {
        in_parallel(&chosen, test)
    };
    let rows: Vec<Row> = rows?.into_iter().flatten().collect();
    if rows.is_empty() {
        return Err(Error::new("there is no fixture to run")
            .hint("`skills show NAME` lists a skill's fixtures and their back ends"));
    }
    let count = |status| {
        rows.iter()
            .filter(|row| row.verdict.status == status)
            .count()
    };
    let (failed, skipped) = (
        count(verify::Status::Failed),
        count(verify::Status::Skipped),
    );
    if arguments.judging.json {
        output::json(&rows)?;
    } else {
        output::note(format!(
            "{} passed, {failed} failed, {skipped} skipped",
            count(verify::Status::Passed)
        ));
    }
    Ok(Status::findings_if(
        failed > 0 || skipped > 0 && arguments.no_skip,
    ))
}

fn test(judge: &Judge, chosen: &Chosen, arguments: &Arguments) -> Result<Vec<Row>> {
    let row = |backend: Option<Backend>, verdict: Result<Verdict>| {
        let mut verdict = verdict.unwrap_or_else(|error| Verdict::refused(error.to_string()));
        // A reference kernel that compiles has shown all that this machine can show.
        if verdict.ran == Ran::Compiled {
            verdict.status = verify::Status::Passed;
            verdict.notes.extend(verdict.reason.take());
        }
        let name = format!("{}/{} {}", chosen.skill, chosen.id, text::list(backend));
        arguments.judging.show(name.trim_end(), &verdict)?;
        Ok(Row {
            skill: chosen.skill.clone(),
            fixture: chosen.id.clone(),
            backend,
            verdict,
        })
    };
    let (fixture, problem) = match chosen
        .fixture
        .as_ref()
        .map_err(Error::clone)
        .and_then(|fixture| Ok((fixture, Problem::of(fixture)?)))
    {
        Ok(loaded) => loaded,
        Err(error) => return Ok(vec![row(None, Err(error))?]),
    };
    let examination = judge.examine(&problem);
    let specs =
        fixture.spec.kernels.iter().filter(|spec| {
            arguments.backend.is_empty() || arguments.backend.contains(&spec.backend)
        });
    let judge_one = |spec| {
        let kernel = Kernel::of_fixture(fixture, spec)?;
        let verdict = examination.check(&kernel)?;
        if arguments.judging.bench {
            examination.time(&kernel, &Dims::new(), verdict)
        } else {
            Ok(verdict)
        }
    };
    specs
        .map(|spec| row(Some(spec.backend), judge_one(spec)))
        .collect()
}

/// Another party's fixtures are code, so they run only when they are named.
fn choose(names: &[String]) -> Result<Vec<Chosen>> {
    let registry = Registry::new(&Project::find()?, &[])?;
    let name_of = |location: &Location| {
        Skill::load(location.clone()).map_or_else(
            |_| location.folder().display().to_string(),
            |skill| skill.name,
        )
    };
    let all_of = |location: Location| {
        let load = |id: String| {
            let fixture = Fixture::load(&location, &id).map_err(|problem| Error::from(*problem));
            Chosen {
                skill: name_of(&location),
                id,
                fixture,
            }
        };
        Fixture::ids(&location)
            .into_iter()
            .map(load)
            .collect::<Vec<_>>()
    };
    if names.is_empty() {
        return Ok(Location::builtin().flat_map(all_of).collect());
    }
    let mut chosen = Vec::new();
    for name in names {
        if let Some(fixture) = verify::find_fixture(name, &registry)? {
            chosen.push(Chosen {
                skill: name_of(fixture.location()),
                id: fixture.id.clone(),
                fixture: Ok(fixture),
            });
        } else if Path::new(name).exists() {
            chosen.extend(
                validate::locate(&[PathBuf::from(name)])?
                    .skills
                    .into_iter()
                    .flat_map(all_of),
            );
        } else {
            chosen.extend(all_of(registry.load().find(name)?.location.clone()));
        }
    }
    Ok(chosen)
}
