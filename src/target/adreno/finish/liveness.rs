//! Which registers are read later, and the `(last)` marks that follow from it.

use super::flow::Program;
use super::units::Units;
use crate::target::adreno::isa::{Form, Instr, Operand};

/// Walks a block backward from `live`, calling `visit` with what is live after each instruction, less its results.
/// A predicated write spares some lanes, so it ends no value's life.
pub fn walk_back(code: &[Instr], mut live: Units, mut visit: impl FnMut(usize, &Units)) -> Units {
    let mut predicated = 0u8;
    for (at, instr) in code.iter().enumerate().rev() {
        if instr.op.form() == Form::Flow {
            let opens = || {
                code[..at]
                    .iter()
                    .rev()
                    .find(|other| other.op.name().starts_with("pred"))
                    .is_none_or(|other| other.is("prede"))
            };
            match instr.op.name() {
                "prede" => predicated = 1,
                "predt" | "predf" if opens() => predicated = 0,
                _ => {}
            }
        }
        if predicated == 0 {
            instr.writes().filter(|dst| dst.is_gpr() || dst.is_predicate()).for_each(|dst| live.remove(dst));
        }
        visit(at, &live);
        instr.reads().for_each(|src| live.insert(src));
    }
    live
}

/// What is live at the start of each block.
pub fn live_in(program: &Program) -> Vec<Units> {
    solve(program).0
}

/// What is live at the start of each block, and at its end. Shared registers never die, since no lane owns them.
fn solve(program: &Program) -> (Vec<Units>, Vec<Units>) {
    let count = program.blocks.len();
    let (mut live_in, mut live_out) = (vec![Units::default(); count], vec![Units::default(); count]);
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for block in (0..count).rev() {
            program.successors(block).iter().for_each(|&next| live_out[block] |= live_in[next]);
            let live = walk_back(&program.blocks[block], live_out[block], |_, _| {});
            changed |= std::mem::replace(&mut live_in[block], live) != live;
        }
    }
    (live_in, live_out)
}

/// Marks each source of an ALU instruction that nothing reads again.
pub fn mark_last_uses(program: &mut Program) {
    for (live, code) in solve(program).1.into_iter().zip(&mut program.blocks) {
        let mut marks = Vec::new();
        walk_back(code, live, |at, live| {
            let (instr, mut live) = (&code[at], *live);
            let has_bit = |index: usize| match instr.op.form() {
                Form::Move(..) | Form::Alu(_) | Form::Varying | Form::Special => true,
                Form::Three { .. } | Form::Shift | Form::Dot => index != 1,
                _ => false,
            };
            let reads: Vec<Operand> = if has_bit(0) { instr.reads().collect() } else { Vec::new() };
            for (index, &src) in reads.iter().enumerate() {
                if src.is_gpr() && has_bit(index) && !live.touches(src) {
                    marks.push((at, index));
                }
                live.insert(src);
            }
        });
        marks.into_iter().for_each(|(at, index)| code[at].srcs[index].last = true);
    }
}
