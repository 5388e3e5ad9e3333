//! Varyings, prefetches and texture instructions.

use super::arithmetic::convert;
use super::instruction::{Instruction, Operand, Place, Request, Step, Texture, Type};
use super::lanes::{has, lanes};
use super::registers::components;
use super::wave::{Machine, Wave, input_value};
use crate::verify::{Cell, Dim, Fault, FaultKind, Query, Resource, Round, Sample, Shape, Space, Texel};

/// Sources before a texture instruction's first vector.
const DESCRIPTOR_SOURCES: usize = 3;
/// `getlod` gives levels in 256ths.
const LEVEL_SCALE: f64 = 256.0;

/// The resource with this index, in a descriptor set or among the bound ones.
pub fn resource(set: Option<u32>, index: u32) -> Resource {
    set.map_or(Resource::bound(index), |set| Resource::bindless(set, index))
}

/// The varying at a location, interpolated or else flat.
fn varying_value(machine: &Machine, location: u32, invocation: u32, ij: Option<[Cell; 2]>) -> Cell {
    let Some(varying) = machine.program.launch.interface.varying_at(location) else { return Cell::POISON };
    let (base, component) = (varying.location / 4, location - varying.location);
    match ij {
        Some(ij) if !varying.flat => machine.world.interpolate(base, component, invocation, ij, machine.precision),
        _ => machine.world.plane(base, component, invocation)[0],
    }
}

/// Whether an instruction's coordinates suit the image. To `isam`, a cube is an array of faces.
fn suits(texture: Texture, shape: Shape) -> bool {
    let is_fetch = matches!(texture.request, Request::Fetch | Request::FetchLod);
    let is_faces = is_fetch && shape.dim == Dim::Cube;
    let axes = if matches!(shape.dim, Dim::D3 | Dim::Cube) && !is_faces { 3 } else { 2 };
    match texture.request {
        Request::FetchVector(_) => shape.dim == Dim::Raw,
        Request::Size | Request::BufferSize | Request::Info => true,
        _ if shape.coords == 0 => true,
        Request::Lod => texture.axes == axes,
        _ => texture.axes == axes && texture.array == (shape.array || is_faces),
    }
}

impl Wave {
    /// `bary.f`, `flat.b` and `ldlv`.
    pub fn varying(&mut self, machine: &mut Machine, instruction: &Instruction) {
        for step in instruction.steps.iter().filter(|step| step.destinations[0].place != Place::Nowhere) {
            self.produce(machine, step, |wave, machine, lane, results| {
                let read = |index: usize| wave.read(machine, step.sources[index], lane);
                let ij = (step.sources.len() > 1).then(|| [read(1), read(2)]);
                results[0] = varying_value(machine, read(0).bits(), wave.invocation(lane), ij);
                if step.destinations[0].half && ij.is_some() {
                    results[0] = convert(results[0], Type::F32, Type::F16, Round::Zero, false, machine.precision);
                }
            });
        }
    }

    /// Takes the samples that the hardware starts before the shader.
    pub fn prefetch(&mut self, machine: &Machine) {
        for prefetch in &machine.program.launch.interface.prefetches {
            let coordinates = |lane| {
                let invocation = self.invocation(lane);
                let ij =
                    [0, 1].map(|axis| Cell::new(input_value(machine.world, prefetch.barycentric, 0, axis, invocation)));
                let [s, t] = [0, 1].map(|axis| varying_value(machine, prefetch.location + axis, invocation, Some(ij)));
                [s.f32(), t.f32(), 0.0, 0.0]
            };
            let coordinates: Vec<_> = (0..self.registers.width().next_multiple_of(4)).map(coordinates).collect();
            for lane in lanes(self.running) {
                let sample = Sample {
                    image: Resource::bindless(prefetch.texture.set, prefetch.texture.index),
                    sampler: Resource::bindless(prefetch.sampler.set, prefetch.sampler.index),
                    coords: coordinates[lane],
                    gradients: Sample::gradients_of([0, 1, 2].map(|corner| coordinates[lane & !3 | corner])),
                    half: prefetch.register.half,
                    ..Sample::default()
                };
                let texel = machine.world.sample(&sample, machine.precision);
                for (component, register) in components(prefetch.register, prefetch.mask) {
                    self.registers.write(register, lane, texel[component as usize]);
                }
            }
        }
    }

    /// `rgetpos`: a sample's offset from the centre of its pixel.
    pub fn sample_position(&mut self, machine: &mut Machine, step: &Step) {
        self.produce(machine, step, |wave, machine, lane, results| {
            let sample = wave.read(machine, step.sources[0], lane);
            for (axis, result) in (0..2).zip(results) {
                *result = machine.world.sample_position(sample.bits(), axis).poisoned_if(sample.is_poison());
            }
        });
    }

    /// A sample, a fetch or a query.
    pub fn texture(&mut self, machine: &mut Machine, step: &Step, texture: Texture) -> Result<(), Fault> {
        if step.destinations.iter().all(|destination| destination.place == Place::Nowhere) {
            return Ok(());
        }
        let (mut misfit, leader) = (None, self.active().trailing_zeros() as usize);
        self.produce(machine, step, |wave, machine, lane, results| {
            if texture.quad_lane.is_some_and(|served| served as usize != lane % 4) {
                return results
                    .iter_mut()
                    .zip(&step.destinations)
                    .for_each(|(kept, &to)| *kept = wave.read(machine, to, lane));
            }
            let chooser = if texture.divergent { lane } else { leader };
            let [image, sampler, set] = [0, 1, 2].map(|index| wave.read(machine, step.sources[index], chooser));
            if image.is_poison() || sampler.is_poison() || set.is_poison() {
                return;
            }
            let sampler = if texture.sampler_in_address { set.bits() >> 3 } else { sampler.bits() };
            let (image, sampler) =
                (resource(texture.set, image.bits()), resource(texture.set.and(Some(set.bits() & 7)), sampler));
            let Some(shape) = machine.world.shape(image) else { return };
            let (first, second) = step.sources[DESCRIPTOR_SOURCES..].split_at(texture.first);
            let lookup = Lookup { wave, machine, texture, image, sampler, shape, first, second, lane };
            if !suits(texture, shape) {
                misfit = Some(shape);
            } else if first.iter().chain(second).all(|&source| !wave.read(machine, source, lane).is_poison()) {
                *results = lookup.results().unwrap_or(*results);
            }
        });
        match misfit {
            Some(shape) => {
                Err(self.fault(machine, FaultKind::Illegal, format!("it does not suit its image: {shape:?}")))
            }
            None => Ok(()),
        }
    }
}

/// One lane's texture instruction, with sources that hold no poison.
struct Lookup<'a> {
    wave: &'a Wave,
    machine: &'a Machine<'a>,
    texture: Texture,
    image: Resource,
    sampler: Resource,
    shape: Shape,
    first: &'a [Operand],
    second: &'a [Operand],
    lane: usize,
}

impl Lookup<'_> {
    fn float(&self, source: Operand, lane: usize) -> Option<f64> {
        let cell = self.wave.read(self.machine, source, lane);
        (!cell.is_poison()).then(|| if source.half { cell.f16() } else { cell.f32() })
    }

    fn integer(&self, source: Operand) -> u32 {
        let bits = self.wave.read(self.machine, source, self.lane).bits();
        if source.half { bits as i16 as u32 } else { bits }
    }

    /// The axes that the image has. The hardware takes a row of texels as an image one texel high.
    fn axes(&self) -> usize {
        if matches!(self.shape.dim, Dim::D1 | Dim::Buffer | Dim::Raw) { 1 } else { self.texture.axes as usize }
    }

    fn layer(&self) -> Option<Operand> {
        self.texture.array.then(|| self.first[self.texture.axes as usize + usize::from(self.texture.shadow)])
    }

    fn offsets(&self) -> [i32; 3] {
        let given = if self.texture.offset { self.axes() } else { 0 };
        std::array::from_fn(|axis| if axis < given { self.integer(self.second[axis]) as i32 } else { 0 })
    }

    /// The explicit level or the bias.
    fn level(&self) -> Operand {
        self.second[usize::from(self.texture.offset) * self.texture.axes as usize]
    }

    /// The four components, or `None` where the hardware's answer is not defined.
    fn results(&self) -> Option<[Cell; 4]> {
        let query = |query| Cell::new(self.machine.world.query(self.image, query));
        match self.texture.request {
            Request::Size => {
                Some([0, 1, 2, 3].map(|axis| query(Query::Size { axis, lod: self.integer(self.first[0]) })))
            }
            Request::BufferSize => {
                Some([query(Query::Size { axis: 0, lod: 0 }), Cell::POISON, Cell::POISON, Cell::POISON])
            }
            Request::Info => Some([Cell::POISON, Cell::POISON, query(Query::Levels), query(Query::Samples)]),
            Request::Fetch | Request::FetchLod | Request::FetchSample | Request::FetchVector(_) => self.fetch(),
            _ => self.sample(),
        }
    }

    fn fetch(&self) -> Option<[Cell; 4]> {
        let (request, bytes) = (self.texture.request, self.texture.result.bytes());
        let load = |space, address| self.machine.outcome.memory.load(self.machine.world, space, address, bytes);
        if let Request::FetchVector(offset) = request {
            let first = self.integer(self.first[0]).wrapping_add(offset);
            let address = |index| u64::from(first.wrapping_add(index).wrapping_mul(bytes));
            return Some([0, 1, 2, 3].map(|index| load(Space::Buffer(self.image), address(index))));
        }
        if self.axes() == 1 && self.integer(self.first[1]) != 0 {
            return None;
        }
        if self.shape.dim == Dim::Raw {
            let element = load(Space::Buffer(self.image), self.integer(self.first[0]).wrapping_mul(bytes).into());
            return Some([element, Cell::POISON, Cell::POISON, Cell::POISON]);
        }
        let mut texel = Texel::default();
        let sources = self.first[..self.axes()].iter().copied().chain(self.layer());
        for ((coordinate, source), offset) in texel.coords.iter_mut().zip(sources).zip(self.offsets()) {
            *coordinate = self.integer(source).wrapping_add_signed(offset);
        }
        match request {
            Request::FetchLod => texel.lod = self.integer(self.level()),
            Request::FetchSample => texel.sample = self.integer(*self.first.last()?),
            _ => {}
        }
        Some([0, 1, 2, 3].map(|component| load(Space::Image(self.image), texel.address(component))))
    }

    fn sample(&self) -> Option<[Cell; 4]> {
        let (texture, axes, lane) = (self.texture, self.axes(), self.lane);
        if axes == 1 && self.float(self.first[1], lane)? != 0.5 {
            return None;
        }
        let position = |lane| {
            let mut coords = [0.0; 4];
            for (coordinate, &source) in coords.iter_mut().zip(&self.first[..axes]) {
                *coordinate = self.float(source, lane)?;
            }
            Some(coords)
        };
        let mut sample = Sample {
            image: self.image,
            sampler: self.sampler,
            coords: position(lane)?,
            offset: self.offsets(),
            half: texture.result.is_half(),
            ..Sample::default()
        };
        if let Some(layer) = self.layer() {
            sample.coords[axes] = self.float(layer, lane)?;
        }
        if texture.shadow {
            sample.comparator = Some(self.float(self.first[texture.axes as usize], lane)?);
        }
        if texture.clamp {
            sample.min_lod = self.float(*self.second.last()?, lane)?;
        }
        if matches!(texture.request, Request::Sample | Request::SampleBias | Request::Lod) {
            let corner =
                |index| Some(lane & !3 | index).filter(|&lane| has(self.wave.quad_lanes(), lane)).and_then(position);
            sample.gradients = Sample::gradients_of([corner(0)?, corner(1)?, corner(2)?]);
        }
        match texture.request {
            Request::SampleBias => sample.bias = self.float(self.level(), lane)?,
            Request::SampleLod => sample.lod = self.float(self.level(), lane)?,
            Request::Gather(component) => sample.gather = Some(component),
            Request::Lod => sample.query_lod = true,
            Request::SampleGradients => {
                let given = self.first[self.first.len() - 2 * texture.axes as usize..].chunks(texture.axes as usize);
                for (gradient, sources) in sample.gradients.iter_mut().zip(given) {
                    for (slope, &source) in gradient.iter_mut().zip(&sources[..axes]) {
                        *slope = self.float(source, lane)?;
                    }
                }
            }
            _ => {}
        }
        let texel = self.machine.world.sample(&sample, self.machine.precision);
        if sample.query_lod {
            return Some(texel.map(|level| Cell::new((level.f32() * LEVEL_SCALE) as u32)));
        }
        (texture.result.is_float() != self.shape.integer).then_some(texel)
    }
}
