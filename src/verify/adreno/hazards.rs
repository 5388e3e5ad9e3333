//! Sync flags, delay slots and release flags, checked on every path.
//!
//! The hardware tracks no dependency, so a program must be right whichever way its branches go. This is a forward
//! dataflow analysis of what may still be in flight before each instruction. The rules are the ones that Mesa's
//! `ir3_legalize.c` and `ir3_delay.c` keep to on generation 7.

use std::collections::{BTreeMap, BTreeSet};

use super::instruction::{
    Action, Condition, FIRST_SHARED, Function, Instruction, Op, Operand, Place, SHARED_REGISTERS, Unit, Window, release,
};
use super::{fault_at, registers, rules};
use crate::launch::adreno::Launch;
use crate::verify::{Fault, FaultKind};

/// Cycles between an ALU instruction and another that reads its result at the same size.
const ALU_DELAY: i32 = 2;
/// Cycles before any other reader.
const OTHER_DELAY: i32 = 5;

/// Registers that only a run can name, such as relative ones, by instruction, and whether each is written.
pub type Found = BTreeMap<usize, BTreeSet<(Operand, bool)>>;

/// Which version of Mesa's rules to hold a program to.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rules {
    /// Those of 26.1, whose code is in captures.
    Captured,
    /// Those of 26.3, which are stricter.
    Latest,
}

/// A set of 16-bit register slots.
#[derive(Clone, Copy, Default, PartialEq)]
struct Slots([u64; 8]);

impl Slots {
    /// The words that hold the shared registers.
    const SHARED: std::ops::Range<usize> = FIRST_SHARED as usize / 32..(FIRST_SHARED + SHARED_REGISTERS) as usize / 32;

    fn insert(&mut self, operand: Operand) {
        operand.slots().for_each(|slot| self.0[slot as usize / 64] |= 1 << (slot % 64));
    }

    fn touches(&self, operand: Operand) -> bool {
        operand.slots().any(|slot| self.0[slot as usize / 64] >> (slot % 64) & 1 == 1)
    }

    fn add(&mut self, other: &Slots, words: std::ops::Range<usize>) {
        words.for_each(|word| self.0[word] |= other.0[word]);
    }
}

/// Why a register is not free to use.
#[derive(Clone, Copy)]
enum Busy {
    /// A result that `(ss)` waits for.
    ResultSs,
    /// A result that `(sy)` waits for.
    ResultSy,
    /// A full result of the scalar ALU, which only that ALU can use at once, and only at that size.
    ScalarFull,
    /// The same for a half result.
    ScalarHalf,
    /// A source that is read by the next `(ss)`.
    SourceSs,
    /// A source that is read by the next `(ss)` or `(sy)`.
    SourceEither,
    /// A source of the scalar ALU, which runs in order.
    SourceScalar,
}

/// What is in flight for one set of lanes.
#[derive(Clone, Default, PartialEq)]
struct Flight {
    busy: [Slots; 7],
    /// Results of the vector ALU, with the cycles left until any unit can read them.
    recent: BTreeMap<Operand, i32>,
}

impl Flight {
    fn mark(&mut self, why: Busy, operand: Operand) {
        self.busy[why as usize].insert(operand);
    }

    fn is(&self, why: Busy, operand: Operand) -> bool {
        self.busy[why as usize].touches(operand)
    }

    fn sync(&mut self, ss: bool, sy: bool) {
        let mut clear = |kinds: &[Busy]| kinds.iter().for_each(|&why| self.busy[why as usize] = Slots::default());
        if ss {
            clear(&[Busy::ResultSs, Busy::ScalarFull, Busy::ScalarHalf]);
            clear(&[Busy::SourceSs, Busy::SourceEither, Busy::SourceScalar]);
        }
        if sy {
            clear(&[Busy::ResultSy, Busy::SourceEither]);
        }
    }

    fn advance(&mut self, cycles: i32) {
        self.recent.retain(|_, left| {
            *left -= cycles;
            *left > 0
        });
    }

    fn merge(&mut self, other: &Flight) {
        self.busy.iter_mut().zip(&other.busy).for_each(|(mine, theirs)| mine.add(theirs, 0..8));
        for (&operand, &left) in &other.recent {
            self.recent.entry(operand).and_modify(|mine| *mine = left.max(*mine)).or_insert(left);
        }
    }

    /// Takes over what other lanes left in the registers that all lanes share.
    fn merge_shared(&mut self, other: &Flight) {
        for why in [Busy::ResultSs, Busy::ScalarFull, Busy::ScalarHalf, Busy::SourceScalar] {
            self.busy[why as usize].add(&other.busy[why as usize], Slots::SHARED);
        }
    }
}

#[derive(Clone, Default, PartialEq)]
struct State {
    here: Flight,
    /// In a predicated region, the lanes on the other side.
    others: Option<Flight>,
    /// Whether a barrier still waits for its `(ss)` and its `(sy)`.
    after_barrier: [bool; 2],
    released: u8,
    /// Whether `a0.x` has indexed an operand, and `(ul)` is yet to come.
    indexing: bool,
    /// Whether `alias.tex` or `bar` has run since `a0.x` was written.
    index_lost: bool,
}

impl State {
    fn merge(&mut self, other: &State) {
        self.here.merge(&other.here);
        self.after_barrier = [0, 1].map(|flag| self.after_barrier[flag] || other.after_barrier[flag]);
        self.released |= other.released;
        self.indexing |= other.indexing;
        self.index_lost |= other.index_lost;
    }

    fn flights(&mut self) -> impl Iterator<Item = &mut Flight> {
        std::iter::once(&mut self.here).chain(&mut self.others)
    }
}

/// Checks every path through `code`.
pub fn check(code: &[Instruction], launch: &Launch, found: &Found, rules: Rules) -> Result<(), Fault> {
    let early = if launch.early_preamble { rules::preamble(code) } else { 0..0 };
    let mut start = State::default();
    for prefetch in &launch.interface.prefetches {
        registers::components(prefetch.register, prefetch.mask).for_each(|(_, to)| start.here.mark(Busy::ResultSy, to));
    }
    let mut is_target = vec![false; code.len()];
    for instruction in code {
        if let Op::Branch { target, .. } = instruction.op {
            is_target[target] = true;
        }
    }
    let mut entries = BTreeMap::from([(0, start)]);
    let mut work = BTreeSet::from([0]);
    while let Some(first) = work.pop_first() {
        let mut state = entries[&first].clone();
        let mut reach = |target: usize, state: &State| {
            let before = entries.get(&target).cloned();
            let entry = entries.entry(target).or_default();
            entry.merge(state);
            if before.as_ref() != Some(entry) {
                work.insert(target);
            }
        };
        for (index, instruction) in code.iter().enumerate().skip(first) {
            if index > first && is_target[index] {
                // Mesa 26.1 puts a barrier's flags on the jump that ends its block, and drops them with that jump.
                if rules == Rules::Captured {
                    state.after_barrier = [false; 2];
                }
                reach(index, &state);
                break;
            }
            let operands = Operands::of(instruction, found.get(&index));
            step(&mut state, instruction, &operands, early.contains(&index), rules)
                .map_err(|(kind, why)| fault_at(kind, code, index, why))?;
            match instruction.op {
                Op::Branch { condition: Condition::Always, target } => {
                    reach(target, &state);
                    // If lanes are parked just after a forward jump, the wave goes on there.
                    if target > index + 1 && code[index + 1].jp && is_target[index + 1] {
                        let mut parked = State::default();
                        parked.here.merge_shared(&state.here);
                        reach(index + 1, &parked);
                    }
                    break;
                }
                Op::Branch { target, .. } => reach(target, &state),
                Op::End => break,
                _ => {}
            }
        }
    }
    Ok(())
}

/// The registers that an instruction reads and writes, each with its cycle.
struct Operands {
    reads: Vec<(Operand, i32)>,
    writes: Vec<(Operand, i32)>,
}

impl Operands {
    fn of(instruction: &Instruction, found: Option<&BTreeSet<(Operand, bool)>>) -> Operands {
        let reads_late = |position: usize| match instruction.op {
            Op::Arithmetic { function, .. } => {
                use Function::{MultiplyAdd, MultiplyAdd24, MultiplyShiftAdd};
                position == 2 && matches!(function, MultiplyAdd | MultiplyAdd24 | MultiplyShiftAdd)
            }
            // A repeated `bary.f` takes j a cycle after i.
            Op::Varying => position == 2 && instruction.steps.len() > 1,
            _ => false,
        };
        let (mut reads, mut writes) = (Vec::new(), Vec::new());
        let plain = |operand: Operand| Operand::at(operand.place, operand.half);
        for (cycle, step) in (0..).zip(&instruction.steps) {
            for (position, &source) in step.sources.iter().enumerate() {
                let cycle = cycle + i32::from(reads_late(position));
                reads.push((plain(source), cycle));
                let actual = found.filter(|_| source.is_relative()).into_iter().flatten();
                reads.extend(actual.filter(|(_, written)| !written).map(|&(operand, _)| (operand, cycle)));
            }
            writes.extend(step.destinations.iter().map(|&destination| (plain(destination), cycle)));
        }
        // These instructions take their destination as part of a source.
        if matches!(instruction.name, "brcst.active" | "atomic.b") {
            reads.extend_from_slice(&writes);
        }
        if instruction.operands().any(Operand::is_relative) {
            reads.push((Operand::address(0), 0));
        }
        for &(operand, written) in found.into_iter().flatten() {
            if written {
                writes.push((operand, instruction.steps.len() as i32 - 1));
            } else if instruction.unit == Unit::Memory {
                reads.push((operand, 0));
            }
        }
        reads.retain(|(operand, _)| !operand.slots().is_empty());
        writes.retain(|(operand, _)| !operand.slots().is_empty());
        Operands { reads, writes }
    }
}

fn overlap(a: Operand, b: Operand) -> bool {
    a.slots().start < b.slots().end && b.slots().start < a.slots().end
}

type Violation = (FaultKind, String);

fn hazard(why: String) -> Result<(), Violation> {
    Err((FaultKind::Hazard, why))
}

/// Checks one instruction, and moves the state past it.
fn step(
    state: &mut State,
    instruction: &Instruction,
    operands: &Operands,
    early: bool,
    rules: Rules,
) -> Result<(), Violation> {
    state.flights().for_each(|flight| flight.sync(instruction.ss, instruction.sy));
    check_releases(state, instruction)?;
    if rules == Rules::Latest {
        check_index(state, instruction, operands)?;
    }
    state.after_barrier = [state.after_barrier[0] && !instruction.ss, state.after_barrier[1] && !instruction.sy];
    if state.after_barrier != [false; 2] && instruction.name != "nop" && instruction.unit != Unit::Alias {
        return hazard("(ss) and (sy) must follow a barrier".into());
    }
    if matches!(instruction.op, Op::PreambleEnd) && !(instruction.ss && instruction.sy) {
        return hazard("the preamble must end with (ss) and (sy)".into());
    }
    check_syncs(&state.here, instruction, operands)?;
    check_delays(&state.here, instruction, operands)?;
    record(&mut state.here, instruction, operands, early, rules);

    // Mesa does not count on the cycle of an instruction that another unit runs, or of a plain branch.
    let is_counted = match instruction.op {
        Op::Branch { condition: Condition::Always | Condition::Every | Condition::Some, .. } => false,
        _ => matches!(instruction.unit, Unit::Flow | Unit::Vector),
    };
    let cycles = if is_counted { instruction.steps.len() as i32 } else { 0 } + instruction.nops as i32;
    state.flights().for_each(|flight| flight.advance(cycles));

    state.after_barrier = state.after_barrier.map(|waits| waits || instruction.unit == Unit::Barrier);
    if let Op::Predicate(mode) = instruction.op {
        match (state.others.take(), mode) {
            (None, _) => state.others = Some(state.here.clone()),
            (Some(mut others), Some(_)) => {
                others.merge_shared(&state.here);
                state.others = Some(std::mem::replace(&mut state.here, others));
            }
            (Some(others), None) => state.here.merge(&others),
        }
    }
    Ok(())
}

fn check_releases(state: &mut State, instruction: &Instruction) -> Result<(), Violation> {
    let is_local = matches!(instruction.op, Op::Memory(access) if access.window == Window::Local);
    let uses = [
        (matches!(instruction.op, Op::Varying), release::VARYINGS, "(ei)"),
        (is_local, release::LOCAL_MEMORY, "(eolm)"),
        (matches!(instruction.unit, Unit::Texture | Unit::Memory), release::MEMORY, "(eogm)"),
        (instruction.operands().any(Operand::is_relative), release::ADDRESS, "(ul)"),
    ];
    if let Some((_, _, name)) = uses.iter().find(|&&(used, flag, _)| used && state.released & flag != 0) {
        return Err((FaultKind::Illegal, format!("it comes after {name}")));
    }
    state.released |= instruction.releases;
    if instruction.destinations().any(|operand| operand.place == Place::Address(0)) {
        state.released &= !release::ADDRESS;
    }
    Ok(())
}

/// `alias.tex` may hang between a write of `a0.x` and its last use (QCTDD11147232), and `bar` destroys its value.
fn check_index(state: &mut State, instruction: &Instruction, operands: &Operands) -> Result<(), Violation> {
    let has_index = |list: &[(Operand, i32)]| list.iter().any(|(operand, _)| operand.place == Place::Address(0));
    let destroys = matches!(instruction.op, Op::AliasSource { .. } | Op::Barrier);
    if destroys && state.indexing || state.index_lost && has_index(&operands.reads) {
        return Err((FaultKind::Illegal, "`alias.tex` or `bar` runs while a0.x is in use".into()));
    }
    state.index_lost = destroys || state.index_lost && !has_index(&operands.writes);
    state.indexing |= instruction.operands().any(Operand::is_relative);
    state.indexing &= instruction.releases & release::ADDRESS == 0;
    Ok(())
}

fn check_syncs(flight: &Flight, instruction: &Instruction, operands: &Operands) -> Result<(), Violation> {
    let is_scalar = instruction.unit == Unit::Scalar;
    // `samgp1` writes other lanes of the registers that `samgp0` has just taken, and Mesa puts no wait between them.
    let writes = if instruction.name == "samgp1" { &[][..] } else { &operands.writes };
    for &(operand, _) in operands.reads.iter().chain(writes) {
        if flight.is(Busy::ResultSy, operand) {
            return hazard(format!("{operand} is used before (sy)"));
        }
        let full = flight.is(Busy::ScalarFull, operand) && (!is_scalar || operand.half);
        let half = flight.is(Busy::ScalarHalf, operand) && (!is_scalar || !operand.half);
        if full || half || flight.is(Busy::ResultSs, operand) {
            return hazard(format!("{operand} is used before (ss)"));
        }
    }
    for &(operand, _) in &operands.writes {
        let by_scalar = !is_scalar && flight.is(Busy::SourceScalar, operand);
        if by_scalar || flight.is(Busy::SourceSs, operand) || flight.is(Busy::SourceEither, operand) {
            return hazard(format!("{operand} is overwritten before (ss), while it may still be read"));
        }
    }
    Ok(())
}

fn check_delays(flight: &Flight, instruction: &Instruction, operands: &Operands) -> Result<(), Violation> {
    if matches!(instruction.op, Op::End) {
        return Ok(());
    }
    for &(read, cycle) in &operands.reads {
        // The steps of one repeated instruction are no different from separate instructions.
        let is_sequential =
            instruction.unit == Unit::Vector && !matches!(instruction.op, Op::Convert { parallel: true, .. });
        let own = operands.writes.iter().filter(|&&(written, at)| {
            is_sequential && at < cycle && written.is_general() && reads_after(instruction, read, at)
        });
        let own = own.map(|&(written, at)| (written, at + 1 + OTHER_DELAY));
        for (written, left) in flight.recent.iter().map(|(&written, &left)| (written, left)).chain(own) {
            let is_forwarded = instruction.unit == Unit::Vector && read.is_general() && read.half == written.half;
            let missing = left - cycle - if is_forwarded { OTHER_DELAY - ALU_DELAY } else { 0 };
            if missing > 0 && overlap(read, written) {
                return hazard(format!("{read} is read {missing} cycle(s) too early"));
            }
        }
    }
    Ok(())
}

/// Whether a step after this one has `read` as a source.
fn reads_after(instruction: &Instruction, read: Operand, step: i32) -> bool {
    let mut later = instruction.steps[step as usize + 1..].iter().flat_map(|step| &step.sources);
    later.any(|source| source.place == read.place)
}

/// Notes what an instruction leaves in flight.
fn record(flight: &mut Flight, instruction: &Instruction, operands: &Operands, early: bool, rules: Rules) {
    let is_alu = matches!(instruction.unit, Unit::Vector | Unit::Scalar);
    let (needs_ss, needs_sy, reads_until_ss) = match (instruction.unit, &instruction.op) {
        (Unit::Texture, _) => (false, true, false),
        (_, Op::ResourceSize(_)) => (true, false, false),
        (Unit::Memory, Op::Memory(access)) => match (access.action, access.window) {
            (Action::Store | Action::StoreByteOrTexel, _) => (false, false, true),
            (action, Window::Local) => (true, false, action == Action::Load || rules == Rules::Latest),
            _ => (false, true, false),
        },
        (Unit::Memory | Unit::Special, _) => (true, false, true),
        _ => (false, false, false),
    };
    let mut writes_for_wave = false;
    for &(written, cycle) in &operands.writes {
        let for_wave =
            written.is_shared() || instruction.unit == Unit::Scalar || early && written == Operand::address(1);
        writes_for_wave |= for_wave;
        if written.is_shared() && instruction.unit == Unit::Scalar {
            flight.mark(if written.half { Busy::ScalarHalf } else { Busy::ScalarFull }, written);
        } else if needs_ss || for_wave {
            flight.mark(Busy::ResultSs, written);
        }
        if needs_sy {
            flight.mark(Busy::ResultSy, written);
        }
        if !is_alu {
            // Such a write waits for earlier ones.
            flight.recent.retain(|&earlier, _| !overlap(earlier, written));
        } else if !for_wave {
            flight.recent.insert(written, cycle + 1 + OTHER_DELAY);
        }
    }
    let why = match instruction.unit {
        Unit::Scalar => Busy::SourceScalar,
        _ if reads_until_ss || writes_for_wave => Busy::SourceSs,
        Unit::Texture | Unit::Memory => Busy::SourceEither,
        _ => return,
    };
    operands.reads.iter().for_each(|&(read, _)| flight.mark(why, read));
}
