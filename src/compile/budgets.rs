//! The budgets behind each effort. All count work, so an input and its options always give the same bytes.

use std::ops::RangeInclusive;

use super::Effort;
use crate::rules::Budget;

/// The budgets of one level of search.
#[derive(Clone, Copy, Debug)]
pub(super) struct Budgets {
    /// Rounds of algebraic rules, before refactoring and again after it.
    pub rounds: usize,
    /// How many nodes they may add each time, for each that the program has.
    pub growth: usize,
    /// Runs of refactoring.
    pub runs: u64,
    /// The moves of a run, for each value.
    pub moves: u32,
    /// Sweeps of annealed extraction.
    pub sweeps: u32,
    /// Steps of the exact extractor, which goes on from the cheapest annealed extraction.
    pub proof: u64,
    /// How many extractions go through the back end.
    pub extractions: usize,
    /// Orders of each block.
    pub schedules: u32,
    /// Moves of the scheduler's local search, for each instruction.
    pub shifts: u32,
    /// The levels of occupancy that the best extraction may give up for speed, tried in turn while it uses them.
    pub relaxations: &'static [usize],
    /// Orders of register assignment.
    pub assignments: u32,
    /// Sweeps of the target's search on the best allocated program.
    pub polish: u32,
}

/// The level that each effort adds to those of the efforts below it, so that more effort never gives a worse result.
const LEVELS: [Budgets; 4] = [
    Budgets {
        rounds: 0,
        growth: 0,
        runs: 0,
        moves: 0,
        sweeps: 4,
        proof: 0,
        extractions: 1,
        schedules: 3,
        shifts: 0,
        relaxations: &[],
        assignments: 4,
        polish: 30,
    },
    Budgets {
        rounds: 3,
        growth: 1,
        runs: 1,
        moves: 40,
        sweeps: 10,
        proof: 2_000_000,
        extractions: 1,
        schedules: 5,
        shifts: 8,
        relaxations: &[],
        assignments: 6,
        polish: 60,
    },
    Budgets {
        rounds: 5,
        growth: 3,
        runs: 5,
        moves: 200,
        sweeps: 40,
        proof: 40_000_000,
        extractions: 3,
        schedules: 30,
        shifts: 100,
        relaxations: &[1, 2, 4],
        assignments: 12,
        polish: 600,
    },
    Budgets {
        rounds: 8,
        growth: 6,
        runs: 12,
        moves: 800,
        sweeps: 200,
        proof: 1_000_000_000,
        extractions: 10,
        schedules: 100,
        shifts: 400,
        relaxations: &[1, 2, 3, 4, 6],
        assignments: 40,
        polish: 6000,
    },
];

/// The sizes of program for which growth is in proportion. Smaller ones can afford more, and larger ones cannot.
const PROPORTIONAL: RangeInclusive<usize> = 200..=2500;

/// The orders of a block that no size of program does without.
const FEWEST_SCHEDULES: u32 = 4;

/// The most matches of one algebraic rule at one node in a round. More would spend the nodes on a few dense classes.
const MATCHES_PER_NODE: usize = 6;

impl Budgets {
    /// Lowering must finish. Its rules only expand, so they stop after as many rounds as the longest chain of them.
    pub const LOWERING: Budget = Budget { rounds: 8, nodes: usize::MAX, matches_per_node: 24 };

    /// The levels of an effort, lowest first.
    pub fn of(effort: Effort) -> &'static [Self] {
        &LEVELS[..=effort as usize]
    }

    /// The budgets for a program of `values`. Searches that take time for each value get no more in all than at the
    /// end of the proportional range.
    pub fn for_size(self, values: usize) -> Self {
        let scaled =
            |count: u32| (count as usize * PROPORTIONAL.end()).div_ceil(values.max(*PROPORTIONAL.end())) as u32;
        Self {
            extractions: self.extractions.min(scaled(2 * self.extractions as u32) as usize),
            moves: scaled(self.moves),
            schedules: scaled(self.schedules).max(self.schedules.min(FEWEST_SCHEDULES)),
            shifts: scaled(self.shifts),
            ..self
        }
    }

    /// The budget of the algebraic rules for a program of `values` whose graph has `size` nodes.
    pub fn algebra(&self, values: usize, size: usize) -> Budget {
        let room = self.growth * values.clamp(*PROPORTIONAL.start(), *PROPORTIONAL.end());
        Budget { rounds: self.rounds, nodes: size + room, matches_per_node: MATCHES_PER_NODE }
    }
}
