//! DPP's second chance, and an early end to whole-quad mode.

use crate::target::amd::isa::{Block, Chip, Class, Encoding, Inst, Mod, Operand, Reg, op};
use crate::target::amd::select::alu::with_lanes_of;

/// Folds each DPP move into its one reader, where the registers have made a short encoding possible: a select or a carry
/// in VCC, or a multiply-add onto its own result.
pub fn fold_moves(block: &mut Block, chip: Chip) {
    let mut at = 0;
    while at < block.len() {
        match fold(&block[at], &block[at + 1..], chip) {
            Some((distance, folded)) => {
                block[at + 1 + distance] = folded;
                block.remove(at);
            }
            None => at += 1,
        }
    }
}

fn fold(mov: &Inst, later: &[Inst], chip: Chip) -> Option<(usize, Inst)> {
    if mov.op != op!("v_mov_b32")
        || !mov.is_dpp()
        || !mov.is(Mod::SingleUse)
        || mov.merges()
        || mov.is(Mod::Neg)
        || mov.is(Mod::Abs)
    {
        return None;
    }
    let (moved, source) = (mov.defs[0], mov.srcs[0].reg()?);
    let distance =
        later.iter().position(|inst| inst.reads(chip).any(|reg| reg.overlaps(moved)) || inst.reads_reg(chip, moved))?;
    let reader = &later[distance];
    let disturbs = |inst: &Inst| [source, moved, chip.exec()].into_iter().any(|reg| inst.writes_reg(chip, reg));
    let uses = reader.srcs.iter().filter(|src| src.reg().is_some_and(|reg| reg.overlaps(moved))).count();
    let plain =
        reader.class().is_valu() && matches!(reader.encoding, Encoding::Native | Encoding::Vop3) && !reader.merges();
    if !plain || uses != 1 || later[..distance].iter().any(disturbs) {
        return None;
    }
    let mut first = if reader.srcs[0] == moved.into() {
        reader.clone()
    } else {
        reader.commuted().filter(|inst| inst.srcs[0] == moved.into())?
    };
    first.srcs[0] = Operand::Reg(source);
    with_lanes_of(first, mov).shortest(chip).map(|folded| (distance, folded))
}

/// Moves the end of whole-quad mode up past the last samples. The texture unit takes a derivative from the coordinates of
/// all four lanes, active or not, and fetches nothing for those that are not.
pub fn end_quads_early(block: &mut Block, chip: Chip) {
    let Some(end) = block.iter().position(|inst| inst.is(Mod::EndsQuads)) else { return };
    let Some(live) = block[end].srcs.first().and_then(|src| src.reg()).filter(|_| block[end].srcs.len() == 1) else {
        return;
    };
    let mut coordinates: Vec<Reg> = vec![];
    let mut first_sample = end;
    for at in (0..end).rev() {
        let inst = &block[at];
        let is_sample = inst.op.name().starts_with("image_");
        let crosses = inst.is_dpp()
            || inst.class() == Class::Lds
            || inst.op.name().contains("lane")
            || inst.class() == Class::Salu && inst.reads_reg(chip, chip.exec());
        let feeds = inst.writes(chip).any(|reg| coordinates.iter().any(|needed| needed.overlaps(reg)));
        if crosses || feeds || inst.writes_reg(chip, live) || inst.writes_reg(chip, chip.exec()) {
            break;
        }
        if is_sample {
            coordinates.extend(inst.srcs[3..].iter().filter_map(|src| src.reg()));
            first_sample = at;
        }
    }
    block[first_sample..=end].rotate_right(1);
}
