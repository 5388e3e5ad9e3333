//! The control-flow graph that the structure implies, and the checks that need it.

use super::{BlockId, InstrKind, Jump, Node, Shader, ValueId, blocks_mut};
use crate::{Error, Result};

#[derive(Default)]
struct Graph {
    preds: Vec<Vec<BlockId>>,
    /// Each `if`: its line, its condition, and the block before it.
    conditions: Vec<(u32, ValueId, BlockId)>,
}

/// The blocks that jump out of, and to the top of, the innermost loop.
#[derive(Default)]
struct Jumps {
    breaks: Vec<BlockId>,
    continues: Vec<BlockId>,
}

impl Graph {
    /// Adds nodes that are entered from `open`, and returns the blocks that fall out of them.
    fn add(&mut self, nodes: &[Node], mut open: Vec<BlockId>, jumps: &mut Jumps) -> Vec<BlockId> {
        for node in nodes {
            match node {
                Node::Block(block) => {
                    open.sort();
                    self.preds.push(std::mem::take(&mut open));
                    match block.instrs.last().map(|instr| &instr.kind) {
                        Some(InstrKind::Jump(Jump::Break)) => jumps.breaks.push(block.id),
                        Some(InstrKind::Jump(Jump::Continue)) => jumps.continues.push(block.id),
                        Some(InstrKind::Jump(Jump::Halt)) => {}
                        _ => open.push(block.id),
                    }
                }
                Node::If(branch) => {
                    self.conditions.push((branch.line, branch.condition.id, BlockId(self.preds.len() as u32 - 1)));
                    let taken = self.add(&branch.then_body, open.clone(), jumps);
                    open = [taken, self.add(&branch.else_body, open, jumps)].concat();
                }
                Node::Loop(repeat) => {
                    let (header, mut inner) = (self.preds.len(), Jumps::default());
                    let last = self.add(&repeat.body, open, &mut inner);
                    self.preds[header].extend(inner.continues.into_iter().chain(last));
                    open = inner.breaks;
                }
            }
        }
        open
    }

    /// Each block's immediate dominator; none for one that cannot run. The entry is its own.
    /// One pass is enough, since the text's order is topological but for back edges, which never matter.
    fn dominators(&self) -> Vec<Option<BlockId>> {
        let mut parents = vec![Some(BlockId(0))];
        for preds in &self.preds[1..] {
            let reached = preds.iter().copied().filter(|pred| parents.get(pred.index()).is_some_and(Option::is_some));
            let common = reached.reduce(|mut a, mut b| {
                while a != b {
                    let later = if a > b { &mut a } else { &mut b };
                    *later = parents[later.index()].unwrap_or(BlockId(0));
                }
                a
            });
            parents.push(common);
        }
        parents
    }
}

/// For each block that can run, the range that it and the blocks it dominates take in a preorder of the dominator tree.
fn dominated(parents: &[Option<BlockId>]) -> Vec<Option<std::ops::Range<u32>>> {
    let edges = || parents.iter().enumerate().skip(1).filter_map(|(block, parent)| Some((block, (*parent)?.index())));
    let mut sizes = vec![1; parents.len()];
    for (block, parent) in edges().rev() {
        sizes[parent] += sizes[block];
    }
    let (mut ranges, mut free) = (vec![None; parents.len()], vec![1; parents.len()]);
    ranges[0] = Some(0..sizes[0]);
    for (block, parent) in edges() {
        let start = free[parent];
        ranges[block] = Some(start..start + sizes[block]);
        (free[parent], free[block]) = (start + sizes[block], start + 1);
    }
    ranges
}

/// Fills in each block's predecessors, and checks phis against them and uses against definitions.
pub(super) fn link(shader: &mut Shader) -> Result<()> {
    let mut graph = Graph::default();
    graph.add(&shader.body, Vec::new(), &mut Jumps::default());
    let ranges = dominated(&graph.dominators());
    let mut homes = vec![None; shader.value_count];
    for (block, preds) in blocks_mut(&mut shader.body).into_iter().zip(graph.preds) {
        block.preds = preds;
        for instr in &mut block.instrs {
            if let InstrKind::Phi(phi) = &mut instr.kind {
                phi.srcs.sort();
            }
            if let Some(def) = instr.def {
                homes[def.id.index()] = Some((block.id, def));
            }
        }
    }
    let reach = |line, value: ValueId, user: BlockId| {
        let home = homes.get(value.index()).copied().flatten();
        let (home, def) = home.ok_or_else(|| Error::at(line, format!("{value} is not defined")))?;
        let dominates =
            |used: &std::ops::Range<u32>| ranges[home.index()].as_ref().is_some_and(|r| r.contains(&used.start));
        match ranges[user.index()].as_ref().is_none_or(dominates) {
            true => Ok(def),
            false => Err(Error::at(line, format!("{value} is not defined on every path to this use"))),
        }
    };
    for (line, condition, block) in graph.conditions {
        reach(line, condition, block)?;
    }
    for block in shader.blocks() {
        for instr in &block.instrs {
            let InstrKind::Phi(phi) = &instr.kind else {
                instr.uses().into_iter().try_for_each(|value| reach(instr.line, value, block.id).map(drop))?;
                continue;
            };
            if !phi.srcs.iter().map(|(pred, _)| pred).eq(&block.preds) {
                let preds: Vec<_> = block.preds.iter().map(BlockId::to_string).collect();
                return Err(Error::at(
                    instr.line,
                    format!("this phi needs one source for each of: {}", preds.join(" ")),
                ));
            }
            for &(pred, value) in &phi.srcs {
                let src = reach(instr.line, value, pred)?;
                if instr.def.is_some_and(|def| (def.bits, def.components) != (src.bits, src.components)) {
                    return Err(Error::at(instr.line, format!("{value} does not have the shape of this phi")));
                }
            }
        }
    }
    Ok(())
}
