//! The extractors against brute force, on small random graphs with cycles.

use super::*;
use crate::index::Table;

/// A graph as it was written, before `Problem` prunes anything: each choice's item, cost and inputs.
struct Graph {
    items: u32,
    choices: Vec<(u32, f64, Vec<u32>)>,
    roots: Vec<u32>,
}

impl Graph {
    fn random(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let (items, backwards, widest) = (random.u32(2..=13), random.f64() * 0.6, random.usize(1..=3));
        let (unit, dearest) = ([1.0, 0.1, 0.37][random.usize(..3)], [1, 3, 20][random.usize(..3)]);
        let mut choices = Vec::new();
        for item in 0..items {
            for _ in 0..random.usize(1..=5) {
                let count = if item + 3 >= items { random.usize(..2) } else { random.usize(1..=widest) };
                let mut input =
                    || random.u32(if random.clone().f64() < backwards { 0 } else { (item + 1).min(items - 1) }..items);
                let inputs: Vec<u32> = (0..count).map(|_| input()).collect();
                choices.push((item, unit * f64::from(random.u32(0..=dearest)), inputs));
            }
            // A dear way out makes sharing a real decision.
            choices.extend(
                (random.u32(..3) == 0).then(|| (item, unit * f64::from(random.u32(dearest..=3 * dearest)), Vec::new())),
            );
        }
        Self { items, choices, roots: (0..random.usize(1..=5)).map(|_| random.u32(..items.div_ceil(2))).collect() }
    }

    fn problem(&self) -> Problem {
        let mut builder = ProblemBuilder::default();
        let items: Vec<Item> = (0..self.items).map(|_| builder.item()).collect();
        for (item, cost, inputs) in &self.choices {
            builder.choice(items[*item as usize], *cost, inputs.iter().map(|&input| items[input as usize]));
        }
        builder.finish(self.roots.iter().map(|&root| items[root as usize]).collect())
    }

    /// The least cost over every order of building every set of items.
    fn optimum(&self) -> f64 {
        let set = |items: &[u32]| items.iter().fold(0usize, |set, item| set | 1 << item);
        let steps: Vec<_> = self.choices.iter().map(|(item, cost, inputs)| (1 << item, cost, set(inputs))).collect();
        let mut least = vec![f64::INFINITY; 1 << self.items];
        least[0] = 0.0;
        for built in 0..least.len() {
            for &(item, cost, _) in steps.iter().filter(|&&(item, _, inputs)| built & item == 0 && inputs & !built == 0)
            {
                least[built | item] = least[built | item].min(least[built] + cost);
            }
        }
        let roots = set(&self.roots);
        (0..least.len()).filter(|built| roots & !built == 0).map(|built| least[built]).fold(f64::INFINITY, f64::min)
    }

    /// Panics unless a solution builds the roots in some order, at the cost that it states.
    fn check(&self, solution: &Solution) {
        let (mut built, mut cost) = (vec![false; self.items as usize], 0.0);
        for _ in 0..self.items {
            for (at, choice) in solution.choices.entries().filter_map(|(item, choice)| Some((item.0, (*choice)?))) {
                let (item, price, inputs) = &self.choices[choice.0 as usize];
                assert_eq!(*item, at);
                if !built[at as usize] && inputs.iter().all(|&input| built[input as usize]) {
                    (built[at as usize], cost) = (true, cost + price);
                }
            }
        }
        assert!(self.roots.iter().all(|&root| built[root as usize]) && (cost - solution.cost).abs() < ROUNDING);
    }
}

const ROUNDING: f64 = 1e-7;

/// Each solvable graph's seed, the graph, its problem, a poor solution and its optimum.
fn cases(count: u64) -> impl Iterator<Item = (u64, Graph, Problem, Solution, f64)> {
    (0..count).filter_map(|seed| {
        let graph = Graph::random(seed);
        let (problem, optimum) = (graph.problem(), graph.optimum());
        assert_eq!(problem.is_solvable(), optimum.is_finite(), "seed {seed}");
        let prices: Table<Choice, f64> = problem.choices().map(|choice| f64::from(choice.0 * 7919 % 13)).collect();
        let best = estimate::Estimates::under(&problem, |choice| prices[choice], |sum, _, cost| sum + cost).best;
        let start = Solution::of(&problem, |item| best[item])?;
        Some((seed, graph, problem, start, optimum))
    })
}

#[test]
fn every_budget_brackets_the_optimum_and_a_large_one_proves_it() {
    let (mut improved, mut open) = (0, 0);
    for (seed, graph, problem, start, optimum) in cases(3000) {
        for work in [0, 2000, 5000, 20_000, u64::MAX] {
            let Certified { solution, lower_bound, optimal } = solve(&problem, &start, work);
            graph.check(&solution);
            assert!(lower_bound < optimum + ROUNDING && solution.cost <= start.cost, "seed {seed}, work {work}");
            assert!(!optimal || solution.cost < optimum + ROUNDING, "seed {seed}, work {work}");
            assert!(optimal || work < u64::MAX, "seed {seed}");
            improved += usize::from(solution.cost < start.cost);
            open += usize::from(!optimal);
        }
    }
    assert!(improved > 1000 && open > 1000, "the graphs are too easy: {improved} improved, {open} left open");
}

/// In `solve`, annealing would find the optimum of so small a graph first, and hide a case that the search lost.
#[test]
fn branch_and_bound_alone_finds_the_optimum() {
    for (seed, graph, problem, start, optimum) in cases(3000) {
        let (work, brancher) = (&mut work::Work::new(u64::MAX), branch::Brancher::new(&problem));
        let mut relaxation = lagrange::Relaxation::new(&problem, ascent::Dual::quick(&problem, work));
        relaxation.tighten(brancher, start.cost, &mut work::Work::new(seed % 8 * 2000));
        let dual = &relaxation.best;
        assert!(dual.bound < optimum + ROUNDING, "seed {seed}");
        let presolved = brancher.search(&problem, deduce::Deductions::new(&problem), start.cost + 1.0, work);
        for outcome in [presolved, brancher.close(&problem, dual, start.cost + 1.0, work)] {
            let solution = outcome.solution.expect("the start beats the cutoff");
            graph.check(&solution);
            assert!((solution.cost - optimum).abs() < ROUNDING && outcome.bound == solution.cost, "seed {seed}");
        }
    }
}

/// Too large for brute force, and hard enough that windows and deep branching do the work: each root needs one of two
/// leaves, so the optimum is a least vertex cover. On a ring in which each leaf is paired with the next two, that
/// leaves out every third leaf.
#[test]
fn covers_of_rings_have_their_known_optimum() {
    for leaves in [7, 20, 47, 101] {
        let mut choices: Vec<_> = (0..leaves).map(|leaf| (leaf, 1.0, Vec::new())).collect();
        for pair in 0..2 * leaves {
            let ends = [pair / 2, (pair / 2 + 1 + pair % 2) % leaves];
            choices.extend(ends.map(|leaf| (leaves + pair, 0.0, vec![leaf])));
        }
        let graph = Graph { items: 3 * leaves, choices, roots: (leaves..3 * leaves).collect() };
        let (problem, optimum) = (graph.problem(), f64::from(leaves - leaves / 3));
        let start = greedy(&problem, |_| 1.0).unwrap();
        let best = solve(&problem, &start, 20_000_000);
        graph.check(&best.solution);
        assert!(best.solution.cost == optimum && best.lower_bound <= optimum, "{leaves} leaves: {best:?}");
        assert!(best.optimal || leaves > 20, "{leaves} leaves");

        let work = &mut work::Work::new(3_000_000);
        let all = Solution::of(&problem, |item| problem.options(item).first().copied()).unwrap();
        let improved = window::improve(&problem, all.clone(), 0.0, branch::Brancher::new(&problem), 0, work);
        graph.check(&improved);
        assert!(improved.cost < all.cost || leaves < 50, "{leaves} leaves");
    }
}
