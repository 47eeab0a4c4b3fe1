//! What a kernel is written for: languages, the compiler versions that we know, and chips.
//!
//! Each of the three is a table, so that adding one is adding a row.

mod hardware;
mod platforms;
mod stated;

use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub(crate) use self::hardware::{Hardware, squash, usual_spelling};
pub(crate) use self::platforms::{Comparison, Platforms, Version};
pub use self::stated::StatedTarget;
use crate::error::{Error, Result};
use crate::text;

/// A language, together with the kind of device that it is compiled for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Target {
    /// CUDA C++.
    Cuda,
    /// C++ for AMD's GPUs.
    Hip,
    /// C++ for a CPU.
    Cpu,
    /// Triton for a GPU.
    Triton,
    /// Triton for Huawei's Ascend chips.
    Ascend,
    /// GLSL compute shaders.
    Glsl,
}

/// What there is to know about a target.
#[derive(Debug)]
pub(crate) struct LanguageRow {
    pub target: Target,
    /// As in `--target`.
    pub name: &'static str,
    /// The `dsl` of a skill that is written for it.
    pub dsl: &'static str,
    /// The backends, in `hardware.tsv`, of the chips that run it.
    pub runs_on: &'static [&'static str],
    /// Words by which a task or a query asks for it.
    pub words: &'static [&'static str],
    /// A name for a file that holds such a kernel.
    pub example_file: &'static str,
}

/// The more specific come first: a task that says "Triton" and "Ascend" is for Ascend, and one
/// that says "Triton" and "CUDA" is for Triton.
const LANGUAGES: &[LanguageRow] = &[
    LanguageRow {
        target: Target::Ascend,
        name: "ascend",
        dsl: "triton_ascend",
        runs_on: &["ascend"],
        words: &["ascend", "npu", "昇腾", "910b", "ascend910b", "ub"],
        example_file: "example.py",
    },
    LanguageRow {
        target: Target::Triton,
        name: "triton",
        dsl: "triton_cuda",
        runs_on: &["cuda", "rocm"],
        words: &["triton", "tl"],
        example_file: "example.py",
    },
    LanguageRow {
        target: Target::Glsl,
        name: "glsl",
        dsl: "glsl",
        runs_on: &["cuda", "rocm", "cpu"],
        words: &["glsl", "vulkan", "shader"],
        example_file: "example.comp",
    },
    LanguageRow {
        target: Target::Cuda,
        name: "cuda",
        dsl: "cuda_c",
        runs_on: &["cuda"],
        words: &[
            "cuda",
            "nvcc",
            "cu",
            "__syncthreads",
            "__shared__",
            "__global__",
        ],
        example_file: "example.cu",
    },
    LanguageRow {
        target: Target::Hip,
        name: "hip",
        dsl: "hip",
        runs_on: &["rocm"],
        // No built-in skill is written for HIP, so a task that names it is better served by CUDA's.
        words: &[],
        example_file: "example.hip",
    },
    LanguageRow {
        target: Target::Cpu,
        name: "cpu",
        dsl: "cpp",
        runs_on: &["cpu"],
        words: &[
            "cpu", "avx", "avx2", "avx512", "neon", "openmp", "simd", "x86", "arm", "cpp",
        ],
        example_file: "example.cpp",
    },
];

impl Target {
    /// Every target, the more specific first.
    pub(crate) fn all() -> impl Iterator<Item = Self> + Clone {
        LANGUAGES.iter().map(|row| row.target)
    }

    pub(crate) fn language(self) -> &'static LanguageRow {
        LANGUAGES
            .iter()
            .find(|row| row.target == self)
            .expect("every target has a row")
    }

    /// The word that `--target` takes.
    pub fn name(self) -> &'static str {
        self.language().name
    }

    /// Every known compiler of the target.
    pub(crate) const fn platforms(self) -> Platforms {
        Platforms::of(self)
    }
}

impl FromStr for Target {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        for row in LANGUAGES {
            if row.name.eq_ignore_ascii_case(name) {
                return Ok(row.target);
            }
        }
        let names = Self::all().map(Self::name);
        let hint = format!("the targets are {}", text::list(names.clone()));
        Err(Error::unknown("target", name, names, &hint))
    }
}
