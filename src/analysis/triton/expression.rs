//! Expressions other than operators and calls: names, attributes and indexing.

use std::borrow::Cow;

use super::interpreter::Interpreter;
use super::statement::Condition;
use super::types::{Element, Shape, Tensor, position};
use super::value::{Constant, Value};
use super::{api, host, kernel};
use crate::analysis::Kind;
use crate::analysis::python::ast::{self, Expr};
use crate::analysis::python::{self, Binding, span};

const BUILTINS: &[&str] = &[
    "abs",
    "all",
    "any",
    "bool",
    "dict",
    "divmod",
    "enumerate",
    "filter",
    "float",
    "getattr",
    "hasattr",
    "int",
    "isinstance",
    "len",
    "list",
    "map",
    "max",
    "min",
    "pow",
    "print",
    "range",
    "reversed",
    "round",
    "set",
    "slice",
    "sorted",
    "str",
    "sum",
    "tuple",
    "type",
    "zip",
];

impl<'a> Interpreter<'_, 'a, '_> {
    pub(super) fn evaluate(&mut self, expression: &'a Expr) -> Value<'a> {
        match expression {
            Expr::Name(name) => self.name(name),
            Expr::Attribute(attribute) => {
                let receiver = self.evaluate(&attribute.value);
                self.attribute(&receiver, attribute)
            }
            Expr::Subscript(subscript) => self.subscript(subscript),
            Expr::Call(call) => self.call(call),
            Expr::BinOp(binary) => {
                let (left, right) = (self.evaluate(&binary.left), self.evaluate(&binary.right));
                self.binary(span(expression), &left, binary.op, &right)
            }
            Expr::UnaryOp(unary) => self.unary(unary),
            Expr::Compare(comparison) => self.compare(comparison),
            Expr::BoolOp(boolean) => self.boolean(boolean),
            Expr::If(choice) => self.ternary(choice),
            Expr::Tuple(ast::ExprTuple { elts, .. }) | Expr::List(ast::ExprList { elts, .. }) => {
                match elts.iter().find(|element| element.is_starred_expr()) {
                    Some(starred) => self.unsupported(starred, "starred"),
                    None => {
                        Value::Tuple(elts.iter().map(|element| self.evaluate(element)).collect())
                    }
                }
            }
            Expr::Named(named) => {
                let value = self.evaluate(&named.value);
                self.assign(&named.target, value);
                self.unsupported(expression, "walrus")
            }
            Expr::ListComp(list) => {
                let is_range = list.generators.iter().any(|each| {
                    each.iter
                        .as_call_expr()
                        .is_some_and(|call| python::last_name(&call.func) == Some("range"))
                });
                self.unsupported(
                    expression,
                    if is_range {
                        "range-comprehension"
                    } else {
                        "comprehension"
                    },
                )
            }
            Expr::FString(string) => {
                for element in string
                    .value
                    .elements()
                    .filter_map(|element| element.as_interpolation())
                {
                    if self.evaluate(&element.expression).tensor().is_some() {
                        self.problem(Kind::CompileTime, expression, "f-string");
                    }
                }
                Value::Constant(Constant::Unknown)
            }
            Expr::Lambda(_) => self.unsupported(expression, "lambda"),
            Expr::Dict(_) | Expr::DictComp(_) => self.unsupported(expression, "dict"),
            Expr::Set(_) | Expr::SetComp(_) => self.unsupported(expression, "set"),
            Expr::Generator(_) => self.unsupported(expression, "generator"),
            _ => Value::literal(expression).unwrap_or_default(),
        }
    }

    fn name(&mut self, node: &'a ast::ExprName) -> Value<'a> {
        let name = node.id.as_str();
        let problem = match self.frame.variables.get(name) {
            Some(Value::Unbound(problem)) => *problem,
            Some(value) => return value.clone(),
            None => match self.module.lookup(name, self.function().outer) {
                Some((binding, scope)) => return self.global(node, binding, scope),
                None if BUILTINS.contains(&name) => return Value::Builtin(name),
                // A file that edits the source of its kernels may have placeholders in them.
                None if self.module.is_open || self.module.holds(None, ".src.replace(") => {
                    return Value::Unknown;
                }
                // An earlier copy of an unrolled loop may have bound it.
                None if !self.frame.is_certain
                    && self.module.scopes[self.function().scope]
                        .bindings
                        .contains_key(name) =>
                {
                    return Value::Unknown;
                }
                None => "never",
            },
        };
        if self.is_first(Kind::UndefinedName, name) {
            self.problem(Kind::UndefinedName, node, problem)
                .with("name", name);
        }
        Value::Unknown
    }

    fn global(
        &mut self,
        node: &'a ast::ExprName,
        binding: &Binding<'a>,
        scope: python::ScopeId,
    ) -> Value<'a> {
        match *binding {
            Binding::Import(ref path) => host::imported(path),
            Binding::Function(index) => Value::Function(index),
            Binding::Assigned {
                value: written,
                annotation,
                part: None,
            } => {
                let value = host::evaluate(self.module, written, scope);
                let is_number = matches!(
                    value,
                    Value::Constant(Constant::Int(_) | Constant::Float(_) | Constant::Bool(_))
                );
                if is_number
                    && !self.wraps_constexpr(written, scope)
                    && self.is_first(Kind::PlainGlobal, &node.id)
                {
                    let is_annotated = annotation.is_some_and(|annotation| {
                        kernel::is_constexpr(self.module, annotation, scope)
                    });
                    self.emit(Kind::PlainGlobal, node)
                        .with("name", node.id.as_str())
                        .with("annotated", is_annotated);
                }
                if value.tensor().is_some() {
                    Value::Unknown
                } else {
                    value
                }
            }
            _ => Value::Unknown,
        }
    }

    /// Whether a host expression is a `tl.constexpr`, or arithmetic on one, which gives another.
    fn wraps_constexpr(&self, expression: &'a Expr, scope: python::ScopeId) -> bool {
        let mut pending = vec![(expression, scope)];
        // The host evaluator has reached a number within its step limit, so this walk is short too.
        while let Some((expression, scope)) = pending.pop() {
            match self.module.resolve(expression, scope) {
                (Expr::BinOp(binary), scope) => {
                    pending.extend([(&*binary.left, scope), (&*binary.right, scope)])
                }
                (Expr::UnaryOp(unary), scope) => pending.push((&unary.operand, scope)),
                (Expr::Call(call), scope)
                    if kernel::is_constexpr(self.module, &call.func, scope) =>
                {
                    return true;
                }
                _ => {}
            }
        }
        false
    }

    pub(super) fn attribute(
        &mut self,
        receiver: &Value<'a>,
        node: &'a ast::ExprAttribute,
    ) -> Value<'a> {
        let name = node.attr.as_str();
        match receiver {
            Value::Language(parent) if parent.is_listed() => self.language_member(parent, node),
            Value::Foreign(path) => host::imported(&format!("{path}.{name}").into()),
            Value::Constant(Constant::Dtype(dtype)) if matches!(name, "element_ty" | "scalar") => {
                Value::Constant(Constant::Dtype(*dtype))
            }
            Value::Constant(_) if name == "value" => receiver.clone(),
            Value::Tensor(tensor) if !tensor.is_block_pointer() => {
                self.check_attribute(node);
                match (name, tensor.shape) {
                    ("shape", Some(shape)) => Value::Tuple(shape.sizes().map(Value::int).collect()),
                    _ => tensor_attribute(*tensor, name),
                }
            }
            Value::Parameter(tensor) => tensor_attribute(*tensor, name),
            _ => Value::Unknown,
        }
    }

    /// Reports an attribute on the compilers whose tensors lack it.
    pub(super) fn check_attribute(&mut self, node: &'a ast::ExprAttribute) {
        let name = node.attr.as_str();
        let missing = !api::platforms_with(&["tensor.", name].concat());
        if missing.meets(self.sites.judged.on) && !name.starts_with("__") {
            self.emit(Kind::TensorMethod, &node.attr)
                .only_on(missing)
                .with("name", name)
                .with("on", "tensor");
        }
    }

    fn language_member(&mut self, parent: &api::Member, node: &ast::ExprAttribute) -> Value<'a> {
        let name = if parent.name.is_empty() {
            node.attr.as_str().into()
        } else {
            Cow::from(format!("{}.{}", parent.name, node.attr))
        };
        let member = api::find(&name);
        // Where the parent is missing too, that has been reported.
        if !member.is_some_and(|member| {
            member
                .platforms
                .covers(parent.platforms & self.sites.judged.on)
        }) {
            let is_certain = self.frame.is_certain;
            if let Some(site) = super::check_name(self.sites, &name, span(node)) {
                site.only_on(parent.platforms)
                    .with("imported", false)
                    .is_certain = is_certain;
            }
        }
        if let Some(library) = name
            .strip_prefix("extra.")
            .filter(|_| member.is_some_and(|member| member.kind == "function"))
        {
            self.emit(Kind::Foreign, node)
                .with("name", library)
                .with("imported", false);
        }
        member.map_or(Value::Unknown, host::member)
    }

    fn subscript(&mut self, node: &'a ast::ExprSubscript) -> Value<'a> {
        if self.sites.wants(Kind::Subscript) {
            let (base, index) = (
                self.module.text(&*node.value),
                self.module.text(&*node.slice),
            );
            self.emit(Kind::Subscript, node)
                .with("base", base)
                .with("index", index);
        }
        let base = match &*node.value {
            Expr::Attribute(attribute) if attribute.attr.as_str() == "shape" => {
                let receiver = self.evaluate(&attribute.value);
                if self.is_scalar_pointer(&receiver, &attribute.value) {
                    self.emit(Kind::TensorMethod, &attribute.attr)
                        .with("name", "shape")
                        .with("on", "tensor");
                }
                self.attribute(&receiver, attribute)
            }
            base => self.evaluate(base),
        };
        let indices = node
            .slice
            .as_tuple_expr()
            .map_or(std::slice::from_ref(&*node.slice), |tuple| &tuple.elts);
        match base {
            Value::Tuple(parts) if !node.slice.is_slice_expr() => {
                let index = self.evaluate(&node.slice).as_int();
                index
                    .and_then(|index| position(index, parts.len()))
                    .map_or(Value::Unknown, |at| parts[at].clone())
            }
            Value::Tensor(tensor) | Value::Parameter(tensor) => {
                self.index(&base, tensor, node, indices)
            }
            Value::Function(function) if self.kernels[function].is_some() => {
                let name = self.module.text(&*node.value);
                self.problem(Kind::WrongSide, node, "launch-in-kernel")
                    .with("name", name);
                Value::Unknown
            }
            _ => Value::Unknown,
        }
    }

    fn is_scalar_pointer(&self, value: &Value, node: &Expr) -> bool {
        match value {
            Value::Tensor(tensor) => tensor.is_pointer() && tensor.shape == Some(Shape::SCALAR),
            Value::Parameter(_) => self.module.text(node).to_lowercase().ends_with("ptr"),
            _ => false,
        }
    }

    fn index(
        &mut self,
        base: &Value,
        mut tensor: Tensor,
        node: &'a ast::ExprSubscript,
        indices: &'a [Expr],
    ) -> Value<'a> {
        let mut sizes = tensor.shape.map(Shape::sizes);
        let mut result = Vec::with_capacity(indices.len());
        for index in indices {
            let (form, value) = match index {
                Expr::NoneLiteral(_) => {
                    result.push(Some(1));
                    continue;
                }
                Expr::Slice(slice) if is_whole(slice) => {
                    result.extend(sizes.as_mut().and_then(Iterator::next));
                    continue;
                }
                Expr::Slice(_) => ("slice", Value::int(None)),
                Expr::EllipsisLiteral(_) => ("ellipsis", Value::int(None)),
                _ => ("element", self.evaluate(index)),
            };
            // A parameter may be a tuple, which takes one constant index.
            let is_pointer = self.is_scalar_pointer(base, &node.value);
            let is_tensor = matches!(base, Value::Tensor(_))
                || is_pointer
                || indices.len() > 1
                || value.tensor().is_some();
            if is_tensor && !value.is_none() {
                self.emit(Kind::TensorIndex, node)
                    .with("form", form)
                    .with("pointer", is_pointer || matches!(base, Value::Parameter(_)));
            }
            return Value::Unknown;
        }
        tensor.shape = sizes.and_then(|rest| Shape::new(result.into_iter().chain(rest)));
        if indices.last().is_some_and(Expr::is_none_literal_expr) && indices.len() > 1 {
            tensor.origin.tail = None;
        }
        Value::Tensor(tensor)
    }

    fn ternary(&mut self, choice: &'a ast::ExprIf) -> Value<'a> {
        let both = |this: &mut Self| (this.evaluate(&choice.body), this.evaluate(&choice.orelse));
        match self.condition(&choice.test) {
            Condition::Known(truth) => {
                self.evaluate(if truth { &choice.body } else { &choice.orelse })
            }
            Condition::Unknown => match self.perhaps(both) {
                // If the test is a run-time value after all, so is the result.
                (Value::Constant(_), Value::Constant(_)) => Value::Unknown,
                (left, right) => left.join(&right),
            },
            Condition::RunTime => {
                let (left, right) = both(self);
                let (left, right) = (left.to_tensor(), right.to_tensor());
                self.type_change("ternary", "the result", left, right, span(choice));
                self.pointer_select(left, right, span(choice));
                Value::Tensor(left.join(right))
            }
        }
    }
}

fn tensor_attribute<'a>(tensor: Tensor, name: &str) -> Value<'a> {
    match (name, tensor.element) {
        ("dtype", Element::Number(dtype)) => Value::Constant(Constant::Dtype(
            dtype.filter(|dtype| dtype.bits().is_some()),
        )),
        ("T", _) => Value::Tensor(Tensor::number(
            tensor.dtype(),
            tensor
                .shape
                .and_then(|shape| Shape::new(shape.sizes().rev())),
        )),
        _ => Value::Unknown,
    }
}

/// Whether a slice is `:`, with or without `None` for its bounds.
fn is_whole(slice: &ast::ExprSlice) -> bool {
    [&slice.lower, &slice.upper, &slice.step]
        .into_iter()
        .flatten()
        .all(|bound| bound.is_none_literal_expr())
}
