//! A value in a scarce register is made once for each reader. Where the last one made is still there, it serves again.

use crate::Map;
use crate::mir::{FileId, Function, Inst, Reg, Registers, Role, Source};

/// Removes each write of a scarce register that repeats the last write to its file.
pub(super) fn drop_repeats(registers: &Registers, function: &mut Function) {
    let Function { blocks, regs } = function;
    let read: crate::Set<Reg> = blocks.iter().flatten().flat_map(Inst::reads).collect();
    let file = |reg: Reg| Some(registers.classes[regs[reg].class].file).filter(|&file| registers.files[file].scarce);
    for insts in blocks.iter_mut() {
        let mut last: Map<FileId, Inst> = Map::default();
        let mut renamed: Map<Reg, Reg> = Map::default();
        insts.retain_mut(|inst| {
            for operand in &mut inst.operands {
                operand.source =
                    operand.reg().and_then(|reg| renamed.get(&reg)).map_or(operand.source, |&reg| Source::Reg(reg));
            }
            let pure = inst.effects.writes == 0
                && inst.reads().all(|reg| regs[reg].role != Role::Variable && file(reg).is_none());
            let only_flags = inst.results.iter().all(|&reg| file(reg).is_some() || !read.contains(&reg));
            let earlier = inst.results.iter().find_map(|&reg| last.get(&file(reg)?)).filter(|_| pure && only_flags);
            let classes = |inst: &Inst| inst.results.iter().map(|&reg| regs[reg].class).collect::<Vec<_>>();
            let same = |earlier: &&Inst| {
                classes(earlier) == classes(inst)
                    && **earlier == Inst { results: earlier.results.clone(), pin: earlier.pin, ..inst.clone() }
            };
            if let Some(earlier) = earlier.filter(same) {
                renamed.extend(inst.results.iter().copied().zip(earlier.results.iter().copied()));
                return false;
            }
            last.retain(|_, earlier| earlier.effects.reads & inst.effects.writes == 0);
            last.extend(inst.results.iter().filter_map(|&reg| Some((file(reg)?, inst.clone()))));
            true
        });
    }
}
