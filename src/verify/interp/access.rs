//! Inputs, loads, stores and atomics while a wave runs.

use super::alu::{self, Pair, narrow};
use super::code::{Access, Alu, Atomic, Handle, Kind, Region, Row, Step, Value};
use super::{Event, Runner, Wave, lanes};
use crate::capture::Family;
use crate::ops::{self, Flags, Op};
use crate::verify::world::Key;
use crate::verify::{Cell, Dim, Resource, Round, Shape, Space, Texel, fma};

/// Each `decl_reg` lies in private memory at its number times this, far above scratch.
const REGISTER_SPACING: u64 = 1 << 32;

fn bytes(value: Value) -> u32 {
    u32::from(value.bits).div_ceil(8)
}

/// The distance between components. Those of a texel are a dword apart, however narrow.
fn stride(access: &Access, value: Value) -> u64 {
    if matches!(access.region, Region::Image(_)) { bytes(value).max(4) } else { bytes(value) }.into()
}

/// The resource that a step's first operands name, unless they are poison.
pub(super) fn resource(wave: &Wave, handle: Handle, args: &[Value], lane: usize) -> Option<Resource> {
    let mut words = [0; 16];
    for (word, &arg) in words.iter_mut().zip(&args[..handle.operands()]) {
        let cell = wave.get(arg, lane)[0];
        *word = (!cell.is_poison()).then_some(cell.bits())?;
    }
    Some(match handle {
        Handle::None | Handle::Bound => Resource::bound(words[0]),
        Handle::Descriptor(count) => Resource::descriptor(&words[..count]),
        Handle::Bindless(set) => Resource::bindless(set, words[0]),
        Handle::Ubo => Resource::ubo(words[0]),
    })
}

/// Whether these operands are in a lane what they were in an earlier one.
pub(super) fn unchanged(wave: &Wave, args: &[Value], earlier: usize, lane: usize) -> bool {
    args.iter().rev().all(|&arg| wave.get(arg, earlier) == wave.get(arg, lane))
}

impl Runner<'_> {
    /// Has the world choose a value, if this run may and none is chosen yet.
    fn touch(&self, value: Value, row: Row, key: Key) {
        if let Some(choose) = self.settings.choose {
            self.world.chosen.borrow_mut().entry(key).or_insert_with(|| choose(value, row, key));
        }
    }

    /// Notes what a resource is. A use with coordinates says more than a query.
    pub(super) fn describe(&self, resource: Resource, shape: Shape) {
        let mut shapes = self.world.shapes.borrow_mut();
        let known = shapes.entry(resource).or_insert(shape);
        if known.coords == 0 {
            *known = shape;
        }
    }

    pub(super) fn input(&mut self, wave: &mut Wave, step: &Step) {
        for (offset, &result) in (0..).zip(&step.results) {
            for lane in lanes(wave.active) {
                let (world, invocation) = (self.world, wave.first + lane as u32);
                let cell = match step.kind {
                    Kind::Argument { index, .. } => {
                        world.argument(index, offset, invocation).map_or(Cell::POISON, Cell::new)
                    }
                    Kind::System(value) => Cell::new(world.system(value, offset, invocation)),
                    Kind::SamplePosition => {
                        let sample = wave.get(step.args[0], lane)[0];
                        world.sample_position(sample.bits(), offset).poisoned_if(sample.is_poison())
                    }
                    Kind::Attribute { base, component } => {
                        let component = component + offset;
                        self.touch(result, result.row, Key::Attribute { base, component, invocation });
                        Cell::new(world.attribute(base, component, invocation))
                    }
                    _ => self.varying(wave, step, offset, lane),
                };
                wave.set(result, lane, narrow(cell.extract(0, bytes(result).min(4))));
            }
        }
    }

    fn varying(&self, wave: &Wave, step: &Step, offset: u32, lane: usize) -> Cell {
        let Kind::Varying { base, component, vertex, high } = step.kind else { return Cell::POISON };
        let (component, invocation) = (component + offset, wave.first + lane as u32);
        let result = step.results[offset as usize];
        // AMD keeps two 16-bit varyings in a dword. Adreno narrows a 32-bit one.
        let packed = result.bits == 16 && self.interpreter.family == Family::Amd;
        let first_of_quad = (wave.active >> (lane & !3)).trailing_zeros() as usize == lane % 4;
        if first_of_quad {
            for term in 0..3 {
                let shape = Value { bits: if packed { 16 } else { 32 }, ..result };
                self.touch(shape, result.row, Key::Plane { base, component, quad: invocation / 4, term });
            }
        }
        let precision = self.settings.precision;
        let plane = || {
            self.world.plane(base, component, invocation).map(|term| if packed { term.half(high.into()) } else { term })
        };
        let [i, j] = step.args[..] else { return plane()[vertex as usize] };
        let [i, j] = [i, j].map(|weight| wave.get(weight, lane)[0]);
        let poisoned = i.is_poison() || j.is_poison();
        if packed {
            let [p0, p10, p20] = plane().map(Cell::f16);
            let first = precision.f32(fma(p10, i.f32(), p0));
            return self.arithmetic.write(fma(p20, j.f32(), first.f32()), 16, None)[0].poisoned_if(poisoned);
        }
        let value = self.world.interpolate(base, component, invocation, [i, j], precision);
        if result.bits == 16 { precision.f16(value.f32(), Round::Zero).poisoned_if(poisoned) } else { value }
    }

    /// The space and address of an access, unless an operand is poison or the address is misaligned.
    pub(super) fn locate(&self, wave: &Wave, access: &Access, args: &[Value], lane: usize) -> Option<(Space, u64)> {
        let resource = resource(wave, access.handle, args, lane)?;
        let operands = &args[access.handle.operands()..access.operands()];
        let operand =
            |index: usize| Some(wave.get(operands[index], lane)).filter(|&pair| !alu::is_poison(pair)).map(alu::bits);
        if let Region::Image(shape) = access.region {
            self.describe(resource, shape);
            let word = |index| operand(index).map(|number| number as u32);
            let texel = Texel { coords: [word(0)?, word(1)?, word(2)?], lod: word(3)?, sample: word(4)? };
            return Some((Space::Image(resource), texel.address(0)));
        }
        let address = operand(0)?.wrapping_add_signed(access.offset) & ops::mask(operands[0].bits);
        let private = Space::Scratch(wave.first + lane as u32);
        address.is_multiple_of(u64::from(access.align)).then_some(())?;
        Some(match access.region {
            Region::Buffer => {
                self.describe(resource, Shape { dim: Dim::Raw, coords: 1, array: false, integer: true });
                (Space::Buffer(resource), address)
            }
            Region::Consts => {
                let covers = |run: &&(u32, u32, _)| (address / 4).wrapping_sub(run.0.into()) < run.1.into();
                let &(first, _, place) = wave.consts.iter().rfind(covers)?;
                place.map(|(space, start)| (space, start.wrapping_add(address - 4 * u64::from(first))))?
            }
            Region::Register { id, size } => {
                (address < size.into()).then_some((private, REGISTER_SPACING * u64::from(id + 1) + address))?
            }
            Region::Scratch => (private, address),
            Region::Shared => (Space::Shared, address),
            Region::Push => (Space::Push, address),
            _ => (Space::Global, address),
        })
    }

    fn in_bounds(&self, access: &Access, address: u64, bytes: u32) -> bool {
        match access.region {
            Region::Shared => address.saturating_add(bytes.into()) <= self.interpreter.shared_size.into(),
            Region::Scratch => address.saturating_add(bytes.into()) <= self.interpreter.shader.scratch_size.into(),
            _ => true,
        }
    }

    fn read(&self, access: &Access, (space, address): (Space, u64), value: Value) -> Pair {
        let constant =
            access.region == Region::Constant || self.interpreter.constants.map(Space::Buffer) == Some(space);
        let mut pair = narrow(Cell::ZERO);
        for (part, row) in value.rows().enumerate() {
            let (address, count) = (address.wrapping_add(4 * part as u64), bytes(value).min(4));
            pair[part] = if constant {
                let data = self
                    .interpreter
                    .shader
                    .constant_data
                    .get(address as usize..)
                    .and_then(|rest| rest.get(..count as usize));
                data.map_or(Cell::POISON, |data| {
                    Cell::new(data.iter().rfold(0, |word, &byte| word << 8 | u32::from(byte)))
                })
            } else if self.in_bounds(access, address, count) {
                if space.is_observable() {
                    let dwords = address / 4..=address.wrapping_add((count - 1).into()) / 4;
                    dwords.for_each(|dword| self.touch(value, row, Key::Memory { space, dword }));
                }
                self.run.outcome.memory.load(self.world, space, address, count)
            } else {
                Cell::POISON
            }
            .extract(0, count);
        }
        pair
    }

    fn write(&mut self, access: &Access, (space, address): (Space, u64), value: Value, pair: Pair) -> Option<()> {
        self.in_bounds(access, address, bytes(value)).then_some(())?;
        for (part, cell) in (0..value.rows().count() as u64).zip(pair) {
            self.run.outcome.memory.store(self.world, space, address.wrapping_add(4 * part), bytes(value).min(4), cell);
        }
        Some(())
    }

    pub(super) fn load(&mut self, wave: &mut Wave, access: &Access, step: &Step, event: &mut Event) {
        let private = access.region.is_private();
        let mut earlier = None;
        for lane in lanes(wave.active) {
            if let Some(earlier) = earlier.filter(|&earlier| !private && unchanged(wave, &step.args, earlier, lane)) {
                step.results.iter().for_each(|&result| wave.set(result, lane, wave.get(result, earlier)));
                continue;
            }
            let place = self.locate(wave, access, &step.args, lane);
            for (index, &result) in (0..).zip(&step.results) {
                let at = |(space, address): (Space, u64)| (space, address.wrapping_add(index * stride(access, result)));
                wave.set(result, lane, place.map_or([Cell::POISON; 2], |place| self.read(access, at(place), result)));
            }
            self.run.work += 2 * step.results.len() as u64;
            earlier = Some(lane);
        }
        event.truth = wave.those(|lane| !alu::is_poison(wave.get(step.results[0], lane)));
        if 2 * event.truth.count_ones() < wave.active.count_ones() {
            self.run.spoiled.get_or_insert(event.step);
        }
    }

    pub(super) fn store(&mut self, wave: &mut Wave, access: &Access, step: &Step, event: &mut Event) -> Option<()> {
        let private = access.region.is_private();
        event.truth = if private { wave.active } else { wave.active & wave.live };
        for lane in lanes(event.truth) {
            let (space, start) = self.locate(wave, access, &step.args, lane)?;
            for (index, &value) in (0..).zip(&step.args[access.operands()..]) {
                let (place, mut pair) =
                    ((space, start.wrapping_add(index * stride(access, value))), wave.get(value, lane));
                if space.is_observable() && self.races(place, value, pair[0], (wave.first + lane as u32, wave.barriers))
                {
                    (pair, event.truth) = ([Cell::POISON; 2], 0);
                }
                self.write(access, place, value, pair)?;
                self.run.work += 3;
            }
            // Hardware stores whole texels. Mesa drops the components that the format lacks, so those are left open.
            if let (Region::Image(_), [.., last]) = (access.region, &step.args[..]) {
                let (stride, given) = (stride(access, *last), (step.args.len() - access.operands()) as u64);
                for index in given..16 / stride {
                    self.write(access, (space, start + index * stride), *last, [Cell::POISON; 2])?;
                }
            }
        }
        Some(())
    }

    /// Whether another invocation has stored something else here since the last barrier. Either store may then win.
    fn races(&mut self, (space, address): (Space, u64), value: Value, cell: Cell, writer: (u32, u32)) -> bool {
        let (count, mut contested) = (bytes(value).min(4), false);
        for byte in (0..count).map(|byte| address.wrapping_add(byte.into())) {
            let last = self.writers.entry((space, byte / 4)).or_default()[byte as usize % 4].replace(writer);
            contested |= last.is_some_and(|last| last.0 != writer.0 && last.1 == writer.1);
        }
        contested && {
            let old = self.run.outcome.memory.load(self.world, space, address, count);
            old.is_poison() || old.bits() != cell.bits()
        }
    }

    pub(super) fn atomic(&mut self, wave: &mut Wave, access: &Access, atomic: Atomic, step: &Step) -> Option<()> {
        let result = step.results[0];
        for lane in lanes(wave.active) {
            if wave.live >> lane & 1 == 0 {
                wave.set(result, lane, [Cell::POISON; 2]);
                continue;
            }
            let place = self.locate(wave, access, &step.args, lane)?;
            let old = self.read(access, place, result);
            let [first, last] = [access.operands(), step.args.len() - 1].map(|index| wave.get(step.args[index], lane));
            let mut apply = |op, args: &[Pair]| {
                let alu = Alu { op, bits: result.bits, flags: Flags::ALL, nuw: false, nsw: false };
                self.arithmetic.apply(&alu, args, false)
            };
            let new = match atomic {
                Atomic::Apply(op) => apply(op, &[old, first]),
                Atomic::Exchange => first,
                Atomic::CompareExchange(op) => {
                    let equal = apply(op, &[old, first]);
                    apply(Op::Bcsel, &[equal, last, old])
                }
                Atomic::IncrementWrap => {
                    let args = [apply(Op::Uge, &[old, first]), alu::pair(0), apply(Op::Iadd, &[old, alu::pair(1)])];
                    apply(Op::Bcsel, &args)
                }
                Atomic::DecrementWrap => {
                    let less = apply(Op::Isub, &[old, alu::pair(1)]);
                    apply(Op::Umin, &[less, first])
                }
            };
            self.write(access, place, result, new)?;
            wave.set(result, lane, old);
        }
        Some(())
    }
}
