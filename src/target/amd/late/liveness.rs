//! Which scalar registers are live, exec and SCC among them.

use crate::target::amd::isa::{Chip, Class, Inst, Program, Reg, Trait};

/// A set of scalar registers.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Scalars(u128);

impl Scalars {
    fn of(reg: Reg) -> Self {
        match reg.index {
            // SCC takes the bit of the null register, which is never live.
            Reg::SCC => Self(1 << Reg::NULL),
            Reg::NULL | 128.. => Self(0),
            first => Self(((1 << reg.size) - 1) << first),
        }
    }

    /// Whether any of these registers is in the set.
    pub fn has(self, reg: Reg) -> bool {
        self.0 & Self::of(reg).0 != 0
    }

    /// Whether SCC is in the set.
    pub fn has_scc(self) -> bool {
        self.has(Reg::new(Reg::SCC, 1))
    }

    /// What is live before an instruction, if this is live after it.
    pub fn before(self, inst: &Inst, chip: Chip) -> Self {
        let kept = inst.op.has(Trait::Accumulates).then(|| inst.defs.iter().copied()).into_iter().flatten();
        let unwritten = inst.writes(chip).fold(self.0, |live, reg| live & !Self::of(reg).0);
        Self(inst.reads(chip).chain(kept).fold(unwritten, |live, reg| live | Self::of(reg).0))
    }

    /// Whether an instruction is useless if this is live after it.
    pub fn can_drop(self, inst: &Inst, chip: Chip) -> bool {
        // GFX9 reads FLAT_SCRATCH without naming it.
        let ordinary =
            |reg: Reg| !self.has(reg) && !reg.is_vector() && (chip.is_gfx10() || !(102..Reg::VCC).contains(&reg.index));
        (inst.class() == Class::Salu || inst.class().is_valu())
            && inst.writes(chip).next().is_some()
            && inst.writes(chip).all(ordinary)
    }
}

/// What is live at the end of each block. What only useless instructions read is not.
pub fn live_out(program: &Program) -> Vec<Scalars> {
    let count = program.blocks.len();
    let (mut heads, mut ends) = (vec![Scalars::default(); count], vec![Scalars::default(); count]);
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for block in (0..count).rev() {
            ends[block] = Scalars(program.successors(block).fold(0, |live, next| live | heads[next].0));
            let step = |live: Scalars, inst| {
                if live.can_drop(inst, program.chip) { live } else { live.before(inst, program.chip) }
            };
            let head = program.blocks[block].iter().rev().fold(ends[block], step);
            changed |= std::mem::replace(&mut heads[block], head) != head;
        }
    }
    ends
}
