//! What the table's rows need of floats, in either arithmetic.

use super::integer::Integer;
use super::script::{Formula, Script, smt};
use crate::ops::Op;
use crate::ops::float::Round;

/// A float in the solver.
pub trait Float: Copy {
    /// Whether results are rounded, so that a float is a function of its bits and they of it.
    const ROUNDS: bool;

    /// A constant.
    fn constant(s: &mut Script, value: f64, bits: u8) -> Self;
    /// The float with these bits.
    fn from_bits(s: &mut Script, formula: Formula, bits: u8) -> Self;
    /// Its bits. Those of a NaN are the interpreter's.
    fn to_bits(self, s: &mut Script, bits: u8) -> Formula;
    /// The unknowns from which [`Self::read`] finds the value of an input, beside its bits.
    fn unknowns(self) -> Vec<Formula>;
    /// The value that the solver has given those unknowns, as it prints them.
    fn read(values: &[String]) -> Option<f64>;

    /// One of two, by a boolean.
    fn choose(s: &mut Script, condition: Formula, a: Self, b: Self) -> Self;
    /// Whether it is NaN.
    fn is_nan(self, s: &mut Script) -> Formula;
    /// Whether its sign is set. That of a NaN may be either way.
    fn is_negative(self, s: &mut Script) -> Formula;
    /// IEEE's `<`.
    fn less(self, s: &mut Script, other: Self) -> Formula;
    /// IEEE's `==`.
    fn equal(self, s: &mut Script, other: Self) -> Formula;

    /// With the other sign.
    fn negated(self, s: &mut Script) -> Self;
    /// With a denormal as zero.
    fn flushed(self, s: &mut Script) -> Self;
    /// The sum.
    fn sum(self, s: &mut Script, other: Self, round: Round) -> Self;
    /// The product.
    fn product(self, s: &mut Script, other: Self, round: Round) -> Self;
    /// The product plus a third, rounded once.
    fn fused(self, s: &mut Script, other: Self, third: Self, round: Round) -> Self;
    /// The reciprocal, unless it is an approximation.
    fn reciprocal(self, s: &mut Script) -> Option<Self>;
    /// The square root, likewise.
    fn root(self, s: &mut Script) -> Option<Self>;
    /// The whole number in a direction.
    fn whole(self, s: &mut Script, round: Round) -> Self;
    /// At another width.
    fn convert(self, s: &mut Script, bits: u8, round: Round) -> Self;
    /// An integer as a float, if this arithmetic can relate the two.
    fn from_integer(s: &mut Script, value: &Integer, bits: u8, round: Round) -> Option<Self>;
    /// Truncated to a signed integer of a size. It saturates, and NaN is zero.
    fn to_integer(self, s: &mut Script, size: u32) -> Option<Integer>;

    /// With this sign.
    fn with_sign(self, s: &mut Script, negative: Formula) -> Self {
        let (own, other) = (self.is_negative(s), self.negated(s));
        let kept = smt!(s, "(= {own} {negative})");
        Self::choose(s, kept, self, other)
    }

    /// With no sign.
    fn size(self, s: &mut Script) -> Self {
        let negative = smt!(s, "false");
        self.with_sign(s, negative)
    }

    /// Whether two are the same: all NaNs are, and the two zeros unless `signed`.
    fn same(self, s: &mut Script, other: Self, signed: bool) -> Formula {
        let (a, b, equal) = (self.is_nan(s), other.is_nan(s), self.equal(s, other));
        let (x, y) = (self.is_negative(s), other.is_negative(s));
        smt!(s, "(or (and {a} {b}) (and {equal} (or (not {signed}) (= {x} {y}))))")
    }

    /// The lesser of two, or else the greater: a number beats NaN, and -0 is below +0.
    fn extreme(self, s: &mut Script, other: Self, least: bool) -> Self {
        let (low, high) = if least { (self, other) } else { (other, self) };
        let (less, equal, negative) = (low.less(s, high), low.equal(s, high), low.is_negative(s));
        let first = smt!(s, "(or {less} (and {equal} {negative}) {})", other.is_nan(s));
        Self::choose(s, first, self, other)
    }

    /// Assumes what any approximation of an operation keeps to, where `result` stands for its result.
    fn approximated(self, s: &mut Script, op: Op, bits: u8, result: Self) {
        let [zero, one, infinity] = [0.0, 1.0, f64::INFINITY].map(|value| Self::constant(s, value, bits));
        let (nan, no_result, negative) = (self.is_nan(s), result.is_nan(s), self.less(s, zero));
        let (sign, result_sign) = (self.is_negative(s), result.is_negative(s));
        let (size, result_size) = (self.size(s), result.size(s));
        let mut takes = |from: Self, to: Self| format!("(=> {} {})", size.equal(s, from), result_size.equal(s, to));
        let fact = match op {
            Op::Frcp => {
                let ends = [takes(zero, infinity), takes(one, one), takes(infinity, zero)].join(" ");
                format!("(and (= {nan} {no_result}) (or {nan} (= {sign} {result_sign})) {ends})")
            }
            Op::Fsqrt | Op::Frsq => {
                let ends = match op {
                    Op::Fsqrt => [takes(zero, zero), takes(infinity, infinity)].join(" "),
                    _ => [takes(zero, infinity), takes(infinity, zero)].join(" "),
                };
                let (low, high) = if op == Op::Fsqrt { (result_size, one) } else { (one, result_size) };
                let below = format!("(or {} (not {}))", one.less(s, self), high.less(s, low));
                let above = format!("(or {} (not {}))", self.less(s, one), low.less(s, high));
                let number = format!("(and (= {sign} {result_sign}) {ends} {below} {above})");
                format!("(and (= {no_result} (or {nan} {negative})) (or {no_result} {number}))")
            }
            Op::Fexp2 => format!("(and (= {nan} {no_result}) (or {nan} (not {result_sign})))"),
            Op::Flog2 => format!("(= {no_result} (or {nan} {negative}))"),
            _ => format!("(= {no_result} (or {nan} {}))", size.equal(s, infinity)),
        };
        let fact = s.name(fact);
        s.assume(fact);
    }
}
