//! Which values have which registers when, and changes to that.

use std::ops::RangeInclusive;

use super::super::units::{PREDICATE_UNITS, UNIT_COUNT, Units};
use super::sequence::{NodeId, Sequence, Value, ValueId};
use crate::index::Table;
use crate::target::adreno::isa::{Form, Operand, reg};

/// A stretch of time. The node at place `p` reads at `2p` and writes at `2p + 1`.
pub type Span = RangeInclusive<u32>;

/// The place of each node in the order.
pub type Places = Table<NodeId, u32>;

/// The register file over time.
pub struct Registers {
    /// The values of each unit, in order.
    tenants: Vec<Vec<ValueId>>,
    /// The units that may be given out.
    limit: u16,
    arrays: Units,
}

impl Sequence {
    /// When a value is live.
    pub fn span(&self, id: ValueId, places: &Places) -> Span {
        let value = &self.values[id];
        let start = 2 * places[value.writer] + 1;
        start..=value.readers.iter().fold(start, |end, reader| end.max(2 * places[reader.0]))
    }

    /// A unit in which a value would save a copy or an alias, going by one of the instructions that touch it.
    pub fn wish(&self, id: ValueId, random: &mut fastrand::Rng) -> Option<u16> {
        let value = &self.values[id];
        let (node, index) = match value.readers.get(random.usize(..=value.readers.len())) {
            Some(&(reader, index)) => (reader, Some(index)),
            None => (value.writer, None),
        };
        let instr = &self.nodes[node].instr;
        let (other, distance): (Operand, i32) = match (instr.op.form(), index) {
            (Form::Move(from, to), _) if from == to => {
                (index.map_or(instr.srcs[0], |_| instr.dst.unwrap_or(instr.srcs[0])), 0)
            }
            (Form::Texture(..), Some(index)) => {
                let other = random.usize(..instr.srcs.len());
                let between = &instr.srcs[index.min(other) + 1..=index.max(other)];
                between.iter().all(|src| src.joined).then_some((instr.srcs[other], index as i32 - other as i32))?
            }
            _ => return None,
        };
        let number = other.value.checked_add_signed(distance).filter(|_| other.is_gpr() && !value.is_predicate())?;
        Some(number as u16 * value.size).filter(|&unit| unit != value.unit)
    }
}

impl Registers {
    /// The file of a sequence that is still in its first order, with so many units to give out.
    pub fn new(sequence: &Sequence, limit: u16) -> Self {
        let mut tenants = vec![Vec::new(); UNIT_COUNT];
        for (id, value) in sequence.values.entries() {
            tenants[value.units()].iter_mut().for_each(|tenants| tenants.push(id));
        }
        Self { tenants, limit, arrays: sequence.arrays }
    }

    /// Whether a value of this size may be given the register at `unit`.
    pub fn has(&self, unit: u16, size: u16) -> bool {
        unit + size <= self.end(size) && !self.arrays.has(unit.into())
    }

    /// Only the lower registers have halves.
    fn end(&self, size: u16) -> u16 {
        self.limit.min(size * reg::SHARED as u16)
    }

    /// A value that has a unit of some register during `span`.
    pub fn tenant(&self, sequence: &Sequence, places: &Places, unit: u16, size: u16, span: &Span) -> Option<ValueId> {
        self.tenants[unit.into()..usize::from(unit + size)].iter().find_map(|tenants| {
            let started = tenants.partition_point(|&other| 2 * places[sequence.values[other].writer] < *span.end());
            tenants[..started].last().copied().filter(|&other| sequence.span(other, places).end() >= span.start())
        })
    }

    /// A register that is free during `span`, if one of a few is.
    pub fn find(
        &self,
        sequence: &Sequence,
        places: &Places,
        value: &Value,
        span: &Span,
        random: &mut fastrand::Rng,
    ) -> Option<u16> {
        const TRIES: u16 = 24;
        let size = value.size;
        let (base, count) = match value.is_predicate() {
            true => (PREDICATE_UNITS.start as u16, PREDICATE_UNITS.len() as u16),
            false => (0, self.end(size) / size),
        };
        let first = random.u16(..count.max(1));
        let mut units = (first..first + TRIES.min(count)).map(|number| base + number % count * size);
        units.find(|&unit| !self.arrays.has(unit.into()) && self.tenant(sequence, places, unit, size, span).is_none())
    }

    /// Moves a value to a register that is free for it.
    pub fn assign(&mut self, sequence: &mut Sequence, places: &Places, id: ValueId, unit: u16) {
        let start = |other: ValueId| places[sequence.values[other].writer];
        let size = sequence.values[id].size;
        for tenants in &mut self.tenants[sequence.values[id].units()] {
            tenants.remove(tenants.partition_point(|&other| start(other) < start(id)));
        }
        for tenants in &mut self.tenants[unit.into()..usize::from(unit + size)] {
            tenants.insert(tenants.partition_point(|&other| start(other) < start(id)), id);
        }
        let value = &mut sequence.values[id];
        let number = match value.is_predicate() {
            true => reg::P0 + u32::from(unit) - PREDICATE_UNITS.start as u32,
            false => u32::from(unit / size),
        };
        value.unit = unit;
        sequence.nodes[value.writer].instr.dst.iter_mut().for_each(|dst| dst.value = number);
        sequence.nodes[value.writer].refresh();
        for &(reader, index) in &value.readers {
            sequence.nodes[reader].instr.srcs[index].value = number;
            sequence.nodes[reader].refresh();
        }
    }
}
