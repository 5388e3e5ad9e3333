//! Bottom-up estimates, in which a reader pays a share of each input.
//!
//! With shares of one over the number of readers this is the *area flow* of technology mapping (Manohararajah, Brown
//! and Vranesic, 2006). Within a cycle, items are settled cheapest first, as in Knuth's generalization of Dijkstra's
//! algorithm, so the best choices never form one.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{Choice, Item, Problem, Solution};
use crate::index::Table;

/// How many times shares are taken again from the last solution.
const ROUNDS: usize = 3;

/// For each item, its best choice and what that is thought to cost.
pub(super) struct Estimates {
    pub cost: Table<Item, f64>,
    pub best: Table<Item, Option<Choice>>,
    /// The items, each after the inputs of its best choice.
    pub order: Vec<Item>,
}

impl Estimates {
    /// The estimates when a reader pays `share` of each input's.
    pub fn new(problem: &Problem, share: impl Fn(Item) -> f64) -> Self {
        Self::under(problem, |choice| problem.cost(choice), |sum, input, cost| sum + cost * share(input))
    }

    /// With other prices, and another way to add an input and its estimate to that of the inputs before it.
    pub fn under(problem: &Problem, price: impl Fn(Choice) -> f64, add: impl Fn(f64, Item, f64) -> f64) -> Self {
        let count = problem.item_count();
        let mut this = Self {
            cost: Table::filled(count, f64::INFINITY),
            best: Table::filled(count, None),
            order: Vec::with_capacity(count),
        };
        let mut settled = Table::<Item, _>::filled(count, false);
        let (mut queue, mut fresh) = (BinaryHeap::new(), Vec::new());
        for members in problem.order().chunk_by(|&a, &b| problem.component(a) == problem.component(b)) {
            members.iter().for_each(|&item| fresh.extend_from_slice(problem.options(item)));
            loop {
                for choice in fresh.drain(..) {
                    let item = problem.item(choice);
                    let add = |sum: f64, &input: &Item| settled[input].then(|| add(sum, input, this.cost[input]));
                    let cost = problem.inputs(choice).iter().try_fold(0.0, add).map(|sum| sum + price(choice));
                    // Without sharing, a deep graph can cost more than a float holds.
                    if let Some(cost) = cost.map(|cost| cost.min(1e300)).filter(|&cost| cost < this.cost[item]) {
                        (this.cost[item], this.best[item]) = (cost, Some(choice));
                        queue.push(Reverse((cost.to_bits(), item)));
                    }
                }
                let Some(Reverse((_, item))) = queue.pop() else { break };
                if std::mem::replace(&mut settled[item], true) {
                    continue;
                }
                this.order.push(item);
                if members.len() > 1 {
                    let open = |&&reader: &&Choice| {
                        let above = problem.item(reader);
                        !settled[above] && problem.component(above) == problem.component(item)
                    };
                    fresh.extend(problem.readers(item).iter().filter(open));
                }
            }
        }
        this
    }
}

/// A quick solution, or `None` if a root cannot be had. `readers` guesses how many readers will share each item.
pub fn greedy(problem: &Problem, readers: impl Fn(Item) -> f64) -> Option<Solution> {
    let mut readers: Table<Item, f64> = problem.items().map(readers).collect();
    let mut best: Option<Solution> = None;
    for _ in 0..ROUNDS {
        let estimates = Estimates::new(problem, |item| 1.0 / readers[item].max(1.0));
        let solution = Solution::of(problem, |item| estimates.best[item])?;
        readers.iter_mut().for_each(|count| *count /= 2.0);
        solution
            .choices
            .iter()
            .flatten()
            .flat_map(|&choice| problem.inputs(choice))
            .for_each(|&input| readers[input] += 0.5);
        if best.as_ref().is_none_or(|best| solution.cost < best.cost) {
            best = Some(solution);
        }
    }
    best
}
