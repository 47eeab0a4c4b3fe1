//! Declarations: types, variables and arrays, and the shared memory that a function sets aside.

use super::expression::Use;
use super::outline::Function;
use super::survey::{is_zero, words};
use super::syntax::{Declarator, Node, Syntax};
use super::types::{Type, without_template};
use super::value::{self, Memory, Spread, Value, source};
use super::walker::{SharedVariable, Storage, Variable, Walker};
use super::{Extent, launch};
use crate::analysis::Kind;
use crate::target::Target;

/// What a declaration says of all its variables.
struct Specifiers<'a> {
    /// The text before the first declarator.
    head: &'a str,
    kind: Option<Type<'a>>,
    is_auto: bool,
    alignment: Option<i64>,
}

impl Specifiers<'_> {
    fn has(&self, qualifier: &str) -> bool {
        words(self.head).any(|word| word == qualifier)
    }
}

impl<'a> Walker<'_, 'a, '_> {
    /// The type that a node such as `unsigned int` or `const float*` names.
    pub(super) fn type_of(&mut self, node: Node<'a>) -> Option<Type<'a>> {
        if node.kind() == "type_descriptor" {
            let declarator = Declarator::of(node);
            let kind = self.type_of(node.field("type")?)?;
            return declarator
                .sizes
                .is_empty()
                .then(|| kind.behind(declarator.pointers.into()));
        }
        let written = self.text(node);
        let kind = self.resolve(written)?;
        let is_name = matches!(
            node.kind(),
            "type_identifier" | "qualified_identifier" | "template_type"
        );
        if is_name && !kind.is_known() && kind.name == written {
            self.undeclared(node, written);
        }
        Some(kind)
    }

    /// The type that a name stands for.
    pub(super) fn resolve(&self, name: &'a str) -> Option<Type<'a>> {
        if let Some(alias) = self.aliases.get(name) {
            return alias;
        }
        match self.unit.text.macros.get(name) {
            // A default is there to be changed by a flag.
            Some(_) if self.unit.text.defaults.contains(name) => None,
            Some(body) => body.map(Type::named).filter(|kind| kind.is_known()),
            None => (name != "auto").then(|| Type::named(name)),
        }
    }

    /// Reports a name that the file uses and does not declare.
    pub(super) fn undeclared(&mut self, node: Node, written: &str) {
        let name = without_template(written);
        if self.unit.text.macros.contains_key(name) {
            return;
        }
        self.host_only(node, name);
        let is_plain_word =
            name.starts_with(|c: char| c.is_lowercase() || c == '_') && !name.contains("::");
        if self.sites.wants(Kind::Name) && !is_plain_word {
            let is_guarded = self.unit.text.is_guarded(node.start_byte());
            let is_first =
                !self.seen.contains(name) && (is_guarded || self.seen.insert(name.to_owned()));
            let at = node.start_byte()..node.end_byte().min(node.start_byte() + name.len());
            self.emit(Kind::Name, at)
                .with("name", name)
                .with("first", is_first);
        }
    }

    /// Reports a name that is some function's variable, and is not in scope here.
    pub(super) fn check_scope(&mut self, node: Node, name: &'a str) {
        let unit = self.unit;
        // `PYBIND11_MODULE(name, m) {...}` reads as a function with no return type.
        let is_plain =
            |function: &Function| !function.is_nested && function.node.field("type").is_some();
        let is_plain_function = self.body.function.is_some_and(is_plain) && self.body.is_sound;
        let is_all_in_sight = !unit.is_opaque
            && !unit.has_parse_error
            && !unit.text.has_untaken_branch
            && !self.body.survey.hides_declarations
            && !unit.code.mentions(&["using namespace"]);

        if is_plain_function
            && is_all_in_sight
            && unit.target != Target::Glsl
            && !self.is_defined(name)
            && unit.outline.has_variable(name)
        {
            self.problem(Kind::UndefinedName, node, "never", name);
            // Later uses are the same fault.
            self.define(Variable {
                name,
                value: self.opaque(node),
                storage: Storage::Reference,
                ..Variable::default()
            });
        }
    }

    pub(super) fn alias(&mut self, node: Node<'a>) {
        let declarator = Declarator::read(node.field("declarator").or_else(|| node.field("name")));
        let kind = node.field("type").and_then(|kind| self.type_of(kind));
        let Some(name) = declarator.name.map(|name| self.text(name)) else {
            return;
        };
        let is_plain = declarator.sizes.is_empty() && declarator.parameters.is_none();
        let kind = kind.filter(|_| is_plain && !self.unit.text.is_guarded(node.start_byte()));
        let kind = kind.map(|kind| kind.behind(declarator.pointers.into()));
        // Classes and namespaces may each give one name a meaning of their own.
        let is_ambiguous = self.body.function.is_none()
            && self
                .aliases
                .get(name)
                .is_some_and(|earlier| earlier != kind);
        self.aliases.insert(name, kind.filter(|_| !is_ambiguous));
    }

    pub(super) fn enumeration(&mut self, node: Node<'a>) {
        for enumerator in node.field("body").into_iter().flat_map(Syntax::parts) {
            let constant = enumerator
                .field("value")
                .and_then(|value| self.evaluate(value, Use::Read).constant);
            let name = enumerator.field("name").map_or("", |name| self.text(name));
            self.constant(name, constant);
        }
    }

    fn constant(&mut self, name: &'a str, constant: Option<i64>) {
        let value = Value {
            constant,
            ..Value::uniform(name)
        };
        self.define(Variable {
            name,
            value,
            storage: Storage::Global,
            ..Variable::default()
        });
    }

    pub(super) fn parameter_name(&self, node: Node<'a>) -> Option<&'a str> {
        Some(self.text(Declarator::of(node).name?))
    }

    pub(super) fn template_parameter(&mut self, node: Node<'a>) {
        if let Some(name) = self.parameter_name(node) {
            self.constant(name, None);
        } else if let Some(name) = node.named_child(0) {
            self.aliases.insert(self.text(name), None);
        }
    }

    pub(super) fn parameter(&mut self, node: Node<'a>) -> Option<usize> {
        let declarator = Declarator::of(node);
        let kind = node.field("type").and_then(|kind| self.type_of(kind));
        let name = self.text(declarator.name?);
        let is_fixed = !self.body.survey.changed.contains(name);
        let mut value = Value {
            kind: kind
                .map(|kind| kind.behind(usize::from(declarator.pointers) + declarator.sizes.len())),
            spread: if self.is_kernel() && is_fixed {
                Spread::Uniform
            } else {
                Spread::Unknown
            },
            key: value::key(name),
            sources: source::DATA | source::RUN_TIME,
            ..Value::default()
        };
        if declarator.pointers > 0 {
            value = value.start_of(self.variables.len());
        }
        Some(self.define(Variable {
            name,
            span: node.byte_range(),
            value,
            storage: Storage::Parameter,
            ..Variable::default()
        }))
    }

    /// A parameter of a lambda, or the variable of a loop over a range.
    pub(super) fn inner_parameter(&mut self, node: Node<'a>) {
        if let Some(index) = self.parameter(node) {
            let variable = &mut self.variables[index];
            (variable.value.spread, variable.storage) = (Spread::Unknown, Storage::Reference);
        }
    }

    pub(super) fn declaration(&mut self, node: Node<'a>) {
        // A damaged declaration at the top level may span a whole class.
        let is_readable = self.body.function.is_some() || !node.has_error();
        let Some(written) = node.field("type").filter(|_| is_readable) else {
            return;
        };
        if written.kind() == "enum_specifier" {
            self.enumeration(written);
        }
        // Qualifiers that were blanked may stand before the node.
        let source = self.unit.source;
        let start = self.unit.text.qualifiers_start(node.start_byte());
        let alignment = |word: &&str| {
            source[start..node.end_byte()]
                .split_once(word)?
                .1
                .split(')')
                .next()?
                .trim()
                .parse()
                .ok()
        };
        let specifiers = Specifiers {
            head: &source[start
                ..node
                    .field("declarator")
                    .map_or(node.end_byte(), |first| first.start_byte())],
            kind: self.type_of(written),
            is_auto: written.kind() == "placeholder_type_specifier",
            alignment: ["__align__(", "alignas(", "aligned("]
                .iter()
                .find_map(alignment),
        };
        for declarator in Declarator::all(node) {
            let is_prototype = declarator.parameters.is_some() && self.body.function.is_none();
            if let Some(at) = declarator.name.filter(|_| !is_prototype) {
                self.declare(node, &specifiers, &declarator, at);
            }
        }
    }

    fn declare(
        &mut self,
        node: Node<'a>,
        specifiers: &Specifiers<'a>,
        declarator: &Declarator<'a>,
        at: Node<'a>,
    ) {
        let name = self.text(at);
        let sizes = self.array_sizes(name, declarator);
        let kind = specifiers
            .kind
            .map(|kind| kind.behind(usize::from(declarator.pointers) + sizes.len()));
        let initial = self.initial_value(declarator, kind);
        let is_const =
            (specifiers.has("const") || specifiers.has("constexpr")) && declarator.pointers == 0;
        let storage = match self.storage(
            specifiers,
            is_const && sizes.is_empty() && !initial.has(source::RUN_TIME),
        ) {
            Storage::Local if declarator.is_reference => Storage::Reference,
            storage => storage,
        };
        let kind = if specifiers.is_auto {
            initial.kind
        } else {
            kind
        };
        let is_variable =
            self.body.survey.changed.contains(name) || storage != Storage::Local && !is_const;
        let sources = initial.sources & !source::CONST | if is_const { source::CONST } else { 0 };
        let own = Value {
            kind,
            ..Value::uniform(at.start_byte())
        };
        let is_device_global =
            specifiers.has("__device__") && !is_const && declarator.pointers == 0;
        let mut value = if !sizes.is_empty() || storage == Storage::Shared || is_device_global {
            let spread = if storage == Storage::Local {
                Spread::Unknown
            } else {
                Spread::Uniform
            };
            Value {
                spread,
                alignment: specifiers.alignment,
                ..own
            }
            .start_of(self.variables.len())
        } else if is_variable
            || self.unit.text.is_guarded(at.start_byte()) && initial.constant.is_some()
        {
            let memory = initial.memory.filter(|_| storage == Storage::Local);
            let sources = sources | source::TOGGLE;
            Value {
                spread: initial.spread,
                sources,
                step: initial.step,
                largest: initial.largest,
                memory,
                ..own
            }
        } else {
            let constant = initial
                .constant
                .filter(|_| kind.is_none_or(|kind| kind.is_integer() || kind.name == "dim3"));

            Value {
                kind,
                constant,
                sources,
                ..initial
            }
        };
        if initial.has(source::TENSOR) && self.is_launched(name) {
            value.memory = Some(Memory::Device);
        }
        let is_low = |start: &&str| {
            is_zero(start) || *start == "FLT_MIN" || start.ends_with("<float>::min()")
        };
        let low_start = declarator
            .value
            .map(|value| self.text(value))
            .filter(is_low);
        let span = at.byte_range();
        let index = self.define(Variable {
            name,
            span,
            value,
            sizes,
            storage,
            low_start,
            ..Variable::default()
        });
        match (storage, declarator.value) {
            (Storage::Shared, initializer) => {
                let (is_initialized, is_conditional) = (
                    initializer.is_some() && !node.has_error(),
                    self.is_in_branch(),
                );
                self.body.shared.push(SharedVariable {
                    index,
                    declaration: node,
                    is_initialized,
                    is_conditional,
                });
            }
            (Storage::Local, Some(initializer)) => self.report_local(index, initializer, &initial),
            _ => {}
        }
    }

    fn report_local(&mut self, index: usize, initializer: Node<'a>, initial: &Value) {
        if !self.sites.wants(Kind::Declaration) {
            return;
        }
        let mut multiplies = false;
        if initial.kind.and_then(Type::bytes) == Some(4)
            && initial.has(source::BLOCK_INDEX)
            && !initial.has(source::LOAD | source::REMAINDER | source::QUOTIENT)
        {
            initializer.each(&mut |node| {
                multiplies |= node.kind() == "binary_expression" && node.operator() == "*"
            });
        }
        let Variable {
            name,
            value: Value { kind, .. },
            ..
        } = self.variables[index];
        let (text, is_checked) = (
            self.text(initializer),
            self.body
                .code
                .mentions(&["INT_MAX", "INT32_MAX", "limits<int"]),
        );
        self.emit(Kind::Declaration, initializer.byte_range())
            .with("name", name)
            .with("type", kind.map(|kind| kind.to_string()))
            .with("value", text)
            .with("value_type", initial.kind.map(|kind| kind.to_string()))
            .with("index_product", multiplies)
            .with("size_checked", is_checked);
    }

    fn storage(&self, specifiers: &Specifiers, is_constant: bool) -> Storage {
        let is_global = self.body.function.is_none() && self.unit.build.extent != Extent::Fragment;
        // A word such as `__constant__` may put it on the device, and so may a macro.
        let is_annotated =
            specifiers.head.contains("__") || specifiers.head.contains(char::is_uppercase);
        match self.unit.target {
            Target::Glsl if specifiers.has("shared") => Storage::Shared,
            _ if specifiers.has("__shared__") => Storage::Shared,
            _ if !is_global => Storage::Local,
            Target::Cuda if !is_constant && !is_annotated && !specifiers.has("constexpr") => {
                Storage::Host
            }
            _ => Storage::Global,
        }
    }

    fn initial_value(&mut self, declarator: &Declarator<'a>, kind: Option<Type>) -> Value<'a> {
        let values: Vec<_> = match (declarator.parameters, declarator.value) {
            // `dim3 block(X, Y)` also reads as the declaration of a function.
            (Some(names), _) => names
                .parts()
                .map(|name| self.name(name, Use::Read))
                .collect(),
            (None, None) => {
                return Value {
                    key: value::key(declarator.name.map(|name| name.id())),
                    ..Value::default()
                };
            }
            (None, Some(list)) if matches!(list.kind(), "argument_list" | "initializer_list") => {
                list.parts()
                    .map(|part| self.evaluate(part, Use::Read))
                    .collect()
            }
            (None, Some(node)) => {
                let value = self.evaluate(
                    node,
                    if declarator.is_reference {
                        Use::Address
                    } else {
                        Use::Read
                    },
                );
                self.escape(&value);
                return if declarator.is_reference {
                    Value::default()
                } else {
                    value
                };
            }
        };
        for value in &values {
            self.escape(value);
        }
        match (kind, &values[..]) {
            (Some(kind), _) if kind.name == "dim3" => launch::dim3(&values),
            (Some(kind), [only]) if kind.is_integer() => *only,
            _ => Value {
                spread: Spread::Unknown,
                ..Value::mixed("list", &values)
            },
        }
    }

    pub(super) fn escape(&mut self, value: &Value) {
        if let Some(base) = value.base {
            self.variables[base].escapes = true;
        }
    }

    fn array_sizes(&mut self, name: &str, declarator: &Declarator<'a>) -> Vec<Option<i64>> {
        let mut sizes: Vec<_> = declarator
            .sizes
            .iter()
            .map(|size| self.array_size(name, (*size)?))
            .collect();
        // In `table[] = {...}`, the entries give the size, unless a macro or an `#if` stands for some of them.
        if let ([None], Some(list)) = (&declarator.sizes[..], declarator.value) {
            let is_plain = |entry: Node| {
                matches!(
                    entry.kind(),
                    "number_literal" | "binary_expression" | "unary_expression"
                )
            };
            let is_countable = list.kind() == "initializer_list"
                && list.parts().all(is_plain)
                && !self.text(list).contains('#');
            sizes[0] = i64::try_from(list.named_child_count())
                .ok()
                .filter(|_| is_countable);
        }
        sizes
    }

    fn array_size(&mut self, name: &str, size: Node<'a>) -> Option<i64> {
        let value = self.evaluate(size, Use::Read);
        let is_plain_variable = self
            .variable(size)
            .is_some_and(|index| self.variables[index].storage == Storage::Local)
            && !value.has(source::CONST);
        let is_run_time = value.has(source::RUN_TIME) || is_plain_variable;
        if self.body.is_device && is_run_time && !value.has(source::OPAQUE) {
            let text = self.text(size);
            self.emit(Kind::RuntimeArray, size.byte_range())
                .with("name", name)
                .with("size", text);
        }
        value.constant
    }

    /// Reports the shared variables of the function just walked, or of the file, now that their uses are known.
    pub(super) fn report_shared(&mut self) {
        let mut total = 0_i64;
        for SharedVariable {
            index,
            declaration,
            is_initialized,
            is_conditional,
        } in std::mem::take(&mut self.body.shared)
        {
            let variable = self.variables[index].clone();
            let element = variable.value.kind.and_then(|kind| {
                variable
                    .sizes
                    .iter()
                    .try_fold(kind, |kind, _| kind.pointee())
            });
            let element_bytes = element.and_then(Type::bytes);
            let times_element = |count: Option<i64>| count?.checked_mul(element_bytes?);
            let bytes = times_element(
                variable
                    .sizes
                    .iter()
                    .try_fold(1_i64, |product, size| product.checked_mul((*size)?)),
            );
            // The compiler drops an array that is never used.
            let is_global = self.body.function.is_none();
            let so_far = bytes
                .filter(|_| variable.is_used || is_global)
                .map(|bytes| total.saturating_add(bytes));
            // A branch may be compiled away, and each CUDA kernel pays only for the globals that it uses.
            let is_apart = is_conditional || is_global && self.unit.target == Target::Cuda;
            total = so_far.filter(|_| !is_apart).unwrap_or(total);
            let is_extern = words(self.text(declaration)).any(|word| word == "extern");
            let clashes = is_extern && element.is_none() && self.has_several_instances();
            if is_initialized
                && self.unit.target == Target::Glsl
                && !self.text(declaration).contains("{}")
            {
                self.emit(Kind::IllegalStore, variable.span.clone())
                    .with("problem", "initializer")
                    .with("name", variable.name);
            }
            self.emit(Kind::SharedArray, variable.span)
                .with("name", variable.name)
                .with("rank", variable.sizes.len())
                .with("element_bytes", element_bytes)
                .with(
                    "row_bytes",
                    times_element(variable.sizes.last().copied().flatten()),
                )
                .with(
                    "lane_bytes",
                    times_element(variable.lane_step.and_then(i64::checked_abs)),
                )
                .with("bytes", bytes)
                .with("total_bytes", so_far)
                .with("read_by_column", variable.is_read_by_column)
                .with("initialized", is_initialized)
                .with("clashes", clashes);
        }
    }

    /// Whether the current function is a template of one type that the file uses with several.
    fn has_several_instances(&self) -> bool {
        let Some(function) = self.body.function else {
            return false;
        };
        let parameters = function.template.into_iter().flat_map(Syntax::parts);
        if parameters
            .filter(|parameter| parameter.kind().contains("type_parameter"))
            .count()
            != 1
        {
            return false;
        }
        let mut types = self
            .unit
            .outline
            .instances(function.name)
            .iter()
            .map(|name| Type::named(name));
        let first = types.clone().find(|kind| kind.is_known());
        let is_dispatched = self
            .unit
            .code
            .mentions(&["AT_DISPATCH_FLOATING", "AT_DISPATCH_ALL"]);
        types.any(|kind| {
            if kind.is_known() {
                Some(kind) != first
            } else {
                kind.name == "scalar_t" && is_dispatched
            }
        })
    }
}
