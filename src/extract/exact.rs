//! The exact extractor: it proves what its budget allows, and improves what it cannot prove.

use super::anneal::{Annealing, anneal_within};
use super::ascent::Dual;
use super::branch::{Brancher, TOLERANCE};
use super::deduce::Deductions;
use super::lagrange::Relaxation;
use super::presolve::Presolved;
use super::work::Work;
use super::{Problem, Solution, window};

/// The work of a part's first turn, for each of its choices.
const FIRST_TURN: f64 = 1000.0;
/// How much longer each turn is than the last.
const TURN_GROWTH: f64 = 4.0;
/// A turn that would take more than this part of the work takes all, since the next would be cut short.
const LAST_TURN: f64 = 0.4;
/// The first temperature of annealing in each turn, as a part of a typical cost.
const TEMPERATURES: [f64; 3] = [0.2, 0.4, 0.1];

/// A solution, and how far from the best it can be.
#[derive(Clone, Debug, PartialEq)]
pub struct Certified {
    /// The best solution found.
    pub solution: Solution,
    /// No solution costs less.
    pub lower_bound: f64,
    /// Whether the search was finished. The bound is then the solution's cost.
    pub optimal: bool,
}

impl Certified {
    /// Whether some solution of the same problem is proven to be among the best.
    pub fn proves(&self, solution: &Solution) -> bool {
        self.optimal && solution.cost <= self.solution.cost * (1.0 + TOLERANCE)
    }
}

/// Looks for the best solution and for a proof, in about `work` steps of some nanoseconds each. The result costs no
/// more than `start`, and depends on the arguments alone.
///
/// ```
/// use shirr::extract::{ProblemBuilder, greedy, solve};
/// let mut graph = ProblemBuilder::default();
/// let [a, b, shared] = [(); 3].map(|()| graph.item());
/// graph.choice(shared, 3.0, []);
/// for root in [a, b] {
///     graph.choice(root, 2.0, []);
///     graph.choice(root, 0.0, [shared]);
/// }
/// let problem = graph.finish(vec![a, b]);
/// let start = greedy(&problem, |_| 1.0).unwrap();
/// let best = solve(&problem, &start, 100_000);
/// assert_eq!((start.cost, best.solution.cost, best.lower_bound, best.optimal), (4.0, 3.0, 3.0, true));
/// ```
pub fn solve(problem: &Problem, start: &Solution, work: u64) -> Certified {
    let (work, brancher) = (&mut Work::new(work), Brancher::new(problem));
    let listed = Solution::of(problem, |item| problem.listed(start.choices[item]?)).expect("the start is a solution");
    let presolved = work.share(0.5, |work| Presolved::new(problem, Deductions::new(problem), Some(&listed), work));
    let (presolved, parts) = presolved.expect("the start is a solution");
    let mut size: usize = parts.iter().map(|part| part.problem.size()).sum();
    log::debug!("presolving left {size} of {} choices, in {} parts", problem.size(), parts.len());

    let (mut bound, mut optimal, mut solutions) = (presolved.paid, true, Vec::new());
    for part in &parts {
        let start = part.start.clone().expect("presolving keeps the start");
        let fraction = part.problem.size() as f64 / size as f64;
        let (solution, least) = work.share(fraction, |work| Search::run(&part.problem, start, brancher, work));
        size -= part.problem.size();
        optimal &= !brancher.beats(least, solution.cost);
        bound += brancher.round_up(least);
        solutions.push(solution);
    }
    let found = presolved.restore(parts.iter().zip(&solutions));
    let solution = if brancher.beats(found.cost, start.cost) { found } else { start.clone() };
    let optimal = optimal || !brancher.beats(bound, solution.cost);
    Certified { lower_bound: if optimal { solution.cost } else { bound.max(0.0) }, solution, optimal }
}

/// The search of one part. Its methods take turns, on a budget that grows, until the bound meets the solution.
struct Search<'a> {
    problem: &'a Problem,
    brancher: Brancher,
    relaxation: Relaxation<'a>,
    best: Solution,
    bound: f64,
}

impl<'a> Search<'a> {
    /// The best solution found, and a bound.
    fn run(problem: &'a Problem, start: Solution, brancher: Brancher, work: &mut Work) -> (Solution, f64) {
        let relaxation = Relaxation::new(problem, Dual::quick(problem, work));
        let mut this = Self { problem, brancher, relaxation, best: start, bound: 0.0 };
        this.offer(this.relaxation.best.solution.clone(), this.relaxation.best.bound);
        for turn in 0.. {
            if work.is_spent() || !this.is_open() {
                break;
            }
            let fraction = FIRST_TURN * problem.size() as f64 * TURN_GROWTH.powi(turn as i32) / work.left() as f64;
            work.share(if fraction > LAST_TURN { 1.0 } else { fraction }, |work| this.turn(turn, work));
        }
        (this.best, this.bound)
    }

    fn is_open(&self) -> bool {
        self.brancher.beats(self.bound, self.best.cost)
    }

    fn offer(&mut self, found: Option<Solution>, bound: f64) {
        self.bound = self.bound.max(bound);
        if let Some(found) = found.filter(|found| found.cost < self.best.cost) {
            self.best = found;
        }
    }

    fn turn(&mut self, turn: u32, work: &mut Work) {
        // Each takes its part of what those before it have left.
        let methods: [(&str, f64, Method<'a>); 4] = [
            ("annealing", 0.15, Self::anneal),
            ("relaxation", 0.4, Self::relax),
            ("windows", 0.4, Self::windows),
            ("branching", 1.0, Self::branch),
        ];
        for (name, fraction, method) in methods {
            if self.is_open() && !work.is_spent() {
                work.share(fraction, |work| method(self, turn, work));
                log::trace!("{} choices after {name}: {:.3} to {:.3}", self.problem.size(), self.bound, self.best.cost);
            }
        }
    }

    fn anneal(&mut self, turn: u32, work: &mut Work) {
        let costs = self.best.choices.iter().flatten().map(|&choice| self.problem.cost(choice));
        let mut costs: Vec<f64> = costs.filter(|&cost| cost > 0.0).collect();
        costs.sort_by(f64::total_cmp);
        let typical = costs.get(costs.len() * 3 / 4).unwrap_or(&0.0);
        let temperature = typical * TEMPERATURES[turn as usize % TEMPERATURES.len()];
        let settings = Annealing { sweeps: u32::MAX, temperature, seed: turn.into() };
        self.best = anneal_within(self.problem, &self.best, settings, work);
    }

    fn relax(&mut self, _: u32, work: &mut Work) {
        self.relaxation.tighten(self.brancher, self.best.cost, work);
        self.offer(self.relaxation.best.solution.clone(), self.relaxation.best.bound);
    }

    fn windows(&mut self, turn: u32, work: &mut Work) {
        self.best = window::improve(self.problem, self.best.clone(), self.bound, self.brancher, turn.into(), work);
    }

    fn branch(&mut self, _: u32, work: &mut Work) {
        let outcome = self.brancher.close(self.problem, &self.relaxation.best, self.best.cost, work);
        self.offer(outcome.solution, outcome.bound);
    }
}

/// One way to spend part of a numbered turn.
type Method<'a> = fn(&mut Search<'a>, u32, &mut Work);
