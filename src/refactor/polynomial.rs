//! Small polynomials over cells, and the expansion of a cell into one.

use smallvec::{SmallVec, smallvec};

use super::net::{Cell, Formula, Net, Signed};
use super::number::{Number, Print};

/// The most terms of an expansion: enough for a row of a product of two matrices with a vector.
const MOST_TERMS: usize = 16;
/// The most factors of a term, whose subsets are all looked at.
pub(super) const MOST_FACTORS: usize = 5;

/// The cells that a term multiplies.
pub(super) type Factors = SmallVec<[Cell; 6]>;

/// A constant times some cells.
#[derive(Clone, Debug)]
pub(super) struct Term {
    pub coefficient: Number,
    /// In order, with repeats.
    pub factors: Factors,
}

/// Terms with different factors and no zero coefficient.
pub(super) type Polynomial = SmallVec<[Term; 4]>;

impl Term {
    /// A value alone.
    pub fn of(signed: Signed) -> Self {
        Self { coefficient: if signed.negated { -Number::ONE } else { Number::ONE }, factors: smallvec![signed.cell] }
    }

    /// The fingerprint of its value.
    pub fn print(&self, net: &Net) -> Print {
        self.factors.iter().fold(self.coefficient.print, |print, &cell| print * net.cells[cell].print)
    }

    /// The product of two terms.
    pub fn times(&self, other: &Self) -> Self {
        let mut factors: Factors = self.factors.iter().chain(&other.factors).copied().collect();
        factors.sort_unstable();
        Self { coefficient: self.coefficient * other.coefficient, factors }
    }

    /// The factors that are left without some, if it has them all.
    pub fn without(&self, factors: &[Cell]) -> Option<Factors> {
        let mut left = self.factors.clone();
        for factor in factors {
            left.remove(left.iter().position(|own| own == factor)?);
        }
        Some(left)
    }

    /// Keeps only the factors that another term has too.
    pub fn keep_common(factors: &mut Factors, other: &Self) {
        let mut theirs = other.factors.clone();
        factors.retain(|factor| theirs.iter().position(|their| their == factor).map(|at| theirs.remove(at)).is_some());
    }
}

/// Adds a term, and drops what cancels.
pub(super) fn add_term(sum: &mut Polynomial, term: Term) {
    match sum.iter().position(|own| own.factors == term.factors) {
        None => sum.extend((term.coefficient.print != Print::ZERO).then_some(term)),
        Some(at) => {
            sum[at].coefficient = sum[at].coefficient + term.coefficient;
            if sum[at].coefficient.print == Print::ZERO {
                sum.remove(at);
            }
        }
    }
}

/// One random way to cut the network below a cell.
pub(super) struct Expansion {
    seed: u64,
    depth: u8,
    /// The chance, in 256ths, to open a cell that has one reader, and one that has more.
    private: u8,
    shared: u8,
    /// The chance to multiply out a sum.
    distribute: u8,
}

impl Expansion {
    /// Draws a cut. Shallow ones are likeliest, since they are cheap and their factorings are near the present one.
    pub fn random(random: &mut fastrand::Rng) -> Self {
        let mut among = |options: &[u8]| options[random.usize(..options.len())];
        Self {
            depth: among(&[1, 1, 2, 2, 3, 3, 4, 6]),
            private: among(&[180, 230, 255, 255]),
            shared: among(&[0, 40, 128, 128, 255]),
            distribute: among(&[0, 100, 255, 255]),
            seed: random.u64(..),
        }
    }

    /// A cell as a polynomial, unless that has too many terms.
    pub fn of(&self, net: &Net, cell: Cell) -> Option<Polynomial> {
        self.formula(net, net.cells[cell].formula, self.depth)
    }

    fn formula(&self, net: &Net, formula: Formula, depth: u8) -> Option<Polynomial> {
        let (mut sum, addend) = match formula {
            Formula::Atom => return None,
            Formula::Constant(coefficient) => return Some(smallvec![Term { coefficient, factors: Factors::new() }]),
            Formula::Sum([a, b]) => (self.operand(net, a, depth), Some(b)),
            Formula::Product([a, b]) => (self.product(net, a, b, depth), None),
            Formula::Fused([a, b, c]) => (self.product(net, a, b, depth), Some(c)),
        };
        addend
            .into_iter()
            .flat_map(|addend| self.operand(net, addend, depth))
            .for_each(|term| add_term(&mut sum, term));
        (sum.len() <= MOST_TERMS).then_some(sum)
    }

    /// A throw that is the same wherever a cell turns up in this expansion.
    fn throw(&self, cell: Cell) -> [u8; 8] {
        (self.seed ^ u64::from(cell.0))
            .wrapping_mul(0x9e37_79b9_7f4a_7c15)
            .rotate_left(29)
            .wrapping_mul(0xbf58_476d_1ce4_e5b9)
            .to_be_bytes()
    }

    fn operand(&self, net: &Net, signed: Signed, depth: u8) -> Polynomial {
        let info = &net.cells[signed.cell];
        let chance = if info.readers > 1 { self.shared } else { self.private };
        let open = matches!(info.formula, Formula::Constant(_)) || (depth > 0 && self.throw(signed.cell)[0] < chance);
        let opened = open.then(|| self.formula(net, info.formula.times(signed.negated), depth.saturating_sub(1)));
        opened.flatten().unwrap_or_else(|| smallvec![Term::of(signed)])
    }

    fn product(&self, net: &Net, a: Signed, b: Signed, depth: u8) -> Polynomial {
        let side = |signed: Signed| {
            let opened = self.operand(net, signed, depth);
            if opened.len() > 1 && self.throw(signed.cell)[1] >= self.distribute {
                smallvec![Term::of(signed)]
            } else {
                opened
            }
        };
        let (mut left, mut right) = (side(a), side(b));
        let degree = |side: &Polynomial| side.iter().map(|term| term.factors.len()).max().unwrap_or(0);
        while left.len() * right.len() > MOST_TERMS || degree(&left) + degree(&right) > MOST_FACTORS {
            if (left.len(), degree(&left)) > (right.len(), degree(&right)) && degree(&left) + left.len() > 2
                || degree(&right) + right.len() <= 2
            {
                left = smallvec![Term::of(a)];
            } else {
                right = smallvec![Term::of(b)];
            }
        }
        let mut product = Polynomial::new();
        left.iter().for_each(|x| right.iter().for_each(|y| add_term(&mut product, x.times(y))));
        product
    }
}
