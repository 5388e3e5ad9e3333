//! A model of one wave running a block in order: what each instruction costs in empty delay slots, waits and stalls.

use super::Queue;
use super::dag::{Dag, Node};
use crate::index::Table;

/// The most queues that a target may have.
const MOST_QUEUES: usize = 4;
/// The share of its wait that a result costs if it is still under way at the end. It is probably wanted soon.
const UNDER_WAY: f32 = 0.7;

/// What waiting costs on a target.
#[derive(Clone, Copy)]
pub(super) struct Waits<'a> {
    pub queues: &'a [Queue],
    /// The price of a cycle spent waiting for a result that is in no queue.
    pub interlock: f32,
}

#[derive(Clone, Copy, Default)]
struct Pending {
    issued: u32,
    awaited: u32,
    /// When the last result comes back.
    done: u32,
}

#[derive(Clone, Copy, Default)]
struct Issued {
    /// The count of delay slots after it.
    slot: u32,
    /// When its result can be read.
    done: u32,
    /// Its queue and its number there, from 1. A number of 0 is for no queue.
    queue: u8,
    ticket: u32,
}

/// Where a clock stands between two instructions.
#[derive(Clone, Copy, Default)]
pub(super) struct Moment {
    pending: [Pending; MOST_QUEUES],
    time: u32,
    slot: u32,
    running: Option<u8>,
}

/// What an instruction costs before it can issue.
#[derive(Clone, Copy, Default)]
pub(super) struct Toll {
    /// Empty delay slots.
    pub nops: u32,
    /// The price of waits, and of cycles spent stalled.
    pub wait: f32,
    pub stall: f32,
    /// The price of starting a run.
    pub run: f32,
    resume: u32,
}

impl Toll {
    /// All of it, in instructions.
    pub fn total(self) -> f32 {
        self.nops as f32 + self.wait + self.stall + self.run
    }
}

/// A wave that is issued the nodes of a block one by one.
pub(super) struct Clock<'a> {
    dag: &'a Dag,
    waits: Waits<'a>,
    issued: Table<Node, Issued>,
    /// It may be set back, if whatever was issued since is issued again before anything reads it.
    pub now: Moment,
}

impl<'a> Clock<'a> {
    /// A clock at the head of a block.
    pub fn new(dag: &'a Dag, waits: Waits<'a>) -> Self {
        Self { dag, waits, issued: Table::filled(dag.nodes.len(), Issued::default()), now: Moment::default() }
    }

    /// What some nodes cost from a moment on.
    pub fn cost(&mut self, from: Moment, order: &[Node]) -> f32 {
        self.now = from;
        let cost: f32 = order.iter().map(|&node| self.issue(node).total()).sum();
        let late = |(queue, pending): (&Queue, &Pending)| {
            let wait = if pending.awaited < pending.issued { queue.wait } else { 0.0 };
            UNDER_WAY * (wait + queue.stall * pending.done.saturating_sub(self.now.time) as f32)
        };
        cost + self.waits.queues.iter().zip(&self.now.pending).map(late).sum::<f32>()
    }

    /// What a node would cost next.
    #[inline]
    pub fn toll(&self, node: Node) -> Toll {
        let (info, now) = (&self.dag.nodes[node], &self.now);
        let mut toll = Toll { resume: now.time, ..Toll::default() };
        for edge in info.before.iter().filter(|edge| edge.data) {
            let producer = self.issued[edge.from];
            toll.nops = toll.nops.max((producer.slot + u32::from(edge.delay)).saturating_sub(now.slot));
            let (price, done) = match producer.ticket {
                0 => (self.waits.interlock, producer.done),
                ticket if ticket <= now.pending[producer.queue as usize].awaited => continue,
                _ => {
                    let queue = &self.waits.queues[producer.queue as usize];
                    toll.wait = toll.wait.max(queue.wait);
                    (
                        queue.stall,
                        if queue.in_order { producer.done } else { now.pending[producer.queue as usize].done },
                    )
                }
            };
            toll.stall += price * done.saturating_sub(toll.resume) as f32;
            toll.resume = toll.resume.max(done);
        }
        if let Some(queue) = info.timing.queue.filter(|_| now.running != info.timing.queue || toll.wait > 0.0) {
            toll.run = self.waits.queues[queue as usize].run;
        }
        toll
    }

    /// Issues a node.
    #[inline]
    pub fn issue(&mut self, node: Node) -> Toll {
        let (toll, info, now) = (self.toll(node), &self.dag.nodes[node], &mut self.now);
        for producer in info.before.iter().filter(|edge| edge.data).map(|edge| self.issued[edge.from]) {
            let pending = &mut now.pending[producer.queue as usize];
            if producer.ticket > pending.awaited {
                let in_order = self.waits.queues[producer.queue as usize].in_order;
                pending.awaited = if in_order { producer.ticket } else { pending.issued };
            }
        }
        let start = toll.resume.max(now.time + toll.nops);
        now.time = start + u32::from(info.timing.issue);
        now.slot += toll.nops + u32::from(info.timing.fills);
        let mut issued = Issued { slot: now.slot, done: start + u32::from(info.timing.latency), queue: 0, ticket: 0 };
        if let Some(queue) = info.timing.queue {
            let pending = &mut now.pending[queue as usize];
            pending.issued += 1;
            pending.done = pending.done.max(now.time + u32::from(info.timing.latency));
            issued = Issued { done: pending.done, queue, ticket: pending.issued, ..issued };
        }
        if info.timing.issue > 0 {
            now.running = info.timing.queue;
        }
        self.issued[node] = issued;
        toll
    }
}
