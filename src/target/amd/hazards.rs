//! Dependencies that the hardware does not check, and the `s_nop`s that cover them.
//!
//! The distances are those of the ISA manuals' tables of wait states, with the GFX10.3 faults that Mesa works around.

use super::isa::{Chip, Class, Inst, Mod, Program, Reg, Trait, op};

/// GFX9's wait states between a vector ALU's write of a VGPR and a read of it through DPP. The scheduler tries to fill
/// these three kinds.
pub(super) const BEFORE_DPP: u8 = 2;
/// Those between its write of an SGPR and the use of that to select a lane.
pub(super) const BEFORE_LANE_SELECT: u8 = 4;
/// Those between its write of an SGPR and a read by a vector memory instruction.
pub(super) const BEFORE_MEMORY: u8 = 5;

/// Inserts the `s_nop`s.
pub fn insert(program: &mut Program) {
    let predecessors = program.predecessors();
    for block in 0..program.blocks.len() {
        let mut at = 0;
        while at < program.blocks[block].len() {
            let history = History { program, predecessors: &predecessors };
            let missing = history.missing_states(block, at);
            if missing > 0 {
                program.blocks[block].insert(at, Inst::immediate(op!("s_nop"), missing - 1));
                at += 1;
            }
            at += 1;
        }
    }
}

struct History<'a> {
    program: &'a Program,
    predecessors: &'a [Vec<usize>],
}

impl History<'_> {
    /// How many of `states` wait states are lacking, on the worst path, since an instruction that `is_cause`.
    fn lacking(&self, block: usize, end: usize, mut states: u32, is_cause: &dyn Fn(&Inst) -> bool) -> u32 {
        for inst in self.program.blocks[block][..end].iter().rev() {
            if is_cause(inst) {
                return states;
            }
            states = states.saturating_sub(if inst.op == op!("s_nop") { inst.get(Mod::Imm) + 1 } else { 1 });
            if states == 0 {
                return 0;
            }
        }
        let before = self.predecessors[block].iter();
        before.map(|&block| self.lacking(block, self.program.blocks[block].len(), states, is_cause)).max().unwrap_or(0)
    }

    fn missing_states(&self, block: usize, at: usize) -> u32 {
        let (inst, chip) = (&self.program.blocks[block][at], self.program.chip);
        let mut missing = 0;
        let mut after = |states: u8, is_cause: &dyn Fn(&Inst) -> bool| {
            missing = missing.max(self.lacking(block, at, states.into(), is_cause))
        };
        let valu_writes = |reg: Reg| move |cause: &Inst| cause.class().is_valu() && cause.writes_reg(chip, reg);
        let salu_writes = |reg: Reg| move |cause: &Inst| cause.class() == Class::Salu && cause.writes_reg(chip, reg);
        if chip.is_gfx10() {
            if inst.nsa_words(chip) > 1 {
                after(1, &salu_writes(chip.exec()));
            }
            if inst.op == op!("s_denorm_mode") {
                after(3, &|cause| {
                    cause.op.has(Trait::Atomic) && (cause.op.has_part("fmin") || cause.op.has_part("fmax"))
                });
            }
            return missing;
        }
        if let (true, Some(source)) = (inst.is_dpp(), inst.srcs.first().and_then(|src| src.reg())) {
            after(5, &valu_writes(chip.exec()));
            after(BEFORE_DPP, &valu_writes(source));
        }
        if inst.op == op!("v_readlane_b32") || inst.op == op!("v_writelane_b32") {
            inst.srcs[1].reg().into_iter().for_each(|lane| after(BEFORE_LANE_SELECT, &valu_writes(lane)));
        }
        if inst.class() == Class::Vmem {
            inst.srcs
                .iter()
                .filter_map(|src| src.reg())
                .filter(|reg| !reg.is_vector())
                .for_each(|reg| after(BEFORE_MEMORY, &valu_writes(reg)));
        }
        if inst.class().is_valu() {
            after(1, &|cause| late_store_data(cause, chip).is_some_and(|data| inst.writes_reg(chip, data)));
        }
        if inst.op.has(Trait::ReadsM0) {
            after(1, &salu_writes(Reg::new(Reg::M0, 1)));
        }
        let is_setreg = |inst: &Inst| inst.op == op!("s_setreg_b32") || inst.op == op!("s_setreg_imm32_b32");
        if is_setreg(inst) || inst.op == op!("s_getreg_b32") {
            after(2, &is_setreg);
        }
        missing
    }
}

/// The data of a store so wide that GFX9 reads it one cycle late.
fn late_store_data(inst: &Inst, chip: Chip) -> Option<Reg> {
    use super::isa::Format::*;
    let data = match inst.op.format(chip.generation)? {
        Mubuf | Mtbuf if inst.srcs.get(2)?.reg().is_none() => inst.srcs.get(3)?,
        Global | Scratch => inst.srcs.get(2)?,
        _ => return None,
    };
    data.reg().filter(|reg| reg.size > 2)
}
