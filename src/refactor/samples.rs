//! Sample values of a draft's classes, for judging rounding errors.
//!
//! Only inputs are drawn. Everything else is computed, so that a vector and the reciprocal of its length belong together.

use smallvec::SmallVec;

use super::draft::Draft;
use crate::egraph::{Class, Graph};
use crate::ir::{Kind, float_bits, float_value, fold, mask};
use crate::ops::{self, Op, sample_input};
use crate::{Map, Set};

/// How many samples one set has.
pub(super) const SAMPLES: usize = 128;

/// The bits of each class in each sample.
pub(super) struct Samples(Map<Class, Box<[u32; SAMPLES]>>);

impl Samples {
    /// Draws the inputs of a draft, and computes the rest.
    pub fn new(graph: &Graph, draft: &Draft, seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut floats = Set::default();
        for (class, node) in draft.nodes.iter().rev() {
            let passes_on = node.op().is_none_or(|op| op == Op::Bcsel) && floats.contains(class);
            let is_float =
                |at: usize| passes_on || node.op().is_some_and(|op| op.inputs()[at].kind == ops::Kind::Float);
            floats.extend(node.args.iter().enumerate().filter(|(at, _)| is_float(*at)).map(|(_, &arg)| arg));
        }
        let mut all: Map<Class, Box<[u32; SAMPLES]>> = Map::default();
        for (class, node) in draft.nodes.iter().filter(|(_, node)| node.bits > 0) {
            let float = floats.contains(class);
            let operands: SmallVec<[_; 4]> =
                node.args.iter().filter_map(|arg| Some((graph.facts(*arg).bits, all.get(arg)?))).collect();
            let sample = |at: usize| {
                let computed = match node.kind {
                    Kind::Const(value) => Some(value),
                    Kind::Alu(op, _) => Some(fold(
                        op,
                        node.bits,
                        &operands.iter().map(|(bits, values)| (*bits, values[at])).collect::<SmallVec<[_; 4]>>(),
                    )),
                    _ => None,
                };
                // A NaN would hide whatever happens downstream of it.
                let usable = |&value: &u32| !(float && float_value(node.bits, value).is_some_and(f32::is_nan));
                computed.filter(usable).unwrap_or_else(|| {
                    let number = float_bits(node.bits, sample_input(&mut random, at)).filter(|_| float);
                    number.unwrap_or_else(|| random.u32(..) >> (24 + random.u8(..8)) & mask(node.bits))
                })
            };
            let values = Box::new(std::array::from_fn(sample));
            drop(operands);
            all.insert(*class, values);
        }
        Self(all)
    }

    /// The samples of a 32-bit float.
    pub fn floats(&self, class: Class) -> [f32; SAMPLES] {
        self.0[&class].map(f32::from_bits)
    }
}
