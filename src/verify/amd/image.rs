//! Image instructions: takes an address apart, and asks the world for the texel or the sample.

use smallvec::SmallVec;

use super::hazards::Event;
use super::isa::{self, Access, Dimension, Image, ImageOp, Level, Part};
use super::port::{Group, Location, Port};
use super::wave::{Row, Wave};
use super::word::Lanes;
use super::{Step, illegal};
use crate::launch::amd::HardwareStage;
use crate::verify::{Cell, Dim, Query, Resource, Sample, Shape, Space, Texel};

/// The most registers of an address that fit beside a change of exec on GFX10.3.
const SHORT_SCATTERED_ADDRESS: usize = 5;

/// Reads the parts of one lane's address in order.
struct Address<'a> {
    rows: &'a [&'a Row],
    lane: usize,
    /// How many halves of registers have been taken.
    taken: usize,
    poison: bool,
}

impl<'a> Address<'a> {
    fn new(rows: &'a [&'a Row], lane: usize) -> Self {
        Self { rows, lane, taken: 0, poison: false }
    }

    fn next(&mut self, narrow: bool) -> Cell {
        let whole = self.rows[self.taken / 2][self.lane];
        let cell = if narrow { whole.half(self.taken as u32 % 2) } else { whole };
        self.taken += if narrow { 1 } else { 2 };
        self.poison |= cell.is_poison();
        cell
    }

    fn float(&mut self, narrow: bool) -> f64 {
        let cell = self.next(narrow);
        if narrow { cell.f16() } else { cell.f32() }
    }

    /// Moves on to the start of a register.
    fn align(&mut self) {
        self.taken = self.taken.next_multiple_of(2);
    }

    /// The operands of a sample, and whether its coordinates alone are poison.
    fn sample(&mut self, image: &Image, kind: isa::Sample, dimension: Dimension, coordinates: u8) -> (Sample, bool) {
        let mut sample = Sample { half: image.d16, ..Sample::default() };
        if kind.offset {
            let packed = self.next(false).bits();
            for axis in 0..dimension.gradients() {
                sample.offset[usize::from(axis)] = (packed << (26 - 8 * axis)) as i32 >> 26;
            }
        }
        if kind.level == Level::Bias {
            sample.bias = self.float(image.a16);
            self.align();
        }
        sample.comparator = kind.compare.then(|| self.float(false));
        if kind.level == Level::Derivatives {
            for gradient in &mut sample.gradients {
                gradient[..dimension.gradients().into()].fill_with(|| self.float(kind.g16));
                self.align();
            }
        }
        let before = std::mem::take(&mut self.poison);
        sample.coords[..coordinates.into()].fill_with(|| self.float(image.a16));
        let coordinates_poison = self.poison;
        self.poison |= before;
        if kind.level == Level::Explicit {
            sample.lod = self.float(image.a16);
        } else if kind.clamp {
            sample.min_lod = self.float(image.a16);
        }
        sample.gather = kind.gather.then_some(image.mask.trailing_zeros());
        (sample, coordinates_poison)
    }
}

impl Wave<'_> {
    /// The shape by which the hardware reads the address, if the instruction suits the image.
    fn dimension(&self, image: &Image, shape: Shape) -> Step<Dimension> {
        use Dimension::*;
        // GFX9 lays a 1D image out as a 2D one. Only a sampler sees a cube as more than an array.
        let (flat, layered) = match shape.dim {
            Dim::D1 if !self.gfx9 => (Line, LineArray),
            Dim::D1 | Dim::D2 => (Plane, PlaneArray),
            Dim::D3 => (Volume, Volume),
            Dim::Cube if image.sampler.is_some() => (Cube, Cube),
            Dim::Cube => (PlaneArray, PlaneArray),
            Dim::Multisampled => (Multisampled, MultisampledArray),
            Dim::Raw | Dim::Buffer => return Err(illegal("its descriptor is that of a buffer")),
        };
        match image.shape {
            isa::Shape::Given(given)
                if given == flat || given == layered || given == Cube && shape.dim == Dim::Cube =>
            {
                Ok(given)
            }
            isa::Shape::Layered(false) if shape.dim != Dim::Cube => Ok(flat),
            isa::Shape::Layered(true) => Ok(layered),
            _ => Err(illegal(format!("its dimension does not suit a {:?} image", shape.dim))),
        }
    }

    pub(super) fn run_image(&mut self, image: &Image, group: &mut Group) -> Step {
        if image.scattered && image.addresses.len() > SHORT_SCATTERED_ADDRESS {
            self.hazards.require(1, Event::ScalarWroteExec)?;
        }
        let lanes = self.exec()?;
        let resource = self.descriptor(image.descriptor, 8)?.map(|words| Resource::descriptor(&words));
        let sampler = match image.sampler {
            Some(first) => self.descriptor(first, 4)?.map(|words| Resource::descriptor(&words)),
            None => Some(Resource::default()),
        };
        let known = resource
            .zip(sampler)
            .and_then(|(resource, sampler)| Some((resource, sampler, self.world.shape(resource)?)));
        let dimension = match (known, image.shape) {
            (Some((.., shape)), _) => self.dimension(image, shape)?,
            (None, isa::Shape::Given(given)) => given,
            (None, isa::Shape::Layered(_)) => Dimension::Line,
        };
        let kind = match image.op {
            ImageOp::Sample(kind) => Some(kind),
            ImageOp::QueryLod => Some(isa::Sample::PLAIN),
            _ => None,
        };
        let pixel = self.program.launch.interface.stage == HardwareStage::Pixel;
        let implicit =
            pixel && kind.is_some_and(|kind| !kind.gather && matches!(kind.level, Level::Implicit | Level::Bias));
        // The level of detail comes from the registers of the whole quad, whichever of its lanes are active.
        let quads = Lanes(lanes).fold(0, |quads, lane| quads | 15 << (lane & !3));
        let registers = image.addresses.get(..image.address_dwords(dimension).into());
        let registers = registers.ok_or_else(|| illegal("its address runs past v255"))?;
        let rows = registers.iter().map(|&register| self.vector(register, if implicit { quads } else { lanes }));
        let rows = rows.collect::<Step<SmallVec<[&Row; 8]>>>()?;

        let components: SmallVec<[u8; 4]> = match kind {
            Some(kind) if kind.gather => (0..4).collect(),
            _ => (0..4).filter(|component| image.mask >> component & 1 != 0).collect(),
        };
        let mut results = [[Cell::POISON; 64]; 4];
        let mut texels = [None; 64];
        match (known, kind) {
            (None, _) => {}
            (Some((resource, sampler, _)), Some(kind)) => {
                let query_lod = image.op == ImageOp::QueryLod;
                let coordinates = if query_lod { dimension.gradients() } else { dimension.coordinates() };
                let mut quad = (usize::MAX, [[0.0; 3]; 2], false);
                for lane in Lanes(lanes) {
                    let mut address = Address::new(&rows, lane);
                    let (mut sample, _) = address.sample(image, kind, dimension, coordinates);
                    if implicit {
                        if quad.0 != lane / 4 {
                            let corners = [0, 1, 2].map(|i| {
                                Address::new(&rows, lane & !3 | i).sample(image, kind, dimension, coordinates)
                            });
                            let gradients = Sample::gradients_of(corners.map(|corner| corner.0.coords));
                            quad = (lane / 4, gradients, corners.iter().any(|corner| corner.1));
                        }
                        sample.gradients = quad.1;
                    }
                    let cells =
                        self.world.sample(&Sample { image: resource, sampler, query_lod, ..sample }, self.precision);
                    for (row, cell) in results.iter_mut().zip(cells) {
                        row[lane] = cell.poisoned_if(address.poison || quad.2);
                    }
                }
            }
            (Some((resource, ..)), None) if image.op == ImageOp::Size => {
                for lane in Lanes(lanes) {
                    let level = Address::new(&rows, lane).next(image.a16);
                    for (axis, row) in (0..).zip(&mut results) {
                        let layers = axis == u32::from(dimension.gradients());
                        let query = if axis == 3 {
                            Query::Levels
                        } else {
                            Query::Size { axis: if layers { 3 } else { axis }, lod: level.bits() }
                        };
                        row[lane] = Cell::new(self.world.query(resource, query)).poisoned_if(level.is_poison());
                    }
                }
            }
            (Some((.., shape)), None) => {
                Lanes(lanes)
                    .for_each(|lane| texels[lane] = self.texel(image, dimension, shape, Address::new(&rows, lane)));
            }
        }
        drop(rows);

        let part = if image.d16 { Part::Low } else { Part::Whole };
        let mut port = Port::open(self, group, false, image.returns)?;
        port.sampled = image.sampler.is_some();
        let access = match image.op {
            ImageOp::Load | ImageOp::Store => {
                Some(Access::Format { store: !image.returns, components: image.components(), part })
            }
            ImageOp::Atomic(op) => Some(Access::Atomic { op, dwords: image.components() >> u8::from(op.takes_two()) }),
            _ => None,
        };
        if let Some(access) = access {
            let locate = |lane: usize, component: u8| match (known, texels[lane]) {
                (Some((resource, ..)), Some(texel)) => {
                    Location::At(Space::Image(resource), Texel::address(&texel, component.into()))
                }
                (Some(_), None) => Location::POISON,
                (None, _) => Location::Nowhere("it stores to an image that the NIR does not use"),
            };
            let data = port.send(Some(image.data), access.dwords().0)?;
            port.transfer(access, &data, image.returns.then_some(image.data), |lane, index| {
                locate(lane, components[usize::from(index)])
            })?;
            if image.op == ImageOp::Store {
                port.clear_components(!image.mask, part, locate)?;
            }
        } else {
            for (index, &component) in (0..).zip(&components) {
                port.receive_component(image.data, index, part, &results[usize::from(component)])?;
            }
        }
        if image.status && image.returns {
            port.receive(image.data + (image.data_dwords() - 1), Part::Whole, &[Cell::ZERO; 64])?;
        }
        port.close();
        Ok(())
    }

    /// The texel at an integer address, unless that is poison.
    fn texel(&self, image: &Image, dimension: Dimension, shape: Shape, mut address: Address) -> Option<Texel> {
        let multisampled = matches!(dimension, Dimension::Multisampled | Dimension::MultisampledArray);
        let count = dimension.coordinates() - u8::from(multisampled);
        let mut texel = Texel::default();
        texel.coords[..count.into()].fill_with(|| address.next(image.a16).bits());
        if multisampled {
            texel.sample = address.next(image.a16).bits();
        }
        if image.mip {
            texel.lod = address.next(image.a16).bits();
        }
        // On GFX9 it is the back end that gives a 1D storage image its row, which must be the first.
        if self.gfx9 && shape.dim == Dim::D1 && shape.coords < count.into() {
            texel.coords.swap(1, 2);
        }
        (!address.poison).then_some(texel)
    }
}
