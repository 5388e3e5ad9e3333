//! The GFX9 and GFX10.3 instruction sets: one table of opcodes and one of bit layouts, which together yield the
//! encoder, the decoder and the printer.

mod decode;
mod encode;
mod inst;
mod layout;
mod legal;
mod print;
mod table;

pub use decode::decode;
pub use encode::assemble;
pub use inst::{Block, Encoding, Inst, Mod, Operand, Program, Reg, sel};
pub use print::print;
pub use table::{Class, Format, Info, Opcode, Trait, Type};
pub(crate) use table::{op, spelled};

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

/// DPP16's controls, and the pattern of `ds_swizzle_b32`.
pub mod dpp {
    /// Each lane reads itself.
    pub const IDENTITY: u32 = quad([0, 1, 2, 3]);
    /// Each lane reads the one so many above it in its row; the count is added to this.
    pub const ROW_SHIFT_LEFT: u32 = 0x100;
    /// Each lane reads the one so many below it in its row.
    pub const ROW_SHIFT_RIGHT: u32 = 0x110;
    /// The same, wrapping around.
    pub const ROW_ROTATE_RIGHT: u32 = 0x120;
    /// GFX9: each lane reads the one below it in the wave.
    pub const WAVE_SHIFT_RIGHT: u32 = 0x138;
    /// Each row is reversed.
    pub const ROW_MIRROR: u32 = 0x140;
    /// Each half row is reversed.
    pub const ROW_HALF_MIRROR: u32 = 0x141;
    /// GFX9: each row reads the last lane of the row before.
    pub const ROW_BROADCAST_15: u32 = 0x142;
    /// GFX9: the upper half reads the last lane of the lower.
    pub const ROW_BROADCAST_31: u32 = 0x143;
    /// GFX10: each lane reads one lane of its row.
    pub const ROW_SHARE: u32 = 0x150;
    /// GFX10: each lane reads the one in its row whose number differs in these bits.
    pub const ROW_XOR: u32 = 0x160;

    /// The lanes of each quad read these lanes of it.
    pub const fn quad(lanes: [u32; 4]) -> u32 {
        lanes[0] | lanes[1] << 2 | lanes[2] << 4 | lanes[3] << 6
    }

    /// Within 32 lanes, each reads lane `((id & and) | or) ^ xor`.
    pub const fn swizzle(and: u32, or: u32, xor: u32) -> u32 {
        and | or << 5 | xor << 10
    }
}
