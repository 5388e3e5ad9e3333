//! The reference: worlds for one shader, and what its NIR does in each. Binaries are checked against it.

use std::collections::BTreeMap;

use super::compare::{Difference, Expectation, Verdict};
use super::exactness::Inexact;
use super::inputs::plan::{self, Planner};
use super::interp::code::Kind;
use super::interp::{Interpreter, Settings};
use super::machine::Machine;
use super::place::Place;
use super::{FaultKind, Options, Output, Precision, Report, World, inputs};
use crate::capture::{Family, Input};
use crate::launch::{Launch, adreno};
use crate::nir::Stage;
use crate::{Error, Result};

/// The largest workgroup that Vulkan drivers for these GPUs accept.
const MOST_INVOCATIONS: u64 = 1024;
/// The shared memory that every target has.
const ALL_SHARED_MEMORY: u32 = 32 << 10;
/// In worlds that are not shaky, at most one in this many results may be inconclusive.
const INCONCLUSIVE_ONE_IN: usize = 8;
/// Over all worlds, at least one in this many must be conclusive. A hash made of floats is shaky everywhere.
const CONCLUSIVE_ONE_IN: usize = 4;
/// With native rounding, an inexact result that is off in more than one lane in this many is off throughout a world.
const IMPRECISE_ONE_IN: usize = 8;

struct Case {
    world: World,
    /// Whether it is known to be full of discontinuities, and is kept only for the code that it reaches.
    shaky: bool,
    /// At high precision first, where a wrong formula is plainest.
    expectations: Vec<Expectation>,
}

/// What a shader's NIR does on inputs chosen to exercise it.
pub struct Reference<'a> {
    interpreter: Interpreter<'a>,
    inexact: Inexact,
    cases: Vec<Case>,
    wave_size: u32,
}

/// An interpreter for a shader, and worlds that exercise it.
pub(super) fn prepare<'a>(
    input: &'a Input,
    launch: &Launch,
    options: Options,
) -> Result<(Interpreter<'a>, Vec<inputs::Trial>)> {
    let constants = match (launch, input.gpu.family()) {
        (Launch::Amd(_), Family::Amd) => None,
        (Launch::Adreno(launch), Family::Adreno) => launch.interface.buffer("$consts"),
        _ => return Err(Error::new(format!("the launch state is not for {}", input.gpu))),
    };
    if !input.gpu.has_wave_size(plan::wave_size(launch)) {
        return Err(Error::new(format!("{} has no waves of {} lanes", input.gpu, plan::wave_size(launch))));
    }
    let invocations = input.shader.workgroup_size.iter().fold(1u64, |all, &size| all.saturating_mul(size.into()));
    if input.shader.stage == Stage::Compute && !(1..=MOST_INVOCATIONS).contains(&invocations) {
        return Err(Error::new(format!("a workgroup has from 1 to {MOST_INVOCATIONS} invocations, not {invocations}")));
    }
    let mut interpreter = Interpreter::new(input, constants, options.exact)?;
    let shares = input.shader.shared_size > 0;
    let mut found = inputs::search(&Planner::new(&interpreter, launch), options, !shares);
    // A workgroup that was specialized wider than its arrays overruns them on every input.
    if found.is_err() && shares {
        (interpreter.overruns, interpreter.shared_size) = (true, interpreter.shared_size.max(ALL_SHARED_MEMORY));
        found = inputs::search(&Planner::new(&interpreter, launch), options, true);
    }
    Ok((interpreter, found?))
}

/// The launch state, with all of shared memory if the shader overruns its own. It must still declare its own.
pub(super) fn with_room(launch: &Launch, interpreter: &Interpreter) -> Launch {
    let mut launch = launch.clone();
    let shared = match &mut launch {
        Launch::Amd(launch) => Some(&mut launch.lds_bytes),
        Launch::Adreno(adreno::Launch {
            interface: adreno::Interface { dispatch: adreno::Dispatch::Compute { local_memory, .. }, .. },
            ..
        }) => Some(local_memory),
        Launch::Adreno(_) => None,
    };
    if let Some(bytes) = shared.filter(|bytes| **bytes >= interpreter.shader.shared_size && interpreter.overruns) {
        *bytes = ALL_SHARED_MEMORY.max(*bytes);
    }
    launch
}

impl<'a> Reference<'a> {
    /// Searches for inputs. Of the launch state only the interface and the wave size matter.
    pub fn new(input: &'a Input, launch: &Launch, options: Options) -> Result<Self> {
        let (interpreter, trials) = prepare(input, launch, options)?;
        let inexact = Inexact::of(&interpreter);
        let planner = Planner::new(&interpreter, launch);
        let mut cases = Vec::new();
        for inputs::Trial { plan, world, run, shaky, .. } in trials {
            let rounds = inexact.stores || !inexact.outputs.is_empty();
            let high = rounds.then(|| planner.explore(&plan, &world, Settings::new(Precision::High, plan.steps)));
            let runs = high
                .filter(|run| run.stop.is_none())
                .map(|run| (Precision::High, run))
                .into_iter()
                .chain([(Precision::Native, run)]);
            let expectations = runs
                .map(|(precision, run)| Expectation::new(&interpreter, &world, precision, run, 2 * plan.steps))
                .collect();
            cases.push(Case { world, shaky, expectations });
        }
        Ok(Reference { interpreter, inexact, cases, wave_size: plan::wave_size(launch) })
    }

    /// Runs a binary in every world. The error says what differed or faulted first.
    pub fn check(&self, binary: &[u8], launch: &Launch) -> Result<Report> {
        let machine = self.decode(binary, launch)?;
        machine.check_errata().map_err(|fault| Error::new(fault.message))?;
        self.run(&machine).map(|(report, _)| report)
    }

    /// As [`Reference::check`], but without the errata that Mesa's own code may meet. Also says which instructions ran.
    pub(super) fn check_and_cover(&self, binary: &[u8], launch: &Launch) -> Result<(Report, Vec<bool>)> {
        self.run(&self.decode(binary, launch)?)
    }

    fn decode(&self, binary: &[u8], launch: &Launch) -> Result<Machine> {
        if plan::wave_size(launch) != self.wave_size {
            return Err(Error::new("the reference was made for another wave size"));
        }
        Machine::decode(binary, &with_room(launch, &self.interpreter)).map_err(|fault| Error::new(fault.message))
    }

    fn run(&self, machine: &Machine) -> Result<(Report, Vec<bool>)> {
        let mut tally = Tally::default();
        let mut ran = Vec::new();
        for Case { world, shaky, expectations } in &self.cases {
            let before = tally.report;
            for expectation in expectations {
                let setting = match expectation.precision {
                    Precision::High => format!("world {}, high precision", world.seed),
                    Precision::Native => format!("world {}", world.seed),
                };
                let outcome = match machine.run(world, expectation.precision) {
                    Ok(outcome) => outcome,
                    Err(fault) => {
                        let excusable = matches!(fault.kind, FaultKind::Undefined | FaultKind::Budget);
                        if !excusable || !expectation.is_fragile(&self.interpreter, world) {
                            return Err(Error::new(format!("{fault} ({setting})")));
                        }
                        tally.report.compared += expectation.places.len();
                        tally.doubt(expectation.places.len(), || format!("{fault} ({setting})"));
                        continue;
                    }
                };
                ran.resize(outcome.ran.len(), false);
                ran.iter_mut().zip(&outcome.ran).for_each(|(ever, now)| *ever |= now);
                let (compared, differences) = expectation.compare(&self.interpreter, world, &self.inexact, &outcome);
                // Only where high precision has vouched for the formula can a loss of precision be told from a fault.
                let vouched = expectation.precision == Precision::Native && expectations.len() > 1;
                tally.add(compared, &differences, vouched, expectation, &|difference, count| {
                    self.mismatch(difference, count, compared, &setting)
                })?;
            }
            if !shaky {
                tally.steady.0 += tally.report.compared - before.compared;
                tally.steady.1 += tally.report.inconclusive - before.inconclusive;
            }
        }
        let mut report = tally.finish()?;
        (report.worlds, report.instructions) = (self.cases.len(), ran.len());
        report.instructions_run = ran.iter().filter(|&&ran| ran).count();
        Ok((report, ran))
    }

    fn mismatch(&self, difference: &Difference, count: usize, compared: usize, setting: &str) -> Error {
        let Difference { place, part, expected, got, tolerance, .. } = difference;
        let within = if *tolerance > 0.0 { format!(" within {tolerance:.1e}") } else { String::new() };
        let found = match (place, got) {
            (Place::Killed(_), Some(_)) => "the binary discards it and the NIR does not".to_owned(),
            (Place::Killed(_), None) => "the NIR discards it and the binary does not".to_owned(),
            _ => format!("expected {}{within}, got {}", part.show(*expected), part.show(*got)),
        };
        let error = Error::new(format!("{place} is wrong: {found} ({setting}; {count} of {compared} results differ)"));
        let writes = |kind: &Kind| matches!((kind, place), (Kind::Output(outputs), Place::Output(output, _)) if outputs.contains(output));
        match self.interpreter.code.steps.iter().find(|step| writes(&step.kind)) {
            Some(step) => error.on_line(step.line),
            None => error,
        }
    }
}

/// The verdicts so far.
#[derive(Default)]
struct Tally {
    report: Report,
    /// The results that were compared in worlds that are not shaky, and those of them that were inconclusive.
    steady: (usize, usize),
    first_doubt: Option<String>,
    /// For each inexact output, or for memory: in how many worlds it appeared, and in how many it was imprecise.
    imprecise: BTreeMap<Option<Output>, (usize, usize, Option<Error>)>,
}

impl Tally {
    fn doubt(&mut self, count: usize, describe: impl Fn() -> String) {
        self.report.inconclusive += count;
        log::trace!("inconclusive: {}", describe());
        self.first_doubt.get_or_insert_with(describe);
    }

    fn add(
        &mut self,
        compared: usize,
        differences: &[Difference],
        vouched: bool,
        expectation: &Expectation,
        mismatch: &dyn Fn(&Difference, usize) -> Error,
    ) -> Result<()> {
        let group = |place: &Place| if let Place::Output(output, _) = place { Some(output.clone()) } else { None };
        let wrong: Vec<_> = differences.iter().filter(|difference| difference.verdict == Verdict::Wrong).collect();
        let finite = |it: &Difference| it.got.and_then(|got| it.part.value(got)).is_some_and(f64::is_finite);
        if let Some(first) = wrong.iter().find(|it| !(vouched && it.inexact && finite(it))) {
            return Err(mismatch(first, wrong.len()));
        }
        self.report.compared += compared;
        for difference in differences {
            match difference.verdict {
                Verdict::Rounding => self.report.rounded += 1,
                Verdict::Open => self.report.open += 1,
                _ => self.doubt(1, || {
                    format!("{} ({:?})", mismatch(difference, differences.len()).message, difference.verdict)
                }),
            }
        }
        let mut sizes: BTreeMap<Option<Output>, usize> = BTreeMap::new();
        expectation.places.iter().filter(|_| vouched).for_each(|place| *sizes.entry(group(place)).or_default() += 1);
        for (output, size) in sizes {
            let off: Vec<_> = wrong.iter().filter(|difference| group(&difference.place) == output).collect();
            let (worlds, imprecise, error) = self.imprecise.entry(output).or_default();
            *worlds += 1;
            if off.len() * IMPRECISE_ONE_IN > size {
                *imprecise += 1;
                error.get_or_insert_with(|| mismatch(off[0], wrong.len()));
            }
        }
        Ok(())
    }

    fn finish(self) -> Result<Report> {
        for (worlds, imprecise, error) in self.imprecise.into_values() {
            if let Some(mut error) = error.filter(|_| imprecise >= 2 && 2 * imprecise >= worlds) {
                error.message += "; high precision agrees, so look at rounding modes and at the width of operations";
                return Err(error);
            }
        }
        let Report { compared, inconclusive, .. } = self.report;
        if self.steady.1 * INCONCLUSIVE_ONE_IN > self.steady.0
            || (compared - inconclusive) * CONCLUSIVE_ONE_IN < compared
        {
            let first = self.first_doubt.unwrap_or_default();
            return Err(Error::new(format!(
                "too many results are inconclusive, {inconclusive} of {compared}; for one, {first}"
            )));
        }
        Ok(self.report)
    }
}
