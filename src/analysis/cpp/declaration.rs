//! Declarations: types, variables and arrays, and the shared memory that a function sets aside.

use super::expression::Use;
use super::syntax::{Declarator, Node, Syntax};
use super::value::{self, Spread, Type, Value, source};
use super::walker::{Storage, Variable, Walker};
use crate::analysis::Kind;
use crate::target::Target;

impl<'a> Walker<'_, 'a, '_> {
    /// The type that a node such as `unsigned int` or `const float*` names.
    pub(super) fn type_of(&mut self, node: Node<'a>) -> Option<Type<'a>> {
        if node.kind() == "type_descriptor" {
            let declarator = Declarator::read(node.field("declarator"));
            return Some(self.type_of(node.field("type")?)?.behind(declarator.pointers.into()))
                .filter(|_| declarator.sizes.is_empty());
        }
        let written = self.text(node);
        if let Some(alias) = self.aliases.get(written) {
            return *alias;
        }
        if let Some(body) = self.unit.text.macros.get(written) {
            // A type that comes from a macro is there to be changed by a flag.
            return body
                .map(Type::named)
                .filter(|kind| kind.is_known() && !self.unit.source.contains(&format!("#ifndef {written}")));
        }
        let kind = Type::named(written);
        if !kind.is_known()
            && !matches!(node.kind(), "primitive_type" | "placeholder_type_specifier")
            && node.field("body").is_none()
        {
            self.undeclared(node, written.split('<').next().unwrap_or(written));
        }
        (written != "auto").then_some(kind)
    }

    pub(super) fn undeclared(&mut self, node: Node, name: &str) {
        if self.sites.wants(Kind::Name) && !self.unit.text.macros.contains_key(name) {
            self.emit(Kind::Name, node.start_byte()..node.start_byte() + name.len()).with("name", name);
        }
    }

    pub(super) fn alias(&mut self, node: Node<'a>) {
        let declarator = Declarator::read(node.field("declarator").or_else(|| node.field("name")));
        let kind =
            node.field("type").and_then(|kind| self.type_of(kind)).map(|kind| kind.behind(declarator.pointers.into()));
        if let Some(name) = declarator.name {
            let is_sure = declarator.sizes.is_empty()
                && declarator.parameters.is_none()
                && !self.unit.text.is_guarded(node.start_byte());
            self.aliases.insert(self.text(name), kind.filter(|_| is_sure));
        }
    }

    pub(super) fn enumeration(&mut self, node: Node<'a>) {
        for enumerator in node.field("body").into_iter().flat_map(Syntax::parts) {
            let constant = enumerator.field("value").and_then(|value| self.evaluate(value, Use::Read).constant);
            let name = enumerator.field("name").map_or("", |name| self.text(name));
            let value = Value { constant, spread: Spread::Uniform, key: value::key(name), ..Value::default() };
            self.define(Variable { name, value, storage: Storage::Global, ..Variable::default() });
        }
    }

    pub(super) fn parameter_name(&self, node: Node<'a>) -> Option<&'a str> {
        Some(self.text(Declarator::read(node.field("declarator")).name?))
    }

    pub(super) fn template_parameter(&mut self, node: Node<'a>) {
        match self.parameter_name(node) {
            Some(name) => {
                let value = Value { spread: Spread::Uniform, key: value::key(name), ..Value::default() };
                self.define(Variable { name, value, storage: Storage::Global, ..Variable::default() });
            }
            None => self
                .aliases
                .extend(node.named_child(0).map(|name| (self.text(name), None)).into_iter().collect::<Vec<_>>()),
        }
    }

    pub(super) fn parameter(&mut self, node: Node<'a>) {
        let declarator = Declarator::read(node.field("declarator"));
        let kind = node.field("type").and_then(|kind| self.type_of(kind));
        let Some(name) = declarator.name.map(|name| self.text(name)) else { return };
        let kind = kind.map(|kind| kind.behind(usize::from(declarator.pointers) + declarator.sizes.len()));
        let spread =
            if self.is_kernel() && !self.body.changed.contains(name) { Spread::Uniform } else { Spread::Unknown };
        let base = (declarator.pointers > 0).then_some(self.variables.len());
        let value = Value {
            kind,
            spread,
            base,
            key: value::key(name),
            sources: source::DATA | source::RUN_TIME,
            multiple: 1 << 20,
            ..Value::default()
        };
        let value = if base.is_some() { value } else { Value { multiple: 1, ..value } };
        self.define(Variable {
            name,
            span: node.byte_range(),
            value,
            storage: Storage::Parameter,
            ..Variable::default()
        });
    }

    pub(super) fn declaration(&mut self, node: Node<'a>) {
        let written = node.field("type").and_then(|kind| self.type_of(kind));
        node.field("type")
            .filter(|kind| kind.kind() == "enum_specifier")
            .into_iter()
            .for_each(|kind| self.enumeration(kind));
        // Alignment was blanked, and may stand before the node.
        let line = self.unit.source[..node.start_byte()].rfind(['\n', ';', '{']).map_or(0, |end| end + 1);
        let whole = &self.unit.source[line..node.end_byte()];
        let head =
            &self.unit.source[line..node.field("declarator").map_or(node.end_byte(), |first| first.start_byte())];
        for declarator in Declarator::all(node)
            .into_iter()
            .filter(|declarator| declarator.parameters.is_none() || self.body.function.is_some())
            .collect::<Vec<_>>()
        {
            let Some(at) = declarator.name else { continue };
            let name = self.text(at);
            let sizes = declarator.sizes.iter().map(|size| self.array_size(name, (*size)?)).collect::<Vec<_>>();
            let kind = written.map(|kind| kind.behind(usize::from(declarator.pointers) + sizes.len()));
            let initial = self.initial_value(&declarator, kind);
            let is_const = head.contains("const") && declarator.pointers == 0;
            let storage = self.storage(head, is_const && sizes.is_empty() && !initial.has(source::RUN_TIME));
            let mut value = Value { kind: if written.is_some() { kind } else { initial.kind }, ..initial };
            if !sizes.is_empty() || storage == Storage::Shared {
                let spread = if storage == Storage::Local { Spread::Unknown } else { Spread::Uniform };
                value = Value {
                    kind,
                    spread,
                    key: value::key(at.start_byte()),
                    base: Some(self.variables.len()),
                    multiple: 1 << 20,
                    ..Value::default()
                };
            } else if self.body.changed.contains(name)
                || storage != Storage::Local && !is_const
                || self.unit.text.is_guarded(at.start_byte())
            {
                let spread = if value.spread == Spread::Uniform && declarator.value.is_none() {
                    Spread::Unknown
                } else {
                    value.spread
                };
                value = Value {
                    kind: value.kind,
                    spread,
                    sources: value.sources | source::TOGGLE,
                    key: value::key(at.start_byte()),
                    ..Value::default()
                };
            }
            if !value.kind.is_none_or(|kind| kind.is_integer() || kind.name == "dim3") {
                value.constant = None;
            }
            let alignment = ["__align__(", "alignas(", "aligned("]
                .iter()
                .find_map(|word| whole.split_once(word)?.1.split(')').next()?.trim().parse().ok());
            let start = declarator.value.map(|value| self.text(value));
            let low_start = start.filter(|start| {
                matches!(start.trim_end_matches(['f', 'F']), "0" | "0." | "0.0" | "FLT_MIN")
                    || start.ends_with("<float>::min()")
            });
            let index = self.define(Variable {
                name,
                span: at.byte_range(),
                value,
                sizes,
                storage,
                alignment,
                low_start,
                ..Variable::default()
            });
            if storage == Storage::Shared {
                self.body.shared.push((index, node));
            } else if let Some(written) =
                declarator.value.filter(|_| storage == Storage::Local && self.sites.wants(Kind::Declaration))
            {
                let is_product = initial.kind.and_then(Type::bytes) == Some(4)
                    && initial.has(source::BLOCK_INDEX)
                    && initial.has(source::PRODUCT)
                    && self.text(written).contains('*');
                let (text, kinds) =
                    (self.text(written), [value.kind, initial.kind].map(|kind| kind.map(|kind| kind.to_string())));
                let [kind, value_kind] = kinds;
                let site = self
                    .emit(Kind::Declaration, written.byte_range())
                    .with("name", name)
                    .with("type", kind)
                    .with("value", text);
                site.with("value_type", value_kind).with("index_product", is_product);
            }
        }
    }

    fn storage(&self, head: &str, is_constant: bool) -> Storage {
        let is_global = self.body.function.is_none() && !self.unit.build.is_fragment;
        match self.unit.target {
            Target::Glsl if head.split_whitespace().any(|word| word == "shared") => Storage::Shared,
            _ if head.contains("__shared__") => Storage::Shared,
            _ if !is_global => Storage::Local,
            Target::Cuda
                if !is_constant
                    && !head.contains("__")
                    && !head.contains("constexpr")
                    && !head.contains(char::is_uppercase) =>
            {
                Storage::Host
            }
            _ => Storage::Global,
        }
    }

    fn initial_value(&mut self, declarator: &Declarator<'a>, kind: Option<Type>) -> Value<'a> {
        let is_dim3 = kind.is_some_and(|kind| kind.name == "dim3");
        // `dim3 block(X, Y)` also reads as the declaration of a function.
        if let Some(names) = declarator.parameters {
            let values: Vec<_> = names.parts().map(|name| self.name(name, Use::Read)).collect();
            return if is_dim3 { super::launch::dim3(&values) } else { Value::default() };
        }
        let Some(node) = declarator.value else {
            return Value { key: value::key(declarator.name.map(|name| name.start_byte())), ..Value::default() };
        };
        if !matches!(node.kind(), "argument_list" | "initializer_list") {
            let value = self.evaluate(node, if declarator.is_reference { Use::Address } else { Use::Read });
            self.escape(value);
            return if declarator.is_reference { Value::default() } else { value };
        }
        let values: Vec<_> = node.parts().map(|part| self.evaluate(part, Use::Read)).collect();
        values.iter().for_each(|value| self.escape(*value));
        if is_dim3 {
            super::launch::dim3(&values)
        } else {
            Value { spread: Spread::Unknown, ..Value::mixed("list", &values) }
        }
    }

    pub(super) fn escape(&mut self, value: Value) {
        value.base.into_iter().for_each(|base| self.variables[base].escapes = true);
    }

    fn array_size(&mut self, name: &str, size: Node<'a>) -> Option<i64> {
        let value = self.evaluate(size, Use::Read);
        if self.body.is_device && value.has(source::RUN_TIME) && !value.has(source::OPAQUE) {
            let text = self.text(size);
            self.emit(Kind::RuntimeArray, size.byte_range()).with("name", name).with("size", text);
        }
        value.constant
    }

    /// Reports the shared variables of the function just walked, now that their uses are known.
    pub(super) fn report_shared(&mut self) {
        let mut total = 0_i64;
        for (index, declaration) in std::mem::take(&mut self.body.shared) {
            let variable = self.variables[index].clone();
            let element = variable.value.kind.map(|kind| Type {
                pointers: kind.pointers.saturating_sub(variable.sizes.len().try_into().unwrap_or(0)),
                ..kind
            });
            let element_bytes = element.and_then(Type::bytes);
            let bytes = element_bytes
                .and_then(|bytes| variable.sizes.iter().try_fold(bytes, |product, size| product.checked_mul((*size)?)));
            // The compiler drops an array that is never used.
            let counted = bytes.filter(|_| variable.is_used || self.body.function.is_none());
            total = total.saturating_add(counted.unwrap_or(0));
            let is_initialized = Declarator::all(declaration).iter().any(|declarator| declarator.value.is_some());
            let clashes =
                self.text(declaration).contains("extern") && element.is_none() && self.has_several_instances();
            let row_bytes = variable
                .sizes
                .last()
                .copied()
                .flatten()
                .zip(element_bytes)
                .and_then(|(size, bytes)| size.checked_mul(bytes));
            let site = self
                .emit(Kind::SharedArray, variable.span)
                .with("name", variable.name)
                .with("rank", variable.sizes.len());
            site.with("element_bytes", element_bytes)
                .with("row_bytes", row_bytes)
                .with("bytes", bytes)
                .with("total_bytes", counted.map(|_| total));
            site.with("read_by_column", variable.is_read_by_column)
                .with("initialized", is_initialized)
                .with("clashes", clashes);
        }
    }

    fn has_several_instances(&self) -> bool {
        let Some(function) = self.body.function.filter(|function| function.template.is_some()) else { return false };
        let code = String::from_utf8_lossy(&self.unit.text.code);
        let opening = format!("{}<", function.name);
        let mut types = code
            .split(&opening)
            .skip(1)
            .filter_map(|rest| rest.split([',', '>']).next())
            .filter(|name| *name == "scalar_t" || Type::named(name).is_known());
        let first = types.next();
        first == Some("scalar_t") && code.contains("AT_DISPATCH_") || types.any(|other| Some(other) != first)
    }
}
