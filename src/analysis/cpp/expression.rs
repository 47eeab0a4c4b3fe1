//! Expressions other than calls: their types and values, and each read or write of memory.

use super::syntax::{self, Node, Syntax};
use super::value::{self, Spread, Type, Value, source};
use super::walker::{Storage, Walker};
use crate::analysis::Kind;
use crate::target::Target;

/// What is done with the place that an expression names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    Read,
    Write,
    Update,
    Address,
}

impl<'a> Walker<'_, 'a, '_> {
    pub(super) fn evaluate(&mut self, node: Node<'a>, usage: Use) -> Value<'a> {
        self.try_evaluate(node.bare(), usage).unwrap_or_else(|| self.opaque(node))
    }

    pub(super) fn opaque(&self, node: Node) -> Value<'a> {
        Value { key: value::key(self.text(node)), sources: source::OPAQUE, ..Value::default() }
    }

    fn try_evaluate(&mut self, node: Node<'a>, usage: Use) -> Option<Value<'a>> {
        let operator = node.field("operator").map_or("", |operator| operator.kind());
        Some(match node.kind() {
            "number_literal" => self.number(self.text(node)),
            "true" | "false" => Value::integer(Type::named("bool"), (node.kind() == "true").into()),
            "identifier" | "qualified_identifier" => self.name(node, usage),
            "field_expression" => self.member(node, usage)?,
            "subscript_expression" => self.subscript(node, usage)?,
            "call_expression" => self.call(node)?,
            "assignment_expression" => self.assign(node, node.field("left")?, operator, node.field("right")),
            "update_expression" => self.assign(node, node.field("argument")?, "+=", None),
            "binary_expression" => {
                let (left, right) = (node.field("left")?, node.field("right")?);
                let (a, b) = (self.evaluate(left, Use::Read), self.evaluate(right, Use::Read));
                self.operator(node, operator, [(left, a), (right, b)]);
                a.binary(operator, b)
            }
            "unary_expression" => {
                let operand = self.evaluate(node.field("argument")?, Use::Read);
                if operator == "-" {
                    Value::integer(Type::INT, 0).binary("-", operand)
                } else {
                    Value::mixed(operator, &[operand])
                }
            }
            "pointer_expression" if operator == "&" => {
                let place = self.evaluate(node.field("argument")?, Use::Address);
                Value { kind: place.kind.map(|kind| kind.behind(1)), constant: None, ..place }
            }
            "pointer_expression" => {
                let pointer = self.evaluate(node.field("argument")?, Use::Read);
                self.element(node, pointer, &[], usage)
            }
            "cast_expression" => {
                let (kind, operand) =
                    (self.type_of(node.field("type")?), self.evaluate(node.field("value")?, Use::Read));
                self.cast(node, kind, operand)
            }
            "conditional_expression" => {
                let parts: Vec<_> = node.parts().map(|part| self.evaluate(part, Use::Read)).collect();
                parts.iter().for_each(|part| self.escape(*part));
                let [test, a, b] = parts[..] else { return None };
                let chosen = test.constant.and_then(|test| if test == 0 { b.constant } else { a.constant });
                Value { kind: a.kind.filter(|_| a.kind == b.kind), constant: chosen, ..Value::mixed("?", &parts) }
            }
            "sizeof_expression" => {
                let written = self.text(node.field("type").or_else(|| node.field("value"))?.bare());
                let constant = if self.lookup(written).is_some() {
                    None
                } else {
                    self.aliases.get(written).copied().unwrap_or(Some(Type::named(written))).and_then(Type::bytes)
                };
                Value {
                    kind: Some(Type::named("size_t")),
                    constant,
                    spread: Spread::Uniform,
                    sources: source::SIZEOF,
                    key: value::key(written),
                    ..Value::default()
                }
            }
            "lambda_expression" => {
                self.lambda(node);
                return None;
            }
            "new_expression" | "delete_expression" => {
                let keyword = node.child(0)?;
                self.emit(Kind::Statement, keyword.byte_range()).with("kind", keyword.kind());
                Value { memory: Some("host").filter(|_| !self.body.is_device), ..self.opaque(node) }
            }
            "gnu_asm_expression" => {
                self.body.events.push(super::race::Event::Barrier);
                return None;
            }
            "declaration" => {
                self.declaration(node);
                return None;
            }
            "comma_expression"
            | "initializer_list"
            | "argument_list"
            | "compound_literal_expression"
            | "condition_clause" => {
                for part in node.parts().filter(|part| !part.kind().contains("type")) {
                    let value = self.evaluate(part, Use::Read);
                    self.escape(value);
                }
                return None;
            }
            _ => return None,
        })
    }

    fn number(&self, text: &str) -> Value<'a> {
        let mut number = value::literal(text);
        if self.unit.target == Target::Glsl && number.kind.is_some_and(Type::is_float) {
            number.kind = Some(Type::named("float"));
        }
        number
    }

    /// A lambda runs at some other time, and perhaps on the other side.
    fn lambda(&mut self, node: Node<'a>) {
        let Some(body) = node.field("body") else { return };
        let is_device =
            self.body.is_device || self.mentions(Some(node.start_byte()..body.start_byte()), &["__device__"]);
        let saved = (
            std::mem::take(&mut self.body.guards),
            std::mem::take(&mut self.body.exits),
            std::mem::take(&mut self.body.events),
        );
        let was_device = std::mem::replace(&mut self.body.is_device, is_device);
        self.scoped(|this| {
            let parameters = node.field("declarator").and_then(|declarator| declarator.field("parameters"));
            for parameter in parameters.into_iter().flat_map(Syntax::parts) {
                this.parameter(parameter);
                this.variables
                    .last_mut()
                    .into_iter()
                    .for_each(|variable| (variable.value.spread, variable.storage) = (Spread::Unknown, Storage::Local));
            }
            this.statement(body);
        });
        self.body.is_sound &= self
            .body
            .events
            .iter()
            .all(|event| !matches!(event, super::race::Event::Access(_) | super::race::Event::Barrier));
        (self.body.guards, self.body.exits, self.body.events) = saved;
        self.body.is_device = was_device;
    }

    pub(super) fn name(&mut self, node: Node<'a>, usage: Use) -> Value<'a> {
        let name = self.text(node);
        let Some(index) = self.lookup(name) else {
            if let Some(value) = builtin(name, "").or_else(|| self.macro_value(name, 0)) {
                return value;
            }
            if !name.starts_with(char::is_lowercase) || name.contains("::") {
                self.undeclared(node, name.split('<').next().unwrap_or(name));
            }
            let is_constant = !name.contains(char::is_lowercase);
            return Value { spread: if is_constant { Spread::Uniform } else { Spread::Unknown }, ..self.opaque(node) };
        };
        let variable = &mut self.variables[index];
        variable.is_used = true;
        let (value, storage, is_scalar) = (variable.value, variable.storage, variable.sizes.is_empty());
        if storage == Storage::Host
            && self.body.is_device
            && self.body.function.is_some_and(|function| !function.is_nested)
            && !self.unit.build.is_partial
        {
            self.problem(Kind::WrongSide, node, "host-variable", name);
        }
        if storage == Storage::Shared && is_scalar {
            return self.element(node, Value { kind: value.kind.map(|kind| kind.behind(1)), ..value }, &[], usage);
        }
        value
    }

    /// The value of an object-like macro, if its text is arithmetic on constants.
    pub(super) fn macro_value(&mut self, name: &'a str, depth: usize) -> Option<Value<'a>> {
        let body = (*self.unit.text.macros.get(name)?)?;
        if let Some(known) = self.macros.get(name) {
            return Some(*known);
        }
        // The entry also stops a macro that names itself.
        let vague = Value { key: value::key(name), sources: source::OPAQUE, ..Value::default() };
        self.macros.insert(name, vague);
        let value = self.constant_text(body, depth + 1).unwrap_or(vague);
        self.macros.insert(name, value);
        Some(value)
    }

    pub(super) fn constant_text(&mut self, text: &'a str, depth: usize) -> Option<Value<'a>> {
        const PREFIX: &str = "int x = ";
        fn fold<'a>(walker: &mut Walker<'_, 'a, '_>, node: Node, text: &'a str, depth: usize) -> Option<Value<'a>> {
            let node = node.bare();
            let written = text.get(node.start_byte().checked_sub(PREFIX.len())?..node.end_byte() - PREFIX.len())?;
            match node.kind() {
                "number_literal" => Some(walker.number(written)),
                "identifier" => match walker.lookup(written).map(|index| &walker.variables[index]) {
                    Some(variable) => Some(variable.value).filter(|_| variable.storage == Storage::Global),
                    None => walker.macro_value(written, depth),
                },
                "binary_expression" => {
                    let (left, right) = (
                        fold(walker, node.field("left")?, text, depth)?,
                        fold(walker, node.field("right")?, text, depth)?,
                    );
                    Some(left.binary(node.field("operator")?.kind(), right))
                }
                _ => None,
            }
        }
        if text.bytes().all(|byte| byte.is_ascii_digit()) {
            return Some(value::literal(text));
        }
        let tree = syntax::parse(format!("{PREFIX}{text};").as_bytes())
            .filter(|tree| depth < 32 && !tree.root_node().has_error())?;
        fold(self, tree.root_node().named_child(0)?.field("declarator")?.field("value")?, text, depth)
    }

    fn member(&mut self, node: Node<'a>, usage: Use) -> Option<Value<'a>> {
        let (object, field) = (node.field("argument")?, self.text(node.field("field")?));
        if let Some(value) = builtin(self.text(object), field) {
            return Some(value);
        }
        // One field of an element is not the whole element, so it is no access that races can be judged by.
        let object = self.evaluate(object, if usage == Use::Read { usage } else { Use::Address });
        self.escape(object);
        let mut value = Value::mixed(field, &[object]);
        if let Some((extents, axis)) = object.extents.zip(["x", "y", "z"].iter().position(|axis| *axis == field)) {
            (value.constant, value.kind) = (extents[axis].0, Some(Type::named("unsigned")));
        }
        value.sources |= source::OPAQUE;
        Some(value)
    }

    fn subscript(&mut self, node: Node<'a>, usage: Use) -> Option<Value<'a>> {
        let (mut array, mut index_nodes) = (node, Vec::new());
        while array.kind() == "subscript_expression" {
            index_nodes.insert(0, array.field("indices")?.named_child(0)?);
            array = array.field("argument")?.bare();
        }
        let pointer = self.evaluate(array, Use::Read);
        let indices: Vec<_> = index_nodes.iter().map(|index| self.evaluate(*index, Use::Read)).collect();
        let variable = self.variable(array);
        let owner = self.text(array).split('.').next().unwrap_or_default();
        if matches!(usage, Use::Write | Use::Update)
            && self.unit.shader.readonly.contains(&owner)
            && self.lookup(owner).is_some_and(|index| self.variables[index].storage == Storage::Global)
        {
            self.emit(Kind::ReadonlyStore, node.byte_range()).with("name", owner);
        }
        if self.sites.wants(Kind::Subscript) {
            for (axis, (index, at)) in indices.iter().zip(&index_nodes).enumerate() {
                let extent = variable.and_then(|variable| *self.variables[variable].sizes.get(axis)?);
                let is_tested = self
                    .text(*at)
                    .split(|c: char| !c.is_alphanumeric() && c != '_')
                    .any(|word| self.body.compared.contains(word));
                let (base, text) = (self.text(array), self.text(*at));
                let site = self
                    .emit(Kind::Subscript, node.byte_range())
                    .with("base", base)
                    .with("index", text)
                    .with("extent", extent);
                site.with("base_type", pointer.kind.map(|kind| kind.to_string()))
                    .with("value", index.constant)
                    .with("largest", index.largest.filter(|_| !is_tested));
                site.with("memory", pointer.memory).with("accessed", usage != Use::Address);
            }
        }
        if let Some(variable) = variable {
            self.check_index(variable, &index_nodes, &indices, node);
        }
        Some(self.element(node, pointer, &indices, usage))
    }

    pub(super) fn cast(&mut self, node: Node<'a>, kind: Option<Type<'a>>, operand: Value<'a>) -> Value<'a> {
        if kind.is_some_and(|kind| kind.pointers == 0) {
            let constant = operand.constant.filter(|value| {
                kind.is_some_and(Type::is_integer) && (0..128).contains(value)
                    || kind.and_then(Type::bytes) >= Some(4)
                        && kind.is_some_and(Type::is_integer)
                        && i32::try_from(*value).is_ok()
            });
            return Value { kind, constant, base: None, memory: None, ..operand };
        }
        self.escape(operand);
        if let Some(vector) = kind
            .and_then(Type::pointee)
            .filter(|vector| vector.pointers == 0 && vector.name.ends_with(['2', '4']) && vector.bytes() >= Some(8))
        {
            self.vector_access(node, vector.name, vector.bytes().unwrap_or(16), operand);
        }
        Value { kind, base: None, ..operand }
    }

    fn operator(&mut self, node: Node, operator: &str, sides: [(Node, Value); 2]) {
        if self.sites.wants(Kind::Operator) {
            let literal =
                sides.iter().find(|(node, _)| node.kind() == "number_literal").map_or("", |(node, _)| self.text(*node));
            let [left, right] = sides.map(|(_, side)| side.kind.map(|kind| kind.to_string()).unwrap_or_default());
            self.emit(Kind::Operator, node.byte_range())
                .with("operator", operator)
                .with("left", left)
                .with("right", right)
                .with("literal", literal);
        }
    }

    fn assign(&mut self, node: Node<'a>, target: Node<'a>, operator: &str, source: Option<Node<'a>>) -> Value<'a> {
        let value = source.map_or(Value::integer(Type::INT, 1), |source| self.evaluate(source, Use::Read));
        self.escape(value);
        let place = self.evaluate(target, if operator == "=" { Use::Write } else { Use::Update });
        if let Some(source) = source.filter(|_| operator != "=") {
            self.operator(node, operator, [(target, place), (source, value)]);
        }
        if let Some(index) = self.variable(target).filter(|index| self.variables[*index].storage != Storage::Shared) {
            self.check_parallel_store(node, index, operator, source);
            self.running_maximum(index, source);
            let is_uniform_flow = self.body.guards.iter().all(|guard| guard.value.spread == Spread::Uniform);
            let is_conditional = !self.body.guards.is_empty();
            let variable = &mut self.variables[index].value;
            variable.spread = match value.spread {
                spread if operator != "=" => {
                    spread.max(variable.spread).max(if is_uniform_flow { Spread::Uniform } else { Spread::Unknown })
                }
                spread if is_conditional && (spread != variable.spread || !is_uniform_flow) => Spread::Unknown,
                spread => spread,
            };
            variable.sources |= value.sources;
            if operator == "=" {
                variable.memory = value.memory.filter(|_| !is_conditional);
            }
            variable.base = None;
        }
        Value { kind: place.kind, ..Value::mixed("=", &[value]) }
    }
}

/// The variables that CUDA and GLSL give every thread.
fn builtin<'a>(name: &str, field: &str) -> Option<Value<'a>> {
    let x = if field == "x" { source::THREAD_X } else { 0 };
    let (spread, sources) = match name {
        "threadIdx" | "gl_LocalInvocationID" => (Spread::PerThread, x),
        "gl_LocalInvocationIndex" | "gl_SubgroupInvocationID" | "gl_SubgroupID" => {
            (Spread::PerThread, source::THREAD_X)
        }
        "gl_GlobalInvocationID" => (Spread::PerThread, x | source::BLOCK_INDEX),
        "blockIdx" | "gl_WorkGroupID" => (Spread::Uniform, source::BLOCK_INDEX),
        "blockDim" | "gridDim" | "warpSize" | "gl_NumWorkGroups" | "gl_NumSubgroups" | "gl_SubgroupSize" => {
            (Spread::Uniform, 0)
        }
        "gl_WorkGroupSize" => {
            return Some(Value { spread: Spread::Uniform, key: value::key((name, field)), ..Value::default() });
        }
        _ => return None,
    };
    let key = value::key((name, field));
    let kind = Some(Type::named(if name == "warpSize" { "int" } else { "unsigned" }));
    let thread_key = if spread == Spread::PerThread { key } else { 0 };
    Some(Value {
        kind,
        spread,
        sources: sources | source::RUN_TIME,
        key,
        thread_key,
        is_non_negative: true,
        ..Value::default()
    })
}
