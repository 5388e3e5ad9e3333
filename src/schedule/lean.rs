//! Orders that need few registers. One of them is the base that the search for speed starts from.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::dag::{Dag, Load, Node};
use super::frontier::Frontier;
use crate::index::{Table, post_order};

/// Of a few orders, the one that is least over `unspilled`, and then the lowest in the first file. `None` if the block
/// cannot be reordered.
pub(super) fn order(dag: &Dag, capacity: Load, unspilled: Load) -> Option<Vec<Node>> {
    let ranks =
        [as_given(dag), on_demand(dag, |node| u32::from(!dag.nodes[node].before.is_empty())), sethi_ullman(dag)];
    let orders = ranks.iter().flat_map(|rank| [false, true].map(|eager| follow(dag, capacity, rank, eager))).flatten();
    orders.min_by_key(|order| {
        let peak = dag.peak(order);
        (peak.excess(unspilled), peak.0[0])
    })
}

/// The order that the block came in, but for what frees registers.
pub(super) fn given(dag: &Dag, capacity: Load) -> Option<Vec<Node>> {
    follow(dag, capacity, &as_given(dag), true)
}

/// An order that computes the operands of each node in a random sequence.
pub(super) fn random(dag: &Dag, capacity: Load, random: &mut fastrand::Rng) -> Option<Vec<Node>> {
    let urgency: Table<Node, u32> =
        dag.nodes.iter().map(|node| if node.before.is_empty() { 0 } else { random.u32(1..) }).collect();
    follow(dag, capacity, &on_demand(dag, |node| urgency[node]), random.bool())
}

/// Takes nodes by rank. With `eager`, whatever frees as much as it takes goes as soon as it can.
fn follow(dag: &Dag, capacity: Load, rank: &Table<Node, u32>, eager: bool) -> Option<Vec<Node>> {
    Frontier::new(dag, capacity).run(|frontier| {
        let frees = |node: Node| {
            eager && frontier.change(node).0.iter().all(|&units| units <= 0) && !dag.nodes[node].reads.is_empty()
        };
        frontier
            .ready
            .iter()
            .copied()
            .filter(|&node| frontier.allows(node))
            .min_by_key(|&node| (!frees(node), rank[node]))
    })
}

/// Ranks each node where the block has it.
fn as_given(dag: &Dag) -> Table<Node, u32> {
    dag.nodes.ids().map(|node| node.0).collect()
}

/// Ranks the operand that needs most registers first, after Sethi and Ullman (1970), with shared values counted as if
/// they were not.
fn sethi_ullman(dag: &Dag) -> Table<Node, u32> {
    let mut need = Table::<Node, u32>::filled(dag.nodes.len(), 0);
    for (node, info) in dag.nodes.entries() {
        let mut operands: Vec<u32> = info.before.iter().filter(|edge| edge.data).map(|edge| need[edge.from]).collect();
        operands.sort_unstable_by(|a, b| b.cmp(a));
        need[node] =
            (0..).zip(operands).map(|(held, need)| held + need).fold(u32::from(info.births.0[0] > 0), u32::max);
    }
    on_demand(dag, |node| need[node])
}

/// Ranks each node just before its first reader. The most urgent operand of a node goes first.
fn on_demand(dag: &Dag, urgency: impl Fn(Node) -> u32) -> Table<Node, u32> {
    let operands = |node: Node| {
        let mut operands: SmallVec<[Node; 4]> = dag.nodes[node].before.iter().map(|edge| edge.from).collect();
        operands.sort_by_key(|&operand| (Reverse(urgency(operand)), operand));
        operands
    };
    let ends = dag.nodes.entries().filter(|(_, info)| info.after.is_empty()).map(|(node, _)| node);
    let mut rank = Table::filled(dag.nodes.len(), 0);
    (0..).zip(post_order(dag.nodes.len(), ends, operands)).for_each(|(at, node)| rank[node] = at);
    rank
}
