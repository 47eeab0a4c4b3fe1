//! The types of C++ and GLSL: their spellings, sizes and promotions.

use std::fmt;

/// A type as far as rules care: a canonical name under some pointers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Type<'a> {
    pub name: &'a str,
    pub pointers: u8,
}

/// The rows of `int`, `float` and `double` in [`TYPES`]. Each signed integer from `int` up has its unsigned form after it.
const INT_ROW: usize = 5;
const FLOAT_ROW: usize = 11;
const DOUBLE_ROW: usize = 12;

/// Arithmetic types from the lowest rank to the highest, then other types of known size; each with its spellings.
/// The sizes and the meaning of `int64_t` are those of 64-bit Linux.
const TYPES: [(&str, i64, &[&str]); 23] = [
    ("bool", 1, &[]),
    ("char", 1, &["int8_t", "signed char"]),
    ("unsigned char", 1, &["uint8_t"]),
    ("short", 2, &["int16_t", "short int"]),
    (
        "unsigned short",
        2,
        &["uint16_t", "unsigned short int", "ushort"],
    ),
    ("int", 4, &["int32_t", "signed", "signed int"]),
    ("unsigned", 4, &["uint32_t", "unsigned int", "uint"]),
    (
        "long",
        8,
        &[
            "int64_t",
            "long int",
            "signed long",
            "ptrdiff_t",
            "ssize_t",
            "intptr_t",
        ],
    ),
    (
        "unsigned long",
        8,
        &[
            "uint64_t",
            "size_t",
            "unsigned long int",
            "long unsigned int",
            "ulong",
            "uintptr_t",
        ],
    ),
    ("long long", 8, &["long long int"]),
    ("unsigned long long", 8, &["unsigned long long int"]),
    ("float", 4, &[]),
    ("double", 8, &[]),
    ("__half", 2, &["half", "float16_t"]),
    ("__nv_bfloat16", 2, &["nv_bfloat16"]),
    ("at::Half", 2, &["c10::Half", "torch::Half"]),
    ("__half2", 4, &["half2"]),
    ("float2", 8, &["vec2"]),
    ("int2", 8, &["ivec2"]),
    ("float4", 16, &["vec4"]),
    ("int4", 16, &["ivec4"]),
    ("uint4", 16, &["uvec4"]),
    ("double2", 16, &[]),
];

impl<'a> Type<'a> {
    pub(super) const INT: Self = Self {
        name: "int",
        pointers: 0,
    };

    pub(super) fn named(written: &'a str) -> Self {
        let bare = written.trim().trim_start_matches("std::");
        let words = bare
            .split_ascii_whitespace()
            .filter(|word| !matches!(*word, "const" | "volatile"));
        let is_one_word = !bare.contains(char::is_whitespace);
        let is_it = |spelling: &str| {
            if is_one_word {
                spelling == bare
            } else {
                spelling.split(' ').eq(words.clone())
            }
        };
        let known = TYPES
            .iter()
            .find(|(name, _, others)| is_it(name) || others.iter().any(|other| is_it(other)));
        Self {
            name: known.map_or(written, |(name, ..)| name),
            pointers: 0,
        }
    }

    /// `int` with `longs` times `long` before it.
    pub(super) fn integer(longs: usize, is_unsigned: bool) -> Self {
        Self {
            name: TYPES[INT_ROW + 2 * longs + usize::from(is_unsigned)].0,
            pointers: 0,
        }
    }

    pub(super) fn behind(self, pointers: usize) -> Self {
        Self {
            pointers: self
                .pointers
                .saturating_add(pointers.try_into().unwrap_or(u8::MAX)),
            ..self
        }
    }

    pub(super) fn pointee(self) -> Option<Self> {
        Some(Self {
            pointers: self.pointers.checked_sub(1)?,
            ..self
        })
    }

    fn row(self) -> Option<usize> {
        TYPES.iter().position(|(name, ..)| *name == self.name)
    }

    /// Whether the name is one of ours, and not a template parameter or a type from a header.
    pub(super) fn is_known(self) -> bool {
        self.row().is_some()
    }

    pub(super) fn bytes(self) -> Option<i64> {
        if self.pointers > 0 {
            Some(8)
        } else {
            Some(TYPES[self.row()?].1)
        }
    }

    fn rank(self) -> Option<usize> {
        self.row()
            .filter(|row| self.pointers == 0 && *row <= DOUBLE_ROW)
    }

    pub(super) fn is_float(self) -> bool {
        self.rank() >= Some(FLOAT_ROW)
    }

    pub(super) fn is_integer(self) -> bool {
        self.rank().is_some() && !self.is_float()
    }

    /// What indexing it gives.
    pub(super) fn element(self) -> Option<Self> {
        let item = || {
            self.name
                .strip_prefix("std::vector<")?
                .strip_suffix('>')
                .map(Self::named)
        };
        self.pointee()
            .or_else(|| item().filter(|item| item.is_known() && item.name != "bool"))
    }

    /// Whether it is a half or a vector, which have operators only if a header defines them.
    pub(super) fn is_class(self) -> bool {
        self.pointers == 0 && self.row() > Some(DOUBLE_ROW)
    }

    /// The usual arithmetic conversions.
    pub(super) fn promote(self, other: Self) -> Option<Self> {
        match (self.pointers, other.pointers) {
            (1.., 1..) => None,
            (1.., 0) => Some(self),
            (0, 1..) => Some(other),
            _ => Some(Self {
                name: TYPES[self.rank()?.max(other.rank()?).max(INT_ROW)].0,
                pointers: 0,
            }),
        }
    }
}

impl fmt::Display for Type<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.name, "*".repeat(self.pointers.into()))
    }
}

pub(super) fn without_template(name: &str) -> &str {
    name.split_once('<').map_or(name, |(name, _)| name)
}
