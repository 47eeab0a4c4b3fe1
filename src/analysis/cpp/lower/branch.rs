//! Choices between arms: `if`, `switch`, `?:`, `&&`, `||`, and an undecided `#if`.

use ruff_text_size::TextRange;

use super::Lowering;
use super::variable::Outcome;
use crate::analysis::cpp::model::{GuardId, GuardKind, Sources, Spread, Value};
use crate::analysis::cpp::syntax::{Expr, If, Stmt, StmtKind};

/// The arms of one choice, as they are lowered.
struct Choice<'a> {
    kind: GuardKind<'a>,
    keyword: &'a str,
    condition: Value<'a>,
    range: TextRange,
    first_arm: Option<GuardId>,
}

impl<'a> Choice<'a> {
    fn new(keyword: &'a str, condition: &Value<'a>, range: TextRange) -> Self {
        Self {
            kind: GuardKind::Branch,
            keyword,
            condition: condition.clone(),
            range,
            first_arm: None,
        }
    }
}

impl<'a> Lowering<'_, 'a> {
    fn arm(&mut self, choice: &mut Choice<'a>, action: impl FnOnce(&mut Self)) -> Outcome<'a> {
        let id = self.new_guard(choice.kind, choice.keyword, choice.range);
        let guard = &mut self.body.guards[id.0];
        guard.condition = choice.condition.clone();
        guard.first_arm = *choice.first_arm.get_or_insert(id);
        self.tentatively(|this| this.under(id, action))
    }

    pub(super) fn branch(&mut self, branch: &'a If<'a>) {
        if let Some(setup) = &branch.setup {
            self.statement(setup);
        }
        let mut condition = self.read(&branch.condition);
        let was_doubtful = self.context.is_doubtful;
        if branch.is_constexpr {
            // Only one arm is compiled, and all threads take it.
            condition.spread = Spread::Uniform;
            self.context.is_doubtful |= condition.constant().is_none();
        }
        let mut choice = Choice::new("if", &condition, branch.condition.range);
        let mut ends = Vec::new();
        for (body, is_first) in [
            (Some(&branch.then), true),
            (branch.otherwise.as_ref(), false),
        ] {
            // An arm that a constant rules out may hold code that would be wrong.
            if condition
                .constant()
                .is_some_and(|value| (value != 0) != is_first)
            {
                continue;
            }
            // With no `else`, one way through leaves every variable as it was.
            let Some(body) = body else {
                ends.push(Outcome::new());
                continue;
            };
            let end = self.arm(&mut choice, |this| this.statement(body));
            // What an arm assigns before it jumps away is not seen after the branch.
            if !ends_in_jump(body) {
                ends.push(end);
            }
        }
        // If a constant chose an arm that jumps away, what follows is dead.
        self.context.is_doubtful =
            was_doubtful || ends.is_empty() && condition.constant().is_some();
        self.join(&ends, condition.spread);
    }

    pub(super) fn switch(&mut self, subject: &'a Expr<'a>, body: &'a Stmt<'a>) {
        let value = self.read(subject);
        let statements = match body.kind {
            StmtKind::Block(statements) => statements,
            _ => std::slice::from_ref(body),
        };
        // With a constant subject, all but one of the cases are dead.
        let was_doubtful = self.context.is_doubtful;
        self.context.is_doubtful |= value.constant().is_some();
        let whole = self.new_guard(GuardKind::Breakable, "switch", subject.range);
        self.under(whole, |this| {
            let mut choice = Choice::new("case", &value, subject.range);
            for case in statements.chunk_by(|_, next| !matches!(next.kind, StmtKind::Case)) {
                let end = this.arm(&mut choice, |this| this.statements(case));
                // A case may fall through into the next.
                this.join(&[end, Outcome::new()], value.spread);
            }
        });
        self.context.is_doubtful = was_doubtful;
    }

    pub(super) fn preprocessor_arms(
        &mut self,
        statement: &'a Stmt<'a>,
        arms: &'a [&'a [Stmt<'a>]],
    ) {
        // A setting of the build is the same for every thread.
        let setting = self.body.symbols.fresh(Spread::Uniform, Sources::NAMED);
        let mut choice = Choice {
            kind: GuardKind::Preprocessor,
            ..Choice::new("#if", &setting, statement.first.range)
        };
        let mark = self.scopes.mark();
        let exit = self.context.exit;
        let is_device = self.context.is_device;
        // With no `#else`, none of the arms may be compiled.
        let mut ends = vec![Outcome::new()];
        let mut exits = Vec::new();
        for arm in arms {
            // The compiler's pass for the device always defines `__CUDA_ARCH__`.
            let start = arm.first().map(|first| first.first.used_at.start());
            self.context.is_device =
                is_device && !start.is_some_and(|at| self.unit.is_for_host_only(at));
            ends.push(self.arm(&mut choice, |this| this.statements(arm)));
            // A `return` in one arm has not happened in the next.
            exits.push(std::mem::replace(&mut self.context.exit, exit));
        }
        self.context.is_device = is_device;
        self.context.exit = exits.into_iter().max().flatten();
        self.join(&ends, Spread::Uniform);
        // The arms may each have declared a name in a way of their own.
        if arms.len() > 1 {
            self.scopes.blur(mark);
        }
    }

    /// `left && right` or `left || right`.
    pub(super) fn short_circuit(
        &mut self,
        left: &'a Expr<'a>,
        operator: &'a str,
        right: &'a Expr<'a>,
    ) -> [Value<'a>; 2] {
        let first = self.read(left);
        let mut choice = Choice::new(operator, &first, left.range);
        // `N > 4 && table[4]` is safe when `N` is small.
        let is_skipped = first
            .constant()
            .is_some_and(|value| (value != 0) == (operator == "||"));
        let was_doubtful = self.context.is_doubtful;
        self.context.is_doubtful |= is_skipped;
        let (second, end) = self.operand_arm(&mut choice, right);
        self.context.is_doubtful = was_doubtful;
        self.join(&[end, Outcome::new()], first.spread);
        [first, second]
    }

    pub(super) fn conditional(
        &mut self,
        test: &'a Expr<'a>,
        then: &'a Expr<'a>,
        otherwise: &'a Expr<'a>,
    ) -> Value<'a> {
        let condition = self.read(test);
        let mut choice = Choice::new("?", &condition, test.range);
        let was_doubtful = self.context.is_doubtful;
        // An arm that a constant rules out may hold an index that would be wrong.
        self.context.is_doubtful = was_doubtful || condition.constant() == Some(0);
        let (first, first_end) = self.operand_arm(&mut choice, then);
        self.context.is_doubtful = was_doubtful || condition.constant().is_some_and(|it| it != 0);
        let (second, second_end) = self.operand_arm(&mut choice, otherwise);
        self.context.is_doubtful = was_doubtful;
        self.join(&[first_end, second_end], condition.spread);
        // Which of two pointers was chosen is not followed.
        self.escape(&first);
        self.escape(&second);
        self.body.symbols.choice(&condition, &first, &second)
    }

    fn operand_arm(
        &mut self,
        choice: &mut Choice<'a>,
        operand: &'a Expr<'a>,
    ) -> (Value<'a>, Outcome<'a>) {
        let mut value = choice.condition.clone();
        let end = self.arm(choice, |this| value = this.read(operand));
        (value, end)
    }
}

fn ends_in_jump(statement: &Stmt) -> bool {
    match statement.kind {
        StmtKind::Jump { .. } => true,
        StmtKind::Block([.., last]) => ends_in_jump(last),
        _ => false,
    }
}
