//! What a user can ask of the compiler.

use std::path::PathBuf;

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

/// The settings of a [`Compiler`](crate::Compiler).
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// How long to search.
    pub effort: Effort,
    /// What may happen to float results.
    pub float: FloatPolicy,
    /// Whether to keep the launch state that an override of Turnip's code cannot change. For the a750 only. The
    /// assembly is then an override for this shader, and the record has Turnip's hash under `drop_in`.
    pub drop_in: bool,
    /// A folder of rule files that replace or add to the shipped ones.
    pub rules: Option<PathBuf>,
    /// A file of values that replace those of the shipped cost model.
    pub cost_model: Option<PathBuf>,
    /// Single keys of the cost model, and their values.
    pub set: Vec<(String, String)>,
    /// Rules, rule files and folders to leave out, or `refactor`.
    pub without: Vec<String>,
    /// If any, the phases of greedy destructive rewriting that take the place of saturation and refactoring. Each
    /// names rules, files or folders, joined by `+`.
    pub greedy: Vec<String>,
    /// The seed of the search. Results under different seeds differ by its noise.
    pub seed: u32,
    /// The passes after which to print the program to standard error, as `--dump` names them.
    pub dump: Vec<String>,
    /// Whether each result carries the text of its choice graph.
    #[doc(hidden)]
    pub export_graphs: bool,
}
