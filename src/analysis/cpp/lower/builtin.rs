//! The variables that CUDA, HIP and GLSL give every thread.

use std::rc::Rc;

use super::Lowering;
use crate::analysis::cpp::model::{Detail, Operation, Sources, Spread, Traits, Type, Value};
use crate::analysis::index::Interval;
use crate::target::Target;

/// The largest block and the largest grid along each axis, on every GPU that CUDA supports.
const LARGEST_BLOCK: [i64; 3] = [1024, 1024, 64];
const LARGEST_GRID: [i64; 3] = [i32::MAX as i64, 65_535, 65_535];

/// A warp has 32 lanes on NVIDIA's chips, and 32 or 64 on AMD's.
const SMALLEST_WARP: i64 = 32;
const LARGEST_WARP: i64 = 64;

/// The built-in variables that have three axes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Triple {
    Thread,
    BlockSize,
    Block,
    GridSize,
    /// GLSL's index within the whole grid.
    GlobalThread,
}

impl Triple {
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "threadIdx" | "gl_LocalInvocationID" => Self::Thread,
            "blockDim" | "gl_WorkGroupSize" => Self::BlockSize,
            "blockIdx" | "gl_WorkGroupID" => Self::Block,
            "gridDim" | "gl_NumWorkGroups" => Self::GridSize,
            "gl_GlobalInvocationID" => Self::GlobalThread,
            _ => return None,
        })
    }
}

impl<'a> Lowering<'_, 'a> {
    pub(super) fn thread_variable(&mut self, name: &'a str) -> Option<Value<'a>> {
        if let Some(triple) = Triple::named(name) {
            let axes = [0, 1, 2].map(|axis| self.axis(triple, axis));
            return Some(self.triple(axes));
        }
        let (spread, sources) = match name {
            "gl_LocalInvocationIndex" | "gl_SubgroupInvocationID" => return Some(self.lane(name)),
            // A small workgroup is one subgroup.
            "gl_SubgroupID" => (Spread::PerThread, Sources::QUOTIENT),
            "gl_NumSubgroups" | "gl_SubgroupSize" => (Spread::Uniform, Sources::empty()),
            _ => return None,
        };
        let traits = Traits::new(spread, sources | Sources::RUN_TIME);
        Some(self.builtin(name, 0, traits))
    }

    /// `threadIdx.x` and the like, without making the two other axes.
    pub(super) fn thread_member(&mut self, name: &str, field: &str) -> Option<Value<'a>> {
        let triple = Triple::named(name)?;
        if self.scopes.get(name).is_some() {
            return None;
        }
        Some(self.axis(triple, axis_named(field)?))
    }

    /// A number that grows by one from each thread to the next.
    pub(super) fn lane(&mut self, name: &'a str) -> Value<'a> {
        let traits = Traits {
            range: Interval::NON_NEGATIVE,
            lane_step: Some(1),
            ..Traits::new(Spread::PerThread, Sources::THREAD_X | Sources::RUN_TIME)
        };
        self.builtin(name, 0, traits)
    }

    fn axis(&mut self, triple: Triple, axis: usize) -> Value<'a> {
        let size = self.body.symbols.block[axis];
        let largest = size.unwrap_or(LARGEST_BLOCK[axis]);
        let is_shader = self.unit.target == Target::Glsl;
        let mut traits = Traits::new(Spread::Uniform, Sources::RUN_TIME);
        let name = match triple {
            Triple::Thread => {
                traits = Traits::new(Spread::PerThread, Sources::RUN_TIME);
                traits.range = Interval::between(0, largest - 1);
                if axis == 0 {
                    traits.sources |= Sources::THREAD_X;
                    traits.lane_step = Some(1);
                } else if is_shader && size.is_none() {
                    // A workgroup whose size the host sets is often one invocation high and deep.
                    traits.spread = Spread::Unknown;
                }
                "threadIdx"
            }
            Triple::BlockSize => {
                // GLSL's is a constant, which can size an array.
                traits.sources.set(Sources::RUN_TIME, !is_shader);
                traits.sources |= Sources::BLOCK_SIZE;
                traits.range = Interval::between(size.unwrap_or(1), largest);
                // It stays a symbol even when known, since C++ does not take it for a constant.
                traits.divisor = size.unwrap_or(1);
                "blockDim"
            }
            Triple::Block => {
                traits.sources |= Sources::BLOCK_INDEX;
                traits.range = Interval::between(0, LARGEST_GRID[axis] - 1);
                "blockIdx"
            }
            Triple::GridSize => {
                traits.range = Interval::between(1, LARGEST_GRID[axis]);
                "gridDim"
            }
            Triple::GlobalThread => return self.global_thread(axis),
        };
        self.builtin(name, axis, traits)
    }

    fn global_thread(&mut self, axis: usize) -> Value<'a> {
        let block = self.axis(Triple::Block, axis);
        let size = self.axis(Triple::BlockSize, axis);
        let thread = self.axis(Triple::Thread, axis);
        // Spelt out, it compares equal to the same index that a shader works out by hand.
        let first = self.body.symbols.binary(&block, "*", &size);
        self.body.symbols.binary(&first, "+", &thread)
    }

    pub(super) fn warp_size(&mut self) -> Value<'a> {
        let mut traits = Traits::new(Spread::Uniform, Sources::RUN_TIME);
        traits.range = Interval::exactly(SMALLEST_WARP);
        traits.divisor = SMALLEST_WARP;
        // A header, or a file with headers that we have not read, may be for HIP too.
        if self.unit.target == Target::Hip || self.unit.is_opaque() {
            // Before ROCm 7 it is a constant, which can size an array.
            traits.sources = Sources::NAMED;
            traits.range.high = Some(LARGEST_WARP);
        }
        self.builtin("warpSize", 0, traits).typed(Some(Type::INT))
    }

    fn builtin(&mut self, name: &'a str, axis: usize, traits: Traits) -> Value<'a> {
        let axis = Value::integer(Type::INT, axis.try_into().unwrap_or_default());
        let value = self
            .body
            .symbols
            .apply(Operation::Named(name), &[&axis], traits);
        value.typed(Some(Type::UNSIGNED))
    }

    pub(super) fn triple(&mut self, axes: [Value<'a>; 3]) -> Value<'a> {
        let whole = self.body.symbols.function_of("dim3", &axes.each_ref());
        Value {
            detail: Detail::Sizes(Rc::new(axes)),
            ..whole
        }
    }

    /// A `dim3` of up to three sizes, or a copy of one.
    pub(super) fn dim3(&mut self, sizes: &[Value<'a>]) -> Value<'a> {
        let axes = match sizes {
            [only] => self.axes_of(only),
            // A size that is left out is 1.
            _ => [0, 1, 2].map(|axis| sizes.get(axis).cloned().unwrap_or_else(one)),
        };
        self.triple(axes).typed(Some(Type::DIM3))
    }

    /// The three sizes that a launch makes of a value.
    pub(super) fn axes_of(&mut self, value: &Value<'a>) -> [Value<'a>; 3] {
        if let Detail::Sizes(sizes) = &value.detail {
            return (**sizes).clone();
        }
        let is_number = value.ty.is_some_and(|ty| ty.is_integer() || ty.is_float());
        let is_computed = value.has(Sources::SUM | Sources::PRODUCT | Sources::QUOTIENT);
        if is_number || is_computed && value.ty.is_none() || value.constant().is_some() {
            return [value.clone(), one(), one()];
        }
        // A value of unknown type may itself be a `dim3`.
        [(); 3].map(|()| self.body.symbols.opaque())
    }
}

pub(super) fn axis_named(field: &str) -> Option<usize> {
    ["x", "y", "z"].iter().position(|axis| *axis == field)
}

fn one<'a>() -> Value<'a> {
    Value::integer(Type::UNSIGNED, 1)
}
