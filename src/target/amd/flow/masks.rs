//! Gives each divergent branch and loop the register that saves exec, and each jump and discard the masks to update.
//!
//! The saved masks form a stack. A lane that breaks is taken out of those up to its loop's, and a lane that ends out of
//! all of them, so that restoring any of them never brings it back. Branches that follow one another share one mask,
//! and none is needed where exec is known to be full.

use crate::ir::{BlockId, Exit, Region, Skeleton};
use crate::mir::{self, Function, Pin, Reg, Role, Source};
use crate::target::amd::files::class;
use crate::target::amd::isa::{Chip, op};
use crate::target::amd::machine::{self, Amend, Pseudo, for_masks, resource, shape, token};
use crate::{Error, Result};

/// One level of the stack.
#[derive(Clone, Copy, PartialEq)]
enum Level {
    /// The lanes that entered a branch.
    Branch(Source),
    /// The lanes that began this round of a loop that has a divergent `continue`.
    Round(Reg),
    /// The lanes that entered a loop, if they can part in it.
    Loop(Option<Source>),
}

struct Walker<'a> {
    chip: Chip,
    skeleton: &'a Skeleton,
    function: &'a mut Function,
    stack: Vec<Level>,
    /// The block in which exec changes because whole-quad mode ends.
    quads_end: Option<BlockId>,
}

/// Adds the pseudo-instructions. `full` says that every lane is active at the start.
pub fn add(
    chip: Chip,
    skeleton: &Skeleton,
    function: &mut Function,
    full: bool,
    quads_end: Option<BlockId>,
) -> Result<()> {
    let mut walker = Walker { chip, skeleton, function, stack: vec![], quads_end };
    walker.list(&skeleton.body, full.then_some(Source::Imm(u32::MAX)))
}

/// The blocks of a list of regions.
pub fn blocks(list: &[Region]) -> impl Iterator<Item = BlockId> + use<> {
    (Region::first(list).0..=Region::last(list).0).map(BlockId)
}

/// Whether a loop's body has a `continue` under a divergent branch.
pub fn parts_at_continue(skeleton: &Skeleton, list: &[Region], parted: bool) -> bool {
    list.iter().any(|region| match region {
        Region::Block(block) => parted && skeleton.blocks[*block].exit == Exit::Continue,
        Region::If { divergent, then, otherwise, .. } => {
            [then, otherwise].iter().any(|side| parts_at_continue(skeleton, side, parted || *divergent))
        }
        Region::Loop { .. } => false,
    })
}

/// Whether some lanes that enter a list may not come out at its end.
pub fn loses_lanes(skeleton: &Skeleton, function: &Function, list: &[Region]) -> bool {
    let depth = skeleton.blocks[Region::first(list)].loop_depth;
    blocks(list).any(|block| {
        skeleton.blocks[block].loop_depth == depth
            && matches!(skeleton.blocks[block].exit, Exit::Break | Exit::Continue)
    }) || discards(function, list)
}

/// Whether a list has a discard.
pub fn discards(function: &Function, list: &[Region]) -> bool {
    blocks(list).any(|block| function.blocks[block].iter().any(|inst| inst.op == Pseudo::Discard.opcode()))
}

impl Walker<'_> {
    fn variable(&mut self) -> Reg {
        self.function.reg(class::SAVED, Role::Variable)
    }

    fn copy_exec(&mut self, to: Reg, pin: Pin) -> mir::Inst {
        machine::build(self.function, &shape(for_masks(op!("s_mov_b64"), self.chip)), &[to], &[token(self.chip.exec())])
            .pinned(pin)
    }

    fn restore(&mut self, saved: Source, pin: Pin) -> mir::Inst {
        machine::set_exec(self.function, self.chip, saved).touching(0, resource::WAVE).pinned(pin)
    }

    /// Makes an instruction update the masks of the innermost levels, innermost first.
    fn update(inst: &mut mir::Inst, levels: &[Level]) {
        for level in levels.iter().rev() {
            if let Level::Branch(Source::Reg(reg)) | Level::Round(reg) | Level::Loop(Some(Source::Reg(reg))) = *level {
                inst.operands.push(reg.into());
                inst.results.push(reg);
            }
        }
    }

    /// `known` is something that equals exec.
    fn list(&mut self, list: &[Region], mut known: Option<Source>) -> Result<()> {
        for (at, region) in list.iter().enumerate() {
            let around = || (Region::last(&list[..at]), Region::first(&list[at + 1..]));

            match region {
                Region::Block(block) => {
                    known =
                        known.filter(|_| !discards(self.function, &list[at..=at]) && self.quads_end != Some(*block));
                    self.block(*block)?;
                }
                Region::If { divergent, then, otherwise, .. } => {
                    let steady = ![then, otherwise].iter().any(|side| loses_lanes(self.skeleton, self.function, side));
                    if *divergent {
                        let saved = self.branch(around(), then, otherwise, known.filter(|_| steady))?;
                        known = Some(saved);
                    } else {
                        [then, otherwise].into_iter().try_for_each(|side| self.list(side, known))?;
                    }
                    known = known.filter(|_| steady);
                }
                Region::Loop { divergent, body } => {
                    known = known.filter(|_| !discards(self.function, body));
                    self.repeat(around(), body, *divergent, known)?;
                }
            }
        }
        Ok(())
    }

    fn block(&mut self, block: BlockId) -> Result<()> {
        for at in 0..self.function.blocks[block].len() {
            if self.function.blocks[block][at].op == Pseudo::Discard.opcode() {
                let temporary = self.function.reg(class::MASK, Role::Value);
                let inst = &mut self.function.blocks[block][at];
                inst.results.push(temporary);
                inst.early_clobber = true;
                Self::update(inst, &self.stack);
            }
        }
        let exit = self.skeleton.blocks[block].exit;
        if exit == Exit::Halt {
            return Err(Error::new("unsupported jump `halt`"));
        } else if matches!(exit, Exit::Break | Exit::Continue) {
            let is_limit =
                |level: &Level| matches!((level, exit), (Level::Loop(_), _) | (Level::Round(_), Exit::Continue));
            let first = self.stack.iter().rposition(is_limit).map_or(0, |at| at + 1);
            let mut inst = Pseudo::Leave.inst(self.function, &[]).pinned(Pin::Last);
            Self::update(&mut inst, &self.stack[first..]);
            self.function.blocks[block].push(inst);
        }
        Ok(())
    }

    fn branch(
        &mut self,
        (before, merge): (BlockId, BlockId),
        then: &[Region],
        otherwise: &[Region],
        known: Option<Source>,
    ) -> Result<Source> {
        let saved = known.unwrap_or_else(|| Source::Reg(self.variable()));
        let start = self.function.blocks[before].iter_mut().rfind(|inst| inst.op == Pseudo::If.opcode());
        let start = start.ok_or_else(|| Error::new("a divergent branch has no condition"))?;
        match (known, saved) {
            (None, Source::Reg(saved)) => start.results.push(saved),
            _ => start.operands.push(saved.into()),
        }
        let turn = Pseudo::Else.inst(self.function, &[saved]).pinned(Pin::First);
        self.function.blocks[Region::first(otherwise)].insert(0, turn);
        let end = self.restore(saved, Pin::First);
        self.function.blocks[merge].insert(0, end);
        self.stack.push(Level::Branch(saved));
        [then, otherwise].into_iter().try_for_each(|side| self.list(side, None))?;
        self.stack.pop();
        Ok(saved)
    }

    fn repeat(
        &mut self,
        (before, exit): (BlockId, BlockId),
        body: &[Region],
        divergent: bool,
        known: Option<Source>,
    ) -> Result<()> {
        let depth = self.stack.len();
        let saved = divergent.then(|| {
            known.unwrap_or_else(|| {
                let saved = self.variable();
                let save = self.copy_exec(saved, Pin::Last);
                self.function.blocks[before].push(save);
                Source::Reg(saved)
            })
        });
        self.stack.push(Level::Loop(saved));
        let round = parts_at_continue(self.skeleton, body, false).then(|| self.variable());
        self.stack.extend(round.map(Level::Round));
        self.list(body, known.filter(|_| !divergent))?;
        self.stack.truncate(depth);
        if let Some(round) = round {
            let (begin, end) = (self.copy_exec(round, Pin::First), self.restore(Source::Reg(round), Pin::Last));
            self.function.blocks[Region::first(body)].insert(0, begin);
            self.function.blocks[Region::last(body)].push(end);
        }
        if let Some(saved) = saved {
            let end = self.restore(saved, Pin::First);
            self.function.blocks[exit].insert(0, end);
        }
        Ok(())
    }
}
