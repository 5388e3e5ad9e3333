//! What a choice that extraction passed over would have cost, with the rest of the solution left as it is.

use crate::extract::{Choice, Item, Problem, Solution};
use crate::index::Table;

/// How many of the choices that a rewrite led to are priced.
const MOST_TRIED: usize = 16;
/// How often the prices of what the program does not compute are worked out again. Only cycles need more than once.
const ROUNDS: usize = 4;

/// A solution, with a way to have each item that it does without.
pub(super) struct Spare<'a> {
    problem: &'a Problem,
    solution: &'a Solution,
    /// For each item, the least that having it adds to the solution, and by which choice.
    best: Table<Item, (f64, Option<Choice>)>,
}

impl<'a> Spare<'a> {
    /// Prices the items that a solution lacks.
    pub fn new(problem: &'a Problem, solution: &'a Solution) -> Self {
        let start = |choice: &Option<Choice>| (if choice.is_some() { 0.0 } else { f64::INFINITY }, *choice);
        let mut this = Self { problem, solution, best: solution.choices.iter().map(start).collect() };
        // A choice that another beats may read what no root can come to need.
        let items = || problem.order().iter().copied().chain(problem.items());
        for _ in 0..ROUNDS {
            for &choice in items().flat_map(|item| problem.options(item)) {
                let cost = this.estimate(choice);
                let best = &mut this.best[problem.item(choice)];
                *best = if cost < best.0 { (cost, Some(choice)) } else { *best };
            }
        }
        this
    }

    /// The one of some choices that adds least to the cost when it replaces the choice of its item, and how much.
    pub fn cheapest(&self, mut choices: Vec<Choice>) -> Option<(f64, Choice)> {
        choices.dedup();
        choices.sort_by(|&a, &b| self.estimate(a).total_cmp(&self.estimate(b)));
        let price = |choice: Choice| {
            let taken = |item| if item == self.problem.item(choice) { Some(choice) } else { self.best[item].1 };
            Some((Solution::of(self.problem, taken)?.cost - self.solution.cost, choice))
        };
        choices.into_iter().take(MOST_TRIED).filter_map(price).min_by(|a, b| a.0.total_cmp(&b.0))
    }

    fn estimate(&self, choice: Choice) -> f64 {
        self.problem.cost(choice) + self.problem.inputs(choice).iter().map(|&input| self.best[input].0).sum::<f64>()
    }
}
