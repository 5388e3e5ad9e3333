//! The state of a run: what its waves have in common, each wave's own, and how operands are read and written.

use std::collections::BTreeMap;

use super::hazards::Found;
use super::instruction::{Instruction, Operand, Place, Step};
use super::lanes::{Mask, lanes};
use super::registers::{Registers, components};
use super::{Program, fault_at, rules};
use crate::launch::adreno::InputKind;
use crate::verify::{Barycentric, Cell, Fault, FaultKind, Outcome, Output, Precision, System, World};

/// The most destinations that one step has.
const MAX_RESULTS: usize = 4;

/// The flag that a write to the const file waits for.
#[derive(Clone, Copy, PartialEq)]
pub enum Sync {
    /// `(ss)`.
    Short,
    /// `(sy)`.
    Long,
}

/// What all the waves of a run have in common.
pub struct Machine<'a> {
    /// The program.
    pub program: &'a Program,
    /// The inputs.
    pub world: &'a World,
    /// How floats are rounded.
    pub precision: Precision,
    /// The results so far.
    pub outcome: Outcome,
    /// The const file.
    pub consts: Vec<Cell>,
    /// Consts whose writes have not been waited for. Only a run knows where `a1.x` sends them.
    pub arriving: BTreeMap<u32, Sync>,
    /// The source of each component of the render targets that `alias.rt` has named.
    pub aliases: BTreeMap<u32, Operand>,
    /// Whether a wave has started the preamble.
    pub preamble_started: bool,
    /// Registers that only this run could name.
    pub found: Found,
    /// Room for the sources and the result of an arithmetic step.
    pub scratch: Vec<Cell>,
}

impl<'a> Machine<'a> {
    /// The state before any wave runs.
    pub fn new(program: &'a Program, world: &'a World, precision: Precision) -> Self {
        let mut consts = vec![Cell::POISON; 4 * program.launch.const_length as usize];
        if let Some(range) = &program.launch.interface.driver_params {
            let values =
                [System::DrawId, System::BaseVertex, System::BaseInstance].map(|value| world.system(value, 0, 0));
            consts
                .iter_mut()
                .skip(4 * range.start as usize)
                .zip(values)
                .for_each(|(cell, value)| *cell = Cell::new(value));
        }
        Machine {
            program,
            world,
            precision,
            outcome: Outcome { ran: vec![false; program.code.len()], ..Outcome::default() },
            consts,
            arriving: BTreeMap::new(),
            aliases: BTreeMap::new(),
            preamble_started: false,
            found: Found::new(),
            scratch: Vec::new(),
        }
    }

    /// A const. A half const is the low half of its dword: a float operation converts the dword itself.
    fn constant(&self, index: u32, half: bool) -> Cell {
        let cell = self.consts.get(index as usize).copied().unwrap_or(Cell::POISON);
        if half { cell.half(0) } else { cell }
    }
}

/// One wave.
pub struct Wave {
    /// The invocation of lane 0.
    pub base: u32,
    /// The next instruction.
    pub pc: usize,
    /// The registers.
    pub registers: Registers,
    /// The lanes that are at `pc`.
    pub running: Mask,
    /// The lanes that predication lets through.
    pub enabled: Mask,
    /// Lanes that wait for the wave to reach an instruction.
    pub parked: BTreeMap<usize, Mask>,
    /// Lanes with no effects: launched as helpers, or killed.
    pub helpers: Mask,
    /// Helpers that have stopped.
    pub retired: Mask,
    /// Whether `(eq)` has passed.
    pub helpers_ended: bool,
    /// The registers as they were before an early preamble.
    pub saved: Option<Registers>,
    /// Instructions run so far.
    pub steps: u64,
}

impl Wave {
    /// A wave with its inputs and prefetches in place.
    pub fn launch(machine: &Machine, index: u32) -> Wave {
        let (world, launch) = (machine.world, &machine.program.launch);
        let running = world.launched(index);
        let mut wave = Wave {
            base: index * world.wave_size,
            pc: 0,
            registers: Registers::new(launch.registers, running.count_ones() as usize),
            running,
            enabled: Mask::MAX,
            parked: BTreeMap::new(),
            helpers: running & !world.live(index),
            retired: 0,
            helpers_ended: launch.helpers_end_early,
            saved: None,
            steps: 0,
        };
        for input in &launch.interface.inputs {
            for (component, register) in components(input.register, input.mask) {
                for lane in lanes(running) {
                    let value = input_value(world, input.kind, input.base, component, wave.invocation(lane));
                    wave.registers.write(register, lane, Cell::new(value));
                }
            }
        }
        wave.prefetch(machine);
        wave
    }

    /// A lane's number in the world.
    pub fn invocation(&self, lane: usize) -> u32 {
        self.base + lane as u32
    }

    /// The lanes in which the next instruction has an effect.
    #[inline]
    pub fn active(&self) -> Mask {
        self.running & self.enabled
    }

    /// A fault at the current instruction.
    pub fn fault(&self, machine: &Machine, kind: FaultKind, why: impl std::fmt::Display) -> Fault {
        fault_at(kind, &machine.program.code, self.pc, why)
    }

    /// What a relative operand means in a lane, if `a0.x` is defined and it stays in its file.
    pub fn resolve(&self, operand: Operand, lane: usize) -> Option<Operand> {
        let address = self.registers.read(Operand::address(0), lane);
        let at = |offset: i32| {
            u32::try_from(i32::from(address.bits() as i16) + offset).ok().filter(|_| !address.is_poison())
        };
        let place = match operand.place {
            Place::RelativeConst(offset) => Place::Const(at(offset)?),
            Place::RelativeGeneral(offset) => {
                Place::General(at(offset).filter(|&n| n < super::instruction::FIRST_SHARED)?)
            }
            place => place,
        };
        Some(Operand::at(place, operand.half))
    }

    /// A source's value in one lane, without its modifiers.
    #[inline]
    pub fn read(&self, machine: &Machine, operand: Operand, lane: usize) -> Cell {
        match operand.place {
            Place::Immediate(bits) => Cell::new(bits),
            Place::Const(index) => machine.constant(index, operand.half),
            Place::RelativeConst(_) | Place::RelativeGeneral(_) => {
                self.resolve(operand, lane).map_or(Cell::POISON, |operand| self.read(machine, operand, lane))
            }
            _ => self.registers.read(operand, lane),
        }
    }

    /// Runs a step lane by lane: `compute` fills in results, which start as poison. All lanes read before any writes.
    pub fn produce(
        &mut self,
        machine: &mut Machine,
        step: &Step,
        mut compute: impl FnMut(&Wave, &mut Machine, usize, &mut [Cell; MAX_RESULTS]),
    ) {
        let is_shared = step.destinations.iter().any(|destination| destination.is_shared());
        let results: Vec<_> = lanes(self.active())
            .take(if is_shared { 1 } else { usize::MAX })
            .map(|lane| {
                let mut results = [Cell::POISON; MAX_RESULTS];
                compute(self, machine, lane, &mut results);
                (lane, results)
            })
            .collect();
        for (lane, results) in results {
            step.destinations.iter().zip(results).for_each(|(&to, result)| self.registers.write(to, lane, result));
        }
    }

    /// Poisons what an instruction leaves undefined: sources with `(last)`, and what stopped helpers did not compute.
    pub fn expire(&mut self, instruction: &Instruction) {
        let active = self.active();
        for source in instruction.sources().filter(|source| source.last && source.is_general()) {
            let is_written = |slot: &u32| instruction.destinations().any(|to| to.slots().contains(slot));
            match source.slots().filter(is_written).count() {
                0 => self.registers.poison(source, active),
                written if written < source.slots().len() => {
                    let slot = source.slots().find(|slot| !is_written(slot)).unwrap_or_default();
                    self.registers.poison(Operand::at(Place::General(slot), true), active);
                }
                _ => {}
            }
        }
        if self.retired != 0 {
            for destination in instruction.destinations().filter(|destination| destination.is_general()) {
                self.registers.poison(destination, self.retired);
            }
        }
    }

    /// Records the outputs of the running lanes.
    pub fn finish(&self, machine: &mut Machine) {
        for output in &machine.program.launch.outputs {
            for component in (0..4).filter(|component| output.mask >> component & 1 == 1) {
                let source = match output.aliased >> component & 1 {
                    0 => Operand::component(output.register, component).ok(),
                    _ => rules::render_target(&output.slot)
                        .and_then(|target| machine.aliases.get(&(4 * target + component)).copied()),
                };
                let source = source.filter(|source| source.half == output.register.half).unwrap_or(Operand::NOWHERE);
                let values: Vec<_> =
                    lanes(self.running).map(|lane| (self.invocation(lane), self.read(machine, source, lane))).collect();
                let slot = Output::Slot { location: output.slot.clone(), component, half: output.register.half };
                machine.outcome.write(slot, values);
            }
        }
    }
}

/// An input in the hardware's format.
pub fn input_value(world: &World, kind: InputKind, base: u32, component: u32, invocation: u32) -> u32 {
    let system = |value| world.system(value, component, invocation);
    let barycentric = |which| system(System::Barycentric(which));
    match kind {
        InputKind::Attribute(_) => world.attribute(base, component, invocation),
        InputKind::PerspPixel => barycentric(Barycentric::PerspectivePixel),
        InputKind::PerspSample => barycentric(Barycentric::PerspectiveSample),
        InputKind::PerspCentroid => barycentric(Barycentric::PerspectiveCentroid),
        InputKind::LinearPixel => barycentric(Barycentric::LinearPixel),
        InputKind::LinearCentroid => barycentric(Barycentric::LinearCentroid),
        InputKind::LinearSample => barycentric(Barycentric::LinearSample),
        InputKind::PerspCenterRhw => system(System::CenterRhw),
        InputKind::FragCoord if component < 2 => (f32::from_bits(system(System::FragCoord)) * 16.0) as u32,
        InputKind::FragCoord => system(System::FragCoord),
        InputKind::FrontFace => system(System::FrontFace).wrapping_sub(1),
        InputKind::SampleId => system(System::SampleId),
        InputKind::SampleMaskIn => system(System::SampleMask),
        InputKind::FragShadingRate => system(System::ShadingRate),
        InputKind::PrimitiveId => system(System::PrimitiveId),
        InputKind::ViewIndex => system(System::ViewIndex),
        InputKind::VertexId | InputKind::VertexIdZeroBase => system(System::VertexId),
        InputKind::InstanceId => system(System::InstanceId),
        InputKind::LocalInvocationId => system(System::LocalId),
        InputKind::WorkgroupId => system(System::WorkgroupId),
    }
}
