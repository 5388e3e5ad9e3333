//! What a compiled shader says of the extraction that it came from.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Choices;
use crate::extract::{Certified, Solution};

/// How close an extraction is to the cheapest of its own choice graph. It says nothing of any other graph, nor of what
/// the back end made of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Extraction {
    /// How many choices the graph has.
    pub choices: usize,
    /// The cost of the extraction that became the program.
    pub cost: f64,
    /// The cost of the cheapest that was found. Finished code picks the winner, so this may be less.
    pub cheapest: f64,
    /// No extraction from this graph costs less.
    pub lower_bound: f64,
    /// Whether it is proven that none costs less than `cost`.
    pub optimal: bool,
    /// The graph as egraph-serialize JSON, if the options ask for it.
    #[serde(skip)]
    pub graph: Option<Arc<str>>,
}

impl Extraction {
    /// The standing of a solution, given the best that is known of its graph.
    pub fn new(choices: &Choices, solution: &Solution, best: &Certified, graph: Option<Arc<str>>) -> Self {
        Self {
            choices: choices.problem.size(),
            cost: solution.cost,
            cheapest: best.solution.cost.min(solution.cost),
            lower_bound: best.lower_bound.min(solution.cost),
            optimal: best.proves(solution),
            graph,
        }
    }
}
