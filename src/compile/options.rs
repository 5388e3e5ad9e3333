//! What a user can ask of the compiler, and the budgets behind each effort.

use std::path::PathBuf;

use crate::rules::Budget;

/// How long to search.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum, serde::Serialize, serde::Deserialize,
)]
#[serde(rename_all = "lowercase")]
pub enum Effort {
    /// Instruction selection alone, with no algebraic rules.
    None,
    /// A short search.
    Quick,
    /// Seconds for each shader.
    #[default]
    Default,
    /// Many times longer, for a little more.
    Max,
}

/// What may happen to float results.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FloatPolicy {
    /// Whatever each operation's flags allow.
    #[default]
    Relaxed,
    /// Nothing: every operation is exact.
    Exact,
}

/// The passes after which the program can be dumped.
pub const PASSES: [&str; 6] = ["import", "saturate", "lower", "extract", "schedule", "regalloc"];

/// The settings of a [`Compiler`](super::Compiler).
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// How long to search.
    pub effort: Effort,
    /// What may happen to float results.
    pub float: FloatPolicy,
    /// A folder of rule files that replace or add to the shipped ones.
    pub rules: Option<PathBuf>,
    /// A file of values that replace those of the shipped cost model.
    pub cost_model: Option<PathBuf>,
    /// Single keys of the cost model, and their values.
    pub set: Vec<(String, String)>,
    /// The [`PASSES`] after which to print the program to standard error.
    pub dump: Vec<String>,
}

/// The budgets of one round of search. All count work, so an input and its options always give the same bytes.
#[derive(Clone, Copy, Debug)]
pub(super) struct Budgets {
    /// Rounds of algebraic rules.
    pub rounds: usize,
    /// How many nodes they may add for each that the program has.
    pub growth: usize,
    /// Sweeps of annealed extraction.
    pub sweeps: u32,
    /// How many extractions go through the back end.
    pub extractions: u64,
    /// Orders of each block.
    pub schedules: u32,
    /// Orders of register assignment.
    pub assignments: u32,
}

impl Budgets {
    /// The budget of the algebraic rules for a graph of some size.
    pub fn algebra(&self, size: usize) -> Budget {
        /// Small shaders can afford to grow by more than their share, and huge ones cannot.
        const ROOM: std::ops::RangeInclusive<usize> = 200..=2500;
        Budget {
            rounds: self.rounds,
            nodes: size + self.growth * size.clamp(*ROOM.start(), *ROOM.end()),
            matches_per_node: 6,
        }
    }

    /// Lowering must finish. Its rules only expand, so they stop after as many rounds as the longest chain of them.
    pub const LOWERING: Budget = Budget { rounds: 8, nodes: usize::MAX, matches_per_node: 24 };
}

impl Effort {
    pub(super) fn budgets(self) -> Budgets {
        let row = |rounds, growth, sweeps, extractions, schedules, assignments| Budgets {
            rounds,
            growth,
            sweeps,
            extractions,
            schedules,
            assignments,
        };
        match self {
            Self::None => row(0, 0, 4, 1, 3, 4),
            Self::Quick => row(4, 2, 10, 1, 6, 6),
            Self::Default => row(8, 5, 40, 2, 24, 12),
            Self::Max => row(12, 10, 200, 6, 100, 40),
        }
    }
}
