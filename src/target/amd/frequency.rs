//! How often each block of a binary runs, by the guesses that Mesa's statistics make: loops 8, 4, then 2 times by depth,
//! a side of a uniform branch half the time, and a side of a divergent one three times in four.

use std::ops::Range;

use super::isa::{Class, Inst, Operand, Program, op};

/// The guesses for one program.
pub struct Frequencies {
    /// The blocks in an order in which only the edges that repeat a loop go back.
    pub order: Vec<usize>,
    /// For each block, how often a wave runs it.
    pub frequency: Vec<f64>,
}

impl Frequencies {
    /// Follows the branches from the first block.
    pub fn of(program: &Program) -> Self {
        let (count, loops, predecessors) = (program.blocks.len(), program.loops(), program.predecessors());
        let is_entered = |block: usize| block == 0 || !predecessors[block].is_empty();
        // The end of a loop's body may stand before its head, which is then entered by a jump.
        let head = |body: &Range<usize>| {
            let from_outside =
                |&block: &usize| predecessors[block].iter().any(|&from| from < body.start && is_entered(from));
            body.clone().find(from_outside).unwrap_or(body.start)
        };
        let heads: Vec<usize> = loops.iter().map(head).collect();
        let mut order: Vec<usize> = (0..count).collect();
        for (body, head) in loops.iter().zip(&heads).rev() {
            let at = order[body.clone()].iter().position(|block| block == head);
            order[body.clone()].rotate_left(at.unwrap_or(0));
        }
        let mut place = vec![0; count];
        order.iter().enumerate().for_each(|(at, &block)| place[block] = at);

        let left = |from: usize, to: usize| loops.iter().position(|body| body.contains(&from) && !body.contains(&to));
        let is_jump_out = |block: usize| program.successors(block).all(|next| left(block, next).is_some());
        // The share of the waves that reach each block, were no loop to repeat.
        let (mut share, mut exited) = (vec![0.0; count], vec![false; loops.len()]);
        share[0] = 1.0;
        for &block in &order {
            let next: Vec<usize> = program.successors(block).collect();
            let is_rare = |to: usize| {
                left(block, to).is_some() || is_early_exit(program, to) || is_jump_out(to) && left(to, count).is_some()
            };
            let divergent = program.blocks[block].last().is_some_and(|inst| inst.op == op!("s_cbranch_execz"));
            for (side, &to) in next.iter().enumerate().filter(|&(_, &to)| place[to] > place[block]) {
                share[to] += match left(block, to) {
                    Some(at) if std::mem::replace(&mut exited[at], true) => 0.0,
                    Some(at) => share[heads[at]],
                    None if is_early_exit(program, to) => 1.0 - share[to],
                    None if next.len() == 1 || is_rare(next[1 - side]) => share[block],
                    None => share[block] * if divergent { [0.75, 0.25][side] } else { 0.5 },
                };
            }
        }
        let mut depth = vec![0; count];
        for block in loops.iter().cloned().flatten() {
            share[block] *= [8.0, 4.0, 2.0][depth[block].min(2)];
            depth[block] += 1;
        }
        Self { order, frequency: share }
    }
}

/// Whether a block only ends a wave whose lanes are all discarded.
pub fn is_early_exit(program: &Program, block: usize) -> bool {
    let rest = || program.blocks[block..].iter().flatten();
    let is_null_export =
        |inst: &Inst| inst.class() == Class::Export && inst.srcs.iter().all(|&src| src == Operand::Off);
    let ends = |inst: &Inst| inst.op == op!("s_endpgm");
    block + 2 >= program.blocks.len()
        && rest().any(is_null_export)
        && program.blocks[..block].iter().flatten().any(ends)
        && rest().filter(|inst| ends(inst)).count() == 1
}
