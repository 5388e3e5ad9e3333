//! The world: everything that one run of a shader can read.
//!
//! A world is a seed and a table of chosen values. The interpreter runs first and chooses each input as it meets it,
//! knowing from the NIR whether a float, a count or a pointer belongs there. Emulators then read the same table. What
//! the NIR never read is noise derived from the seed, which a right program cannot depend on.
//!
//! Invocations are numbered from 0 through the whole run: lane `l` of wave `w` is `w * wave_size + l`.

use std::cell::RefCell;
use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hash, Hasher};

use super::cell::{Cell, Precision, fma};
use super::memory::Space;
use super::texture::Shape;
use crate::Map;

/// The identity of a buffer, an image or a sampler.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Resource(pub(super) u64);

impl Resource {
    /// AMD: what these descriptor words name. Give 4 for a buffer or a sampler and 8 for an image.
    pub fn descriptor(words: &[u32]) -> Resource {
        Resource(words.iter().fold(1, |hash, &word| mix(hash, word.into())))
    }

    /// Adreno: entry `index` of a bindless descriptor set.
    pub fn bindless(set: u32, index: u32) -> Resource {
        Resource(u64::from(set + 1) << 32 | u64::from(index))
    }

    /// Adreno: a texture, sampler or image named by its number.
    pub fn bound(index: u32) -> Resource {
        Resource(index.into())
    }

    /// Adreno: a UBO named by its number, such as `$driver_params`.
    pub fn ubo(index: u32) -> Resource {
        Resource(1 << 48 | u64::from(index))
    }
}

/// Where in a pixel a varying is interpolated, and whether with perspective.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Barycentric {
    PerspectivePixel,
    PerspectiveCentroid,
    PerspectiveSample,
    LinearPixel,
    LinearCentroid,
    LinearSample,
}

/// An Adreno system value, as NIR sees it. An emulator converts it to the hardware's format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum System {
    /// Two floats, i and j.
    Barycentric(Barycentric),
    /// One float.
    CenterRhw,
    /// Four floats, scaled or not. x and y are multiples of 1/16.
    FragCoord,
    /// 1 for a front face, else 0.
    FrontFace,
    SampleId,
    SampleMask,
    ShadingRate,
    PrimitiveId,
    VertexId,
    InstanceId,
    BaseVertex,
    BaseInstance,
    DrawId,
    ViewIndex,
    /// Three integers.
    LocalId,
    LocalIndex,
    /// Three integers.
    WorkgroupId,
}

/// What a chosen value is filed under.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Key {
    Argument { index: u32, component: u32, invocation: u32 },
    System { value: System, component: u32 },
    Attribute { base: u32, component: u32, invocation: u32 },
    Plane { base: u32, component: u32, quad: u32, term: u32 },
    Memory { space: Space, dword: u64 },
}

/// The inputs of one run: a wave of fragments or vertices, an NGG group or a workgroup.
#[derive(Clone, Debug)]
pub struct World {
    /// Names this world in messages, and decides all that is not chosen.
    pub seed: u64,
    /// Lanes in a wave.
    pub wave_size: u32,
    /// How many invocations are launched, helpers included. The last wave may be partly empty.
    pub invocations: u32,
    /// The size of the workgroup, or ones.
    pub workgroup: [u32; 3],
    /// The fragments that start as helpers. No quad holds only helpers.
    pub(super) helpers: u128,
    /// How fast barycentrics change from one pixel to the next, at most.
    pub(super) steepness: f64,
    pub(super) chosen: RefCell<Sparse<Key, u32>>,
    pub(super) shapes: RefCell<Map<Resource, Shape>>,
}

impl World {
    /// A world in which nothing has been chosen yet.
    pub fn new(seed: u64, wave_size: u32, invocations: u32) -> World {
        let (chosen, shapes) = Default::default();
        World {
            seed,
            wave_size,
            invocations,
            workgroup: [invocations, 1, 1],
            helpers: 0,
            steepness: 0.05,
            chosen,
            shapes,
        }
    }

    /// How many waves run. They take turns in order, each until it ends or reaches a barrier.
    pub fn waves(&self) -> u32 {
        self.invocations.div_ceil(self.wave_size)
    }

    /// The lanes of a wave that are launched, helpers included.
    pub fn launched(&self, wave: u32) -> u128 {
        let count = self.invocations.saturating_sub(wave * self.wave_size).min(self.wave_size);
        u128::MAX.checked_shr(128 - count).unwrap_or(0)
    }

    /// The lanes of a wave that are launched and are not helpers.
    pub fn live(&self, wave: u32) -> u128 {
        self.launched(wave) & !self.helpers
    }

    /// AMD: a dword of the argument that NIR calls `base=index`, or `None` if the NIR does not load it.
    ///
    /// For a scalar argument, give any invocation of the wave.
    pub fn argument(&self, index: u32, component: u32, invocation: u32) -> Option<u32> {
        let chosen = self.chosen.borrow();
        let at = |invocation| chosen.get(&Key::Argument { index, component, invocation }).copied();
        at(invocation).or_else(|| at(invocation - invocation % self.wave_size))
    }

    /// Adreno: a component of a system value.
    pub fn system(&self, value: System, component: u32, invocation: u32) -> u32 {
        let [width, height, _] = self.workgroup;
        let noise = |of: u32| hash(self.seed, (value, component, of));
        let (quad, right, below) = (invocation / 4, invocation & 1, invocation >> 1 & 1);
        let slope = |scale: f64| {
            let step = |axis: u64| (unit(mix(noise(quad), axis)) - 0.5) * scale;
            ((0.05 + 0.4 * unit(noise(quad)) + step(1) * f64::from(right) + step(2) * f64::from(below)) as f32)
                .to_bits()
        };
        self.chosen(Key::System { value, component }).unwrap_or_else(|| match (value, component) {
            (System::FragCoord, 0 | 1) => {
                let corner = noise(quad) as u32 % [4, 16, 256][hash(self.seed, value) as usize % 3] * 2;
                ((corner + if component == 0 { right } else { below }) as f32 + 0.5).to_bits()
            }
            (System::Barycentric(_) | System::CenterRhw | System::FragCoord, _) => {
                slope(if value == System::FragCoord { self.steepness.min(0.05) } else { self.steepness })
            }
            (System::FrontFace, _) => noise(quad) as u32 & 1,
            (System::SampleId | System::ShadingRate, _) => noise(quad) as u32 & 3,
            (System::SampleMask, _) => 1 + noise(invocation) as u32 % 15,
            (System::PrimitiveId, _) => noise(quad) as u32 % 64,
            (System::VertexId, _) => invocation,
            (System::InstanceId, _) => noise(invocation) as u32 % 8,
            (System::LocalId, 0) => invocation % width,
            (System::LocalId, 1) => invocation / width % height,
            (System::LocalId, _) => invocation / width / height,
            (System::LocalIndex, _) => invocation,
            _ => noise(0) as u32 % 4,
        })
    }

    /// Adreno: a component of the vertex attribute that NIR's `load_input` calls `base`.
    pub fn attribute(&self, base: u32, component: u32, invocation: u32) -> u32 {
        self.value(Key::Attribute { base, component, invocation })
    }

    /// P0, P10 and P20 of a component of the varying that NIR calls `base`. A flat varying is P0.
    ///
    /// Every quad belongs to a primitive of its own.
    pub fn plane(&self, base: u32, component: u32, invocation: u32) -> [Cell; 3] {
        [0, 1, 2].map(|term| Cell::new(self.value(Key::Plane { base, component, quad: invocation / 4, term })))
    }

    /// A varying at (i, j): `P10 * i + P0`, then `P20 * j` plus that, each fused and rounded to 32 bits.
    pub fn interpolate(&self, base: u32, component: u32, invocation: u32, ij: [Cell; 2], precision: Precision) -> Cell {
        let [p0, p10, p20] = self.plane(base, component, invocation);
        let first = precision.f32(fma(p10.f32(), ij[0].f32(), p0.f32()));
        precision.f32(fma(p20.f32(), ij[1].f32(), first.f32())).poisoned_if(ij[0].is_poison() || ij[1].is_poison())
    }

    /// What a descriptor would say of its resource, or `None` if the NIR did not touch it in this world.
    pub fn shape(&self, resource: Resource) -> Option<Shape> {
        self.shapes.borrow().get(&resource).copied()
    }

    pub(super) fn chosen(&self, key: Key) -> Option<u32> {
        self.chosen.borrow().get(&key).copied()
    }

    /// The chosen value, or else noise that looks like a float.
    pub(super) fn value(&self, key: Key) -> u32 {
        self.chosen(key).unwrap_or_else(|| ((unit(hash(self.seed, key)) * 4.0 - 2.0) as f32).to_bits())
    }
}

/// Stirs a word into a hash. The finalizer is SplitMix64's.
#[inline]
pub(super) fn mix(state: u64, word: u64) -> u64 {
    let mut x = (state.rotate_left(23) ^ word).wrapping_add(0x9e37_79b9_7f4a_7c15);
    x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ x >> 31
}

/// A hasher with well-mixed low bits. That of [`Map`] lacks them, and strided addresses collide in it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Mixer(u64);

/// A map whose keys hold addresses.
pub(super) type Sparse<K, V> = HashMap<K, V, BuildHasherDefault<Mixer>>;

impl Hasher for Mixer {
    #[inline]
    fn finish(&self) -> u64 {
        mix(self.0, 0)
    }

    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u64(byte.into()));
    }

    #[inline]
    fn write_u32(&mut self, word: u32) {
        self.write_u64(word.into());
    }

    #[inline]
    fn write_u64(&mut self, word: u64) {
        let product = u128::from(self.0 ^ word ^ 0x9e37_79b9_7f4a_7c15) * 0xbf58_476d_1ce4_e5b9;
        self.0 = product as u64 ^ (product >> 64) as u64;
    }

    #[inline]
    fn write_usize(&mut self, word: usize) {
        self.write_u64(word as u64);
    }
}

/// Noise from a seed and a value.
pub(super) fn hash(seed: u64, value: impl Hash) -> u64 {
    let mut mixer = Mixer(mix(seed, 0));
    value.hash(&mut mixer);
    mixer.finish()
}

/// Noise as a number from 0 up to 1.
#[inline]
pub(super) fn unit(noise: u64) -> f64 {
    (noise >> 11) as f64 / (1u64 << 53) as f64
}
