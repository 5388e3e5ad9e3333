//! The instruction loop, with divergence, predication and the preamble.
//!
//! Lanes that part at a branch are parked at the later address, and the wave goes on at the earliest. The hardware
//! wakes parked lanes only at an instruction with `(jp)`, and has room for as many sets as the launch state says.

use super::instruction::{Condition, Instruction, Op, Operand, Place, release};
use super::lanes::{Mask, lanes};
use super::registers::Registers;
use super::rules;
use super::wave::{Machine, Sync, Wave};
use crate::launch::adreno::MAX_BRANCH_STACK;
use crate::verify::{Cell, Fault, FaultKind, STEP_BUDGET};

/// Lanes in a cluster of `getlast`.
const CLUSTER: u32 = 8;

/// Why a wave stopped.
#[derive(Clone, Copy, PartialEq)]
pub enum Stop {
    /// It is done.
    End,
    /// It waits for the other waves.
    Barrier,
}

impl Wave {
    /// Runs until the end or a barrier.
    pub fn run(&mut self, machine: &mut Machine) -> Result<Stop, Fault> {
        let program = machine.program;
        if self.helpers_ended {
            self.retire(self.helpers);
        }
        loop {
            if self.running == 0 {
                let Some((&first, _)) = self.parked.first_key_value() else { return Ok(Stop::End) };
                self.pc = first;
            }
            let instruction = &program.code[self.pc];
            if instruction.jp {
                self.running |= self.parked.remove(&self.pc).unwrap_or(0);
            }
            self.steps += 1;
            if self.steps > STEP_BUDGET {
                return Err(self.fault(machine, FaultKind::Budget, "the wave does not end"));
            }
            machine.outcome.ran[self.pc] |= self.active() != 0 || matches!(instruction.op, Op::Predicate(_));
            if !machine.arriving.is_empty() {
                self.await_consts(machine, instruction)?;
            }
            match instruction.op {
                Op::Branch { condition, target } => {
                    self.branch(machine, instruction, condition, target)?;
                    continue;
                }
                Op::End if self.parked.is_empty() => {
                    self.finish(machine);
                    return Ok(Stop::End);
                }
                Op::End => return Err(self.fault(machine, FaultKind::Illegal, "lanes are still parked")),
                Op::Barrier => {
                    self.pc += 1;
                    return Ok(Stop::Barrier);
                }
                Op::Kill => {
                    let killed = self.holds(machine, instruction.steps[0].sources[0])?;
                    machine.outcome.killed.extend(lanes(killed).map(|lane| self.invocation(lane)));
                    self.helpers |= killed;
                }
                Op::Predicate(None) => self.enabled = Mask::MAX,
                Op::Predicate(Some(wanted)) => {
                    let source = Operand { negate: !wanted, ..instruction.steps[0].sources[0] };
                    self.enabled = self.holds(machine, source)?;
                }
                Op::PreambleEnd => self.end_preamble(machine),
                Op::Nop => self.helpers_ended |= instruction.releases & release::HELPERS != 0,
                _ if self.active() == 0 => {
                    // Whether the scalar ALU runs for no lane is not known.
                    let shared = instruction.destinations().filter(|destination| destination.is_shared());
                    shared.for_each(|destination| self.registers.poison(destination, 0));
                }
                _ => {
                    self.execute(machine, instruction)?;
                    self.expire(instruction);
                }
            }
            if self.helpers_ended {
                self.retire(self.helpers);
            }
            self.pc += 1;
        }
    }

    /// An instruction that leaves control alone, when some lane is active.
    fn execute(&mut self, machine: &mut Machine, instruction: &Instruction) -> Result<(), Fault> {
        let step = &instruction.steps[0];
        match instruction.op {
            Op::Convert { .. } | Op::Arithmetic { .. } => self.arithmetic(machine, instruction)?,
            Op::Broadcast { .. } => self.broadcast(machine, instruction),
            Op::ActiveMask => {
                for (index, destination) in instruction.destinations().enumerate() {
                    self.registers.write(destination, 0, Cell::new((self.active() >> (32 * index)) as u32));
                }
            }
            Op::Varying => self.varying(machine, instruction),
            Op::Derivative { vertical, fine } => self.derivative(machine, instruction, vertical, fine),
            Op::Texture(texture) => self.texture(machine, step, texture)?,
            Op::SamplePosition => self.sample_position(machine, step),
            Op::Shuffle(shuffle) => self.shuffle(machine, instruction, shuffle),
            Op::Memory(access) => self.access(machine, step, access)?,
            Op::ResourceSize(binding) => self.resource_size(machine, step, binding),
            Op::LaneIndex => self.produce(machine, step, |_, _, lane, results| results[0] = Cell::new(lane as u32)),
            Op::StoreConsts(offset) => self.store_consts(machine, step, offset)?,
            Op::PushToConsts { first, from, count } => self.push_to_consts(machine, first, from, count)?,
            Op::AliasOutput(component) => drop(machine.aliases.insert(component, step.sources[0])),
            _ => {}
        }
        Ok(())
    }

    /// Stops helpers for good.
    fn retire(&mut self, helpers: Mask) {
        if helpers & !self.retired != 0 {
            self.retired |= helpers;
            self.running &= !helpers;
            self.parked.retain(|_, parked| {
                *parked &= !helpers;
                *parked != 0
            });
        }
    }

    /// The running lanes in which a predicate holds. A helper in which it is undefined stops.
    fn holds(&mut self, machine: &Machine, predicate: Operand) -> Result<Mask, Fault> {
        let (mut set, mut undefined) = (0, 0);
        for lane in lanes(self.running) {
            let cell = self.registers.read(predicate, lane);
            set |= Mask::from((cell.bits() != 0) != predicate.negate) << lane;
            undefined |= Mask::from(cell.is_poison()) << lane;
        }
        if undefined & !self.helpers != 0 {
            return Err(self.fault(machine, FaultKind::Undefined, format!("{predicate} holds poison")));
        }
        self.retire(undefined);
        Ok(set & self.running)
    }

    fn branch(
        &mut self,
        machine: &mut Machine,
        instruction: &Instruction,
        condition: Condition,
        target: usize,
    ) -> Result<(), Fault> {
        let sources = &instruction.steps[0].sources;
        let taken = match condition {
            Condition::Always => Mask::MAX,
            Condition::Every | Condition::Some => self.combine(machine, sources, condition == Condition::Some)?,
            Condition::AnyLane | Condition::AllLanes => {
                let set = self.holds(machine, sources[0])?;
                let is_taken = if condition == Condition::AnyLane { set != 0 } else { set == self.running };
                if is_taken { Mask::MAX } else { 0 }
            }
            Condition::NotFirst => self.running & (self.running - 1),
            Condition::NotLast => {
                let cluster =
                    self.running & ((1 << CLUSTER) - 1) << (self.running.trailing_zeros() / CLUSTER * CLUSTER);
                cluster & !(1 << cluster.ilog2())
            }
            Condition::PreambleDone if machine.preamble_started => Mask::MAX,
            Condition::PreambleDone => {
                machine.preamble_started = true;
                if machine.program.launch.early_preamble {
                    let blank = Registers::new(0, self.registers.width());
                    self.saved = Some(std::mem::replace(&mut self.registers, blank));
                }
                0
            }
        };
        let mut ways = [(self.pc + 1, self.running & !taken), (target, self.running & taken)];
        ways.sort_unstable();
        let launch = &machine.program.launch;
        let mut next = None;
        for (address, mask) in ways.into_iter().filter(|&(_, mask)| mask != 0) {
            let passes_parked = self.parked.first_key_value().is_some_and(|(&first, _)| first < address);
            match &mut next {
                Some((first, lanes)) if *first == address => *lanes |= mask,
                None if !passes_parked => next = Some((address, mask)),
                _ if !machine.program.code[address].jp => {
                    let why = format!("it parks lanes at instruction {address}, which has no (jp)");
                    return Err(self.fault(machine, FaultKind::Illegal, why));
                }
                _ => *self.parked.entry(address).or_default() |= mask,
            }
        }
        if self.parked.len() as u32 > launch.branch_stack.min(MAX_BRANCH_STACK).next_multiple_of(2) {
            return Err(self.fault(machine, FaultKind::Illegal, "the branch stack overflows"));
        }
        (self.pc, self.running) = next.unwrap_or((self.pc, 0));
        Ok(())
    }

    /// Where any or all of the predicates hold. One that decides the result hides poison in the other.
    fn combine(&mut self, machine: &Machine, sources: &[Operand], any: bool) -> Result<Mask, Fault> {
        let decides = |source: &Operand, lane| {
            let cell = self.registers.read(*source, lane);
            !cell.is_poison() && ((cell.bits() != 0) != source.negate) == any
        };
        let decided = lanes(self.running).filter(|&lane| sources.iter().any(|source| decides(source, lane)));
        let decided = decided.fold(0, |mask: Mask, lane| mask | 1 << lane);
        self.running &= !decided;
        let checked = sources.iter().try_for_each(|&source| self.holds(machine, source).map(drop));
        self.running |= decided;
        checked.map(|()| if any { decided } else { !decided })
    }

    /// Other waves skip the preamble, so nothing that it leaves in registers can be relied on.
    fn end_preamble(&mut self, machine: &Machine) {
        let code = &machine.program.code;
        match self.saved.take() {
            Some(saved) => self.registers = saved,
            None => {
                let written = code[rules::preamble(code)].iter().flat_map(Instruction::destinations);
                written.for_each(|destination| self.registers.poison(destination, Mask::MAX));
            }
        }
    }

    /// Applies an instruction's sync flags to the const file, and checks its reads of it.
    fn await_consts(&self, machine: &mut Machine, instruction: &Instruction) -> Result<(), Fault> {
        machine.arriving.retain(|_, sync| !if *sync == Sync::Short { instruction.ss } else { instruction.sy });
        let lane = self.running.trailing_zeros() as usize;
        for source in instruction.sources().filter_map(|source| self.resolve(source, lane)) {
            if let Place::Const(index) = source.place
                && let Some(&sync) = machine.arriving.get(&index)
            {
                let flag = if sync == Sync::Short { "(ss)" } else { "(sy)" };
                return Err(self.fault(machine, FaultKind::Hazard, format!("{source} is read before {flag}")));
            }
        }
        Ok(())
    }
}
