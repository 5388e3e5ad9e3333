//! Builds the network of a draft, and merges the values that turn out to be equal.

use super::draft::Draft;
use super::guard::Trace;
use super::net::{Cell, CellInfo, Formula, Net, Ring, Signed};
use super::number::{Number, Print};
use super::samples::Samples;
use crate::egraph::{Class, Graph, Node};
use crate::index::Table;
use crate::ir::{Kind, Point};
use crate::ops::{self, Flags, Op};
use crate::{Map, Set};

/// The network as the draft has it, and what later formulas are held to.
pub(super) struct Original<'a> {
    pub net: Net<'a>,
    /// The trace of each float cell on the samples of the search, and on others that only the last check sees.
    pub traces: [Table<Cell, Option<Box<Trace>>>; 2],
    /// Whether each cell feeds something that is not smooth.
    pub decisive: Table<Cell, bool>,
    /// Classes that are equal to a cell without being its class.
    pub merged: Vec<(Class, Signed)>,
}

/// The ring in which a node is a sum, a product or a negation that may be rewritten freely.
fn ring_of(graph: &Graph, node: &Node) -> Option<Ring> {
    match node.kind {
        _ if node.bits != 32 => None,
        Kind::Alu(Op::Fadd | Op::Fmul | Op::Fneg, Flags::NONE) => Some(Ring::Float),
        Kind::Alu(Op::Iadd | Op::Isub | Op::Ineg | Op::Imul, _) => Some(Ring::Integer),
        Kind::Alu(Op::Ishl, _) if graph.facts(node.args[1]).constant.is_some_and(|amount| amount < 31) => {
            Some(Ring::Integer)
        }
        _ => None,
    }
}

/// The classes that reach a comparison, a rounding or a conversion through arithmetic alone.
fn decisive_classes(draft: &Draft) -> Set<Class> {
    let mut decisive = Set::default();
    for (class, node) in draft.nodes.iter().rev() {
        let Some(op) = node.op() else { continue };
        let steps = matches!(op, Op::Ffloor | Op::Fceil | Op::Ftrunc | Op::FroundEven | Op::Ffract | Op::Fsign);
        let packs = op.name().starts_with("pack");
        let linear =
            matches!(op, Op::Fadd | Op::Fmul | Op::Fneg | Op::Fabs | Op::Fmin | Op::Fmax | Op::Fsat | Op::Bcsel);
        if steps
            || (op.is_float() && op.output().kind != ops::Kind::Float && !packs)
            || (linear && decisive.contains(class))
        {
            decisive.extend(node.args.iter().copied());
        }
    }
    decisive
}

/// The classes that are narrowed to 16 bits for more arithmetic, or that feed one. A change in their last bit can tip
/// that rounding, and half-precision arithmetic then makes many units of it.
fn narrowed_classes(draft: &Draft) -> Set<Class> {
    let (mut computed_with, mut narrowed) = (Set::default(), Set::default());
    for (class, node) in draft.nodes.iter().rev() {
        let Some(op) = node.op() else { continue };
        let narrows = matches!(op, Op::F2f16 | Op::F2f16Rtz | Op::F2f16Rtne) && computed_with.contains(class);
        if narrows || narrowed.contains(class) && (op.is_float() || op == Op::Bcsel) {
            narrowed.extend(node.args.iter().copied());
        }
        if node.bits == 16 && (op.is_float() || op == Op::Bcsel && computed_with.contains(class)) {
            computed_with.extend(node.args.iter().copied());
        }
    }
    narrowed
}

struct Importer<'a, 'n> {
    graph: &'a Graph,
    draft: &'a Draft,
    samples: [Samples; 2],
    decisive: Set<Class>,
    values: Map<(Class, Ring), Signed>,
    random: fastrand::Rng,
    original: Original<'n>,
}

impl<'n> Original<'n> {
    /// Fills an empty network from a draft.
    pub fn new(graph: &Graph, draft: &Draft, net: Net<'n>) -> Self {
        let mut importer = Importer {
            graph,
            draft,
            samples: [1, 2].map(|seed| Samples::new(graph, draft, seed)),
            decisive: decisive_classes(draft),
            values: Map::default(),
            random: fastrand::Rng::with_seed(0),
            original: Self { net, traces: Default::default(), decisive: Table::default(), merged: Vec::new() },
        };
        let narrowed = narrowed_classes(draft);
        for (class, node) in &draft.nodes {
            let ring = ring_of(graph, node).filter(|&ring| ring == Ring::Integer || !narrowed.contains(class));
            let ring = ring.filter(|&ring| importer.arithmetic(*class, node, ring));
            node.args.iter().for_each(|&arg| importer.read_from_outside(arg, ring));
        }
        draft.roots.iter().for_each(|&root| importer.read_from_outside(root, None));
        let mut original = importer.original;
        original.fuse();
        original
    }

    /// Folds each product that one sum reads into that sum.
    fn fuse(&mut self) {
        let net = &mut self.net;
        for cell in net.live_in_order() {
            let CellInfo { formula: Formula::Sum([a, b]), cost, .. } = net.cells[cell] else { continue };
            let fused = |(product, addend): (Signed, Signed)| match net.cells[product.cell] {
                CellInfo { formula: Formula::Product([x, y]), readers: 1, cost: saved, .. } => {
                    let formula = Formula::Fused([x.times(product.negated), y, addend]);
                    Some((formula, net.cost_of(cell, formula))).filter(|new| new.1 < cost + saved)
                }
                _ => None,
            };
            if let Some((formula, cost)) = [(a, b), (b, a)].into_iter().find_map(fused) {
                net.redefine(cell, formula, cost);
            }
        }
    }
}

impl Importer<'_, '_> {
    /// Keeps a class alive for a reader that is no part of the network in that class's ring.
    fn read_from_outside(&mut self, class: Class, reader: Option<Ring>) {
        for ring in [Ring::Float, Ring::Integer].into_iter().filter(|&ring| Some(ring) != reader) {
            self.values.get(&(class, ring)).inspect(|&&signed| self.original.net.count(&[signed], true));
        }
    }

    fn insert(&mut self, info: CellInfo, traces: [Option<Box<Trace>>; 2]) -> Signed {
        self.original.traces.iter_mut().zip(traces).for_each(|(table, trace)| _ = table.push(trace));
        self.original.decisive.push(info.class.is_some_and(|class| self.decisive.contains(&class)));
        self.original.net.insert(info).into()
    }

    fn traces(&self, ring: Ring, formula: Formula) -> [Option<Box<Trace>>; 2] {
        self.original
            .traces
            .each_ref()
            .map(|table| (ring == Ring::Float).then(|| Trace::of(formula, |operand| super::traced(table, operand))))
    }

    fn constant(&mut self, ring: Ring, value: f64) -> Signed {
        let formula = Formula::Constant(Number::new(value));
        let info = self.original.net.describe(ring, formula);
        self.original.net.find(ring, info.print).unwrap_or_else(|| self.insert(info, self.traces(ring, formula)))
    }

    fn operand(&mut self, class: Class, ring: Ring) -> Signed {
        let facts = self.graph.facts(class);
        match (facts.constant, ring) {
            (Some(bits), Ring::Integer) => return self.constant(ring, (bits as i32).into()),
            (Some(bits), Ring::Float) if f32::from_bits(bits).is_normal() => {
                return self.constant(ring, f32::from_bits(bits).into());
            }
            _ => {}
        }
        self.values.get(&(class, ring)).copied().unwrap_or_else(|| {
            let (print, ready): (Print, Point) = (Print::random(&mut self.random), facts.ready);
            let info = CellInfo {
                print,
                uniformity: facts.uniformity,
                ready,
                life: self.draft.lives[&class],
                class: Some(class),
                ..self.original.net.describe(ring, Formula::Atom)
            };
            let traces = self
                .samples
                .each_ref()
                .map(|samples| (ring == Ring::Float).then(|| Trace::exact(samples.floats(class))));
            let atom = self.insert(info, traces);
            self.values.insert((class, ring), atom);
            atom
        })
    }

    /// Adds a sum, a product or a negation. If it has a twin that cannot stand for it, it is left to be an atom.
    fn arithmetic(&mut self, class: Class, node: &Node, ring: Ring) -> bool {
        let a = self.operand(node.args[0], ring);
        let formula = match (node.op(), node.args.get(1)) {
            (Some(Op::Ishl), Some(&amount)) => {
                let scale = self.graph.facts(amount).constant.map_or(1, |amount| 1 << amount);
                Formula::Product([a, self.constant(ring, scale.into())])
            }
            (Some(Op::Fmul | Op::Imul), Some(&b)) => Formula::Product([a, self.operand(b, ring)]),
            (op, Some(&b)) => Formula::Sum([a, self.operand(b, ring).times(op == Some(Op::Isub))]),
            (_, None) => return self.values.insert((class, ring), -a).is_none(),
        };
        let info = CellInfo {
            life: self.draft.lives[&class],
            class: Some(class),
            ..self.original.net.describe(ring, formula)
        };
        let traces = self.traces(ring, formula);
        let value = match self.original.net.find(ring, info.print) {
            None => self.insert(info, traces),
            Some(twin) => {
                let Original { net, traces: known, decisive, merged } = &mut self.original;
                decisive[twin.cell] |= self.decisive.contains(&class);
                let alike = |(own, table): (&Option<Box<Trace>>, &Table<Cell, _>)| {
                    let both_ways = |own: &Trace, theirs: &Trace| {
                        [(own, theirs), (theirs, own)]
                            .iter()
                            .all(|(a, b)| a.accepts(b, twin.negated, decisive[twin.cell]))
                    };
                    own.as_ref().is_none_or(|own| both_ways(own, super::traced(table, twin)))
                };
                if !(net.precedes(net.cells[twin.cell].ready, info.ready) && traces.iter().zip(known.iter()).all(alike))
                {
                    return false;
                }
                merged.push((class, twin));
                twin
            }
        };
        self.values.insert((class, ring), value);
        true
    }
}
