//! What moves, conversions and arithmetic compute.
//!
//! A step works on whole rows: its sources are gathered for a run of lanes, the operation is chosen once, and a tight
//! loop fills the results.

use super::instruction::{Class, Function, Instruction, Op, Operand, Place, Type};
use super::lanes::{Mask, has, lanes};
use super::wave::{Machine, Wave};
use crate::verify::{Cell, Fault, FaultKind, Precision, Round};

/// The rows that one instruction needs at most: `gat` reads four sources before it writes.
const ROWS: usize = 4;
const WIDTH: usize = Mask::BITS as usize;

impl Wave {
    /// A move, a conversion or an arithmetic instruction.
    pub fn arithmetic(&mut self, machine: &mut Machine, instruction: &Instruction) -> Result<(), Fault> {
        let active = self.active();
        let first = active.trailing_zeros() as usize;
        // A shared register takes the value of the first active lane.
        let count =
            if instruction.steps[0].destinations[0].is_shared() { 1 } else { active.ilog2() as usize + 1 - first };
        let mut scratch = std::mem::take(&mut machine.scratch);
        scratch.resize(ROWS * WIDTH, Cell::POISON);
        let mut rows = scratch.chunks_mut(WIDTH).map(|row| &mut row[..count]);
        let mut rows: [&mut [Cell]; ROWS] = std::array::from_fn(|_| rows.next().unwrap_or_default());
        let precision = machine.precision;
        match instruction.op {
            Op::Convert { from, to, round, saturate, parallel } => {
                for batch in instruction.steps.chunks(if parallel { ROWS } else { 1 }) {
                    for (step, row) in batch.iter().zip(&mut rows) {
                        self.gather(machine, step.sources[0], from.is_float(), first, row);
                        if from != to || saturate {
                            row.iter_mut()
                                .for_each(|cell| *cell = convert(*cell, from, to, round, saturate, precision));
                        }
                    }
                    for (step, row) in batch.iter().zip(&rows) {
                        self.scatter(machine, step.destinations[0], first, row)?;
                    }
                }
            }
            Op::Arithmetic { function, class, saturate } => {
                for step in &instruction.steps {
                    for (&source, row) in step.sources.iter().zip(&mut rows) {
                        self.gather(machine, source, class == Class::Float, first, row);
                        if source.negate || source.absolute {
                            let class = if function == Function::Select { Class::Float } else { class };
                            row.iter_mut().for_each(|cell| *cell = modify(*cell, source, class));
                        }
                    }
                    let (destination, [a, b, c, results]) = (step.destinations[0], &mut rows);
                    let sources = [0, 1, 2].map(|index| [&**a, &**b, &**c][index.min(step.sources.len() - 1)]);
                    let is_modified = step.sources[0].negate || step.sources[0].absolute;
                    let half = step.sources[0].half;
                    let operation = Operation { function, class, saturate, half, precision };
                    match class {
                        Class::Float if function == Function::Copy && is_modified && !saturate => {
                            results.copy_from_slice(a)
                        }
                        Class::Float => operation.floats(sources, results),
                        _ => operation.integers(sources, results),
                    }
                    operation.resize(destination, results);
                    self.scatter(machine, destination, first, results)?;
                }
            }
            _ => {}
        }
        machine.scratch = scratch;
        Ok(())
    }

    /// A source's values in the lanes from `first` on.
    fn gather(&self, machine: &mut Machine, source: Operand, is_float: bool, first: usize, row: &mut [Cell]) {
        // A float operation converts a 32-bit const to its own size.
        let demotes = is_float && source.half && source.is_const();
        let read = |machine: &Machine, lane| {
            let cell = self.read(machine, Operand { half: source.half && !demotes, ..source }, lane);
            if demotes { convert(cell, Type::F32, Type::F16, Round::Zero, false, machine.precision) } else { cell }
        };
        match source.place {
            Place::Const(_) | Place::Immediate(_) => row.fill(read(machine, first)),
            Place::RelativeConst(_) | Place::RelativeGeneral(_) => {
                (first..).zip(row).for_each(|(lane, cell)| *cell = read(machine, lane));
                for lane in lanes(self.active()).filter(|_| source.is_general()) {
                    machine.found.entry(self.pc).or_default().extend(self.resolve(source, lane).map(|at| (at, false)));
                }
            }
            _ => self.registers.read_lanes(source, first, row),
        }
    }

    /// Writes the active lanes of a destination.
    fn scatter(
        &mut self,
        machine: &mut Machine,
        destination: Operand,
        first: usize,
        row: &[Cell],
    ) -> Result<(), Fault> {
        if !destination.is_relative() {
            self.registers.write_lanes(destination, self.active(), first, row);
            return Ok(());
        }
        let limit = 8 * machine.program.launch.registers;
        for lane in lanes(self.active()) {
            match self.resolve(destination, lane).filter(|register| register.slots().end <= limit) {
                Some(register) => {
                    machine.found.entry(self.pc).or_default().insert((register, true));
                    self.registers.write(register, lane, row[lane - first]);
                }
                None if has(self.helpers, lane) => {}
                None => return Err(self.fault(machine, FaultKind::Undefined, format!("{destination} is no register"))),
            }
        }
        Ok(())
    }

    /// `movs`.
    pub fn broadcast(&mut self, machine: &mut Machine, instruction: &Instruction) {
        let Op::Broadcast { from, to, round } = instruction.op else { return };
        for step in &instruction.steps {
            self.produce(machine, step, |wave, machine, lane, results| {
                let named = wave.read(machine, step.sources[1], lane);
                if !named.is_poison() && has(wave.active(), named.bits() as usize) {
                    let value = wave.read(machine, step.sources[0], named.bits() as usize);
                    results[0] = convert(value, from, to, round, false, machine.precision);
                }
            });
        }
    }
}

fn modify(cell: Cell, source: Operand, class: Class) -> Cell {
    let (sign, all) = if source.half { (1 << 15, 0xffff) } else { (1 << 31, u32::MAX) };
    let (bits, negate) = (cell.bits(), source.negate);
    let bits = match class {
        Class::Float => (if source.absolute { bits & !sign } else { bits }) ^ if negate { sign } else { 0 },
        Class::Bits => !bits & all,
        _ if negate != (source.absolute && bits & sign != 0) => bits.wrapping_neg() & all,
        _ => bits,
    };
    Cell::derived(bits, &[cell])
}

/// `cov`. With `from == to` and no saturation it is a copy.
pub fn convert(cell: Cell, from: Type, to: Type, round: Round, saturate: bool, precision: Precision) -> Cell {
    if from == to && !saturate {
        return cell;
    }
    let bits = 8 * to.bytes();
    let (least, most) =
        if to.is_signed() { (-1 << (bits - 1), (1 << (bits - 1)) - 1) } else { (0, (1i64 << bits) - 1) };
    let integer = |value: i64| value as u32 & u32::MAX >> (32 - bits);
    let whole = match from {
        Type::U8 => i64::from(cell.bits() as i8),
        Type::S16 => i64::from(cell.bits() as i16),
        Type::S32 => i64::from(cell.bits() as i32),
        _ => i64::from(cell.bits()),
    };
    if !from.is_float() && !to.is_float() {
        let (value, kept) = (if saturate { whole.clamp(least, most) } else { whole }, from.bytes().min(to.bytes()));
        let poisoned = if saturate { cell } else { cell.extract(0, kept) }.is_poison();
        return Cell::derived(integer(value), &[cell]).with_poison(0).poisoned_if(poisoned);
    }
    let value = match from {
        Type::F16 => cell.f16(),
        Type::F32 => cell.flushed().f32(),
        _ => whole as f64,
    };
    let value = if saturate && to.is_float() { clamp_to_unit(value) } else { value };
    let result = match to {
        Type::F16 => precision.f16(value, round),
        Type::F32 if precision == Precision::High => precision.f32(value),
        Type::F32 => precision.f32(round_to_single(value, round)),
        _ => {
            let rounded = match round {
                Round::Zero => value.trunc(),
                Round::Nearest => value.round_ties_even(),
                Round::Up => value.ceil(),
                Round::Down => value.floor(),
            };
            Cell::new(integer((rounded as i64).clamp(least, most)))
        }
    };
    result.poisoned_if(cell.is_poison())
}

fn round_to_single(value: f64, round: Round) -> f64 {
    let nearest = value as f32;
    let (above, below) = (f64::from(nearest) > value, f64::from(nearest) < value);
    f64::from(match round {
        Round::Down | Round::Zero if above && (round == Round::Down || value > 0.0) => nearest.next_down(),
        Round::Up | Round::Zero if below && (round == Round::Up || value < 0.0) => nearest.next_up(),
        _ => nearest,
    })
}

#[inline(always)]
fn clamp_to_unit(value: f64) -> f64 {
    if value > 0.0 { value.min(1.0) } else { 0.0 }
}

#[inline(always)]
fn compare<T: PartialOrd>(condition: u32, a: T, b: T) -> bool {
    match condition {
        0 => a < b,
        1 => a <= b,
        2 => a > b,
        3 => a >= b,
        4 => a == b,
        _ => a != b,
    }
}

/// The lesser float, where NaN loses and -0 is less than +0.
#[inline(always)]
fn minimum(a: f64, b: f64) -> f64 {
    if a < b || b.is_nan() || a == b && a.is_sign_negative() { a } else { b }
}

/// The bits of poison that is known to be odd. Mesa ors a true boolean with an undefined one, and branches on that.
const ODD_POISON: u32 = 0x5a5b;

fn is_odd(cell: Cell) -> bool {
    if cell.is_poison() { cell.bits() == ODD_POISON } else { cell.bits() & 1 == 1 }
}

/// The bits of the poisoned bytes.
fn poisoned_bits(cell: Cell) -> u32 {
    (0..4).filter(|byte| cell.poison() >> byte & 1 == 1).fold(0, |bits, byte| bits | 0xff << (8 * byte))
}

/// One arithmetic function at the size of its sources.
#[derive(Clone, Copy)]
struct Operation {
    function: Function,
    class: Class,
    saturate: bool,
    half: bool,
    precision: Precision,
}

/// Three rows of sources. An operation with fewer has its last one repeated.
type Sources<'a> = [&'a [Cell]; 3];

#[inline(always)]
fn each([a, b, c]: Sources, results: &mut [Cell], compute: impl Fn(Cell, Cell, Cell) -> Cell) {
    let (a, b, c) = (&a[..results.len()], &b[..results.len()], &c[..results.len()]);
    for lane in 0..results.len() {
        results[lane] = compute(a[lane], b[lane], c[lane]);
    }
}

impl Operation {
    #[inline(always)]
    fn float(self, cell: Cell) -> f64 {
        if self.half { cell.f16() } else { cell.flushed().f32() }
    }

    #[inline(always)]
    fn rounded(self, value: f64) -> Cell {
        if self.half { self.precision.f16(value, Round::Nearest) } else { self.precision.f32(value).flushed() }
    }

    fn floats(self, sources: Sources, results: &mut [Cell]) {
        macro_rules! apply {
            (|$a:pat_param, $b:pat_param, $c:pat_param| $value:expr) => {
                each(sources, results, |a, b, c| {
                    let ($a, $b, $c) = (self.float(a), self.float(b), self.float(c));
                    let value = if self.saturate { clamp_to_unit($value) } else { $value };
                    self.rounded(value).poisoned_if(a.poison() | b.poison() | c.poison() != 0)
                })
            };
        }
        match self.function {
            Function::Compare(condition) => each(sources, results, |a, b, _| {
                Cell::new(compare(condition, self.float(a), self.float(b)).into())
                    .poisoned_if(a.poison() | b.poison() != 0)
            }),
            Function::Add => apply!(|a, b, _| a + b),
            Function::Multiply => apply!(|a, b, _| a * b),
            Function::MultiplyAdd => apply!(|a, b, c| self.float(self.rounded(a * b)) + c),
            Function::Min => apply!(|a, b, _| minimum(a, b)),
            Function::Max => apply!(|a, b, _| -minimum(-a, -b)),
            Function::Sign => apply!(|a, _, _| if a.is_nan() {
                0.0
            } else if a == 0.0 {
                a
            } else {
                a.signum()
            }),
            Function::Floor => apply!(|a, _, _| a.floor()),
            Function::Ceil => apply!(|a, _, _| a.ceil()),
            Function::RoundEven => apply!(|a, _, _| a.round_ties_even()),
            Function::Trunc => apply!(|a, _, _| a.trunc()),
            Function::Reciprocal => apply!(|a, _, _| 1.0 / a),
            Function::InverseRoot => apply!(|a, _, _| 1.0 / a.sqrt()),
            Function::Root => apply!(|a, _, _| a.sqrt()),
            Function::Log2 => apply!(|a, _, _| a.log2()),
            Function::Exp2 => apply!(|a, _, _| a.exp2()),
            Function::Sin => apply!(|a, _, _| a.sin()),
            Function::Cos => apply!(|a, _, _| a.cos()),
            _ => apply!(|a, _, _| a),
        }
    }

    #[inline(always)]
    fn integer(self, cell: Cell) -> i64 {
        match (self.class == Class::Signed, self.half) {
            (true, true) => i64::from(cell.bits() as i16),
            (true, false) => i64::from(cell.bits() as i32),
            (false, _) => i64::from(cell.bits()),
        }
    }

    fn integers(self, sources: Sources, results: &mut [Cell]) {
        let bits = if self.half { 16 } else { 32 };
        let all = u32::MAX >> (32 - bits);
        let (least, most) =
            if self.class == Class::Signed { (-1 << (bits - 1), i64::from(all / 2)) } else { (0, i64::from(all)) };
        let amount = |value: i64| value as u32 & (bits - 1);
        let low24 = |value: i64| if self.class == Class::Signed { value << 40 >> 40 } else { value & 0xff_ffff };
        macro_rules! apply {
            (|$a:pat_param, $b:pat_param, $c:pat_param| $value:expr) => {
                apply!(|$a, $b, $c| $value, all)
            };
            (|$a:pat_param, $b:pat_param, $c:pat_param| $value:expr, $kept:expr) => {
                each(sources, results, |a, b, c| {
                    let ($a, $b, $c) = (self.integer(a), self.integer(b), self.integer(c));
                    let value: i64 = $value;
                    let cell = Cell::derived(
                        if self.saturate { value.clamp(least, most) } else { value } as u32 & $kept,
                        &[a, b, c],
                    );
                    if cell.is_poison() { self.salvage(cell, [a, b, c]) } else { cell }
                })
            };
        }
        match self.function {
            Function::Select => each(sources, results, |a, b, c| {
                if b.bits() != 0 { a } else { c }.poisoned_if(b.is_poison() && !is_odd(b))
            }),
            Function::Add => apply!(|a, b, _| a + b),
            Function::HalvingAdd => apply!(|a, b, _| (a + b) >> 1),
            Function::Subtract => apply!(|a, b, _| a - b),
            Function::Add3 => apply!(|a, b, c| a + b + c),
            Function::Min => apply!(|a, b, _| a.min(b)),
            Function::Max => apply!(|a, b, _| a.max(b)),
            Function::Compare(condition) => apply!(|a, b, _| compare(condition, a, b).into()),
            Function::And => apply!(|a, b, _| a & b),
            Function::Or => apply!(|a, b, _| a | b),
            Function::Xor => apply!(|a, b, _| a ^ b),
            Function::Not => apply!(|a, _, _| !a),
            // The product has 32 bits even when its sources have 16.
            Function::Multiply24 => apply!(|a, b, _| low24(a) * low24(b), u32::MAX),
            Function::MultiplyLow => apply!(|a, b, _| (a & 0xffff) * (b & 0xffff)),
            Function::MultiplyAdd => apply!(|a, b, c| a * b + c),
            Function::MultiplyAdd24 => apply!(|a, b, c| low24(a) * low24(b) + c),
            Function::MultiplyShiftAdd => apply!(|a, b, c| (((a & 0xffff) * (b >> 16)) << 16) + c),
            Function::Reverse => apply!(|a, _, _| ((a as u32).reverse_bits() >> (32 - bits)).into()),
            Function::LeadingBits => apply!(|a, _, _| match if a < 0 { !a } else { a } {
                0 => -1,
                rest => (rest.leading_zeros() - (64 - bits)).into(),
            }),
            Function::CountBits => apply!(|a, _, _| a.count_ones().into()),
            Function::ShiftLeft => apply!(|a, b, _| a << amount(b)),
            Function::ShiftRight => apply!(|a, b, _| a >> amount(b)),
            Function::ShiftRightSigned => apply!(|a, b, _| a << (64 - bits) >> (64 - bits) >> amount(b)),
            Function::ShiftRightMask => apply!(|a, b, c| b >> amount(a) & c),
            Function::ShiftLeftMask => apply!(|a, b, c| b << amount(a) & c),
            Function::ShiftRightMerge => apply!(|a, b, c| b >> amount(a) | c),
            Function::ShiftLeftMerge => apply!(|a, b, c| b << amount(a) | c),
            Function::AndMerge => apply!(|a, b, c| a & b | c),
            Function::Dot(left, right) => {
                let byte = |value: i64, index: u32, signed| match (value >> (8 * index)) as u8 {
                    byte if signed => i64::from(byte as i8),
                    byte => i64::from(byte),
                };
                apply!(|a, b, c| (0..4).map(|index| byte(a, index, left) * byte(b, index, right)).sum::<i64>() + c)
            }
            _ => apply!(|a, _, _| a),
        }
    }

    /// What is known of an integer result when a source holds poison.
    #[cold]
    fn salvage(self, result: Cell, [a, b, c]: [Cell; 3]) -> Cell {
        let (bytes, all) = (self.poison(a, b, c), if self.half { 3 } else { 0xf });
        match self.function {
            Function::Or if bytes == all && (is_odd(a) || is_odd(b)) => Cell::new(ODD_POISON).with_poison(bytes),
            Function::Compare(4 | 5) if is_odd(a) && b.bits() == 0 && !b.is_poison() => result.with_poison(0),
            _ => result.with_poison(bytes),
        }
    }

    /// The poisoned bytes of an integer result. Masks and shifts can drop the poison of a source.
    fn poison(self, a: Cell, b: Cell, c: Cell) -> u8 {
        // A value as its bits, and those of them that are unknown.
        let [a, b, c] = [a, b, c].map(|cell| (cell.bits(), poisoned_bits(cell)));
        let and = |(x, p): (u32, u32), (y, q): (u32, u32)| (x & y, (p | q) & (x | p) & (y | q));
        let or = |(x, p): (u32, u32), (y, q): (u32, u32)| (x | y, (p | q) & (!x | p) & (!y | q));
        let shift =
            |(x, p): (u32, u32), (by, unknown): (u32, u32), left: bool| match by & if self.half { 15 } else { 31 } {
                _ if unknown & 0xff != 0 => (0, u32::MAX),
                by if left => (x << by, p << by),
                by => (x >> by, p >> by),
            };
        let (_, unknown) = match self.function {
            Function::And => and(a, b),
            Function::Or => or(a, b),
            Function::Xor | Function::Not => (0, a.1 | b.1),
            Function::ShiftLeft => shift(a, b, true),
            Function::ShiftRight => shift(a, b, false),
            Function::ShiftRightMask => and(shift(b, a, false), c),
            Function::ShiftLeftMask => and(shift(b, a, true), c),
            Function::ShiftRightMerge => or(shift(b, a, false), c),
            Function::ShiftLeftMerge => or(shift(b, a, true), c),
            Function::AndMerge => or(and(a, b), c),
            _ => return 0xf,
        };
        (0..if self.half { 2 } else { 4 })
            .filter(|byte| unknown >> (8 * byte) & 0xff != 0)
            .fold(0, |set, byte| set | 1 << byte)
    }

    /// Converts results to the size of the destination, as a `cov` after the operation would.
    fn resize(self, destination: Operand, results: &mut [Cell]) {
        if let Place::Predicate(_) = destination.place {
            let kept = if self.half { 2 } else { 4 };
            let truth =
                |cell: Cell| Cell::new((cell.bits() != 0).into()).poisoned_if(cell.is_poison() && !is_odd(cell));
            return results.iter_mut().for_each(|cell| *cell = truth(cell.extract(0, kept)));
        }
        if destination.half == self.half || matches!(self.function, Function::Compare(_) | Function::Multiply24) {
            return;
        }
        let [narrow, wide] = match self.class {
            Class::Float => [Type::F16, Type::F32],
            Class::Signed => [Type::S16, Type::S32],
            Class::Unsigned | Class::Bits => [Type::U16, Type::U32],
        };
        let (from, to) = if self.half { (narrow, wide) } else { (wide, narrow) };
        results.iter_mut().for_each(|cell| *cell = convert(*cell, from, to, Round::Zero, false, self.precision));
    }
}
