//! Floats that are never rounded: the real numbers, with IEEE's two zeros, two infinities and NaN.

use super::floats::Float;
use super::integer::Integer;
use super::script::{Formula, Script, smt, vector};
use crate::ops::float::{self, Round};

/// Such a float.
#[derive(Clone, Copy, Debug)]
pub struct Real {
    nan: Formula,
    /// Whether it is infinite, unless it is NaN.
    infinite: Formula,
    /// Its sign, which agrees with that of `value`.
    negative: Formula,
    /// Its value, if it is finite.
    value: Formula,
}

impl Real {
    fn is_zero(self, s: &mut Script) -> Formula {
        smt!(s, "(and (not {}) (= {} 0.0))", self.infinite, self.value)
    }
}

impl Float for Real {
    const ROUNDS: bool = false;

    fn constant(s: &mut Script, value: f64, bits: u8) -> Self {
        let value = float::to_f64(float::from_f64(value, bits), bits);
        let size = if value.is_finite() { value.abs() } else { 0.0 };
        // Every float has a finite decimal form.
        let digits = format!("{size:.1074}");
        let digits = format!("{}0", digits.trim_end_matches('0'));
        let flags = [value.is_nan(), value.is_infinite(), value.is_sign_negative()];
        let [nan, infinite, negative] = flags.map(|flag| smt!(s, "{flag}"));
        Self { nan, infinite, negative, value: s.name(if value < 0.0 { format!("(- {digits})") } else { digits }) }
    }

    /// Bits tell nothing here, except that the same bits are the same float.
    fn from_bits(s: &mut Script, formula: Formula, _: u8) -> Self {
        let parts = [("nan", "Bool"), ("infinite", "Bool"), ("negative", "Bool"), ("value", "Real")];
        let [nan, infinite, negative, value] =
            parts.map(|(name, sort)| s.call(name, sort, &[formula], |_, _| "true".into()));
        let fact = smt!(s, "(ite {negative} (<= {value} 0.0) (>= {value} 0.0))");
        s.assume(fact);
        Self { nan, infinite, negative, value }
    }

    fn to_bits(self, s: &mut Script, bits: u8) -> Formula {
        s.call("bits", &vector(bits), &self.unknowns(), |_, _| "true".into())
    }

    fn unknowns(self) -> Vec<Formula> {
        vec![self.nan, self.infinite, self.negative, self.value]
    }

    fn read(values: &[String]) -> Option<f64> {
        let [nan, infinite, negative, value] = values else { return None };
        let size = match (nan.as_str(), infinite.as_str()) {
            ("true", _) => f64::NAN,
            (_, "true") => f64::INFINITY,
            _ => value.trim_matches(['(', '-', ' ', '?', ')']).parse().ok()?,
        };
        Some(if negative == "true" { -size } else { size })
    }

    fn choose(s: &mut Script, condition: Formula, a: Self, b: Self) -> Self {
        let mut one = |a, b| smt!(s, "(ite {condition} {a} {b})");
        Self {
            nan: one(a.nan, b.nan),
            infinite: one(a.infinite, b.infinite),
            negative: one(a.negative, b.negative),
            value: one(a.value, b.value),
        }
    }

    fn is_nan(self, _: &mut Script) -> Formula {
        self.nan
    }

    fn is_negative(self, _: &mut Script) -> Formula {
        self.negative
    }

    fn less(self, s: &mut Script, other: Self) -> Formula {
        let [low, high] = [self, other].map(|x| format!("(and {} (not {}))", x.infinite, x.negative));
        let [bottom, under] = [self, other].map(|x| format!("(and {} {})", x.infinite, x.negative));
        let order = format!("(or {bottom} {high} (< {} {}))", self.value, other.value);
        smt!(s, "(and (not (or {} {} {low} {under})) {order})", self.nan, other.nan)
    }

    fn equal(self, s: &mut Script, other: Self) -> Formula {
        let (a, b) = (self, other);
        let alike = format!("(ite {} (= {} {}) (= {} {}))", a.infinite, a.negative, b.negative, a.value, b.value);
        smt!(s, "(and (not (or {} {})) (= {} {}) {alike})", a.nan, b.nan, a.infinite, b.infinite)
    }

    fn negated(self, s: &mut Script) -> Self {
        Self { negative: smt!(s, "(not {})", self.negative), value: smt!(s, "(- {})", self.value), ..self }
    }

    fn flushed(self, _: &mut Script) -> Self {
        self
    }

    fn sum(self, s: &mut Script, other: Self, _: Round) -> Self {
        let (Self { infinite: big, negative: x, .. }, Self { infinite: other_big, negative: y, .. }) = (self, other);
        let value = smt!(s, "(+ {} {})", self.value, other.value);
        Self {
            nan: smt!(s, "(or {} {} (and {big} {other_big} (xor {x} {y})))", self.nan, other.nan),
            infinite: smt!(s, "(or {big} {other_big})"),
            negative: smt!(s, "(ite {big} {x} (ite {other_big} {y} (or (< {value} 0.0) (and {x} {y}))))"),
            value,
        }
    }

    fn product(self, s: &mut Script, other: Self, _: Round) -> Self {
        let [first, second] =
            [(self, other), (other, self)].map(|(a, b)| format!("{} (and {} {})", a.nan, a.infinite, b.is_zero(s)));
        Self {
            nan: smt!(s, "(or {first} {second})"),
            infinite: smt!(s, "(or {} {})", self.infinite, other.infinite),
            negative: smt!(s, "(xor {} {})", self.negative, other.negative),
            value: smt!(s, "(* {} {})", self.value, other.value),
        }
    }

    fn fused(self, s: &mut Script, other: Self, third: Self, round: Round) -> Self {
        self.product(s, other, round).sum(s, third, round)
    }

    fn reciprocal(self, s: &mut Script) -> Option<Self> {
        let (value, zero) = (s.call("reciprocal", "Real", &self.unknowns(), |_, _| "true".into()), self.is_zero(s));
        let fact = smt!(s, "(ite (or {} {zero}) (= {value} 0.0) (= (* {value} {}) 1.0))", self.infinite, self.value);
        s.assume(fact);
        Some(Self { infinite: zero, value, ..self })
    }

    fn root(self, s: &mut Script) -> Option<Self> {
        let (value, zero) = (s.call("root", "Real", &self.unknowns(), |_, _| "true".into()), self.is_zero(s));
        let nan = smt!(s, "(or {} (and {} (not {zero})))", self.nan, self.negative);
        let square = format!("(ite (or {nan} {}) 0.0 {})", self.infinite, self.value);
        let fact = smt!(s, "(and (>= {value} 0.0) (= (* {value} {value}) {square}))");
        s.assume(fact);
        Some(Self { nan, value, ..self })
    }

    fn whole(self, s: &mut Script, round: Round) -> Self {
        let x = self.value;
        let (floor, ceiling) = (format!("(to_int {x})"), format!("(- (to_int (- {x})))"));
        let whole = match round {
            Round::Down => floor,
            Round::Up => ceiling,
            Round::Zero => format!("(ite (< {x} 0.0) {ceiling} {floor})"),
            Round::Nearest => {
                format!("(ite (is_int (+ {x} 0.5)) (+ {floor} (mod {floor} 2)) (to_int (+ {x} 0.5)))")
            }
        };
        Self { value: smt!(s, "(to_real {whole})"), ..self }
    }

    fn convert(self, _: &mut Script, _: u8, _: Round) -> Self {
        self
    }

    fn from_integer(_: &mut Script, _: &Integer, _: u8, _: Round) -> Option<Self> {
        None
    }

    fn to_integer(self, _: &mut Script, _: u32) -> Option<Integer> {
        None
    }
}
