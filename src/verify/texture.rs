//! Textures: a sample is a smooth function of everything that the instruction is given.
//!
//! Smoothness keeps a rounding error in a coordinate small in the result, while any wrong operand shows.

use super::cell::{Cell, Precision, Round};
use super::world::{Resource, World, hash, mix, unit};

/// The dimensions of a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dim {
    /// A UBO or an SSBO: its contents are in `Space::Buffer`, even when a texture instruction reads them.
    Raw,
    /// A texel buffer.
    Buffer,
    /// One dimension.
    D1,
    /// Two dimensions, which includes input attachments.
    D2,
    /// Three dimensions.
    D3,
    /// A cube.
    Cube,
    /// Two dimensions and several samples.
    Multisampled,
}

/// What hardware learns from a descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    /// The dimensions.
    pub dim: Dim,
    /// How many coordinates the NIR gives, with the layer and without the sample. 0 if it only asks for the size.
    pub coords: u32,
    /// Whether the last coordinate is a layer.
    pub array: bool,
    /// Whether the texels are integers.
    pub integer: bool,
}

/// A filtered read. What the instruction lacks stays zero, so level zero is the same whether implied or given.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sample {
    /// The image.
    pub image: Resource,
    /// The sampler.
    pub sampler: Resource,
    /// The coordinates and then the layer, as the hardware receives them.
    pub coords: [f64; 4],
    /// The derivatives of the coordinates along x and along y, given or from [`Sample::gradients_of`].
    pub gradients: [[f64; 3]; 2],
    /// An explicit level.
    pub lod: f64,
    /// A bias on the level.
    pub bias: f64,
    /// The least level.
    pub min_lod: f64,
    /// The reference of a depth comparison.
    pub comparator: Option<f64>,
    /// The offset in texels.
    pub offset: [i32; 3],
    /// The component to gather, which is 0 with a comparator. A gather has no gradients.
    pub gather: Option<u32>,
    /// Whether this asks for the level that would be used, not for texels.
    pub query_lod: bool,
    /// Whether the results have 16 bits.
    pub half: bool,
}

impl Sample {
    /// The implicit derivatives of the first three `coords`, from those of lanes 0, 1 and 2 of the quad.
    ///
    /// If one of those lanes is dead or holds poison, the sample is poison.
    pub fn gradients_of(quad: [[f64; 4]; 3]) -> [[f64; 3]; 2] {
        [1, 2].map(|lane| [0, 1, 2].map(|axis| quad[lane][axis] - quad[0][axis]))
    }
}

/// A question about an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Query {
    /// The width (0), height (1), depth (2) or number of layers (3), at a level.
    #[allow(missing_docs)]
    Size { axis: u32, lod: u32 },
    /// The number of levels.
    Levels,
    /// The number of samples.
    Samples,
}

impl World {
    /// The four components of a sample, each from 0 to 1, or a small integer if the image holds integers.
    pub fn sample(&self, sample: &Sample, precision: Precision) -> [Cell; 4] {
        let texture = mix(mix(self.seed, sample.image.0), sample.sampler.0);
        let kind = u64::from(sample.gather.map_or(0, |component| component + 1))
            | u64::from(sample.comparator.is_some()) << 3
            | u64::from(sample.query_lod) << 4;
        let identity = sample.offset.iter().fold(mix(texture, kind), |hash, &step| mix(hash, step as u64));
        let ([s, t, r, q], [[a, b, c], [d, e, f]]) = (sample.coords, sample.gradients);
        let operands = [s, t, r, q, sample.comparator.unwrap_or(0.0), sample.lod, sample.bias, sample.min_lod];
        let mut phases = [0, 1, 2, 3].map(|component| unit(mix(identity, component)));
        for (index, operand) in operands.into_iter().chain([a, b, c, d, e, f]).enumerate() {
            if operand != 0.0 && operand.is_finite() {
                let weights = mix(identity, 4 + index as u64);
                for (component, phase) in phases.iter_mut().enumerate() {
                    let weight = f64::from((weights >> (16 * component)) as i16) / 65536.0;
                    *phase += operand * (weight + 0.2f64.copysign(weight));
                }
            }
        }
        // Some textures saturate, so that tests for full or no coverage go both ways.
        let gain = if texture & 3 == 0 { 0.7 } else { 0.5 };
        let integer = self.shape(sample.image).is_some_and(|shape| shape.integer) && !sample.query_lod;
        phases.map(|phase| match (0.5 + gain * wave(phase)).clamp(0.0, 1.0) {
            value if integer => Cell::new((value * 255.0) as u32),
            value if sample.half => precision.f16(value, Round::Nearest),
            value => precision.f32(value),
        })
    }

    /// Adreno: one axis of a sample's offset from the centre of its pixel, in sixteenths from -1/2 up to 1/2.
    pub fn sample_position(&self, sample: u32, axis: u32) -> Cell {
        Cell::new(((hash(self.seed, ("sample", sample, axis)) % 16) as f32 / 16.0 - 0.5).to_bits())
    }

    /// The answer to a question about an image or, on Adreno, the size of a buffer.
    pub fn query(&self, resource: Resource, query: Query) -> u32 {
        let noise = hash(self.seed, (resource, query)) as u32;
        match query {
            Query::Size { .. } => 1 + noise % [16, 64, 1024][hash(self.seed, "size") as usize % 3],
            Query::Levels => 1 + noise % 8,
            Query::Samples => 1 << (noise % 4),
        }
    }
}

/// A wave of period 1 between -1 and 1, made of parabolas: as smooth as is needed, and cheaper than a sine.
fn wave(phase: f64) -> f64 {
    let x = 2.0 * (phase - phase.floor()) - 1.0;
    4.0 * x * (1.0 - x.abs())
}
