//! Either emulator, behind one face.

use super::{Fault, Mutant, Outcome, Precision, World, adreno, amd};
use crate::launch::Launch;

/// A decoded binary.
pub(super) enum Machine {
    Amd(amd::Program),
    Adreno(adreno::Program),
}

impl Machine {
    pub fn decode(binary: &[u8], launch: &Launch) -> Result<Machine, Fault> {
        match launch {
            Launch::Amd(launch) => amd::Program::decode(binary, launch).map(Machine::Amd),
            Launch::Adreno(launch) => adreno::Program::decode(binary, launch).map(Machine::Adreno),
        }
    }

    pub fn check_errata(&self) -> Result<(), Fault> {
        match self {
            Machine::Amd(_) => Ok(()),
            Machine::Adreno(program) => program.check_errata(),
        }
    }

    pub fn mutants(binary: &[u8], launch: &Launch) -> Vec<Mutant> {
        match launch {
            Launch::Amd(launch) => amd::mutants(binary, launch),
            Launch::Adreno(launch) => adreno::mutants(binary, launch),
        }
    }

    pub fn run(&self, world: &World, precision: Precision) -> Result<Outcome, Fault> {
        match self {
            Machine::Amd(program) => program.run(world, precision),
            Machine::Adreno(program) => program.run(world, precision),
        }
    }
}
