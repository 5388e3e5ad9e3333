//! The search for worlds that exercise a shader.
//!
//! It takes a goal that no world has reached, starts from a plan that at least ran that step, and gives new recipes to
//! a few of the inputs that bear on it. Only the interpreter runs here, so the worlds owe nothing to the binary.

mod cook;
mod goals;
pub(super) mod plan;
pub(super) mod usage;

use std::collections::BTreeSet;
use std::rc::Rc;

use fastrand::Rng;
use plan::{Plan, Planner};

use super::interp::alu::Disturbance;
use super::interp::code::{Kind, Row};
use super::interp::{Run, Settings, Stop};
use super::place::Place;
use super::{Options, Precision, World, compare};
use crate::{Error, Result};

/// The search's budget, in steps times lanes: about a tenth of a second.
const SEARCH_WORK: u64 = 4_000_000;
/// A large shader gets at least the work of this many runs of one wave through all of it.
const SEARCH_RUNS: u64 = 80;
/// The search ends after this many tries in a row that reach nothing new.
const PATIENCE: u64 = 30;
/// Budget and patience are this many times as large while some code has not run, or much has not been seen.
const UNRUN_EFFORT: u64 = 3;
/// They are this many times as large while there is nothing to compare, since to give up is to fail the shader.
const LAST_EFFORT: u64 = 40;
/// Much is more than one step in this many.
const UNSEEN_ONE_IN: usize = 25;
/// How many plans one try at a branch may take.
const CLIMB: u32 = 12;
/// The disturbances that tell whether a world is shaky.
const SHAKES: [Disturbance; 3] = [Disturbance::Rounding(16.0), Disturbance::Snap, Disturbance::Rounding(16.0)];
/// It is if they move more than one result in this many far.
const SHAKY_ONE_IN: usize = 16;

/// How often a plan that does something undefined or loops too long is amended.
const REPAIRS: u32 = 5;
/// How many steps a walk toward the inputs may take.
const LONGEST_WALK: u32 = 160;
/// So many worlds are kept even if fewer reach every goal.
const FEWEST_WORLDS: usize = 3;
/// No more worlds are kept than these.
const MOST_WORLDS: usize = 32;
/// Past this much work in all, a world is kept only if it runs more of the code.
const KEPT_WORK: u64 = 6_000_000;
/// The most steps of one wave, well below what emulators allow.
const MOST_STEPS: u64 = super::STEP_BUDGET / 8;

/// A world, and how the NIR ran in it.
pub(super) struct Trial {
    pub plan: Plan,
    pub world: World,
    pub run: Run,
    /// Whether slight rounding noise makes many of its results jump.
    pub shaky: bool,
    goals: Vec<u8>,
}

impl Trial {
    fn has_result(&self) -> bool {
        let defined = |place: &Place| place.read(&self.run.outcome).is_some_and(|cell| cell.poison() != 0xf);
        Place::all(&self.run.outcome, &self.world)
            .iter()
            .any(|place| !matches!(place, Place::Killed(_)) && defined(place))
    }
}

impl Planner<'_> {
    /// Runs the NIR in a world, choosing its inputs on the way.
    pub fn explore(&self, plan: &Plan, world: &World, settings: Settings) -> Run {
        self.interpreter
            .run(world, Settings { choose: Some(&|value, row, key| self.choose(plan, value, row, key)), ..settings })
    }
}

struct Search<'a> {
    planner: &'a Planner<'a>,
    rng: Rng,
    /// For each row, the steps that write it and those that read it.
    writers: Vec<Vec<usize>>,
    readers: Vec<Vec<usize>>,
    reached: Vec<u8>,
    /// For each step, a plan that runs it.
    starts: Vec<Option<Rc<Plan>>>,
    trials: Vec<Trial>,
    work: u64,
    limit: u64,
    /// Whether a world is known in which something can be compared, or none can exist.
    has_result: bool,
    last_stop: Option<Stop>,
}

/// Worlds in which the NIR is defined, and which together reach as many goals as the budget allows.
///
/// With `persist` it goes on for long before it concludes that there are none.
pub(super) fn search(planner: &Planner, options: Options, persist: bool) -> Result<Vec<Trial>> {
    let code = &planner.interpreter.code;
    let (mut writers, mut readers) = (vec![Vec::new(); code.constants.len()], vec![Vec::new(); code.constants.len()]);
    for (index, step) in code.steps.iter().enumerate() {
        step.results.iter().for_each(|result| writers[result.row.index()].push(index));
        step.args.iter().for_each(|arg| readers[arg.row.index()].push(index));
    }
    let (rng, count) = (Rng::with_seed(options.seed), code.steps.len());
    let (reached, starts) = (vec![0; count], vec![None; count]);
    let mut search = Search {
        planner,
        rng,
        writers,
        readers,
        reached,
        starts,
        trials: Vec::new(),
        work: 0,
        limit: 0,
        has_result: false,
        last_stop: None,
    };
    search.pursue(persist, options.brief);
    if log::log_enabled!(log::Level::Debug) {
        let missed = (0..count).filter(|&index| goals::possible(&code.steps[index]) & !search.reached[index] != 0);
        let (branches, others): (Vec<_>, Vec<_>) = missed.partition(|&index| goals::is_branch(&code.steps[index]));
        let lines: Vec<_> =
            branches.iter().filter(|&&index| search.reached[index] != 0).map(|&index| code.steps[index].line).collect();
        let stop = search
            .last_stop
            .map(|stop @ (Stop::Undefined(index) | Stop::TooLong(index))| (stop, code.steps[index].line));
        log::debug!(
            "{} of {count} steps unseen after {} work; one-way branches on lines {lines:?}; last stop {stop:?}",
            others.len(),
            search.work
        );
    }
    match (search.trials.is_empty(), search.last_stop) {
        (true, Some(Stop::Undefined(step))) => {
            Err(Error::at(code.steps[step].line, "cannot verify: this is undefined on every input that was tried"))
        }
        (true, Some(Stop::TooLong(step))) => Err(Error::at(
            code.steps[step].line,
            "cannot verify: this loop runs too long on every input that was tried",
        )),
        _ => match planner.interpreter.first_result() {
            Some(step) if !search.has_result => {
                Err(Error::at(step.line, "cannot verify: no input was found on which the shader has a defined result"))
            }
            _ => Ok(select(search.trials)),
        },
    }
}

/// The fewest trials that reach all that these do, best first.
fn select(mut trials: Vec<Trial>) -> Vec<Trial> {
    let mut kept: Vec<Trial> = Vec::new();
    let mut reached = vec![0u8; trials.first().map_or(0, |trial| trial.goals.len())];
    while kept.len() < MOST_WORLDS {
        let gain =
            |trial: &Trial| trial.goals.iter().zip(&reached).map(|(own, all)| (own & !all).count_ones()).sum::<u32>();
        let best = trials.iter().map(gain).enumerate().max_by_key(|&(index, gain)| (gain, index));
        let Some((index, _)) = best.filter(|&(_, gain)| gain > 0 || kept.len() < FEWEST_WORLDS) else { break };
        let trial = trials.remove(index);
        let runs_more = trial.goals.iter().zip(&reached).any(|(own, all)| own & !all & goals::RAN != 0);
        if !runs_more && kept.iter().map(|kept| kept.run.work).sum::<u64>() + trial.run.work > KEPT_WORK {
            continue;
        }
        reached.iter_mut().zip(&trial.goals).for_each(|(all, own)| *all |= own);
        kept.push(trial);
    }
    kept
}

impl Search<'_> {
    fn missing(&self, step: usize) -> u8 {
        goals::possible(&self.planner.interpreter.code.steps[step]) & !self.reached[step]
    }

    /// The steps that a wave may take, unless a loop has shown that it needs more.
    fn usual_steps(&self) -> u64 {
        2 * self.reached.len() as u64 + 2000
    }

    fn pursue(&mut self, persist: bool, brief: bool) {
        let steps = &self.planner.interpreter.code.steps;
        let budget = SEARCH_WORK.max(SEARCH_RUNS * 64 * steps.len() as u64);
        let mut failures = 0;
        loop {
            let open: Vec<usize> =
                (0..steps.len()).filter(|&step| self.missing(step) != 0 && self.starts[step].is_some()).collect();
            let unrun = (0..steps.len()).any(|step| self.missing(step) & goals::RAN != 0);
            let main: Vec<usize> =
                open.iter().copied().filter(|&step| self.missing(step) != goals::SEEN_NEGATIVE).collect();
            let unseen = main.len() * UNSEEN_ONE_IN > steps.len();
            let enough = self.trials.len() >= FEWEST_WORLDS;
            let effort = if persist && !self.has_result {
                LAST_EFFORT
            } else if unrun || unseen {
                UNRUN_EFFORT
            } else {
                1
            };
            self.limit = budget * effort;
            if self.work > self.limit
                || enough && (brief && self.has_result || open.is_empty() || failures > PATIENCE * effort)
            {
                return;
            }
            // Branches that have gone only one way come first.
            let branches: Vec<usize> = open.iter().copied().filter(|&step| goals::is_branch(&steps[step])).collect();
            let targets = if unrun && !branches.is_empty() && self.rng.u32(..3) != 0 {
                &branches
            } else if !main.is_empty() && self.rng.u32(..4) != 0 {
                &main
            } else {
                &open
            };
            let target = self.rng.choice(targets).copied().filter(|_| self.rng.u32(..if enough { 8 } else { 2 }) != 0);
            let before = self.trials.len();
            match target.and_then(|target| Some((target, self.starts[target].clone()?))) {
                Some((target, start)) => self.climb(target, start),
                None => {
                    let (seed, timid, steps) = (self.rng.u32(..).into(), self.rng.u32(..4) == 0, self.usual_steps());
                    let steepness = self.rng.usize(..plan::STEEPNESS.len());
                    self.attempt(Plan { seed, steps, timid, steepness, ..Plan::default() }, None);
                }
            }
            failures = if self.trials.len() > before { 0 } else { failures + 1 };
        }
    }

    /// Varies a plan toward a goal of one step. A condition shows whether that goes the right way.
    fn climb(&mut self, target: usize, mut start: Rc<Plan>) {
        let step = &self.planner.interpreter.code.steps[target];
        let (missing, is_branch) = (self.missing(target), goals::is_branch(step));
        let probe = (goals::is_condition(step) && missing != goals::SEEN_NEGATIVE)
            .then(|| (target, missing & goals::SEEN_FALSE == 0 || missing & goals::SEEN != 0 && self.rng.bool()));
        let mut least = f64::INFINITY;
        for _ in 0..if is_branch {
            CLIMB
        } else if probe.is_some() {
            CLIMB / 4
        } else {
            1
        } {
            let plan = self.steer(
                Plan::clone(&start),
                target,
                !is_branch && missing != goals::SEEN_NEGATIVE && (probe.is_none() || least == 0.0),
            );
            let Some((plan, run)) = self.attempt(plan, probe).filter(|_| self.work < self.limit) else { return };
            // Drifting lets conditions that are needed together be met one at a time.
            let closer = run.distance.map_or_else(|| self.rng.u32(..3) == 0, |distance| distance <= least);
            if run.stop.is_none() && run.outcome.ran[target] && closer {
                (start, least) = (Rc::new(plan), run.distance.unwrap_or(least));
                self.starts[target] = Some(start.clone());
            }
        }
    }

    fn run(&mut self, plan: &Plan, waves: u32, probe: Option<(usize, bool)>) -> Trial {
        let world = self.planner.world(plan);
        let settings = Settings { waves, probe, trace: true, ..Settings::new(Precision::Native, plan.steps) };
        let run = self.planner.explore(plan, &world, settings);
        let goals = goals::reached(&self.planner.interpreter.code, &world, &run, &BTreeSet::new());
        self.work += run.work + goals.len() as u64 + 1000;
        log::trace!(
            "world {}, {} recipes: {} of {} steps, {:?}, {probe:?} at {:?}",
            plan.seed,
            plan.recipes.len(),
            run.steps,
            plan.steps,
            run.stop,
            run.distance
        );
        Trial { plan: plan.clone(), world, run, shaky: false, goals }
    }

    fn gains(&self, trial: &Trial) -> bool {
        self.trials.len() < FEWEST_WORLDS && !trial.shaky
            || trial.goals.iter().zip(&self.reached).any(|(own, all)| own & !all != 0)
    }

    /// Takes from a world the credit for what only unsteady results have seen.
    fn shake(&mut self, trial: &mut Trial) {
        let places = Place::all(&trial.run.outcome, &trial.world);
        let (mut jumped, mut stopped) = (BTreeSet::new(), false);
        for disturbance in SHAKES {
            let settings = Settings {
                disturbance,
                seed: self.rng.u64(..),
                ..Settings::new(Precision::Native, 2 * trial.plan.steps)
            };
            let disturbed = self.planner.interpreter.run(&trial.world, settings);
            self.work += disturbed.work;
            stopped |= disturbed.stop.is_some();
            jumped.extend(compare::jumps(&places, &trial.run, &disturbed).cloned());
        }
        trial.shaky = stopped || jumped.len() * SHAKY_ONE_IN > places.len();
        let code = &self.planner.interpreter.code;
        if trial.shaky && (stopped || code.crosses_quads() || jumped.iter().any(|place| place.invocation().is_none())) {
            trial.goals.iter_mut().for_each(|goals| *goals &= goals::RAN);
        } else if !jumped.is_empty() {
            // The lanes of a quad are so alike that they would jump under other noise.
            let quads =
                jumped.iter().filter_map(Place::invocation).flat_map(|invocation| invocation & !3..=invocation | 3);
            trial.goals = goals::reached(code, &trial.world, &trial.run, &quads.collect());
        }
    }

    fn keep(&mut self, mut trial: Trial) {
        trial.run.traces.clear();
        trial.plan.steps = trial.plan.steps.min(self.usual_steps() + trial.run.steps);
        let start = Rc::new(trial.plan.clone());
        for (index, &goals) in trial.goals.iter().enumerate().filter(|(_, goals)| **goals != 0) {
            if goals & !self.reached[index] != 0 || !trial.shaky && self.rng.bool() {
                self.starts[index] = Some(start.clone());
            }
            self.reached[index] |= goals;
        }
        self.has_result = self.has_result || self.planner.interpreter.first_result().is_none() || trial.has_result();
        self.trials.push(trial);
    }

    /// Tries a plan, and keeps it if it reaches something new. Otherwise gives it back, with its run.
    fn attempt(&mut self, mut plan: Plan, probe: Option<(usize, bool)>) -> Option<(Plan, Run)> {
        for repair in 0.. {
            // One wave shows most of what a plan does, at a fraction of the cost.
            let waves = if self.rng.u32(..10) == 0 { u32::MAX } else { 1 };
            let mut trial = self.run(&plan, waves, probe);
            let promising = self.gains(&trial);
            if promising && trial.run.stop.is_none() && trial.world.waves() > waves {
                trial = self.run(&plan, u32::MAX, probe);
            }
            if promising && trial.run.stop.is_none() {
                self.shake(&mut trial);
            }
            self.last_stop = trial.run.stop.or(self.last_stop);
            match trial.run.stop {
                None if self.gains(&trial) => {
                    // The same world without its poison would show more.
                    let spoiled = trial.run.spoiled.filter(|_| repair < REPAIRS);
                    self.keep(trial);
                    let Some(step) = spoiled else { break };
                    plan = self.repair(plan, Stop::Undefined(step), false);
                }
                Some(stop) if promising && repair < REPAIRS && self.work < self.limit => {
                    // Long runs are worth their cost only for code that nothing else reaches.
                    let pioneers = self.trials.is_empty()
                        || trial.goals.iter().zip(&self.reached).any(|(own, all)| own & !all & goals::RAN != 0);
                    plan = self.repair(plan, stop, pioneers && repair % 3 == 1);
                }
                _ => return Some((plan, trial.run)),
            }
        }
        None
    }

    fn repair(&mut self, mut plan: Plan, stop: Stop, lengthen: bool) -> Plan {
        match stop {
            Stop::Undefined(_) if !plan.timid && self.rng.u32(..3) == 0 => Plan { timid: true, ..plan },
            Stop::Undefined(step) => self.steer(plan, step, false),
            Stop::TooLong(_) if lengthen => Plan { steps: MOST_STEPS.min(plan.steps * 8), ..plan },
            Stop::TooLong(_) if !plan.timid && self.rng.bool() => Plan { timid: true, ..plan },
            Stop::TooLong(end) => {
                let steps = &self.planner.interpreter.code.steps;
                let top = if let Kind::EndLoop(top) = steps[end].kind { top } else { 0 };
                let exits: Vec<usize> = (top..end).filter(|&index| matches!(steps[index].kind, Kind::If)).collect();
                let exit = if self.rng.u32(..4) != 0 { exits.first() } else { self.rng.choice(&exits) };
                self.rework(&mut plan, exit.copied().unwrap_or(end));
                plan
            }
        }
    }

    /// Gives new recipes to some inputs that bear on a step, or with `onward` on what becomes of its result.
    fn steer(&mut self, mut plan: Plan, target: usize, onward: bool) -> Plan {
        let steps = &self.planner.interpreter.code.steps;
        for _ in 0..[1, 1, 2, 2, 3, 5, 12][self.rng.usize(..7)] {
            let mut step = target;
            for _ in 0..if onward { self.rng.u32(..8) } else { 0 } {
                let result = self.rng.choice(&steps[step].results);
                step = result
                    .and_then(|result| self.rng.choice(&self.readers[result.row.index()]))
                    .map_or(step, |&next| next);
            }
            self.rework(&mut plan, step);
        }
        if self.rng.u32(..5) == 0 {
            plan.steepness = self.rng.usize(..plan::STEEPNESS.len());
        }
        // Textures, barycentrics and the shape of the launch follow the seed alone.
        if self.rng.u32(..6) == 0 {
            plan.seed = self.rng.u32(..).into();
        }
        plan
    }

    /// Gives a new recipe, or none, to one input that a step depends on.
    fn rework(&mut self, plan: &mut Plan, step: usize) {
        if let Some(site) = self.upstream(step).and_then(|row| self.planner.usage.sites[row.index()]) {
            match self.rng.u32(..8) {
                0 => plan.recipes.remove(&site),
                _ => plan.recipes.insert(site, self.rng.u64(..)),
            };
        }
    }

    /// A random input that a step depends on.
    fn upstream(&mut self, start: usize) -> Option<Row> {
        let (code, usage) = (&self.planner.interpreter.code, &self.planner.usage);
        let mut step = start;
        for _ in 0..LONGEST_WALK {
            let args: Vec<Row> = code.steps[step]
                .args
                .iter()
                .map(|arg| arg.row)
                .filter(|row| !self.writers[row.index()].is_empty())
                .collect();
            let Some(row) = self.rng.choice(args) else {
                step = start;
                continue;
            };
            step = *self.rng.choice(&self.writers[row.index()])?;
            let uses = usage.sites[row.index()].map(|site| usage.profiles[&site].uses);
            let steerable =
                !matches!(code.steps[step].kind, Kind::System(value) if value != super::System::WorkgroupId);
            if uses.is_some_and(|uses| uses != usage::POINTER) && steerable && self.rng.u32(..8) != 0 {
                return Some(row);
            }
            // What comes out of internal memory went in at some store.
            if matches!(code.steps[step].kind, Kind::Load(access) if access.region.is_internal()) && self.rng.bool() {
                let stores = (0..step).filter(|&index| matches!(code.steps[index].kind, Kind::Store(_)));
                step = self.rng.choice(stores.collect::<Vec<_>>()).unwrap_or(step);
            }
        }
        None
    }
}
