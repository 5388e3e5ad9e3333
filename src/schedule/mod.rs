//! Scheduling: orders each block for few empty delay slots, waits and stalls, within a register limit.
//!
//! The limit is the best level of occupancy that a lean order of every block allows, so speed never costs occupancy
//! unless the caller asks for that.

mod clock;
mod dag;
mod frontier;
mod lean;
mod list;
mod scarce;

use clock::Clock;
use dag::{Dag, Load, Node};
use list::{Lister, Temper};

use crate::Map;
use crate::index::Index;
use crate::ir::Skeleton;
use crate::mir::{Function, Liveness, Opcode, Pin, Reg, Registers, Role};
use crate::target::Backend;

/// How hard to schedule, and how many registers to spend.
#[derive(Clone, Copy, Debug)]
pub struct Scheduling {
    /// How many orders of each block are tried.
    pub tries: u32,
    /// How many levels of occupancy to give up.
    pub relax: usize,
    /// The share of the limit that is left free for what allocation wastes.
    pub margin: f32,
    /// The seed.
    pub seed: u64,
}

/// Reorders every block of a function.
pub fn schedule(skeleton: &Skeleton, backend: &dyn Backend, function: &mut Function, settings: Scheduling) {
    let registers = backend.registers();
    let (liveness, mates) = (Liveness::new(skeleton, registers, function), phi_mates(function));
    let capacity = Load(std::array::from_fn(|at| {
        registers.files.get(at).filter(|file| file.scarce).map_or(i16::MAX / 2, |file| file.units as i16)
    }));
    let dags: Vec<Dag> =
        function.blocks.ids().map(|block| Dag::new(backend, function, &liveness, block, &mates)).collect();
    let bases: Vec<Option<Vec<Node>>> = dags.iter().map(|dag| lean::order(dag, capacity)).collect();
    let peak = dags
        .iter()
        .zip(&bases)
        .filter_map(|(dag, base)| Some(dag.peak(base.as_ref()?)))
        .fold(Load::default(), Load::max);
    let limit = limit(registers, peak, settings);
    let mut random = fastrand::Rng::with_seed(settings.seed);
    for ((dag, base), insts) in dags.iter().zip(&bases).zip(function.blocks.iter_mut()) {
        let Some(base) = base else { continue };
        let (lister, mut clock) =
            (Lister::new(dag, backend.queues(), base, capacity, limit), Clock::new(dag, backend.queues()));
        let mut best = (clock.cost(base), base.clone());
        for attempt in 0..settings.tries.min(dag.nodes.len() as u32 * 2) {
            if best.0 > 0.0
                && let Some(order) = lister.schedule(Temper::of(attempt, &mut random), &mut random)
            {
                let cost = clock.cost(&order);
                best = if cost < best.0 { (cost, order) } else { best };
            }
        }
        *insts = best.1.into_iter().map(|node| std::mem::take(&mut insts[node.number()])).collect();
    }
    scarce::drop_repeats(registers, function);
}

/// The units of each file that scheduling may fill.
fn limit(registers: &Registers, peak: Load, settings: Scheduling) -> Load {
    let mut limit = Load::default();
    for (id, file) in registers.files.entries() {
        let mut steps = file.steps.iter().copied().filter(|&step| file.usable(step) as i16 >= peak.0[id.number()]);
        let units = f32::from(file.usable(steps.nth(if id.0 == 0 { settings.relax } else { 0 }).unwrap_or(file.units)));
        // Vectors and alignment waste more of a scalar file, and there is less to gain from filling it.
        let margin = if file.scarce {
            0.0
        } else if id.0 == 0 {
            settings.margin
        } else {
            settings.margin.max(0.2)
        };
        limit.0[id.number()] = (units * (1.0 - margin)).round() as i16;
    }
    limit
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
