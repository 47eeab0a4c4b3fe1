//! Which syntax a file is written in.

use std::path::Path;

use crate::fs;
use crate::target::Target;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Language {
    Python,
    Cuda,
    Hip,
    Cpp,
    Glsl,
    /// A header of C++ or CUDA, which relies on what is included before it.
    Header,
    Markdown,
}

impl Language {
    pub(crate) fn of(path: &Path) -> Option<Self> {
        Self::named(&fs::extension(path))
    }

    /// The language of a file extension, or of a Markdown block.
    pub(crate) fn named(name: &str) -> Option<Self> {
        match name {
            "py" | "python" | "python3" | "triton" => Some(Self::Python),
            "cu" | "cuda" => Some(Self::Cuda),
            "hip" => Some(Self::Hip),
            "cpp" | "cc" | "cxx" | "c++" | "c" => Some(Self::Cpp),
            "cuh" | "h" | "hpp" | "hh" | "hxx" => Some(Self::Header),
            "comp" | "glsl" => Some(Self::Glsl),
            "md" | "markdown" => Some(Self::Markdown),
            _ => None,
        }
    }

    /// The language of a text that has no telling name, such as standard input.
    pub(crate) fn guess(text: &str, target: Option<Target>) -> Self {
        // A model's answer holds a kernel in a block, whatever the kernel is written for.
        if starts_a_line(text, &["```"]) {
            return Self::Markdown;
        }
        let is_triton = matches!(target, Some(Target::Triton | Target::Ascend));
        if is_triton || starts_a_line(text, &["import ", "from ", "def ", "@triton"]) {
            return Self::Python;
        }
        if target == Some(Target::Glsl) || starts_a_line(text, &["#version"]) {
            return Self::Glsl;
        }
        Self::Cpp
    }
}

fn starts_a_line(text: &str, prefixes: &[&str]) -> bool {
    text.lines()
        .any(|line| prefixes.iter().any(|prefix| line.starts_with(prefix)))
}
