//! Which registers are live at the edges of blocks.
//!
//! A register that each lane has for itself is live along the paths of a lane; any other along the paths of the wave.
//! Nothing is live where no write of it can have happened.

use smallvec::SmallVec;

use super::{Function, Reg, Registers, Role};
use crate::index::Table;
use crate::ir::{BlockId, Skeleton};

type Blocks = SmallVec<[BlockId; 2]>;

/// The registers that are live into and out of each block, in ascending order.
#[derive(Clone, Debug)]
pub struct Liveness {
    /// At its head.
    pub live_in: Table<BlockId, Vec<Reg>>,
    /// At its end.
    pub live_out: Table<BlockId, Vec<Reg>>,
}

impl Liveness {
    /// Walks back from each read to the writes that reach it.
    pub fn new(skeleton: &Skeleton, registers: &Registers, function: &Function) -> Self {
        let mut writers = Table::<Reg, _>::filled(function.regs.len(), Blocks::new());
        let mut readers = writers.clone();
        let note = |list: &mut Blocks, block| list.extend((list.last() != Some(&block)).then_some(block));
        for (block, insts) in function.blocks.entries() {
            for inst in insts {
                inst.reads()
                    .filter(|&reg| writers[reg].last() != Some(&block))
                    .for_each(|reg| note(&mut readers[reg], block));
                inst.results.iter().for_each(|&reg| note(&mut writers[reg], block));
            }
        }
        let count = skeleton.blocks.len();
        let successors = |block: BlockId, per_lane: bool| -> &[BlockId] {
            if per_lane { &skeleton.blocks[block].lane_successors } else { &skeleton.blocks[block].wave_successors }
        };
        let predecessors = [false, true].map(|per_lane| {
            let mut all = Table::<BlockId, _>::filled(count, Blocks::new());
            skeleton.blocks.ids().for_each(|from| successors(from, per_lane).iter().for_each(|&to| all[to].push(from)));
            all
        });
        let mut this = Self { live_in: Table::filled(count, Vec::new()), live_out: Table::filled(count, Vec::new()) };
        for (reg, info) in function.regs.entries().filter(|(reg, _)| !readers[*reg].is_empty()) {
            let per_lane = registers.file(info.class).per_lane;
            // A variable can reach any block of the outermost loop that writes it.
            let reached_from = match (info.role, writers[reg].first()) {
                (Role::Input, _) => BlockId::PREAMBLE,
                (Role::Variable, Some(&first)) if skeleton.blocks[first].loop_depth > 0 => (0..first.0)
                    .rev()
                    .map(BlockId)
                    .find(|&block| skeleton.blocks[block].loop_depth == 0)
                    .unwrap_or(first)
                    .next(),
                (_, Some(first)) => first.next(),
                (_, None) => continue,
            };
            let mut todo = readers[reg].to_vec();
            while let Some(block) = todo.pop() {
                if block >= reached_from && this.live_in[block].last() != Some(&reg) {
                    this.live_in[block].push(reg);
                    for &from in &predecessors[usize::from(per_lane)][block] {
                        let writes = writers[reg].contains(&from);
                        if this.live_out[from].last() != Some(&reg) && (writes || from >= reached_from) {
                            this.live_out[from].push(reg);
                            todo.extend((!writes).then_some(from));
                        }
                    }
                }
            }
        }
        this
    }
}
