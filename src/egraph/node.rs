//! The e-graph's language.

use smallvec::SmallVec;

use super::Class;
use crate::ir::Kind;
use crate::ops::{Flags, Op};

/// An e-node.
///
/// Float restrictions are part of its identity, so a relaxed operation and an exact one never share a class by
/// being spelled alike.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Node {
    /// What it computes.
    pub kind: Kind,
    /// The width of its result.
    pub bits: u8,
    /// Zero, unless it replaces operations whose restrictions differed. It then has the restrictions of them all, and
    /// this tells it from an operation that had them from the start, whose class it must not join.
    pub mixture: u32,
    /// Its operands.
    pub args: SmallVec<[Class; 3]>,
}

impl Node {
    /// A plain node.
    pub fn new(kind: Kind, bits: u8, args: &[Class]) -> Self {
        Self { kind, bits, mixture: 0, args: args.into() }
    }

    /// An operation, with `flags` if it is one that has them.
    pub fn alu(op: Op, flags: Flags, bits: u8, args: &[Class]) -> Self {
        Self::new(Kind::alu(op, flags), bits, args)
    }

    /// Its operation, if it is one.
    pub fn op(&self) -> Option<Op> {
        match self.kind {
            Kind::Alu(op, _) => Some(op),
            _ => None,
        }
    }

    /// Whether its first two operands commute and are not in the one order that the graph keeps.
    pub(super) fn is_swapped(&self) -> bool {
        self.op().is_some_and(|op| op.is_commutative()) && self.args[0] > self.args[1]
    }
}

impl egg::Language for Node {
    type Discriminant = Kind;

    fn discriminant(&self) -> Kind {
        self.kind
    }

    fn matches(&self, other: &Self) -> bool {
        (self.kind, self.bits, self.mixture, self.args.len())
            == (other.kind, other.bits, other.mixture, other.args.len())
    }

    fn children(&self) -> &[Class] {
        &self.args
    }

    fn children_mut(&mut self) -> &mut [Class] {
        &mut self.args
    }
}
