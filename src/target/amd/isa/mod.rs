//! The GFX9 and GFX10.3 instruction sets: one table of opcodes and one of bit layouts, which together yield the
//! encoder, the decoder and the printer.

mod decode;
mod encode;
mod inst;
mod layout;
mod print;
mod table;

pub use decode::decode;
pub use encode::assemble;
pub use inst::{Block, Encoding, Inst, Mod, Operand, Program, Reg, sel};
pub use print::print;
pub(crate) use table::op;
pub use table::{Class, Format, Info, Opcode, Trait, Type};

pub use crate::launch::amd::Generation;

impl Generation {
    /// Picks the first value on GFX9 and the second on GFX10.3.
    pub fn pick<T>(self, gfx9: T, gfx10: T) -> T {
        match self {
            Self::Gfx9 => gfx9,
            Self::Gfx10_3 => gfx10,
        }
    }
}

/// What the meaning of a binary depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chip {
    /// The instruction set.
    pub generation: Generation,
    /// Lanes in a wave: 32 or 64.
    pub wave_size: u32,
}

impl Chip {
    /// Registers in a lane mask.
    pub fn mask_size(self) -> u8 {
        (self.wave_size / 32) as u8
    }

    /// The mask of active lanes.
    pub fn exec(self) -> Reg {
        Reg::new(Reg::EXEC, self.mask_size())
    }

    /// The lane mask that the short encodings imply.
    pub fn vcc(self) -> Reg {
        Reg::new(Reg::VCC, self.mask_size())
    }

    /// Whether this is GFX10.3.
    pub fn is_gfx10(self) -> bool {
        self.generation == Generation::Gfx10_3
    }
}
