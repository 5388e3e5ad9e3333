//! Samples, queries and derivatives while a wave runs.

use super::access::{resource, unchanged};
use super::alu::{self, narrow};
use super::code::{Alu, Handle, Question, Role, Sampling, Step};
use super::{Event, Runner, Wave, lanes};
use crate::capture::Family;
use crate::ops::{self, Flags, Op};
use crate::verify::{Cell, Query, Resource, Sample, Shape};

/// Adreno gives a level of detail in fixed point, with this many steps to a level.
const LOD_STEPS: f64 = 256.0;

impl Runner<'_> {
    pub(super) fn sample(&mut self, wave: &mut Wave, sampling: &Sampling, step: &Step, event: &mut Event) {
        let handles = &step.args[..sampling.image.operands() + sampling.sampler.operands()];
        let mut named: Option<(usize, Option<(Resource, Resource)>)> = None;
        event.truth = 0;
        for lane in lanes(wave.active) {
            if named.is_none_or(|(earlier, _)| !unchanged(wave, handles, earlier, lane)) {
                let image = resource(wave, sampling.image, handles, lane)
                    .inspect(|&image| self.describe(image, sampling.shape));
                named = Some((
                    lane,
                    image.zip(resource(wave, sampling.sampler, &handles[sampling.image.operands()..], lane)),
                ));
            }
            let request = named.and_then(|(_, resources)| self.request(wave, sampling, step, resources?, lane));
            let mut texel =
                request.map_or([Cell::POISON; 4], |request| self.world.sample(&request, self.settings.precision));
            if sampling.query_lod && request.is_some() && self.interpreter.family == Family::Adreno {
                texel = texel.map(|lod| self.settings.precision.f32((lod.f32() * LOD_STEPS).trunc() / LOD_STEPS));
            }
            step.results.iter().zip(texel).for_each(|(&result, cell)| wave.set(result, lane, narrow(cell)));
            event.truth |= u128::from(request.is_some()) << lane;
            self.run.work += 8;
        }
    }

    /// What a lane asks of the texture unit, unless an operand is poison or a neighbour that it needs is dead.
    fn request(
        &self,
        wave: &Wave,
        sampling: &Sampling,
        step: &Step,
        names: (Resource, Resource),
        lane: usize,
    ) -> Option<Sample> {
        let Sampling { gather, query_lod, .. } = *sampling;
        let half = step.results[0].bits == 16;
        let mut sample = Sample { image: names.0, sampler: names.1, gather, query_lod, half, ..Sample::default() };
        let mut quad = [[0.0; 4]; 3];
        for (&role, &arg) in sampling.roles.iter().zip(&step.args[step.args.len() - sampling.roles.len()..]) {
            let defined = |lane| Some(wave.get(arg, lane)).filter(|&pair| !alu::is_poison(pair));
            let float = |lane| defined(lane).map(|pair| self.arithmetic.read(pair, arg.bits));
            match role {
                Role::Coord(axis) => {
                    sample.coords[axis] = float(lane)?;
                    for (neighbour, coords) in (lane & !3..).zip(&mut quad).filter(|_| axis < sampling.implicit) {
                        (sampling.whole_quad || wave.active >> neighbour & 1 == 1).then_some(())?;
                        coords[axis] = float(neighbour)?;
                    }
                }
                Role::Gradient(direction, axis) => sample.gradients[direction][axis] = float(lane)?,
                Role::Offset(axis) => sample.offset[axis] = ops::sign_extend(alu::bits(defined(lane)?), 6) as i32,
                Role::Lod => sample.lod = float(lane)?,
                Role::Bias => sample.bias = float(lane)?,
                Role::MinLod => sample.min_lod = float(lane)?,
                Role::Comparator => sample.comparator = Some(float(lane)?),
            }
        }
        if sampling.implicit > 0 {
            sample.gradients = Sample::gradients_of(quad);
        }
        Some(sample)
    }

    pub(super) fn query(&mut self, wave: &mut Wave, handle: Handle, shape: Shape, question: Question, step: &Step) {
        for lane in lanes(wave.active) {
            let image = resource(wave, handle, &step.args, lane).inspect(|&image| self.describe(image, shape));
            let lod = wave.get(step.args[handle.operands()], lane)[0];
            for (index, &result) in step.results.iter().enumerate() {
                let layers = shape.array && index + 1 == step.results.len();
                let query = match question {
                    Question::Size => Query::Size { axis: if layers { 3 } else { index as u32 }, lod: lod.bits() },
                    Question::Levels => Query::Levels,
                    Question::Samples => Query::Samples,
                };
                let answer = image.map_or(Cell::POISON, |image| Cell::new(self.world.query(image, query)));
                wave.set(result, lane, narrow(answer.poisoned_if(lod.is_poison())));
            }
        }
    }

    pub(super) fn derivative(&mut self, wave: &mut Wave, vertical: bool, fine: bool, flags: Flags, step: &Step) {
        let (source, across) = (step.args[0], if vertical { 2 } else { 1 });
        let subtract = Alu { op: Op::Fsub, bits: source.bits, flags, nuw: false, nsw: false };
        for lane in lanes(wave.active) {
            let from = lane & if fine { !across } else { !3 };
            let ends = [from + across, from].map(|end| match wave.active >> end & 1 {
                1 => wave.get(source, end),
                _ => [Cell::POISON; 2],
            });
            wave.set(step.results[0], lane, self.arithmetic.apply(&subtract, &ends, false));
        }
    }
}
