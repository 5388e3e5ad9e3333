//! Judging one run of a binary against the NIR's run in the same world.
//!
//! Equal results need no more thought. For a difference, the NIR is run again under growing disturbance, and the
//! difference stands unless the NIR's own result moves as far. So each tolerance comes from that result's conditioning,
//! and a result that no inexact operation feeds has none.

use std::cell::RefCell;

use super::exactness::Inexact;
use super::interp::alu::Disturbance::{self, Rounding, Snap, Straying, Wild};
use super::interp::alu::Openness::{ForNan, Patience};
use super::interp::{Interpreter, Run, Settings};
use super::place::{Part, Place};
use super::{Cell, Outcome, Output, Precision, World};
use crate::nir::Stage;

/// Wild runs that differ in how soon they replace a NaN or an infinity.
const PATIENT: [Disturbance; 3] = [Wild(Patience(0.0)), Wild(Patience(0.6)), Wild(Patience(0.85))];
/// Wild runs in which every NaN falls on the same side of a comparison.
const ONE_SIDED: [Disturbance; 2] = [Wild(ForNan(1e4)), Wild(ForNan(-1e4))];
/// The disturbed runs, in order: so many from each list, taken in turn. Repeats make it unlikely that every run happens
/// to move a result too little.
const DISTURBANCES: [(&[Disturbance], usize); 11] = [
    (&[Rounding(4.0)], 3),
    (&PATIENT, 2),
    (&[Rounding(4.0)], 3),
    (&[Snap], 3),
    (&[Rounding(16.0)], 8),
    (&PATIENT, 8),
    (&[Rounding(32.0)], 8),
    (&[Straying(4.0)], 6),
    (&PATIENT, 5),
    (&ONE_SIDED, 2),
    (&PATIENT, 17),
];
/// A difference may be this many times the largest that a disturbed run showed.
const SLACK: f64 = 2.0;
/// A difference is more than rounding once it is this part of the value, or of 1 for a small value.
const NEAR: f64 = 1.0 / 256.0;
/// A result that moves by this part of itself, where a decision was tipped, is taken to have jumped.
const JUMP: f64 = 1.0 / 4096.0;

fn is_near(expected: f64, got: f64) -> bool {
    (got - expected).abs() <= NEAR * expected.abs().max(1.0)
}

/// The places at which a disturbed run is far from a calm one.
pub(super) fn jumps<'a>(places: &'a [Place], calm: &'a Run, disturbed: &'a Run) -> impl Iterator<Item = &'a Place> {
    places.iter().filter(|place| match place.read(&calm.outcome).zip(place.read(&disturbed.outcome)) {
        Some((old, new)) => Part::all(old).any(|part| {
            !part.same(old, new, false)
                && !part.value(old).zip(part.value(new)).is_some_and(|(old, new)| is_near(old, new))
        }),
        None => true,
    })
}

/// What became of one difference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    /// Within a tight tolerance.
    Rounding,
    /// It depends on a NaN, an infinity, a zero's sign or a conversion that NIR leaves open.
    Open,
    /// Rounding moves the NIR's own result this far, by a jump or by cancellation.
    Unstable,
    /// Rounding tips a decision that this result depends on, but no disturbed run came near.
    NearJump,
    Wrong,
}

/// One number that differs.
#[derive(Clone, Debug)]
pub(super) struct Difference {
    pub place: Place,
    pub part: Part,
    pub expected: Option<Cell>,
    pub got: Option<Cell>,
    /// Whether an inexact operation feeds it.
    pub inexact: bool,
    pub tolerance: f64,
    pub verdict: Verdict,
}

/// The NIR's run in one world at one precision.
pub(super) struct Expectation {
    pub precision: Precision,
    pub run: Run,
    pub places: Vec<Place>,
    /// The most steps of a disturbed wave.
    steps: u64,
    /// Whether no lane can hear from outside its quad.
    is_local: bool,
    /// Whether halves are compared below their last bit. That needs high precision, and no sums of halves on the way.
    sees_shadows: bool,
    /// The disturbed runs so far.
    disturbed: RefCell<Vec<Run>>,
}

impl Expectation {
    pub fn new(interpreter: &Interpreter, world: &World, precision: Precision, run: Run, steps: u64) -> Expectation {
        let sees_shadows = precision == Precision::High && !interpreter.code.reads_halves();
        let is_local = !interpreter.code.crosses_quads();
        Expectation {
            precision,
            places: Place::all(&run.outcome, world),
            run,
            steps,
            is_local,
            sees_shadows,
            disturbed: RefCell::default(),
        }
    }

    /// Calls `visit` on one disturbed run after another, until it returns true.
    fn disturb(
        &self,
        interpreter: &Interpreter,
        world: &World,
        mut visit: impl FnMut(Disturbance, &Run) -> bool,
    ) -> bool {
        let mut runs = self.disturbed.borrow_mut();
        let schedule = DISTURBANCES.iter().flat_map(|&(list, count)| std::iter::repeat_n(list, count));
        schedule.enumerate().any(|(index, list)| {
            let disturbance = list[index % list.len()];
            if index == runs.len() {
                let settings =
                    Settings { disturbance, seed: index as u64, ..Settings::new(self.precision, self.steps) };
                runs.push(interpreter.run(world, settings));
            }
            visit(disturbance, &runs[index])
        })
    }

    /// Whether a disturbance makes the NIR itself undefined or endless in this world.
    pub fn is_fragile(&self, interpreter: &Interpreter, world: &World) -> bool {
        self.disturb(interpreter, world, |_, run| run.stop.is_some())
    }

    /// How many numbers were compared, and those that differ.
    pub fn compare(
        &self,
        interpreter: &Interpreter,
        world: &World,
        inexact: &Inexact,
        got: &Outcome,
    ) -> (usize, Vec<Difference>) {
        let (compared, mut differences) = self.differences(world, inexact, got);
        if !differences.is_empty() {
            self.disturb(interpreter, world, |disturbance, run| {
                let mut settled = true;
                let reshaped = std::cell::LazyCell::new(|| Place::all(&run.outcome, world) != self.places);
                for difference in
                    differences.iter_mut().filter(|it| matches!(it.verdict, Verdict::Wrong | Verdict::NearJump))
                {
                    self.weigh(difference, disturbance, run, &|| *reshaped);
                    settled &= !matches!(difference.verdict, Verdict::Wrong | Verdict::NearJump);
                }
                settled
            });
        }
        // Culling packs the vertices that remain, so one triangle that goes the other way changes every later lane.
        let culls = !self.is_local && interpreter.shader.stage == Stage::Vertex;
        if culls && differences.iter().any(|it| it.verdict == Verdict::Unstable && !it.inexact) {
            differences
                .iter_mut()
                .filter(|it| it.verdict == Verdict::Wrong)
                .for_each(|it| it.verdict = Verdict::NearJump);
        }
        (compared, differences)
    }

    fn differences(&self, world: &World, inexact: &Inexact, outcome: &Outcome) -> (usize, Vec<Difference>) {
        let (mut compared, mut differences, reference) = (0, Vec::new(), &self.run.outcome);
        let mut check = |place: &Place| {
            let (expected, got) = (place.read(reference), place.read(outcome));
            let inexact = match place {
                Place::Output(output, _) => inexact.outputs.contains(output),
                Place::Memory(..) => inexact.stores,
                _ => false,
            };
            for part in Part::all(expected.unwrap_or(Cell::ZERO)) {
                compared += 1;
                let same = |(expected, got)| {
                    part.same(expected, got, !inexact) && !(self.sees_shadows && part.shadows_differ(expected, got))
                };
                if !expected.zip(got).is_some_and(same) {
                    let (place, tolerance, verdict) = (place.clone(), 0.0, Verdict::Wrong);
                    differences.push(Difference { place, part, expected, got, inexact, tolerance, verdict });
                }
            }
        };
        // A wrong discard is reported once, not again for each output.
        let discards_agree = |place: &Place| match place {
            Place::Output(_, lane) => reference.killed.contains(lane) == outcome.killed.contains(lane),
            _ => true,
        };
        self.places.iter().filter(|place| discards_agree(place)).for_each(&mut check);
        for place in Place::all(outcome, world).iter().filter(|place| discards_agree(place)) {
            match *place {
                // Registers beside an output hold something in any case.
                Place::Output(Output::Slot { .. }, _) => {}
                _ if place.read(reference).is_none() => check(place),
                Place::Memory(space, dword) => {
                    let written = Place::Written(space, dword);
                    let bytes = |outcome| written.read(outcome).map_or(0, Cell::bits);
                    if bytes(outcome) & !bytes(reference) != 0 {
                        check(&written);
                    }
                }
                _ => {}
            }
        }
        (compared, differences)
    }

    /// Lets one disturbed run speak to a difference. `reshaped` says whether that run wrote to other places.
    fn weigh(&self, difference: &mut Difference, disturbance: Disturbance, run: &Run, reshaped: &dyn Fn() -> bool) {
        let Difference { ref place, part, expected, got, .. } = *difference;
        if run.stop.is_some() {
            return;
        }
        let moved = place.read(&run.outcome);
        let changed = match (expected, moved) {
            (Some(expected), Some(moved)) => {
                let number = |cell| part.value(cell).filter(|value| !value.is_nan());
                !part.same(expected, moved, !difference.inexact)
                    || number(expected) != number(moved) && !disturbance.is_wild()
            }
            // An address that rounding can change need not change in the same way twice.
            (None, None) => matches!(place, Place::Memory(..)) && reshaped(),
            _ => true,
        };
        if !changed {
            return;
        }
        if disturbance.is_wild() {
            difference.verdict = Verdict::Open;
            return;
        }
        let [expected, got, moved] =
            [expected, got, moved].map(|cell| part.value(cell?).filter(|value| value.is_finite()));
        let (Some(expected), Some(moved)) = (expected, moved) else {
            // That a result can be lost does not excuse a wrong number in its place.
            if expected.is_none() || got.is_none() {
                difference.verdict = Verdict::Unstable;
            }
            return;
        };
        difference.tolerance = difference.tolerance.max(SLACK * (moved - expected).abs());
        if let Some(got) = got.filter(|got| (got - expected).abs() <= difference.tolerance) {
            difference.verdict = if is_near(expected, got) { Verdict::Rounding } else { Verdict::Unstable };
            return;
        }
        // Derivatives carry a decision through a quad, and memory or a ballot carries it anywhere.
        let all = run.decisions.len();
        let lanes = place
            .invocation()
            .filter(|_| self.is_local)
            .map_or(0..all, |lane| lane as usize & !3..all.min((lane as usize | 3) + 1));
        if (moved - expected).abs() > JUMP * expected.abs().max(moved.abs())
            && run.decisions[lanes.clone()] != self.run.decisions[lanes]
        {
            difference.verdict = Verdict::NearJump;
        }
    }
}
