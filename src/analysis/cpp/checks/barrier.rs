//! A barrier for the whole block that only some of its threads reach.

use ruff_text_size::TextSize;
use rustc_hash::{FxHashMap, FxHashSet};

use super::report::Report;
use crate::analysis::Kind;
use crate::analysis::cpp::model::{
    Body, Call, Callee, Context, Effects, Event, EventKind, Guard, GuardId, GuardKind, Narrowing,
    Sources, Spread, Storage, Usage, Value,
};
use crate::analysis::cpp::syntax::Jump;

/// How many jumps wait for a barrier at a time, which keeps the check linear.
const PENDING_LIMIT: usize = 64;

/// A bound that is a multiple of this is taken to be a multiple of the block's size.
const WARP_SIZE: i64 = 32;

pub(super) fn check<'a>(body: &Body<'a>, report: &mut Report<'_, '_, 'a>) {
    // A barrier in a later arm bears on one in an earlier, so all are found first.
    let mut waiting_arms: FxHashMap<GuardId, FxHashSet<GuardId>> = FxHashMap::default();
    let mut has_barrier = false;
    for (event, _) in body
        .calls()
        .filter(|(_, call)| call.effects.contains(Effects::BARRIER))
    {
        has_barrier = true;
        for guard in body.enclosing(event.context.guard) {
            waiting_arms
                .entry(body[guard].first_arm)
                .or_default()
                .insert(guard);
        }
    }
    // Most functions have none, and need no further look.
    if !has_barrier {
        return;
    }
    let mut barriers = Barriers {
        body,
        waiting_arms,
        last_shared_store: last_shared_store(body),
        returns: Vec::new(),
        skips: Vec::new(),
        reported: FxHashSet::default(),
    };
    for (position, event) in body.events.iter().enumerate() {
        match &event.kind {
            EventKind::Jump(Jump::Return) if follows_trap(&body.events[..position], event) => {}
            EventKind::Jump(Jump::Return) => barriers.note_return(event),
            EventKind::Jump(jump @ (Jump::Break | Jump::Continue)) => {
                barriers.note_skip(event, *jump);
            }
            EventKind::Leave(guard) => barriers.skips.retain(|skip| skip.target != Some(*guard)),
            EventKind::Call(call) if call.effects.contains(Effects::BARRIER) => {
                barriers.report(event, call, report);
            }
            _ => {}
        }
    }
}

/// A jump that only some threads take.
struct Exit<'b, 'a> {
    event: &'b Event<'a>,
    /// The condition that tells the threads apart.
    cause: GuardId,
    /// What a `break` or a `continue` leaves.
    target: Option<GuardId>,
}

struct Barriers<'b, 'a> {
    body: &'b Body<'a>,
    /// For each branch, by its first arm, the arms that have a barrier.
    waiting_arms: FxHashMap<GuardId, FxHashSet<GuardId>>,
    /// Where the last statement stands that may store to shared memory.
    last_shared_store: Option<TextSize>,
    /// The returns since the last barrier.
    returns: Vec<Exit<'b, 'a>>,
    /// The `break`s and `continue`s of the loops that are open.
    skips: Vec<Exit<'b, 'a>>,
    /// The conditions under which a barrier has been reported.
    reported: FxHashSet<GuardId>,
}

impl<'b, 'a> Barriers<'b, 'a> {
    fn note_return(&mut self, event: &'b Event<'a>) {
        let body = self.body;
        // Nothing comes after a `return` that is outside every branch.
        let Some(arm) = event.context.guard else {
            return;
        };
        let Some(cause) = self.uneven_guard(event.context) else {
            // Every thread that entered this arm leaves the function, sooner or later.
            self.returns
                .retain(|exit| !body.is_inside(exit.event.context, arm));
            return;
        };
        // Threads with a role of their own meet the others at their own barriers.
        if !self.has_barrier(cause) && self.returns.len() < PENDING_LIMIT {
            self.returns.push(Exit {
                event,
                cause,
                target: None,
            });
        }
    }

    fn note_skip(&mut self, event: &'b Event<'a>, jump: Jump) {
        let body = self.body;
        let target = body.find_guard(event.context, |guard| match guard.kind {
            GuardKind::Loop => true,
            // A `continue` passes through a `switch`, but not through `do { } while (0)`.
            GuardKind::Breakable => jump == Jump::Break || guard.keyword == "do",
            _ => false,
        });
        // Only a condition inside the loop tells apart the threads that are running it.
        let mut inside = body
            .enclosing(event.context.guard)
            .take_while(|guard| Some(*guard) != target);
        if let Some(cause) = inside.find(|guard| body[*guard].is_divergent())
            && target.is_some()
            && !self.has_barrier(cause)
            && self.skips.len() < PENDING_LIMIT
        {
            self.skips.push(Exit {
                event,
                cause,
                target,
            });
        }
    }

    fn has_barrier(&self, arm: GuardId) -> bool {
        let arms = self.waiting_arms.get(&self.body[arm].first_arm);
        self.body[arm].is_branch() && arms.is_some_and(|arms| arms.contains(&arm))
    }

    fn uneven_guard(&self, context: Context) -> Option<GuardId> {
        let body = self.body;
        body.find_guard(context, |guard| {
            guard.is_divergent() && !is_even_loop(body, guard)
        })
    }

    fn report(&mut self, event: &Event, call: &Call<'a>, report: &mut Report<'_, '_, 'a>) {
        let body = self.body;
        let mut name = call.name;
        if call.callee == Callee::Method {
            name = report.text(event.range).split('(').next().unwrap_or(name);
        }
        // A return is reported once, for the first barrier that it misses.
        let missed: Vec<_> = self
            .returns
            .extract_if(.., |exit| precedes(body, exit.event, event, report))
            .collect();
        for exit in &missed {
            let condition = report.text(body[exit.cause].range);
            report
                .add(Kind::EarlyReturn, exit.event)
                .with("condition", condition)
                .with("barrier", name)
                .with("skips_store", self.skips_store(exit))
                .with("by_role", is_role(body, &body[exit.cause]))
                .see_also(
                    None,
                    event.range.into(),
                    "the barrier that they never reach",
                );
        }

        // A sure cause further out says more than a doubtful one further in.
        let split = body.find_guard(event.context, |guard| {
            guard.is_divergent() && guard.condition.surely_splits()
        });
        let skip = self
            .skips
            .iter()
            .find(|skip| precedes(body, skip.event, event, report));
        let cause = split
            .or_else(|| self.uneven_guard(event.context))
            .or(skip.map(|skip| skip.cause));
        // One change mends all the barriers under a condition.
        let is_first = cause.is_some_and(|cause| self.reported.insert(body[cause].first_arm));
        let is_matched = cause.is_some_and(|cause| self.is_matched(cause));
        let culprit = cause
            .or(missed.first().map(|exit| exit.cause))
            .map(|guard| &body[guard]);
        let condition = culprit.map(|guard| report.text(guard.range));
        report
            .add(Kind::Barrier, event)
            .with("name", name)
            .with("divergent", is_first)
            .with("certain", is_first && split.is_some() && !is_matched)
            .with(
                "coarse",
                culprit.is_some_and(|guard| is_coarse(body, guard)),
            )
            .with("matched", is_matched)
            .with("after_return", !missed.is_empty())
            .with("condition", condition);
    }

    /// Whether the threads that return leave out a store to shared memory that others wait for.
    fn skips_store(&self, exit: &Exit) -> bool {
        self.last_shared_store > Some(exit.event.context.used_at)
    }

    /// Whether the threads that do not take an arm have a barrier of their own to meet it with.
    fn is_matched(&self, arm: GuardId) -> bool {
        let body = self.body;
        let arms = self.waiting_arms.get(&body[arm].first_arm);
        // The hardware counts arrivals, whichever barrier in the code each thread is at.
        if arms.is_some_and(|arms| arms.len() > 1) {
            return true;
        }
        // After `if (producer) { ...; return; }`, the rest of the function is the other arm.
        let mut later = body.events.iter().skip_while(|event| {
            !matches!(event.kind, EventKind::Jump(Jump::Return)) || event.context.guard != Some(arm)
        });
        self.has_barrier(arm)
            && later.any(|event| matches!(&event.kind, EventKind::Call(call) if call.effects.contains(Effects::BARRIER)))
    }
}

fn last_shared_store(body: &Body) -> Option<TextSize> {
    let stores = body.events.iter().filter(|event| match &event.kind {
        EventKind::Access(access) => {
            let is_store = !matches!(access.usage, Usage::Read | Usage::Address);
            is_store && is_shared(body, &access.pointer)
        }
        // A helper that waits for the block does so to exchange something through shared memory.
        EventKind::Call(call) if call.callee == Callee::Project => {
            let is_given_shared = call.arguments.iter().any(|it| is_shared(body, it));
            is_given_shared || call.effects.contains(Effects::BARRIER)
        }
        _ => false,
    });
    stores.map(|store| store.context.used_at).max()
}

fn is_shared(body: &Body, pointer: &Value) -> bool {
    body.storage_behind(pointer) == Some(Storage::Shared)
}

/// Whether a condition picks out whole warps or one thread, and does not cut through a tile.
fn is_role(body: &Body, guard: &Guard) -> bool {
    let condition = &guard.condition;
    let Some(comparison) = condition.comparison() else {
        // A compound test with a size in it is a test of bounds.
        return condition.narrowing() == Narrowing::Thread && !condition.has(Sources::DATA);
    };
    let sides = [&comparison.left, &comparison.right];
    // `t / 32 + t` has a quotient in it, and still differs within a warp.
    let follows_lane = sides.iter().any(|side| {
        body.symbols
            .lane_step(&side.form)
            .is_some_and(|step| step != 0)
    });
    let is_by_warp =
        condition.has(Sources::THREAD_X) && condition.has(Sources::QUOTIENT) && !follows_lane;
    is_by_warp || condition.narrowing() == Narrowing::Thread
}

/// Whether a `return` only follows something that stops the whole kernel.
fn follows_trap(earlier: &[Event], jump: &Event) -> bool {
    let mut steps = earlier
        .iter()
        .rev()
        .filter(|it| !matches!(it.kind, EventKind::Keyword { .. }));
    steps.next().is_some_and(|last| {
        let may_trap = match &last.kind {
            // This is how `trap` is written in assembly.
            EventKind::Unknown => true,
            EventKind::Call(call) => {
                matches!(call.name, "__trap" | "__builtin_trap" | "abort" | "assert")
            }
            _ => false,
        };
        may_trap && last.context.guard == jump.context.guard
    })
}

/// Whether a thread that takes a jump would otherwise have gone on to a barrier.
fn precedes(body: &Body, jump: &Event, barrier: &Event, report: &Report) -> bool {
    let macros = &report.unit.names.macros;
    // Two `if constexpr` are as likely to exclude each other as not.
    let instance = body.find_guard(jump.context, |guard| {
        guard.is_branch() && !guard.is_divergent()
    });
    let may_be_other_instance = jump.context.is_doubtful
        && barrier.context.is_doubtful
        && instance.is_some_and(|guard| !body.is_inside(barrier.context, guard));
    !may_be_other_instance
        && body.lambda(jump.context) == body.lambda(barrier.context)
        && body
            .separating_branch(jump.context, barrier.context)
            .is_none()
        && macros.are_compiled_together(jump.context.used_at, barrier.context.used_at)
}

/// Whether a condition may well be the same throughout a block, though a thread's index is in it.
fn is_coarse(body: &Body, guard: &Guard) -> bool {
    let condition = &guard.condition;
    let sides = match condition.comparison() {
        Some(comparison) => vec![&comparison.left, &comparison.right],
        None => vec![condition],
    };
    if !condition.has(Sources::BLOCK_INDEX) {
        return false;
    }
    // A block whose shape we do not know may be a single row.
    if !condition.has(Sources::THREAD_X) {
        return body.symbols.block.contains(&None);
    }
    // A row or a batch that is worked out from a global index changes only now and then.
    let mut steps = sides.iter().map(|side| body.symbols.lane_step(&side.form));
    condition.has(Sources::QUOTIENT) && steps.all(|step| step.is_none_or(|step| step == 0))
}

/// Whether the threads divide a loop between them so that each makes as many rounds.
fn is_even_loop(body: &Body, guard: &Guard) -> bool {
    let symbols = &body.symbols;
    let Some(comparison) = guard.condition.comparison() else {
        return false;
    };
    // The counter may be written on either side.
    let mut sides = [&comparison.left, &comparison.right];
    sides.sort_by_key(|side| side.spread);
    let [bound, counter] = sides;
    let Some(steps) = symbols.steps(&counter.form) else {
        return false;
    };
    if !guard.is_loop() || bound.spread == Spread::PerThread {
        return false;
    }
    // Each thread starts within the first step, so only the rest must be a multiple of it.
    let own_start = symbols.thread_part(&counter.form);
    let common = counter.form.minus(&own_start);
    let Some(length) = common.and_then(|common| bound.form.minus(&common)) else {
        return false;
    };
    if symbols.is_multiple(&length, steps.size) {
        return true;
    }
    match bound.constant() {
        // Both are known, and the step was just found not to divide the length.
        Some(_) if steps.size.as_constant().is_some() => false,
        Some(bound) => bound % WARP_SIZE == 0,
        // A constant that we do not know was chosen to suit the block.
        None => !bound.has(Sources::DATA),
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::analysis::cpp::checks::testing::kernel_facts;

    #[rstest]
    #[case::uniform_branch("if (blockIdx.x < n) __syncthreads();", "false")]
    #[case::thread_branch("if (t < n) __syncthreads();", "true")]
    #[case::divided_loop("for (int i = t; i < n; i += blockDim.x) __syncthreads();", "true")]
    #[case::index_cancels("for (int i = t; i < n + t; i += 64) __syncthreads();", "false")]
    #[case::rounded_bound(
        "for (int i = t; i < n * blockDim.x; i += blockDim.x) __syncthreads();",
        "false"
    )]
    #[case::after_continue("for (;;) { if (t < n) continue; __syncthreads(); }", "true")]
    #[case::break_of_a_switch("switch (t) { case 0: break; } __syncthreads();", "false")]
    #[case::vote("if (__syncthreads_or(t < n)) __syncthreads();", "false false")]
    #[case::reassigned("t = 0; if (t < n) __syncthreads();", "false")]
    #[case::in_a_lambda("if (t < n) { auto f = [] { __syncthreads(); }; }", "false")]
    #[case::beside_what_does_not_parse("@ $; if (t < n) __syncthreads();", "true")]
    fn finds_divergence(#[case] code: &str, #[case] expected: &str) {
        assert_eq!(kernel_facts(code, Kind::Barrier, "divergent"), expected);
    }

    #[rstest]
    #[case::small_literal("if (t < 7) __syncthreads();", "true")]
    #[case::may_be_the_block("if (t < 128) __syncthreads();", "false")]
    #[case::both_arms("if (t < 7) __syncthreads(); else __syncthreads();", "false false")]
    fn is_certain_only_if_every_block_splits(#[case] code: &str, #[case] expected: &str) {
        assert_eq!(kernel_facts(code, Kind::Barrier, "certain"), expected);
    }

    #[rstest]
    #[case::plain("if (t >= n) return; __syncthreads();", "t >= n")]
    #[case::other_arm("if (n) { if (t) return; } else __syncthreads();", "")]
    #[case::arm_always_returns("if (n) { if (t) return; return; } __syncthreads();", "")]
    #[case::after_trap("if (t) { __trap(); return; } __syncthreads();", "")]
    fn finds_early_returns(#[case] code: &str, #[case] expected: &str) {
        assert_eq!(kernel_facts(code, Kind::EarlyReturn, "condition"), expected);
    }

    #[rstest]
    #[case::nothing_shared("if (t >= n) return; x[t] = 0; __syncthreads();", "false")]
    #[case::stored_before("s[t] = 0; if (t >= n) return; __syncthreads();", "false")]
    #[case::stored_after("if (t >= n) return; s[t] = 0; __syncthreads();", "true")]
    fn says_whether_a_store_is_skipped(#[case] code: &str, #[case] expected: &str) {
        assert_eq!(
            kernel_facts(code, Kind::EarlyReturn, "skips_store"),
            expected
        );
    }

    #[rstest]
    #[case::bound("t >= n", "false")]
    #[case::warp("blockIdx.x * 4 + t / 32 >= n", "true")]
    #[case::one_thread("t == 0", "true")]
    fn tells_roles_from_bounds(#[case] condition: &str, #[case] expected: &str) {
        let code = format!("if ({condition}) return; __syncthreads();");
        assert_eq!(kernel_facts(&code, Kind::EarlyReturn, "by_role"), expected);
    }
}
