//! A walk over a tree, for questions that do not depend on the order in which code runs.

use super::tree::{Declarator, Expr, ExprKind, Stmt, StmtKind};

#[derive(Debug, Clone, Copy)]
pub(crate) enum Node<'a> {
    Statement(&'a Stmt<'a>),
    Expression(&'a Expr<'a>),
}

impl Node<'_> {
    /// Visits this node and all below it, in source order.
    pub(crate) fn walk(self, visit: &mut impl FnMut(Self)) {
        visit(self);
        match self {
            Self::Statement(statement) => walk_statement(statement, visit),
            Self::Expression(expression) => walk_expression(expression, visit),
        }
    }

    /// Whether this node, or any below it, passes a test.
    pub(crate) fn any(self, test: impl Fn(Self) -> bool) -> bool {
        let mut is_found = false;
        self.walk(&mut |node| is_found |= test(node));
        is_found
    }
}

fn statements<'a>(all: impl IntoIterator<Item = &'a Stmt<'a>>, visit: &mut impl FnMut(Node<'a>)) {
    for statement in all {
        Node::Statement(statement).walk(visit);
    }
}

fn expressions<'a>(all: impl IntoIterator<Item = &'a Expr<'a>>, visit: &mut impl FnMut(Node<'a>)) {
    for expression in all {
        Node::Expression(expression).walk(visit);
    }
}

fn walk_statement<'a>(statement: &Stmt<'a>, visit: &mut impl FnMut(Node<'a>)) {
    match statement.kind {
        StmtKind::Expression(expression) => expressions([expression], visit),
        StmtKind::Declaration(declarators) => walk_declarators(declarators, visit),
        StmtKind::Block(block) => statements(block, visit),
        StmtKind::If(branch) => {
            statements(&branch.setup, visit);
            expressions([&branch.condition], visit);
            statements([&branch.then], visit);
            statements(&branch.otherwise, visit);
        }
        StmtKind::Loop(repeated) => {
            statements(&repeated.setup, visit);
            expressions(&repeated.condition, visit);
            expressions(&repeated.step, visit);
            statements([&repeated.body], visit);
        }
        StmtKind::Switch { subject, body } => {
            expressions([subject], visit);
            statements([body], visit);
        }
        StmtKind::Governed { head, body } => {
            expressions(head, visit);
            statements([body], visit);
        }
        StmtKind::Jump { value, .. } => expressions(value, visit),
        StmtKind::Arms(arms) => statements(arms.iter().copied().flatten(), visit),
        StmtKind::OpenMp(body) => statements([body], visit),
        StmtKind::Case
        | StmtKind::Label
        | StmtKind::Assembly(_)
        | StmtKind::Unread(_)
        | StmtKind::Empty => {}
    }
}

fn walk_declarators<'a>(declarators: &'a [Declarator<'a>], visit: &mut impl FnMut(Node<'a>)) {
    for declarator in declarators {
        expressions(declarator.sizes.iter().flatten(), visit);
        expressions(declarator.initializer, visit);
    }
}

fn walk_expression<'a>(expression: &Expr<'a>, visit: &mut impl FnMut(Node<'a>)) {
    match expression.kind {
        ExprKind::Member {
            object: operand, ..
        }
        | ExprKind::Unary { operand, .. }
        | ExprKind::Cast { operand, .. }
        | ExprKind::Pack(operand) => expressions([operand], visit),
        ExprKind::Index { base, index } => expressions([base, index], visit),
        ExprKind::Binary { left, right, .. } => expressions([left, right], visit),
        ExprKind::Call(call) => {
            expressions([&call.callee], visit);
            expressions(call.configuration.unwrap_or_default(), visit);
            expressions(call.arguments, visit);
        }
        ExprKind::Assign { target, value, .. } => {
            expressions([target], visit);
            expressions(value, visit);
        }
        ExprKind::Choice {
            condition,
            then,
            otherwise,
        } => expressions([condition, then, otherwise], visit),
        ExprKind::New { operands, .. } | ExprKind::List(operands) | ExprKind::Other(operands) => {
            expressions(operands, visit);
        }
        ExprKind::Lambda(lambda) => statements([&lambda.body], visit),
        ExprKind::Number(_) | ExprKind::Name(_) | ExprKind::SizeOf(_) => {}
    }
}
