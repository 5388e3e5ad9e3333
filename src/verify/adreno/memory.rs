//! Loads, stores, atomics and writes to the const file.

use super::instruction::{Access, Action, Atomic, Binding, Operand, Place, Step, Window};
use super::lanes::{has, lanes};
use super::texture::resource;
use super::wave::{Machine, Sync, Wave};
use crate::launch::adreno::Dispatch;
use crate::verify::{Cell, Dim, Fault, FaultKind, Query, Resource, Space, Texel};

/// Where one lane's access goes.
#[derive(Clone, Copy)]
struct Location {
    space: Space,
    address: u64,
    /// The size of an element.
    bytes: u32,
    /// The distance between elements.
    stride: u32,
    /// Whether this is the binary's own constant data.
    is_constant_data: bool,
}

impl Location {
    fn of(self, element: usize) -> u64 {
        self.address.wrapping_add(element as u64 * u64::from(self.stride))
    }

    fn is_in_bounds(self, machine: &Machine, element: usize) -> bool {
        let launch = &machine.program.launch;
        let limit = match (self.space, launch.interface.dispatch) {
            (Space::Scratch(_), _) => launch.private_memory,
            (Space::Shared, Dispatch::Compute { local_memory, .. }) => local_memory,
            (Space::Shared, _) => 0,
            _ => return true,
        };
        self.of(element) + u64::from(self.bytes) <= u64::from(limit)
    }

    fn load(self, machine: &Machine, element: usize) -> Cell {
        if self.is_constant_data {
            let rest = machine.program.constant_data.get(self.of(element) as usize..);
            return rest
                .and_then(<[u8]>::first_chunk)
                .map_or(Cell::POISON, |&dword| Cell::new(u32::from_le_bytes(dword)));
        }
        let cell = machine.outcome.memory.load(machine.world, self.space, self.of(element), self.bytes);
        cell.poisoned_if(!self.is_in_bounds(machine, element))
    }

    fn store(self, machine: &mut Machine, element: usize, value: Cell) {
        machine.outcome.memory.store(machine.world, self.space, self.of(element), self.bytes, value);
    }
}

impl Wave {
    /// A source that must not be poison.
    fn defined(&self, machine: &Machine, source: Operand, lane: usize) -> Option<u32> {
        Some(self.read(machine, source, lane)).filter(|cell| !cell.is_poison()).map(Cell::bits)
    }

    /// A descriptor's index. Unless it is marked as divergent, one lane chooses for all.
    fn index(&self, machine: &Machine, source: Operand, binding: Binding, lane: usize) -> Option<u32> {
        self.defined(machine, source, if binding.divergent { lane } else { self.active().trailing_zeros() as usize })
    }

    /// The address of an access, if it is defined.
    fn locate(&self, machine: &Machine, sources: &[Operand], access: Access, lane: usize) -> Option<Location> {
        let value = |index: usize| self.defined(machine, sources[index], lane);
        let bytes = access.element.bytes();
        let at = |space, address| Location { space, address, bytes, stride: bytes, is_constant_data: false };
        let near = |space, address: u32| at(space, address.wrapping_add_signed(access.offset).into());
        Some(match access.window {
            Window::Global => {
                let pointer = u64::from(value(0)?) | u64::from(value(1)?) << 32;
                at(Space::Global, pointer.wrapping_add(value(2)?.into()).wrapping_add_signed(access.offset.into()))
            }
            Window::Local => near(Space::Shared, value(0)?),
            Window::Private => near(Space::Scratch(self.invocation(lane)), value(0)?),
            Window::Uniform(binding) => {
                let index = self.index(machine, sources[0], binding, lane)?;
                let buffer = binding.set.map_or(Resource::ubo(index), |set| Resource::bindless(set, index));
                let is_constant_data =
                    binding.set.is_none() && machine.program.launch.interface.buffer("$consts") == Some(index);
                Location { is_constant_data, ..near(Space::Buffer(buffer), value(1)?.wrapping_mul(16)) }
            }
            Window::Storage { binding, coordinates, typed } => {
                let target = resource(binding.set, self.index(machine, sources[0], binding, lane)?);
                let first = value(1)?.wrapping_add_signed(access.offset);
                let is_raw = !typed || machine.world.shape(target).is_some_and(|shape| shape.dim == Dim::Raw);
                if is_raw {
                    // An SSBO is read as typed only through its descriptor for bytes.
                    let bytes = if typed { 1 } else { bytes };
                    // A 64-bit atomic counts its offset in units of 16 bits.
                    let unit = if access.is_wide { 2 } else { bytes };
                    let address = first.wrapping_mul(unit).into();
                    return (coordinates == 1).then(|| Location {
                        bytes,
                        stride: bytes,
                        ..at(Space::Buffer(target), address)
                    });
                }
                let mut texel = Texel { coords: [first, 0, 0], ..Texel::default() };
                for axis in 1..coordinates as usize {
                    *texel.coords.get_mut(axis)? = value(1 + axis)?;
                }
                Location { stride: 4, ..at(Space::Image(target), texel.address(0)) }
            }
        })
    }

    /// A load, a store or an atomic. The hardware drops the stores and atomics of helpers.
    pub fn access(&mut self, machine: &mut Machine, step: &Step, access: Access) -> Result<(), Fault> {
        let data = &step.sources[access.window.sources()..];
        let mut is_undefined = false;
        match access.action {
            Action::Load if step.destinations[0].place == Place::Nowhere => {}
            Action::Load => self.produce(machine, step, |wave, machine, lane, results| {
                if let Some(location) = wave.locate(machine, &step.sources, access, lane) {
                    (0..step.destinations.len()).for_each(|index| results[index] = location.load(machine, index));
                }
            }),
            Action::Store | Action::StoreByteOrTexel => {
                for lane in lanes(self.active() & !self.helpers) {
                    is_undefined |= self.store(machine, step, access, lane).is_none();
                }
            }
            Action::Atomic(atomic) => self.produce(machine, step, |wave, machine, lane, results| {
                if has(wave.helpers, lane) {
                    return;
                }
                let location = wave.locate(machine, &step.sources, access, lane);
                let Some(location) = location.filter(|location| location.is_in_bounds(machine, 0)) else {
                    return is_undefined = true;
                };
                let dwords = step.destinations.len();
                (0..dwords).for_each(|index| results[index] = location.load(machine, index));
                let data: Vec<Cell> = data.iter().map(|&source| wave.read(machine, source, lane)).collect();
                let new = apply(atomic, access.element.is_signed(), &results[..dwords], &data);
                (0..dwords).for_each(|index| location.store(machine, index, new[index]));
            }),
            Action::LoadConsts(count) => {
                let lane = self.active().trailing_zeros() as usize;
                let location = self.locate(machine, &step.sources, access, lane);
                let load = |index| location.map_or(Cell::POISON, |location| location.load(machine, index));
                let values = (0..count as usize).map(load).collect();
                let first = self.defined(machine, data[0], lane).filter(|first| first.is_multiple_of(4));
                self.write_consts(machine, first, values, Sync::Long)?;
            }
        }
        match is_undefined {
            true => Err(self.fault(machine, FaultKind::Undefined, "its address is poison or out of bounds")),
            false => Ok(()),
        }
    }

    fn store(&self, machine: &mut Machine, step: &Step, access: Access, lane: usize) -> Option<()> {
        let location = self.locate(machine, &step.sources, access, lane)?;
        let data = &step.sources[access.window.sources()..];
        let is_texel = access.action == Action::StoreByteOrTexel && location.bytes > 1;
        let texel = if is_texel { data[0].vector(4).ok()? } else { Vec::new() };
        if is_texel {
            machine.found.entry(self.pc).or_default().extend(texel.iter().map(|&source| (source, false)));
        }
        for (index, &source) in if is_texel { &texel } else { data }.iter().enumerate() {
            let value = self.read(machine, source, lane);
            // The byte of a typed store is converted, not cut, so the bits above it must be clear.
            let overflows = access.action == Action::StoreByteOrTexel && !is_texel && value.bits() > 0xff;
            location
                .is_in_bounds(machine, index)
                .then(|| location.store(machine, index, value.poisoned_if(overflows)))?;
        }
        Some(())
    }

    /// `resinfo`: the size of each axis, and then the number of layers.
    pub fn resource_size(&mut self, machine: &mut Machine, step: &Step, binding: Binding) {
        self.produce(machine, step, |wave, machine, lane, results| {
            let Some(index) = wave.index(machine, step.sources[0], binding, lane) else { return };
            let target = resource(binding.set, index);
            let layers = machine
                .world
                .shape(target)
                .filter(|shape| shape.array)
                .map(|shape| 2 - u32::from(shape.dim == Dim::D1));
            for (axis, result) in (0..3).zip(results) {
                let axis = if Some(axis) == layers { 3 } else { axis };
                *result = Cell::new(machine.world.query(target, Query::Size { axis, lod: 0 }));
            }
        });
    }

    /// `stc`.
    pub fn store_consts(&self, machine: &mut Machine, step: &Step, offset: u32) -> Result<(), Fault> {
        let lane = self.active().trailing_zeros() as usize;
        let values = step.sources[1..].iter().map(|&source| self.read(machine, source, lane)).collect();
        let first = self.defined(machine, step.sources[0], lane).map(|base| base + offset);
        self.write_consts(machine, first, values, Sync::Short)
    }

    /// `stsc`.
    pub fn push_to_consts(&self, machine: &mut Machine, first: u32, from: u32, count: u32) -> Result<(), Fault> {
        let load = |dword: u32| machine.outcome.memory.load(machine.world, Space::Push, u64::from(4 * dword), 4);
        let values = (from..from + count).map(load).collect();
        self.write_consts(machine, Some(first), values, Sync::Short)
    }

    fn write_consts(
        &self,
        machine: &mut Machine,
        first: Option<u32>,
        values: Vec<Cell>,
        sync: Sync,
    ) -> Result<(), Fault> {
        let Some(first) = first else {
            return Err(self.fault(machine, FaultKind::Illegal, "its first const is undefined or not aligned"));
        };
        let Some(consts) = machine.consts.get_mut(first as usize..first as usize + values.len()) else {
            return Err(self.fault(machine, FaultKind::Illegal, "it writes beyond the consts that are declared"));
        };
        consts.copy_from_slice(&values);
        machine.arriving.extend((first..).take(values.len()).map(|index| (index, sync)));
        Ok(())
    }
}

/// The dwords that an atomic leaves in memory.
fn apply(atomic: Atomic, signed: bool, old: &[Cell], data: &[Cell]) -> [Cell; 2] {
    let join = |dwords: &[Cell]| dwords.iter().rev().fold(0, |value: u64, dword| value << 32 | u64::from(dword.bits()));
    let (operand, expected) = data.split_at(old.len());
    let (a, b) = (join(old), join(operand));
    let is_less = if signed { (a as i32) < b as i32 } else { a < b };
    let new = match atomic {
        Atomic::Add => a.wrapping_add(b),
        Atomic::Subtract => a.wrapping_sub(b),
        Atomic::Exchange => b,
        Atomic::CompareExchange => [a, b][usize::from(a == join(expected))],
        Atomic::Min => [b, a][usize::from(is_less)],
        Atomic::Max => [a, b][usize::from(is_less)],
        Atomic::And => a & b,
        Atomic::Or => a | b,
        Atomic::Xor => a ^ b,
    };
    let read = if atomic == Atomic::Exchange { &[] } else { old };
    let is_poison = read.iter().chain(data).any(|cell| cell.is_poison());
    [new as u32, (new >> 32) as u32].map(|dword| Cell::new(dword).poisoned_if(is_poison))
}
