//! A quick model of what legalization would add to an order, and of the stalls that the statistics would count.

use super::node::{Answer, Mask, Timing};
use crate::target::adreno::model::Objective;
use crate::target::adreno::timing::OTHER_DELAY;

/// The price of a sync flag, in instructions.
const FLAG: f32 = 0.03;
/// The price of each instruction between a marker and the last use of memory, and the most that are counted.
const LATENESS: (f32, u8) = (0.1, 16);
/// The bits of [`Clock::recent`] for each cycle.
const SLOT_BITS: u32 = 10;

/// What is in flight.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Clock {
    /// Results that await `(ss)`, and those that await `(sy)`.
    soon: Mask,
    late: Mask,
    /// Results of the scalar ALU.
    scalar: Mask,
    /// Sources that only `(ss)` frees, and those that either flag does.
    held: Mask,
    held_by_loads: Mask,
    /// What has been touched, and not at once, since an instruction could last carry `(ss)`.
    fresh: Mask,
    /// One more than the unit that the ALU wrote in each of the last cycles, the latest lowest.
    recent: u64,
    /// The cycles for which the last producer of each kind is still busy.
    busy: (u8, u8),
    /// The instructions since the last use of memory in this block.
    quiet: u8,
}

impl Clock {
    /// The state in which these registers await `(sy)`.
    pub fn loading(late: Mask) -> Self {
        Self { late, ..Self::default() }
    }

    /// Adds what is in flight on another path.
    pub fn merge(&mut self, other: &Self) {
        self.soon |= other.soon;
        self.late |= other.late;
        self.scalar |= other.scalar;
        self.held |= other.held;
        self.held_by_loads |= other.held_by_loads;
        self.fresh = Mask::MAX;
        self.recent = if self.recent == 0 { other.recent } else { self.recent };
        self.busy = (self.busy.0.max(other.busy.0), self.busy.1.max(other.busy.1));
    }

    fn pass(&mut self, cycles: u8) {
        self.busy = (self.busy.0.saturating_sub(cycles), self.busy.1.saturating_sub(cycles));
    }

    fn fill(&mut self, cycles: u8) {
        let kept = (1 << (SLOT_BITS * OTHER_DELAY)) - 1;
        self.recent = self.recent.checked_shl(SLOT_BITS * u32::from(cycles)).unwrap_or(0) & kept;
    }

    /// The idle cycles that an instruction needs.
    fn delay(&self, timing: &Timing) -> u8 {
        let mut most = 0;
        for &(unit, delay) in &timing.delays {
            let wrote = |&age: &u8| self.recent >> (SLOT_BITS * u32::from(age)) & 0x3ff == u64::from(unit) + 1;
            most = most.max((0..delay).find(wrote).map_or(0, |age| delay - age));
        }
        most
    }

    /// Runs an instruction, and returns its price with all that it waits for.
    pub fn issue(&mut self, timing: &Timing, weights: &Objective) -> f32 {
        if timing.cycles == 0 {
            return 0.0;
        }
        let (touched, mut price) = (timing.reads | timing.writes, 0.0);
        let sy = self.late & touched != 0;
        let results = if timing.scalar { self.soon } else { self.soon | self.scalar };
        let held = if sy { self.held } else { self.held | self.held_by_loads };
        let blocked = results & touched | held & timing.writes;
        let needs_carrier = blocked & self.fresh != 0 && !timing.takes_ss;
        let idle = self.delay(timing).max(needs_carrier.into());
        if idle > 0 {
            self.fill(idle);
            self.pass(idle);
            self.fresh = 0;
        }
        if blocked != 0 {
            price += FLAG + weights.ss_stall * f32::from(std::mem::take(&mut self.busy.0));
            (self.soon, self.scalar, self.held, self.held_by_loads) = (0, 0, 0, 0);
        }
        if sy {
            price += FLAG + weights.sy_stall * f32::from(std::mem::take(&mut self.busy.1));
            (self.late, self.held_by_loads) = (0, 0);
        }
        self.pass(timing.cycles);
        if timing.fills {
            self.fill(timing.cycles);
            self.recent |= timing.result.map_or(0, |unit| u64::from(unit) + 1);
        }
        if timing.takes_ss {
            self.fresh = 0;
        }
        price += if timing.marks { LATENESS.0 * f32::from(self.quiet) } else { 0.0 };
        self.quiet = if timing.uses_memory { 0 } else { LATENESS.1.min(self.quiet + 1) };
        if timing.answer != Answer::InTime {
            self.start(timing);
        }
        price + weights.instructions * f32::from(idle + timing.cycles)
    }

    fn start(&mut self, timing: &Timing) {
        self.fresh |= timing.reads | timing.writes;
        let restart = |busy: u8, latency: u8| if latency > 0 { latency } else { busy };
        self.busy = (restart(self.busy.0, timing.latencies.0), restart(self.busy.1, timing.latencies.1));
        match timing.answer {
            Answer::Scalar => self.scalar |= timing.writes,
            Answer::Soon => {
                self.soon |= timing.writes;
                self.late |= if timing.latencies.1 > 0 { timing.writes } else { 0 };
                self.held |= if timing.scalar { 0 } else { timing.reads };
            }
            Answer::Late => {
                self.late |= timing.writes;
                self.held_by_loads |= timing.reads;
            }
            _ => (self.soon, self.late) = (Mask::MAX, Mask::MAX),
        }
    }

    /// Whether an instruction would need `(sy)`.
    pub fn waits_for_load(&self, timing: &Timing) -> bool {
        self.late & (timing.reads | timing.writes) != 0
    }
}
