//! Mesa's statistics for any binary, ours or Mesa's.
//!
//! The timing estimate follows the model that RADV reports, so that the two can be compared: one wave issues in order,
//! memory has fixed latencies, and each block is weighed by a guess at how often it runs. Mesa guesses from its IR;
//! here the branches tell.

use std::collections::VecDeque;

use serde::Serialize;

use super::fetch::related;
use super::frequency::{Frequencies, is_early_exit};
use super::isa::{Chip, Class, Inst, Operand, Program, Reg, op};
use super::waits::{self, Counts};

/// The figures of one program.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Stats {
    /// Instructions, without alignment padding.
    pub instructions: u32,
    /// Bytes of code, with that padding.
    pub code_size: u32,
    /// One more than the highest VGPR named.
    pub vgprs: u32,
    /// One more than the highest SGPR named.
    pub sgprs: u32,
    /// Waves that fit in a SIMD, as far as registers decide.
    pub waves: u32,
    /// Plain moves and swaps.
    pub copies: u32,
    /// Branches.
    pub branches: u32,
    /// Vector ALU instructions.
    pub valu: u32,
    /// Scalar ALU instructions.
    pub salu: u32,
    /// Vector memory instructions.
    pub vmem: u32,
    /// Scalar memory instructions.
    pub smem: u32,
    /// Runs of related vector memory instructions.
    pub vmem_clauses: u32,
    /// Runs of related scalar memory instructions.
    pub smem_clauses: u32,
    /// Estimated cycles from a wave's start to its end.
    pub latency: u32,
    /// Estimated cycles of a SIMD for each 64 lanes.
    pub inverse_throughput: u32,
}

/// The waves that fit in a SIMD with these register counts.
pub fn waves(chip: Chip, vgprs: u32, sgprs: u32) -> u32 {
    let (file, granule, most) = vgpr_file(chip);
    // GFX9 allocates SGPRs in sixteens from a file of 800, VCC among them.
    let by_sgprs = chip.generation.pick(800 / (sgprs + 2).next_multiple_of(16), most);
    (file / vgprs.max(1).next_multiple_of(granule)).min(by_sgprs).min(most)
}

/// The VGPRs that a SIMD has for each lane of a wave, the unit in which it allocates them, and the most waves that it holds.
pub fn vgpr_file(chip: Chip) -> (u32, u32, u32) {
    chip.generation.pick((256, 4, 10), (512 * 64 / chip.wave_size, 8 * 64 / chip.wave_size, 16))
}

/// Measures a program. `workgroup_size` is the number of lanes in a workgroup, where the stage has one.
pub fn measure(program: &Program, workgroup_size: Option<u32>) -> Stats {
    let chip = program.chip;
    let mut stats = Stats { vgprs: program.vgprs(), sgprs: program.sgprs(), ..Stats::default() };
    stats.waves = waves(chip, stats.vgprs, stats.sgprs);
    let mut padding = 0;
    for block in &program.blocks {
        let mut run: Vec<&Inst> = vec![];
        for inst in block {
            stats.instructions += 1;
            stats.code_size += 4 * inst.words(chip) as u32;
            padding = if inst.op == op!("s_nop") && inst.mods().next().is_none() { padding + 1 } else { 0 };
            if stats.code_size.is_multiple_of(64) && std::ptr::eq(inst, &block[block.len() - 1]) {
                stats.instructions -= std::mem::take(&mut padding);
            }
            if run.last().is_some_and(|last| last.class() != inst.class()) {
                run.clear();
            }
            let opens = u32::from(!run.iter().any(|other| related(inst, other, chip)));
            match inst.class() {
                Class::Vmem if !inst.srcs.is_empty() => {
                    (stats.vmem, stats.vmem_clauses) = (stats.vmem + 1, stats.vmem_clauses + opens)
                }
                Class::Smem if !inst.srcs.is_empty() => {
                    (stats.smem, stats.smem_clauses) = (stats.smem + 1, stats.smem_clauses + opens)
                }
                Class::Branch => stats.branches += 1,
                Class::Salu => stats.salu += 1,
                class => stats.valu += u32::from(class.is_valu()),
            }
            if matches!(inst.class(), Class::Vmem | Class::Smem) {
                run.push(inst);
            }
            stats.copies += u32::from(is_copy(inst, chip));
        }
    }
    (stats.latency, stats.inverse_throughput) = timing(program, stats.waves, workgroup_size);
    stats
}

fn is_copy(inst: &Inst, chip: Chip) -> bool {
    let moves = [op!("s_mov_b32"), op!("s_mov_b64"), op!("s_movk_i32"), op!("v_mov_b32"), op!("v_swap_b32")];
    moves.contains(&inst.op) && !inst.is_dpp() && !inst.writes_reg(chip, chip.exec())
}

/// The units that an instruction can keep busy.
#[derive(Clone, Copy)]
enum Unit {
    Scalar,
    Branch,
    Valu,
    Complex,
    Lds,
    Export,
    Vmem,
}
const UNITS: usize = 7;

/// The cycles until an instruction's result can be read, and the cycles for which it holds each unit.
fn speed(class: Class, chip: Chip) -> (i32, &'static [(Unit, i32)]) {
    use Class::*;
    if chip.is_gfx10() {
        match class {
            Valu | Fma | Convert => (5, &[(Unit::Valu, 1)]),
            HalfRate => (6, &[(Unit::Valu, 2), (Unit::Complex, 2)]),
            QuarterRate => (8, &[(Unit::Valu, 4), (Unit::Complex, 4)]),
            Trans => (10, &[(Unit::Valu, 1), (Unit::Complex, 4)]),
            Double | DoubleAdd | DoubleConvert => (22, &[(Unit::Valu, 16), (Unit::Complex, 16)]),
            DoubleTrans => (24, &[(Unit::Valu, 16), (Unit::Complex, 16)]),
            Salu => (2, &[(Unit::Scalar, 1)]),
            Smem => (0, &[(Unit::Scalar, 1)]),
            Branch | Message => (0, &[(Unit::Branch, 3)]),
            Lds => (0, &[(Unit::Lds, 1)]),
            Export => (0, &[(Unit::Export, 1)]),
            Vmem => (0, &[(Unit::Vmem, 1)]),
            Wait | Control => (0, &[]),
        }
    } else {
        match class {
            Valu | Fma | Convert => (4, &[(Unit::Valu, 4)]),
            HalfRate => (8, &[(Unit::Valu, 8)]),
            QuarterRate | Trans | DoubleConvert => (16, &[(Unit::Valu, 16)]),
            DoubleAdd => (32, &[(Unit::Valu, 32)]),
            Double | DoubleTrans => (64, &[(Unit::Valu, 64)]),
            Salu | Smem => (4, &[(Unit::Scalar, 4)]),
            Branch => (4, &[(Unit::Branch, 4)]),
            Lds => (4, &[(Unit::Lds, 4)]),
            Export => (16, &[(Unit::Export, 16)]),
            Vmem => (4, &[(Unit::Vmem, 4)]),
            Message | Wait | Control => (4, &[]),
        }
    }
}

/// The cycles until the result of an ALU instruction can be read, and those until the next instruction can issue.
pub(super) fn cycles(class: Class, chip: Chip) -> (i32, i32) {
    let (latency, units) = speed(class, chip);
    let passes = if class.is_vector() && chip.is_gfx10() { i32::from(chip.mask_size()) } else { 1 };
    let issue = units.first().map_or(1, |unit| unit.1);
    (latency + (passes - 1) * units.iter().map(|unit| unit.1).max().unwrap_or(0), passes * issue)
}

/// The cycles that a load from vector memory takes.
pub(super) const VECTOR_MEMORY_LATENCY: i32 = 320;
/// The cycles that a scalar load takes if it hits the cache.
pub(super) const SCALAR_CACHE_LATENCY: i32 = 30;
/// The cycles that it takes if it misses.
pub(super) const SCALAR_MISS_LATENCY: i32 = 200;
/// The cycles that a load from LDS takes.
pub(super) const LDS_LATENCY: i32 = 20;

/// The cycles until a memory operation lowers its counter again.
fn memory_latency(inst: &Inst) -> i32 {
    match inst.class() {
        Class::Export => 16,
        Class::Lds => LDS_LATENCY,
        Class::Smem if inst.srcs.is_empty() => 1,
        // Descriptors and constant offsets probably hit the cache.
        Class::Smem if inst.srcs[1] == Operand::Off || inst.srcs[0].reg().is_some_and(|base| base.size == 2) => {
            SCALAR_CACHE_LATENCY
        }
        Class::Smem => SCALAR_MISS_LATENCY,
        Class::Vmem => VECTOR_MEMORY_LATENCY,
        _ => 0,
    }
}

/// One wave within one block. Times count from the block's start.
#[derive(Clone)]
struct Clock {
    now: i32,
    free: [i32; UNITS],
    busy: [i32; UNITS],
    ready: Vec<i32>,
    in_flight: [VecDeque<i32>; 4],
}

impl Clock {
    fn join(&mut self, before: &Self, share: f64) {
        let left = |time: i32| (f64::from(time - before.now) * share) as i32;
        for (ours, &theirs) in self.free.iter_mut().chain(&mut self.ready).zip(before.free.iter().chain(&before.ready))
        {
            *ours = (*ours).max(left(theirs));
        }
        for (ours, theirs) in self.in_flight.iter_mut().zip(&before.in_flight) {
            while ours.len() < theirs.len() {
                ours.push_front(0);
            }
            ours.iter_mut()
                .rev()
                .zip(theirs.iter().rev())
                .for_each(|(ours, &theirs)| *ours = (*ours).max(left(theirs)));
        }
    }

    fn issue(&mut self, inst: &Inst, chip: Chip, two_passes: bool) {
        let counter = waits::counter(inst, chip).filter(|_| inst.class() != Class::Message);
        let ends = inst.op == op!("s_endpgm");
        let room = counter.map_or(Counts::NONE, |counter| Counts::only(counter, Counts::limits(chip)[counter] - 1));
        let counts = if ends { Counts([0; 4]) } else { Counts::of(inst, chip).unwrap_or(room) };
        for (queue, count) in self.in_flight.iter_mut().zip(counts.0) {
            self.now = queue.drain(..queue.len().saturating_sub(count.into())).fold(self.now, i32::max);
        }
        if ends {
            self.now = self.ready.iter().copied().fold(self.now, i32::max);
        } else if chip.is_gfx10() {
            let implied_exec = |reg: &Reg| reg.index == Reg::EXEC && inst.class().is_vector();
            let merged = inst.defs.iter().copied().filter(|_| inst.op.has(super::isa::Trait::Accumulates));
            let reads = inst.reads(chip).filter(|reg| !implied_exec(reg)).chain(merged);
            self.now = reads.flat_map(Reg::range).map(|reg| self.ready[reg]).fold(self.now, i32::max);
        }
        if !chip.is_gfx10() {
            self.now = (self.now + 3) & !3;
        }
        let (latency, units) = speed(inst.class(), chip);
        let mut start = self.now;
        for _ in 0..if two_passes && inst.class().is_vector() { 2 } else { 1 } {
            start = units.iter().map(|&(unit, _)| self.free[unit as usize]).fold(self.now, i32::max);
            for &(unit, cycles) in units {
                self.free[unit as usize] = start + cycles;
                self.busy[unit as usize] += cycles;
            }
            self.now = start + chip.generation.pick(latency, 1);
        }
        if let Some(counter) = counter {
            self.in_flight[counter].push_back(self.now + memory_latency(inst));
        }
        inst.writes(chip).flat_map(Reg::range).for_each(|reg| self.ready[reg] = self.ready[reg].max(start + latency));
    }
}

fn timing(program: &Program, waves: u32, workgroup_size: Option<u32>) -> (u32, u32) {
    let chip = program.chip;
    let two_passes = chip.is_gfx10() && chip.wave_size == 64 && workgroup_size.is_none_or(|lanes| lanes > 32);
    let (Frequencies { order, frequency }, predecessors) = (Frequencies::of(program), program.predecessors());
    let start =
        Clock { now: 0, free: [0; UNITS], busy: [0; UNITS], ready: vec![0; Reg::COUNT], in_flight: Default::default() };
    let mut clocks: Vec<Option<Clock>> = vec![None; order.len()];
    let (mut latency, mut busy) = (0.0, [0.0; UNITS]);
    for index in order {
        let mut clock = start.clone();
        if !is_early_exit(program, index) {
            for (earlier, before) in
                predecessors[index].iter().filter_map(|&earlier| Some((earlier, clocks[earlier].as_ref()?)))
            {
                clock.join(before, (frequency[earlier] / frequency[index]).min(1.0));
            }
        }
        program.blocks[index].iter().for_each(|inst| clock.issue(inst, chip, two_passes));
        latency += f64::from(clock.now) * frequency[index];
        busy.iter_mut().zip(clock.busy).for_each(|(total, cycles)| *total += f64::from(cycles) * frequency[index]);
        clocks[index] = Some(clock);
    }
    let cycles = busy.into_iter().fold(latency / f64::from(waves.max(1)), f64::max);
    let filled =
        workgroup_size.map_or(1.0, |lanes| f64::from(lanes) / f64::from(lanes.next_multiple_of(chip.wave_size)));
    (latency.round() as u32, (cycles * 64.0 / f64::from(chip.wave_size) / filled).round() as u32)
}
