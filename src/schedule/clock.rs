//! A model of one wave running a block in order: what each instruction costs in empty delay slots, waits and stalls.

use super::dag::{Dag, Node};
use crate::index::Table;
use crate::target::Queue;

/// The most queues that a target may have.
const MOST_QUEUES: usize = 6;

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
    /// Its number in its queue, from 1, and when its result comes back.
    ticket: u32,
    done: u32,
}

/// What an instruction costs before it can issue.
#[derive(Clone, Copy, Default)]
pub(super) struct Toll {
    /// Empty delay slots.
    pub nops: u32,
    /// The price of waits, and of cycles spent in them.
    pub wait: f32,
    pub stall: f32,
    /// The price of starting a run.
    pub run: f32,
    resume: u32,
}

impl Toll {
    pub fn total(self) -> f32 {
        self.nops as f32 + self.wait + self.stall + self.run
    }
}

pub(super) struct Clock<'a> {
    dag: &'a Dag,
    queues: &'a [Queue],
    issued: Table<Node, Issued>,
    pending: [Pending; MOST_QUEUES],
    time: u32,
    slot: u32,
    running: Option<u8>,
}

impl<'a> Clock<'a> {
    pub fn new(dag: &'a Dag, queues: &'a [Queue]) -> Self {
        let issued = Table::filled(dag.nodes.len(), Issued::default());
        Self { dag, queues, issued, pending: Default::default(), time: 0, slot: 0, running: None }
    }

    /// What a whole order costs.
    pub fn cost(&mut self, order: &[Node]) -> f32 {
        (self.pending, self.time, self.slot, self.running) = (Default::default(), 0, 0, None);
        let cost: f32 = order.iter().map(|&node| self.issue(node).total()).sum();
        // What is still under way is probably wanted soon.
        let late =
            |(queue, pending): (&Queue, &Pending)| 0.5 * queue.stall * pending.done.saturating_sub(self.time) as f32;
        cost + self.queues.iter().zip(&self.pending).map(late).sum::<f32>()
    }

    /// What a node would cost next.
    #[inline]
    pub fn toll(&self, node: Node) -> Toll {
        let info = &self.dag.nodes[node];
        let mut toll = Toll { resume: self.time, ..Toll::default() };
        for edge in info.before.iter().filter(|edge| edge.data) {
            let producer = self.issued[edge.from];
            toll.nops = toll.nops.max((producer.slot + u32::from(edge.delay)).saturating_sub(self.slot));
            if producer.ticket > 0
                && let Some(at) = self.dag.nodes[edge.from].timing.queue.map(usize::from)
                && producer.ticket > self.pending[at].awaited
            {
                let queue = &self.queues[at];
                let done = if queue.in_order { producer.done } else { self.pending[at].done };
                toll.wait = toll.wait.max(queue.wait);
                toll.stall += queue.stall * done.saturating_sub(toll.resume) as f32;
                toll.resume = toll.resume.max(done);
            }
        }
        if let Some(queue) = info.timing.queue.filter(|_| self.running != info.timing.queue || toll.wait > 0.0) {
            toll.run = self.queues[queue as usize].run;
        }
        toll
    }

    /// Issues a node.
    #[inline]
    pub fn issue(&mut self, node: Node) -> Toll {
        let (toll, info) = (self.toll(node), &self.dag.nodes[node]);
        for edge in info.before.iter().filter(|edge| edge.data) {
            let ticket = self.issued[edge.from].ticket;
            if let Some(at) =
                self.dag.nodes[edge.from].timing.queue.map(usize::from).filter(|&at| ticket > self.pending[at].awaited)
            {
                self.pending[at].awaited = if self.queues[at].in_order { ticket } else { self.pending[at].issued };
            }
        }
        self.time = toll.resume.max(self.time + toll.nops) + u32::from(info.timing.issue);
        self.slot += toll.nops + u32::from(info.timing.fills);
        self.issued[node] = Issued { slot: self.slot, ticket: 0, done: 0 };
        if let Some(queue) = info.timing.queue {
            let pending = &mut self.pending[queue as usize];
            pending.issued += 1;
            pending.done = pending.done.max(self.time + u32::from(info.timing.latency));
            self.issued[node] = Issued { slot: self.slot, ticket: pending.issued, done: pending.done };
        }
        if info.timing.issue > 0 {
            self.running = info.timing.queue;
        }
        toll
    }
}
