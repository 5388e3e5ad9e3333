//! From a program to its saturated and lowered e-graph.

use super::budgets::Budgets;
use super::{Compiler, Opened};
use crate::egraph::Graph;
use crate::refactor::{Hint, Refactoring, refactor};
use crate::rules::{Budget, Context, REFACTOR, RuleSet, Usage, Watch};

/// What grows the graph of one level of search.
pub(super) struct Grower<'a> {
    pub compiler: &'a Compiler,
    pub opened: &'a Opened<'a>,
    pub budgets: Budgets,
    pub seed: u64,
    pub watch: &'a mut Watch,
}

impl Grower<'_> {
    /// Saturates and lowers the graph of the program.
    pub fn grow(&mut self, mut graph: Graph) -> (Graph, Vec<Hint>) {
        let Compiler { rules, phases, .. } = self.compiler;
        let (values, mut hints) = (graph.size(), Vec::new());
        if phases.is_empty() {
            self.saturate(&mut graph, &rules.algebraic, self.budgets.algebra(values, values));
            hints = self.refactor(&mut graph);
            let budget = self.budgets.algebra(values, graph.size());
            self.saturate(&mut graph, &rules.algebraic, budget);
        }
        for phase in phases {
            let has = |name: &str| self.compiler.has(self.opened, name);
            graph = rules.algebraic.rewrite(graph, &self.opened.0, &has, phase, self.watch);
        }
        self.compiler.dump("saturate", || graph.to_string());
        self.saturate(&mut graph, &rules.lowering, Budgets::LOWERING);
        self.compiler.dump("lower", || graph.to_string());
        log::debug!("{values} values became {} nodes", graph.size());
        (graph, hints)
    }

    fn saturate(&mut self, graph: &mut Graph, rules: &RuleSet, budget: Budget) {
        let has = |name: &str| self.compiler.has(self.opened, name);
        let readers = graph.readers(&self.opened.0);
        rules.saturate(graph, &Context { has: &has, readers: &readers }, budget, self.watch);
    }

    fn refactor(&mut self, graph: &mut Graph) -> Vec<Hint> {
        let (weights, Budgets { runs, moves, .. }) = (&self.compiler.weights, self.budgets);
        let wanted = runs > 0 && !self.watch.without.contains(REFACTOR);
        let Some(prices) = weights.refactor.filter(|_| wanted) else { return Vec::new() };
        let loop_weight = weights.extraction.loop_weight;
        let settings = Refactoring { runs, sweeps: moves, prices, loop_weight, seed: self.seed };
        let (size, unions, mut usage) = (graph.size(), graph.unions(), Usage::default());
        let hints = self.watch.timed(&mut usage, |_| refactor(graph, &self.opened.0, settings));
        let (nodes, applied) = ((graph.size() - size) as u64, graph.unions() - unions);
        self.watch.add(REFACTOR, Usage { matches: applied, applied, nodes, mattered: true, ..usage });
        hints
    }
}
