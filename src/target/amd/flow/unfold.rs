//! From the allocated tree of regions to a flat program with branches.
//!
//! Code may run with no lane active only where that is harmless. Wherever exec may have become empty, a branch skips to
//! the end of the innermost divergent side or loop; a later pass drops those that skip too little.

use super::masks::{blocks, discards, loses_lanes, parts_at_continue};
use crate::Result;
use crate::ir::{BlockId, Exit, Region, Skeleton};
use crate::mir::{self, Function};
use crate::target::amd::isa::{self, Block, Inst, Mod, Operand, Reg, op};
use crate::target::amd::late::physical::Converter;
use crate::target::amd::machine::{Pseudo, for_masks};

/// The target of an export that only tells the hardware that the wave is done.
const NULL_EXPORT: u32 = 9;

#[derive(Clone, Copy)]
struct Label(usize);

/// The places that a loop's jumps go to.
#[derive(Clone, Copy)]
struct Targets {
    again: Label,
    exit: Label,
}

/// Where a wave goes once no lane is alive. Its last export tells the hardware so by an empty exec.
#[derive(Clone, Copy)]
struct EarlyExit {
    /// For a wave that still has helper lanes active.
    clear: Label,
    empty: Label,
}

struct Unfolder<'a> {
    skeleton: &'a Skeleton,
    function: &'a Function,
    converter: &'a Converter<'a>,
    code: Vec<Block>,
    /// The block of each label.
    labels: Vec<usize>,
    loops: Vec<Targets>,
    /// Where to go when exec is empty, innermost last.
    skips: Vec<Label>,
    early_exit: Option<EarlyExit>,
    /// Whether exec may be empty once the next block has restored it.
    after_restore: bool,
}

/// The blocks of a function, after a prologue.
pub fn unfold(skeleton: &Skeleton, function: &Function, converter: &Converter, prologue: Block) -> Result<Vec<Block>> {
    let mut this = Unfolder {
        skeleton,
        function,
        converter,
        code: vec![prologue],
        labels: vec![],
        loops: vec![],
        skips: vec![],
        early_exit: None,
        after_restore: false,
    };
    this.block(BlockId::PREAMBLE)?;
    this.list(&skeleton.body)?;
    this.push(Inst::new(op!("s_endpgm"), &[], &[]));
    if let Some(EarlyExit { clear, empty }) = this.early_exit {
        this.bind(clear);
        this.mask_op(op!("s_mov_b64"), this.exec(), &[Operand::ZERO]);
        this.bind(empty);
        this.push(
            Inst::new(op!("exp"), &[], &[Operand::Off; 4])
                .with(Mod::Target, NULL_EXPORT)
                .with(Mod::Done, 1)
                .with(Mod::Vm, 1),
        );
        this.push(Inst::new(op!("s_endpgm"), &[], &[]));
    }
    for branch in this.code.iter_mut().filter_map(|block| block.last_mut()) {
        branch.target().into_iter().for_each(|label| branch.set(Mod::Imm, this.labels[label] as u32));
    }
    Ok(this.code)
}

impl Unfolder<'_> {
    fn push(&mut self, inst: Inst) {
        self.code.last_mut().expect("there is a first block").push(inst);
    }

    fn label(&mut self) -> Label {
        self.labels.push(0);
        Label(self.labels.len() - 1)
    }

    fn bind(&mut self, label: Label) {
        self.labels[label.0] = self.code.len();
        self.code.push(vec![]);
    }

    fn jump(&mut self, op: isa::Opcode, label: Label) {
        self.push(Inst::immediate(op, label.0 as u32));
        self.code.push(vec![]);
    }

    fn exec(&self) -> Reg {
        self.converter.chip.exec()
    }

    fn mask_op(&mut self, op: isa::Opcode, result: Reg, sources: &[Operand]) {
        self.push(Inst::new(for_masks(op, self.converter.chip), &[result], sources));
    }

    fn skip_if_empty(&mut self) {
        self.skips.last().copied().into_iter().for_each(|label| self.jump(op!("s_cbranch_execz"), label));
    }

    /// Keeps in `result` the lanes of `mask` in which a condition has a value.
    fn filter(&mut self, result: Reg, mask: Operand, condition: Operand, value: bool) {
        self.mask_op(if value { op!("s_and_b64") } else { op!("s_andn2_b64") }, result, &[mask, condition]);
    }

    /// Takes some lanes out of the masks that an instruction updates, from its operand `first` on.
    fn update(&mut self, inst: &mir::Inst, first: usize, lanes: Operand) {
        let results = &inst.results[inst.results.len() - (inst.operands.len() - first)..];
        for (at, &result) in (first..).zip(results) {
            self.filter(self.converter.reg(result), self.converter.mask(inst, at), lanes, false);
        }
    }

    fn list(&mut self, list: &[Region]) -> Result<()> {
        for (at, region) in list.iter().enumerate() {
            match region {
                Region::Block(block) => self.block(*block)?,
                Region::If { divergent, always_taken, then, otherwise } => {
                    let before = &self.function.blocks[Region::last(&list[..at])];
                    let start =
                        before.iter().rfind(|inst| matches!(Pseudo::of(inst.op), Some(Pseudo::If | Pseudo::Jump)));
                    let start = start.expect("a branch has a condition");
                    if *divergent {
                        self.divergent_branch(start, *always_taken, then, otherwise)?;
                    } else {
                        self.uniform_branch(start, then, otherwise)?;
                    }
                }
                Region::Loop { divergent, body } => self.repeat(*divergent, body)?,
            }
            // The next block begins by restoring exec, which may bring back no lane.
            let lost = match region {
                Region::If { divergent: true, then, otherwise, .. } => {
                    [then, otherwise].iter().any(|side| loses_lanes(self.skeleton, self.function, side))
                }
                Region::Loop { divergent: true, body } => discards(self.function, body),
                _ => false,
            };
            self.after_restore = lost;
        }
        Ok(())
    }

    fn block(&mut self, block: BlockId) -> Result<()> {
        let (chip, exec) = (self.converter.chip, self.exec());
        let mut may_be_empty = std::mem::take(&mut self.after_restore);
        for inst in &self.function.blocks[block] {
            match Pseudo::of(inst.op) {
                Some(Pseudo::If | Pseudo::Jump) => {}
                Some(Pseudo::Else) => {
                    self.filter(exec, self.converter.mask(inst, 0), exec.into(), false);
                    self.skip_if_empty();
                }
                Some(Pseudo::Leave) => self.leave(inst, self.skeleton.blocks[block].exit),
                Some(Pseudo::Discard) => self.discard(inst),
                Some(Pseudo::IsHelper) => {
                    let live = if inst.operands.is_empty() { exec.into() } else { self.converter.mask(inst, 0) };
                    self.filter(self.converter.reg(inst.results[1]), exec.into(), live, false);
                }
                _ => {
                    for physical in self.converter.convert(inst)? {
                        let restores = physical.writes_reg(chip, exec);
                        self.push(physical);
                        if restores && std::mem::take(&mut may_be_empty) && self.skeleton.blocks[block].divergent {
                            self.skip_if_empty();
                        }
                    }
                }
            }
        }
        Ok(())
    }

    fn uniform_branch(&mut self, start: &mir::Inst, then: &[Region], otherwise: &[Region]) -> Result<()> {
        let [second, merge] = [self.label(), self.label()];
        self.jump(if start.data[0] == 0 { op!("s_cbranch_scc0") } else { op!("s_cbranch_scc1") }, second);
        self.list(then)?;
        self.jump(op!("s_branch"), merge);
        self.bind(second);
        self.list(otherwise)?;
        self.bind(merge);
        Ok(())
    }

    /// The instructions of a side, if it is one block.
    fn plain_side(&self, side: &[Region]) -> Option<Vec<&mir::Inst>> {
        let insts = blocks(side).flat_map(|block| &self.function.blocks[block]);
        (side.len() == 1).then(|| insts.filter(|inst| inst.op != Pseudo::Else.opcode()).collect())
    }

    fn divergent_branch(
        &mut self,
        start: &mir::Inst,
        always_taken: bool,
        then: &[Region],
        otherwise: &[Region],
    ) -> Result<()> {
        let (exec, condition, sense) = (self.exec(), self.converter.mask(start, 0), start.data[0] == 0);
        let saved = start.results.get(1).map(|&saved| self.converter.reg(saved));
        let sides = [self.plain_side(then), self.plain_side(otherwise)];
        for (side, leaves_on) in [(0, sense), (1, !sense)] {
            // A bare `break` needs no side of its own: the lanes that stay are what the merge restores.
            let breaks = self.skeleton.blocks[Region::last([then, otherwise][side])].exit == Exit::Break;
            let (Some(&[leave]), Some([]), Some(saved), true) =
                (sides[side].as_deref(), sides[1 - side].as_deref(), saved, breaks)
            else {
                continue;
            };
            if leave.operands.len() == 1 {
                self.filter(saved, exec.into(), condition, !leaves_on);
                return Ok(());
            }
        }
        match saved {
            Some(saved) => self.mask_op(
                if sense { op!("s_and_saveexec_b64") } else { op!("s_andn1_saveexec_b64") },
                saved,
                &[condition],
            ),
            None if sense && self.converter.mask(start, 1).reg().is_none() => {
                self.mask_op(op!("s_mov_b64"), exec, &[condition])
            }
            None => self.filter(exec, exec.into(), condition, sense),
        }
        for (side, skips) in [(then, !always_taken), (otherwise, false)] {
            let end = self.label();
            self.skips.push(end);
            if skips {
                self.skip_if_empty();
            }
            self.list(side)?;
            self.skips.pop();
            self.bind(end);
        }
        Ok(())
    }

    fn repeat(&mut self, divergent: bool, body: &[Region]) -> Result<()> {
        let [header, latch, exit] = [self.label(), self.label(), self.label()];
        let rejoins = parts_at_continue(self.skeleton, body, false);
        self.bind(header);
        self.loops.push(Targets { again: if rejoins { latch } else { header }, exit });
        self.skips.extend(divergent.then_some(if rejoins { latch } else { exit }));
        self.list(body)?;
        self.skips.truncate(self.skips.len() - usize::from(divergent));
        self.loops.pop();
        if rejoins {
            // The body's last instruction brings back the lanes that continued.
            let restore = self.code.last_mut().and_then(Vec::pop);
            self.bind(latch);
            restore.into_iter().for_each(|restore| self.push(restore));
        }
        self.jump(if rejoins { op!("s_cbranch_execnz") } else { op!("s_branch") }, header);
        self.bind(exit);
        Ok(())
    }

    fn leave(&mut self, inst: &mir::Inst, exit: Exit) {
        let targets = *self.loops.last().expect("a jump is in a loop");
        if inst.operands.is_empty() {
            return self.jump(op!("s_branch"), if exit == Exit::Break { targets.exit } else { targets.again });
        }
        self.update(inst, 0, self.exec().into());
        if exit == Exit::Break {
            self.jump(op!("s_cbranch_scc0"), targets.exit);
        }
        self.mask_op(op!("s_mov_b64"), self.exec(), &[Operand::ZERO]);
        self.skip_if_empty();
    }

    fn discard(&mut self, inst: &mir::Inst) {
        let (exec, condition, sense) = (self.exec(), self.converter.mask(inst, 0), inst.data[0] == 0);
        let (has_helpers, last) = (inst.data[2] != 0, inst.operands.len() - 1);
        let stays_as_helper = has_helpers && inst.data[1] != 0;
        let end = self.early_exit.unwrap_or_else(|| EarlyExit { clear: self.label(), empty: self.label() });
        self.early_exit = Some(end);
        let outermost = if last == 0 { exec } else { self.converter.reg(inst.results[inst.results.len() - 1]) };
        let before = if last == 0 { exec.into() } else { self.converter.mask(inst, last) };
        if last == usize::from(has_helpers) && (stays_as_helper || last == 0) {
            self.filter(outermost, before, condition, !sense);

            if stays_as_helper {
                // Quads with no live lane left have nothing to help.
                self.mask_op(op!("s_wqm_b64"), exec, &[outermost.into()]);
            }
            self.jump(op!("s_cbranch_execz"), end.empty);
            return;
        }
        let lanes = self.converter.reg(inst.results[1]);
        self.filter(lanes, exec.into(), condition, sense);
        self.update(inst, if stays_as_helper { last } else { 1 }, lanes.into());
        self.jump(op!("s_cbranch_scc0"), end.clear);
        if !stays_as_helper {
            self.filter(exec, exec.into(), lanes.into(), false);
            self.skip_if_empty();
        }
    }
}
