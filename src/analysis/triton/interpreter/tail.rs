//! Loads and stores with no mask on a tile that may reach past the end of the data.

use super::Interpreter;
use super::arguments::Call;
use super::memory::Access;
use crate::analysis::Kind;
use crate::analysis::python::ast::{self, Expr};
use crate::analysis::python::span;
use crate::analysis::triton::grid::Tail;
use crate::analysis::triton::offsets::{self, Offsets};
use crate::analysis::triton::shape::Shape;
use crate::analysis::triton::tensor::{Index, Tensor};

/// Each unmasked access is compared with each masked one, so only the first of each are kept.
const ACCESS_LIMIT: usize = 32;

/// The accesses to blocks that every run of a function makes.
#[derive(Default)]
pub(super) struct Accesses<'a> {
    masked: Vec<Masked<'a>>,
    unmasked: Vec<Unmasked<'a>>,
}

struct Masked<'a> {
    address: &'a Expr,
    mask: &'a Expr,
    /// It is a load with `other`.
    pads: bool,
}

struct Unmasked<'a> {
    access: Access,
    call: &'a ast::ExprCall,
    address: &'a Expr,
}

impl<'a> Interpreter<'_, 'a, '_> {
    /// Takes note of an access, and reports it if it has no mask under a grid that is rounded up.
    pub(super) fn check_tail(&mut self, access: Access, call: &Call<'a>, pointer: Tensor) {
        // A branch around the access may be what keeps it in bounds.
        if !self.context.is_certain || self.open.run_time_branches > 0 || pointer.is_block_pointer()
        {
            return;
        }
        let Some(address) = call.get(0, "pointer").map(|pointer| pointer.node) else {
            return;
        };
        if let Some(mask) = call.get(access.mask_position(), "mask") {
            // A mask of `None` is a decision, not an oversight.
            if !mask.value.is_none() && self.accesses.masked.len() < ACCESS_LIMIT {
                self.accesses.masked.push(Masked {
                    address,
                    mask: mask.node,
                    pads: access == Access::Load && call.get(2, "other").is_some(),
                });
            }
        } else if let Some(tail) = self.rounded_tail(pointer) {
            self.emit(Kind::UnmaskedTail, call.node)
                .with("operation", access.name())
                .with("certain", tail == Tail::Certain);
        // A scalar has no tail. The twin of a block may come later, so comparing waits for the end.
        } else if pointer.shape != Some(Shape::SCALAR)
            && self.accesses.unmasked.len() < ACCESS_LIMIT
        {
            self.accesses.unmasked.push(Unmasked {
                access,
                call: call.node,
                address,
            });
        }
    }

    fn rounded_tail(&self, pointer: Tensor) -> Option<Tail> {
        let Index::Tile(axis) = pointer.origin.index else {
            return None;
        };
        let launch = self.context.launch?;
        let tail = launch.specialization.tails[usize::from(axis)]?;
        if let Tail::Possible(position) = tail {
            // A kernel that is told the size, and either compares with it or forgets it, does not
            // count on whole tiles.
            let size = launch.kernel.parameters[position].name;
            let usage = launch.kernel.usage();
            if usage.is_read(size) && !usage.is_bound(size) {
                return None;
            }
        }
        Some(tail)
    }

    /// Reports each access that lacks the mask which another with the same offsets has.
    pub(super) fn compare_masks(&mut self) {
        let accesses = std::mem::take(&mut self.accesses);
        let scope = self.scope;
        for unmasked in accesses.unmasked {
            let Some(offsets) = Offsets::of(unmasked.address, scope) else {
                continue;
            };
            let twin = accesses.masked.iter().find(|masked| {
                // Loading with `other` and storing all of it is how a kernel pads its output.
                !(masked.pads && unmasked.access == Access::Store)
                    && Offsets::of(masked.address, scope).as_ref() == Some(&offsets)
                    && offsets::is_bounded_by(masked.address, masked.mask, scope)
            });
            if let Some(twin) = twin {
                self.emit(Kind::UnmaskedTail, unmasked.call)
                    .with("operation", unmasked.access.name())
                    .with("certain", false)
                    .with("mask", scope.text(twin.mask))
                    .see_also(None, span(twin.mask), "the same offsets are masked here");
            }
        }
    }
}
