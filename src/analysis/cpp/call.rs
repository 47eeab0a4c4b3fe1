//! Calls: barriers, casts, library functions whose results we know, and functions of the file.

use super::expression::Use;
use super::outline::Side;
use super::race::Event;
use super::syntax::{Node, Syntax};
use super::value::{Spread, Type, Value, source};
use super::walker::{Storage, Walker};
use crate::analysis::Kind;

const BARRIERS: [&str; 5] =
    ["__syncthreads", "__syncthreads_or", "__syncthreads_and", "__syncthreads_count", "barrier"];

/// Functions of their arguments alone, named without `std::` and a trailing `f`.
const PURE: &str =
    "abs ceil clamp exp fabs floor fma fmax fmin log max min pow rsqrt sqrt tanh __exp __float_as_int __ldg";

pub(super) struct Call<'a> {
    pub node: Node<'a>,
    /// Without template arguments.
    pub name: &'a str,
    pub template: &'a str,
    pub nodes: Vec<Node<'a>>,
    pub values: Vec<Value<'a>>,
}

impl<'a> Walker<'_, 'a, '_> {
    pub(super) fn call(&mut self, node: Node<'a>) -> Option<Value<'a>> {
        let callee = node.field("function")?;
        let nodes: Vec<_> = node.field("arguments")?.parts().collect();
        let values: Vec<_> = nodes.iter().map(|argument| self.evaluate(*argument, Use::Read)).collect();
        let written = self.text(callee.field("field").unwrap_or(callee));
        let (name, template) = match written.strip_suffix('>').and_then(|written| written.split_once('<')) {
            Some((name, template)) => (name.trim_start_matches("template "), template),
            None => (written, ""),
        };
        let call = Call { node, name, template, nodes, values };
        if let Some(configuration) = node.parts().find(|part| part.kind() == "kernel_call_syntax") {
            self.launch(&call, configuration);
            return None;
        }
        if callee.kind() == "field_expression" {
            return self.method(&call, callee.field("argument")?);
        }
        let converted = match name {
            "static_cast" | "reinterpret_cast" | "const_cast" => {
                Some(callee.field("arguments")?.named_child(0).and_then(|kind| self.type_of(kind)))
            }
            _ => Some(Some(Type::named(name))).filter(|_| Type::named(name).is_known()),
        };
        if let (Some(kind), [operand]) = (converted, &call.values[..]) {
            return Some(self.cast(node, kind, *operand));
        }
        if name == "dim3" {
            return Some(super::launch::dim3(&call.values));
        }
        self.plain_call(&call, name);
        call.values.iter().for_each(|value| self.escape(*value));
        Some(self.named_call(&call))
    }

    fn plain_call(&mut self, call: &Call<'a>, name: &str) {
        if !self.sites.wants(Kind::Call) {
            return;
        }
        let unit = self.unit;
        let is_defined = unit.outline.named(name).next().is_some()
            || unit.text.macros.contains_key(name)
            || self.lookup(name).is_some();
        let is_enabled = self.body.function.is_some_and(|function| {
            let before = &unit.source[..function.name_span.start];
            before
                .rsplit(['}', ';'])
                .next()
                .is_some_and(|head| head.contains("target") || function.side == Side::Either)
        }) || unit.text.directives.iter().any(|(words, _)| words.contains(" target"));
        let arguments: Vec<_> = call.nodes.iter().map(|node| crate::text::one_line(self.text(*node), 200)).collect();
        let types: Vec<_> = call
            .values
            .iter()
            .map(|value| value.kind.filter(|kind| kind.is_known()).map(|kind| kind.to_string()).unwrap_or_default())
            .collect();
        let values: Vec<_> = call.values.iter().map(|value| value.constant).collect();
        let at = call.node.field("function").unwrap_or(call.node);
        let site = self
            .emit(Kind::Call, at.byte_range())
            .with("name", name)
            .with("count", arguments.len())
            .with("arguments", arguments);
        site.with("types", types)
            .with("values", values)
            .with("template", call.template)
            .with("defined", is_defined)
            .with("enabled", is_enabled);
    }

    fn named_call(&mut self, call: &Call<'a>) -> Value<'a> {
        let (unit, name) = (self.unit, call.name);
        let mut result = Value::mixed(name, &call.values);
        let bare = name.rsplit("::").next().unwrap_or(name);
        if PURE.split(' ').any(|pure| pure == bare || Some(pure) == bare.strip_suffix('f')) && !call.values.is_empty() {
            let mut kinds = call.values.iter().map(|value| value.kind);
            result.kind = if bare.ends_with('f') {
                Some(Type::named("float"))
            } else {
                kinds.next().flatten().filter(|first| bare.starts_with('m') && kinds.all(|kind| kind == Some(*first)))
            };
            result.is_non_negative = bare.contains("abs")
                || bare.contains("exp")
                || bare.contains("sqrt")
                || (bare.contains("max") || bare.contains("_as_"))
                    && call.values.iter().any(|value| value.is_non_negative);
            result.sources &= if bare == "min" { !source::PRODUCT } else { u16::MAX };
            return result;
        }
        result = Value { spread: Spread::Unknown, thread_key: 0, sources: result.sources | source::OPAQUE, ..result };
        let declared = unit
            .outline
            .named(name)
            .filter(|function| !function.is_nested && self.lookup(name).is_none())
            .collect::<Vec<_>>();
        match bare {
            _ if BARRIERS.contains(&name) && declared.is_empty() && unit.target != crate::target::Target::Cpu => {
                self.barrier(call.node, name)
            }
            _ if self.holds_barrier(name, 0) => self.barrier(call.node, name),
            _ if bare.starts_with("atomic") => self.atomic(call),
            _ if bare.starts_with("__threadfence") || bare.contains("emoryBarrier") => self.fence(),
            _ if bare.starts_with("cudaM") => self.memory_call(call),
            _ if bare.starts_with("_mm") => self.aligned_intrinsic(call),
            "malloc" | "calloc" if !self.body.is_device => result.memory = Some("host"),
            // Anything else that we cannot see into may synchronise.
            _ if declared.is_empty() && !bare.starts_with("__") && !matches!(bare, "printf" | "assert")
                || bare.contains("sync")
                || bare.contains("wait") =>
            {
                self.body.events.push(Event::Barrier)
            }
            _ => {}
        }
        if self.unit.text.macros.contains_key(name) || !declared.is_empty() || bare.starts_with(char::is_uppercase) {
            // A reference parameter or a macro may change a variable.
            for index in call.nodes.iter().filter_map(|node| self.variable(*node)).collect::<Vec<_>>() {
                let is_by_value = !declared.is_empty()
                    && declared.iter().all(|function| {
                        !function.parameters.iter().any(|parameter| self.text(*parameter).contains('&'))
                    });
                let variable = &mut self.variables[index];
                if !is_by_value && variable.storage == Storage::Local && variable.sizes.is_empty() {
                    variable.value = Value {
                        kind: variable.value.kind,
                        key: variable.value.key,
                        sources: source::OPAQUE,
                        ..Value::default()
                    };
                }
            }
        }
        if !declared.is_empty() && self.body.is_sound && !unit.text.macros.contains_key(name) {
            if declared.iter().all(|function| function.side == Side::Kernel) {
                self.problem(Kind::WrongSide, call.node, "kernel-without-launch", name);
            } else if self.body.is_device
                && unit.target == crate::target::Target::Cuda
                && !unit.build.is_partial
                && unit.outline.named(name).all(|function| function.side == Side::Host)
            {
                self.problem(Kind::WrongSide, call.node, "host-function", name);
            }
        }
        result
    }

    fn holds_barrier(&mut self, name: &'a str, depth: usize) -> bool {
        if let Some(known) = self.synchronizes.get(name) {
            return *known;
        }
        self.synchronizes.insert(name, false);
        let unit = self.unit;
        let bodies: Vec<_> = unit
            .outline
            .named(name)
            .filter(|function| function.side != Side::Kernel && depth < 32)
            .filter_map(|function| function.body)
            .collect();
        let holds = !bodies.is_empty()
            && bodies.into_iter().all(|body| {
                let mut callees = Vec::new();
                body.each(&mut |node| {
                    callees
                        .extend(node.field("function").map(|callee| self.text(callee.field("name").unwrap_or(callee))))
                });
                callees.into_iter().any(|callee| BARRIERS.contains(&callee) || self.holds_barrier(callee, depth + 1))
            });
        self.synchronizes.insert(name, holds);
        holds
    }

    fn method(&mut self, call: &Call<'a>, object: Node<'a>) -> Option<Value<'a>> {
        let receiver = self.evaluate(object, Use::Address);
        self.plain_call(call, &format!(".{}", call.name));
        call.values.iter().for_each(|value| self.escape(*value));
        let mut result = Value { spread: Spread::Unknown, ..Value::mixed(call.name, &[receiver]) };
        result.sources |= source::OPAQUE;
        let is_tensor = receiver.kind.is_some_and(|kind| kind.name.ends_with("Tensor"));
        match call.name {
            "numel" | "size" | "stride" | "dim" if is_tensor => {
                (result.kind, result.sources) = (Some(Type::named("long")), source::DATA | source::RUN_TIME)
            }
            "data_ptr" => {
                result.kind = Some(Type::named(call.template).behind(1)).filter(|kind| kind.is_known());
                self.data_pointer(call, object, &mut result);
            }
            _ => self.body.events.push(Event::Barrier),
        }
        Some(result)
    }

    fn data_pointer(&mut self, call: &Call<'a>, object: Node<'a>, pointer: &mut Value) {
        let name = self.text(object);
        let Some(function) = self
            .body
            .function
            .filter(|_| self.variable(object).is_some_and(|index| self.variables[index].storage == Storage::Parameter))
        else {
            return;
        };
        if self.mentions(
            None,
            &[
                &format!("{name}.is_cuda()"),
                &format!("{name}.device().is_cuda()"),
                &format!("CHECK_CUDA({name})"),
                &format!("CHECK_INPUT({name})"),
            ],
        ) && self.mentions(None, &["<<<"])
            && !self.mentions(None, &["cpu", "CPU", "if (", "if("])
        {
            pointer.memory = Some("device");
        }
        let code = &self.unit.text.code;
        let is_wrapped = memchr::memmem::find_iter(code, format!("{}(", function.name).as_bytes()).count()
            > self.unit.outline.named(function.name).count();
        if !self.mentions(is_wrapped.then_some(0..code.len()), &["contiguous", "CONTIGUOUS", "CHECK_INPUT", "stride"])
            && !self.unit.build.is_made_contiguous
        {
            let is_strided = self.unit.build.strided.contains(&function.name);
            self.emit(Kind::DataPointer, call.node.byte_range()).with("name", name).with("strided", is_strided);
        }
    }
}
