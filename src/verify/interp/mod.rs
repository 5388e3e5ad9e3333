//! The NIR interpreter: whole waves under a mask of active lanes, taking turns from barrier to barrier.
//!
//! It defines what a shader means. Where NIR does not (an `undefined`, a derivative from a dead lane, a load out of
//! bounds) it yields poison, and where poison would decide a branch or a store it gives up on the world.

mod access;
mod addressing;
pub(super) mod alu;
mod bearing;
pub(super) mod code;
mod distance;
mod flatten;
mod intrinsics;
mod lanes;
mod sampling;

use alu::{Arithmetic, Disturbance, Pair, narrow};
use code::{Code, Kind, Row, Step, Value};

use super::world::{Key, Sparse};
use super::{Cell, Message, Outcome, Precision, Resource, Space, World};
use crate::Result;
use crate::capture::{Family, Input};
use crate::nir::Shader;

/// A shader, ready to run.
pub(super) struct Interpreter<'a> {
    pub shader: &'a Shader,
    pub code: Code,
    /// For each row, the last step that writes it.
    makers: Vec<Option<usize>>,
    /// For each row, whether constants alone decide it.
    foldable: Vec<bool>,
    family: Family,
    pub shared_size: u32,
    /// Whether that is more than the shader declares.
    pub overruns: bool,
    /// The buffer that holds the constant data, on Adreno.
    constants: Option<Resource>,
    exact: bool,
    /// Rows of finished waves. Constants and poison are still in place in them, which saves filling them again.
    spare: std::cell::RefCell<Vec<Vec<Cell>>>,
}

/// How to run.
#[derive(Clone, Copy)]
pub(super) struct Settings<'a> {
    pub precision: Precision,
    pub disturbance: Disturbance,
    /// Seeds the disturbance.
    pub seed: u64,
    /// Chooses the inputs that the world has not got yet, given the value that they are read into.
    pub choose: Option<&'a dyn Fn(Value, Row, Key) -> u32>,
    /// Whether to keep a trace.
    pub trace: bool,
    /// A step that computes or tests a condition, and the outcome whose distance is to be measured.
    pub probe: Option<(usize, bool)>,
    /// How many of the world's waves to run.
    pub waves: u32,
    /// The most steps of one wave.
    pub steps: u64,
}

impl Settings<'_> {
    /// All waves, undisturbed and untraced, in a world that stays as it is.
    pub fn new(precision: Precision, steps: u64) -> Self {
        let disturbance = Disturbance::None;
        Settings { precision, disturbance, seed: 0, choose: None, trace: false, probe: None, waves: u32::MAX, steps }
    }
}

/// Why a run was abandoned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stop {
    /// The step at this index did something undefined.
    Undefined(usize),
    /// A wave ran too long. Of the loops that it was in, the one that ends at this index had gone round most.
    TooLong(usize),
}

/// One execution of a step.
#[derive(Clone, Copy, Debug)]
pub(super) struct Event {
    pub step: usize,
    pub active: u128,
    /// For each of the first operands, the lanes in which it bears on the result.
    pub bearing: [u128; 3],
    /// The lanes in which the result is true, or in which an output or a store is sound enough to compare.
    pub truth: u128,
    /// The lanes in which an operand that is not a constant has its top bit set.
    pub negative: u128,
}

/// A finished run.
#[derive(Default)]
pub(super) struct Run {
    pub outcome: Outcome,
    pub stop: Option<Stop>,
    /// For each invocation, a hash of all that its floats decided.
    pub decisions: Vec<u64>,
    /// For each wave, what it did.
    pub traces: Vec<Vec<Event>>,
    /// Steps times lanes.
    pub work: u64,
    /// The most steps that a wave took.
    pub steps: u64,
    /// The first load that gave poison in most of its lanes.
    pub spoiled: Option<usize>,
    /// The least distance at the probe, if it was reached.
    pub distance: Option<f64>,
}

enum Frame {
    /// The lanes that wait for the other side.
    If(u128),
    /// Once a loop has come round, `trips` has how often, and the index of its end.
    Loop { broken: u128, continued: u128, trips: (u32, usize) },
}

struct Wave {
    /// The invocation in lane 0.
    first: u32,
    size: usize,
    /// How many lanes were launched.
    launched: usize,
    cells: Vec<Cell>,
    /// For each row, lanes that are known to hold the same cell.
    alike: Vec<u128>,
    next: usize,
    steps: u64,
    active: u128,
    /// The lanes that are not helpers and have not been discarded.
    live: u128,
    frames: Vec<Frame>,
    /// Runs of the const file: first slot, count, and the memory that they stand for.
    consts: Vec<(u32, u32, Option<Location>)>,
    barriers: u32,
    trace: Vec<Event>,
}

/// An address in some memory.
type Location = (Space, u64);

struct Runner<'a> {
    interpreter: &'a Interpreter<'a>,
    world: &'a World,
    settings: Settings<'a>,
    arithmetic: Arithmetic,
    /// Who last stored to each byte of a dword, and after how many barriers.
    writers: Sparse<Location, [Option<(u32, u32)>; 4]>,
    run: Run,
}

/// The lanes of a mask, in ascending order.
pub(super) fn lanes(mask: u128) -> impl Iterator<Item = usize> {
    let (mut low, mut high) = (mask as u64, (mask >> 64) as u64);
    std::iter::from_fn(move || {
        let (word, base) = if low != 0 { (&mut low, 0) } else { (&mut high, 64) };
        let lane = (*word != 0).then(|| base + word.trailing_zeros() as usize);
        *word &= word.wrapping_sub(1);
        lane
    })
}

/// Every lane of each quad that has a lane in the mask.
pub(super) fn whole_quads(mask: u128) -> u128 {
    ((mask | mask >> 1 | mask >> 2 | mask >> 3) & (u128::MAX / 15)) * 15
}

impl Wave {
    #[inline(always)]
    fn get(&self, value: Value, lane: usize) -> Pair {
        let at = value.row.index() * self.size + lane;
        [self.cells[at], if value.bits == 64 { self.cells[at + self.size] } else { Cell::ZERO }]
    }

    #[inline(always)]
    fn set(&mut self, value: Value, lane: usize, pair: Pair) {
        let at = value.row.index() * self.size + lane;
        self.cells[at] = pair[0];
        if value.bits == 64 {
            self.cells[at + self.size] = pair[1];
        }
    }

    /// The active lanes in which something holds.
    fn those(&self, test: impl Fn(usize) -> bool) -> u128 {
        lanes(self.active).filter(|&lane| test(lane)).fold(0, |mask, lane| mask | 1 << lane)
    }

    /// The active lanes in which a condition holds, unless it is poison in one.
    fn condition(&self, value: Value) -> Option<u128> {
        let poisoned = lanes(self.active).any(|lane| self.get(value, lane)[0].is_poison());
        (!poisoned).then(|| self.those(|lane| self.get(value, lane)[0].bits() != 0))
    }
}

impl<'a> Interpreter<'a> {
    /// Prepares a shader. `constants` is the index of the UBO that holds its constant data, if one does.
    pub fn new(input: &'a Input, constants: Option<u32>, exact: bool) -> Result<Self> {
        let code = flatten::flatten(input)?;
        let mut foldable: Vec<bool> = code.constants.iter().map(Option::is_some).collect();
        let mut makers = vec![None; code.constants.len()];
        for (index, step) in code.steps.iter().enumerate() {
            step.results.iter().for_each(|result| makers[result.row.index()] = Some(index));
            if matches!(step.kind, Kind::Alu(_)) {
                foldable[step.results[0].row.index()] = step.args.iter().all(|arg| foldable[arg.row.index()]);
            }
        }
        Ok(Interpreter {
            shader: &input.shader,
            code,
            makers,
            foldable,
            family: input.gpu.family(),
            shared_size: input.lds_size.unwrap_or(0).max(input.shader.shared_size),
            overruns: false,
            constants: constants.map(Resource::ubo),
            exact,
            spare: Default::default(),
        })
    }

    /// The first step that puts out or stores anything but `undefined`.
    pub fn first_result(&self) -> Option<&Step> {
        let defined = |arg: &Value| self.makers[arg.row.index()].is_some() || self.code.constant(*arg).is_some();
        self.code.steps.iter().find(|step| match step.kind {
            Kind::Output(_) => step.args.iter().any(defined),
            Kind::Store(access) => !access.region.is_internal() && step.args[access.operands()..].iter().any(defined),
            _ => false,
        })
    }

    /// Whether every operation counts as exact.
    pub fn is_exact(&self) -> bool {
        self.exact
    }

    pub fn run(&self, world: &World, settings: Settings) -> Run {
        let arithmetic = Arithmetic {
            precision: settings.precision,
            mode: self.shader.float_mode,
            family: self.family,
            exact: self.exact,
            disturbance: settings.disturbance,
            rng: fastrand::Rng::with_seed(settings.seed),
        };
        let mut run = Run { decisions: vec![0; world.invocations as usize], ..Run::default() };
        run.outcome.ran = vec![false; self.code.steps.len()];
        let mut runner = Runner { interpreter: self, world, settings, arithmetic, writers: Sparse::default(), run };
        let mut waves: Vec<Option<Wave>> = (0..world.waves().min(settings.waves)).map(|_| None).collect();
        let mut waiting: Vec<usize> = (0..waves.len()).collect();
        runner.run.traces.resize(waves.len(), Vec::new());
        while !waiting.is_empty() {
            waiting.retain(|&index| {
                let mut wave = waves[index].take().unwrap_or_else(|| self.wave(world, index as u32));
                if runner.run.stop.is_none() {
                    runner.run.stop = runner.resume(&mut wave).err();
                }
                if runner.run.stop.is_none() && wave.next < self.code.steps.len() {
                    waves[index] = Some(wave);
                    return true;
                }
                runner.run.traces[index] = wave.trace;
                runner.run.steps = runner.run.steps.max(wave.steps);
                self.spare.borrow_mut().push(wave.cells);
                false
            });
        }
        runner.run
    }

    fn wave(&self, world: &World, index: u32) -> Wave {
        let size = world.wave_size as usize;
        let spare = self.spare.borrow_mut().pop().filter(|cells| cells.len() == size * self.code.constants.len());
        let row = |constant: &Option<u32>| std::iter::repeat_n(constant.map_or(Cell::POISON, Cell::new), size);
        Wave {
            first: index * world.wave_size,
            size,
            launched: world.launched(index).count_ones() as usize,
            cells: spare.unwrap_or_else(|| self.code.constants.iter().flat_map(row).collect()),
            alike: self.code.constants.iter().map(|constant| if constant.is_some() { u128::MAX } else { 0 }).collect(),
            next: 0,
            steps: 0,
            active: world.launched(index),
            live: world.live(index),
            frames: Vec::new(),
            consts: Vec::new(),
            barriers: 0,
            trace: Vec::new(),
        }
    }
}

impl Runner<'_> {
    /// Runs a wave up to its next workgroup barrier, or to its end.
    fn resume(&mut self, wave: &mut Wave) -> Result<(), Stop> {
        while let Some(step) = self.interpreter.code.steps.get(wave.next) {
            let (index, active) = (wave.next, wave.active);
            wave.next += 1;
            if self.control(wave, step, index)? || active == 0 {
                continue;
            }
            wave.steps += 1;

            self.run.outcome.ran[index] = true;
            let mut event = Event { step: index, active, bearing: [u128::MAX; 3], truth: active, negative: 0 };
            self.execute_all(wave, step, &mut event).ok_or(Stop::Undefined(index))?;
            if self.settings.trace {
                wave.trace.push(event);
            }
            if let Some((_, wanted)) = self.settings.probe.filter(|probe| probe.0 == index) {
                let condition = step.results.first().copied().unwrap_or(step.args[0]);
                let distances = lanes(active).map(|lane| self.distance(wave, condition, wanted, lane, 0));
                self.run.distance = distances.chain(self.run.distance).reduce(f64::min);
            }
            if matches!(step.kind, Kind::Barrier { workgroup: true }) {
                break;
            }
        }
        Ok(())
    }

    /// Takes the steps that matter even with no lane active, and says whether that was all.
    fn control(&mut self, wave: &mut Wave, step: &Step, index: usize) -> Result<bool, Stop> {
        match (&step.kind, wave.frames.last_mut()) {
            (Kind::If, _) if wave.active == 0 => wave.frames.push(Frame::If(0)),
            (Kind::Else, Some(Frame::If(waiting))) => std::mem::swap(waiting, &mut wave.active),
            (Kind::EndIf, Some(Frame::If(waiting))) => {
                wave.active |= *waiting;
                wave.frames.pop();
            }
            (Kind::Loop, _) => wave.frames.push(Frame::Loop { broken: 0, continued: 0, trips: (0, 0) }),
            (&Kind::EndLoop(top), Some(Frame::Loop { broken, continued, trips })) => {
                *trips = (trips.0 + 1, index);
                wave.active |= std::mem::take(continued);
                wave.steps += 1;
                if wave.active == 0 {
                    wave.active = *broken;
                    wave.frames.pop();
                } else if wave.steps > self.settings.steps {
                    let trips = |frame: &Frame| if let Frame::Loop { trips, .. } = frame { Some(*trips) } else { None };
                    return Err(Stop::TooLong(
                        wave.frames.iter().filter_map(trips).max().map_or(index, |(_, end)| end),
                    ));
                } else {
                    wave.next = top;
                }
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Takes a step in one lane for all, where they would all do the same.
    fn execute_all(&mut self, wave: &mut Wave, step: &Step, event: &mut Event) -> Option<()> {
        let (active, first) = (wave.active, wave.active.trailing_zeros() as usize);
        let shares = match &step.kind {
            Kind::Alu(operation) => match self.settings.disturbance {
                Disturbance::None => !alu::decides(operation.op),
                _ => !operation.op.is_float(),
            },
            Kind::Load(access) | Kind::Store(access) => !access.region.is_private() && active & !wave.live == 0,
            Kind::Copy | Kind::Query { .. } => true,
            _ => false,
        } && step.args.iter().all(|arg| active & !wave.alike[arg.row.index()] == 0);
        wave.active = if shares { 1 << first } else { active };
        self.run.work += u64::from(wave.active.count_ones()) + 6;
        self.execute(wave, step, event)?;
        if shares {
            wave.active = active;
            for mask in event.bearing.iter_mut().chain([&mut event.truth, &mut event.negative]) {
                *mask = if *mask >> first & 1 == 1 { active } else { 0 };
            }
        }
        for row in step.results.iter().flat_map(|result| result.rows()) {
            let cells = &mut wave.cells[row.index() * wave.size..][..wave.size];
            let cell = cells[first];
            if shares {
                lanes(active).for_each(|lane| cells[lane] = cell);
            }
            wave.alike[row.index()] = match step.kind {
                Kind::Broadcast => u128::MAX,
                _ if shares || lanes(active).all(|lane| cells[lane] == cell) => active,
                _ => 0,
            };
        }
        // Both halves of 64 bits must be alike.
        for result in step.results.iter().filter(|result| result.bits == 64) {
            wave.alike[result.row.index()] &= wave.alike[result.row.index() + 1];
        }
        Some(())
    }

    /// Takes a step for the active lanes. `None` if what it does is undefined.
    fn execute(&mut self, wave: &mut Wave, step: &Step, event: &mut Event) -> Option<()> {
        let (args, results) = (&step.args[..], &step.results[..]);
        match &step.kind {
            Kind::Alu(alu) => self.calculate(wave, alu, step, event),
            Kind::Copy => {
                let mut values = Vec::with_capacity(args.len());
                for lane in lanes(wave.active) {
                    values.extend(args.iter().map(|&arg| wave.get(arg, lane)));
                    results.iter().zip(values.drain(..)).for_each(|(&result, value)| wave.set(result, lane, value));
                }
            }
            Kind::Broadcast => {
                let value = wave.get(args[0], wave.active.trailing_zeros() as usize);
                (0..wave.size).for_each(|lane| wave.set(results[0], lane, value));
            }
            Kind::If => {
                event.truth = wave.condition(args[0])?;
                wave.frames.push(Frame::If(wave.active & !event.truth));
                wave.active = event.truth;
            }
            Kind::Break | Kind::Continue | Kind::Halt => {
                let leaving = std::mem::take(&mut wave.active);
                match (&step.kind, wave.frames.iter_mut().rfind(|frame| matches!(frame, Frame::Loop { .. }))) {
                    (Kind::Break, Some(Frame::Loop { broken, .. })) => *broken |= leaving,
                    (Kind::Continue, Some(Frame::Loop { continued, .. })) => *continued |= leaving,
                    _ => {}
                }
            }
            Kind::Barrier { .. } => wave.barriers += 1,
            Kind::Discard { demote } => {
                let discarded = wave.condition(args[0])?;
                self.run.outcome.killed.extend(lanes(discarded).map(|lane| wave.first + lane as u32));
                event.truth = discarded;
                wave.live &= !discarded;
                wave.active &= if *demote { whole_quads(wave.live) } else { !discarded };
            }
            Kind::IsHelper => {
                for lane in lanes(wave.active) {
                    wave.set(results[0], lane, narrow(Cell::new((wave.live >> lane & 1 == 0).into())));
                }
            }
            Kind::Output(outputs) => {
                for (output, &arg) in outputs.iter().zip(args) {
                    let values = lanes(wave.active).map(|lane| (wave.first + lane as u32, wave.get(arg, lane)[0]));
                    self.run.outcome.write(output.clone(), values);
                }
                event.truth =
                    wave.live & wave.those(|lane| args.iter().any(|&arg| wave.get(arg, lane)[0].poison() != 0xf));
            }
            &Kind::Message(id) => {
                let payload = wave.get(args[0], wave.active.trailing_zeros() as usize)[0];
                let payload = (!payload.is_poison()).then_some(payload.bits())?;
                self.run.outcome.messages.push(Message { wave: wave.first / self.world.wave_size, id, payload });
            }
            Kind::Argument { .. }
            | Kind::System(_)
            | Kind::SamplePosition
            | Kind::Attribute { .. }
            | Kind::Varying { .. } => self.input(wave, step),
            Kind::Load(access) => self.load(wave, access, step, event),
            Kind::Store(access) => self.store(wave, access, step, event)?,
            Kind::Atomic(access, atomic) => self.atomic(wave, access, *atomic, step)?,
            Kind::MapConsts { access, base, count } => {
                let place = self.locate(wave, access, args, wave.active.trailing_zeros() as usize);
                wave.consts.push((*base, *count, place));
            }
            Kind::Sample(sampling) => self.sample(wave, sampling, step, event),
            Kind::Query { handle, shape, query } => self.query(wave, *handle, *shape, *query, step),
            Kind::Derivative { vertical, fine, flags } => self.derivative(wave, *vertical, *fine, *flags, step),
            Kind::Lanes(operation) => self.across(wave, *operation, step),
            Kind::Else | Kind::EndIf | Kind::Loop | Kind::EndLoop(_) => {}
        }
        Some(())
    }
}
