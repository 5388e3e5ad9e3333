//! A pattern under one match: its width, its value if constant, and its nodes.

use smallvec::SmallVec;

use super::matcher::Match;
use super::pattern::{Head, Pattern, Term};
use super::sizing::Sizing;
use crate::egraph::{Class, Facts, Graph, Node};
use crate::ir::{Kind, float_value, fold, is_foldable};
use crate::ops::{self, Flags, Op};

/// Reads patterns under a match.
pub struct Instance<'a> {
    /// The match.
    pub found: &'a Match,
}

impl Instance<'_> {
    /// The class of a variable.
    pub fn class(&self, slot: u8) -> Class {
        self.found.variables[slot as usize].expect("the parser admits only bound variables")
    }

    fn sizing(&self, graph: &Graph) -> Sizing<impl Fn(u8) -> u8> {
        Sizing(|slot| graph.facts(self.class(slot)).bits)
    }

    /// The width of a pattern in a place that wants `wanted`, unless the two disagree or the graph has no such width.
    fn bits(&self, graph: &Graph, pattern: &Pattern, wanted: Option<u8>) -> Option<u8> {
        self.sizing(graph).bits(pattern, wanted).filter(|&bits| bits <= 32)
    }

    /// The facts of a variable or of an expression of constants.
    pub fn facts(&self, graph: &Graph, pattern: &Pattern, wanted: Option<u8>) -> Option<Facts> {
        let bits = self.bits(graph, pattern, wanted)?;
        let value = match &pattern.term {
            Term::Variable { slot, .. } => return Some(*graph.facts(self.class(*slot))),
            Term::Literal(literal) => literal.at(bits)?,
            Term::Width(slot) => graph.facts(self.class(*slot)).bits.into(),
            Term::Apply(head @ Head::Alu(op), args) => {
                let places = args.iter().zip(self.sizing(graph).operands(*head, args, bits)?);
                let constant = |(arg, wanted)| {
                    self.facts(graph, arg, wanted).and_then(|facts| Some((facts.bits, facts.constant?)))
                };
                fold_in_range(*op, bits, &places.map(constant).collect::<Option<SmallVec<[_; 4]>>>()?)?
            }
            Term::Apply(..) => return None,
        };
        Some(Facts::of_constant(bits, value))
    }

    /// Adds a pattern to the graph, unless it has no meaning at these widths.
    pub fn add(&self, graph: &mut Graph, pattern: &Pattern, wanted: Option<u8>, mixture: u32) -> Option<Class> {
        let bits = self.bits(graph, pattern, wanted)?;
        let constant = |value| Node::new(Kind::Const(value), bits, &[]);
        let node = match &pattern.term {
            Term::Variable { slot, .. } => return Some(self.class(*slot)),
            Term::Literal(_) | Term::Width(_) => constant(self.facts(graph, pattern, wanted)?.constant?),
            Term::Apply(head, args) => {
                let places = args.iter().zip(self.sizing(graph).operands(*head, args, bits)?);
                let args: SmallVec<[Class; 3]> =
                    places.map(|(arg, wanted)| self.add(graph, arg, wanted, 0)).collect::<Option<_>>()?;
                let values =
                    args.iter().map(|&arg| graph.latest_facts(arg)).map(|facts| Some((facts.bits, facts.constant?)));
                // A float operation that replaces others gets no permission that nobody gave.
                let flags = self.found.flags.unwrap_or(Flags::ALL);
                match (head, values.collect::<Option<SmallVec<[_; 4]>>>()) {
                    (Head::Alu(op), Some(values)) if is_foldable(*op, flags, bits, &values) => {
                        constant(fold_in_range(*op, bits, &values)?)
                    }
                    _ => Node { kind: head.kind(flags), bits, mixture, args },
                }
            }
        };
        Some(graph.add(node))
    }
}

/// Folds constants, unless that takes ordinary floats to an infinity, a NaN or a denormal that the program had not.
fn fold_in_range(op: Op, bits: u8, args: &[(u8, u32)]) -> Option<u32> {
    let value = fold(op, bits, args);
    let size = |&(bits, value): &(u8, u32)| float_value(bits, value).map_or(1.0, f32::abs);
    let least = if bits == 16 { half::f16::MIN_POSITIVE.to_f32() } else { f32::MIN_POSITIVE };
    let result = size(&(bits, value));
    let underflow = result < least && (result != 0.0 || (op == Op::Fmul && args.iter().all(|arg| size(arg) != 0.0)));
    let rounds = op.output().kind == ops::Kind::Float && crate::ir::has_flags(op);
    (!rounds || (result.is_finite() && !underflow)).then_some(value)
}
