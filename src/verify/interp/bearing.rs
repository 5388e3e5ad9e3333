//! Arithmetic across a wave, with a record of which operands bore on each lane's result.

use super::alu::{self, Disturbance, Pair, narrow};
use super::code::{self, Step, Value};
use super::{Event, Runner, Wave, lanes};
use crate::ops::{self, Op};
use crate::verify::Cell;
use crate::verify::world::mix;

/// A term of a sum counts as seen in it if it is at least this part of the other term.
const VISIBLE_PART: f64 = 1e-3;

impl Runner<'_> {
    pub(super) fn calculate(&mut self, wave: &mut Wave, alu: &code::Alu, step: &Step, event: &mut Event) {
        let (count, result) = (step.args.len(), step.results[0]);
        let has_constant = step.args.iter().any(|arg| self.interpreter.foldable[arg.row.index()]);
        let (calm, decides) = (self.settings.disturbance == Disturbance::None, alu::decides(alu.op));
        let (mut args, mut value, mut bears) = ([narrow(Cell::ZERO); 4], None, 0);
        let mut masks = [0u128; 5];
        for lane in lanes(wave.active) {
            // Many values are the same in every lane, and are worth computing only once.
            for (old, &arg) in args.iter_mut().zip(&step.args) {
                let new = wave.get(arg, lane);
                if !calm || new != *old {
                    (*old, value) = (new, None);
                }
            }
            let pair = *value.get_or_insert_with(|| {
                let pair = self.arithmetic.apply(alu, &args[..count], has_constant);
                if self.settings.trace {
                    bears = self.bearing(alu, &args[..count], pair) | u8::from(pair[0].bits() != 0) << 3;
                    let negative = |(arg, &pair): (&Value, _)| {
                        alu::bits(pair) >> (arg.bits - 1) != 0 && !self.interpreter.foldable[arg.row.index()]
                    };
                    bears |= u8::from(step.args.iter().zip(&args).any(negative)) << 4;
                }
                pair
            });
            wave.set(result, lane, pair);
            if decides {
                let decided = match alu.op {
                    Op::Ffract => self.arithmetic.read(args[0], alu.bits).floor().to_bits(),
                    _ => alu::bits(pair),
                };
                let decisions = &mut self.run.decisions[wave.first as usize + lane];
                *decisions = mix(*decisions, decided);
            }
            if bears != 0 {
                let bit = 1 << lane;
                masks.iter_mut().enumerate().for_each(|(i, mask)| *mask |= if bears >> i & 1 == 1 { bit } else { 0 });
            }
        }
        [event.bearing[0], event.bearing[1], event.bearing[2], event.truth, event.negative] = masks;
    }

    /// The operands that would change the result if they were wrong, a bit each.
    fn bearing(&self, alu: &code::Alu, args: &[Pair], result: Pair) -> u8 {
        let float = |pair| self.arithmetic.read(pair, alu.bits);
        let those = |a: bool, b: bool, c: bool| u8::from(a) | u8::from(b) << 1 | u8::from(c) << 2;
        let output = alu.op.output();
        if alu::is_poison(result)
            || output.kind == ops::Kind::Float && !self.arithmetic.read(result, output.width(alu.bits)).is_finite()
        {
            return 0;
        }
        let number = |index: usize| alu::bits(args[index]);
        match alu.op {
            Op::Bcsel | Op::IcselEqz => {
                let first = (number(0) != 0) == (alu.op == Op::Bcsel);
                those(number(1) != number(2), first, !first)
            }
            Op::Fadd | Op::Fsub => {
                let (a, b) = (float(args[0]).abs(), float(args[1]).abs());
                those(a >= VISIBLE_PART * b, b >= VISIBLE_PART * a, false)
            }
            Op::Ffma | Op::Ffmaz => {
                let (a, b, c) = (float(args[0]), float(args[1]), float(args[2]).abs());
                let seen = (a * b).abs() >= VISIBLE_PART * c;
                those(seen && b != 0.0, seen && a != 0.0, c >= VISIBLE_PART * (a * b).abs())
            }
            Op::Fmul | Op::Fmulz => those(float(args[1]) != 0.0, float(args[0]) != 0.0, false),
            Op::Iand | Op::Imul | Op::Umul16x16 => those(number(1) != 0, number(0) != 0, false),
            Op::Ior if alu.bits == 1 => those(number(1) == 0, number(0) == 0, false),
            Op::Fmin | Op::Fmax | Op::Imin | Op::Imax | Op::Umin | Op::Umax => {
                those(alu::bits(result) != number(1), alu::bits(result) != number(0), false)
            }
            Op::Fsat => those(float(result) > 0.0 && float(result) < 1.0, false, false),
            Op::Fexp2 => those(float(result) > VISIBLE_PART, false, false),
            _ => 7,
        }
    }
}
