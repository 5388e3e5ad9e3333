//! An emulator of the Adreno 750, which runs bytes and knows nothing of the compiler.
//!
//! What does not depend on data is checked once, on every path: the encodings (`decode`), the launch state (`rules`),
//! sync flags and delay slots (`hazards`), and known faults of the hardware (`errata`). A run then only computes, with
//! poison for what hardware leaves undefined.

mod arithmetic;
mod control;
mod decode;
mod errata;
mod forms;
mod hazards;
mod instruction;
mod lanes;
mod memory;
mod mutate;
mod operand;
mod registers;
mod rules;
#[cfg(test)]
mod tests;
mod texture;
mod wave;

use self::control::Stop;
use self::hazards::Rules;
use self::instruction::{Instruction, Op, Operand};
use self::wave::{Machine, Wave};
use super::{Fault, FaultKind, Outcome, Precision, World};
use crate::launch::adreno::{BASE_WAVE_SIZE, BRANCH_STACK_ENTRIES, Launch, MAX_BRANCH_STACK, REGISTER_FILE_VEC4};

pub use forms::forms;
pub use mutate::mutants;

/// The most waves that a core holds.
const MAX_WAVES: u32 = 16;
/// How many waves share one slot's registers at each size.
const WAVE_GRANULARITY: u32 = 2;

/// A binary that has passed the checks that need no input.
#[derive(Clone, Debug)]
pub struct Program {
    code: Vec<Instruction>,
    launch: Launch,
    constant_data: Vec<u8>,
}

impl Program {
    /// Decodes a binary, and checks it against its launch state and for hazards.
    pub fn decode(bytes: &[u8], launch: &Launch) -> Result<Program, Fault> {
        let (text, constant_data) = bytes
            .split_at_checked(launch.constant_data_offset.map_or(bytes.len(), |offset| offset as usize))
            .ok_or_else(|| illegal("the constant data starts after the end of the binary"))?;
        let mut code = decode::program(text)?;
        rules::check_launch(launch).map_err(|why| illegal(format!("launch state: {why}")))?;
        let outputs: Vec<Operand> = launch
            .outputs
            .iter()
            .flat_map(|output| registers::components(output.register, output.mask & !output.aliased))
            .map(|(_, register)| register)
            .collect();
        for instruction in code.iter_mut().filter(|instruction| matches!(instruction.op, Op::End)) {
            instruction.steps[0].sources = outputs.clone();
        }
        rules::check(&code, launch)?;
        hazards::check(&code, launch, &Default::default(), Rules::Captured)?;
        Ok(Program { code, launch: launch.clone(), constant_data: constant_data.to_vec() })
    }

    /// Checks that it avoids the faults of the hardware that Mesa 26.3 knows of. Code from Mesa 26.1 may not.
    pub fn check_errata(&self) -> Result<(), Fault> {
        errata::check(&self.code)?;
        hazards::check(&self.code, &self.launch, &Default::default(), Rules::Latest)
    }

    /// Runs all the waves of a world.
    pub fn run(&self, world: &World, precision: Precision) -> Result<Outcome, Fault> {
        if world.wave_size != self.launch.wave_size {
            return Err(illegal(format!("waves have {} lanes, not {}", self.launch.wave_size, world.wave_size)));
        }
        let mut machine = Machine::new(self, world, precision);
        let mut waves: Vec<Wave> = (0..world.waves()).map(|index| Wave::launch(&machine, index)).collect();
        while !waves.is_empty() {
            let mut waiting = Vec::new();
            for mut wave in waves {
                if wave.run(&mut machine)? == Stop::Barrier {
                    waiting.push(wave);
                }
            }
            if waiting.len() as u32 > self.resident_waves() {
                return Err(illegal("a barrier waits for more waves than fit in a core"));
            }
            waves = waiting;
        }
        if !machine.found.is_empty() {
            hazards::check(&self.code, &self.launch, &machine.found, Rules::Captured)?;
        }
        Ok(machine.outcome)
    }

    /// How many waves a core can hold, by their registers and by their branch stacks.
    fn resident_waves(&self) -> u32 {
        let footprint = self.launch.registers.max(1) * (self.launch.wave_size / BASE_WAVE_SIZE);
        let by_stack = BRANCH_STACK_ENTRIES / self.launch.branch_stack.clamp(1, MAX_BRANCH_STACK).next_multiple_of(2);
        (REGISTER_FILE_VEC4 / footprint * WAVE_GRANULARITY).min(by_stack).min(MAX_WAVES)
    }
}

fn illegal(message: impl Into<String>) -> Fault {
    Fault::new(FaultKind::Illegal, message)
}

fn fault_at(kind: FaultKind, code: &[Instruction], index: usize, why: impl std::fmt::Display) -> Fault {
    Fault::new(kind, format!("instruction {index} (`{}`): {why}", code[index].name))
}
