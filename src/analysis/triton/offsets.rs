//! Whether two accesses of a function use the same offsets, and whether a mask bounds them.
//!
//! If one access needs a mask for its offsets, another with the same offsets most likely does too.

use crate::analysis::python::ast::comparable::ComparableExpr;
use crate::analysis::python::ast::helpers::any_over_expr;
use crate::analysis::python::ast::{CmpOp, Expr, Operator};
use crate::analysis::python::{self, ScopeRef};

/// How many expressions one question may visit. A name may stand for a sum of two names.
const STEP_LIMIT: u32 = 128;

/// The terms that are added to the pointer of an address.
#[derive(PartialEq)]
pub(super) struct Offsets<'a> {
    terms: Vec<ComparableExpr<'a>>,
}

impl<'a> Offsets<'a> {
    /// Gives nothing unless the address is a pointer plus something.
    pub(super) fn of(address: &'a Expr, scope: ScopeRef<'a>) -> Option<Self> {
        let terms = operands(address, Operator::Add, scope)?;
        // The first term is the pointer, in which the two accesses may differ.
        let terms: Vec<_> = terms.into_iter().skip(1).map(Into::into).collect();
        if terms.is_empty() {
            return None;
        }
        Some(Self { terms })
    }
}

/// Whether a mask has a test `tile < size` for a tile of the program that the address is made from.
pub(super) fn is_bounded_by<'a>(address: &'a Expr, mask: &'a Expr, scope: ScopeRef<'a>) -> bool {
    let tests = operands(mask, Operator::BitAnd, scope).unwrap_or_default();
    tests.into_iter().any(|test| {
        // Any other part of the mask, such as a flag, is no bound.
        let Expr::Compare(test) = strip_axes_and_casts(test, scope) else {
            return false;
        };
        let tile = strip_axes_and_casts(&test.left, scope);
        // A range that starts at zero in every program may index a buffer of its own size.
        *test.ops == [CmpOp::Lt]
            && reaches(tile, scope, &|each| {
                python::callee_name(each) == Some("arange")
            })
            && reaches(tile, scope, &|each| {
                python::callee_name(each) == Some("program_id")
            })
            && reaches(address, scope, &|each| std::ptr::eq(each, tile))
    })
}

/// The value behind `x[:, None]`, `x.to(dtype)`, and names that are assigned once.
pub(super) fn strip_axes_and_casts<'a>(mut expression: &'a Expr, scope: ScopeRef<'a>) -> &'a Expr {
    for _ in 0..STEP_LIMIT {
        expression = match scope.resolve(expression).0 {
            Expr::Subscript(item) => &item.value,
            value @ Expr::Call(call) => match &*call.func {
                Expr::Attribute(method) if method.attr.as_str() == "to" => &method.value,
                _ => return value,
            },
            value => return value,
        };
    }
    expression
}

/// The operands of a chain of one operator, from left to right, looking through names.
fn operands<'a>(chain: &'a Expr, operator: Operator, scope: ScopeRef<'a>) -> Option<Vec<&'a Expr>> {
    let mut operands = Vec::new();
    let mut pending = vec![chain];
    for _ in 0..STEP_LIMIT {
        let Some(expression) = pending.pop() else {
            return Some(operands);
        };
        match scope.resolve(expression).0 {
            Expr::BinOp(link) if link.op == operator => pending.extend([&*link.right, &*link.left]),
            operand => operands.push(operand),
        }
    }
    None
}

/// Whether an expression is computed from one that passes a test.
fn reaches<'a>(expression: &'a Expr, scope: ScopeRef<'a>, test: &dyn Fn(&Expr) -> bool) -> bool {
    let mut pending = vec![expression];
    for _ in 0..STEP_LIMIT {
        let Some(expression) = pending.pop() else {
            break;
        };
        let is_found = any_over_expr(expression, |part| {
            // A name that is assigned twice leads nowhere, so its accesses are never compared.
            if let Expr::Name(name) = part
                && let Some(value) = scope.own_value(&name.id)
            {
                pending.push(value);
            }
            test(part)
        });
        if is_found {
            return true;
        }
    }
    false
}
