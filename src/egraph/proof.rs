//! Proofs of a graph's equalities: its journal, replayed into an e-graph that has egg's explanations on.
//!
//! There every event joins the very term that a rule matched with the very term that it built, so the path between two
//! terms is a chain of rewrites.

use std::rc::Rc;

use egg::{DidMerge, TreeTerm};

use super::analysis::FOLD;
use super::{Class, Event, EventId, Graph, Node, Number, Witness};
use crate::index::Table;
use crate::ir::{Kind, ValueId};
use crate::{Map, Set};

/// One particular expression of a class.
pub type Term = egg::Id;

/// The analysis that knows the first term of each class.
struct Oldest;

impl egg::Analysis<Node> for Oldest {
    type Data = Term;

    fn make(_: &mut egg::EGraph<Node, Self>, _: &Node, term: Term) -> Term {
        term
    }

    fn merge(&mut self, a: &mut Term, b: Term) -> DidMerge {
        // Nothing depends on the oldest term of an operand, so no reader need look again.
        *a = b.min(*a);
        DidMerge(false, false)
    }
}

/// One use of an event in a proof.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Link {
    /// Which of [`Graph::events`].
    pub event: EventId,
    /// Whether it is read from right to left.
    pub backward: bool,
}

/// The terms of a journaled graph, and why those of one class are equal.
pub struct Proofs<'a> {
    graph: &'a Graph,
    egraph: egg::EGraph<Node, Oldest>,
    /// By number.
    terms: Vec<Term>,
    /// The two sides of each event, and the terms that its variables stood for.
    sides: Table<EventId, ([Term; 2], Vec<Term>)>,
    classes: Map<Term, Class>,
    /// While refactoring is replayed, the terms that it started from.
    drafted: Map<Class, Term>,
}

type Tree = Rc<TreeTerm<Node>>;

impl<'a> Proofs<'a> {
    /// Replays the journal of a graph.
    pub fn new(graph: &'a Graph) -> Self {
        let egraph = egg::EGraph::new(Oldest).with_explanations_enabled().without_explanation_length_optimization();
        let (terms, sides, classes, drafted) = Default::default();
        let (mut this, mut round) = (Self { graph, egraph, terms, sides, classes, drafted }, 0);
        for (index, event) in graph.events().entries() {
            if std::mem::replace(&mut round, event.round) != event.round {
                this.begin_round(event);
            }
            this.replay(index, event);
        }
        this.drafted.clear();
        this.add_up_to(graph.size(), &Map::default());
        this.egraph.rebuild();
        let class = |(number, &term): (usize, &Term)| (this.egraph.find(term), graph.find(number.into()));
        this.classes = this.terms.iter().enumerate().map(class).collect();
        this
    }

    fn begin_round(&mut self, first: &Event) {
        self.drafted.clear();
        self.add_up_to(first.made.start, &Map::default());
        self.egraph.rebuild();
        let draft = self.graph.journal().map(|journal| &journal.draft).filter(|draft| draft.1 == first.round);
        for (class, node) in draft.into_iter().flat_map(|draft| &draft.0) {
            let term = self.add_bound(node.clone(), &Map::default());
            self.drafted.insert(*class, term);
        }
    }

    /// The term for a class that no rule has matched.
    fn unbound(&self, class: Class) -> Term {
        self.drafted.get(&class).copied().unwrap_or_else(|| self.oldest(class))
    }

    fn replay(&mut self, index: EventId, event: &Event) {
        let mut bound = Map::default();
        self.add_up_to(event.made.start, &bound);
        let left = match event.left {
            Witness::Leaf(class) if event.reason.as_str() == FOLD => self.on_constants(class),
            Witness::Leaf(class) => self.unbound(class),
            Witness::Node(number, _) => self.instance(&event.left, self.term(number), &mut bound),
        };
        let mut variables: Vec<Term> = bound.values().copied().collect();
        if matches!(event.left, Witness::Leaf(_)) {
            variables.extend_from_slice(&self.node(left).args);
        }
        for (node, class) in &event.asked {
            variables.extend(node.args.iter().filter_map(|arg| self.drafted.get(arg)));
            let term = self.add_bound(node.clone(), &bound);
            self.terms.extend((usize::from(*class) == self.terms.len()).then_some(term));
            bound.insert(*class, term);
        }
        self.add_up_to(event.made.end, &bound);
        let right = bound.get(&event.right).copied().unwrap_or_else(|| self.term(event.right));
        // The reason names the event, from which its rule and its two sides can be had.
        self.egraph.union_trusted(left, right, index.0.to_string());
        self.sides.push(([left, right], variables));
    }

    /// The term that a witness stands for where `written` stood. A variable keeps the term that it first meets.
    fn instance(&mut self, witness: &Witness, written: Term, bound: &mut Map<Class, Term>) -> Term {
        match witness {
            Witness::Leaf(class) => *bound.entry(*class).or_insert(written),
            Witness::Node(number, operands) => {
                let mut node = self.node(self.term(*number)).clone();
                for (arg, operand) in node.args.iter_mut().zip(operands) {
                    *arg = self.instance(operand, *arg, bound);
                }
                self.add(node)
            }
        }
    }

    /// A node with the constants that its operands have become, so that a proof says how they did.
    fn on_constants(&mut self, number: Number) -> Term {
        let mut node = self.node(self.term(number)).clone();
        for arg in &mut node.args {
            let constant = self.egraph[*arg].nodes.iter().find(|node| matches!(node.kind, Kind::Const(_))).cloned();
            *arg = constant.map_or(*arg, |constant| self.add(constant));
        }
        self.add(node)
    }

    fn add_up_to(&mut self, size: usize, bound: &Map<Class, Term>) {
        for number in self.terms.len()..size {
            let term = self.add_bound(self.graph.egraph.id_to_node(number.into()).clone(), bound);
            self.terms.push(term);
        }
    }

    fn add_bound(&mut self, mut node: Node, bound: &Map<Class, Term>) -> Term {
        node.args.iter_mut().for_each(|arg| *arg = bound.get(arg).copied().unwrap_or_else(|| self.unbound(*arg)));
        self.add(node)
    }

    /// The term of a node whose operands are terms.
    pub fn add(&mut self, node: Node) -> Term {
        self.egraph.add_uncanonical(node)
    }

    /// The term that a node was added as.
    pub fn term(&self, number: Number) -> Term {
        self.terms[usize::from(number)]
    }

    /// The term that the input program has for a live value.
    pub fn original(&self, value: ValueId) -> Term {
        self.term(self.graph.values[value].expect("the value is live"))
    }

    /// The first term of a class: that of the input program, if it has one.
    pub fn oldest(&self, class: Class) -> Term {
        self.egraph[self.term(class)].data
    }

    /// The root of a term, whose operands are terms.
    pub fn node(&self, term: Term) -> &Node {
        self.egraph.id_to_node(term)
    }

    /// The class of the graph that a term is in, unless [`Self::add`] was given a node that the graph lacks.
    pub fn class(&self, term: Term) -> Option<Class> {
        self.classes.get(&self.egraph.find(term)).copied()
    }

    /// The left and the right side of an event.
    pub fn sides(&self, event: EventId) -> [Term; 2] {
        self.sides[event].0
    }

    /// The terms that the variables of an event stood for. Those of refactoring are the values that it started from.
    pub fn variables(&self, event: EventId) -> &[Term] {
        &self.sides[event].1
    }

    /// For each pair of terms, the events that lead from the first to the second, in order and each once. A pair that
    /// is not equal has none.
    pub fn chains(&mut self, pairs: &[[Term; 2]]) -> Vec<Vec<Link>> {
        // egg's work is in proportion to the whole of both terms, so all pairs go to it as the operands of one node.
        let equal = |[a, b]: [Term; 2]| [a, if self.egraph.find(a) == self.egraph.find(b) { b } else { a }];
        let pairs: Vec<[Term; 2]> = pairs.iter().copied().map(equal).collect();
        let tuple =
            |side: usize| Node::new(Kind::Part(0), u8::MAX, &pairs.iter().map(|pair| pair[side]).collect::<Vec<_>>());
        let [from, to] = [0, 1].map(|side| self.add(tuple(side)));
        let trees = self.egraph.explain_id_equivalence(from, to).explanation_trees;
        let chain = |at: usize| {
            let mut links = Vec::new();
            walk(below(&trees[1..], at), &mut Set::default(), &mut links);
            // What is rewritten and later rewritten back is an operand that only went along.
            let (all, mut seen): (Set<Link>, _) = (links.iter().copied().collect(), Set::default());
            links.retain(|link| !all.contains(&Link { backward: !link.backward, ..*link }) && seen.insert(link.event));
            links
        };
        (0..pairs.len()).map(chain).collect()
    }
}

/// The steps that some steps by congruence take in one operand. Each of egg's proofs opens with its first term.
fn below(run: &[Tree], operand: usize) -> Vec<Tree> {
    run.iter().flat_map(|tree| &tree.child_proofs[operand][1..]).cloned().collect()
}

fn link(tree: &Tree) -> Option<Link> {
    let event = tree.forward_rule.or(tree.backward_rule)?.as_str().parse().expect("every reason is an event's index");
    Some(Link { event: EventId(event), backward: tree.backward_rule.is_some() })
}

/// Collects the links of a proof. egg joins congruent terms through whichever it met first, so its proofs make
/// excursions. They are paths in a forest, so an excursion comes back over the link that it left by, and is dropped.
fn walk(steps: Vec<Tree>, seen: &mut Set<Vec<*const TreeTerm<Node>>>, links: &mut Vec<Link>) {
    if steps.is_empty() || !seen.insert(steps.iter().map(Rc::as_ptr).collect()) {
        return;
    }
    let mut direct: Vec<Tree> = Vec::new();
    for step in steps {
        let previous = direct.iter().enumerate().rev().find_map(|(at, tree)| Some((at, link(tree)?.event)));
        match (link(&step), previous) {
            (Some(back), Some((at, event))) if back.event == event => direct.truncate(at),
            _ => direct.push(step),
        }
    }
    for run in direct.chunk_by(|a, b| link(a).is_none() && link(b).is_none()) {
        match link(&run[0]) {
            Some(link) => links.push(link),
            None => (0..run[0].child_proofs.len()).for_each(|operand| walk(below(run, operand), seen, links)),
        }
    }
}
