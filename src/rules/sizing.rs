//! The widths within a right side or a condition, which follow from those of the rule's variables.

use smallvec::SmallVec;

use super::pattern::{Head, Pattern, Term};
use crate::ops::Op;

/// The width of whatever has none written and none implied.
const DEFAULT_BITS: u8 = 32;

/// Reads widths off patterns, given a function from a variable to its width.
pub struct Sizing<F>(pub F);

impl<F: Fn(u8) -> u8> Sizing<F> {
    /// The width that a pattern has by itself.
    pub fn own(&self, pattern: &Pattern) -> Option<u8> {
        match &pattern.term {
            Term::Variable { slot, .. } => Some(self.0(*slot)),
            Term::Apply(Head::Alu(op), args) => op.output().bits.or(pattern.bits).or_else(|| self.shared(*op, args)),
            _ => pattern.bits,
        }
    }

    /// The width that an operation's unsized operands have by themselves.
    fn shared(&self, op: Op, args: &[Pattern]) -> Option<u8> {
        op.inputs().iter().zip(args).filter(|(ty, _)| ty.bits.is_none()).find_map(|(_, arg)| self.own(arg))
    }

    /// The width of a pattern in a place that wants `wanted`, unless the two disagree.
    pub fn bits(&self, pattern: &Pattern, wanted: Option<u8>) -> Option<u8> {
        let bits = self.own(pattern).or(wanted).unwrap_or(DEFAULT_BITS);
        wanted.is_none_or(|wanted| wanted == bits).then_some(bits)
    }

    /// The width that each operand of an operator must have, unless the operator has no form of that width.
    pub fn operands(&self, head: Head, args: &[Pattern], bits: u8) -> Option<SmallVec<[Option<u8>; 4]>> {
        let Head::Alu(op) = head else { return Some(args.iter().map(|_| None).collect()) };
        let shared = if op.output().bits.is_none() { bits } else { self.shared(op, args).unwrap_or(DEFAULT_BITS) };
        op.has_width(shared).then(|| op.inputs().iter().map(|ty| Some(ty.width(shared))).collect())
    }
}
