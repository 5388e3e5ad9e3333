//! How AMD instructions are held in the shared machine IR.
//!
//! An instruction's encoding and modifiers, its *shape*, are packed into `data`. Its operands are those of the physical
//! instruction, with a group for each range of registers; after them come SCC and whatever the result merges into.

use super::files::class;
use super::isa::{self, Chip, Encoding, Mod, Trait, op, spelled};
use crate::mir::{self, Effects, Function, Mods, Role, Source, Tie};

/// What orders instructions, a bit each.
pub mod resource {
    /// Which lanes are alive. Discards write it; memory and cross-lane operations read it.
    pub const LANES: u32 = 1;
    /// That exec is not widened to the whole wave. Every vector instruction reads it.
    pub const WAVE: u32 = 2;
    /// The register m0.
    pub const M0: u32 = 4;
    /// Shared memory.
    pub const LDS: u32 = 8;
    /// Buffers, images and global memory.
    pub const MEMORY: u32 = 16;
    /// Each lane's own memory.
    pub const SCRATCH: u32 = 32;
    /// Exports and messages, which keep their order.
    pub const EXPORTS: u32 = 64;
    /// Read by what needs helper lanes.
    pub const HELPERS: u32 = 128;
    /// Read by what needs none, but sees them where they are.
    pub const SEES_HELPERS: u32 = 256;
    /// The last address that `s_getpc_b64` gave.
    pub const PC: u32 = 512;
    /// The VGPRs that the halves of a wave share.
    pub const SHARED: u32 = 1024;
    /// Read by a load whose result no helper lane needs.
    pub const SKIPS_HELPERS: u32 = 2048;
    /// What an operation across the active lanes reads.
    pub const SUBGROUP: u32 = LANES | SEES_HELPERS;
    /// What an operation across a quad reads.
    pub const QUAD: u32 = LANES | HELPERS;
}

spelled! {
    /// An instruction that is expanded after allocation. Those that change exec clobber SCC, their first result.
    Pseudo {
        /// Ends a block before a divergent branch. Reads the condition; saves exec in a second result, or reads it
        /// from a second operand. `data[0]` is 1 if the condition is negated, here and in the next two.
        If = "if",
        /// Ends a block before a uniform branch on SCC.
        Jump = "jump",
        /// Removes lanes. Reads the condition, and updates the masks that follow it. The second result is a temporary.
        /// `data[1]` is 1 if the lanes go on as helpers, and `data[2]` if the last mask holds the live lanes.
        Discard = "discard",
        /// Turns to the other side, given the saved mask.
        Else = "else",
        /// Takes the active lanes out of its masks, and leaves or repeats the loop.
        Leave = "leave",
        /// Finds the helper lanes, given the live ones where they differ from exec.
        IsHelper = "is_helper",
        /// A change of width that leaves the bits alone. It is never emitted.
        Same = "same",
        /// A uniform boolean as the integer 0 or 1. It is never emitted.
        AsInteger = "as_integer",
    }
}

const FIRST_PSEUDO: u16 = 0x800;

impl Pseudo {
    /// Its number among the opcodes.
    pub fn opcode(self) -> mir::Opcode {
        mir::Opcode(FIRST_PSEUDO + self as u16)
    }

    /// The pseudo-instruction that an opcode stands for.
    pub fn of(opcode: mir::Opcode) -> Option<Self> {
        Self::ALL.get(usize::from(opcode.0.checked_sub(FIRST_PSEUDO)?)).copied()
    }

    /// The instruction, with SCC clobbered.
    pub fn inst(self, function: &mut Function, operands: &[Source]) -> mir::Inst {
        mir::Inst::new(self.opcode(), &[function.reg(class::SCC, Role::Value)], operands.iter().copied())
    }
}

/// The table's opcode of an instruction, unless it is a copy or a pseudo-instruction.
pub fn opcode(inst: &mir::Inst) -> Option<isa::Opcode> {
    (inst.op.0 < FIRST_PSEUDO).then_some(isa::Opcode(inst.op.0))
}

/// The first of the two VGPRs that the halves of a wave share, in a [`token`].
pub const SHARED_VGPR: u16 = 512;

/// A register that the allocator does not manage.
pub fn token(reg: isa::Reg) -> Source {
    Source::Token(u32::from(reg.index) | u32::from(reg.size) << 16)
}

/// The register that a [`token`] names.
pub fn untoken(token: u32) -> isa::Reg {
    isa::Reg::new(token as u16, (token >> 16) as u8)
}

/// The lane-mask form of a 64-bit scalar opcode.
pub fn for_masks(op: isa::Opcode, chip: Chip) -> isa::Opcode {
    if chip.wave_size == 64 { op } else { isa::Opcode::named(&op.name().replace("64", "32")).unwrap_or(op) }
}

/// An instruction with no operands yet.
pub fn shape(op: isa::Opcode) -> isa::Inst {
    isa::Inst::new(op, &[], &[])
}

const ENCODINGS: [Encoding; 5] = [Encoding::Native, Encoding::Vop3, Encoding::Sdwa, Encoding::Dpp16, Encoding::Dpp8];
/// The widths in which a modifier's value may be packed.
const WIDTHS: [u32; 4] = [1, 4, 12, 32];

/// Gives an instruction the opcode, encoding and modifiers of `shape`.
pub fn reshape(inst: &mut mir::Inst, shape: &isa::Inst) {
    let (mut bits, mut at) = (shape.encoding as u128, 3);
    for (which, value) in shape.mods() {
        let size = WIDTHS.iter().position(|&width| u64::from(value) >> width == 0).unwrap_or(3);
        assert!(at + 8 + WIDTHS[size] <= 128, "no instruction has so many modifiers");
        bits |= ((which as u128 + 1) | (size as u128) << 6 | u128::from(value) << 8) << at;
        at += 8 + WIDTHS[size];
    }
    inst.op = mir::Opcode(shape.op.0);
    inst.data = [0, 32, 64, 96].map(|at| (bits >> at) as u32);
}

/// The encoding of an instruction of the table.
pub fn encoding(inst: &mir::Inst) -> Encoding {
    ENCODINGS[inst.data[0] as usize & 7]
}

/// The opcode, encoding and modifiers of an instruction of the table.
pub fn shape_of(inst: &mir::Inst) -> Option<isa::Inst> {
    let mut bits = inst.data.iter().rev().fold(0, |bits: u128, &word| bits << 32 | u128::from(word));
    let mut shape = shape(opcode(inst)?).encoded(encoding(inst));
    bits >>= 3;
    while bits != 0 {
        let width = WIDTHS[bits as usize >> 6 & 3];
        shape.set(Mod::ALL[(bits as usize & 63) - 1], (bits >> 8 & ((1 << width) - 1)) as u32);
        bits >>= 8 + width;
    }
    Some(shape)
}

/// An instruction of the table, with what its row implies: a clobbered SCC, and its order against changes of exec and m0.
pub fn build(function: &mut Function, shape: &isa::Inst, results: &[mir::Reg], operands: &[Source]) -> mir::Inst {
    let mut inst = mir::Inst::new(mir::Opcode::COPY, results, operands.iter().copied());
    reshape(&mut inst, shape);
    if shape.op.has(Trait::SetsScc) && !results.iter().any(|&reg| function.regs[reg].class == class::SCC) {
        inst.results.push(function.reg(class::SCC, Role::Value));
    }
    let reads_exec =
        operands.iter().any(|&source| matches!(source, Source::Token(bits) if untoken(bits).index == isa::Reg::EXEC));
    if shape.class().is_vector() || reads_exec {
        inst.effects.reads |= resource::WAVE;
    }
    if shape.op.has(Trait::ReadsM0) {
        inst.effects.reads |= resource::M0;
    }
    inst
}

/// An instruction whose result is a register that the allocator does not manage.
pub fn build_into(function: &mut Function, shape: &isa::Inst, result: isa::Reg, operands: &[Source]) -> mir::Inst {
    let Source::Token(bits) = token(result) else { unreachable!("a token is one") };
    mir::Inst { mods: Mods(bits), ..build(function, shape, &[], operands) }
}

/// A move to exec.
pub fn set_exec(function: &mut Function, chip: Chip, lanes: Source) -> mir::Inst {
    build_into(function, &shape(for_masks(op!("s_mov_b64"), chip)), chip.exec(), &[lanes])
}

/// A move to m0, in order with what reads that.
pub fn set_m0(function: &mut Function, value: Source) -> mir::Inst {
    build_into(function, &shape(op!("s_mov_b32")), isa::Reg::new(isa::Reg::M0, 1), &[value]).touching(0, resource::M0)
}

/// Small changes to an instruction under construction.
pub trait Amend: Sized {
    /// Its first result shares the register of an operand.
    fn tied(self, operand: usize) -> Self;
    /// It also reads and writes these resources.
    fn touching(self, reads: u32, writes: u32) -> Self;
}

impl Amend for mir::Inst {
    fn tied(mut self, operand: usize) -> Self {
        self.ties.push(Tie { result: 0, operand: operand as u8, loose: false });
        self
    }

    fn touching(self, reads: u32, writes: u32) -> Self {
        Self { effects: Effects { reads: self.effects.reads | reads, writes: self.effects.writes | writes }, ..self }
    }
}
