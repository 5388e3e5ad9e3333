//! Tightens the bound of dual ascent, which never takes back what it has charged to a cut.
//!
//! Here each cut's charge is a Lagrange multiplier, and subgradient steps move them all at once. A price may then fall
//! below zero, at the bound's expense. Every few steps, an ascent from the present prices finds cuts that are lacking,
//! and a solution. This is relax-and-cut, with the subgradient averaged over the last steps.

use super::ascent::{Cut, Dual, MOST_RECORDED, ascend, depths};
use super::branch::Brancher;
use super::work::Work;
use super::{Choice, Problem};
use crate::index::Table;

/// Subgradient steps between two ascents.
const STEPS: u32 = 10;
/// The weight of the latest subgradient in the average.
const FRESHNESS: f64 = 0.1;
/// What the length of a step is multiplied by after a round with no gain.
const SLOWING: f64 = 0.9;
/// And after one that lost more than was left to gain.
const BRAKING: f64 = 0.6;
/// The length, as a part of the first, below which steps gain nothing.
const STANDSTILL: f64 = 0.003;
/// How much ranks vary at random, so that ascents find different cuts.
const NOISE: f64 = 0.3;
/// The part of the charges that rounding may be off by.
const ROUNDING: f64 = 1e-12;

/// The cuts found so far, and the best bound that they have given.
pub(super) struct Relaxation<'a> {
    problem: &'a Problem,
    /// The best bound with its prices, and the best solution.
    pub best: Dual,
    /// Each cut, and on average by how many choices the relaxed solution falls short of one from it.
    cuts: Vec<(Cut, f64)>,
    pace: f64,
    random: fastrand::Rng,
}

impl<'a> Relaxation<'a> {
    /// A relaxation that knows no cut yet, and has a bound to beat.
    pub fn new(problem: &'a Problem, best: Dual) -> Self {
        Self { problem, best, cuts: Vec::new(), pace: 1.0, random: fastrand::Rng::with_seed(0) }
    }

    /// Tightens the bound until it meets `cutoff` or a solution, or can gain no more.
    pub fn tighten(&mut self, brancher: Brancher, cutoff: f64, work: &mut Work) {
        loop {
            let target = self.best.solution.as_ref().map_or(cutoff, |found| found.cost.min(cutoff));
            if work.is_spent() || !self.is_moving() || !brancher.beats(self.best.bound, target) {
                return;
            }
            self.round(target, work);
        }
    }

    fn is_moving(&self) -> bool {
        self.pace > STANDSTILL && self.cuts.iter().map(|(cut, _)| cut.choices.len()).sum::<usize>() < MOST_RECORDED
    }

    /// Steps towards `target`, the cost of a good solution, and then ascends.
    fn round(&mut self, target: f64, work: &mut Work) {
        let mut taken = Table::filled(self.problem.choice_count(), false);
        let mut dual = self.evaluate(&mut taken, work);
        for _ in 0..STEPS {
            if self.cuts.is_empty() || work.is_spent() {
                break;
            }
            self.step(&taken, target - self.best.bound);
            dual = self.evaluate(&mut taken, work);
        }
        let mut rank = depths(self.problem, &dual.prices, work);
        let noise = if self.cuts.is_empty() { 0.0 } else { NOISE };
        rank.iter_mut().for_each(|rank| *rank *= 1.0 + noise * self.random.f64());
        let mut found = Vec::new();
        let dual = ascend(self.problem, dual, &rank, Some(&mut found), work);

        self.cuts.retain(|(cut, shortfall)| cut.charge > 0.0 || *shortfall > 0.0);
        self.cuts.extend(found.into_iter().map(|cut| (cut, 0.0)));
        self.cuts.sort_by(|a, b| a.0.choices.cmp(&b.0.choices));
        self.cuts.dedup_by(|(again, _), (cut, _)| {
            (again.choices == cut.choices).then(|| cut.charge += again.charge).is_some()
        });

        let solutions = [self.best.solution.take(), dual.solution].into_iter().flatten();
        self.best.solution = solutions.min_by(|a, b| a.cost.total_cmp(&b.cost));
        if dual.bound > self.best.bound {
            (self.best.bound, self.best.prices) = (dual.bound, dual.prices);
        } else {
            let overshot = self.best.bound - dual.bound > target - self.best.bound;
            self.pace *= if overshot { BRAKING } else { SLOWING };
        }
    }

    /// The bound and the prices under the present charges. The relaxed solution takes each item's cheapest choice if
    /// that costs nothing or less.
    fn evaluate(&self, taken: &mut Table<Choice, bool>, work: &mut Work) -> Dual {
        let Dual { mut bound, mut prices, .. } = Dual::none(self.problem);
        for (cut, _) in &self.cuts {
            work.spend(2 + cut.choices.len() / 3);
            if cut.charge > 0.0 {
                bound += cut.charge * (1.0 - ROUNDING);
                cut.choices.iter().for_each(|&choice| prices[choice] -= cut.charge);
            }
        }
        work.spend(self.problem.size());
        taken.fill(false);
        for options in self.problem.order().iter().map(|&item| self.problem.options(item)) {
            let cheapest = options.iter().copied().min_by(|&a, &b| prices[a].total_cmp(&prices[b]));
            if let Some(cheapest) =
                cheapest.filter(|&cheapest| prices[cheapest] <= ROUNDING * self.problem.cost(cheapest))
            {
                // A solution takes at most one choice of an item, so this is all that the item can take off the bound.
                let least = prices[cheapest].min(0.0);
                options.iter().for_each(|&choice| prices[choice] -= least);
                (bound, taken[cheapest]) = (bound + least, true);
            }
        }
        Dual { bound, prices, solution: None }
    }

    /// Charges more to the cuts that the relaxed solution misses, and less to those that it meets twice.
    fn step(&mut self, taken: &Table<Choice, bool>, gap: f64) {
        let mut norm = 0.0;
        for (cut, shortfall) in &mut self.cuts {
            let met = cut.choices.iter().filter(|&&choice| taken[choice]).count();
            *shortfall += FRESHNESS * (1.0 - met as f64 - *shortfall);
            if cut.charge > 0.0 || *shortfall > 0.0 {
                norm += *shortfall * *shortfall;
            }
        }
        let length = self.pace * gap / f64::max(norm, 1.0);
        self.cuts.iter_mut().for_each(|(cut, shortfall)| cut.charge = (cut.charge + length * *shortfall).max(0.0));
    }
}
