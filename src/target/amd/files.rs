//! The register files, and the places where a value can be.

use super::isa::{Chip, Reg};
use super::stats;
use crate::mir::{ClassId, File, RegClass, Registers};
use crate::select::Loc;

/// Where extraction can keep a value.
pub mod loc {
    use super::Loc;
    /// A VGPR. A narrow value is in the low bits, under anything.
    pub const VECTOR: Loc = Loc(0);
    /// An SGPR. A boolean is 0 or 1.
    pub const SCALAR: Loc = Loc(1);
    /// A lane mask, in which inactive lanes hold anything.
    pub const MASK: Loc = Loc(2);
    /// The scalar condition code.
    pub const SCC: Loc = Loc(3);
    /// An inline constant or a literal.
    pub const IMMEDIATE: Loc = Loc(4);
    /// A VGPR that keeps its value in inactive lanes.
    pub const WHOLE: Loc = Loc(5);
}

/// The register classes, in the order of [`registers`].
pub mod class {
    use super::ClassId;
    /// A VGPR.
    pub const VECTOR: ClassId = ClassId(0);
    /// An SGPR.
    pub const SCALAR: ClassId = ClassId(1);
    /// A lane mask: one SGPR or two, or VCC.
    pub const MASK: ClassId = ClassId(2);
    /// The scalar condition code.
    pub const SCC: ClassId = ClassId(3);
    /// A VGPR that keeps its value in inactive lanes.
    pub const WHOLE: ClassId = ClassId(4);
    /// A spilled SGPR: one lane of a VGPR.
    pub const LANE: ClassId = ClassId(5);
    /// A spilled lane mask.
    pub const LANES: ClassId = ClassId(6);
    /// A spilled VGPR: a word of scratch memory.
    pub const SLOT: ClassId = ClassId(7);
    /// A saved exec. It lives long, so it keeps out of VCC.
    pub const SAVED: ClassId = ClassId(8);
}

/// The spilled VGPRs that an immediate offset reaches on both generations.
const SLOTS: u16 = 512;
/// One VGPR in this many is kept back to hold spilled SGPRs.
const SPILL_SHARE: u16 = 16;

/// The fewest VGPRs that the halves of a wave can share.
pub const SHARED_VGPRS: u16 = 8;

/// The class of the registers in a location.
pub fn class_of(at: Loc) -> ClassId {
    match at {
        loc::VECTOR => class::VECTOR,
        loc::MASK => class::MASK,
        loc::SCC => class::SCC,
        loc::WHOLE => class::WHOLE,
        _ => class::SCALAR,
    }
}

/// The SGPR that is kept back to address spilled VGPRs.
pub fn spill_base(chip: Chip) -> Reg {
    Reg::new(chip.generation.pick(101, 105), 1)
}

/// The files and classes of a chip. A workgroup's waves must fit one compute unit, which may limit the VGPRs.
/// A shader that `exports_early` must wait before it overwrites what it has exported, so it avoids reusing registers.
/// If the objective `weighs_vgprs`, every second count of them is a level to aim for, whatever its occupancy.
pub fn registers(chip: Chip, workgroup_size: u32, exports_early: bool, weighs_vgprs: bool) -> Registers {
    let (file, granule, most_waves) = stats::vgpr_file(chip);
    let fewest_waves =
        workgroup_size.div_ceil(chip.wave_size).div_ceil(chip.generation.pick(4, 2)).clamp(1, most_waves);
    let allowed = |waves: u32| (file / waves / granule * granule).min(256) as u16;
    let for_spills = allowed(fewest_waves) / SPILL_SHARE;
    let spilled = for_spills * chip.wave_size as u16;
    // On GFX10 the halves of a wave share some more.
    let vgprs = allowed(fewest_waves) - for_spills - chip.generation.pick(0, SHARED_VGPRS + 4);
    let mut steps: Vec<u16> = (fewest_waves..=most_waves).rev().map(|waves| allowed(waves).min(vgprs)).collect();
    steps.extend((2..vgprs).step_by(2).filter(|_| weighs_vgprs));
    steps.sort_unstable();
    steps.dedup();
    let (sgprs, vcc_end) = (spill_base(chip).index, Reg::VCC + u16::from(chip.mask_size()));

    let mut registers = Registers::default();
    let mut file = |name, units, file: File| registers.files.push(File { name, units, ..file });
    let vector = file("VGPRs", vgprs, File { per_lane: true, steps, rotate: exports_early, ..File::default() });
    let scalar =
        file("SGPRs", vcc_end, File { reserved: std::iter::once(sgprs..Reg::VCC).collect(), ..File::default() });
    let scc = file("SCC", 1, File { scarce: true, ..File::default() });
    let lanes = file("lanes for spilled SGPRs", spilled, File::default());
    let slots = file("scratch words for spilled VGPRs", SLOTS, File { per_lane: true, ..File::default() });
    let plain = |name, file, size, limit| RegClass { name, file, size, limit, ..RegClass::default() };
    let classes = [
        RegClass { spill: Some(class::SLOT), ..plain("v", vector, 1, vgprs) },
        RegClass { spill: Some(class::LANE), ..plain("s", scalar, 1, sgprs) },
        RegClass {
            spill: Some(class::LANES),
            prefer: Some(Reg::VCC),
            ..plain("mask", scalar, chip.mask_size(), vcc_end)
        },
        plain("scc", scc, 1, 1),
        RegClass { whole_wave: true, ..plain("whole", vector, 1, vgprs) },
        plain("lane", lanes, 1, spilled),
        plain("lanes", lanes, chip.mask_size(), spilled),
        plain("slot", slots, 1, SLOTS),
        RegClass { spill: Some(class::LANES), ..plain("saved", scalar, chip.mask_size(), sgprs) },
    ];
    for class in classes {
        registers.classes.push(class);
    }
    registers
}
