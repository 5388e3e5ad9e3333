//! From a program on physical registers to one that the hardware may run.

pub mod alias;
pub mod flow;
mod hazards;
mod legalize;
mod liveness;
mod markers;
mod polish;
mod repeat;
#[cfg(test)]
mod tests;
mod units;

use super::isa::{File, Flags, Form, Instr, Opcode, Operand, field, reg};
use super::model::Objective;
use crate::launch::adreno::Dispatch;
use flow::Program;
use hazards::Syncs;

/// What finishing needs to know of the shader.
#[derive(Clone, Debug, Default)]
pub struct Surroundings {
    /// How its lanes are grouped.
    pub dispatch: Dispatch,
    /// Whether helper lanes are launched.
    pub has_helpers: bool,
    /// The registers that texture prefetches fill.
    pub prefetched: Vec<Operand>,
    /// What an order of instructions is judged by.
    pub weights: Objective,
    /// How many steps the search for a better order takes for each instruction.
    pub sweeps: u32,
    /// The 16-bit units of the register file that it may use.
    pub units: u16,
    /// Whether it may scatter the vectors of texture instructions.
    pub may_alias: bool,
    /// Whether the outputs must stay in their registers.
    pub pins_outputs: bool,
}

/// A program in its final order.
pub struct Finished {
    /// The instructions, with branch distances in place.
    pub code: Vec<Instr>,
    /// The entries that it needs on the branch stack.
    pub branch_stack: u32,
}

/// Legalizes, marks, packs and lays out a program.
pub fn finish(mut program: Program, surroundings: &Surroundings) -> Finished {
    program.simplify();
    let meeting = program.reconvergence();
    let reads_varyings = program.blocks.iter().flatten().any(|instr| instr.op.form() == Form::Varying);
    if !surroundings.prefetched.is_empty() && !reads_varyings {
        program.blocks[program.main].insert(0, markers::dummy_varying());
    }
    let entry = Syncs::loading(surroundings.prefetched.iter().copied().collect());
    if surroundings.dispatch != Dispatch::Vertex {
        markers::mark_memory(&mut program, &meeting);
    }
    polish::polish(&mut program, surroundings);
    // Polishing may have emptied a block.
    program.simplify();
    let meeting = program.reconvergence();
    markers::mark_last_varying(&mut program);
    follow_lone_const_reader(&mut program);
    legalize::legalize(&mut program, &meeting, &entry);
    if surroundings.has_helpers {
        markers::mark_helpers(&mut program, &meeting);
    }
    program.blocks =
        program.blocks.into_iter().map(|code| repeat::merge(expand_sequences(code, surroundings))).collect();
    liveness::mark_last_uses(&mut program);
    program.blocks = program.blocks.into_iter().map(alias::insert).collect();
    alias::align(&mut program.blocks, program.main);
    for (code, &meets) in program.blocks.iter_mut().zip(&meeting.points) {
        mark_last_index_uses(code);
        if let Some(first) = code.first_mut() {
            first.flags |= Flags::JP.when(meets);
        }
    }
    Finished { code: lay_out(program), branch_stack: meeting.depth }
}

/// If the only arithmetic of the main body reads a const, a move must follow it (Mesa's QCTDD13523866).
fn follow_lone_const_reader(program: &mut Program) {
    let body = &mut program.blocks[program.main..];
    let computes =
        |instr: &&Instr| matches!(instr.op.category(), 2 | 3) && !instr.dst.is_some_and(|dst| dst.is(reg::NONE));
    // Repeats count as one, and these merge no less than they will in the end.
    let arithmetic = repeat::merge(body.iter().flatten().filter(computes).cloned().collect());
    if let [only] = &arithmetic[..]
        && only.reads().any(|src| matches!(src.file, File::Const | File::RelativeConst))
        && let Some(last) = body.iter_mut().rfind(|code| code.last().is_some_and(|instr| instr.is("end")))
    {
        last.insert(last.len() - 1, Instr::mov(Operand::full(0), Operand::full(0)));
    }
}

/// Spells out the instructions that the hardware takes in several steps, with no wait between that is not its own.
fn expand_sequences(code: Vec<Instr>, surroundings: &Surroundings) -> Vec<Instr> {
    let mut out = Vec::with_capacity(code.len());
    for instr in code {
        if instr.op.name().ends_with("pp.1") {
            let second = Instr { flags: Flags::NONE, ..instr.clone() }.with(field::TEX_PROJECT, 1);
            out.extend([instr, second]);
        } else if instr.is("samgq") && surroundings.dispatch == Dispatch::Vertex {
            // Without quads, a sample with gradients takes one instruction for each lane of four.
            let flags = [instr.flags, Flags::NONE, Flags::SY, Flags::SY];
            let step = |(lane, flags)| Instr { op: Opcode::named(&format!("samgp{lane}")), flags, ..instr.clone() };
            out.extend(flags.into_iter().enumerate().map(step));
        } else {
            out.push(instr);
        }
    }
    out
}

/// Adds `(ul)` to the last instruction that reads each value of `a0.x`, which never outlives its block.
fn mark_last_index_uses(code: &mut [Instr]) {
    let mut read_later = false;
    for instr in code.iter_mut().rev() {
        read_later &= !instr.dst.is_some_and(|dst| dst.is(reg::A0));
        if instr.srcs.iter().chain(&instr.dst).any(|of| matches!(of.file, File::RelativeConst | File::RelativeReg)) {
            instr.flags |= Flags::UL.when(!std::mem::replace(&mut read_later, true));
        }
    }
}

fn lay_out(program: Program) -> Vec<Instr> {
    let starts: Vec<i32> =
        program.blocks.iter().scan(0, |next, code| Some(std::mem::replace(next, *next + code.len() as i32))).collect();
    let mut code: Vec<Instr> = program.blocks.into_iter().flatten().collect();
    for (address, branch) in code.iter_mut().enumerate().filter(|(_, instr)| instr.is_branch()) {
        branch.target = starts[branch.target as usize] - address as i32;
    }
    code
}
