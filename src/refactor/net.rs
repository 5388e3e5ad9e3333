//! The sums and products of a program, as a network in which each value, up to its sign, has one definition.

use std::ops::Neg;

use smallvec::SmallVec;

use super::Prices;
use super::draft::Life;
use super::number::{Number, Print};
use crate::Map;
use crate::egraph::Class;
use crate::index::{Table, index};
use crate::ir::{Point, Skeleton, Uniformity};

index!(
    /// A value of the network.
    Cell(u32), "cell"
);

/// A kind of number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Ring {
    Float,
    Integer,
}

/// A cell or its negation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Signed {
    pub cell: Cell,
    pub negated: bool,
}

impl Signed {
    /// Its negation, if `negated`.
    pub fn times(self, negated: bool) -> Self {
        Self { negated: self.negated != negated, ..self }
    }
}

impl Neg for Signed {
    type Output = Self;
    fn neg(self) -> Self {
        self.times(true)
    }
}

impl From<Cell> for Signed {
    fn from(cell: Cell) -> Self {
        Self { cell, negated: false }
    }
}

/// How a cell is computed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Formula {
    /// By something other than a sum or a product.
    Atom,
    Constant(Number),
    Sum([Signed; 2]),
    Product([Signed; 2]),
    /// The product of the first two, plus the third.
    Fused([Signed; 3]),
}

impl Formula {
    /// The cells that it reads.
    pub fn operands(&self) -> &[Signed] {
        match self {
            Self::Atom | Self::Constant(_) => &[],
            Self::Sum(operands) | Self::Product(operands) => operands,
            Self::Fused(operands) => operands,
        }
    }

    /// The formula of the negated value, if `negated`.
    pub fn times(self, negated: bool) -> Self {
        match self {
            Self::Constant(number) if negated => Self::Constant(-number),
            Self::Sum([a, b]) => Self::Sum([a.times(negated), b.times(negated)]),
            Self::Product([a, b]) => Self::Product([a.times(negated), b]),
            Self::Fused([a, b, c]) => Self::Fused([a.times(negated), b, c.times(negated)]),
            other => other,
        }
    }
}

/// All that is known of a cell.
#[derive(Clone, Copy, Debug)]
pub(super) struct CellInfo {
    pub formula: Formula,
    pub ring: Ring,
    pub print: Print,
    pub uniformity: Uniformity,
    /// A point from which it can be computed.
    pub ready: Point,
    /// Where the input program has it. A new cell is made as soon as its operands are, and is not meant to last.
    pub life: Life,
    pub cost: f32,
    /// How many live formulas and other operations read it. It is live while any do.
    pub readers: u32,
    /// Its class, if the draft had it.
    pub class: Option<Class>,
}

/// A network, with the cost of its live cells kept up to date.
#[derive(Clone)]
pub(super) struct Net<'a> {
    pub cells: Table<Cell, CellInfo>,
    /// The cost of the live cells.
    pub cost: f64,
    pub skeleton: &'a Skeleton,
    pub prices: Prices,
    pub loop_weight: f32,
    by_print: Map<(Ring, Print), Cell>,
}

impl<'a> Net<'a> {
    /// A network with no cells.
    pub fn new(skeleton: &'a Skeleton, prices: Prices, loop_weight: f32) -> Self {
        Self { cells: Table::default(), cost: 0.0, skeleton, prices, loop_weight, by_print: Map::default() }
    }

    /// The fingerprint of a value.
    #[inline]
    pub fn print(&self, signed: Signed) -> Print {
        let print = self.cells[signed.cell].print;
        if signed.negated { -print } else { print }
    }

    /// The cell, live or not, that has a value.
    #[inline]
    pub fn find(&self, ring: Ring, print: Print) -> Option<Signed> {
        self.by_print
            .get(&(ring, print.unsigned()))
            .map(|&cell| Signed { cell, negated: self.cells[cell].print != print })
    }

    /// Whether what is ready at `point` is at hand wherever something that is ready at `later` is.
    pub fn precedes(&self, point: Point, later: Point) -> bool {
        point <= later && self.skeleton.dominates(self.skeleton.points[point].block, self.skeleton.points[later].block)
    }

    /// The price of a formula, before loop weights.
    pub fn price(&self, ring: Ring, formula: Formula) -> f32 {
        let prices = if ring == Ring::Float { &self.prices.float } else { &self.prices.integer };
        let at = |operands: &[Signed]| {
            prices.at(operands
                .iter()
                .fold(Uniformity::Draw, |most, operand| most.max(self.cells[operand.cell].uniformity)))
        };
        let scales = |operands: &[Signed]| {
            operands[..2].iter().any(
                |operand| matches!(self.cells[operand.cell].formula, Formula::Constant(number) if number.is_scale()),
            )
        };
        match &formula {
            Formula::Atom | Formula::Constant(_) => 0.0,
            Formula::Sum(operands) => at(operands).add,
            Formula::Product(operands) if scales(operands) => at(operands).scale,
            Formula::Product(operands) => at(operands).multiply,
            Formula::Fused(operands) if scales(operands) => at(operands).scale_add,
            Formula::Fused(operands) => at(operands).multiply_add,
        }
    }

    /// A cell that nothing reads yet, for a formula that is no atom.
    pub fn describe(&self, ring: Ring, formula: Formula) -> CellInfo {
        let print = match formula {
            Formula::Atom => Print::ZERO,
            Formula::Constant(number) => number.print,
            Formula::Sum([a, b]) => self.print(a) + self.print(b),
            Formula::Product([a, b]) => self.print(a) * self.print(b),
            Formula::Fused([a, b, c]) => self.print(a) * self.print(b) + self.print(c),
        };
        let operands = formula.operands().iter().map(|operand| &self.cells[operand.cell]);
        let (uniformity, ready) = operands
            .fold((Uniformity::Draw, Point(0)), |most, cell| (most.0.max(cell.uniformity), most.1.max(cell.ready)));
        let born = formula.operands().iter().map(|operand| self.cells[operand.cell].life.born).max().unwrap_or(0);
        let depth = self.skeleton.blocks[self.skeleton.points[ready].block].loop_depth;
        let cost = self.price(ring, formula) * self.loop_weight.powi(depth.into()) + self.holding(formula, born);
        let life = Life { born, last_read: born };
        CellInfo { formula, ring, print, uniformity, ready, life, cost, readers: 0, class: None }
    }

    /// What a cell would cost under another formula.
    pub fn cost_of(&self, cell: Cell, formula: Formula) -> f32 {
        let (old, new) = (&self.cells[cell], self.describe(self.cells[cell].ring, formula));
        new.cost - self.holding(formula, new.life.born) + self.holding(formula, old.life.born)
    }

    /// The price of reading operands outside their lives. Without it, moves that save nothing would shuffle the terms
    /// of a long sum, which then all need registers at once.
    fn holding(&self, formula: Formula, at: u32) -> f32 {
        let held = formula.operands().iter().map(|operand| &self.cells[operand.cell]);
        let distance = |cell: &CellInfo| at.saturating_sub(cell.life.last_read).max(cell.life.born.saturating_sub(at));
        let excess = held
            .filter(|cell| cell.uniformity != Uniformity::Draw)
            .map(|cell| distance(cell).saturating_sub(self.prices.holding.free));
        self.prices.holding.price * excess.sum::<u32>() as f32
    }

    /// Adds a cell whose value no other has.
    pub fn insert(&mut self, info: CellInfo) -> Cell {
        let cell = self.cells.push(info);
        self.by_print.insert((info.ring, info.print.unsigned()), cell);
        cell
    }

    /// Forgets the cells from `first` on, which nothing may read.
    pub fn truncate(&mut self, first: Cell) {
        for info in self.cells.split_off(first) {
            self.by_print.remove(&(info.ring, info.print.unsigned()));
        }
    }

    /// Gives a live cell another formula.
    pub fn redefine(&mut self, cell: Cell, formula: Formula, cost: f32) {
        let old = self.cells[cell];
        self.cells[cell] = CellInfo { formula, cost, ..old };
        self.cost += f64::from(cost - old.cost);
        self.count(formula.operands(), true);
        self.count(old.formula.operands(), false);
    }

    /// Adds a reader to each operand or takes one away, and so on down through whatever lives or dies by that.
    pub fn count(&mut self, operands: &[Signed], more: bool) {
        let mut todo: SmallVec<[Signed; 16]> = operands.into();
        while let Some(operand) = todo.pop() {
            let info = &mut self.cells[operand.cell];
            info.readers = if more { info.readers + 1 } else { info.readers - 1 };
            if info.readers == u32::from(more) {
                self.cost += f64::from(if more { info.cost } else { -info.cost });
                todo.extend_from_slice(info.formula.operands());
            }
        }
    }

    /// The live cells, each after its operands.
    pub fn live_in_order(&self) -> Vec<Cell> {
        let live = self.cells.entries().filter(|(_, info)| info.readers > 0).map(|(cell, _)| cell);
        crate::index::post_order(self.cells.len(), live, |cell| {
            self.cells[cell].formula.operands().iter().map(|operand| operand.cell)
        })
    }
}
