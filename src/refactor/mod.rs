//! Guided refactoring of sums and products, for 32-bit integers and for floats that have no restrictions.
//!
//! Rules for associativity and distribution fill an e-graph long before they find a good grouping. Instead, several
//! runs of annealing each rewrite one copy of the program's arithmetic, and only their results enter the graph, where
//! extraction takes the best parts of each.

mod anneal;
mod draft;
mod export;
mod factor;
mod guard;
mod import;
mod net;
mod number;
mod polynomial;
mod prices;
mod samples;

pub use prices::{Holding, OperationPrices, Prices, RingPrices};

use crate::egraph::{Class, Graph};
use crate::index::Table;
use crate::ir::Program;

/// How many readers one run gives the classes of its sums and products. From that, extraction can find its way back to
/// the run.
pub type Hint = Vec<(Class, u32)>;

/// How much to refactor.
#[derive(Clone, Copy, Debug)]
pub struct Refactoring {
    /// How many runs.
    pub runs: u64,
    /// How many moves each tries for each value.
    pub sweeps: u32,
    /// What steers them.
    pub prices: Prices,
    /// What each enclosing loop multiplies a price by.
    pub loop_weight: f32,
    /// The seed of the first run.
    pub seed: u64,
}

/// Adds refactored arithmetic to a graph, and returns the hint of each run, best first.
pub fn refactor(graph: &mut Graph, program: &Program, settings: Refactoring) -> Vec<Hint> {
    let Some(draft) = draft::Draft::new(graph, program).filter(|_| settings.runs > 0) else { return Vec::new() };
    graph.note_draft(&draft.nodes);
    let original =
        import::Original::new(graph, &draft, net::Net::new(&program.skeleton, settings.prices, settings.loop_weight));
    let mut nets: Vec<net::Net> =
        (0..settings.runs).map(|run| anneal::anneal(&original, settings.sweeps, settings.seed + run)).collect();
    nets.sort_by(|a, b| a.cost.total_cmp(&b.cost));
    log::debug!("refactoring: {:.1} -> {:.1?}", original.net.cost, nets.iter().map(|net| net.cost).collect::<Vec<_>>());
    let mut exporter = export::Exporter::new(graph, &original);
    let readers = nets.iter().map(|net| exporter.add(net)).collect();
    graph.refresh();
    readers
}

/// The trace of an operand of a float formula.
fn traced(traces: &Table<net::Cell, Option<Box<guard::Trace>>>, operand: net::Signed) -> &guard::Trace {
    traces[operand.cell].as_ref().expect("the operands of a float formula are traced before it")
}
