//! What is known of each class: its constant, uniformity, known bits, float range, and where it can first be computed.

use egg::DidMerge;
use smallvec::SmallVec;

use super::journal::Journal;
use super::{Class, FloatRange, KnownBits, Node};
use crate::index::Table;
use crate::ir::{CallId, CallSite, Kind, PhiId, Point, Uniformity, fold, is_foldable};

/// The reason of a union with the constant that the analysis has found a class to be.
pub const FOLD: &str = "fold-constant";

/// What is known of a class.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Facts {
    /// Its width.
    pub bits: u8,
    /// Its value, if that is constant.
    pub constant: Option<u32>,
    /// How uniform it is.
    pub uniformity: Uniformity,
    /// The first point at which it can be computed. It dominates every use.
    pub ready: Point,
    /// What is known of it as an integer.
    pub integer: KnownBits,
    /// What is known of it as a float.
    pub float: FloatRange,
}

impl Facts {
    /// A value of which only the width and the origin are known.
    pub(super) fn unknown(bits: u8, uniformity: Uniformity, ready: Point) -> Self {
        Self { bits, constant: None, uniformity, ready, integer: KnownBits::any(bits), float: FloatRange::ANY }
    }

    /// A constant.
    pub fn of_constant(bits: u8, value: u32) -> Self {
        Self {
            constant: Some(value),
            integer: KnownBits::exactly(bits, value),
            float: FloatRange::exactly(bits, value),
            ..Self::unknown(bits, Uniformity::Draw, Point(0))
        }
    }
}

/// The analysis, with what it needs to know of the program.
#[derive(Clone, Debug, Default)]
pub struct Analysis {
    pub(super) calls: Table<CallId, CallSite>,
    pub(super) phis: Table<PhiId, Facts>,
    /// Two different constants that were found equal, which only an unsound or an inexact rule can do.
    pub(super) contradiction: Option<(u32, u32)>,
    pub(super) journal: Option<Box<Journal>>,
}

impl Analysis {
    fn facts(&self, node: &Node, args: &[Facts]) -> Facts {
        let uniformity = args.iter().map(|arg| arg.uniformity).max().unwrap_or(Uniformity::Draw);
        let ready = args.iter().map(|arg| arg.ready).max().unwrap_or_default();
        let plain = Facts::unknown(node.bits, uniformity, ready);
        let facts = match node.kind {
            Kind::Const(value) => return Facts::of_constant(node.bits, value),
            Kind::Phi(phi) => self.phis[phi],
            Kind::Machine(..) | Kind::Form(..) => plain,
            Kind::Part(_) => Facts { integer: KnownBits::at_most(node.bits, args[0].integer.most), ..plain },
            Kind::Call(id) => {
                let site = &self.calls[id];
                let uniformity = site.call.spread.of(uniformity);
                let integer = KnownBits::at_most(if node.bits == 0 { 32 } else { node.bits }, site.call.most);
                return Facts { uniformity, integer, ready: site.point.unwrap_or(ready), ..plain };
            }
            Kind::Alu(op, flags) => {
                let constants: Option<SmallVec<[_; 4]>> =
                    args.iter().map(|arg| Some((arg.bits, arg.constant?))).collect();
                if let Some(constants) = constants.filter(|all| is_foldable(op, flags, node.bits, all)) {
                    return Facts::of_constant(node.bits, fold(op, node.bits, &constants));
                }
                let square = node.args.len() >= 2 && node.args[0] == node.args[1];
                Facts {
                    integer: KnownBits::of(op, node.bits, args),
                    float: FloatRange::of(op, node.bits, args, square),
                    ..plain
                }
            }
        };
        facts
            .integer
            .constant(node.bits)
            .filter(|_| node.bits > 0)
            .map_or(facts, |value| Facts::of_constant(node.bits, value))
    }
}

impl egg::Analysis<Node> for Analysis {
    type Data = Facts;

    fn make(egraph: &mut egg::EGraph<Node, Self>, node: &Node, _: Class) -> Facts {
        let args: SmallVec<[Facts; 4]> = node.args.iter().map(|&arg| egraph[arg].data).collect();
        egraph.analysis.facts(node, &args)
    }

    fn merge(&mut self, a: &mut Facts, b: Facts) -> DidMerge {
        let merged = match (a.constant, b.constant) {
            (Some(one), Some(other)) if one != other => {
                self.contradiction = Some((one, other));
                return DidMerge(false, false);
            }
            (Some(_), _) => *a,
            (_, Some(_)) => b,
            _ => Facts {
                uniformity: a.uniformity.min(b.uniformity),
                ready: a.ready.min(b.ready),
                integer: a.integer.both(b.integer),
                float: a.float.both(b.float),
                ..*a
            },
        };
        let changed = DidMerge(merged != *a, merged != b);
        *a = merged;
        changed
    }

    fn modify(egraph: &mut egg::EGraph<Node, Self>, class: Class) {
        if let Facts { constant: Some(value), bits, .. } = egraph[class].data {
            let constant = egraph.add(Node::new(Kind::Const(value), bits, &[]));
            let (news, size) = (egraph.union_trusted(class, constant, FOLD), egraph.nodes().len());
            if let Some(journal) = egraph.analysis.journal.as_mut().filter(|_| news) {
                journal.folded(class, constant, size);
            }
        }
    }
}
