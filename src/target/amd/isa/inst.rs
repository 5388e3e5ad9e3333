//! Instructions on physical registers.
//!
//! Each format keeps its sources in a fixed order, with [`Operand::Off`] for one that is absent:
//!
//! | Format | Sources |
//! |---|---|
//! | ALU | as in assembly, with VCC and a tied addend written out |
//! | SMEM | base, offset |
//! | DS | address, data, data |
//! | MUBUF, MTBUF | address, descriptor, scalar offset, data |
//! | global, scratch | address, scalar base, data |
//! | MIMG | descriptor, sampler, data, then one address range or one register an address |

use std::ops::Range;

use smallvec::SmallVec;

use super::table::spelled;
use super::{Chip, Class, Format, Opcode, Trait, Type, op};

/// Consecutive registers, numbered as in a source field: SGPRs from 0 and VGPRs from 256.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Reg {
    /// The first register.
    pub index: u16,
    /// How many there are.
    pub size: u8,
}

impl Reg {
    /// The low half of VCC.
    pub const VCC: u16 = 106;
    /// m0.
    pub const M0: u16 = 124;
    /// GFX10's register that reads zero and discards writes.
    pub const NULL: u16 = 125;
    /// The low half of exec.
    pub const EXEC: u16 = 126;
    /// The scalar condition code.
    pub const SCC: u16 = 253;
    /// v0.
    pub const V0: u16 = 256;
    /// One more than the highest number.
    pub const COUNT: usize = 512;

    /// `size` registers from `index`.
    pub const fn new(index: u16, size: u8) -> Self {
        Self { index, size }
    }

    /// Whether these are VGPRs.
    pub fn is_vector(self) -> bool {
        self.index >= Self::V0
    }

    /// The numbers of the registers.
    pub fn range(self) -> Range<usize> {
        usize::from(self.index)..usize::from(self.index) + usize::from(self.size)
    }

    /// One register of these.
    pub fn part(self, at: u8) -> Self {
        Self::new(self.index + u16::from(at), 1)
    }

    /// Whether the two have a register in common.
    pub fn overlaps(self, other: Self) -> bool {
        self.range().start < other.range().end && other.range().start < self.range().end
    }
}

/// A source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// Registers.
    Reg(Reg),
    /// An inline constant, by its code.
    Inline(u8),
    /// The word after the instruction.
    Literal(u32),
    /// Nothing.
    Off,
}

/// The floats that have a code, from 240 up. The last is 1/(2π).
pub(super) const INLINE_FLOATS: [f64; 9] = [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0, 0.159_154_943_091_895_32];

impl Operand {
    /// The constant 0.
    pub const ZERO: Self = Self::Inline(128);

    /// A 32-bit constant.
    pub fn word(bits: u32) -> Self {
        Self::inline(bits.into(), Type::I32).unwrap_or(Self::Literal(bits))
    }

    /// The inline constant that a source of this type reads as `bits`.
    pub fn inline(bits: u64, ty: Type) -> Option<Self> {
        let (integer, float): (i64, fn(f64) -> u64) = match ty {
            Type::I16 => ((bits as i16).into(), |_| u64::MAX),
            Type::F16 => ((bits as i16).into(), |value| half::f16::from_f64(value).to_bits().into()),
            Type::I16x2 => ((bits as i32).into(), |_| u64::MAX),
            Type::F16x2 => ((bits as i32).into(), |value| half::f16::from_f64(value).to_bits().into()),
            Type::I64 | Type::F64 => (bits as i64, f64::to_bits),
            _ => ((bits as i32).into(), |value| (value as f32).to_bits().into()),
        };
        let code = match integer {
            0..=64 => 128 + integer,
            -16..0 => 192 - integer,
            _ => 240 + INLINE_FLOATS.iter().position(|&value| float(value) == bits)? as i64,
        };
        Some(Self::Inline(code as u8))
    }

    /// What a 32-bit source reads, if this is a constant.
    pub fn value(self) -> Option<u32> {
        match self {
            Self::Inline(code @ ..=192) => Some(u32::from(code) - 128),
            Self::Inline(code @ ..240) => Some((192 - i32::from(code)) as u32),
            Self::Inline(code) => Some((INLINE_FLOATS[usize::from(code) - 240] as f32).to_bits()),
            Self::Literal(bits) => Some(bits),
            _ => None,
        }
    }

    /// The registers, if it names any.
    pub fn reg(self) -> Option<Reg> {
        if let Self::Reg(reg) = self { Some(reg) } else { None }
    }

    /// Whether it names VGPRs.
    pub fn is_vector(self) -> bool {
        self.reg().is_some_and(Reg::is_vector)
    }

    /// Whether it is a literal.
    pub fn is_literal(self) -> bool {
        matches!(self, Self::Literal(_))
    }
}

impl From<Reg> for Operand {
    fn from(reg: Reg) -> Self {
        Self::Reg(reg)
    }
}

spelled! {
    /// A field of an instruction that is no operand. Those about sources have one bit a source.
    Mod {
        /// The immediate of SOPK and SOPP, a branch's target block, or the vertex that `v_interp_mov_f32` reads.
        Imm = "imm",
        Neg = "neg",
        /// Also `neg_hi` of packed arithmetic.
        Abs = "abs",
        OpSel = "op_sel", OpSelHi = "op_sel_hi", Clamp = "clamp", Omod = "omod",
        Sel0 = "src0_sel", Sel1 = "src1_sel", DstSel = "dst_sel", DstUnused = "dst_unused", Sext = "sext",
        /// The DPP16 control, or DPP8's eight lane numbers.
        Dpp = "dpp",
        RowMask = "row_mask", BankMask = "bank_mask", BoundCtrl = "bound_ctrl", FetchInactive = "fi",
        Offset = "offset", Offset1 = "offset1", Glc = "glc", Slc = "slc", Dlc = "dlc", Offen = "offen", Idxen = "idxen",
        DataFormat = "format", Dmask = "dmask", Dim = "dim", Unorm = "unorm", Array = "da", A16 = "a16", D16 = "d16",
        Tfe = "tfe", Attr = "attr", Chan = "chan", High = "high",
        Target = "target", Enable = "enable", Done = "done", Compr = "compr", Vm = "vm",
        /// The literal is an offset into the constant data, to be made relative to this instruction.
        ConstantData = "constant_data",
        /// Only one instruction reads the result.
        SingleUse = "single_use",
        /// This move to exec ends whole-quad mode.
        EndsQuads = "ends_quads",
    }
}

/// Values of SDWA's selectors. Those below 4 pick a byte.
pub mod sel {
    /// The low half; the high half follows.
    pub const WORD0: u32 = 4;
    /// The whole register.
    pub const DWORD: u32 = 6;
    /// The `dst_unused` that keeps the rest of the result's register.
    pub const PRESERVE: u32 = 2;
}

/// Which of an opcode's encodings an instruction uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Encoding {
    /// The opcode's own format.
    Native,
    /// VOP1, VOP2 or VOPC widened to VOP3.
    Vop3,
    /// With sub-dword selectors.
    Sdwa,
    /// The first source comes from another lane of its row.
    Dpp16,
    /// The first source comes from any lane of its group of eight.
    Dpp8,
}

/// One instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Inst {
    /// What it does.
    pub op: Opcode,
    /// How it is encoded.
    pub encoding: Encoding,
    /// The results that it names.
    pub defs: SmallVec<[Reg; 2]>,
    /// The sources that it names.
    pub srcs: SmallVec<[Operand; 4]>,
    /// Sorted, and without zeros.
    mods: SmallVec<[(Mod, u32); 3]>,
}

impl Inst {
    /// An instruction in its own format, with no modifiers.
    pub fn new(op: Opcode, defs: &[Reg], srcs: &[Operand]) -> Self {
        Self { op, encoding: Encoding::Native, defs: defs.into(), srcs: srcs.into(), mods: SmallVec::new() }
    }

    /// An instruction with nothing but an immediate.
    pub fn immediate(op: Opcode, imm: u32) -> Self {
        Self::new(op, &[], &[]).with(Mod::Imm, imm)
    }

    /// A modifier's value.
    pub fn get(&self, which: Mod) -> u32 {
        self.mods.iter().find(|(field, _)| *field == which).map_or(0, |&(_, value)| value)
    }

    /// Whether a modifier is not zero.
    pub fn is(&self, which: Mod) -> bool {
        self.get(which) != 0
    }

    /// One bit of a modifier.
    pub fn bit(&self, which: Mod, at: usize) -> bool {
        self.get(which) >> at & 1 != 0
    }

    /// Sets a modifier.
    pub fn set(&mut self, which: Mod, value: u32) {
        self.mods.retain(|(field, _)| *field != which);
        if value != 0 {
            self.mods.insert(self.mods.partition_point(|(field, _)| *field < which), (which, value));
        }
    }

    /// Sets one bit of a modifier.
    pub fn set_bit(&mut self, which: Mod, at: usize, on: bool) {
        self.set(which, self.get(which) & !(1 << at) | u32::from(on) << at);
    }

    /// The instruction with a modifier set.
    pub fn with(mut self, which: Mod, value: u32) -> Self {
        self.set(which, value);
        self
    }

    /// The instruction in another encoding.
    pub fn encoded(mut self, encoding: Encoding) -> Self {
        self.encoding = encoding;
        self
    }

    /// The modifiers that are set.
    pub fn mods(&self) -> impl Iterator<Item = (Mod, u32)> {
        self.mods.iter().copied()
    }

    /// The timing class.
    pub fn class(&self) -> Class {
        self.op.class()
    }

    /// The literal, if there is one.
    pub fn literal(&self) -> Option<u32> {
        self.srcs.iter().find(|src| src.is_literal()).and_then(|src| src.value())
    }

    /// Whether the first source comes from another lane.
    pub fn is_dpp(&self) -> bool {
        matches!(self.encoding, Encoding::Dpp16 | Encoding::Dpp8)
    }

    /// The block that a branch goes to.
    pub fn target(&self) -> Option<usize> {
        (self.class() == Class::Branch).then(|| self.get(Mod::Imm) as usize)
    }

    /// The words that an image instruction spends on scattered addresses.
    pub fn nsa_words(&self, chip: Chip) -> usize {
        if self.op.format(chip.generation) == Some(Format::Mimg) { (self.srcs.len() - 4).div_ceil(4) } else { 0 }
    }

    /// The length in 32-bit words.
    pub fn words(&self, chip: Chip) -> usize {
        use Format::*;
        let short = matches!(
            self.op.format(chip.generation),
            Some(Sop1 | Sop2 | Sopk | Sopc | Sopp | Vop1 | Vop2 | Vopc | Vintrp)
        );
        let base = if short && self.encoding == Encoding::Native { 1 } else { 2 };
        base + usize::from(self.literal().is_some()) + self.nsa_words(chip)
    }

    /// The same instruction with its first two sources exchanged.
    pub fn commuted(&self) -> Option<Self> {
        let mut swapped = Self { op: self.op.commuted().filter(|_| !self.is_dpp())?, ..self.clone() };
        swapped.srcs.swap(0, 1);
        for which in [Mod::Neg, Mod::Abs, Mod::OpSel, Mod::OpSelHi, Mod::Sext] {
            swapped.set_bit(which, 0, self.bit(which, 1));
            swapped.set_bit(which, 1, self.bit(which, 0));
        }
        Some(swapped.with(Mod::Sel0, self.get(Mod::Sel1)).with(Mod::Sel1, self.get(Mod::Sel0)))
    }

    /// Whether some bits of the result's register keep their value in an active lane.
    pub fn merges(&self) -> bool {
        let masked = self.encoding == Encoding::Dpp16
            && (self.get(Mod::RowMask) & self.get(Mod::BankMask) != 15 || !self.is(Mod::BoundCtrl));
        masked
            || self.op.has(Trait::Accumulates)
            || self.get(Mod::DstUnused) == sel::PRESERVE
            || self.op.info().results.first().is_some_and(|ty| ty.is_half())
    }

    /// Every register read, named or not, but for what [`merges`](Self::merges) keeps.
    pub fn reads(&self, chip: Chip) -> impl Iterator<Item = Reg> {
        let implied = [
            (self.op.has(Trait::ReadsScc), Reg::new(Reg::SCC, 1)),
            (self.op.has(Trait::ReadsVcc), chip.vcc()),
            (self.op.has(Trait::ReadsM0), Reg::new(Reg::M0, 1)),
            (self.op.has(Trait::ReadsExec) || self.class().is_vector(), chip.exec()),
        ];
        self.srcs
            .iter()
            .filter_map(|src| src.reg())
            .chain(implied.into_iter().filter_map(|(on, reg)| on.then_some(reg)))
    }

    /// Every register written, named or not.
    pub fn writes(&self, chip: Chip) -> impl Iterator<Item = Reg> {
        let implied = [
            self.op.has(Trait::SetsScc).then_some(Reg::new(Reg::SCC, 1)),
            self.op.has(Trait::SetsExec).then_some(chip.exec()),
            if self.op == op!("v_swap_b32") { self.srcs[0].reg() } else { None },
        ];
        self.defs.iter().copied().chain(implied.into_iter().flatten())
    }

    /// Whether it reads any of these registers.
    pub fn reads_reg(&self, chip: Chip, reg: Reg) -> bool {
        self.reads(chip).any(|read| read.overlaps(reg))
            || self.merges() && self.defs.iter().any(|def| def.overlaps(reg))
    }

    /// Whether it writes any of these registers.
    pub fn writes_reg(&self, chip: Chip, reg: Reg) -> bool {
        self.writes(chip).any(|written| written.overlaps(reg))
    }
}

/// Instructions that run in order. Only the last may branch.
pub type Block = Vec<Inst>;

/// A whole shader. A block runs on into the next unless it ends in `s_branch` or `s_endpgm`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program {
    /// What it is for.
    pub chip: Chip,
    /// The code, in the order of memory.
    pub blocks: Vec<Block>,
    /// What follows the code.
    pub constant_data: Vec<u8>,
}

impl Program {
    /// The blocks that may run right after this one.
    pub fn successors(&self, block: usize) -> impl Iterator<Item = usize> + use<> {
        let last = self.blocks[block].last();
        let stops = last.is_some_and(|inst| inst.op == op!("s_branch") || inst.op == op!("s_endpgm"));
        let next = (!stops && block + 1 < self.blocks.len()).then_some(block + 1);
        next.into_iter().chain(last.and_then(Inst::target))
    }

    /// For each block, those that may run right before it.
    pub fn predecessors(&self) -> Vec<Vec<usize>> {
        let mut predecessors = vec![vec![]; self.blocks.len()];
        for block in 0..self.blocks.len() {
            self.successors(block).for_each(|next| predecessors[next].push(block));
        }
        predecessors
    }

    /// The blocks of each loop, outer loops first.
    pub fn loops(&self) -> Vec<Range<usize>> {
        let mut ends = vec![0; self.blocks.len()];
        for block in 0..self.blocks.len() {
            self.successors(block).filter(|&next| next <= block).for_each(|header| ends[header] = block + 1);
        }
        // An inner loop's exit may be the only way back to the outer loop's head.
        for header in (0..ends.len()).rev() {
            ends[header] = ends[header..ends[header].max(header)].iter().copied().max().unwrap_or(0);
        }
        ends.into_iter().enumerate().filter(|&(_, end)| end > 0).map(|(header, end)| header..end).collect()
    }

    /// Every instruction, in the order of memory.
    pub fn insts(&self) -> impl Iterator<Item = &Inst> {
        self.blocks.iter().flatten()
    }

    /// The word at which each block starts, and then the length of the code.
    pub fn offsets(&self) -> Vec<usize> {
        let mut offsets = vec![0];
        for block in &self.blocks {
            offsets.push(offsets[offsets.len() - 1] + block.iter().map(|inst| inst.words(self.chip)).sum::<usize>());
        }
        offsets
    }

    /// One more than the highest VGPR needed. GFX9 skips a gather of halves unless four follow from its destination.
    pub fn vgprs(&self) -> u32 {
        let overruns = |inst: &&Inst| !self.chip.is_gfx10() && inst.is(Mod::D16) && inst.op.has_part("gather4");
        let ends = self.insts().filter(overruns).map(|inst| u32::from(inst.defs[0].index - Reg::V0) + 4);
        ends.fold(self.highest(Reg::V0..Reg::COUNT as u16), u32::max)
    }

    /// One more than the highest ordinary SGPR named.
    pub fn sgprs(&self) -> u32 {
        self.highest(0..self.chip.generation.pick(102, Reg::VCC))
    }

    fn highest(&self, file: Range<u16>) -> u32 {
        let named =
            self.insts().flat_map(|inst| inst.srcs.iter().filter_map(|src| src.reg()).chain(inst.defs.iter().copied()));
        let ends =
            named.filter(|reg| file.contains(&reg.index)).map(|reg| reg.range().end as u32 - u32::from(file.start));
        ends.max().unwrap_or(0)
    }
}
