//! One shader's way through the passes. Several extractions and schedules go all the way, and the best program wins.

use super::best::Best;
use super::budgets::Budgets;
use super::extraction::{Extraction, export};
use super::{Compiled, Compiler};
use crate::egraph::{Class, Graph};
use crate::extract::{self, Annealing, Certified, Solution};
use crate::ir::Program;
use crate::mir::Function;
use crate::refactor::{Refactoring, refactor};
use crate::regalloc::allocate;
use crate::rules::{Budget, Context, RuleSet};
use crate::schedule::{Scheduling, schedule};
use crate::select::{self, Choices, MOST_LOCATIONS, Placing, Pricing, View};
use crate::target::Backend;
use crate::{Error, Map, Result};

/// The first temperature of annealed extraction, in instructions.
const TEMPERATURE: f64 = 0.2;
/// How many times an overdrawn location's price is raised before giving up.
const SURCHARGE_ROUNDS: usize = 12;

/// The shares of the registers that scheduling leaves free, in the order that they are tried.
const MARGINS: [f32; 3] = [0.0, 0.08, 0.2];

/// How many readers some classes have in one promising program.
type Hint = Vec<(Class, u32)>;

/// The best allocated function of one level of effort, with its rating.
type Leader = Option<(f64, Function, Extraction)>;

pub(super) struct Search<'a> {
    pub compiler: &'a Compiler,
    pub program: &'a Program,
    pub backend: &'a dyn Backend,
}

impl Search<'_> {
    /// Searches at one level of effort. Only a fault of the rules is an error: other failures go to `best`.
    pub fn run(&self, budgets: Budgets, best: &mut Best) -> Result<()> {
        let (graph, hints) = self.graph(budgets)?;
        self.select(View { program: self.program, graph: &graph }, &hints, budgets, best)
            .unwrap_or_else(|error| best.fail(error));
        Ok(())
    }

    /// The saturated and lowered e-graph.
    fn graph(&self, budgets: Budgets) -> Result<(Graph, Vec<Hint>)> {
        let Compiler { rules, weights, .. } = self.compiler;
        let mut graph = Graph::new(self.program);
        let values = graph.size();
        self.saturate(&mut graph, &rules.algebraic, budgets.algebra(values, values));
        let loop_weight = weights.extraction.loop_weight;
        let settings = |prices| Refactoring { runs: budgets.runs, sweeps: budgets.moves, prices, loop_weight };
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

    /// Takes several extractions through the back end.
    fn select(&self, view: View, hints: &[Hint], budgets: Budgets, best: &mut Best) -> Result<()> {
        let loop_weight = self.compiler.weights.extraction.loop_weight;
        let mut pricing = Pricing { loop_weight, surcharges: [0.0; MOST_LOCATIONS] };
        for _ in 0..SURCHARGE_ROUNDS {
            let choices = Choices::new(view, self.backend, pricing)?;
            let (mut overdrawn, mut built, mut leader) = (None, false, None);
            let (solutions, certified) = self.extractions(view, &choices, hints, budgets)?;
            let graph = self.compiler.options.export_graphs.then(|| export(view, &choices, self.compiler.isa()).into());
            for (attempt, solution) in solutions.into_iter().enumerate() {
                let placing = Placing { hoist: attempt % 2 == 0, sink: false };
                let mut function = select::emit(view, self.backend, &choices, &solution, placing)?;
                self.backend.before_scheduling(&self.program.skeleton, &mut function)?;
                self.dump("extract", &function);
                match self.backend.overdrawn(&function) {
                    Some(loc) => overdrawn = Some(loc),
                    None => {
                        let extraction = Extraction::new(&choices, &solution, &certified, graph.clone());
                        self.back_end(&function, &extraction, budgets, attempt, &mut leader, best);
                        built = true;
                    }
                }
            }
            if let Some((_, function, extraction)) = leader {
                match self.backend.polish(&self.program.skeleton, &function, budgets.polish) {
                    Some(Ok(compiled)) => best.offer(self.compiler.rate(&compiled.figures), compiled, &extraction),
                    Some(Err(error)) => best.fail(error),
                    None => {}
                }
            }
            match overdrawn.filter(|_| !built).map(|loc| &mut pricing.surcharges[loc.0 as usize]) {
                Some(surcharge) => *surcharge = (*surcharge * 2.0).max(0.25),
                None => return Ok(()),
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
        let anneal = |run| self.extract(view, choices, hints.get(run % hints.len().max(1)), budgets, run as u64);
        let mut solutions = (0..budgets.extractions).map(anneal).collect::<Result<Vec<_>>>()?;
        let cheapest = solutions.iter_mut().min_by(|a, b| a.cost.total_cmp(&b.cost)).expect("every level extracts");
        let certified = extract::solve(&choices.problem, cheapest, budgets.proof);
        cheapest.clone_from(&certified.solution);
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
            Annealing { sweeps: budgets.sweeps, temperature: TEMPERATURE, seed },
        );
        log::debug!(
            "extraction among {} choices: {:.1} -> {:.1}",
            choices.problem.choice_count(),
            start.cost,
            solution.cost
        );
        Ok(solution)
    }

    /// Schedules, allocates and encodes a function. While allocation misses the occupancy that scheduling aimed for,
    /// it is left more room.
    fn back_end(
        &self,
        function: &Function,
        extraction: &Extraction,
        budgets: Budgets,
        attempt: usize,
        leader: &mut Leader,
        best: &mut Best,
    ) {
        let (seed, relax) = (attempt as u64, usize::from(attempt % 3 == 2));
        for margin in MARGINS {
            let settings = Scheduling { tries: budgets.schedules, moves: budgets.shifts, relax, margin, seed };
            let mut function = function.clone();
            match self.finish(&mut function, settings, budgets) {
                Ok((compiled, as_planned)) => {
                    let rating = self.compiler.rate(&compiled.figures);
                    if leader.as_ref().is_none_or(|leader| rating < leader.0) {
                        *leader = Some((rating, function, extraction.clone()));
                    }
                    best.offer(rating, compiled, extraction);
                    if as_planned {
                        break;
                    }
                }
                Err(error) => best.fail(error),
            }
        }
    }

    fn finish(&self, function: &mut Function, settings: Scheduling, budgets: Budgets) -> Result<(Compiled, bool)> {
        let (skeleton, backend) = (&self.program.skeleton, self.backend);
        let planned = schedule(skeleton, backend, function, settings);
        backend.before_allocation(skeleton, function)?;
        self.dump("schedule", function);
        let used = allocate(skeleton, backend.registers(), function, budgets.assignments)?;
        self.dump("regalloc", function);
        log::debug!("{settings:?} aimed for {planned} units and got {used}");
        Ok((backend.finish(skeleton, function)?, used <= planned))
    }

    fn dump(&self, pass: &str, function: &Function) {
        let name = |opcode| self.compiler.isa.opcode_name(opcode);
        self.compiler.dump(pass, || function.listing(self.backend.registers(), name));
    }
}
