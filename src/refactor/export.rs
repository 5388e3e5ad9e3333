//! Adds the networks of several runs to the e-graph, where equal values of different runs meet.
//!
//! A change deep in a network shifts errors above it, so each float is checked once more as it finally stands, also on
//! samples that the search never saw. A formula that fails is not made equal to anything.

use super::Hint;
use super::guard::Trace;
use super::import::Original;
use super::net::{Cell, Formula, Net, Ring, Signed};
use super::number::Print;
use crate::Map;
use crate::egraph::{Class, Graph, Node};
use crate::index::Table;
use crate::ir::Kind;
use crate::ops::{Flags, Op};
use crate::rules::{EQUAL_POLYNOMIALS, REFACTOR};

type Traces = [Option<Box<Trace>>; 2];

/// A class, or its negation.
#[derive(Clone, Copy)]
struct Held {
    class: Class,
    negated: bool,
}

/// Adds runs to a graph, one after another.
pub(super) struct Exporter<'a, 'n> {
    graph: &'a mut Graph,
    original: &'a Original<'n>,
    /// The values that earlier runs have made: each with its print, and its traces if it is a float.
    earlier: Map<(Ring, Print), (Held, Print, Traces)>,
    reason: egg::Symbol,
}

impl<'a, 'n> Exporter<'a, 'n> {
    /// Starts with the values that the draft itself was found to have twice.
    pub fn new(graph: &'a mut Graph, original: &'a Original<'n>) -> Self {
        let mut this = Self { graph, original, earlier: Map::default(), reason: EQUAL_POLYNOMIALS.into() };
        for &(class, twin) in &original.merged {
            let info = &original.net.cells[twin.cell];
            let held = info
                .class
                .map(|class| Held { class, negated: false })
                .unwrap_or_else(|| this.formula(info.ring, info.formula, &[]));
            this.unite(info.ring, class, Held { negated: held.negated != twin.negated, ..held });
        }
        this.reason = REFACTOR.into();
        this
    }

    /// Adds a network, and returns how many readers it gives each of its classes.
    pub fn add(&mut self, net: &Net) -> Hint {
        let mut held = Table::<Cell, Option<Held>>::filled(net.cells.len(), None);
        let mut traces = [(); 2].map(|()| Table::<Cell, Option<Box<Trace>>>::filled(net.cells.len(), None));
        let drafted = self.original.net.cells.iter().filter(|info| !info.formula.operands().is_empty());
        let mut readers: Hint = drafted.filter_map(|info| Some((info.class?, 0))).collect();
        for cell in net.live_in_order() {
            let info = &net.cells[cell];
            let first = |set: usize| self.original.traces[set].get(cell.0 as usize).and_then(Option::as_ref);
            let trace = |set: usize| match info.formula {
                _ if info.ring == Ring::Integer => None,
                Formula::Atom => first(set).cloned(),
                formula => Some(Trace::of(formula, |operand| super::traced(&traces[set], operand))),
            };
            let mut own = [0, 1].map(trace);
            let operands = info.formula.operands().iter().filter_map(|operand| Some((*operand, held[operand.cell]?)));
            let operands: Vec<(Signed, Held)> = operands.collect();
            let value = match info.class {
                Some(class) => {
                    let accepts = |set: usize| {
                        first(set)
                            .zip(own[set].as_ref())
                            .is_none_or(|(first, own)| first.accepts(own, false, self.original.decisive[cell]))
                    };
                    if !(accepts(0) && accepts(1)) {
                        log::trace!("a formula for class {class} fails the last check");
                        own = [0, 1].map(|set| first(set).cloned());
                    } else if info.formula != Formula::Atom {
                        let value = self.formula(info.ring, info.formula, &operands);
                        self.unite(info.ring, class, value);
                    }
                    Held { class, negated: false }
                }
                None => {
                    let value = self.formula(info.ring, info.formula, &operands);
                    if operands.is_empty() { value } else { self.meet(info.ring, info.print, value, &own) }
                }
            };
            held[cell] = Some(value);
            traces.iter_mut().zip(own).for_each(|(table, trace)| table[cell] = trace);
            readers.extend((!operands.is_empty()).then_some((value.class, info.readers)));
        }
        readers
    }

    /// Joins a new value with its equal from an earlier run, if each is as accurate as the other.
    fn meet(&mut self, ring: Ring, print: Print, value: Held, traces: &Traces) -> Held {
        let (twin, its_print, theirs) =
            self.earlier.entry((ring, print.unsigned())).or_insert_with(|| (value, print, traces.clone()));
        let (twin, opposite) = (*twin, *its_print != print);
        let alike = |(own, theirs): (&Trace, &Trace)| {
            own.accepts(theirs, opposite, true) && theirs.accepts(own, opposite, true)
        };
        if !traces
            .iter()
            .zip(theirs.iter())
            .filter_map(|(own, theirs)| own.as_deref().zip(theirs.as_deref()))
            .all(alike)
        {
            return value;
        }
        self.unite(ring, twin.class, Held { negated: value.negated ^ opposite ^ twin.negated, ..value });
        value
    }

    /// Makes a class equal to a value, unless they belong to different branches.
    fn unite(&mut self, ring: Ring, class: Class, value: Held) {
        let (a, b) = (self.graph.latest_facts(class).ready, self.graph.latest_facts(value.class).ready);
        if self.original.net.precedes(a.min(b), a.max(b)) {
            let equal = self.plain(ring, value);
            self.graph.union(class, equal, self.reason);
            if value.negated {
                let opposite = self.plain(ring, Held { class, negated: true });
                self.graph.union(value.class, opposite, self.reason);
            }
        }
    }

    fn node(&mut self, op: Op, args: &[Class]) -> Class {
        self.graph.add(Node::alu(op, Flags::NONE, 32, args))
    }

    fn plain(&mut self, ring: Ring, value: Held) -> Class {
        if value.negated {
            self.node(if ring == Ring::Float { Op::Fneg } else { Op::Ineg }, &[value.class])
        } else {
            value.class
        }
    }

    fn formula(&mut self, ring: Ring, formula: Formula, operands: &[(Signed, Held)]) -> Held {
        let operand = |at: usize| Held { negated: operands[at].0.negated != operands[at].1.negated, ..operands[at].1 };
        match formula {
            Formula::Constant(number) => {
                let bits =
                    if ring == Ring::Float { (number.value as f32).to_bits() } else { number.value as i64 as u32 };
                Held { class: self.graph.add(Node::new(Kind::Const(bits), 32, &[])), negated: false }
            }
            Formula::Sum(_) => self.sum(ring, operand(0), operand(1)),
            Formula::Product(_) => self.product(ring, operand(0), operand(1)),
            _ => {
                let product = self.product(ring, operand(0), operand(1));
                self.sum(ring, product, operand(2))
            }
        }
    }

    fn constant(&self, value: Held) -> Option<u32> {
        self.graph.latest_facts(value.class).constant
    }

    fn product(&mut self, ring: Ring, a: Held, b: Held) -> Held {
        let (a, b) = if self.constant(a).is_some() { (b, a) } else { (a, b) };
        let negated = a.negated != b.negated;
        match (ring, self.constant(b).map(|bits| bits as i32)) {
            (Ring::Integer, Some(scale)) if scale.unsigned_abs().is_power_of_two() => {
                let amount = self.graph.add(Node::new(Kind::Const(scale.trailing_zeros()), 32, &[]));
                Held { class: self.node(Op::Ishl, &[a.class, amount]), negated: negated != (scale < 0) }
            }
            (Ring::Integer, None) => Held { class: self.node(Op::Imul, &[a.class, b.class]), negated },
            _ => {
                let b = self.plain(ring, Held { negated, ..b });
                Held {
                    class: self.node(if ring == Ring::Float { Op::Fmul } else { Op::Imul }, &[a.class, b]),
                    negated: false,
                }
            }
        }
    }

    fn sum(&mut self, ring: Ring, a: Held, b: Held) -> Held {
        let (a, b) = if a.negated { (b, a) } else { (a, b) };
        let constant = self.constant(a).or(self.constant(b)).is_some();
        let (op, args, negated) = match ring {
            Ring::Integer if a.negated && !constant => (Op::Iadd, [a.class, b.class], true),
            Ring::Integer if a.negated && self.constant(b).is_some() => {
                (Op::Isub, [self.plain(ring, b), a.class], false)
            }
            Ring::Integer if b.negated && self.constant(b).is_none() => {
                (Op::Isub, [self.plain(ring, a), b.class], false)
            }
            _ => (
                if ring == Ring::Float { Op::Fadd } else { Op::Iadd },
                [self.plain(ring, a), self.plain(ring, b)],
                false,
            ),
        };
        Held { class: self.node(op, &args), negated }
    }
}
