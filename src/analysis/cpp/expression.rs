//! Expressions other than calls: their types and values, and each read or write of memory.

use super::Extent;
use super::race::Event;
use super::syntax::{self, Node, Syntax};
use super::torch::TUPLE;
use super::types::Type;
use super::value::{self, Memory, Spread, Value, source};
use super::walker::{Arm, Guard, Storage, Walker};
use crate::analysis::Kind;
use crate::target::Target;

/// What is done with the place that an expression names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Use {
    Read,
    Write,
    Update,
    Atomic,
    Address,
}

impl<'a> Walker<'_, 'a, '_> {
    pub(super) fn evaluate(&mut self, node: Node<'a>, usage: Use) -> Value<'a> {
        self.try_evaluate(node.bare(), usage)
            .unwrap_or_else(|| self.opaque(node))
    }

    pub(super) fn opaque(&self, node: Node) -> Value<'a> {
        Value {
            key: value::key(self.text(node)),
            sources: source::OPAQUE,
            ..Value::default()
        }
    }

    fn try_evaluate(&mut self, node: Node<'a>, usage: Use) -> Option<Value<'a>> {
        match node.kind() {
            "number_literal" => Some(self.number(self.text(node))),
            "true" | "false" => Some(Value::integer(
                Type::named("bool"),
                (node.kind() == "true").into(),
            )),
            "identifier" | "qualified_identifier" => Some(self.name(node, usage)),
            "field_expression" => self.member(node, usage),
            "subscript_expression" => self.subscript(node, usage),
            "call_expression" => self.call(node),
            "assignment_expression" => Some(self.assign(
                node,
                node.field("left")?,
                node.operator(),
                node.field("right"),
            )),
            "update_expression" => Some(self.assign(node, node.field("argument")?, "+=", None)),
            "binary_expression" => self.binary(node),
            "unary_expression" => {
                let operand = self.evaluate(node.field("argument")?, Use::Read);
                Some(match node.operator() {
                    "-" => Value::integer(Type::INT, 0).binary("-", &operand),
                    "!" => Value {
                        test: operand.test,
                        ..Value::mixed("!", &[operand])
                    },
                    operator => Value::mixed(operator, &[operand]),
                })
            }
            "pointer_expression" if node.operator() == "&" => {
                Some(self.address_of(node.field("argument")?))
            }
            "pointer_expression" => self.dereference(node, usage),
            "cast_expression" => {
                let kind = self.type_of(node.field("type")?);
                let operand = self.evaluate(node.field("value")?, Use::Read);
                Some(self.cast(node, kind, &operand))
            }
            "conditional_expression" => self.conditional(node),
            "sizeof_expression" => {
                let written = self.text(node.field("type").or_else(|| node.field("value"))?.bare());
                let constant = self
                    .resolve(written)
                    .filter(|_| self.lookup(written).is_none())
                    .and_then(Type::bytes);
                Some(Value {
                    kind: Some(Type::named("size_t")),
                    constant,
                    sources: source::SIZEOF,
                    ..Value::uniform(written)
                })
            }
            "new_expression" => {
                if node.field("placement").is_none() {
                    self.operator_call(node, "operator new");
                }
                let is_builtin = Type::named(self.text(node.field("type")?)).is_known()
                    && node.field("placement").is_none();
                Some(Value {
                    memory: (is_builtin && !self.body.is_device).then_some(Memory::Host),
                    ..self.opaque(node)
                })
            }
            _ => {
                self.visit(node);
                None
            }
        }
    }

    /// Walks an expression whose value we do not follow.
    fn visit(&mut self, node: Node<'a>) {
        match node.kind() {
            "lambda_expression" => self.lambda(node),
            "gnu_asm_expression" => {
                self.body.flow.events.push(Event::Barrier);
                self.fence();
            }
            "declaration" => self.declaration(node),
            "comma_expression"
            | "initializer_list"
            | "argument_list"
            | "compound_literal_expression"
            | "condition_clause" => {
                for part in node.parts().filter(|part| !part.kind().contains("type")) {
                    let value = self.evaluate(part, Use::Read);
                    self.escape(&value);
                }
            }
            _ => {}
        }
    }

    fn number(&self, text: &str) -> Value<'a> {
        let mut number = value::literal(text);
        if self.unit.target == Target::Glsl && number.kind.is_some_and(Type::is_float) {
            number.kind = Some(Type::named("float"));
        }
        number
    }

    fn binary(&mut self, node: Node<'a>) -> Option<Value<'a>> {
        let (operator, right_node) = (node.operator(), node.field("right")?);
        let left = self.evaluate(node.field("left")?, Use::Read);
        let right = if matches!(operator, "&&" | "||") {
            let guard = Guard {
                test: node.field("left")?,
                value: left,
                is_loop: false,
                arm: Arm::first(node),
            };
            self.guarded(&guard, |this| this.evaluate(right_node, Use::Read))
        } else {
            self.evaluate(right_node, Use::Read)
        };
        if matches!(operator, "<" | "<=" | ">" | ">=") {
            self.body.tested.extend([left.key, right.key]);
        }
        self.report_operator(node, left.kind, right.kind);
        Some(left.binary(operator, &right))
    }

    fn conditional(&mut self, node: Node<'a>) -> Option<Value<'a>> {
        let test = node.field("condition")?.bare();
        let value = self.evaluate(test, Use::Read);
        let mut choose = |field, arm: Arm| {
            // An arm that a constant rules out may hold an index that would be wrong.
            let is_dead = u32::from(
                value
                    .constant
                    .is_some_and(|constant| (constant != 0) != arm.is_first),
            );
            let part = node.field(field)?;
            self.body.uncertain += is_dead;
            let chosen = self.guarded(
                &Guard {
                    test,
                    value,
                    is_loop: false,
                    arm,
                },
                |this| this.evaluate(part, Use::Read),
            );
            self.body.uncertain -= is_dead;
            self.escape(&chosen);
            Some(chosen)
        };
        let (a, b) = (
            choose("consequence", Arm::first(node))?,
            choose("alternative", Arm::first(node).other())?,
        );
        let constant = value
            .constant
            .and_then(|test| if test == 0 { b.constant } else { a.constant });
        let largest = [a, b]
            .iter()
            .filter(|arm| !self.body.tested.contains(&arm.key))
            .filter_map(|arm| arm.largest)
            .max();
        Some(Value {
            kind: a.kind.filter(|_| a.kind == b.kind),
            constant,
            largest,
            ..Value::mixed("?", &[value, a, b])
        })
    }

    fn address_of(&mut self, node: Node<'a>) -> Value<'a> {
        let place = self.evaluate(node, Use::Address);
        let kind = place.kind.map(|kind| kind.behind(1));
        let memory = match self
            .variable(node)
            .map(|index| self.variables[index].storage)
        {
            Some(Storage::Local) if !self.body.is_device => Some(Memory::Host),
            Some(_) => None,
            None => place.memory,
        };
        Value {
            kind,
            memory,
            constant: None,
            ..place
        }
    }

    /// A lambda runs at some other time, and perhaps on the other side.
    fn lambda(&mut self, node: Node<'a>) {
        let Some(body) = node.field("body") else {
            return;
        };
        let was_device = self.body.is_device;
        self.body.is_device |=
            self.unit.source[node.start_byte()..body.start_byte()].contains("__device__");
        let (flow, region) = (std::mem::take(&mut self.body.flow), self.body.region.take());
        self.scoped(|this| {
            let parameters = node
                .field("declarator")
                .and_then(|declarator| declarator.field("parameters"));
            for parameter in parameters.into_iter().flat_map(Syntax::parts) {
                this.inner_parameter(parameter);
            }
            this.statement(body);
        });
        let inner = std::mem::replace(&mut self.body.flow, flow);
        let hides_events = inner
            .events
            .iter()
            .any(|event| matches!(event, Event::Access(_) | Event::Barrier));
        self.body.is_sound &= !(was_device && hides_events);
        (self.body.is_device, self.body.region) = (was_device, region);
    }

    pub(super) fn name(&mut self, node: Node<'a>, usage: Use) -> Value<'a> {
        let name = self.text(node);
        let mut value = match self.lookup(name) {
            Some(index) => self.read(node, index, usage),
            None => Value::builtin(name, "")
                .or_else(|| self.macro_value(name, 0))
                .unwrap_or_else(|| {
                    self.undeclared(node, name);
                    if node.kind() == "identifier" {
                        self.check_scope(node, name);
                    }
                    let is_constant = !name.contains(char::is_lowercase);
                    Value {
                        spread: if is_constant {
                            Spread::Uniform
                        } else {
                            Spread::Unknown
                        },
                        ..self.opaque(node)
                    }
                }),
        };
        if value.constant.is_some() {
            let name = name.to_lowercase();
            value.sources |= if name.starts_with("warp") {
                0
            } else {
                source::NAMED
            };
            value.sources |= if name.starts_with("block") || name.contains("threads") {
                source::BLOCK_SIZE
            } else {
                0
            };
        }
        value
    }

    fn read(&mut self, node: Node<'a>, index: usize, usage: Use) -> Value<'a> {
        let variable = &mut self.variables[index];
        variable.is_used = true;
        let (name, value, storage, is_cell) = (
            variable.name,
            variable.value,
            variable.storage,
            variable.is_cell(),
        );
        // In a class or a namespace, the name may mean a member.
        let is_free_function = self
            .body
            .function
            .is_some_and(|function| !function.is_nested);
        if storage == Storage::Host
            && self.body.is_device
            && is_free_function
            && self.unit.build.extent == Extent::Whole
        {
            self.problem(Kind::WrongSide, node, "host-variable", name);
        }
        if is_cell {
            return self.element(
                node,
                &Value {
                    kind: value.kind.map(|kind| kind.behind(1)),
                    ..value
                },
                &[],
                usage,
            );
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
        let unknown = Value {
            key: value::key(name),
            sources: source::OPAQUE,
            ..Value::default()
        };
        self.macros.insert(name, unknown);
        let value = self.constant_text(body, depth + 1).unwrap_or(unknown);
        self.macros.insert(name, value);
        Some(value)
    }

    pub(super) fn constant_text(&mut self, text: &'a str, depth: usize) -> Option<Value<'a>> {
        const PREFIX: &str = "int x = ";
        const MACRO_DEPTH: usize = 32;
        fn fold<'a>(
            walker: &mut Walker<'_, 'a, '_>,
            node: Node,
            text: &'a str,
            depth: usize,
        ) -> Option<Value<'a>> {
            let node = node.bare();
            let written = text.get(
                node.start_byte().checked_sub(PREFIX.len())?..node.end_byte() - PREFIX.len(),
            )?;
            match node.kind() {
                "number_literal" => Some(walker.number(written)),
                "field_expression" => written
                    .split_once('.')
                    .and_then(|(name, field)| Value::builtin(name, field)),
                "identifier" => {
                    match walker.lookup(written).map(|index| &walker.variables[index]) {
                        Some(variable) => {
                            Some(variable.value).filter(|_| variable.storage == Storage::Global)
                        }
                        None => walker.macro_value(written, depth),
                    }
                }
                "binary_expression" => {
                    let (left, right) = (
                        fold(walker, node.field("left")?, text, depth)?,
                        fold(walker, node.field("right")?, text, depth)?,
                    );
                    Some(left.binary(node.operator(), &right))
                }
                _ => None,
            }
        }
        if text.bytes().all(|byte| byte.is_ascii_digit()) {
            return Some(value::literal(text));
        }
        let tree = syntax::parse(format!("{PREFIX}{text};").as_bytes())
            .filter(|tree| depth < MACRO_DEPTH && !tree.root_node().has_error())?;
        fold(
            self,
            tree.root_node()
                .named_child(0)?
                .field("declarator")?
                .field("value")?,
            text,
            depth,
        )
    }

    fn member(&mut self, node: Node<'a>, usage: Use) -> Option<Value<'a>> {
        let (object, field) = (node.field("argument")?, self.text(node.field("field")?));
        if let Some(value) = self.builtin_member(self.text(object), field) {
            return Some(value);
        }
        if let Some(&index) = self.members.get(&(self.text(object), field)) {
            return Some(self.read(node, index, usage));
        }
        // One field of an element is not the whole element, so it is no access that races can be judged by.
        let object = self.evaluate(
            object,
            if usage == Use::Read && self.body.contested.is_empty() {
                usage
            } else {
                Use::Address
            },
        );
        self.escape(&object);
        let mut value = Value::mixed(field, &[object]);
        let owner = object.kind.map_or("", |kind| kind.name);
        if let Some((kind, depth)) = self.unit.outline.field(owner, field) {
            value.kind = self
                .resolve(self.text(kind))
                .map(|kind| kind.behind(depth.into()));
        } else if owner == TUPLE.name {
            self.emit(Kind::TensorMethod, node.byte_range())
                .with("name", field)
                .with("on", "tuple");
        }
        if let Some((extents, axis)) = object
            .extents
            .zip(["x", "y", "z"].iter().position(|axis| *axis == field))
        {
            (value.constant, value.kind) = (extents[axis].0, Some(Type::named("unsigned")));
        }
        value.sources |= source::OPAQUE | self.contest(value.key);
        if matches!(usage, Use::Write | Use::Update) && self.is_memory(node) {
            self.store_under_lock(node, value.key);
        }
        Some(value)
    }

    pub(super) fn cast(
        &mut self,
        node: Node<'a>,
        kind: Option<Type<'a>>,
        operand: &Value<'a>,
    ) -> Value<'a> {
        let Some(element) = kind.and_then(Type::pointee) else {
            self.escape(operand);
            let fits =
                |value: &i64| match kind.filter(|kind| kind.is_integer()).and_then(Type::bytes) {
                    Some(4..) => i32::try_from(*value).is_ok(),
                    Some(_) => (0..128).contains(value),
                    None => false,
                };
            return Value {
                kind,
                constant: operand.constant.filter(fits),
                base: None,
                memory: None,
                ..*operand
            };
        };
        if let Some(bytes) = element
            .bytes()
            .filter(|bytes| element.is_class() && *bytes >= 8)
        {
            self.vector_access(node, element.name, bytes, operand);
        }
        // With another size of element, offsets no longer count the same things.
        let is_alike = operand
            .kind
            .and_then(Type::pointee)
            .and_then(Type::bytes)
            .is_some_and(|bytes| Some(bytes) == element.bytes());
        if !is_alike {
            self.escape(operand);
        }
        let alignment = operand
            .alignment
            .filter(|_| is_alike || operand.residue() == operand.aligned(None).residue());
        Value {
            kind,
            alignment,
            cast_from: operand.cast_from.or(operand.kind),
            base: operand.base.filter(|_| is_alike),
            ..*operand
        }
    }

    fn report_operator(&mut self, node: Node, left: Option<Type>, right: Option<Type>) {
        self.check_operands(node, node.operator(), left, right);
        if self.sites.wants(Kind::Operator) {
            let literal = node
                .parts()
                .find(|side| side.kind() == "number_literal")
                .map_or("", |side| self.text(side));
            self.emit(Kind::Operator, node.byte_range())
                .with("operator", node.operator())
                .with("left", type_name(left))
                .with("right", type_name(right))
                .with("literal", literal);
        }
    }

    /// Reports an operator on a half or a vector in a file that overloads none.
    pub(super) fn check_operands(
        &mut self,
        node: Node,
        operator: &str,
        left: Option<Type>,
        right: Option<Type>,
    ) {
        let has_class = [left, right].into_iter().flatten().any(Type::is_class);
        if has_class
            && self.unit.target == Target::Cuda
            && self.body.is_sound
            && !self.unit.code.mentions(&["operator"])
        {
            self.emit(Kind::OperandType, node.byte_range())
                .with("operator", operator)
                .with("left", type_name(left))
                .with("right", type_name(right));
        }
    }

    fn assign(
        &mut self,
        node: Node<'a>,
        target: Node<'a>,
        operator: &str,
        source: Option<Node<'a>>,
    ) -> Value<'a> {
        let value = source.map_or(Value::integer(Type::INT, 1), |source| {
            self.evaluate(source, Use::Read)
        });
        self.escape(&value);
        let is_plain = operator == "=";
        let place = self.evaluate(target, if is_plain { Use::Write } else { Use::Update });
        if !is_plain && source.is_some() {
            self.report_operator(node, place.kind, value.kind);
        }
        self.check_readonly(target);
        self.check_lockstep(node, target);
        if let Some(index) = self
            .variable(target)
            .filter(|index| !self.variables[*index].is_cell())
        {
            self.check_parallel_store(node, index, source.filter(|_| is_plain));
            self.running_maximum(index, source.unwrap_or(node));
            self.update(index, &value, is_plain);
        }
        Value {
            kind: place.kind,
            ..Value::mixed("=", &[value])
        }
    }

    /// Changes what is known of a variable that is assigned `value`, or else combined with it.
    fn update(&mut self, index: usize, value: &Value, is_plain: bool) {
        let guards = &self.body.flow.guards;
        let is_uniform_flow = guards
            .iter()
            .all(|guard| guard.value.spread == Spread::Uniform);
        let is_conditional = !guards.is_empty();
        let variable = &mut self.variables[index].value;
        let flow = if is_uniform_flow {
            Spread::Uniform
        } else {
            Spread::Unknown
        };
        variable.spread = match value.spread {
            spread if !is_plain => spread.max(variable.spread).max(flow),
            spread if is_conditional && (spread != variable.spread || !is_uniform_flow) => {
                Spread::Unknown
            }
            spread => spread,
        };
        variable.sources |= value.sources;
        variable.base = None;
        variable.largest = value.largest.filter(|_| is_plain);
        if is_plain {
            variable.memory = value.memory.filter(|_| !is_conditional);
        }
    }
}

pub(super) fn type_name(kind: Option<Type>) -> String {
    kind.map(|kind| kind.to_string()).unwrap_or_default()
}
