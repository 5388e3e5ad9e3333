//! Sets of registers, in 16-bit units so that half and full registers overlap as they do in hardware.

use std::ops::{BitOrAssign, Range};

use crate::target::adreno::isa::{File, Operand, reg};

/// How many units there are: those of the lanes' registers, the shared ones, then address and predicate registers.
pub const UNIT_COUNT: usize = 512;
const SHARED_UNITS: u32 = 2 * reg::SHARED;
const SPECIAL_UNITS: u32 = 2 * reg::SHARED_END;
/// The units of the predicates.
pub const PREDICATE_UNITS: Range<usize> = (reg::SHARED_END + reg::P0) as usize..(reg::SHARED_END + reg::NONE) as usize;

/// The first unit of the register `number`, and how many it has.
fn first_unit(number: u32, half: bool) -> (u32, u32) {
    let width = if half { 1 } else { 2 };
    match number {
        ..reg::SHARED => (number * width, width),
        reg::SHARED..reg::SHARED_END => (SHARED_UNITS + (number - reg::SHARED) * width, width),
        reg::SHARED_END..reg::NONE => (SPECIAL_UNITS + number - reg::SHARED_END, 1),
        _ => (0, 0),
    }
}

/// The units of an operand. One that is no register has none.
pub fn units(operand: Operand) -> impl Iterator<Item = usize> {
    let (first, width, count, mask) = match operand.file {
        File::Reg => {
            let (first, width) = first_unit(operand.value, operand.half);
            (first, width, operand.span(), operand.mask)
        }
        File::RelativeReg => (2 * operand.array().start, 2, operand.array().len() as u32, u16::MAX),
        _ => (0, 0, 0, 0),
    };
    (0..count * width).filter(move |at| mask >> (at / width % 16) & 1 != 0).map(move |at| (first + at) as usize)
}

/// A set of units.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Units([u64; UNIT_COUNT / 64]);

impl Units {
    /// Adds an operand's units.
    pub fn insert(&mut self, operand: Operand) {
        units(operand).for_each(|unit| self.0[unit / 64] |= 1 << (unit % 64));
    }

    /// Takes an operand's units out.
    pub fn remove(&mut self, operand: Operand) {
        units(operand).for_each(|unit| self.0[unit / 64] &= !(1 << (unit % 64)));
    }

    /// Whether it has this unit.
    pub fn has(&self, unit: usize) -> bool {
        self.0[unit / 64] >> (unit % 64) & 1 != 0
    }

    /// Whether it has any unit of an operand.
    pub fn touches(&self, operand: Operand) -> bool {
        units(operand).any(|unit| self.has(unit))
    }

    /// Whether it has a unit of `other`.
    pub fn meets(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).fold(0, |common, (a, b)| common | a & b) != 0
    }

    /// Whether it has no unit.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// The part of it that all lanes of a wave have in common.
    pub fn shared(mut self) -> Self {
        self.0[..SHARED_UNITS as usize / 64].fill(0);
        self
    }
}

impl FromIterator<Operand> for Units {
    fn from_iter<I: IntoIterator<Item = Operand>>(operands: I) -> Self {
        let mut set = Self::default();
        operands.into_iter().for_each(|operand| set.insert(operand));
        set
    }
}

impl BitOrAssign for Units {
    fn bitor_assign(&mut self, other: Self) {
        self.0.iter_mut().zip(other.0).for_each(|(word, more)| *word |= more);
    }
}
