//! Turns a polynomial back into formulas, at random, and leaning toward values that are live already.
//!
//! Factoring is by algebraic division, as in Brayton's logic synthesis (1987), with a random divisor.

use smallvec::{SmallVec, smallvec};

use super::net::{Cell, CellInfo, Formula, Net, Ring, Signed};
use super::number::{Number, Print};
use super::polynomial::{Factors, MOST_FACTORS, Polynomial, Term, add_term};
use crate::ir::Uniformity;

/// From so many terms on, all but one of them are looked for among known values, beside every pair.
const FEWEST_FOR_ALL_BUT_ONE: usize = 4;
/// The range of float constants that may be made, well clear of overflow and underflow.
const FLOAT_SIZES: std::ops::Range<f64> = 1e-20..1e20;
/// The largest integer constant that may be made, well within what an `f64` holds exactly.
const LARGEST_INTEGER: f64 = 1e12;

/// How often each choice is taken, in percent. What usually pays is likely, and nothing is certain, so that every
/// factoring can be reached.
mod percent {
    /// Looking for some terms whose sum is a known value.
    pub const REUSE: u8 = 70;
    /// Dividing, and not just taking terms off.
    pub const DIVIDE: u8 = 88;
    /// Adding uniform terms and bare values first.
    pub const UNIFORM_FIRST: u8 = 75;
    /// Taking off several terms at once.
    pub const PEEL_SEVERAL: u8 = 15;
    /// Leaving out one of the terms that share a divisor.
    pub const LEAVE_ONE: u8 = 15;
    /// Taking out all the factors that those terms share.
    pub const ALL_FACTORS: u8 = 75;
    /// Taking out a constant that they share.
    pub const SHARED_CONSTANT: u8 = 80;
    /// Taking out one that they do not.
    pub const OTHER_CONSTANT: u8 = 20;
    /// Looking for more multiples of the same divisor.
    pub const DIVIDE_FURTHER: u8 = 85;
}

/// Something that has been built, but for its last operation, which may yet fuse with a sum.
enum Built {
    Value(Signed),
    Open(Formula),
}

/// One attempt to give `root` a new formula. The cells that it makes are dead until that formula is taken.
pub(super) struct Factoring<'a, 'n> {
    pub net: &'a mut Net<'n>,
    pub random: &'a mut fastrand::Rng,
    pub root: Cell,
    /// The cells that were given a formula, each after its operands.
    pub made: SmallVec<[Cell; 16]>,
}

impl Factoring<'_, '_> {
    /// A formula for the root, or `None` if this attempt came to nothing.
    pub fn formula(&mut self, polynomial: Polynomial) -> Option<Formula> {
        match self.build(polynomial)? {
            Built::Open(formula) if !formula.operands().is_empty() => Some(formula),
            _ => None,
        }
    }

    fn ring(&self) -> Ring {
        self.net.cells[self.root].ring
    }

    fn chance(&mut self, percent: u8) -> bool {
        self.random.u8(..100) < percent
    }

    fn at_hand(&self, cell: Cell) -> bool {
        let info = &self.net.cells[cell];
        let ready = || self.net.precedes(info.ready, self.net.cells[self.root].ready);
        cell != self.root && if info.readers > 0 { ready() } else { self.made.contains(&cell) }
    }

    /// A value that costs nothing more.
    fn known(&self, print: Print) -> Option<Signed> {
        self.net.find(self.ring(), print).filter(|found| self.at_hand(found.cell))
    }

    fn close(&mut self, built: Built) -> Option<Signed> {
        let formula = match built {
            Built::Value(value) => return Some(value),
            Built::Open(formula) => formula,
        };
        let info = self.net.describe(self.ring(), formula);
        let signed = match self.net.find(info.ring, info.print) {
            None => self.net.insert(info).into(),
            Some(found) if self.at_hand(found.cell) => return Some(found),
            Some(found) if self.net.cells[found.cell].readers > 0 => return None,
            Some(found) => {
                let old = &mut self.net.cells[found.cell];
                if old.formula != Formula::Atom {
                    *old =
                        CellInfo { formula: formula.times(found.negated), print: old.print, class: old.class, ..info };
                }
                found
            }
        };
        self.made.push(signed.cell);
        Some(signed)
    }

    fn value(&mut self, polynomial: Polynomial) -> Option<Signed> {
        let built = self.build(polynomial)?;
        self.close(built)
    }

    fn build(&mut self, mut polynomial: Polynomial) -> Option<Built> {
        if let [Term { coefficient, factors }] = &polynomial[..] {
            let sound = match self.ring() {
                Ring::Float => FLOAT_SIZES.contains(&coefficient.value.abs()),
                Ring::Integer => {
                    coefficient.value.abs() < LARGEST_INTEGER && Number::new(coefficient.value.round()) == *coefficient
                }
            };
            match factors[..] {
                _ if !sound => return None,
                [] => return Some(Built::Open(Formula::Constant(*coefficient))),
                [cell] if coefficient.is_unit() => {
                    return Some(Built::Value(Signed { cell, negated: coefficient.value < 0.0 }));
                }
                _ => {}
            }
        }
        let print = polynomial.iter().fold(Print::ZERO, |sum, term| sum + term.print(self.net));
        // A shared product can still be worth making again, inside a multiply-add.
        if let Some(known) = self.known(print).filter(|_| polynomial.len() > 1 || self.random.u8(..4) > 0) {
            return Some(Built::Value(known));
        }
        match polynomial.len() {
            0 => None,
            1 => self.product(polynomial.pop()?),
            _ => self.sum(polynomial),
        }
    }

    /// Splits a term in two, preferring parts that are known or more uniform than the whole.
    fn product(&mut self, term: Term) -> Option<Built> {
        let scaled = !term.coefficient.is_unit();
        let count = term.factors.len().min(MOST_FACTORS + 1) + usize::from(scaled);
        let all = (1usize << count) - 1;
        let mut parts = [(Print::ONE, Uniformity::Draw); 1 << (MOST_FACTORS + 2)];
        for subset in 1..=all {
            let cell = term.factors.get(subset.trailing_zeros() as usize).map(|&cell| &self.net.cells[cell]);
            let (print, uniformity) =
                cell.map_or((term.coefficient.print, Uniformity::Draw), |info| (info.print, info.uniformity));
            let rest = parts[subset & (subset - 1)];
            parts[subset] = (rest.0 * print, rest.1.max(uniformity));
        }
        let mut best = (f32::MIN, 1);
        for subset in (1..all).step_by(2).filter(|_| count > 2) {
            let merit = |subset: usize| match (subset.count_ones() - 1) as f32 {
                0.0 => 0.0,
                products if self.known(parts[subset].0).is_some() => products,
                products if parts[subset].1 < parts[all].1 => 0.7 * products,
                _ => 0.0,
            };
            let merit = merit(subset) + merit(all ^ subset) + 1.2 * self.random.f32();
            best = if merit > best.0 { (merit, subset) } else { best };
        }
        let side = |inside: bool| -> Polynomial {
            let has = |at: usize| (best.1 >> at & 1 == 1) == inside;
            let factors = term.factors.iter().enumerate().filter(|(at, _)| has(*at)).map(|(_, &cell)| cell).collect();
            smallvec![Term {
                coefficient: if has(term.factors.len()) { term.coefficient } else { Number::ONE },
                factors
            }]
        };
        let (a, b) = (side(true), side(false));
        Some(Built::Open(Formula::Product([self.value(a)?, self.value(b)?])))
    }

    fn sum(&mut self, mut polynomial: Polynomial) -> Option<Built> {
        if polynomial.len() > 2 && self.chance(percent::REUSE) && self.reuse_part(&mut polynomial) {
            return self.build(polynomial);
        }
        let division = if self.chance(percent::DIVIDE) { self.divide(&polynomial) } else { None };
        let (first, rest) = match division {
            Some((a, b, rest)) => (Built::Open(Formula::Product([self.value(a)?, self.value(b)?])), rest),
            None => {
                let part = self.peel(&mut polynomial);
                (self.build(part)?, polynomial)
            }
        };
        if rest.is_empty() {
            return Some(first);
        }
        let rest = self.build(rest)?;
        let (product, addend) = match (first, rest) {
            (Built::Open(Formula::Product(product)), other) | (other, Built::Open(Formula::Product(product))) => {
                (product, self.close(other)?)
            }
            (first, rest) => return Some(Built::Open(Formula::Sum([self.close(first)?, self.close(rest)?]))),
        };
        let price = |formula| self.net.price(self.ring(), formula);
        let fused = Formula::Fused([product[0], product[1], addend]);
        let uniformity = |operand: Signed| self.net.cells[operand.cell].uniformity;
        let widest = [product[0], product[1], addend].into_iter().max_by_key(|&operand| uniformity(operand))?;
        if price(fused) < price(Formula::Product(product)) + price(Formula::Sum([widest, addend])) {
            return Some(Built::Open(fused));
        }
        Some(Built::Open(Formula::Sum([self.close(Built::Open(Formula::Product(product)))?, addend])))
    }

    /// Replaces some terms by a known value that is their sum.
    fn reuse_part(&mut self, polynomial: &mut Polynomial) -> bool {
        let prints: SmallVec<[Print; 16]> = polynomial.iter().map(|term| term.print(self.net)).collect();
        let count = prints.len();
        let mut subsets: SmallVec<[u32; 32]> = (0..count).flat_map(|a| (0..a).map(move |b| 1 << a | 1 << b)).collect();
        subsets
            .extend((0..count).map(|but| ((1 << count) - 1) ^ (1 << but)).filter(|_| count >= FEWEST_FOR_ALL_BUT_ONE));
        let start = self.random.usize(..subsets.len());
        subsets.rotate_left(start);
        let print =
            |subset: u32| (0..count).filter(|at| subset >> at & 1 == 1).fold(Print::ZERO, |sum, at| sum + prints[at]);
        let Some((subset, known)) = subsets.into_iter().find_map(|subset| Some((subset, self.known(print(subset))?)))
        else {
            return false;
        };
        let mut at = 0..;
        polynomial.retain(|_| at.next().is_some_and(|at| subset >> at & 1 == 0));
        add_term(polynomial, Term::of(known));
        true
    }

    fn uniformity(&self, term: &Term) -> Uniformity {
        term.factors.iter().map(|&cell| self.net.cells[cell].uniformity).max().unwrap_or(Uniformity::Draw)
    }

    /// Takes out what is to be added last. Uniform terms and bare values stay, to start the chain of multiply-adds.
    fn peel(&mut self, polynomial: &mut Polynomial) -> Polynomial {
        self.random.shuffle(polynomial);
        if self.chance(percent::UNIFORM_FIRST) {
            polynomial.sort_by_key(|term| {
                (self.uniformity(term), term.factors.len() + usize::from(!term.coefficient.is_unit()) > 1)
            });
        }
        let keep = if self.chance(percent::PEEL_SEVERAL) {
            self.random.usize(1..polynomial.len())
        } else {
            polynomial.len() - 1
        };
        polynomial.drain(keep..).collect()
    }

    /// Writes a polynomial as `a * b + rest`, where `b` has several terms.
    fn divide(&mut self, polynomial: &Polynomial) -> Option<(Polynomial, Polynomial, Polynomial)> {
        let (mut best, mut most) = (None, 0.0);
        for (at, term) in polynomial.iter().enumerate() {
            let constant = (!term.coefficient.is_unit()).then_some(None);
            for cell in term.factors.iter().copied().map(Some).chain(constant) {
                let shares = |other: &Term| {
                    cell.map_or(self.divides(term.coefficient, other.coefficient), |cell| other.factors.contains(&cell))
                };
                let count = polynomial[at..].iter().filter(|other| shares(other)).count();
                let merit = count as f32 * (0.3 + self.random.f32());
                if count > 1 && merit > most {
                    (best, most) = (Some((at, cell)), merit);
                }
            }
        }
        let (at, cell) = best?;
        let lead = &polynomial[at];
        let inside = |term: &Term| {
            cell.map_or(self.divides(lead.coefficient, term.coefficient), |cell| term.factors.contains(&cell))
        };
        let mut group: Polynomial = polynomial.iter().filter(|term| inside(term)).cloned().collect();
        if group.len() > 2 && self.chance(percent::LEAVE_ONE) {
            group.remove(self.random.usize(..group.len()));
        }
        let mut factors: Factors = cell.into_iter().collect();
        if self.chance(percent::ALL_FACTORS) {
            factors = group[0].factors.clone();
            group.iter().for_each(|term| Term::keep_common(&mut factors, term));
        }
        // Taking out one term's constant leaves that term bare, which saves a product if the factor absorbs it.
        let candidate = group[self.random.usize(..group.len())].coefficient;
        let common = group.iter().all(|term| self.divides(candidate, term.coefficient));
        let odds = if common { percent::SHARED_CONSTANT } else { percent::OTHER_CONSTANT };
        let coefficient = match cell {
            None => lead.coefficient,
            _ if self.chance(odds) && (common || self.ring() == Ring::Float) => candidate,
            _ => Number::ONE,
        };
        let over = |term: &Term| {
            Some(Term { coefficient: term.coefficient.over(coefficient), factors: term.without(&factors)? })
        };
        let kernel: Polynomial = group.iter().map(over).collect::<Option<_>>()?;
        let mut rest: Polynomial = polynomial
            .iter()
            .filter(|term| group.iter().all(|member| member.factors != term.factors))
            .cloned()
            .collect();
        let mut quotient: Polynomial = smallvec![Term { coefficient, factors }];
        if self.chance(percent::DIVIDE_FURTHER) {
            divide_further(&kernel, &mut quotient, &mut rest);
        }
        Some((quotient, kernel, rest))
    }

    /// Whether taking one constant out of another is worth a try.
    fn divides(&self, constant: Number, other: Number) -> bool {
        constant.print.unsigned() == other.print.unsigned()
            || (self.ring() == Ring::Integer && other.value % constant.value == 0.0)
    }
}

/// Moves each multiple of `kernel` that `rest` holds into `quotient`.
fn divide_further(kernel: &Polynomial, quotient: &mut Polynomial, rest: &mut Polynomial) {
    let mut at = 0;
    while at < rest.len() && rest.len() >= kernel.len() {
        let lead = &rest[at];
        let place = |factors: &Factors, term: &Term| {
            let wanted = Term { coefficient: Number::ONE, factors: factors.clone() }.times(term).factors;
            let in_ratio = |own: &Term| {
                own.coefficient.print * kernel[0].coefficient.print == lead.coefficient.print * term.coefficient.print
            };
            rest.iter().position(|own| own.factors == wanted && in_ratio(own))
        };
        let found = lead.without(&kernel[0].factors).and_then(|factors| {
            let places: SmallVec<[usize; 8]> =
                kernel.iter().map(|term| place(&factors, term)).collect::<Option<_>>()?;
            Some((Term { coefficient: lead.coefficient.over(kernel[0].coefficient), factors }, places))
        });
        at += 1;
        if let Some((multiple, places)) = found {
            add_term(quotient, multiple);
            let mut index = 0..;
            rest.retain(|_| index.next().is_some_and(|index| !places.contains(&index)));
            at = 0;
        }
    }
}
