//! A launch, `kernel<<<grid, block, shared, stream>>>(...)`.

use super::call::Call;
use super::expression::Use;
use super::syntax::{Node, Syntax};
use super::value::{Value, source};
use super::walker::Walker;
use crate::analysis::Kind;

/// A `dim3` of up to three sizes, or a copy of one.
pub(super) fn dim3<'a>(sizes: &[Value<'a>]) -> Value<'a> {
    if let [copy @ Value { extents: Some(_), .. }] = sizes {
        return *copy;
    }
    // A single value of unknown type may itself be a `dim3`.
    let rest = if matches!(sizes, [only] if only.kind.is_none() && only.constant.is_none()) { None } else { Some(1) };
    let extents = [0, 1, 2].map(|axis| sizes.get(axis).map_or((rest, 0), |size| (size.constant, size.sources)));
    Value { extents: Some(extents), ..Value::mixed("dim3", sizes) }
}

impl<'a> Walker<'_, 'a, '_> {
    pub(super) fn launch(&mut self, call: &Call<'a>, configuration: Node<'a>) {
        let settings: Vec<_> = configuration.parts().map(|setting| self.evaluate(setting, Use::Read)).collect();
        let [grid, block] =
            [0, 1].map(|position| settings.get(position).and_then(|value| dim3(&[*value]).extents).unwrap_or_default());
        let kernels: Vec<_> = self.unit.outline.named(call.name).filter(|_| self.lookup(call.name).is_none()).collect();
        let callee = call.node.field("function").unwrap_or(call.node);

        let is_countable = !call.node.has_error()
            && !call.nodes.iter().any(|node| {
                self.text(*node).ends_with("...")
                    || self
                        .unit
                        .text
                        .macros
                        .get(self.text(*node))
                        .is_some_and(|body| body.is_none_or(|body| body.contains(',')))
            });
        if is_countable
            && !self.unit.build.is_partial
            && !kernels.is_empty()
            && kernels.iter().all(|kernel| !kernel.is_variadic)
        {
            let count = call.nodes.len();
            let problem = if kernels.iter().all(|kernel| count < kernel.required()) {
                Some(("missing", self.parameter_name(kernels[0].parameters[count])))
            } else {
                kernels.iter().all(|kernel| count > kernel.parameters.len()).then_some(("surplus", None))
            };
            if let Some((problem, name)) = problem {
                self.problem(Kind::LaunchArguments, callee, problem, name.unwrap_or_default())
                    .with("kernel", call.name);
            }
        }
        if grid[0].1 & source::ROUNDED_UP != 0 && grid[0].0.is_none() && self.is_rounded_up(configuration) {
            self.rounded_launches.push(call.name);
        }
        let uses_dynamic = |body: Node| self.mentions(Some(body.byte_range()), &["extern __shared__"]);
        let bodies = || kernels.iter().filter_map(|kernel| Some((kernel, kernel.body?)));
        let is_switched = |template: Node| self.text(template).contains("bool") || self.text(template).contains("int");
        let needs_shared = bodies().next().is_some()
            && bodies().all(|(kernel, body)| uses_dynamic(body) && !kernel.template.is_some_and(is_switched));
        let rest = self.body.function.map(|function| call.node.end_byte()..function.node.end_byte());
        let is_checked = self.mentions(rest, &["LastError", "CHECK", "Check", "check"]);
        let threads = block.iter().try_fold(1_i64, |product, (size, _)| product.checked_mul((*size)?));
        let site = self
            .emit(Kind::Launch, callee.byte_range())
            .with("kernel", call.name)
            .with("threads", threads)
            .with("block_z", block[2].0);
        site.with("grid_yz", grid[1].0.max(grid[2].0)).with(
            "grid_yz_product",
            grid[1..].iter().any(|(size, sources)| size.is_none() && sources & source::PRODUCT != 0),
        );
        site.with("shared", settings.get(2).map_or(Some(0), |bytes| bytes.constant)).with("needs_shared", needs_shared);
        site.with("stream", settings.len() > 3).with("checked", is_checked);
    }

    /// Whether the launching function has the `(n + block - 1) / block` idiom, and no test of divisibility.
    fn is_rounded_up(&self, configuration: Node) -> bool {
        let before = self.body.function.map(|function| function.node.start_byte()..configuration.end_byte());
        self.mentions(before.clone(), &["- 1) /", "-1)/", "-1) /", "255) /", "127) /", "511) /", "1023) /"])
            && !self.mentions(before, &["%"])
    }
}
