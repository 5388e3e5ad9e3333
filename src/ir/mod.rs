//! The IR: a structured skeleton of blocks, and scalar values that hang from it.
//!
//! Pure values belong to no block. Whatever is not an ALU operation is a [`Call`], whose meaning only the target
//! knows; a call that is not free to move has a [`Point`] in the skeleton. No value is wider than 32 bits, except a
//! `pack_64_2x32_split` that names two halves and is never computed.

mod builder;
mod constant;
mod import;
mod skeleton;
mod wide;

use smallvec::SmallVec;

pub use builder::{Builder, Values};
pub use constant::{float_bits, float_value, fold, is_foldable, mask};
pub use import::{Import, import};
pub use skeleton::{Block, BlockId, Exit, Point, PointInfo, Region, Skeleton};

use crate::index::{Table, index};
use crate::ops::{Flags, Op, Type};

index!(
    /// A value of a [`Program`].
    ValueId(u32), "%"
);
index!(
    /// A call of a [`Program`].
    CallId(u32), "call"
);
index!(
    /// A phi of a [`Program`].
    PhiId(u32), "phi"
);
index!(
    /// A row of a target's instruction table, or a pseudo-instruction of the target's.
    Opcode(u16), "op"
);
index!(
    /// A modifier that a target folds into an operand or a result, such as `neg` or `clamp`.
    FormId(u16), "form"
);

/// Over how many invocations a value is the same. Ordered from most to least uniform.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Uniformity {
    /// The same for a whole draw or dispatch, and safe to compute ahead of it.
    Draw,
    /// The same in the active lanes of a wave.
    Wave,
    /// Different in each lane.
    Divergent,
}

/// What a value or an e-node computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    /// A constant, zero-extended.
    Const(u32),
    /// A pure operation under its float restrictions.
    Alu(Op, Flags),
    /// A call. With one result it is that result; otherwise it has no width, and `Part` picks from it.
    Call(CallId),
    /// One result of a call.
    Part(u8),
    /// A phi.
    Phi(PhiId),
    /// A machine instruction. The flags keep it from joining classes that differ in their restrictions.
    Machine(Opcode, Flags),
    /// A modifier, which costs nothing where an instruction can absorb it and is otherwise not selectable.
    Form(FormId, Flags),
}

impl Kind {
    /// An operation, with `flags` if it is one that has them.
    pub fn alu(op: Op, flags: Flags) -> Self {
        Self::Alu(op, if has_flags(op) { flags } else { Flags::NONE })
    }
}

/// Whether float restrictions bear on an operation. They do not on those that only move a sign bit.
pub fn has_flags(op: Op) -> bool {
    op.is_float() && !matches!(op, Op::Fneg | Op::Fabs)
}

/// Whether the IR has an operation with unsized types of a width. A boolean is one bit, and one bit is no number.
pub fn has_operation(op: Op, bits: u8) -> bool {
    let logic = matches!(op, Op::Mov | Op::Bcsel | Op::Iand | Op::Ior | Op::Ixor | Op::Inot | Op::Ieq | Op::Ine);
    let fits = |ty: &Type| ty.bits.is_some() || (ty.kind == crate::ops::Kind::Bool) == (bits == 1);
    op.has_width(bits) && (logic || matches!(op, Op::B2b1 | Op::B2b32) || op.inputs().iter().all(fits))
}

/// A scalar value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    /// What it computes.
    pub kind: Kind,
    /// Its width, or 0 for a call that has not exactly one result.
    pub bits: u8,
    /// Its operands, which come earlier in the program's table.
    pub args: SmallVec<[ValueId; 3]>,
}

/// How free a call is to move.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Placement {
    /// Pure and safe anywhere: shared with its equals and placed like arithmetic.
    Floating,
    /// Stays in its block and in order, but is dropped if unused. A load, for instance.
    Pinned,
    /// Pure while the same lanes are active: as `Pinned`, but shared with its equals in that stretch.
    Lanes,
    /// Always runs, in order.
    Effect,
    /// An effect after which other lanes are active, such as a discard.
    Kill,
}

/// How uniform the results of a call are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Spread {
    /// As its least uniform operand, but no more uniform than this.
    AtLeast(Uniformity),
    /// This, whatever its operands are. A ballot, for instance.
    Exactly(Uniformity),
}

/// An operation that the target defines: an intrinsic, a texture operation or a part of one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Call {
    /// Its name in dumps.
    pub name: &'static str,
    /// The target's key to its details. Equal payloads must mean equal operations.
    pub payload: u32,
    /// The width of each result.
    pub results: SmallVec<[u8; 4]>,
    /// How uniform the results are.
    pub spread: Spread,
    /// How free it is to move.
    pub placement: Placement,
    /// The largest unsigned value that a result can have.
    pub most: u32,
}

impl Call {
    /// A call with no known bound on its results.
    pub fn new(name: &'static str, payload: u32, results: &[u8], spread: Spread, placement: Placement) -> Self {
        Self { name, payload, results: results.into(), spread, placement, most: u32::MAX }
    }
}

/// A call in a program.
#[derive(Clone, Debug)]
pub struct CallSite {
    /// What is called.
    pub call: Call,
    /// Where it stands, unless it floats.
    pub point: Option<Point>,
    /// The line of the NIR that it came from.
    pub line: u32,
}

/// A choice of value by the block that a lane came from.
#[derive(Clone, Debug)]
pub struct Phi {
    /// The value that it defines.
    pub value: ValueId,
    /// The block that it heads.
    pub block: BlockId,
    /// How uniform it is. Where lanes that had parted meet again, it is divergent.
    pub uniformity: Uniformity,
    /// The value at the end of each predecessor. Undefined ones are left out.
    pub sources: Vec<(BlockId, ValueId)>,
}

/// Where the NIR computed a value.
#[derive(Clone, Copy, Debug)]
pub struct Origin {
    /// The line.
    pub line: u32,
    /// The last point before it.
    pub point: Point,
}

/// A shader.
#[derive(Clone, Debug, Default)]
pub struct Program {
    /// Its control flow.
    pub skeleton: Skeleton,
    /// Every value, after its operands. Some are unused.
    pub values: Table<ValueId, Value>,
    /// Where the NIR first computed each value.
    pub origins: Table<ValueId, Origin>,
    /// Every call.
    pub calls: Table<CallId, CallSite>,
    /// Every phi.
    pub phis: Table<PhiId, Phi>,
    /// The calls that must run, in order.
    pub effects: Vec<ValueId>,
    /// The condition of each block that ends in a branch.
    pub conditions: Vec<(BlockId, ValueId)>,
}

impl Program {
    /// What is read from outside the values: effects, conditions, and the sources of phis, live or not.
    pub fn roots(&self) -> impl Iterator<Item = ValueId> + '_ {
        let sources = self.phis.iter().flat_map(|phi| &phi.sources);
        self.effects.iter().copied().chain(self.conditions.iter().chain(sources).map(|read| read.1))
    }

    /// Which values an effect or a branch depends on.
    pub fn live(&self) -> Table<ValueId, bool> {
        let mut live = Table::filled(self.values.len(), false);
        let mut todo: Vec<ValueId> = self.effects.iter().copied().chain(self.conditions.iter().map(|c| c.1)).collect();
        while let Some(id) = todo.pop() {
            if !std::mem::replace(&mut live[id], true) {
                todo.extend(&self.values[id].args);
                if let Kind::Phi(phi) = self.values[id].kind {
                    todo.extend(self.phis[phi].sources.iter().map(|source| source.1));
                }
            }
        }
        live
    }
}

impl std::fmt::Display for Program {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let live = self.live();
        for (id, value) in self.values.entries().filter(|(id, _)| live[*id]) {
            write!(f, "{id:?}:{} = ", value.bits)?;
            match value.kind {
                Kind::Alu(op, _) => write!(f, "{}", op.name())?,
                Kind::Const(bits) => write!(f, "{bits:#x}")?,
                Kind::Phi(phi) => write!(f, "phi in {:?} {:?}", self.phis[phi].block, self.phis[phi].sources)?,
                Kind::Call(id) => {
                    let site = &self.calls[id];
                    write!(f, "@{}#{}", site.call.name, site.call.payload)?;
                    site.point.map_or(Ok(()), |point| write!(f, " in {:?}", self.skeleton.points[point].block))?;
                }
                kind => write!(f, "{kind:?}")?,
            }
            value.args.iter().try_for_each(|arg| write!(f, " {arg:?}"))?;
            writeln!(f)?;
        }
        self.conditions.iter().try_for_each(|(block, value)| writeln!(f, "{block:?} branches on {value:?}"))
    }
}
