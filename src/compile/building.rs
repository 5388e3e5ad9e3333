//! From extractions to machine code: several schedules and allocations of each, of which the best program wins.

use super::Compiled;
use super::best::Best;
use super::budgets::Budgets;
use super::search::{Candidate, Search};
use crate::Result;
use crate::mir::Function;
use crate::regalloc::{Allocation, allocate};
use crate::schedule::{Scheduling, schedule};

/// The shares of the registers that scheduling leaves free, in the order that they are tried.
const MARGINS: [f32; 3] = [0.0, 0.08, 0.2];
/// What is added to the rating of a last resort: more than any objective.
const LAST_RESORT: f64 = 1e12;

/// An allocated function.
struct Built<'c> {
    candidate: &'c Candidate,
    function: Function,
    rating: f64,
    /// The units of the first register file that scheduling aimed for.
    planned: u16,
    used: Allocation,
}

fn better<'c>(a: Built<'c>, b: Built<'c>) -> Built<'c> {
    if b.rating < a.rating { b } else { a }
}

impl Search<'_> {
    /// Takes extractions through the back end at the best occupancy that each allows. The best of them then tries
    /// more registers for less waiting, and is polished.
    pub fn build<'c>(&self, candidates: impl Iterator<Item = &'c Candidate>, budgets: Budgets, best: &mut Best) {
        let built = candidates.filter_map(|candidate| self.back_end(candidate, 0, budgets, best));
        let Some(mut leader) = built.reduce(better) else { return };
        let mut allowed = leader.planned;
        for &relax in budgets.relaxations {
            let Some(roomier) = self.back_end(leader.candidate, relax, budgets, best) else { break };
            let wants_more = roomier.used.units > std::mem::replace(&mut allowed, roomier.planned);
            leader = better(leader, roomier);
            if !wants_more {
                break;
            }
        }
        match self.backend.polish(&self.program.skeleton, &leader.function, budgets.polish) {
            Some(Ok(compiled)) => best.offer(self.rate(&leader.function, &compiled), compiled, leader.candidate),
            Some(Err(error)) => best.fail(error),
            None => {}
        }
    }

    /// Schedules, allocates and encodes an extraction, `relax` levels below its best occupancy. While allocation
    /// spills or misses the level that scheduling aimed for, it is left more room.
    fn back_end<'c>(
        &self,
        candidate: &'c Candidate,
        relax: usize,
        budgets: Budgets,
        best: &mut Best,
    ) -> Option<Built<'c>> {
        let (seed, mut all) = (self.seed + candidate.attempt as u64, Vec::new());
        for margin in MARGINS {
            let settings = Scheduling { tries: budgets.schedules, moves: budgets.shifts, relax, margin, seed };
            match self.finish(candidate, settings, budgets) {
                Ok((built, compiled)) => {
                    best.offer(built.rating, compiled, candidate);
                    let as_planned = built.used.units <= built.planned && !built.used.spilled;
                    all.push(built);
                    if as_planned {
                        break;
                    }
                }
                Err(error) => best.fail(error),
            }
        }
        all.into_iter().reduce(better)
    }

    fn finish<'c>(
        &self,
        candidate: &'c Candidate,
        settings: Scheduling,
        budgets: Budgets,
    ) -> Result<(Built<'c>, Compiled)> {
        let (skeleton, backend, mut function) = (&self.program.skeleton, self.backend, candidate.function.clone());
        let planned = schedule(skeleton, backend, &mut function, settings);
        backend.before_allocation(skeleton, &mut function)?;
        self.dump("schedule", &function);
        let used = allocate(skeleton, backend.registers(), &mut function, budgets.assignments)?;
        self.dump("regalloc", &function);
        log::debug!("{settings:?} aimed for {planned} units and got {used:?}");
        let compiled = backend.finish(skeleton, &function)?;
        Ok((Built { candidate, rating: self.rate(&function, &compiled), function, planned, used }, compiled))
    }

    fn rate(&self, function: &Function, compiled: &Compiled) -> f64 {
        self.compiler.rate(&compiled.figures) + if self.backend.is_last_resort(function) { LAST_RESORT } else { 0.0 }
    }
}
