//! Asks the user's agent for a kernel, and finds the code in its answer.

use std::path::Path;
use std::time::Duration;

use super::run::Run;
use super::secrets::Secrets;
use crate::analysis::Language;
use crate::error::Result;
use crate::fixture::Backend;
use crate::process::supervisor::Script;
use crate::process::{self, Cancellation, Ending};
use crate::{fs, markdown, text};

/// Each interface has one of these. They only choose among an answer's blocks; the judge decides the rest.
const INTERFACE_MARKS: [&str; 4] = ["extern \"C\"", "class ModelNew", "def kernel(", "#version"];

/// How much of an agent's output explains a failure, in characters.
const LAST_WORDS: usize = 2000;

pub(super) struct Agent<'a> {
    run: &'a Run,
    folder: &'a Path,
    cancellation: &'a Cancellation,
    secrets: Secrets,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Answer {
    Code(String),
    /// Why there is no code. It costs the run one attempt.
    Failure(String),
}

impl<'a> Agent<'a> {
    pub(super) fn new(run: &'a Run, cancellation: &'a Cancellation) -> Result<Self> {
        Ok(Self {
            run,
            folder: run.project_folder()?,
            cancellation,
            secrets: Secrets::of(&run.settings.agent, std::env::vars_os()),
        })
    }

    pub(super) fn ask(&self, id: usize, prompt: &str) -> Result<Answer> {
        let settings = &self.run.settings;
        // With files in place of pipes, an agent that does not read its prompt blocks nothing.
        let script = Script {
            text: &settings.agent,
            folder: self.folder,
            variables: &[("SKILLS_ATTEMPT", id.to_string())],
            input: &self.run.file(id, "prompt.md"),
            output: &self.run.file(id, "answer.md"),
            errors: &self.run.file(id, "agent.log"),
        };
        fs::write_atomically(script.input, prompt.as_bytes())?;
        let ending = script.run(
            Duration::from_secs(settings.agent_seconds),
            self.cancellation,
        )?;
        // Such output is too large to search for passwords, so none of it is quoted.
        if ending == Ending::TooMuchOutput {
            return Ok(Answer::Failure(format!("the agent {ending}")));
        }
        if !ending.is_success() {
            return Ok(self.failure(&ending.to_string(), &script));
        }
        let answer = read_output(script.output);
        let Some(code) = find_code(&answer, settings.backend) else {
            return Ok(self.failure("printed no code", &script));
        };
        // No compiler takes these, and no prompt could show them for repair.
        if code.contains('\0') {
            return Ok(Answer::Failure("the agent's code holds zero bytes".into()));
        }
        Ok(Answer::Code(code))
    }

    /// A failure, with the last of what the agent said.
    fn failure(&self, what_it_did: &str, script: &Script) -> Answer {
        // Some agents print their errors as their answer.
        for file in [script.errors, script.output] {
            // Cutting first could leave half a password, which would no longer be known as one.
            let said = self.secrets.hide(read_output(file).trim());
            let start = said.len().saturating_sub(LAST_WORDS);
            let end = &said[said.ceil_char_boundary(start)..];
            if !end.is_empty() {
                let end = text::printable(end);
                return Answer::Failure(format!("the agent {what_it_did}: {end}"));
            }
        }
        Answer::Failure(format!("the agent {what_it_did}"))
    }
}

fn read_output(file: &Path) -> String {
    // The agent may have removed the file, which is the same as saying nothing.
    let bytes = fs::read(file, process::OUTPUT_LIMIT).unwrap_or_default();
    fs::Text::decode(&bytes).content.replace("\r\n", "\n")
}

fn find_code(answer: &str, backend: Backend) -> Option<String> {
    let blocks = markdown::code_blocks(answer);
    // A script may print a bare file, but prose is not worth a build.
    if blocks.is_empty() && has_interface(answer) {
        return Some(answer.to_owned());
    }
    let mut codes = Vec::new();
    for block in &blocks {
        // Agents label C++, CUDA and GLSL blocks loosely, so only Python is told from the rest.
        let fits = match Language::named(&block.language()) {
            Some(Language::Python) => backend.is_python(),
            Some(_) => !backend.is_python(),
            None => block.info.is_empty(),
        };
        let code = block.code(answer);
        if fits && !code.trim().is_empty() {
            codes.push(code);
        }
    }
    // An agent that thinks aloud ends with its final version, and may add a snippet after it.
    if let Some(whole) = codes.iter().rfind(|code| has_interface(code)) {
        return Some(whole.clone());
    }
    codes.into_iter().max_by_key(String::len)
}

fn has_interface(code: &str) -> bool {
    INTERFACE_MARKS.iter().any(|mark| code.contains(mark))
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;

    #[rstest]
    #[case::last_whole_kernel(
        "```cpp\nextern \"C\" a\n```\n```cuda\nextern \"C\" b\n```\n```cpp\na long snippet after it\n```",
        Some("extern \"C\" b\n")
    )]
    #[case::longest_otherwise("```\nshort\n```\n```cpp\nthe longest\n```", Some("the longest\n"))]
    #[case::bare_file("extern \"C\" a", Some("extern \"C\" a"))]
    #[case::another_language("```python\ndef kernel(): ...\n```", None)]
    #[case::prose("I would rather not.", None)]
    #[case::nothing("", None)]
    fn the_kernel_is_found_in_an_answer(#[case] answer: &str, #[case] code: Option<&str>) {
        assert_eq!(find_code(answer, Backend::Cpu).as_deref(), code);
    }
}
