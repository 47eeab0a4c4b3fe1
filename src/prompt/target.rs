//! Telling what a kernel is written for: from the filter, else the source, else the task's words.

use std::collections::BTreeSet;

use super::excerpt::is_between_names;
use super::{Request, Source};
use crate::analysis::{self, Language};
use crate::search::Filter;
use crate::target::{Target, squash};

/// Languages with skills and no target. Tasks for them also say "CUDA" or "Ascend", and must not
/// get the rules of those.
const OTHER_LANGUAGES: [&str; 3] = ["tilelang", "pypto", "ascendc"];

pub(super) fn infer(request: &Request) -> Option<Target> {
    let filter = &request.filter;
    let backend = match &filter.backend {
        Some(stated) => squash(stated),
        None => filter.hardware_backend().unwrap_or_default().to_owned(),
    };
    let is_ascend = backend == "ascend" || backend == "npu";
    if let Some(dsl) = &filter.dsl {
        let dsl = squash(dsl);
        if dsl == Target::Triton.name() && is_ascend {
            return Some(Target::Ascend);
        }
        // A stated language that we have no target for gets none, whatever the task says.
        return of_dsl(&dsl);
    }

    let text = [request.task.as_deref(), request.error.as_deref()]
        .map(Option::unwrap_or_default)
        .join(" ")
        .to_lowercase();
    let words = Words::new(&text);
    if words.has_any(&OTHER_LANGUAGES) {
        return None;
    }
    if is_ascend {
        return Some(Target::Ascend);
    }
    let from_words = words.target();
    let found = request.source.as_ref().and_then(of_source).or(from_words);
    // Triton for Ascend mostly looks like any other Triton, so the task knows better.
    if found == Some(Target::Triton) && from_words == Some(Target::Ascend) {
        return Some(Target::Ascend);
    }
    match backend.as_str() {
        "cpu" => Some(Target::Cpu),
        // Several languages run on that backend, so it decides only when nothing else does.
        "cuda" => found.or(Some(Target::Cuda)),
        _ => found,
    }
}

fn of_dsl(dsl: &str) -> Option<Target> {
    for target in Target::all() {
        let language = target.language();
        // People say `cuda` where skills say `cuda_c`.
        if language.name == dsl || squash(language.dsl) == dsl {
            return Some(target);
        }
    }
    None
}

fn of_source(Source { path, text }: &Source) -> Option<Target> {
    let language = match Language::of(path) {
        Some(by_extension) => by_extension,
        None => Language::guess(text, None),
    };
    analysis::infer_target(text, language)
}

/// The filter, for the language of the target alone.
pub(super) fn narrow(filter: &Filter, target: Option<Target>) -> Filter {
    let mut narrowed = filter.clone();
    if let Some(target) = target {
        narrowed.dsl = Some(target.language().dsl.to_owned());
    }
    narrowed
}

struct Words<'a> {
    text: &'a str,
    ascii: BTreeSet<&'a str>,
}

impl<'a> Words<'a> {
    fn new(text: &'a str) -> Self {
        Self {
            text,
            ascii: text.split(is_between_names).collect(),
        }
    }

    fn target(&self) -> Option<Target> {
        // The table has the more specific first, so the first match is the one that is meant.
        Target::all().find(|target| self.has_any(target.language().words))
    }

    fn has_any(&self, words: &[&str]) -> bool {
        words.iter().any(|word| {
            if word.is_ascii() {
                self.ascii.contains(word)
            } else {
                // Chinese has no spaces to find words by.
                self.text.contains(word)
            }
        })
    }
}
