//! What is known of an integer: which bits are 0 or 1, how large it gets, and how many of its top bits are alike.

use super::Facts;
use crate::ir::mask;
use crate::ops::Op;

/// Facts about an integer of some width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KnownBits {
    /// The bits that may be 1.
    pub maybe: u32,
    /// The bits that are 1.
    pub ones: u32,
    /// Its largest value, unsigned.
    pub most: u32,
    /// A width that it is the sign extension of.
    pub signed_width: u8,
}

fn width(value: u32) -> u8 {
    (32 - value.leading_zeros()) as u8
}

impl KnownBits {
    /// Nothing is known.
    pub fn any(bits: u8) -> Self {
        Self::at_most(bits, u32::MAX)
    }

    /// Only a bound is known.
    pub fn at_most(bits: u8, most: u32) -> Self {
        Self { maybe: u32::MAX, ones: 0, most, signed_width: bits }.tightened(bits)
    }

    /// A constant.
    pub fn exactly(bits: u8, value: u32) -> Self {
        let signed_width = bits.min(1 + width(value).min(width(!value & mask(bits))));
        Self { maybe: value, ones: value, most: value, signed_width }
    }

    /// The value, if every bit is known.
    pub fn constant(self, bits: u8) -> Option<u32> {
        (self.maybe & mask(bits) == self.ones).then_some(self.ones)
    }

    /// What is known where both descriptions hold.
    pub fn both(self, other: Self) -> Self {
        Self {
            maybe: self.maybe & other.maybe,
            ones: self.ones | other.ones,
            most: self.most.min(other.most),
            signed_width: self.signed_width.min(other.signed_width),
        }
    }

    /// What is known where either description holds.
    pub fn either(self, other: Self) -> Self {
        Self {
            maybe: self.maybe | other.maybe,
            ones: self.ones & other.ones,
            most: self.most.max(other.most),
            signed_width: self.signed_width.max(other.signed_width),
        }
    }

    /// How many of its lowest bits are 0.
    pub fn low_zeros(self) -> u32 {
        self.maybe.trailing_zeros()
    }

    fn tightened(self, bits: u8) -> Self {
        let most = self.most.min(self.maybe & mask(bits));
        let signed_width = self.signed_width.min(width(most) + 1).clamp(1, bits.max(1));
        Self { maybe: self.maybe & mask(width(most)), ones: self.ones & mask(bits), most, signed_width }
    }

    /// The result of an operation.
    pub(super) fn of(op: Op, bits: u8, args: &[Facts]) -> Self {
        let any = Self::any(bits);
        let arg = |at: usize| args.get(at).map_or(any, |facts| facts.integer);
        let (a, b, c) = (arg(0), arg(1), arg(2));
        let constant = |at: usize| args[at].constant;
        let shift = || constant(1).map(|amount| amount % u32::from(bits));
        let field = |offset: Option<u32>, size: u8| match offset {
            Some(offset @ ..32) => a.shifted_right(offset).masked(Self::exactly(32, mask(size))),
            _ => Self::at_most(bits, mask(size)),
        };
        let signed = |signed_width: u8| Self { signed_width, ..any };
        let wider = a.signed_width.max(b.signed_width);
        let positive = |value: Self| value.most <= mask(bits) >> 1;
        let known = match op {
            Op::Iand => Self { signed_width: wider, ..a.masked(b) },
            Op::Ior => Self { ones: a.ones | b.ones, most: a.most.saturating_add(b.most), ..a.either(b) },
            Op::Ixor => {
                let ones = (a.ones & !b.maybe) | (b.ones & !a.maybe);
                Self { maybe: (a.maybe | b.maybe) & !(a.ones & b.ones), ones, most: u32::MAX, signed_width: wider }
            }
            Op::Inot => Self { maybe: !a.ones, ones: !a.maybe, most: u32::MAX, signed_width: a.signed_width },
            Op::Iadd => a.sum(b, bits),
            Op::Iadd3 => a.sum(b, bits).sum(c, bits),
            Op::Isub => Self { signed_width: wider + 1, ..any.multiple_of(a.low_zeros().min(b.low_zeros())) },
            Op::Ineg => Self { signed_width: a.signed_width + 1, ..any.multiple_of(a.low_zeros()) },
            Op::Imul => a.product(b, bits),
            Op::Umul16x16 => a.masked(Self::exactly(32, 0xffff)).product(b.masked(Self::exactly(32, 0xffff)), bits),
            Op::UmulHigh => Self::at_most(bits, ((u64::from(a.most) * u64::from(b.most)) >> bits) as u32),
            Op::Ishl => match shift() {
                Some(amount) => Self {
                    maybe: a.maybe << amount,
                    ones: a.ones << amount,
                    ..a.product(Self::exactly(bits, 1 << amount), bits)
                },
                None if b.most < u32::from(bits) => {
                    Self::bounded(bits, u64::from(a.most) << b.most).multiple_of(a.low_zeros())
                }
                None => any.multiple_of(a.low_zeros()),
            },
            Op::Ishr if !positive(a) => signed(a.signed_width.saturating_sub(shift().unwrap_or(0) as u8)),
            Op::Ushr | Op::Ishr => shift().map_or(Self::at_most(bits, a.most), |amount| a.shifted_right(amount)),
            Op::Ubfe => constant(2).map_or(any, |size| field(constant(1).map(|offset| offset % 32), size as u8 % 32)),
            Op::Ibfe => constant(2).map_or(any, |size| signed(size as u8 % 32)),
            Op::ExtractU8 => field(constant(1).map(|byte| byte.saturating_mul(8)), 8),
            Op::ExtractU16 => field(constant(1).map(|word| word.saturating_mul(16)), 16),
            Op::ExtractI8 => signed(8),
            Op::ExtractI16 => signed(16),
            Op::U2u8 | Op::U2u16 | Op::U2u32 => Self { signed_width: bits, ..a },
            Op::I2i8 | Op::I2i16 | Op::I2i32 if a.most <= mask(args[0].bits) >> 1 => a,
            Op::I2i8 | Op::I2i16 | Op::I2i32 => signed(a.signed_width),
            Op::B2i8 | Op::B2i16 | Op::B2i32 | Op::UaddCarry | Op::UsubBorrow => Self::at_most(bits, 1),
            Op::BitCount => Self::at_most(bits, a.maybe.count_ones()),
            Op::Bcsel | Op::IcselEqz => b.either(c),
            Op::Umin => Self { most: a.most.min(b.most), ..a.either(b) },
            Op::Imin if positive(a) && positive(b) => Self { most: a.most.min(b.most), ..a.either(b) },
            Op::Imax if positive(a) || positive(b) => {
                Self { most: a.most.max(b.most).min(mask(bits) >> 1), ..a.either(b) }
            }
            Op::Umax | Op::Imin | Op::Imax => a.either(b),
            Op::Ult if constant(1).is_some_and(|limit| a.most < limit) => Self::exactly(1, 1),
            Op::Uge if constant(1).is_some_and(|limit| a.most < limit) => Self::exactly(1, 0),
            Op::Ieq | Op::Ine if a.ones & !b.maybe != 0 || b.ones & !a.maybe != 0 => {
                Self::exactly(1, u32::from(op == Op::Ine))
            }
            _ => any,
        };
        known.tightened(bits)
    }

    /// A result that is at most `most` before it wraps.
    fn bounded(bits: u8, most: u64) -> Self {
        Self::at_most(bits, u32::try_from(most).unwrap_or(u32::MAX))
    }

    fn multiple_of(self, zeros: u32) -> Self {
        Self { maybe: self.maybe & !mask(zeros.min(32) as u8), ..self }
    }

    fn masked(self, other: Self) -> Self {
        Self {
            maybe: self.maybe & other.maybe,
            ones: self.ones & other.ones,
            most: self.most.min(other.most),
            signed_width: 32,
        }
    }

    fn shifted_right(self, amount: u32) -> Self {
        Self { maybe: self.maybe >> amount, ones: self.ones >> amount, most: self.most >> amount, signed_width: 32 }
    }

    fn sum(self, other: Self, bits: u8) -> Self {
        // A bit gets no carry if it gets none when every bit that may be set is.
        let largest = self.maybe.wrapping_add(other.maybe);
        let carries = largest ^ self.maybe ^ other.maybe;
        let bounded = Self::bounded(bits, u64::from(self.most) + u64::from(other.most));
        let ones = ((self.ones & !other.maybe) | (other.ones & !self.maybe)) & !carries;
        let signed_width = self.signed_width.max(other.signed_width) + 1;
        Self { maybe: self.maybe | other.maybe | carries, ones, signed_width, ..bounded }.tightened(bits)
    }

    fn product(self, other: Self, bits: u8) -> Self {
        let bounded = Self::bounded(bits, u64::from(self.most) * u64::from(other.most));
        Self {
            signed_width: self.signed_width + other.signed_width,
            ..bounded.multiple_of(self.low_zeros() + other.low_zeros())
        }
    }
}
