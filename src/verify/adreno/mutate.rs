//! Small changes to a binary, for testing that verification notices wrong code.
//!
//! A change is left out only if the encoding shows that it means nothing, such as one to a descriptor prefetch.
//! The checks are never asked, so a sync flag that was not needed gives a mutant that survives.

use super::decode::{self, Word};
use super::instruction::{Instruction, Place, Unit};
use crate::launch::adreno::Launch;
use crate::verify::{Damage, Mutant};

/// Opcodes that take the same operands and mean something else.
type Pairs = &'static [(u32, u32)];

#[rustfmt::skip]
const BINARY: Pairs = &[
    (0, 3), (1, 2), (4, 6), (9, 10), (11, 9), (13, 11), (16, 18), (17, 19), (22, 24), (23, 25), (26, 52),
    (28, 29), (31, 29), (30, 51), (48, 16), (49, 17), (50, 16), (53, 30), (54, 55), (56, 54), (61, 30),
];
const TERNARY: Pairs = &[(7, 9), (6, 8), (3, 15), (5, 15), (14, 8)];
const ALTERNATE: Pairs = &[(8, 10), (9, 11), (12, 10)];
const SPECIAL: Pairs = &[(0, 6), (1, 6), (2, 3), (4, 5), (9, 10), (11, 10)];
const TEXTURE: Pairs = &[(14, 15), (16, 17), (18, 19), (3, 16), (5, 4)];

/// The mutants of a binary, in the order of its instructions. There are none if it does not decode.
pub fn mutants(bytes: &[u8], launch: &Launch) -> Vec<Mutant> {
    let end = launch.constant_data_offset.map_or(bytes.len(), |offset| bytes.len().min(offset as usize));
    let code = decode::program(&bytes[..end]).unwrap_or_default();
    let mut mutants = Vec::new();
    for (index, (word, instruction)) in decode::words(bytes).zip(&code).enumerate() {
        let is_dummy = instruction.destinations().next().is_some()
            && instruction.destinations().all(|destination| destination.place == Place::Nowhere);
        let mut changes = timing(word, instruction);
        if !is_dummy {
            changes.extend(opcode(word).map(|flip| (Damage::Opcode, flip, "another opcode")));
            changes
                .extend(registers(word, instruction).into_iter().map(|(low, what)| (Damage::Register, 1 << low, what)));
            let negations = negations(word, instruction).into_iter().filter(|&bit| word.bit(bit));
            changes.extend(negations.map(|bit| (Damage::Negation, 1 << bit, "a lost negation")));
        }
        mutants.extend(changes.into_iter().map(|(damage, flip, what)| Mutant {
            damage,
            instruction: index,
            offset: 8 * index,
            bytes: (word.0 ^ flip).to_le_bytes().to_vec(),
            description: format!("`{}` with {what} ({:016x} to {:016x})", instruction.name, word.0, word.0 ^ flip),
        }));
    }
    mutants
}

/// The bits to flip to drop a sync flag or one idle cycle.
fn timing(word: Word, instruction: &Instruction) -> Vec<(Damage, u64, &'static str)> {
    let flags = [(instruction.ss, 44, "no (ss)"), (instruction.sy, 60, "no (sy)")];
    let mut changes: Vec<_> =
        flags.iter().filter(|flag| flag.0).map(|&(_, bit, what)| (Damage::Wait, 1 << bit, what)).collect();
    if instruction.nops > 0 {
        let changed = u64::from(instruction.nops ^ (instruction.nops - 1));
        let flip = match word.category() {
            0 => changed << 40,
            2 => (changed & 1) << 43 | changed >> 1 << 51,
            _ => (changed & 1) << 43 | changed >> 1 << 15,
        };
        changes.push((Damage::Delay, flip, "one idle cycle less"));
    }
    changes
}

/// The bits to flip for an opcode with another meaning.
fn opcode(word: Word) -> Option<u64> {
    let (low, pairs) = match word.category() {
        2 => (53, BINARY),
        3 => (55, if word.bit(13) { ALTERNATE } else { TERNARY }),
        4 => (53, SPECIAL),
        5 => (54, TEXTURE),
        _ => return None,
    };
    let own = word.field(low, 58);
    if word.category() == 2 && matches!(own, 5 | 20 | 21) {
        let opposite = [3, 2, 1, 0, 5, 4].get(word.field(48, 50) as usize)?;
        return Some(u64::from(opposite ^ word.field(48, 50)) << 48);
    }
    pairs.iter().find(|&&(a, b)| own == a || own == b).map(|(a, b)| u64::from(a ^ b) << low)
}

/// The lowest bit of each field that names a register or a const.
fn registers(word: Word, instruction: &Instruction) -> Vec<(u32, &'static str)> {
    let sources: &[u32] = match (word.category(), instruction.name) {
        (1 | 4, _) => &[0],
        (2, _) => &[0, 16],
        (3, _) => &[0, 47, 16],
        _ => &[],
    };
    let step = &instruction.steps[0];
    let named = sources.iter().zip(&step.sources).filter(|(_, source)| !source.is_immediate());
    let mut fields: Vec<_> = named.map(|(&low, _)| (low, "another source")).collect();
    match instruction.name {
        "getbuf" | "getinfo" | "dsxpp.1" | "dsypp.1" => {}
        "stc" | "stg" | "stg.a" | "stl" | "stp" => fields.push((1, "other data")),
        "stib.b" => fields.extend([(32, "other data"), (24, "another address")]),
        "ldib.b" => fields.push((24, "another address")),
        "ldg" | "ldg.a" | "ldl" | "ldp" => fields.push((14, "another address")),
        "br" | "brao" | "braa" | "kill" => fields.push((53, "another predicate")),
        _ if instruction.unit == Unit::Texture => fields.push((1, "another source")),
        _ => {}
    }
    fields.extend(step.destinations.first().map(|_| (32, "another destination")));
    fields
}

/// The bits that negate a source.
fn negations(word: Word, instruction: &Instruction) -> Vec<u32> {
    let bits: &[u32] = match word.category() {
        0 => &[52, 45],
        2 | 4 => &[14, 30],
        3 => &[14, 30, 31],
        _ => &[],
    };
    bits.iter().zip(&instruction.steps[0].sources).filter(|(_, source)| source.negate).map(|(&bit, _)| bit).collect()
}
