//! Where each part of an instruction sits in its first two words. The encoder and the decoder both read this.

use super::{Encoding, Format, Generation, Inst, Mod, Operand, Trait};

/// What a run of bits holds. Operands are held as their nine-bit source code.
#[derive(Clone, Copy, Debug)]
pub enum Slot {
    /// Always this value.
    Fixed(u32),
    /// A result's code, with the given bits implied.
    Def(usize, u32),
    /// A source's code, with the given bits implied.
    Src(usize, u32),
    /// A source's code, shifted right: it is aligned.
    Aligned(usize, u32),
    /// Set when a source is no VGPR.
    IsScalar(usize),
    /// A modifier, shifted right.
    Bits(Mod, u32),
}

/// A slot, its lowest bit and its width.
pub type Field = (Slot, u32, u32);

/// The bit of a source code that marks a VGPR.
const V: u32 = 256;

/// The first-source codes that announce a second word.
pub const EXTENSIONS: [(u32, Encoding); 4] =
    [(0xf9, Encoding::Sdwa), (0xfa, Encoding::Dpp16), (0xe9, Encoding::Dpp8), (0xea, Encoding::Dpp8)];

/// The formats, each before any whose prefix is a prefix of its own.
pub const FORMATS: [Format; 19] = {
    use Format::*;
    [
        Sop1, Sopc, Sopp, Sopk, Sop2, Smem, Vop1, Vopc, Vop2, Vop3p, Vop3, Vintrp, Ds, Mubuf, Mtbuf, Global, Scratch,
        Mimg, Exp,
    ]
};

/// How a format is told from the others, and where its opcode number sits.
pub struct Frame {
    /// The bits of the first word that identify the format.
    pub mask: u32,
    /// Their value.
    pub value: u32,
    /// The lowest bit and the width of the number.
    pub number: (u32, u32),
    /// Where one more bit of the number sits.
    pub top_bit: Option<u32>,
}

/// The frame of a format.
pub fn frame(format: Format, generation: Generation) -> Frame {
    let (prefix, width, number): (u32, u32, _) = match format {
        Format::Sop1 => (0b1_0111_1101, 9, (8, 8)),
        Format::Sopc => (0b1_0111_1110, 9, (16, 7)),
        Format::Sopp => (0b1_0111_1111, 9, (16, 7)),
        Format::Sopk => (0b1011, 4, (23, 5)),
        Format::Sop2 => (0b10, 2, (23, 7)),
        Format::Smem => (generation.pick(0b11_0000, 0b11_1101), 6, (18, 8)),
        Format::Vop1 => (0b011_1111, 7, (9, 8)),
        Format::Vopc => (0b011_1110, 7, (17, 8)),
        Format::Vop2 => (0, 1, (25, 6)),
        Format::Vop3p => (generation.pick(0b1_1010_0111, 0b1_1001_1000), 9, (16, 7)),
        Format::Vop3 => (generation.pick(0b11_0100, 0b11_0101), 6, (16, 10)),
        Format::Vintrp => (generation.pick(0b11_0101, 0b11_0010), 6, (16, 2)),
        Format::Ds => (0b11_0110, 6, (generation.pick(17, 18), 8)),
        Format::Mubuf => (0b11_1000, 6, (18, generation.pick(7, 8))),
        Format::Mtbuf => (0b11_1010, 6, generation.pick((15, 4), (16, 3))),
        Format::Global | Format::Scratch => (0b11_0111, 6, (18, 7)),
        Format::Mimg => (0b11_1100, 6, (18, 7)),
        Format::Exp => (generation.pick(0b11_0001, 0b11_1110), 6, (0, 0)),
    };
    let (segment_mask, segment) = match format {
        Format::Scratch => (3 << 14, 1 << 14),
        Format::Global => (3 << 14, 2 << 14),
        _ => (0, 0),
    };
    let top_bit = match format {
        Format::Mimg => generation.pick(None, Some(0)),
        Format::Mtbuf => generation.pick(None, Some(53)),
        _ => None,
    };
    Frame { mask: u32::MAX << (32 - width) | segment_mask, value: prefix << (32 - width) | segment, number, top_bit }
}

/// What a short format adds to its opcode numbers in VOP3.
pub fn vop3_base(format: Format, generation: Generation) -> u16 {
    match format {
        Format::Vop2 => 0x100,
        Format::Vop1 => generation.pick(0x140, 0x180),
        _ => 0,
    }
}

/// The width of the signed offset of a format, if it has one.
pub fn signed_offset_bits(format: Format, generation: Generation) -> Option<u32> {
    match format {
        Format::Smem => Some(21),
        Format::Global | Format::Scratch => Some(generation.pick(13, 12)),
        _ => None,
    }
}

fn flag(which: Mod, at: u32) -> Field {
    (Slot::Bits(which, 0), at, 1)
}

fn bits(which: Mod, at: u32, width: u32) -> Field {
    (Slot::Bits(which, 0), at, width)
}

/// The fields of an instruction in a format. They may name operands that the opcode lacks.
pub fn fields(inst: &Inst, format: Format, generation: Generation) -> Vec<Field> {
    use Slot::*;
    let (sdst, ssrc0, ssrc1) = ((Def(0, 0), 16, 7), (Src(0, 0), 0, 8), (Src(1, 0), 8, 8));
    let srcs = [(Src(0, 0), 32, 9), (Src(1, 0), 41, 9), (Src(2, 0), 50, 9)];
    let scalar_result = inst.op.has(Trait::ScalarResult) || inst.op.format(generation) == Some(Format::Vopc);
    let vdst = Def(0, if scalar_result { 0 } else { V });
    match format {
        Format::Sop1 => vec![sdst, ssrc0],
        Format::Sop2 => vec![sdst, ssrc0, ssrc1],
        Format::Sopc => vec![ssrc0, ssrc1],
        Format::Sopk if inst.op.has_part("imm32") => vec![bits(Mod::Imm, 0, 16)],
        Format::Sopk => vec![sdst, (Src(0, 0), 16, 7), bits(Mod::Imm, 0, 16)],
        Format::Sopp => vec![bits(Mod::Imm, 0, 16)],
        Format::Vop1 | Format::Vop2 | Format::Vopc => short_vector(inst, format, vdst),
        Format::Vop3 => {
            let mut fields = vec![(vdst, 0, 8), flag(Mod::Clamp, 15), bits(Mod::Omod, 59, 2), bits(Mod::Neg, 61, 3)];
            if inst.op.info().results.len() == 2 {
                fields.push((Def(1, 0), 8, 7));
            } else {
                fields.extend([bits(Mod::Abs, 8, 3), bits(Mod::OpSel, 11, 4)]);
            }
            if inst.op.has(Trait::ReadsM0) {
                fields.extend([bits(Mod::Attr, 32, 6), bits(Mod::Chan, 38, 2), flag(Mod::High, 40)]);
                fields.extend([(Src(0, 0), 41, 9), (Src(1, 0), 50, 9)]);
            } else {
                fields.extend(&srcs[..if inst.op.has(Trait::Tied) { 2 } else { 3 }]);
            }
            fields
        }
        Format::Vop3p => {
            let halves = [bits(Mod::OpSel, 11, 3), (Bits(Mod::OpSelHi, 2), 14, 1), bits(Mod::OpSelHi, 59, 2)];
            let floats = [bits(Mod::Abs, 8, 3), flag(Mod::Clamp, 15), bits(Mod::Neg, 61, 3)];
            [&[(vdst, 0, 8)][..], &srcs, &halves, &floats].concat()
        }
        Format::Vintrp => {
            let source = if inst.op.info().sources.is_empty() { Bits(Mod::Imm, 0) } else { Src(0, V) };
            vec![(source, 0, 8), bits(Mod::Chan, 8, 2), bits(Mod::Attr, 10, 6), (vdst, 18, 8)]
        }
        Format::Exp => {
            let mut fields = vec![bits(Mod::Enable, 0, 4), bits(Mod::Target, 4, 6)];
            fields.extend([flag(Mod::Compr, 10), flag(Mod::Done, 11), flag(Mod::Vm, 12)]);
            fields.extend((0..4).map(|at| (Src(at, V), 32 + 8 * at as u32, 8)));
            fields
        }
        _ => memory(inst, format, generation),
    }
}

fn short_vector(inst: &Inst, format: Format, vdst: Slot) -> Vec<Field> {
    use Slot::*;
    let mut fields = vec![];
    if format != Format::Vopc {
        fields.push((vdst, 17, 8));
    }
    let second = if inst.op.has(Trait::LiteralFactor) { 2 } else { 1 };
    if format != Format::Vop1 {
        fields.push((Src(second, if inst.encoding == Encoding::Sdwa { 0 } else { V }), 9, 8));
    }
    let sign = |source: u32, at: u32| [(Bits(Mod::Neg, source), at, 1), (Bits(Mod::Abs, source), at + 1, 1)];
    match inst.encoding {
        Encoding::Native | Encoding::Vop3 => fields.push((Src(0, 0), 0, 9)),
        Encoding::Dpp8 => {
            let marker = Fixed(0xe9 + inst.get(Mod::FetchInactive));
            fields.extend([(marker, 0, 9), (Src(0, V), 32, 8), bits(Mod::Dpp, 40, 24)]);
        }
        Encoding::Dpp16 => {
            fields.extend([(Fixed(0xfa), 0, 9), (Src(0, V), 32, 8), bits(Mod::Dpp, 40, 9)]);
            fields.extend([flag(Mod::FetchInactive, 50), flag(Mod::BoundCtrl, 51)]);
            fields.extend([sign(0, 52), sign(1, 54), [bits(Mod::BankMask, 56, 4), bits(Mod::RowMask, 60, 4)]].concat());
        }
        Encoding::Sdwa => {
            fields.extend([(Fixed(0xf9), 0, 9), (Src(0, 0), 32, 8), (IsScalar(0), 55, 1)]);
            fields.extend([[bits(Mod::Sel0, 48, 3), flag(Mod::Sext, 51)], sign(0, 52)].concat());
            if format != Format::Vop1 {
                fields.extend([bits(Mod::Sel1, 56, 3), (Bits(Mod::Sext, 1), 59, 1), (IsScalar(1), 63, 1)]);
                fields.extend(sign(1, 60));
            }
            if format != Format::Vopc {
                fields.extend([bits(Mod::DstSel, 40, 3), bits(Mod::DstUnused, 43, 2)]);
                fields.extend([flag(Mod::Clamp, 45), bits(Mod::Omod, 46, 2)]);
            } else if inst.defs.first().is_some_and(|def| def.index < super::Reg::VCC) {
                fields.extend([(vdst, 40, 7), (Fixed(1), 47, 1)]);
            }
        }
    }
    fields
}

fn memory(inst: &Inst, format: Format, generation: Generation) -> Vec<Field> {
    use Slot::*;
    let gfx10 = generation == Generation::Gfx10_3;
    let offset = bits(
        Mod::Offset,
        if format == Format::Smem { 32 } else { 0 },
        signed_offset_bits(format, generation).unwrap_or(12),
    );
    let (mut fields, dlc) = match format {
        Format::Smem => {
            let mut fields = vec![(Aligned(0, 1), 0, 6), (Def(0, 0), 6, 7), flag(Mod::Glc, 16)];
            match inst.srcs.get(1) {
                None => {}
                Some(_) if gfx10 => fields.extend([offset, (Src(1, 0), 57, 7)]),
                Some(Operand::Off) => fields.extend([offset, (Fixed(1), 17, 1)]),
                Some(_) if !inst.is(Mod::Offset) => fields.push((Src(1, 0), 32, 7)),
                Some(_) => fields.extend([offset, (Src(1, 0), 57, 7), (Fixed(1), 14, 1), (Fixed(1), 17, 1)]),
            }
            (fields, 14)
        }
        Format::Ds => {
            let mut fields = vec![(Src(0, V), 32, 8), (Src(1, V), 40, 8), (Src(2, V), 48, 8), (Def(0, V), 56, 8)];
            if inst.op.has(Trait::TwoOffsets) {
                fields.extend([bits(Mod::Offset, 0, 8), bits(Mod::Offset1, 8, 8)]);
            } else {
                fields.push(bits(Mod::Offset, 0, 16));
            }
            return fields;
        }
        Format::Mubuf | Format::Mtbuf => {
            let slc = if format == Format::Mubuf && !gfx10 { 17 } else { 54 };
            let mut fields =
                vec![offset, flag(Mod::Offen, 12), flag(Mod::Idxen, 13), flag(Mod::Glc, 14), flag(Mod::Slc, slc)];
            fields.extend([
                (Src(0, V), 32, 8),
                (Def(0, V), 40, 8),
                (Src(3, V), 40, 8),
                (Aligned(1, 2), 48, 5),
                (Src(2, 0), 56, 8),
            ]);
            if format == Format::Mtbuf {
                fields.push(bits(Mod::DataFormat, 19, 7));
            }
            (fields, 15)
        }
        Format::Mimg => {
            let mut fields = vec![bits(Mod::Dmask, 8, 4), flag(Mod::Unorm, 12), flag(Mod::Glc, 13), flag(Mod::Tfe, 16)];
            fields.extend([flag(Mod::Slc, 25), flag(Mod::D16, 63), flag(Mod::A16, generation.pick(15, 62))]);
            fields.push(generation.pick(flag(Mod::Array, 14), bits(Mod::Dim, 3, 3)));
            fields.extend([
                (Src(3, V), 32, 8),
                (Def(0, V), 40, 8),
                (Src(2, V), 40, 8),
                (Aligned(0, 2), 48, 5),
                (Aligned(1, 2), 53, 5),
            ]);
            (fields, 7)
        }
        _ => {
            let mut fields = vec![offset, flag(Mod::Glc, 16), flag(Mod::Slc, 17)];
            fields.extend([(Src(0, V), 32, 8), (Src(2, V), 40, 8), (Src(1, 0), 48, 7), (Def(0, V), 56, 8)]);
            (fields, 12)
        }
    };
    if gfx10 {
        fields.push(flag(Mod::Dlc, dlc));
    }
    fields
}
