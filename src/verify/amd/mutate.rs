//! Small damage to a binary, to measure how much verification notices.
//!
//! Every mutant still decodes and stays within the launch state, so only running it can tell it from the original.

use super::Program;
use super::isa::{Body, Control, Field, Instruction, ScalarOp, Source, clause_kind, decode_one};
use crate::launch::amd::{Generation, Launch};
use crate::verify::{Damage, Mutant};

/// `s_nop 0`.
const NOP: [u8; 4] = 0xbf80_0000u32.to_le_bytes();

/// For each instruction, one mutant of each kind that applies to it. A binary that does not decode has none.
pub fn mutants(binary: &[u8], launch: &Launch) -> Vec<Mutant> {
    let Ok(program) = Program::decode(binary, launch) else { return Vec::new() };
    let mut rng = fastrand::Rng::with_seed(binary.len() as u64);
    let mut mutants = Vec::new();
    for (position, instruction) in program.instructions().iter().enumerate() {
        let changes = [
            (Damage::Opcode, program.another_opcode(instruction, &mut rng)),
            (Damage::Register, program.another_register(instruction, &mut rng)),
            (Damage::Negation, program.lost_negation(instruction, &mut rng)),
            (Damage::Wait, dropped_wait(instruction)),
            (Damage::Delay, program.dropped_delay(position)),
        ];
        mutants.extend(changes.into_iter().filter_map(|(damage, change)| {
            let (bytes, what) = change?;
            let description = instruction.error(what).message;
            Some(Mutant { damage, instruction: position, offset: instruction.offset as usize, bytes, description })
        }));
    }
    mutants
}

/// The bytes that replace an instruction, and what they change.
type Change = (Vec<u8>, String);

fn dropped_wait(instruction: &Instruction) -> Option<Change> {
    matches!(instruction.body, Body::Control(Control::Wait(_))).then(|| (NOP.to_vec(), "dropped".into()))
}

/// Whether the opcode itself writes exec.
fn writes_exec(instruction: &Instruction) -> bool {
    match &instruction.body {
        Body::Scalar(scalar) => matches!(scalar.op, ScalarOp::SaveExec(_) | ScalarOp::WriteExec(_)),
        Body::Vector(vector) => vector.writes_exec,
        _ => false,
    }
}

impl Program {
    fn bytes(&self, instruction: &Instruction) -> &[u8] {
        &self.binary[instruction.offset as usize..][..instruction.size as usize]
    }

    /// An instruction with another value in one field, if that is another well-formed instruction of its length.
    fn with_field(&self, instruction: &Instruction, field: Field, value: u32) -> Option<(Vec<u8>, Instruction)> {
        let mut bytes = self.bytes(instruction).to_vec();
        for bit in 0..field.bits {
            let (byte, at) = (&mut bytes[usize::from((field.at + bit) / 8)], (field.at + bit) % 8);
            *byte = *byte & !(1 << at) | (value >> bit & 1).to_le_bytes()[0] << at;
        }
        let interface = &self.launch.interface;
        let changed = decode_one(&bytes, 0, interface.generation, interface.wave_size).ok()?;
        let declared = changed.registers.iter().all(|field| self.check_declared(field.register, field.count).is_ok());
        (declared && changed.size == instruction.size && changed.body != instruction.body).then_some((bytes, changed))
    }

    /// The first of a field's values, in random order, that gives an instruction which `suits`.
    fn search(
        &self,
        instruction: &Instruction,
        field: Field,
        rng: &mut fastrand::Rng,
        suits: impl Fn(&Instruction) -> bool,
    ) -> Option<(Vec<u8>, Instruction)> {
        let mut values: Vec<u32> = (0..1 << field.bits).collect();
        rng.shuffle(&mut values);
        values.into_iter().filter_map(|value| self.with_field(instruction, field, value)).find(|found| suits(&found.1))
    }

    fn another_opcode(&self, instruction: &Instruction, rng: &mut fastrand::Rng) -> Option<Change> {
        if matches!(instruction.body, Body::Control(_) | Body::Export(_)) {
            return None;
        }
        // The legacy and the fused forms of an operation are what a compiler may put in its place.
        let stem = |of: &Instruction| of.name.replace("_legacy", "").replace("fmac", "mac").replace("fma", "mad");
        let suits = |changed: &Instruction| {
            (changed.encoding, &changed.registers) == (instruction.encoding, &instruction.registers)
                && clause_kind(&changed.body) == clause_kind(&instruction.body)
                && writes_exec(changed) == writes_exec(instruction)
                && stem(changed) != stem(instruction)
        };
        let (bytes, changed) = self.search(instruction, instruction.opcode, rng, suits)?;
        Some((bytes, format!("became {}", changed.name)))
    }

    fn another_register(&self, instruction: &Instruction, rng: &mut fastrand::Rng) -> Option<Change> {
        let index = rng.choice(0..instruction.registers.len())?;
        let old = instruction.registers[index];
        // A register that the code never names holds poison, which is too easily noticed to be a fair test.
        let in_use = |register| {
            self.instructions().iter().flat_map(|other| &other.registers).any(|field| field.register == register)
        };
        let suits = |changed: &Instruction| {
            changed.registers.get(index).is_some_and(|new| new.field == old.field && in_use(new.register))
        };
        let (bytes, changed) = self.search(instruction, old.field, rng, suits)?;
        Some((bytes, format!("{} became {}", name(old.register), name(changed.registers[index].register))))
    }

    fn lost_negation(&self, instruction: &Instruction, rng: &mut fastrand::Rng) -> Option<Change> {
        // ACO multiplies with a mixed-precision fma by adding -0, and the sign of that zero is seldom owed.
        let negated_zeros = |of: &Instruction| match &of.body {
            Body::Vector(vector) => {
                vector.sources.iter().filter(|o| o.negate && o.source == Source::Constant(0)).count()
            }
            _ => 0,
        };
        let cleared = instruction
            .negations
            .iter()
            .filter_map(|&at| Some((at, self.with_field(instruction, Field { at, bits: 1 }, 0)?)));
        let cleared: Vec<_> =
            cleared.filter(|(_, (_, changed))| negated_zeros(changed) == negated_zeros(instruction)).collect();
        let (at, (bytes, _)) = rng.choice(cleared)?;
        Some((bytes, format!("lost the negation in bit {at}")))
    }

    /// One wait state fewer. A single one moves behind the instruction that it protects.
    fn dropped_delay(&self, position: usize) -> Option<Change> {
        let [nop, next, ..] = &self.instructions()[position..] else { return None };
        let Body::Control(Control::Nop(count)) = nop.body else { return None };
        // On GFX10.3 all other `s_nop` only align loops.
        let protects = self.launch.interface.generation == Generation::Gfx9 || next.features.contains(&"nsa");
        let pins = |other: &Instruction| match other.body {
            Body::Control(Control::Branch { target, .. }) => other.offset == next.offset || target == next.offset,
            _ => false,
        };
        if nop.name != "s_nop" || next.name == "s_nop" || !protects || self.instructions().iter().any(pins) {
            return None;
        }
        let bytes = match count {
            1 => [self.bytes(next), &NOP].concat(),
            _ => self.with_field(nop, Field { at: 0, bits: 4 }, (count - 2).into())?.0,
        };
        Some((bytes, "lost a wait state".into()))
    }
}

fn name(register: Source) -> String {
    match register {
        Source::Vector(number) => format!("v{number}"),
        Source::Scalar(number) => format!("s{number}"),
        other => format!("{other:?}"),
    }
}
