//! Bytes to instructions.

use super::encode::CODE_END;
use super::layout::{self, Slot};
use super::{Chip, Encoding, Format, Inst, Mod, Opcode, Operand, Program, Reg, Trait, Type, op};
use crate::{Error, Result};

/// Reads a binary. The code ends with the first `s_endpgm` or `s_branch` that no branch jumps past.
pub fn decode(chip: Chip, bytes: &[u8]) -> Result<Program> {
    let words: Vec<u32> =
        bytes.chunks_exact(4).map(|word| u32::from_le_bytes([word[0], word[1], word[2], word[3]])).collect();
    let (mut insts, mut starts, mut at, mut furthest) = (vec![], vec![0], 0, 0);
    loop {
        let fault = |what: &str| Error::new(format!("{what} at byte {}", 4 * at));
        let rest = words.get(at..).filter(|rest| !rest.is_empty()).ok_or_else(|| fault("the code has no end"))?;
        let mut inst = instruction(chip, rest).ok_or_else(|| fault(&format!("unknown instruction {:08x}", rest[0])))?;
        let next = at + inst.words(chip);
        if let Some(distance) = inst.target() {
            let target =
                next.checked_add_signed((distance as i16).into()).ok_or_else(|| fault("a branch leaves the code"))?;
            inst.set(Mod::Imm, target as u32);
            furthest = furthest.max(target);
            starts.extend([target, next]);
        }
        let stops = inst.op == op!("s_endpgm") || inst.op == op!("s_branch");
        insts.push((at, inst));
        at = next;
        if stops && furthest < at {
            break;
        } else if stops {
            starts.push(at);
        }
    }
    starts.retain(|&start| start < at);
    starts.sort_unstable();
    starts.dedup();
    if let Some(start) = starts.iter().find(|start| insts.binary_search_by_key(start, |(at, _)| at).is_err()) {
        return Err(Error::new(format!("a branch enters an instruction at byte {}", 4 * start)));
    }
    let block_of = |at: usize| starts.partition_point(|&start| start <= at) - 1;
    let mut blocks = vec![vec![]; starts.len()];
    for (at, mut inst) in insts {
        if let Some(target) = inst.target() {
            inst.set(Mod::Imm, block_of(target) as u32);
        }
        blocks[block_of(at)].push(inst);
    }
    at += words[at..].iter().take_while(|&&word| word == CODE_END).count();
    Ok(Program { chip, blocks, constant_data: bytes[4 * at..].to_vec() })
}

fn instruction(chip: Chip, words: &[u32]) -> Option<Inst> {
    let generation = chip.generation;
    let bits = u64::from(words[0]) | u64::from(words.get(1).copied().unwrap_or(0)) << 32;
    let take = |at: u32, width: u32| (bits >> at & ((1 << width) - 1)) as u32;
    let mut frames = layout::FORMATS.into_iter().map(|format| (format, layout::frame(format, generation)));
    let (format, frame) = frames.find(|(_, frame)| words[0] & frame.mask == frame.value)?;
    let (at, width) = frame.number;
    let number = (take(at, width) | frame.top_bit.map_or(0, |top| take(top, 1) << width)) as u16;
    let mut inst = match Opcode::numbered(generation, format, number) {
        Some(op) => Inst::new(op, &[], &[]),
        None if format == Format::Vop3 => {
            let base = |short: &Format| layout::vop3_base(*short, generation);
            let short = [Format::Vop1, Format::Vop2, Format::Vopc].into_iter().find(|short| base(short) <= number)?;
            Inst::new(Opcode::numbered(generation, short, number - base(&short))?, &[], &[]).encoded(Encoding::Vop3)
        }
        None => return None,
    };
    let extension = layout::EXTENSIONS.into_iter().find(|&(marker, _)| marker == take(0, 9));
    if let (Format::Vop1 | Format::Vop2 | Format::Vopc, Some((marker, encoding))) = (format, extension) {
        inst = inst.encoded(encoding).with(Mod::FetchInactive, (marker == 0xea).into());
    }
    let info = inst.op.info();
    // Two layouts depend on the operands, so stand-ins select them.
    let mut shape = inst.clone();
    if format == Format::Smem && !info.sources.is_empty() {
        let (immediate, both) = (take(17, 1), take(14, 1));
        shape.srcs.extend([Operand::ZERO, if immediate > both { Operand::Off } else { Operand::ZERO }]);
        shape.set(Mod::Offset, immediate);
    } else if format == Format::Vopc && take(47, 1) == 1 {
        shape.defs.push(Reg::new(0, 1));
    }
    let (mut defs, mut srcs) = ([None; 2], [None; 4]);
    for (slot, at, width) in layout::fields(&shape, format, generation) {
        let value = take(at, width);
        match slot {
            Slot::Fixed(_) => {}
            Slot::Def(result, implied) => defs[result] = Some(value | implied),
            Slot::Src(source, implied) => srcs[source] = Some(value | implied),
            Slot::Aligned(source, shift) => srcs[source] = Some(value << shift),
            Slot::IsScalar(source) => srcs[source] = srcs[source].map(|code| code | (1 - value) << 8),
            Slot::Bits(which, shift) => inst.set(which, inst.get(which) | value << shift),
        }
    }
    if let Some(width) = layout::signed_offset_bits(format, generation) {
        inst.set(Mod::Offset, ((inst.get(Mod::Offset) << (32 - width)) as i32 >> (32 - width)) as u32);
    }
    let unnamed = inst.op.has(Trait::Atomic) && !inst.is(Mod::Glc) || inst.op.has_part("cmpx") && chip.is_gfx10();
    if !unnamed {
        let regs = info
            .results
            .iter()
            .zip(defs)
            .map(|(ty, code)| code.map_or(chip.vcc(), |code| Reg::new(code as u16, ty.size(chip))));
        inst.defs = regs.collect();
    }
    let literal = words.get(if matches!(format, Format::Vop3 | Format::Vop3p) { 2 } else { 1 }).copied();
    for (&ty, code) in info.sources.iter().zip(srcs) {
        inst.srcs.push(match code {
            _ if ty == Type::Unused => Operand::Off,
            Some(255) => Operand::Literal(literal?),
            Some(code @ (128..=208 | 240..=248)) => Operand::Inline(code as u8),
            Some(code) => Reg::new(code as u16, ty.size(chip)).into(),
            None if ty == Type::Mask => chip.vcc().into(),
            None if inst.op.has(Trait::Tied) => inst.defs[0].into(),
            None if format == Format::Smem => Operand::Off,
            None => Operand::Literal(literal?),
        });
    }
    size_addresses(&mut inst, format, chip, words)?;
    let fits = inst.reads(chip).chain(inst.writes(chip)).all(|reg| reg.range().end <= Reg::COUNT);
    (fits && inst.words(chip) <= words.len()).then_some(inst)
}

/// Gives the operands whose width or presence depends on other fields their final form.
fn size_addresses(inst: &mut Inst, format: Format, chip: Chip, words: &[u32]) -> Option<()> {
    let resize = |src: &mut Operand, size: u32| {
        *src = src.reg().filter(|_| size > 0).map_or(Operand::Off, |reg| Reg::new(reg.index, size as u8).into());
    };
    let base = inst.srcs.get(1).and_then(|src| src.reg()).map(|reg| reg.index);
    match format {
        Format::Smem if base == Some(Reg::NULL) => inst.srcs[1] = Operand::Off,
        Format::Mubuf | Format::Mtbuf if !inst.srcs.is_empty() => {
            let size = inst.get(Mod::Offen) + inst.get(Mod::Idxen);
            resize(&mut inst.srcs[0], size);
        }
        Format::Global | Format::Scratch => {
            let no_base = matches!(base, Some(0x7f | Reg::NULL));
            let no_address = chip.is_gfx10() && base == Some(0x7f);
            let size =
                if format == Format::Global { 1 + u32::from(no_base) } else { u32::from(no_base && !no_address) };
            resize(&mut inst.srcs[0], size);
            if no_base {
                inst.srcs[1] = Operand::Off;
            }
        }
        Format::Exp => {
            for at in 0..4 {
                let used = if inst.is(Mod::Compr) {
                    inst.get(Mod::Enable) >> (2 * at) & 3 != 0
                } else {
                    inst.bit(Mod::Enable, at)
                };
                resize(&mut inst.srcs[at], used.into());
            }
        }
        Format::Mimg => {
            let channels = if inst.op.has_part("gather4") { 4 } else { inst.get(Mod::Dmask).count_ones().max(1) };
            let data = channels.div_ceil(1 + inst.get(Mod::D16)) + inst.get(Mod::Tfe);
            inst.defs.iter_mut().for_each(|def| def.size = data as u8);
            resize(&mut inst.srcs[2], data);
            let count = address_count(inst, chip);
            let scattered = words.get(2..2 + chip.generation.pick(0, words[0] as usize >> 1 & 3))?;
            if scattered.is_empty() {
                resize(&mut inst.srcs[3], count);
            }
            let more = scattered.iter().flat_map(|word| word.to_le_bytes()).take(count as usize - 1);
            inst.srcs.extend(more.map(|vgpr| Operand::Reg(Reg::new(Reg::V0 + u16::from(vgpr), 1))));
            return (inst.nsa_words(chip) == scattered.len()).then_some(());
        }
        _ => {}
    }
    Some(())
}

/// The address registers of an image instruction. GFX9 leaves the dimension to the descriptor, so there it is a lower bound.
fn address_count(inst: &Inst, chip: Chip) -> u32 {
    // By dimension: 1D, 2D, 3D, cube, 1D array, 2D array, multisampled, multisampled array.
    const COORDINATES: [u32; 8] = [1, 2, 3, 3, 2, 3, 3, 4];
    const GRADIENTS: [u32; 8] = [1, 2, 3, 2, 1, 2, 2, 2];
    let has = |part: &str| u32::from(inst.op.has_part(part));
    if has("resinfo") == 1 {
        return 1;
    }
    let (dim, a16) = (inst.get(Mod::Dim) as usize, inst.get(Mod::A16));
    let gradients = 2 * has("d") * GRADIENTS[dim].div_ceil(1 + chip.generation.pick(a16, has("g16")));
    has("o")
        + has("b")
        + has("c")
        + gradients
        + (COORDINATES[dim] + has("l") + has("cl") + has("mip")).div_ceil(1 + a16)
}
