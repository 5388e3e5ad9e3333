//! Inputs on which to try a claim: edge cases, the rule's own constants, and values that are related to one another.

use super::claim::Claim;
use super::term::TermId;
use crate::ops::{Kind, Op, float, mask};

const FLOATS: [f64; 9] = [0.0, 0.0, 1.0, 0.5, 2.0, 3.0, 0.75, f64::INFINITY, f64::NAN];

/// What trying a claim has shown.
#[derive(Clone, Debug, Default)]
pub struct Trial {
    /// How many inputs the rule has applied to.
    pub applied: u32,
    /// Inputs on which it is wrong.
    pub wrong: Option<Vec<u64>>,
}

/// The expressions that are read as floats, or selected to be.
pub fn floats(claim: &Claim) -> Vec<TermId> {
    let terms = &claim.terms;
    let mut floats: Vec<TermId> = terms.all().filter(|&id| terms.is_float(id)).collect();
    if floats.contains(&claim.left) || floats.contains(&claim.right) {
        floats.extend([claim.left, claim.right]);
    }
    for id in terms.all().rev() {
        match terms.operation(id) {
            Some((Op::Bcsel, args)) if floats.contains(&id) => floats.extend(&args[1..]),
            Some((op, args)) => {
                floats
                    .extend(args.iter().zip(op.inputs()).filter(|(_, ty)| ty.kind == Kind::Float).map(|(arg, _)| arg));
            }
            None => {}
        }
    }
    floats
}

/// A float. Those at the ends of the range are only for a claim that must round alike.
pub fn some_float(random: &mut fastrand::Rng, bits: u8, exact: bool) -> u64 {
    let size = match random.u8(..if exact { 9 } else { 6 }) {
        0..3 => FLOATS[random.usize(..FLOATS.len())],
        3 => f64::from(random.u8(..40)) / 4.0,
        4 | 5 => random.f64() * 4.0,
        6 => return random.u64(..),
        7 => return random.u64(..) >> random.u8(64 - bits..64) | random.u64(..2) << (bits - 1),
        _ => f64::from(random.i8(-20..40)).exp2() - f64::from(random.u8(..3)) / 2.0,
    };
    float::from_f64(if random.bool() { size } else { -size }, bits)
}

/// An integer.
pub fn some_integer(random: &mut fastrand::Rng, bits: u8) -> u64 {
    let mut bit = || 1u64 << random.u8(..bits);
    let (a, b) = (bit(), bit());
    match random.u8(..10) {
        0 => random.u64(..4),
        1 => random.u64(..40),
        2 => a,
        3 => a | b,
        4 => a - 1,
        5 => a.wrapping_sub(b),
        6 => a.wrapping_neg(),
        7 => random.u64(..) & (a - 1),
        8 => random.u64(..) | a.wrapping_neg(),
        _ => random.u64(..),
    }
}

/// Tries a claim on so many inputs. Once the rule applies to some, as to `start`, half the rest differ from those in
/// one place.
pub fn try_out(claim: &Claim, count: u32, mut start: Option<Vec<u64>>) -> Trial {
    let (terms, floats) = (&claim.terms, floats(claim));
    let constants: Vec<TermId> = terms.all().filter(|&id| terms.value(id).is_some()).collect();
    let (mut random, mut trial) = (fastrand::Rng::with_seed(count.into()), Trial::default());
    for round in 0..count {
        let base = start.as_ref().filter(|_| round % 2 == 0);
        let mut inputs = base.cloned().unwrap_or_else(|| vec![0; terms.inputs.len()]);
        let changed = random.usize(..inputs.len().max(1));
        for (at, &id) in terms.inputs.iter().enumerate().filter(|&(at, _)| base.is_none() || round > 0 && at == changed)
        {
            let (bits, other) = (terms.bits(id), random.usize(..inputs.len()));
            let (float, constant) = (floats.contains(&id), random.choice(&constants).copied());
            let constant = constant.filter(|&constant| terms.bits(constant) == bits).and_then(|id| terms.value(id));
            inputs[at] = mask(bits)
                & match (random.u8(..12), constant) {
                    (0, _)
                        if terms.bits(terms.inputs[other]) == bits
                            && float == floats.contains(&terms.inputs[other]) =>
                    {
                        inputs[other]
                    }
                    (1, _) if !float => !inputs[other],
                    (2, Some(value)) => value,
                    (3, Some(value)) if claim.oversteps.is_none() => value.wrapping_add_signed(random.i64(-1..2)),
                    _ if float && bits >= 16 => some_float(&mut random, bits, claim.oversteps.is_none()),
                    _ => some_integer(&mut random, bits),
                };
        }
        let (applies, wrong) = claim.judge(&inputs);
        if wrong {
            return Trial { wrong: Some(inputs), ..trial };
        } else if applies {
            (trial.applied, start) = (trial.applied + 1, Some(inputs));
        }
    }
    trial
}
