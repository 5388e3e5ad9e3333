//! The check on the check: damage a right binary in small ways, and count how many of them verification rejects.

use std::collections::BTreeMap;

use super::machine::Machine;
use super::{Damage, Mutant, Options, Reference};
use crate::Result;
use crate::capture::Input;
use crate::launch::Launch;

/// How some mutants fared.
#[derive(Clone, Debug, Default)]
pub struct Score {
    /// For each kind of damage, how many mutants were rejected and how many were tried.
    pub by_damage: BTreeMap<Damage, (usize, usize)>,
    /// Those that passed, each with whether its instruction ever ran.
    pub survivors: Vec<(Mutant, bool)>,
}

impl Score {
    /// How many mutants were tried.
    pub fn tried(&self) -> usize {
        self.by_damage.values().map(|&(_, tried)| tried).sum()
    }

    /// The part of them that was rejected, from 0 to 1.
    pub fn rejected(&self) -> f64 {
        (self.tried() - self.survivors.len()) as f64 / self.tried().max(1) as f64
    }

    /// Adds another score to this one.
    pub fn add(&mut self, other: Score) {
        for (damage, (rejected, tried)) in other.by_damage {
            let total = self.by_damage.entry(damage).or_default();
            *total = (total.0 + rejected, total.1 + tried);
        }
        self.survivors.extend(other.survivors);
    }
}

/// Verifies one in `one_in` of a binary's mutants, drawn evenly by the seed of `options`.
///
/// It is an error if the binary itself fails.
pub fn mutate(input: &Input, binary: &[u8], launch: &Launch, options: Options, one_in: u32) -> Result<Score> {
    let reference = Reference::new(input, launch, options)?;
    let (_, ran) = reference.check_and_cover(binary, launch)?;
    let mut rng = fastrand::Rng::with_seed(options.seed ^ binary.len() as u64);
    let mut score = Score::default();
    for mutant in Machine::mutants(binary, launch).into_iter().filter(|_| rng.u32(..one_in.max(1)) == 0) {
        let mut damaged = binary.to_vec();
        damaged[mutant.offset..][..mutant.bytes.len()].copy_from_slice(&mutant.bytes);
        let (rejected, tried) = score.by_damage.entry(mutant.damage).or_default();
        *tried += 1;
        if let Ok((report, _)) = reference.check_and_cover(&damaged, launch) {
            log::debug!("survived: {}: {report:?}", mutant.description);
            let ran = ran.get(mutant.instruction) == Some(&true);
            score.survivors.push((mutant, ran));
        } else {
            *rejected += 1;
        }
    }
    Ok(score)
}
