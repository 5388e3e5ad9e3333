//! The search. A step moves an instruction, with a few that it cannot pass, or gives a value another register.
//!
//! The clock's state after each place is kept, so a step is priced by running on only until the state is as before.

use smallvec::SmallVec;

use super::super::Surroundings;
use super::clock::Clock;
use super::node::{Freedom, bit, mask};
use super::registers::{Places, Registers, Span};
use super::sequence::{NodeId, Sequence, ValueId};
use crate::Map;

/// The last temperature, and the most by which the first exceeds it, in instructions.
const COLD: f32 = 0.03;
const HEAT: f32 = 0.6;
/// The sweeps that a search needs to start with all of that heat.
const FULL_HEAT: f32 = 2000.0;
/// The share of the steps that give a value another register.
const REASSIGNING: f32 = 0.2;
/// The share of the other steps that move an instruction into lost cycles. As many move one away from them.
const AIMED: f32 = 0.3;
/// The price of running an instruction where some lanes may not need it, and of just leaving its block.
const AWAY: (f32, f32) = (0.3, 0.01);
/// The most instructions that move together.
const MOST_CARRIED: usize = 6;
/// How far a step may move them.
const REACHES: [usize; 5] = [3, 8, 8, 24, 100];
/// Longer sequences get no more steps than one of this length.
const LONG: usize = 2000;

struct Annealer<'a> {
    sequence: Sequence,
    surroundings: &'a Surroundings,
    registers: Registers,
    places: Places,
    /// The block of each place.
    blocks: Vec<usize>,
    /// The clock after each place, and the price of the node there.
    trace: Vec<(Clock, f32)>,
    needs: Map<(usize, usize), Option<Freedom>>,
    random: fastrand::Rng,
    step: Step,
}

/// What the step being tried has changed.
#[derive(Default)]
struct Step {
    /// Values, with their old units.
    renamed: Vec<(ValueId, u16)>,
    /// The first place that was reordered, and the old nodes and blocks from there on.
    first: usize,
    reordered: Vec<(NodeId, usize)>,
    /// Places, with their old entries of the trace.
    retraced: Vec<(usize, (Clock, f32))>,
    /// The places that must be priced again, the earliest last.
    stale: Vec<usize>,
}

/// The best order and registers that were found.
pub fn anneal(sequence: Sequence, surroundings: &Surroundings) -> Sequence {
    let count = sequence.order.len();
    let mut annealer = Annealer {
        registers: Registers::new(&sequence, surroundings.units),
        places: (0..count as u32).collect(),
        blocks: sequence.nodes.iter().map(|node| node.home).collect(),
        trace: vec![Default::default(); count],
        needs: Map::default(),
        random: fastrand::Rng::with_seed(count as u64),
        step: Step { stale: (0..count).rev().collect(), ..Step::default() },
        sequence,
        surroundings,
    };
    annealer.retrace();
    annealer.hold_markers();
    let (mut best, mut change) = ((0.0, annealer.sequence.clone()), 0.0);
    let sweeps = surroundings.sweeps;
    for sweep in 0..sweeps {
        // A short search has no time to recover from heat.
        let first = HEAT * (sweeps as f32 / FULL_HEAT).powf(0.2).min(1.0);
        let temperature = COLD + first * (1.0 - (sweep + 1) as f32 / sweeps as f32);
        change += (0..count.min(LONG)).map(|_| annealer.try_step(temperature)).sum::<f32>();
        if change < best.0 && (sweep + 1 == sweeps || sweep % 32 == 31) {
            best = (change, annealer.sequence.clone());
        }
    }
    best.1
}

impl Annealer<'_> {
    /// Keeps each marker ahead of the wait for a load that follows it: releasing early is its whole point.
    fn hold_markers(&mut self) {
        for (node, before) in self.sequence.nodes.iter_mut().skip(1).zip(&self.trace) {
            if before.0.waits_for_load(&node.timing) {
                node.footprint.hold_markers();
            }
        }
    }

    /// Tries a step, and returns what it added to the price if it is kept.
    fn try_step(&mut self, temperature: f32) -> f32 {
        let step = &mut self.step;
        step.renamed.clear();
        step.reordered.clear();
        step.retraced.clear();
        step.stale.clear();
        let price = if self.random.f32() < REASSIGNING { self.reassign() } else { self.shift() };
        if let Some(price) = price {
            let Step { renamed, first, reordered, stale, .. } = &mut self.step;
            for value in renamed.iter().map(|renamed| &self.sequence.values[renamed.0]) {
                let nodes = value.readers.iter().map(|reader| reader.0).chain([value.writer]);
                stale.extend(nodes.map(|node| self.places[node] as usize));
            }
            stale.extend(*first..*first + reordered.len());
            stale.sort_unstable_by(|a, b| b.cmp(a));
            let price = price + self.retrace();
            if price <= 0.0 || self.random.f32() < (-price / temperature).exp() {
                return price;
            }
        }
        self.step.retraced.iter().for_each(|&(place, entry)| self.trace[place] = entry);
        for (place, &(node, block)) in (self.step.first..).zip(&self.step.reordered) {
            (self.sequence.order[place], self.blocks[place], self.places[node]) = (node, block, place as u32);
        }
        for &(value, unit) in self.step.renamed.iter().rev() {
            self.registers.assign(&mut self.sequence, &self.places, value, unit);
        }
        0.0
    }

    /// Prices the stale places again, and those that they affect. Returns the change in price.
    fn retrace(&mut self) -> f32 {
        let (sequence, stale, mut change) = (&self.sequence, &mut self.step.stale, 0.0);
        while let Some(place) = stale.pop() {
            while stale.pop_if(|next| *next == place).is_some() {}
            let node = &sequence.nodes[sequence.order[place]];
            let mut clock = Clock::default();
            if place == 0 {
                clock = Clock::loading(mask(self.surroundings.prefetched.iter().copied()));
            } else if node.freedom == Freedom::Label {
                for &from in sequence.entries[node.home].iter().rev() {
                    clock.merge(&self.trace[self.places[sequence.bounds[from + 1].0] as usize - 1].0);
                }
            } else {
                clock = self.trace[place - 1].0;
            }
            let price = clock.issue(&node.timing, &self.surroundings.weights);
            let old = std::mem::replace(&mut self.trace[place], (clock, price));
            self.step.retraced.push((place, old));
            change += price - old.1;
            if clock != old.0 && place + 1 < self.trace.len() {
                if node.freedom == Freedom::Exit && node.instr.is_branch() {
                    let target = self.places[sequence.bounds[node.instr.target as usize].0] as usize;
                    if target > place {
                        stale.insert(stale.partition_point(|&other| other > target), target);
                    }
                }
                stale.push(place + 1);
            }
        }
        change
    }

    fn rename(&mut self, value: ValueId, unit: u16) {
        self.step.renamed.push((value, self.sequence.values[value].unit));
        self.registers.assign(&mut self.sequence, &self.places, value, unit);
    }

    /// Gives a value any register that is free while it lives, and during `more`.
    fn evict(&mut self, id: ValueId, more: &Span) -> Option<()> {
        let value = Some(&self.sequence.values[id]).filter(|value| !value.pinned)?;
        let own = self.sequence.span(id, &self.places);
        let span = *own.start().min(more.start())..=*own.end().max(more.end());
        let unit = self.registers.find(&self.sequence, &self.places, value, &span, &mut self.random)?;
        self.rename(id, unit);
        Some(())
    }

    /// Gives a value the register that it wishes for, or else any other.
    fn reassign(&mut self) -> Option<f32> {
        let node = &self.sequence.nodes[self.sequence.order[self.random.usize(..self.trace.len())]];
        // What is read counts too, so the parts of a texture's vectors get their share of the steps.
        let id = *self.random.choice(if node.operands.len() > 1 { &node.operands[..] } else { &node.results[..] })?;
        let size = Some(&self.sequence.values[id]).filter(|value| !value.pinned)?.size;
        let span = self.sequence.span(id, &self.places);
        let Some(unit) = self.sequence.wish(id, &mut self.random).filter(|&unit| self.registers.has(unit, size)) else {
            return self.evict(id, &span).map(|()| 0.0);
        };
        for _ in 0..MOST_CARRIED {
            match self.registers.tenant(&self.sequence, &self.places, unit, size, &span) {
                Some(tenant) => self.evict(tenant, &self.sequence.span(tenant, &self.places))?,
                None => {
                    self.rename(id, unit);
                    return Some(0.0);
                }
            }
        }
        None
    }

    /// Tries to free two nodes from each other by renaming what the later one writes, or what it overwrites.
    fn untangle(&mut self, earlier: NodeId, later: NodeId, window: &Span) -> Option<()> {
        let (first, second) = (&self.sequence.nodes[earlier], &self.sequence.nodes[later]);
        if first.footprint.is_bound_to(&second.footprint) || first.footprint.writes & second.footprint.reads != 0 {
            return None;
        }
        let (&[result], writes) = (&second.results[..], second.footprint.writes) else { return None };
        let overwritten = |id: &&ValueId| bit(self.sequence.values[**id].unit.into()) & writes != 0;
        let old = first.operands.iter().chain(&first.results).find(overwritten).copied();
        self.evict(result, window).or_else(|| self.evict(old?, window))?;
        (!self.sequence.nodes[earlier].footprint.meets(&self.sequence.nodes[later].footprint)).then_some(())
    }

    /// A place where cycles are lost, if one of a few is.
    fn sore_place(&mut self) -> Option<usize> {
        const TRIES: usize = 8;
        let worth = self.surroundings.weights.instructions;
        let places = std::iter::repeat_with(|| self.random.usize(..self.trace.len()));
        places.take(TRIES).find(|&place| self.trace[place].1 > 1.1 * worth)
    }

    /// The place of an instruction to move, and where to: anywhere, into lost cycles, or away from them.
    fn propose(&mut self) -> Option<(usize, usize)> {
        let (reach, last, kind) = (self.random.choice(REACHES)?, self.trace.len() - 1, self.random.f32());
        let (up, distance) = (self.random.bool(), self.random.usize(1..=reach));
        let away = |place: usize| if up { place.saturating_sub(distance).max(1) } else { (place + distance).min(last) };
        Some(match (kind < 2.0 * AIMED).then(|| self.sore_place()).flatten() {
            Some(place) if kind < AIMED => {
                (away(place), place.saturating_sub(usize::from(up) + self.random.usize(..2)).max(1))
            }
            Some(place) => {
                let from = place.saturating_sub(self.random.usize(..3));
                (from, away(from))
            }
            None => {
                let from = self.random.usize(..=last);
                (from, away(from))
            }
        })
    }

    /// Moves an instruction up or down. Returns the change in the price of being away from home.
    fn shift(&mut self) -> Option<f32> {
        let (from, goal) = self.propose()?;
        let (up, room) = (goal < from, self.random.usize(1..=MOST_CARRIED));
        let window = 2 * from.min(goal) as u32..=2 * from.max(goal) as u32 + 1;
        let mut carried: SmallVec<[NodeId; MOST_CARRIED]> = SmallVec::new();
        let mut freedom = Freedom::Speculative;
        // The last place passed that leaves room for an instruction, and how many were carried by then.
        let mut reached = None;
        for place in (0..=from.abs_diff(goal)).map(|steps| if up { from - steps } else { from + steps }) {
            let id = self.sequence.order[place];
            let mut tangled = carried.is_empty();
            for &own in &carried {
                let (earlier, later) = if up { (id, own) } else { (own, id) };
                tangled = tangled
                    || self.sequence.nodes[own].footprint.meets(&self.sequence.nodes[id].footprint)
                        && (self.step.renamed.len() >= MOST_CARRIED
                            || self.untangle(earlier, later, &window).is_none());
            }
            let other = self.sequence.nodes[id].freedom;
            if other < Freedom::Local && (tangled || freedom == Freedom::Local) || tangled && carried.len() == room {
                break;
            } else if tangled {
                carried.push(id);
                freedom = freedom.min(other);
            } else if self.sequence.nodes[self.sequence.order[place - usize::from(up)]].freedom != Freedom::Exit {
                reached = Some((place, carried.len()));
            }
        }
        let (to, count) = reached?;
        carried.truncate(count);
        let block = self.blocks[to - usize::from(up)];
        let mut price = 0.0;
        for &id in &carried {
            price += self.price_in(id, block)? - self.price_in(id, self.blocks[self.places[id] as usize])?;
        }
        self.carry(&mut carried, from.min(to)..from.max(to) + 1, up, block);
        Some(price)
    }

    /// What a node pays for being in a block, if it may be.
    fn price_in(&mut self, id: NodeId, block: usize) -> Option<f32> {
        let node = &self.sequence.nodes[id];
        if node.home == block {
            return Some(0.0);
        }
        let needed =
            self.needs.entry((node.home, block)).or_insert_with(|| self.sequence.freedom_needed(node.home, block));
        needed
            .filter(|&needed| needed <= node.freedom)
            .map(|needed| if needed == Freedom::Speculative { AWAY.0 } else { AWAY.1 })
    }

    /// Moves nodes, given in the order in which they were met, to one end of a stretch.
    fn carry(&mut self, carried: &mut [NodeId], stretch: std::ops::Range<usize>, up: bool, block: usize) {
        self.step.first = stretch.start;
        self.step.reordered.extend(stretch.clone().map(|place| (self.sequence.order[place], self.blocks[place])));
        carried.sort_unstable_by_key(|&id| self.places[id]);
        let moved = |here: bool| carried.iter().filter(move |_| here).map(|&id| (id, block));
        let passed = self.step.reordered.iter().copied().filter(|entry| !carried.contains(&entry.0));
        for (place, (id, block)) in stretch.zip(moved(up).chain(passed).chain(moved(!up))) {
            (self.sequence.order[place], self.blocks[place], self.places[id]) = (id, block, place as u32);
        }
    }
}
