//! Anneals the order of an allocated program, and the registers of its short-lived values.
//!
//! Only now is the true cost known: the copies that allocation added, the aliases that a choice of registers needs,
//! and the waits before a register is overwritten. The whole main body is one sequence, so an instruction can also
//! leave its block to fill a delay slot in another.

mod anneal;
mod clock;
mod node;
mod registers;
mod sequence;

use super::Surroundings;
use super::flow::Program;

/// Improves the main body of a program that is not yet legal.
pub fn polish(program: &mut Program, surroundings: &Surroundings) {
    if surroundings.sweeps > 0 {
        let sequence = sequence::Sequence::new(program, surroundings);
        anneal::anneal(sequence, surroundings).write(program);
    }
}
