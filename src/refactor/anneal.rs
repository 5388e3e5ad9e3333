//! One run of refactoring: expands a random cell, factors it again, and keeps the result by Metropolis's rule.

use super::factor::Factoring;
use super::guard::Trace;
use super::import::Original;
use super::net::{Cell, Formula, Net};
use super::polynomial::Expansion;
use crate::extract::heat;
use crate::index::Table;

/// The first temperature, in instructions.
const TEMPERATURE: f64 = 0.25;

struct Run<'a, 'n> {
    original: &'a Original<'n>,
    net: Net<'n>,
    random: fastrand::Rng,
    /// The trace of each float cell under its latest formula.
    traces: Table<Cell, Option<Box<Trace>>>,
    /// The first trace of each cell that the draft did not have.
    firsts: crate::Map<Cell, Box<Trace>>,
    /// The number of the last search for a cycle that passed through each cell.
    seen: Table<Cell, u32>,
    searches: u32,
}

/// The network after so many moves for each cell.
pub(super) fn anneal<'n>(original: &Original<'n>, sweeps: u32, seed: u64) -> Net<'n> {
    let (net, traces) = (original.net.clone(), original.traces[0].clone());
    let mut run = Run {
        original,
        net,
        random: fastrand::Rng::with_seed(seed),
        traces,
        firsts: Default::default(),
        seen: Table::default(),
        searches: 0,
    };
    for sweep in 0..sweeps {
        let temperature = TEMPERATURE * heat(f64::from(sweep) / f64::from(sweeps));
        for cell in run.net.cells.ids() {
            let info = &run.net.cells[cell];
            if info.readers > 0 && !info.formula.operands().is_empty() {
                run.attempt(cell, temperature);
            } else if info.readers == 0 && info.class.is_none() && info.formula.operands().len() > 1 {
                run.traces[cell] = None;
                run.firsts.remove(&cell);
            }
        }
    }
    run.net
}

impl Run<'_, '_> {
    fn attempt(&mut self, root: Cell, temperature: f64) {
        let Some(polynomial) = Expansion::random(&mut self.random).of(&self.net, root) else { return };
        let (first_new, old, before) = (self.net.cells.next_id(), self.net.cells[root], self.net.cost);
        let mut factoring = Factoring { net: &mut self.net, random: &mut self.random, root, made: Default::default() };
        let formula = factoring.formula(polynomial);
        let made = factoring.made;
        let same = |formula: &Formula| {
            let (new, old) = (formula.operands(), old.formula.operands());
            new.len() == old.len() && new.iter().all(|operand| old.iter().any(|own| own.cell == operand.cell))
        };
        if let Some(formula) = formula.filter(|formula| !same(formula) && !self.reaches(formula, root)) {
            self.net.redefine(root, formula, self.net.cost_of(root, formula));
            let rise = self.net.cost - before;
            if (rise < 1e-6 || rise < -temperature * self.random.f64().ln()) && self.is_accurate(&made, root) {
                return;
            }
            self.net.redefine(root, old.formula, old.cost);
        }
        self.net.truncate(first_new);
    }

    /// Whether a formula depends on a cell.
    fn reaches(&mut self, formula: &Formula, target: Cell) -> bool {
        self.searches += 1;
        self.seen.resize(self.net.cells.len(), 0);
        let mut todo: smallvec::SmallVec<[_; 32]> = formula.operands().into();
        // What the target reads now cannot read the target.
        self.net.cells[target].formula.operands().iter().for_each(|operand| self.seen[operand.cell] = self.searches);
        while let Some(operand) = todo.pop() {
            if operand.cell == target {
                return true;
            }
            if std::mem::replace(&mut self.seen[operand.cell], self.searches) != self.searches {
                todo.extend_from_slice(self.net.cells[operand.cell].formula.operands());
            }
        }
        false
    }

    /// Traces the new formulas, and keeps the traces if all pass the guard.
    fn is_accurate(&mut self, made: &[Cell], root: Cell) -> bool {
        self.traces.resize(self.net.cells.len(), None);
        if self.traces[root].is_none() {
            return true;
        }
        let mut fresh: Vec<(Cell, Box<Trace>)> = Vec::new();
        for &cell in made.iter().chain([&root]).filter(|&&cell| self.net.cells[cell].formula != Formula::Atom) {
            let trace = Trace::of(self.net.cells[cell].formula, |operand| {
                fresh
                    .iter()
                    .find(|(cell, _)| *cell == operand.cell)
                    .map_or_else(|| super::traced(&self.traces, operand), |new| &new.1)
            });
            let first =
                self.original.traces[0].get(cell.0 as usize).and_then(Option::as_ref).or(self.firsts.get(&cell));
            let first = first.or(self.traces[cell].as_ref().filter(|_| cell == root));
            let decisive = self.original.decisive.get(cell.0 as usize).is_some_and(|&decisive| decisive);
            if first.is_some_and(|first| !first.accepts(&trace, false, decisive)) {
                return false;
            }
            fresh.push((cell, trace));
        }
        for (cell, trace) in fresh {
            if let Some(first) =
                self.traces[cell].replace(trace).filter(|_| cell == root && self.net.cells[cell].class.is_none())
            {
                self.firsts.entry(cell).or_insert(first);
            }
        }
        true
    }
}
