//! The parts of a request that could have no effect, which are most likely slips.

use super::Request;
use super::draft::Draft;
use crate::search::{Filter, Index};

pub(super) fn warnings(index: &Index, request: &Request, draft: &Draft) -> Vec<String> {
    let mut warnings = Vec::new();
    // One list of exclusions may serve several projects, so an absent skill is no error.
    for name in &request.exclude {
        if let Err(error) = index.find(name) {
            warnings.push(format!("`--exclude` has no effect: {error}"));
        }
    }
    // A template of the user's own sees every variable, and the stage.
    if request.template.is_custom() {
        return warnings;
    }
    for name in request.variables.keys() {
        if !draft.used_variables.contains(name) {
            warnings.push(format!(
                "`--var {name}` has no effect: it is no input of a procedure in the prompt, and \
                 no skill there has `<{name}>` or `{{{name}}}`"
            ));
        }
    }
    if request.chooses() {
        return warnings;
    }
    let mut filter = request.filter.clone();
    if request.source.is_some() {
        // These three also say what the source is written for.
        filter.dsl = None;
        filter.backend = None;
        filter.hardware = None;
    } else if request.stage.is_some() {
        warnings.push("`--stage` has no effect without `--task`, `--source` or `--error`".into());
    }
    if filter != Filter::default() {
        warnings.push("filters have no effect on named skills; `--task` chooses more".into());
    }
    warnings
}
