//! Orders that need few registers. One of them is the base that the search for speed starts from.

use super::dag::{Dag, Load, Node};
use super::frontier::Frontier;
use crate::index::{Index, Table};

/// The order of lowest pressure among a few, judged by the first file. `None` if the block cannot be reordered.
pub(super) fn order(dag: &Dag, capacity: Load) -> Option<Vec<Node>> {
    let given: Table<Node, u32> = dag.nodes.ids().map(|node| node.0).collect();
    let ranks = [given, on_demand(dag, false), on_demand(dag, true)];
    let orders = ranks.iter().flat_map(|rank| [false, true].map(|eager| follow(dag, capacity, rank, eager))).flatten();
    orders.min_by_key(|order| dag.peak(order).0[0])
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

/// Ranks each node just before its first reader. With `hungry_first`, operands go in the order of Sethi and Ullman
/// (1970), with shared values counted as if they were not.
fn on_demand(dag: &Dag, hungry_first: bool) -> Table<Node, u32> {
    let mut need = Table::<Node, u32>::filled(dag.nodes.len(), 0);
    for (node, info) in dag.nodes.entries() {
        let mut operands: Vec<u32> = info.before.iter().filter(|edge| edge.data).map(|edge| need[edge.from]).collect();
        operands.sort_unstable_by(|a, b| b.cmp(a));
        need[node] =
            (0..).zip(operands).map(|(held, need)| held + need).fold(u32::from(info.births.0[0] > 0), u32::max);
    }
    let mut rank = Table::<Node, _>::filled(dag.nodes.len(), u32::MAX);
    let mut entered = Table::<Node, _>::filled(dag.nodes.len(), false);
    let mut stack: Vec<(Node, bool)> =
        dag.nodes.entries().rev().filter(|(_, info)| info.after.is_empty()).map(|(node, _)| (node, false)).collect();
    let mut next = 0..;
    while let Some((node, leaving)) = stack.pop() {
        if leaving {
            rank[node] = next.next().unwrap_or_default();
        } else if !std::mem::replace(&mut entered[node], true) {
            stack.push((node, true));
            let base = stack.len();
            stack.extend(dag.nodes[node].before.iter().map(|edge| (edge.from, false)));
            let depth =
                |node: Node| if hungry_first { need[node] } else { u32::from(!dag.nodes[node].before.is_empty()) };
            stack[base..].sort_by_key(|&(node, _)| (depth(node), std::cmp::Reverse(node.number())));
        }
    }
    rank
}
