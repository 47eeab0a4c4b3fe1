//! Which skills a task calls for: the fundamentals of its language, the best guides, their examples, and cases or fixes.

use super::{Request, Stage};
use crate::analysis::{self, Language};
use crate::error::Result;
use crate::search::{Filter, Index, Query, Ranked, Record, Role};
use crate::skill::Skill;
use crate::target::{Hardware, Target, squash};

/// A second guide comes only if it fits nearly as well as the first, as for an operator that fuses two patterns.
const RUNNER_UP: f64 = 0.6;

/// What a language is called in skills' metadata, and the words that suggest it. The first to fit wins.
const LANGUAGES: [(Target, &str, &[&str]); 5] = [
    (
        Target::Ascend,
        "triton_ascend",
        &["ascend", "npu", "昇腾", "910b", "ascend910b", "ub"],
    ),
    (Target::Triton, "triton_cuda", &["triton", "tl"]),
    (Target::Glsl, "glsl", &["glsl", "vulkan", "shader"]),
    (
        Target::Cuda,
        "cuda_c",
        &[
            "cuda",
            "nvcc",
            "cu",
            "__syncthreads",
            "__shared__",
            "__global__",
        ],
    ),
    (
        Target::Cpu,
        "cpp",
        &[
            "cpu", "avx", "avx2", "avx512", "neon", "openmp", "simd", "x86", "arm", "cpp",
        ],
    ),
];

pub(super) struct Choice {
    pub skill: Skill,
    /// The skills that were named, the best guide and the most specific fundamental come before all others.
    pub is_primary: bool,
}

/// What the kernel is written for, from the filter, else the source, else the words of the task.
pub(super) fn target(request: &Request) -> Option<Target> {
    let filter = &request.filter;
    let backend = filter.backend.as_deref().map(squash).or_else(|| {
        Some(
            Hardware::find(filter.hardware.as_ref()?)?
                .backend
                .to_owned(),
        )
    });
    let is_ascend = matches!(backend.as_deref(), Some("ascend" | "npu"));
    if let Some(dsl) = filter.dsl.as_deref().map(squash) {
        let dsl = if dsl == "triton" && is_ascend {
            "tritonascend".into()
        } else {
            dsl
        };
        return LANGUAGES
            .iter()
            .find(|(target, name, _)| squash(name) == dsl || target.name() == dsl)
            .map(|(target, ..)| *target);
    }
    let text = [&request.task, &request.error]
        .into_iter()
        .flatten()
        .fold(String::new(), |text, part| {
            text + " " + &part.to_lowercase()
        });
    let has = |word: &&str| {
        if word.is_ascii() {
            text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
                .any(|other| other == *word)
        } else {
            text.contains(word)
        }
    };
    let from_words = LANGUAGES
        .iter()
        .find(|(.., words)| words.iter().any(has))
        .map(|(target, ..)| *target);
    let from_source = request.source.as_ref().and_then(|(path, text)| {
        analysis::infer_target(
            text,
            Language::of(path).unwrap_or_else(|| Language::guess(text, None)),
        )
    });
    match (from_source.or(from_words), backend.as_deref()) {
        _ if ["tilelang", "pypto", "ascendc"].iter().any(has) => None,
        (Some(Target::Triton), _) if from_words == Some(Target::Ascend) => from_words,
        _ if is_ascend => Some(Target::Ascend),
        (_, Some("cpu")) => Some(Target::Cpu),
        (None, Some("cuda")) => Some(Target::Cuda),
        (target, _) => target,
    }
}

pub(super) fn narrowed(filter: &Filter, target: Option<Target>) -> Filter {
    Filter {
        dsl: target
            .map(|target| dsl(target).to_owned())
            .or_else(|| filter.dsl.clone()),
        ..filter.clone()
    }
}

/// What skills call a target's language.
pub fn dsl(target: Target) -> &'static str {
    LANGUAGES
        .iter()
        .find(|(known, ..)| *known == target)
        .map_or("", |(_, dsl, _)| dsl)
}

/// The chosen skills, the more important first, and the further ones that are only worth a line.
pub(super) fn choose(
    index: &Index,
    request: &Request,
    query: &Query,
    filter: &Filter,
    stage: Stage,
) -> Result<(Vec<Choice>, Vec<Record>)> {
    let mut chosen = request
        .names
        .iter()
        .map(|name| {
            Ok(Choice {
                skill: index.find(name)?,
                is_primary: true,
            })
        })
        .collect::<Result<Vec<_>>>()?;
    if !request.chooses() {
        return Ok((chosen, Vec::new()));
    }
    let is_wanted = |record: &Record| {
        !request
            .exclude
            .iter()
            .any(|name| name.eq_ignore_ascii_case(&record.name))
    };
    let mut ranked = index.rank(query, filter, 40)?;
    ranked.retain(|ranked| is_wanted(&ranked.record));
    let top = ranked.first().map_or(0.0, |first| first.score);
    let best = |roles: &[Role], count: usize, floor: f64| -> Vec<&Record> {
        let fitting: Vec<&Ranked> = ranked
            .iter()
            .filter(|ranked| roles.contains(&ranked.record.role) && ranked.score >= floor * top)
            .collect();
        fitting
            .iter()
            .take(count)
            .filter(|ranked| ranked.score >= RUNNER_UP * fitting[0].score)
            .map(|ranked| &ranked.record)
            .collect()
    };
    let mut add = |skill: Skill, is_primary| {
        if chosen.iter().all(|choice| choice.skill.name != skill.name) {
            chosen.push(Choice { skill, is_primary });
        }
    };

    let mut fundamentals = match &filter.dsl {
        Some(_) if filter.category.is_none() => index.all(&Filter {
            category: Some("fundamental".into()),
            ..filter.clone()
        })?,
        _ => best(&[Role::Fundamental], 1, RUNNER_UP)
            .into_iter()
            .cloned()
            .collect(),
    };
    fundamentals.retain(is_wanted);
    let position = |name: &str| {
        ranked
            .iter()
            .position(|ranked| ranked.record.name == name)
            .unwrap_or(usize::MAX)
    };
    let mut fundamentals = fundamentals
        .iter()
        .map(Record::load)
        .collect::<Result<Vec<_>>>()?;
    fundamentals.sort_by_key(|skill| {
        (
            skill.values("dsl").len().wrapping_sub(1),
            position(&skill.name),
        )
    });
    let guides = guides(&ranked, stage)?;
    let operators: Vec<_> = guides.iter().flat_map(operators).collect();

    let fixes = if stage == Stage::Debug {
        best(&[Role::Fix], 2, 0.3)
    } else {
        Vec::new()
    };
    for (position, fix) in fixes.into_iter().enumerate() {
        add(fix.load()?, position == 0);
    }
    for group in [guides, fundamentals] {
        group
            .into_iter()
            .enumerate()
            .for_each(|(position, skill)| add(skill, position == 0));
    }
    for example in best(&[Role::Example], 2, 0.3) {
        let example = example.load()?;
        let own = self::operators(&example);
        if own.is_empty()
            || operators.is_empty()
            || own.iter().any(|operator| operators.contains(operator))
        {
            add(example, false);
        }
    }
    let cases = if stage == Stage::Debug {
        Vec::new()
    } else {
        best(&[Role::Case], 2, 0.4)
    };
    for record in cases
        .into_iter()
        .chain(ranked.first().map(|first| &first.record))
    {
        add(record.load()?, ranked[0].record.name == record.name);
    }
    let further = ranked.iter().filter(|ranked| {
        ranked.score >= 0.4 * top
            && chosen
                .iter()
                .all(|choice| choice.skill.name != ranked.record.name)
    });
    let further = further
        .take(5)
        .map(|ranked| ranked.record.clone())
        .collect();
    Ok((chosen, further))
}

/// The best guide to an operator, a second one if it fits nearly as well, and the best guide to the platform.
fn guides(ranked: &[Ranked], stage: Stage) -> Result<Vec<Skill>> {
    let floor = ranked.first().map_or(0.0, |first| first.score)
        * if stage == Stage::Debug {
            RUNNER_UP
        } else {
            0.25
        };
    let mut chosen: Vec<(f64, Skill)> = Vec::new();
    for Ranked { record, score } in ranked
        .iter()
        .filter(|each| each.record.role == Role::Guide && each.score >= floor)
        .take(6)
    {
        let skill = record.load()?;
        let is_general = operators(&skill).is_empty();
        let alike: Vec<_> = chosen
            .iter()
            .filter(|(_, other)| operators(other).is_empty() == is_general)
            .collect();
        let is_wanted = match alike[..] {
            [] => {
                !is_general
                    || chosen
                        .first()
                        .is_none_or(|(best, _)| *score >= RUNNER_UP * best)
            }
            [(best, _)] => !is_general && stage != Stage::Debug && *score >= RUNNER_UP * best,
            _ => false,
        };
        chosen.extend(is_wanted.then_some((*score, skill)));
    }
    Ok(chosen.into_iter().map(|(_, skill)| skill).collect())
}

fn operators(skill: &Skill) -> Vec<String> {
    let written = ["operator_type", "operator_patterns"]
        .iter()
        .flat_map(|key| skill.values(key));
    written
        .map(|operator| squash(&operator).replace("reduction", "reduce"))
        .filter(|operator| operator != "all")
        .collect()
}
