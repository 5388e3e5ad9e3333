//! How far a condition is from a wanted outcome, which gives the search for inputs a slope to follow.

use super::code::{Kind, Value};
use super::{Runner, Wave, alu};
use crate::ops::{self, Op};

/// How deep a condition is taken apart.
const DEPTH: u32 = 5;

impl Runner<'_> {
    /// 0 if the condition is as wanted in this lane. Otherwise from a half to 1 for each comparison in the way.
    pub(super) fn distance(&self, wave: &Wave, condition: Value, wanted: bool, lane: usize, depth: u32) -> f64 {
        if (wave.get(condition, lane)[0].bits() != 0) == wanted {
            return 0.0;
        }
        let step = self.interpreter.makers[condition.row.index()].map(|index| &self.interpreter.code.steps[index]);
        let Some((step, &Kind::Alu(operation))) = step.map(|step| (step, &step.kind)).filter(|_| depth < DEPTH) else {
            return 1.0;
        };
        let part = |index: usize, wanted| self.distance(wave, step.args[index], wanted, lane, depth + 1);
        let number = |index: usize| {
            let (pair, width) = (wave.get(step.args[index], lane), step.args[index].bits);
            match operation.op.inputs()[index].kind {
                ops::Kind::Float => self.arithmetic.read(pair, width) * 16.0,
                ops::Kind::Int => ops::sign_extend(alu::bits(pair), width) as f64,
                _ => alu::bits(pair) as f64,
            }
        };
        match (operation.op, wanted) {
            (Op::Inot, _) => part(0, !wanted),
            (Op::Iand, true) | (Op::Ior, false) => part(0, wanted) + part(1, wanted),
            (Op::Iand | Op::Ior, _) => part(0, wanted).min(part(1, wanted)),
            _ if step.args.len() == 2 => (0.5 + (1.0 + (number(0) - number(1)).abs()).log2() / 128.0).min(1.0),
            _ => 1.0,
        }
    }
}
