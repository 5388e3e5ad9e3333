//! The AMD emulator: GFX9 and GFX10.3 machine code, run in whole waves and workgroups.
//!
//! It decodes bytes with its own tables and shares only float primitives with the compiler. Every instruction takes
//! effect at once, and beside that a wave tracks what the hardware would still have in flight, so that a missing wait
//! is a fault and not a matter of luck.

mod counters;
mod crosslane;
mod export;
mod float;
mod format;
mod hazards;
mod image;
mod integer;
pub mod isa;
mod lds;
mod memory;
mod mutate;
mod port;
mod scalar;
#[cfg(test)]
mod tests;
mod vector;
mod wave;
mod word;

use isa::{Body, Control, ImageOp, Instruction, Source};
pub use mutate::mutants;
use port::Group;
use wave::{Pause, Wave};

use super::{Fault, FaultKind, Outcome, Precision, World};
use crate::launch::amd::{Generation, HardwareStage, Launch, RegisterFile};

/// The most LDS that a workgroup can have.
const LDS_LIMIT: u32 = 64 << 10;

/// A binary that is decoded, and checked against its launch state.
#[derive(Clone, Debug)]
pub struct Program {
    code: isa::Program,
    binary: Vec<u8>,
    launch: Launch,
}

/// The outcome of one step of a wave.
type Step<T = ()> = Result<T, Fault>;

fn illegal(message: impl Into<String>) -> Fault {
    Fault::new(FaultKind::Illegal, message)
}

fn hazard(message: impl Into<String>) -> Fault {
    Fault::new(FaultKind::Hazard, message)
}

fn undefined(message: impl Into<String>) -> Fault {
    Fault::new(FaultKind::Undefined, message)
}

/// Names the instruction in a fault.
fn blame(instruction: &Instruction, fault: Fault) -> Fault {
    Fault::new(fault.kind, instruction.error(fault).message)
}

/// How many SGPRs have no special name.
fn general_sgprs(generation: Generation) -> u8 {
    match generation {
        Generation::Gfx9 => isa::FLAT_SCRATCH,
        Generation::Gfx10_3 => isa::VCC,
    }
}

impl Program {
    /// Decodes a binary, and checks all that does not depend on a run.
    pub fn decode(binary: &[u8], launch: &Launch) -> Result<Program, Fault> {
        check_launch(launch, binary.len())?;
        let interface = &launch.interface;
        let code = isa::decode(&binary[..launch.code_bytes as usize], interface.generation, interface.wave_size);
        let code = code.map_err(|error| illegal(error.message))?;
        let program = Program { code, binary: binary.to_vec(), launch: launch.clone() };
        for instruction in program.instructions() {
            for field in &instruction.registers {
                program.check_declared(field.register, field.count).map_err(|fault| blame(instruction, fault))?;
            }
            program.check_gather(instruction).map_err(|fault| blame(instruction, fault))?;
        }
        Ok(program)
    }

    /// The instructions, in the order of [`Outcome::ran`].
    pub fn instructions(&self) -> &[Instruction] {
        let all = &self.code.instructions;
        let padding = all.iter().rev().take_while(|last| last.body == Body::Control(Control::CodeEnd)).count();
        &all[..all.len() - padding]
    }

    /// Fails if a run of registers goes beyond those that the launch state declares.
    fn check_declared(&self, first: Source, count: u8) -> Step {
        let (letter, first, declared) = match first {
            Source::Vector(first) => ('v', first, self.launch.vgprs + self.launch.shared_vgprs),
            Source::Scalar(first) if first < general_sgprs(self.launch.interface.generation) => {
                ('s', first, self.launch.sgprs)
            }
            _ => return Ok(()),
        };
        let last = u32::from(first) + u32::from(count) - 1;
        if last < declared {
            return Ok(());
        }
        Err(illegal(format!("it uses {letter}{last}, but the launch state declares {declared} such registers")))
    }

    /// GFX9 skips a gather of halves unless it has a register for each, though it packs them in two.
    fn check_gather(&self, instruction: &Instruction) -> Step {
        let Body::Image(image) = &instruction.body else { return Ok(()) };
        let gathers = matches!(image.op, ImageOp::Sample(sample) if sample.gather);
        let overruns = u32::from(image.data) + 4 > self.launch.vgprs;
        if self.launch.interface.generation == Generation::Gfx9 && gathers && image.d16 && overruns {
            return Err(illegal("GFX9 skips it unless the wave has four VGPRs from its destination on"));
        }
        Ok(())
    }

    /// Runs every wave of a world. Waves take turns in order, each until it ends or reaches a barrier.
    pub fn run(&self, world: &World, precision: Precision) -> Result<Outcome, Fault> {
        if world.wave_size != self.launch.interface.wave_size {
            return Err(illegal(format!("the launch state is not for waves of {} lanes", world.wave_size)));
        }
        let launch = |index| Wave::launch(self, world, precision, index);
        self.run_waves(&mut (0..world.waves()).map(launch).collect::<Vec<_>>())
    }

    fn run_waves(&self, waves: &mut [Wave]) -> Step<Outcome> {
        let mut group = Group::default();
        group.outcome.ran = vec![false; self.instructions().len()];
        let mut running: Vec<&mut Wave> = waves.iter_mut().collect();
        while !running.is_empty() {
            let mut waiting = Vec::new();
            for wave in running {
                if wave.run(&mut group)? == Pause::Barrier {
                    waiting.push(wave);
                }
            }
            group.pass_barrier(&waiting);
            running = waiting;
        }
        Ok(group.outcome)
    }
}

/// Checks that the launch state is one that hardware can have, and fits a binary of this length.
fn check_launch(launch: &Launch, length: usize) -> Step {
    let interface = &launch.interface;
    let gfx9 = interface.generation == Generation::Gfx9;
    let data = launch.constant_data_offset.map_or(length, |offset| offset as usize);
    let can_share = !gfx9 && interface.wave_size == 64 && (launch.vgprs | launch.shared_vgprs).is_multiple_of(8);
    let checks = [
        (interface.wave_size == 64 || interface.wave_size == 32 && !gfx9, "has a wave size that the GPU lacks"),
        (!(gfx9 && interface.stage == HardwareStage::Ngg), "asks for NGG on GFX9"),
        (launch.vgprs.saturating_add(launch.shared_vgprs) <= 256, "declares more than 256 VGPRs"),
        (launch.shared_vgprs == 0 || can_share, "declares shared VGPRs that the hardware cannot give"),
        (launch.sgprs <= general_sgprs(interface.generation).into(), "declares more SGPRs than there are"),
        (interface.registers(RegisterFile::Vector) <= launch.vgprs, "declares too few VGPRs for the arguments"),
        (interface.registers(RegisterFile::Scalar) <= launch.sgprs, "declares too few SGPRs for the arguments"),
        (launch.lds_bytes <= LDS_LIMIT, "declares more than 64 KiB of LDS"),
        (launch.code_bytes as usize <= data && data <= length, "does not fit the binary's length"),
        (data.is_multiple_of(4), "has misaligned constant data"),
    ];
    checks.iter().find(|check| !check.0).map_or(Ok(()), |check| Err(illegal(format!("the launch state {}", check.1))))
}
