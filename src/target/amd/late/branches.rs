//! Tidies control flow: threads jumps, drops those that gain nothing, and joins blocks.

use crate::target::amd::isa::{Chip, Class, Inst, Mod, Opcode, Program, Trait, op};

/// The branch with the opposite condition.
pub fn opposite(op: Opcode) -> Option<Opcode> {
    let pairs = [
        [op!("s_cbranch_scc0"), op!("s_cbranch_scc1")],
        [op!("s_cbranch_vccz"), op!("s_cbranch_vccnz")],
        [op!("s_cbranch_execz"), op!("s_cbranch_execnz")],
    ];
    pairs.into_iter().find(|pair| pair.contains(&op)).map(|pair| pair[usize::from(pair[0] == op)])
}

/// Simplifies the branches. One that skips an empty exec goes if running on costs at most `skip_cycles`.
pub fn simplify(program: &mut Program, skip_cycles: u32) {
    loop {
        join(program);
        let mut changed = false;
        for block in (0..program.blocks.len()).rev() {
            changed |= improve(program, block, skip_cycles);
        }
        if !changed {
            return;
        }
    }
}

/// Removes blocks that are empty or cannot be reached, and joins those that nothing jumps between.
fn join(program: &mut Program) {
    let mut reached = vec![false; program.blocks.len()];
    let mut todo = vec![0];
    while let Some(block) = todo.pop() {
        if !std::mem::replace(&mut reached[block], true) {
            todo.extend(program.successors(block));
        }
    }
    let mut is_target = vec![false; reached.len()];
    let live = program.blocks.iter().zip(&reached).filter(|block| *block.1);
    live.filter_map(|(block, _)| block.last()?.target()).for_each(|target| is_target[target] = true);
    let (mut joined, mut numbers): (Vec<Vec<Inst>>, _) = (vec![], vec![]);
    for (at, block) in std::mem::take(&mut program.blocks).into_iter().enumerate() {
        let ends = |last: &Inst| last.target().is_some() || last.op == op!("s_endpgm") || is_target[at];
        if reached[at] && joined.last().is_none_or(|open| open.last().is_some_and(ends)) {
            joined.push(vec![]);
        }
        numbers.push(joined.len() as u32 - 1);
        joined.last_mut().into_iter().filter(|_| reached[at]).for_each(|open| open.extend_from_slice(&block));
    }
    for branch in joined.iter_mut().filter_map(|block| block.last_mut()) {
        branch.target().into_iter().for_each(|target| branch.set(Mod::Imm, numbers[target]));
    }
    program.blocks = joined;
}

fn improve(program: &mut Program, block: usize, skip_cycles: u32) -> bool {
    let (chip, blocks) = (program.chip, &program.blocks);
    let Some((branch, target)) = blocks[block].last().and_then(|last| Some((last.op, last.target()?))) else {
        return false;
    };
    let only = |block: usize| blocks.get(block).filter(|insts| insts.len() == 1).map(|insts| &insts[0]);
    let between = || blocks[(block + 1).min(target)..target].iter().flatten();
    let skips = branch == op!("s_cbranch_execz");
    let onward = only(target).filter(|next| next.op == op!("s_branch") || next.op == branch).and_then(Inst::target);
    let passed =
        only(block + 1).filter(|next| next.op == op!("s_branch") && target == block + 2).and_then(Inst::target);
    let entered = |next: usize| blocks.iter().any(|other| other.last().and_then(Inst::target) == Some(next));
    let known_exec = blocks[block]
        .iter()
        .rfind(|inst| inst.writes_reg(chip, chip.exec()))
        .and_then(|inst| constant_exec(inst, chip));
    let replacement = if skips && known_exec.is_some_and(|lanes| lanes != 0)
        || target > block
            && (between().next().is_none()
                || skips && idle_cycles(between(), target, chip).is_some_and(|cycles| cycles <= skip_cycles))
    {
        None
    } else if let Some(onward) =
        onward.filter(|&onward| onward != target && (onward > target || onward <= block && target > block))
    {
        Some(Inst::immediate(branch, onward as u32))
    } else if let (Some(opposite), Some(far)) = (opposite(branch), passed.filter(|_| !entered(block + 1))) {
        program.blocks[block + 1].clear();
        Some(Inst::immediate(opposite, far as u32))
    } else if skips && known_exec == Some(0) {
        Some(Inst::immediate(op!("s_branch"), target as u32))
    } else if branch == op!("s_branch") && only(target).is_some_and(|next| next.op == op!("s_endpgm")) {
        only(target).cloned()
    } else {
        return false;
    };
    program.blocks[block].pop();
    program.blocks[block].extend(replacement);
    true
}

/// The constant that an instruction moves to exec.
fn constant_exec(inst: &Inst, chip: Chip) -> Option<u32> {
    (inst.op.name().starts_with("s_mov_b") && inst.defs[0] == chip.exec()).then(|| inst.srcs[0].value())?
}

/// The cycles that some instructions take with no lane active, if they are harmless so.
fn idle_cycles<'a>(insts: impl Iterator<Item = &'a Inst>, target: usize, chip: Chip) -> Option<u32> {
    let mut cycles = 0;
    for inst in insts {
        cycles += match inst.class() {
            // This skips the rest.
            Class::Branch if inst.op == op!("s_cbranch_execz") && inst.target() == Some(target) => return Some(cycles),
            Class::Salu if inst.writes_reg(chip, chip.exec()) && !stays_empty(inst, chip) => return None,
            Class::Salu => chip.generation.pick(4, 2),
            _ if inst.op == op!("v_writelane_b32") => return None,
            class if class.is_valu() => {
                chip.generation.pick(4, if inst.op.has(Trait::ScalarResult) || inst.op.has_part("cmp") { 3 } else { 1 })
            }
            _ => return None,
        };
    }
    Some(cycles)
}

/// Whether a write to exec leaves an empty one empty.
fn stays_empty(inst: &Inst, chip: Chip) -> bool {
    let narrows = (inst.op.has_part("and") || inst.op.has_part("andn2")) && inst.srcs[0] == chip.exec().into();
    narrows
        || inst.op.has_part("saveexec") && (inst.op.has_part("and") || inst.op.has_part("andn1"))
        || constant_exec(inst, chip) == Some(0)
}

/// Turns a loop that tests in the middle and jumps at the end into one that is entered by a jump and tests at the end. That
/// takes as many instructions, and each round runs one branch fewer.
pub fn rotate_loops(program: &mut Program) {
    while let Some((body, test)) =
        program.loops().into_iter().find_map(|body| Some((body.clone(), last_test(program, &body)?)))
    {
        let (before, after) = (test + 1 - body.start, body.end - test - 1);
        let number = |block: usize| match block {
            _ if block < body.start => block,
            _ if block <= test => block + 1 + after,
            _ if block < body.end => block + 1 - before,
            _ => block + 1,
        };
        program.blocks[body.end - 1].pop();
        let exit = program.blocks[test].pop().and_then(|exit| opposite(exit.op));
        program.blocks[test].extend(exit.map(|op| Inst::immediate(op, test as u32 + 1)));
        program.blocks[body.clone()].rotate_left(before);
        program.blocks.insert(body.start, vec![Inst::immediate(op!("s_branch"), body.start as u32)]);
        for branch in program.blocks.iter_mut().filter_map(|block| block.last_mut()) {
            branch.target().into_iter().for_each(|target| branch.set(Mod::Imm, number(target) as u32));
        }
    }
}

/// The last block of a loop that ends in a jump back, at which the loop can be cut: it leaves on a condition, and no other
/// branch within the loop crosses it.
fn last_test(program: &Program, body: &std::ops::Range<usize>) -> Option<usize> {
    let branch = |block: usize| program.blocks[block].last().and_then(|last| Some((last.op, last.target()?)));
    let crosses = |cut: usize| {
        let within = |block: usize| {
            branch(block).map(|branch| branch.1).filter(|target| body.contains(target) && block != body.end - 1)
        };
        body.clone().any(|block| within(block).is_some_and(|target| (block <= cut) != (target <= cut)))
    };
    let leaves = |block: usize| branch(block).is_some_and(|(op, target)| target == body.end && opposite(op).is_some());
    let entered_at_start = (0..body.start)
        .all(|block| branch(block).is_none_or(|branch| branch.1 == body.start || !body.contains(&branch.1)));
    let jumps_back = branch(body.end - 1) == Some((op!("s_branch"), body.start));
    (body.start..body.end - 1).rfind(|&block| jumps_back && entered_at_start && leaves(block) && !crosses(block))
}
