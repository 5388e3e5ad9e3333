//! Extraction: the cheapest acyclic selection from a choice graph, with every shared item paid for once.
//!
//! Nothing here knows of GPUs or of e-graphs. An *item* is something that may be needed, and a *choice* is one way to
//! have it, at a cost and from other items.

mod anneal;
mod estimate;
mod problem;
mod selection;

pub use anneal::{Annealing, anneal};
pub use estimate::greedy;
pub use problem::{Choice, Item, Problem, ProblemBuilder, Solution};
