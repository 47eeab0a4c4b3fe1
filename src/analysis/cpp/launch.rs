//! A launch, `kernel<<<grid, block, shared, stream>>>(...)`.

use super::Extent;
use super::call::Call;
use super::expression::Use;
use super::outline::Function;
use super::syntax::{Node, Syntax};
use super::value::{Value, source};
use super::walker::Walker;
use crate::analysis::Kind;

/// A `dim3` of up to three sizes, or a copy of one.
pub(super) fn dim3<'a>(sizes: &[Value<'a>]) -> Value<'a> {
    if let [
        copy @ Value {
            extents: Some(_), ..
        },
    ] = sizes
    {
        return *copy;
    }
    // A single value of unknown type may itself be a `dim3`.
    let rest = if matches!(sizes, [only] if only.kind.is_none() && only.constant.is_none()) {
        None
    } else {
        Some(1)
    };
    let extents = [0, 1, 2].map(|axis| {
        sizes
            .get(axis)
            .map_or((rest, 0), |size| (size.constant, size.sources))
    });
    Value {
        extents: Some(extents),
        ..Value::mixed("dim3", sizes)
    }
}

impl<'a> Walker<'_, 'a, '_> {
    pub(super) fn launch(&mut self, call: &Call<'a>, configuration: Node<'a>) {
        let settings: Vec<_> = configuration
            .parts()
            .map(|setting| self.evaluate(setting, Use::Read))
            .collect();
        let [grid, block] = [0, 1].map(|position| {
            settings
                .get(position)
                .and_then(|value| dim3(&[*value]).extents)
                .unwrap_or_default()
        });
        let unit = self.unit;
        let kernels: Vec<_> = unit
            .outline
            .named(call.name)
            .filter(|_| self.lookup(call.name).is_none())
            .collect();
        self.check_argument_count(call, &kernels);
        if grid[0].1 & source::ROUNDED_UP != 0 && self.body.survey.divided.is_empty() {
            self.rounded_launches.push(call.name);
        }
        let mut definitions = kernels
            .iter()
            .filter(|kernel| kernel.body.is_some())
            .peekable();
        let needs_shared = definitions.peek().is_some()
            && definitions.all(|kernel| self.needs_dynamic_shared(kernel));
        let is_product =
            |(size, sources): &(Option<i64>, u32)| size.is_none() && sources & source::PRODUCT != 0;
        let is_checked = self.body.survey.last_check > call.node.start_byte();
        self.emit(Kind::Launch, call.callee.byte_range())
            .with("kernel", call.name)
            .with(
                "threads",
                block
                    .iter()
                    .try_fold(1_i64, |product, (size, _)| product.checked_mul((*size)?)),
            )
            .with("block_z", block[2].0)
            .with("grid_yz", grid[1].0.max(grid[2].0))
            .with("grid_yz_product", grid[1..].iter().any(is_product))
            .with(
                "shared",
                settings.get(2).map_or(Some(0), |bytes| bytes.constant),
            )
            .with("needs_shared", needs_shared)
            .with("stream", settings.len() > 3)
            .with("checked", is_checked);
    }

    fn check_argument_count(&mut self, call: &Call<'a>, kernels: &[&Function<'a>]) {
        let may_be_several = |node: &Node| {
            let text = self.text(*node);
            let expansion = self
                .unit
                .text
                .macros
                .get(text.split('(').next().unwrap_or(text));
            text.ends_with("...")
                || expansion.is_some_and(|body| body.is_none_or(|body| body.contains(',')))
        };
        let is_variadic =
            |kernel: &&Function| kernel.is_variadic || kernel.parameters.iter().any(may_be_several);
        let is_unclear = call.node.has_error()
            || call.nodes.iter().any(may_be_several)
            || kernels.iter().any(is_variadic);
        if is_unclear || kernels.is_empty() || self.unit.build.extent == Extent::Part {
            return;
        }
        let count = call.nodes.len();
        let (problem, name) = if kernels.iter().all(|kernel| count < kernel.required()) {
            (
                "missing",
                self.parameter_name(kernels[0].parameters[count])
                    .unwrap_or_default(),
            )
        } else if kernels.iter().all(|kernel| count > kernel.parameters.len()) {
            ("surplus", "")
        } else {
            return;
        };
        self.problem(Kind::LaunchArguments, call.callee, problem, name)
            .with("kernel", call.name);
    }
}
