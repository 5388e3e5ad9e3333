//! The pure scalar operations: one table gives each its NIR name, its types and its meaning.
//!
//! A value is a bit pattern in the low bits of a `u64`, and a boolean is one bit wide. As in NIR, a type either has a
//! fixed width or is unsized, and all unsized types of one operation share a width, called `bits` throughout.
//!
//! ```
//! use shirr::ops::Op;
//! let op = Op::from_name("iadd").unwrap();
//! assert_eq!(op.eval(8, &[200, 100]), 44);
//! ```

mod flags;
pub mod float;
mod row;
mod sample;
mod table;
#[cfg(test)]
mod tests;

use std::fmt;

pub use flags::{Flags, FloatMode};
use row::{Context, Outcome};
pub use row::{Row, TABLE};
pub use sample::sample_input;
pub use table::Op;

/// How the bits of a value are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// An IEEE binary float.
    Float,
    /// A two's-complement integer.
    Int,
    /// An unsigned integer, or bits with no meaning of their own.
    Uint,
    /// All zeros or all ones.
    Bool,
}

/// The type of an operand or a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Type {
    /// How the bits are read.
    pub kind: Kind,
    /// The fixed width, or `None` for the operation's own.
    pub bits: Option<u8>,
}

impl Type {
    /// The width of this type in an operation whose unsized types are `bits` wide.
    pub fn width(self, bits: u8) -> u8 {
        self.bits.unwrap_or(bits)
    }

    /// Reads a type as NIR prints it: `float32`, `uint16`, `bool1`, or unsized, `int`.
    pub fn from_name(name: &str) -> Option<Self> {
        let kinds = [("float", Kind::Float), ("int", Kind::Int), ("uint", Kind::Uint), ("bool", Kind::Bool)];
        let (kind, digits) = kinds.iter().find_map(|&(prefix, kind)| Some((kind, name.strip_prefix(prefix)?)))?;
        let bits =
            if digits.is_empty() { None } else { Some(digits.parse().ok().filter(|&bits| kind.has_width(bits))?) };
        Some(Self { kind, bits })
    }
}

impl Kind {
    /// Whether NIR has values of this kind that are `bits` wide.
    pub fn has_width(self, bits: u8) -> bool {
        match self {
            Kind::Float => matches!(bits, 16 | 32 | 64),
            Kind::Int | Kind::Uint => matches!(bits, 1 | 8 | 16 | 32 | 64),
            Kind::Bool => matches!(bits, 1 | 8 | 16 | 32),
        }
    }
}

/// The low `bits` bits set, for 1 to 64 bits.
pub fn mask(bits: u8) -> u64 {
    u64::MAX >> (64 - bits)
}

/// The low `bits` bits of `value` as a signed number.
pub fn sign_extend(value: u64, bits: u8) -> i64 {
    ((value << (64 - bits)) as i64) >> (64 - bits)
}

impl Op {
    /// Whether the operands or the result have an unsized type. If not, `bits` is ignored everywhere.
    pub fn is_unsized(self) -> bool {
        self.types().any(|ty| ty.bits.is_none())
    }

    /// The first of some operands whose type is unsized, which has the width of all such.
    pub fn unsized_operand<T>(self, args: &[T]) -> Option<&T> {
        self.inputs().iter().zip(args).find(|(ty, _)| ty.bits.is_none()).map(|(_, arg)| arg)
    }

    /// Whether the unsized types may be `bits` wide.
    pub fn has_width(self, bits: u8) -> bool {
        self.types().all(|ty| ty.kind.has_width(ty.width(bits)))
    }

    /// Whether an operand or the result is a float.
    pub fn is_float(self) -> bool {
        self.types().any(|ty| ty.kind == Kind::Float)
    }

    /// Whether hardware only approximates it.
    pub fn is_approximate(self) -> bool {
        (Op::Frcp..=Op::FcosNormalized2Pi).contains(&self)
    }

    fn types(self) -> impl Iterator<Item = Type> {
        self.inputs().iter().copied().chain([self.output()])
    }

    /// The result, rounded to nearest even with denormals kept. Bits of an argument above its width are ignored.
    ///
    /// A NaN that arithmetic yields is the positive quiet one. Where NIR leaves the result undefined (see
    /// [`Op::is_defined`]) this is the natural one: conversions to integers saturate, and take NaN to zero.
    pub fn eval(self, bits: u8, args: &[u64]) -> u64 {
        self.eval_in(FloatMode::DEFAULT, bits, args)
    }

    /// As [`Op::eval`], but flushing denormals and rounding toward zero where `mode` says so.
    pub fn eval_in(self, mode: FloatMode, bits: u8, args: &[u64]) -> u64 {
        let context = Context { bits, mode, wide: false };
        context.write(self.output(), self.apply(context, args))
    }

    /// The result in high precision: operands and a result of [`Kind::Float`] are the bits of an `f64`, whatever their
    /// width, and the result is not rounded to that width. Integers, packed floats among them, are as in [`Op::eval`].
    pub fn eval_wide(self, bits: u8, args: &[u64]) -> u64 {
        let context = Context { bits, mode: FloatMode::DEFAULT, wide: true };
        context.write(self.output(), self.apply(context, args))
    }

    /// Whether NIR defines the result for these arguments. It does not for a conversion or a bit field out of range.
    pub fn is_defined(self, bits: u8, args: &[u64]) -> bool {
        !matches!(self.apply(Context { bits, mode: FloatMode::DEFAULT, wide: false }, args), Outcome::Undefined(_))
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
