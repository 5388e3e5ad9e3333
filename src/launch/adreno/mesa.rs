//! The launch state of Mesa's own code, for verification. The compiler never asks for it.

use super::{DATA_ALIGNMENT, Interface, Kept, Launch, MAX_BRANCH_STACK, figure};
use crate::Result;
use crate::capture::Capture;

/// The private memory allowed to code that spills, since no capture prints its size.
const SPILL_ROOM: u32 = 1 << 16;

impl Launch {
    /// The state that Turnip launches its own code with. No capture prints the branch stack, so it is the largest.
    pub fn of_mesa(capture: &Capture) -> Result<Launch> {
        let (shader, lines) = (&capture.input.shader, capture.section("IR3 Assembly").unwrap_or_default());
        let kept = Kept::of(&capture.input)?;
        let spills = ["STP Count", "LDP Count"].iter().any(|name| capture.statistic(name) != Some(0));
        let code_end = figure(lines, "dwords")?.saturating_mul(4).checked_next_multiple_of(DATA_ALIGNMENT);
        Ok(Launch {
            interface: Interface::of(&capture.input)?,
            outputs: kept.outputs,
            const_length: kept.const_length,
            early_preamble: kept.early_preamble,
            helpers_end_early: kept.helpers_idle && !lines.iter().any(|line| line.text.contains("(eq)")),
            branch_stack: MAX_BRANCH_STACK,
            private_memory: shader.scratch_size.saturating_add(if spills { SPILL_ROOM } else { 0 }),
            registers: kept.registers,
            wave_size: kept.wave_size,
            constant_data_offset: code_end.filter(|_| shader.constant_size != 0),
        })
    }
}
