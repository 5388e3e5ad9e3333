//! Instructions to the text that LLVM's assembler reads.

use std::fmt::{self, Write};

use super::inst::INLINE_FLOATS;
use super::{Chip, Encoding, Format, Inst, Mod, Operand, Program, Reg, Trait, Type};
use crate::Set;
use crate::target::amd::waits::Counts;

/// The text of a whole program.
pub fn print(program: &Program) -> String {
    let targets: Set<usize> = program.insts().filter_map(Inst::target).collect();
    let mut lines = vec![];
    let mut insts = program.linked();
    for (index, block) in program.blocks.iter().enumerate() {
        if targets.contains(&index) {
            lines.push(format!("BB{index}:"));
        }
        lines.extend(insts.by_ref().take(block.len()).map(|inst| format!("\t{}", inst.text(program.chip))));
    }
    lines.extend(std::iter::repeat_n("\ts_code_end".to_owned(), program.trailer_words()));
    if !program.constant_data.is_empty() {
        lines.push("constant_data:".to_owned());
        let bytes = |row: &[u8]| row.iter().map(|byte| format!("{byte:#04x}")).collect::<Vec<_>>().join(", ");
        lines.extend(program.constant_data.chunks(16).map(|row| format!("\t.byte {}", bytes(row))));
    }
    lines.join("\n") + "\n"
}

impl fmt::Display for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (file, first) = if self.is_vector() { ('v', self.index - Self::V0) } else { ('s', self.index) };
        match (self.index, self.size) {
            (Self::VCC, 2) => f.write_str("vcc"),
            (Self::VCC, _) => f.write_str("vcc_lo"),
            (107, _) => f.write_str("vcc_hi"),
            (Self::M0, _) => f.write_str("m0"),
            (Self::NULL, _) => f.write_str("null"),
            (Self::EXEC, 2) => f.write_str("exec"),
            (Self::EXEC, _) => f.write_str("exec_lo"),
            (127, _) => f.write_str("exec_hi"),
            (Self::SCC, _) => f.write_str("src_scc"),
            (_, 1) => write!(f, "{file}{first}"),
            (_, size) => write!(f, "{file}[{first}:{}]", first + u16::from(size) - 1),
        }
    }
}

fn name(reg: Reg, chip: Chip) -> String {
    match reg.index {
        102 | 103 if !chip.is_gfx10() => ["flat_scratch_lo", "flat_scratch_hi"][usize::from(reg.index & 1)].to_owned(),
        _ => reg.to_string(),
    }
}

/// An instruction's text as it grows: operands first, then modifiers.
struct Line<'a> {
    inst: &'a Inst,
    chip: Chip,
    operands: Vec<String>,
    tail: String,
}

impl Inst {
    /// One line of assembly.
    pub fn text(&self, chip: Chip) -> String {
        use Format::*;
        let Some(format) = self.op.format(chip.generation) else { return self.op.name().to_owned() };
        let mut line = Line {
            inst: self,
            chip,
            operands: self.defs.iter().map(|&reg| name(reg, chip)).collect(),
            tail: String::new(),
        };
        match format {
            Sop1 | Sop2 | Sopc => line.sources(0..self.srcs.len()),
            Sopk | Sopp => line.immediate(format),
            Vop1 | Vop2 | Vopc | Vop3 | Vop3p | Vintrp => line.vector(format),
            Exp => return line.export(),
            _ => line.memory(format),
        }
        let short =
            matches!(format, Vop1 | Vop2 | Vopc) && !self.op.embeds_literal() && !self.op.has(Trait::ScalarResult);
        let suffix = match self.encoding {
            Encoding::Native if short && !self.op.has_part("swap") => "_e32",
            Encoding::Native => "",
            Encoding::Vop3 => "_e64",
            Encoding::Sdwa => "_sdwa",
            Encoding::Dpp16 | Encoding::Dpp8 => "_dpp",
        };
        let text = format!("{}{suffix} {}{}", self.op.mnemonic(chip.generation), line.operands.join(", "), line.tail);
        text.trim_end().to_owned()
    }
}

impl Line<'_> {
    fn add(&mut self, modifier: impl fmt::Display) {
        let _ = write!(self.tail, " {modifier}");
    }

    fn flags(&mut self, flags: &[Mod]) {
        let inst = self.inst;
        flags.iter().filter(|&&flag| inst.is(flag)).for_each(|flag| self.add(flag.spelling()));
    }

    fn number(&mut self, name: &str, which: Mod) {
        if self.inst.is(which) {
            self.add(format_args!("{name}:{}", self.inst.get(which) as i32));
        }
    }

    fn list(&mut self, name: &str, values: impl Iterator<Item = u32>) {
        self.add(format_args!("{name}:[{}]", values.map(|value| value.to_string()).collect::<Vec<_>>().join(",")));
    }

    fn source(&self, at: usize) -> String {
        match self.inst.srcs[at] {
            Operand::Reg(reg) => name(reg, self.chip),
            Operand::Inline(248) if self.inst.op.info().sources[at].size(self.chip) == 1 => "0.15915494".to_owned(),
            Operand::Inline(code @ 240..) => format!("{:?}", INLINE_FLOATS[usize::from(code) - 240]),
            inline @ Operand::Inline(_) => (inline.value().unwrap_or(0) as i32).to_string(),
            Operand::Literal(bits) => format!("{bits:#x}"),
            Operand::Off => "off".to_owned(),
        }
    }

    fn sources(&mut self, order: impl IntoIterator<Item = usize>) {
        let inst = self.inst;
        for at in order.into_iter().filter(|&at| at < inst.srcs.len() && inst.op.info().sources[at] != Type::Unused) {
            self.operands.push(self.source(at));
        }
    }

    fn immediate(&mut self, format: Format) {
        let (inst, imm) = (self.inst, self.inst.get(Mod::Imm));
        self.sources(0..1);
        match inst.op.name() {
            "s_endpgm" | "s_barrier" | "s_code_end" => {}
            "s_waitcnt" => self.operands.push(Counts::unpack(imm, self.chip).text(self.chip)),
            _ if inst.target().is_some() => self.operands.push(format!("BB{imm}")),
            _ if inst.op.has_part("setreg") => self.operands.insert(0, format!("{imm:#x}")),
            _ if format == Format::Sopp && imm < 10 => self.operands.push(imm.to_string()),
            _ => self.operands.push(format!("{imm:#x}")),
        }
    }

    fn vector(&mut self, format: Format) {
        let inst = self.inst;
        let packed = format == Format::Vop3p && !inst.op.has(Trait::Mixed);
        let interpolates = inst.op.has(Trait::ReadsM0);
        let count = inst.srcs.len() - usize::from(inst.op.has(Trait::Tied));
        for at in 0..count {
            let mut text = self.source(at);
            let on = |which: Mod| !packed && inst.bit(which, at + usize::from(interpolates));
            if on(Mod::Abs) {
                text = format!("|{text}|");
            }
            if on(Mod::Neg) {
                text = if inst.srcs[at].reg().is_some() { format!("-{text}") } else { format!("neg({text})") };
            }
            self.operands.push(if on(Mod::Sext) { format!("sext({text})") } else { text });
        }
        if interpolates {
            if count == 0 {
                self.operands.push(["p10", "p20", "p0", "p0"][inst.get(Mod::Imm) as usize & 3].to_owned());
            }
            self.operands.insert(
                2,
                format!("attr{}.{}", inst.get(Mod::Attr), ["x", "y", "z", "w"][inst.get(Mod::Chan) as usize & 3]),
            );
            self.flags(&[Mod::High]);
        }
        let each = |which: Mod| (0..count).map(move |at| u32::from(inst.bit(which, at)));
        if inst.is(Mod::OpSel) && inst.op.name().contains("permlane") {
            self.list("op_sel", each(Mod::OpSel).take(2));
        } else if inst.is(Mod::OpSel) {
            self.list("op_sel", each(Mod::OpSel).chain((format != Format::Vop3p).then_some(inst.get(Mod::OpSel) >> 3)));
        }
        if format == Format::Vop3p && each(Mod::OpSelHi).any(|bit| bit != u32::from(packed)) {
            self.list("op_sel_hi", each(Mod::OpSelHi));
        }
        for (name, which) in [("neg_lo", Mod::Neg), ("neg_hi", Mod::Abs)] {
            if packed && inst.is(which) {
                self.list(name, each(which));
            }
        }
        self.flags(&[Mod::Clamp]);
        self.tail += ["", " mul:2", " mul:4", " div:2"][inst.get(Mod::Omod) as usize & 3];
        match inst.encoding {
            Encoding::Sdwa => self.selectors(format),
            Encoding::Dpp16 => self.lane_pattern(),
            Encoding::Dpp8 => self.list("dpp8", (0..8).map(|lane| inst.get(Mod::Dpp) >> (3 * lane) & 7)),
            _ => {}
        }
        self.number("fi", Mod::FetchInactive);
    }

    fn selectors(&mut self, format: Format) {
        const PARTS: [&str; 8] = ["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD", "DWORD"];
        let inst = self.inst;
        let part = |which: Mod| format!("{}:{}", which.spelling(), PARTS[inst.get(which) as usize & 7]);
        if format != Format::Vopc {
            let unused = ["PAD", "SEXT", "PRESERVE", "PAD"][inst.get(Mod::DstUnused) as usize & 3];
            self.add(format_args!("{} dst_unused:UNUSED_{unused}", part(Mod::DstSel)));
        }
        self.add(part(Mod::Sel0));
        if format != Format::Vop1 {
            self.add(part(Mod::Sel1));
        }
    }

    fn lane_pattern(&mut self) {
        let control = self.inst.get(Mod::Dpp);
        let amount = control & 15;
        match control {
            ..0x100 => self.list("quad_perm", (0..4).map(|lane| control >> (2 * lane) & 3)),
            0x100..0x130 => self.add(format_args!("row_{}:{amount}", ["shl", "shr", "ror"][control as usize >> 4 & 3])),
            0x130..0x140 => self.add(format_args!("wave_{}:1", ["shl", "rol", "shr", "ror"][amount as usize / 4])),
            0x140..0x150 => {
                self.add(["row_mirror", "row_half_mirror", "row_bcast:15", "row_bcast:31"][amount as usize & 3])
            }
            0x150..0x160 => self.add(format_args!("row_share:{amount}")),
            _ => self.add(format_args!("row_xmask:{amount}")),
        }
        self.add(format_args!(
            "row_mask:{:#x} bank_mask:{:#x}",
            self.inst.get(Mod::RowMask),
            self.inst.get(Mod::BankMask)
        ));
        self.number("bound_ctrl", Mod::BoundCtrl);
    }

    fn memory(&mut self, format: Format) {
        let inst = self.inst;
        match format {
            _ if inst.op.info().sources.is_empty() && format != Format::Ds => {}
            Format::Smem if inst.srcs[1] == Operand::Off => {
                self.sources([0]);
                let offset = inst.get(Mod::Offset) as i32;
                self.operands.push(if offset < 0 { offset.to_string() } else { format!("{offset:#x}") });
            }
            Format::Mimg => self.image(),
            _ => {
                match format {
                    Format::Mubuf | Format::Mtbuf if inst.srcs.len() == 4 => {
                        self.operands.clear();
                        self.sources([3, 0, 1, 2]);
                    }
                    Format::Global | Format::Scratch => self.sources([0, 2, 1]),
                    _ => self.sources(0..3),
                }
                if format == Format::Mtbuf {
                    self.add(format_args!("format:{}", inst.get(Mod::DataFormat)));
                }
                self.flags(&[Mod::Idxen, Mod::Offen]);
                self.number(if inst.op.has(Trait::TwoOffsets) { "offset0" } else { "offset" }, Mod::Offset);
                self.number("offset1", Mod::Offset1);
            }
        }
        self.flags(&[Mod::Unorm, Mod::Glc, Mod::Slc, Mod::Dlc, Mod::A16, Mod::Tfe, Mod::Array, Mod::D16]);
    }

    fn image(&mut self) {
        const DIMS: [&str; 8] = ["1D", "2D", "3D", "CUBE", "1D_ARRAY", "2D_ARRAY", "2D_MSAA", "2D_MSAA_ARRAY"];
        let inst = self.inst;
        if inst.defs.is_empty() {
            self.sources([2]);
        }
        let addresses: Vec<String> = (3..inst.srcs.len()).map(|at| self.source(at)).collect();
        self.operands.push(if let [one] = &addresses[..] {
            one.clone()
        } else {
            format!("[{}]", addresses.join(", "))
        });
        self.sources(0..2);
        self.add(format_args!("dmask:{:#x}", inst.get(Mod::Dmask)));
        if self.chip.is_gfx10() {
            self.add(format_args!("dim:SQ_RSRC_IMG_{}", DIMS[inst.get(Mod::Dim) as usize & 7]));
        }
    }

    fn export(mut self) -> String {
        let target = match self.inst.get(Mod::Target) {
            target @ ..8 => format!("mrt{target}"),
            8 => "mrtz".to_owned(),
            9..12 => "null".to_owned(),
            target @ 12..20 => format!("pos{}", target - 12),
            20..32 => "prim".to_owned(),
            target => format!("param{}", target - 32),
        };
        self.sources(if self.inst.is(Mod::Compr) { [0, 0, 1, 1] } else { [0, 1, 2, 3] });
        self.flags(&[Mod::Done, Mod::Compr, Mod::Vm]);
        format!("exp {target} {}{}", self.operands.join(", "), self.tail)
    }
}
