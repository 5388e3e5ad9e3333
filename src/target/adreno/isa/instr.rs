//! An instruction on physical registers.
//!
//! Sources come in the order of the opcode's [`Form`]. Any that follow are read without being named in the
//! encoding: an address register, the outputs at `end`, the old value of a partly written result.

use std::ops::{BitOr, BitOrAssign};

use smallvec::SmallVec;

use super::{Form, Opcode, Type};

/// Register numbers: four to a named register, as in the encoding.
pub mod reg {
    /// `r48.x`, the first register that a whole wave shares.
    pub const SHARED: u32 = 192;
    /// One past the last shared register.
    pub const SHARED_END: u32 = 224;
    /// `a0.x`, the index of relative operands.
    pub const A0: u32 = 244;
    /// `a1.x`, which extends descriptor and const offsets.
    pub const A1: u32 = 245;
    /// `p0.x`, the first of four predicates.
    pub const P0: u32 = 248;
    /// `r63.x`, which discards what is written to it.
    pub const NONE: u32 = 252;
}

/// Where an operand is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum File {
    /// A register of any kind.
    Reg,
    /// The const file.
    Const,
    /// The instruction itself; the value is the operand's bits.
    Imm,
    /// The register at `a0.x` plus the value.
    RelativeReg,
    /// The const at `a0.x` plus the value.
    RelativeConst,
    /// A render target's component, for `alias.rt`.
    Target,
}

/// A source or a destination.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operand {
    /// Where it is.
    pub file: File,
    /// Its number there.
    pub value: u32,
    /// Which of the registers from that number on are touched, before any repeat. A relative register names its whole
    /// array here instead: see [`Self::in_array`].
    pub mask: u16,
    /// Whether it is 16 bits wide.
    pub half: bool,
    /// `(neg)`, or `!` on a predicate.
    pub neg: bool,
    /// `(abs)`.
    pub abs: bool,
    /// `(r)`: each repeat reads the next register.
    pub step: bool,
    /// `(last)`: the value is dead afterwards.
    pub last: bool,
    /// Whether this continues the vector of the source before it. Only texture sources do, until they are aliased.
    pub joined: bool,
}

impl Operand {
    /// A plain operand.
    pub fn new(file: File, value: u32, half: bool) -> Self {
        Self { file, value, mask: 1, half, neg: false, abs: false, step: false, last: false, joined: false }
    }

    /// A full register.
    pub fn full(number: u32) -> Self {
        Self::new(File::Reg, number, false)
    }

    /// A half register.
    pub fn half(number: u32) -> Self {
        Self::new(File::Reg, number, true)
    }

    /// A 32-bit immediate.
    pub fn imm(bits: u32) -> Self {
        Self::new(File::Imm, bits, false)
    }

    /// The vector of `count` registers that starts here.
    pub fn vector(self, count: u32) -> Self {
        Self { mask: ((1u32 << count.min(16)) - 1) as u16, ..self }
    }

    /// The register `a0.x` places after `number`, somewhere in `array`.
    pub fn in_array(number: u32, array: std::ops::Range<u32>) -> Self {
        Self { mask: (array.start << 8 | array.end) as u16, ..Self::new(File::RelativeReg, number, false) }
    }

    /// The full registers that a relative register may be.
    pub fn array(self) -> std::ops::Range<u32> {
        u32::from(self.mask >> 8)..u32::from(self.mask & 0xff)
    }

    /// The same with `(neg)` flipped.
    pub fn negated(self) -> Self {
        Self { neg: !self.neg, ..self }
    }

    /// The distance from its first register to past its last.
    pub fn span(self) -> u32 {
        u16::BITS - self.mask.leading_zeros()
    }

    /// Whether it is a register with a value for each lane.
    pub fn is_gpr(self) -> bool {
        self.file == File::Reg && self.value < reg::SHARED
    }

    /// Whether it is a register that the wave shares.
    pub fn is_shared(self) -> bool {
        self.file == File::Reg && (reg::SHARED..reg::SHARED_END).contains(&self.value)
    }

    /// Whether it is a predicate.
    pub fn is_predicate(self) -> bool {
        self.file == File::Reg && (reg::P0..reg::NONE).contains(&self.value)
    }

    /// Whether it is the register with this number.
    pub fn is(self, number: u32) -> bool {
        self.file == File::Reg && self.value == number
    }
}

/// The flags of an instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags(pub u16);

impl Flags {
    /// No flag.
    pub const NONE: Self = Self(0);
    /// Waits for the special function unit, local memory and shared registers.
    pub const SS: Self = Self(1);
    /// Waits for textures and memory.
    pub const SY: Self = Self(1 << 1);
    /// Lanes parked here run again.
    pub const JP: Self = Self(1 << 2);
    /// Ends helper lanes.
    pub const EQ: Self = Self(1 << 3);
    /// No later instruction uses local memory.
    pub const EOLM: Self = Self(1 << 4);
    /// No later instruction uses textures or memory.
    pub const EOGM: Self = Self(1 << 5);
    /// Releases varying storage; on an integer add, halves the sum.
    pub const EI: Self = Self(1 << 6);
    /// Saturates the result.
    pub const SAT: Self = Self(1 << 7);
    /// The last use of `a0.x`.
    pub const UL: Self = Self(1 << 8);
    /// Runs on the scalar unit: a write of `up0`, or `mova1.u`.
    pub const UNIFORM: Self = Self(1 << 9);
    /// Not encoded: lanes may disagree about this branch.
    pub const DIVERGENT: Self = Self(1 << 10);
    /// Not encoded: the result depends on helper lanes.
    pub const HELPERS: Self = Self(1 << 11);
    /// Not encoded: the load reads memory that the shader never writes.
    pub const REORDER: Self = Self(1 << 12);

    /// Not encoded: in the machine IR, the sources are 16 bits wide, also those that are no register.
    pub const HALF: Self = Self(1 << 13);
    /// Not encoded: the load or store is of a spill slot, which its offset alone names.
    pub const SPILL: Self = Self(1 << 14);
    /// Not encoded: the text spells out the registers that it writes, as `(xyz)`.
    pub const MASK: Self = Self(1 << 15);

    /// Whether any of `flags` is set.
    pub fn has(self, flags: Self) -> bool {
        self.0 & flags.0 != 0
    }

    /// These flags less `flags`.
    pub fn without(self, flags: Self) -> Self {
        Self(self.0 & !flags.0)
    }

    /// These flags if `condition` holds, and none otherwise.
    pub fn when(self, condition: bool) -> Self {
        if condition { self } else { Self::NONE }
    }
}

impl BitOr for Flags {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Flags {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

/// A range of bits in an instruction word, with a second range for its high part where it is split.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Field([(u32, u32); 2]);

impl Field {
    /// The `width` bits from bit `at`.
    pub const fn new(at: u32, width: u32) -> Self {
        Self([(at, width), (0, 0)])
    }

    /// How many bits it has.
    pub const fn width(self) -> u32 {
        self.0[0].1 + self.0[1].1
    }

    /// Its value in a word.
    pub fn get(self, word: u64) -> u32 {
        let [low, high] = self.0.map(|(at, width)| word >> at & ((1 << width) - 1));
        (low | high << self.0[0].1) as u32
    }

    /// Its value in a word, with the top bit as a sign.
    pub fn get_signed(self, word: u64) -> i32 {
        let spare = 32 - self.width();
        (self.get(word) << spare) as i32 >> spare
    }

    /// The word in which it holds the low bits of `value`.
    pub fn put(self, value: u32) -> u64 {
        let [(at, width), (high_at, high_width)] = self.0;
        let value = u64::from(value);
        (value & ((1 << width) - 1)) << at | (value >> width & ((1 << high_width) - 1)) << high_at
    }
}

/// The fields that are not operands, by the forms that have them.
pub mod field {
    use super::Field;

    /// Moves: 0 toward zero, 1 to even, 2 up, 3 down.
    pub const ROUND: Field = Field::new(55, 2);

    /// Textures: the result's type.
    pub const TEX_TYPE: Field = Field::new(44, 3);
    /// Textures: a minimum level follows in the second source; on `isam`, the opposite of `.1d`.
    pub const TEX_CLAMP: Field = Field::new(18, 1);
    /// Textures: three coordinates.
    pub const TEX_3D: Field = Field::new(48, 1);
    /// Textures: an array index.
    pub const TEX_ARRAY: Field = Field::new(49, 1);
    /// Textures: a depth reference; on `isam`, a vector load from a buffer.
    pub const TEX_SHADOW: Field = Field::new(50, 1);
    /// Textures: [`TEX_MODE`] says how descriptors are found.
    pub const TEX_HAS_MODE: Field = Field::new(51, 1);
    /// Textures: texel offsets lead the second source.
    pub const TEX_OFFSETS: Field = Field::new(52, 1);
    /// Textures: a projector; on `isam`, [`TEX_OFFSET`] is in use.
    pub const TEX_PROJECT: Field = Field::new(53, 1);
    /// `isam.v`: added to the coordinate.
    pub const TEX_OFFSET: Field = Field::new(9, 8);
    /// Textures: one of the `MODE_` values.
    pub const TEX_MODE: Field = Field::new(29, 3);
    /// Textures: the descriptor set.
    pub const TEX_SET: Field = Field([(47, 1), (19, 2)]);
    /// Textures: the sampler's index.
    pub const TEX_SAMPLER: Field = Field::new(21, 4);
    /// Textures: the texture's index under [`MODE_IMMEDIATE`].
    pub const TEX_TEXTURE: Field = Field::new(25, 4);
    /// Textures: the texture's index under [`MODE_IMMEDIATE_A1`].
    pub const TEX_FAR_TEXTURE: Field = Field::new(21, 8);
    /// Textures: the texture's index when there is no mode.
    pub const TEX_BOUND_TEXTURE: Field = Field::new(25, 7);
    /// Uniform indices in a register, and the sampler's set in `a1.x`.
    pub const MODE_UNIFORM_A1: u32 = 1;
    /// Divergent indices in a register.
    pub const MODE_DIVERGENT: u32 = 2;
    /// Divergent indices in a register, and the sampler's set in `a1.x`.
    pub const MODE_DIVERGENT_A1: u32 = 3;
    /// Uniform indices in a register.
    pub const MODE_UNIFORM: u32 = 5;
    /// Both indices in the instruction.
    pub const MODE_IMMEDIATE: u32 = 6;
    /// The texture's index in the instruction, and the sampler's index and set in `a1.x`.
    pub const MODE_IMMEDIATE_A1: u32 = 7;

    /// Memory: the data's type.
    pub const TYPE: Field = Field::new(49, 3);
    /// Plain loads and stores: the number of components. `ldg.k`: vec4s less one.
    pub const SIZE: Field = Field::new(24, 8);
    /// Plain loads: a signed byte offset.
    pub const LOAD_OFFSET: Field = Field::new(1, 13);
    /// Plain stores: a signed byte offset. `stsc`: the first const.
    pub const STORE_OFFSET: Field = Field([(32, 8), (9, 5)]);
    /// `ldg.a`: a byte offset.
    pub const LOAD_INDEXED_OFFSET: Field = Field::new(41, 8);
    /// `stg.a`: a byte offset.
    pub const STORE_INDEXED_OFFSET: Field = Field::new(14, 8);
    /// `stc` and `ldg.k`: the first const. `ldc.k`: vec4s less one.
    pub const CONST: Field = Field::new(32, 8);
    /// `stc` and `ldg.k`: `a1.x` is added to the first const.
    pub const CONST_A1: Field = Field::new(40, 1);
    /// `stsc`: the first push constant.
    pub const PUSH: Field = Field::new(1, 8);
    /// Descriptor instructions: the set.
    pub const SET: Field = Field::new(1, 3);
    /// Descriptor instructions: 0 for an immediate index, 1 for a uniform register, 2 for a divergent one.
    pub const INDEXING: Field = Field::new(6, 2);
    /// Descriptor instructions: the index is into a set.
    pub const BINDLESS: Field = Field::new(8, 1);
    /// Descriptor instructions: coordinates less one. `ldc`: the first component.
    pub const DIMENSIONS: Field = Field::new(9, 2);
    /// Descriptor instructions: data passes through the format. `ldc`: the result is shared.
    pub const TYPED: Field = Field::new(11, 1);
    /// Descriptor instructions: components less one.
    pub const COMPONENTS: Field = Field::new(12, 2);
    /// `ldib.b` and `stib.b`: [`IMAGE_OFFSET`] is in use.
    pub const HAS_OFFSET: Field = Field::new(23, 1);
    /// `ldib.b` and `stib.b`: added to the coordinate.
    pub const IMAGE_OFFSET: Field = Field([(54, 5), (4, 2)]);

    /// Barriers: `.w`, `.r`, `.l` and `.g`, from the low bit up.
    pub const SCOPES: Field = Field::new(51, 4);
    /// `alias`: the entries in its table, less one.
    pub const ALIAS_COUNT: Field = Field::new(40, 4);
    /// `alias`: an immediate is shown as an integer.
    pub const ALIAS_INTEGER: Field = Field::new(48, 1);
}

/// One machine instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Instr {
    /// What it does.
    pub op: Opcode,
    /// What it writes. For an instruction that fills consts this is the first of them, and is not encoded.
    pub dst: Option<Operand>,
    /// What it reads.
    pub srcs: SmallVec<[Operand; 3]>,
    /// Its flags.
    pub flags: Flags,
    /// How many more times it runs.
    pub repeat: u8,
    /// Idle cycles after it.
    pub nops: u8,
    /// Every [`field`], in place.
    pub fields: u64,
    /// Where it branches: a block's index, and a distance in instructions once the program is laid out.
    pub target: i32,
}

impl Instr {
    /// An instruction with no flag and no field.
    pub fn new(op: Opcode, dst: Option<Operand>, srcs: &[Operand]) -> Self {
        Self { op, dst, srcs: srcs.into(), flags: Flags::NONE, repeat: 0, nops: 0, fields: 0, target: 0 }
    }

    /// The opcode called `name`, with a destination.
    pub fn of(name: &str, dst: Operand, srcs: &[Operand]) -> Self {
        Self::new(Opcode::named(name), Some(dst), srcs)
    }

    /// The opcode called `name`, with no destination.
    pub fn effect(name: &str, srcs: &[Operand]) -> Self {
        Self::new(Opcode::named(name), None, srcs)
    }

    /// A copy of the bits of `src`.
    pub fn mov(dst: Operand, src: Operand) -> Self {
        Self::of(if dst.half { "mov.u16u16" } else { "mov.u32u32" }, dst, &[Operand { half: dst.half, ..src }])
    }

    /// One idle cycle.
    pub fn nop() -> Self {
        Self::effect("nop", &[])
    }

    /// The same with more flags.
    pub fn flagged(mut self, flags: Flags) -> Self {
        self.flags |= flags;
        self
    }

    /// The same with a field set.
    pub fn with(mut self, field: Field, value: u32) -> Self {
        self.fields = self.fields & !field.put(u32::MAX) | field.put(value);
        self
    }

    /// The value of a field.
    pub fn get(&self, field: Field) -> u32 {
        field.get(self.fields)
    }

    /// Whether a one-bit field is set.
    pub fn has(&self, field: Field) -> bool {
        self.get(field) != 0
    }

    /// Whether its opcode is called `name`.
    pub fn is(&self, name: &str) -> bool {
        self.op.name() == name
    }

    /// The type of the data that a texture or memory instruction moves.
    pub fn data_type(&self) -> Type {
        Type::from_code(self.get(if self.op.category() == 5 { field::TEX_TYPE } else { field::TYPE }))
    }

    /// How a texture instruction finds its descriptors, if they are not bound ones.
    pub fn descriptor_mode(&self) -> Option<u32> {
        self.has(field::TEX_HAS_MODE).then(|| self.get(field::TEX_MODE))
    }

    /// The cycles that it takes to issue.
    pub fn cycles(&self) -> u32 {
        let swap = matches!(self.op.form(), Form::Swap(_));
        1 + u32::from(self.repeat + self.nops) + u32::from(swap)
    }

    /// Whether it may go to [`Self::target`].
    pub fn is_branch(&self) -> bool {
        matches!(self.op.form(), Form::Branch(_))
    }

    /// Everything that it writes, over all its repeats.
    pub fn writes(&self) -> impl Iterator<Item = Operand> + use<> {
        let second = matches!(self.op.form(), Form::Swap(_)).then(|| self.srcs[2]);
        let first = self.dst.map(|dst| if self.repeat > 0 { dst.vector(1 + u32::from(self.repeat)) } else { dst });
        first.into_iter().chain(second)
    }

    /// Everything that it reads, over all its repeats.
    pub fn reads(&self) -> impl Iterator<Item = Operand> {
        let count = if matches!(self.op.form(), Form::Swap(_)) { 2 } else { self.srcs.len() };
        self.srcs[..count].iter().map(|&src| if src.step { src.vector(1 + u32::from(self.repeat)) } else { src })
    }
}
