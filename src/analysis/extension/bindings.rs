//! Whether an extension builds and imports: it has one module, and each bound function is declared
//! and defined.

use super::calls;
use super::generated::GeneratedFile;
use super::load::{Extension, StringList};
use super::strings::Item;
use super::walk::Contents;
use crate::analysis::python::span;
use crate::analysis::{Kind, Sites};
use crate::diagnostic::Span;

pub(super) fn check(
    extension: &Extension,
    host: &GeneratedFile,
    device: &GeneratedFile,
    sites: &mut Sites,
) {
    let bindings = Bindings {
        extension,
        host,
        device,
    };
    let functions = extension.strings("functions");
    bindings.check_module(&functions, sites);
    if let Some(at) = host.find("<<<").or_else(|| host.find("__global__")) {
        report(sites, at, "cuda-in-cpp", "");
    }

    // The text that we cannot read may declare any function.
    if host.source.is_partial {
        return;
    }
    let StringList::Known(functions) = functions else {
        return;
    };
    for function in &functions {
        bindings.check_function(function, sites);
    }
    bindings.check_use(&functions, sites);
    calls::check(extension, host, &functions, sites);
}

struct Bindings<'e, 'm, 'a> {
    extension: &'e Extension<'m, 'a>,
    host: &'e GeneratedFile,
    device: &'e GeneratedFile,
}

impl Bindings<'_, '_, '_> {
    fn is_readable(&self) -> bool {
        !self.host.source.is_partial && !self.device.source.is_partial
    }

    fn check_module(&self, functions: &StringList, sites: &mut Sites) {
        let own_module = self
            .host
            .find("PYBIND11_MODULE")
            .or_else(|| self.device.find("PYBIND11_MODULE"));
        // torch generates a module whenever `functions` is given, even an empty list.
        let is_generated = !matches!(functions, StringList::Absent);
        match own_module {
            Some(at) if is_generated => report(sites, at, "two-modules", ""),
            None if !is_generated && self.needs_module() => {
                let at = span(&*self.extension.call.func);
                report(sites, at, "no-module", "");
            }
            _ => {}
        }
    }

    fn needs_module(&self) -> bool {
        self.is_readable()
            && !self.extension.may_be("is_python_module", false)
            && self.host.shows_all_names()
            && !self.host.has_own_entry()
    }

    fn check_function(&self, function: &Item, sites: &mut Sites) {
        let name = function.text;
        // Prototypes are known only for functions outside any namespace.
        if name.contains("::") {
            return;
        }
        if self.host.count(name) == 0 && self.host.shows_all_names() {
            report(sites, span(function.node), "undeclared", name);
        } else if self.is_readable() {
            self.check_definition(name, sites);
        }
    }

    /// Checks that `cuda_sources` defines a function that `cpp_sources` only declares.
    fn check_definition(&self, name: &str, sites: &mut Sites) {
        let Some(&declared) = self.host.prototypes(name).first() else {
            return;
        };
        // A second mention may be an overload, or a definition that a macro makes.
        if declared.is_defined || self.host.count(name) != 1 {
            return;
        }
        let at = self.host.source.code.origin(&declared.span);
        let is_absent = self.device.count(name) == 0 && self.device.shows_all_names();
        if is_absent && !self.links_more() {
            report(sites, at, "undefined", name);
            return;
        }

        // An alias gives one type two spellings.
        if self.host.has_type_aliases() || self.device.has_type_aliases() {
            return;
        }
        let definitions = self.device.prototypes(name);
        let has_match = definitions
            .iter()
            .any(|defined| defined.parameters == declared.parameters);
        if !definitions.is_empty() && !has_match {
            report(sites, at, "signature", name);
        }
    }

    /// Whether the linker may be given a library or an object of the user's.
    fn links_more(&self) -> bool {
        match self.extension.strings("extra_ldflags") {
            StringList::Absent => false,
            StringList::Unreadable => true,
            StringList::Known(flags) => flags.iter().any(|flag| is_linker_input(flag.text)),
        }
    }

    fn check_use(&self, functions: &[Item], sites: &mut Sites) {
        let Some(first) = functions.first() else {
            return;
        };
        let module = self.extension.module;
        let contents = Contents::of(module.body);
        // A function may be stored or passed on, so any attribute of its name is a use.
        let mut attributes = contents
            .expressions
            .iter()
            .filter_map(|it| it.as_attribute_expr());
        let is_used = contents.calls(&["getattr"]).next().is_some()
            || attributes.any(|attribute| {
                functions
                    .iter()
                    .any(|function| function.text == attribute.attr.as_str())
            });
        // A file with no model may build the extension for other files to call.
        let has_model = module
            .functions
            .iter()
            .any(|function| function.definition.name.as_str() == "forward");
        if has_model && !is_used {
            let at = span(&*self.extension.call.func);
            report(sites, at, "never-called", first.text);
        }
    }
}

fn is_linker_input(flag: &str) -> bool {
    // Flags such as `-fopenmp` and `-O3` add none of the user's symbols.
    !flag.is_empty() && !flag.starts_with("-f") && !flag.starts_with("-O")
}

fn report(sites: &mut Sites, at: Span, problem: &str, name: &str) {
    sites
        .add(Kind::Extension, at)
        .with("problem", problem)
        .with("name", name);
}
