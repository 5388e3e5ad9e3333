//! The addresses of scalar, buffer, global and scratch accesses.

use smallvec::SmallVec;

use super::format::Format;
use super::hazards::Event;
use super::isa::{Access, Buffer, FLAT_SCRATCH, Flat, Part, ScalarLoad, Segment, Source};
use super::port::{Group, Location, Port, bounded};
use super::wave::{SCRATCH_BASE, Wave};
use super::word::{Lanes, Word, ones};
use super::{Step, illegal};
use crate::launch::amd::Role;
use crate::verify::{Cell, Dim, Resource, Space, Texel};

/// Where the binary lies.
pub(super) const CODE_ADDRESS: u64 = 0x7c0d_1000_0000;
/// Addresses have 48 bits.
const ADDRESS_BITS: u32 = 48;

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
    pub(super) fn peek(&self, group: &Group, location: Location, bytes: u8) -> Cell {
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
        let format = buffer.format.map(|field| Format::decode(field, self.gfx9)).transpose()?;
        if let (Some(format), Access::Format { components, .. }) = (format, buffer.transfer.access) {
            if components > format.channels {
                return Err(illegal("the format has fewer channels than the instruction"));
            }
            if !self.gfx9 && !buffer.offset.is_multiple_of(format.size()) {
                return Err(illegal("a typed access is not aligned to its element"));
            }
        }
        let locate = |lane: usize, index: u8| match (texels, target.at(indices[lane], sum(&[base, offsets[lane]]))) {
            (_, Location::At(Space::Buffer(resource), address)) if format.is_some() => {
                Location::At(Space::Image(resource), format.map_or(0, |format| format.locate(address, index)))
            }
            (Some(image), Location::At(_, address)) => {
                let texel = Texel { coords: [(address >> 32) as u32, address as u32, 0], ..Texel::default() };
                Location::At(Space::Image(image), texel.address(index.into()))
            }
            (_, location) => location.plus(4 * u64::from(index)),
        };
        let mut port = Port::open(self, group, false, buffer.transfer.destination.is_some())?;
        port.run(buffer.transfer, matches!(buffer.scalar_offset, Source::Constant(_)), locate)?;
        if let (Some(_), Access::Format { store: true, components, part }) = (texels, buffer.transfer.access) {
            port.clear_components(15 << components, part, locate)?;
        }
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
