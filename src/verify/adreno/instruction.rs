//! Decoded instructions.
//!
//! Every register that an instruction touches is an [`Operand`] of one of its [`Step`]s, whatever the encoding: `(rpt)`
//! is unrolled, vectors are spelled out and `alias.tex` is substituted. So the checks need not know any opcode.

pub use super::operand::{A0, FIRST_SHARED, Operand, P0, Place, Refusal, SHARED_REGISTERS};
use crate::verify::Round;

/// What an instruction reads and writes in one cycle.
#[derive(Clone, Debug, Default)]
pub struct Step {
    /// The destinations.
    pub destinations: Vec<Operand>,
    /// The sources, in the order that the [`Op`] gives.
    pub sources: Vec<Operand>,
}

/// The type of a conversion or of a memory access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Type {
    F16,
    F32,
    U16,
    U32,
    S16,
    S32,
    /// A byte in a half register. A conversion from it extends the sign.
    U8,
}

impl Type {
    /// The size in bytes.
    pub fn bytes(self) -> u32 {
        match self {
            Type::U8 => 1,
            Type::F16 | Type::U16 | Type::S16 => 2,
            Type::F32 | Type::U32 | Type::S32 => 4,
        }
    }

    /// Whether it lives in a half register.
    pub fn is_half(self) -> bool {
        self.bytes() < 4
    }

    /// Whether it is a float.
    pub fn is_float(self) -> bool {
        matches!(self, Type::F16 | Type::F32)
    }

    /// Whether it is a signed integer.
    pub fn is_signed(self) -> bool {
        matches!(self, Type::S16 | Type::S32)
    }
}

/// How an operation reads its sources and their modifiers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Class {
    Float,
    Unsigned,
    Signed,
    Bits,
}

/// What an arithmetic instruction of categories 2 to 4 computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Function {
    Add,
    /// `(ei)` on an integer sum: half of it, with no overflow.
    HalvingAdd,
    Subtract,
    Multiply,
    Min,
    Max,
    /// Less, less or equal, greater, greater or equal, equal or unequal, from 0 to 5.
    Compare(u32),
    /// The source, with its modifiers.
    Copy,
    Sign,
    Floor,
    Ceil,
    RoundEven,
    Trunc,
    And,
    Or,
    Xor,
    Not,
    Multiply24,
    MultiplyLow,
    Reverse,
    LeadingBits,
    CountBits,
    ShiftLeft,
    ShiftRight,
    ShiftRightSigned,
    MultiplyAdd,
    MultiplyAdd24,
    /// The low half of one source times the high half of the next, shifted up by 16, plus the third.
    MultiplyShiftAdd,
    Select,
    Add3,
    ShiftRightMask,
    ShiftLeftMask,
    ShiftRightMerge,
    ShiftLeftMerge,
    AndMerge,
    /// A dot product of bytes plus the third source, with the signedness of each vector.
    Dot(bool, bool),
    Reciprocal,
    InverseRoot,
    Root,
    Log2,
    Exp2,
    Sin,
    Cos,
}

/// When a branch is taken. Its sources are predicates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    /// Always.
    Always,
    /// In each lane where every source holds.
    Every,
    /// In each lane where some source holds.
    Some,
    /// In all lanes if the source holds in any.
    AnyLane,
    /// In all lanes if the source holds in all.
    AllLanes,
    /// `getone`: in all lanes but the first.
    NotFirst,
    /// `getlast`: in the first cluster of eight that has active lanes, in all of them but the last.
    NotLast,
    /// `shps`: once the preamble has run.
    PreambleDone,
}

/// What a texture instruction asks of its image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Request {
    Sample,
    SampleBias,
    SampleLod,
    SampleGradients,
    Gather(u32),
    Lod,
    Fetch,
    FetchLod,
    FetchSample,
    /// `isam.v`: consecutive elements of a buffer, from the coordinate plus this.
    FetchVector(u32),
    Size,
    BufferSize,
    Info,
}

/// A texture instruction. Its sources are the texture's index, the sampler's, the sampler's set, then two vectors.
#[derive(Clone, Copy, Debug)]
pub struct Texture {
    /// What is asked.
    pub request: Request,
    /// The descriptor set, if it is bindless.
    pub set: Option<u32>,
    /// Whether lanes may have different indices.
    pub divergent: bool,
    /// Whether the sampler's index is above its set, in `a1.x`.
    pub sampler_in_address: bool,
    /// Coordinates before the comparator and the layer: 2 or 3.
    pub axes: u32,
    /// Whether a layer follows.
    pub array: bool,
    /// Whether a comparator follows.
    pub shadow: bool,
    /// Whether the second vector starts with offsets.
    pub offset: bool,
    /// Whether the second vector ends with a least level.
    pub clamp: bool,
    /// The one lane of each quad that `samgp` serves.
    pub quad_lane: Option<u32>,
    /// The length of the first vector.
    pub first: usize,
    /// The type of the results.
    pub result: Type,
}

/// How a memory instruction finds its address, and so what its first sources are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Window {
    /// Two halves of a pointer, and a byte offset.
    Global,
    /// A byte address in the workgroup's memory.
    Local,
    /// A byte address in the lane's memory.
    Private,
    /// A UBO's index, and an offset in vec4.
    Uniform(Binding),
    /// An SSBO's or image's index, and this many coordinates.
    Storage { binding: Binding, coordinates: u32, typed: bool },
}

impl Window {
    /// How many sources the address takes.
    pub fn sources(self) -> usize {
        match self {
            Window::Global => 3,
            Window::Local | Window::Private => 1,
            Window::Uniform(_) => 2,
            Window::Storage { coordinates, .. } => 1 + coordinates as usize,
        }
    }
}

/// How an index names a buffer or an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Binding {
    /// The descriptor set, if it is bindless.
    pub set: Option<u32>,
    /// Whether lanes may have different indices.
    pub divergent: bool,
}

/// What an atomic does to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Atomic {
    Add,
    Subtract,
    Exchange,
    /// The sources are the new value, then the one to compare with.
    CompareExchange,
    Min,
    Max,
    And,
    Or,
    Xor,
}

/// What a memory instruction does. Its data follows the address among the sources.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// Fills the destinations.
    Load,
    /// Stores the data.
    Store,
    /// Stores a byte to an SSBO or four halves to a texel buffer, as the descriptor says. Only the first is a source.
    StoreByteOrTexel,
    /// Changes one value of one or two dwords, and returns the old one.
    Atomic(Atomic),
    /// Fills this many consts, from the one that the last source names.
    LoadConsts(u32),
}

/// A load, store or atomic.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    /// What it does.
    pub action: Action,
    /// Where.
    pub window: Window,
    /// The type of an element.
    pub element: Type,
    /// Added to the address: elements for [`Window::Storage`], else bytes.
    pub offset: i32,
    /// Whether it is an atomic on 64 bits.
    pub is_wide: bool,
}

/// Which lane a value comes from. The first source is the value, and the second an index or a distance.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Shuffle {
    Xor,
    Up,
    Down,
    RotateUp,
    RotateDown,
    QuadBroadcast,
    QuadXor(u32),
    /// `brcst.active`: the upper half of each cluster of this size takes the last active lane of the lower half.
    Cluster(u32),
}

/// What an instruction does.
#[derive(Clone, Debug)]
#[allow(missing_docs)]
pub enum Op {
    /// Nothing that the emulator can see.
    Nop,
    /// Its sources are the outputs' registers.
    End,
    Branch {
        condition: Condition,
        target: usize,
    },
    Kill,
    /// `predt`, `predf` or `prede`.
    Predicate(Option<bool>),
    PreambleEnd,
    /// A move or a conversion. With `parallel`, all steps read before any writes.
    Convert {
        from: Type,
        to: Type,
        round: Round,
        saturate: bool,
        parallel: bool,
    },
    /// `movs`: the second source names the lane that is read.
    Broadcast {
        from: Type,
        to: Type,
        round: Round,
    },
    /// `movmsk`.
    ActiveMask,
    Arithmetic {
        function: Function,
        class: Class,
        saturate: bool,
    },
    /// The sources are the location and, unless the varying is flat, i and j.
    Varying,
    Derivative {
        vertical: bool,
        fine: bool,
    },
    /// The first half of a fine derivative.
    DerivativeStart {
        vertical: bool,
    },
    Texture(Texture),
    /// `rgetpos`: the source is a sample's index.
    SamplePosition,
    Shuffle(Shuffle),
    Memory(Access),
    /// `resinfo`: the source is the index.
    ResourceSize(Binding),
    LaneIndex,
    /// `stc`: the first source plus this names the first const, and the data follows.
    StoreConsts(u32),
    /// `stsc`.
    PushToConsts {
        first: u32,
        from: u32,
        count: u32,
    },
    /// `alias.tex`, with the size of the table if it is the first entry. Its operands are not a step's.
    AliasSource {
        entries: u32,
        name: Operand,
        value: Operand,
    },
    /// `alias.rt`, for this component of all render targets.
    AliasOutput(u32),
    Barrier,
}

/// The part of the GPU that runs an instruction, which decides how others wait for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    /// Category 0.
    Flow,
    /// Categories 1 to 3, for each lane.
    Vector,
    /// Categories 1 to 3, for the wave.
    Scalar,
    /// Category 4.
    Special,
    /// Category 5.
    Texture,
    /// Category 6.
    Memory,
    /// Category 7 but for aliases.
    Barrier,
    /// `alias`.
    Alias,
}

/// Promises that the rest of the program does without something, a bit each.
pub mod release {
    /// `(ei)`: varyings.
    pub const VARYINGS: u8 = 1;
    /// `(eq)`: helper lanes.
    pub const HELPERS: u8 = 2;
    /// `(eolm)`: the workgroup's memory.
    pub const LOCAL_MEMORY: u8 = 4;
    /// `(eogm)`: categories 5 and 6.
    pub const MEMORY: u8 = 8;
    /// `(ul)`: the value in `a0.x`.
    pub const ADDRESS: u8 = 16;
}

/// One 64-bit instruction.
#[derive(Clone, Debug)]
pub struct Instruction {
    /// The mnemonic, without types and modes.
    pub name: &'static str,
    /// What it does.
    pub op: Op,
    /// Where it runs.
    pub unit: Unit,
    /// Its operands, cycle by cycle. There is at least one step.
    pub steps: Vec<Step>,
    /// Idle cycles after it.
    pub nops: u32,
    /// `(ss)`.
    pub ss: bool,
    /// `(sy)`.
    pub sy: bool,
    /// `(jp)`.
    pub jp: bool,
    /// `.u` on `mova1` or `ldc`, which the early preamble needs.
    pub uniform: bool,
    /// A mask of [`release`] bits.
    pub releases: u8,
}

impl Instruction {
    /// An instruction of one step, with no flags.
    pub fn new(name: &'static str, unit: Unit, op: Op, destinations: Vec<Operand>, sources: Vec<Operand>) -> Self {
        let steps = vec![Step { destinations, sources }];
        Self { name, op, unit, steps, nops: 0, ss: false, sy: false, jp: false, uniform: false, releases: 0 }
    }

    /// The sources of all steps.
    pub fn sources(&self) -> impl Iterator<Item = Operand> {
        self.steps.iter().flat_map(|step| step.sources.iter().copied())
    }

    /// The destinations of all steps.
    pub fn destinations(&self) -> impl Iterator<Item = Operand> {
        self.steps.iter().flat_map(|step| step.destinations.iter().copied())
    }

    /// The sources and the destinations.
    pub fn operands(&self) -> impl Iterator<Item = Operand> {
        self.sources().chain(self.destinations())
    }
}
