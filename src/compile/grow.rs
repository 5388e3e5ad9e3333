//! From a program to its saturated and lowered e-graph.

use super::Compiler;
use super::budgets::Budgets;
use crate::egraph::{Class, Graph};
use crate::ir::Program;
use crate::refactor::{Refactoring, refactor};
use crate::rules::{Budget, Context, RuleSet};
use crate::target::Backend;
use crate::{Error, Result};

/// How many readers some classes have in one promising program.
pub(super) type Hint = Vec<(Class, u32)>;

pub(super) struct Grower<'a> {
    pub compiler: &'a Compiler,
    pub program: &'a Program,
    pub backend: &'a dyn Backend,
    pub seed: u64,
}

impl Grower<'_> {
    /// The saturated and lowered e-graph. Only a fault of the rules is an error.
    pub fn graph(&self, budgets: Budgets) -> Result<(Graph, Vec<Hint>)> {
        let Compiler { rules, weights, .. } = self.compiler;
        let mut graph = Graph::new(self.program);
        let values = graph.size();
        self.saturate(&mut graph, &rules.algebraic, budgets.algebra(values, values));
        let (loop_weight, seed) = (weights.extraction.loop_weight, self.seed);
        let settings = |prices| Refactoring { runs: budgets.runs, sweeps: budgets.moves, prices, loop_weight, seed };
        let hints = weights.refactor.map_or(Vec::new(), |prices| refactor(&mut graph, self.program, settings(prices)));
        let budget = budgets.algebra(values, graph.size());
        self.saturate(&mut graph, &rules.algebraic, budget);
        self.compiler.dump("saturate", || graph.to_string());
        self.saturate(&mut graph, &rules.lowering, Budgets::LOWERING);
        self.compiler.dump("lower", || graph.to_string());
        log::debug!("{values} values became {} nodes", graph.size());
        match graph.contradiction() {
            Some((a, b)) => Err(Error::new(format!("the rules make {a:#x} equal to {b:#x}, so one of them is wrong"))),
            None => Ok((graph, hints)),
        }
    }

    fn saturate(&self, graph: &mut Graph, rules: &RuleSet, budget: Budget) {
        let features = &self.compiler.weights.features;
        let has = |name: &str| features.get(name).copied().unwrap_or_else(|| self.backend.has(name));
        let readers = graph.readers(self.program);
        let single_use = |class| readers.get(&class).is_none_or(|&count| count == 1);
        rules.saturate(graph, &Context { has: &has, single_use: &single_use }, budget);
    }
}
