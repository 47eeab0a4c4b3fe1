//! Source in, sites out. The analysers do no I/O, know nothing of skills, and never guess: what they cannot work out
//! is left unknown.

mod cpp;
mod embedded;
mod extension;
mod kind;
mod python;
mod site;
mod triton;

use std::path::Path;

use self::embedded::Embedded;
pub use self::kind::{COMMON_FACTS, Kind};
use self::site::Sites;
pub use self::site::{Judged, Site, Wanted};
use crate::error::{Error, Result};
use crate::markdown::{self, CodeBlock};
use crate::target::{StatedTarget, Target};

/// How deep expressions and statements may nest.
const DEPTH_LIMIT: usize = 1000;

/// The stack that a thread needs to analyse code of that depth.
pub const STACK_SIZE: usize = 256 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Python,
    Cuda,
    Cpp,
    Glsl,
    /// A header of C++ or CUDA, which relies on what is included before it.
    Header,
    Markdown,
}

impl Language {
    pub fn of(path: &Path) -> Option<Self> {
        Self::named(&crate::fs::extension(path))
    }

    /// The language of a file extension or of a Markdown block.
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "py" | "python" | "python3" | "triton" => Self::Python,
            "cu" | "cuda" => Self::Cuda,
            "cpp" | "cc" | "cxx" | "c++" | "c" => Self::Cpp,
            "cuh" | "h" | "hpp" | "hh" | "hxx" => Self::Header,
            "comp" | "glsl" => Self::Glsl,
            "md" | "markdown" => Self::Markdown,
            _ => return None,
        })
    }

    /// The language of a text that has no telling name.
    pub fn guess(text: &str, target: Option<Target>) -> Self {
        let starts_a_line = |prefixes: &[&str]| {
            text.lines()
                .any(|line| prefixes.iter().any(|p| line.starts_with(p)))
        };
        match target {
            _ if starts_a_line(&["```"]) => Self::Markdown,
            Some(Target::Triton | Target::Ascend) => Self::Python,
            _ if starts_a_line(&["import ", "from ", "def ", "@triton"]) => Self::Python,
            Some(Target::Glsl) => Self::Glsl,
            _ if starts_a_line(&["#version"]) => Self::Glsl,
            _ => Self::Cpp,
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Request<'a> {
    pub target: Option<&'a StatedTarget>,
    pub wanted: &'a Wanted,
    /// The flags of the C++ compiler, if the project states them.
    pub flags: Option<&'a [String]>,
    /// The text is an excerpt, and is not blamed for what it leaves out.
    pub is_fragment: bool,
}

/// Fails only for text that is nested beyond the limits.
pub fn analyze(source: &str, language: Language, request: Request) -> Result<Vec<Site>> {
    match language {
        Language::Python => analyze_python(source, request),
        Language::Markdown => {
            let blocks = markdown::code_blocks(source);
            let sites = blocks
                .iter()
                .filter(|block| block.attribute("bad").is_none());
            let sites: Result<Vec<_>> = sites
                .map(|block| analyze_block(source, block, request))
                .collect();
            Ok(sites?.into_iter().flatten().collect())
        }
        _ => cpp::analyze(source, language, request),
    }
}

/// The target that a text shows signs of, if it is a kernel at all.
pub fn infer_target(source: &str, language: Language) -> Option<Target> {
    match language {
        Language::Python if source.contains("load_inline") => Some(cpp::infer_target(source)),
        Language::Python => source
            .contains("triton")
            .then(|| triton::infer_target(source).unwrap_or(Target::Triton)),
        Language::Cuda => Some(Target::Cuda),
        Language::Cpp | Language::Header => Some(cpp::infer_target(source)),
        Language::Glsl => Some(Target::Glsl),
        Language::Markdown => None,
    }
}

fn analyze_block(source: &str, block: &CodeBlock, request: Request) -> Result<Vec<Site>> {
    let Some(language) =
        Language::named(&block.language()).filter(|language| *language != Language::Markdown)
    else {
        return Ok(Vec::new());
    };
    let mut code = Embedded::default();
    block
        .pieces
        .iter()
        .for_each(|piece| code.push(&source[piece.clone()], piece.clone()));
    let stated: Option<StatedTarget> = block
        .attribute("target")
        .and_then(|target| target.parse().ok());
    let request = Request {
        is_fragment: true,
        target: stated.as_ref().or(request.target),
        ..request
    };
    Ok(code
        .relocate(analyze(&code.text, language, request)?)
        .collect())
}

fn analyze_python(source: &str, request: Request) -> Result<Vec<Site>> {
    let mentions = |word: &str| memchr::memmem::find(source.as_bytes(), word.as_bytes()).is_some();
    let (has_triton, has_extension) = (mentions("triton"), mentions("load_inline"));
    if !has_triton && !has_extension {
        return Ok(Vec::new());
    }
    check_nesting(source)?;
    let judged = if has_triton {
        triton::judged(source, request.target)
    } else {
        cpp::infer_target(source).platforms().into()
    };
    let mut sites = Sites::new(source, judged, request.wanted);
    let syntax = match python::parse(source) {
        Ok(syntax) => syntax,
        Err(_) if request.is_fragment => return Ok(Vec::new()),
        Err((span, message)) => {
            sites.add(Kind::SyntaxError, span).with("message", message);
            return Ok(sites.finish());
        }
    };
    let Some(module) = python::Module::bind(&syntax, source, request.is_fragment) else {
        // Dropping the tree would recurse as deeply as reading it.
        std::mem::forget(syntax);
        return Err(too_deep());
    };
    if has_triton {
        triton::analyze(&module, &mut sites);
    }
    let embedded = if has_extension {
        extension::analyze(&module, request)?
    } else {
        Vec::new()
    };
    extension::find_host_patterns(&module, &mut sites);
    Ok(sites.finish().into_iter().chain(embedded).collect())
}

/// Refuses text on which a parser would use memory out of all proportion, before the parser sees it.
fn check_nesting(source: &str) -> Result<()> {
    const HARMLESS_BRACKETS: usize = 32 << 10;
    const OPERATORS_IN_A_ROW: usize = 20 * DEPTH_LIMIT;
    let (mut depth, mut operators) = (0_usize, 0);
    // Counting is far quicker than the scan, and most files have too few brackets and no line long enough.
    let line_ends = memchr::memchr_iter(b'\n', source.as_bytes()).chain([source.len()]);
    let has_long_line = line_ends
        .scan(0, |start, end| Some(end - std::mem::replace(start, end)))
        .any(|length| length > OPERATORS_IN_A_ROW);
    if !has_long_line
        && source
            .bytes()
            .filter(|byte| matches!(byte, b'(' | b'[' | b'{'))
            .count()
            < HARMLESS_BRACKETS
    {
        return Ok(());
    }
    for byte in source.bytes() {
        match byte {
            b'(' | b'[' | b'{' => depth += 1,
            b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            b',' | b';' | b'\n' => operators = 0,
            b'-' | b'~' | b'*' | b'!' | b' ' | b':' | b'?' | b'.' | b'=' => operators += 1,
            _ => continue,
        }
        if depth > DEPTH_LIMIT || operators > OPERATORS_IN_A_ROW {
            return Err(too_deep());
        }
    }
    Ok(())
}

fn too_deep() -> Error {
    Error::new(format!(
        "the code nests more than {DEPTH_LIMIT} levels deep"
    ))
    .hint("add generated files to `exclude` under `[lint]` in `skills.toml`")
}
