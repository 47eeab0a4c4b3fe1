//! What is known of a C++ expression: its type, its value, and how it differs between threads.

use std::fmt;
use std::hash::{BuildHasher, Hash};

/// A type as far as rules care: a canonical name under some pointers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Type<'a> {
    pub name: &'a str,
    pub pointers: u8,
}

/// Arithmetic types from the lowest rank to the highest, then other types of known size; each with its spellings.
/// The sizes and the meaning of `int64_t` are those of 64-bit Linux.
const TYPES: [(&str, i64, &[&str]); 22] = [
    ("bool", 1, &[]),
    ("char", 1, &["int8_t", "signed char"]),
    ("unsigned char", 1, &["uint8_t"]),
    ("short", 2, &["int16_t", "short int"]),
    ("unsigned short", 2, &["uint16_t", "unsigned short int", "ushort"]),
    ("int", 4, &["int32_t", "signed", "signed int"]),
    ("unsigned", 4, &["uint32_t", "unsigned int", "uint"]),
    ("long", 8, &["int64_t", "long int", "ptrdiff_t", "ssize_t", "intptr_t"]),
    ("unsigned long", 8, &["uint64_t", "size_t", "unsigned long int", "uintptr_t"]),
    ("long long", 8, &["long long int"]),
    ("unsigned long long", 8, &["unsigned long long int"]),
    ("float", 4, &[]),
    ("double", 8, &[]),
    ("__half", 2, &["half", "float16_t"]),
    ("__nv_bfloat16", 2, &["nv_bfloat16"]),
    ("at::Half", 2, &["c10::Half", "torch::Half"]),
    ("__half2", 4, &["half2"]),
    ("float2", 8, &["vec2"]),
    ("float4", 16, &["vec4"]),
    ("int4", 16, &["ivec4"]),
    ("uint4", 16, &["uvec4"]),
    ("double2", 16, &[]),
];

impl<'a> Type<'a> {
    pub(super) const INT: Self = Self { name: "int", pointers: 0 };

    pub(super) fn named(written: &'a str) -> Self {
        let bare = written.strip_prefix("std::").unwrap_or(written);
        let is_it = |spelling: &str| {
            spelling.split(' ').eq(bare.split_whitespace().filter(|word| !matches!(*word, "const" | "volatile")))
        };
        let known = TYPES.iter().find(|(name, _, others)| is_it(name) || others.iter().any(|other| is_it(other)));
        Self { name: known.map_or(written, |(name, ..)| name), pointers: 0 }
    }

    pub(super) fn behind(self, pointers: usize) -> Self {
        Self { pointers: self.pointers.saturating_add(pointers.try_into().unwrap_or(u8::MAX)), ..self }
    }

    pub(super) fn pointee(self) -> Option<Self> {
        Some(Self { pointers: self.pointers.checked_sub(1)?, ..self })
    }

    fn row(self) -> Option<usize> {
        TYPES.iter().position(|(name, ..)| *name == self.name)
    }

    /// Whether the name is one of ours, and not a template parameter or a type from a header.
    pub(super) fn is_known(self) -> bool {
        self.row().is_some()
    }

    pub(super) fn bytes(self) -> Option<i64> {
        if self.pointers > 0 { Some(8) } else { Some(TYPES[self.row()?].1) }
    }

    fn rank(self) -> Option<usize> {
        self.row().filter(|row| self.pointers == 0 && *row <= 12)
    }

    pub(super) fn is_float(self) -> bool {
        self.rank() > Some(10)
    }

    pub(super) fn is_integer(self) -> bool {
        self.rank().is_some() && !self.is_float()
    }

    /// The usual arithmetic conversions.
    pub(super) fn promote(self, other: Self) -> Option<Self> {
        match (self.pointers, other.pointers) {
            (1.., 0) => Some(self),
            (0, 1..) => Some(other),
            _ => Some(Self { name: TYPES[self.rank()?.max(other.rank()?).max(5)].0, pointers: 0 }),
        }
    }
}

impl fmt::Display for Type<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.name, "*".repeat(self.pointers.into()))
    }
}

/// Whether a value differs between the threads of a block.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
pub(super) enum Spread {
    Uniform,
    #[default]
    Unknown,
    PerThread,
}

/// What went into a value, as bits.
pub(super) mod source {
    pub(in super::super) const BLOCK_INDEX: u16 = 1;
    pub(in super::super) const THREAD_X: u16 = 1 << 1;
    /// A kernel's argument, or memory.
    pub(in super::super) const DATA: u16 = 1 << 2;
    /// Anything that is surely not a compile-time constant.
    pub(in super::super) const RUN_TIME: u16 = 1 << 3;
    /// A variable that changes other than as a loop counter, or a parity.
    pub(in super::super) const TOGGLE: u16 = 1 << 4;
    pub(in super::super) const SIZEOF: u16 = 1 << 5;
    pub(in super::super) const PRODUCT: u16 = 1 << 6;
    /// A division with something added first, which rounds up.
    pub(in super::super) const ROUNDED_UP: u16 = 1 << 7;
    /// A function that we do not know.
    pub(in super::super) const OPAQUE: u16 = 1 << 8;
    pub(in super::super) const COUNTER: u16 = 1 << 9;
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Value<'a> {
    pub kind: Option<Type<'a>>,
    pub constant: Option<i64>,
    pub spread: Spread,
    pub sources: u16,
    /// Equal for expressions that are the same once variables are replaced by their definitions.
    pub key: u64,
    /// The same, for only the terms of a sum that differ between threads.
    pub thread_key: u64,
    /// The value is `multiple * k + remainder` for some `k`; a multiple of 0 or 1 says nothing.
    pub multiple: i64,
    pub remainder: i64,
    /// An upper bound that comes from a mask.
    pub largest: Option<i64>,
    /// For a pointer or an array element, the variable that it lies in. `multiple` then counts elements from its start.
    pub base: Option<usize>,
    pub memory: Option<&'static str>,
    pub is_non_negative: bool,
    /// The sizes of a `dim3`.
    pub extents: Option<[(Option<i64>, u16); 3]>,
}

impl<'a> Value<'a> {
    pub(super) fn integer(kind: Type<'a>, value: i64) -> Self {
        Self {
            kind: Some(kind),
            constant: Some(value),
            spread: Spread::Uniform,
            key: key(value),
            is_non_negative: value >= 0,
            ..Self::default()
        }
    }

    pub(super) fn has(&self, source: u16) -> bool {
        self.sources & source != 0
    }

    /// A value computed from these in a way that we do not follow.
    pub(super) fn mixed(tag: impl Hash, parts: &[Self]) -> Self {
        let spread = parts.iter().map(|part| part.spread).max().unwrap_or(Spread::Uniform);
        let key = parts.iter().fold(key(tag), |so_far, part| key((so_far, part.key)));
        let thread_key = if spread == Spread::PerThread { key } else { 0 };
        Self {
            spread,
            key,
            thread_key,
            sources: parts.iter().fold(0, |sources, part| sources | part.sources),
            ..Self::default()
        }
    }

    fn residue(&self) -> (i64, i64) {
        self.constant.map_or((self.multiple.max(1), self.remainder), |value| (0, value))
    }

    /// The remainder modulo `modulus`, if it is always the same.
    pub(super) fn modulo(&self, modulus: i64) -> Option<i64> {
        let (multiple, remainder) = self.residue();
        (multiple.checked_rem(modulus)? == 0).then(|| remainder.rem_euclid(modulus))
    }

    pub(super) fn binary(self, operator: &str, right: Self) -> Self {
        let mut result = Self::mixed(operator, &[self, right]);
        let is_test = matches!(operator, "<" | "<=" | ">" | ">=" | "==" | "!=" | "&&" | "||");
        result.kind = match operator {
            _ if is_test => Some(Type::named("bool")),
            "<<" | ">>" => self.kind.and_then(|kind| kind.promote(Type::INT)),
            _ => self
                .kind
                .zip(right.kind)
                .and_then(|(a, b)| a.promote(b))
                .or(self.kind.filter(|kind| kind.pointers > 0 && operator == "+")),
        };
        result.constant = self.constant.zip(right.constant).and_then(|(a, b)| fold(a, operator, b));
        let ((a, x), (b, y)) = (self.residue(), right.residue());
        match operator {
            "+" | "-" => {
                let sign = if operator == "+" { 1 } else { -1 };
                (result.multiple, result.remainder) = (gcd(a, b), x.wrapping_add(y.wrapping_mul(sign)));
                result.thread_key = self.thread_key.wrapping_add(right.thread_key.wrapping_mul(sign.cast_unsigned()));
                result.key = self.key.wrapping_add(right.key.wrapping_mul(sign.cast_unsigned()));
                result.largest =
                    self.largest.zip(right.constant).and_then(|(largest, step)| fold(largest, operator, step));
                (result.base, result.memory) =
                    (self.base.filter(|_| right.base.is_none()), self.memory.filter(|_| right.memory.is_none()));
            }
            "*" => {
                let multiple = gcd(gcd(a.wrapping_mul(b), a.wrapping_mul(y)), b.wrapping_mul(x));
                (result.multiple, result.remainder) = (multiple, x.wrapping_mul(y));
                result.is_non_negative = self.key == right.key;
                result.sources |= source::PRODUCT;
            }
            "&" => result.largest = right.constant.or(self.constant).filter(|mask| *mask >= 0),
            "/" => {
                result.sources = result.sources & !source::PRODUCT
                    | if self.key != self.thread_key && self.constant.is_none() { source::ROUNDED_UP } else { 0 }
            }
            _ => {}
        }
        if operator == "^"
            || matches!((operator, right.constant), ("&", Some(1)) | ("%", _)) && self.has(source::COUNTER)
        {
            result.sources |= source::TOGGLE;
        }
        result
    }
}

pub(super) fn key(value: impl Hash) -> u64 {
    std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::default().hash_one(value)
}

fn gcd(a: i64, b: i64) -> i64 {
    if b == 0 { a.wrapping_abs() } else { gcd(b, a.wrapping_rem(b)) }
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
    let (sign, text) = text.strip_prefix('-').map_or((1, text.trim_start_matches('+')), |rest| (-1, rest));
    let radix =
        [("0x", 16), ("0b", 2)].into_iter().find_map(|(prefix, radix)| Some((text.strip_prefix(prefix)?, radix)));
    if text.contains(['.', 'p']) || radix.is_none() && text.contains('e') {
        let kind = Some(Type::named(if text.ends_with('f') { "float" } else { "double" }));
        return Value { kind, spread: Spread::Uniform, key: key(text), is_non_negative: sign > 0, ..Value::default() };
    }
    let (digits, radix) = radix.unwrap_or((text, if text.starts_with('0') { 8 } else { 10 }));
    let number = digits.trim_end_matches(['u', 'l']);
    let Ok(value) = i64::from_str_radix(number, radix) else {
        return Value { spread: Spread::Uniform, ..Value::default() };
    };
    let suffix = &digits[number.len()..];
    let is_unsigned =
        suffix.contains('u') || radix != 10 && i32::try_from(value).is_err() && u32::try_from(value).is_ok();
    let fits = if is_unsigned { u32::try_from(value).is_ok() } else { i32::try_from(value).is_ok() };
    let longs = suffix.matches('l').count().clamp(usize::from(!fits), 2);
    Value::integer(Type { name: TYPES[5 + 2 * longs + usize::from(is_unsigned)].0, pointers: 0 }, sign * value)
}
