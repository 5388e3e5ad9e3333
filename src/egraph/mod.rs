//! The e-graph: one for the whole shader, on egg.
//!
//! Changes go to egg. Readers see a dense snapshot that [`Graph::refresh`] takes, in which a class has only its
//! *usable* nodes: those that need nothing later than the class itself does. Any of them may stand for the class at
//! any of its uses.

mod analysis;
mod copy;
mod float_range;
mod journal;
mod known_bits;
mod node;
mod proof;

use std::ops::Range;

pub use analysis::{FOLD, Facts};
pub use float_range::FloatRange;
pub use journal::{COMMUTE, Event, EventId, Number, Witness};
pub use known_bits::KnownBits;
pub use node::Node;
pub use proof::{Link, Proofs, Term};

use crate::Map;
use crate::index::{Index, Table};
use crate::ir::{Kind, Phi, Program, ValueId};

/// An e-class.
pub type Class = egg::Id;

impl Index for Class {
    fn new(number: usize) -> Self {
        number.into()
    }

    fn number(self) -> usize {
        self.into()
    }
}

/// The e-graph of a program.
#[derive(Clone)]
pub struct Graph {
    egraph: egg::EGraph<Node, analysis::Analysis>,
    values: Table<ValueId, Option<Class>>,
    classes: Vec<Class>,
    nodes: Vec<Node>,
    /// By class number: where its usable nodes are, and its facts.
    entries: Vec<(Range<u32>, Facts)>,
    /// Every read of a class, if destructive rewriting has made them other than the program's.
    reads: Option<Vec<Class>>,
    unions: u64,
}

impl Graph {
    /// The graph of a program's live values, with no equalities yet.
    pub fn new(program: &Program) -> Self {
        Self::of(program, false)
    }

    /// The same graph, with a journal of its unions for [`Proofs`].
    pub fn journaled(program: &Program) -> Self {
        Self::of(program, true)
    }

    fn empty(analysis: analysis::Analysis) -> Self {
        let (egraph, values) = (egg::EGraph::new(analysis), Table::default());
        Self { egraph, values, classes: Vec::new(), nodes: Vec::new(), entries: Vec::new(), reads: None, unions: 0 }
    }

    fn of(program: &Program, journaled: bool) -> Self {
        let head = |phi: &Phi| program.skeleton.blocks[phi.block].head;
        let phis =
            program.phis.iter().map(|phi| Facts::unknown(program.values[phi.value].bits, phi.uniformity, head(phi)));
        let (calls, journal) = (program.calls.clone(), journaled.then(Box::default));
        let mut graph = Self::empty(analysis::Analysis { calls, phis: phis.collect(), contradiction: None, journal });
        let live = program.live();
        for (id, value) in program.values.entries() {
            let class = live[id].then(|| {
                if let Kind::Phi(phi) = value.kind {
                    graph.learn_from_sources(phi, &program.phis[phi]);
                }
                let args: Vec<Class> = value.args.iter().map(|&arg| graph.class_of(arg)).collect();
                graph.add(Node::new(value.kind, value.bits, &args))
            });
            graph.values.push(class);
        }
        graph.refresh();
        graph
    }

    /// A phi outside a loop's head has what all its sources have.
    fn learn_from_sources(&mut self, id: crate::ir::PhiId, phi: &Phi) {
        if phi.sources.iter().all(|source| source.1 < phi.value) {
            let sources = phi.sources.iter().map(|source| self.latest_facts(self.class_of(source.1)));
            let known = sources.map(|facts| (facts.integer, facts.float));
            if let Some((integer, float)) = known.reduce(|a, b| (a.0.either(b.0), a.1.either(b.1))) {
                let facts = &mut self.egraph.analysis.phis[id];
                *facts = Facts { integer, float, ..*facts };
            }
        }
    }

    /// Adds a node and returns its class.
    pub fn add(&mut self, node: Node) -> Class {
        let node = self.canonical(node);
        let asked = self.is_journaled().then(|| node.clone());
        let class = self.egraph.add(node);
        if let Some((journal, asked)) = self.egraph.analysis.journal.as_mut().zip(asked) {
            journal.asked.push((asked, class));
        }
        class
    }

    /// The class of a node, if the graph has it.
    pub fn lookup(&self, node: Node) -> Option<Class> {
        self.egraph.lookup(self.canonical(node))
    }

    fn canonical(&self, mut node: Node) -> Node {
        node.args.iter_mut().for_each(|arg| *arg = self.egraph.find(*arg));
        if node.is_swapped() {
            node.args.swap(0, 1);
        }
        node
    }

    /// Records that two classes are equal, and why. Returns whether that is news.
    ///
    /// Two constants stay apart: sums that differ in their rounding must not make 0.3 and 0.30000001 one number.
    pub fn union(&mut self, a: Class, b: Class, reason: egg::Symbol) -> bool {
        self.union_of(a, b, reason, |_| Witness::Leaf(a))
    }

    /// The same, with what was rewritten in `a`. Only a journal asks for that.
    pub fn union_of(&mut self, a: Class, b: Class, reason: egg::Symbol, left: impl FnOnce(&Self) -> Witness) -> bool {
        let constant = |class| self.latest_facts(class).constant.is_some();
        if constant(a) && constant(b) {
            return false;
        }
        if self.is_journaled() && self.find(a) != self.find(b) {
            self.record(left(self), b, reason);
        }
        let news = self.egraph.union_trusted(a, b, reason);
        self.unions += u64::from(news);
        news
    }

    /// How many calls of [`Self::union`] have been news.
    pub fn unions(&self) -> u64 {
        self.unions
    }

    /// Restores egg's invariants and takes a new snapshot.
    pub fn refresh(&mut self) {
        self.egraph.rebuild();
        self.order_operands();
        self.renumber();
        let egraph = &self.egraph;
        let blank = (0..0, Facts::of_constant(32, 0));
        self.entries.clear();
        self.entries.resize(egraph.nodes().len(), blank);
        self.classes = egraph.classes().map(|class| class.id).collect();
        self.classes.sort_unstable();
        egraph.classes().for_each(|class| self.entries[usize::from(class.id)].1 = class.data);
        self.nodes.clear();
        for &id in &self.classes {
            let class = &egraph[id];
            let usable = |node: &&Node| match class.data.constant {
                Some(_) => matches!(node.kind, Kind::Const(_)),
                None => {
                    let at_hand =
                        |&arg: &Class| arg != id && self.entries[usize::from(arg)].1.ready <= class.data.ready;
                    let twin = node.is_swapped() && class.nodes.binary_search(&swapped(node)).is_ok();
                    node.args.iter().all(at_hand) && !twin
                }
            };
            let start = self.nodes.len() as u32;
            self.nodes.extend(class.nodes.iter().filter(usable).cloned());
            self.entries[usize::from(id)].0 = start..self.nodes.len() as u32;
        }
    }

    /// Unions can leave commuting operands out of order, which would hide that two nodes are one.
    fn order_operands(&mut self) {
        let classes = self.egraph.classes();
        let nodes = classes.flat_map(|class| class.nodes.iter().map(move |node| (class, node)));
        let missing: Vec<(Class, Node)> = nodes
            .filter(|(class, node)| node.is_swapped() && class.nodes.binary_search(&swapped(node)).is_err())
            .map(|(class, node)| (class.id, node.clone()))
            .collect();
        if !missing.is_empty() {
            self.renumber();
            let reason = COMMUTE.into();
            for (class, node) in missing {
                let twin = self.add(swapped(&node));
                let operands = || node.args.iter().copied().map(Witness::Leaf).collect();
                let left = |number| Witness::Node(number, operands());
                self.union_of(class, twin, reason, |graph| graph.number(&node).map_or(Witness::Leaf(class), left));
            }
            self.egraph.rebuild();
        }
    }

    /// Two different constants that the rules have made equal, if any. Such a graph proves nothing.
    pub fn contradiction(&self) -> Option<(u32, u32)> {
        self.egraph.analysis.contradiction
    }

    /// How many nodes have been added.
    pub fn size(&self) -> usize {
        self.egraph.nodes().len()
    }

    /// The class that a class has been merged into.
    pub fn find(&self, class: Class) -> Class {
        self.egraph.find(class)
    }

    /// The class of a live value.
    pub fn class_of(&self, value: ValueId) -> Class {
        self.find(self.values[value].expect("the value is live"))
    }

    /// Whether anything depends on a value.
    pub fn is_live(&self, value: ValueId) -> bool {
        self.values[value].is_some()
    }

    /// Each live value with its class, in the program's order.
    pub fn values(&self) -> impl DoubleEndedIterator<Item = (ValueId, Class)> {
        self.values.entries().filter_map(|(id, class)| Some((id, self.find((*class)?))))
    }

    /// The first live value of each class that has one.
    pub fn first_values(&self) -> Map<Class, ValueId> {
        self.values().rev().map(|(id, class)| (class, id)).collect()
    }

    /// How often a program reads each class.
    pub fn readers(&self, program: &Program) -> Map<Class, u32> {
        let operands = self.values().flat_map(|(id, _)| program.values[id].args.iter().copied());
        let mut readers = Map::default();
        let count = |class| *readers.entry(self.find(class)).or_default() += 1;
        match &self.reads {
            Some(reads) => reads.iter().copied().for_each(count),
            None => operands.chain(program.roots()).filter_map(|id| self.values[id]).for_each(count),
        }
        readers
    }

    /// The facts of any class, also one added since the snapshot.
    pub fn latest_facts(&self, class: Class) -> &Facts {
        &self.egraph[class].data
    }

    /// The classes of the snapshot.
    pub fn classes(&self) -> &[Class] {
        &self.classes
    }

    /// A bound on the numbers of the snapshot's classes.
    pub fn class_limit(&self) -> usize {
        self.entries.len()
    }

    /// The facts of a class of the snapshot.
    pub fn facts(&self, class: Class) -> &Facts {
        &self.entries[usize::from(class)].1
    }

    /// The usable nodes of a class of the snapshot.
    pub fn nodes(&self, class: Class) -> &[Node] {
        let range = &self.entries[usize::from(class)].0;
        &self.nodes[range.start as usize..range.end as usize]
    }
}

fn swapped(node: &Node) -> Node {
    let mut node = node.clone();
    node.args.swap(0, 1);
    node
}

impl std::fmt::Display for Graph {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        for &class in self.classes() {
            let facts = self.facts(class);
            writeln!(f, "class {class}: {} bits, {:?}, from {:?}", facts.bits, facts.uniformity, facts.ready)?;
            self.nodes(class).iter().try_for_each(|node| writeln!(f, "  {:x?} {:?}", node.kind, node.args))?;
        }
        Ok(())
    }
}
