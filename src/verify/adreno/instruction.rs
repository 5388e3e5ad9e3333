//! Decoded instructions.
//!
//! Every register that an instruction touches is an [`Operand`] of one of its [`Step`]s, whatever the encoding: `(rpt)`
//! is unrolled, vectors are spelled out and `alias.tex` is substituted. So the checks need not know any opcode.

use crate::launch::adreno::Register;
use crate::verify::Round;

/// The number of the first shared register, `r48.x`.
pub const FIRST_SHARED: u32 = 48 * 4;
/// How many shared registers there are.
pub const SHARED_REGISTERS: u32 = 8 * 4;
/// The number of `a0.x`. `a1.x` follows it.
pub const A0: u32 = 61 * 4;
/// The number of `p0.x`.
pub const P0: u32 = 62 * 4;

/// Why a word is not a legal instruction.
pub type Refusal = String;

/// Where an operand is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    /// A register of each lane.
    General(u32),
    /// A register of the wave, counted from `r48.x`.
    Shared(u32),
    /// `a0.x` or `a1.x`.
    Address(u32),
    /// A component of `p0`.
    Predicate(u32),
    /// A dword of the const file.
    Const(u32),
    /// Bits in the instruction.
    Immediate(u32),
    /// The general register at `a0.x` plus this.
    RelativeGeneral(i32),
    /// The const at `a0.x` plus this.
    RelativeConst(i32),
    /// `r63`: a write is dropped.
    Nowhere,
}

/// A source or a destination of 16 or 32 bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Operand {
    /// Where it is.
    pub place: Place,
    /// Whether it has 16 bits.
    pub half: bool,
    /// `(neg)`, which on a bitwise operation inverts.
    pub negate: bool,
    /// `(abs)`.
    pub absolute: bool,
    /// `(last)`: the register is not read again before it is written.
    pub last: bool,
}

impl Operand {
    /// A destination that drops what is written.
    pub const NOWHERE: Operand = Operand::at(Place::Nowhere, false);

    /// An operand with no modifier.
    pub const fn at(place: Place, half: bool) -> Operand {
        Operand { place, half, negate: false, absolute: false, last: false }
    }

    /// A 32-bit immediate.
    pub const fn immediate(bits: u32) -> Operand {
        Operand::at(Place::Immediate(bits), false)
    }

    /// `a0.x` or `a1.x`.
    pub const fn address(index: u32) -> Operand {
        Operand::at(Place::Address(index), true)
    }

    /// The register with this number in an encoding.
    pub fn register(number: u32, half: bool) -> Result<Operand, Refusal> {
        Ok(match number {
            0..FIRST_SHARED => Operand::at(Place::General(number), half),
            _ if number < FIRST_SHARED + SHARED_REGISTERS => Operand::at(Place::Shared(number - FIRST_SHARED), half),
            _ if number == A0 || number == A0 + 1 => Operand::address(number - A0),
            P0..252 => Operand::at(Place::Predicate(number - P0), false),
            252..256 => Operand::NOWHERE,
            _ => return Err(format!("there is no register number {number}")),
        })
    }

    /// Component `index` of a register in the launch state.
    pub fn component(register: Register, index: u32) -> Result<Operand, Refusal> {
        Operand::register(register.number.into(), register.half)?.plus(index)
    }

    /// The operand `count` places further on.
    pub fn plus(self, count: u32) -> Result<Operand, Refusal> {
        let place = match self.place {
            _ if count == 0 => self.place,
            Place::General(n) if n + count < FIRST_SHARED => Place::General(n + count),
            Place::Shared(n) if n + count < SHARED_REGISTERS => Place::Shared(n + count),
            Place::Predicate(n) if n + count < 4 => Place::Predicate(n + count),
            Place::Const(n) => Place::Const(n + count),
            Place::RelativeGeneral(n) => Place::RelativeGeneral(n + count as i32),
            Place::RelativeConst(n) => Place::RelativeConst(n + count as i32),
            Place::Nowhere => Place::Nowhere,
            _ => return Err(format!("{self} has no successor {count} places on")),
        };
        Ok(Operand { place, ..self })
    }

    /// This operand and those after it, `count` in all.
    pub fn vector(self, count: u32) -> Result<Vec<Operand>, Refusal> {
        (0..count).map(|index| self.plus(index)).collect()
    }

    /// Whether this is a general register, relative or not.
    pub fn is_general(self) -> bool {
        matches!(self.place, Place::General(_) | Place::RelativeGeneral(_))
    }

    /// Whether this is a shared register.
    pub fn is_shared(self) -> bool {
        matches!(self.place, Place::Shared(_))
    }

    /// Whether this is a const, relative or not.
    pub fn is_const(self) -> bool {
        matches!(self.place, Place::Const(_) | Place::RelativeConst(_))
    }

    /// Whether this is an immediate.
    pub fn is_immediate(self) -> bool {
        matches!(self.place, Place::Immediate(_))
    }

    /// Whether `a0.x` takes part in finding it.
    pub fn is_relative(self) -> bool {
        matches!(self.place, Place::RelativeGeneral(_) | Place::RelativeConst(_))
    }

    /// The 16-bit slots that a register takes, in one numbering of all files. Half registers overlay full ones.
    pub fn slots(self) -> std::ops::Range<u32> {
        let within =
            |base: u32, n: u32| if self.half { base + n..base + n + 1 } else { base + 2 * n..base + 2 * n + 2 };
        let special = 2 * (FIRST_SHARED + SHARED_REGISTERS);
        match self.place {
            Place::General(n) => within(0, n),
            Place::Shared(n) => within(2 * FIRST_SHARED, n),
            Place::Address(n) => special + n..special + n + 1,
            Place::Predicate(n) => special + 2 + n..special + 3 + n,
            _ => 0..0,
        }
    }
}

impl std::fmt::Display for Operand {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let h = if self.half { "h" } else { "" };
        let letter = |n: u32| ['x', 'y', 'z', 'w'][n as usize % 4];
        match self.place {
            Place::General(n) => write!(f, "{h}r{}.{}", n / 4, letter(n)),
            Place::Shared(n) => write!(f, "{h}r{}.{}", (FIRST_SHARED + n) / 4, letter(n)),
            Place::Address(n) => write!(f, "a{n}.x"),
            Place::Predicate(n) => write!(f, "p0.{}", letter(n)),
            Place::Const(n) => write!(f, "{h}c{}.{}", n / 4, letter(n)),
            Place::Immediate(bits) => write!(f, "{bits:#x}"),
            Place::RelativeGeneral(n) => write!(f, "{h}r<a0.x + {n}>"),
            Place::RelativeConst(n) => write!(f, "{h}c<a0.x + {n}>"),
            Place::Nowhere => write!(f, "r63.x"),
        }
    }
}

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
