//! From a lowered e-graph to several extractions, each placed in blocks.

use super::Compiler;
use super::budgets::Budgets;
use crate::egraph::Class;
use crate::extract::{self, Annealing, Certified, Solution};
use crate::ir::Program;
use crate::mir::Function;
use crate::refactor::Hint;
use crate::select::{self, Choices, Extraction, MOST_LOCATIONS, Placing, Pricing, View};
use crate::target::Backend;
use crate::{Error, Map, Result};

/// The first temperature of annealed extraction, in instructions.
const TEMPERATURE: f64 = 0.2;
/// How many times an overdrawn location's price is raised before giving up.
const SURCHARGE_ROUNDS: usize = 12;
/// The first rise, in instructions. Each doubles it, so the last outweighs any recomputation.
const FIRST_SURCHARGE: f32 = 0.25;

/// An extraction that fits the target.
pub(super) struct Candidate {
    /// Which of its level's extractions it is.
    pub attempt: usize,
    pub function: Function,
    pub extraction: Extraction,
}

/// A choice graph, and its extractions that fit the target, each with its solution. There is at least one.
pub(super) type Selected = (Choices, Vec<(Candidate, Solution)>);

/// One level of search, from the lowered graph on.
pub(super) struct Search<'a> {
    pub compiler: &'a Compiler,
    pub program: &'a Program,
    pub backend: &'a dyn Backend,
    /// What is added to the seed of every random search.
    pub seed: u64,
}

impl Search<'_> {
    /// Makes several extractions of a lowered e-graph.
    pub fn select(&self, view: View, hints: &[Hint], budgets: Budgets) -> Result<Selected> {
        let loop_weight = self.compiler.weights.extraction.loop_weight;
        let mut pricing = Pricing { loop_weight, surcharges: [0.0; MOST_LOCATIONS] };
        for _ in 0..SURCHARGE_ROUNDS {
            let choices = Choices::new(view, self.backend, pricing)?;
            let (mut overdrawn, mut candidates) = (None, Vec::new());
            let (solutions, certified) = self.extractions(view, &choices, hints, budgets)?;
            let export = || choices.to_json(self.program, |opcode| self.compiler.isa.opcode_name(opcode)).into();
            let graph = self.compiler.options.export_graphs.then(export);
            for (attempt, solution) in solutions.into_iter().enumerate() {
                let placing = Placing { hoist: attempt % 2 == 0 };
                let mut function = select::emit(view, self.backend, &choices, &solution, placing)?;
                self.backend.before_scheduling(&self.program.skeleton, &mut function)?;
                self.dump("extract", &function);
                match self.backend.overdrawn(&function) {
                    Some(loc) => overdrawn = Some(loc),
                    None => {
                        let extraction = Extraction::new(&choices, &solution, &certified, graph.clone());
                        candidates.push((Candidate { attempt, function, extraction }, solution));
                    }
                }
            }
            match overdrawn.filter(|_| candidates.is_empty()).map(|loc| &mut pricing.surcharges[loc.0 as usize]) {
                Some(surcharge) => *surcharge = (*surcharge * 2.0).max(FIRST_SURCHARGE),
                None => return Ok((choices, candidates)),
            }
        }
        Err(Error::new("the shader needs more of a location than the target has"))
    }

    /// Several annealed extractions, of which the exact extractor improves the cheapest, and what it has proven.
    fn extractions(
        &self,
        view: View,
        choices: &Choices,
        hints: &[Hint],
        budgets: Budgets,
    ) -> Result<(Vec<Solution>, Certified)> {
        let searches = self.compiler.weights.extraction.search;
        let budgets = if searches { budgets } else { Budgets { sweeps: 0, proof: 0, ..budgets } };
        let anneal = |run| self.extract(view, choices, hints.get(run % hints.len().max(1)), budgets, run as u64);
        let mut solutions = (0..budgets.extractions).map(anneal).collect::<Result<Vec<_>>>()?;
        let cheapest = solutions.iter_mut().min_by(|a, b| a.cost.total_cmp(&b.cost)).expect("every level extracts");
        let certified = extract::solve(&choices.problem, cheapest, budgets.proof);
        if searches {
            cheapest.clone_from(&certified.solution);
        }
        Ok((solutions, certified))
    }

    /// Anneals from a solution that shares what the input program, or a run of refactoring, shares.
    fn extract(
        &self,
        view: View,
        choices: &Choices,
        hint: Option<&Hint>,
        budgets: Budgets,
        seed: u64,
    ) -> Result<Solution> {
        let mut readers: Map<Class, u32> = view.graph.readers(self.program);
        readers.extend(hint.into_iter().flatten().map(|&(class, count)| (view.graph.find(class), count)));
        let guess = |item| readers.get(&choices.needs[item].class()).map_or(1.0, |&count| count.into());
        let start = extract::greedy(&choices.problem, guess)
            .ok_or_else(|| Error::new("the target has no way to compute this shader"))?;
        let solution = extract::anneal(
            &choices.problem,
            &start,
            Annealing { sweeps: budgets.sweeps, temperature: TEMPERATURE, seed: self.seed + seed },
        );
        log::debug!(
            "extraction among {} choices: {:.1} -> {:.1}",
            choices.problem.choice_count(),
            start.cost,
            solution.cost
        );
        Ok(solution)
    }

    /// Prints a function, if the options ask for this pass.
    pub fn dump(&self, pass: &str, function: &Function) {
        let name = |opcode| self.compiler.isa.opcode_name(opcode);
        self.compiler.dump(pass, || function.listing(self.backend.registers(), name));
    }
}
