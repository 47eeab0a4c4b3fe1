//! A kernel that is up for judgement: a fixture's own, or a user's.

use std::path::{Path, PathBuf};

use super::Problem;
use crate::analysis::{self, Language};
use crate::error::{Error, Result};
use crate::fixture::{Backend, Fixture, KernelSpec};
use crate::fs;
use crate::target::Target;

#[derive(Debug, Clone)]
pub(crate) struct Kernel {
    /// The name that messages use. The text is never read from it again.
    pub path: PathBuf,
    /// Where the headers and modules that it names are looked for.
    pub folder: PathBuf,
    pub text: String,
    pub spec: KernelSpec,
}

impl Kernel {
    pub(crate) fn of_fixture(fixture: &Fixture, spec: &KernelSpec) -> Result<Self> {
        Ok(Self {
            path: fixture.path(&spec.file),
            folder: fs::folder_of(&fixture.path(&spec.file)).to_owned(),
            text: fixture.read(&spec.file)?,
            spec: spec.clone(),
        })
    }

    /// A user's kernel. It is dispatched and timed like the fixture's own kernel for its back end, and may take that
    /// kernel's workspace.
    pub(crate) fn candidate(
        path: &Path,
        text: String,
        backend: Option<Backend>,
        problem: &Problem,
    ) -> Result<Self> {
        let backend = backend
            .or_else(|| infer_backend(path, &text))
            .ok_or_else(|| {
                Error::invalid(format!("cannot tell what runs `{}`", path.display()))
                    .hint("pass `--backend`")
            })?;
        backend.check_file(path)?;
        let plain = KernelSpec::plain(backend, String::new());
        let mut spec = problem
            .as_fixture()
            .and_then(|fixture| fixture.kernel(backend))
            .cloned()
            .unwrap_or(plain);
        spec.dtypes.truncate(1);
        spec.flags = match backend {
            Backend::Cpu if backend.takes_flags(path) => {
                vec!["-march=native".into(), "-fopenmp".into()]
            }
            _ => Vec::new(),
        };
        // Not every compiler has OpenMP.
        spec.flags.retain(|flag| {
            flag != "-fopenmp" || text.contains("pragma omp") || text.contains("omp.h")
        });
        if backend == Backend::Glsl && spec.groups.is_empty() {
            return Err(
                Error::invalid("the problem does not say how a shader is dispatched")
                    .hint("use a fixture that has a GLSL kernel"),
            );
        }
        Ok(Self {
            path: path.to_owned(),
            folder: fs::folder_of(path).to_owned(),
            text,
            spec,
        })
    }

    /// The name is compiled in, so only without its folder can each run's copy of a fixture share one build.
    pub(super) fn without_folder_in_name(mut self) -> Self {
        self.path = PathBuf::from(&self.spec.file);
        self
    }

    pub(crate) fn takes_flags(&self) -> bool {
        self.spec.backend.takes_flags(&self.path)
    }

    /// Whether it runs on an NVIDIA GPU where there is one.
    pub(crate) fn is_for_gpu(&self) -> bool {
        match self.spec.backend {
            Backend::Cuda => true,
            Backend::Triton | Backend::Torch => self.needs_gpu(),
            _ => false,
        }
    }

    pub(super) fn is_python(&self) -> bool {
        Language::of(&self.path).map_or_else(
            || self.spec.backend.is_python(),
            |language| language == Language::Python,
        )
    }

    pub(super) fn needs_gpu(&self) -> bool {
        self.text.contains("triton") || self.text.contains("cuda_sources")
    }

    /// The C function to call: `kernel`, or else the file's only `extern "C"` function.
    pub(super) fn entry(&self) -> String {
        let exported = self.text.split("extern \"C\"").skip(1).filter_map(|rest| {
            rest.split('(')
                .next()?
                .split([' ', '\n', '*'])
                .rfind(|word| !word.is_empty())
        });
        match exported.collect::<Vec<_>>()[..] {
            [only]
                if only
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
                    && !self.text.contains(" kernel(") =>
            {
                only.to_owned()
            }
            _ => "kernel".to_owned(),
        }
    }
}

fn infer_backend(path: &Path, text: &str) -> Option<Backend> {
    let language = Language::of(path)?;
    Some(match (language, analysis::infer_target(text, language)) {
        (Language::Python, Some(Target::Ascend)) => Backend::Ascend,
        (Language::Python, Some(Target::Triton)) => Backend::Triton,
        (Language::Python, _) => Backend::Torch,
        (_, Some(Target::Cuda)) => Backend::Cuda,
        (_, Some(Target::Glsl)) => Backend::Glsl,
        // No back end runs HIP, and a C++ compiler's complaints would blame the kernel for that.
        (_, Some(Target::Hip)) => return None,
        (_, Some(_)) if text.contains("arm_neon.h") && !text.contains("immintrin.h") => {
            Backend::Neon
        }
        (_, target) => target.map(|_| Backend::Cpu)?,
    })
}
