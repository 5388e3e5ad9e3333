//! List scheduling under a register limit.
//!
//! A greedy scheduler can walk into pressure that it cannot get out of. This one keeps the pressure profile of "what
//! is scheduled, then the rest in the base order", and takes a node early only if that stays within the limit. So it
//! can always finish, and never needs more than the limit or the base order does.

use super::clock::{Clock, Waits};
use super::dag::{Dag, Load, Node};
use super::frontier::Frontier;
use crate::index::Table;

/// How a list scheduler weighs its candidates.
#[derive(Clone, Copy, Debug)]
pub(super) struct Temper {
    /// The weight of the price of a wait.
    wait: f32,
    /// The weight of the price of a stall.
    stall: f32,
    /// The weight of a cycle of the path from a node to the end of the block.
    height: f32,
    /// The weight of a place in the base order.
    patience: f32,
    /// The weight of a unit of the first file.
    thrift: f32,
    /// The size of the random part.
    noise: f32,
    /// How far ahead in the base order it looks.
    window: u32,
}

impl Temper {
    /// The temper of a try: a few that usually do well, and then random ones.
    pub fn of(attempt: u32, random: &mut fastrand::Rng) -> Self {
        let plain =
            Self { wait: 0.0, stall: 1.0, height: 0.002, patience: 0.0001, thrift: 0.0, noise: 0.0, window: 400 };
        let mut spread = |low: f32, high: f32| low * (high / low).powf(random.f32());
        match attempt {
            0 => plain,
            1 => Self { wait: 0.3, height: 0.0005, patience: 0.005, thrift: 0.01, ..plain },
            2 => Self { wait: 0.1, height: 0.004, patience: 0.002, thrift: 0.03, window: 60, ..plain },
            _ => Self {
                wait: spread(0.01, 1.5),
                stall: spread(0.3, 10.0),
                height: spread(0.0002, 0.03),
                patience: spread(0.0001, 0.02),
                thrift: spread(0.001, 0.2),
                noise: spread(0.001, 0.1),
                window: spread(16.0, 400.0) as u32,
            },
        }
    }
}

/// A block with its base order.
pub(super) struct Lister<'a> {
    dag: &'a Dag,
    waits: Waits<'a>,
    base: &'a [Node],
    capacity: Load,
    limit: Load,
    place: Table<Node, u32>,
    height: Table<Node, f32>,
    profile: Vec<Load>,
}

impl<'a> Lister<'a> {
    /// Prepares to schedule a block within `limit`, from a base order.
    pub fn new(dag: &'a Dag, waits: Waits<'a>, base: &'a [Node], capacity: Load, limit: Load) -> Self {
        let mut place = Table::filled(base.len(), 0);
        let mut height = Table::<Node, f32>::filled(base.len(), 0.0);
        for (at, &node) in base.iter().enumerate().rev() {
            place[node] = at as u32;
            let info = &dag.nodes[node];
            if info.writes.iter().any(|&value| dag.values[value].live_out) {
                height[node] = height[node].max(info.timing.latency.into());
            }
            height[node] += f32::from(info.timing.issue);
            for edge in &info.before {
                let latency = if edge.data { dag.nodes[edge.from].timing.latency.max(edge.delay.into()) } else { 0 };
                height[edge.from] = height[edge.from].max(height[node] + f32::from(latency));
            }
        }
        Self { dag, waits, base, capacity, limit, place, height, profile: dag.profile(base) }
    }

    /// One order, or `None` if the scarce files lock up.
    pub fn schedule(&self, temper: Temper, random: &mut fastrand::Rng) -> Option<Vec<Node>> {
        let (mut clock, mut profile) = (Clock::new(self.dag, self.waits), self.profile.clone());
        let bias = |(node, height): (Node, &f32)| {
            temper.patience * self.place[node] as f32 - temper.height * height + temper.noise * random.f32()
        };
        let bias: Table<Node, f32> = self.height.entries().map(bias).collect();
        let (mut clocked, mut front) = (0, 0);
        let mut rated: Vec<(f32, Node)> = Vec::new();
        Frontier::new(self.dag, self.capacity).run(|frontier| {
            frontier.order[clocked..].iter().for_each(|&node| _ = clock.issue(node));
            clocked = frontier.order.len();
            while frontier.done[self.base[front]] {
                front += 1;
            }
            let near = |node: Node| {
                self.place[node] < front as u32 + temper.window || self.dag.nodes[node].timing.queue.is_some()
            };
            let rate = |node: Node| {
                let (toll, queue) = (clock.toll(node), self.dag.nodes[node].timing.queue);
                // A run that has begun is worth going on with; one that has not must begin some time.
                let joins =
                    queue.filter(|_| toll.run == 0.0).map_or(0.0, |queue| self.waits.queues[queue as usize].run);
                let hindrance = toll.nops as f32 + temper.wait * toll.wait + temper.stall * toll.stall - joins;
                (hindrance + bias[node] + temper.thrift * f32::from(frontier.change(node).0[0]), node)
            };
            rated.clear();
            rated.extend(frontier.ready.iter().copied().filter(|&node| near(node) && frontier.allows(node)).map(rate));
            let node = loop {
                let Some(best) = (0..rated.len()).min_by(|&a, &b| rated[a].0.total_cmp(&rated[b].0)) else {
                    let allowed = frontier.ready.iter().copied().filter(|&node| frontier.allows(node));
                    break allowed.min_by_key(|&node| self.place[node])?;
                };
                let node = rated.swap_remove(best).1;
                if self.fits(frontier, &profile, front, node) {
                    break node;
                }
            };
            self.overtaken(frontier, front, node).for_each(|(at, change)| profile[at] += change);
            Some(node)
        })
    }

    /// For each place of the base order that a node would overtake, how the pressure after it would change.
    fn overtaken(&self, frontier: &Frontier, front: usize, node: Node) -> impl Iterator<Item = (usize, Load)> {
        let (info, place) = (&self.dag.nodes[node], self.place[node]);
        let death = |&value| {
            let value: &super::dag::ValueInfo = &self.dag.values[value];
            let others = value.readers.iter().filter(|&&reader| reader != node && !frontier.done[reader]);
            let last = others.map(|&reader| self.place[reader]).max().unwrap_or(0);
            (!value.live_out && last < place).then_some((last as usize, value.load))
        };
        let mut deaths: smallvec::SmallVec<[(usize, Load); 4]> = info.reads.iter().filter_map(death).collect();
        deaths.sort_unstable_by_key(|death| std::cmp::Reverse(death.0));
        let mut change = info.births;
        (front..place as usize).filter(|&at| !frontier.done[self.base[at]]).map(move |at| {
            while let Some(&(_, load)) = deaths.last().filter(|death| death.0 <= at) {
                deaths.pop();
                change -= load;
            }
            (at, change)
        })
    }

    fn fits(&self, frontier: &Frontier, profile: &[Load], front: usize, node: Node) -> bool {
        let worsens = |before: Load, change: Load| {
            let mut after = before;
            after += change;
            after.excess(self.limit.max(before)) > 0
        };
        self.base[front] == node
            || !(worsens(frontier.load, frontier.change(node))
                || self.overtaken(frontier, front, node).any(|(at, change)| worsens(profile[at], change)))
    }
}
