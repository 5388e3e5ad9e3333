//! The search for worlds that exercise a shader.
//!
//! It takes a goal that no world has reached, starts from a plan that at least ran that step, and gives new recipes to
//! a few of the inputs that bear on it. Only the interpreter runs here, so the worlds owe nothing to the binary.

mod cook;
mod goals;
pub(super) mod plan;
pub(super) mod usage;

use std::rc::Rc;

use fastrand::Rng;
use plan::{Plan, Planner};

use super::interp::alu::Disturbance;
use super::interp::code::{Kind, Row};
use super::interp::{Run, Settings, Stop};
use super::{Precision, World};
use crate::{Error, Result};

/// The search's budget, in steps times lanes: about a fifth of a second.
const SEARCH_WORK: u64 = 6_000_000;
/// A large shader gets at least the work of this many runs of one wave through all of it.
const SEARCH_RUNS: u64 = 100;
/// The search ends after this many plans in a row that reach nothing new, and more while some code has not run.
const PATIENCE: u32 = 40;
/// How often a plan that does something undefined or loops too long is amended.
const REPAIRS: u32 = 3;
/// How many steps a walk toward the inputs may take.
const LONGEST_WALK: u32 = 160;
/// So many worlds are kept even if fewer reach every goal.
const FEWEST_WORLDS: usize = 3;
/// No more worlds are kept than these.
const MOST_WORLDS: usize = 32;
/// The most steps of one wave, well below what emulators allow.
const MOST_STEPS: u64 = super::STEP_BUDGET / 8;

/// A world, and how the NIR ran in it.
pub(super) struct Trial {
    pub plan: Plan,
    pub world: World,
    pub run: Run,
    goals: Vec<u8>,
}

impl Planner<'_> {
    /// Runs the NIR in a world, choosing its inputs on the way.
    pub fn explore(&self, plan: &Plan, world: &World, precision: Precision, waves: u32, trace: bool) -> Run {
        let choose = |value, row, key| self.choose(plan, value, row, key);
        let (disturbance, steps) = (Disturbance::None, plan.steps);
        self.interpreter
            .run(world, Settings { precision, disturbance, seed: 0, choose: Some(&choose), trace, waves, steps })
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
    last_stop: Option<Stop>,
}

/// Worlds in which the NIR is defined, and which together reach as many goals as the budget allows.
pub(super) fn search(planner: &Planner, seed: u64) -> Result<Vec<Trial>> {
    let code = &planner.interpreter.code;
    let (mut writers, mut readers) = (vec![Vec::new(); code.constants.len()], vec![Vec::new(); code.constants.len()]);
    for (index, step) in code.steps.iter().enumerate() {
        step.results.iter().for_each(|result| writers[result.row.index()].push(index));
        step.args.iter().for_each(|arg| readers[arg.row.index()].push(index));
    }
    let (rng, count) = (Rng::with_seed(seed), code.steps.len());
    let (reached, starts) = (vec![0; count], vec![None; count]);
    let mut search =
        Search { planner, rng, writers, readers, reached, starts, trials: Vec::new(), work: 0, last_stop: None };
    let budget = SEARCH_WORK.max(SEARCH_RUNS * 64 * count as u64);
    let mut failures = 0;
    while search.work < budget * if search.trials.is_empty() { 8 } else { 1 } {
        let missing = |&index: &usize| goals::possible(&code.steps[index]) & !search.reached[index];
        let open: Vec<usize> =
            (0..count).filter(|index| missing(index) != 0 && search.starts[*index].is_some()).collect();
        let unrun = (0..count).any(|index| missing(&index) & goals::RAN != 0);
        let enough = search.trials.len() >= FEWEST_WORLDS;
        if enough && (open.is_empty() || failures > PATIENCE * if unrun { 8 } else { 1 }) {
            break;
        }
        // Branches that have gone only one way come first.
        let branches: Vec<usize> =
            open.iter().copied().filter(|&index| matches!(code.steps[index].kind, Kind::If)).collect();
        let targets = if unrun && !branches.is_empty() && search.rng.u32(..3) != 0 { &branches } else { &open };
        let target = search.rng.choice(targets).copied().filter(|_| search.rng.u32(..if enough { 12 } else { 2 }) != 0);
        let plan = match target.and_then(|target| Some((target, search.starts[target].clone()?))) {
            Some((target, start)) => search.steer(Plan::clone(&start), target, true),
            None => Plan { seed: search.rng.u32(..).into(), steps: 2 * count as u64 + 2000, ..Plan::default() },
        };
        failures = if search.attempt(plan, target) { 0 } else { failures + 1 };
    }
    if log::log_enabled!(log::Level::Debug) {
        let missed = (0..count).filter(|&index| goals::possible(&code.steps[index]) & !search.reached[index] != 0);
        let (branches, others): (Vec<_>, Vec<_>) =
            missed.partition(|&index| matches!(code.steps[index].kind, Kind::If));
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
        _ => Ok(select(search.trials)),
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
        reached.iter_mut().zip(&trial.goals).for_each(|(all, own)| *all |= own);
        kept.push(trial);
    }
    kept
}

impl Search<'_> {
    fn run(&mut self, plan: &Plan, waves: u32) -> Trial {
        let world = self.planner.world(plan);
        let mut run = self.planner.explore(plan, &world, Precision::Native, waves, true);
        let goals = goals::reached(&self.planner.interpreter.code, &world, &run);
        run.traces.clear();
        self.work += run.work + goals.len() as u64 + 1000;
        Trial { plan: plan.clone(), world, run, goals }
    }

    fn gains(&self, trial: &Trial) -> bool {
        self.trials.len() < FEWEST_WORLDS || trial.goals.iter().zip(&self.reached).any(|(own, all)| own & !all != 0)
    }

    /// Tries a plan, and says whether it reached something new.
    fn attempt(&mut self, mut plan: Plan, target: Option<usize>) -> bool {
        for repair in 0..=REPAIRS {
            // One wave shows most of what a plan does, at a fraction of the cost.
            let waves = if self.rng.u32(..10) == 0 { u32::MAX } else { 1 };
            let mut trial = self.run(&plan, waves);
            let gains = self.gains(&trial);
            if gains && trial.run.stop.is_none() && trial.world.waves() > waves {
                trial = self.run(&plan, u32::MAX);
            }
            self.last_stop = trial.run.stop.or(self.last_stop);
            match trial.run.stop {
                None if self.gains(&trial) => {
                    let start = Rc::new(plan);
                    for (index, &goals) in trial.goals.iter().enumerate().filter(|(_, goals)| **goals != 0) {
                        if goals & !self.reached[index] != 0 || self.rng.bool() {
                            self.starts[index] = Some(start.clone());
                        }
                        self.reached[index] |= goals;
                    }
                    self.trials.push(trial);
                    return true;
                }
                None => {
                    // Drifting lets conditions that are needed together be met one at a time.
                    if let Some(target) = target.filter(|&target| trial.goals[target] != 0 && self.rng.u32(..3) == 0) {
                        self.starts[target] = Some(Rc::new(plan));
                    }
                    return false;
                }
                Some(_) if !gains => return false,
                Some(Stop::Undefined(step)) => plan = self.steer(plan, step, false),
                Some(Stop::TooLong(_)) if repair % 2 == 1 => plan.steps = MOST_STEPS.min(plan.steps * 6),
                Some(Stop::TooLong(end)) => {
                    let steps = &self.planner.interpreter.code.steps;
                    let top = if let Kind::EndLoop(top) = steps[end].kind { top } else { 0 };
                    let exits: Vec<usize> = (top..end).filter(|&index| matches!(steps[index].kind, Kind::If)).collect();
                    let exit = if self.rng.bool() { exits.first() } else { self.rng.choice(&exits) };
                    plan = self.steer(plan, exit.copied().unwrap_or(end), false);
                }
            }
        }
        false
    }

    /// Gives new recipes to some inputs that bear on a step, or with `onward` on what becomes of its result.
    fn steer(&mut self, mut plan: Plan, target: usize, onward: bool) -> Plan {
        let steps = &self.planner.interpreter.code.steps;
        for _ in 0..[1, 1, 2, 2, 3, 5, 12][self.rng.usize(..7)] {
            let mut step = target;
            for _ in 0..if onward && self.rng.u32(..3) != 0 { self.rng.u32(..8) } else { 0 } {
                let result = self.rng.choice(&steps[step].results);
                step = result
                    .and_then(|result| self.rng.choice(&self.readers[result.row.index()]))
                    .map_or(step, |&next| next);
            }
            if let Some(site) = self.upstream(step).and_then(|row| self.planner.usage.sites[row.index()]) {
                match self.rng.u32(..8) {
                    0 => plan.recipes.remove(&site),
                    _ => plan.recipes.insert(site, self.rng.u64(..)),
                };
            }
        }
        // Textures, barycentrics and the shape of the launch follow the seed alone.
        if self.rng.u32(..6) == 0 {
            plan.seed = self.rng.u32(..).into();
        }
        plan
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
            if matches!(code.steps[step].kind, Kind::Load(access) if usage::is_internal(access.region))
                && self.rng.bool()
            {
                let stores = (0..step).filter(|&index| matches!(code.steps[index].kind, Kind::Store(_)));
                step = self.rng.choice(stores.collect::<Vec<_>>()).unwrap_or(step);
            }
        }
        None
    }
}
