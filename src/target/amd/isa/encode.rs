//! Instructions to bytes.

use super::layout::{self, Slot};
use super::{Chip, Encoding, Format, Inst, Mod, Operand, Program, Reg, op};
use crate::{Error, Result};

/// The bytes of a program: its code, the words that end it for a debugger or the prefetcher, and its constant data.
pub fn assemble(program: &Program) -> Result<Vec<u8>> {
    let offsets = program.offsets();
    let mut words = vec![];
    for inst in program.linked() {
        let Some(target) = inst.target() else {
            encode(&inst, program.chip, &mut words)?;
            continue;
        };
        let distance = i16::try_from(offsets[target] as i64 - words.len() as i64 - 1)
            .map_err(|_| Error::new("a branch spans more than 128 KiB of code"))?;
        encode(&inst.with(Mod::Imm, u32::from(distance as u16)), program.chip, &mut words)?;
    }
    words.extend(std::iter::repeat_n(CODE_END, program.trailer_words()));
    Ok(words.iter().flat_map(|word| word.to_le_bytes()).chain(program.constant_data.iter().copied()).collect())
}

/// `s_code_end`.
pub(super) const CODE_END: u32 = 0xbf9f_0000;

impl Program {
    /// How many `s_code_end` stand between the code and the constant data. GFX9 has no such opcode.
    pub(super) fn trailer_words(&self) -> usize {
        self.chip.generation.pick(0, 5)
    }

    /// The instructions, with references to the constant data resolved.
    pub(super) fn linked(&self) -> impl Iterator<Item = Inst> {
        let data = self.offsets()[self.blocks.len()] + self.trailer_words();
        let (mut at, mut pc) = (0, 0);
        self.insts().cloned().map(move |mut inst| {
            at += inst.words(self.chip);
            if inst.op == op!("s_getpc_b64") {
                pc = at;
            }
            if let (true, Some(offset)) = (inst.is(Mod::ConstantData), inst.literal()) {
                inst.set(Mod::ConstantData, 0);
                inst.srcs[1] = Operand::Literal(offset + 4 * (data - pc) as u32);
            }
            inst
        })
    }
}

/// What stands in a source's field when it is absent.
fn absent(inst: &Inst, source: usize, format: Format, chip: Chip) -> u32 {
    let null = u32::from(Reg::NULL);
    match (format, source) {
        (Format::Smem, 1) => null,
        // On GFX10.3, 0x7f turns off a scratch access's vector address as well.
        (Format::Scratch, 1) if inst.srcs[0] == Operand::Off => 0x7f,
        (Format::Global | Format::Scratch, 1) => chip.generation.pick(0x7f, null),
        _ => 0,
    }
}

fn encode(inst: &Inst, chip: Chip, words: &mut Vec<u32>) -> Result<()> {
    let generation = chip.generation;
    let fault = |what: &str| Error::new(format!("cannot encode `{}`: {what}", inst.text(chip)));
    let (mut format, mut number) = inst.op.number(generation).ok_or_else(|| fault("the target lacks it"))?;
    if inst.encoding == Encoding::Vop3 {
        (format, number) = (Format::Vop3, number + layout::vop3_base(format, generation));
    }
    let frame = layout::frame(format, generation);
    let (at, width) = frame.number;
    let mut bits = u64::from(frame.value) | (u64::from(number) & ((1 << width) - 1)) << at;
    bits |= frame.top_bit.map_or(0, |top| u64::from(number >> width) << top);
    bits |= (inst.nsa_words(chip) as u64) << 1;
    let code = |source: usize| match inst.srcs.get(source) {
        Some(Operand::Reg(reg)) => u32::from(reg.index),
        Some(Operand::Inline(code)) => u32::from(*code),
        Some(Operand::Literal(_)) => 255,
        Some(Operand::Off) => absent(inst, source, format, chip),
        None => 0,
    };
    for (slot, at, width) in layout::fields(inst, format, generation) {
        let value = match slot {
            Slot::Fixed(value) => value,
            // GFX10's v_cmpx names no result, and holds exec's code in its place.
            Slot::Def(0, _) if inst.defs.is_empty() && format == Format::Vop3 => Reg::EXEC.into(),
            Slot::Def(result, _) => inst.defs.get(result).map_or(0, |reg| reg.index.into()),
            Slot::Src(source, 256)
                if inst.srcs.get(source).is_some_and(|&src| src != Operand::Off && !src.is_vector()) =>
            {
                return Err(fault("a source must be a VGPR"));
            }
            Slot::Src(source, _) => code(source),
            Slot::Aligned(source, shift) if code(source) % (1 << shift) != 0 => {
                return Err(fault("a source is misaligned"));
            }
            Slot::Aligned(source, shift) => code(source) >> shift,
            Slot::IsScalar(source) => u32::from(code(source) < 256),
            Slot::Bits(which, shift) => inst.get(which) >> shift,
        };
        bits |= (u64::from(value) & ((1 << width) - 1)) << at;
    }
    let literal = inst.literal();
    let fixed = inst.words(chip) - usize::from(literal.is_some()) - inst.nsa_words(chip);
    words.extend(&[bits as u32, (bits >> 32) as u32][..fixed]);
    words.extend(literal);
    let address = |source: usize| code(source) & 255;
    words.extend(
        (1..=inst.nsa_words(chip)).map(|word| (0..4).map(|byte| address(4 * word + byte) << (8 * byte)).sum::<u32>()),
    );
    Ok(())
}
