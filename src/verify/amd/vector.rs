//! Vector arithmetic: fetches operands, has each lane computed, and places the results.

use super::counters::Use;
use super::float::Unit;
use super::hazards::Event;
use super::isa::{EXEC, Operand, Place, Rest, Select, Source, Step as Interpolation, Type, Vector, VectorOp};
use super::wave::{Row, Wave};
use super::word::{Lanes, Word};
use super::{Step, illegal, integer};
use crate::launch::amd::Role;
use crate::verify::Cell;

/// The most rows that one instruction reads: an fma on 64-bit floats.
const MOST_OPERANDS: usize = 6;

/// The operands of one lane. The high dword of a 64-bit operand follows the low one.
pub(super) type Operands = [Cell; MOST_OPERANDS];

/// The operands of an instruction: those that all lanes share, and the rows of the others.
struct Fetched<'a> {
    uniform: Operands,
    rows: [(usize, &'a Row, Option<&'a Operand>); MOST_OPERANDS],
    count: usize,
}

impl Fetched<'_> {
    #[inline(always)]
    fn lane(&mut self, lane: usize) -> &Operands {
        for &(slot, row, modifiers) in &self.rows[..self.count] {
            self.uniform[slot] = match modifiers {
                None => row[lane],
                Some(operand) => modified(operand, row[lane]),
            };
        }
        &self.uniform
    }
}

/// Applies an operand's selection and sign modifiers.
fn modified(operand: &Operand, mut cell: Cell) -> Cell {
    let Select { at, bits, signed } = operand.select;
    cell = cell.extract((at / 8).into(), (bits / 8).into());
    if signed {
        cell = Word::of(cell).low(bits.into(), true).cell(&[]);
    }
    if operand.ty.bits() == 16 {
        cell = cell.half(0);
    }
    if !operand.absolute && !operand.negate {
        return cell;
    }
    let sign = 1 << (operand.ty.bits().min(32) - 1);
    let bits = cell.bits() & !(u32::from(operand.absolute) * sign) ^ (u32::from(operand.negate) * sign);
    Cell::derived(bits, &[cell]).with_poison(cell.poison())
}

/// A register after a result is placed in it.
#[inline(always)]
fn placed(place: Place, old: Cell, result: Cell) -> Cell {
    if place.bits == 32 {
        return result;
    }
    let (first, count) = ((place.at / 8).into(), (place.bits / 8).into());
    match place.rest {
        Rest::Preserve => old.insert(first, count, result),
        Rest::Zero => Cell::ZERO.insert(first, count, result),
        Rest::SignExtend => (Word::of(result).low(place.bits.into(), true) << place.at.into()).cell(&[result]),
    }
}

/// What an instruction computed.
struct Results {
    /// The low dword, or the low half of a packed result.
    low: Row,
    /// The high dword of a 64-bit result.
    high: Row,
    /// The lane mask.
    mask: Word,
}

impl Wave<'_> {
    pub(super) fn run_vector(&mut self, vector: &Vector) -> Step {
        use VectorOp::*;
        self.hazards.forget(Event::FloatAtomic);
        match vector.op {
            Nop => return Ok(()),
            ReadLane | ReadFirstLane | WriteLane | Swap | MoveIndexed { .. } => return self.run_special(vector),
            _ => {}
        }
        let mut lanes = self.exec()?;
        let swizzled = vector.swizzle.as_ref().map(|swizzle| self.swizzle(vector, swizzle, &mut lanes)).transpose()?;
        let mut results = self.compute(vector, &vector.sources, swizzled.as_ref(), lanes)?;
        let mut place = vector.place;
        if !vector.high_sources.is_empty() {
            let high = self.compute(vector, &vector.high_sources, swizzled.as_ref(), lanes)?.low;
            Lanes(lanes).for_each(|lane| results.low[lane] = Cell::pack(results.low[lane], high[lane]));
            place = Place::WHOLE;
        }
        if !vector.op.is_test() {
            let row = self.vector_mut(vector.destination, lanes, Use::Write)?;
            for lane in Lanes(lanes) {
                row[lane] = placed(place, row[lane], results.low[lane]);
            }
        }
        if vector.result.bits() == 64 {
            let row = self.vector_mut(vector.destination + 1, lanes, Use::Write)?;
            for lane in Lanes(lanes) {
                row[lane] = results.high[lane];
            }
        }
        for mask in vector.mask_out.into_iter().chain(vector.writes_exec.then_some(EXEC)) {
            self.set_scalar_from_vector(mask, self.mask_dwords(), results.mask, &[])?;
        }
        Ok(())
    }

    pub(super) fn set_scalar_from_vector(&mut self, first: u8, dwords: u8, value: Word, sources: &[Cell]) -> Step {
        self.set_scalar(first, dwords, value, sources)?;
        (first..first + dwords).for_each(|register| self.hazards.note(Event::VectorWroteScalar(register)));
        Ok(())
    }

    fn fetch<'a>(&'a self, sources: &'a [Operand], swizzled: Option<&'a Row>, lanes: u64) -> Step<Fetched<'a>> {
        static UNUSED: Row = [Cell::ZERO; 64];
        let mut fetched =
            Fetched { uniform: [Cell::ZERO; MOST_OPERANDS], rows: [(0, &UNUSED, None); MOST_OPERANDS], count: 0 };
        let mut slot = 0;
        for operand in sources {
            let plain =
                operand.select == Select::WHOLE && !operand.negate && !operand.absolute && operand.ty.bits() > 16;
            for dword in 0..operand.ty.dwords() {
                // The sign of a 64-bit operand is in its last dword.
                let modifiers = (!plain && dword + 1 == operand.ty.dwords()).then_some(operand);
                if let Source::Vector(register) = operand.source {
                    let row = match swizzled {
                        Some(row) if slot == 0 || slot == 3 => row,
                        _ => self.vector(register + dword, lanes)?,
                    };
                    fetched.rows[fetched.count] = (slot, row, modifiers);
                    fetched.count += 1;
                } else {
                    if let Source::IsZero(mask) = operand.source {
                        self.hazards.require(5, Event::VectorWroteScalar(mask))?;
                    }
                    let cell = self.uniform_cell(operand.source, dword)?;
                    fetched.uniform[slot] = modifiers.map_or(cell, |operand| modified(operand, cell));
                }
                slot += 1;
            }
        }
        Ok(fetched)
    }

    fn compute(&self, vector: &Vector, sources: &[Operand], swizzled: Option<&Row>, lanes: u64) -> Step<Results> {
        let mut fetched = self.fetch(sources, swizzled, lanes)?;
        let mut results = Results { low: [Cell::ZERO; 64], high: [Cell::ZERO; 64], mask: Word::default() };
        let mask_in = vector.mask_in.map(|mask| self.scalar(mask, self.mask_dwords())).transpose()?.unwrap_or_default();
        let floats = vector.result.is_float() || sources[..].first().is_some_and(|first| first.ty.is_float());
        match vector.op {
            VectorOp::Move => Lanes(lanes).for_each(|lane| results.low[lane] = fetched.lane(lane)[0]),
            VectorOp::Select => {
                for lane in Lanes(lanes) {
                    let &[no, yes, ..] = fetched.lane(lane);
                    let chosen = if mask_in.bits >> lane & 1 != 0 { yes } else { no };
                    results.low[lane] = chosen.poisoned_if(mask_in.poison >> lane & 1 != 0 && yes != no);
                }
            }
            VectorOp::Interpolate(step) => {
                let unit = Unit::new(vector, self)?;
                if Some(self.m0()?.into()) != self.launched_with(Role::PrimMask) {
                    return Err(illegal("m0 does not hold prim_mask"));
                }
                let (attribute, mut quad) = (vector.attribute, (usize::MAX, [Cell::ZERO; 3]));
                for lane in Lanes(lanes) {
                    if quad.0 != lane / 4 {
                        let plane =
                            self.world.plane(attribute.index.into(), attribute.channel.into(), self.invocation(lane));
                        quad = (lane / 4, plane);
                    }
                    results.low[lane] = match step {
                        Interpolation::Parameter(which) => quad.1[usize::from(which + 1) % 3],
                        _ => unit.interpolate(step, quad.1, fetched.lane(lane)),
                    };
                }
            }
            op if floats => {
                let unit = Unit::new(vector, self)?;
                let double = vector.result == Type::F64 || sources[0].ty == Type::F64;
                for lane in Lanes(lanes) {
                    if double {
                        [results.low[lane], results.high[lane]] = unit.compute_double(fetched.lane(lane));
                    } else {
                        results.low[lane] = unit.compute(fetched.lane(lane));
                    }
                }
                if op.is_test() {
                    for lane in Lanes(lanes) {
                        results.mask = results.mask | Word::of(results.low[lane]).low(1, false) << lane as u32;
                    }
                }
            }
            op => {
                let types: [Type; 3] =
                    std::array::from_fn(|index| sources.get(index).map_or(Type::U32, |source| source.ty));
                let (wide, writes_mask) = (vector.result.bits() == 64, op.writes_mask());
                for lane in Lanes(lanes) {
                    let cells = fetched.lane(lane);
                    let carry = (mask_in >> lane as u32).low(1, false);
                    let (value, bit) = integer::compute(vector, types, cells, carry, lane as u32);
                    results.low[lane] = value.cell(&cells[..3]);
                    if wide {
                        results.high[lane] = (value >> 32).cell(&cells[..3]);
                    }
                    if writes_mask {
                        results.mask = results.mask | bit.low(1, false) << lane as u32;
                    }
                }
            }
        }
        Ok(results)
    }
}
