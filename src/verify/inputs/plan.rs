//! A plan: a recipe for every input site, from which a world is made.
//!
//! A site without a recipe gets tame values of its kind. A recipe is a seed that picks something bolder.

use fastrand::Rng;

use super::cook::Cook;
use super::usage::{self, Site, Usage};
use crate::Map;
use crate::launch::amd::{self, FragmentInput, HardwareStage, RegisterFile, Role};
use crate::launch::{Launch, adreno};
use crate::nir::Stage;
use crate::ops::{Op, float};
use crate::verify::interp::code::{Kind, Row, Value};
use crate::verify::interp::{Interpreter, lanes};
use crate::verify::world::{Key, hash, mix, unit};
use crate::verify::{Barycentric, Resource, Space, System, World};

/// Gentle slopes keep a quad together at branches, and steep ones spread out what is antialiased.
pub const STEEPNESS: [f64; 5] = [0.002, 0.03, 0.03, 0.8, 5.0];

#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub seed: u64,
    pub recipes: Map<Site, u64>,
    /// The most steps that a wave may take.
    pub steps: u64,
    /// Whether floats are often special values.
    pub special: bool,
    /// Whether counts are as small as they can usefully be, for the sake of nested loops and short arrays.
    pub timid: bool,
    /// An index into [`STEEPNESS`].
    pub steepness: usize,
}

/// Makes worlds for one shader.
pub struct Planner<'a> {
    pub interpreter: &'a Interpreter<'a>,
    pub usage: Usage,
    launch: &'a Launch,
}

/// The size of a wave under a launch state.
pub fn wave_size(launch: &Launch) -> u32 {
    match launch {
        Launch::Amd(launch) => launch.interface.wave_size,
        Launch::Adreno(launch) => launch.wave_size,
    }
}

impl<'a> Planner<'a> {
    pub fn new(interpreter: &'a Interpreter<'a>, launch: &'a Launch) -> Self {
        Planner { interpreter, usage: Usage::of(&interpreter.code), launch }
    }

    /// A world with its launch shape and its arguments. The rest is chosen as the interpreter reads it.
    pub fn world(&self, plan: &Plan) -> World {
        let (shader, size) = (self.interpreter.shader, wave_size(self.launch));
        let mut rng = Rng::with_seed(mix(plan.seed, 0));
        let ngg = matches!(self.launch, Launch::Amd(launch) if launch.interface.stage == HardwareStage::Ngg);
        let invocations = match shader.stage {
            Stage::Compute => shader.workgroup_size.iter().product(),
            _ if ngg => size * rng.u32(1..=2),
            _ if rng.u32(..3) == 0 => size,
            Stage::Fragment => 4 * rng.u32(6..=size.min(64) / 4),
            Stage::Vertex => rng.u32(20..=size.min(64)),
        };
        let mut world = World::new(plan.seed, size, invocations);
        world.steepness = STEEPNESS[plan.steepness];
        if shader.stage == Stage::Compute {
            world.workgroup = shader.workgroup_size;
        }
        // Whether helpers take part in operations wider than a quad is up to the back end.
        if shader.stage == Stage::Fragment && !self.interpreter.code.crosses_quads() {
            for quad in lanes(world.launched(0)).step_by(4) {
                world.helpers |= if rng.u32(..4) == 0 { rng.u128(..15) << quad } else { 0 };
            }
        }
        match self.launch {
            Launch::Amd(launch) => self.arguments(plan, &world, &launch.interface, &mut rng),
            Launch::Adreno(launch) => self.driver_values(plan, &world, &launch.interface),
        }
        world
    }

    fn driver_values(&self, plan: &Plan, world: &World, interface: &adreno::Interface) {
        let mut chosen = world.chosen.borrow_mut();
        for step in &self.interpreter.code.steps {
            if let Kind::System(value @ System::WorkgroupId) = step.kind {
                for (component, &result) in (0..).zip(&step.results) {
                    let key = Key::System { value, component };
                    chosen.insert(key, self.workgroup_id(plan, result, key));
                }
            }
        }
        // A dispatch mostly starts at workgroup 0, and sizes must agree with the launch.
        // Their places are those of `ir3_driver_params_cs` and `_fs`.
        let ([x, y, z], size) = (world.workgroup, world.wave_size);
        let base = |axis: u32| u32::from(hash(plan.seed, axis).is_multiple_of(8));
        let fixed: &[(u64, u32)] = match self.interpreter.shader.stage {
            Stage::Compute => {
                &[(4, base(0)), (5, base(1)), (6, base(2)), (7, size), (8, x), (9, y), (10, z), (11, size.ilog2())]
            }
            Stage::Fragment => &[(0, size)],
            Stage::Vertex => &[],
        };
        if let Some(space) = interface.buffer("$driver_params").map(|index| Space::Buffer(Resource::ubo(index))) {
            chosen.extend(fixed.iter().map(|&(dword, value)| (Key::Memory { space, dword }, value)));
        }
    }

    /// The first workgroup is the likeliest to be in range.
    fn workgroup_id(&self, plan: &Plan, value: Value, key: Key) -> u32 {
        let steered = self.usage.sites[value.row.index()].is_some_and(|site| plan.recipes.contains_key(&site));
        if steered {
            self.choose(plan, value, value.row, key) & 0xffff
        } else {
            u32::from(hash(plan.seed, key).is_multiple_of(4))
        }
    }

    fn arguments(&self, plan: &Plan, world: &World, interface: &amd::Interface, rng: &mut Rng) {
        let (size, waves) = (world.wave_size, world.waves());
        let [vertices, primitives] = [3, 1].map(|least| waves * size - rng.u32(..=size - least));
        let first_axis = self.first_axis(interface);
        for step in &self.interpreter.code.steps {
            let Kind::Argument { index, bound } = step.kind else { continue };
            let Some(argument) = interface.argument(index) else { continue };
            let stride = if argument.file == RegisterFile::Scalar { size as usize } else { 1 };
            for (component, &result) in (0..).zip(&step.results) {
                let is_wave_info = interface.stage == HardwareStage::Compute && self.is_wave_info(result);
                for invocation in (0..waves * size).step_by(stride) {
                    let (key, wave) = (Key::Argument { index, component, invocation }, invocation / size);
                    let share = |count: u32| count.saturating_sub(invocation).min(size);
                    // Distinct corners, since rounding decides whether a degenerate triangle is culled.
                    let [first, apart] = [0, 1].map(|which| hash(plan.seed, (invocation, which)) as u32 % vertices);
                    let vertex = |corner: u8| (first + u32::from(corner) * (1 + apart % (vertices / 3))) % vertices;
                    let uniform =
                        Key::Argument { index, component, invocation: if stride == 1 { invocation } else { 0 } };
                    let value = match argument.role {
                        Role::GroupInfo => vertices << 12 | primitives << 22,
                        Role::MergedWaveInfo => share(vertices) | share(primitives) << 8 | wave << 24 | waves << 28,
                        Role::VertexOffsets(pair) => vertex(2 * pair) | vertex(2 * pair + 1) << 16,
                        Role::VertexId => world.system(System::VertexId, 0, invocation),
                        Role::InstanceId => world.system(System::InstanceId, 0, invocation),
                        Role::PrimitiveId => world.system(System::PrimitiveId, 0, invocation),
                        Role::LocalId(axis) => world.system(System::LocalId, axis.into(), invocation),
                        Role::Fragment(input) => fragment_input(world, input, component, invocation),
                        _ if is_wave_info => waves | wave << 6 | wave << 20,
                        _ if bound == 0xffff || Some(index) == first_axis => self.workgroup_id(plan, result, uniform),
                        _ => {
                            (u64::from(self.choose(plan, result, result.row, uniform)) % (u64::from(bound) + 1)) as u32
                        }
                    };
                    world.chosen.borrow_mut().entry(key).or_insert(value);
                }
            }
        }
    }

    /// A guess at the argument that holds the workgroup's x: the last scalar one that has no bound.
    fn first_axis(&self, interface: &amd::Interface) -> Option<u32> {
        let scalar = |index| interface.argument(index).is_some_and(|argument| argument.file == RegisterFile::Scalar);
        let candidates = self.interpreter.code.steps.iter().filter_map(|step| match step.kind {
            Kind::Argument { index, bound: u32::MAX } if scalar(index) && !self.is_wave_info(step.results[0]) => {
                Some((index, step.results[0].row))
            }
            _ => None,
        });
        let is_count = |row: Row| {
            self.usage.sites[row.index()]
                .is_some_and(|site| self.usage.profiles[&site].uses & !usage::COMPARED == usage::COUNT)
        };
        let last = candidates.max_by_key(|&(index, _)| index);
        last.filter(|&(_, row)| interface.stage == HardwareStage::Compute && is_count(row)).map(|(index, _)| index)
    }

    /// Whether an argument is `tg_size`, which no capture names: Mesa takes the wave's index from it in just these ways.
    fn is_wave_info(&self, argument: Value) -> bool {
        let code = &self.interpreter.code;
        code.steps.iter().filter(|step| step.args.contains(&argument)).any(|step| {
            let rest: Vec<_> = step.args.iter().filter_map(|&arg| code.constant(arg)).collect();
            let Kind::Alu(alu) = step.kind else { return false };
            matches!((alu.op, &rest[..]), (Op::Ubfe, [20, 5] | [6, 6]) | (Op::Iand, [0xfc0 | 0x1f0_0000]))
        })
    }

    /// The dword for `key`, which is being read into a row of `value`.
    pub fn choose(&self, plan: &Plan, value: Value, row: Row, key: Key) -> u32 {
        let Some(site) = self.usage.sites[row.index()] else { return 0 };
        let (profile, recipe) = (&self.usage.profiles[&site], plan.recipes.get(&site).copied());
        let (base, term) = match key {
            Key::Plane { base, component, quad, term } => (Key::Plane { base, component, quad, term: 0 }, term),
            _ => (key, 0),
        };
        let mut noise = Rng::with_seed(hash(mix(plan.seed, recipe.unwrap_or(0)), base));
        let mut style = Rng::with_seed(recipe.unwrap_or_else(|| mix(plan.seed, site.0)));
        // Some recipes are bold in a different way at each location, which tries many things at once.
        if recipe.is_some() && style.u32(..3) == 0 {
            style = noise.fork();
        }
        let mut cook = Cook { profile, bold: recipe.is_some(), special: plan.special, timid: plan.timid, style, noise };
        let word = cook.word(value.bits, row != value.row);
        if term == 0 {
            return word;
        }
        // A varying changes across its primitive by a part of its size, or else not at all.
        let level = cook.bold && cook.style.u32(..4) == 0 || plan.special && cook.noise.bool();
        let slope = if level { 0.0 } else { unit(hash(plan.seed, key)) - 0.5 };
        let sloped = |bits: u32, width: u8| {
            float::from_f64(float::min(float::max(float::to_f64(bits.into(), width).abs(), 0.1), 1e3) * slope, width)
                as u32
        };
        if value.bits == 16 { sloped(word & 0xffff, 16) | sloped(word >> 16, 16) << 16 } else { sloped(word, 32) }
    }
}

fn fragment_input(world: &World, input: FragmentInput, component: u32, invocation: u32) -> u32 {
    let system = |value, component| world.system(value, component, invocation);
    let barycentric = |which| system(System::Barycentric(which), component);
    let pixel = |axis| f32::from_bits(system(System::FragCoord, axis)) as u32;
    match input {
        FragmentInput::PerspectiveSample => barycentric(Barycentric::PerspectiveSample),
        FragmentInput::PerspectiveCenter => barycentric(Barycentric::PerspectivePixel),
        FragmentInput::PerspectiveCentroid => barycentric(Barycentric::PerspectiveCentroid),
        FragmentInput::LinearSample => barycentric(Barycentric::LinearSample),
        FragmentInput::LinearCenter => barycentric(Barycentric::LinearPixel),
        FragmentInput::LinearCentroid => barycentric(Barycentric::LinearCentroid),
        FragmentInput::PullModel | FragmentInput::Stipple => system(System::CenterRhw, component),
        FragmentInput::X => system(System::FragCoord, 0),
        FragmentInput::Y => system(System::FragCoord, 1),
        FragmentInput::Z => system(System::FragCoord, 2),
        FragmentInput::W => system(System::FragCoord, 3),
        FragmentInput::Face => (2.0 * system(System::FrontFace, 0) as f32 - 1.0).to_bits(),
        FragmentInput::Ancillary => {
            system(System::ShadingRate, 0) << 2
                | system(System::SampleId, 0) << 8
                | system(System::PrimitiveId, 0) << 16
        }
        FragmentInput::Coverage => system(System::SampleMask, 0),
        FragmentInput::FixedPosition => pixel(0) | pixel(1) << 16,
    }
}
