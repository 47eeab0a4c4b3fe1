//! The run's own copy of its problem, and how it is put to an agent.

use std::collections::BTreeMap;
use std::path::Path;

use super::run::FrozenProblem;
use crate::error::{Error, Result};
use crate::fixture::{self, Backend, Dtype};
use crate::registry::Registry;
use crate::verify::{Examination, Problem};
use crate::{fs, text};

pub(super) const MODEL_FILE: &str = "problem.py";

impl FrozenProblem {
    pub fn of(name: &str, problem: &Problem) -> Result<Self> {
        let (fixture, files) = match problem {
            Problem::Model { text, .. } => (
                None,
                BTreeMap::from([(MODEL_FILE.to_owned(), text.clone())]),
            ),
            Problem::Fixture(fixture) => {
                let read = |file: String| Ok((file.clone(), fixture.read(&file)?));
                (
                    Some(fixture.id.clone()),
                    fixture
                        .files()
                        .into_iter()
                        .map(read)
                        .collect::<Result<_>>()?,
                )
            }
        };
        Ok(Self {
            name: name.to_owned(),
            fixture,
            files,
        })
    }

    /// Writes the files under a private folder, and reads the problem from there.
    pub(super) fn thaw(&self, folder: &Path) -> Result<Problem> {
        let place = self
            .fixture
            .as_ref()
            .map_or_else(|| MODEL_FILE.into(), |id| Path::new("fixtures").join(id));
        let base = if self.fixture.is_some() {
            folder.join(&place)
        } else {
            folder.to_owned()
        };
        for (file, text) in &self.files {
            if !fs::stays_inside(place.join(file)) {
                return Err(Error::new(format!(
                    "the run's problem names the file `{file}`, outside itself"
                )));
            }
            fs::write_atomically(&base.join(file), text.as_bytes())?;
        }
        Problem::find(
            &folder.join(place).to_string_lossy(),
            &Registry {
                roots: Vec::new(),
                has_builtin: false,
            },
        )
    }
}

/// What the problem computes, which skills are chosen by, and then the form that an answer must have.
pub(super) fn statement(examination: &Examination, backend: Backend) -> Result<(String, String)> {
    let (subject, reference, dtype) = match examination.problem {
        Problem::Model { text, .. } => (
            format!(
                "Write a fast kernel for this PyTorch model.\n\n{}",
                text::fenced("python", text)
            ),
            String::new(),
            Dtype::F32,
        ),
        Problem::Fixture(fixture) => {
            let reference = format!(
                "It must compute what this reference does:\n\n{}\n\n",
                text::fenced("cpp", &fixture.read(fixture::REFERENCE)?)
            );
            (
                format!(
                    "Write a fast kernel ({}): {}",
                    fixture.id,
                    fixture.spec.description.trim()
                ),
                reference,
                fixture
                    .kernel(backend)
                    .map_or(Dtype::F32, |kernel| kernel.dtypes[0]),
            )
        }
    };
    let declaration = examination.declaration(backend, dtype)?;
    let interface = match (backend, examination.problem) {
        (Backend::Cpu | Backend::Neon, _) => format!("Define `extern \"C\" {declaration}` in C++17. Tensors are contiguous and row-major."),
        (Backend::Cuda, _) => format!("Define the host function `extern \"C\" {declaration}` in CUDA. It gets device pointers to contiguous tensors."),
        (Backend::Glsl, _) => "Write a GLSL compute shader with the same bindings and work groups. Each dim is defined in upper case.".into(),
        (_, Problem::Model { .. }) => "Define `class ModelNew`, with the same constructor and `forward`, that does the work in a kernel of its own.".into(),
        (Backend::Torch, _) => "Define `class ModelNew`, whose `forward` takes the inputs and returns the outputs, with `load_inline`.".into(),
        _ => format!("Define a Python function `kernel` that takes torch tensors and ints in the order of `{declaration}`, and launches Triton."),
    };
    let answer = format!(
        "It is checked at other sizes too, and must leave its inputs intact. Answer with the whole file in one fenced `{}` block.",
        backend.language()
    );
    Ok((subject, format!("{reference}{interface} {answer}")))
}
