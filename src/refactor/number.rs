//! Fingerprints in the field of 2^61 - 1 elements, and the constants of polynomials.
//!
//! Two polynomials of low degree that agree at one random point of this field are the same, but for a chance near
//! 2^-57 (Schwartz and Zippel). Floats are fractions with a power of two below, so each has an exact image here.

use std::ops::{Add, Mul, Neg};

const PRIME: u64 = (1 << 61) - 1;

/// An element of the field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Print(u64);

impl Print {
    /// The fingerprint of 0.
    pub const ZERO: Self = Self(0);
    /// That of 1.
    pub const ONE: Self = Self(1);

    /// That of a value which nothing is known of.
    pub fn random(random: &mut fastrand::Rng) -> Self {
        Self(random.u64(2..PRIME))
    }

    /// The same for a value and its negation.
    pub fn unsigned(self) -> Self {
        Self(self.0.min(PRIME - self.0))
    }

    /// By Fermat's little theorem.
    fn inverse(self) -> Self {
        (0..61).rev().fold(
            Self::ONE,
            |power, bit| if (PRIME - 2) >> bit & 1 == 1 { power * power * self } else { power * power },
        )
    }
}

impl Add for Print {
    type Output = Self;
    #[inline]
    fn add(self, other: Self) -> Self {
        let sum = self.0 + other.0;
        Self(if sum >= PRIME { sum - PRIME } else { sum })
    }
}

impl Mul for Print {
    type Output = Self;
    #[inline]
    fn mul(self, other: Self) -> Self {
        let product = u128::from(self.0) * u128::from(other.0);
        Self(product as u64 & PRIME) + Self((product >> 61) as u64)
    }
}

impl Neg for Print {
    type Output = Self;
    #[inline]
    fn neg(self) -> Self {
        Self(if self.0 == 0 { 0 } else { PRIME - self.0 })
    }
}

/// A constant: near enough in `value`, and exact in `print`, so that folding never changes a fingerprint.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Number {
    pub value: f64,
    pub print: Print,
}

impl Number {
    /// The number 1.
    pub const ONE: Self = Self { value: 1.0, print: Print::ONE };

    /// A finite number that is zero or normal.
    pub fn new(value: f64) -> Self {
        let (bits, scale) = (value.to_bits(), (value.to_bits() >> 52 & 0x7ff) as i32 - 1075);
        // 2^61 is 1 in this field.
        let size = Print(bits & ((1 << 52) - 1) | 1 << 52) * Print(1 << scale.rem_euclid(61));
        Self {
            value,
            print: if value == 0.0 {
                Print::ZERO
            } else if value < 0.0 {
                -size
            } else {
                size
            },
        }
    }

    /// Whether it is 1 or -1.
    pub fn is_unit(self) -> bool {
        self.print.unsigned() == Print::ONE
    }

    /// Whether its size is a power of two.
    pub fn is_scale(self) -> bool {
        self.value.to_bits() << 12 == 0 && self.value != 0.0
    }

    /// The quotient by a number that is not zero.
    pub fn over(self, other: Self) -> Self {
        match other {
            _ if other.is_unit() => self * other,
            _ if other.print == self.print => Self::ONE,
            _ if other.print == -self.print => -Self::ONE,
            _ if other.is_scale() => self * Self::new(1.0 / other.value),
            _ => Self { value: self.value / other.value, print: self.print * other.print.inverse() },
        }
    }
}

impl Add for Number {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self { value: self.value + other.value, print: self.print + other.print }
    }
}

impl Mul for Number {
    type Output = Self;
    fn mul(self, other: Self) -> Self {
        Self { value: self.value * other.value, print: self.print * other.print }
    }
}

impl Neg for Number {
    type Output = Self;
    fn neg(self) -> Self {
        Self { value: -self.value, print: -self.print }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prints_follow_exact_arithmetic() {
        let n = Number::new;
        assert_eq!(n(0.375) * n(-8.0), n(-3.0));
        assert_eq!(n(0.25) + n(0.75), Number::ONE);
        assert_eq!((n(5.0).over(n(3.0)) * n(3.0)).print, n(5.0).print);
        assert_ne!((n(0.1) * n(10.0)).print, Print::ONE, "the float 0.1 is not a tenth");
    }
}
