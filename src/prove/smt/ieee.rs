//! Floats in SMT-LIB's theory of IEEE 754.

use super::floats::Float;
use super::integer::Integer;
use super::script::{Formula, Script, Style, Use, smt};
use crate::ops::float::{self, Round};

/// A float of a width.
#[derive(Clone, Copy, Debug)]
pub struct Ieee {
    formula: Formula,
    bits: u8,
}

/// The sizes of the exponent and the significand.
fn format(bits: u8) -> String {
    let significand = float::fraction_bits(bits) + 1;
    format!("{} {significand}", bits - significand)
}

fn direction(round: Round) -> &'static str {
    match round {
        Round::Nearest => "RNE",
        Round::Zero => "RTZ",
        Round::Up => "RTP",
        Round::Down => "RTN",
    }
}

impl Ieee {
    fn like(self, formula: Formula) -> Self {
        Self { formula, ..self }
    }

    /// A sum, or a product of sizes, as an unknown function. It commutes and grows with each operand, and negating
    /// both terms of a sum negates it, unless it is zero.
    fn loose(self, s: &mut Script, name: &str, round: Round, args: &[Formula]) -> Formula {
        let relate = |new: &Use, old: &Use| {
            let (a, b) = (new.result, old.result);
            let pairs = |relation: &dyn Fn(Formula, Formula) -> String| {
                let all = |order: [usize; 2]| -> String {
                    new.args.iter().zip(order).map(|(&arg, at)| relation(arg, old.args[at])).collect()
                };
                format!("(or (and {}) (and {}))", all([0, 1]), all([1, 0]))
            };
            let opposite = pairs(&|x, y| format!("(= {x} (fp.neg {y}))"));
            let (below, above) =
                (pairs(&|x, y| format!("(fp.leq {x} {y})")), pairs(&|x, y| format!("(fp.geq {x} {y})")));
            let odd = format!("(=> {opposite} (or (= {a} (fp.neg {b})) (and (fp.isZero {a}) (fp.isZero {b}))))");
            let grows = format!("(=> {below} (not (fp.gt {a} {b}))) (=> {above} (not (fp.lt {a} {b})))");
            format!("(and {} {grows} {})", new.agrees(old, true), if name == "sum" { &odd } else { "true" })
        };
        s.call(&format!("{name} {}", direction(round)), &self.sort(), args, relate)
    }

    fn sort(self) -> String {
        format!("(_ FloatingPoint {})", format(self.bits))
    }
}

impl Float for Ieee {
    const ROUNDS: bool = true;

    fn constant(s: &mut Script, value: f64, bits: u8) -> Self {
        let formula = smt!(s, "(_ bv{} {bits})", float::from_f64(value, bits));
        Self::from_bits(s, formula, bits)
    }

    fn from_bits(s: &mut Script, formula: Formula, bits: u8) -> Self {
        Self { formula: smt!(s, "((_ to_fp {}) {formula})", format(bits)), bits }
    }

    fn to_bits(self, s: &mut Script, bits: u8) -> Formula {
        smt!(s, "(ite (fp.isNaN {0}) (_ bv{1} {bits}) (fp.to_ieee_bv {0}))", self.formula, float::nan(bits))
    }

    fn unknowns(self) -> Vec<Formula> {
        Vec::new()
    }

    fn read(_: &[String]) -> Option<f64> {
        None
    }

    fn choose(s: &mut Script, condition: Formula, a: Self, b: Self) -> Self {
        a.like(smt!(s, "(ite {condition} {} {})", a.formula, b.formula))
    }

    fn is_nan(self, s: &mut Script) -> Formula {
        smt!(s, "(fp.isNaN {})", self.formula)
    }

    fn is_negative(self, s: &mut Script) -> Formula {
        smt!(s, "(fp.isNegative {})", self.formula)
    }

    fn less(self, s: &mut Script, other: Self) -> Formula {
        smt!(s, "(fp.lt {} {})", self.formula, other.formula)
    }

    fn equal(self, s: &mut Script, other: Self) -> Formula {
        smt!(s, "(fp.eq {} {})", self.formula, other.formula)
    }

    fn negated(self, s: &mut Script) -> Self {
        self.like(smt!(s, "(fp.neg {})", self.formula))
    }

    fn size(self, s: &mut Script) -> Self {
        self.like(smt!(s, "(fp.abs {})", self.formula))
    }

    fn flushed(self, s: &mut Script) -> Self {
        let (small, negative) = (smt!(s, "(fp.isSubnormal {})", self.formula), self.is_negative(s));
        let zero = Self::constant(s, 0.0, self.bits).with_sign(s, negative);
        Self::choose(s, small, zero, self)
    }

    fn sum(self, s: &mut Script, other: Self, round: Round) -> Self {
        let (a, b) = (self.formula.min(other.formula), self.formula.max(other.formula));
        if !s.takes(Style::Loose) {
            return self.like(smt!(s, "(fp.add {} {a} {b})", direction(round)));
        }
        let result = self.loose(s, "sum", round, &[a, b]);
        let opposed = format!("(= {a} (fp.neg {b}))");
        let nan = format!("(or (fp.isNaN {a}) (fp.isNaN {b}) (and (fp.isInfinite {a}) {opposed}))");
        let negative = format!("(or (fp.lt {a} (fp.neg {b})) (and (fp.isNegative {a}) (fp.isNegative {b})))");
        let fact = smt!(
            s,
            "(and (= (fp.isNaN {result}) {nan}) (or {nan} (and (= (fp.isNegative {result}) {negative}) \
             (= (fp.isZero {result}) (fp.eq {a} (fp.neg {b}))))))"
        );
        s.assume(fact);
        self.like(result)
    }

    fn product(self, s: &mut Script, other: Self, round: Round) -> Self {
        if !s.takes(Style::Loose) {
            let (a, b) = (self.formula.min(other.formula), self.formula.max(other.formula));
            return self.like(smt!(s, "(fp.mul {} {a} {b})", direction(round)));
        }
        let (a, b) = (self.size(s).formula, other.size(s).formula);
        let size = self.loose(s, "product", round, &[a.min(b), a.max(b)]);
        let clash = |a, b| format!("(fp.isNaN {a}) (and (fp.isZero {a}) (fp.isInfinite {b}))");
        let (one, nan) = (Self::constant(s, 1.0, self.bits).formula, [clash(a, b), clash(b, a)].join(" "));
        let plain = |a, b| {
            format!("(=> (= {a} {one}) (= {size} {b})) (=> (or (fp.isZero {a}) (fp.isInfinite {a})) (= {size} {a}))")
        };
        let plain = [plain(a, b), plain(b, a)].join(" ");
        let fact = smt!(s, "(ite (or {nan}) (fp.isNaN {size}) (and (fp.isPositive {size}) {plain}))");
        s.assume(fact);
        let negative = smt!(s, "(xor {} {})", self.is_negative(s), other.is_negative(s));
        self.like(size).with_sign(s, negative)
    }

    fn fused(self, s: &mut Script, other: Self, third: Self, round: Round) -> Self {
        if !s.takes(Style::Loose) {
            let (a, b) = (self.formula.min(other.formula), self.formula.max(other.formula));
            return self.like(smt!(s, "(fp.fma {} {a} {b} {})", direction(round), third.formula));
        }
        // The product is made positive, by negating the whole if need be. That leaves the sign of a zero open.
        let negative = smt!(s, "(xor {} {})", self.is_negative(s), other.is_negative(s));
        let opposite = third.negated(s);
        let args = [self.size(s), other.size(s), Self::choose(s, negative, opposite, third)].map(|arg| arg.formula);
        let name = format!("fused {}", direction(round));
        let result = s.call(&name, &self.sort(), &args, |a, b| a.agrees(b, true));
        let given = [self, other, third].map(|arg| arg.formula);
        let zero_sign = s.call(&name, "Bool", &given, |a, b| a.agrees(b, true));
        self.like(smt!(
            s,
            "(ite (fp.isZero {result}) (ite {zero_sign} (fp.neg (fp.abs {result})) (fp.abs {result})) \
             (ite {negative} (fp.neg {result}) {result}))"
        ))
    }

    fn reciprocal(self, _: &mut Script) -> Option<Self> {
        None
    }

    fn root(self, _: &mut Script) -> Option<Self> {
        None
    }

    fn whole(self, s: &mut Script, round: Round) -> Self {
        self.like(smt!(s, "(fp.roundToIntegral {} {})", direction(round), self.formula))
    }

    fn convert(self, s: &mut Script, bits: u8, round: Round) -> Self {
        let round = direction(if bits > self.bits { Round::Nearest } else { round });
        let formula = smt!(s, "((_ to_fp {}) {round} {})", format(bits), self.formula);
        if bits == self.bits { self } else { Self { formula, bits } }
    }

    fn from_integer(s: &mut Script, value: &Integer, bits: u8, round: Round) -> Option<Self> {
        // One size for all lets the solver see that two conversions are of one number.
        let signed = value.low(value.size().max(32) + 1, s);
        Some(Self { formula: smt!(s, "((_ to_fp {}) {} {signed})", format(bits), direction(round)), bits })
    }

    fn to_integer(self, s: &mut Script, size: u32) -> Option<Integer> {
        let (x, limit) = (self.formula, 1i128 << (size - 1));
        let [least, most] = [-limit, limit - 1].map(|bound| Integer::from(bound).low(size, s));
        let bound = Self::constant(s, limit as f64, self.bits).formula;
        let formula = smt!(
            s,
            "(ite (fp.isNaN {x}) (_ bv0 {size}) (ite (fp.geq {x} {bound}) {most} \
             (ite (fp.leq {x} (fp.neg {bound})) {least} ((_ fp.to_sbv {size}) RTZ {x}))))"
        );
        Some(Integer::of(formula, size, true))
    }
}
