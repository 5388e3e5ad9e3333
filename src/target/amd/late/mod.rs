//! Everything after register allocation.

mod branches;
mod cross_lane;
mod liveness;
pub mod physical;
mod scalar;
#[cfg(test)]
mod tests;

use super::isa::Program;
use super::model::Model;
use super::{fetch, hazards, waits};

/// How often the clean-up passes take turns. Each can open chances for the others.
const ROUNDS: usize = 3;

/// Improves a program and makes it safe to run.
pub fn finish(program: &mut Program, model: &Model) {
    let chip = program.chip;
    if model.features.dpp_after_allocation {
        program.blocks.iter_mut().for_each(|block| cross_lane::fold_moves(block, chip));
    }
    for _ in 0..ROUNDS {
        branches::simplify(program, model.late.skip_cycles);
        scalar::improve(program, model.features.cmpx);
    }
    branches::simplify(program, model.late.skip_cycles);
    branches::rotate_loops(program);
    for block in &mut program.blocks {
        cross_lane::end_quads_early(block, chip);
        scalar::pair_moves(block, chip);
        for inst in block.iter_mut().filter(|inst| inst.class().is_valu() || inst.class() == super::isa::Class::Salu) {
            inst.shortest(chip).into_iter().for_each(|shortest| *inst = shortest);
        }
    }
    waits::insert(program, model.late.wait_merge_distance);
    hazards::insert(program);
    fetch::form_clauses(program, model.late.scalar_clause, model.late.vector_clause);
    fetch::align_loops(program);
}
