//! Races on shared memory, found by replaying a function's accesses and barriers in order.
//!
//! Anything that may make threads wait counts as a barrier, and an index that is not understood
//! races with nothing, so that what is reported is worth reading.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;

use super::report::Report;
use crate::analysis::Kind;
use crate::analysis::cpp::model::{
    Access, Body, Context, Effects, Event, EventKind, GuardId, GuardKind, Narrowing, Operation,
    Sources, Spread, Storage, Symbol, Symbols, Usage, VariableId,
};
use crate::target::Target;

/// How many accesses since the last barrier are remembered, which keeps the replay linear.
const WINDOW: usize = 64;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
enum Problem {
    /// A read after another thread's write.
    Read,
    /// The same, where only one warp is left.
    Warp,
    /// A write in the next round of a loop, after another thread's read.
    Overwrite,
}

impl Problem {
    fn name(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Warp => "warp",
            Self::Overwrite => "overwrite",
        }
    }
}

struct Race<'b, 'a> {
    problem: Problem,
    later: Touch<'b, 'a>,
    earlier: Touch<'b, 'a>,
    is_fenced: bool,
}

pub(super) fn check<'a>(body: &Body<'a>, report: &mut Report<'_, '_, 'a>) {
    if !body
        .variables
        .iter()
        .any(|it| it.storage == Storage::Shared)
    {
        return;
    }
    let mut replay = Replay {
        body,
        window: VecDeque::new(),
        is_fenced: false,
        last_wait: None,
        loops: Vec::new(),
        races: Vec::new(),
    };
    for position in 0..body.events.len() {
        replay.step(position);
    }

    let mut reported = FxHashSet::default();
    for race in replay.races {
        let macros = &report.unit.names.macros;
        // The two accesses may be in arms of different `#if`s that exclude each other.
        let is_real = macros
            .are_compiled_together(race.earlier.context().used_at, race.later.context().used_at);
        if is_real && reported.insert((race.later.array, race.problem)) {
            // In CUDA a fence is seldom mistaken for a barrier, and needs no rule of its own.
            let is_fenced = race.is_fenced && report.unit.target == Target::Glsl;
            report
                .add(Kind::SharedRace, race.later.event)
                .with("name", body[race.later.array].name())
                .with("problem", race.problem.name())
                .with("fenced", is_fenced)
                .see_also(
                    None,
                    race.earlier.event.range.into(),
                    "the other thread's access",
                );
        }
    }
}

struct Replay<'b, 'a> {
    body: &'b Body<'a>,
    /// The accesses since the last barrier.
    window: VecDeque<Touch<'b, 'a>>,
    is_fenced: bool,
    /// The position of the last barrier, and of the start of each open loop.
    last_wait: Option<usize>,
    loops: Vec<usize>,
    races: Vec<Race<'b, 'a>>,
}

impl<'b, 'a> Replay<'b, 'a> {
    fn step(&mut self, position: usize) {
        let body = self.body;
        let event = &body.events[position];
        // A lambda's accesses happen where it is called, and that call counts as a barrier.
        if body.lambda(event.context).is_some() {
            return;
        }
        if may_wait(body, event) {
            self.window.clear();
            self.is_fenced = false;
            self.last_wait = Some(position);
            return;
        }
        match &event.kind {
            EventKind::Call(call) if is_warp_exchange(call.name) => {
                // The lanes of a warp meet there, which is enough for a part that is the warp's own.
                self.window.retain(|touch| !touch.is_in_warps_part());
            }
            EventKind::Call(call) => self.is_fenced |= call.effects.contains(Effects::FENCE),
            EventKind::Enter(guard) if body[*guard].is_loop() => self.loops.push(position),
            EventKind::Leave(guard) if body[*guard].is_loop() => self.end_loop(*guard, position),
            EventKind::Jump(_) => {
                // What an arm did before jumping away does not come before what follows the arm.
                if let Some(arm) = event.context.guard {
                    self.window
                        .retain(|touch| !body.is_inside(touch.context(), arm));
                }
            }
            _ => {}
        }
        if let Some(touch) = Touch::of(body, event) {
            if let Some(race) = self.after_write(touch, None) {
                self.races.push(race);
            }
            // Forgetting an access can only lose a finding.
            if self.window.len() == WINDOW {
                self.window.pop_front();
            }
            self.window.push_back(touch);
        }
    }

    /// The accesses since the last barrier: all of them, or those inside a loop.
    fn recent(&self, within: Option<GuardId>) -> impl Iterator<Item = Touch<'b, 'a>> {
        let window = self.window.iter().copied();
        window.filter(move |touch| {
            within.is_none_or(|guard| self.body.is_inside(touch.context(), guard))
        })
    }

    fn after_write(&self, later: Touch<'b, 'a>, within: Option<GuardId>) -> Option<Race<'b, 'a>> {
        if !matches!(later.access.usage, Usage::Read | Usage::Atomic) {
            return None;
        }
        // Atomics do not race with each other.
        let mut writes = self.recent(within).filter(|earlier| {
            let usage = earlier.access.usage;
            usage != Usage::Read && usage != later.access.usage && earlier.overlaps(later)
        });
        let earlier = writes.next()?;
        // A thread that wrote this very cell is reading its own value back.
        if !earlier.crosses(later) || !writes.all(|write| write.crosses(later)) {
            return None;
        }
        let is_one_warp = self
            .body
            .find_guard(later.context(), |guard| {
                guard.condition.narrowing() == Narrowing::Warp
            })
            .is_some();
        Some(Race {
            problem: if is_one_warp {
                Problem::Warp
            } else {
                Problem::Read
            },
            later,
            earlier,
            is_fenced: self.is_fenced,
        })
    }

    /// Looks for what goes wrong between the end of a loop's body and its start.
    fn end_loop(&mut self, guard: GuardId, end: usize) {
        let body = self.body;
        let start = self.loops.pop().unwrap_or(end);
        // When the threads divide a loop between them, the next round has other cells.
        if body[guard].condition.spread != Spread::Uniform || self.window.is_empty() {
            return;
        }
        let has_barrier = self.last_wait > Some(start);
        // Only what comes before the loop's first barrier meets the end of the last round.
        let opening = body.events[start..end]
            .iter()
            .take_while(|event| !may_wait(body, event))
            .filter_map(|event| Touch::of(body, event))
            .take(WINDOW);
        for later in opening {
            // A loop that reads what its own atomics update is polling, and means to race.
            let mut race = self
                .after_write(later, Some(guard))
                .filter(|race| race.earlier.access.usage != Usage::Atomic);
            // With no barrier at all, the read after the write is the fault to report.
            if has_barrier {
                race = self.overwrite(later, guard).or(race);
            }
            if let Some(race) = race {
                self.races.push(race);
                return;
            }
        }
    }

    fn overwrite(&self, later: Touch<'b, 'a>, guard: GuardId) -> Option<Race<'b, 'a>> {
        let address = &later.access.address;
        // Each round of `results[round] = ...` has a cell of its own.
        let moves_on = address.has(Sources::COUNTER) && address.spread != Spread::PerThread;
        if later.access.usage != Usage::Write || moves_on {
            return None;
        }
        let earlier = self.recent(Some(guard)).find(|read| {
            read.access.usage == Usage::Read && later.overlaps(*read) && later.crosses(*read)
        })?;
        Some(Race {
            problem: Problem::Overwrite,
            later,
            earlier,
            is_fenced: false,
        })
    }
}

fn may_wait(body: &Body, event: &Event) -> bool {
    match &event.kind {
        EventKind::Unknown => true,
        EventKind::Call(call) => call
            .effects
            .intersects(Effects::BARRIER | Effects::MAY_WAIT),
        // The macro before a block may stand for anything.
        EventKind::Enter(guard) | EventKind::Leave(guard) => {
            matches!(body[*guard].kind, GuardKind::Unknown)
        }
        _ => false,
    }
}

fn is_warp_exchange(name: &str) -> bool {
    name.starts_with("__shfl") || matches!(name, "__ballot_sync" | "__any_sync" | "__all_sync")
}

/// A read or a write of shared memory.
#[derive(Clone, Copy)]
struct Touch<'b, 'a> {
    body: &'b Body<'a>,
    event: &'b Event<'a>,
    access: &'b Access<'a>,
    array: VariableId,
}

impl<'b, 'a> Touch<'b, 'a> {
    fn of(body: &'b Body<'a>, event: &'b Event<'a>) -> Option<Self> {
        let EventKind::Access(access) = &event.kind else {
            return None;
        };
        let array = access.base()?;
        if access.usage == Usage::Address || body[array].storage != Storage::Shared {
            return None;
        }
        Some(Self {
            body,
            event,
            access,
            array,
        })
    }

    fn context(self) -> Context {
        self.event.context
    }

    /// Whether the two may touch one cell at all.
    fn overlaps(self, other: Self) -> bool {
        let symbols = &self.body.symbols;
        let [own, theirs] = [self.access, other.access];
        if self.array != other.array || own.field != theirs.field {
            return false;
        }
        // Pointers to different offsets of an array divide it into parts.
        if self.is_indexed_from_pointer()
            && other.is_indexed_from_pointer()
            && own.pointer.form != theirs.pointer.form
        {
            return false;
        }
        // Offsets from different starts, as after a cast, cannot be compared.
        let (Some(left), Some(right)) = (own.address.offset(), theirs.address.offset()) else {
            return false;
        };
        let mut indices = own.indices.iter().zip(&theirs.indices);
        own.pointer.pointer().start == theirs.pointer.pointer().start
            && symbols.residue(&left).meets(symbols.residue(&right))
            && indices.all(|(left, right)| {
                symbols
                    .range(&left.value.form)
                    .meets(symbols.range(&right.value.form))
            })
            && self
                .body
                .separating_branch(self.context(), other.context())
                .is_none()
    }

    /// Whether it stores to a row or a stretch that the warp's number picks.
    fn is_in_warps_part(self) -> bool {
        let symbols = &self.body.symbols;
        let mut terms = self
            .access
            .indices
            .iter()
            .flat_map(|index| index.value.form.terms());
        let has_warp_term = terms.any(|term| {
            let is_quotient = symbols.origin(term.symbol).operation == Operation::Quotient;
            let is_per_thread = symbols.traits(term.symbol).spread == Spread::PerThread;
            // In `sums[warp]`, each warp has one cell, which is there for other warps to read.
            is_quotient && is_per_thread && term.coefficient > 1
        });
        has_warp_term && self.access.is_store()
    }

    fn is_indexed_from_pointer(self) -> bool {
        let is_dynamic = matches!(self.body[self.array].sizes[..], [None]);
        is_dynamic || !self.access.indices.is_empty()
    }

    /// Whether this write and that access may touch one cell from different threads.
    fn crosses(self, other: Self) -> bool {
        self.is_understood()
            && other.is_understood()
            && !self.is_same_thread(other)
            && !self.is_own_part(other)
    }

    fn is_understood(self) -> bool {
        // An index that changes in ways that we do not follow may switch between buffers.
        let address = &self.access.address;
        address.spread != Spread::Unknown
            && !address.has(Sources::CHANGING | Sources::OPAQUE | Sources::LOAD)
    }

    fn is_same_thread(self, other: Self) -> bool {
        let address = &self.access.address;
        let writer = self.body.lone_thread(self.context());
        match (writer, self.body.lone_thread(other.context())) {
            // A cell that is updated atomically is one that many threads update.
            _ if self.access.usage == Usage::Atomic => false,
            // Two tests that each pick one thread most likely pick the same one.
            (Some(writer), Some(reader))
                if writer.form == reader.form || address.spread == Spread::Uniform =>
            {
                true
            }
            // The first thread reads the first cell, which ends a reduction.
            (None, Some(_)) if address.spread == Spread::PerThread && other.is_first_cell() => true,
            // Each thread uses a cell of its own, or each has stored to the cell that all use.
            _ => {
                address.form == other.access.address.form
                    && (address.spread == Spread::PerThread || writer.is_none())
            }
        }
    }

    fn is_first_cell(self) -> bool {
        matches!(&self.access.indices[..], [only] if only.value.constant() == Some(0))
    }

    /// Whether both stay within a row, or a stride, that belongs to one thread.
    fn is_own_part(self, other: Self) -> bool {
        let symbols = &self.body.symbols;
        let [own, theirs] = [&self.access.address.form, &other.access.address.form];
        let thread = symbols.thread_part(own);
        if thread.terms().is_empty() || thread != symbols.thread_part(theirs) {
            return false;
        }
        let is_own_row = match &self.access.indices[..] {
            [_, .., last] if last.value.spread != Spread::PerThread => true,
            // In `4 * t + k`, each thread has four cells in a row.
            [.., last] => last.value.has(Sources::PRODUCT),
            [] => false,
        };
        // A thread that steps by the size of the block meets only its own cells.
        is_own_row
            || own.minus(theirs).is_some_and(|gap| {
                let mut terms = gap.terms().iter();
                gap.as_constant().is_none()
                    && gap.constant_part() == 0
                    && terms.all(|term| is_block_step(symbols, term.symbol))
            })
    }
}

fn is_block_step(symbols: &Symbols, symbol: Symbol) -> bool {
    let traits = symbols.traits(symbol);
    match symbols.origin(symbol).operation {
        Operation::Steps(_) => {
            traits.divisor > 1
                || traits
                    .sources
                    .intersects(Sources::BLOCK_SIZE | Sources::NAMED)
        }
        Operation::Product | Operation::Named(_) => traits.sources.contains(Sources::BLOCK_SIZE),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use rstest::rstest;

    use super::*;
    use crate::analysis::cpp::checks::testing::kernel_facts;

    #[rstest]
    #[case::other_cell("s[t] = x[t]; x[t] = s[255 - t];", "read")]
    #[case::own_cell_spelt_otherwise("s[t + 1] = x[t]; x[t] = s[1 + threadIdx.x];", "")]
    #[case::barrier("s[t] = x[t]; __syncthreads(); x[t] = s[0];", "")]
    #[case::unknown_call("s[t] = x[t]; wait(); x[t] = s[0];", "")]
    #[case::even_and_odd("s[2 * t] = x[t]; x[t] = s[2 * n + 1];", "")]
    #[case::own_stride("s[t] = 0; x[t] = s[t + blockDim.x];", "")]
    #[case::warps_own_rows(
        "s[t / 32 * 64 + t % 32] = 0; __shfl_sync(~0, n, 0); x[t] = s[t / 32 * 64];",
        ""
    )]
    #[case::warps_sums("s[t / 32] = 0; __shfl_sync(~0, n, 0); x[t] = s[t % 32];", "read")]
    #[case::arms("if (n) s[t] = 0; else x[t] = s[0];", "")]
    #[case::next_round("for (;;) { s[t] = x[t]; __syncthreads(); x[t] = s[0]; }", "overwrite")]
    #[case::two_buffers(
        "for (int i = 0;; ++i) { s[i % 2 * 128 + t] = 0; __syncthreads(); x[t] = s[i % 2 * 128]; }",
        ""
    )]
    fn finds_races(#[case] code: &str, #[case] expected: &str) {
        assert_eq!(kernel_facts(code, Kind::SharedRace, "problem"), expected);
    }
}
