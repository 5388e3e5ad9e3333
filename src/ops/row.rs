//! What a row of the table is made of: the types of its operands, and the kinds of result that it may give.
//!
//! A row sees floats as `f64` and integers as `i128`, extended as their type says, so that it can state its meaning in
//! plain arithmetic. Its result is rounded or cut to width here.

use super::float::{self, Real, Round};
use super::{FloatMode, Kind, Type, mask, sign_extend};

/// The text of a row, from which the prover takes an operation's formula.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    /// The name of the unsized width.
    pub bits: &'static str,
    /// The names of the operands.
    pub operands: &'static [&'static str],
    /// The result, as a Rust expression in those names and the functions of [`TABLE`].
    pub meaning: &'static str,
}

/// The text of the table's file, with the functions that rows call.
pub const TABLE: &str = include_str!("table.rs");

/// How one evaluation reads and writes values.
#[derive(Clone, Copy)]
pub(super) struct Context {
    pub bits: u8,
    pub mode: FloatMode,
    /// Floats of every width are held as `f64`.
    pub wide: bool,
}

/// A result that is not yet fitted to its type.
pub(super) enum Outcome {
    Integer(i128),
    /// NIR promises nothing; this is the natural result.
    Undefined(i128),
    /// To be rounded in this direction, or else in the mode's.
    Real(Real, Option<Round>),
}

impl From<i128> for Outcome {
    fn from(value: i128) -> Self {
        Self::Integer(value)
    }
}

impl From<bool> for Outcome {
    fn from(value: bool) -> Self {
        Self::Integer(-i128::from(value))
    }
}

impl From<f64> for Outcome {
    fn from(value: f64) -> Self {
        Self::Real(value.into(), None)
    }
}

impl From<Real> for Outcome {
    fn from(value: Real) -> Self {
        Self::Real(value, None)
    }
}

impl Context {
    /// The width that a value of a type is held in.
    fn held(self, ty: Type) -> u8 {
        if self.wide && ty.kind == Kind::Float { 64 } else { ty.width(self.bits) }
    }

    fn flushed(self, value: u64, bits: u8) -> u64 {
        if self.mode.flushes_denormals(bits) { float::flush(value, bits) } else { value }
    }

    /// The bits of a result, rounded or cut to its type.
    pub fn write(self, ty: Type, outcome: Outcome) -> u64 {
        let bits = self.held(ty);
        match outcome {
            Outcome::Integer(value) | Outcome::Undefined(value) => value as u64 & mask(bits),
            Outcome::Real(real, _) if self.wide => float::from_f64(real.nearest, 64),
            Outcome::Real(real, direction) => {
                let usual = if self.mode.rounds_toward_zero(bits) { Round::Zero } else { Round::Nearest };
                self.flushed(real.round(bits, direction.unwrap_or(usual)), bits)
            }
        }
    }
}

/// A type in a row's signature.
pub(super) trait Operand {
    const TYPE: Type;
    type Seen;
    fn read(context: Context, value: u64) -> Self::Seen;
}

macro_rules! operand {
    ($name:ident, $kind:ident, $seen:ty, |$context:pat_param, $value:ident, $bits:ident| $read:expr) => {
        /// `BITS` is zero for the unsized type.
        pub(super) struct $name<const BITS: u8>;
        impl<const BITS: u8> Operand for $name<BITS> {
            const TYPE: Type = Type { kind: Kind::$kind, bits: if BITS == 0 { None } else { Some(BITS) } };
            type Seen = $seen;
            #[inline(always)]
            fn read(context: Context, $value: u64) -> $seen {
                let ($context, $bits) = (context, context.held(Self::TYPE));
                $read
            }
        }
    };
}

operand!(Float, Float, f64, |context, value, bits| float::to_f64(context.flushed(value, bits), bits));
operand!(Int, Int, i128, |_, value, bits| sign_extend(value, bits).into());
operand!(Uint, Uint, i128, |_, value, bits| (value & mask(bits)).into());
operand!(Bool, Bool, bool, |_, value, bits| value & mask(bits) != 0);
// A float as its sign bit's place and its bits, for the operations that touch nothing else, not even in a NaN.
operand!(Signed, Float, (i128, i128), |context, value, bits| (1 << (bits - 1), context.flushed(value, bits).into()));

/// Declares [`Op`](super::Op) from rows of the form `Variant "name" [commutes] [partial] (operand: Type, ...) -> Type =
/// meaning;`. The identifier before the rows names the unsized width in them.
macro_rules! operations {
    ($bits:ident; $($op:ident $name:literal $($quality:ident)* ($($arg:ident: $ty:ty),*) -> $out:ty = $meaning:expr;)*) => {
        /// A pure scalar operation, under its name in NIR.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum Op {
            $(#[doc = concat!("`", $name, stringify!(($($arg),*)), " = ", stringify!($meaning), "`")] $op,)*
        }

        impl Op {
            /// Every operation.
            pub const ALL: &'static [Op] = &[$(Op::$op),*];

            /// The operation that NIR prints as `name`.
            pub fn from_name(name: &str) -> Option<Op> {
                match name {
                    $($name => Some(Op::$op),)*
                    _ => None,
                }
            }

            /// The name that NIR prints.
            pub fn name(self) -> &'static str {
                match self {
                    $(Op::$op => $name,)*
                }
            }

            /// The types of the operands.
            pub fn inputs(self) -> &'static [Type] {
                match self {
                    $(Op::$op => &[$(<$ty>::TYPE),*],)*
                }
            }

            /// The type of the result.
            pub fn output(self) -> Type {
                match self {
                    $(Op::$op => <$out>::TYPE,)*
                }
            }

            /// Whether the first two operands may be swapped.
            pub fn is_commutative(self) -> bool {
                match self {
                    $(Op::$op => stringify!($($quality)*).contains("commutes"),)*
                }
            }

            /// Whether NIR leaves the result undefined for some operands.
            pub fn is_partial(self) -> bool {
                match self {
                    $(Op::$op => stringify!($($quality)*).contains("partial"),)*
                }
            }

            /// The row as it is written.
            pub fn row(self) -> Row {
                let bits = stringify!($bits);
                match self {
                    $(Op::$op => Row { bits, operands: &[$(stringify!($arg)),*], meaning: stringify!($meaning) },)*
                }
            }

/// Runs the row.
            pub(super) fn apply(self, context: Context, args: &[u64]) -> Outcome {
                let $bits = context.bits;
                match (self, args) {
                    $((Op::$op, &[$($arg),*, ..]) => {
                        $(let $arg = <$ty>::read(context, $arg);)*
                        Outcome::from($meaning)
                    })*
                    _ => panic!("`{self}` takes {} operands, not {}", self.inputs().len(), args.len()),
                }
            }
        }
    };
}

pub(super) use operations;
