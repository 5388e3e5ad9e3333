//! Keeps refactoring from making floats worse.
//!
//! Each float cell is evaluated on samples, in single and in double precision. Its first formula also gives a running
//! bound on its rounding error (Wilkinson, 1963). A later formula must stay near that bound, must make no new NaN or
//! infinity, and must keep exact zeros. Where the cell decides a comparison, a floor or a conversion, it must be exact
//! wherever the first formula was.

use super::net::{Formula, Signed};
use super::samples::SAMPLES;

/// The relative error of one rounding.
const ROUNDING: f32 = f32::EPSILON / 2.0;
/// How many times its first formula's bound the error of a cell may be.
const TOLERANCE: f32 = 1.5;
/// In how many samples it may be more.
const LAPSES: usize = 1;

/// A formula evaluated on every sample.
#[derive(Clone)]
pub(super) struct Trace {
    truth: [f64; SAMPLES],
    value: [f32; SAMPLES],
    bound: [f32; SAMPLES],
}

impl Trace {
    /// An atom, which is taken to be exact.
    pub fn exact(value: [f32; SAMPLES]) -> Box<Self> {
        Box::new(Self { truth: value.map(f64::from), value, bound: [0.0; SAMPLES] })
    }

    /// A formula that is no atom, given the traces of its operands.
    pub fn of<'a>(formula: Formula, trace: impl Fn(Signed) -> &'a Self) -> Box<Self> {
        let sign = |operand: Signed| if operand.negated { -1.0 } else { 1.0 };
        let mut result = match formula {
            Formula::Atom => unreachable!("an atom has no formula"),
            Formula::Constant(number) => {
                let (truth, value) = (number.value, number.value as f32);
                let bound = (truth - f64::from(value)).abs() as f32;
                return Box::new(Self { truth: [truth; SAMPLES], value: [value; SAMPLES], bound: [bound; SAMPLES] });
            }
            Formula::Sum([a, _]) | Formula::Product([a, _]) | Formula::Fused([a, _, _]) => Box::new(trace(a).clone()),
        };
        match formula {
            Formula::Sum([a, b]) => result.add(sign(a), trace(b), sign(b)),
            Formula::Product([a, b]) => result.multiply(trace(b), sign(a) * sign(b)),
            Formula::Fused([a, b, c]) => {
                result.multiply(trace(b), sign(a) * sign(b));
                result.add(1.0, trace(c), sign(c));
            }
            _ => {}
        }
        result
    }

    fn add(&mut self, own_sign: f32, other: &Self, sign: f32) {
        for at in 0..SAMPLES {
            self.truth[at] = f64::from(own_sign) * self.truth[at] + f64::from(sign) * other.truth[at];
            self.value[at] = own_sign * self.value[at] + sign * other.value[at];
            self.bound[at] += other.bound[at] + ROUNDING * self.value[at].abs();
        }
    }

    fn multiply(&mut self, other: &Self, sign: f32) {
        for at in 0..SAMPLES {
            let carried = self.bound[at] * other.value[at].abs() + other.bound[at] * self.value[at].abs();
            self.truth[at] *= f64::from(sign) * other.truth[at];
            self.value[at] *= sign * other.value[at];
            self.bound[at] = carried + ROUNDING * self.value[at].abs();
        }
    }

    /// Whether `new` may stand for this, or for its negation. `decisive` cells feed something that is not smooth.
    pub fn accepts(&self, new: &Self, negated: bool, decisive: bool) -> bool {
        let (mut lapses, mut fatal) = (0, false);
        for at in 0..SAMPLES {
            let (truth, old) = (self.truth[at], self.value[at]);
            let new = if negated { -new.value[at] } else { new.value[at] };
            let error = (f64::from(new) - truth).abs() as f32;
            let true_zero = old == 0.0 && truth.abs() as f32 <= 1e-6 * self.bound[at];
            lapses += usize::from(error > TOLERANCE * self.bound[at] + 2.0 * ROUNDING * old.abs());
            fatal |= (old.is_finite() & !new.is_finite()) | (old.is_infinite() & (new != old));
            fatal |= (new != old) & (true_zero | (decisive & (f64::from(old) == truth)));
        }
        !fatal && lapses <= LAPSES
    }
}
