//! A record of every union of a graph, from which proofs are made afterwards.
//!
//! egg's explanations add classes of their own, which would renumber the graph and so change what the search finds.
//! A journal only watches, so a graph that keeps one is the same as a graph that does not.

use std::ops::Range;

use egg::Symbol;

use super::{Class, Graph, Node};
use crate::index::{Table, index};
use crate::{Map, Set};

index!(
/// A union in a journal. Earlier ones have lower numbers.
EventId(u32), "event"
);

/// A node, by the number of the class that it was added as.
pub type Number = egg::Id;

/// The reason of a union that only puts commuting operands in order.
pub const COMMUTE: &str = "commute";

/// What the left side of a rule matched.
#[derive(Clone, Debug)]
pub enum Witness {
    /// The class of a variable.
    Leaf(Class),
    /// A node, with what each of its operands matched.
    Node(Number, Vec<Witness>),
}

impl Witness {
    /// The nodes, the root first.
    pub fn numbers(&self) -> Vec<Number> {
        match self {
            Self::Leaf(_) => Vec::new(),
            Self::Node(number, operands) => {
                [*number].into_iter().chain(operands.iter().flat_map(Self::numbers)).collect()
            }
        }
    }
}

/// A union that was news.
#[derive(Clone, Debug)]
pub struct Event {
    /// The name of the rule, or of whatever else made it.
    pub reason: Symbol,
    /// What was rewritten. It is a leaf unless a pattern was matched.
    pub left: Witness,
    /// The class that it became equal to.
    pub right: Class,
    /// The nodes that were asked for on the way to it, whether or not they were new, each with its class.
    pub asked: Vec<(Node, Class)>,
    /// The numbers of the nodes that were added for it.
    pub made: Range<usize>,
    /// How many snapshots were taken before it.
    pub round: u32,
}

impl Event {
    /// The root of its right side, unless that is a bare class.
    pub fn top(&self) -> Option<&Node> {
        self.asked.last().filter(|last| last.1 == self.right).map(|last| &last.0)
    }
}

/// The unions so far, and what is needed to record the next.
#[derive(Clone, Debug, Default)]
pub(super) struct Journal {
    pub events: Table<EventId, Event>,
    /// Each rewrite that gave back the node that an event had started from, with that event.
    returns: Set<(EventId, Symbol)>,
    /// The program that refactoring started from, as a node of each class, and the round in which it did.
    pub draft: (Vec<(Class, Node)>, u32),
    /// The first number of each node of the snapshot.
    numbers: Map<Node, Number>,
    /// The event that made each node as the root of its right side.
    tops: Map<Number, EventId>,
    /// The nodes that have been asked for since the last event.
    pub asked: Vec<(Node, Class)>,
    /// How many nodes there were when the next event began.
    pub mark: usize,
    round: u32,
}

impl Journal {
    /// Records that an analysis has found a class to be a constant. That can happen within another event.
    pub fn folded(&mut self, class: Class, constant: Class, size: usize) {
        let (reason, left) = (super::analysis::FOLD.into(), Witness::Leaf(class));
        self.events.push(Event {
            reason,
            left,
            right: constant,
            asked: Vec::new(),
            made: size..size,
            round: self.round,
        });
    }
}

impl Graph {
    /// Its journal, if it keeps one.
    pub(super) fn journal(&self) -> Option<&Journal> {
        self.egraph.analysis.journal.as_deref()
    }

    /// Whether it keeps a journal.
    pub fn is_journaled(&self) -> bool {
        self.journal().is_some()
    }

    /// The unions in the journal, in order.
    pub fn events(&self) -> &Table<EventId, Event> {
        static NONE: Table<EventId, Event> = Table::EMPTY;
        self.journal().map_or(&NONE, |journal| &journal.events)
    }

    /// Each rule that rewrote the result of an event back into the node that it had started from, with that event.
    pub fn returns(&self) -> Vec<(EventId, &'static str)> {
        let keys = self.journal().into_iter().flat_map(|journal| &journal.returns);
        let mut returns: Vec<_> = keys.map(|&(event, rule)| (event, rule.as_str())).collect();
        returns.sort_unstable();
        returns
    }

    /// The number of a node of the snapshot, if there is a journal.
    pub fn number(&self, node: &Node) -> Option<Number> {
        self.journal()?.numbers.get(node).copied()
    }

    /// The event that made a node as the root of its right side.
    pub fn origin(&self, number: Number) -> Option<&Event> {
        self.journal().and_then(|journal| Some(&journal.events[*journal.tops.get(&number)?]))
    }

    /// Says that the nodes which are added next belong to the next union.
    pub fn begin(&mut self) {
        let size = self.size();
        if let Some(journal) = &mut self.egraph.analysis.journal {
            journal.mark = size;
            journal.asked.clear();
        }
    }

    /// Says which nodes the unions of this round start from, each after those of its operands.
    pub fn note_draft(&mut self, nodes: &[(Class, Node)]) {
        if let Some(journal) = &mut self.egraph.analysis.journal {
            journal.draft = (nodes.to_vec(), journal.round);
        }
    }

    /// Notes that a rule has rewritten `node` to what was just added, in case that undoes an event.
    pub fn note_return(&mut self, node: Number, equal: Class, reason: Symbol) {
        let Some(journal) = self.journal() else { return };
        let Some(&index) = journal.tops.get(&node) else { return };
        let event = &journal.events[index];
        let Witness::Node(start, _) = event.left else { return };
        let asked = journal.asked.last().filter(|last| last.1 == equal);
        if event.reason != reason && asked.and_then(|last| self.number(&last.0)) == Some(start) {
            self.egraph.analysis.journal.iter_mut().for_each(|journal| _ = journal.returns.insert((index, reason)));
        }
    }

    /// Records a union that is about to be made.
    pub(super) fn record(&mut self, left: Witness, right: Class, reason: Symbol) {
        let size = self.size();
        let Some(journal) = &mut self.egraph.analysis.journal else { return };
        let made = journal.mark..size;
        if made.contains(&right.into()) {
            journal.tops.insert(right, journal.events.next_id());
        }
        let asked = std::mem::take(&mut journal.asked);
        journal.events.push(Event { reason, left, right, asked, made, round: journal.round });
        journal.mark = size;
    }

    /// Numbers the nodes as they now stand, and starts a round.
    pub(super) fn renumber(&mut self) {
        let Some(mut journal) = self.egraph.analysis.journal.take() else { return };
        journal.numbers.clear();
        journal.asked.clear();
        for number in (0..self.size()).map(Number::from) {
            journal.numbers.entry(self.numbered(number)).or_insert(number);
        }
        (journal.round, journal.mark) = (journal.round + 1, self.size());
        self.egraph.analysis.journal = Some(journal);
    }

    /// The node with a number, on the classes that its operands now are in.
    pub fn numbered(&self, number: Number) -> Node {
        let mut node = self.egraph.id_to_node(number).clone();
        node.args.iter_mut().for_each(|arg| *arg = self.find(*arg));
        node
    }
}
