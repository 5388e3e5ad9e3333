//! Completes an emitted function before it is scheduled: what only shows once every instruction is there.

use super::import::Imported;
use super::isa::{Form, field};
use super::names::{self, Details, Pseudo, class, named, resource};
use super::peephole;
use crate::index::Table;
use crate::ir::{BlockId, Opcode};
use crate::mir::{Function, Group, Inst, Pin, Reg, RegInfo, Role, Source};

/// Completes `function`.
pub fn prepare(function: &mut Function, source: &Imported) {
    gather_outputs(function, source);
    peephole::improve(function);
    trim_results(function);
    gather_stores(function);
    read_varyings_before_kill(function);
    clobber_index(function);
}

fn form(inst: &Inst) -> Option<Form> {
    names::row(inst.op).map(|row| row.form())
}

/// Replaces the outputs by an `end` that reads them all at once, with one group for each slot that has a register.
/// In a drop-in each component is a group, in the register that Mesa chose.
fn gather_outputs(function: &mut Function, source: &Imported) {
    let mut slots = vec![[None; 4]; source.outputs.len()];
    let last = function.blocks.ids().next_back().unwrap_or(BlockId::ENTRY);
    for output in function.blocks[last].extract_if(.., |inst| names::pseudo(inst.op) == Some(Pseudo::Output)) {
        let place = Details::of(&output).extra.unwrap_or(0) as usize;
        slots[place / 4][place % 4] = Some(output.operands[0].source);
    }
    let mut end = Inst { op: named("end"), pin: Pin::Last, ..Inst::default() };
    for (components, output) in slots.iter().zip(&source.outputs) {
        let (class, size) = if output.half { (class::HALF, 1) } else { (class::FULL, 2) };
        if let Some(kept) = &output.kept {
            for (number, value) in (u16::from(kept.register.number)..).zip(components) {
                // Mesa may give outputs with one value one register.
                let fixed = Some(size * number);
                if let Some(value) = value.filter(|_| end.groups.iter().all(|group| group.fixed != fixed)) {
                    end.groups.push(Group { fixed, ..Group::operands(end.operands.len(), 1, class, 1) });
                    end.operands.push(value.into());
                }
            }
        } else if let Some(top) = components.iter().rposition(Option::is_some) {
            end.groups.push(Group::operands(end.operands.len(), top + 1, class, 1));
            end.operands.extend(components[..=top].iter().map(|source| source.unwrap_or(Source::Undef).into()));
        }
    }
    function.blocks[last].push(end);
}

/// Drops copies that nothing reads, and narrows loads to the components that are read.
fn trim_results(function: &mut Function) {
    let read = |function: &Function| {
        let mut read: Table<Reg, bool> = Table::filled(function.regs.len(), false);
        function.insts().flat_map(Inst::reads).for_each(|reg| read[reg] = true);
        read
    };
    let before = read(function);
    function
        .blocks
        .iter_mut()
        .for_each(|insts| insts.retain(|inst| inst.op != Opcode::COPY || before[inst.results[0]]));
    let read = read(function);
    for inst in function.blocks.iter_mut().flatten().filter(|inst| inst.results.len() > 1) {
        let count = inst.results.iter().rposition(|&reg| read[reg]).unwrap_or(0) + 1;
        let details = Details::of(inst);
        let details = match form(inst) {
            Some(Form::Texture(..)) => {
                // A vector load from a buffer has no write mask to speak of.
                let masks = !(inst.op == named("isam") && field::TEX_SHADOW.get(details.fields) != 0);
                let unread = inst.results[..count - 1].iter().filter(|&&reg| masks && !read[reg]);
                unread.for_each(|&reg| function.regs[reg].role = Role::Hole);
                details
            }
            Some(Form::Load(_) | Form::LoadIndexed) => details.with(field::SIZE, count as u32),
            Some(Form::LoadUniform | Form::LoadImage) => details.with(field::COMPONENTS, count as u32 - 1),
            _ => continue,
        };
        inst.results.truncate(count);
        inst.groups.iter_mut().filter(|group| group.results).for_each(|group| group.len = count as u8);
        *inst = details.onto(std::mem::take(inst));
    }
}

/// Joins the preamble's stores to consecutive consts, four at a time.
fn gather_stores(function: &mut Function) {
    let preamble = std::mem::take(&mut function.blocks[BlockId::PREAMBLE]);
    let mut out: Vec<Inst> = Vec::with_capacity(preamble.len());
    let mut open: Option<usize> = None;
    for mut inst in preamble {
        if form(&inst) == Some(Form::StoreConst) {
            let continues = |earlier: &Inst| {
                let next = Details::of(earlier).extra.map(|first| first + earlier.operands.len() as u32);
                earlier.operands.len() < 4 && next == Details::of(&inst).extra
            };
            if let Some(at) = open.filter(|&at| continues(&out[at])) {
                let mut earlier = out.remove(at);
                earlier.operands.push(inst.operands[0]);
                inst = Inst { groups: vec![Group::operands(0, earlier.operands.len(), class::SHARED, 1)], ..earlier };
            }
            open = Some(out.len());
        }
        out.push(inst);
    }
    function.blocks[BlockId::PREAMBLE] = out;
}

/// Varying storage must be released before a lane is killed, so a `kill` waits for every varying that can precede it.
fn read_varyings_before_kill(function: &mut Function) {
    let entry = &mut function.blocks[BlockId::ENTRY];
    let Some(kill) = entry.iter().position(|inst| form(inst) == Some(Form::Kill)) else { return };
    let is_ready = |inst: &Inst| {
        form(inst) == Some(Form::Varying) && inst.reads().all(|reg| function.regs[reg].role == Role::Input)
    };
    let late: Vec<Inst> = entry.extract_if(kill.., |inst| is_ready(inst)).collect();
    entry.splice(kill..kill, late);
    entry
        .iter_mut()
        .filter(|inst| form(inst) == Some(Form::Varying))
        .for_each(|inst| inst.effects.reads |= resource::LANES);
}

fn destroys_index(inst: &Inst) -> bool {
    names::row(inst.op).is_some_and(|row| row.destroys_index())
}

/// Keeps what destroys `a0.x` out of that register's lifetimes, by a result there that nothing reads.
fn clobber_index(function: &mut Function) {
    let Function { blocks, regs } = function;
    for insts in blocks.iter_mut() {
        if insts.iter().flat_map(Inst::reads).any(|reg| regs[reg].class == class::INDEX) {
            for inst in insts.iter_mut().filter(|inst| destroys_index(inst)) {
                inst.results.push(regs.push(RegInfo { class: class::INDEX, role: Role::Value, unit: None }));
            }
        }
    }
}

/// The results of an instruction, less the one that [`clobber_index`] gave it.
pub fn true_results<'a>(function: &Function, inst: &'a Inst) -> &'a [Reg] {
    match inst.results.split_last() {
        Some((&last, rest)) if function.regs[last].class == class::INDEX && destroys_index(inst) => rest,
        _ => &inst.results,
    }
}
