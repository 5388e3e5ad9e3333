//! The two expressions of a win. What is read twice, or is long, gets a line of its own.

use std::collections::BTreeMap;

use super::expression::apply;
use super::{Definition, Explainer};
use crate::egraph::{Class, Graph, Node, Number, Witness};
use crate::ir::{Kind, ValueId};
use crate::{Map, Set};

/// The length beyond which an operand gets a line of its own.
const LONGEST_OPERAND: usize = 44;
/// How far below a border a listing looks for the other borders that it is made of.
const GIVEN_DEPTH: u8 = 3;
/// The most operations that it opens in doing so.
const MOST_GIVEN: usize = 16;

/// An index into [`Listing::parts`].
type Part = usize;

/// Expressions with their common parts shared.
pub(super) struct Listing<'a> {
    explainer: &'a Explainer<'a>,
    borders: &'a Set<Class>,
    /// Each is after its operands, and has the name that it takes if it gets a line.
    parts: Vec<(String, Vec<Part>, String)>,
    known: Map<(String, Vec<Part>), Part>,
    roots: Vec<(String, Part)>,
    /// The classes that it reads by name.
    pub leaves: Vec<Class>,
    /// The lines of the NIR's values that it spells out.
    pub lines: Vec<u32>,
    values: Map<ValueId, Part>,
    /// `None` while the class is being written.
    classes: Map<Class, Option<Part>>,
}

/// The node that the later extraction has for each class that it computes or absorbs.
pub(super) type Chosen = Map<Class, Node>;

impl<'a> Listing<'a> {
    /// An empty listing, which stops at `borders`.
    pub fn new(explainer: &'a Explainer<'a>, borders: &'a Set<Class>) -> Self {
        let (parts, roots, leaves, lines) = Default::default();
        let (known, values, classes) = Default::default();
        Self { explainer, borders, parts, known, roots, leaves, lines, values, classes }
    }

    fn part(&mut self, operator: String, operands: Vec<Part>, name: String) -> Part {
        *self.known.entry((operator.clone(), operands.clone())).or_insert_with(|| {
            self.parts.push((operator, operands, name));
            self.parts.len() - 1
        })
    }

    fn leaf(&mut self, class: Class) -> Part {
        if !self.leaves.contains(&class) {
            self.leaves.push(class);
        }
        self.part(self.explainer.names.class(class), Vec::new(), String::new())
    }

    /// An operand that is not spelled out: a constant, a border, or what is no arithmetic.
    fn atom(&mut self, class: Class, reader: Option<(&Node, usize)>) -> Option<Part> {
        if let Some(constant) = self.explainer.constant(class, reader) {
            return Some(self.part(constant, Vec::new(), String::new()));
        }
        let opaque = self.node_of(self.explainer.names.first(class)?).op().is_none();
        (opaque || self.borders.contains(&class)).then(|| self.leaf(class))
    }

    fn node_of(&self, value: ValueId) -> Node {
        let value = &self.explainer.trace.program.values[value];
        let args: Vec<Class> = value.args.iter().map(|&arg| self.explainer.graph.class_of(arg)).collect();
        Node::new(value.kind, value.bits, &args)
    }

    /// Adds a value as the input program has it.
    pub fn add_before(&mut self, value: ValueId) {
        let part = self.before(value);
        self.roots.extend(self.explainer.names.value(value).map(|name| (name.into(), part)));
    }

    fn before(&mut self, value: ValueId) -> Part {
        if let Some(&part) = self.values.get(&value) {
            return part;
        }
        let (explainer, program) = (self.explainer, &self.explainer.trace.program);
        let node = self.node_of(value);
        let operand = |(at, &arg): (usize, &ValueId)| {
            // An operation that has turned out to be a constant is part of what is gone.
            let is_constant = |graph: &Graph| graph.facts(graph.class_of(arg)).constant.is_some();
            let folded = is_constant(explainer.graph) && !is_constant(&explainer.trace.before.graph);
            let atom = if folded { None } else { self.atom(node.args[at], Some((&node, at))) };
            atom.unwrap_or_else(|| self.before(arg))
        };
        let operands = program.values[value].args.iter().enumerate().map(operand).collect();
        let part =
            self.part(explainer.operator(&node), operands, explainer.names.value(value).unwrap_or_default().into());
        self.lines.push(program.origins[value].line);
        self.values.insert(value, part);
        part
    }

    /// Adds a class as the later extraction has it.
    pub fn add_after(&mut self, name: &str, class: Class, chosen: &Chosen) {
        let part = match self.explainer.constant(class, None) {
            Some(constant) => self.part(constant, Vec::new(), String::new()),
            None => self.spelled(class, chosen),
        };
        self.roots.push((name.into(), part));
    }

    /// Adds a value of a class as being another of it.
    pub fn add_equal(&mut self, name: &str, other: &str, class: Class) {
        self.leaf(class);
        let part = self.part(other.into(), Vec::new(), String::new());
        self.roots.push((name.into(), part));
    }

    fn after(&mut self, class: Class, reader: (&Node, usize), chosen: &Chosen) -> Part {
        self.atom(class, Some(reader)).unwrap_or_else(|| self.spelled(class, chosen))
    }

    fn spelled(&mut self, class: Class, chosen: &Chosen) -> Part {
        if let Some(&known) = self.classes.get(&class) {
            return known.unwrap_or_else(|| self.leaf(class));
        }
        self.classes.insert(class, None);
        // A lowering rule may have read a value that its instructions then do without, such as a double negation.
        let graph = self.explainer.graph;
        let missing = |arg: &&Class| !chosen.contains_key(arg) && graph.facts(**arg).constant.is_none();
        let nearest = || {
            let operations = graph.nodes(class).iter().filter(|node| node.op().is_some());
            operations.min_by_key(|node| (node.args.iter().filter(missing).count(), graph.number(node)))
        };
        let part = match chosen.get(&class).or_else(nearest).and_then(|node| graph.number(node)) {
            Some(number) => self.raised(number, None, chosen),
            None => self.leaf(class),
        };
        self.classes.insert(class, Some(part));
        part
    }

    /// A node in NIR's operations: if a lowering rule made it, what that rule matched.
    fn raised(&mut self, number: Number, matched: Option<&[Witness]>, chosen: &Chosen) -> Part {
        let (explainer, graph) = (self.explainer, self.explainer.graph);
        if let Some(Witness::Node(root, operands)) =
            graph.origin(number).filter(|event| explainer.lowers(event)).map(|event| &event.left)
        {
            return self.raised(*root, Some(operands), chosen);
        }
        let node = graph.numbered(number);
        let operand = |(at, &arg): (usize, &Class)| match matched.map(|operands| &operands[at]) {
            Some(Witness::Node(inner, operands)) if !operands.is_empty() => self.raised(*inner, Some(operands), chosen),
            _ => self.after(arg, (&node, at), chosen),
        };
        let operands = node.args.iter().enumerate().map(operand).collect();
        self.part(explainer.operator(&node), operands, explainer.names.class(graph.find(number)))
    }

    /// What the input program says of the leaves of two listings, as far as that brings them to the same leaves.
    /// The latest leaf is opened again and again, and the state with the fewest leaves of only one side is kept.
    pub fn given(before: &Self, after: &Self) -> Vec<Definition> {
        let (explainer, graph, values) =
            (before.explainer, before.explainer.graph, &before.explainer.trace.program.values);
        let first = |class| explainer.names.first(class).filter(|_| graph.facts(class).constant.is_none());
        // The sides that reach each leaf, a bit for each.
        let mut leaves = BTreeMap::<ValueId, u8>::new();
        for (side, listing) in [(1, before), (2, after)] {
            listing
                .leaves
                .iter()
                .filter_map(|&leaf| first(leaf))
                .for_each(|leaf| *leaves.entry(leaf).or_default() |= side);
        }
        let (named, mut opened) = (leaves.clone(), Vec::new());
        let mut best = (usize::MAX, 0, Set::default());
        for _ in 0..=MOST_GIVEN {
            let lonely: Set<Class> =
                leaves.iter().filter(|leaf| *leaf.1 != 3).map(|leaf| graph.class_of(*leaf.0)).collect();
            if lonely.len() < best.0 {
                best = (lonely.len(), opened.len(), leaves.keys().map(|&leaf| graph.class_of(leaf)).collect());
            }
            let helps = |(leaf, sides): &(&ValueId, &u8)| {
                matches!(values[**leaf].kind, Kind::Alu(..))
                    && (**sides != 3 || reaches(explainer, **leaf, &lonely, GIVEN_DEPTH))
            };
            let Some((&leaf, &sides)) = leaves.iter().rfind(helps) else { break };
            leaves.remove(&leaf);
            opened.push(leaf);
            let operands = values[leaf].args.iter().filter_map(|&arg| first(graph.class_of(arg)));
            operands.for_each(|operand| *leaves.entry(operand).or_default() |= sides);
        }
        opened.truncate(best.1);
        let mut listing = Listing::new(explainer, &best.2);
        opened.iter().rev().filter(|value| named.contains_key(value)).for_each(|&value| listing.add_before(value));
        listing.definitions()
    }

    /// A line for each root, and for each part that needs one.
    pub fn definitions(&self) -> Vec<Definition> {
        let mut reads = vec![0; self.parts.len()];
        self.parts.iter().flat_map(|part| &part.1).for_each(|&operand| reads[operand] += 1);
        let (mut texts, mut lines) = (Vec::<String>::new(), Vec::<Definition>::new());
        for (at, (operator, operands, name)) in self.parts.iter().enumerate() {
            let mut text = apply(operator.clone(), operands.iter().map(|&operand| texts[operand].clone()));
            let mut names: Vec<&String> = self.roots.iter().filter(|root| root.1 == at).map(|root| &root.0).collect();
            let is_sign = operands.len() == 1 && matches!(operator.as_str(), "fneg" | "fabs");
            let apart = !operands.is_empty() && ((reads[at] > 1 && !is_sign) || text.len() > LONGEST_OPERAND);
            // One class can be written in two ways, which must not share a name.
            let is_free =
                !self.roots.iter().any(|root| root.0 == *name) && !lines.iter().any(|line| line.name == *name);
            names.extend((names.is_empty() && apart && is_free).then_some(name));
            names.dedup();
            for name in names {
                lines.push(Definition { name: name.clone(), expression: text.clone() });
                text = if operands.is_empty() { text } else { name.clone() };
            }
            texts.push(text);
        }
        lines
    }
}

/// Whether arithmetic leads from a value to one of some classes in so many steps.
fn reaches(explainer: &Explainer, value: ValueId, classes: &Set<Class>, depth: u8) -> bool {
    let value = &explainer.trace.program.values[value];
    let leads = |&arg: &ValueId| {
        classes.contains(&explainer.graph.class_of(arg)) || reaches(explainer, arg, classes, depth - 1)
    };
    depth > 0 && matches!(value.kind, Kind::Alu(..)) && value.args.iter().any(leads)
}
