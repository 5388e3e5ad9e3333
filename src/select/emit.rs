//! Turns a solution into machine IR.

use smallvec::SmallVec;

use super::choices::{Choices, Need, Step};
use super::place::{Placing, Plan};
use super::{Emitter, Selector, Sources, View};
use crate::extract::{Item, Solution};
use crate::index::Table;
use crate::ir::{BlockId, PhiId, Region};
use crate::mir::{Function, Inst, Opcode, Pin, Reg, Role, Source};
use crate::{Map, Result};

/// The function that a solution stands for.
pub fn emit(
    view: View,
    target: &dyn Selector,
    choices: &Choices,
    solution: &Solution,
    placing: Placing,
) -> Result<Function> {
    let plan = Plan::new(view, target, choices, solution, placing);
    let mut out = Emitter::default();
    out.function.blocks = Table::filled(plan.blocks.len(), Vec::new());
    let mut writer = Writer { view, target, plan: &plan, out, results: Map::default(), variables: Map::default() };
    for (block, items) in plan.blocks.entries() {
        writer.out.block = block;
        for &item in items {
            let results = writer.write(item)?;
            writer.results.insert(item, results);
        }
    }
    let mut function = writer.out.function;
    function.blocks.iter_mut().for_each(|insts| insts.sort_by_key(|inst| inst.pin));
    empty_sides(&view.program.skeleton.body, &mut function);
    Ok(function)
}

struct Writer<'a> {
    view: View<'a>,
    target: &'a dyn Selector,
    plan: &'a Plan<'a>,
    out: Emitter,
    results: Map<Item, Sources>,
    variables: Map<PhiId, Reg>,
}

impl Writer<'_> {
    /// The results of an item, which is written now if it is transient.
    fn read(&mut self, item: Item) -> Result<Sources> {
        self.results.get(&item).cloned().map_or_else(|| self.write(item), Ok)
    }

    fn write(&mut self, item: Item) -> Result<Sources> {
        let need = self.plan.choices.needs[item];
        let operands = self.plan.choices.operands(self.plan.choice(item));
        let inputs = operands.into_iter().map(|input| self.read(input)).collect::<Result<SmallVec<[Sources; 4]>>>()?;
        Ok(match (self.plan.step(item), need) {
            (Step::Offer(offer, _), _) => {
                let inputs: Sources =
                    inputs.iter().map(|results| results.first().copied().unwrap_or(Source::Undef)).collect();
                let line = self.view.as_call(need.class()).map(|(call, ..)| self.view.program.calls[call].line);
                let results = self.target.emit(self.view, need.class(), offer, &inputs, &mut self.out);
                results.map_err(|error| line.into_iter().fold(error, |error, line| error.on_line(line)))?
            }
            (Step::Part(part), _) => [inputs[0][*part as usize]][..].into(),
            (Step::Phi(phi), _) => {
                let (value, variable) = (self.out.reg(self.plan.choices.phis[phi].class), self.variable(*phi));
                self.out.push(Inst::copy(value, variable).pinned(Pin::First));
                [Source::Reg(value)][..].into()
            }
            (Step::Copy, Need::Source(phi, ..)) => {
                let variable = self.variable(phi);
                self.out.push(Inst::copy(variable, inputs[0][0]).pinned(Pin::Last));
                Sources::new()
            }
            (Step::Copy, _) => unreachable!("only the source of a phi is copied"),
        })
    }

    /// The variable of a phi. Where a source is undefined, an empty write keeps it from seeming live further back.
    fn variable(&mut self, id: PhiId) -> Reg {
        *self.variables.entry(id).or_insert_with(|| {
            let (phi, blocks) = (&self.view.program.phis[id], &self.view.program.skeleton.blocks);
            let variable = self.out.function.reg(self.plan.choices.phis[&id].class, Role::Variable);
            let predecessors = blocks.entries().filter(|(_, block)| block.lane_successors.contains(&phi.block));
            for (from, _) in predecessors.filter(|(from, _)| phi.sources.iter().all(|source| source.0 != *from)) {
                let at = if from < phi.block { blocks[phi.block].dominator } else { from };
                self.out.function.blocks[at].insert(0, Inst::copy(variable, Source::Undef).pinned(Pin::Last));
            }
            variable
        })
    }
}

/// Where a side of a branch only feeds phis, feeds them before the branch, so that the side needs no code.
fn empty_sides(regions: &[Region], function: &mut Function) {
    for (at, region) in regions.iter().enumerate() {
        match region {
            Region::Block(_) => {}
            Region::Loop { body, .. } => empty_sides(body, function),
            Region::If { then, otherwise, .. } => {
                let feeds = |inst: &Inst| inst.op == Opcode::COPY && inst.pin == Pin::Last;
                let bare = |side: &[Region]| -> Option<BlockId> {
                    Some(Region::first(side))
                        .filter(|&block| side.len() == 1 && function.blocks[block].iter().all(feeds))
                };
                let filled = |block: &BlockId| !function.blocks[*block].is_empty();
                if let Some(side) = bare(otherwise).filter(filled).or(bare(then)) {
                    let copies = std::mem::take(&mut function.blocks[side]);
                    let before = &mut function.blocks[Region::last(&regions[..at])];
                    let branch =
                        before.iter().position(|inst| inst.pin == Pin::Last && !feeds(inst)).unwrap_or(before.len());
                    before.splice(branch..branch, copies);
                }
                empty_sides(then, function);
                empty_sides(otherwise, function);
            }
        }
    }
}
