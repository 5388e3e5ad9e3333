//! Which unit runs an instruction, and how long others wait for it. The figures are ir3's for a7xx.

use super::isa::{File, Flags, Form, Instr, field, reg};

/// Cycles between an ALU result and an ALU instruction that reads it at the same width.
pub const ALU_DELAY: u32 = 2;
/// Cycles between an ALU result and any other reader.
pub const OTHER_DELAY: u32 = 5;
/// Estimated cycles until the special function unit or local memory answers.
pub const SPECIAL_LATENCY: u32 = 10;
/// Estimated cycles until a shared register can be read.
pub const SHARED_LATENCY: u32 = 6;

impl Instr {
    /// Whether it is in one of the three ALU categories.
    pub fn is_alu(&self) -> bool {
        (1..=3).contains(&self.op.category())
    }

    /// Whether it runs once for the wave, on the scalar ALU.
    pub fn is_scalar(&self) -> bool {
        let uniform =
            self.dst.is_some_and(|dst| dst.is_shared() || dst.is_predicate() && self.flags.has(Flags::UNIFORM));
        match self.op.form() {
            Form::Mask | Form::Broadcast(_) => false,
            Form::Move(..) => uniform && !self.srcs[0].is_gpr(),
            _ => uniform && self.is_alu(),
        }
    }

    /// Whether its cycles count toward the delay that others need.
    pub fn fills_delay(&self) -> bool {
        if self.op.category() == 0 { !self.is_branch() } else { self.is_alu() && !self.is_scalar() }
    }

    /// Whether it can carry `(ss)`.
    pub fn takes_ss(&self) -> bool {
        self.op.category() < 5 || self.op.form() == Form::Alias
    }

    /// Whether it can carry `(nopN)`.
    pub fn takes_nops(&self) -> bool {
        matches!(self.op.category(), 2 | 3) && self.repeat == 0 && !self.is_scalar()
    }

    /// Whether it only warms the descriptor cache, and has no result.
    pub fn is_prefetch(&self) -> bool {
        self.op.category() >= 5 && self.dst.is_some_and(|dst| dst.is(reg::NONE))
    }

    /// How many cycles after it starts it reads source `index`.
    pub fn read_cycle(&self, index: usize) -> u32 {
        match self.op.form() {
            Form::Swap(_) => index as u32,
            Form::Three { .. } => u32::from(index == 2 && self.op.name().starts_with("mad")),
            _ => 0,
        }
    }

    /// The estimated latency, if `(ss)` waits for it.
    pub fn ss_latency(&self) -> Option<u32> {
        match self.op.form() {
            Form::Special | Form::LaneId | Form::Load('l') => Some(SPECIAL_LATENCY),
            Form::Shuffle => Some(SHARED_LATENCY),
            _ => (self.flags.has(Flags::UNIFORM) || self.dst.is_some_and(|dst| dst.is_shared()))
                .then_some(SHARED_LATENCY),
        }
    }

    /// The estimated latency, if `(sy)` waits for it. `wide` says that the stage can run at double wave size.
    pub fn sy_latency(&self, wide: bool) -> Option<u32> {
        let count = self.dst.map_or(1, |dst| dst.span().max(1));
        let by_width = |double: u32, single: u32| Some(if wide { double / 2 } else { single });
        match self.op.form() {
            Form::Texture(..) | Form::Exchange(_) => {
                by_width([58, 60, 77, 79][count as usize - 1], [51, 53, 62, 64][count as usize - 1])
            }
            Form::LoadUniform if !self.is_prefetch() => by_width(21 + 8 * count, 18 + 4 * count),
            Form::Load('g' | 'p') | Form::LoadIndexed | Form::LoadImage | Form::Atomic(_) | Form::ImageAtomic => {
                by_width(172 + count, 109 + count)
            }
            _ => None,
        }
    }

    /// The consts that it fills.
    pub fn const_range(&self) -> Option<std::ops::Range<u32>> {
        let first = self.dst.filter(|dst| dst.file == File::Const)?.value;
        let count = match self.op.form() {
            Form::UniformToConst => 4 * (self.get(field::CONST) + 1),
            Form::GlobalToConst => 4 * (self.get(field::SIZE) + 1),
            _ => self.get(field::SIZE),
        };
        Some(first..first + count)
    }
}
