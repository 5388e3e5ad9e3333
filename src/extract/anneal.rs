//! Simulated annealing from a given solution.
//!
//! Changing one choice at a time cannot see a gain that needs all readers of an item to move, so two more moves do
//! that at once: one retires a live item, and one brings in an item and offers it to everything that could read it.

use smallvec::SmallVec;

use super::selection::Selection;
use super::work::Work;
use super::{Choice, Item, Problem, Solution};

/// How long and how hot to anneal.
#[derive(Clone, Copy, Debug)]
pub struct Annealing {
    /// How many times each live item is tried.
    pub sweeps: u32,
    /// The first temperature, in units of cost. It falls to nothing.
    pub temperature: f64,
    /// The seed.
    pub seed: u64,
}

/// Costs that differ by less are equal.
const EPSILON: f64 = 1e-9;
/// How many sweeps share one set of estimates.
const SWEEPS_PER_REFRESH: u32 = 4;
/// The most readers that a compound move rewires.
const MOST_READERS: usize = 48;
/// The most that is added at random to an estimate: enough to break ties, or else to pass over a whole instruction.
const NOISES: [f64; 2] = [0.01, 1.2];
/// The share of its price that a step may lose within a compound move: enough to cross a small difference in price.
const SLACK: f64 = 0.2;

/// The share of its first temperature that a run has when it is so far along, from 0 to 1. The last fifth only descends.
pub fn heat(progress: f64) -> f64 {
    (1.0 - 1.25 * progress).max(0.0)
}

/// A solution that costs no more than `start`.
pub fn anneal(problem: &Problem, start: &Solution, settings: Annealing) -> Solution {
    anneal_within(problem, start, settings, &mut Work::new(u64::MAX))
}

/// The same, but it cools as the work is spent if that is faster.
pub(super) fn anneal_within(problem: &Problem, start: &Solution, settings: Annealing, work: &mut Work) -> Solution {
    let budget = work.left() as f64;
    let mut annealer = Annealer { problem, selection: Selection::new(problem, start, settings.seed), temperature: 0.0 };
    let mut best = start.clone();
    for sweep in 0..settings.sweeps {
        if work.is_spent() {
            break;
        }
        let progress = (f64::from(sweep + 1) / f64::from(settings.sweeps)).max(1.0 - work.left() as f64 / budget);
        annealer.temperature = settings.temperature * heat(progress);
        if sweep % SWEEPS_PER_REFRESH == 0 {
            annealer.selection.refresh_estimates();
            work.spend(4 * problem.size());
        }
        annealer.sweep();
        work.spend(problem.order().len() / 4 + 2 * std::mem::take(&mut annealer.selection.work) as usize);
        if annealer.selection.cost < best.cost - EPSILON {
            best = annealer.selection.solution();
        }
    }
    best
}

struct Annealer<'a> {
    problem: &'a Problem,
    selection: Selection<'a>,
    temperature: f64,
}

impl Annealer<'_> {
    fn sweep(&mut self) {
        for &item in self.problem.order().iter().rev() {
            if self.selection.is_live(item) {
                self.selection.noise = if self.selection.random.bool() { NOISES[0] } else { NOISES[1] };
                self.attempt(|this| this.change(item));
                self.attempt(|this| this.introduce(item));
                self.attempt(|this| this.retire(item));
            }
        }
    }

    fn attempt(&mut self, change: impl FnOnce(&mut Self) -> bool) {
        let mark = self.selection.mark();
        let done = change(self);
        self.selection.work += 4;
        let rise = self.selection.cost - mark.cost;
        if done && (rise < EPSILON || rise < -self.temperature * self.selection.random.f64().ln()) {
            self.selection.commit();
        } else {
            self.selection.undo(mark);
        }
    }

    /// The more promising of two other choices of a live item.
    fn alternative(&mut self, item: Item) -> Option<Choice> {
        let (options, current) = (self.problem.options(item), self.selection.choice(item));
        if options.len() < 2 || !self.selection.is_live(item) {
            return None;
        }
        let mut draw = || {
            Some(options[self.selection.random.usize(1..options.len())]).filter(|&c| c != current).unwrap_or(options[0])
        };
        let (a, b) = (draw(), draw());
        Some(if self.selection.estimate(a) <= self.selection.estimate(b) { a } else { b })
    }

    fn change(&mut self, item: Item) -> bool {
        self.alternative(item).is_some_and(|choice| self.selection.switch(item, choice, None))
    }

    /// Brings in something that `item` could read, and moves every reader that gains by it.
    fn introduce(&mut self, item: Item) -> bool {
        let Some(choice) = self.alternative(item) else { return false };
        let mut dead = self.problem.inputs(choice).iter().copied().filter(|&input| !self.selection.is_live(input));
        let Some(new) = dead.next() else { return false };
        let new = dead.next().filter(|_| self.selection.random.bool()).unwrap_or(new);
        let takers = self
            .problem
            .readers(new)
            .iter()
            .copied()
            .filter(|&reader| self.selection.is_live(self.problem.item(reader)));
        let takers: SmallVec<[Choice; MOST_READERS]> = takers.take(MOST_READERS).collect();
        if takers.iter().all(|&reader| self.problem.item(reader) == item) || !self.selection.hold(new) {
            return false;
        }
        for reader in takers {
            let (above, mark) = (self.problem.item(reader), self.selection.mark());
            if self.selection.is_live(above)
                && self.selection.switch(above, reader, None)
                && self.selection.cost > mark.cost + (SLACK * self.problem.cost(reader) + EPSILON)
            {
                self.selection.undo(mark);
            }
        }
        self.selection.release(new);
        true
    }

    /// Moves every reader of a shared item to its most promising choice without it.
    fn retire(&mut self, item: Item) -> bool {
        let (problem, selection) = (self.problem, &mut self.selection);
        if !selection.is_live(item) || problem.readers(item).len() > 16 * MOST_READERS {
            return false;
        }
        let taken = |&reader: &Choice| {
            selection.is_live(problem.item(reader)) && selection.choice(problem.item(reader)) == reader
        };
        let readers: SmallVec<[Choice; 8]> = problem.readers(item).iter().copied().filter(taken).collect();
        if readers.len() > MOST_READERS || readers.iter().any(|&reader| problem.options(problem.item(reader)).len() < 2)
        {
            return false;
        }
        readers.into_iter().all(|reader| {
            let above = problem.item(reader);
            if !selection.is_live(above) {
                return true;
            }
            let mut best = (f64::INFINITY, None);
            selection.work += problem.options(above).len() as u64;
            for &choice in problem.options(above).iter().filter(|&&choice| !problem.inputs(choice).contains(&item)) {
                let estimate = selection.estimate(choice) + selection.noise * selection.random.f64();
                best = if estimate < best.0 { (estimate, Some(choice)) } else { best };
            }
            best.1.is_some_and(|choice| selection.switch(above, choice, Some(item)))
        })
    }
}
