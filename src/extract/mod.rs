//! Extraction: the cheapest acyclic selection from a choice graph, with every shared item paid for once.
//!
//! Nothing here knows of GPUs or of e-graphs. An *item* is something that may be needed, and a *choice* is one way to
//! have it, at a cost and from other items.

mod anneal;
mod ascent;
mod branch;
mod carve;
mod deduce;
mod estimate;
mod exact;
mod lagrange;
mod presolve;
mod problem;
mod selection;
mod serialized;
#[cfg(test)]
mod tests;
mod window;
mod work;

pub use anneal::{Annealing, anneal, heat};
pub use estimate::greedy;
pub use exact::{Certified, solve};
pub use problem::{Choice, Item, Problem, ProblemBuilder, Solution};
pub use serialized::Serialized;
