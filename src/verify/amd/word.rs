//! Integers that know which of their bits are poison.
//!
//! Code may rightly compute on a register of which only a part is written, and lane masks carry the poison of single
//! lanes. So poison follows the bits, as in Valgrind's Memcheck: a known zero absorbs it under `and`, a shift moves
//! it, and a sum spreads it upward only.

use std::ops::{BitAnd, BitOr, BitXor, Not, Shl, Shr};

use super::isa::{Logic, Type};
use crate::verify::Cell;

/// Up to 64 bits, and the poison among them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Word {
    pub bits: u64,
    pub poison: u64,
}

/// A mask of the low `bits` bits.
#[inline(always)]
pub(super) fn ones(bits: u32) -> u64 {
    if bits >= 64 { u64::MAX } else { (1 << bits) - 1 }
}

/// The set bits of a lane mask, from the lowest.
#[derive(Clone, Copy)]
pub(super) struct Lanes(pub u64);

impl Iterator for Lanes {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        if self.0 == 0 {
            return None;
        }
        let lane = self.0.trailing_zeros();
        self.0 &= self.0 - 1;
        Some(lane as usize)
    }
}

impl Word {
    pub const POISON: Self = Self { bits: 0, poison: u64::MAX };

    #[inline(always)]
    pub fn new(bits: u64) -> Self {
        Self { bits, poison: 0 }
    }

    #[inline(always)]
    pub fn of(cell: Cell) -> Self {
        // The product moves each of the four poison bits to the bottom of its byte.
        let bytes = (u64::from(cell.poison()) * 0x0020_4081) & 0x0101_0101;
        Self { bits: cell.bits().into(), poison: bytes * 0xff }
    }

    pub fn of_pair(low: Cell, high: Cell) -> Self {
        Self::of(low) | Self::of(high) << 32
    }

    /// The low 32 bits as a cell, which keeps the shadow of a source that it equals up to sign.
    #[inline(always)]
    pub fn cell(self, sources: &[Cell]) -> Cell {
        let cell = Cell::derived(self.bits as u32, sources);
        if self.poison as u32 == 0 {
            return cell.with_poison(0);
        }
        cell.with_poison((0..4).fold(0, |bytes, byte| bytes | u8::from(self.poison >> (8 * byte) & 0xff != 0) << byte))
    }

    /// The bits, if none is poison.
    pub fn known(self) -> Option<u64> {
        (self.poison == 0).then_some(self.bits)
    }

    /// A result that depends on every bit of its operands.
    #[inline(always)]
    pub fn from_all(bits: u64, operands: &[Word]) -> Self {
        Self::new(bits).poisoned_if(operands.iter().any(|operand| operand.poison != 0))
    }

    /// A result in which each bit depends on no higher bit of its operands, as in a sum or a product.
    #[inline(always)]
    pub fn from_lower(bits: u64, operands: &[Word]) -> Self {
        let poison = operands.iter().fold(0, |poison, operand| poison | operand.poison);
        Self { bits, poison: poison | poison.wrapping_neg() }
    }

    #[inline(always)]
    pub fn poisoned_if(self, condition: bool) -> Self {
        if condition { Self { poison: u64::MAX, ..self } } else { self }
    }

    /// The same rearrangement of the bits and of their poison.
    #[inline(always)]
    pub fn moved(self, arrange: impl Fn(u64) -> u64) -> Self {
        Self { bits: arrange(self.bits), poison: arrange(self.poison) }
    }

    /// The low `bits` bits, extended with their sign or with zeros.
    #[inline(always)]
    pub fn low(self, bits: u32, signed: bool) -> Self {
        match (bits, signed) {
            (1..64, true) => self.moved(|x| ((x << (64 - bits)) as i64 >> (64 - bits)) as u64),
            _ => self.moved(|x| x & ones(bits)),
        }
    }

    /// This word as an operand of a type, extended to 64 bits.
    #[inline(always)]
    pub fn typed(self, ty: Type) -> Self {
        self.low(ty.bits().into(), ty.is_signed())
    }

    /// The number that an extended operand stands for.
    #[inline(always)]
    pub fn number(self, signed: bool) -> i128 {
        if signed { (self.bits as i64).into() } else { self.bits.into() }
    }

    /// A right shift of an extended operand.
    pub fn shift_right(self, amount: u32, signed: bool) -> Self {
        if signed { self.moved(|x| (x as i64 >> amount) as u64) } else { self >> amount }
    }

    /// One bit that tells whether any is set. A known one decides it whatever the rest holds.
    pub fn any(self) -> Self {
        let decided = self.bits & !self.poison != 0;
        Self { bits: (self.bits != 0).into(), poison: (!decided && self.poison != 0).into() }
    }

    /// How many bits from the top of `width` equal the sign, or are zero if unsigned; all ones if all do.
    pub fn find_highest(self, ty: Type) -> Self {
        let flipped = if ty.is_signed() && (self.bits as i64) < 0 { !self.bits } else { self.bits };
        let position =
            if flipped == 0 { u64::MAX } else { u64::from(flipped.leading_zeros() + u32::from(ty.bits()) - 64) };
        Self::from_all(position, &[self])
    }

    /// The position of the lowest set bit; all ones if there is none.
    pub fn find_lowest(self) -> Self {
        let position = if self.bits == 0 { u64::MAX } else { self.bits.trailing_zeros().into() };
        Self::new(position).poisoned_if(self.poison & (self.bits ^ self.bits.wrapping_sub(1)) != 0)
    }

    pub fn count(self) -> Self {
        Self::from_all(self.bits.count_ones().into(), &[self])
    }

    #[inline(always)]
    pub fn logic(self, logic: Logic, b: Self) -> Self {
        match logic {
            Logic::And => self & b,
            Logic::Or => self | b,
            Logic::Xor => self ^ b,
            Logic::AndNot1 => !self & b,
            Logic::AndNot2 => self & !b,
            Logic::OrNot1 => !self | b,
            Logic::OrNot2 => self | !b,
            Logic::Nand => !(self & b),
            Logic::Nor => !(self | b),
            Logic::Xnor => !(self ^ b),
        }
    }
}

impl BitAnd for Word {
    type Output = Self;
    #[inline(always)]
    fn bitand(self, b: Self) -> Self {
        let may_be_set = (self.bits | self.poison) & (b.bits | b.poison);
        Self { bits: self.bits & b.bits, poison: (self.poison | b.poison) & may_be_set }
    }
}

impl BitOr for Word {
    type Output = Self;
    #[inline(always)]
    fn bitor(self, b: Self) -> Self {
        !(!self & !b)
    }
}

impl BitXor for Word {
    type Output = Self;
    #[inline(always)]
    fn bitxor(self, b: Self) -> Self {
        Self { bits: self.bits ^ b.bits, poison: self.poison | b.poison }
    }
}

impl Not for Word {
    type Output = Self;
    #[inline(always)]
    fn not(self) -> Self {
        Self { bits: !self.bits, ..self }
    }
}

impl Shl<u32> for Word {
    type Output = Self;
    #[inline(always)]
    fn shl(self, amount: u32) -> Self {
        self.moved(|x| x << amount)
    }
}

impl Shr<u32> for Word {
    type Output = Self;
    #[inline(always)]
    fn shr(self, amount: u32) -> Self {
        self.moved(|x| x >> amount)
    }
}
