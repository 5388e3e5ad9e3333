//! The register files of a wave. Half registers overlay the full ones, two in each.

use std::ops::Range;

use super::instruction::{Operand, Place, SHARED_REGISTERS};
use super::lanes::{Mask, has};
use crate::launch::adreno::Register;
use crate::verify::Cell;

/// Rows for `a0.x`, `a1.x` and the four predicates, which come before the general registers.
const SPECIAL_ROWS: usize = 6;

/// The components of a register in the launch state that a mask names, with their indices.
pub fn components(register: Register, mask: u8) -> impl Iterator<Item = (u32, Operand)> {
    let named = (0..4).filter(move |index| mask >> index & 1 == 1);
    named.filter_map(move |index| Some((index, Operand::component(register, index).ok()?)))
}

/// All registers of a wave. They start as poison.
#[derive(Clone)]
pub struct Registers {
    width: usize,
    rows: Vec<Cell>,
    shared: [Cell; SHARED_REGISTERS as usize],
}

/// A full cell's index, and the half of it that is meant.
fn split(number: u32, half: bool) -> (usize, Option<u32>) {
    if half { (number as usize / 2, Some(number % 2)) } else { (number as usize, None) }
}

#[inline(always)]
fn get(cell: Cell, part: Option<u32>) -> Cell {
    part.map_or(cell, |part| cell.half(part))
}

#[inline(always)]
fn set(cell: &mut Cell, part: Option<u32>, value: Cell) {
    *cell = match part {
        None => value,
        Some(part) => cell.insert(2 * part, 2, value),
    };
}

impl Registers {
    /// `count` vec4 registers for each of `width` lanes.
    pub fn new(count: u32, width: usize) -> Registers {
        let rows = vec![Cell::POISON; (SPECIAL_ROWS + 4 * count as usize) * width];
        Registers { width, rows, shared: [Cell::POISON; SHARED_REGISTERS as usize] }
    }

    /// How many lanes have registers.
    pub fn width(&self) -> usize {
        self.width
    }

    /// The cells of a register that each lane has, if it exists.
    #[inline]
    fn row(&self, operand: Operand) -> Option<(Range<usize>, Option<u32>)> {
        let (row, part) = match operand.place {
            Place::General(number) => {
                let (row, part) = split(number, operand.half);
                (SPECIAL_ROWS + row, part)
            }
            Place::Address(index) => (index as usize, Some(0)),
            Place::Predicate(index) => (2 + index as usize, None),
            _ => return None,
        };
        let cells = row * self.width..(row + 1) * self.width;
        (cells.end <= self.rows.len()).then_some((cells, part))
    }

    /// One lane's value of a register.
    #[inline]
    pub fn read(&self, operand: Operand, lane: usize) -> Cell {
        if let Place::Shared(number) = operand.place {
            let (index, part) = split(number, operand.half);
            return get(self.shared[index], part);
        }
        match self.row(operand) {
            Some((cells, part)) if lane < self.width => get(self.rows[cells.start + lane], part),
            _ => Cell::POISON,
        }
    }

    /// The values of a register in the lanes from `first` on.
    pub fn read_lanes(&self, operand: Operand, first: usize, values: &mut [Cell]) {
        match self.row(operand) {
            Some((cells, None)) => values.copy_from_slice(&self.rows[cells][first..first + values.len()]),
            Some((cells, Some(part))) => {
                values.iter_mut().zip(&self.rows[cells][first..]).for_each(|(value, cell)| *value = cell.half(part));
            }
            None => values.fill(self.read(operand, first)),
        }
    }

    /// Writes one lane's value of a register.
    #[inline]
    pub fn write(&mut self, operand: Operand, lane: usize, value: Cell) {
        if let Place::Shared(number) = operand.place {
            let (index, part) = split(number, operand.half);
            set(&mut self.shared[index], part, value);
        } else if let Some((cells, part)) = self.row(operand) {
            set(&mut self.rows[cells][lane], part, value);
        }
    }

    /// Writes the lanes of `mask`, from values that start at lane `first`.
    pub fn write_lanes(&mut self, operand: Operand, mask: Mask, first: usize, values: &[Cell]) {
        let Some((cells, part)) = self.row(operand) else {
            return self.write(operand, first, values[0]);
        };
        let cells = &mut self.rows[cells][first..first + values.len()];
        if part.is_none() && (mask >> first).trailing_ones() as usize >= values.len() {
            return cells.copy_from_slice(values);
        }
        for (lane, (cell, &value)) in (first..).zip(cells.iter_mut().zip(values)) {
            if has(mask, lane) {
                set(cell, part, value);
            }
        }
    }

    /// Poisons a register in the lanes of `mask`, or for all if it is shared.
    pub fn poison(&mut self, operand: Operand, mask: Mask) {
        const POISON: [Cell; Mask::BITS as usize] = [Cell::POISON; Mask::BITS as usize];
        self.write_lanes(operand, mask, 0, &POISON[..self.width]);
    }
}
