//! What may be scheduled next.
//!
//! A scarce register cannot be spilled, so it is written only once its readers need nothing else. That way a full
//! file always empties again.

use super::dag::{Dag, Load, Node, Value};
use crate::index::Table;
use crate::mir::Pin;

/// How far a chain of readers that write scarce registers in turn, such as carries, is followed.
const LONGEST_CHAIN: u8 = 4;

/// A block, as far as it is scheduled.
pub(super) struct Frontier<'a> {
    dag: &'a Dag,
    /// The units of each scarce file, and no limit for the others.
    capacity: Load,
    pub order: Vec<Node>,
    pub done: Table<Node, bool>,
    /// The unpinned nodes whose predecessors are all scheduled.
    pub ready: Vec<Node>,
    pub load: Load,
    waiting: Table<Node, u32>,
    unread: Table<Value, u32>,
    /// The scarce units that unpinned nodes have yet to write.
    unwritten: [i32; super::dag::MOST_FILES],
}

impl<'a> Frontier<'a> {
    /// A block of which nothing is scheduled.
    pub fn new(dag: &'a Dag, capacity: Load) -> Self {
        let free = || dag.nodes.entries().filter(|(_, node)| node.pin == Pin::Free);
        Self {
            dag,
            capacity,
            order: Vec::with_capacity(dag.nodes.len()),
            done: Table::filled(dag.nodes.len(), false),
            ready: free().filter(|(_, node)| node.before.is_empty()).map(|(id, _)| id).collect(),
            load: dag.entering,
            waiting: dag.nodes.iter().map(|node| node.before.len() as u32).collect(),
            unread: dag.reads(),
            unwritten: std::array::from_fn(|file| free().map(|(_, node)| i32::from(node.scarce.0[file])).sum()),
        }
    }

    /// Schedules the whole block, with `pick` choosing among the unpinned nodes. `None` if they lock up.
    pub fn run(mut self, mut pick: impl FnMut(&Self) -> Option<Node>) -> Option<Vec<Node>> {
        let dag = self.dag;
        let pinned = |pin| dag.nodes.entries().filter(move |(_, node)| node.pin == pin).map(|(id, _)| id);
        pinned(Pin::First).for_each(|node| self.take(node));
        while !self.ready.is_empty() {
            let node = pick(&self).or_else(|| self.ready.iter().copied().filter(|&node| self.has_room(node)).min())?;
            self.take(node);
        }
        for node in pinned(Pin::Last) {
            self.has_room(node).then(|| self.take(node))?;
        }
        (self.order.len() == dag.nodes.len()).then_some(self.order)
    }

    fn take(&mut self, node: Node) {
        let info = &self.dag.nodes[node];
        self.dag.step(node, &mut self.unread, &mut self.load);
        if let Some(at) = self.ready.iter().position(|&ready| ready == node) {
            self.ready.swap_remove(at);
            self.unwritten.iter_mut().zip(info.scarce.0).for_each(|(left, units)| *left -= i32::from(units));
        }
        self.done[node] = true;
        self.order.push(node);
        for &next in &info.after {
            self.waiting[next] -= 1;
            self.ready.extend((self.waiting[next] == 0 && self.dag.nodes[next].pin == Pin::Free).then_some(next));
        }
    }

    /// How a node would change the pressure.
    #[inline]
    pub fn change(&self, node: Node) -> Load {
        let info = &self.dag.nodes[node];
        let mut change = info.births;
        info.reads
            .iter()
            .filter(|&&value| self.unread[value] == 1)
            .for_each(|&value| change -= self.dag.values[value].load);
        change
    }

    fn has_room(&self, node: Node) -> bool {
        let mut load = self.load;
        load += self.change(node);
        self.dag.nodes[node].fits_scarce(load, self.capacity)
    }

    /// Whether a ready node can go next without a risk of locking up.
    #[inline]
    pub fn allows(&self, node: Node) -> bool {
        self.dag.nodes[node].scarce == Load::default()
            || (self.has_room(node) && self.readers_can_follow(node, node, 0))
    }

    fn scarce_readers(&self, node: Node) -> impl Iterator<Item = Node> + '_ {
        let values = self.dag.nodes[node].writes.iter().map(|&value| &self.dag.values[value]);
        values.filter(|value| value.scarce).flat_map(|value| value.readers.iter().copied())
    }

    fn readers_can_follow(&self, first: Node, node: Node, depth: u8) -> bool {
        let scarce = self.dag.nodes[node].scarce;
        let sibling = |other: Node| self.scarce_readers(node).any(|reader| reader == other);
        let at_hand = |from: Node| {
            self.done[from]
                || from == node
                || from == first
                || sibling(from)
                || (self.waiting[from] == 0 && self.scarce_readers(from).next().is_some())
        };
        self.scarce_readers(node).all(|reader| {
            let info = &self.dag.nodes[reader];
            if info.pin == Pin::Last {
                // It stays live to the end, so it must leave room for all other writers of its file.
                let spare = |file: usize| self.load.0[file] + 3 * scarce.0[file] <= self.capacity.0[file];
                return (0..self.unwritten.len())
                    .all(|file| scarce.0[file] == 0 || spare(file) || self.unwritten[file] <= scarce.0[file].into());
            }
            info.before.iter().all(|edge| at_hand(edge.from))
                && (depth > LONGEST_CHAIN || self.readers_can_follow(first, reader, depth + 1))
        })
    }
}
