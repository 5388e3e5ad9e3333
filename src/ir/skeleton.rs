//! Structured control flow, shared by the IR and the machine IR.
//!
//! Blocks are numbered in program order. As in NIR, every list of regions starts and ends with a block, and a block
//! stands between any two constructs, so no edge is critical. There are two graphs over the blocks: the paths that
//! one lane can take, and the paths of the whole wave, which runs both sides of a divergent branch.

use smallvec::SmallVec;

use crate::index::{Table, index};

index!(
    /// A basic block.
    BlockId(u32), "b"
);
index!(
    /// A place in program order: the head of a block, or a call that does not float.
    Point(u32), "at"
);

impl BlockId {
    /// The block that runs once ahead of a draw. It holds only what a target pins there.
    pub const PREAMBLE: Self = Self(0);
    /// The first block of the shader proper.
    pub const ENTRY: Self = Self(1);

    /// The next block in program order.
    pub fn next(self) -> Self {
        Self(self.0 + 1)
    }
}

/// A node of the control-flow tree.
#[derive(Clone, Debug)]
pub enum Region {
    /// Straight-line code.
    Block(BlockId),
    /// A branch on the condition that ends the block before it.
    If {
        /// Whether the lanes of a wave can part here.
        divergent: bool,
        /// Whether NIR says that some lane always takes the first side.
        always_taken: bool,
        /// The side taken on true.
        then: Vec<Region>,
        /// The side taken on false.
        otherwise: Vec<Region>,
    },
    /// A loop that only a break leaves.
    Loop {
        /// Whether some `break` or `continue` of it stands under a divergent branch.
        divergent: bool,
        /// Its body.
        body: Vec<Region>,
    },
}

/// How a block ends.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Exit {
    /// It runs on into whatever follows in the tree.
    #[default]
    Next,
    /// An `if` follows.
    Branch {
        /// Whether the lanes of a wave can part here.
        divergent: bool,
    },
    /// It leaves the innermost loop.
    Break,
    /// It starts the innermost loop's next round.
    Continue,
    /// Its lanes end the shader.
    Halt,
}

/// A basic block's place in the control flow.
#[derive(Clone, Debug, Default)]
pub struct Block {
    /// How it ends.
    pub exit: Exit,
    /// Where a lane can go next. A branch has its true side first.
    pub lane_successors: SmallVec<[BlockId; 2]>,
    /// Where the wave can go next: a superset of the paths that any target's code takes.
    pub wave_successors: SmallVec<[BlockId; 4]>,
    /// The last block on every lane's path to this one. The preamble is its own.
    pub dominator: BlockId,
    /// How many loops enclose it.
    pub loop_depth: u8,
    /// How many branches enclose it.
    pub branch_depth: u8,
    /// Whether a divergent branch or loop encloses it, so that lanes that will run again may be inactive.
    pub divergent: bool,
    /// The point at its head.
    pub head: Point,
}

/// Where a point stands.
#[derive(Clone, Copy, Debug)]
pub struct PointInfo {
    /// Its block.
    pub block: BlockId,
    /// The first point of the stretch in which the same lanes stay active.
    pub stretch: Point,
}

/// The control flow of a shader.
#[derive(Clone, Debug, Default)]
pub struct Skeleton {
    /// The tree, from [`BlockId::ENTRY`] on.
    pub body: Vec<Region>,
    /// Every block.
    pub blocks: Table<BlockId, Block>,
    /// Every point.
    pub points: Table<Point, PointInfo>,
}

/// The innermost loop, while edges are drawn.
#[derive(Clone, Copy)]
struct Enclosing {
    header: BlockId,
    exit: BlockId,
    divergent: bool,
}

impl Region {
    /// The first block of a list of regions.
    pub fn first(regions: &[Region]) -> BlockId {
        Self::block(regions.first())
    }

    /// The last block of a list of regions.
    pub fn last(regions: &[Region]) -> BlockId {
        Self::block(regions.last())
    }

    fn block(region: Option<&Region>) -> BlockId {
        match region {
            Some(Region::Block(block)) => *block,
            _ => unreachable!("a list of regions starts and ends with a block"),
        }
    }
}

impl Skeleton {
    /// Whether every lane's path to `block` passes through `above`.
    pub fn dominates(&self, above: BlockId, mut block: BlockId) -> bool {
        while block > above {
            block = self.blocks[block].dominator;
        }
        block == above
    }

    /// The last block that dominates both.
    pub fn common_dominator(&self, mut a: BlockId, mut b: BlockId) -> BlockId {
        while a != b {
            (a, b) = (a.min(b), self.blocks[a.max(b)].dominator);
        }
        a
    }

    /// Fills in each block's edges, dominator and divergence from the tree and the exits.
    pub(super) fn connect(&mut self) {
        let body = std::mem::take(&mut self.body);
        self.edge(BlockId::PREAMBLE, BlockId::ENTRY, true);
        self.connect_list(&body, None, None, false);
        self.body = body;

        // In program order every forward predecessor comes first, and back edges never change a dominator.
        let mut dominators: Table<BlockId, Option<BlockId>> = Table::filled(self.blocks.len(), None);
        for id in self.blocks.ids() {
            let reached = id == BlockId::PREAMBLE || dominators[id].is_some();
            self.blocks[id].dominator = dominators[id].unwrap_or(BlockId(id.0.saturating_sub(1)));
            for next in self.blocks[id].lane_successors.clone().into_iter().filter(|&next| reached && next > id) {
                dominators[next] = Some(dominators[next].map_or(id, |other| self.common_dominator(other, id)));
            }
        }
    }

    fn edge(&mut self, from: BlockId, to: BlockId, for_lanes: bool) {
        let block = &mut self.blocks[from];
        if for_lanes {
            block.lane_successors.push(to);
        }
        if !block.wave_successors.contains(&to) {
            block.wave_successors.push(to);
        }
    }

    fn connect_list(&mut self, list: &[Region], after: Option<BlockId>, inside: Option<Enclosing>, divergent: bool) {
        for (at, region) in list.iter().enumerate() {
            let neighbours = || (Region::block(list.get(at - 1)), Region::block(list.get(at + 1)));
            match region {
                Region::Block(block) => self.blocks[*block].divergent = divergent,
                Region::If { divergent: parts, then, otherwise, .. } => {
                    let (before, merge) = neighbours();
                    for side in [then, otherwise] {
                        self.edge(before, Region::first(side), true);
                        self.connect_list(side, Some(merge), inside, divergent || *parts);
                    }
                    if *parts {
                        self.edge(Region::last(then), Region::first(otherwise), false);
                    }
                }
                Region::Loop { divergent: parts, body } => {
                    let (before, exit) = neighbours();
                    let header = Region::first(body);
                    self.edge(before, header, true);
                    let inside = Enclosing { header, exit, divergent: *parts };
                    self.connect_list(body, Some(header), Some(inside), divergent || *parts);
                    if *parts {
                        self.edge(Region::last(body), exit, false);
                    }
                }
            }
        }
        let last = Region::last(list);
        let (target, wave_runs_on) = match (self.blocks[last].exit, inside) {
            (Exit::Break, Some(inside)) => (Some(inside.exit), inside.divergent),
            (Exit::Continue, Some(inside)) => (Some(inside.header), inside.divergent),
            (Exit::Halt, _) => (None, divergent),
            _ => (after, false),
        };
        if let Some(target) = target {
            self.edge(last, target, true);
        }
        if let Some(after) = after.filter(|_| wave_runs_on) {
            self.edge(last, after, false);
        }
    }
}
