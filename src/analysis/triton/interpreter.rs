//! The interpreter's state, and how it enters a kernel or a helper.

use std::collections::BTreeSet;

use ruff_text_size::Ranged;
use rustc_hash::FxHashMap;

use super::buffer::Buffer;
use super::kernel::Kernel;
use super::launch::Specialization;
use super::types::Tensor;
use super::value::{Constant, Value};
use crate::analysis::python::{Module, span};
use crate::analysis::{Kind, Site, Sites};
use crate::diagnostic::Span;
use crate::target::Platforms;

const CALL_DEPTH_LIMIT: usize = 16;

/// How many different calls of one helper are followed. Without a limit, the work could double with each helper.
const CALL_LIMIT: usize = 12;

/// Each branch copies the variables, so a generated function with more than this many is not interpreted.
const VARIABLE_LIMIT: usize = 2000;

pub(super) type Variables<'a> = FxHashMap<&'a str, Value<'a>>;

pub(super) struct Interpreter<'m, 'a, 's> {
    pub module: &'m Module<'a>,
    pub kernels: &'m [Option<Kernel<'a>>],
    pub sites: &'m mut Sites<'s>,
    pub frame: Frame<'a>,
    /// The kernel that is being compiled, if the function was reached from one.
    pub launch: Option<(&'m Kernel<'a>, Specialization<'a>)>,
    /// The arguments, the certainty and the result of each function's runs so far.
    runs: Vec<Vec<(Vec<Value<'a>>, bool, Value<'a>)>>,
    callers: Vec<usize>,
}

/// One function being interpreted.
#[derive(Default)]
pub(super) struct Frame<'a> {
    pub function: usize,
    pub variables: Variables<'a>,
    pub is_kernel: bool,
    pub has_dot: bool,
    /// False under a constant condition whose value is unknown.
    pub is_certain: bool,
    /// How many run-time loops and run-time branches are open.
    pub loops: u32,
    pub branches: u32,
    /// How many unrolled loops are open.
    pub unrolled: u32,
    /// Each value returned, and whether from a run-time branch.
    pub returns: Vec<(Value<'a>, bool, Span)>,
    /// Where the current statement starts.
    pub statement: usize,
    /// The parameters that have been stored through, as in `Origin::loaded_from`.
    pub stored_to: u64,
    pub buffer: Buffer,
    /// The faults that need only one report in a function, and whether that report was certain.
    reported: BTreeSet<(Kind, &'a str, bool)>,
}

impl<'m, 'a, 's> Interpreter<'m, 'a, 's> {
    pub(super) fn new(
        module: &'m Module<'a>,
        kernels: &'m [Option<Kernel<'a>>],
        sites: &'m mut Sites<'s>,
    ) -> Self {
        let runs = vec![Vec::new(); kernels.len()];
        Self {
            module,
            kernels,
            sites,
            frame: Frame::default(),
            launch: None,
            runs,
            callers: Vec::new(),
        }
    }

    pub(super) fn has_run(&self, function: usize) -> bool {
        !self.runs[function].is_empty()
    }

    pub(super) fn run_kernel(&mut self, function: usize, specialization: &Specialization<'a>) {
        let Some(kernel) = &self.kernels[function] else {
            return;
        };
        let arguments: Vec<_> = (0..kernel.parameters.len())
            .map(|index| specialization.parameter(kernel, index))
            .collect();
        self.launch = Some((kernel, specialization.clone()));
        self.run(
            function,
            arguments,
            Frame {
                is_kernel: true,
                is_certain: true,
                ..Frame::default()
            },
        );
        self.launch = None;
    }

    /// Interprets a function of whose callers nothing is known.
    pub(super) fn run_helper(&mut self, function: usize) {
        let Some(kernel) = &self.kernels[function] else {
            return;
        };
        let argument = |is_constexpr: &bool| {
            if *is_constexpr {
                Value::Constant(Constant::Unknown)
            } else {
                Value::Unknown
            }
        };
        self.run(
            function,
            kernel.is_constexpr.iter().map(argument).collect(),
            Frame {
                is_certain: true,
                ..Frame::default()
            },
        );
    }

    pub(super) fn call_helper(&mut self, function: usize, arguments: Vec<Value<'a>>) -> Value<'a> {
        let is_certain = self.frame.is_certain;
        let runs = &self.runs[function];
        if let Some((.., result)) = runs
            .iter()
            .find(|(earlier, was_certain, _)| *earlier == arguments && *was_certain >= is_certain)
        {
            return result.clone();
        }
        if runs.len() >= CALL_LIMIT
            || self.callers.len() >= CALL_DEPTH_LIMIT
            || self.callers.contains(&function)
        {
            return Value::Unknown;
        }
        self.run(
            function,
            arguments,
            Frame {
                is_certain,
                has_dot: self.frame.has_dot,
                ..Frame::default()
            },
        )
    }

    fn run(
        &mut self,
        function: usize,
        arguments: Vec<Value<'a>>,
        mut frame: Frame<'a>,
    ) -> Value<'a> {
        let Some(kernel) = &self.kernels[function] else {
            return Value::Unknown;
        };
        let variables = self.module.scopes[kernel.scope].bindings.len();
        if variables > VARIABLE_LIMIT {
            return Value::Unknown;
        }
        let is_certain = frame.is_certain;
        frame.function = function;
        frame.has_dot |= self.module.holds(Some(function), ".dot(");
        frame.variables.reserve(variables);
        frame.variables.extend(
            kernel
                .definition
                .parameters
                .iter()
                .map(|parameter| (parameter.name().as_str(), Value::Unknown)),
        );
        frame.variables.extend(
            kernel
                .signature
                .parameters
                .iter()
                .map(|(name, _)| *name)
                .zip(arguments.iter().cloned()),
        );
        let caller = std::mem::replace(&mut self.frame, frame);
        self.callers.push(function);
        self.block(&kernel.definition.body);
        self.report_buffer();
        let result = self.result();
        self.callers.pop();
        self.frame = caller;
        self.runs[function].push((arguments, is_certain, result.clone()));
        result
    }

    /// Joins what the function returns, and reports returns that cannot be joined at run time.
    fn result(&mut self) -> Value<'a> {
        let returns = std::mem::take(&mut self.frame.returns);
        if let [(first, true, _), .., (last, _, at)] = &returns[..]
            && let (Value::Tensor(before), Value::Tensor(after)) = (first, last)
        {
            self.type_change("return", "the result", *before, *after, at.clone());
        }
        self.check_lowering(&returns);
        returns
            .into_iter()
            .map(|(value, ..)| forget_constants(value))
            .reduce(|a, b| a.join(&b))
            .unwrap_or_default()
    }

    /// Reports returns that Ascend may fail to turn into structured control flow.
    fn check_lowering(&mut self, returns: &[(Value<'a>, bool, Span)]) {
        let Some(((value, _, at), earlier)) = returns.split_last() else {
            return;
        };
        let early = earlier
            .iter()
            .filter(|(_, is_from_branch, _)| *is_from_branch)
            .count();
        let is_block = value.tensor().and_then(Tensor::block).is_some();
        if early > 1 {
            self.emit_at(Kind::MultipleReturns, at.clone());
        } else if is_block && (early == 1 || self.frame.is_kernel) {
            self.emit_at(Kind::MultipleReturns, at.clone())
                .only_on(Platforms::TRITON_3_2);
        }
    }

    pub(super) fn function(&self) -> &'m Kernel<'a> {
        self.kernels[self.frame.function]
            .as_ref()
            .expect("only jit functions are entered")
    }

    /// The name of the launched kernel's parameter that a pointer is based on.
    pub(super) fn base_name(&self, pointer: Tensor) -> Option<&'a str> {
        Some(
            self.launch
                .as_ref()?
                .0
                .signature
                .parameters
                .get(usize::from(pointer.origin.base?))?
                .0,
        )
    }

    pub(super) fn is_tuned(&self) -> bool {
        self.launch
            .as_ref()
            .is_some_and(|(kernel, _)| kernel.tuning.has_trials)
    }

    pub(super) fn emit(&mut self, kind: Kind, node: &impl Ranged) -> &mut Site {
        self.emit_at(kind, span(node))
    }

    pub(super) fn emit_at(&mut self, kind: Kind, at: Span) -> &mut Site {
        let function = self.function().name();
        let site = self.sites.add(kind, at);
        site.is_certain = self.frame.is_certain;
        site.with("function", function).with("device", true)
    }

    /// Whether a fault that shows at many places has yet to be reported in this function.
    pub(super) fn is_first(&mut self, kind: Kind, subject: &'a str) -> bool {
        let Frame {
            reported,
            is_certain,
            ..
        } = &mut self.frame;
        !reported.contains(&(kind, subject, true)) && reported.insert((kind, subject, *is_certain))
    }

    /// Reports a site whose only own fact is its `problem`.
    pub(super) fn problem(
        &mut self,
        kind: Kind,
        node: &impl Ranged,
        problem: &'static str,
    ) -> &mut Site {
        self.emit(kind, node).with("problem", problem)
    }

    pub(super) fn unsupported(&mut self, node: &impl Ranged, construct: &'static str) -> Value<'a> {
        self.emit(Kind::UnsupportedSyntax, node)
            .with("construct", construct);
        Value::Unknown
    }

    pub(super) fn type_change(
        &mut self,
        construct: &'static str,
        name: &str,
        before: Tensor,
        after: Tensor,
        at: Span,
    ) {
        if before.differs(after) {
            let site = self
                .emit_at(Kind::TypeChange, at)
                .with("construct", construct)
                .with("name", name);
            site.with("before", before.to_string())
                .with("after", after.to_string());
        }
    }

    /// Runs `action` as code that may never be compiled.
    pub(super) fn perhaps<T>(&mut self, action: impl FnOnce(&mut Self) -> T) -> T {
        let was_certain = std::mem::replace(&mut self.frame.is_certain, false);
        let result = action(self);
        self.frame.is_certain = was_certain;
        result
    }
}

/// Compilers disagree on whether a constant stays one when it is returned, or stored in a tuple.
pub(super) fn forget_constants(value: Value) -> Value {
    match value {
        Value::Constant(_) => Value::Unknown,
        Value::Tuple(parts) => Value::Tuple(parts.iter().cloned().map(forget_constants).collect()),
        value => value,
    }
}
