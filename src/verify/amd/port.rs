//! Moves data between registers and memory, for every kind of memory instruction.
//!
//! Each kind works out a [`Location`] for every lane, and a [`Port`] does the rest: loads, stores and atomics, the
//! checks on them, and leaving the instruction in flight.

use smallvec::SmallVec;

use super::counters::{Flight, Stream, Touch, Use};
use super::hazards::Event;
use super::isa::{Access, Atomic, Part, Transfer};
use super::wave::{Row, Wave};
use super::word::{Lanes, Word};
use super::{Step, hazard, illegal, undefined};
use crate::Map;
use crate::ops::float::{max, min};
use crate::verify::{Cell, Outcome, Space};

/// What the waves of a workgroup share.
#[derive(Default)]
pub(super) struct Group {
    pub outcome: Outcome,
    /// Whether a wave of an NGG shader has asked for room for its exports.
    pub allocated: bool,
    /// The accesses that were still in flight at the last barrier: by which wave, and whether one is a store.
    unsettled: Map<(Space, u64), (u32, bool)>,
}

impl Group {
    /// Lets the waves pass a barrier, which orders only the accesses that they waited for.
    pub fn pass_barrier(&mut self, waves: &[&mut Wave]) {
        self.unsettled.clear();
        for wave in waves {
            for &(dword, stores) in wave.counters.touches() {
                self.unsettled.entry(dword).or_insert((wave.index, stores)).1 |= stores;
            }
        }
    }
}

/// Where one lane's access goes.
#[derive(Clone, Copy)]
pub(super) enum Location {
    At(Space, u64),
    /// A byte of the binary, and how many more its descriptor lets be read.
    Binary(u64, u64),
    /// Somewhere that a store must not go, for this reason. A load gives poison.
    Nowhere(&'static str),
}

impl Location {
    pub const POISON: Self = Self::Nowhere("its address is poison");

    pub fn plus(self, bytes: u64) -> Self {
        match self {
            Self::At(space, address) => Self::At(space, address.wrapping_add(bytes)),
            Self::Binary(offset, room) => Self::Binary(offset + bytes, room.saturating_sub(bytes)),
            Self::Nowhere(_) => self,
        }
    }
}

/// One memory instruction while it runs.
pub(super) struct Port<'a, 'w> {
    wave: &'a mut Wave<'w>,
    group: &'a mut Group,
    stream: Stream,
    pub lanes: u64,
    pub sampled: bool,
    touches: Vec<Touch>,
    written: SmallVec<[u8; 8]>,
}

impl<'a, 'w> Port<'a, 'w> {
    /// Starts an LDS instruction, or a vector memory instruction that returns data or does not.
    pub fn open(wave: &'a mut Wave<'w>, group: &'a mut Group, lds: bool, returns: bool) -> Step<Self> {
        let stream = match (lds, returns || wave.gfx9) {
            (true, _) => Stream::Lds,
            (false, true) => Stream::Memory,
            (false, false) => Stream::Store,
        };
        let lanes = wave.exec()?;
        Ok(Self { wave, group, stream, lanes, sampled: false, touches: Vec::new(), written: SmallVec::new() })
    }

    /// Leaves the instruction in flight.
    pub fn close(self) {
        let Self { wave, stream, lanes, sampled, touches, written, .. } = self;
        wave.counters.issue(Flight { stream, sampled, registers: written, lanes, touches });
    }

    /// Keeps track of an access that may race with another wave's across a barrier.
    fn touch(&mut self, space: Space, address: u64, stores: bool) -> Step {
        if self.wave.world.invocations <= self.wave.world.wave_size {
            return Ok(());
        }
        let dword = (space, address / 4);
        let other = self.group.unsettled.get(&dword);
        if other.is_some_and(|&(wave, stored)| wave != self.wave.index && (stored || stores)) {
            return Err(hazard("it races with an access that another wave did not wait for before the barrier"));
        }
        // On GFX9 the waves of a workgroup share one cache, which keeps their vector memory accesses in order.
        if space == Space::Shared || stores && !self.wave.gfx9 && space.is_observable() {
            self.touches.push((dword, stores));
        }
        Ok(())
    }

    /// Reads 1 to 4 bytes.
    pub fn load(&mut self, location: Location, bytes: u8) -> Step<Cell> {
        if let Location::At(space, address) = location {
            self.touch(space, address, false)?;
        }
        Ok(self.wave.peek(self.group, location, bytes))
    }

    /// Writes 1 to 4 bytes.
    pub fn store(&mut self, lane: usize, location: Location, bytes: u8, value: Cell) -> Step {
        match location {
            Location::At(space, _) if space.is_observable() && self.wave.helpers() >> lane & 1 != 0 => {
                Err(illegal(format!("lane {lane} stores, and is a helper")))
            }
            Location::At(space, address) => {
                self.touch(space, address, true)?;
                self.group.outcome.memory.store(self.wave.world, space, address, bytes.into(), value);
                Ok(())
            }
            Location::Binary(..) => Err(illegal("it stores into the binary")),
            Location::Nowhere(why) => Err(undefined(why)),
        }
    }

    /// Clears the components of a texel that a store left out, which `absent` has a bit for.
    pub fn clear_components(&mut self, absent: u8, part: Part, locate: impl Fn(usize, u8) -> Location) -> Step {
        let bytes = if part == Part::Whole { 4 } else { 2 };
        for lane in Lanes(self.lanes) {
            for component in Lanes((absent & 15).into()) {
                self.store(lane, locate(lane, component as u8), bytes, Cell::ZERO)?;
            }
        }
        Ok(())
    }

    /// The registers that an instruction sends.
    pub fn send(&self, first: Option<u8>, count: u8) -> Step<Vec<Row>> {
        let registers = first.into_iter().flat_map(|first| (0..count).map(move |index| first + index));
        registers.map(|register| self.wave.vector(register, self.lanes).copied()).collect()
    }

    /// A register that this instruction has already written.
    pub fn peek_register(&self, register: u8) -> &Row {
        &self.wave.vectors[usize::from(register)]
    }

    /// Writes a result into a register, or into half of it.
    pub fn receive(&mut self, register: u8, part: Part, values: &Row) -> Step {
        let row = self.wave.vector_mut(register, self.lanes, Use::Load(self.stream, self.sampled))?;
        for lane in Lanes(self.lanes) {
            row[lane] = match part {
                Part::Whole => values[lane],
                Part::Low => row[lane].insert(0, 2, values[lane]),
                Part::High => row[lane].insert(2, 2, values[lane]),
            };
        }
        self.written.push(register);
        Ok(())
    }

    /// Writes component `index` of a result whose components fill a register each, or go two to a register.
    pub fn receive_component(&mut self, first: u8, index: u8, part: Part, values: &Row) -> Step {
        match part {
            Part::Whole => self.receive(first + index, part, values),
            _ => self.receive(first + index / 2, if index % 2 == 1 { Part::High } else { part }, values),
        }
    }

    /// Moves the data of an access. `locate` gives the place of each dword or component of a lane.
    pub fn transfer(
        &mut self,
        access: Access,
        data: &[Row],
        destination: Option<u8>,
        locate: impl Fn(usize, u8) -> Location,
    ) -> Step {
        let (store, count, bytes, part, signed) = match access {
            Access::Atomic { op, dwords } => return self.atomic(op, dwords, data, destination, locate),
            Access::Load { bytes, signed, part } => (false, bytes.div_ceil(4), bytes.min(4), part, signed),
            Access::Store { bytes, part } => (true, bytes.div_ceil(4), bytes.min(4), part, false),
            Access::Format { store, components, part } => {
                (store, components, if part == Part::Whole { 4 } else { 2 }, part, false)
            }
        };
        if store {
            for lane in Lanes(self.lanes) {
                for index in 0..count {
                    let value = match part {
                        Part::Whole => data[usize::from(index)][lane],
                        Part::Low => data[usize::from(index / 2)][lane].half((index % 2).into()),
                        Part::High => data[0][lane].half(1),
                    };
                    self.store(lane, locate(lane, index), bytes, value)?;
                }
            }
        }
        let Some(first) = destination else { return Ok(()) };
        let mut row = [Cell::ZERO; 64];
        for index in 0..count {
            for lane in Lanes(self.lanes) {
                let cell = self.load(locate(lane, index), bytes)?;
                row[lane] = if signed { Word::of(cell).low(8 * u32::from(bytes), true).cell(&[]) } else { cell };
            }
            self.receive_component(first, index, part, &row)?;
        }
        Ok(())
    }

    /// An atomic whose data is the value and then, if it takes two, the value to compare with or the mask.
    fn atomic(
        &mut self,
        op: Atomic,
        dwords: u8,
        data: &[Row],
        destination: Option<u8>,
        locate: impl Fn(usize, u8) -> Location,
    ) -> Step {
        if self.stream != Stream::Lds && matches!(op, Atomic::FloatCompareSwap | Atomic::FloatMin | Atomic::FloatMax) {
            self.wave.hazards.note(Event::FloatAtomic);
        }
        let count = usize::from(dwords);
        let mut old = [[Cell::ZERO; 64]; 2];
        for lane in Lanes(self.lanes) {
            let mut operands = [[Cell::ZERO; 2]; 3];
            for index in 0..count {
                old[index][lane] = self.load(locate(lane, index as u8), 4)?;
                operands[0][index] = old[index][lane];
                operands[1][index] = data[index][lane];
                operands[2][index] = data.get(count + index).map_or(Cell::ZERO, |row| row[lane]);
            }
            let new = self.combine(op, 32 * u32::from(dwords), operands);
            for index in 0..dwords {
                self.store(lane, locate(lane, index), 4, new[usize::from(index)])?;
            }
        }
        let Some(first) = destination else { return Ok(()) };
        (first..=u8::MAX).zip(&old[..count]).try_for_each(|(register, row)| self.receive(register, Part::Whole, row))
    }

    fn combine(&self, op: Atomic, width: u32, operands: [[Cell; 2]; 3]) -> [Cell; 2] {
        let words = operands.map(|[low, high]| Word::of_pair(low, high));
        let [old, value, other] = words.map(|word| word.bits);
        let signed = |index: usize| words[index].low(width, true).bits as i64;
        let [x, y, z] = operands.map(|pair| pair[0].f32());
        let poison = words.iter().any(|word| word.poison != 0);
        let float = |result: f64| [self.wave.precision.f32(result).poisoned_if(poison), Cell::ZERO];
        let choose = |swap: bool| operands[usize::from(swap)].map(|cell| cell.poisoned_if(poison));
        let bits = match op {
            Atomic::Swap => return operands[1],
            Atomic::CompareSwap => return choose(old == other),
            Atomic::FloatCompareSwap => return choose(x == z),
            Atomic::FloatMin => return float(min(x, y)),
            Atomic::FloatMax => return float(max(x, y)),
            Atomic::FloatAdd => return float(x + y),
            Atomic::SignedMin => return choose(signed(1) < signed(0)),
            Atomic::SignedMax => return choose(signed(1) > signed(0)),
            Atomic::UnsignedMin => return choose(value < old),
            Atomic::UnsignedMax => return choose(value > old),
            Atomic::Add => old.wrapping_add(value),
            Atomic::Subtract => old.wrapping_sub(value),
            Atomic::SubtractFrom => value.wrapping_sub(old),
            Atomic::And => old & value,
            Atomic::Or => old | value,
            Atomic::Xor => old ^ value,
            Atomic::MaskOr => old & !other | value,
            Atomic::Increment if old >= value => 0,
            Atomic::Increment => old + 1,
            Atomic::Decrement if old == 0 || old > value => value,
            Atomic::Decrement => old - 1,
        };
        [bits, bits >> 32].map(|bits| Cell::new(bits as u32).poisoned_if(poison))
    }

    /// Runs a buffer or flat access. GFX9 reads the data of a wide store late if `late`.
    pub fn run(&mut self, transfer: Transfer, late: bool, locate: impl Fn(usize, u8) -> Location) -> Step {
        let sent = transfer.access.dwords().0;
        let data = self.send(transfer.data, sent)?;
        if let Some(first) = transfer.data.filter(|_| late && sent > 2) {
            (0..sent).for_each(|index| self.wave.hazards.note(Event::WideStore(first + index)));
        }
        self.transfer(transfer.access, &data, transfer.destination, locate)
    }
}

/// A place in a memory of `size` bytes, if the access lies within it.
pub(super) fn bounded(space: Space, address: u64, access: Access, size: u32) -> Location {
    if address + u64::from(access.bytes()) <= size.into() {
        Location::At(space, address)
    } else if space == Space::Shared {
        Location::Nowhere("it goes beyond the LDS that the launch state declares")
    } else {
        Location::Nowhere("it goes beyond the scratch that the launch state declares")
    }
}
