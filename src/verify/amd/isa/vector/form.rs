//! The one form to which every vector encoding decodes.

use super::{Logic, Relation, Source, Type};

/// A step of interpolation, which computes `P0 + i * P10 + j * P20`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// `P0 + i * P10`.
    First,
    /// Adds `j * P20`.
    Second,
    /// The first step on a 16-bit attribute, with a 32-bit result.
    FirstHalf,
    /// The second step on a 16-bit attribute.
    SecondHalf,
    /// One parameter as it is: 0 is P10, 1 is P20 and 2 is P0.
    Parameter(u8),
}

/// A vector operation. The operand types give its width, and say whether it is on floats or signed integers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)] // Each is the instruction that the table lists it under.
pub enum VectorOp {
    Nop,
    Move,
    MoveIndexed { source: bool, destination: bool },
    Swap,
    Select,
    ReadFirstLane,
    ReadLane,
    WriteLane,
    Compare(Relation),
    Class,
    Interpolate(Step),

    Add,
    Subtract,
    SubtractFrom,
    Multiply,
    Mad,
    Min,
    Max,
    Median,
    Convert,

    MultiplyLegacy,
    MadLegacy,
    Fma,
    FmaLegacy,
    FmaMixed,
    MadMixed,
    FloatDot,
    Scale,
    Fract,
    Truncate,
    Ceiling,
    RoundEven,
    Floor,
    Exp2,
    Log2,
    Reciprocal,
    ReciprocalRoot,
    Root,
    Sine,
    Cosine,
    Exponent,
    Mantissa,
    CubeFace,
    CubeS,
    CubeT,
    CubeMajor,
    ConvertHalfUp,
    ConvertFloor,
    ConvertOffset,
    ConvertByte(u8),
    InsertByte,
    Normalize(Type),
    Pack,
    PackTowardZero,

    AddCarry,
    SubtractBorrow,
    SubtractFromBorrow,
    AddCarryIn,
    SubtractBorrowIn,
    SubtractFromBorrowIn,
    MultiplyHigh,
    Multiply24,
    Multiply24High,
    Mad24,
    MadWide,
    Dot(u8),
    Differences(u8),
    MaskedDifferences,
    AverageBytes,
    Logic(Logic),
    Not,
    ShiftLeft,
    ShiftRight,
    ShiftAdd,
    AddShift,
    ShiftOr,
    AndOr,
    XorAdd,
    Extract,
    Insert,
    BitMask,
    Align(u8),
    Permute,
    Reverse,
    FindHighest,
    FindLowest,
    Count,
    CountBelow(u8),
    PackBytes,
    PackSaturated,
}

impl VectorOp {
    /// Whether its only result is a lane mask.
    pub fn is_test(self) -> bool {
        matches!(self, Self::Compare(_) | Self::Class)
    }

    /// Whether it reads a lane mask.
    pub fn reads_mask(self) -> bool {
        matches!(self, Self::Select | Self::AddCarryIn | Self::SubtractBorrowIn | Self::SubtractFromBorrowIn)
    }

    /// Whether it writes a lane mask.
    pub fn writes_mask(self) -> bool {
        let carries = matches!(self, Self::AddCarry | Self::SubtractBorrow | Self::SubtractFromBorrow | Self::MadWide);
        self.is_test() || carries || self.reads_mask() && self != Self::Select
    }

    /// Whether clamp makes its integer result saturate.
    pub fn saturates(self) -> bool {
        use VectorOp::*;
        let sums = matches!(self, Add | Subtract | SubtractFrom | Dot(_) | Differences(_) | MaskedDifferences);
        sums || matches!(self, Mad | Mad24 | Multiply24) || self.writes_mask() && !self.is_test()
    }
}

/// The bits of a register that an operand takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Select {
    /// The lowest.
    pub at: u8,
    /// How many.
    pub bits: u8,
    /// Whether they are sign-extended.
    pub signed: bool,
}

impl Select {
    /// The whole register.
    pub const WHOLE: Self = Self { at: 0, bits: 32, signed: false };

    /// One half.
    pub fn half(high: bool) -> Self {
        Self { at: if high { 16 } else { 0 }, bits: 16, signed: false }
    }
}

/// An operand with its modifiers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    /// Where it comes from.
    pub source: Source,
    /// How it is read. A 16-bit type takes the low half of the selection.
    pub ty: Type,
    /// Which bits are taken.
    pub select: Select,
    /// Whether the sign is cleared.
    pub absolute: bool,
    /// Whether the sign is then flipped.
    pub negate: bool,
}

impl Operand {
    pub(super) fn new(source: Source, ty: Type) -> Self {
        Self { source, ty, select: Select::WHOLE, absolute: false, negate: false }
    }
}

/// What becomes of the bits of a destination that the result does not fill.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rest {
    /// They stay.
    Preserve,
    /// They are cleared.
    Zero,
    /// Those above take the sign, and those below are cleared.
    SignExtend,
}

/// The bits of a register that a result fills.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    /// The lowest.
    pub at: u8,
    /// How many.
    pub bits: u8,
    /// What becomes of the others.
    pub rest: Rest,
}

impl Place {
    /// The whole register.
    pub const WHOLE: Self = Self { at: 0, bits: 32, rest: Rest::Zero };
}

/// Which lane each lane reads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pattern {
    /// DPP: a lane for each lane, unless it is out of range.
    Fixed(Box<[Option<u8>; 64]>),
    /// `v_permlane16`: the second and third operands choose within a row of 16.
    Rows {
        /// Whether the row is the other one of its pair.
        across: bool,
    },
}

/// A move of the first operand between lanes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Swizzle {
    /// Which lane each lane reads.
    pub lanes: Pattern,
    /// The lanes that the row and bank masks let through.
    pub written: u64,
    /// Whether a lane that has no lane to read takes zero. Otherwise it is not written.
    pub zero_if_invalid: bool,
    /// Whether an inactive lane can be read.
    pub fetch_inactive: bool,
}

/// One component of a varying.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Attribute {
    /// The varying.
    pub index: u8,
    /// The component.
    pub channel: u8,
    /// Whether a 16-bit value is in the high half.
    pub high: bool,
}

/// Vector arithmetic.
#[derive(Clone, Debug, PartialEq)]
pub struct Vector {
    /// The operation.
    pub op: VectorOp,
    /// The type of its result.
    pub result: Type,
    /// The VGPR written, or the SGPR of a lane read.
    pub destination: u8,
    /// Where in that register the result goes.
    pub place: Place,
    /// The operands. An accumulator is listed like any other.
    pub sources: Vec<Operand>,
    /// The operands for the high half of a packed result.
    pub high_sources: Vec<Operand>,
    /// The lane mask read.
    pub mask_in: Option<u8>,
    /// The lane mask written.
    pub mask_out: Option<u8>,
    /// Whether that mask goes to exec.
    pub writes_exec: bool,
    /// Whether the result saturates.
    pub clamp: bool,
    /// The factor on the result: 1 doubles it, 2 quadruples it and 3 halves it.
    pub output_modifier: u8,
    /// A move of the first operand between lanes.
    pub swizzle: Option<Swizzle>,
    /// What an interpolation reads.
    pub attribute: Attribute,
}

impl Vector {
    pub(super) fn new(op: VectorOp, result: Type, place: Place) -> Self {
        Self {
            op,
            result,
            destination: 0,
            place,
            sources: Vec::new(),
            high_sources: Vec::new(),
            mask_in: None,
            mask_out: None,
            writes_exec: false,
            clamp: false,
            output_modifier: 0,
            swizzle: None,
            attribute: Attribute::default(),
        }
    }
}
