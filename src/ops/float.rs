//! Floats of 16, 32 and 64 bits, computed in `f64` and rounded once.
//!
//! A result that `f64` cannot hold is carried as the nearest `f64` and what is left over, which is enough to round it
//! correctly to any of the three widths in any direction.

use half::f16;

/// The direction of rounding.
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

/// The number of stored significand bits of a float.
pub fn fraction_bits(bits: u8) -> u8 {
    match bits {
        16 => 10,
        32 => 23,
        _ => 52,
    }
}

fn infinity(bits: u8) -> u64 {
    super::mask(bits - 1) & !super::mask(fraction_bits(bits))
}

/// The positive quiet NaN.
pub fn nan(bits: u8) -> u64 {
    infinity(bits) | 1 << (fraction_bits(bits) - 1)
}

/// The value of the float in the low `bits` bits.
pub fn to_f64(value: u64, bits: u8) -> f64 {
    match bits {
        16 => f16::from_bits(value as u16).to_f64(),
        32 => f32::from_bits(value as u32).into(),
        _ => f64::from_bits(value),
    }
}

/// The nearest float of a width.
pub fn from_f64(value: f64, bits: u8) -> u64 {
    Real::from(value).round(bits, Round::Nearest)
}

/// A denormal as the zero of its sign, and any other float as it is.
pub fn flush(value: u64, bits: u8) -> u64 {
    if value & infinity(bits) == 0 { value & 1 << (bits - 1) } else { value }
}

/// A real number before rounding.
#[derive(Clone, Copy, Debug)]
pub struct Real {
    /// The nearest `f64`.
    pub nearest: f64,
    /// The number less `nearest`. Only its sign counts, and NaN counts as zero.
    rest: f64,
}

impl From<f64> for Real {
    fn from(nearest: f64) -> Self {
        Self { nearest, rest: 0.0 }
    }
}

impl Real {
    /// An integer of at most 64 bits.
    pub fn integer(value: i128) -> Self {
        let nearest = value as f64;
        Self { nearest, rest: (value - nearest as i128) as f64 }
    }

    /// `a + b`, by Knuth's error-free sum.
    pub fn sum(a: f64, b: f64) -> Self {
        let nearest = a + b;
        let b_part = nearest - a;
        Self { nearest, rest: (a - (nearest - b_part)) + (b - b_part) }.or_overflow(&[a, b])
    }

    /// `a * b`.
    pub fn product(a: f64, b: f64) -> Self {
        let nearest = a * b;
        Self { nearest, rest: a.mul_add(b, -nearest) }.or_overflow(&[a, b])
    }

    /// `a * b + c`, with the error term of Boldo and Muller, "Exact and approximated error of the FMA".
    pub fn fused(a: f64, b: f64, c: f64) -> Self {
        let (nearest, product) = (a.mul_add(b, c), Self::product(a, b));
        let low = Self::sum(c, product.rest);
        let high = Self::sum(product.nearest, low.nearest);
        Self { nearest, rest: ((high.nearest - nearest) + high.rest) + low.rest }.or_overflow(&[a, b, c])
    }

    /// Marks an infinity that came of finite operands as lying beyond the number.
    fn or_overflow(self, operands: &[f64]) -> Self {
        let overflowed = self.nearest.is_infinite() && operands.iter().all(|operand| operand.is_finite());
        if overflowed { Self { rest: -self.nearest, ..self } } else { self }
    }

    /// The bits of this number as a float of a width.
    pub fn round(self, bits: u8, direction: Round) -> u64 {
        if self.nearest.is_nan() {
            return nan(bits);
        }
        let negative = self.nearest.is_sign_negative();
        let (size, rest) = if negative { (-self.nearest, -self.rest) } else { (self.nearest, self.rest) };
        // Either neighbour of `size` will do to start from. Positive floats are ordered as their bits are.
        let near = match bits {
            16 => f16::from_f32(size as f32).to_bits().into(),
            32 => (size as f32).to_bits().into(),
            _ => size.to_bits(),
        };
        let compare = |other: f64| if size == other { rest } else { size - other };
        let off = compare(to_f64(near, bits));
        let (below, above) = match off {
            _ if off > 0.0 => (near, near + 1),
            _ if off < 0.0 => (near.saturating_sub(1), near),
            _ => return near | u64::from(negative) << (bits - 1),
        };
        let away = match direction {
            Round::Zero => false,
            Round::Up => !negative,
            Round::Down => negative,
            Round::Nearest if bits == 64 => near == above,
            Round::Nearest => {
                // The step to infinity counts as one more ordinary step.
                let lower = if above == infinity(bits) { below - 1 } else { below };
                let step = to_f64(lower + 1, bits) - to_f64(lower, bits);
                let past_middle = compare(to_f64(below, bits) + step / 2.0);
                if past_middle.abs() > 0.0 { past_middle > 0.0 } else { above & 1 == 0 }
            }
        };
        (if away { above } else { below }) | u64::from(negative) << (bits - 1)
    }
}

/// The smaller of two: a number beats NaN, and -0 is below +0.
pub fn min(a: f64, b: f64) -> f64 {
    if a == b { f64::from_bits(a.to_bits() | b.to_bits()) } else { a.min(b) }
}

/// The larger of two: a number beats NaN, and +0 is above -0.
pub fn max(a: f64, b: f64) -> f64 {
    if a == b { f64::from_bits(a.to_bits() & b.to_bits()) } else { a.max(b) }
}

/// The significand, from a half up to one in size, and the exponent. Zero, infinity and NaN have exponent zero.
pub fn frexp(value: f64) -> (f64, i32) {
    if value == 0.0 || !value.is_finite() {
        return (value, 0);
    }
    let (normal, shift) = if value.is_normal() { (value, 0) } else { (value * power_of_two(64), 64) };
    let exponent = (normal.to_bits() >> 52 & 0x7ff) as i32 - 1022;
    (f64::from_bits(normal.to_bits() & !(0x7ff << 52) | 1022 << 52), exponent - shift)
}

/// `value` times two to the `exponent`.
pub fn ldexp(value: f64, exponent: i64) -> f64 {
    let (significand, own) = frexp(value);
    let total = (exponent + i64::from(own)).clamp(-2000, 2000) as i32;
    // The first product is exact, so only the second rounds.
    significand * power_of_two(total / 2) * power_of_two(total - total / 2)
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// The sine and cosine of an angle in whole turns, exact at every quarter turn.
pub fn sin_cos_turns(turns: f64) -> (f64, f64) {
    let fraction = turns - turns.trunc();
    let quarters = (fraction * 4.0).round();
    let (sin, cos) = ((fraction - quarters / 4.0) * std::f64::consts::TAU).sin_cos();
    match quarters as i32 & 3 {
        _ if turns == 0.0 => (turns, 1.0),
        0 => (sin, cos),
        1 => (cos, 0.0 - sin),
        2 => (0.0 - sin, -cos),
        _ => (-cos, sin),
    }
}
