//! Calls: what is being called, whether the arguments fit, and everything callable outside `triton.language`.

use ruff_text_size::Ranged;

use super::api::{self, Member};
use super::host;
use super::interpreter::Interpreter;
use super::signature::Signature;
use super::types::Dtype;
use super::value::{Constant, Value, fold_call};
use crate::analysis::Kind;
use crate::analysis::python::ast::{self, Expr};
use crate::analysis::python::{self, span};
use crate::target::Platforms;

/// Methods of torch tensors and their like. No tuple or descriptor that a parameter might be has them.
const ARRAY_METHODS: &[&str] = &[
    "astype",
    "contiguous",
    "data_ptr",
    "dim",
    "float",
    "half",
    "long",
    "size",
    "stride",
    "unsqueeze",
];

/// Jit functions of the standard library, which in Triton 3.2 are methods in name only.
const JIT_METHODS: &[&str] = &[
    "argmax", "argmin", "cumprod", "cumsum", "flip", "max", "min", "ravel", "sigmoid", "softmax",
    "sort", "sum",
];

/// A call whose arguments have been evaluated.
pub(super) struct Call<'a> {
    pub node: &'a ast::ExprCall,
    /// A method's receiver comes first.
    pub positional: Vec<(&'a Expr, Value<'a>)>,
    keywords: Vec<(&'a str, &'a Expr, Value<'a>)>,
}

impl<'a> Call<'a> {
    pub(super) fn get(&self, position: usize, name: &str) -> Option<(&'a Expr, &Value<'a>)> {
        let by_name = || {
            self.keywords
                .iter()
                .find(|(keyword, ..)| *keyword == name)
                .map(|(_, node, value)| (*node, value))
        };
        self.positional
            .get(position)
            .map(|(node, value)| (*node, value))
            .or_else(by_name)
    }

    pub(super) fn keyword(&self, name: &str) -> Option<(&'a Expr, &Value<'a>)> {
        self.get(usize::MAX, name)
    }

    /// An argument that is given and is not `None`.
    pub(super) fn given(&self, position: usize, name: &str) -> Option<(&'a Expr, &Value<'a>)> {
        self.get(position, name)
            .filter(|(_, value)| !value.is_none())
    }

    pub(super) fn value(&self, position: usize, name: &str) -> Value<'a> {
        self.get(position, name)
            .map(|(_, value)| value.clone())
            .unwrap_or_default()
    }

    fn constants(&self) -> Option<Vec<Constant<'a>>> {
        self.positional
            .iter()
            .map(|(_, value)| value.constant())
            .collect()
    }

    fn has_tensor(&self) -> bool {
        self.positional
            .iter()
            .any(|(_, value)| value.tensor().is_some())
    }
}

impl<'a> Interpreter<'_, 'a, '_> {
    pub(super) fn call(&mut self, node: &'a ast::ExprCall) -> Value<'a> {
        let (callee, receiver) = match &*node.func {
            Expr::Attribute(attribute) => {
                let receiver = self.evaluate(&attribute.value);
                (
                    self.attribute(&receiver, attribute),
                    Some((attribute, receiver)),
                )
            }
            callee => (self.evaluate(callee), None),
        };
        if matches!(callee, Value::Language(member) if member.name == "static_assert") {
            return self.static_assert(node);
        }
        let mut call = Call {
            node,
            positional: Vec::with_capacity(node.arguments.args.len() + 1),
            keywords: Vec::new(),
        };
        for argument in &node.arguments.args {
            call.positional.push((argument, self.evaluate(argument)));
        }
        for keyword in &node.arguments.keywords {
            call.keywords.push((
                keyword.arg.as_deref().unwrap_or_default(),
                &keyword.value,
                self.evaluate(&keyword.value),
            ));
        }
        if self.sites.wants(Kind::Call) {
            self.plain_call(node, &callee);
        }
        if python::unpacks(&node.arguments) {
            return Value::Unknown;
        }
        match (callee, receiver) {
            (Value::Language(member), _) if self.fits_member(member, node) => {
                self.language(member, &call)
            }
            (Value::Function(function), _) => self.helper(function, &call),
            (Value::Builtin(name), _) => self.builtin(name, &call),
            (Value::Foreign(path), _) => self.foreign(&path, &call),
            (Value::Constant(Constant::Dtype(_)), _) => self.python_cast(&call),
            (Value::Unknown, Some((attribute, receiver))) => self.method(attribute, receiver, call),
            _ => Value::Unknown,
        }
    }

    fn plain_call(&mut self, node: &ast::ExprCall, callee: &Value) {
        let module = self.module;
        let name = if let Value::Language(member) = callee {
            format!("tl.{}", member.name)
        } else {
            module.text(&*node.func).to_owned()
        };
        let arguments: Vec<_> = node
            .arguments
            .args
            .iter()
            .map(|argument| module.text(argument))
            .collect();
        let keywords: Vec<_> = node
            .arguments
            .keywords
            .iter()
            .filter_map(|keyword| keyword.arg.as_deref())
            .collect();
        self.emit(Kind::Call, node)
            .with("name", name)
            .with("count", arguments.len())
            .with_list("arguments", arguments)
            .with_list("keywords", keywords);
    }

    /// Checks a call against each version's signature, and says whether any version takes it.
    fn fits_member(&mut self, member: &'static Member, node: &'a ast::ExprCall) -> bool {
        let judged = self.sites.judged;
        let relevant = member
            .signatures
            .iter()
            .filter(|(_, platforms)| platforms.meets(judged.on | judged.errors_also_on));
        let failures: Vec<_> = relevant
            .clone()
            .filter(|(signature, _)| !signature.misfits(&node.arguments).is_empty())
            .collect();
        if let Some((signature, _)) = failures
            .iter()
            .find(|(_, platforms)| platforms.meets(judged.on))
        {
            self.check_signature(
                signature,
                node,
                failures.iter().map(|(_, platforms)| *platforms).collect(),
            );
        }
        failures.is_empty() || failures.len() < relevant.count()
    }

    fn check_signature(
        &mut self,
        signature: &Signature<'a>,
        node: &'a ast::ExprCall,
        on: Platforms,
    ) -> bool {
        let Some(misfit) = signature.misfits(&node.arguments).into_iter().next() else {
            return true;
        };
        let keyword = node
            .arguments
            .find_keyword(misfit.name)
            .and_then(|keyword| keyword.arg.as_ref());
        let suggestion = signature.suggest(misfit.name).filter(|name| {
            misfit.problem == "unknown" && node.arguments.find_keyword(name).is_none()
        });
        let callee = self.module.text(&*node.func);
        let site = self
            .emit_at(
                Kind::CallSignature,
                keyword.map_or_else(|| span(node), span),
            )
            .only_on(on);
        site.with("callee", callee)
            .with("problem", misfit.problem)
            .with("name", misfit.name)
            .with("suggestion", suggestion.unwrap_or_default());
        false
    }

    fn helper(&mut self, function: usize, call: &Call<'a>) -> Value<'a> {
        let Some(kernel) = &self.kernels[function] else {
            if self.module.functions[function]
                .definition
                .decorator_list
                .is_empty()
            {
                self.plain_function(call, "file");
            }
            return Value::Unknown;
        };
        if !self.check_signature(&kernel.signature, call.node, Platforms::ALL) {
            return Value::Unknown;
        }
        let argument = |(position, parameter): (usize, &&'a ast::ParameterWithDefault)| {
            let default = || {
                Some(host::evaluate(
                    self.module,
                    parameter.default()?,
                    kernel.outer,
                ))
            };
            call.get(position, parameter.name())
                .map(|(_, value)| value.clone())
                .or_else(default)
                .unwrap_or_default()
        };
        let arguments = kernel.parameters.iter().enumerate().map(argument).collect();
        self.call_helper(function, arguments)
    }

    fn builtin(&mut self, name: &'a str, call: &Call<'a>) -> Value<'a> {
        if let Some(folded) = call
            .constants()
            .and_then(|constants| fold_call(name, &constants))
        {
            // Triton 3.2 makes a tensor of `min` and `max`, and later versions a constant.
            let is_ambiguous =
                matches!(name, "min" | "max") && self.sites.judged.on.meets(Platforms::TRITON_3_2);
            return if is_ambiguous {
                Value::Unknown
            } else {
                Value::Constant(folded)
            };
        }
        match name {
            "float" | "int" if call.has_tensor() => self.python_cast(call),
            "len" => match call.value(0, "") {
                Value::Tuple(parts) => Value::int(parts.len().try_into().ok()),
                _ => Value::int(None),
            },
            "min" | "max" if call.has_tensor() && call.positional.len() == 2 => {
                let result = self.elementwise(name, call, &call.value(0, ""), &call.value(1, ""));
                if result.block().is_some() && self.sites.wants(Kind::BlockLogic) {
                    self.emit(Kind::BlockLogic, call.node)
                        .with("operator", name);
                }
                Value::Tensor(result)
            }
            "print" if call.value(0, "").tensor().is_some() => {
                self.problem(Kind::CompileTime, call.node, "print");
                Value::Unknown
            }
            "float" | "int" | "min" | "max" | "print" | "range" | "list" | "isinstance"
            | "getattr" | "hasattr" => Value::Unknown,
            _ => self.plain_function(call, "builtin"),
        }
    }

    fn foreign(&mut self, path: &str, call: &Call<'a>) -> Value<'a> {
        match path.split_once('.') {
            Some(("triton", "cdiv" | "next_power_of_2")) if call.has_tensor() => {
                self.plain_function(call, "triton")
            }
            Some(("triton", name)) => call
                .constants()
                .and_then(|constants| fold_call(name, &constants))
                .map_or(Value::Unknown, Value::Constant),
            Some(("math", _)) if call.has_tensor() => self.python_cast(call),
            Some(("math", _)) if call.constants().is_some() => Value::Constant(Constant::Number),
            // Torch's private modules hold Triton code too.
            Some(("torch" | "numpy", name)) if call.has_tensor() && !name.starts_with('_') => {
                self.plain_function(call, "library")
            }
            _ => Value::Unknown,
        }
    }

    fn method(
        &mut self,
        attribute: &'a ast::ExprAttribute,
        receiver: Value<'a>,
        mut call: Call<'a>,
    ) -> Value<'a> {
        let name = attribute.attr.as_str();
        if name == "to" {
            self.check_cast_receiver(attribute, &receiver);
        }
        if matches!(receiver, Value::Parameter(_)) && ARRAY_METHODS.contains(&name) {
            self.check_attribute(attribute);
        }
        let is_method = match receiver {
            Value::Tensor(_) => true,
            Value::Parameter(_) | Value::Unknown => name == "to",
            _ => false,
        };
        let Some(method) = api::find(&["tensor.", name].concat()).filter(|_| is_method) else {
            return Value::Unknown;
        };
        if JIT_METHODS.contains(&name) && self.sites.judged.on.meets(Platforms::TRITON_3_2) {
            let site = self
                .emit(Kind::TensorMethod, &attribute.attr)
                .only_on(Platforms::TRITON_3_2);
            site.with("name", name).with("on", "tensor");
        }
        if !self.fits_member(method, call.node) {
            return Value::Unknown;
        }
        call.positional.insert(0, (&attribute.value, receiver));
        api::find(if name == "to" { "cast" } else { name })
            .map_or(Value::Unknown, |function| self.language(function, &call))
    }

    fn check_cast_receiver(&mut self, attribute: &'a ast::ExprAttribute, receiver: &Value<'a>) {
        if let Value::Constant(Constant::Int(_) | Constant::Float(_) | Constant::Number) = receiver
        {
            self.emit(Kind::TensorMethod, &attribute.attr)
                .with("name", "to")
                .with("on", "constant");
        }
        let Some((kernel, specialization)) = self.launch.as_ref().filter(|_| self.frame.is_kernel)
        else {
            return;
        };
        let Some(name) = attribute.value.as_name_expr().map(|name| name.id.as_str()) else {
            return;
        };
        if let Some(position) = kernel
            .signature
            .position(name)
            .filter(|position| !kernel.is_constexpr[*position])
            && let Value::Constant(Constant::Int(value @ (None | Some(1)))) =
                specialization.arguments[position]
            && *receiver == specialization.parameter(kernel, position)
            && !kernel.jit_options.contains("do_not_specialize")
        {
            self.emit(Kind::SpecializedCast, attribute)
                .with("name", name)
                .with("passed_one", value.is_some());
        }
    }

    fn python_cast(&mut self, call: &Call<'a>) -> Value<'a> {
        let (name, argument) = (
            self.module.text(&*call.node.func),
            call.positional
                .first()
                .map_or("", |(node, _)| self.module.text(*node)),
        );
        self.emit(Kind::PythonCast, call.node)
            .with("name", name)
            .with("argument", argument);
        Value::Unknown
    }

    fn plain_function(&mut self, call: &Call<'a>, origin: &'static str) -> Value<'a> {
        let name = self.module.text(&*call.node.func);
        self.emit(Kind::PlainFunction, &*call.node.func)
            .with("name", name)
            .with("origin", origin);
        Value::Unknown
    }

    /// Reads a `dtype` argument, and reports one of torch's.
    pub(super) fn dtype(&mut self, argument: Option<(&'a Expr, &Value<'a>)>) -> Option<Dtype> {
        let (node, value) = argument?;
        if let Value::Foreign(path) = value
            && path.starts_with("torch.")
        {
            self.emit(Kind::TensorMethod, node)
                .with("name", api::last(path))
                .with("on", "dtype");
        }
        self.check_dtype(node, value.as_dtype());
        value.as_dtype()
    }

    /// Reports the first use of a type that some devices lack.
    pub(super) fn check_dtype(&mut self, node: &impl Ranged, dtype: Option<Dtype>) {
        let name = match dtype {
            Some(Dtype::Float(8)) => "fp8",
            Some(Dtype::Float(64)) => "fp64",
            _ => return,
        };
        if self.is_first(Kind::Cast, name) {
            self.emit(Kind::Cast, node).with("dtype", name);
        }
    }
}
