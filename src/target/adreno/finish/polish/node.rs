//! An instruction, summed up in bit masks so that ordering it and timing it take a few operations.

use smallvec::SmallVec;

use super::super::hazards::delay_between;
use super::super::units::units;
use super::super::{alias, markers};
use super::sequence::ValueId;
use crate::launch::adreno::Dispatch;
use crate::target::adreno::isa::{Flags, Form, Instr, Operand, field, reg};

/// A set of registers. Two halves share a bit, and so do registers far apart, so it errs on the side of overlap.
pub type Mask = u128;

/// The bits of a [`Mask`] that stand for the lanes' registers.
const LANE_BITS: usize = 88;

/// The bit of a 16-bit unit.
pub fn bit(unit: usize) -> Mask {
    let (shared, special) = (2 * reg::SHARED as usize, 2 * reg::SHARED_END as usize);
    1 << match unit {
        _ if unit < shared => unit / 2 % LANE_BITS,
        _ if unit < special => LANE_BITS + (unit - shared) / 2,
        _ => LANE_BITS + (special - shared) / 2 + (unit - special) % 8,
    }
}

/// The registers of some operands.
pub fn mask(operands: impl Iterator<Item = Operand>) -> Mask {
    operands.flat_map(units).fold(0, |mask, unit| mask | bit(unit))
}

/// What orders instructions apart from registers.
mod resource {
    pub const GLOBAL: u128 = 1;
    pub const LOCAL: u128 = 1 << 1;
    pub const PRIVATE: u128 = 1 << 2;
    /// Which lanes are alive.
    pub const LANES: u128 = 1 << 3;
    /// What `(eolm)` and `(eogm)` release.
    pub const RELEASED: u128 = 1 << 4;
    /// The wait that such a marker must not come after.
    pub const WAIT: u128 = 1 << 5;
    /// Read by every instruction.
    pub const ORDER: u128 = 1 << 6;

    /// The spill slot at a byte offset. Slots far apart share a bit.
    pub fn slot(offset: u32) -> u128 {
        1 << (7 + offset / 4 % 121)
    }
}

/// What something reads and writes.
#[derive(Clone, Copy, Default)]
pub struct Footprint {
    pub reads: Mask,
    pub writes: Mask,
    /// The resources that it reads, and those that it writes.
    resources: (u128, u128),
    /// Whether it writes or reads `a0.x`, and whether it must not run while that is in use.
    index: (bool, bool),
}

impl Footprint {
    /// Whether no choice of registers lets the two change places.
    pub fn is_bound_to(&self, other: &Self) -> bool {
        let ((reads, writes), theirs) = (self.resources, other.resources);
        writes & (theirs.0 | theirs.1) | reads & theirs.1 != 0
            || self.index.0 && other.index.1
            || self.index.1 && other.index.0
    }

    /// Whether the two cannot change places as they are.
    pub fn meets(&self, other: &Self) -> bool {
        self.writes & (other.reads | other.writes) | self.reads & other.writes != 0 || self.is_bound_to(other)
    }

    /// Keeps everything from passing.
    pub fn fence(&mut self) {
        self.resources.1 |= resource::ORDER;
    }

    /// Keeps the markers before it from passing.
    pub fn hold_markers(&mut self) {
        self.resources.0 |= resource::WAIT;
    }
}

/// Which blocks an instruction may be in.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Freedom {
    /// It starts a block.
    Label,
    /// It ends one.
    Exit,
    /// Its own.
    Local,
    /// Any that runs exactly when its own does.
    Equivalent,
    /// Also any that runs whenever its own does, since running it in vain does no harm.
    Speculative,
}

/// Which flag waits for an instruction, and for what.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Answer {
    /// None does.
    #[default]
    InTime,
    /// `(ss)`, but for the scalar ALU itself.
    Scalar,
    /// `(ss)`.
    Soon,
    /// `(sy)`. Either flag frees its sources.
    Late,
    /// Both, in the next instruction.
    Barrier,
}

/// What the clock needs of an instruction.
#[derive(Clone, Default)]
pub struct Timing {
    pub reads: Mask,
    pub writes: Mask,
    /// The first unit of each register that it reads, and the cycles that must pass after an ALU write.
    pub delays: SmallVec<[(u16, u8); 4]>,
    /// The first unit of its result, if that takes such cycles.
    pub result: Option<u16>,
    /// The cycles that it and its aliases take. A copy of a register to itself has none.
    pub cycles: u8,
    pub fills: bool,
    pub takes_ss: bool,
    pub scalar: bool,
    pub uses_memory: bool,
    /// Whether it is a marker that releases memory.
    pub marks: bool,
    pub answer: Answer,
    /// The estimated latency that `(ss)` waits for, and that `(sy)` does. Zero for none.
    pub latencies: (u8, u8),
}

/// An instruction, or the start of a block.
#[derive(Clone)]
pub struct Node {
    pub instr: Instr,
    pub freedom: Freedom,
    /// The block that it came from.
    pub home: usize,
    pub footprint: Footprint,
    pub timing: Timing,
    /// The registers that it passes on to another block.
    pub kept: Mask,
    /// The values that it writes, and those that it reads.
    pub results: SmallVec<[ValueId; 2]>,
    pub operands: SmallVec<[ValueId; 4]>,
}

/// Whether an operand is a register that each lane has for itself, so that it could be another of its kind.
pub fn holds_value(operand: Operand) -> bool {
    operand.is_gpr() || operand.is_predicate()
}

/// Whether `instr` copies a register to itself.
pub fn is_idle(instr: &Instr) -> bool {
    matches!(instr.op.form(), Form::Move(from, to) if from == to) && instr.dst == Some(instr.srcs[0])
}

fn is_marker(instr: &Instr) -> bool {
    instr.flags.has(Flags::EOLM | Flags::EOGM)
}

fn resources(instr: &Instr) -> (u128, u128) {
    use resource::*;
    let space = |letter| match letter {
        'l' => LOCAL,
        'p' => PRIVATE,
        _ => GLOBAL,
    };
    let (reads, writes) = match instr.op.form() {
        Form::Flow if is_marker(instr) => (0, RELEASED | WAIT),
        Form::Flow => (0, ORDER),
        Form::Kill => (0, LANES),
        Form::Barrier => (0, GLOBAL | LOCAL | LANES),
        Form::Load(_) if instr.flags.has(Flags::SPILL) => (slot(instr.get(field::LOAD_OFFSET)), 0),
        Form::Store(_) if instr.flags.has(Flags::SPILL) => (0, slot(instr.get(field::STORE_OFFSET))),
        Form::Store(letter) | Form::Atomic(letter) => (0, space(letter)),
        Form::StoreIndexed | Form::StoreImage | Form::ImageAtomic => (0, GLOBAL),
        _ if instr.flags.has(Flags::REORDER) => (0, 0),
        Form::Load(letter) => (space(letter), 0),
        Form::LoadIndexed | Form::LoadImage | Form::Texture(..) => (GLOBAL, 0),
        _ => (0, 0),
    };
    let across = matches!(instr.op.form(), Form::Varying | Form::Mask | Form::Broadcast(_))
        || instr.flags.has(Flags::HELPERS)
        || instr.dst.is_some_and(Operand::is_shared) && !instr.is_scalar();
    let memory = if markers::uses_memory(instr) { LANES | RELEASED } else { 0 };
    (reads | memory | ORDER | if across { LANES } else { 0 }, writes)
}

fn indexes(instr: &Instr) -> bool {
    instr.reads().chain(instr.dst).any(|operand| operand.is(reg::A0))
}

fn freedom(instr: &Instr) -> Freedom {
    match instr.op.form() {
        Form::Branch(_) => Freedom::Exit,
        Form::Flow if instr.is("end") => Freedom::Exit,
        _ if indexes(instr) || instr.flags.has(Flags::HELPERS) => Freedom::Local,
        Form::Move(..) | Form::Alu(_) | Form::Three { .. } | Form::Shift | Form::Dot | Form::Special => {
            let shares = instr.dst.is_some_and(Operand::is_shared) && !instr.is_scalar();
            match instr.dst.is_some_and(holds_value) {
                true => Freedom::Speculative,
                false if shares => Freedom::Local,
                false => Freedom::Equivalent,
            }
        }
        Form::Texture(..) | Form::LoadUniform => Freedom::Equivalent,
        _ => Freedom::Local,
    }
}

impl Node {
    /// The start of a block.
    pub fn label(home: usize) -> Self {
        let (results, operands, footprint, timing) = Default::default();
        Self { instr: Instr::nop(), freedom: Freedom::Label, home, footprint, timing, kept: 0, results, operands }
    }

    /// An instruction of a block, with no values yet.
    pub fn new(instr: Instr, home: usize, dispatch: Dispatch) -> Self {
        let latencies = (instr.ss_latency(), instr.sy_latency(dispatch != Dispatch::Vertex));
        let answer = match latencies {
            _ if instr.op.form() == Form::Barrier => Answer::Barrier,
            _ if instr.is_scalar() && instr.dst.is_some_and(Operand::is_shared) => Answer::Scalar,
            (None, Some(_)) => Answer::Late,
            (None, None) if !markers::uses_memory(&instr) => Answer::InTime,
            _ => Answer::Soon,
        };
        let latencies = (latencies.0.unwrap_or(0) as u8, latencies.1.unwrap_or(0) as u8);
        let timing = Timing {
            fills: instr.fills_delay(),
            scalar: instr.is_scalar(),
            uses_memory: markers::uses_memory(&instr),
            marks: is_marker(&instr),
            answer,
            latencies,
            ..Timing::default()
        };
        let index = (indexes(&instr), instr.op.destroys_index());
        let footprint = Footprint { resources: resources(&instr), index, ..Footprint::default() };
        let mut node = Self { freedom: freedom(&instr), instr, footprint, timing, ..Self::label(home) };
        node.refresh();
        node
    }

    /// Brings the masks up to date with the instruction's registers.
    pub fn refresh(&mut self) {
        let (instr, timing) = (&self.instr, &mut self.timing);
        (timing.reads, timing.writes) = (mask(instr.reads()), mask(instr.writes()));
        (self.footprint.reads, self.footprint.writes) = (timing.reads | self.kept, timing.writes);
        timing.delays.clear();
        for (index, src) in instr.reads().enumerate() {
            let delay = delay_between(src, instr, index) as u8;
            let step = if src.half || !src.is_gpr() { 1 } else { 2 };
            timing.delays.extend(units(src).step_by(step).map(|unit| (unit as u16, delay)));
        }
        let timed = instr.dst.filter(|_| timing.fills && timing.answer == Answer::InTime);
        timing.result = timed.and_then(|dst| units(dst).next()).map(|unit| unit as u16);
        let aliases = alias::estimate(instr) as u8;
        timing.cycles = if is_idle(instr) { 0 } else { instr.cycles() as u8 + aliases };
        timing.takes_ss = instr.takes_ss() || aliases > 0;
    }
}
