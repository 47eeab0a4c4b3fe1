//! torch's `load_inline`: the C++ and CUDA in its strings, and whether they agree with each other and with Python.

mod patterns;
mod strings;

use memchr::memmem;

pub(super) use self::patterns::find_host_patterns;
use self::strings::Source;
use super::cpp::{self, Analysis, Build, Extent, Prototype};
use super::python::ast::{self, Expr};
use super::python::{self, Module, ScopeId, span};
use super::{Kind, Request, Site, Sites};
use crate::diagnostic::Span;
use crate::error::Result;
use crate::target::Target;

/// What torch passes to nvcc whatever the user asks for.
const NVCC_FLAGS: [&str; 5] = [
    "--expt-relaxed-constexpr",
    "-D__CUDA_NO_HALF_OPERATORS__",
    "-D__CUDA_NO_HALF_CONVERSIONS__",
    "-D__CUDA_NO_HALF2_OPERATORS__",
    "-D__CUDA_NO_BFLOAT16_CONVERSIONS__",
];

pub(super) fn analyze(module: &Module, request: Request) -> Result<Vec<Site>> {
    let mut sites = Vec::new();
    for &(call, scope) in module.calls.iter().filter(|(call, _)| python::last_name(&call.func) == Some("load_inline")) {
        sites.extend(Extension { module, call, scope }.analyze(request)?);
    }
    Ok(sites)
}

struct Extension<'m, 'a> {
    module: &'m Module<'a>,
    call: &'a ast::ExprCall,
    scope: ScopeId,
}

/// One of the two files that `load_inline` writes.
struct Half {
    source: Source,
    analysis: Analysis,
}

impl Half {
    fn find(&self, text: &str) -> Option<Span> {
        memmem::find(&self.analysis.code, text.as_bytes())
            .map(|start| self.source.code.origin(&(start..start + text.len())))
    }

    fn named<'h>(&'h self, name: &'h str) -> impl Iterator<Item = &'h Prototype> {
        self.analysis.prototypes.iter().filter(move |prototype| prototype.name == name)
    }
}

impl<'a> Extension<'_, 'a> {
    fn argument(&self, name: &str) -> Option<&'a Expr> {
        const ORDER: [&str; 3] = ["name", "cpp_sources", "cuda_sources"];
        let position = ORDER.iter().position(|known| *known == name).unwrap_or(usize::MAX);
        self.call.arguments.find_argument_value(name, position).filter(|value| !value.is_none_literal_expr())
    }

    fn is_set(&self, name: &str, to: bool) -> bool {
        self.argument(name)
            .is_some_and(|value| value.as_boolean_literal_expr().is_none_or(|literal| literal.value == to))
    }

    /// The calls that Python makes to the extension, each with the function's name.
    fn calls(&self) -> impl Iterator<Item = (&'a str, &'a ast::ExprCall, ScopeId)> {
        self.module.calls.iter().filter_map(|&(call, scope)| {
            let method = call.func.as_attribute_expr()?;
            strings::is_result_of(self.module, &method.value, scope, self.call).then_some((
                method.attr.as_str(),
                call,
                scope,
            ))
        })
    }

    fn half(&self, target: Target, request: Request) -> Result<Half> {
        let (sources, extra, fixed, implicit): (_, _, &[&str], &[&str]) = match target {
            Target::Cuda => {
                ("cuda_sources", "extra_cuda_cflags", &NVCC_FLAGS, &["torch/types.h", "cuda.h", "cuda_runtime.h"])
            }
            _ => ("cpp_sources", "extra_cflags", &[], &["torch/extension.h"]),
        };
        let source = Source::read(self.module, self.argument(sources), self.scope);
        let extra =
            self.argument(extra).map_or(Some(Vec::new()), |flags| strings::list(self.module, flags, self.scope));
        let flags = extra.filter(|_| !python::unpacks(&self.call.arguments));
        let strided: Vec<_> = self
            .calls()
            .flat_map(|(name, call, scope)| {
                let arguments = call.arguments.args.iter().enumerate();
                let views = arguments.filter(move |(_, argument)| is_strided(self.module.resolve(argument, scope).0));
                views.map(move |(position, _)| (name, position))
            })
            .collect();
        let build = Build {
            target: Some(target),
            flags: flags.map(|flags| {
                fixed.iter().copied().chain(flags.into_iter().map(|(flag, _)| flag)).map(str::to_owned).collect()
            }),
            implicit_includes: if self.is_set("no_implicit_headers", true) { &[] } else { implicit },
            is_inline: true,
            extent: if source.is_partial || request.is_fragment { Extent::Part } else { Extent::Whole },
            is_made_contiguous: strided.is_empty()
                && self.module.calls.iter().any(|(call, _)| python::last_name(&call.func) == Some("contiguous")),
            strided: &strided,
        };
        Ok(Half { analysis: cpp::analyze_unit(&source.code.text, &build, request.wanted)?, source })
    }

    fn analyze(&self, request: Request) -> Result<Vec<Site>> {
        let (host, device) = (self.half(Target::Cpu, request)?, self.half(Target::Cuda, request)?);
        let target = if self.argument("cuda_sources").is_some() {
            Target::Cuda
        } else {
            cpp::infer_target(&host.source.code.text)
        };
        let mut sites = Sites::new(self.module.source, target.platforms().into(), request.wanted);
        if !python::unpacks(&self.call.arguments) && !request.is_fragment {
            self.check_bindings(&host, &device, &mut sites);
        }
        let mut sites = sites.finish();
        for Half { source, analysis } in [host, device] {
            sites.extend(source.code.relocate(analysis.sites));
        }
        Ok(sites)
    }

    fn check_bindings(&self, host: &Half, device: &Half, sites: &mut Sites) {
        let mut report = |at: Span, problem: &str, name: &str| {
            _ = sites.add(Kind::Extension, at).with("problem", problem).with("name", name)
        };
        let own_module = host.find("PYBIND11_MODULE").or_else(|| device.find("PYBIND11_MODULE"));
        let is_readable = !host.source.is_partial && !device.source.is_partial;
        let functions = self.argument("functions").map(|functions| strings::list(self.module, functions, self.scope));
        match (&functions, own_module) {
            (Some(_), Some(at)) => report(at, "two-modules", ""),
            (None, None)
                if is_readable
                    && !self.is_set("is_python_module", false)
                    && !host.source.code.text.contains("PyInit_") =>
            {
                report(span(&*self.call.func), "no-module", "")
            }
            _ => {}
        }
        host.find("<<<").into_iter().for_each(|at| report(at, "cuda-in-cpp", ""));
        let Some(Some(functions)) = functions.filter(|_| is_readable) else { return };
        for (name, node) in &functions {
            let is_written = |half: &Half| {
                half.source.code.text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == *name)
            };
            if !host.analysis.is_opaque
                && !is_written(host)
                && !host.source.code.text.contains("##")
                && !name.contains("::")
            {
                report(span(*node), "undeclared", name);
            }
            let Some(declared) =
                host.named(name).next().filter(|_| host.named(name).all(|prototype| !prototype.is_defined))
            else {
                continue;
            };
            let at = host.source.code.origin(&declared.span);
            let has_aliases = [host, device].iter().any(|half| {
                half.find("typedef")
                    .or_else(|| half.find("using ").filter(|_| half.find("using namespace").is_none()))
                    .is_some()
            });
            if device.named(name).next().is_some()
                && !has_aliases
                && device.named(name).all(|defined| defined.parameters != declared.parameters)
            {
                report(at, "signature", name);
            } else if !is_written(device) && !device.analysis.is_opaque && self.argument("extra_ldflags").is_none() {
                report(at, "undefined", name);
            }
        }
        let is_named = |name: &str| {
            self.module.source.match_indices(&format!(".{name}")).next().is_some()
                || self.module.source.contains("getattr(")
        };
        let has_model = self.module.source.contains("def forward(");
        if has_model && !functions.is_empty() && !functions.iter().any(|(name, _)| is_named(name)) {
            report(span(&*self.call.func), "never-called", functions[0].0);
        }
        self.check_calls(host, &functions, sites);
    }

    /// Generated bindings have no argument names and no defaults.
    fn check_calls(&self, host: &Half, functions: &[(&str, &Expr)], sites: &mut Sites) {
        for (name, call, scope) in
            self.calls().filter(|(_, call, scope)| !python::unpacks(&call.arguments) && self.is_live(*scope))
        {
            let (prototypes, arguments): (Vec<_>, _) = (host.named(name).collect(), &call.arguments);
            let expected = prototypes.first().map(|prototype| &prototype.parameters[..]).unwrap_or_default();
            let is_none = |(argument, parameter): (&'a Expr, &String)| {
                self.module.resolve(argument, scope).0.is_none_literal_expr()
                    && parameter.trim_start_matches("const ").trim_end_matches('&') == "Tensor"
            };
            let problems = [
                ("unknown", !functions.iter().any(|(known, _)| *known == name)),
                ("keyword", !arguments.keywords.is_empty()),
                (
                    "count",
                    !prototypes.is_empty()
                        && prototypes.iter().all(|prototype| prototype.parameters.len() != arguments.args.len()),
                ),
                ("none", arguments.args.iter().zip(expected).any(is_none)),
            ];
            let Some((problem, _)) = problems.into_iter().find(|(_, is_present)| *is_present) else { continue };
            let site = sites.add(Kind::ExtensionCall, span(call)).with("name", name).with("problem", problem);
            site.with("expected", expected.len()).with("found", arguments.len());
        }
    }

    /// False inside a class or function that a later one of the same name replaces.
    fn is_live(&self, scope: ScopeId) -> bool {
        let Some(function) = self.module.scopes[scope].function.map(|index| self.module.functions[index].definition)
        else {
            return true;
        };
        let (before, after) = self.module.source.split_at(span(function).start);
        let class = before.rfind("\nclass ").and_then(|start| before[start..].split(['(', ':']).next());
        !class.is_some_and(|class| after.contains(&format!("{class}(")))
    }
}

/// Whether an expression makes a view whose elements are not in row-major order.
fn is_strided(expression: &Expr) -> bool {
    match expression {
        Expr::Call(call) => {
            matches!(python::last_name(&call.func), Some("t" | "transpose" | "permute" | "expand" | "movedim"))
        }
        Expr::Attribute(attribute) => matches!(attribute.attr.as_str(), "T" | "mT"),
        Expr::Subscript(subscript) => {
            let is_partial = |index: &Expr| {
                index
                    .as_slice_expr()
                    .is_some_and(|slice| slice.lower.is_some() || slice.upper.is_some() || slice.step.is_some())
            };
            python::elements(&subscript.slice).is_some_and(|indices| indices.iter().skip(1).any(is_partial))
        }
        _ => false,
    }
}
