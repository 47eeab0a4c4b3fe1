//! Which compilers a file is meant for: upstream Triton's, or Ascend's.

use memchr::memmem;

use crate::analysis::Judged;
use crate::target::{StatedTarget, Target};

/// Each sign of Ascend holds one of these, so most files need only three searches.
const ASCEND_WORDS: &[&str] = &["npu", "cann", "ascend"];

const ASCEND_SIGNS: &[&str] = &[
    "import torch_npu",
    "\"npu",
    "'npu",
    ".npu(",
    "torch.npu",
    "extra.cann",
    "extra.ascend",
    "backends.ascend",
];

const GPU_SIGNS: &[&str] = &["\"cuda", "'cuda", ".cuda(", ".is_cuda", "extra.cuda"];

pub(crate) fn judged(source: &str, stated: Option<&StatedTarget>) -> Judged {
    // A project's `cuda` target says nothing of its Triton files.
    if let Some(stated) = stated
        && matches!(stated.target, Target::Triton | Target::Ascend)
    {
        return stated.platforms.into();
    }
    match infer_target(source) {
        Some(target) => target.platforms().into(),
        // A file with no sign of either may be for Ascend, which allows more.
        None => Judged {
            on: Target::Triton.platforms(),
            errors_also_on: Target::Ascend.platforms(),
        },
    }
}

/// The one target that a file shows signs of.
pub(crate) fn infer_target(source: &str) -> Option<Target> {
    let is_ascend = holds_any(source, ASCEND_WORDS) && holds_any(source, ASCEND_SIGNS);
    let is_gpu = holds_any(source, GPU_SIGNS);
    match (is_ascend, is_gpu) {
        (true, false) => Some(Target::Ascend),
        (false, true) => Some(Target::Triton),
        // A port often keeps a stray `cuda`, but nothing imports `torch_npu` at its top by accident.
        (true, true) if always_imports_torch_npu(source) => Some(Target::Ascend),
        _ => None,
    }
}

fn always_imports_torch_npu(source: &str) -> bool {
    let mut lines = source.lines();
    lines.any(|line| line.starts_with("import torch_npu"))
}

fn holds_any(source: &str, phrases: &[&str]) -> bool {
    let mut phrases = phrases.iter();
    phrases.any(|phrase| memmem::find(source.as_bytes(), phrase.as_bytes()).is_some())
}
