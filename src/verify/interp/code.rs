//! NIR flattened for running: a list of steps on rows of cells, with markers where control flow opens and closes.
//!
//! Every step names its operands and results in the same way, so that analyses need not know most kinds.

use smallvec::SmallVec;

use crate::ops::{self, Flags, Op};
use crate::verify::{Output, Shape, System};

/// One cell for each lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Row(pub u32);

impl Row {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A scalar. One of 64 bits continues in the next row, and a boolean is 0 or 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    pub row: Row,
    pub bits: u8,
}

impl Value {
    /// Its low row, and its high row if it has one.
    pub fn rows(self) -> impl Iterator<Item = Row> {
        (0..if self.bits == 64 { 2 } else { 1 }).map(move |part| Row(self.row.0 + part))
    }
}

pub type Values = SmallVec<[Value; 4]>;

#[derive(Clone, Debug)]
pub struct Step {
    /// The line of the NIR that it stands for.
    pub line: u32,
    pub kind: Kind,
    pub args: Values,
    pub results: Values,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Alu(Alu),
    /// All operands to the results at once, as phis do.
    Copy,
    /// From the first active lane to every lane, active or not: a store to the const file.
    Broadcast,
    If,
    Else,
    EndIf,
    Loop,
    /// Goes back to this step while any lane remains.
    EndLoop(usize),
    Break,
    Continue,
    Halt,
    Barrier {
        workgroup: bool,
    },
    /// Discards where the operand holds. Demoted lanes go on as helpers.
    Discard {
        demote: bool,
    },
    IsHelper,
    /// An AMD argument, with the largest value that it may have.
    Argument {
        index: u32,
        bound: u32,
    },
    System(System),
    /// The position within the pixel of the sample that the operand names.
    SamplePosition,
    Attribute {
        base: u32,
        component: u32,
    },
    /// Interpolated at its two operands, or else the value at a vertex.
    Varying {
        base: u32,
        component: u32,
        vertex: u32,
        high: bool,
    },
    Load(Access),
    /// The data follow the address.
    Store(Access),
    Atomic(Access, Atomic),
    /// Maps `count` slots of the const file, from `base` on, to memory.
    MapConsts {
        access: Access,
        base: u32,
        count: u32,
    },
    Sample(Sampling),
    /// The operands are the handle and a level.
    Query {
        handle: Handle,
        shape: Shape,
        query: Question,
    },
    Derivative {
        vertical: bool,
        fine: bool,
        flags: Flags,
    },
    Lanes(Lanes),
    /// One output for each operand.
    Output(Vec<Output>),
    Message(u32),
}

#[derive(Clone, Copy, Debug)]
pub struct Alu {
    pub op: Op,
    pub bits: u8,
    pub flags: Flags,
    pub nuw: bool,
    pub nsw: bool,
}

/// How the first operands of a step name a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Handle {
    None,
    /// This many words.
    Descriptor(usize),
    /// An index into this set.
    Bindless(u32),
    Bound,
    Ubo,
}

impl Handle {
    /// How many operands it takes.
    pub fn operands(self) -> usize {
        match self {
            Handle::None => 0,
            Handle::Descriptor(words) => words,
            _ => 1,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Region {
    Global,
    Buffer,
    Image(Shape),
    Push,
    Shared,
    Scratch,
    /// The NIR's constant data.
    Constant,
    /// Adreno's const file, where [`Kind::MapConsts`] filled it.
    Consts,
    /// An array that `decl_reg` declares, with its size in bytes.
    Register {
        id: u32,
        size: u32,
    },
}

impl Region {
    /// Whether each invocation has its own.
    pub fn is_private(self) -> bool {
        matches!(self, Region::Scratch | Region::Register { .. })
    }

    /// Whether only the shader itself decides what it holds.
    pub fn is_internal(self) -> bool {
        matches!(self, Region::Shared | Region::Scratch | Region::Register { .. } | Region::Constant)
    }
}

/// A place in memory. The operands are the handle and then the address: one number, or the five of a texel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    pub region: Region,
    pub handle: Handle,
    /// Added to the address, in the address's own width.
    pub offset: i64,
    /// The address must be a multiple of this.
    pub align: u32,
}

impl Access {
    /// How many operands the handle and the address take.
    pub fn operands(&self) -> usize {
        self.handle.operands() + if matches!(self.region, Region::Image(_)) { 5 } else { 1 }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Atomic {
    Apply(Op),
    Exchange,
    /// Compares by this operation with the first datum, and stores the second.
    CompareExchange(Op),
    IncrementWrap,
    DecrementWrap,
}

/// A filtered read. The operands are the two handles, and then those that `roles` lists.
#[derive(Clone, Debug)]
pub struct Sampling {
    pub image: Handle,
    pub sampler: Handle,
    pub shape: Shape,
    pub roles: Vec<Role>,
    /// How many coordinates have implicit derivatives.
    pub implicit: usize,
    /// The coordinates stay valid in lanes that are not active.
    pub whole_quad: bool,
    pub gather: Option<u32>,
    pub query_lod: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Coord(usize),
    Gradient(usize, usize),
    Offset(usize),
    Lod,
    Bias,
    MinLod,
    Comparator,
}

#[derive(Clone, Copy, Debug)]
pub enum Question {
    Size,
    Levels,
    Samples,
}

/// An operation across the lanes of a wave.
#[derive(Clone, Copy, Debug)]
pub enum Lanes {
    /// Reads the first operand in another lane.
    Read(Source),
    Index,
    Ballot,
    InverseBallot,
    /// The bits of the mask below the lane, plus the second operand.
    CountBelow,
    /// The number of the first or the last active lane.
    Extreme {
        last: bool,
    },
    /// Combines the active lanes of each cluster.
    Reduce {
        op: Op,
        cluster: u32,
    },
    Scan {
        op: Op,
        inclusive: bool,
    },
    /// Combines the last active lane of each group of 8, of all groups or of those below. A scan adds its last operand.
    Clusters {
        op: Op,
        scan: bool,
    },
    /// The upper half of each cluster reads the second operand in the last active lane of the lower half.
    BroadcastActive {
        cluster: u32,
    },
}

/// The lane that [`Lanes::Read`] reads, given the later operands.
#[derive(Clone, Copy, Debug)]
pub enum Source {
    Lane,
    First,
    /// The last active lane of the first group of 8 that has one.
    LastOfFirstGroup,
    /// The first lane in which the operand holds.
    Where,
    Xor,
    Up,
    Down,
    Rotate {
        cluster: u32,
    },
    InQuad,
    /// Four bits for each lane of a row of 16.
    Permute16,
    /// With `zero`, an inactive lane reads as zero.
    Masked {
        and: u32,
        or: u32,
        xor: u32,
        zero: bool,
    },
    QuadPattern {
        pattern: u32,
        zero: bool,
    },
    RowShift(i32),
}

/// A whole shader.
#[derive(Clone, Debug, Default)]
pub struct Code {
    pub steps: Vec<Step>,
    /// For each row, its bits if they are constant.
    pub constants: Vec<Option<u32>>,
}

impl Code {
    /// Whether any arithmetic has a 16-bit float operand.
    pub fn reads_halves(&self) -> bool {
        let reads =
            |alu: &Alu| alu.op.inputs().iter().any(|ty| ty.kind == ops::Kind::Float && ty.width(alu.bits) == 16);
        self.steps.iter().any(|step| matches!(&step.kind, Kind::Alu(alu) if reads(alu)))
    }

    /// Whether any operation across lanes is wider than a quad.
    pub fn crosses_quads(&self) -> bool {
        self.steps.iter().any(|step| match step.kind {
            Kind::Lanes(Lanes::Index | Lanes::Read(Source::InQuad | Source::QuadPattern { .. })) => false,
            Kind::Lanes(_) => true,
            _ => false,
        })
    }

    pub fn constant(&self, value: Value) -> Option<u64> {
        value
            .rows()
            .enumerate()
            .try_fold(0, |all, (i, row)| Some(all | u64::from(self.constants[row.index()]?) << (32 * i)))
    }
}
