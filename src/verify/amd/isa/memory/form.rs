//! Decoded memory instructions and exports.

use super::Source;

/// The part of a register that a narrow access uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// All of it.
    Whole,
    /// The low half. A load leaves the other as it is.
    Low,
    /// The high half.
    High,
}

/// How an atomic combines memory with its data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)] // Each is the instruction that the table lists it under.
pub enum Atomic {
    Swap,
    CompareSwap,
    Add,
    Subtract,
    SubtractFrom,
    SignedMin,
    UnsignedMin,
    SignedMax,
    UnsignedMax,
    And,
    Or,
    Xor,
    MaskOr,
    Increment,
    Decrement,
    FloatCompareSwap,
    FloatMin,
    FloatMax,
    FloatAdd,
}

impl Atomic {
    /// Whether it takes two values.
    pub fn takes_two(self) -> bool {
        matches!(self, Self::CompareSwap | Self::FloatCompareSwap | Self::MaskOr)
    }
}

/// What an instruction does at its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)] // The fields are plain from their names.
pub enum Access {
    /// Reads bytes.
    Load { bytes: u8, signed: bool, part: Part },
    /// Writes bytes.
    Store { bytes: u8, part: Part },
    /// Reads, combines and writes.
    Atomic { op: Atomic, dwords: u8 },
    /// Reads or writes an element, converting it. Components of 16 bits go two to a register.
    Format { store: bool, components: u8, part: Part },
}

impl Access {
    /// How many bytes of memory it covers, with four for each component of a format.
    pub fn bytes(self) -> u8 {
        match self {
            Self::Load { bytes, .. } | Self::Store { bytes, .. } => bytes,
            Self::Atomic { dwords, .. } | Self::Format { components: dwords, .. } => 4 * dwords,
        }
    }

    /// How many registers it sends to memory, and how many it can get back.
    pub fn dwords(self) -> (u8, u8) {
        match self {
            Self::Load { bytes, .. } => (0, bytes.div_ceil(4)),
            Self::Store { bytes, .. } => (bytes.div_ceil(4), 0),
            Self::Atomic { op, dwords } => (if op.takes_two() { 2 * dwords } else { dwords }, dwords),
            Self::Format { store, components, part } => {
                let dwords = if part == Part::Whole { components } else { components.div_ceil(2) };
                if store { (dwords, 0) } else { (0, dwords) }
            }
        }
    }
}

/// An access with its registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Transfer {
    /// What is done.
    pub access: Access,
    /// The first VGPR sent.
    pub data: Option<u8>,
    /// The first VGPR written.
    pub destination: Option<u8>,
}

/// What an LDS instruction does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LdsOp {
    /// One access.
    Single(Access),
    /// Two accesses, whose offsets count in this many elements.
    Pair(Access, u8),
    /// An access at m0 plus four times the lane's number.
    ByLane(Access),
    /// Adds or subtracts the number of active lanes.
    Count(Atomic),
    /// Moves a value between lanes, in the pattern that the offset encodes.
    Swizzle,
    /// Each lane sends a value to the lane that it names.
    Scatter,
    /// Each lane reads the lane that it names.
    Gather,
}

/// An LDS instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lds {
    /// What it does.
    pub op: LdsOp,
    /// The VGPR of the address, or of a swizzle's value.
    pub address: Option<u8>,
    /// The first VGPR of each value sent.
    pub data: [Option<u8>; 2],
    /// The first VGPR written.
    pub destination: Option<u8>,
    /// One offset, or one in each byte.
    pub offset: u16,
}

/// An access through a buffer descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Buffer {
    /// What is done.
    pub transfer: Transfer,
    /// The descriptor's first SGPR.
    pub descriptor: u8,
    /// The VGPR of the element's index.
    pub index: Option<u8>,
    /// The VGPR of a byte offset.
    pub vector_offset: Option<u8>,
    /// A scalar byte offset.
    pub scalar_offset: Source,
    /// A constant byte offset.
    pub offset: u32,
    /// The format, where it is the instruction's and not the descriptor's.
    pub format: Option<u8>,
    /// Whether a residency status follows the result.
    pub status: bool,
}

/// The memory that a flat instruction addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Segment {
    /// Any, by the address. Shaders have no apertures set up, so it is global memory.
    Flat,
    /// The lane's own.
    Scratch,
    /// Global memory.
    Global,
}

/// A global, scratch or flat access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Flat {
    /// What is done.
    pub transfer: Transfer,
    /// Which memory.
    pub segment: Segment,
    /// The first SGPR of the address.
    pub base: Option<u8>,
    /// The first VGPR of the address: a pair for a global address with no base.
    pub address: Option<u8>,
    /// A constant byte offset.
    pub offset: i32,
}

/// Where a sample's level of detail comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// The quad's coordinates.
    Implicit,
    /// Those and a bias.
    Bias,
    /// Derivatives in the address.
    Derivatives,
    /// The address.
    Explicit,
    /// It is zero.
    Zero,
}

/// The parts of a sample's address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sample {
    /// Whether it gathers one component of four texels.
    pub gather: bool,
    /// The level of detail.
    pub level: Level,
    /// Whether there is a least level.
    pub clamp: bool,
    /// Whether there is a depth to compare.
    pub compare: bool,
    /// Whether there are texel offsets.
    pub offset: bool,
    /// Whether derivatives are of 16 bits.
    pub g16: bool,
}

impl Sample {
    /// An address of coordinates alone.
    pub const PLAIN: Self =
        Self { gather: false, level: Level::Implicit, clamp: false, compare: false, offset: false, g16: false };
}

/// What an image instruction does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageOp {
    /// Reads a texel.
    Load,
    /// Writes a texel.
    Store,
    /// Reads, combines and writes a texel.
    Atomic(Atomic),
    /// Reads the size.
    Size,
    /// Computes the level of detail that a sample would use.
    QueryLod,
    /// Samples or gathers.
    Sample(Sample),
}

/// The shape of an image, in the order of the `dim` field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)] // 1D, 2D, 3D and cube, then the arrays and the multisampled shapes.
pub enum Dimension {
    Line,
    Plane,
    Volume,
    Cube,
    LineArray,
    PlaneArray,
    Multisampled,
    MultisampledArray,
}

impl Dimension {
    /// Every shape, by its number.
    pub const ALL: [Self; 8] = [
        Self::Line,
        Self::Plane,
        Self::Volume,
        Self::Cube,
        Self::LineArray,
        Self::PlaneArray,
        Self::Multisampled,
        Self::MultisampledArray,
    ];

    /// How many coordinates address it, with the layer, face and sample.
    pub fn coordinates(self) -> u8 {
        [1, 2, 3, 3, 2, 3, 3, 4][self as usize]
    }

    /// How many of those have derivatives.
    pub fn gradients(self) -> u8 {
        [1, 2, 3, 2, 1, 2, 2, 2][self as usize]
    }
}

/// What an instruction says of its image's shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// GFX10 says all.
    Given(Dimension),
    /// GFX9 says only whether there is a layer or a face.
    Layered(bool),
}

/// An access through an image descriptor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Image {
    /// What it does.
    pub op: ImageOp,
    /// Whether an integer mip level ends the address.
    pub mip: bool,
    /// The image's shape.
    pub shape: Shape,
    /// The descriptor's first SGPR.
    pub descriptor: u8,
    /// The sampler's first SGPR.
    pub sampler: Option<u8>,
    /// The VGPRs of the address. There may be more than it needs.
    pub addresses: Vec<u8>,
    /// Whether those are listed one by one (NSA).
    pub scattered: bool,
    /// The first VGPR sent or written.
    pub data: u8,
    /// The components, one bit each.
    pub mask: u8,
    /// Whether it writes registers.
    pub returns: bool,
    /// Whether coordinates count texels.
    pub unnormalized: bool,
    /// Whether the coordinates, level and bias are of 16 bits.
    pub a16: bool,
    /// Whether components are of 16 bits.
    pub d16: bool,
    /// Whether a residency status follows the result.
    pub status: bool,
}

impl Image {
    /// How many components it moves.
    pub fn components(&self) -> u8 {
        match self.op {
            ImageOp::Sample(Sample { gather: true, .. }) => 4,
            _ => self.mask.count_ones() as u8,
        }
    }

    /// How many registers hold those and the status.
    pub fn data_dwords(&self) -> u8 {
        self.components().div_ceil(if self.d16 { 2 } else { 1 }) + u8::from(self.status)
    }

    /// How many registers hold the address of an image of this shape.
    pub fn address_dwords(&self, dimension: Dimension) -> u8 {
        let packed = |count: u8, narrow: bool| if narrow { count.div_ceil(2) } else { count };
        match self.op {
            ImageOp::Size => 1,
            ImageOp::Sample(sample) => {
                let leading =
                    u8::from(sample.offset) + u8::from(sample.level == Level::Bias) + u8::from(sample.compare);
                let derivatives =
                    u8::from(sample.level == Level::Derivatives) * packed(dimension.gradients(), sample.g16);
                let trailing = u8::from(sample.level == Level::Explicit || sample.clamp);
                leading + 2 * derivatives + packed(dimension.coordinates() + trailing, self.a16)
            }
            ImageOp::QueryLod => packed(dimension.gradients(), self.a16),
            _ => packed(dimension.coordinates() + u8::from(self.mip), self.a16),
        }
    }
}

/// An export.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Export {
    /// Where it goes: 0 to 7 colour, 8 depth, 9 null, from 12 position, 20 primitive, from 32 parameter.
    pub target: u8,
    /// The enabled channels.
    pub mask: u8,
    /// The VGPRs read.
    pub sources: [Option<u8>; 4],
    /// Whether two registers hold four 16-bit channels.
    pub compressed: bool,
    /// Whether it is the last of its kind.
    pub done: bool,
    /// Whether exec tells which pixels survive.
    pub valid_mask: bool,
}
