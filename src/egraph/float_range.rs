//! What is known of a float: an interval, and whether it can be NaN.
//!
//! Bounds come from a few values only (0, ±1, the largest finite value, infinity, and constants that are selected or
//! clamped to), so rounding cannot break them and the analysis settles quickly.

use super::Facts;
use crate::ir::float_value;
use crate::ops::Op;

/// Facts about a float.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FloatRange {
    /// Its least value. Both zeros count as 0.
    pub low: f32,
    /// Its greatest value.
    pub high: f32,
    /// Whether it can be NaN.
    pub nan: bool,
    /// Whether it is whole or infinite when it is not NaN.
    pub integral: bool,
}

const INFINITY: f32 = f32::INFINITY;

impl FloatRange {
    /// Nothing is known.
    pub const ANY: Self = Self::between(-INFINITY, INFINITY, true);

    const fn between(low: f32, high: f32, nan: bool) -> Self {
        Self { low, high, nan, integral: false }
    }

    /// A constant.
    pub fn exactly(bits: u8, value: u32) -> Self {
        match float_value(bits, value) {
            Some(value) if !value.is_nan() && !value.is_subnormal() => {
                Self { integral: value.trunc() == value, ..Self::between(value, value, false) }
            }
            _ => Self::ANY,
        }
    }

    /// Whether it is neither NaN nor infinite.
    pub fn is_finite(self) -> bool {
        !self.nan && self.low.is_finite() && self.high.is_finite()
    }

    /// What is known where both descriptions hold.
    pub fn both(self, other: Self) -> Self {
        Self {
            integral: self.integral || other.integral,
            ..Self::between(self.low.max(other.low), self.high.min(other.high), self.nan && other.nan)
        }
    }

    /// What is known where either description holds.
    pub fn either(self, other: Self) -> Self {
        Self {
            integral: self.integral && other.integral,
            ..Self::between(self.low.min(other.low), self.high.max(other.high), self.nan || other.nan)
        }
    }

    /// The result of an operation. `square` says that its first two operands are one value.
    pub(super) fn of(op: Op, bits: u8, args: &[Facts], square: bool) -> Self {
        let arg = |at: usize| args.get(at).map_or(Self::ANY, |facts| facts.float);
        let (a, b, c) = (arg(0), arg(1), arg(2));
        let whole = |range: Self| Self { integral: true, ..range };
        let largest = if bits == 32 { f32::MAX } else { INFINITY };
        match op {
            Op::Fneg => a.negated(),
            Op::Fabs => Self { low: a.low.max(-a.high).max(0.0), high: a.high.max(-a.low), ..a },
            Op::Fsat => Self { integral: a.integral, ..Self::between(0.0, 1.0, false) },
            Op::Fmax => a.maximum(b),
            Op::Fmin => a.negated().maximum(b.negated()).negated(),
            Op::Bcsel | Op::IcselEqz => b.either(c),
            Op::B2f16 | Op::B2f32 => whole(Self::between(0.0, 1.0, false)),
            Op::U2f16 | Op::U2f32 => whole(Self::between(0.0, largest, false)),
            Op::I2f16 | Op::I2f32 => whole(Self::between(-largest, largest, false)),
            Op::Fsign => whole(Self::between(-1.0, 1.0, a.nan)),
            Op::Ffloor | Op::Fceil | Op::Ftrunc | Op::FroundEven => whole(a.coarse()),
            Op::Ffract => Self::between(0.0, 1.0, !a.is_finite()),
            Op::Fexp2 => Self::between(0.0, INFINITY, a.nan),
            // The root of -0 is -0, and so the reciprocal root is negative.
            Op::Fsqrt => Self::between(0.0, INFINITY, a.nan || a.low < 0.0),
            Op::F2f32 => a,
            Op::F2f16 | Op::F2f16Rtz | Op::F2f16Rtne => a.coarse(),
            Op::Fadd => a.sum(b),
            Op::Fsub => a.sum(b.negated()),
            Op::Fmul => a.product(b, square),
            Op::Ffma => a.product(b, square).sum(c),
            _ => Self::ANY,
        }
    }

    fn negated(self) -> Self {
        Self { low: -self.high, high: -self.low, ..self }
    }

    /// The same, widened to bounds that every width and rounding keeps.
    fn coarse(self) -> Self {
        let up = |bound: f32| [-1.0, 0.0, 1.0].into_iter().find(|&step| bound <= step).unwrap_or(INFINITY);
        Self { low: -up(-self.low), high: up(self.high), ..self }
    }

    fn maximum(self, other: Self) -> Self {
        // Beside a NaN, the result is the other operand.
        let floor = |range: Self| if range.nan { self.low.min(other.low) } else { range.low };
        Self { low: floor(self).max(floor(other)), nan: self.nan && other.nan, ..self.either(other) }
    }

    fn sum(self, other: Self) -> Self {
        let opposed = |a: Self, b: Self| a.high == INFINITY && b.low == -INFINITY;
        let nan = self.nan || other.nan || opposed(self, other) || opposed(other, self);
        let (a, b) = (self.coarse(), other.coarse());
        Self { integral: a.integral && b.integral, ..Self::between(a.low + b.low, a.high + b.high, nan).coarse() }
    }

    fn product(self, other: Self, square: bool) -> Self {
        let nan = if square { self.nan } else { !(self.is_finite() && other.is_finite()) };
        let small = |range: Self| range.low >= -1.0 && range.high <= 1.0;
        let size = if small(self) && small(other) { 1.0 } else { INFINITY };
        let alike = |a: Self, b: Self| (a.low >= 0.0 && b.low >= 0.0) || (a.high <= 0.0 && b.high <= 0.0);
        let low = if square || alike(self, other) { 0.0 } else { -size };
        let high = if !square && alike(self, other.negated()) { 0.0 } else { size };
        Self { integral: self.integral && other.integral, ..Self::between(low, high, nan) }
    }
}
