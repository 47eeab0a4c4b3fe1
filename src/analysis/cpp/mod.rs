//! The analysis of CUDA, CPU C++ and GLSL compute shaders: one walk over each function, in the order that it runs.
//!
//! Macros are not expanded, so a parse error is never a finding. A damaged function only loses its flow analyses.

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
mod statement;
mod syntax;
mod value;
mod walker;

use minijinja::Value;

use self::outline::Outline;
use self::preprocess::{Preprocessed, preprocess};
use self::syntax::Declarator;
use self::walker::Walker;
use super::{Kind, Language, Request, Site, Sites, Wanted, check_nesting, too_deep};
use crate::diagnostic::Span;
use crate::error::Result;
use crate::target::Target;

/// Prefixes of headers whose contents we know well enough to say that a name is not in them.
const FAMILIAR_HEADERS: [&str; 12] = [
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

/// How a text is compiled.
#[derive(Debug, Clone, Default)]
pub(super) struct Build<'a> {
    pub target: Option<Target>,
    pub flags: Option<Vec<String>>,
    pub implicit_includes: &'a [&'a str],
    pub is_inline: bool,
    /// Other text may come before or after it.
    pub is_partial: bool,
    pub is_fragment: bool,
    /// The functions that Python calls with a strided view.
    pub strided: &'a [&'a str],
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
    /// A macro or a header may declare more than `prototypes`.
    pub is_opaque: bool,
}

/// One translation unit, ready to be walked.
struct Unit<'a> {
    source: &'a str,
    text: &'a Preprocessed<'a>,
    outline: Outline<'a>,
    build: &'a Build<'a>,
    shader: glsl::Shader<'a>,
    target: Target,
    /// The facts that every site of the unit shares.
    facts: Vec<(&'static str, Value)>,
}

pub(super) fn infer_target(source: &str) -> Target {
    let marks =
        ["__global__", "__device__", "__shared__", "threadIdx", "<<<", "cuda_runtime", "__syncthreads", "cudaMalloc"];
    if marks.iter().any(|mark| source.contains(mark)) { Target::Cuda } else { Target::Cpu }
}

pub(super) fn analyze(source: &str, language: Language, request: Request) -> Result<Vec<Site>> {
    let target = match (language, request.target.map(|stated| stated.target)) {
        (Language::Cuda, _) | (Language::Cpp | Language::Header, Some(Target::Cuda)) => Some(Target::Cuda),
        (Language::Glsl, _) | (Language::Header, Some(Target::Glsl)) => Some(Target::Glsl),
        _ => None,
    };
    let (is_fragment, flags) = (request.is_fragment, request.flags.map(<[_]>::to_vec));
    let build = Build {
        target,
        flags,
        is_partial: is_fragment || language == Language::Header,
        is_fragment,
        ..Build::default()
    };
    Ok(analyze_unit(source, &build, request.wanted)?.sites)
}

pub(super) fn analyze_unit(source: &str, build: &Build, wanted: &Wanted) -> Result<Analysis> {
    check_nesting(source)?;
    let mut text = preprocess(source);
    let target = build.target.unwrap_or_else(|| match infer_target(&String::from_utf8_lossy(&text.code)) {
        Target::Cpu if text.includes.iter().any(|(name, ..)| name.starts_with("cuda")) => Target::Cuda,
        target => target,
    });
    let shader = if target == Target::Glsl { glsl::rewrite(source, &mut text) } else { glsl::Shader::default() };
    let tree = syntax::parse(&text.code).ok_or_else(too_deep)?;

    let mut includes: Vec<&str> =
        text.includes.iter().map(|(name, ..)| *name).chain(build.implicit_includes.iter().copied()).collect();
    includes.extend(
        text.directives.iter().filter_map(|(words, _)| words.strip_prefix("extension ")?.split([' ', ':']).next()),
    );
    let is_familiar = |(name, is_angled, _): &(&str, bool, _)| {
        let is_standard = !name.contains(['/', '_', '.'])
            || name.len() <= 11 && !name.contains(['/', '_'])
            || matches!(*name, "type_traits" | "arm_neon.h" | "unordered_map");
        FAMILIAR_HEADERS.iter().any(|prefix| name.starts_with(prefix) && (*is_angled || name.contains('/')))
            || *is_angled && is_standard
    };
    let is_opaque = build.is_partial || !text.includes.iter().all(is_familiar);
    let is_torch = build.is_inline
        || includes.iter().any(|name| ["torch/", "ATen/", "c10/"].iter().any(|prefix| name.starts_with(prefix)));
    let mut facts = vec![
        ("torch", is_torch.into()),
        ("inline", build.is_inline.into()),
        ("opaque", is_opaque.into()),
        ("includes", includes.into_iter().collect()),
    ];
    facts.extend(build.flags.as_ref().map(|flags| ("flags", flags.join(" ").into())));

    let unit = Unit {
        source,
        text: &text,
        outline: Outline::new(tree.root_node(), source, &text.code),
        build,
        shader,
        target,
        facts,
    };
    let mut sites = Sites::new(source, target.platforms().into(), wanted);
    let mut walker = Walker::new(&unit, &mut sites);
    for (name, at) in text.includes.iter().filter_map(|(name, _, at)| Some((*name, at.clone()?))) {
        walker.emit(Kind::Include, at).with("name", name);
    }
    for (directive, at) in text.directives.iter().filter_map(|(words, at)| Some((words.strip_prefix("pragma ")?, at))) {
        walker.emit(Kind::Pragma, at.clone()).with("directive", directive);
    }
    walker.walk();

    let prototypes = if build.is_inline {
        unit.outline
            .functions
            .iter()
            .filter(|function| !function.is_nested)
            .map(|function| prototype(function, source))
            .collect()
    } else {
        Vec::new()
    };
    let is_opaque = is_opaque || tree.root_node().has_error();
    drop(unit);
    Ok(Analysis { sites: sites.finish(), prototypes, code: text.code, is_opaque })
}

fn prototype(function: &outline::Function, source: &str) -> Prototype {
    let parameter = |node: &syntax::Node| {
        use syntax::Syntax;
        let declarator = Declarator::read(node.field("declarator"));
        let written = node.field("type").map_or("", |kind| &source[kind.byte_range()]);
        let mut name = value::Type::named(written).name.replace(' ', "");
        for namespace in ["torch::", "at::", "c10::", "std::"] {
            name = name.replace(namespace, "");
        }
        let is_indirect = declarator.is_reference || declarator.pointers > 0;
        let is_const = is_indirect
            && source[node.byte_range()].split(['*', '&']).next().is_some_and(|front| front.contains("const"));
        let reference = if declarator.is_reference { "&" } else { "" };
        format!("{}{name}{}{reference}", if is_const { "const " } else { "" }, "*".repeat(declarator.pointers.into()))
    };
    let parameters = function.parameters.iter().map(parameter).collect();
    Prototype {
        name: function.name.to_owned(),
        span: function.name_span.clone(),
        parameters,
        is_defined: function.body.is_some(),
    }
}
