//! The e-graph: one for the whole shader, on egg.
//!
//! Changes go to egg. Readers see a dense snapshot that [`Graph::refresh`] takes, in which a class has only its
//! *usable* nodes: those that need nothing later than the class itself does. Any of them may stand for the class at
//! any of its uses.

mod analysis;
mod float_range;
mod known_bits;
mod node;

use std::ops::Range;

pub use analysis::Facts;
pub use float_range::FloatRange;
pub use known_bits::{KnownBits, mask};
pub use node::Node;

use crate::Map;
use crate::index::Table;
use crate::ir::{Kind, Phi, Program, ValueId};

/// An e-class.
pub type Class = egg::Id;

/// The e-graph of a program.
#[derive(Clone)]
pub struct Graph {
    egraph: egg::EGraph<Node, analysis::Analysis>,
    values: Table<ValueId, Option<Class>>,
    classes: Vec<Class>,
    nodes: Vec<Node>,
    /// By class number: where its usable nodes are, and its facts.
    entries: Vec<(Range<u32>, Facts)>,
}

impl Graph {
    /// The graph of a program's live values, with no equalities yet.
    pub fn new(program: &Program) -> Self {
        let head = |phi: &Phi| program.skeleton.blocks[phi.block].head;
        let phis =
            program.phis.iter().map(|phi| Facts::unknown(program.values[phi.value].bits, phi.uniformity, head(phi)));
        let analysis = analysis::Analysis { calls: program.calls.clone(), phis: phis.collect(), contradiction: None };
        let egraph = egg::EGraph::new(analysis);
        let mut graph =
            Self { egraph, values: Table::default(), classes: Vec::new(), nodes: Vec::new(), entries: Vec::new() };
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
    pub fn add(&mut self, mut node: Node) -> Class {
        node.args.iter_mut().for_each(|arg| *arg = self.egraph.find(*arg));
        if node.is_swapped() {
            node.args.swap(0, 1);
        }
        self.egraph.add(node)
    }

    /// Records that two classes are equal, and why. Returns whether that is news.
    ///
    /// Two constants stay apart: sums that differ in their rounding must not make 0.3 and 0.30000001 one number.
    pub fn union(&mut self, a: Class, b: Class, reason: egg::Symbol) -> bool {
        let constant = |class| self.latest_facts(class).constant.is_some();
        !(constant(a) && constant(b)) && self.egraph.union_trusted(a, b, reason)
    }

    /// Restores egg's invariants and takes a new snapshot.
    pub fn refresh(&mut self) {
        self.egraph.rebuild();
        self.order_operands();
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
            .map(|(class, node)| (class.id, swapped(node)))
            .collect();
        if !missing.is_empty() {
            let reason = "commute".into();
            for (class, node) in missing {
                let twin = self.add(node);
                self.union(class, twin, reason);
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

    /// How often a program reads each class.
    pub fn readers(&self, program: &Program) -> Map<Class, u32> {
        let operands = program
            .values
            .entries()
            .filter(|(id, _)| self.is_live(*id))
            .flat_map(|(_, value)| value.args.iter().copied());
        let mut readers = Map::default();
        for read in operands.chain(program.roots()).filter(|&id| self.is_live(id)) {
            *readers.entry(self.class_of(read)).or_default() += 1;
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
