//! Scalar, buffer, global and scratch accesses, and what they share with LDS and images.
//!
//! Each kind of instruction works out a [`Location`] for every lane, and one routine moves the data.

use smallvec::SmallVec;

use super::counters::{Flight, Stream, Touch, Use};
use super::hazards::Event;
use super::isa::{Access, Atomic, Buffer, FLAT_SCRATCH, Flat, Part, ScalarLoad, Segment, Source, Transfer};
use super::wave::{Row, SCRATCH_BASE, Wave};
use super::word::{Lanes, Word, ones};
use super::{Step, hazard, illegal, undefined};
use crate::Map;
use crate::launch::amd::Role;
use crate::ops::float::{max, min};
use crate::verify::{Cell, Dim, Outcome, Resource, Space, Texel};

/// Where the binary lies.
pub(super) const CODE_ADDRESS: u64 = 0x7c0d_1000_0000;
/// Addresses have 48 bits.
const ADDRESS_BITS: u32 = 48;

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
    fn run(&mut self, transfer: Transfer, late: bool, locate: impl Fn(usize, u8) -> Location) -> Step {
        let sent = transfer.access.dwords().0;
        let data = self.send(transfer.data, sent)?;
        if let Some(first) = transfer.data.filter(|_| late && sent > 2) {
            (0..sent).for_each(|index| self.wave.hazards.note(Event::WideStore(first + index)));
        }
        self.transfer(transfer.access, &data, transfer.destination, locate)
    }
}

/// What a buffer descriptor names.
#[derive(Clone, Copy)]
enum Target {
    Poison,
    Resource(Resource),
    /// A byte of the binary, and the size of the buffer that starts there.
    Binary(u64, u64),
}

impl Target {
    fn at(self, index: Word, offset: Word) -> Location {
        match (self, index.known().zip(offset.low(32, false).known())) {
            (Self::Resource(resource), Some((index, offset))) => {
                Location::At(Space::Buffer(resource), index << 32 | offset)
            }
            (Self::Binary(start, size), Some((_, offset))) => Location::Binary(start, size).plus(offset),
            _ => Location::POISON,
        }
    }
}

/// The sum of some offsets.
pub(super) fn sum(parts: &[Word]) -> Word {
    Word::from_all(parts.iter().fold(0, |sum: u64, part| sum.wrapping_add(part.bits)), parts)
}

impl Wave<'_> {
    fn peek(&self, group: &Group, location: Location, bytes: u8) -> Cell {
        match location {
            Location::At(space, address) => group.outcome.memory.load(self.world, space, address, bytes.into()),
            Location::Binary(_, room) if room < bytes.into() => Cell::ZERO,
            Location::Binary(offset, _) => {
                let is_data = self.program.launch.constant_data_offset.is_some_and(|start| offset >= start.into());
                let data = self.program.binary.get(offset as usize..offset as usize + usize::from(bytes));
                let word = |data: &[u8]| data.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
                data.filter(|_| is_data).map_or(Cell::POISON, |data| Cell::new(word(data)))
            }
            Location::Nowhere(_) => Cell::POISON,
        }
    }

    /// The byte of the binary at an address, if there is one.
    fn in_binary(&self, address: u64) -> Option<u64> {
        (address & ones(ADDRESS_BITS))
            .checked_sub(CODE_ADDRESS)
            .filter(|&offset| offset <= self.program.binary.len() as u64)
    }

    fn global(&self, address: Word) -> Location {
        match address.known() {
            Some(address) => self
                .in_binary(address)
                .map_or(Location::At(Space::Global, address), |at| Location::Binary(at, u64::MAX)),
            None => Location::POISON,
        }
    }

    /// Scalar registers that a vector memory instruction reads, unless one is poison.
    pub(super) fn descriptor(&self, first: u8, count: u8) -> Step<Option<SmallVec<[u32; 8]>>> {
        (first..first + count).try_for_each(|register| self.hazards.require(5, Event::VectorWroteScalar(register)))?;
        self.words(first, count)
    }

    fn words(&self, first: u8, count: u8) -> Step<Option<SmallVec<[u32; 8]>>> {
        let cells = (first..first + count).map(|register| self.scalar_cell(register));
        let cells = cells.collect::<Step<SmallVec<[Cell; 8]>>>()?;
        Ok(cells.iter().map(|cell| (!cell.is_poison()).then_some(cell.bits())).collect())
    }

    /// A scalar operand of a vector memory instruction.
    fn scalar_operand(&self, source: Source, dwords: u8) -> Step<Word> {
        if let Source::Scalar(first) = source {
            self.descriptor(first, dwords)?;
        }
        self.uniform(source, dwords)
    }

    fn target(&self, descriptor: Option<&[u32]>) -> Step<Target> {
        let Some(words) = descriptor else { return Ok(Target::Poison) };
        let Some(start) = self.in_binary(u64::from(words[0]) | u64::from(words[1]) << 32) else {
            return Ok(Target::Resource(Resource::descriptor(words)));
        };
        // A buffer with no format is unbound, and GFX10 checks a byte offset against the size only in its raw mode.
        let format = if self.gfx9 { words[3] >> 15 & 0xf } else { words[3] >> 12 & 0x7f };
        if format == 0 || words[3] >> 28 != if self.gfx9 { 0 } else { 3 } || words[1] >> 16 != 0 {
            return Err(illegal("the descriptor of the constant data is not that of a raw buffer"));
        }
        Ok(Target::Binary(start, words[2].into()))
    }

    pub(super) fn run_scalar_load(&mut self, load: &ScalarLoad, group: &mut Group) -> Step {
        let register = load.scalar_offset.map(|register| self.scalar(register, 1)).transpose()?.unwrap_or_default();
        // The low two bits of an address are ignored.
        let aligned = |address: Word| address & Word::new(!3);
        let offset = sum(&[register, Word::new(i64::from(load.offset) as u64)]);
        let mut ring = false;
        let start = if load.buffer {
            self.target(self.words(load.base, 4)?.as_deref())?.at(Word::default(), aligned(offset))
        } else {
            let address = aligned(sum(&[self.scalar(load.base, 2)?, offset]));
            ring = address.known().is_some_and(|address| Some(address) == self.launched_with(Role::RingOffsets));
            self.global(address)
        };
        for dword in 0..load.dwords {
            let cell = match dword {
                0 | 1 if ring => Cell::new((SCRATCH_BASE >> (32 * dword)) as u32),
                _ => self.peek(group, start.plus(4 * u64::from(dword)), 4),
            };
            self.set_scalar(load.destination + dword, 1, Word::of(cell), &[cell])?;
        }
        self.counters.issue_scalar(load.destination, load.dwords);
        Ok(())
    }

    /// The lanes of a VGPR as integers, or zeros if there is none.
    pub(super) fn addresses(&self, register: Option<u8>) -> Step<[Word; 64]> {
        let Some(register) = register else { return Ok([Word::default(); 64]) };
        Ok(self.vector(register, self.exec()?)?.map(Word::of))
    }

    pub(super) fn run_buffer(&mut self, buffer: &Buffer, group: &mut Group) -> Step {
        let target = self.target(self.descriptor(buffer.descriptor, 4)?.as_deref())?;
        let base = sum(&[self.scalar_operand(buffer.scalar_offset, 1)?, Word::new(buffer.offset.into())]);
        let (indices, offsets) = (self.addresses(buffer.index)?, self.addresses(buffer.vector_offset)?);
        let texels = match (target, buffer.transfer.access) {
            (Target::Resource(resource), Access::Format { .. } | Access::Atomic { .. }) => {
                self.world.shape(resource).is_some_and(|shape| shape.dim == Dim::Buffer).then_some(resource)
            }
            _ => None,
        };
        let locate = |lane: usize, index: u8| match (texels, target.at(indices[lane], sum(&[base, offsets[lane]]))) {
            (Some(image), Location::At(_, address)) => {
                let texel = Texel { coords: [(address >> 32) as u32, address as u32, 0], ..Texel::default() };
                Location::At(Space::Image(image), texel.address(index.into()))
            }
            (_, location) => location.plus(4 * u64::from(index)),
        };
        let mut port = Port::open(self, group, false, buffer.transfer.destination.is_some())?;
        port.run(buffer.transfer, matches!(buffer.scalar_offset, Source::Constant(_)), locate)?;
        if let Some(first) = buffer.transfer.destination.filter(|_| buffer.status) {
            port.receive(first.saturating_add(buffer.transfer.access.dwords().1), Part::Whole, &[Cell::ZERO; 64])?;
        }
        port.close();
        Ok(())
    }

    pub(super) fn run_flat(&mut self, flat: &Flat, group: &mut Group) -> Step {
        let scratch = flat.segment == Segment::Scratch;
        let base = flat.base.map(|base| self.scalar_operand(Source::Scalar(base), if scratch { 1 } else { 2 }));
        let base = sum(&[base.transpose()?.unwrap_or_default(), Word::new(i64::from(flat.offset) as u64)]);
        let low = self.addresses(flat.address)?;
        let high = self.addresses(flat.address.filter(|_| !scratch && flat.base.is_none()).map(|low| low + 1))?;
        if scratch {
            self.check_scratch_base()?;
        }
        let mut starts = [Location::POISON; 64];
        for lane in Lanes(self.exec()?) {
            let address = sum(&[base, low[lane] | high[lane] << 32]);
            starts[lane] = match (scratch, address.low(32, false).known()) {
                (false, _) => self.global(address),
                (true, Some(address)) => {
                    let size = self.program.launch.scratch_bytes_per_lane;
                    bounded(Space::Scratch(self.invocation(lane)), address, flat.transfer.access, size)
                }
                (true, None) => Location::POISON,
            };
        }
        let mut port = Port::open(self, group, false, flat.transfer.destination.is_some())?;
        port.run(flat.transfer, true, |lane, index| starts[lane].plus(4 * u64::from(index)))?;
        port.close();
        Ok(())
    }

    fn check_scratch_base(&self) -> Step {
        let [low, high] = self.flat_scratch;
        let actual = if self.gfx9 { self.scalar(FLAT_SCRATCH, 2)? } else { low.low(32, false) | high << 32 };
        let expected =
            self.launched_with(Role::ScratchOffset).map(|offset| (SCRATCH_BASE + offset) & ones(ADDRESS_BITS));
        if expected.is_none() || actual.low(ADDRESS_BITS, false).known() != expected {
            return Err(illegal("flat_scratch does not hold the scratch base plus the wave's offset"));
        }
        Ok(())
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
