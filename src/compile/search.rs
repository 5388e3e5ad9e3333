//! One shader's way through the passes. Several extractions and schedules go all the way, and the best program wins.

use super::options::Budgets;
use super::{Compiled, Compiler};
use crate::egraph::{Class, Graph};
use crate::extract::{self, Annealing, Solution};
use crate::ir::{Kind, Program};
use crate::mir::Function;
use crate::regalloc::allocate;
use crate::rules::Context;
use crate::schedule::{Scheduling, schedule};
use crate::select::{self, Choices, MOST_LOCATIONS, Placing, Pricing, View};
use crate::target::Backend;
use crate::{Error, Map, Result};

/// The first temperature of annealed extraction, in instructions.
const TEMPERATURE: f64 = 0.2;
/// How many times an overdrawn location's price is raised before giving up.
const SURCHARGE_ROUNDS: usize = 12;

pub(super) struct Search<'a> {
    pub compiler: &'a Compiler,
    pub program: &'a Program,
    pub backend: &'a dyn Backend,
}

/// The best program so far, or why there is none.
struct Best(Result<(f64, Compiled)>);

impl Search<'_> {
    pub fn run(&self, budgets: Budgets) -> Result<Compiled> {
        let graph = self.graph(budgets)?;
        let view = View { program: self.program, graph: &graph };
        let mut pricing =
            Pricing { loop_weight: self.compiler.weights.extraction.loop_weight, surcharges: [0.0; MOST_LOCATIONS] };
        for _ in 0..SURCHARGE_ROUNDS {
            let choices = Choices::new(view, self.backend, pricing)?;
            let start = self.first_solution(view, &choices)?;
            let mut best = Best(Err(Error::new("no program was built")));
            let mut overdrawn = None;
            for seed in 0..budgets.extractions {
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
                let mut function = select::emit(
                    view,
                    self.backend,
                    &choices,
                    &solution,
                    Placing { hoist: seed % 2 == 0, sink: false },
                )?;
                self.backend.before_scheduling(&self.program.skeleton, &mut function)?;
                self.dump("extract", &function);
                match self.backend.overdrawn(&function) {
                    Some(loc) => overdrawn = Some(loc),
                    None => self.back_end(&function, budgets, seed, &mut best),
                }
            }
            match overdrawn.filter(|_| best.0.is_err()).map(|loc| &mut pricing.surcharges[loc.0 as usize]) {
                Some(surcharge) => *surcharge = (*surcharge * 2.0).max(0.25),
                None => return best.0.map(|best| best.1),
            }
        }
        Err(Error::new("the shader needs more of a location than the target has"))
    }

    /// The saturated and lowered e-graph.
    fn graph(&self, budgets: Budgets) -> Result<Graph> {
        let Compiler { rules, weights, .. } = self.compiler;
        let mut graph = Graph::new(self.program);
        let has = |name: &str| weights.features.get(name).copied().unwrap_or_else(|| self.backend.has(name));
        let readers = self.readers(&graph);
        let budget = budgets.algebra(graph.size());
        rules.algebraic.saturate(
            &mut graph,
            &Context { has: &has, single_use: &|class| readers.get(&class) == Some(&1) },
            budget,
        );
        self.compiler.dump("saturate", || graph.to_string());
        let readers = self.readers(&graph);
        let single_use = |class| readers.get(&class).is_none_or(|&count| count == 1);
        rules.lowering.saturate(&mut graph, &Context { has: &has, single_use: &single_use }, Budgets::LOWERING);
        self.compiler.dump("lower", || graph.to_string());
        match graph.contradiction() {
            Some((a, b)) => Err(Error::new(format!("the rules make {a:#x} equal to {b:#x}, so one of them is wrong"))),
            None => Ok(graph),
        }
    }

    /// How often the input program reads each class.
    fn readers(&self, graph: &Graph) -> Map<Class, u32> {
        let mut readers = Map::default();
        for (_, value) in self.program.values.entries().filter(|(id, _)| graph.is_live(*id)) {
            let sources = if let Kind::Phi(phi) = value.kind { &self.program.phis[phi].sources[..] } else { &[] };
            for &arg in value.args.iter().chain(sources.iter().map(|source| &source.1)) {
                *readers.entry(graph.class_of(arg)).or_default() += 1;
            }
        }
        readers
    }

    /// A solution that shares what the input program shares.
    fn first_solution(&self, view: View, choices: &Choices) -> Result<Solution> {
        let readers = self.readers(view.graph);
        let guess = |item| readers.get(&choices.needs[item].class()).map_or(1.0, |&count| count.into());
        extract::greedy(&choices.problem, guess)
            .ok_or_else(|| Error::new("the target has no way to compute this shader"))
    }

    /// Schedules, allocates and encodes a function, leaving more room for allocation where that gains occupancy.
    fn back_end(&self, function: &Function, budgets: Budgets, seed: u64, best: &mut Best) {
        for margin in [0.0, 0.12] {
            let settings = Scheduling { tries: budgets.schedules, relax: 0, margin, seed };
            let result = self.finish(function.clone(), settings, budgets);
            let result = result.map(|compiled| (self.compiler.rate(&compiled.figures), compiled));
            log::debug!("{settings:?}: {:?}", result.as_ref().map(|(rating, compiled)| (rating, &compiled.figures)));
            if best.0.as_ref().map_or(true, |best| result.as_ref().is_ok_and(|new| new.0 < best.0)) {
                best.0 = result;
            }
        }
    }

    fn finish(&self, mut function: Function, settings: Scheduling, budgets: Budgets) -> Result<Compiled> {
        let (skeleton, backend) = (&self.program.skeleton, self.backend);
        schedule(skeleton, backend, &mut function, settings);
        backend.before_allocation(skeleton, &mut function)?;
        self.dump("schedule", &function);
        allocate(skeleton, backend.registers(), &mut function, budgets.assignments)?;
        self.dump("regalloc", &function);
        backend.finish(skeleton, &function)
    }

    fn dump(&self, pass: &str, function: &Function) {
        self.compiler
            .dump(pass, || function.listing(self.backend.registers(), |opcode| self.compiler.isa.opcode_name(opcode)));
    }
}
