//! A launch, `kernel[grid](...)`: whether its grid and arguments fit, and what the kernel is then compiled with.

use super::kernel::Kernel;
use super::signature::Misfit;
use super::types::{Dtype, Element, Shape, Tensor};
use super::value::{Constant, Value};
use super::{api, host};
use crate::analysis::python::ast::{self, Expr};
use crate::analysis::python::{self, Module, ScopeId, span};
use crate::analysis::{Kind, Sites};

/// Kernels with long lists of configurations rarely differ in kind between them.
const CONFIG_LIMIT: usize = 8;

/// One way in which a kernel is compiled.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Specialization<'a> {
    /// What the host passes for each parameter.
    pub arguments: Vec<Value<'a>>,
    /// For each axis whose grid size is rounded up, whether a partial tile is certain.
    pub rounded: [Option<bool>; 3],
}

impl<'a> Specialization<'a> {
    /// One for each configuration, given the arguments that a launch passes.
    fn all(
        kernel: &Kernel<'a>,
        passed: &[Option<Value<'a>>],
        rounded: [Option<bool>; 3],
    ) -> Vec<Self> {
        let specialize = |config: &[(&str, Value<'a>)]| {
            let argument = |(passed, (name, _)): (&Option<Value<'a>>, &(&str, bool))| {
                let tuned = config
                    .iter()
                    .find(|(tuned, _)| tuned == name)
                    .map(|(_, value)| value);
                let is_replaced = kernel.tuning.derived.contains(name) || kernel.tuning.is_wrapped;
                tuned
                    .or(passed.as_ref().filter(|_| !is_replaced))
                    .cloned()
                    .unwrap_or_default()
            };
            Self {
                arguments: passed
                    .iter()
                    .zip(&kernel.signature.parameters)
                    .map(argument)
                    .collect(),
                rounded,
            }
        };
        let configs = &kernel.tuning.configs;
        if configs.is_empty() {
            vec![specialize(&[])]
        } else {
            configs
                .iter()
                .take(CONFIG_LIMIT)
                .map(|config| specialize(config))
                .collect()
        }
    }

    /// For a kernel that this file never launches. Default sizes are kept; a default flag would hide a branch.
    pub(super) fn unlaunched(module: &Module<'a>, kernel: &Kernel<'a>) -> Vec<Self> {
        let default_size = |parameter: &&'a ast::ParameterWithDefault| {
            let value = host::evaluate(module, parameter.default()?, kernel.outer);
            (value.as_int() > Some(1) && !kernel.tuning.supplies(parameter.name())).then_some(value)
        };
        Self::all(
            kernel,
            &kernel
                .parameters
                .iter()
                .map(default_size)
                .collect::<Vec<_>>(),
            [None; 3],
        )
    }

    /// The value that a parameter has inside the kernel.
    pub(super) fn parameter(&self, kernel: &Kernel<'a>, position: usize) -> Value<'a> {
        let argument = &self.arguments[position];
        if kernel.is_constexpr[position] {
            return match argument {
                Value::Constant(_) | Value::Function(_) | Value::Language(_) => argument.clone(),
                Value::Tuple(parts) if parts.iter().all(|part| part.constant().is_some()) => {
                    argument.clone()
                }
                _ => Value::Constant(Constant::Unknown),
            };
        }
        let based = |mut tensor: Tensor| {
            tensor.origin.base = position.try_into().ok();
            tensor
        };
        let is_annotated = kernel.parameters[position].annotation().is_some();
        match argument {
            Value::Tensor(pointer) => Value::Tensor(based(*pointer)),
            Value::Constant(Constant::None) => argument.clone(),
            // The launcher makes a constant of an integer that is 1.
            Value::Constant(Constant::Int(Some(1)))
            | Value::Tuple(_)
            | Value::Function(_)
            | Value::Language(_) => Value::Unknown,
            Value::Constant(Constant::Int(_) | Constant::Bool(_)) if !is_annotated => {
                Value::Tensor(Tensor::scalar(Dtype::SOME_INT))
            }
            Value::Constant(Constant::Float(_)) if !is_annotated => {
                Value::Tensor(Tensor::scalar(Dtype::F32))
            }
            _ => Value::Parameter(based(Tensor {
                element: Element::Unknown,
                shape: Some(Shape::SCALAR),
                ..Tensor::default()
            })),
        }
    }
}

pub(super) struct Launch<'m, 'a> {
    pub module: &'m Module<'a>,
    pub kernel: &'m Kernel<'a>,
    pub call: &'a ast::ExprCall,
    pub grid: &'a Expr,
    pub scope: ScopeId,
}

impl<'a> Launch<'_, 'a> {
    pub(super) fn check(&self, sites: &mut Sites) -> Vec<Specialization<'a>> {
        if !self.kernel.tuning.is_wrapped {
            self.check_arguments(sites);
        }
        let passed: Vec<_> = (0..self.kernel.parameters.len())
            .map(|position| self.passed(position, sites))
            .collect();
        Specialization::all(self.kernel, &passed, self.check_grid(sites))
    }

    fn check_arguments(&self, sites: &mut Sites) {
        let (kernel, arguments) = (self.kernel, &self.call.arguments);
        let mut misfits = kernel.signature.misfits(arguments);
        misfits
            .retain(|misfit| misfit.problem != "missing" || !kernel.tuning.supplies(misfit.name));
        let tuned = arguments
            .keywords
            .iter()
            .filter_map(|keyword| keyword.arg.as_deref());
        let by_position = kernel
            .signature
            .parameters
            .iter()
            .map(|(name, _)| *name)
            .take(arguments.args.len());
        let tuned = tuned
            .chain(by_position.filter(|_| !python::unpacks(arguments)))
            .filter(|name| kernel.tuning.is_tuned(name));
        misfits.extend(tuned.map(|name| Misfit {
            problem: "tuned",
            name,
        }));
        for misfit in misfits {
            let at = arguments
                .find_keyword(misfit.name)
                .map_or_else(|| span(&*self.call.func), span);
            let site = sites
                .add(Kind::LaunchArguments, at)
                .with("kernel", kernel.name());
            site.with("problem", misfit.problem)
                .with("name", misfit.name);
            if misfit.problem == "unknown" {
                site.only_on(!api::platforms_with(&format!("option.{}", misfit.name)));
            }
        }
    }

    fn argument(&self, position: usize) -> Option<&'a Expr> {
        self.call
            .arguments
            .find_argument_value(self.kernel.signature.parameters[position].0, position)
    }

    fn passed(&self, position: usize, sites: &mut Sites) -> Option<Value<'a>> {
        let (kernel, name) = (self.kernel, self.kernel.signature.parameters[position].0);
        let Some(argument) = self.argument(position) else {
            let is_default =
                !python::unpacks(&self.call.arguments) && !kernel.tuning.supplies(name);
            return Some(host::evaluate(
                self.module,
                kernel.parameters[position]
                    .default()
                    .filter(|_| is_default)?,
                kernel.outer,
            ));
        };
        let value = host::evaluate(self.module, argument, self.scope);
        let problem = match value {
            _ if kernel.is_constexpr[position] => None,
            Value::Constant(Constant::Str(_)) => Some("string"),
            _ => self
                .is_bare_address(position, argument)
                .then_some("address"),
        };
        if let Some(problem) = problem {
            sites
                .add(Kind::LaunchArguments, span(argument))
                .with("kernel", kernel.name())
                .with("problem", problem)
                .with("name", name);
        }
        Some(value)
    }

    /// Whether an argument is `x.data_ptr()`, and the kernel uses it with nothing to make it a pointer.
    fn is_bare_address(&self, position: usize, argument: &Expr) -> bool {
        let parameter = self.kernel.parameters[position];
        argument
            .as_call_expr()
            .and_then(|call| python::last_name(&call.func))
            == Some("data_ptr")
            && !self.module.text(parameter).contains('*')
            && !self.module.holds(None, "pointer_type")
            && python::mentions(self.body(), parameter.name())
    }

    fn body(&self) -> &'a str {
        let definition = self.kernel.definition;
        &self.module.source[span(&*definition.parameters).end..span(definition).end]
    }

    fn check_grid(&self, sites: &mut Sites) -> [Option<bool>; 3] {
        let module = self.module;
        let (mut grid, mut scope) = module.resolve(self.grid, self.scope);
        if let Expr::Lambda(lambda) = grid {
            self.kernel.check_meta(lambda, sites);
            grid = &lambda.body;
        } else if let Some(function) = module
            .function(grid, scope)
            .map(|index| &module.functions[index])
            && let [
                ast::Stmt::Return(ast::StmtReturn {
                    value: Some(value), ..
                }),
            ] = &function.definition.body[..]
        {
            (grid, scope) = (value, function.scope);
        }
        let value = host::evaluate(module, grid, scope);
        let extents = if let Value::Tuple(extents) = &value {
            Some(&extents[..])
        } else {
            None
        };
        if matches!(
            value,
            Value::Constant(Constant::Int(_) | Constant::Float(_))
        ) {
            sites
                .add(Kind::GridType, span(grid))
                .with("problem", "number");
        } else if extents
            .into_iter()
            .flatten()
            .any(|size| matches!(size, Value::Constant(Constant::Float(_))))
        {
            sites
                .add(Kind::GridType, span(grid))
                .with("problem", "float");
        }
        let entries = python::elements(grid).unwrap_or_default();
        let rounded = [0, 1, 2].map(|axis| self.rounding(entries.get(axis)?, scope));
        if sites.wants(Kind::Launch) {
            self.describe(grid, extents, sites);
        }
        rounded
    }

    fn describe(&self, grid: &Expr, extents: Option<&[Value]>, sites: &mut Sites) {
        let module = self.module;
        let programs = extents.and_then(|extents| {
            extents
                .iter()
                .take(3)
                .try_fold(1_i64, |product, size| product.checked_mul(size.as_int()?))
        });
        let warps = self.call.arguments.find_keyword("num_warps");
        let has_loop = self
            .kernel
            .definition
            .body
            .iter()
            .any(ast::Stmt::is_for_stmt);
        sites
            .add(Kind::Launch, span(&*self.call.func))
            .with("kernel", self.kernel.name())
            .with("grid_rank", extents.map(<[_]>::len))
            .with("programs", programs)
            .with("tiled", module.text(grid).contains("cdiv(") && !has_loop)
            .with(
                "all_blocks_parallel",
                programs.map(|_| module.holds(None, "TRITON_ALL_BLOCKS_PARALLEL")),
            )
            .with(
                "num_warps",
                warps.and_then(|warps| host::evaluate(module, &warps.value, self.scope).as_int()),
            );
    }

    /// For a grid size of `cdiv(n, tile)` that may leave a partial tile, whether it surely does.
    fn rounding(&self, size: &'a Expr, scope: ScopeId) -> Option<bool> {
        let (size, scope) = self.module.resolve(size, scope);
        let call = size
            .as_call_expr()
            .filter(|call| python::last_name(&call.func) == Some("cdiv"))?;
        let [total, tile] = &call.arguments.args[..] else {
            return None;
        };
        let from_meta = || {
            let position = self
                .kernel
                .signature
                .position(python::string(&tile.as_subscript_expr()?.slice)?)?;
            host::evaluate(self.module, self.argument(position)?, self.scope).as_int()
        };
        let tile = host::evaluate(self.module, tile, scope)
            .as_int()
            .or_else(from_meta);
        match (host::evaluate(self.module, total, scope).as_int(), tile) {
            (Some(total), Some(tile)) => (total.checked_rem(tile)? != 0).then_some(true),
            (Some(total), None) => (total % 16 != 0).then_some(true),
            (None, _) => self.expects_tail(total).then_some(false),
        }
    }

    /// A kernel that is told the size, and either compares with it or forgets it, does not count on whole tiles.
    fn expects_tail(&self, total: &Expr) -> bool {
        let module = self.module;
        let is_total = |position: &usize| {
            self.argument(*position)
                .is_some_and(|given| module.text(given) == module.text(total))
        };
        let Some(position) = (0..self.kernel.parameters.len()).find(is_total) else {
            return false;
        };
        let name = self.kernel.parameters[position].name().as_str();
        let is_compared = self
            .body()
            .split('<')
            .skip(1)
            .any(|rest| python::words(rest).next() == Some(name));
        // A wrapper that takes a remainder has thought about the tail.
        let takes_remainder = module.holds(module.scopes[self.scope].function, " % ");
        !takes_remainder && (is_compared || !python::mentions(self.body(), name))
    }
}
