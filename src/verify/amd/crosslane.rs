//! Vector instructions that reach beyond their own lane or their own registers.

use super::counters::Use;
use super::hazards::Event;
use super::isa::{EXEC, Pattern, Source, Swizzle, Vector, VectorOp};
use super::wave::{Row, Wave};
use super::word::{Lanes, Word, ones};
use super::{Step, illegal};
use crate::verify::Cell;

/// The VGPR of the first operand, where the decoder has seen to it that there is one.
fn first_register(vector: &Vector) -> Step<u8> {
    match vector.sources[0].source {
        Source::Vector(register) => Ok(register),
        _ => Err(illegal("it must read a VGPR")),
    }
}

impl Wave<'_> {
    /// The first operand after DPP or a permutation. Takes the lanes that are not written out of `lanes`.
    pub(super) fn swizzle(&self, vector: &Vector, swizzle: &Swizzle, lanes: &mut u64) -> Step<Row> {
        let register = first_register(vector)?;
        self.hazards.require(2, Event::VectorWroteVector(register))?;
        self.hazards.require(5, Event::VectorWroteScalar(EXEC))?;
        let selectors = match swizzle.lanes {
            Pattern::Fixed(_) => Word::default(),
            Pattern::Rows { .. } => {
                self.uniform(vector.sources[1].source, 1)? | self.uniform(vector.sources[2].source, 1)? << 32
            }
        };
        let readable = if swizzle.fetch_inactive { ones(self.world.wave_size) } else { *lanes };
        let (mut row, mut read) = ([Cell::ZERO; 64], 0);
        let source = self.vector(register, 0)?;
        *lanes &= swizzle.written;
        for lane in Lanes(*lanes) {
            let selector = (selectors >> (4 * (lane as u32 % 16))).low(4, false);
            let from = match &swizzle.lanes {
                Pattern::Fixed(from) => from[lane].map(usize::from),
                Pattern::Rows { across } => Some(lane & !15 ^ usize::from(*across) << 4 | selector.bits as usize),
            };
            match from.filter(|from| readable >> from & 1 != 0) {
                Some(from) => {
                    row[lane] = source[from].poisoned_if(selector.poison != 0);
                    read |= 1 << from;
                }
                None if swizzle.zero_if_invalid => {}
                None => *lanes &= !(1 << lane),
            }
        }
        self.vector(register, read).map(|_| row)
    }

    /// The lane that the second operand selects, unless it is poison.
    fn selected_lane(&self, vector: &Vector) -> Step<Option<usize>> {
        let source = vector.sources[1].source;
        if let Source::Scalar(register) = source {
            self.hazards.require(4, Event::VectorWroteScalar(register))?;
        }
        Ok(self.uniform(source, 1)?.low(self.world.wave_size.ilog2(), false).known().map(|lane| lane as usize))
    }

    pub(super) fn run_special(&mut self, vector: &Vector) -> Step {
        match vector.op {
            VectorOp::ReadLane | VectorOp::ReadFirstLane => {
                let lane = match vector.op {
                    VectorOp::ReadLane => self.selected_lane(vector)?,
                    _ => Some(Lanes(self.exec()?).next().unwrap_or(0)),
                };
                let cell = match lane {
                    Some(lane) => self.vector(first_register(vector)?, 1 << lane)?[lane],
                    None => Cell::POISON,
                };
                let place = lane.zip(first_register(vector).ok());
                let spilled = place.and_then(|(lane, register)| self.spilled.get(&(register, lane)).copied());
                let word = spilled.filter(|word| word.cell(&[cell]) == cell).unwrap_or(Word::of(cell));
                self.set_scalar_from_vector(vector.destination, 1, word, &[cell])
            }
            VectorOp::WriteLane => {
                let (lanes, value) = match self.selected_lane(vector)? {
                    Some(lane) => {
                        let source = vector.sources[0].source;
                        self.spilled.insert((vector.destination, lane), self.uniform(source, 1)?.low(32, false));
                        (1 << lane, self.uniform_cell(source, 0)?)
                    }
                    None => (u64::MAX, Cell::POISON),
                };
                self.write_lanes(vector.destination, lanes, &[value; 64])
            }
            VectorOp::MoveIndexed { source, destination } => {
                let (lanes, m0) = (self.exec()?, self.m0()?);
                let index = |first: u8, indexed: bool| {
                    let register = if indexed { m0.saturating_add(first.into()) } else { first.into() };
                    u8::try_from(register).map_err(|_| illegal("m0 selects no VGPR"))
                };
                let row = match vector.sources[0].source {
                    Source::Vector(first) => *self.vector(index(first, source)?, lanes)?,
                    uniform => [self.uniform_cell(uniform, 0)?; 64],
                };
                self.write_lanes(index(vector.destination, destination)?, lanes, &row)
            }
            _ => {
                let (lanes, other) = (self.exec()?, first_register(vector)?);
                let (first, second) = (*self.vector(vector.destination, lanes)?, *self.vector(other, lanes)?);
                self.write_lanes(vector.destination, lanes, &second)?;
                self.write_lanes(other, lanes, &first)
            }
        }
    }

    fn write_lanes(&mut self, register: u8, lanes: u64, values: &Row) -> Step {
        let row = self.vector_mut(register, lanes, Use::Write)?;
        Lanes(lanes).for_each(|lane| row[lane] = values[lane]);
        Ok(())
    }
}
