//! The types of run-time values, each part of which may be unknown.

use std::fmt;

/// An element type. A width of zero is unknown.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Dtype {
    Int(u8),
    Uint(u8),
    Float(u8),
    Bfloat,
}

impl Dtype {
    pub(super) const BOOL: Self = Self::Int(1);
    pub(super) const I32: Self = Self::Int(32);
    pub(super) const F32: Self = Self::Float(32);
    pub(super) const SOME_INT: Self = Self::Int(0);
    pub(super) const SOME_FLOAT: Self = Self::Float(0);

    /// Reads a name of Triton's or of torch's.
    pub(super) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "bool" => Self::BOOL,
            "int" => Self::I32,
            "long" => Self::Int(64),
            "half" => Self::Float(16),
            "float" => Self::F32,
            "double" => Self::Float(64),
            "bfloat16" => Self::Bfloat,
            _ if name.starts_with("float8") => Self::Float(8),
            _ => {
                let (family, width) = name.split_at(name.find(|c: char| c.is_ascii_digit())?);
                let width = width.parse().ok()?;
                match family {
                    "int" => Self::Int(width),
                    "uint" => Self::Uint(width),
                    "float" => Self::Float(width),
                    _ => return None,
                }
            }
        })
    }

    pub(super) fn is_float(self) -> bool {
        matches!(self, Self::Float(_) | Self::Bfloat)
    }

    pub(super) fn bits(self) -> Option<u8> {
        match self {
            Self::Int(bits) | Self::Uint(bits) | Self::Float(bits) => {
                Some(bits).filter(|bits| *bits > 0)
            }
            Self::Bfloat => Some(16),
        }
    }

    pub(super) fn bytes(self) -> Option<i64> {
        Some(self.bits()?.div_ceil(8).into())
    }

    /// The name, if the type is fully known.
    pub(super) fn exact(self) -> Option<String> {
        self.bits().map(|_| self.to_string())
    }

    pub(super) fn differs(self, other: Self) -> bool {
        self.is_float() != other.is_float()
            || self != other && self.bits().and(other.bits()).is_some()
    }

    /// What is known of a type that is one of the two.
    pub(super) fn join(self, other: Self) -> Option<Self> {
        let vague = if self.is_float() {
            Self::SOME_FLOAT
        } else {
            Self::SOME_INT
        };
        (self.is_float() == other.is_float()).then_some(if self == other { self } else { vague })
    }

    /// The type of arithmetic on two tensors.
    pub(super) fn promote(self, other: Self) -> Self {
        match (self, other) {
            _ if self == other && self != Self::BOOL => self,
            (Self::Float(a @ 16..), Self::Float(b @ 16..)) => Self::Float(a.max(b)),
            (Self::Int(a @ 8..), Self::Int(b @ 1..)) | (Self::Int(b @ 1..), Self::Int(a @ 8..)) => {
                Self::Int(a.max(b))
            }
            (wide @ Self::Float(32..), narrow) | (narrow, wide @ Self::Float(32..))
                if narrow != Self::SOME_FLOAT =>
            {
                wide
            }
            (Self::Float(16), whole) | (whole, Self::Float(16)) if !whole.is_float() => {
                Self::Float(16)
            }
            _ if self.is_float() || other.is_float() => Self::SOME_FLOAT,
            _ => Self::SOME_INT,
        }
    }
}

impl fmt::Display for Dtype {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(0) | Self::Uint(0) => f.write_str("integer"),
            Self::Float(0) => f.write_str("float"),
            Self::Int(bits) => write!(f, "int{bits}"),
            Self::Uint(bits) => write!(f, "uint{bits}"),
            Self::Float(bits) => write!(f, "fp{bits}"),
            Self::Bfloat => f.write_str("bf16"),
        }
    }
}

/// Where a Python index, which may be negative, falls in a sequence of that length.
pub(super) fn position(index: i64, length: usize) -> Option<usize> {
    let distance = usize::try_from(index.unsigned_abs()).ok()?;
    if index < 0 {
        length.checked_sub(distance)
    } else {
        (distance < length).then_some(distance)
    }
}

const RANK_LIMIT: usize = 5;

/// A shape whose rank is known. A size of zero is unknown.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Shape {
    rank: u8,
    sizes: [u32; RANK_LIMIT],
}

impl Shape {
    pub(super) const SCALAR: Self = Self {
        rank: 0,
        sizes: [0; RANK_LIMIT],
    };

    pub(super) fn new(sizes: impl IntoIterator<Item = Option<i64>>) -> Option<Self> {
        let mut shape = Self::SCALAR;
        for size in sizes {
            *shape.sizes.get_mut(usize::from(shape.rank))? =
                size.and_then(|size| size.try_into().ok()).unwrap_or(0);
            shape.rank += 1;
        }
        Some(shape)
    }

    pub(super) fn rank(self) -> usize {
        self.rank.into()
    }

    pub(super) fn sizes(self) -> impl DoubleEndedIterator<Item = Option<i64>> {
        self.sizes
            .into_iter()
            .take(self.rank())
            .map(|size| (size > 0).then_some(size.into()))
    }

    /// The size of an axis counted from the last, which is 0. Missing axes have size 1.
    pub(super) fn size_from_end(self, axis: usize) -> Option<i64> {
        self.sizes().nth_back(axis).unwrap_or(Some(1))
    }

    /// The shape without an axis, or with `size` in its place.
    pub(super) fn reduced(self, axis: i64, size: Option<i64>) -> Option<Self> {
        let axis = position(axis, self.rank())?;
        Self::new(
            self.sizes()
                .take(axis)
                .chain(size.map(Some))
                .chain(self.sizes().skip(axis + 1)),
        )
    }

    pub(super) fn elements(self) -> Option<i64> {
        self.sizes()
            .try_fold(1_i64, |product, size| product.checked_mul(size?))
    }

    pub(super) fn differs(self, other: Self) -> bool {
        self.rank != other.rank
            || self
                .sizes()
                .zip(other.sizes())
                .any(|(a, b)| a.zip(b).is_some_and(|(a, b)| a != b))
    }

    pub(super) fn join(self, other: Self) -> Option<Self> {
        let sizes = self
            .sizes()
            .zip(other.sizes())
            .map(|(a, b)| a.filter(|_| a == b));
        Self::new(sizes).filter(|_| self.rank == other.rank)
    }

    /// The shape that both broadcast to, if they can.
    pub(super) fn broadcast(self, other: Self) -> Option<Self> {
        let (mut wide, narrow) = if self.rank >= other.rank {
            (self, other)
        } else {
            (other, self)
        };
        let rank = wide.rank();
        for (size, other) in wide.sizes[rank - narrow.rank()..rank]
            .iter_mut()
            .zip(narrow.sizes)
        {
            *size = match (*size, other) {
                (1, size) | (size, 1) => size,
                // An unknown size can only be 1, or equal to the other.
                (a, b) if a == 0 || b == 0 => a.max(b),
                (a, b) => (a == b).then_some(a)?,
            };
        }
        Some(wide)
    }

    /// Whether this shape surely cannot be broadcast to `target`.
    pub(super) fn exceeds(self, target: Self) -> bool {
        let clash = |axis| {
            self.size_from_end(axis)
                .zip(target.size_from_end(axis))
                .is_some_and(|(a, b)| a != 1 && a != b)
        };
        self.rank > target.rank || (0..self.rank()).any(clash)
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sizes = self
            .sizes()
            .map(|size| size.map_or_else(|| "?".to_owned(), |size| size.to_string()));
        write!(f, "[{}]", crate::text::list(sizes))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(super) enum Element {
    /// A number or a pointer.
    #[default]
    Unknown,
    Number(Option<Dtype>),
    Pointer(Option<Dtype>),
    /// What `make_block_ptr` gives; the tensor's shape is that of the block.
    BlockPointer(Option<Dtype>),
}

/// A run-time value: a scalar or a block.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(super) struct Tensor {
    pub element: Element,
    pub shape: Option<Shape>,
    pub origin: Origin,
}

/// Where a value comes from, for the analyses that go beyond types.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(super) struct Origin {
    /// The kernel parameter that this pointer, or possible pointer, is an offset from.
    pub base: Option<u16>,
    /// The parameters whose memory went into this value, as bits.
    pub loaded_from: u64,
    pub index: Index,
    /// The offset in the file of the `arange` that spans the last axis.
    pub tail: Option<u32>,
    /// A masked load whose masked elements are zero.
    pub is_zero_padded: bool,
    /// It was a constant until it was assigned to a plain variable.
    pub was_constant: bool,
}

/// The steps from a program id to the offsets of that program's tile.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Default)]
pub(super) enum Index {
    #[default]
    Other,
    Range,
    Program(u8),
    TileStart(u8),
    Tile(u8),
}

impl Tensor {
    pub(super) fn number(dtype: Option<Dtype>, shape: Option<Shape>) -> Self {
        Self {
            element: Element::Number(dtype),
            shape,
            origin: Origin::default(),
        }
    }

    pub(super) fn scalar(dtype: Dtype) -> Self {
        Self::number(Some(dtype), Some(Shape::SCALAR))
    }

    /// The type of its numbers; nothing for a pointer.
    pub(super) fn dtype(self) -> Option<Dtype> {
        if let Element::Number(dtype) = self.element {
            dtype
        } else {
            None
        }
    }

    pub(super) fn is_pointer(self) -> bool {
        matches!(self.element, Element::Pointer(_))
    }

    pub(super) fn is_block_pointer(self) -> bool {
        matches!(self.element, Element::BlockPointer(_))
    }

    /// Its shape, if it is surely a block.
    pub(super) fn block(self) -> Option<Shape> {
        self.shape
            .filter(|shape| shape.rank > 0 && !self.is_block_pointer())
    }

    /// The bytes in an element; an unknown type counts as the smallest.
    pub(super) fn width(self) -> i64 {
        self.dtype().and_then(Dtype::bytes).unwrap_or(1)
    }

    pub(super) fn bytes(self) -> Option<i64> {
        self.block()?.elements()?.checked_mul(self.width())
    }

    pub(super) fn differs(self, other: Self) -> bool {
        let elements = match (self.element, other.element) {
            (Element::Number(Some(a)), Element::Number(Some(b))) => a.differs(b),
            (Element::Number(_), Element::Pointer(_))
            | (Element::Pointer(_), Element::Number(_)) => true,
            _ => false,
        };
        elements
            || self
                .shape
                .zip(other.shape)
                .is_some_and(|(a, b)| a.differs(b))
    }

    pub(super) fn join(self, other: Self) -> Self {
        let dtype = |a: Option<Dtype>, b: Option<Dtype>| a?.join(b?);
        let element = match (self.element, other.element) {
            (Element::Number(a), Element::Number(b)) => Element::Number(dtype(a, b)),
            (Element::Pointer(a), Element::Pointer(b)) => Element::Pointer(dtype(a, b)),
            (Element::BlockPointer(a), Element::BlockPointer(b)) => {
                Element::BlockPointer(dtype(a, b))
            }
            _ => Element::Unknown,
        };
        let base = self
            .origin
            .base
            .filter(|_| self.origin.base == other.origin.base);
        let loaded_from = self.origin.loaded_from | other.origin.loaded_from;
        let origin = if self.origin == other.origin {
            self.origin
        } else {
            Origin {
                base,
                loaded_from,
                ..Origin::default()
            }
        };
        Self {
            element,
            shape: self.shape.zip(other.shape).and_then(|(a, b)| a.join(b)),
            origin,
        }
    }
}

impl fmt::Display for Tensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.element {
            Element::Number(Some(dtype)) => write!(f, "{dtype}")?,
            Element::Number(None) | Element::Unknown => {
                f.write_str(if self.block().is_some() {
                    "block"
                } else {
                    "value"
                })?;
            }
            Element::Pointer(_) => f.write_str("pointer")?,
            Element::BlockPointer(_) => f.write_str("block pointer")?,
        }
        self.block()
            .iter()
            .try_for_each(|shape| write!(f, "{shape}"))
    }
}
