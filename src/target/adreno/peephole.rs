//! Folds that join a call to its one reader, which no rule can name: rules see a call's result but not the call.

use super::alu::takes_immediate;
use super::consts::Token;
use super::isa::{Flags, Form, field};
use super::names::{self, Details, Pseudo, class, mods, named};
use crate::Map;
use crate::index::Table;
use crate::ir::BlockId;
use crate::mir::{Function, Inst, Mods, Operand, Reg, RegInfo, Source};

/// Applies the folds to the main body.
pub fn improve(function: &mut Function) {
    let mut readers: Table<Reg, u32> = Table::filled(function.regs.len(), 0);
    function.insts().flat_map(Inst::reads).for_each(|reg| readers[reg] += 1);
    narrow_varyings(function, &readers);
    for block in function.blocks.ids().filter(|&block| block != BlockId::PREAMBLE) {
        let Function { blocks, regs } = function;
        read_relative_consts(&mut blocks[block], regs, &readers);
        branch_on_vote(&mut blocks[block], &readers);
    }
}

/// The place of the instruction that writes a source, if that is its only reader.
fn sole_writer(insts: &[Inst], source: Source, readers: &Table<Reg, u32>) -> Option<usize> {
    let Source::Reg(reg) = source else { return None };
    (readers[reg] == 1).then(|| insts.iter().rposition(|inst| inst.results[..] == [reg])).flatten()
}

/// `bary.f` can write a half register itself.
fn narrow_varyings(function: &mut Function, readers: &Table<Reg, u32>) {
    let (interpolate, narrow) = (named("bary.f"), named("cov.f32f16"));
    let varyings = function.insts().filter(|inst| inst.op == interpolate).map(|inst| inst.results[0]);
    let mut results: Map<Reg, Reg> = varyings.filter(|&reg| readers[reg] == 1).map(|reg| (reg, reg)).collect();
    for insts in function.blocks.iter_mut() {
        insts.retain(|inst| {
            let plain = inst.op == narrow && field::ROUND.get(Details::of(inst).fields) == 0;
            let result = inst.reads().next().filter(|_| plain).and_then(|reg| results.get_mut(&reg));
            result.map(|result| *result = inst.results[0]).is_none()
        });
    }
    for inst in function.blocks.iter_mut().flatten().filter(|inst| inst.op == interpolate) {
        inst.results[0] = results.get(&inst.results[0]).copied().unwrap_or(inst.results[0]);
    }
}

/// Where an ALU instruction can read a const in place of operand `index`: there, or after a swap at 0.
fn place_for_const(inst: &Inst, index: usize, regs: &Table<Reg, RegInfo>) -> Option<usize> {
    let (row, flags) = (names::row(inst.op)?, Details::of(inst).flags);
    let is_own = |reg: Reg| !class::is_shared(regs[reg].class);
    let in_lane = |at: usize| inst.operands[at].reg().is_some_and(is_own);
    let is_light = |at: usize| match inst.operands[at].source {
        Source::Imm(bits) => takes_immediate(row, at, false, bits),
        _ => in_lane(at),
    };
    match row.form() {
        _ if flags.has(Flags::HALF | Flags::UNIFORM) || !inst.results.iter().copied().all(is_own) => None,
        Form::Alu(count) => (0..count.into()).all(is_light).then_some(index),
        Form::Three { .. } if index != 1 => Some(index),
        Form::Three { .. } => (matches!(row.name(), "mad.f32" | "mad.s24") && in_lane(0)).then_some(0),
        _ => None,
    }
}

/// An ALU instruction can read a const at `a0.x` itself, and takes over the load's write of that register.
fn read_relative_consts(insts: &mut Vec<Inst>, regs: &Table<Reg, RegInfo>, readers: &Table<Reg, u32>) {
    let is_load = |inst: &Inst| {
        inst.operands.first().is_some_and(|first| matches!(Token::of(first.source), Some(Token::Relative(_))))
            && inst.op == named("mov.u32u32")
    };
    // Each load follows the write of its index. Readers with different indices could not share those writes.
    let indices = insts.windows(2).filter(|pair| is_load(&pair[1])).map(|pair| pair[0].operands[0].source);
    let indices: Vec<Source> = indices.collect();
    let is_safe = |index: Source| {
        indices.iter().all(|&other| other == index) || indices.iter().filter(|&&other| other == index).count() == 1
    };
    let mut at = if indices.is_empty() { insts.len() } else { 0 };
    while at < insts.len() {
        let has_index = insts[at].reads().last().is_some_and(|reg| regs[reg].class == class::INDEX);
        let fold = (0..insts[at].operands.len()).find_map(|operand| {
            let load = sole_writer(&insts[..at], insts[at].operands[operand].source, readers)?;
            let index =
                is_load(&insts[load]).then(|| insts[load - 1].operands[0].source).filter(|&index| is_safe(index))?;
            let agrees = !has_index || insts[at - 1].operands[0].source == index;
            Some((load, operand, place_for_const(&insts[at], operand, regs).filter(|_| agrees)?))
        });
        let Some((load, operand, place)) = fold else {
            at += 1;
            continue;
        };
        let (token, address) = (insts[load].operands[0].source, insts[load].operands[1]);
        let reader = &mut insts[at];
        reader.operands[operand].source = token;
        reader.operands.swap(operand, place);
        reader.operands.extend((!has_index).then_some(address));
        insts.remove(load);
        let write = insts.remove(load - 1);
        at -= 2;
        if !has_index {
            insts.insert(at, write);
            at += 1;
        }
    }
}

/// A branch can take a vote, or elect a lane, itself.
fn branch_on_vote(insts: &mut Vec<Inst>, readers: &Table<Reg, u32>) -> Option<()> {
    let branch = insts.last().filter(|last| last.operands.len() == 1)?;
    let condition =
        matches!(names::pseudo(branch.op)?, Pseudo::BranchOnAll | Pseudo::BranchOnAny).then(|| branch.operands[0])?;
    let test = sole_writer(insts, condition.source, readers)?;
    let is_test = insts[test].op == named("cmps.s.ne") && insts[test].operands[1].source == Source::Imm(0);
    let vote = sole_writer(insts, is_test.then(|| insts[test].operands[0].source)?, readers)?;
    let inverts = condition.mods.0 & mods::NOT;
    let kind = match (names::pseudo(insts[vote].op)?, inverts != 0) {
        _ if insts[vote + 1..].iter().any(|inst| inst.op == named("kill")) => return None,
        (Pseudo::Any, false) | (Pseudo::All, true) => Pseudo::Any,
        (Pseudo::All, false) | (Pseudo::Any, true) => Pseudo::All,
        (Pseudo::Elect, false) => Pseudo::Elect,
        _ => return None,
    };
    insts.remove(test);
    let (vote, branch) = (insts.remove(vote), insts.pop()?);
    let operands = vote.operands.iter().map(|operand| Operand { mods: Mods(operand.mods.0 ^ inverts), ..*operand });
    let details = Details { extra: Some(crate::ir::Opcode::from(kind).0.into()), ..Details::of(&vote) };
    insts.push(details.onto(Inst::new(Pseudo::BranchOnVote.into(), &[], operands).pinned(branch.pin)));
    Some(())
}
