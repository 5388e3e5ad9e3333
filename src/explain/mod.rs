//! Why a shader's extraction is cheaper than what instruction selection alone makes of it.
//!
//! Both extractions are of one program, so they can be laid over each other class by class. Where they differ is a
//! *win*, and the costs of all wins add up to the whole difference. egg then proves each win's old value equal to its
//! new one, and the proof names the rules.
//!
//! ```
//! use shirr::{capture::Gpu, compile::{Compiler, Options}, explain::explain, kernel::Kernel};
//! let kernel = &Kernel::parse_all("(fadd (fmul (fmul s a) x) (fmul (fmul s b) y))").unwrap()[0];
//! let input = kernel.to_capture(Gpu::Navi21).unwrap().input;
//! let explanation = explain(&Compiler::new(Gpu::Navi21, &Options::default()).unwrap(), &input).unwrap();
//! assert_eq!(explanation.wins[0].saved.round(), 1.0);
//! ```

mod diff;
mod dot;
mod expression;
mod listing;
mod names;
mod pairs;
mod spare;
mod text;
mod way;
mod why;
mod wins;

use std::collections::BTreeMap;

use serde::Serialize;

pub use pairs::{Meeting, Relation};
pub use why::{Answer, Outcome, Place};

use crate::Result;
use crate::capture::Input;
use crate::compile::{Compiled, Compiler, Effort, Trace};
use crate::egraph::{COMMUTE, Event, EventId, Graph, Number};
use crate::rules::Names;

/// Costs are printed to two places, so a difference of less than this shows as nothing.
pub const NOTHING: f64 = 0.005;

/// A shader's wins. Costs are those of extraction: instructions at the cost model's prices, with loops weighted.
#[derive(Clone, Debug, Serialize)]
pub struct Explanation {
    /// The program that is explained: the same as [`Compiler::compile`] gives.
    #[doc(hidden)]
    #[serde(skip)]
    pub compiled: Compiled,
    /// The effort whose level made that program.
    pub effort: Effort,
    /// Whether short branches became selects in it. Both costs are then of the shader with those selects.
    pub flattened: bool,
    /// The cost of the extraction with no algebraic rules.
    pub before: f64,
    /// The cost of the extraction that became the program.
    pub after: f64,
    /// The difference, by cause.
    pub saved: BTreeMap<Cause, f64>,
    /// Where the two differ in cost, by what is saved: the largest win first, and losses last.
    pub wins: Vec<Win>,
}

/// What a win comes of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Cause {
    /// Algebraic rules or refactoring made another expression.
    Rewriting,
    /// The expression is the same, and other lowering rules made its instructions.
    Selection,
    /// The instructions are the same, and their operands or results are in other places. No rule accounts for that.
    Placement,
}

/// One place where the two extractions differ.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Win {
    /// The cost that is saved. A loss is negative.
    pub saved: f64,
    /// What it comes of.
    pub cause: Cause,
    /// The lines of the NIR that compute the old expression.
    pub lines: Vec<u32>,
    /// The old expression, each value after those that it reads.
    pub before: Vec<Definition>,
    /// The new one, in NIR's operations.
    pub after: Vec<Definition>,
    /// Values that both programs compute, and that the equality depends on.
    pub given: Vec<Definition>,
    /// The instructions and moves that are gone, and how many of each.
    pub removed: BTreeMap<String, u32>,
    /// Those that take their place.
    pub added: BTreeMap<String, u32>,
    /// The chain of algebraic rules from the old expression to the new one.
    pub steps: Vec<Step>,
    /// The lowering rules from the new expression to its instructions.
    pub lowering: Vec<&'static str>,
}

/// A value and its expression, in the syntax of rules.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Definition {
    /// `%N` as the NIR has it, or `eN` for an e-class that it lacks.
    pub name: String,
    /// Its operations, on constants and on other names.
    pub expression: String,
}

/// One use of a rule.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Step {
    /// The name of the rule, or `refactor`, `equal-polynomials` or `fold-constant`.
    pub rule: &'static str,
    /// The value that it rewrote.
    pub value: String,
    /// What it matched.
    pub left: String,
    /// What it built.
    pub right: String,
    /// Whether the chain goes from its right side to its left.
    pub backward: bool,
}

/// Compiles a shader and explains the result.
pub fn explain(compiler: &Compiler, input: &Input) -> Result<Explanation> {
    let (compiled, trace) = compiler.trace(input)?;
    let wins = Explainer::new(compiler, input, &trace).wins();
    let mut saved = BTreeMap::from([Cause::Rewriting, Cause::Selection, Cause::Placement].map(|cause| (cause, 0.0)));
    wins.iter().for_each(|win| *saved.entry(win.cause).or_default() += win.saved);
    let Trace { effort, flattened, before, after, .. } = trace;
    Ok(Explanation {
        compiled,
        effort,
        flattened,
        before: before.solution.cost,
        after: after.solution.cost,
        saved,
        wins,
    })
}

/// Answers questions about one traced compilation.
pub struct Explainer<'a> {
    compiler: &'a Compiler,
    trace: &'a Trace,
    /// The graph that the explained extraction is of. A class is one of these unless it is said to be of the other.
    graph: &'a Graph,
    names: names::ValueNames,
    lowering: Names,
    /// The event that added each node, by its number.
    makers: Vec<Option<EventId>>,
}

impl<'a> Explainer<'a> {
    /// Prepares to explain what `compiler` has traced of `input`.
    pub fn new(compiler: &'a Compiler, input: &Input, trace: &'a Trace) -> Self {
        let graph = &trace.after.graph;
        let lowering =
            compiler.rules().sources.iter().filter(|source| source.lowers).map(|source| source.name).collect();
        let mut makers = vec![None; graph.size()];
        for (index, event) in graph.events().entries() {
            // A node with its operands in order is its twin's.
            let twin = event
                .left
                .numbers()
                .first()
                .filter(|_| event.reason.as_str() == COMMUTE)
                .map(|&twin| makers[usize::from(twin)]);
            makers[event.made.clone()].fill(twin.unwrap_or(Some(index)));
        }
        let names = names::ValueNames::new(&input.shader, &trace.program, graph);
        Self { compiler, trace, graph, names, lowering, makers }
    }

    /// The event that added a node, unless the input program has it.
    fn maker(&self, number: Number) -> Option<EventId> {
        self.makers[usize::from(number)]
    }

    fn lowers(&self, event: &Event) -> bool {
        self.lowering.contains(event.reason.as_str())
    }

    /// Whether an event is a step of algebra that a reader would want to see.
    fn rewrites(&self, event: &Event) -> bool {
        !self.lowers(event) && event.reason.as_str() != COMMUTE
    }
}
