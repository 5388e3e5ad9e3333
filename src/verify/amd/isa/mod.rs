//! The instruction set as the emulator reads it: bytes in, instructions with explicit operands out.
//!
//! Decoding settles all that the bytes alone can settle. Encodings that differ only in form (VOP2, VOP3, SDWA,
//! op_sel) become one [`Vector`], and a form that hardware does not run is an error here, reached or not.

mod decode;
mod memory;
mod memory_table;
mod scalar;
mod scalar_table;
mod vector;
mod vector_table;

pub use decode::{Program, clause_kind, decode, decode_one};
pub use memory::*;
pub use scalar::*;
pub use vector::*;

/// The number of `vcc_lo` in the scalar operand encoding.
pub const VCC: u8 = 106;
/// The number of `m0`.
pub const M0: u8 = 124;
/// The number of GFX10's `null`, which reads as zero and drops what is written.
pub const NULL: u8 = 125;
/// The number of `exec_lo`.
pub const EXEC: u8 = 126;
/// The number of `flat_scratch_lo` on GFX9.
pub const FLAT_SCRATCH: u8 = 102;

/// Where an operand comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// An SGPR or a named scalar register.
    Scalar(u8),
    /// A VGPR.
    Vector(u8),
    /// An inline constant or a literal, already widened for the operand's type.
    Constant(u64),
    /// The scalar condition code.
    Scc,
    /// Whether the lane mask in this register is zero: `vccz` or `execz`.
    IsZero(u8),
}

/// How an instruction reads an operand or forms a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    /// A 16-bit float.
    F16,
    /// A 32-bit float.
    F32,
    /// A 64-bit float.
    F64,
    /// A signed 16-bit integer.
    I16,
    /// A signed 32-bit integer.
    I32,
    /// A signed 64-bit integer.
    I64,
    /// 16 plain bits.
    U16,
    /// 32 plain bits.
    U32,
    /// 64 plain bits.
    U64,
}

impl Type {
    /// Its width.
    pub fn bits(self) -> u8 {
        match self {
            Self::F16 | Self::I16 | Self::U16 => 16,
            Self::F32 | Self::I32 | Self::U32 => 32,
            Self::F64 | Self::I64 | Self::U64 => 64,
        }
    }

    /// How many registers hold it.
    pub fn dwords(self) -> u8 {
        self.bits().div_ceil(32)
    }

    /// Whether it is a float.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    /// Whether it is a signed integer.
    pub fn is_signed(self) -> bool {
        matches!(self, Self::I16 | Self::I32 | Self::I64)
    }
}

/// The layout of an instruction's first words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[allow(missing_docs)] // The names are the ISA manual's.
pub enum Encoding {
    Sop1,
    Sop2,
    Sopk,
    Sopc,
    Sopp,
    Smem,
    Vop1,
    Vop2,
    Vopc,
    Vop3,
    Vop3p,
    Vintrp,
    Ds,
    Mubuf,
    Mtbuf,
    Mimg,
    Flat,
    Exp,
}

/// What an instruction does.
#[derive(Clone, Debug, PartialEq)]
pub enum Body {
    /// Scalar arithmetic.
    Scalar(Scalar),
    /// A branch, a wait or a change of mode.
    Control(Control),
    /// A scalar load.
    ScalarLoad(ScalarLoad),
    /// Vector arithmetic, interpolation included.
    Vector(Vector),
    /// An access to LDS, or a move through its crossbar.
    Lds(Lds),
    /// An access through a buffer descriptor.
    Buffer(Buffer),
    /// A global, scratch or flat access.
    Flat(Flat),
    /// An access through an image descriptor.
    Image(Image),
    /// An export.
    Export(Export),
}

/// A run of bits in an instruction, counted from bit 0 of its first word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    /// Its lowest bit.
    pub at: u8,
    /// Its width.
    pub bits: u8,
}

/// A field that names a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegisterField {
    /// Where it lies.
    pub field: Field,
    /// The first register that it names.
    pub register: Source,
    /// How many registers it names.
    pub count: u8,
}

/// One decoded instruction.
#[derive(Clone, Debug, PartialEq)]
pub struct Instruction {
    /// Its first byte in the binary.
    pub offset: u32,
    /// Its length in bytes.
    pub size: u32,
    /// Its mnemonic, without an encoding suffix.
    pub name: String,
    /// Its layout.
    pub encoding: Encoding,
    /// The optional features of the encoding that it uses, such as `sdwa`, `clamp` or `nsa`.
    pub features: Vec<&'static str>,
    /// Where its opcode lies.
    pub opcode: Field,
    /// Where it names registers.
    pub registers: Vec<RegisterField>,
    /// The bits that are set in order to negate an operand.
    pub negations: Vec<u8>,
    /// What it does.
    pub body: Body,
}

/// One opcode: its name, its number on GFX9 and on GFX10.3, and its meaning.
struct Row<T>(&'static str, u16, u16, T);

/// The number of an opcode that a generation lacks.
const NO: u16 = u16::MAX;
