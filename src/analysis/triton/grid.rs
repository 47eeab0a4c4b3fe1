//! The grid of a launch: its type, its size, and whether it leaves a partial tile.

use super::constant::Constant;
use super::launch::Launch;
use super::value::Value;
use super::{host, shape};
use crate::analysis::python::ast::{self, Expr, Stmt};
use crate::analysis::python::{self, ScopeRef, span};
use crate::analysis::{Kind, Sites};

/// The launcher reads no more entries of a grid than this.
pub(super) const AXES: usize = 3;

/// Tiles of unknown size are taken to be multiples of this, as nearly all are.
const SMALLEST_TILE: i64 = 16;

/// For each axis of the grid, whether its last tile reaches past the data.
pub(super) type Tails = [Option<Tail>; AXES];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Tail {
    /// The size is known not to be a multiple of the tile.
    Certain,
    /// The size is up to the caller.
    Possible,
}

pub(super) fn check(launch: &Launch, sites: &mut Sites) -> Tails {
    let (grid, scope) = written_grid(launch, sites);
    let value = host::evaluate(grid, scope);
    if let Some(problem) = type_problem(&value) {
        sites
            .add(Kind::GridType, span(grid))
            .with("problem", problem);
    }
    if sites.wants(Kind::Launch) {
        describe(launch, grid, &value, sites);
    }
    let entries = python::elements(grid).unwrap_or_default();
    std::array::from_fn(|axis| tail(launch, entries.get(axis)?, scope))
}

/// The expression that gives the grid, looking through a lambda or a function of one line.
fn written_grid<'a>(launch: &Launch<'_, 'a>, sites: &mut Sites) -> (&'a Expr, ScopeRef<'a>) {
    let kernel = launch.kernel;
    let (grid, scope) = launch.scope.resolve(launch.grid);
    if let Expr::Lambda(lambda) = grid {
        for fault in kernel.tuning.meta_faults(lambda, &kernel.signature) {
            fault.report(sites);
        }
        return (&lambda.body, scope);
    }
    if let Some(function) = scope.function(grid)
        && let [Stmt::Return(only)] = &function.definition().body[..]
        && let Some(value) = &only.value
    {
        return (value, function.scope);
    }
    (grid, scope)
}

fn type_problem(grid: &Value) -> Option<&'static str> {
    match grid {
        // Most often `(cdiv(n, BLOCK))`, with no comma.
        Value::Constant(Constant::Int(_) | Constant::Float(_)) => Some("number"),
        Value::Tuple(sizes) if sizes.iter().any(is_float) => Some("float"),
        _ => None,
    }
}

fn is_float(value: &Value) -> bool {
    matches!(value, Value::Constant(Constant::Float(_)))
}

fn describe(launch: &Launch, grid: &Expr, value: &Value, sites: &mut Sites) {
    let scope = launch.scope;
    // A kernel with a loop may walk over its tiles itself.
    let has_loop = launch.kernel.body().iter().any(Stmt::is_for_stmt);
    let site = sites
        .add(Kind::Launch, span(&*launch.call.func))
        .with("kernel", launch.kernel.name())
        .with("tiled", scope.text(grid).contains("cdiv(") && !has_loop);
    if let Value::Tuple(sizes) = value {
        site.with("grid_rank", sizes.len());
        if let Some(programs) = shape::product(sizes.iter().take(AXES).map(Value::as_int)) {
            let is_parallel = scope.file_holds("TRITON_ALL_BLOCKS_PARALLEL");
            site.with("programs", programs)
                .with("all_blocks_parallel", is_parallel);
        }
    }
    if let Some(warps) = launch.call.arguments.find_keyword("num_warps") {
        site.with("num_warps", host::evaluate(&warps.value, scope).as_int());
    }
}

/// The partial tile that a grid size of `cdiv(total, tile)` leaves.
fn tail<'a>(launch: &Launch<'_, 'a>, size: &'a Expr, scope: ScopeRef<'a>) -> Option<Tail> {
    let (size, scope) = scope.resolve(size);
    let call = size.as_call_expr()?;
    let [total, tile] = &call.arguments.args[..] else {
        return None;
    };
    if python::last_name(&call.func) != Some("cdiv") {
        return None;
    }
    let Some(known_total) = host::evaluate(total, scope).as_int() else {
        if expects_tail(launch, total) {
            return Some(Tail::Possible);
        }
        return None;
    };
    let tile = tile_size(launch, tile, scope).unwrap_or(SMALLEST_TILE);
    match known_total.checked_rem(tile)? {
        0 => None,
        _ => Some(Tail::Certain),
    }
}

fn tile_size<'a>(launch: &Launch<'_, 'a>, tile: &'a Expr, scope: ScopeRef<'a>) -> Option<i64> {
    if let Some(size) = host::evaluate(tile, scope).as_int() {
        return Some(size);
    }
    // `meta["BLOCK"]` is whatever the launch passes for `BLOCK`.
    let ast::ExprSubscript { slice, .. } = tile.as_subscript_expr()?;
    let position = launch.kernel.signature.position(python::string(slice)?)?;
    host::evaluate(launch.argument(position)?, launch.scope).as_int()
}

/// Whether the kernel is meant for sizes that are no multiple of its tile.
fn expects_tail(launch: &Launch, total: &Expr) -> bool {
    let scope = launch.scope;
    // A wrapper that takes a remainder has thought about the tail.
    let takes_remainder = match scope.owner() {
        Some(wrapper) => wrapper.holds(" % "),
        None => scope.file_holds(" % "),
    };
    let Some(name) = parameter_given(launch, total) else {
        return false;
    };
    // A kernel that is told the size, and either compares with it or forgets it, does not count
    // on whole tiles.
    let body = launch.kernel.body_text();
    let mut bounds = body.split('<').skip(1);
    let is_compared = bounds.any(|rest| python::words(rest).next() == Some(name));
    !takes_remainder && (is_compared || !python::mentions(body, name))
}

/// The parameter for which the launch passes the same expression.
fn parameter_given<'a>(launch: &Launch<'_, 'a>, expression: &Expr) -> Option<&'a str> {
    let text = launch.scope.text(expression);
    for (position, parameter) in launch.kernel.parameters.iter().enumerate() {
        let argument = launch.argument(position);
        if argument.is_some_and(|argument| launch.scope.text(argument) == text) {
            return Some(parameter.name);
        }
    }
    None
}
