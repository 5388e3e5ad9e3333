//! Sets of lanes, and the instructions that move values between lanes.

use super::instruction::{Instruction, Shuffle};
use super::wave::{Machine, Wave};
use crate::verify::{Cell, Round};

/// A set of lanes, a bit each.
pub type Mask = u128;

/// The lanes of a set, ascending.
pub fn lanes(mut mask: Mask) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// Whether a set holds a lane.
pub fn has(mask: Mask, lane: usize) -> bool {
    lane < Mask::BITS as usize && mask >> lane & 1 == 1
}

impl Wave {
    /// The lanes whose registers a derivative may read. A helper keeps what it computed before `(eq)`.
    pub fn quad_lanes(&self) -> Mask {
        self.active() | self.retired
    }

    /// `dsx`, `dsy` and their fine forms.
    pub fn derivative(&mut self, machine: &mut Machine, instruction: &Instruction, vertical: bool, fine: bool) {
        let (step, distance, present) = (&instruction.steps[0], 1 + usize::from(vertical), self.quad_lanes());
        self.produce(machine, step, |wave, machine, lane, results| {
            let first = lane & if fine { !distance } else { !3 };
            for ((result, &source), destination) in results.iter_mut().zip(&step.sources).zip(&step.destinations) {
                if has(present, first) && has(present, first + distance) {
                    let [a, b] = [first, first + distance].map(|lane| wave.read(machine, source, lane));
                    let value = |cell: Cell| if source.half { cell.f16() } else { cell.flushed().f32() };
                    let difference = match destination.half {
                        true => machine.precision.f16(value(b) - value(a), Round::Nearest),
                        false => machine.precision.f32(value(b) - value(a)).flushed(),
                    };
                    *result = difference.poisoned_if(a.is_poison() || b.is_poison());
                }
            }
        });
    }

    /// `shfl`, `quad_shuffle` and `brcst.active`. A lane that is not active gives poison.
    pub fn shuffle(&mut self, machine: &mut Machine, instruction: &Instruction, shuffle: Shuffle) {
        let (step, active, size) = (&instruction.steps[0], self.active(), machine.world.wave_size as usize);
        let argument = |wave: &Wave, machine: &Machine, lane| {
            step.sources.get(1).map_or(Cell::ZERO, |&source| wave.read(machine, source, lane))
        };
        let leader = active.trailing_zeros() as usize;
        let launched = size.min((machine.world.invocations - self.base) as usize);
        self.produce(machine, step, |wave, machine, lane, results| {
            let own = argument(wave, machine, lane);
            let is_uniform = shuffle == Shuffle::QuadBroadcast || own.bits() == argument(wave, machine, leader).bits();
            let amount = own.bits() as usize;
            let from = match shuffle {
                // As in the interpreter, a lane that was never launched reads as the lane itself.
                Shuffle::Xor if lane ^ amount >= launched => lane,
                Shuffle::Xor => lane ^ amount,
                Shuffle::Up => lane.wrapping_sub(amount),
                Shuffle::Down => lane + amount,
                Shuffle::RotateUp => lane.wrapping_sub(amount) % size,
                Shuffle::RotateDown => (lane + amount) % size,
                Shuffle::QuadBroadcast => lane & !3 | amount & 3,
                Shuffle::QuadXor(mask) => lane ^ mask as usize,
                Shuffle::Cluster(size) => {
                    let (start, half) = (lane - lane % size as usize, size as usize / 2);
                    match (start..start + half).rfind(|&from| has(active, from)) {
                        Some(from) if lane >= start + half => from,
                        _ => return results[0] = wave.read(machine, step.destinations[0], lane),
                    }
                }
            };
            if has(active, from) && is_uniform && !own.is_poison() {
                results[0] = wave.read(machine, step.sources[0], from);
            }
        });
    }
}
