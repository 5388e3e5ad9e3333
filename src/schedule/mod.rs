//! Scheduling: orders each block for few empty delay slots, waits and stalls, within a register limit.
//!
//! The limit is the best level of occupancy that a lean order of every block allows, so speed never costs occupancy
//! unless the caller asks for that.

mod clock;
mod dag;
mod frontier;
mod hardware;
mod lean;
mod list;
mod polish;
mod scarce;

pub use hardware::{Hardware, Queue, Timing};

use clock::{Clock, Moment, Waits};
use dag::{Dag, Load, Node};
use list::{Lister, Temper};
use polish::{Aim, Polisher};

use crate::Map;
use crate::index::Index;
use crate::ir::{BlockId, Skeleton};
use crate::mir::{FileId, Function, Liveness, Opcode, Pin, Reg, Registers, Role};

/// How hard to schedule, and how many registers to spend.
#[derive(Clone, Copy, Debug)]
pub struct Scheduling {
    /// How many orders of each block the list scheduler tries.
    pub tries: u32,
    /// How many moves for each instruction the local search tries.
    pub moves: u32,
    /// How many levels of occupancy to give up.
    pub relax: usize,
    /// The share of the limit that is left free for what allocation wastes.
    pub margin: f32,
    /// The seed.
    pub seed: u64,
}

/// How far above a level of occupancy the pressure may be for a search for room to be worth its time.
const WITHIN_REACH: f32 = 1.15;
/// How many times the moves of a search for speed that search gets. It runs seldom, and can gain a whole wave.
const ROOM_EFFORT: u32 = 4;
/// How many tries of the list scheduler start from an order that is not random.
const PLAIN_TRIES: u32 = 4;
/// The one among them that starts from the order of the NIR, in which loads mostly come early.
const GIVEN_TRY: u32 = 3;
/// The share of a scalar file that is always left free. Vectors and alignment waste much of it, so a margin counts twice.
const SCALAR_MARGIN: f32 = 0.2;

/// Reorders every block of a function, and returns the units of the first file that it means to stay within.
pub fn schedule(skeleton: &Skeleton, hardware: &dyn Hardware, function: &mut Function, settings: Scheduling) -> u16 {
    let registers = hardware.registers();
    let (liveness, mates) = (Liveness::new(skeleton, registers, function), phi_mates(function));
    let scarce_units = |at: usize| registers.files.get(at).filter(|file| file.scarce).map(|file| file.units as i16);
    let mut scheduler = Scheduler {
        waits: Waits { queues: hardware.queues(), interlock: hardware.interlock() },
        capacity: Load(std::array::from_fn(|at| scarce_units(at).unwrap_or(i16::MAX / 2))),
        random: fastrand::Rng::with_seed(settings.seed),
        settings,
    };
    let (_, unspilled) = limit(registers, Load([i16::MAX; dag::MOST_FILES]), settings);
    let lean = |block| {
        let dag = Dag::new(hardware, function, &liveness, block, &mates);
        lean::order(&dag, scheduler.capacity, unspilled).map(|base| Block { id: block, dag, base })
    };
    let mut blocks: Vec<Block> = function.blocks.ids().filter_map(lean).collect();
    scheduler.make_room(registers, &mut blocks);
    let (step, limit) = limit(registers, peak(&blocks), settings);
    for block in &blocks {
        let insts = &mut function.blocks[block.id];
        *insts =
            scheduler.fastest(block, limit).into_iter().map(|node| std::mem::take(&mut insts[node.number()])).collect();
    }
    scarce::drop_repeats(registers, function);
    step
}

/// A block that can be reordered, with an order that needs few registers.
struct Block {
    id: BlockId,
    dag: Dag,
    base: Vec<Node>,
}

fn peak(blocks: &[Block]) -> Load {
    blocks.iter().map(|block| block.dag.peak(&block.base)).fold(Load::default(), Load::max)
}

struct Scheduler<'a> {
    waits: Waits<'a>,
    capacity: Load,
    random: fastrand::Rng,
    settings: Scheduling,
}

impl Scheduler<'_> {
    /// Searches for leaner base orders, if the next level of occupancy is near.
    fn make_room(&mut self, registers: &Registers, blocks: &mut [Block]) {
        let peak = peak(blocks);
        let mut steps = registers.files[FileId(0)].steps.iter().map(|&step| step as i16);
        let goal = steps
            .rfind(|&step| step < peak.0[0])
            .filter(|&goal| f32::from(peak.0[0]) <= f32::from(goal) * WITHIN_REACH);
        let Some(goal) =
            goal.filter(|&goal| self.settings.relax == 0 && blocks.iter().all(|block| block.dag.entering.0[0] <= goal))
        else {
            return;
        };
        let mut limit = peak;
        limit.0[0] = goal;
        for block in blocks.iter_mut().filter(|block| block.dag.peak(&block.base).0[0] > goal) {
            Polisher::new(&block.dag, self.waits, self.capacity, limit, Aim::Room).run(
                &mut block.base,
                ROOM_EFFORT * self.settings.moves,
                &mut self.random,
            );
        }
    }

    fn fastest(&mut self, Block { dag, base, .. }: &Block, limit: Load) -> Vec<Node> {
        let mut clock = Clock::new(dag, self.waits);
        let mut best = (clock.cost(Moment::default(), base), base.clone());
        let mut offer = |order: Vec<Node>, best: &mut (f32, Vec<Node>)| {
            let cost = clock.cost(Moment::default(), &order);
            if cost < best.0 {
                *best = (cost, order);
            }
        };
        let ceiling = limit.max(dag.peak(base));
        for attempt in 0..self.settings.tries.min(base.len() as u32) {
            if best.0 <= 0.0 {
                return best.1;
            }
            // The list scheduler departs from its base only as far as registers allow, so later tries vary the base.
            let other = match attempt % 3 {
                _ if attempt == GIVEN_TRY => lean::given(dag, self.capacity),
                _ if attempt < PLAIN_TRIES => None,
                0 => Some(best.1.clone()),
                _ => lean::random(dag, self.capacity, &mut self.random),
            };
            let other = other.filter(|order| dag.peak(order).excess(ceiling) == 0);
            let lister = Lister::new(dag, self.waits, other.as_ref().unwrap_or(base), self.capacity, limit);
            let order = lister.schedule(Temper::of(attempt, &mut self.random), &mut self.random);
            order.into_iter().for_each(|order| offer(order, &mut best));
        }
        let mut order = best.1.clone();
        Polisher::new(dag, self.waits, self.capacity, limit, Aim::Speed).run(
            &mut order,
            self.settings.moves,
            &mut self.random,
        );
        offer(order, &mut best);
        best.1
    }
}

/// The level of occupancy to aim for, and the units of each file that scheduling may fill.
fn limit(registers: &Registers, peak: Load, settings: Scheduling) -> (u16, Load) {
    let (mut first, mut limit) = (0, Load::default());
    for (id, file) in registers.files.entries().rev() {
        let (relax, margin) = match id {
            FileId(0) => (settings.relax, settings.margin),
            _ => (0, if file.scarce { 0.0 } else { SCALAR_MARGIN + 2.0 * settings.margin }),
        };
        let mut steps = file.steps.iter().copied().filter(|&step| file.usable(step) as i16 >= peak.0[id.number()]);
        first = steps.nth(relax).unwrap_or(file.units);
        limit.0[id.number()] = (f32::from(file.usable(first)) * (1.0 - margin)).round() as i16;
    }
    (first, limit)
}

/// For each source of a phi, the phi's value and its other sources.
fn phi_mates(function: &Function) -> Map<Reg, Vec<Reg>> {
    let mut families: Map<Reg, Vec<Reg>> = Map::default();
    let copies = || function.insts().filter(|inst| inst.op == Opcode::COPY && inst.pin != Pin::Free);
    let pairs = || copies().filter_map(|inst| Some((inst.results[0], inst.reads().next()?)));
    for (to, from) in pairs() {
        let (variable, member) = if function.regs[to].role == Role::Variable { (to, from) } else { (from, to) };
        families.entry(variable).or_default().push(member);
    }
    let sources = pairs().filter(|&(to, _)| function.regs[to].role == Role::Variable);
    sources
        .map(|(variable, source)| {
            (source, families[&variable].iter().copied().filter(|&mate| mate != source).collect())
        })
        .collect()
}
