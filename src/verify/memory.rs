//! Memory during one run: the world's contents, under what the run has stored.
//!
//! Spaces never alias, and only shared and private memory have bounds, which their users check.

use super::cell::Cell;
use super::world::{Key, Resource, Sparse, World, hash};

/// An address space. Addresses count bytes and need no alignment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Space {
    /// Memory behind 64-bit pointers. On AMD it holds descriptors and push constants too.
    Global,
    /// A UBO, SSBO or vertex buffer. An indexed access on AMD has the address `index << 32` plus its offset.
    Buffer(Resource),
    /// The texels of an image or texel buffer, at [`Texel::address`].
    Image(Resource),
    /// Adreno's push constants.
    Push,
    /// The workgroup's memory. It starts as noise.
    Shared,
    /// One invocation's private memory. It starts as poison.
    Scratch(u32),
}

impl Space {
    /// Whether a store here outlasts the run.
    pub fn is_observable(self) -> bool {
        !matches!(self, Space::Shared | Space::Scratch(_))
    }
}

/// A texel, for fetches and for image loads, stores and atomics. What an access lacks is zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Texel {
    /// The coordinates and then the layer, with any offset added.
    pub coords: [u32; 3],
    /// The mip level.
    pub lod: u32,
    /// The sample of a multisampled image.
    pub sample: u32,
}

impl Texel {
    /// A converted vertex attribute is a texel of its buffer, at its element's index, its byte offset and its kind.
    /// Given the bits of a format's first channel and its numeric type, these are the bytes before a channel, the kind,
    /// and the component. Channels of whole bytes are each a texel, so that they can be fetched apart.
    pub fn attribute(bits: u32, numeric: u32, channel: u32) -> (u32, u32, u32) {
        let kind = bits << 8 | numeric;
        if matches!(bits, 8 | 16 | 32) { (channel * bits / 8, kind, 0) } else { (0, kind, channel) }
    }

    /// Where a component lies in [`Space::Image`]. A 16-bit access takes the first two bytes there.
    pub fn address(&self, component: u32) -> u64 {
        hash(0, self) << 4 | u64::from(4 * component)
    }
}

/// A dword that has been stored to.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stored {
    pub cell: Cell,
    /// The bytes that were written, with bit 0 for the lowest.
    pub bytes: u8,
}

/// What a run has stored. Where lanes of one instruction collide, go through them in ascending order.
#[derive(Clone, Debug, Default)]
pub struct Memory {
    /// By space and address over 4.
    pub(super) stored: Sparse<(Space, u64), Stored>,
}

impl Memory {
    /// Loads 1 to 4 bytes, extended with zeros.
    pub fn load(&self, world: &World, space: Space, address: u64, bytes: u32) -> Cell {
        let first = address as u32 & 3;
        let here = bytes.min(4 - first);
        let cell = match self.stored.get(&(space, address / 4)) {
            Some(stored) => stored.cell,
            None => initial(world, space, address / 4),
        };
        let low = cell.extract(first, here);
        if here == bytes {
            return low;
        }
        low.insert(here, bytes - here, self.load(world, space, address.wrapping_add(here.into()), bytes - here))
    }

    /// Stores the low 1 to 4 bytes of `value`. Poison is stored as it is, and judged when the run is over.
    pub fn store(&mut self, world: &World, space: Space, address: u64, bytes: u32, value: Cell) {
        let first = address as u32 & 3;
        let here = bytes.min(4 - first);
        let stored = self.stored.entry((space, address / 4)).or_insert_with(|| Stored {
            cell: if here == 4 { value } else { initial(world, space, address / 4) },
            bytes: 0,
        });
        stored.cell = stored.cell.insert(first, here, value);
        stored.bytes |= ((1 << here) - 1) << first;
        if here < bytes {
            let rest = value.extract(here, bytes - here);
            self.store(world, space, address.wrapping_add(here.into()), bytes - here, rest);
        }
    }
}

fn initial(world: &World, space: Space, dword: u64) -> Cell {
    match space {
        Space::Scratch(_) => Cell::POISON,
        _ => Cell::new(world.value(Key::Memory { space, dword })),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unaligned_accesses_span_dwords() {
        let (world, mut memory, space) = (World::new(0, 64, 64), Memory::default(), Space::Scratch(0));
        memory.store(&world, space, 3, 4, Cell::new(0x4433_2211));
        assert_eq!(memory.load(&world, space, 3, 4), Cell::new(0x4433_2211));
        assert_eq!(memory.load(&world, space, 4, 2), Cell::new(0x3322));
        assert_eq!(memory.load(&world, space, 4, 4).poison(), 8);
    }
}
