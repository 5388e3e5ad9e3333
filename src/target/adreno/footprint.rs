//! Makes the text of an override show all the registers that it needs.
//!
//! No header gives Turnip a register count. It takes the highest register that the text names, and of a repeat or a load
//! it sees only the first, unless a write mask is spelled out.

use super::isa::{Flags, Form, Instr, Operand};
use super::stats::{self, reach};
use crate::launch::adreno::Interface;

/// Has a program name the last of its vec4 `registers`.
pub fn declare(code: &mut Vec<Instr>, interface: &Interface, registers: u32) {
    let result = |instr: &Instr| instr.writes().next().filter(|dst| dst.is_gpr() && instr.op.form() != Form::Alias);
    // A texture instruction always has its mask spelled out.
    let shown = |instr: &Instr| result(instr).map(|dst| if instr.op.category() == 5 { dst } else { dst.vector(1) });
    if code.iter().filter_map(shown).map(reach).fold(stats::registers(&[], interface), u32::max) >= registers {
        return;
    }
    let takes_mask = |instr: &Instr| {
        instr.repeat > 0
            || matches!(instr.op.form(), Form::Load(_) | Form::LoadIndexed | Form::LoadUniform | Form::LoadImage)
    };
    let reaches = |instr: &Instr| result(instr).is_some_and(|dst| dst.span() <= 4 && reach(dst) == registers);
    // A mask on a load would change Mesa's estimate of the stalls.
    match code.iter_mut().filter(|instr| takes_mask(instr) && reaches(instr)).min_by_key(|instr| instr.op.category()) {
        Some(instr) => instr.flags |= Flags::MASK,
        // No instruction need name the end of an array, or an undefined output. One after `end` never runs.
        None => code.push(Instr::mov(Operand::full(4 * registers - 1), Operand::imm(0))),
    }
}
