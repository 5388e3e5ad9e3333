//! Local search on an order: a window slides down the block, and within it nodes move at random.
//!
//! A node drags along whatever would otherwise hold it. A move stays if the window and a stretch after it cost no
//! more, give or take a little heat, and need no more registers than the limit or than before.

use smallvec::SmallVec;

use super::clock::{Clock, Moment, Waits};
use super::dag::{Dag, Load, Node, Value};
use crate::index::Table;
use crate::mir::Pin;

/// The nodes that may move, and those after them whose cost is counted too.
const WINDOW: usize = 32;
const HORIZON: usize = 12;
/// The first temperature in each window, in instructions.
const TEMPERATURE: f32 = 0.15;
/// How many times hotter a search for room is. Its cost is in squared units, so its steps are larger.
const ROOM_HEAT: f32 = 10.0;
/// Costs that differ by less are equal.
const EPSILON: f32 = 1e-4;

/// What to polish for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Aim {
    /// Time, within the limit.
    Speed,
    /// Getting the first file within the limit.
    Room,
}

/// One pass of the window down a block.
pub(super) struct Polisher<'a> {
    dag: &'a Dag,
    clock: Clock<'a>,
    capacity: Load,
    limit: Load,
    aim: Aim,
    /// The reads of each value from the window on, and the pressure at its start.
    unread: Table<Value, u32>,
    load: Load,
    /// The number of the last move that each node was part of.
    dragged: Table<Node, u32>,
    moves: u32,
}

impl<'a> Polisher<'a> {
    /// A polisher at the head of a block.
    pub fn new(dag: &'a Dag, waits: Waits<'a>, capacity: Load, limit: Load, aim: Aim) -> Self {
        let (clock, dragged) = (Clock::new(dag, waits), Table::filled(dag.nodes.len(), 0));
        Self { dag, clock, capacity, limit, aim, unread: dag.reads(), load: dag.entering, dragged, moves: 0 }
    }

    /// Tries about so many moves for each node.
    pub fn run(mut self, order: &mut [Node], moves: u32, random: &mut fastrand::Rng) {
        let pinned = |pin| order.iter().filter(|&&node| self.dag.nodes[node].pin == pin).count();
        let (mut start, end) = (pinned(Pin::First), order.len() - pinned(Pin::Last));
        let mut passed = 0;
        while start + 1 < end {
            let moment = self.pass(&order[passed..start]);
            let width = WINDOW.min(end - start);
            let stretch = start..order.len().min(start + width + HORIZON);
            let last = start + width == end;
            self.window(
                &mut order[stretch],
                width,
                moment,
                moves * if last { width } else { WINDOW / 2 } as u32,
                random,
            );
            self.clock.now = moment;
            (passed, start) = (start, if last { end } else { start + WINDOW / 2 });
        }
    }

    /// Leaves some nodes behind for good.
    fn pass(&mut self, nodes: &[Node]) -> Moment {
        for &node in nodes {
            self.clock.issue(node);
            self.dag.step(node, &mut self.unread, &mut self.load);
        }
        self.clock.now
    }

    /// The highest pressure over some nodes, and how far the first file is over the limit, summed over them.
    /// `None` if a scarce file overflows.
    fn pressure(&mut self, nodes: &[Node]) -> Option<(Load, f32)> {
        let (mut load, mut peak, mut over, mut fits) = (self.load, Load::default(), 0, true);
        for &node in nodes {
            self.dag.step(node, &mut self.unread, &mut load);
            peak = peak.max(load);
            over += i32::from((load.0[0] - self.limit.0[0]).max(0)).pow(2);
            fits &= self.dag.nodes[node].fits_scarce(load, self.capacity);
        }
        nodes.iter().flat_map(|&node| &self.dag.nodes[node].reads).for_each(|&value| self.unread[value] += 1);
        fits.then_some((peak, over as f32))
    }

    fn window(&mut self, stretch: &mut [Node], width: usize, moment: Moment, moves: u32, random: &mut fastrand::Rng) {
        let Some((peak, over)) = self.pressure(&stretch[..width]) else { return };
        let ceiling = self.limit.max(peak);
        let mut cost = if self.aim == Aim::Room { over } else { self.clock.cost(moment, stretch) };
        let mut current: SmallVec<[Node; WINDOW + HORIZON]> = SmallVec::from_slice(stretch);
        let (mut trial, mut least) = (current.clone(), cost);
        for step in 0..moves {
            if least <= 0.0 {
                break;
            }
            trial.copy_from_slice(&current);
            if !self.shift(&mut trial[..width], random) {
                continue;
            }
            let heat =
                TEMPERATURE * (1.0 - step as f32 / moves as f32) * if self.aim == Aim::Room { ROOM_HEAT } else { 1.0 };
            let tolerated = cost + EPSILON - heat * random.f32().ln();
            let time = if self.aim == Aim::Speed { self.clock.cost(moment, &trial) } else { 0.0 };
            let Some((peak, over)) = (time <= tolerated).then(|| self.pressure(&trial[..width])).flatten() else {
                continue;
            };
            let new = if self.aim == Aim::Room { over } else { time };
            if new <= tolerated && peak.excess(ceiling) == 0 {
                cost = new;
                std::mem::swap(&mut current, &mut trial);
                if cost <= least + EPSILON {
                    least = least.min(cost);
                    stretch.copy_from_slice(&current);
                }
            }
        }
    }

    /// Moves a random node up or down, and returns whether that changed anything.
    fn shift(&mut self, nodes: &mut [Node], random: &mut fastrand::Rng) -> bool {
        let reach = 1 + random.usize(..nodes.len() - 1).min(random.usize(..nodes.len() - 1));
        let low = random.usize(..nodes.len() - reach);
        let (range, up) = (&mut nodes[low..=low + reach], random.bool());
        if up {
            range.reverse();
        }
        // From here on the first node of the range moves to its end.
        self.moves += 1;
        self.dragged[range[0]] = self.moves;
        let (mut moving, mut kept) = (SmallVec::<[Node; WINDOW]>::new(), 0);
        for at in 0..range.len() {
            let node = range[at];
            if self.dragged[node] == self.moves {
                moving.push(node);
                let info = &self.dag.nodes[node];
                if up {
                    info.before.iter().for_each(|edge| self.dragged[edge.from] = self.moves);
                } else {
                    info.after.iter().for_each(|&next| self.dragged[next] = self.moves);
                }
            } else {
                range[kept] = node;
                kept += 1;
            }
        }
        range[kept..].copy_from_slice(&moving);
        if up {
            range.reverse();
        }
        kept > 0
    }
}
