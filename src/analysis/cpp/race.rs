//! Races on shared memory, found by replaying a function's accesses and barriers in order.

use super::expression::Use;
use super::value::Spread;
use super::walker::Walker;
use crate::analysis::Kind;
use crate::diagnostic::Span;

/// How many accesses since the last barrier are remembered, which keeps the replay linear.
const WINDOW: usize = 64;

pub(super) enum Event {
    Access(Box<Access>),
    /// A barrier, or anything that may hold one.
    Barrier,
    Fence,
    LoopStart,
    LoopEnd,
}

#[expect(clippy::struct_excessive_bools, reason = "independent facts about one access")]
pub(super) struct Access {
    pub array: usize,
    pub span: Span,
    pub usage: Use,
    pub key: u64,
    pub thread_key: u64,
    pub spread: Spread,
    /// The value of each index that is constant.
    pub constants: Vec<Option<i64>>,
    /// The branches that it lies in.
    pub arms: Vec<(usize, bool)>,
    /// The index may switch between buffers.
    pub toggles: bool,
    pub follows_counter: bool,
    /// The thread's index picks a whole row or stride of the array.
    pub is_private: bool,
    pub is_single: bool,
    pub is_one_warp: bool,
}

impl Access {
    /// Whether the two may touch one cell from different threads.
    fn crosses(&self, other: &Self) -> bool {
        let is_own = self.key == other.key && self.spread == Spread::PerThread
            || self.thread_key == other.thread_key && self.thread_key != 0 && self.is_private;
        let is_apart = self.constants.iter().zip(&other.constants).any(|(a, b)| a.zip(*b).is_some_and(|(a, b)| a != b));
        let is_exclusive = self.arms.iter().any(|(branch, arm)| other.arms.contains(&(*branch, !arm)));
        let is_same_thread = self.is_single && other.is_single || self.key == other.key && !self.is_single;
        let is_understood =
            self.spread != Spread::Unknown && other.spread != Spread::Unknown && !self.toggles && !other.toggles;
        self.array == other.array && is_understood && !is_own && !is_apart && !is_exclusive && !is_same_thread
    }
}

/// The accesses since the last barrier.
#[derive(Default)]
struct Window<'e> {
    accesses: Vec<&'e Access>,
    is_fenced: bool,
}

impl Walker<'_, '_, '_> {
    pub(super) fn report_races(&mut self) {
        let events = std::mem::take(&mut self.body.events);
        if !self.body.is_sound || !events.iter().any(|event| matches!(event, Event::Access(_))) {
            return;
        }
        let mut found: Vec<(&Access, &'static str, bool)> = Vec::new();
        let mut written = Vec::new();
        let (mut window, mut loops) = (Window::default(), Vec::new());
        for (position, event) in events.iter().enumerate() {
            match event {
                Event::Barrier => window = Window::default(),
                Event::Fence => window.is_fenced = true,
                Event::LoopStart => loops.push(position),
                Event::LoopEnd => {
                    let body = &events[loops.pop().unwrap_or(0)..position];
                    found.extend(next_round(body, &window));
                }
                Event::Access(access) => {
                    let array = &self.variables[access.array];
                    let is_first = !written.contains(&access.array);
                    if is_first
                        && access.usage != Use::Write
                        && !array.escapes
                        && (loops.is_empty() || access.usage == Use::Update)
                        && self.is_kernel()
                        && !self.is_global(access.array)
                    {
                        found.push((access, "uninitialized", false));
                    }
                    written.extend(is_first.then_some(access.array));
                    found.extend(after_write(access, &window));
                    window.accesses.push(access);
                    window.accesses.drain(..window.accesses.len().saturating_sub(WINDOW));
                }
            }
        }
        let mut reported = Vec::new();
        for (access, problem, is_fenced) in found {
            if !reported.contains(&(access.array, problem)) {
                reported.push((access.array, problem));
                let name = self.variables[access.array].name;
                self.emit(Kind::SharedRace, access.span.clone())
                    .with("name", name)
                    .with("problem", problem)
                    .with("fenced", is_fenced);
            }
        }
    }

    /// Another function may have filled a shared variable that is declared outside this one.
    fn is_global(&self, variable: usize) -> bool {
        self.body
            .function
            .is_none_or(|function| !function.node.byte_range().contains(&self.variables[variable].span.start))
    }
}

fn after_write<'e>(access: &'e Access, window: &Window) -> Option<(&'e Access, &'static str, bool)> {
    let mut writes =
        window.accesses.iter().filter(|earlier| earlier.usage != Use::Read && earlier.array == access.array).peekable();
    // A thread that wrote this very cell is reading its own value back.
    let races = access.usage == Use::Read && writes.peek().is_some() && writes.all(|write| write.crosses(access));
    races.then_some((access, if access.is_one_warp { "warp" } else { "read" }, window.is_fenced))
}

/// What goes wrong between the end of a loop's body and its start.
fn next_round<'e>(body: &'e [Event], window: &Window<'e>) -> Option<(&'e Access, &'static str, bool)> {
    let has_barrier = body.iter().any(|event| matches!(event, Event::Barrier));
    let opening = body.iter().take_while(|event| !matches!(event, Event::Barrier)).take(WINDOW);
    let mut opening =
        opening.filter_map(|event| if let Event::Access(access) = event { Some(&**access) } else { None });
    let inside =
        Window { accesses: window.accesses.iter().copied().filter(|access| is_in(body, access)).collect(), ..*window };
    opening.find_map(|access| {
        let is_overwritten = |read: &&Access| read.usage == Use::Read && access.crosses(read);
        let moves_on = access.follows_counter && access.spread != Spread::PerThread;
        if has_barrier && access.usage == Use::Write && !moves_on && inside.accesses.iter().any(is_overwritten) {
            return Some((access, "overwrite", false));
        }
        after_write(access, &inside)
    })
}

fn is_in(body: &[Event], access: &Access) -> bool {
    body.iter()
        .rev()
        .take(4 * WINDOW)
        .any(|event| matches!(event, Event::Access(other) if std::ptr::eq(&raw const **other, access)))
}
