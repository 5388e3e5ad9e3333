//! A compilation that keeps the graph and the extraction that its program came from.

use super::best::Best;
use super::{Compiled, Compiler, Effort, Opened, Stage};
use crate::capture::Input;
use crate::egraph::Graph;
use crate::extract::Solution;
use crate::ir::Program;
use crate::rules::Watch;
use crate::select::Choices;
use crate::{Error, Result, Set};

/// An extraction with all that it was made from.
pub struct Kept {
    /// The lowered e-graph.
    pub graph: Graph,
    /// Its choice graph.
    pub choices: Choices,
    /// What was chosen.
    pub solution: Solution,
}

/// An extraction of a shader, beside that of instruction selection alone.
pub struct Trace {
    /// The program that both are of.
    pub program: Program,
    /// Whether short branches have become selects in it.
    pub flattened: bool,
    /// The effort whose level made the extraction.
    pub effort: Effort,
    /// The names for which `(has NAME)` holds.
    pub switches: Set<String>,
    /// The extraction with no algebraic rules.
    pub before: Kept,
    /// The extraction itself. Its graph has a journal.
    pub after: Kept,
}

impl Compiler {
    /// Compiles a shader to the same bytes as [`Self::compile`], and keeps the extraction that became the program.
    pub fn trace(&self, input: &Input) -> Result<(Compiled, Trace)> {
        let mut winner = None;
        let compiled = self.stages(input, &mut |opened, stage, best: &mut Best| {
            let rating = best.rating();
            let (graph, selected) = self.search(opened, stage, Graph::journaled(&opened.0), best)?;
            if let Some((choices, candidates)) = selected.filter(|_| best.rating() < rating) {
                let won = candidates.into_iter().find(|pair| pair.0.attempt == best.attempt);
                winner = won.map(|(_, solution)| (stage, Kept { graph, choices, solution }));
            }
            Ok(())
        })?;
        let (stage, after) = winner.expect("a program was built");
        let opened = if stage.flat { self.open_flat(input)?.expect("it was flattened") } else { self.open(input)? };
        Ok((compiled, self.beside_plain(opened, stage, after)?))
    }

    /// The cheapest extraction of a shader as it is given, at the last level of effort, with no back end.
    pub fn trace_extraction(&self, input: &Input) -> Result<Trace> {
        let (opened, stage) = (self.open(input)?, Stage { level: self.options.effort as usize, ..Stage::default() });
        let after = self.cheapest(&opened, stage, Graph::journaled(&opened.0))?;
        self.beside_plain(opened, stage, after)
    }

    fn beside_plain(&self, opened: Opened, stage: Stage, after: Kept) -> Result<Trace> {
        if !self.phases.is_empty() {
            return Err(Error::new("greedy rewriting keeps no equalities to explain"));
        }
        let before = self.cheapest(&opened, Stage { level: 0, ..stage }, Graph::new(&opened.0))?;
        let names = self.weights.features.keys().map(String::as_str).chain(self.isa.traits().iter().copied());
        let switches = names.filter(|name| self.has(&opened, name)).map(String::from).collect();
        let effort = <Effort as clap::ValueEnum>::value_variants()[stage.level];
        Ok(Trace { program: opened.0, flattened: stage.flat, effort, switches, before, after })
    }

    fn cheapest(&self, opened: &Opened, stage: Stage, graph: Graph) -> Result<Kept> {
        let (graph, selected) = self.extract(opened, stage, graph, &mut Watch::default())?;
        let (choices, candidates) = selected?;
        let solution = candidates.into_iter().map(|pair| pair.1).min_by(|a, b| a.cost.total_cmp(&b.cost));
        Ok(Kept { graph, choices, solution: solution.expect("there is a candidate") })
    }
}
