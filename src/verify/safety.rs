//! Whether relaxed floats are safe to ship: no new NaN or infinity, and rounding error of the same order as the NIR's.
//!
//! NIR's flags allow far more than that, so verification does not demand it. The samples here are fresh and rich in
//! special values, and the truth is the NIR at high precision.

use std::collections::BTreeMap;

use super::inputs::plan::{Plan, Planner};
use super::interp::Settings;
use super::machine::Machine;
use super::place::{Part, Place};
use super::{Cell, Options, Outcome, Output, Precision, inputs, reference};
use crate::capture::Input;
use crate::launch::Launch;
use crate::{Error, Result};

/// The binary's error may be this many times the NIR's.
const ERROR_RATIO: f64 = 4.0;
/// Or else this many units in the last place.
const ERROR_FLOOR: f64 = 8.0;
/// The percentile of the errors that is judged.
const PERCENTILE: usize = 99;
/// The worlds to sample. Uniform inputs take one value in each, so a percentile needs many.
const WORLDS: usize = 256;
/// The interpreter's work after which sampling ends early.
const WORK: u64 = 20_000_000;
/// With fewer samples than these the percentile is little more than the maximum, and both limits are raised.
const FEW_SAMPLES: usize = 1000;
const PERSISTENCE: usize = 12;
/// The export target of NGG's primitives.
const PRIMITIVES: u32 = 20;

/// The measure for one output, or for all that is stored to memory.
#[derive(Clone, Debug, PartialEq, serde::Serialize)]
pub struct Accuracy {
    /// The output's name.
    pub output: String,
    /// The samples on which the NIR's result is finite.
    pub samples: usize,
    /// Those on which the binary's is a NaN or an infinity.
    pub new_non_finite: usize,
    /// The 99th percentile of the NIR's error, in units in the last place.
    pub nir_error: f64,
    /// The same for the binary.
    pub binary_error: f64,
}

impl Accuracy {
    /// Whether nothing finite is lost, and the error is within four times the NIR's or within 8 units.
    pub fn is_safe(&self) -> bool {
        self.new_non_finite == 0 && self.binary_error <= ERROR_FLOOR.max(ERROR_RATIO * self.nir_error)
    }
}

impl std::fmt::Display for Accuracy {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { output, samples, new_non_finite, nir_error, binary_error } = self;
        write!(f, "in {samples} samples of {output}, {new_non_finite} gain a NaN or an infinity, and ")?;
        write!(f, "the 99th-percentile error is {binary_error:.3e} ULP where the NIR's is {nir_error:.3e}")
    }
}

#[derive(Default)]
struct Errors {
    nir: Vec<f64>,
    binary: Vec<f64>,
    new_non_finite: usize,
}

/// Measures every float output of a binary that has passed verification.
pub fn measure(input: &Input, binary: &[u8], launch: &Launch, options: Options) -> Result<Vec<Accuracy>> {
    let (interpreter, trials) = reference::prepare(input, launch, options)?;
    let machine = Machine::decode(binary, &reference::with_room(launch, &interpreter))
        .map_err(|fault| Error::new(fault.message))?;
    let planner = Planner::new(&interpreter, launch);
    let mut rng = fastrand::Rng::with_seed(!options.seed);
    let mut errors: BTreeMap<(Option<Output>, u32), Errors> = BTreeMap::new();
    let mut work = 0;
    for (index, inputs::Trial { plan, .. }) in trials.iter().cycle().take(WORLDS * PERSISTENCE).enumerate() {
        // The plans reach the code. A new seed gives them new values, and half of them lose their bold floats.
        let mut plan = Plan { seed: rng.u32(..).into(), special: rng.bool(), ..plan.clone() };
        if index / trials.len() % 2 == 1 {
            plan.recipes.retain(|site, _| !planner.usage.is_float(*site));
        }
        let world = planner.world(&plan);
        let [nir, truth] = [Precision::Native, Precision::High]
            .map(|precision| planner.explore(&plan, &world, Settings::new(precision, plan.steps)));
        work += nir.work + truth.work;
        let defined = nir.stop.is_none() && truth.stop.is_none();
        let Some(got) = defined.then(|| machine.run(&world, Precision::Native).ok()).flatten() else { continue };
        let places = Place::all(&nir.outcome, &world);
        if !same_vertices(&places, [&nir.outcome, &truth.outcome, &got]) {
            continue;
        }
        for place in places {
            let [Some(nir), Some(truth), Some(got)] =
                [&nir.outcome, &truth.outcome, &got].map(|outcome| place.read(outcome))
            else {
                continue;
            };
            for part in Part::all(nir) {
                let (half, format) = match part {
                    Part::F32 => (0, (23, -126)),
                    Part::F16(half) => (half, (10, -14)),
                    Part::Bits(_) => continue,
                };
                let [Some(nir), Some(truth), Some(got)] = [nir, truth, got].map(|cell| part.value(cell)) else {
                    continue;
                };
                let output = if let Place::Output(output, _) = &place { Some(output.clone()) } else { None };
                let errors = errors.entry((output, half)).or_default();
                if nir.is_finite() && !got.is_finite() {
                    log::debug!("{place} is {got} for {nir} in world {}", world.seed);
                    errors.new_non_finite += 1;
                } else if nir.is_finite() && truth.is_finite() {
                    errors.nir.push(units_off(nir, truth, format));
                    errors.binary.push(units_off(got, truth, format));
                }
            }
        }
        let samples: usize = errors.values().map(|errors| errors.nir.len()).sum();
        let effort = if (1..FEW_SAMPLES).contains(&samples) { PERSISTENCE } else { 1 };
        if index + 1 >= WORLDS * effort || work > WORK * effort as u64 {
            break;
        }
    }
    let accuracy = |((output, half), errors): ((Option<Output>, u32), Errors)| Accuracy {
        output: output.map_or("memory".to_owned(), |output| output.to_string())
            + if half == 1 { ", high half" } else { "" },
        samples: errors.nir.len() + errors.new_non_finite,
        new_non_finite: errors.new_non_finite,
        nir_error: percentile(errors.nir),
        binary_error: percentile(errors.binary),
    };
    Ok(errors.into_iter().map(accuracy).collect())
}

/// Whether each lane holds the same vertex in all runs. Rounding decides whether a triangle of no area is culled, and
/// the vertices that remain are packed together.
fn same_vertices(places: &[Place], [first, rest @ ..]: [&Outcome; 3]) -> bool {
    let is_primitive = |place: &&Place| matches!(place, Place::Output(Output::Export { target: PRIMITIVES, .. }, _));
    rest.iter().all(|other| {
        let agree = |place: &Place| place.read(first).map(Cell::bits) == place.read(other).map(Cell::bits);
        first.messages == other.messages && places.iter().filter(is_primitive).all(agree)
    })
}

/// The error in units in the last place of the truth, for a format's bits of fraction and least exponent.
fn units_off(value: f64, truth: f64, (fraction, least): (i32, i32)) -> f64 {
    let exponent = (truth.to_bits() >> 52 & 0x7ff) as i32 - 1023;
    (value - truth).abs() / 2f64.powi(exponent.max(least) - fraction)
}

fn percentile(mut errors: Vec<f64>) -> f64 {
    errors.sort_by(f64::total_cmp);
    errors.get(errors.len() * PERCENTILE / 100).copied().unwrap_or(0.0)
}
