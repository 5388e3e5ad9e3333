//! From allocated machine IR to physical instructions: registers, copies, spills and the start of a wave.

use smallvec::{SmallVec, smallvec};

use crate::index::Table;
use crate::launch::amd::{HardwareStage, Interface, Role};
use crate::mir::{self, ClassId, Function, Source};
use crate::target::amd::files::{class, spill_base};
use crate::target::amd::isa::{Block, Chip, Format, Inst, Mod, Operand, Reg, Type, op};
use crate::target::amd::machine::{self, SHARED_VGPR, for_masks, untoken};
use crate::target::amd::stats;
use crate::{Error, Result};

/// Added to the high word of the scratch descriptor, this leaves the address alone in it.
const SCRATCH_HIGH: u32 = 0x7fff_0000;
/// `s_setreg_b32` of all of `FLAT_SCR_LO`; the high word is the next register.
const FLAT_SCRATCH_FIELD: u32 = 31 << 11 | 20;
/// GFX9 has `FLAT_SCRATCH` among the SGPRs.
const FLAT_SCRATCH: u16 = 102;

/// The physical registers of an allocated function.
pub struct Converter<'a> {
    pub chip: Chip,
    function: &'a Function,
    readers: Table<mir::Reg, u32>,
    /// The first VGPR that holds spilled SGPRs.
    first_lanes: u16,
    /// The VGPRs that each lane has for itself.
    pub own_vgprs: u16,
    /// The scratch words that hold spilled VGPRs.
    pub slots: u32,
}

impl<'a> Converter<'a> {
    /// Lays out what the allocator has not: spilled and shared registers go above `least_vgprs` and all allocated ones.
    pub fn new(chip: Chip, function: &'a Function, least_vgprs: u16) -> Self {
        let mut readers = Table::filled(function.regs.len(), 0);
        function.insts().flat_map(mir::Inst::reads).for_each(|reg| readers[reg] += 1);
        let end = |classes: &[ClassId], size: u8| {
            let written = function
                .insts()
                .flat_map(|inst| &inst.results)
                .filter(|&&reg| classes.contains(&function.regs[reg].class));
            written.map(|&reg| function.unit(reg) + u16::from(size)).max().unwrap_or(0)
        };
        let first_lanes = end(&[class::VECTOR, class::WHOLE], 1).max(least_vgprs);
        let lanes = end(&[class::LANE], 1).max(end(&[class::LANES], chip.mask_size()));
        let own_vgprs = first_lanes + lanes.div_ceil(chip.wave_size as u16);
        Self { chip, function, readers, first_lanes, own_vgprs, slots: end(&[class::SLOT], 1).into() }
    }

    /// The first VGPR that the halves of a wave share. They follow the wave's own, which are allocated in granules.
    pub fn first_shared(&self) -> u16 {
        self.own_vgprs.max(1).next_multiple_of(stats::vgpr_file(self.chip).1 as u16)
    }

    fn class(&self, reg: mir::Reg) -> ClassId {
        Some(self.function.regs[reg].class).filter(|&class| class != class::SAVED).unwrap_or(class::MASK)
    }

    /// The register of a value that is not spilled.
    pub fn reg(&self, reg: mir::Reg) -> Reg {
        let unit = self.function.unit(reg);
        match self.class(reg) {
            class::VECTOR | class::WHOLE => Reg::new(Reg::V0 + unit, 1),
            class::MASK => Reg::new(unit, self.chip.mask_size()),
            class::SCC => Reg::new(Reg::SCC, 1),
            _ => Reg::new(unit, 1),
        }
    }

    fn fixed(&self, token: u32) -> Reg {
        let reg = untoken(token);
        reg.index.checked_sub(SHARED_VGPR).map_or(reg, |shared| Reg::new(Reg::V0 + self.first_shared() + shared, 1))
    }

    fn operand(&self, source: Source, ty: Type) -> Operand {
        match source {
            Source::Reg(reg) => self.reg(reg).into(),
            Source::Token(token) => self.fixed(token).into(),
            Source::Undef => Operand::Off,
            Source::Imm(value) if ty.is_half() => {
                Operand::inline((value & 0xffff).into(), ty).unwrap_or(Operand::Literal(value & 0xffff))
            }
            Source::Imm(value) if ty.size(self.chip) == 2 => {
                Operand::inline(value as i32 as u64, Type::I64).unwrap_or(Operand::Literal(value))
            }
            Source::Imm(value) => Operand::inline(value.into(), ty).unwrap_or(Operand::Literal(value)),
        }
    }

    /// An operand that is a lane mask.
    pub fn mask(&self, inst: &mir::Inst, at: usize) -> Operand {
        self.operand(inst.operands[at].source, Type::Mask)
    }

    /// The physical instructions for a copy or an instruction of the table.
    pub fn convert(&self, inst: &mir::Inst) -> Result<SmallVec<[Inst; 2]>> {
        let Some(mut physical) = machine::shape_of(inst) else {
            return self.copy(inst.results[0], inst.operands[0].source);
        };
        let (info, is_image) = (physical.op.info(), physical.op.format(self.chip.generation) == Some(Format::Mimg));
        let run = |results: bool, at: usize| {
            inst.groups.iter().find(|group| group.results == results && usize::from(group.start) == at)
        };
        let joined = |first: Reg, count: u8| Reg::new(first.index, first.size * count);
        physical.defs.extend((inst.mods.0 != 0).then(|| self.fixed(inst.mods.0)));
        let mut at = 0;
        while let Some(&result) = inst.results.get(at) {
            let count = run(true, at).map_or(1, |group| group.len);
            physical.defs.extend((self.class(result) != class::SCC).then(|| joined(self.reg(result), count)));
            at += usize::from(count);
        }
        let mut at = 0;
        while at < inst.operands.len() && (is_image || physical.srcs.len() < info.sources.len()) {
            let ty = info.sources.get(physical.srcs.len()).copied().unwrap_or(Type::Any);
            let count = run(false, at).map_or(1, |group| group.len);
            let members: SmallVec<[Operand; 8]> =
                inst.operands[at..][..count.into()].iter().map(|member| self.operand(member.source, ty)).collect();
            let first = members[0].reg().filter(|first| {
                (0..).zip(&members).all(|(at, member)| count == 1 || member.reg() == Some(first.part(at)))
            });
            physical.srcs.extend(first.map_or(members, |first| smallvec![joined(first, count).into()]));
            at += usize::from(count);
        }
        if physical.is(Mod::ConstantData) {
            physical.srcs[1] = Operand::Literal(0);
        } else if physical.op == op!("s_waitcnt_vscnt") {
            physical.srcs.push(Reg::new(Reg::NULL, 1).into());
        } else if physical.is_dpp() && inst.results.first().is_some_and(|&result| self.readers[result] == 1) {
            physical.set(Mod::SingleUse, 1);
        }
        Ok(smallvec![physical])
    }

    fn copy(&self, to: mir::Reg, from: Source) -> Result<SmallVec<[Inst; 2]>> {
        let from_reg = if let Source::Reg(reg) = from { Some(reg) } else { None };
        let lanes = |spilled: mir::Reg, held: Reg| {
            let (unit, wave) = (self.function.unit(spilled), self.chip.wave_size as u16);
            (0..held.size).map(move |at| (unit + u16::from(at), held.part(at))).map(move |(unit, part)| {
                (Reg::new(Reg::V0 + self.first_lanes + unit / wave, 1), Operand::word((unit % wave).into()), part)
            })
        };
        let slot = |op, defs: &[Reg], data: &[Operand], spilled: mir::Reg| {
            let srcs = [&[Operand::Off, spill_base(self.chip).into()], data].concat();
            smallvec![Inst::new(op, defs, &srcs).with(Mod::Offset, 4 * u32::from(self.function.unit(spilled)))]
        };
        let plain = |op, from: Source, ty| smallvec![Inst::new(op, &[self.reg(to)], &[self.operand(from, ty)])];
        Ok(match (self.class(to), from_reg.map(|reg| (self.class(reg), reg)), from) {
            (_, _, Source::Undef) => smallvec![],
            (class::LANE | class::LANES, Some((class::SCALAR | class::MASK, from)), _) => lanes(to, self.reg(from))
                .map(|(vgpr, lane, part)| Inst::new(op!("v_writelane_b32"), &[vgpr], &[part.into(), lane]))
                .collect(),
            (class::SCALAR | class::MASK, Some((class::LANE | class::LANES, from)), _) => lanes(from, self.reg(to))
                .map(|(vgpr, lane, part)| Inst::new(op!("v_readlane_b32"), &[part], &[vgpr.into(), lane]))
                .collect(),
            (class::SLOT, Some((class::VECTOR, from)), _) => {
                slot(op!("scratch_store_dword"), &[], &[self.reg(from).into()], to)
            }
            (class::VECTOR, Some((class::SLOT, from)), _) => {
                slot(op!("scratch_load_dword"), &[self.reg(to)], &[], from)
            }
            (class::VECTOR | class::WHOLE, None | Some((class::VECTOR | class::WHOLE | class::SCALAR, _)), _) => {
                plain(op!("v_mov_b32"), from, Type::I32)
            }
            (class::SCALAR, None | Some((class::SCALAR, _)), _) => plain(op!("s_mov_b32"), from, Type::I32),
            (class::SCALAR, Some((class::VECTOR, _)), _) => plain(op!("v_readfirstlane_b32"), from, Type::I32),
            (class::MASK, _, Source::Imm(value)) => plain(
                for_masks(op!("s_mov_b64"), self.chip),
                Source::Imm(if value == 0 { 0 } else { u32::MAX }),
                Type::Mask,
            ),
            (class::MASK, None | Some((class::MASK, _)), _) => {
                plain(for_masks(op!("s_mov_b64"), self.chip), from, Type::Mask)
            }
            (to, from, _) => {
                return Err(Error::new(format!("cannot copy from {:?} to {to:?}", from.map(|from| from.0))));
            }
        })
    }

    /// What a wave does before anything else. `own_scratch` is the bytes of scratch memory that the NIR uses.
    pub fn prologue(&self, interface: &Interface, own_scratch: u32) -> Result<Block> {
        let chip = self.chip;
        let mut code = vec![];
        if matches!(interface.stage, HardwareStage::Vertex | HardwareStage::Ngg) {
            // Vertices first: fragment waves wait on them.
            code.push(Inst::immediate(op!("s_setprio"), 3));
        }
        if interface.stage == HardwareStage::Ngg {
            code.push(Inst::new(for_masks(op!("s_mov_b64"), chip), &[chip.exec()], &[Operand::word(u32::MAX)]));
        }
        if own_scratch + self.slots == 0 {
            return Ok(code);
        }
        let argument = |role, size| interface.with_role(role).map(|argument| Reg::new(argument.register.into(), size));
        let (Some(mut base), Some(offset)) = (argument(Role::RingOffsets, 2), argument(Role::ScratchOffset, 1)) else {
            return Err(Error::new("the shader needs scratch memory, and its interface has none"));
        };
        let vcc = Reg::new(Reg::VCC, 2);
        if interface.stage != HardwareStage::Compute {
            code.push(Inst::new(op!("s_load_dwordx2"), &[vcc], &[base.into(), Operand::Off]));
            base = vcc;
        }
        let sum = chip.generation.pick(Reg::new(FLAT_SCRATCH, 2), vcc);
        code.push(Inst::new(op!("s_add_u32"), &[sum.part(0)], &[base.part(0).into(), offset.into()]));
        code.push(Inst::new(op!("s_addc_u32"), &[sum.part(1)], &[base.part(1).into(), Operand::Literal(SCRATCH_HIGH)]));
        for half in 0..chip.generation.pick(0, 2) {
            code.push(
                Inst::new(op!("s_setreg_b32"), &[], &[sum.part(half).into()])
                    .with(Mod::Imm, FLAT_SCRATCH_FIELD + u32::from(half)),
            );
        }
        code.extend(
            (self.slots > 0).then(|| Inst::new(op!("s_mov_b32"), &[spill_base(chip)], &[Operand::word(own_scratch)])),
        );
        Ok(code)
    }
}
