//! The hints that release a resource early, under the conditions in which ir3 gives them.
//!
//! `(eolm)`, `(eogm)` and `(eq)` sit on a nop where the last use of local memory, of any memory and of helper lanes
//! is behind on every path. `(ei)` sits on the last read of a varying.

use super::flow::{Program, Reconvergence};
use super::units::Units;
use crate::target::adreno::isa::{Flags, Form, Instr, Operand, field, reg};

/// Whether `(eolm)` must follow `instr`.
pub fn uses_local_memory(instr: &Instr) -> bool {
    matches!(instr.op.form(), Form::Load('l') | Form::Store('l') | Form::Atomic('l'))
}

/// Whether `(eogm)` must follow `instr`.
pub fn uses_memory(instr: &Instr) -> bool {
    matches!(instr.op.category(), 5 | 6)
}

/// The places, as a block and an index, from which on nothing that `uses` accepts can run.
fn ends_of_use(program: &Program, meeting: &Reconvergence, uses: impl Fn(&Instr) -> bool) -> Vec<(usize, usize)> {
    let count = program.blocks.len();
    let last_use: Vec<_> = program.blocks.iter().map(|code| code.iter().rposition(&uses)).collect();
    if last_use.iter().all(Option::is_none) {
        return Vec::new();
    }
    // No marker may stand in the preamble, and none can follow a branch in its own block.
    let by_branch = |block: usize| last_use[block].is_some_and(|at| program.blocks[block][at].is_branch());
    let mut at_exit: Vec<_> = (0..count).map(|block| block < program.main || by_branch(block)).collect();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for block in (0..count).rev() {
            if !at_exit[block] && meeting.physical[block].iter().any(|&next| at_exit[next] || last_use[next].is_some())
            {
                (at_exit[block], changed) = (true, true);
            }
        }
    }
    let entered = |block: usize| (0..count).any(|from| at_exit[from] && meeting.physical[from].contains(&block));
    let place = |block: usize| last_use[block].map(|at| at + 1).or_else(|| entered(block).then_some(0));
    (0..count).filter(|&block| !at_exit[block]).filter_map(|block| Some((block, place(block)?))).collect()
}

/// Whether nothing but the end of the program follows a place in a block.
fn only_end_follows(program: &Program, block: usize, at: usize) -> bool {
    let ends = |code: &[Instr]| matches!(code, [end] if end.is("end"));
    let rest = &program.blocks[block][at..];
    ends(rest) || rest.is_empty() && program.successors(block).iter().all(|&next| ends(&program.blocks[next]))
}

/// The place after the predicated region that holds `at`, or `at` itself outside one.
fn unpredicated(code: &[Instr], at: usize) -> usize {
    let inside = code[..at]
        .iter()
        .rev()
        .find(|instr| instr.op.name().starts_with("pred"))
        .is_some_and(|instr| !instr.is("prede"));
    if inside { at + 1 + code[at..].iter().position(|instr| instr.is("prede")).unwrap_or(0) } else { at }
}

/// Adds `(eolm)` and `(eogm)`. This comes before legalization, so that their nops fill delay slots.
pub fn mark_memory(program: &mut Program, meeting: &Reconvergence) {
    for (flag, uses) in [(Flags::EOLM, uses_local_memory as fn(&Instr) -> bool), (Flags::EOGM, uses_memory)] {
        for (block, at) in ends_of_use(program, meeting, uses) {
            let at = unpredicated(&program.blocks[block], at);
            let idle = at > 0 && only_end_follows(program, block, at);
            match program.blocks[block].get_mut(at) {
                Some(nop) if nop.is("nop") => nop.flags |= flag,
                _ if idle => {}
                _ => program.blocks[block].insert(at, Instr::nop().flagged(flag)),
            }
        }
    }
}

/// The registers that `instr` reads from the other lanes of a quad.
fn quad_sources(instr: &Instr) -> &[Operand] {
    let count = match instr.op.name() {
        "sam" | "samb" | "getlod" if !instr.is_prefetch() => 2 + instr.get(field::TEX_3D) as usize,
        "dsx" | "dsy" | "dsxpp.1" | "dsypp.1" => instr.srcs.len(),
        _ => 0,
    };
    &instr.srcs[..count.min(instr.srcs.len())]
}

/// Flags the last instruction of each block that helper lanes must run. Returns whether an input comes from them.
fn flag_helpers(program: &mut Program) -> bool {
    let count = program.blocks.len();
    let mut wanted = vec![Units::default(); count];
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for block in (program.main..count).rev() {
            let mut live = Units::default();
            program.successors(block).iter().for_each(|&next| live |= wanted[next]);
            for instr in program.blocks[block].iter_mut().rev() {
                let votes =
                    matches!(instr.op.form(), Form::Exchange(_) | Form::Mask | Form::Shuffle | Form::Broadcast(_));
                if votes || instr.is("bany") || instr.is("ball") || instr.writes().any(|dst| live.touches(dst)) {
                    instr.flags |= Flags::HELPERS;
                }
                if instr.flags.has(Flags::HELPERS) {
                    live = Units::default();
                    break;
                }
                quad_sources(instr).iter().for_each(|&src| live.insert(src));
            }
            live |= wanted[block];
            changed |= std::mem::replace(&mut wanted[block], live) != live;
        }
    }
    !wanted[program.main].is_empty()
}

/// Adds `(eq)` to a legal program. Helper lanes cost ALU instructions nothing, so it waits for an idle cycle.
pub fn mark_helpers(program: &mut Program, meeting: &Reconvergence) {
    let from_input = flag_helpers(program);
    let mut places = ends_of_use(program, meeting, |instr| instr.flags.has(Flags::HELPERS));
    if places.is_empty() && from_input {
        places.push((program.main, 0));
    }
    for (block, first) in places {
        let first = unpredicated(&program.blocks[block], first);
        let leads_on =
            !program.successors(block).is_empty() && !only_end_follows(program, block, program.blocks[block].len());
        let code = &mut program.blocks[block];
        // An idle cycle that the last user itself carries will do.
        let from = if first > 0 && code[first - 1].nops > 0 { first - 1 } else { first };
        let stop = (from..code.len()).find(|&at| code[at].nops > 0 || !(1..=4).contains(&code[at].op.category()));
        match stop {
            Some(at) if code[at].is("nop") => code[at].flags |= Flags::EQ,
            Some(at) if code[at].nops > 0 => {
                code[at].nops -= 1;
                code.insert(at + 1, Instr::nop().flagged(Flags::EQ));
            }
            Some(at) if code[at].is("end") => {}
            None if !leads_on => {}
            _ => code.insert(first, Instr::nop().flagged(Flags::EQ)),
        }
    }
}

/// An instruction that only releases varying storage.
pub fn dummy_varying() -> Instr {
    Instr::of("bary.f", Operand::full(reg::NONE), &[Operand::imm(0), Operand { mask: 0, ..Operand::full(0) }])
}

/// Adds `(ei)`, if every varying is read before any branch or `kill`. Otherwise the end of the program releases them.
pub fn mark_last_varying(program: &mut Program) {
    let is_varying = |instr: &Instr| instr.op.form() == Form::Varying;
    let (first, rest) = program.blocks[program.main..].split_first_mut().expect("a program has a block");
    let straight = first.iter().position(|instr| instr.op.category() == 0 && !instr.is("nop")).unwrap_or(first.len());
    if !rest.iter().flatten().chain(&first[straight..]).any(is_varying)
        && let Some(last) = first.iter().rposition(is_varying)
    {
        // `flat.b` cannot carry the flag (Mesa's QCTDD10204462).
        match first[last].is("flat.b") {
            true => first.insert(last + 1, dummy_varying().flagged(Flags::EI)),
            false => first[last].flags |= Flags::EI,
        }
    }
}
