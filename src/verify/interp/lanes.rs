//! Operations across the lanes of a wave. A read from a lane that is not active is poison.

use super::alu::{self, Pair};
use super::code::{Alu, Lanes, Source, Step, Value};
use super::{Runner, Wave, lanes};
use crate::ops::{self, Flags, Op, float};
use crate::verify::Cell;

/// Adreno reduces within groups of this many lanes first.
const GROUP: usize = 8;
const POISON: Pair = [Cell::POISON; 2];

/// The `size` lanes around one, from a multiple of `size` on.
fn cluster(lane: usize, size: usize) -> u128 {
    u128::MAX >> (128 - size) << (lane - lane % size)
}

fn below(lane: usize) -> u128 {
    (1 << lane) - 1
}

fn last(mask: u128) -> Option<usize> {
    mask.checked_ilog2().map(|lane| lane as usize)
}

fn number(wave: &Wave, value: Value, lane: usize) -> Option<u64> {
    Some(wave.get(value, lane)).filter(|&pair| !alu::is_poison(pair)).map(alu::bits)
}

/// A mask that is spread over some values, low part first.
fn mask_in(wave: &Wave, values: &[Value], lane: usize) -> Option<u128> {
    values.iter().try_rfold(0, |mask: u128, &part| Some(mask << part.bits | u128::from(number(wave, part, lane)?)))
}

impl Runner<'_> {
    pub(super) fn across(&mut self, wave: &mut Wave, operation: Lanes, step: &Step) {
        let (args, active) = (&step.args[..], wave.active);
        if let Lanes::Ballot = operation {
            let mut mask = wave.condition(args[0]);
            for &result in &step.results {
                let part = mask.map_or(POISON, |mask| alu::pair(mask as u64 & ops::mask(result.bits)));
                lanes(active).for_each(|lane| wave.set(result, lane, part));
                mask = mask.map(|mask| mask >> result.bits);
            }
            return;
        }
        let group_ends = wave.those(|lane| last(active & cluster(lane, GROUP)) == Some(lane));
        // Neighbours often combine the same lanes.
        let mut known: Option<(u128, Pair)> = None;
        let mut fold = |runner: &mut Self, wave: &Wave, op, mask| {
            let value = known
                .filter(|known| known.0 == mask)
                .map_or_else(|| runner.fold(wave, op, args[0], mask), |known| known.1);
            known = Some((mask, value));
            value
        };
        for lane in lanes(active) {
            let result = match operation {
                Lanes::Read(source) => read(wave, source, args, lane),
                Lanes::Index | Lanes::Ballot => Some(alu::pair(lane as u64)),
                Lanes::InverseBallot => mask_in(wave, args, lane).map(|mask| alu::pair((mask >> lane) as u64 & 1)),
                Lanes::CountBelow => {
                    mask_in(wave, &args[..1], lane).zip(number(wave, args[1], lane)).map(|(mask, addend)| {
                        alu::pair((mask & below(lane)).count_ones().wrapping_add(addend as u32).into())
                    })
                }
                Lanes::Extreme { last: true } => last(active).map(|lane| alu::pair(lane as u64)),
                Lanes::Extreme { last: false } => Some(alu::pair(active.trailing_zeros().into())),
                Lanes::Reduce { op, cluster: size } => {
                    Some(fold(self, wave, op, active & cluster(lane, size as usize)))
                }
                Lanes::Scan { op, inclusive } => {
                    Some(fold(self, wave, op, active & (below(lane) | u128::from(inclusive) << lane)))
                }
                Lanes::Clusters { op, scan: false } => Some(fold(self, wave, op, group_ends)),
                Lanes::Clusters { op, scan: true } => {
                    let before = fold(self, wave, op, group_ends & below(lane - lane % GROUP));
                    Some(self.combine(op, args[0].bits, [wave.get(args[args.len() - 1], lane), before]))
                }
                Lanes::BroadcastActive { cluster: size } => {
                    let half = (size as usize / 2).max(1);
                    let lower = if lane & half == 0 { 0 } else { active & cluster(lane - half, half) };
                    Some(last(lower).map_or(wave.get(args[0], lane), |from| wave.get(args[1], from)))
                }
            };
            wave.set(step.results[0], lane, result.unwrap_or(POISON));
        }
    }

    /// The order of a reduction is open, so its floats are never exact.
    fn combine(&mut self, op: Op, bits: u8, args: [Pair; 2]) -> Pair {
        let flags = Flags::ALL.without(Flags::EXACT);
        let exact = std::mem::replace(&mut self.arithmetic.exact, false);
        let result = self.arithmetic.apply(&Alu { op, bits, flags, nuw: false, nsw: false }, &args, false);
        self.arithmetic.exact = exact;
        result
    }

    fn fold(&mut self, wave: &Wave, op: Op, value: Value, mask: u128) -> Pair {
        self.run.work += u64::from(mask.count_ones());
        let (bits, ones) = (value.bits, ops::mask(value.bits));
        let identity = match op {
            Op::Imul => 1,
            Op::Iand | Op::Umin => ones,
            Op::Imin => ones >> 1,
            Op::Imax => ones ^ ones >> 1,
            Op::Fmul => float::from_f64(1.0, bits),
            Op::Fmin => float::from_f64(f64::INFINITY, bits),
            Op::Fmax => float::from_f64(f64::NEG_INFINITY, bits),
            _ => 0,
        };
        let values = lanes(mask).map(|lane| wave.get(value, lane));
        values.reduce(|all, next| self.combine(op, bits, [next, all])).unwrap_or(alu::pair(identity))
    }
}

fn read(wave: &Wave, source: Source, args: &[Value], lane: usize) -> Option<Pair> {
    let operand = |index: usize| number(wave, args[index], lane).map(|number| number as u32 as usize);
    let (from, zero) = match source {
        Source::Lane => (operand(1)?, false),
        Source::First => (wave.active.trailing_zeros() as usize, false),
        Source::LastOfFirstGroup => (last(wave.active & cluster(wave.active.trailing_zeros() as usize, GROUP))?, false),
        Source::Where => (wave.condition(args[1])?.trailing_zeros() as usize, false),
        // Shaders reduce over the subgroup size that was promised, even in a smaller workgroup. A lane that does not exist
        // then reads as the lane itself, here and in the emulator, so that the rest can still be checked.
        Source::Xor => (Some(lane ^ operand(1)?).filter(|&from| from < wave.launched).unwrap_or(lane), false),
        Source::Up => (lane.checked_sub(operand(1)?)?, false),
        Source::Down => (lane + operand(1)?, false),
        Source::Rotate { cluster } => {
            let size = wave.size.min(cluster as usize);
            (lane - lane % size + (lane + operand(1)?) % size, false)
        }
        Source::InQuad => (lane & !3 | Some(operand(1)?).filter(|&index| index < 4)?, false),
        Source::Permute16 => (lane & !15 | operand(1 + lane % 16 / 8)? >> (lane % 8 * 4) & 15, false),
        Source::Masked { and, or, xor, zero } => (lane & !31 | ((lane as u32 & and | or) ^ xor) as usize & 31, zero),
        Source::QuadPattern { pattern, zero } => (lane & !3 | (pattern as usize >> (lane % 4 * 2)) & 3, zero),
        Source::RowShift(shift) => (
            Some(lane.wrapping_add_signed(shift as isize)).filter(|from| from / 16 == lane / 16).unwrap_or(usize::MAX),
            true,
        ),
    };
    if from < wave.size && wave.active >> from & 1 == 1 {
        Some(wave.get(args[0], from))
    } else {
        zero.then_some(alu::pair(0))
    }
}
