//! Register allocation for SSA form, with vectors, alignment, precolouring and sub-registers.
//!
//! Every constraint first gets registers of its own, by way of copies. Coalescing then joins registers into *webs*, in
//! which each has a fixed offset, and so removes the copies again where it can. Two registers interfere only where
//! both are live with different values (Boissinot et al., 2009). Last, each web gets a base in its file. A live range
//! is split only to spill it.

mod assign;
mod constraints;
mod ranges;
mod spill;
mod webs;

use assign::Assignment;
use ranges::Ranges;
use webs::{Eagerness, Webs};

use crate::ir::Skeleton;
use crate::mir::{FileId, Function, Opcode, Registers, Source};
use crate::{Error, Result};

/// How many rounds of spilling may pass before allocation gives up.
const SPILL_ROUNDS: u16 = 24;

/// How an allocation went.
#[derive(Clone, Copy, Debug)]
pub struct Allocation {
    /// The units of the first file that its level of occupancy has.
    pub units: u16,
    /// Whether anything was spilled.
    pub spilled: bool,
}

/// Gives every register of a scheduled function its unit, and removes the copies that then do nothing.
///
/// `tries` is how many orders of assignment are tried to reach the occupancy that the pressure allows.
pub fn allocate(skeleton: &Skeleton, registers: &Registers, function: &mut Function, tries: u32) -> Result<Allocation> {
    let mut spiller = spill::Spiller::default();
    for round in 0..SPILL_ROUNDS {
        let mut constrained = function.clone();
        constraints::isolate(skeleton, registers, &mut constrained, round == 0);
        let ranges = Ranges::new(skeleton, registers, &constrained);
        match colour(skeleton, registers, &mut constrained, &ranges, tries) {
            Ok(units) => {
                remove_idle_copies(registers, &mut constrained);
                *function = constrained;
                return Ok(Allocation { units, spilled: round > 0 });
            }
            Err(file) => spiller.relieve(skeleton, registers, function, file)?,
        }
    }
    Err(Error::new("the shader does not fit the registers, even with spilling"))
}

/// Colours each file, or names one that is too small.
fn colour(
    skeleton: &Skeleton,
    registers: &Registers,
    function: &mut Function,
    ranges: &Ranges,
    tries: u32,
) -> Result<u16, FileId> {
    let mut step = 0;
    for file in registers.files.ids() {
        let floor = registers.files[file].step_for(ranges.peak(registers, function, file));
        let mut best: Option<(Webs, Assignment)> = None;
        // Coalescing can cost registers. It is given up in stages, and only to gain occupancy.
        for eagerness in [Eagerness::All, Eagerness::Copies, Eagerness::Snug, Eagerness::Scalars] {
            let webs = Webs::new(skeleton, registers, function, ranges, file, eagerness);
            let assignment = Assignment::search(&registers.files[file], &webs, floor, tries);
            if let Some(new) = assignment.filter(|new| best.as_ref().is_none_or(|best| new.step < best.1.step)) {
                best = Some((webs, new));
            }
            if best.as_ref().is_some_and(|best| best.1.step <= floor) {
                break;
            }
        }
        let (webs, mut assignment) = best.ok_or(file)?;
        step = if file == FileId(0) { assignment.step } else { step };
        assignment.polish(&registers.files[file], &webs);
        for (web, members) in webs.all.entries() {
            members
                .regs
                .iter()
                .for_each(|&reg| function.regs[reg].unit = Some(assignment.bases[web] + webs.offset(reg)));
        }
    }
    Ok(step)
}

fn remove_idle_copies(registers: &Registers, function: &mut Function) {
    let regs = &function.regs;
    let place = |reg| {
        let info: &crate::mir::RegInfo = &regs[reg];
        (registers.classes[info.class].file, registers.classes[info.class].size, info.unit)
    };
    for insts in function.blocks.iter_mut() {
        insts.retain(|inst| {
            inst.op != Opcode::COPY
                || match inst.operands[0].source {
                    Source::Reg(from) => place(from) != place(inst.results[0]) || !inst.is_plain_copy(),
                    source => source != Source::Undef,
                }
        });
    }
}
