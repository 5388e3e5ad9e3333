//! Proves rules with Z3, from the table that the interpreter runs. `docs/proofs.md` says what a proof shows.
//!
//! A rule makes one claim for each choice of widths. Each is tried on a few inputs and then put to the solver. Only the
//! interpreter refutes: what the solver finds is replayed there first.

mod claim;
#[cfg(test)]
mod hardware;
mod listing;
mod meaning;
mod sample;
mod smt;
mod term;
#[cfg(test)]
mod tests;
mod verdict;
mod widths;

use std::sync::Mutex;

pub use listing::{Entry, Listing};
pub use meaning::Meanings;
pub use verdict::{Counterexample, Verdict};

use claim::Claim;
use sample::try_out;
use smt::{Answer, Question, Solver, Style};
use term::Arithmetic;

use crate::Result;
use crate::ops::Flags;
use crate::rules::{PERMISSIONS, Rule, permissions};

/// The work that Z3 may spend on one question by default, in the units of its `rlimit`: about a second.
pub const DEFAULT_WORK: u32 = 3_000_000;
/// The inputs that a claim is tried on before the solver is asked. They find most mistakes, with plain values.
const FIRST_INPUTS: u32 = 200;
/// The inputs that it is tried on if the solver cannot tell.
const LAST_INPUTS: u32 = 20_000;

/// Checks rules. Many threads can share it, and each gets a solver.
pub struct Prover {
    idle: Mutex<Vec<Solver>>,
    work: u32,
}

/// What is found of one claim.
enum Finding {
    Holds,
    NeverApplies,
    Wrong(Vec<u64>),
    Open(Verdict),
}

impl Prover {
    /// Fails unless Z3 can be run. It may spend `work` on each question.
    pub fn new(work: u32) -> Result<Self> {
        Ok(Self { idle: Mutex::new(vec![Solver::start()?]), work })
    }

    /// Checks a line of a rule file. The verdict is that of its worse direction.
    pub fn check_entry(&self, listing: &Listing, entry: &Entry) -> Result<Verdict> {
        let mut worst = Verdict::Proven;
        for rule in &entry.directions {
            worst = std::cmp::max_by_key(self.check(rule, listing.meanings(entry))?, worst, Verdict::rank);
        }
        Ok(worst)
    }

    /// Checks a rule, which [`Meanings::parse`] has read. If it is refuted, this also looks for permissions that would
    /// mend it.
    pub fn check(&self, rule: &Rule, meanings: &Meanings) -> Result<Verdict> {
        let mut verdict = self.verdict(rule, meanings)?;
        if let Verdict::Refuted(counterexample) = &mut verdict
            && let Some((mended, _)) = self.permitted(rule, meanings)?
        {
            counterexample.lacks = permissions(mended.without(rule.forbidden));
        }
        Ok(verdict)
    }

    /// The fewest permissions, among them its own, with which a rule is not refuted, and the verdict with those.
    pub fn permitted(&self, rule: &Rule, meanings: &Meanings) -> Result<Option<(Flags, Verdict)>> {
        let mut choices = vec![rule.forbidden];
        if claim::can_refuse(&rule.left) {
            for (_, permission) in PERMISSIONS.into_iter().filter(|entry| !rule.forbidden.contains(entry.1)) {
                choices.extend(choices.clone().into_iter().map(|flags| flags | permission));
            }
        }
        // `transform` is refused wherever `contract` or `reassoc` is, so it asks for as much as both.
        let weight = |flags: &Flags| flags.bits().count_ones() + u32::from(flags.contains(Flags::NO_TRANSFORM));
        choices.sort_by_key(|flags| (flags.intersects(Flags::EXACT), weight(flags), flags.bits()));
        // What all of them cannot mend, none can.
        let most = choices.last().map(|&forbidden| Rule { forbidden, ..rule.clone() });
        if most.is_some_and(|most| fails_at_once(&most, meanings)) {
            return Ok(None);
        }
        for forbidden in choices {
            match self.verdict(&Rule { forbidden, ..rule.clone() }, meanings)? {
                Verdict::Refuted(_) | Verdict::Unchecked { .. } => {}
                verdict => return Ok(Some((forbidden, verdict))),
            }
        }
        Ok(None)
    }

    fn verdict(&self, rule: &Rule, meanings: &Meanings) -> Result<Verdict> {
        let claims = match Claim::all(rule, meanings) {
            Ok(claims) => claims,
            Err(reason) => return Ok(Verdict::Unchecked { reason }),
        };
        let refuted = |claim, inputs: &[u64]| Verdict::Refuted(Counterexample::new(claim, &rule.variables, inputs));
        let mut applied = Vec::new();
        for claim in &claims {
            let trial = try_out(claim, FIRST_INPUTS, None);
            match trial.wrong {
                Some(inputs) => return Ok(refuted(claim, &inputs)),
                None => applied.push(trial.applied > 0),
            }
        }
        log::debug!("{} has {} cases", rule.name, claims.len());
        let mut verdict = None;
        for (claim, applied) in claims.iter().zip(applied) {
            let open = matches!(verdict, Some(Verdict::Tested { .. } | Verdict::Unchecked { .. }));
            match self.decide(claim, applied)? {
                Finding::Wrong(inputs) => return Ok(refuted(claim, &inputs)),
                Finding::Holds if !open => verdict = Some(Verdict::Proven),
                Finding::Open(why) if !open => verdict = Some(why),
                _ => {}
            }
        }
        Ok(verdict.unwrap_or(Verdict::Unchecked { reason: "it applies at no width and to no value".into() }))
    }

    /// Settles a claim. `applied` says whether its rule is known to apply to some inputs.
    fn decide(&self, claim: &Claim, applied: bool) -> Result<Finding> {
        let question = |goal, arithmetic, style| Question::new(&claim.terms, goal, arithmetic, style);
        // A proof about no inputs would hide a mistake in the conditions.
        let mut start = None;
        if !applied {
            match self.ask(&question(claim.applies, Arithmetic::Rounded, Style::Exact))? {
                Answer::Never => return Ok(Finding::NeverApplies),
                Answer::At(inputs) => start = Some(inputs),
                Answer::Open => {}
            }
        }
        if claim.terms.value(claim.differs) == Some(0) {
            return Ok(Finding::Holds);
        }
        let real = claim.oversteps.map(|goal| (goal, Arithmetic::Real, Style::Exact));
        let rounded =
            [Style::Ring, Style::Loose, Style::Exact].map(|style| (claim.differs, Arithmetic::Rounded, style));
        let mut reason = None;
        for (goal, arithmetic, style) in real.into_iter().chain(rounded) {
            let question = question(goal, arithmetic, style);
            if style != Style::Exact && !question.is_styled() {
                continue;
            }
            let answer = self.ask(&question)?;
            log::debug!("{arithmetic:?} arithmetic in the {style:?} style: {answer:x?}");
            let why = match (answer, question.unknown()) {
                (Answer::Never, _) => return Ok(Finding::Holds),
                (Answer::At(inputs), _) if claim.judge(&inputs).1 => return Ok(Finding::Wrong(inputs)),
                (Answer::At(_), Some(op)) if op.is_approximate() => format!("`{op}` is transcendental"),
                (Answer::At(_), Some(op)) => format!("the solver has no formula for `{op}`"),
                (Answer::At(_), None) => "it holds only roughly, or only of numbers that floats can hold".into(),
                (Answer::Open, _) => "the solver ran out of work".into(),
            };
            reason = reason.or((style == Style::Exact).then_some(why));
        }
        let (trial, reason) = (try_out(claim, LAST_INPUTS, start), reason.unwrap_or_default());
        Ok(match trial.wrong {
            Some(inputs) => Finding::Wrong(inputs),
            None if trial.applied == 0 => {
                Finding::Open(Verdict::Unchecked { reason: format!("{reason}, and no input was found") })
            }
            None => Finding::Open(Verdict::Tested { reason, inputs: trial.applied }),
        })
    }

    fn ask(&self, question: &Question) -> Result<Answer> {
        let idle = || self.idle.lock().expect("nothing panics while it holds the lock");
        let waiting = idle().pop();
        let mut solver = waiting.map_or_else(Solver::start, Ok)?;
        let answer = solver.ask(question, self.work)?;
        idle().push(solver);
        Ok(answer)
    }
}

/// Whether a few inputs show a rule to be wrong, with no solver.
pub fn fails_at_once(rule: &Rule, meanings: &Meanings) -> bool {
    let wrong = |claim: &Claim| try_out(claim, FIRST_INPUTS, None).wrong.is_some();
    Claim::all(rule, meanings).is_ok_and(|claims| claims.iter().any(wrong))
}

/// Whether there are widths at which a rule matches and can be built.
pub fn is_well_typed(rule: &Rule) -> bool {
    let unconditional = Rule { conditions: Vec::new(), ..rule.clone() };
    Claim::all(&unconditional, &Meanings::default()).map_or(true, |claims| !claims.is_empty())
}
