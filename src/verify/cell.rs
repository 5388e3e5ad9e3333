//! The register cell, which the interpreter and both emulators compute with.
//!
//! A cell is 32 bits, a poison mark for each byte, and a shadow: the value of the float that it holds, or of each of
//! its two halves. Under [`Precision::Native`] a shadow equals the bits. Under [`Precision::High`] it is the result
//! before rounding, so one code path runs a program both as the hardware does and almost without rounding error.
//!
//! Invariant: a shadow always rounds to the bits beside it, so losing one costs precision and nothing else.

use half::f16;

const WHOLE: u8 = 1;
/// The low half has a shadow. The next bit says so of the high half.
const LOW: u8 = 2;

/// Thirty-two bits of a register or of memory, in one lane.
///
/// ```
/// use shirr::verify::{Cell, Precision};
/// let third = Precision::High.f32(1.0 / 3.0);
/// assert_eq!(third.bits(), (1.0f32 / 3.0).to_bits());
/// let sign = Cell::new(1 << 31);
/// assert_eq!(Cell::derived(third.bits() ^ sign.bits(), &[third, sign]).f32(), -1.0 / 3.0);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cell {
    bits: u32,
    poison: u8,
    /// Which shadows are present.
    form: u8,
    /// An `f64`, or an `f32` for each half: as far beyond 16 bits as a folded constant lets a check go.
    shadow: u64,
}

impl Cell {
    /// Zero.
    pub const ZERO: Cell = Cell::new(0);
    /// What a register holds before it is written.
    pub const POISON: Cell = Cell { bits: 0x7fc0_dead, poison: 0xf, form: 0, shadow: 0 };

    /// Plain bits.
    #[inline(always)]
    pub const fn new(bits: u32) -> Cell {
        Cell { bits, poison: 0, form: 0, shadow: 0 }
    }

    /// The result of an integer or bitwise operation on `sources`, poisoned if any byte of a source is.
    ///
    /// Where the result, or a half of it, is a source's float up to sign, it keeps that shadow. So negating with
    /// `xor`, or packing with shifts, loses no precision.
    #[inline]
    pub fn derived(bits: u32, sources: &[Cell]) -> Cell {
        let (poison, form) = sources.iter().fold((0, 0), |(p, f), s| (p | s.poison, f | s.form));
        let cell = Cell::new(bits).poisoned_if(poison != 0);
        if form == 0 { cell } else { cell.inheriting(sources) }
    }

    fn inheriting(mut self, sources: &[Cell]) -> Cell {
        for source in sources {
            let difference = source.bits ^ self.bits;
            if source.form == WHOLE && difference << 1 == 0 && self.bits << 1 != 0 {
                return Cell { form: WHOLE, shadow: source.shadow ^ u64::from(difference) << 32, ..self };
            }
            for (from, to) in [(0, 1), (1, 0), (0, 0), (1, 1)] {
                let (old, new) = (source.half(from), self.bits >> (16 * to) & 0xffff);
                if old.form != 0 && (old.bits ^ new) & 0x7fff == 0 && new & 0x7fff != 0 {
                    let shadow = old.shadow ^ u64::from(old.bits ^ new) << 16;
                    self.shadow = self.shadow & !(0xffff_ffff << (32 * to)) | shadow << (32 * to);
                    self.form |= LOW << to;
                }
            }
        }
        self
    }

    /// The bits, whether poisoned or not.
    #[inline(always)]
    pub fn bits(self) -> u32 {
        self.bits
    }

    /// The value as a 32-bit float.
    #[inline(always)]
    pub fn f32(self) -> f64 {
        if self.form == WHOLE { f64::from_bits(self.shadow) } else { f64::from(f32::from_bits(self.bits)) }
    }

    /// The value of the low half as a 16-bit float.
    #[inline]
    pub fn f16(self) -> f64 {
        if self.form & LOW != 0 {
            f64::from(f32::from_bits(self.shadow as u32))
        } else {
            f16::from_bits(self.bits as u16).to_f64()
        }
    }

    /// Whether a float operation made all 32 bits.
    pub fn is_f32(self) -> bool {
        self.form == WHOLE
    }

    /// Whether a float operation made the low half.
    pub fn is_f16(self) -> bool {
        self.form & LOW != 0
    }

    /// Whether any byte is poisoned.
    #[inline(always)]
    pub fn is_poison(self) -> bool {
        self.poison != 0
    }

    /// The poisoned bytes, with bit 0 for the lowest.
    #[inline(always)]
    pub fn poison(self) -> u8 {
        self.poison
    }

    /// The same value with exactly these bytes poisoned.
    #[inline(always)]
    pub fn with_poison(self, bytes: u8) -> Cell {
        Cell { poison: bytes & 0xf, ..self }
    }

    /// The same value, wholly poisoned if `condition` holds.
    #[inline(always)]
    pub fn poisoned_if(self, condition: bool) -> Cell {
        if condition { self.with_poison(0xf) } else { self }
    }

    /// A 32-bit denormal becomes a zero of its sign.
    #[inline(always)]
    pub fn flushed(self) -> Cell {
        if self.bits & 0x7f80_0000 != 0 {
            return self;
        }
        let sign = self.bits & 1 << 31;
        Cell { bits: sign, form: WHOLE, shadow: u64::from(sign) << 32, ..self }
    }

    /// Half 0 (low) or 1 (high), moved to the low half and extended with zeros.
    #[inline]
    pub fn half(self, index: u32) -> Cell {
        let form = self.form >> index & LOW;
        Cell {
            bits: self.bits >> (16 * index) & 0xffff,
            poison: self.poison >> (2 * index) & 3,
            form,
            shadow: if form == 0 { 0 } else { self.shadow >> (32 * index) & 0xffff_ffff },
        }
    }

    /// The low halves of two cells, side by side.
    #[inline]
    pub fn pack(low: Cell, high: Cell) -> Cell {
        let (low, high) = (low.half(0), high.half(0));
        Cell {
            bits: low.bits | high.bits << 16,
            poison: low.poison | high.poison << 2,
            form: low.form | high.form << 1,
            shadow: low.shadow | high.shadow << 32,
        }
    }

    /// `count` bytes from byte `first` on, moved down and extended with zeros.
    #[inline]
    pub fn extract(self, first: u32, count: u32) -> Cell {
        match (first, count) {
            (0, 4) => self,
            (0 | 2, 2) => self.half(first / 2),
            _ => Cell::new(self.bits >> (8 * first) & u32::MAX >> (32 - 8 * count))
                .with_poison(self.poison >> first & ((1 << count) - 1)),
        }
    }

    /// This cell with `count` bytes from byte `first` on replaced by the low bytes of `value`.
    #[inline]
    pub fn insert(self, first: u32, count: u32, value: Cell) -> Cell {
        match (first, count) {
            (0, 4) => value,
            (0, 2) => Cell::pack(value, self.half(1)),
            (2, 2) => Cell::pack(self, value),
            _ => {
                let (bits, bytes) = (u32::MAX >> (32 - 8 * count) << (8 * first), ((1 << count) - 1) << first);
                Cell::derived(self.bits & !bits | value.bits << (8 * first) & bits, &[self])
                    .with_poison(self.poison & !bytes | value.poison << first & bytes)
            }
        }
    }
}

/// How a result becomes a 16-bit float.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Round {
    /// To the nearest, and to even on a tie.
    Nearest,
    /// Toward zero.
    Zero,
    /// Toward positive infinity.
    Up,
    /// Toward negative infinity.
    Down,
}

/// Whether float results are rounded, as on hardware, or kept in the shadow.
///
/// Compute in `f64` from [`Cell::f32`] or [`Cell::f16`], and make the result a cell here. Under `Native` that rounds
/// sums, products, quotients, roots and [`fma`] correctly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// As the hardware computes.
    Native,
    /// With no rounding but overflow and underflow to zero.
    High,
}

impl Precision {
    /// A 32-bit float result, rounded to nearest. Every NaN becomes the same quiet one.
    #[inline(always)]
    pub fn f32(self, value: f64) -> Cell {
        let rounded = if value.is_nan() { f32::from_bits(0x7fc0_0000) } else { value as f32 };
        let shadow = if self == Precision::High && rounded.is_normal() { value } else { f64::from(rounded) };
        Cell { bits: rounded.to_bits(), poison: 0, form: WHOLE, shadow: shadow.to_bits() }
    }

    /// A 16-bit float result in the low half, with zeros above. Every NaN becomes the same quiet one.
    pub fn f16(self, value: f64, round: Round) -> Cell {
        let rounded = round_to_half(value, round);
        let kept = self == Precision::High && rounded != 0.0 && value.abs() <= f16::MAX.to_f64();
        let bits = if value.is_nan() { 0x7e00 } else { f16::from_f32(rounded as f32).to_bits() };
        let shadow = if kept { value } else { rounded } as f32;
        Cell { bits: bits.into(), poison: 0, form: LOW, shadow: shadow.to_bits().into() }
    }
}

/// Rounds in one step: `half` goes through `f32` on some processors, which rounds twice.
fn round_to_half(value: f64, round: Round) -> f64 {
    if !value.is_finite() {
        return value;
    }
    let exponent = (value.to_bits() >> 52 & 0x7ff).max(1023 - 14);
    let unit = f64::from_bits((exponent - 10) << 52);
    let (units, saturates) = match round {
        Round::Nearest => ((value / unit).round_ties_even(), false),
        Round::Zero => ((value / unit).trunc(), true),
        Round::Up => ((value / unit).ceil(), value < 0.0),
        Round::Down => ((value / unit).floor(), value > 0.0),
    };
    let (rounded, largest) = (units * unit, f16::MAX.to_f64());
    if rounded.abs() <= largest { rounded } else { if saturates { largest } else { f64::INFINITY }.copysign(value) }
}

/// `a * b + c`, such that rounding it to 32 or 16 bits rounds only once.
///
/// The product of two narrow floats is exact in `f64`, and the sum is rounded to odd.
#[inline]
pub fn fma(a: f64, b: f64, c: f64) -> f64 {
    let product = a * b;
    let sum = product + c;
    let part = sum - product;
    let error = (product - (sum - part)) + (c - part);
    if error == 0.0 || !sum.is_finite() || sum.to_bits() & 1 == 1 {
        sum
    } else if error > 0.0 {
        sum.next_up()
    } else {
        sum.next_down()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fma_rounds_once() {
        let mut rng = fastrand::Rng::with_seed(1);
        let tie = (1.0 + 2f32.powi(-12), 1.0 + 2f32.powi(-12), 2f32.powi(-80));
        let random = std::iter::repeat_with(|| (rng.f32() - 0.5, rng.f32() * 9.0, rng.f32() - 0.5));
        for (a, b, c) in random.take(10_000).chain([tie]) {
            assert_eq!(Precision::Native.f32(fma(a.into(), b.into(), c.into())).bits(), a.mul_add(b, c).to_bits());
        }
    }

    #[test]
    fn halves_round_as_told() {
        let bits = |value, round| Precision::Native.f16(value, round).bits();
        assert_eq!(bits(1.0 + 1.5 / 1024.0, Round::Nearest), 0x3c02);
        assert_eq!(bits(1.0 + 1.5 / 1024.0, Round::Zero), 0x3c01);
        assert_eq!(bits(-1.0 - 0.1 / 1024.0, Round::Down), 0xbc01);
        assert_eq!((bits(1e6, Round::Nearest), bits(1e6, Round::Zero)), (0x7c00, 0x7bff));
        assert_eq!((bits(6e-8, Round::Nearest), bits(-1e-9, Round::Nearest)), (1, 0x8000));
    }

    #[test]
    fn halves_keep_shadow_and_poison_through_packing() {
        let tenth = Precision::High.f16(0.1, Round::Zero);
        let packed = Cell::POISON.insert(2, 2, tenth);
        assert_eq!((packed.poison(), packed.half(1)), (3, tenth));
        let shifted = Cell::derived(tenth.bits() << 16 | 1 << 31, &[tenth]);
        assert_eq!(shifted.half(1).f16(), -f64::from(0.1f32));
    }
}
