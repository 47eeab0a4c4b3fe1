//! What a file's launches say about its kernels. It is gathered before any kernel is lowered.

use rustc_hash::FxHashMap;

use crate::analysis::cpp::lower::{BlockSize, Lowering};
use crate::analysis::cpp::model::{Body, EventKind, GuardKind, Launch, Sources, Usage, Value};
use crate::analysis::cpp::project::{Summaries, Unit};
use crate::analysis::cpp::syntax::{Function, Qualifiers, Side};

/// All the launches of one name.
#[derive(Debug)]
pub(super) struct Launched<'a> {
    /// The sizes on which they agree.
    block: BlockSize,
    /// Some launch has more threads than elements.
    pub is_rounded_up: bool,
    /// The first template argument of each.
    pub instances: Vec<&'a str>,
}

#[derive(Default)]
pub(super) struct Launches<'a> {
    by_kernel: FxHashMap<&'a str, Launched<'a>>,
    uses_dynamic_shared: FxHashMap<*const Function<'a>, bool>,
}

impl<'a> Launches<'a> {
    pub(super) fn collect(unit: &Unit<'a>, summaries: &Summaries<'_, 'a>) -> Self {
        let mut launches = Self::default();
        for &function in &unit.items.functions {
            // Only launchers are lowered twice, and they are few and short.
            if !function.has_launch() {
                continue;
            }
            let body = Lowering::new(unit, summaries).function(function, BlockSize::default());
            let may_divide = tests_divisibility(&body);
            for event in &body.events {
                if let EventKind::Launch(launch) = &event.kind {
                    let is_rounded_up = launch.grid[0].has(Sources::ROUNDED_UP) && !may_divide;
                    launches.add(launch, is_rounded_up);
                }
            }
        }
        launches
    }

    fn add(&mut self, launch: &Launch<'a>, is_rounded_up: bool) {
        let Some(kernel) = launch.kernel else {
            return;
        };
        let block = launch.block.each_ref().map(Value::constant);
        let known = self
            .by_kernel
            .entry(kernel.last)
            .or_insert_with(|| Launched {
                block,
                is_rounded_up,
                instances: Vec::new(),
            });
        for (agreed, size) in known.block.iter_mut().zip(block) {
            // A size of zero is a fault of the launch, and says nothing about the kernel.
            if *agreed != size || size < Some(1) {
                *agreed = None;
            }
        }
        // One launch that overruns is enough, however careful the others are.
        known.is_rounded_up |= is_rounded_up;
        known.instances.extend(kernel.template.split(',').next());
    }

    pub(super) fn of(&self, function: &Function) -> Option<&Launched<'a>> {
        // A launcher or a helper may share the kernel's name.
        if function.side() != Side::Kernel {
            return None;
        }
        self.by_kernel.get(function.name.last)
    }

    /// Whether a kernel reads or writes an `extern __shared__` array, whatever its arguments.
    pub(super) fn uses_dynamic_shared(
        &mut self,
        unit: &Unit<'a>,
        summaries: &Summaries<'_, 'a>,
        kernel: &'a Function<'a>,
    ) -> bool {
        // A template's flag may switch the use off.
        let is_switched = kernel
            .template
            .iter()
            .any(|it| !it.qualifiers.contains(Qualifiers::TYPE));
        let known = self.uses_dynamic_shared.entry(kernel);
        !is_switched
            && *known.or_insert_with(|| {
                // Looking for the word first saves lowering nearly every kernel.
                kernel.tokens.iter().any(|token| token.text == "extern")
                    && touches_dynamic_shared(
                        &Lowering::new(unit, summaries).function(kernel, BlockSize::default()),
                    )
            })
    }

    pub(super) fn block_of(&self, function: &Function) -> BlockSize {
        self.of(function)
            .map(|launched| launched.block)
            .unwrap_or_default()
    }
}

fn touches_dynamic_shared(body: &Body) -> bool {
    // A generic kernel hands the address to an operator that may need none of it.
    body.accesses().any(|(event, access)| {
        let is_dynamic = access.base().is_some_and(|array| {
            body[array]
                .declarator
                .qualifiers
                .contains(Qualifiers::EXTERN | Qualifiers::SHARED)
        });
        // An argument, or a setting of the build, may choose a path that does without it.
        let choice = body.find_guard(event.context, |guard| {
            guard.is_branch() && !guard.is_divergent()
                || matches!(guard.kind, GuardKind::Preprocessor)
        });
        // `*storage` is how an object is handed over by reference.
        let is_element = !access.indices.is_empty() && access.usage != Usage::Address;
        is_dynamic && is_element && choice.is_none()
    })
}

/// Whether a launcher may have made sure that the block divides the size.
fn tests_divisibility(body: &Body) -> bool {
    body.operands_of(&["%", "&"]).next().is_some()
}
