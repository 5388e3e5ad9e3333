//! Branch and bound. Every node is presolved and split again, so one decision can settle much.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::ascent::{Dual, depths};
use super::deduce::Deductions;
use super::presolve::Presolved;
use super::work::Work;
use super::{Choice, Item, Problem, Solution};
use crate::index::Table;

/// Costs that differ by less than this part of themselves are equal, since sums of floats are rounded.
pub(super) const TOLERANCE: f64 = 1e-9;
/// The deepest nesting of decisions, which bounds the stack. Nodes below it stay open.
const DEEPEST: u32 = 200;
/// If the prices rule out this much of a problem, it is presolved again before any decision.
const WORTH_PRESOLVING: f64 = 0.1;

/// What a search below a cutoff has found.
pub(super) struct Outcome {
    /// The best solution, if one beats the cutoff.
    pub solution: Option<Solution>,
    /// No solution costs less. If the search was finished, this is the cost of `solution`, or else the cutoff.
    pub bound: f64,
}

/// The search, for problems that come from one original.
#[derive(Clone, Copy)]
pub(super) struct Brancher {
    /// Whether every cost is a whole number, so that a bound may be rounded up.
    whole: bool,
    depth: u32,
}

impl Brancher {
    /// The search for a problem, and for all that is carved from it.
    pub fn new(original: &Problem) -> Self {
        let mut choices = original.order().iter().flat_map(|&item| original.options(item));
        Self { whole: choices.all(|&choice| original.cost(choice).fract() == 0.0), depth: 0 }
    }

    /// The least cost that a bound leaves possible.
    pub fn round_up(self, bound: f64) -> f64 {
        if self.whole { (bound - TOLERANCE * bound.max(1.0)).ceil() } else { bound }
    }

    /// Whether a cost, or a bound on one, is less than another by enough to count.
    pub fn beats(self, cost: f64, cutoff: f64) -> bool {
        self.round_up(cost) < cutoff - TOLERANCE * cutoff.abs()
    }

    /// Searches the solutions that agree with some assumptions for one that beats `cutoff`.
    pub fn search(self, problem: &Problem, assumed: Deductions, cutoff: f64, work: &mut Work) -> Outcome {
        let closed = Outcome { solution: None, bound: cutoff };
        let Some((presolved, parts)) = Presolved::new(problem, assumed, None, work) else { return closed };
        let duals: Vec<Dual> = parts.iter().map(|part| Dual::quick(&part.problem, work)).collect();
        let mut bound = presolved.paid + duals.iter().map(|dual| self.round_up(dual.bound)).sum::<f64>();
        let mut solutions = Vec::new();
        for (done, (part, dual)) in parts.iter().zip(duals).enumerate() {
            if !self.beats(bound, cutoff) {
                return closed;
            }
            let others = bound - self.round_up(dual.bound);
            let fraction = if done + 1 == parts.len() { 1.0 } else { 0.5 };
            let outcome = work.share(fraction, |work| self.close(&part.problem, &dual, cutoff - others, work));
            bound = others + self.round_up(outcome.bound);
            match outcome.solution {
                Some(solution) => solutions.push(solution),
                None => return Outcome { solution: None, bound },
            }
        }
        let solution =
            Some(presolved.restore(parts.iter().zip(&solutions))).filter(|found| self.beats(found.cost, cutoff));
        self.outcome(solution, bound, cutoff)
    }

    /// Searches a presolved problem, given a bound for it.
    pub fn close(self, problem: &Problem, dual: &Dual, cutoff: f64, work: &mut Work) -> Outcome {
        let mut best = dual.solution.clone().filter(|found| self.beats(found.cost, cutoff));
        let to_beat = |best: &Option<Solution>| best.as_ref().map_or(cutoff, |best| best.cost);
        let open = self.beats(dual.bound, to_beat(&best)) && !work.is_spent() && self.depth < DEEPEST;
        let Some(guess) = dual.solution.as_ref().filter(|_| open) else {
            return self.outcome(best, dual.bound, cutoff);
        };

        let known = self.price_out(problem, dual, to_beat(&best), work);
        let banned = known.banned.iter().filter(|&&banned| banned).count();
        let cases = if banned as f64 > WORTH_PRESOLVING * problem.size() as f64 {
            vec![known]
        } else {
            cases(problem, known, dual, guess)
        };
        let (deeper, mut bound) = (Self { depth: self.depth + 1, ..self }, to_beat(&best));
        for assumed in cases {
            if work.is_spent() || !self.beats(dual.bound, to_beat(&best)) {
                return self.outcome(best, dual.bound, cutoff);
            }
            let outcome = deeper.search(problem, assumed, to_beat(&best), work);
            bound = bound.min(outcome.bound);
            best = outcome.solution.or(best);
        }
        self.outcome(best, bound.max(dual.bound), cutoff)
    }

    fn outcome(self, solution: Option<Solution>, bound: f64, cutoff: f64) -> Outcome {
        let least = solution.as_ref().map_or(cutoff, |solution| solution.cost);
        Outcome { solution, bound: if self.beats(bound, least) { bound } else { least } }
    }

    /// Bans each choice for which the bound and the prices on a path through it already come to the cutoff.
    fn price_out(self, problem: &Problem, dual: &Dual, cutoff: f64, work: &mut Work) -> Deductions {
        work.spend(5 * problem.size());
        let below = depths(problem, &dual.prices, work);
        let (mut known, mut reached) =
            (Deductions::new(problem), Table::<Item, _>::filled(problem.item_count(), false));
        problem.order().iter().flat_map(|&item| problem.options(item)).for_each(|&choice| known.banned[choice] = true);
        let mut queue: BinaryHeap<_> = problem.roots().iter().map(|&root| Reverse((0, root))).collect();
        while let Some(Reverse((above, item))) = queue.pop() {
            if std::mem::replace(&mut reached[item], true) {
                continue;
            }
            for &choice in problem.options(item) {
                let (through, inputs) = (f64::from_bits(above) + dual.prices[choice], problem.inputs(choice));
                if self.beats(
                    dual.bound + through + inputs.iter().fold(0.0, |most, &input| below[input].max(most)),
                    cutoff,
                ) {
                    known.banned[choice] = false;
                    queue.extend(
                        inputs
                            .iter()
                            .filter(|&&input| !reached[input])
                            .map(|&input| Reverse((through.to_bits(), input))),
                    );
                }
            }
        }
        known
    }
}

/// Two cases that leave out no solution: with and without a much-read item of `guess`, or else one of its choices.
fn cases(problem: &Problem, known: Deductions, dual: &Dual, guess: &Solution) -> Vec<Deductions> {
    let (mut with, mut without) = (known.clone(), known);
    let live = || guess.choices.entries().filter_map(|(item, choice)| Some((item, (*choice)?)));
    let weight = |&(item, choice): &(Item, Choice)| {
        let readers = problem.readers(item).iter().filter(|&&reader| dual.prices[reader] == 0.0).count();
        (readers as f64 * problem.cost(choice), readers)
    };
    let heavier = |a: &_, b: &_| weight(a).partial_cmp(&weight(b)).expect("costs are numbers");
    if let Some((item, _)) = live().filter(|&(item, _)| !with.forced[item]).max_by(heavier) {
        with.forced[item] = true;
        problem.options(item).iter().chain(problem.readers(item)).for_each(|&choice| without.banned[choice] = true);
    } else if let Some((item, choice)) = live().filter(|&(item, _)| problem.options(item).len() > 1).max_by(heavier) {
        problem.options(item).iter().for_each(|&other| with.banned[other] |= other != choice);
        without.banned[choice] = true;
    } else {
        // The guess is the only solution.
        return Vec::new();
    }
    vec![with, without]
}
