//! `(rpt)`: runs of one instruction on consecutive registers become one word. Timing does not change.

use super::units::Units;
use crate::target::adreno::isa::{File, Flags, Form, Instr};

/// The longest repeat of an ALU instruction.
const MOST_REPEATS: u8 = 3;

/// `run` with `next` as one more repeat, if the encoding allows it.
fn extended(run: &Instr, next: &Instr) -> Option<Instr> {
    let form = run.op.form();
    let repeats = match form {
        Form::Move(..) | Form::Alu(_) | Form::Varying | Form::Three { .. } | Form::Shift => true,
        Form::Special => !run.is("rcp"),
        _ => false,
    };
    let same = repeats && run.op == next.op && run.fields == next.fields && run.srcs.len() == next.srcs.len();
    // `(ei)` on a varying acts after the last repeat.
    let own = Flags::EI.when(form == Form::Varying) | Flags::HELPERS;
    let flags = run.flags.without(Flags::SS | Flags::SY | own) == next.flags.without(own);
    if !same || !flags || run.repeat == MOST_REPEATS || run.nops + next.nops > 0 {
        return None;
    }
    let (dst, next_dst, step) = (run.dst?, next.dst?, u32::from(run.repeat) + 1);
    let written: Units = run.writes().collect();
    let follows = next_dst.value == dst.value + step && next_dst.half == dst.half;
    let one_file = dst.is_gpr() && next_dst.is_gpr() || dst.is_shared() && next_dst.is_shared();
    if !follows || !one_file || next.reads().any(|src| written.touches(src)) {
        return None;
    }
    let mut longer = Instr { repeat: run.repeat + 1, ..run.clone().flagged(next.flags) };
    for (src, later) in longer.srcs.iter_mut().zip(&next.srcs) {
        let kind = |of: &super::Operand| (of.file, of.is_gpr(), of.half, of.neg, of.abs);
        let can_step = match src.file {
            File::Reg | File::Const => src.mask == 1,
            File::Imm => form == Form::Varying,
            _ => return None,
        };
        let steps = can_step && later.value == src.value.wrapping_add(step) && (src.step || run.repeat == 0);
        if kind(src) != kind(later) || !steps && (src.step || later.value != src.value) {
            return None;
        }
        src.step = steps;
    }
    Some(longer)
}

/// Merges what it can in a legal block.
pub fn merge(code: Vec<Instr>) -> Vec<Instr> {
    let mut out: Vec<Instr> = Vec::with_capacity(code.len());
    for instr in code {
        match out.last().and_then(|run| extended(run, &instr)) {
            Some(longer) => *out.last_mut().expect("it was extended") = longer,
            None => out.push(instr),
        }
    }
    out
}
