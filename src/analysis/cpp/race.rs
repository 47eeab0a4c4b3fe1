//! Races on shared memory, found by replaying a function's accesses and barriers in order.

use rustc_hash::FxHashSet;

use super::expression::Use;
use super::value::{Spread, gcd, source};
use super::walker::{Arm, Walker};
use crate::analysis::Kind;
use crate::diagnostic::Span;
use crate::target::Target;

/// How many accesses since the last barrier are remembered, which keeps the replay linear.
const WINDOW: usize = 64;

pub(super) enum Event {
    Access(Box<Access>),
    /// A barrier, or anything that may hold one.
    Barrier,
    Fence,
    LoopStart,
    /// The threads divide a loop between them if each has its own condition.
    LoopEnd {
        is_divided: bool,
    },
}

pub(super) struct Access {
    pub array: usize,
    /// The key of the pointer that is indexed. Pointers to different offsets of an array divide it into parts.
    pub view: Option<u64>,
    pub span: Span,
    pub usage: Use,
    /// These five describe the address.
    pub key: u64,
    pub thread_key: u64,
    pub spread: Spread,
    pub sources: u32,
    pub residue: (i64, i64),
    /// The value of each index that is constant.
    pub constants: Vec<Option<i64>>,
    /// The branches that it lies in.
    pub arms: Vec<Arm>,
    /// The key of a condition that may let only one thread get here.
    pub lone_thread: Option<u64>,
    /// The thread's index picks a whole row or stride of the array.
    pub is_private: bool,
    pub is_one_warp: bool,
}

impl Access {
    /// An index that changes in ways that we do not follow may switch between buffers.
    fn is_understood(&self) -> bool {
        self.spread != Spread::Unknown && self.sources & (source::TOGGLE | source::OPAQUE) == 0
    }

    /// Whether the two may touch one cell at all.
    fn overlaps(&self, other: &Self) -> bool {
        let mut constants = self.constants.iter().zip(&other.constants);
        let ((a, x), (b, y)) = (self.residue, other.residue);
        self.array == other.array
            && x.wrapping_sub(y)
                .checked_rem(gcd(a, b))
                .is_none_or(|gap| gap == 0)
            && self.view.zip(other.view).is_none_or(|(a, b)| a == b)
            && !constants.any(|(a, b)| a.zip(*b).is_some_and(|(a, b)| a != b))
            && !self
                .arms
                .iter()
                .any(|arm| other.arms.contains(&arm.other()))
    }

    /// Whether this write and that access may touch one cell from different threads.
    fn crosses(&self, other: &Self) -> bool {
        let is_same_thread = match (self.lone_thread, other.lone_thread) {
            _ if self.usage == Use::Atomic => false,
            (Some(a), Some(b)) if a == b || self.spread == Spread::Uniform => true,
            // The first thread reads the first cell, which ends a reduction.
            (None, Some(_)) if self.spread == Spread::PerThread && other.constants == [Some(0)] => {
                true
            }
            // Each thread uses a cell of its own, or each has stored to the cell that all use.
            (lone_thread, _) => {
                self.key == other.key && (self.spread == Spread::PerThread || lone_thread.is_none())
            }
        };
        let is_own_row =
            self.thread_key == other.thread_key && self.thread_key != 0 && self.is_private;
        self.is_understood() && other.is_understood() && !is_same_thread && !is_own_row
    }
}

struct Race<'e> {
    access: &'e Access,
    problem: &'static str,
    is_fenced: bool,
}

/// The accesses since the last barrier, each with its position among the events.
#[derive(Default)]
struct Window<'e> {
    accesses: Vec<(usize, &'e Access)>,
    is_fenced: bool,
}

impl Walker<'_, '_, '_> {
    pub(super) fn report_races(&mut self) {
        let events = std::mem::take(&mut self.body.flow.events);
        if !self.body.is_sound {
            return;
        }
        let mut reported = FxHashSet::default();
        for Race {
            access,
            problem,
            is_fenced,
        } in self.replay(&events)
        {
            if reported.insert((access.array, problem)) {
                let (name, is_shader) = (
                    self.variables[access.array].name,
                    self.unit.target == Target::Glsl,
                );
                self.emit(Kind::SharedRace, access.span.clone())
                    .with("name", name)
                    .with("problem", problem)
                    .with("fenced", is_fenced && is_shader);
            }
        }
    }

    fn replay<'e>(&self, events: &'e [Event]) -> Vec<Race<'e>> {
        let stored: FxHashSet<_> = accesses(events)
            .filter(|access| access.usage == Use::Write)
            .map(|access| access.array)
            .collect();
        let (mut races, mut touched, mut loops) = (Vec::new(), FxHashSet::default(), Vec::new());
        let (mut window, mut last_barrier) = (Window::default(), None);
        for (position, event) in events.iter().enumerate() {
            match event {
                Event::Barrier => (window, last_barrier) = (Window::default(), Some(position)),
                Event::Fence => window.is_fenced = true,
                Event::LoopStart => loops.push(position),
                Event::LoopEnd { is_divided: true } => _ = loops.pop(),
                Event::LoopEnd { is_divided: false } => {
                    let start = loops.pop().unwrap_or(0);
                    let inside = window
                        .accesses
                        .iter()
                        .copied()
                        .filter(|(at, _)| *at > start)
                        .collect();
                    let inside = Window {
                        accesses: inside,
                        ..window
                    };
                    races.extend(next_round(
                        &events[start..position],
                        &inside,
                        last_barrier > Some(start),
                    ));
                }
                Event::Access(access) => {
                    // In a loop, an earlier round may have stored what a later one reads.
                    let is_unset = access.usage != Use::Write
                        && (loops.is_empty() || !stored.contains(&access.array));
                    if touched.insert(access.array)
                        && is_unset
                        && self.is_filled_only_here(access.array)
                    {
                        races.push(Race {
                            access,
                            problem: "uninitialized",
                            is_fenced: false,
                        });
                    }
                    races.extend(after_write(access, &window));
                    window.accesses.push((position, access));
                    window
                        .accesses
                        .drain(..window.accesses.len().saturating_sub(WINDOW));
                }
            }
        }
        races
    }

    /// Whether every store to a shared variable is among this kernel's events.
    fn is_filled_only_here(&self, variable: usize) -> bool {
        let variable = &self.variables[variable];
        let is_own = self
            .body
            .function
            .is_some_and(|function| function.node.byte_range().contains(&variable.span.start));
        let is_alone = self.unit.outline.functions.len() == 1 && !self.unit.is_opaque;
        self.is_kernel()
            && (is_own || is_alone)
            && !variable.escapes
            && !self.body.code.mentions(&["asm"])
    }
}

fn accesses<'e>(events: impl IntoIterator<Item = &'e Event>) -> impl Iterator<Item = &'e Access> {
    events.into_iter().filter_map(|event| {
        if let Event::Access(access) = event {
            Some(&**access)
        } else {
            None
        }
    })
}

fn after_write<'e>(access: &'e Access, window: &Window) -> Option<Race<'e>> {
    let is_write = |earlier: &Access| earlier.usage != Use::Read && earlier.usage != access.usage;
    let earlier = window.accesses.iter().map(|(_, earlier)| *earlier);
    let mut writes = earlier
        .filter(|earlier| is_write(earlier) && earlier.overlaps(access))
        .peekable();
    // A thread that wrote this very cell is reading its own value back.
    let races = matches!(access.usage, Use::Read | Use::Atomic)
        && writes.peek().is_some()
        && writes.all(|write| write.crosses(access));
    races.then_some(Race {
        access,
        problem: if access.is_one_warp { "warp" } else { "read" },
        is_fenced: window.is_fenced,
    })
}

/// What goes wrong between the end of a loop's body, where `closing` stands, and its start.
fn next_round<'e>(body: &'e [Event], closing: &Window<'e>, has_barrier: bool) -> Option<Race<'e>> {
    let opening = body
        .iter()
        .take_while(|event| !matches!(event, Event::Barrier))
        .take(WINDOW);
    accesses(opening).find_map(|access| {
        let is_overwritten = |read: &Access| {
            read.usage == Use::Read && access.overlaps(read) && access.crosses(read)
        };
        let moves_on = access.sources & source::COUNTER != 0 && access.spread != Spread::PerThread;
        let is_refill = has_barrier && access.usage == Use::Write && !moves_on;
        if is_refill
            && closing
                .accesses
                .iter()
                .any(|(_, read)| is_overwritten(read))
        {
            return Some(Race {
                access,
                problem: "overwrite",
                is_fenced: false,
            });
        }
        after_write(access, closing)
    })
}
