//! Gives each constraint registers of its own, so that no two constraints can conflict.

use smallvec::SmallVec;

use crate::Map;
use crate::index::Table;
use crate::ir::{BlockId, Skeleton};
use crate::mir::{ClassId, Function, Group, Inst, Pin, Reg, RegInfo, Registers, Role, Source};

/// What makes two groups of operands the same.
type Key = (SmallVec<[Source; 8]>, ClassId, u8);

/// Adds the copies. With `share`, equal groups use the same copies, which saves instructions and costs registers.
pub(super) fn isolate(skeleton: &Skeleton, registers: &Registers, function: &mut Function, share: bool) {
    let mut isolator = Isolator { skeleton, registers, share, made: Map::default(), block: BlockId::PREAMBLE };
    free_inputs(function);
    for block in function.blocks.ids() {
        isolator.block = block;
        let mut insts = Vec::new();
        for inst in std::mem::take(&mut function.blocks[block]) {
            isolator.instruction(function, inst, &mut insts);
        }
        function.blocks[block] = insts;
        if block == BlockId::PREAMBLE {
            // The preamble runs for one lane of one wave: what it copies is not there for the shader proper.
            isolator.made.clear();
        }
    }
}

/// Copies each input, so that it need not stay in its unit. The copies head the shader proper.
fn free_inputs(function: &mut Function) {
    let mut copies = Table::<Reg, Option<Reg>>::filled(function.regs.len(), None);
    let mut head = Vec::new();
    let Function { blocks, regs } = function;
    let written: crate::Set<Reg> = blocks.iter().flatten().flat_map(|inst| inst.results.iter().copied()).collect();
    for operand in blocks.iter_mut().skip(1).flatten().flat_map(|inst| &mut inst.operands) {
        if let Some(input) = operand.reg().filter(|&reg| regs[reg].role == Role::Input && !written.contains(&reg)) {
            let copy = *copies[input].get_or_insert_with(|| {
                let copy = regs.push(RegInfo { role: Role::Value, unit: None, ..regs[input] });
                head.push(Inst::copy(copy, input).pinned(Pin::First));
                copy
            });
            operand.source = Source::Reg(copy);
        }
    }
    // What the target put first, such as turning on lanes, stays first, unless it reads an input itself.
    let entry = &mut blocks[BlockId::ENTRY];
    let prologue = entry.iter().take_while(|inst| inst.pin == Pin::First).count();
    for operand in entry[..prologue].iter_mut().flat_map(|inst| &mut inst.operands) {
        let original = head.iter().find(|copy| Some(copy.results[0]) == operand.reg());
        operand.source = original.map_or(operand.source, |copy| copy.operands[0].source);
    }
    entry.splice(prologue..prologue, head);
}

struct Isolator<'a> {
    skeleton: &'a Skeleton,
    registers: &'a Registers,
    share: bool,
    made: Map<Key, (BlockId, SmallVec<[Reg; 8]>)>,
    block: BlockId,
}

impl Isolator<'_> {
    fn instruction(&mut self, function: &mut Function, mut inst: Inst, out: &mut Vec<Inst>) {
        let mut after = Vec::new();
        let pin = inst.pin;
        let ties: SmallVec<[_; 2]> = inst.ties.iter().copied().filter(|tie| !tie.loose).collect();
        let groups: SmallVec<[Group; 4]> = inst.groups.iter().copied().filter(|group| !group.loose).collect();
        let scarce = |class: ClassId| self.registers.file(class).scarce;
        for &group in groups.iter().filter(|group| !scarce(group.class)) {
            if !group.results {
                let tied = ties.iter().any(|tie| group.range().contains(&tie.operand.into()));
                self.operands(function, &mut inst, group, tied, out);
                continue;
            }
            for result in &mut inst.results[group.range()] {
                let role = function.regs[*result].role;
                if role != Role::Hole && (group.fixed.is_some() || role != Role::Value) {
                    let own = function.reg(group.class, Role::Value);
                    after.push(Inst::copy(std::mem::replace(result, own), own).pinned(pin));
                }
            }
        }
        for tie in ties {
            let result = inst.results[tie.result as usize];
            let (class, operand) = (function.regs[result].class, &mut inst.operands[tie.operand as usize]);
            let grouped = groups.iter().any(|group| !group.results && group.range().contains(&tie.operand.into()));
            if !grouped && operand.source != Source::Undef && operand.reg() != Some(result) && !scarce(class) {
                let own = function.reg(class, Role::Value);
                out.push(Inst::copy(own, std::mem::replace(&mut operand.source, Source::Reg(own))).pinned(pin));
                if function.regs[result].role == Role::Variable {
                    let own = function.reg(class, Role::Value);
                    inst.results[tie.result as usize] = own;
                    after.push(Inst::copy(result, own).pinned(pin));
                }
            }
        }
        if inst.widens {
            self.made.clear();
        }
        out.push(inst);
        out.extend(after);
    }

    fn operands(&mut self, function: &mut Function, inst: &mut Inst, group: Group, tied: bool, out: &mut Vec<Inst>) {
        let members = &mut inst.operands[group.range()];
        let key: Key = (members.iter().map(|operand| operand.source).collect(), group.class, group.align);
        let steady = |source: &Source| match source {
            Source::Reg(reg) => function.regs[*reg].role != Role::Variable,
            source => !matches!(source, Source::Token(_)),
        };
        let shareable = self.share && !tied && group.fixed.is_none() && key.0.iter().all(steady);
        // A copy within a loop may have been made in another round than the value that is wanted after it.
        let depth = |block: BlockId| self.skeleton.blocks[block].loop_depth;
        let in_reach =
            |from: BlockId| self.skeleton.dominates(from, self.block) && (from == self.block || depth(from) == 0);
        let known = self.made.get(&key).filter(|made| shareable && in_reach(made.0)).map(|made| made.1.clone());
        let regs = known.unwrap_or_else(|| {
            let copy = |&source: &Source| {
                let own = function.reg(group.class, if source == Source::Undef { Role::Hole } else { Role::Value });
                out.extend((source != Source::Undef).then(|| Inst::copy(own, source).pinned(inst.pin)));
                own
            };
            let regs: SmallVec<[Reg; 8]> = key.0.iter().map(copy).collect();
            self.made.extend(shareable.then(|| (key, (self.block, regs.clone()))));
            regs
        });
        members.iter_mut().zip(regs).for_each(|(operand, reg)| operand.source = Source::Reg(reg));
    }
}
