//! LLVM as the outside check on the decoder.
//!
//! The cases run from recorded encodings, so they need no tool. Where `llvm-mc-22` is installed, the record and the
//! opcode tables are compared with it, and `SHIRR_BLESS=1` rewrites the record.

use std::collections::{BTreeMap, BTreeSet};
use std::process::{Command, Output};
use std::sync::LazyLock;

use super::super::isa::decode_one;
use super::{FILES, cases};
use crate::launch::amd::Generation;

const RECORD: &str = include_str!("../../../../tests/isa/amd/encodings.txt");

pub fn generation(target: &str) -> Generation {
    if target == "vega10" { Generation::Gfx9 } else { Generation::Gfx10_3 }
}

/// The bytes of an instruction. A form that no assembler accepts is written as `.long` and its words.
pub fn recorded(target: &str, instruction: &str) -> Vec<u8> {
    static WORDS: LazyLock<BTreeMap<&str, &str>> =
        LazyLock::new(|| RECORD.lines().filter_map(|line| line.split_once(" ; ")).collect());
    let words = instruction.strip_prefix(".long ").or_else(|| WORDS.get(&*format!("{target} {instruction}")).copied());
    let words = words.unwrap_or_else(|| panic!("`{instruction}` is not recorded for {target}: run with SHIRR_BLESS=1"));
    words.split(' ').flat_map(|word| u32::from_str_radix(word, 16).unwrap().to_le_bytes()).collect()
}

fn llvm_mc(target: &str, action: &str, input: &str) -> Option<Output> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, input).unwrap();
    let cpu = if target == "vega10" { "-mcpu=gfx900" } else { "-mcpu=gfx1030" };
    let wave = if target == "wave32" { "-mattr=+wavefrontsize32" } else { "-mattr=+wavefrontsize64" };
    let output = Command::new("llvm-mc-22").args(["-triple=amdgcn", cpu, wave, action]).arg(file.path()).output();
    output.inspect_err(|_| eprintln!("skipped: llvm-mc-22 is not installed")).ok()
}

#[test]
fn recorded_encodings_are_llvms() {
    let mut record = String::new();
    for target in ["navi21", "vega10", "wave32"] {
        let code = FILES.into_iter().flat_map(cases).filter(|case| case.target == target).flat_map(|case| case.code);
        let lines: Vec<&str> =
            code.filter(|line| !line.starts_with(".long")).collect::<BTreeSet<_>>().into_iter().collect();
        let Some(output) = llvm_mc(target, "-show-encoding", &lines.join("\n")) else { return };
        assert!(output.status.success(), "{target}: {}", String::from_utf8_lossy(&output.stderr));
        let listing = String::from_utf8(output.stdout).unwrap();
        for (line, (_, bytes)) in lines.iter().zip(listing.lines().filter_map(|line| line.split_once("encoding: ["))) {
            let bytes: Vec<&str> = bytes.trim_end_matches(']').split(',').map(|byte| &byte[2..]).collect();
            let words: Vec<String> = bytes.chunks(4).map(|word| word.iter().rev().copied().collect()).collect();
            record += &format!("{target} {line} ; {}\n", words.join(" "));
        }
    }
    if std::env::var_os("SHIRR_BLESS").is_some() {
        return std::fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/isa/amd/encodings.txt"), record).unwrap();
    }
    assert!(record == RECORD, "the record is out of date: run with SHIRR_BLESS=1");
}

/// Tries every opcode of every instruction that the cases hold, with only its used operand fields set.
#[test]
fn opcodes_have_llvms_names() {
    for target in ["navi21", "vega10"] {
        let decode = |bytes: &[u8]| decode_one(bytes, 0, generation(target), 64).ok();
        let code = FILES.into_iter().flat_map(cases).filter(|case| case.target == target).flat_map(|case| case.code);
        let mut variants = BTreeSet::new();
        for bytes in code.map(|line| recorded(target, line)).collect::<BTreeSet<_>>() {
            let Some(model) = decode(&bytes) else { continue };
            let (first, field) = (u32::from_le_bytes(*bytes.first_chunk().unwrap()), model.opcode);
            for opcode in 0..1 << field.bits {
                let first = first & !(((1 << field.bits) - 1) << field.at) | opcode << field.at;
                let variant = [&first.to_le_bytes(), &bytes[4..]].concat();
                let alike = decode(&variant)
                    .filter(|new| new.size == model.size && new.registers.len() == model.registers.len());
                variants.extend(alike.map(|new| (new.name, variant)));
            }
        }
        let list = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:#04x}")).collect::<Vec<_>>().join(",");
        let input: String =
            variants.iter().map(|(_, bytes)| format!("[{}]\n[0x00,0x00,0x92,0xbf]\n", list(bytes))).collect();
        let Some(output) = llvm_mc(target, "-disassemble", &input) else { return };
        // The `s_trap` after each variant keeps the listing in step where LLVM rejects one for its unused fields.
        let listing = String::from_utf8(output.stdout).unwrap();
        let mut unconfirmed: BTreeSet<&str> = variants.iter().map(|variant| &*variant.0).collect();
        for ((name, bytes), text) in variants.iter().zip(listing.split("s_trap 0")) {
            let Some(theirs) = text.split_whitespace().find(|&word| word != ".text") else { continue };
            let theirs =
                ["_e32", "_e64", "_sdwa", "_dpp"].iter().fold(theirs, |name, suffix| name.trim_end_matches(suffix));
            assert_eq!(name, theirs, "{target} [{}]", list(bytes));
            unconfirmed.remove(&**name);
        }
        // ACO pads with this word on GFX9 too, where it is no instruction.
        unconfirmed.remove("s_code_end");
        assert!(unconfirmed.is_empty(), "{target}: LLVM does not know {unconfirmed:?}");
    }
}
