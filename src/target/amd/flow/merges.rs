//! Boolean phis where lanes meet again. A lane mask is one scalar value, so a copy on one path would overwrite what the
//! lanes of another have put there. Such a copy becomes a merge under exec.

use super::masks::parts_at_continue;
use crate::ir::{BlockId, Opcode, Region, Skeleton};
use crate::mir::{self, Function, Pin, Reg, Role, Source};
use crate::target::amd::files::class;
use crate::target::amd::isa::{self, Chip, op};
use crate::target::amd::machine::{self, for_masks, shape, token};

const FALSE: Source = Source::Imm(0);

/// Rewrites the copies into boolean phis. It runs after [`super::masks::add`].
pub fn rewrite(chip: Chip, skeleton: &Skeleton, function: &mut Function) {
    Merger { chip, skeleton, function }.list(&skeleton.body);
}

struct Merger<'a> {
    chip: Chip,
    skeleton: &'a Skeleton,
    function: &'a mut Function,
}

impl Merger<'_> {
    fn list(&mut self, list: &[Region]) {
        for (at, region) in list.iter().enumerate() {
            let around = || (Region::last(&list[..at]), Region::first(&list[at + 1..]));
            match region {
                Region::Block(_) => {}
                Region::If { divergent, then, otherwise, .. } => {
                    [then, otherwise].into_iter().for_each(|side| self.list(side));
                    let (before, merge) = around();
                    for phi in self.phis(merge).into_iter().filter(|_| *divergent) {
                        self.join_sides(phi, before, Region::last(then), Region::first(otherwise), merge);
                    }
                }
                Region::Loop { divergent, body } => {
                    self.list(body);
                    let mut phis = if *divergent { self.phis(around().1) } else { vec![] };
                    phis.extend(
                        self.phis(Region::first(body))
                            .into_iter()
                            .filter(|_| parts_at_continue(self.skeleton, body, false)),
                    );
                    for phi in phis {
                        for block in super::masks::blocks(body) {
                            while let Some(source) = self.take_copy(block, phi) {
                                self.merge(block, Pin::Free, phi, source, Source::Reg(phi));
                            }
                        }
                    }
                }
            }
        }
    }

    /// The variables of the boolean phis that head a block.
    fn phis(&self, block: BlockId) -> Vec<Reg> {
        let copies =
            self.function.blocks[block].iter().filter(|inst| inst.op == Opcode::COPY && inst.pin == Pin::First);
        copies.flat_map(mir::Inst::reads).filter(|&reg| self.function.regs[reg].class == class::MASK).collect()
    }

    fn find_copy(&self, block: BlockId, phi: Reg) -> Option<usize> {
        self.function.blocks[block].iter().position(|inst| inst.op == Opcode::COPY && inst.results[0] == phi)
    }

    fn take_copy(&mut self, block: BlockId, phi: Reg) -> Option<Source> {
        let at = self.find_copy(block, phi)?;
        Some(self.function.blocks[block].remove(at).operands[0].source)
    }

    fn join_sides(&mut self, phi: Reg, before: BlockId, then_end: BlockId, otherwise: BlockId, merge: BlockId) {
        let writers: Vec<BlockId> =
            (before.0..merge.0).map(BlockId).filter(|&block| self.find_copy(block, phi).is_some()).collect();
        let [first, second] = writers[..] else { return };
        let Some(new) = self.take_copy(second, phi) else { return };
        if (first, second) == (before, then_end) {
            // Where the other side begins, exec holds the first side's lanes even if that side was skipped.
            let Some(old) = self.take_copy(first, phi) else { return };
            let kept = match new {
                Source::Reg(_) => {
                    let kept = self.function.reg(class::MASK, Role::Variable);
                    self.function.blocks[then_end].push(mir::Inst::copy(kept, new).pinned(Pin::Last));
                    Source::Reg(kept)
                }
                constant => constant,
            };
            return self.merge(otherwise, Pin::First, phi, kept, old);
        }
        let old = self.find_copy(first, phi).map(|at| self.function.blocks[first][at].operands[0].source);
        self.merge(
            second,
            Pin::Free,
            phi,
            new,
            old.filter(|old| matches!(old, Source::Imm(_))).unwrap_or(Source::Reg(phi)),
        );
    }

    /// Sets `phi` to `new` in the active lanes and to `old` in the others.
    fn merge(&mut self, block: BlockId, pin: Pin, phi: Reg, new: Source, old: Source) {
        let exec = token(self.chip.exec());
        let mut code = vec![];
        let mut add = |op: isa::Opcode, result: Option<Reg>, operands: &[Source]| {
            let result = result.unwrap_or_else(|| self.function.reg(class::MASK, Role::Value));
            code.push(machine::build(self.function, &shape(for_masks(op, self.chip)), &[result], operands).pinned(pin));
            Source::Reg(result)
        };
        let constant = |source| matches!(source, Source::Imm(_)).then_some(source != FALSE);
        let widened = |source| if constant(source) == Some(true) { Source::Imm(u32::MAX) } else { source };
        match (constant(new), constant(old)) {
            (Some(true), Some(false)) => add(op!("s_mov_b64"), Some(phi), &[exec]),
            (Some(true), _) => add(op!("s_or_b64"), Some(phi), &[widened(old), exec]),
            (Some(false), _) => add(op!("s_andn2_b64"), Some(phi), &[widened(old), exec]),
            (_, Some(false)) => add(op!("s_and_b64"), Some(phi), &[new, exec]),
            (_, Some(true)) => add(op!("s_orn2_b64"), Some(phi), &[new, exec]),
            _ => {
                let halves = [add(op!("s_and_b64"), None, &[new, exec]), add(op!("s_andn2_b64"), None, &[old, exec])];
                add(op!("s_or_b64"), Some(phi), &halves)
            }
        };
        let insts = &mut self.function.blocks[block];
        let mut at = if pin == Pin::First {
            0
        } else {
            insts.iter().position(|inst| inst.pin == Pin::Last).unwrap_or(insts.len())
        };
        // These clobber SCC, so they may not come between a branch and the instruction that sets SCC for it.
        let is_read = |inst: &mir::Inst| {
            inst.results.iter().any(|&reg| {
                self.function.regs[reg].class == class::SCC && insts[insts.len() - 1].reads().any(|read| read == reg)
            })
        };
        if at > 0 && is_read(&insts[at - 1]) {
            at -= 1;
        }
        insts.splice(at..at, code);
    }
}
