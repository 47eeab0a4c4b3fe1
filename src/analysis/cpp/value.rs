//! What is known of a C++ expression: its type, its value, and how it differs between threads.

use std::hash::{BuildHasher, Hash};

use super::types::Type;

/// Whether a value differs between the threads of a block.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
pub(super) enum Spread {
    Uniform,
    #[default]
    Unknown,
    PerThread,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Memory {
    Host,
    Device,
}

impl Memory {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Host => "host",
            Self::Device => "device",
        }
    }
}

/// What went into a value, as bits.
pub(super) mod source {
    macro_rules! bits {
        ($($(#[$about:meta])* $name:ident = $bit:literal,)*) => {
            $($(#[$about])* pub(in super::super) const $name: u32 = 1 << $bit;)*
        };
    }

    bits! {
        BLOCK_INDEX = 0,
        BLOCK_SIZE = 1,
        THREAD_X = 2,
        /// An argument, or memory.
        DATA = 3,
        LOAD = 4,
        /// A load from an address that differs between neighbouring threads.
        LANE_DATA = 5,
        /// Anything that is surely not a compile-time constant.
        RUN_TIME = 6,
        COUNTER = 7,
        /// A variable that changes other than as a loop counter, or a counter's parity.
        TOGGLE = 8,
        /// A function or a member that we do not know.
        OPAQUE = 9,
        /// A constant with a name, which may well be the size of the block.
        NAMED = 10,
        SIZEOF = 11,
        /// The number of elements in a tensor or a container.
        ELEMENTS = 12,
        /// The outcome of `atomicMin` or `atomicMax`, or the cell that it updated.
        CONTESTED = 13,
        PRODUCT = 14,
        QUOTIENT = 15,
        /// A `%` or a `&`.
        REMAINDER = 16,
        /// A value that a mask bounds.
        MASK = 17,
        /// A division that rounds up.
        ROUNDED_UP = 18,
        /// The last step added or subtracted a constant.
        OFFSET = 19,
        /// The last step read a `const` variable.
        CONST = 20,
        /// The last step took a tensor's `data_ptr`.
        TENSOR = 21,
    }

    /// The indices that a loaded value depends on.
    pub(in super::super) const ORIGINS: u32 = BLOCK_INDEX | THREAD_X;
    /// What describes only the last step, and is not passed on.
    pub(super) const LAST_STEP: u32 = OFFSET | CONST | TENSOR;
}

/// How few threads a condition, or its negation, may let through.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Narrowing {
    Many,
    Warp,
    Thread,
}

/// What a comparison does to the threads of a block.
#[derive(Debug, Clone, Copy)]
pub(super) struct Test {
    /// Some threads surely go each way.
    splits: bool,
    narrowing: Narrowing,
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Value<'a> {
    pub kind: Option<Type<'a>>,
    /// For a pointer that has been cast, its type before.
    pub cast_from: Option<Type<'a>>,
    pub constant: Option<i64>,
    pub spread: Spread,
    pub sources: u32,
    /// Equal for expressions that are the same once variables are replaced by their definitions.
    pub key: u64,
    /// The same, for only the terms of a sum that differ between threads.
    pub thread_key: u64,
    /// The factor of `threadIdx.x`, if the value is linear in it.
    pub step: Option<i64>,
    /// The value is `multiple * k + remainder` for some `k`; a multiple of 0 or 1 says nothing.
    pub multiple: i64,
    pub remainder: i64,
    /// An upper bound that comes from a mask.
    pub largest: Option<i64>,
    /// For a pointer or an array element, the variable that it lies in. `multiple` then counts elements from its start.
    pub base: Option<usize>,
    /// The alignment in bytes of that start, if it is stated.
    pub alignment: Option<i64>,
    pub memory: Option<Memory>,
    pub is_non_negative: bool,
    pub test: Option<Test>,
    /// The sizes of a `dim3`, each with its sources.
    pub extents: Option<[(Option<i64>, u32); 3]>,
}

impl<'a> Value<'a> {
    /// A value that all threads share, and of which nothing else is known.
    pub(super) fn uniform(tag: impl Hash) -> Self {
        Self {
            spread: Spread::Uniform,
            key: key(tag),
            ..Self::default()
        }
    }

    pub(super) fn integer(kind: Type<'a>, value: i64) -> Self {
        Self {
            kind: Some(kind),
            constant: Some(value),
            is_non_negative: value >= 0,
            ..Self::uniform(value)
        }
    }

    /// The address of the start of a variable.
    pub(super) fn start_of(self, variable: usize) -> Self {
        Self {
            base: Some(variable),
            ..self.aligned(self.alignment)
        }
    }

    /// An address from which offsets are counted.
    pub(super) fn aligned(self, alignment: Option<i64>) -> Self {
        // A multiple of every likely stride and alignment.
        const ORIGIN: i64 = 720_720 << 10;
        Self {
            alignment,
            multiple: ORIGIN,
            remainder: 0,
            ..self
        }
    }

    /// The variables that CUDA and GLSL give every thread.
    pub(super) fn builtin(name: &str, field: &str) -> Option<Self> {
        let x = if field == "x" { source::THREAD_X } else { 0 };
        let (spread, sources) = match name {
            "threadIdx" | "gl_LocalInvocationID" => (Spread::PerThread, x),
            "gl_LocalInvocationIndex" | "gl_SubgroupInvocationID" => {
                (Spread::PerThread, source::THREAD_X)
            }
            "gl_SubgroupID" => (Spread::PerThread, 0),
            "gl_GlobalInvocationID" => (Spread::PerThread, x | source::BLOCK_INDEX),
            "blockIdx" | "gl_WorkGroupID" => (Spread::Uniform, source::BLOCK_INDEX),
            "blockDim" => (Spread::Uniform, source::BLOCK_SIZE),
            "gridDim" | "warpSize" | "gl_NumWorkGroups" | "gl_NumSubgroups" | "gl_SubgroupSize" => {
                (Spread::Uniform, 0)
            }
            "gl_WorkGroupSize" => {
                return Some(Self {
                    sources: source::BLOCK_SIZE,
                    ..Self::uniform((name, field))
                });
            }
            _ => return None,
        };
        let key = key((name, field));
        Some(Self {
            kind: Some(if name == "warpSize" {
                Type::INT
            } else {
                Type::named("unsigned")
            }),
            spread,
            sources: sources | source::RUN_TIME,
            key,
            thread_key: if spread == Spread::PerThread { key } else { 0 },
            step: (sources & source::THREAD_X != 0).then_some(1),
            is_non_negative: true,
            ..Self::default()
        })
    }

    /// A function of these values alone, in a way that we do not follow.
    pub(super) fn mixed(tag: impl Hash, parts: &[Self]) -> Self {
        let spread = parts
            .iter()
            .map(|part| part.spread)
            .max()
            .unwrap_or(Spread::Uniform);
        let key = parts
            .iter()
            .fold(key(tag), |so_far, part| key((so_far, part.key)));
        let thread_key = if spread == Spread::PerThread { key } else { 0 };
        let sources =
            parts.iter().fold(0, |sources, part| sources | part.sources) & !source::LAST_STEP;
        Self {
            spread,
            sources,
            key,
            thread_key,
            ..Self::default()
        }
    }

    /// The result of a function that we do not know.
    pub(super) fn vague(tag: impl Hash, parts: &[Self]) -> Self {
        let mixed = Self::mixed(tag, parts);
        Self {
            spread: Spread::Unknown,
            thread_key: 0,
            sources: mixed.sources | source::OPAQUE,
            ..mixed
        }
    }

    pub(super) fn has(&self, sources: u32) -> bool {
        self.sources & sources != 0
    }

    /// How much the value grows from one thread of a warp to the next.
    pub(super) fn lane_step(&self) -> Option<i64> {
        if self.has(source::THREAD_X) {
            self.step
        } else {
            (self.spread != Spread::Unknown).then_some(0)
        }
    }

    /// The `multiple` and `remainder`, with a multiple of 0 for a constant.
    pub(super) fn residue(&self) -> (i64, i64) {
        self.constant
            .map_or((self.multiple.max(1), self.remainder), |value| (0, value))
    }

    /// The remainder modulo `modulus`, if it is always the same.
    pub(super) fn modulo(&self, modulus: i64) -> Option<i64> {
        let (multiple, remainder) = self.residue();
        (multiple.checked_rem(modulus)? == 0).then(|| remainder.rem_euclid(modulus))
    }

    /// Whether, as a condition, it surely sends some threads of a block each way.
    pub(super) fn surely_splits(&self) -> bool {
        self.test
            .map_or_else(|| self.surely_varies(), |test| test.splits)
    }

    pub(super) fn narrowing(&self) -> Narrowing {
        match self.spread {
            Spread::Uniform => Narrowing::Many,
            Spread::Unknown => Narrowing::Thread,
            Spread::PerThread => self.test.map_or(Narrowing::Thread, |test| test.narrowing),
        }
    }

    /// Whether it is arithmetic on the thread's index alone, or data that each thread has loaded for itself.
    fn surely_varies(&self) -> bool {
        let is_coarse = self.has(source::BLOCK_INDEX) && self.has(source::QUOTIENT);
        let is_index = !is_coarse
            && !self.has(source::DATA | source::OPAQUE | source::COUNTER | source::TOGGLE);
        self.spread == Spread::PerThread && (is_index || self.has(source::LANE_DATA))
    }

    fn compare(&self, operator: &str, right: &Self) -> Test {
        /// `t < 256` is often true of every thread, as are `t < TILE` and `i < n`.
        const SMALL: i64 = 128;
        let (own, bound) = if self.spread >= right.spread {
            (self, right)
        } else {
            (right, self)
        };
        let is_fixed = bound.spread == Spread::Uniform
            && !bound.has(source::DATA | source::OPAQUE | source::BLOCK_INDEX);
        let is_data = own.has(source::LANE_DATA) && is_fixed;
        match operator {
            "&&" | "||" => {
                let splits = [self, right].map(Self::surely_splits);
                let splits = if operator == "&&" {
                    splits.contains(&true)
                } else {
                    !splits.contains(&false)
                };
                Test {
                    splits,
                    narrowing: self.narrowing().max(right.narrowing()),
                }
            }
            "==" | "!=" => {
                let is_common = own.has(source::LANE_DATA) && bound.constant.is_some();
                Test {
                    splits: own.surely_varies() && is_fixed,
                    narrowing: if is_common {
                        Narrowing::Many
                    } else {
                        Narrowing::Thread
                    },
                }
            }
            _ => {
                let is_inside = bound.constant.is_some_and(|bound| bound <= SMALL)
                    && !bound.has(source::NAMED)
                    || bound.has(source::COUNTER | source::TOGGLE)
                    || bound.has(source::BLOCK_SIZE) && bound.has(source::QUOTIENT)
                    || bound.key == key(("warpSize", ""));
                let is_local = own.surely_varies() && !own.has(source::BLOCK_INDEX);
                let narrowing = match bound.constant {
                    _ if own.has(source::LOAD) => Narrowing::Many,
                    Some(..=1) => Narrowing::Thread,
                    Some(..=32) => Narrowing::Warp,
                    _ if bound.key == key(("warpSize", "")) => Narrowing::Warp,
                    _ => Narrowing::Many,
                };
                Test {
                    splits: is_data || is_local && is_fixed && is_inside,
                    narrowing,
                }
            }
        }
    }

    pub(super) fn binary(&self, operator: &str, right: &Self) -> Self {
        let mut result = Self::mixed(operator, &[*self, *right]);
        result.constant = self
            .constant
            .zip(right.constant)
            .and_then(|(a, b)| fold(a, operator, b));
        result.kind = self.kind.zip(right.kind).and_then(|(a, b)| a.promote(b));
        match operator {
            "<" | "<=" | ">" | ">=" | "==" | "!=" | "&&" | "||" => {
                (result.kind, result.test) = (
                    Some(Type::named("bool")),
                    Some(self.compare(operator, right)),
                );
            }
            "+" | "-" => result.add(self, operator, right),
            "*" => result.multiply(self, right),
            "<<" => {
                let factor = right.constant.and_then(|shift| fold(1, "<<", shift));
                result.multiply(
                    self,
                    &Self {
                        constant: factor,
                        multiple: 1,
                        ..*right
                    },
                );
                result.kind = self.kind.and_then(|kind| kind.promote(Type::INT));
            }
            ">>" => {
                let byte = self
                    .kind
                    .filter(|kind| *kind == Type::named("uint8_t"))
                    .map(|_| 0xFF);
                result.largest = self
                    .largest
                    .or(byte)
                    .zip(right.constant)
                    .and_then(|(a, b)| fold(a, ">>", b));
                result.kind = self.kind.and_then(|kind| kind.promote(Type::INT));
                result.sources |= source::QUOTIENT;
            }
            "/" => {
                let divisor = right.constant.filter(|divisor| *divisor > 0);
                let is_exact = self
                    .constant
                    .zip(divisor)
                    .is_some_and(|(sum, divisor)| sum % divisor == divisor - 1);
                let rounds = if self.has(source::OFFSET) && !is_exact {
                    source::ROUNDED_UP
                } else {
                    0
                };
                result.sources = result.sources & !source::PRODUCT | source::QUOTIENT | rounds;
            }
            "&" | "%" => result.mask(self, operator, right),
            "^" if result.spread != Spread::PerThread => result.sources |= source::TOGGLE,
            _ => {}
        }
        result
    }

    fn add(&mut self, left: &Self, operator: &str, right: &Self) {
        let sign: i64 = if operator == "+" { 1 } else { -1 };
        let ((a, x), (b, y)) = (left.residue(), right.residue());
        let combine =
            |left: u64, right: u64| left.wrapping_add(right.wrapping_mul(sign.cast_unsigned()));
        (self.multiple, self.remainder) = (gcd(a, b), x.wrapping_add(y.wrapping_mul(sign)));
        (self.key, self.thread_key) = (
            combine(left.key, right.key),
            combine(left.thread_key, right.thread_key),
        );
        self.step = left
            .lane_step()
            .zip(right.lane_step())
            .and_then(|(a, b)| fold(a, operator, b));
        self.largest = left
            .largest
            .zip(right.constant)
            .and_then(|(a, b)| fold(a, operator, b));
        self.kind = self.kind.or(left
            .kind
            .filter(|kind| kind.pointers > 0 && operator == "+"));
        self.base = left.base.filter(|_| right.base.is_none());
        (self.cast_from, self.alignment) = (left.cast_from, left.alignment);
        self.memory = left.memory.filter(|_| right.memory.is_none());
        if right.constant.is_some() || right.has(source::OFFSET) {
            self.sources |= source::OFFSET;
        }
        if left.has(source::QUOTIENT)
            && (operator, right.constant) == ("+", Some(1))
            && left.constant.is_none()
        {
            self.sources |= source::ROUNDED_UP;
        }
    }

    fn multiply(&mut self, left: &Self, right: &Self) {
        let ((a, x), (b, y)) = (left.residue(), right.residue());
        self.multiple = gcd(gcd(a.wrapping_mul(b), a.wrapping_mul(y)), b.wrapping_mul(x));
        self.remainder = x.wrapping_mul(y);
        let scaled = |value: &Self, factor: &Self| value.lane_step()?.checked_mul(factor.constant?);
        self.step = scaled(left, right).or_else(|| scaled(right, left));
        self.is_non_negative = left.key == right.key;
        self.sources |= source::PRODUCT;
    }

    fn mask(&mut self, left: &Self, operator: &str, right: &Self) {
        let largest = if operator == "&" {
            right.constant.or(left.constant)
        } else {
            right.constant.map(|modulus| modulus.saturating_sub(1))
        };
        self.largest = largest
            .filter(|largest| *largest >= 0)
            .map(|largest| largest.min(left.largest.unwrap_or(largest)));
        // A lane's number grows as the thread's does.
        self.step = left.step.filter(|step| *step == 1 && largest == Some(31));
        self.sources |= source::REMAINDER
            | if self.largest.is_some() {
                source::MASK
            } else {
                0
            };
        if left.has(source::COUNTER) && (operator == "%" || largest == Some(1)) {
            self.sources |= source::TOGGLE;
        }
    }
}

pub(super) fn key(value: impl Hash) -> u64 {
    std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::default().hash_one(value)
}

pub(super) fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 {
        a.wrapping_abs()
    } else {
        gcd(b, a.wrapping_rem(b))
    }
}

fn fold(a: i64, operator: &str, b: i64) -> Option<i64> {
    match operator {
        "+" => a.checked_add(b),
        "-" => a.checked_sub(b),
        "*" => a.checked_mul(b),
        "/" => a.checked_div(b),
        "%" => a.checked_rem(b),
        "<<" => a.checked_mul(2_i64.checked_pow(b.try_into().ok()?)?),
        ">>" => a.checked_shr(b.try_into().ok()?),
        "&" => Some(a & b),
        "|" => Some(a | b),
        "^" => Some(a ^ b),
        "<" => Some((a < b).into()),
        "<=" => Some((a <= b).into()),
        ">" => Some((a > b).into()),
        ">=" => Some((a >= b).into()),
        "==" => Some((a == b).into()),
        "!=" => Some((a != b).into()),
        _ => None,
    }
}

/// The type and, for an integer, the value of a number such as `0x1Fu` or `0.5f`.
pub(super) fn literal<'a>(text: &str) -> Value<'a> {
    let text = text.to_ascii_lowercase().replace('\'', "");
    let (sign, text) = text
        .strip_prefix('-')
        .map_or((1, text.trim_start_matches('+')), |rest| (-1, rest));
    let radix = [("0x", 16), ("0b", 2)]
        .into_iter()
        .find_map(|(prefix, radix)| Some((text.strip_prefix(prefix)?, radix)));
    if text.contains(['.', 'p']) || radix.is_none() && text.contains('e') {
        let kind = Some(Type::named(if text.ends_with('f') {
            "float"
        } else {
            "double"
        }));
        return Value {
            kind,
            is_non_negative: sign > 0,
            ..Value::uniform(text)
        };
    }
    let (digits, radix) = radix.unwrap_or((text, if text.starts_with('0') { 8 } else { 10 }));
    let number = digits.trim_end_matches(['u', 'l']);
    let Ok(value) = i64::from_str_radix(number, radix) else {
        return Value::uniform(text);
    };
    let suffix = &digits[number.len()..];
    let is_unsigned = suffix.contains('u')
        || radix != 10 && i32::try_from(value).is_err() && u32::try_from(value).is_ok();
    let fits = if is_unsigned {
        u32::try_from(value).is_ok()
    } else {
        i32::try_from(value).is_ok()
    };
    let longs = suffix.matches('l').count().clamp(usize::from(!fits), 2);
    Value::integer(Type::integer(longs, is_unsigned), sign * value)
}
