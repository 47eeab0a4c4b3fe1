//! torch's `load_inline`: the C++ and CUDA in its strings, and whether they agree with each other and with Python.

mod patterns;
mod strings;

use memchr::memmem;
use rustc_hash::FxHashMap;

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
    let mut attributes = Attributes::default();
    for (assign, scope) in module
        .notable
        .iter()
        .filter_map(|(statement, scope)| Some((statement.as_assign_stmt()?, *scope)))
    {
        attributes
            .entry(module.text(&assign.targets[0]))
            .or_default()
            .push((&*assign.value, scope));
    }
    let mut sites = Vec::new();
    for &(call, scope) in module
        .calls
        .iter()
        .filter(|(call, _)| python::last_name(&call.func) == Some("load_inline"))
    {
        sites.extend(
            Extension {
                module,
                attributes: &attributes,
                call,
                scope,
            }
            .analyze(request)?,
        );
    }
    Ok(sites)
}

/// What is assigned to each attribute, such as `self.extension`, anywhere in the file.
type Attributes<'a> = FxHashMap<&'a str, Vec<(&'a Expr, ScopeId)>>;

struct Extension<'m, 'a> {
    module: &'m Module<'a>,
    attributes: &'m Attributes<'a>,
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

    /// How often a word occurs, in code or in a macro.
    fn count(&self, word: &str) -> usize {
        self.source
            .code
            .text
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .filter(|other| *other == word)
            .count()
    }

    /// Whether every function's name is spelt out in the text.
    fn is_plain(&self) -> bool {
        !self.analysis.is_opaque && !self.source.code.text.contains("##")
    }

    fn has_aliases(&self) -> bool {
        self.count("typedef") > 0 || self.count("using") > self.count("namespace")
    }

    fn named<'h>(&'h self, name: &'h str) -> impl Iterator<Item = &'h Prototype> {
        self.analysis
            .prototypes
            .iter()
            .filter(move |prototype| prototype.name == name)
    }
}

impl<'a> Extension<'_, 'a> {
    fn argument(&self, name: &str) -> Option<&'a Expr> {
        const ORDER: [&str; 3] = ["name", "cpp_sources", "cuda_sources"];
        let position = ORDER
            .iter()
            .position(|known| *known == name)
            .unwrap_or(usize::MAX);
        self.call
            .arguments
            .find_argument_value(name, position)
            .filter(|value| !value.is_none_literal_expr())
    }

    fn is_set(&self, name: &str, to: bool) -> bool {
        self.argument(name).is_some_and(|value| {
            value
                .as_boolean_literal_expr()
                .is_none_or(|literal| literal.value == to)
        })
    }

    /// The calls that Python makes to the extension, each with the function's name.
    fn calls(&self) -> impl Iterator<Item = (&'a str, &'a ast::ExprCall, ScopeId)> {
        self.module.calls.iter().filter_map(|&(call, scope)| {
            let (callee, at) = self.resolve(&call.func, scope);
            let function = callee.as_attribute_expr()?;
            let owner = self.resolve(&function.value, at).0.as_call_expr()?;
            std::ptr::eq(owner, self.call).then_some((function.attr.as_str(), call, scope))
        })
    }

    /// Follows names, and attributes such as `self.extension` that are only ever given one value.
    fn resolve(&self, expression: &'a Expr, scope: ScopeId) -> (&'a Expr, ScopeId) {
        let (expression, scope) = self.module.resolve(expression, scope);
        let assigned = self
            .attributes
            .get(self.module.text(expression))
            .into_iter()
            .flatten();
        let mut values = assigned.map(|(value, scope)| self.module.resolve(value, *scope));
        let first = values
            .next()
            .filter(|(first, _)| values.all(|(other, _)| std::ptr::eq(*first, other)));
        first.unwrap_or((expression, scope))
    }

    fn half(&self, target: Target, request: Request) -> Result<Half> {
        let (sources, extra, fixed, implicit): (_, _, &[&str], &[&str]) = match target {
            Target::Cuda => (
                "cuda_sources",
                "extra_cuda_cflags",
                &NVCC_FLAGS,
                &["torch/types.h", "cuda.h", "cuda_runtime.h"],
            ),
            _ => ("cpp_sources", "extra_cflags", &[], &["torch/extension.h"]),
        };
        let source = Source::read(self.module, self.argument(sources), self.scope);
        let extra = self.argument(extra).map_or(Some(Vec::new()), |flags| {
            strings::list(self.module, flags, self.scope)
        });
        let flags = extra.filter(|_| !python::unpacks(&self.call.arguments));
        let strided: Vec<_> = self
            .calls()
            .flat_map(|(name, call, scope)| {
                let arguments = call.arguments.args.iter().enumerate();
                let views = arguments.filter(move |(_, argument)| {
                    is_strided(self.module.resolve(argument, scope).0)
                });
                views.map(move |(position, _)| (name, position))
            })
            .collect();
        let build = Build {
            target: Some(target),
            flags: flags.map(|flags| {
                fixed
                    .iter()
                    .copied()
                    .chain(flags.into_iter().map(|(flag, _)| flag))
                    .map(str::to_owned)
                    .collect()
            }),
            implicit_includes: if self.is_set("no_implicit_headers", true) {
                &[]
            } else {
                implicit
            },
            is_inline: true,
            extent: if source.is_partial || request.is_fragment {
                Extent::Part
            } else {
                Extent::Whole
            },
            is_made_contiguous: strided.is_empty()
                && self
                    .module
                    .calls
                    .iter()
                    .any(|(call, _)| python::last_name(&call.func) == Some("contiguous")),
            strided: &strided,
        };
        Ok(Half {
            analysis: cpp::analyze_unit(&source.code.text, &build, request.wanted)?,
            source,
        })
    }

    fn analyze(&self, request: Request) -> Result<Vec<Site>> {
        let (host, device) = (
            self.half(Target::Cpu, request)?,
            self.half(Target::Cuda, request)?,
        );
        let target = if self.argument("cuda_sources").is_some() {
            Target::Cuda
        } else {
            cpp::infer_target(&host.source.code.text)
        };
        let mut sites = Sites::new(
            self.module.source,
            target.platforms().into(),
            request.wanted,
        );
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
        let own_module = host
            .find("PYBIND11_MODULE")
            .or_else(|| device.find("PYBIND11_MODULE"));
        let is_readable = !host.source.is_partial && !device.source.is_partial;
        let functions = self
            .argument("functions")
            .map(|functions| strings::list(self.module, functions, self.scope));
        let is_imported = !self.is_set("is_python_module", false);
        match (&functions, own_module) {
            (Some(_), Some(at)) => report(sites, at, "two-modules", ""),
            (None, None)
                if is_readable
                    && is_imported
                    && host.is_plain()
                    && host.find("PyInit_").is_none() =>
            {
                report(sites, span(&*self.call.func), "no-module", "");
            }
            _ => {}
        }
        if let Some(at) = host.find("<<<").or_else(|| host.find("__global__")) {
            report(sites, at, "cuda-in-cpp", "");
        }
        let Some(Some(functions)) = functions.filter(|_| !host.source.is_partial) else {
            return;
        };
        for (name, node) in functions.iter().filter(|(name, _)| !name.contains("::")) {
            if host.count(name) == 0 && host.is_plain() {
                report(sites, span(*node), "undeclared", name);
            } else if is_readable {
                self.check_definition(name, host, device, sites);
            }
        }
        let source = self.module.source;
        let is_used = source.contains("getattr(")
            || functions
                .iter()
                .any(|(name, _)| source.contains(&format!(".{name}")));
        if let Some((name, _)) = functions
            .first()
            .filter(|_| !is_used && source.contains("def forward("))
        {
            report(sites, span(&*self.call.func), "never-called", name);
        }
        self.check_calls(host, &functions, sites);
    }

    /// Checks that `cuda_sources` defines a function that `cpp_sources` only declares.
    fn check_definition(&self, name: &str, host: &Half, device: &Half, sites: &mut Sites) {
        let Some(declared) = host
            .named(name)
            .next()
            .filter(|first| !first.is_defined && host.count(name) == 1)
        else {
            return;
        };
        let at = host.source.code.origin(&declared.span);
        if device.count(name) == 0 && device.is_plain() && !self.links_more() {
            report(sites, at, "undefined", name);
        } else if device.named(name).next().is_some()
            && device
                .named(name)
                .all(|defined| defined.parameters != declared.parameters)
            && !host.has_aliases()
            && !device.has_aliases()
        {
            report(sites, at, "signature", name);
        }
    }

    /// Whether the linker may be given a library or an object of the user's.
    fn links_more(&self) -> bool {
        let is_input = |(flag, _): &(&str, _)| {
            !flag.is_empty() && !flag.starts_with("-f") && !flag.starts_with("-O")
        };
        let flags = self
            .argument("extra_ldflags")
            .map(|flags| strings::list(self.module, flags, self.scope));
        flags.is_some_and(|flags| flags.is_none_or(|flags| flags.iter().any(is_input)))
    }

    /// Generated bindings have no argument names and no defaults.
    fn check_calls(&self, host: &Half, functions: &[(&str, &Expr)], sites: &mut Sites) {
        let is_judged =
            |call: &ast::ExprCall, scope| !python::unpacks(&call.arguments) && self.is_live(scope);
        for (name, call, scope) in self
            .calls()
            .filter(|(_, call, scope)| is_judged(call, *scope))
        {
            let (prototypes, arguments): (Vec<_>, _) =
                (host.named(name).collect(), &call.arguments);
            let expected = prototypes
                .first()
                .map(|prototype| &prototype.parameters[..])
                .unwrap_or_default();
            let is_tensor = |parameter: &str| {
                parameter.trim_start_matches("const ").trim_end_matches('&') == "Tensor"
            };
            let pairs = arguments
                .args
                .iter()
                .zip(expected)
                .filter(|(_, parameter)| is_tensor(parameter));
            let mut tensors = pairs.map(|(argument, _)| self.module.resolve(argument, scope).0);
            let is_miscounted =
                |prototype: &&Prototype| prototype.parameters.len() != arguments.args.len();
            let problem = if !functions.iter().any(|(known, _)| *known == name) {
                "unknown"
            } else if !arguments.keywords.is_empty() {
                "keyword"
            } else if !prototypes.is_empty() && prototypes.iter().all(is_miscounted) {
                "count"
            } else if tensors.clone().any(Expr::is_none_literal_expr) {
                "none"
            } else if tensors.any(|tensor| self.may_be_none(tensor, scope)) {
                "maybe-none"
            } else {
                continue;
            };
            let site = sites
                .add(Kind::ExtensionCall, span(call))
                .with("name", name)
                .with("problem", problem);
            site.with("expected", expected.len())
                .with("found", arguments.len());
        }
    }

    /// Whether an argument is a choice with `None` in it, or an optional attribute that its function never tests.
    fn may_be_none(&self, argument: &'a Expr, scope: ScopeId) -> bool {
        if let Expr::If(choice) = argument {
            return choice.body.is_none_literal_expr() || choice.orelse.is_none_literal_expr();
        }
        let text = self.module.text(argument);
        let (Some(name), Some(function)) = (
            text.strip_prefix("self."),
            self.module.scopes[scope].function,
        ) else {
            return false;
        };
        let is_none = |value: &Expr| {
            value.is_none_literal_expr()
                || value
                    .as_if_expr()
                    .is_some_and(|choice| choice.orelse.is_none_literal_expr())
        };
        let is_assigned_none = self
            .attributes
            .get(text)
            .into_iter()
            .flatten()
            .any(|(value, _)| is_none(value));
        let is_registered_none = self.module.calls.iter().any(|(call, _)| {
            let is_it =
                matches!(&call.arguments.args[..], [key, value] if python::string(key) == Some(name) && is_none(value));
            is_it && python::last_name(&call.func) == Some("register_parameter")
        });
        let uses = self
            .module
            .text(self.module.functions[function].definition)
            .matches(text)
            .count();
        (is_assigned_none || is_registered_none) && uses == 1
    }

    /// False inside a class or function that a later one of the same name replaces.
    fn is_live(&self, scope: ScopeId) -> bool {
        let Some(function) = self.module.scopes[scope]
            .function
            .map(|index| self.module.functions[index].definition)
        else {
            return true;
        };
        let (before, after) = self.module.source.split_at(span(function).start);
        let class = before
            .rfind("\nclass ")
            .and_then(|start| before[start..].split(['(', ':']).next());
        !class.is_some_and(|class| after.contains(&format!("{class}(")))
    }
}

fn report(sites: &mut Sites, at: Span, problem: &str, name: &str) {
    sites
        .add(Kind::Extension, at)
        .with("problem", problem)
        .with("name", name);
}

/// Whether an expression makes a view whose elements are not in row-major order.
fn is_strided(expression: &Expr) -> bool {
    match expression {
        Expr::Call(call) => {
            matches!(
                python::last_name(&call.func),
                Some("t" | "transpose" | "permute" | "expand" | "movedim")
            )
        }
        Expr::Attribute(attribute) => matches!(attribute.attr.as_str(), "T" | "mT"),
        Expr::Subscript(subscript) => {
            let is_partial = |index: &Expr| {
                index.as_slice_expr().is_some_and(|slice| {
                    slice.lower.is_some() || slice.upper.is_some() || slice.step.is_some()
                })
            };
            python::elements(&subscript.slice)
                .is_some_and(|indices| indices.iter().skip(1).any(is_partial))
        }
        _ => false,
    }
}
