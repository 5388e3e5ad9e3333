//! Hints to the memory and instruction caches: clauses, loop alignment and the prefetch mode.

use super::isa::{Chip, Class, Format, Inst, Mod, Program, op};

/// The most instructions in a clause.
const CLAUSE_LIMIT: usize = 63;
/// Words in a line of the instruction cache.
const LINE: usize = 16;

/// Whether two memory instructions probably touch the same cache lines, and so belong in one clause.
pub fn related(a: &Inst, b: &Inst, chip: Chip) -> bool {
    let format = |inst: &Inst| {
        inst.op.format(chip.generation).map(|format| if format == Format::Mtbuf { Format::Mubuf } else { format })
    };
    if format(a) != format(b) || a.defs.is_empty() != b.defs.is_empty() || a.srcs.is_empty() || b.srcs.is_empty() {
        return false;
    }
    let is_pointer = |inst: &Inst| inst.srcs[0].reg().is_some_and(|base| base.size == 2);
    match format(a) {
        Some(Format::Global | Format::Scratch) => true,
        Some(Format::Smem) => a.srcs[0] == b.srcs[0] || is_pointer(a) && is_pointer(b),
        Some(Format::Mimg) => a.srcs[0] == b.srcs[0],
        Some(Format::Mubuf) => a.srcs[1] == b.srcs[1],
        _ => false,
    }
}

/// Puts `s_clause` before each run of related loads that has at least the given length: one for scalar loads, and one for
/// vector loads.
pub fn form_clauses(program: &mut Program, shortest_scalar: usize, shortest_vector: usize) {
    let chip = program.chip;
    if !chip.is_gfx10() {
        return;
    }
    for block in &mut program.blocks {
        let mut result = Vec::with_capacity(block.len());
        for run in
            block.chunk_by(|a, b| !a.defs.is_empty() && related(a, b, chip)).flat_map(|run| run.chunks(CLAUSE_LIMIT))
        {
            if run.len() >= if run[0].class() == Class::Smem { shortest_scalar } else { shortest_vector }.max(2) {
                result.push(Inst::immediate(op!("s_clause"), run.len() as u32 - 1));
            }
            result.extend_from_slice(run);
        }
        *block = result;
    }
}

/// Aligns each innermost loop where that saves it a cache line cheaply. GFX10.3 can keep a loop of two or three lines in its
/// instruction buffer, if told to prefetch less.
pub fn align_loops(program: &mut Program) {
    if !program.chip.is_gfx10() {
        return;
    }
    let mut done = 0;
    loop {
        let loops = program.loops();
        let innermost = |at: &usize| loops.get(at + 1).is_none_or(|next| next.start >= loops[*at].end);
        let Some(mut body) = (0..loops.len()).filter(innermost).nth(done).map(|at| loops[at].clone()) else { return };
        done += 1;
        let offsets = program.offsets();
        let words = offsets[body.end] - offsets[body.start];
        let lines = words.div_ceil(LINE);
        let mut exits: Vec<usize> =
            body.clone().flat_map(|block| program.successors(block)).filter(|next| !body.contains(next)).collect();
        exits.dedup();
        let mut entry = vec![];
        if let (2 | 3, &[exit]) = (lines, &exits[..]) {
            entry.push(Inst::immediate(op!("s_inst_prefetch"), if lines == 3 { 1 } else { 2 }));
            if program.blocks[exit].first().is_none_or(|first| first.op != op!("s_endpgm")) {
                program.blocks[exit].insert(0, Inst::immediate(op!("s_inst_prefetch"), 3));
            }
        }
        // A loop that is entered by a jump takes its hint before that, and its padding never runs.
        if let Some(before) = program.blocks[..body.start].last_mut()
            && before.last().is_some_and(|last| {
                last.op == op!("s_branch") && last.target().is_some_and(|head| body.contains(&head))
            })
        {
            before.splice(before.len() - 1..before.len() - 1, entry.drain(..));
        }
        let start = (program.offsets()[body.start] + entry.len()) % LINE;
        if (start + words).div_ceil(LINE) > lines && (lines <= 3 || start > LINE / 2) {
            entry.extend(std::iter::repeat_n(Inst::immediate(op!("s_nop"), 0), LINE - start));
        }
        // The new block takes the header's number, so that only branches from inside the loop pass over it.
        for (index, block) in program.blocks.iter_mut().enumerate() {
            let Some((branch, target)) = block.last_mut().and_then(|last| last.target().map(|target| (last, target)))
            else {
                continue;
            };
            if target > body.start || target == body.start && body.contains(&index) {
                branch.set(Mod::Imm, target as u32 + 1);
            }
        }
        program.blocks.insert(body.next().unwrap_or(0), entry);
    }
}
