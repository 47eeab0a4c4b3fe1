//! The grid of a launch: its type, its size, and whether it leaves a partial tile.

use super::constant::Constant;
use super::launch::Launch;
use super::value::Value;
use super::{host, shape};
use crate::analysis::python::ast::comparable::ComparableExpr;
use crate::analysis::python::ast::helpers::{any_over_body, any_over_expr};
use crate::analysis::python::ast::{self, Expr, Operator, Stmt};
use crate::analysis::python::{self, ScopeRef, span};
use crate::analysis::{Kind, Sites};
use crate::target::Target;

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
    /// The size is up to the caller, who passes it for the parameter at this position.
    Possible(usize),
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
        for fault in kernel.tuning.meta_faults(lambda, scope, &kernel.signature) {
            fault.report(launch.program, sites);
        }
        // Its parameter is unknown in this scope, as the tuned values are.
        return (&lambda.body, scope);
    }
    if let Some(function) = scope.own_function(grid)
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
        .with(
            "tiled",
            !has_loop && any_over_expr(grid, |size| rounded_up(size).is_some()),
        );
    if let Value::Tuple(sizes) = value {
        // Entries that the launcher ignores lose nothing if they are 1.
        let mut ignored = sizes.iter().skip(AXES);
        let loses_programs = ignored.any(|size| size.as_int() != Some(1));
        site.with("grid_rank", sizes.len())
            .with("loses_programs", loses_programs);
        let read = sizes.iter().take(AXES);
        if let Some(programs) = shape::product(read.map(Value::as_int)) {
            site.with("programs", programs);
            // Only Ascend reads the variable, so only there is it worth a search.
            if site.judged.on.meets(Target::Ascend.platforms()) {
                site.with("all_blocks_parallel", names_parallel_variable(scope));
            }
        }
    }
    if let Some(warps) = launch.call.arguments.find_keyword("num_warps") {
        site.with("num_warps", host::evaluate(&warps.value, scope).as_int());
    }
}

fn names_parallel_variable(scope: ScopeRef) -> bool {
    const VARIABLE: &str = "TRITON_ALL_BLOCKS_PARALLEL";
    scope
        .module
        .has_expression(VARIABLE, |each| python::string(each) == Some(VARIABLE))
}

/// A grid size that is `total / tile`, rounded up.
struct RoundedUp<'a> {
    total: &'a Expr,
    tile: &'a Expr,
}

/// Reads `cdiv(total, tile)`, `(total + tile - 1) // tile` or `(total + 63) // 64`.
fn rounded_up(size: &Expr) -> Option<RoundedUp<'_>> {
    if let Expr::Call(call) = size
        && python::last_name(&call.func) == Some("cdiv")
        && let [total, tile] = &call.arguments.args[..]
    {
        return Some(RoundedUp { total, tile });
    }
    let (padded, tile) = operands(size, Operator::FloorDiv)?;
    if let Some((sum, one)) = operands(padded, Operator::Sub)
        && let Some((total, added)) = operands(sum, Operator::Add)
        && literal(one) == Some(1)
        && is_same(added, tile)
    {
        return Some(RoundedUp { total, tile });
    }
    let (total, added) = operands(padded, Operator::Add)?;
    if literal(added)?.checked_add(1) != literal(tile) {
        return None;
    }
    Some(RoundedUp { total, tile })
}

fn operands(expression: &Expr, operator: Operator) -> Option<(&Expr, &Expr)> {
    match expression {
        Expr::BinOp(binary) if binary.op == operator => Some((&binary.left, &binary.right)),
        _ => None,
    }
}

fn literal(expression: &Expr) -> Option<i64> {
    Constant::literal(expression)?.as_int()
}

fn is_same(first: &Expr, second: &Expr) -> bool {
    ComparableExpr::from(first) == ComparableExpr::from(second)
}

/// The partial tile that a grid size leaves by being rounded up.
fn tail<'a>(launch: &Launch<'_, 'a>, size: &'a Expr, scope: ScopeRef<'a>) -> Option<Tail> {
    let (size, scope) = scope.resolve(size);
    let RoundedUp { total, tile } = rounded_up(size)?;
    let Some(known_total) = host::evaluate(total, scope).as_int() else {
        let position = parameter_given(launch, total)?;
        // A wrapper that takes a remainder has thought about the tail.
        if any_over_body(launch.scope.body(), is_remainder) {
            return None;
        }
        return Some(Tail::Possible(position));
    };
    let tile = tile_size(launch, tile, scope).unwrap_or(SMALLEST_TILE);
    // A tile of zero is a fault of another kind.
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

fn is_remainder(expression: &Expr) -> bool {
    // On a string, `%` formats.
    operands(expression, Operator::Mod).is_some_and(|(left, _)| !left.is_string_literal_expr())
}

/// The position of the parameter for which the launch passes the same expression.
fn parameter_given(launch: &Launch, expression: &Expr) -> Option<usize> {
    for position in 0..launch.kernel.parameters.len() {
        let argument = launch.argument(position);
        if argument.is_some_and(|argument| is_same(argument, expression)) {
            return Some(position);
        }
    }
    None
}
