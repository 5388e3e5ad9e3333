//! The control-flow graph of a program on physical registers, and where its lanes meet again.
//!
//! At a divergent branch the hardware runs the earlier side and parks the other lanes at the later one. A forward
//! branch past parked lanes parks too. Every such place needs `(jp)` and an entry on the branch stack.

use smallvec::SmallVec;

use crate::target::adreno::isa::{Flags, Instr};

/// Blocks in layout order. Only a block's last instruction may branch, and its target is a block's index.
#[derive(Clone, Debug, Default)]
pub struct Program {
    /// The instructions of each block.
    pub blocks: Vec<Vec<Instr>>,
    /// The first block after the preamble.
    pub main: usize,
}

/// What divergence adds to the graph.
pub struct Reconvergence {
    /// Whether lanes may be parked at each block.
    pub points: Vec<bool>,
    /// For each block, the blocks that the wave may run next, whether or not a lane takes that path.
    pub physical: Vec<SmallVec<[usize; 2]>>,
    /// The most points outstanding at once.
    pub depth: u32,
}

impl Program {
    /// The blocks that a lane may run after `block`.
    pub fn successors(&self, block: usize) -> SmallVec<[usize; 2]> {
        let last = self.blocks[block].last();
        let falls = !last.is_some_and(|last| last.is("jump") || last.is("end"));
        let target = last.filter(|last| last.is_branch()).map(|last| last.target as usize);
        falls.then_some(block + 1).into_iter().chain(target).collect()
    }

    /// Finds where lanes are parked.
    pub fn reconvergence(&self) -> Reconvergence {
        let count = self.blocks.len();
        let mut physical: Vec<_> = (0..count).map(|block| self.successors(block)).collect();
        let edges: Vec<_> = (0..count).flat_map(|from| physical[from].iter().map(move |&to| (from, to))).collect();
        // For each point, the first block after which lanes may be waiting there.
        let mut since = vec![usize::MAX; count];
        for (block, code) in self.blocks.iter().enumerate() {
            if let Some(branch) = code.last().filter(|last| last.flags.has(Flags::DIVERGENT)) {
                let point = (branch.target as usize).max(block + 1);
                since[point] = since[point].min(block);
            }
        }
        // A point only makes later points, so one pass in order settles them all.
        for point in 0..count {
            let loops = edges.iter().filter(|&&(from, to)| to <= from && from < point);
            while let Some(&(_, header)) = loops.clone().find(|&&(end, header)| (header..=end).contains(&since[point]))
            {
                since[point] = header.saturating_sub(1);
                if header == 0 {
                    break;
                }
            }
            for &(from, to) in &edges {
                if since[point] < from && from < point && point < to {
                    since[to] = since[to].min(from);
                    physical[from].push(point);
                }
            }
        }
        let outstanding = |block: usize| since[block + 1..].iter().filter(|&&first| first <= block).count() as u32;
        let depth = (0..count).map(outstanding).max().unwrap_or(0);
        Reconvergence { points: since.iter().map(|&first| first != usize::MAX).collect(), physical, depth }
    }

    /// Sends branches straight to where they end up, and drops the jumps and blocks that this leaves idle.
    pub fn simplify(&mut self) {
        while self.thread_branches() | self.drop_idle_blocks() {}
    }

    fn thread_branches(&mut self) -> bool {
        let mut changed = false;
        for block in self.main..self.blocks.len() {
            let Some(branch) = self.blocks[block].last().filter(|last| last.is_branch()) else { continue };
            let (target, next) = (branch.target as usize, block + 1);
            // Following a backward jump would give a loop a second latch, and change where its lanes meet.
            let leaves = |at: usize| match &self.blocks[at][..] {
                [jump] if jump.is("jump") && jump.target as usize > at => Some(jump.target),
                _ => None,
            };
            let lone_jump = matches!(&self.blocks[next][..], [jump] if jump.is("jump")) && !self.is_target(next);
            if let Some(further) = leaves(target) {
                self.blocks[block].last_mut().expect("it has a branch").target = further;
            } else if target == next {
                self.blocks[block].pop();
            } else if let Some(mut inverse) = inverted(branch).filter(|_| lone_jump && target == next + 1) {
                inverse.target = self.blocks[next].remove(0).target;
                *self.blocks[block].last_mut().expect("it has a branch") = inverse;
            } else {
                continue;
            }
            changed = true;
        }
        changed
    }

    fn is_target(&self, block: usize) -> bool {
        self.blocks.iter().filter_map(|code| code.last()).any(|last| last.is_branch() && last.target as usize == block)
    }

    /// Drops empty and unreachable blocks, and joins each block to one that alone falls into it.
    fn drop_idle_blocks(&mut self) -> bool {
        let count = self.blocks.len();
        let mut targeted = vec![false; count];
        for last in self.blocks.iter().filter_map(|code| code.last()).filter(|last| last.is_branch()) {
            targeted[last.target as usize] = true;
        }
        let mut kept: Vec<Vec<Instr>> = Vec::new();
        let mut renumbered = Vec::with_capacity(count);
        for (block, code) in std::mem::take(&mut self.blocks).into_iter().enumerate() {
            let previous = kept.last_mut().filter(|_| block > self.main);
            match previous {
                Some(previous) if previous.is_empty() => *previous = code,
                Some(previous) if !targeted[block] && !previous[previous.len() - 1].is_branch() => {
                    previous.extend(code)
                }
                Some(previous) if !targeted[block] && previous[previous.len() - 1].is("jump") && block + 1 < count => {}
                _ => kept.push(code),
            }
            renumbered.push(kept.len() as i32 - 1);
        }
        for last in kept.iter_mut().filter_map(|code| code.last_mut()).filter(|last| last.is_branch()) {
            last.target = renumbered[last.target as usize];
        }
        self.blocks = kept;
        self.blocks.len() != count
    }
}

/// The branch that is taken exactly when `branch` is not.
fn inverted(branch: &Instr) -> Option<Instr> {
    let opposites = [("br", "br"), ("braa", "brao"), ("brao", "braa"), ("bany", "ball"), ("ball", "bany")];
    let (_, name) = opposites.iter().find(|(name, _)| branch.is(name))?;
    let tests: Vec<_> = branch.srcs.iter().map(|test| test.negated()).collect();
    Some(Instr { target: branch.target, ..Instr::effect(name, &tests).flagged(branch.flags) })
}
