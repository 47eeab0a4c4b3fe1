//! Calls: barriers, casts, library functions whose results we know, and functions of the file.

use std::borrow::Cow;

use super::expression::Use;
use super::outline::{Function, Side};
use super::race::Event;
use super::survey::{BARRIERS, is_fence, is_wait};
use super::syntax::{Node, Syntax};
use super::types::{Type, without_template};
use super::value::{Memory, Spread, Value, source};
use super::walker::{Storage, Walker};
use super::{Extent, launch, torch};
use crate::analysis::Kind;
use crate::target::Target;

/// Functions of their arguments alone, named without `std::` and a trailing `f`.
const PURE: [&str; 30] = [
    "abs",
    "ceil",
    "clamp",
    "cos",
    "erf",
    "exp",
    "exp2",
    "fabs",
    "floor",
    "fma",
    "fmax",
    "fmin",
    "isinf",
    "isnan",
    "log",
    "log1p",
    "log2",
    "max",
    "min",
    "pow",
    "round",
    "rsqrt",
    "sin",
    "sqrt",
    "tanh",
    "__exp",
    "__log",
    "__float_as_int",
    "__float_as_uint",
    "__int_as_float",
];

/// What device code can never use.
const HOST_LIBRARY: [&str; 11] = [
    "throw",
    "rand",
    "srand",
    "fprintf",
    "exit",
    "cudaDeviceSynchronize",
    "std::rand",
    "std::cout",
    "std::cerr",
    "std::mt19937",
    "std::map",
];

/// The same, unless the build is torch's: these are constexpr in C++20, and torch lets device code call such functions.
const HOST_TEMPLATES: [&str; 3] = ["std::vector", "std::string", "std::sort"];

/// The names that `using namespace std` brings in and that CUDA does not have itself.
const STANDARD_NAMES: [&str; 5] = ["numeric_limits", "clamp", "vector", "sort", "cout"];

const THREAD_BLOCK: Type = Type {
    name: "thread_block",
    pointers: 0,
};

pub(super) struct Call<'a> {
    pub node: Node<'a>,
    pub callee: Node<'a>,
    /// Without template arguments.
    pub name: &'a str,
    pub template: &'a str,
    pub nodes: Vec<Node<'a>>,
    pub values: Vec<Value<'a>>,
}

impl<'a> Walker<'_, 'a, '_> {
    pub(super) fn call(&mut self, node: Node<'a>) -> Option<Value<'a>> {
        let callee = node.field("function")?.bare();
        let written = self
            .text(callee.field("field").unwrap_or(callee))
            .trim_start_matches("template ");
        let written = written.strip_prefix("::").unwrap_or(written);
        let (name, template) = written
            .strip_suffix('>')
            .and_then(|rest| rest.split_once('<'))
            .unwrap_or((written, ""));
        let nodes = node.arguments();
        let takes_cell = self.unit.target == Target::Glsl && name.starts_with("atomic");
        let usage = |position| {
            if takes_cell && position == 0 {
                Use::Address
            } else {
                Use::Read
            }
        };
        let values = nodes
            .iter()
            .enumerate()
            .map(|(position, node)| self.evaluate(*node, usage(position)))
            .collect();
        let call = Call {
            node,
            callee,
            name,
            template,
            nodes,
            values,
        };
        if let Some(configuration) = node.launch_configuration() {
            self.launch(&call, configuration);
            return None;
        }
        if callee.kind() == "field_expression" {
            return Some(self.method(&call, callee.field("argument")?));
        }
        match (name, &call.values[..]) {
            ("static_cast" | "reinterpret_cast" | "const_cast", [operand]) => {
                let kind = callee
                    .field("arguments")?
                    .named_child(0)
                    .and_then(|kind| self.type_of(kind));
                Some(self.cast(node, kind, operand))
            }
            (_, [operand]) if Type::named(name).is_known() => {
                Some(self.cast(node, Some(Type::named(name)), operand))
            }
            ("__ldg", [pointer]) => Some(self.element(node, pointer, &[], Use::Read)),
            ("dim3", sizes) => Some(launch::dim3(sizes)),
            _ => Some(self.named_call(&call)),
        }
    }

    /// A name as an alias or `using namespace std` completes it.
    pub(super) fn qualified<'n>(&self, name: &'n str) -> Cow<'n, str> {
        let aliased = name
            .split_once("::")
            .and_then(|(owner, rest)| Some((self.aliases.get(owner)??, rest)));
        if let Some((owner, rest)) = aliased {
            return format!("{owner}::{rest}").into();
        }
        let first = without_template(name);
        let is_standard = STANDARD_NAMES.contains(&first)
            || self.unit.target == Target::Cpu && matches!(name, "min" | "max");
        if is_standard
            && !self.is_defined(first)
            && self.unit.code.mentions(&["using namespace std"])
        {
            return format!("std::{name}").into();
        }
        name.into()
    }

    fn report_call(&mut self, call: &Call<'a>, name: &str) {
        if !self.sites.wants(Kind::Call) {
            return;
        }
        let is_defined = self.is_defined(name);
        let arguments: Vec<_> = call.nodes.iter().map(|node| self.text(*node)).collect();
        let arguments = arguments
            .into_iter()
            .map(|text| crate::text::one_line(&text[..text.floor_char_boundary(400)], 200));
        let known_type = |value: &Value| {
            value
                .kind
                .filter(|kind| kind.is_known())
                .map(|kind| kind.to_string())
        };
        self.emit(Kind::Call, call.callee.byte_range())
            .with("name", name)
            .with("count", call.nodes.len())
            .with_list("arguments", arguments)
            .with_list(
                "types",
                call.values
                    .iter()
                    .map(|value| known_type(value).unwrap_or_default()),
            )
            .with_list("values", call.values.iter().map(|value| value.constant))
            .with("template", call.template)
            .with("defined", is_defined);
    }

    /// An operator that is a call to a library function.
    pub(super) fn operator_call(&mut self, node: Node<'a>, name: &str) {
        let call = Call {
            node,
            callee: node,
            name: "",
            template: "",
            nodes: Vec::new(),
            values: Vec::new(),
        };
        self.report_call(&call, name);
    }

    /// Reports a name from the host's libraries in device code.
    pub(super) fn host_only(&mut self, node: Node, name: &str) {
        if !self.body.is_device || self.unit.target != Target::Cuda {
            return;
        }
        let name = self.qualified(name);
        let is_plain_build = !self.unit.is_torch && self.unit.build.flags.is_none();
        let is_host =
            HOST_LIBRARY.contains(&&*name) || is_plain_build && HOST_TEMPLATES.contains(&&*name);
        if is_host && !self.is_defined(&name) {
            self.problem(Kind::WrongSide, node, "host-function", &name);
        }
    }

    fn named_call(&mut self, call: &Call<'a>) -> Value<'a> {
        let (unit, name) = (self.unit, call.name);
        self.report_call(call, &self.qualified(name));
        if !self.is_defined(name) {
            self.undeclared(call.callee, name);
        }
        let bare = name.rsplit("::").next().unwrap_or(name);
        let is_torch = matches!(name.strip_suffix(bare), Some("torch::" | "at::"));
        if !is_torch
            && PURE
                .iter()
                .any(|pure| *pure == bare || Some(*pure) == bare.strip_suffix('f'))
            && !call.values.is_empty()
        {
            return pure(bare, &call.values);
        }
        let mut result = Value::vague(name, &call.values);
        let is_visible = |function: &&Function| !function.is_nested && self.lookup(name).is_none();
        let declared: Vec<_> = unit.outline.named(name).filter(is_visible).collect();
        let effects = self.effects(name, 0);
        let is_barrier = match &call.values[..] {
            [group] if bare == "sync" => group.kind.is_some_and(is_thread_block),
            _ => BARRIERS.contains(&name) && declared.is_empty() && unit.target != Target::Cpu,
        };
        if effects.returns_thread_index {
            result.spread = Spread::PerThread;
        }
        let is_atomic = bare.starts_with("atomic");
        match bare {
            _ if is_barrier || effects.has_barrier => self.barrier(call.node, name),
            _ if is_atomic => result.sources |= self.atomic(call),
            _ if is_fence(bare) => self.fence(),
            _ if bare.starts_with("cudaM") => self.memory_call(call),
            "aligned_alloc" => {
                result = result.aligned(call.values.first().and_then(|bytes| bytes.constant))
            }
            "_mm_malloc" => {
                result = result.aligned(call.values.last().and_then(|bytes| bytes.constant))
            }
            _ if bare.starts_with("_mm") => self.intrinsic(call),
            "malloc" | "calloc" if !self.body.is_device => result.memory = Some(Memory::Host),
            "this_thread_block" => result.kind = Some(THREAD_BLOCK),
            "make_float4" => result.kind = Some(Type::named("float4")),
            "__float2half" => result.kind = Some(Type::named("__half")),
            "parallel_for" | "parallel_reduce" if is_torch => {
                self.note_parallel(call.callee.byte_range())
            }
            _ if is_torch => {
                result.kind = torch::result_type(bare, call.values.get(1..).unwrap_or_default())
            }
            "printf" | "assert" => {}
            // Whatever we cannot see into may make threads wait.
            _ if effects.may_wait
                || is_wait(bare)
                || declared.is_empty() && !bare.starts_with("__") =>
            {
                self.body.flow.events.push(Event::Barrier);
            }
            _ => {}
        }
        if rounds_up(bare) {
            result.sources |= source::ROUNDED_UP;
        }
        if !is_atomic {
            self.follow_lock(call, effects);
            self.hand_over(call, &declared);
        }
        self.check_side(call, &declared);
        result
    }

    /// Forgets what a callee may change: memory behind pointers, and variables that a macro or a reference takes.
    fn hand_over(&mut self, call: &Call<'a>, declared: &[&Function<'a>]) {
        let takes_reference = |function: &&Function| {
            function
                .parameters
                .iter()
                .any(|node| self.text(*node).contains('&'))
        };
        let is_macro = self.unit.text.macros.contains_key(call.name)
            || call.name.starts_with(char::is_uppercase);
        let is_library =
            call.name.starts_with("cuda") || call.name.starts_with('_') || call.name == "printf";
        let may_assign = match declared {
            _ if self.unit.target == Target::Glsl => true,
            [] => is_macro || !is_library,
            _ => declared.iter().any(takes_reference),
        };
        for (node, value) in call.nodes.iter().zip(&call.values) {
            self.escape(value);
            let Some(variable) = self.variable(node.root()).filter(|_| may_assign) else {
                continue;
            };
            let is_whole = node.bare().kind() == "identifier";
            let variable = &mut self.variables[variable];
            variable.escapes |= variable.storage == Storage::Shared;
            if is_whole
                && variable.storage == Storage::Local
                && variable.sizes.is_empty()
                && !variable.value.has(source::CONST)
            {
                let Value { kind, key, .. } = variable.value;
                variable.value = Value {
                    kind,
                    key,
                    sources: source::OPAQUE,
                    ..Value::default()
                };
            }
        }
    }

    fn check_side(&mut self, call: &Call<'a>, declared: &[&Function<'a>]) {
        let unit = self.unit;
        if declared.is_empty() || !self.body.is_sound || unit.text.macros.contains_key(call.name) {
            return;
        }
        let is_on = |side| {
            unit.outline
                .named(call.name)
                .all(|function| function.side == side)
        };
        let is_whole_cuda = unit.target == Target::Cuda && unit.build.extent == Extent::Whole;
        if is_on(Side::Kernel) {
            self.problem(
                Kind::WrongSide,
                call.node,
                "kernel-without-launch",
                call.name,
            );
        } else if self.body.is_device && is_whole_cuda && is_on(Side::Host) {
            self.problem(Kind::WrongSide, call.node, "host-function", call.name);
        }
    }

    fn method(&mut self, call: &Call<'a>, object: Node<'a>) -> Value<'a> {
        const COUNT: u32 = source::DATA | source::RUN_TIME | source::ELEMENTS;
        let receiver = self.evaluate(object, Use::Address);
        self.report_call(call, &format!(".{}", call.name));
        self.hand_over(call, &[]);
        self.escape(&receiver);
        let result = Value::vague(self.text(call.node), &[receiver]);
        let owner = receiver
            .kind
            .filter(|kind| kind.pointers == 0)
            .map_or("", |kind| kind.name);
        let is_block = receiver.kind.is_some_and(is_thread_block);
        match call.name {
            "data_ptr" => self.data_pointer(call, object),
            name if matches!(owner, "torch::Tensor" | "at::Tensor" | "Tensor") => {
                match torch::result_type(name, &call.values) {
                    Some(kind) if kind.is_integer() => Value {
                        kind: Some(kind),
                        sources: COUNT,
                        ..result
                    },
                    kind => Value { kind, ..result },
                }
            }
            "size" if owner.starts_with("std::vector<") => Value {
                kind: Some(Type::named("size_t")),
                sources: COUNT,
                ..result
            },
            "data" if owner.starts_with("std::vector<") && !owner.contains(',') => Value {
                memory: Some(Memory::Host),
                ..result
            },
            "length" if self.unit.target == Target::Glsl => Value {
                sources: source::DATA | source::RUN_TIME,
                ..Value::uniform(result.key)
            },
            "thread_rank" if is_block => {
                Value::builtin("threadIdx", "x").map_or(result, |rank| Value { kind: None, ..rank })
            }
            "sync" if is_block => {
                self.barrier(call.node, self.text(call.callee));
                result
            }
            name => {
                if is_wait(name) {
                    self.body.contested.clear();
                }
                self.body.flow.events.push(Event::Barrier);
                result
            }
        }
    }
}

fn pure<'a>(name: &str, arguments: &[Value<'a>]) -> Value<'a> {
    let mut result = Value::mixed(name, arguments);
    let common = arguments[0]
        .kind
        .filter(|first| arguments.iter().all(|value| value.kind == Some(*first)));
    result.kind = match name {
        "min" | "max" => common,
        _ if PURE.contains(&name) => None,
        _ => Some(Type::named("float")),
    };
    let keeps_sign = name.contains("max") || name.contains("_as_");
    result.is_non_negative = ["abs", "exp", "sqrt"]
        .iter()
        .any(|part| name.contains(part))
        || keeps_sign && arguments.iter().any(|value| value.is_non_negative);
    match name {
        "min" => result.sources &= !(source::PRODUCT | source::ROUNDED_UP),
        "ceil" | "ceilf" => result.sources |= source::ROUNDED_UP,
        _ => {}
    }
    result
}

fn is_thread_block(kind: Type) -> bool {
    kind.name.ends_with(THREAD_BLOCK.name)
}

/// Whether a function's name is one that people give to a division that rounds up.
fn rounds_up(name: &str) -> bool {
    let letters = name
        .bytes()
        .filter(|byte| *byte != b'_')
        .map(|byte| byte.to_ascii_lowercase());
    ["cdiv", "ceildiv", "divceil", "divup", "idivup"]
        .iter()
        .any(|known| letters.clone().eq(known.bytes()))
}
