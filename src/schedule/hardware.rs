//! What scheduling asks of a target.

use crate::mir::{Function, Inst, Registers};

/// A target's registers, and how its instructions spend time.
pub trait Hardware {
    /// Its register files.
    fn registers(&self) -> &Registers;

    /// Its queues.
    fn queues(&self) -> &[Queue];

    /// The price of a cycle spent waiting for a result that is in no queue, in instructions.
    fn interlock(&self) -> f32 {
        0.0
    }

    /// How an instruction spends time.
    fn timing(&self, function: &Function, inst: &Inst) -> Timing;

    /// The delay slots between an instruction and one that reads its result as the given operand. Each that stays
    /// empty costs an instruction.
    fn delay(&self, function: &Function, producer: &Inst, consumer: &Inst, operand: usize) -> u8;
}

/// How an instruction spends time.
#[derive(Clone, Copy, Debug, Default)]
pub struct Timing {
    /// The cycles that it takes to issue.
    pub issue: u8,
    /// The delay slots of other instructions that it fills.
    pub fills: u8,
    /// The queue that its results come back through, as an index into [`Hardware::queues`].
    pub queue: Option<u8>,
    /// The cycles until its results can be read.
    pub latency: u16,
}

/// A counter or flag on which results that take long are awaited.
#[derive(Clone, Copy, Debug, Default)]
pub struct Queue {
    /// Whether one can wait for the older results alone. Otherwise a wait is for all of them.
    pub in_order: bool,
    /// The price of a wait, in instructions.
    pub wait: f32,
    /// The price of a cycle spent waiting, in instructions.
    pub stall: f32,
    /// The price of starting a run of such instructions, in instructions: what makes them gather in clauses.
    pub run: f32,
}
