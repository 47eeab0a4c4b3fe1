//! The analysis of CUDA, CPU C++ and GLSL compute shaders: one walk over each function, in the order that it runs.
//!
//! Macros are not expanded, so a parse error is never a finding. A damaged function only loses its flow analyses.

mod atomic;
mod call;
mod declaration;
mod expression;
mod glsl;
mod launch;
mod memory;
mod openmp;
mod outline;
mod preprocess;
mod race;
mod runtime;
mod simd;
mod statement;
mod survey;
mod syntax;
mod torch;
mod types;
mod value;
mod walker;

use minijinja::Value;

use self::outline::Outline;
use self::preprocess::{Include, Preprocessed, preprocess};
use self::survey::{Searchable, words};
use self::syntax::{Declarator, Node, Syntax};
use self::walker::Walker;
use super::{Language, Request, Site, Sites, Wanted, check_nesting, too_deep};
use crate::diagnostic::Span;
use crate::error::Result;
use crate::target::Target;

/// Prefixes of headers whose contents we know well enough to say that a name is not in them.
const FAMILIAR_HEADERS: [&str; 15] = [
    "cub/",
    "thrust/",
    "cudnn",
    "torch/",
    "ATen/",
    "c10/",
    "cuda",
    "cublas",
    "curand",
    "cooperative_groups",
    "device_",
    "pybind11/",
    "sys/",
    "math_constants",
    "mma",
];

const C_HEADERS: &str = "arm_neon assert ctype emmintrin errno float immintrin inttypes limits math omp pthread stdbool \
    stddef stdint stdio stdlib string time unistd x86intrin xmmintrin";

/// How much of a translation unit a text is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Extent {
    #[default]
    Whole,
    /// Other text comes before or after it, as with a header.
    Part,
    /// An excerpt, which may even be the inside of a function.
    Fragment,
}

/// How a text is compiled.
#[derive(Debug, Clone, Default)]
pub(super) struct Build<'a> {
    pub target: Option<Target>,
    pub flags: Option<Vec<String>>,
    pub implicit_includes: &'a [&'a str],
    pub is_inline: bool,
    pub extent: Extent,
    /// The function and the position of each argument for which Python passes a strided view.
    pub strided: &'a [(&'a str, usize)],
    /// Python makes the arguments contiguous.
    pub is_made_contiguous: bool,
}

/// A function as the other half of an extension sees it.
#[derive(Debug, Clone)]
pub(super) struct Prototype {
    pub name: String,
    pub span: Span,
    /// Each parameter's type, without the differences that do not reach the linker.
    pub parameters: Vec<String>,
    pub is_defined: bool,
}

#[derive(Debug, Default)]
pub(super) struct Analysis {
    pub sites: Vec<Site>,
    pub prototypes: Vec<Prototype>,
    /// The text without comments, strings and directives.
    pub code: Vec<u8>,
    /// A header, or text that cannot be seen, may declare more than `prototypes`.
    pub is_opaque: bool,
}

/// One translation unit, ready to be walked.
struct Unit<'a> {
    source: &'a str,
    text: &'a Preprocessed<'a>,
    code: Searchable<'a>,
    outline: Outline<'a>,
    build: &'a Build<'a>,
    shader: glsl::Shader<'a>,
    target: Target,
    is_torch: bool,
    is_opaque: bool,
    has_parse_error: bool,
    /// The facts that every site of the unit shares.
    facts: Vec<(&'static str, Value)>,
}

pub(super) fn infer_target(source: &str) -> Target {
    let marks = [
        "__global__",
        "__device__",
        "__shared__",
        "threadIdx",
        "<<<",
        "cuda_runtime",
        "__syncthreads",
        "cudaMalloc",
    ];
    if marks.iter().any(|mark| source.contains(mark)) {
        Target::Cuda
    } else {
        Target::Cpu
    }
}

pub(super) fn analyze(source: &str, language: Language, request: Request) -> Result<Vec<Site>> {
    let target = match (language, request.target.map(|stated| stated.target)) {
        (Language::Cuda, _) | (Language::Cpp | Language::Header, Some(Target::Cuda)) => {
            Some(Target::Cuda)
        }
        (Language::Glsl, _) | (Language::Header, Some(Target::Glsl)) => Some(Target::Glsl),
        _ => None,
    };
    let extent = match language {
        _ if request.is_fragment => Extent::Fragment,
        Language::Header => Extent::Part,
        _ => Extent::Whole,
    };
    let build = Build {
        target,
        flags: request.flags.map(<[_]>::to_vec),
        extent,
        ..Build::default()
    };
    Ok(analyze_unit(source, &build, request.wanted)?.sites)
}

pub(super) fn analyze_unit(source: &str, build: &Build, wanted: &Wanted) -> Result<Analysis> {
    check_nesting(source)?;
    let mut text = preprocess(source);
    let target =
        build.target.unwrap_or_else(
            || match infer_target(&String::from_utf8_lossy(&text.code)) {
                Target::Cpu
                    if text
                        .includes
                        .iter()
                        .any(|include| include.name.starts_with("cuda")) =>
                {
                    Target::Cuda
                }
                target => target,
            },
        );
    let shader = if target == Target::Glsl {
        glsl::rewrite(source, &mut text)
    } else {
        glsl::Shader::default()
    };
    let tree = syntax::parse(&text.code).ok_or_else(too_deep)?;

    let extensions = text
        .directives
        .iter()
        .filter_map(|(directive, _)| words(directive.strip_prefix("extension ")?).next());
    let headers = text
        .includes
        .iter()
        .map(|include| include.name)
        .chain(build.implicit_includes.iter().copied());
    let includes: Vec<_> = headers.chain(extensions).collect();
    let outline = Outline::new(tree.root_node(), source, &text);
    let has_unknown_header = !text.includes.iter().all(is_familiar);
    let is_opaque = build.extent != Extent::Whole
        || has_unknown_header
        || target == Target::Glsl && glsl::is_template(&outline, &text);
    let is_torch_header = |name: &&str| {
        ["torch/", "ATen/", "c10/"]
            .iter()
            .any(|prefix| name.starts_with(prefix))
    };
    let is_torch = build.is_inline || includes.iter().any(is_torch_header);
    let mut facts = vec![
        ("torch", is_torch.into()),
        ("inline", build.is_inline.into()),
        ("opaque", is_opaque.into()),
        ("unknown_header", has_unknown_header.into()),
        ("includes", includes.into_iter().collect()),
    ];
    facts.extend(
        build
            .flags
            .as_ref()
            .map(|flags| ("flags", flags.join(" ").into())),
    );

    let code = Searchable::new(&text.code);
    let has_parse_error = tree.root_node().has_error();
    let unit = Unit {
        has_parse_error,
        source,
        text: &text,
        code,
        outline,
        build,
        shader,
        target,
        is_torch,
        is_opaque,
        facts,
    };
    let mut sites = Sites::new(source, target.platforms().into(), wanted);
    Walker::new(&unit, &mut sites).walk();

    let exported = unit
        .outline
        .functions
        .iter()
        .filter(|function| build.is_inline && !function.is_nested);
    let prototypes = exported
        .map(|function| prototype(function, source))
        .collect();

    drop(unit);
    Ok(Analysis {
        sites: sites.finish(),
        prototypes,
        code: text.code,
        is_opaque,
    })
}

/// Whether we know a header well enough to say that a name is not in it.
fn is_familiar(include: &Include) -> bool {
    let name = include.name;
    let is_system = include.is_angled || name.contains('/') || name.starts_with("cuda_runtime");
    let is_standard = !name.contains(['/', '.'])
        || C_HEADERS
            .split(' ')
            .any(|header| name.strip_suffix(".h") == Some(header));
    is_standard
        || is_system
            && FAMILIAR_HEADERS
                .iter()
                .any(|prefix| name.starts_with(prefix))
}

fn prototype(function: &outline::Function, source: &str) -> Prototype {
    Prototype {
        name: function.name.to_owned(),
        span: function.name_span.clone(),
        parameters: function
            .parameters
            .iter()
            .map(|parameter| linked_type(*parameter, source))
            .collect(),
        is_defined: function.body.is_some(),
    }
}

/// A parameter's type, without the differences that do not reach the linker.
fn linked_type(parameter: Node, source: &str) -> String {
    let declarator = Declarator::of(parameter);
    let written = parameter
        .field("type")
        .map_or("", |kind| &source[kind.byte_range()]);
    let mut name = types::Type::named(written)
        .name
        .replace(' ', "")
        .replace("int64_t", "long");
    for namespace in ["torch::", "at::", "c10::", "std::"] {
        name = name.replace(namespace, "");
    }
    let is_const = parameter
        .parts()
        .any(|part| &source[part.byte_range()] == "const");
    let indirection = "*".repeat(usize::from(declarator.pointers) + declarator.sizes.len())
        + if declarator.is_reference { "&" } else { "" };
    let qualifier = if is_const && !indirection.is_empty() {
        "const "
    } else {
        ""
    };
    format!("{qualifier}{name}{indirection}")
}
